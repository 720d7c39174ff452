/* How many threads a pool has: starting, retiring and replacing them. */
#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/lifecycle.h"
#include "pool/pool.h"

static size_t places_for(unsigned threads, size_t capacity)
{
    return capacity > CREW_UNBOUNDED - threads ? CREW_UNBOUNDED : threads + capacity;
}

static bool is_below_core(const crew_pool *pool)
{
    return pool->threads < crew_max(pool->config.core_threads, 1);
}

/* Whether a waiting task is reason enough for another thread. */
static bool grows_on_demand(const crew_pool *pool)
{
    return is_below_core(pool) ||
           (pool->config.growth == CREW_GROW_FIRST && pool->threads < pool->config.max_threads);
}

void crew_pool_refresh(crew_pool *pool)
{
    crew_engine *engine = &pool->engine;
    const crew_config *config = &pool->config;
    unsigned counted = config->growth == CREW_GROW_FIRST
                           ? config->max_threads
                           : crew_min(pool->threads, config->max_threads);
    size_t soft_limit = places_for(counted, config->queue_capacity);
    engine->unstaffed = pool->threads == 0;
    engine->understaffed = crew_running_threads(pool) == 0 || is_below_core(pool);
    if (engine->understaffed || soft_limit < engine->soft_limit)
        crew_revoke_credit(engine);
    engine->soft_limit = soft_limit;
    engine->hard_limit = places_for(config->max_threads, config->queue_capacity);
    crew_set_flags(engine, CREW_SURPLUS, crew_running_threads(pool) > config->max_threads);
    if (pool->idle_count == crew_running_threads(pool))
        pool->sentry = NULL;
    crew_set_reserve(engine, !pool->sentry && (pool->idle_count > 0 || grows_on_demand(pool)));
    if (pool->watch.on_duty)
        crew_watch_nudge(pool);
}

static unsigned choose_home(const crew_pool *pool)
{
    unsigned best = 0;
    for (unsigned home = 1; home < pool->engine.homes; home++)
        if (pool->residents[home] < pool->residents[best])
            best = home;
    return best;
}

static void count_out(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    pool->threads--;
    pool->residents[worker->home]--;
}

/* Others have left tasks to the searcher that this launch promised, so one of them is woken. */
static void undo_launch(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    crew_engine *engine = &pool->engine;
    count_out(worker);
    crew_os_free(worker);
    engine->occupants--;
    pool->thread_failures++;
    crew_fetch_sub(&engine->coverage, CREW_SEARCHER, seq_cst);
    crew_pool_rouse_idle(pool);
}

crew_status crew_pool_launch(crew_pool *pool)
{
    crew_engine *engine = &pool->engine;
    crew_worker *worker = crew_os_allocate_lines(sizeof *worker);
    if (!worker) {
        pool->thread_failures++;
        return CREW_NO_MEMORY;
    }
    worker->pool = pool;
    worker->number = ++pool->threads_ever;
    worker->home = choose_home(pool);
    pool->residents[worker->home]++;
    pool->threads++;
    pool->launching++;
    engine->occupants++;
    crew_start_searching(engine);
    crew_pool_refresh(pool);

    crew_mutex_unlock(&engine->mutex);
    bool started = crew_spawn(&pool->estate.spawner, &worker->thread, crew_worker_main, worker);
    crew_mutex_lock(&engine->mutex);

    pool->launching--;
    if (started) {
        pool->largest_threads = crew_max(pool->largest_threads, crew_running_threads(pool));
        crew_announce(&worker->launched);
        if (crew_running_threads(pool) == pool->config.core_threads + 1)
            crew_pool_rouse_idle(pool); /* they went to sleep as core threads */
    } else {
        undo_launch(worker);
    }
    crew_pool_refresh(pool);
    if (pool->launch_watchers > 0)
        crew_announce(&pool->launches);
    crew_terminate_if_vacant(engine);
    return started ? CREW_OK : CREW_NO_THREAD;
}

