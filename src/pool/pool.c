/* Creating and configuring a pool. */
#include "pool/pool.h"

#include "executor/admission.h"
#include "executor/count.h"
#include "executor/create.h"
#include "executor/creation_hook.h"
#include "executor/overflow.h"
#include "os/sized.h"
#include "pool/config.h"

/* A checker can lower these, to make threads meet. */
#ifndef CREW_FEWEST_LOCAL_QUEUES
#define CREW_FEWEST_LOCAL_QUEUES 4
#define CREW_SUBMISSION_QUEUES CREW_SUBMITTER_NUMBERS
#endif

static void follow_pool_state(crew_executor *executor)
{
    crew_pool *pool = crew_pool_of(executor);
    crew_pool_refresh(pool);
    if ((crew_flags(executor) & (CREW_PAUSED | CREW_SHUT)) != CREW_PAUSED)
        crew_pool_signal_sleepers(pool);
    if (pool->launch_waiters > 0)
        crew_announce(&pool->launches);
}

/* It tells the listener, which may be asleep. A refused submit may also have failed to start a
 * thread that other pushes counted on. */
static void recheck_pool(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    crew_pool_refresh(crew_pool_of(executor));
    crew_unlock_and_retry_growth(executor);
}

static void count_pool_threads(crew_executor *executor, crew_stats *stats)
{
    const crew_pool *pool = crew_pool_of(executor);
    stats->threads = pool->threads;
    stats->largest_threads = crew_max(pool->largest_threads, pool->threads);
    stats->thread_failures = pool->thread_failures;
}

/* An adaptive pool adds threads for waiters ever more slowly, and each frees only one place. So for
 * a submit that wants room, one at its limit counts as used up. */
static crew_duration when_pool_is_used_up(crew_executor *executor, size_t threads, bool wants_room)
{
    const crew_pool *pool = crew_pool_of(executor);
    if (wants_room && threads >= crew_awake_threads(pool) && threads >= crew_awake_limit(pool))
        return 0;
    bool is_wakeable = !(crew_load(&executor->idle_state, seq_cst) & CREW_NOBODY_TO_WAKE);
    bool has_spare = is_wakeable || (crew_flags(executor) & CREW_WITHHOLDS);
    return has_spare || threads < crew_min(pool->threads, pool->config.max_threads) ? CREW_FOREVER
                                                                                    : 0;
}

static void join_pool(crew_executor *executor)
{
    crew_pool *pool = crew_pool_of(executor);
    crew_unregister_pool(pool);
    crew_pool_thread_join(pool->last_to_exit);
    crew_mutex_lock(&executor->mutex);
    const crew_pool_listener *listener = pool->listener;
    crew_mutex_unlock(&executor->mutex);
    if (listener)
        listener->on_destroy(pool);
}

static void dispose_of_pool(crew_executor *executor)
{
    crew_observer_free(&crew_pool_of(executor)->observer);
    crew_os_free(crew_samples_of(executor));
    crew_os_free(crew_pool_of(executor)->listener);
}

const crew_kind crew_pool_kind = {
    .has_own_threads = true,
    .wake = crew_pool_wake,
    .recheck = recheck_pool,
    .ensure_thread = crew_pool_ensure_thread,
    .grow = crew_pool_grow,
    .on_state_change = follow_pool_state,
    .count_threads = count_pool_threads,
    .used_up_at = when_pool_is_used_up,
    .join = join_pool,
    .dispose = dispose_of_pool,
};

/* The fields that can be changed while the pool runs. */
#define FOR_EACH_TUNABLE(X)                                                                        \
    X(core_threads)                                                                                \
    X(max_threads)                                                                                 \
    X(keep_alive)                                                                                  \
    X(core_times_out)                                                                              \
    X(queue_capacity)                                                                              \
    X(growth)                                                                                      \
    X(overflow)                                                                                    \
    X(overflow_handler)                                                                            \
    X(overflow_context)                                                                            \
    X(parallelism)

static bool have_same_settings(const crew_config *a, const crew_config *b)
{
#define IS_THE_SAME(field) a->field == b->field &&
    return FOR_EACH_TUNABLE(IS_THE_SAME) true;
}

/* Threads beyond the core are there for tasks that block, so they count only up to the CPUs. It may
 * read files, so hold no lock. */
static unsigned width_for(const crew_pool *pool, const crew_config *config)
{
    if (config->parallelism > 0)
        return crew_min(config->parallelism, config->max_threads);
    unsigned cpus = crew_min(pool->cpus, config->max_threads);
    if (cpus > config->core_threads)
        cpus = crew_os_apply_quota(cpus);
    return crew_max(cpus, config->core_threads);
}

/* Needs the mutex, once the pool is shared. */
static void apply_settings(crew_pool *pool, const crew_config *config, unsigned width)
{
    crew_executor *executor = &pool->executor;
#define COPY_SETTING(field) pool->config.field = config->field;
    FOR_EACH_TUNABLE(COPY_SETTING)
    crew_set_overflow_policy(executor, config->overflow, config->overflow_handler,
                             config->overflow_context);
    crew_store(&executor->width, width, relaxed);
    bool hands_off = config->queue_capacity == 0;
    crew_set_flags(executor, CREW_HANDS_OFF, hands_off);
    crew_set_flags(executor, CREW_ADAPTIVE,
                   config->parallelism > 0 && config->parallelism < config->max_threads);
    crew_store(&executor->host.counts_lingerers,
               (hands_off || config->growth == CREW_GROW_WHEN_FULL) &&
                   config->core_threads < config->max_threads,
               relaxed);
    crew_pool_refresh(pool);
}

