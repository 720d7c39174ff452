/* Sending idle workers to sleep, and calling them back. coverage.h says why no call is lost. */
#include "os/deadline.h"
#include "pool/census.h"
#include "pool/coverage.h"
#include "pool/pool.h"
#include "pool/sampling.h"
#include "task/cache.h"

/* While one worker keeps up with a stream of tiny tasks, each push would wake another only for it
 * to find nothing and sleep again. Instead one sleeper stands sentry: no one is summoned, and it
 * wakes by itself after each nap to see that the stream is still being cleared. A nap, the kernel's
 * timer slack and the age of the evidence add up to the longest that a task can be left waiting. */
#define SENTRY_NAP (110 * CREW_MICROSECOND)
#define SENTRY_TRUST (40 * CREW_MICROSECOND)

/* No wake on another CPU is as quick as this. */
#define SHORT_SLEEP (12 * CREW_MICROSECOND)
#define SEARCHERS_NAP (20 * CREW_MICROSECOND)

enum { FEWEST_SHORT_SLEEPS = 3, MOST_SHORT_SLEEPS = 1024, WORTH_A_NAP = 16 };

static void stop_idling(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    crew_list_remove(&worker->among_idle);
    pool->idle_count--;
    if (pool->sentry == worker)
        pool->sentry = NULL;
}

/* If a worker is polling then nothing waits, and older evidence will do. */
static bool stream_is_being_cleared(const crew_pool *pool)
{
    crew_duration caught_up_at = crew_load(&pool->engine.caught_up_at, relaxed);
    crew_duration trust = SENTRY_TRUST + (crew_load(&pool->has_poller, relaxed) ? SENTRY_NAP : 0);
    return caught_up_at != 0 && crew_os_now() - caught_up_at < trust;
}

/* Needs the mutex. Returns when the worker must wake for the sake of the stream. */
static crew_duration consider_standing_sentry(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    if (pool->sentry && pool->sentry != worker)
        return CREW_FOREVER;
    bool stands = pool->idle_count < crew_running_threads(pool) && stream_is_being_cleared(pool);
    pool->sentry = stands ? worker : NULL;
    return stands ? crew_os_now() + SENTRY_NAP : CREW_FOREVER;
}

/* Returns the word to unpark. The newest sleeper goes first, so the oldest can time out. */
static crew_word *summon_newest_sleeper(crew_pool *pool, uint32_t counted_as)
{
    crew_worker *worker = crew_container_of(pool->idle.next, crew_worker, among_idle);
    stop_idling(worker);
    crew_fetch_add(&pool->engine.coverage, counted_as, seq_cst);
    crew_pool_refresh(pool);
    crew_store(&worker->order, CREW_SUMMONED, release); /* pairs with sleep_until_summoned */
    return &worker->order;
}

/* Counts the worker that is waking, if there is one, as any other searcher. */
static bool confirm_summons(crew_engine *engine)
{
    uint32_t seen = crew_load(&engine->coverage, relaxed);
    while (seen & CREW_WAKING)
        if (crew_compare_swap(&engine->coverage, &seen, seen - CREW_WAKING + CREW_SEARCHER,
                              seq_cst))
            return true;
    return false;
}

/* Waking two at a time overlaps their delays when a burst needs many. */
static crew_word *consider_second_sleeper(crew_pool *pool)
{
    bool is_needed = pool->idle_count > 0 && crew_count_slots(&pool->engine) > 1 &&
                     !stream_is_being_cleared(pool);
    return is_needed ? summon_newest_sleeper(pool, CREW_SEARCHER) : NULL;
}

/* Each worker still in its thread_start will take a task, unless those hooks are failing. */
static bool is_worth_launching(crew_pool *pool)
{
    return crew_has_more_slots_than(&pool->engine, pool->preparing) &&
           (pool->preparing == 0 || pool->failures_in_a_row < CREW_MOST_FAILURES_IN_A_ROW);
}

void crew_pool_summon(crew_engine *engine)
{
    crew_pool *pool = crew_pool_of(engine);
    crew_word *sleeper = NULL;
    crew_word *second_sleeper = NULL;
    bool failed = false;
    crew_mutex_lock(&engine->mutex);
    if (crew_load(&engine->coverage, seq_cst) == 0) {
        if (pool->idle_count > 0)
            sleeper = summon_newest_sleeper(pool, CREW_WAKING);
        else if (is_worth_launching(pool))
            failed = crew_pool_launch(pool) != CREW_OK;
        if (sleeper)
            second_sleeper = consider_second_sleeper(pool);
    } else if (crew_load(&engine->coverage, relaxed) == CREW_WAKING && confirm_summons(engine)) {
        second_sleeper = consider_second_sleeper(pool);
    }
    crew_mutex_unlock(&engine->mutex);
    if (sleeper)
        crew_os_unpark_one(sleeper);
    if (second_sleeper)
        crew_os_unpark_one(second_sleeper);
    if (failed)
        crew_pool_abandon_if_stranded(pool);
}

void crew_pool_rouse_idle(crew_pool *pool)
{
    for (crew_link *link = pool->idle.next; link != &pool->idle; link = link->next) {
        crew_word *order = &crew_container_of(link, crew_worker, among_idle)->order;
        if (crew_swap(order, CREW_RECONSIDER, relaxed) == CREW_STAY)
            crew_os_unpark_one(order);
    }
}