static void await_a_launch(crew_pool *pool)
{
    pool->launch_watchers++;
    crew_mutex_await(&pool->engine.mutex, &pool->launches, CREW_FOREVER);
    pool->launch_watchers--;
}

/* A launch that is under way may yet save the tasks, and its failure is not its maker's concern. */
void crew_pool_abandon_if_stranded(crew_pool *pool)
{
    crew_engine *engine = &pool->engine;
    for (bool stranded = true; stranded;) {
        crew_mutex_lock(&engine->mutex);
        while (crew_running_threads(pool) == 0 && pool->launching > 0)
            await_a_launch(pool);
        stranded = engine->unstaffed && crew_has_slots(engine);
        crew_mutex_unlock(&engine->mutex);
        if (stranded)
            crew_abandon_backlog(engine, CREW_NO_THREAD);
    }
}

crew_status crew_pool_staff(crew_engine *engine, bool *must_summon)
{
    (void)must_summon;
    crew_pool *pool = crew_pool_of(engine);
    pool->failures_in_a_row = 0;
    crew_status status = CREW_NO_THREAD;
    for (bool tried = false; !engine->finishing;) {
        if (!tried && is_below_core(pool)) {
            tried = true;
            status = crew_pool_launch(pool);
        }
        if (crew_running_threads(pool) > 0)
            return CREW_OK;
        if (pool->launching == 0)
            return status;
        await_a_launch(pool);
    }
    return CREW_SHUT_DOWN;
}

bool crew_pool_stretch(crew_engine *engine)
{
    return crew_pool_launch(crew_pool_of(engine)) == CREW_OK;
}

/* After a shutdown only timers and lanes can bring more work. */
static bool expects_no_work(const crew_pool *pool)
{
    crew_engine *engine = (crew_engine *)&pool->engine;
    return engine->finishing ||
           (engine->state != CREW_RUNNING && crew_list_is_empty(&engine->children) &&
            crew_agenda_count(&engine->agenda).listed == 0);
}

crew_duration crew_pool_patience(const crew_pool *pool)
{
    const crew_config *config = &pool->config;
    unsigned running = crew_running_threads(pool);
    if (running > config->max_threads || expects_no_work(pool))
        return 0;
    return config->core_times_out || running > config->core_threads ? config->keep_alive
                                                                    : CREW_FOREVER;
}

static void retire_worker(crew_worker *worker)
{
    worker->stage = CREW_RETIRED;
    count_out(worker);
}

/* A task may have been admitted on the strength of this worker. It can do without it only if the
 * pool is paused, keeps another thread, and will grow again for the backlog when it resumes. */
bool crew_pool_try_retire(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    crew_engine *engine = &pool->engine;
    unsigned running = crew_running_threads(pool);
    bool can_be_restarted =
        (crew_flags(engine) & CREW_PAUSED) && running > 1 && pool->config.growth == CREW_GROW_FIRST;
    if (running <= pool->config.max_threads && !can_be_restarted && !engine->finishing) {
        crew_revoke_credit(engine);
        if (crew_has_slots_now(engine))
            return false;
    }
    retire_worker(worker);
    return true;
}

void crew_pool_replace(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    crew_engine *engine = &pool->engine;
    crew_mutex_lock(&engine->mutex);
    bool failed_to_start = worker->stage == CREW_PREPARING;
    pool->preparing -= failed_to_start;
    pool->thread_failures += failed_to_start;
    pool->failures_in_a_row += failed_to_start;
    retire_worker(worker);
    crew_pool_refresh(pool);

    bool has_backlog =
        crew_has_slots_now(engine) && engine->state < CREW_STOPPING && !engine->finishing;
    bool wanted = failed_to_start
                      ? has_backlog && pool->failures_in_a_row < CREW_MOST_FAILURES_IN_A_ROW
                      : has_backlog || engine->state == CREW_RUNNING;
    if (wanted && pool->threads < pool->config.max_threads)
        crew_pool_launch(pool);
    else
        crew_pool_rouse_idle(pool);
    crew_mutex_unlock(&engine->mutex);
    crew_pool_abandon_if_stranded(pool);
}
