/* The thread that watches a pool and raises its alarms. It sleeps for as long as the pool does. */
#include "os/deadline.h"
#include "os/sized.h"
#include "pool/census.h"
#include "pool/pool.h"

#define LONGEST_PATROL (100 * CREW_MILLISECOND)
#define SHORTEST_PATROL CREW_MILLISECOND

static CREW_THREAD_LOCAL const crew_pool *pool_being_watched;

typedef struct raised_alarm {
    crew_pool *pool;
    crew_alarms settings;
    crew_alarm alarm;
} raised_alarm;

static void call_alarm_handler(void *arg)
{
    raised_alarm *raised = arg;
    raised->settings.raise(raised->settings.context, &raised->pool->engine.handle, &raised->alarm);
}

static void finish_raising(void *arg)
{
    crew_pool *pool = ((raised_alarm *)arg)->pool;
    crew_mutex_lock(&pool->engine.mutex);
    pool->watch.raising = false;
    crew_announce(&pool->watch.changes);
}

/* Needs the mutex, and lets go of it meanwhile. */
static void raise_alarm(crew_pool *pool, crew_alarm alarm)
{
    raised_alarm raised = {pool, pool->watch.settings, alarm};
    pool->watch.raising = true;
    pool->watch.raised++;
    crew_mutex_unlock(&pool->engine.mutex);
    crew_call_out(&pool->engine.host, call_alarm_handler, finish_raising, &raised);
}

static uint64_t count_turned_away(const crew_engine *engine)
{
    return crew_load(&engine->rejected, relaxed) + crew_take_census(engine).discarded;
}

/* A hand-off pool has no queue to fill, and an unbounded one cannot. */
static void check_queue_length(crew_pool *pool)
{
    size_t capacity = pool->config.queue_capacity;
    unsigned percent = pool->watch.settings.queue_percent;
    if (percent == 0 || capacity == 0 || capacity == CREW_UNBOUNDED)
        return;
    size_t threshold = capacity / 100 * percent + (capacity % 100 * percent + 99) / 100;
    size_t queued = crew_take_census(&pool->engine).queued;
    bool raises = queued >= threshold && !pool->watch.queue_is_high;
    pool->watch.queue_is_high = raises || (pool->watch.queue_is_high && queued > threshold / 2);
    if (raises)
        raise_alarm(pool, (crew_alarm){CREW_ALARM_QUEUE_FULL, NULL, queued});
}

/* Each raise may change the settings. */
static void patrol_pool(crew_pool *pool)
{
    crew_watch *watch = &pool->watch;
    crew_worker_info worker;
    for (unsigned left = pool->threads;
         left > 0 && watch->settings.long_task > 0 &&
         crew_observer_find_long_run(&pool->observer, watch->settings.long_task, &worker);
         left--)
        raise_alarm(pool, (crew_alarm){CREW_ALARM_LONG_TASK, &worker, 0});
    check_queue_length(pool);
    uint64_t newly = count_turned_away(&pool->engine) - watch->turned_away;
    watch->turned_away += newly;
    if (watch->settings.rejections && newly > 0)
        raise_alarm(pool, (crew_alarm){CREW_ALARM_REJECTIONS, NULL, newly});
}

/* Work can reach such a pool only by way of crew_pool_refresh, which wakes this thread. */
static bool pool_is_asleep(crew_pool *pool)
{
    return pool->idle_count == pool->threads && !(crew_flags(&pool->engine) & CREW_PAUSED) &&
           crew_is_idle(&pool->engine) && !pool->watch.queue_is_high &&
           count_turned_away(&pool->engine) == pool->watch.turned_away;
}