/* Every push reads `coverage`, so a pause in a stream leaves it alone if nobody can be summoned. */
static bool spin_for_work(crew_worker *worker)
{
    crew_engine *engine = &worker->pool->engine;
    if (!(crew_load(&engine->coverage, relaxed) & CREW_NO_RESERVE))
        crew_runner_start_searching(&worker->runner);
    if (crew_runner_await_stream(&worker->runner, worker->spins.skips == 0))
        return true;
    crew_runner_start_searching(&worker->runner);
    crew_spin spin = crew_spin_start(&worker->spins, CREW_FOREVER);
    do
        if (crew_sees_work(engine))
            return true;
    while (!(crew_flags(engine) & CREW_GATE_SHUT) && crew_spin_again(&spin));
    return false;
}

/* One searcher polls for all. Any more would only take CPU time from those who make the work. */
static bool poll_for_work(crew_worker *worker)
{
    atomic_bool *has_poller = &worker->pool->has_poller;
    if (worker->runner.stood_back || crew_swap(has_poller, true, relaxed))
        return false;
    bool found = spin_for_work(worker);
    crew_store(has_poller, false, relaxed);
    return found;
}

/* A worker that shares its submitter's CPU is woken by each post, takes the CPU to run that one
 * task, and sleeps again. After a few such sleeps it naps as a searcher, so that a batch can
 * gather. If none does, it waits for twice as many before the next try. */
static bool nap_for_work(crew_worker *worker)
{
    unsigned wanted = FEWEST_SHORT_SLEEPS + worker->extra_short_sleeps;
    if (worker->short_sleeps < wanted || !worker->runner.pace.took_a_post)
        return false;
    crew_nap(SEARCHERS_NAP);
    size_t gathered = crew_count_slots(&worker->pool->engine);
    worker->extra_short_sleeps =
        gathered >= WORTH_A_NAP ? 0 : crew_min(2 * wanted, MOST_SHORT_SLEEPS);
    if (gathered < WORTH_A_NAP)
        worker->short_sleeps = 0;
    return crew_sees_work(&worker->pool->engine);
}

/* Needs the mutex. Returns when to think again, or 0 if the worker has retired. */
static crew_duration consider_retiring(crew_worker *worker, crew_duration *idle_since)
{
    crew_pool *pool = worker->pool;
    crew_duration patience = crew_pool_patience(pool);
    if (patience == CREW_FOREVER)
        return CREW_FOREVER;
    crew_duration now = crew_os_now();
    if (*idle_since < 0)
        *idle_since = now;
    if (now - *idle_since < patience)
        return crew_after(*idle_since, patience);
    if (!crew_pool_try_retire(worker)) /* a resume has every idle worker think again */
        return crew_flags(&pool->engine) & CREW_PAUSED ? CREW_FOREVER : now + CREW_MILLISECOND;
    stop_idling(worker);
    return 0;
}

static bool sleep_until_summoned(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    crew_engine *engine = &pool->engine;
    crew_duration idle_since = -1;
    crew_mutex_lock(&engine->mutex);
    crew_list_prepend(&pool->idle, &worker->among_idle);
    if (++pool->idle_count == pool->threads) /* the next tasks may be of any size */
        crew_set_sample_rate(engine, 1);
    for (bool searching = true;; searching = false) {
        crew_store(&worker->order, CREW_STAY, relaxed);
        crew_duration deadline = consider_retiring(worker, &idle_since);
        if (deadline != 0) {
            crew_duration nap_ends = consider_standing_sentry(worker);
            deadline = crew_min(deadline, nap_ends);
        }
        crew_pool_refresh(pool);
        crew_mutex_unlock(&engine->mutex);

        if (searching)
            crew_stop_searching(engine);
        else
            crew_cover(engine);
        if (deadline == 0)
            return false;
        while (crew_load(&worker->order, relaxed) == CREW_STAY &&
               crew_os_park(&worker->order, CREW_STAY, deadline)) {
        }
        if (crew_load(&worker->order, acquire) == CREW_SUMMONED)
            break;
        crew_mutex_lock(&engine->mutex);
        if (crew_load(&worker->order, relaxed) == CREW_SUMMONED) {
            crew_mutex_unlock(&engine->mutex);
            break;
        }
    }
    confirm_summons(engine);
    return true;
}

bool crew_await_work(crew_worker *worker)
{
    crew_runner *runner = &worker->runner;
    if (poll_for_work(worker))
        return true;
    crew_runner_start_searching(runner);
    if (nap_for_work(worker))
        return true;
    crew_pace_reset(&runner->pace);
    crew_cache_rest();
    crew_duration fell_asleep = crew_os_now();
    if (!sleep_until_summoned(worker))
        return false;
    worker->short_sleeps = crew_os_now() - fell_asleep < SHORT_SLEEP ? worker->short_sleeps + 1 : 0;
    /* It was woken only because there was no sentry. If it joined in, it would wake the next. */
    return !stream_is_being_cleared(worker->pool) || sleep_until_summoned(worker);
}
