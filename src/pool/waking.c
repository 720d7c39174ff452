/* Sending idle workers to sleep, and waking them. executor/idle.h says why no wake is lost. */
#include "executor/sampling.h"
#include "os/deadline.h"
#include "pool/pool.h"
#include "queue/slab_cache.h"

enum { MOST_WAKES = 4 }; /* each is a system call, which the waker's own task waits for */

static void stop_sleeping(crew_worker *worker)
{
    crew_list_remove(&worker->among_sleepers);
    worker->thread.pool->sleeper_count--;
}

/* Returns the word to unpark. The newest sleeper goes first, so the oldest can time out. */
static crew_word *wake_newest_sleeper(crew_pool *pool)
{
    crew_worker *worker = crew_container_of(pool->sleepers.next, crew_worker, among_sleepers);
    stop_sleeping(worker);
    crew_add_searcher(&pool->executor);
    crew_pool_refresh(pool);
    crew_store(&worker->order, CREW_SEARCH, release); /* pairs with sleep_until_woken */
    return &worker->order;
}

/* A backlog that outlasts a wake doubles the workers awake, by MOST_WAKES at most. So a burst does
 * not wait for one wake after another, and a few tiny tasks do not rouse the whole pool. */
static unsigned count_sleepers_to_wake(crew_pool *pool)
{
    if (!crew_has_work(&pool->executor))
        return 0;
    unsigned awake = crew_awake_threads(pool);
    unsigned most = crew_min(awake, pool->sleeper_count);
    most = crew_min(most, crew_min(crew_awake_limit(pool) - awake, (unsigned)MOST_WAKES));
    size_t waiting = most > 1 ? crew_count_slots(&pool->executor) : 1;
    return waiting > 1 ? (unsigned)crew_min(waiting, most) : 1;
}

/* Each worker still in its thread_start will take a task. While those hooks are failing, they are
 * tried one at a time, and the rest is left to the retries of a shortage. */
static crew_status launch_for_backlog(crew_pool *pool)
{
    if (crew_count_slots(&pool->executor) <= pool->preparing)
        return CREW_OK;
    bool waits = pool->preparing > 0 && pool->failures_in_a_row >= CREW_MOST_FAILURES_IN_A_ROW;
    return waits ? CREW_NO_THREAD : crew_pool_launch(pool);
}

void crew_pool_wake(crew_executor *executor)
{
    crew_pool *pool = crew_pool_of(executor);
    crew_word *sleepers[MOST_WAKES];
    unsigned wakes = 0;
    crew_status status = CREW_OK;
    crew_mutex_lock(&executor->mutex);
    if (executor->bound.is_outgrown && !(crew_flags(executor) & CREW_PAUSED)) {
        executor->bound.is_outgrown = false;
        status = crew_pool_launch_while_full(pool, 0);
        executor->bound.is_outgrown |= status != CREW_OK;
    }
    if (crew_load(&executor->idle_state, seq_cst) == 0) {
        if (crew_awake_threads(pool) >= crew_awake_limit(pool))
            status = crew_count_slots(executor) > 0 ? crew_pool_alert_supervisor(pool) : CREW_OK;
        else if (pool->sleeper_count > 0)
            wakes = count_sleepers_to_wake(pool);
        else if (status == CREW_OK)
            status = launch_for_backlog(pool);
    }
    for (unsigned i = 0; i < wakes; i++)
        sleepers[i] = wake_newest_sleeper(pool);
    crew_mutex_unlock(&executor->mutex);
    for (unsigned i = 0; i < wakes; i++)
        crew_os_unpark_one(sleepers[i]);
    if (status != CREW_OK)
        crew_pool_handle_shortage(pool);
}

void crew_pool_expect_work(crew_executor *executor)
{
    executor = crew_head_of(executor);
    if (executor->kind->has_own_threads)
        crew_store(&crew_pool_of(executor)->expects_work, true, relaxed);
}

/* One searcher spins for all. Any more would only take CPU time from those who make the work.
 *
 * The gaps between parallel calls vary, so one that was too long says little of the next. Only a
 * run of them stops the spinning, as when this thread is keeping the caller from its CPU. */