crew_status crew_create_sized(const crew_config *config, size_t size, crew_executor **executor)
{
    if (!executor)
        return CREW_INVALID;
    *executor = NULL;
    crew_config ours;
    crew_status status;
    if (!config)
        ours = crew_fixed(0);
    else if ((status = crew_import_config(config, size, &ours)) != CREW_OK)
        return status;

    /* Threads beyond the CPUs can share queues, since they seldom run at the same moment. */
    unsigned cpus = ours.cpu_count > 0 ? (unsigned)ours.cpu_count : crew_os_affinity_count();
    size_t cpus_size = ours.cpu_count * sizeof *ours.cpus;
    crew_executor *made = crew_executor_create(
        &crew_pool_kind, sizeof(crew_pool) + cpus_size, ours.name, CREW_SUBMISSION_QUEUES,
        crew_min(crew_max(cpus, CREW_FEWEST_LOCAL_QUEUES), CREW_MOST_LOCAL_QUEUES));
    if (!made)
        return CREW_NO_MEMORY;
    crew_pool *pool = crew_pool_of(made);
    crew_found_family(made, &pool->family, &ours);
    /* It stays so if the pool grows, since a submitter that changed shards would lose its order. */
    crew_set_flags(made, CREW_ORDERED, ours.max_threads == 1);
    pool->config = ours;
    pool->config.name = made->name;
    pool->config.cpus = cpus_size > 0 ? crew_copy_hidden(pool + 1, ours.cpus, cpus_size) : NULL;
    pool->cpus = cpus;
    pool->worker_main = crew_worker_main;
    crew_list_init(&pool->sleepers);
    crew_list_init(&pool->workers);
    crew_observer_init(&pool->observer);
    made->totals = &pool->totals;
    pool->totals.executor = made;
    pool->totals.observer = &pool->observer;
    crew_list_init(&pool->totals.named_lanes);
    apply_settings(pool, &ours, width_for(pool, &ours));
    crew_register_pool(pool);
    crew_call_creation_hook(made);
    *executor = made;
    return CREW_OK;
}

crew_status crew_get_config_sized(crew_executor *executor, crew_config *config, size_t size)
{
    crew_status status =
        config ? crew_resolve_kind(executor, CREW_MAY_INSPECT, &crew_pool_kind, &executor)
               : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_mutex_lock(&executor->mutex);
    crew_copy_sized(config, size, &crew_pool_of(executor)->config, sizeof(crew_config));
    crew_mutex_unlock(&executor->mutex);
    return CREW_OK;
}

/* Needs the mutex, and may let go of it. */
static void change_settings(crew_pool *pool, const crew_config *config, unsigned width)
{
    bool may_outgrow = config->max_threads > pool->config.max_threads ||
                       config->queue_capacity < pool->config.queue_capacity;
    crew_revoke_credit(&pool->executor);
    apply_settings(pool, config, width);
    crew_pool_signal_sleepers(pool);
    crew_unpark(crew_waiters_signal_all(&pool->executor.bound.waiters));
    /* In Java's order only a submit finds the queue full, so a backlog would get no new thread. */
    if (may_outgrow && crew_pool_launch_while_full(pool, 1) != CREW_OK)
        pool->executor.bound.is_outgrown = true;
}

/* Unless expected is NULL, the pool must still have its settings. */
static crew_status configure_pool(crew_executor *executor, const crew_config *expected,
                                  const crew_config *config, size_t size)
{
    crew_status status =
        crew_resolve_kind(executor, CREW_MAY_CONFIGURE, &crew_pool_kind, &executor);
    if (status != CREW_OK)
        return status;
    crew_config ours;
    status = config ? crew_import_config(config, size, &ours) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_pool *pool = crew_pool_of(executor);
    crew_retain(executor);
    if (crew_take_snapshot(executor).stale > 0)
        crew_sweep_stale_slots(executor); /* they are no reason to start threads */
    unsigned width = width_for(pool, &ours);
    crew_mutex_lock(&executor->mutex);
    bool changes = !expected || have_same_settings(expected, &pool->config);
    if (changes)
        change_settings(pool, &ours, width);
    crew_mutex_unlock(&executor->mutex);
    crew_wake_blocked(CREW_ALL_BLOCKED);
    crew_wake_and_release(executor);
    return changes ? CREW_OK : CREW_CONFLICT;
}

crew_status crew_configure_sized(crew_executor *executor, const crew_config *config, size_t size)
{
    return configure_pool(executor, NULL, config, size);
}

crew_status crew_configure_if_sized(crew_executor *executor, const crew_config *expected,
                                    const crew_config *config, size_t size)
{
    crew_config ours;
    if (!expected || !crew_import_sized(&ours, sizeof ours, expected, size))
        return CREW_INVALID;
    return configure_pool(executor, &ours, config, size);
}

crew_status crew_prestart(crew_executor *executor)
{
    crew_status status =
        crew_resolve_kind(executor, CREW_MAY_CONFIGURE, &crew_pool_kind, &executor);
    if (status != CREW_OK)
        return status;
    crew_pool *pool = crew_pool_of(executor);
    crew_mutex_lock(&executor->mutex);
    /* Threads that fail their thread_start leave again, so the number of tries is bounded. */
    for (unsigned tries = 0; status == CREW_OK; tries++) {
        if (crew_refuses_new_tasks(executor))
            status = CREW_SHUT_DOWN;
        else if (pool->threads < pool->config.core_threads && tries < pool->config.core_threads)
            status = crew_pool_launch(pool);
        else
            break;
    }
    crew_mutex_unlock(&executor->mutex);
    if (status == CREW_NO_THREAD || status == CREW_NO_MEMORY)
        crew_pool_handle_shortage(pool); /* a push may have counted on that thread */
    return status;
}
