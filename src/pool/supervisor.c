/* The thread that watches an adaptive pool while tasks wait, and moves its limit.
 *
 * While it is not watching, a pool at its limit counts it as somebody to wake. So the rule of
 * executor/idle.h, that no push goes unnoticed, also ensures that no task waits unwatched.
 */
#include "executor/finally.h"
#include "executor/review.h"
#include "os/deadline.h"
#include "pool/pool.h"

/* One spare is usually followed by the need for another. */
#define INTERVAL_AFTER_A_SPARE (100 * CREW_MICROSECOND)
#define HURRY_AFTER_A_SPARE (5 * CREW_MILLISECOND)

/* Whether CPUs are idle only because workers that wait for other threads are not replaced. */
static bool is_held_up_by_waiters(const crew_pool *pool, const crew_observation *sight)
{
    return sight->has_backlog && sight->can_grow &&
           sight->awake < crew_count_blocked(sight) + sight->parallelism &&
           sight->awake >=
               crew_controller_limit(&pool->controller, sight->parallelism, sight->declared);
}

/* Needs the mutex, and lets go of it meanwhile. Returns when to do so again. */
static crew_duration observe_pool(crew_pool *pool, crew_duration *hurries_until)
{
    crew_executor *executor = &pool->executor;
    crew_observation sight = {.now = crew_os_now(), .parallelism = pool->config.parallelism};
    crew_pool_survey(pool, &sight);
    /* Counting is exact, but takes locks, whose holder this thread may have just preempted. */
    sight.has_backlog =
        crew_sees_work(executor) && (sight.ended > 0 || crew_count_slots(executor) > 0);
    sight.awake = crew_awake_threads(pool);
    bool lacks_threads = pool->failures_in_a_row > 0 || (crew_flags(executor) & CREW_LACKS_THREADS);
    sight.can_grow = sight.awake < (lacks_threads ? pool->threads : pool->config.max_threads);
    sight.declared = pool->declared;
    crew_duration interval = crew_controller_observe(&pool->controller, &sight);
    if (is_held_up_by_waiters(pool, &sight) && crew_pool_send_spare(pool))
        *hurries_until = sight.now + HURRY_AFTER_A_SPARE;
    else if (!sight.has_backlog)
        crew_pool_recall_spare(pool);
    bool hurries = interval != CREW_FOREVER && sight.now < *hurries_until;
    return crew_deadline(hurries ? INTERVAL_AFTER_A_SPARE : interval);
}

static void supervise(void *arg)
{
    crew_pool *pool = arg;
    crew_executor *executor = &pool->executor;
    crew_supervisor *supervisor = &pool->supervisor;
    crew_duration next = 0;
    crew_duration hurries_until = 0;
    crew_mutex_lock(&executor->mutex);
    while (crew_pool_needs_supervisor(pool)) {
        bool is_resting = supervisor->stage == CREW_RESTING;
        if (is_resting || !crew_has_passed(next)) {
            crew_mutex_await(&executor->mutex, &supervisor->alerts,
                             is_resting ? CREW_FOREVER : next);
            continue;
        }
        next = observe_pool(pool, &hurries_until);
        if (next == CREW_FOREVER) {
            supervisor->stage = CREW_RESTING;
            next = 0;
        }
        crew_pool_refresh(pool);
        /* A worker that went to sleep at the limit may have left a submitter in a knot. */
        bool may_be_knotted =
            executor->bound.waiter_count > 0 && pool->declared.waiting >= crew_awake_threads(pool);
        crew_mutex_unlock(&executor->mutex);
        crew_wake_if_needed(executor);
        if (may_be_knotted)
            crew_look_for_knot_in(&executor->host);
        crew_mutex_lock(&executor->mutex);
    }
    crew_mutex_unlock(&executor->mutex);
}

static void stop_supervising(void *arg)
{
    crew_pool *pool = arg;
    crew_mutex_lock(&pool->executor.mutex);
    crew_pool_recall_spare(pool);
    pool->supervisor.stage = CREW_ABSENT;
    pool->controller = (crew_controller){0};
    crew_pool_refresh(pool);
    crew_mutex_unlock(&pool->executor.mutex);
    crew_wake_if_needed(&pool->executor);
}

/* A wake may cancel a task for lack of threads, and its done may end this one. */
static void supervisor_main(void *pool)
{
    crew_os_sharpen_timers();
    crew_try_finally(supervise, stop_supervising, pool);
}

crew_status crew_pool_alert_supervisor(crew_pool *pool)
{
    crew_supervisor *supervisor = &pool->supervisor;
    crew_assert(supervisor->stage != CREW_WATCHING);
    bool is_absent = supervisor->stage == CREW_ABSENT;
    supervisor->stage = CREW_WATCHING;
    crew_pool_refresh(pool);
    if (!is_absent)
        crew_announce(&supervisor->alerts);
    else if (!crew_pool_start_service(pool, "watch", pool->family.spawner.stack_size,
                                      supervisor_main)) {
        supervisor->stage = CREW_ABSENT;
        pool->thread_failures++;
        crew_pool_refresh(pool);
        crew_terminate_if_vacant(&pool->executor);
        return CREW_NO_THREAD;
    }
    return CREW_OK;
}