static bool spin_for_work(crew_worker *worker)
{
    crew_pool *pool = worker->thread.pool;
    const crew_executor *executor = &pool->executor;
    if ((crew_flags(executor) & CREW_SURPLUS) || crew_swap(&pool->has_spinner, true, relaxed))
        return false;
    crew_spin spin = crew_spin_for_work(&worker->spins);
    bool expects_work = crew_load(&pool->expects_work, relaxed);
    if (expects_work || pool->config.spin > 0) {
        crew_store(&pool->expects_work, false, relaxed);
        spin.longest = pool->config.spin > 0 ? pool->config.spin : CREW_WAKE_DELAY;
        if (pool->config.spin > 0 || worker->spins.penalty < CREW_LONGEST_PENALTY)
            worker->spins.skips = 0;
    }
    bool sees_work;
    while (!(sees_work = crew_sees_work(executor)) &&
           !(crew_flags(executor) & (CREW_HOLDS_TASKS | CREW_SHUT)) && crew_spin_again(&spin)) {
    }
    if (expects_work && sees_work && spin.rounds > 0)
        worker->spins.penalty = 0;
    crew_store(&pool->has_spinner, false, relaxed);
    return sees_work;
}

/* Needs the mutex. Returns when to think again, or 0 if the worker has retired. */
static crew_duration consider_retiring(crew_worker *worker, crew_duration *idle_since)
{
    crew_pool *pool = worker->thread.pool;
    crew_duration timeout = crew_pool_idle_timeout(pool);
    if (timeout == CREW_FOREVER)
        return CREW_FOREVER;
    crew_duration now = crew_os_now();
    if (*idle_since < 0)
        *idle_since = now;
    if (now - *idle_since < timeout)
        return crew_after(*idle_since, timeout);
    if (crew_pool_try_retire(worker)) {
        stop_sleeping(worker);
        return 0;
    }
    if (crew_flags(&pool->executor) & CREW_PAUSED) /* a resume has every sleeper think again */
        return CREW_FOREVER;
    /* A paused lane may keep it for long, so each try waits twice as long as the last. */
    return crew_after(now, crew_max(now - *idle_since - timeout, CREW_MILLISECOND));
}

/* It joins the sleepers before it stops searching, so its second look may wake this very worker. */
static bool sleep_until_woken(crew_worker *worker)
{
    crew_pool *pool = worker->thread.pool;
    crew_executor *executor = &pool->executor;
    crew_duration idle_since = -1;
    crew_duration next_decay = 0;
    crew_duration decay_pause = 0;
    crew_mutex_lock(&executor->mutex);
    crew_list_prepend(&pool->sleepers, &worker->among_sleepers);
    bool is_last = ++pool->sleeper_count == pool->threads;
    if (is_last) /* the next tasks may be of any size */
        crew_set_sample_rate(executor, 1);
    while (crew_load(&worker->order, relaxed) != CREW_SEARCH) {
        crew_store(&worker->order, CREW_SLEEP_ON, relaxed);
        pool->lacks_replacement = false; /* this worker is free to do what that one would */
        crew_duration deadline = consider_retiring(worker, &idle_since);
        crew_pool_refresh(pool);
        crew_mutex_unlock(&executor->mutex);

        if (worker->runner.is_searching)
            crew_runner_stop_searching(&worker->runner);
        else
            crew_wake_if_needed(executor);
        if (is_last)
            crew_shrink_shards(executor);
        is_last = false;
        if (deadline == 0)
            return false;
        crew_slab_flush();
        if (crew_has_passed(next_decay))
            next_decay = crew_decay_slabs(&decay_pause);
        deadline = crew_min(deadline, next_decay);
        while (crew_load(&worker->order, relaxed) == CREW_SLEEP_ON &&
               crew_os_park(&worker->order, CREW_SLEEP_ON, deadline)) {
        }
        if (crew_load(&worker->order, acquire) == CREW_SEARCH)
            return true;
        crew_mutex_lock(&executor->mutex);
    }
    crew_mutex_unlock(&executor->mutex);
    return true;
}

bool crew_await_work(crew_worker *worker)
{
    crew_runner *runner = &worker->runner;
    crew_runner_start_searching(runner);
    crew_runner_set_free(runner, false);
    if (spin_for_work(worker))
        return true;
    crew_runner_rest(runner);
    crew_store(&worker->order, CREW_SLEEP_ON, relaxed);
    return runner->is_searching = sleep_until_woken(worker);
}