static void keep_watch(void *arg)
{
    crew_pool *pool = arg;
    crew_watch *watch = &pool->watch;
    crew_mutex_lock(&pool->engine.mutex);
    for (bool sleeps = false;;) {
        patrol_pool(pool);
        if (pool->engine.finishing)
            return;
        /* It stays up for one patrol after a wake, or a trickle would wake it for each task. */
        watch->dormant = sleeps = !watch->settings.raise || (!sleeps && pool_is_asleep(pool));
        crew_duration pause =
            watch->settings.long_task > 0 && !(crew_flags(&pool->engine) & CREW_PAUSED)
                ? watch->settings.long_task / 4
                : LONGEST_PATROL;
        pause = crew_max(crew_min(pause, LONGEST_PATROL), SHORTEST_PATROL);
        uint32_t seen = crew_load(&watch->changes, relaxed);
        crew_duration deadline = watch->dormant ? CREW_FOREVER : crew_deadline(pause);
        crew_mutex_unlock(&pool->engine.mutex);
        crew_os_park(&watch->changes, seen, deadline);
        crew_mutex_lock(&pool->engine.mutex);
    }
}

/* Entered with the mutex held, also when a raise has ended the thread. */
static void end_watch(void *arg)
{
    crew_pool *pool = arg;
    pool->watch.on_duty = pool->watch.dormant = false;
    crew_mutex_unlock(&pool->engine.mutex);
}

static void watch_main(void *arg)
{
    crew_pool *pool = arg;
    crew_spawned(&pool->estate.spawner, "alarm");
    pool_being_watched = pool;
    crew_os_guard(keep_watch, end_watch, pool);
    end_watch(pool);
    pool_being_watched = NULL;
}

void crew_watch_nudge(crew_pool *pool)
{
    crew_watch *watch = &pool->watch;
    if (pool->engine.finishing ? watch->on_duty : watch->dormant && watch->settings.raise) {
        watch->dormant = false;
        crew_announce(&watch->changes);
    }
}

static void join_watch_thread(crew_pool *pool)
{
    if (pool->watch.has_thread)
        crew_spawner_join(&pool->estate.spawner, pool->watch.thread);
    pool->watch.has_thread = false;
}

void crew_watch_join(crew_pool *pool)
{
    crew_mutex_lock(&pool->watch.thread_mutex); /* waits out a start that is under way */
    crew_mutex_unlock(&pool->watch.thread_mutex);
    join_watch_thread(pool);
}

static crew_status put_watch_on_duty(crew_pool *pool)
{
    crew_watch *watch = &pool->watch;
    crew_mutex_lock(&watch->thread_mutex);
    crew_mutex_lock(&pool->engine.mutex);
    crew_status status = pool->engine.finishing ? CREW_SHUT_DOWN : CREW_OK;
    bool starts = status == CREW_OK && !watch->on_duty;
    watch->on_duty |= starts;
    crew_mutex_unlock(&pool->engine.mutex);
    if (starts) {
        join_watch_thread(pool);
        watch->has_thread = crew_spawn(&pool->estate.spawner, &watch->thread, watch_main, pool);
        if (!watch->has_thread) {
            status = CREW_NO_THREAD;
            crew_mutex_lock(&pool->engine.mutex);
            end_watch(pool);
        }
    }
    crew_mutex_unlock(&watch->thread_mutex);
    return status;
}

crew_status crew_set_alarms_sized(crew_executor *pool, const crew_alarms *alarms, size_t size)
{
    crew_alarms settings = {0};
    if (alarms && (!crew_import_sized(&settings, sizeof settings, alarms, size) ||
                   !settings.raise || settings.long_task < 0 || settings.queue_percent > 100))
        return CREW_INVALID;
    crew_status status = crew_check_observed_pool(pool, CREW_MAY_CONFIGURE);
    if (status != CREW_OK)
        return status;
    crew_pool *ours = crew_pool_of(pool->engine);
    if (alarms && (status = put_watch_on_duty(ours)) != CREW_OK)
        return status;

    crew_watch *watch = &ours->watch;
    crew_mutex_lock(&ours->engine.mutex);
    watch->settings = settings;
    watch->queue_is_high = false;
    watch->turned_away = count_turned_away(&ours->engine);
    crew_announce(&watch->changes);
    for (unsigned raised = watch->raised;
         watch->raising && watch->raised == raised && pool_being_watched != ours;)
        crew_mutex_await(&ours->engine.mutex, &watch->changes, CREW_FOREVER);
    crew_mutex_unlock(&ours->engine.mutex);
    return CREW_OK;
}
