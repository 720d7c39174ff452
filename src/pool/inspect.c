/* The public calls for timings, workers and traces. */
#include "os/sized.h"
#include "pool/pool.h"
#include "pool/sampling.h"

crew_status crew_check_observed_pool(const crew_executor *executor, unsigned rights)
{
    crew_store(&crew_is_observed, true, relaxed);
    return crew_check_kind(executor, rights, &crew_pool_kind);
}

static crew_observer *observer_of(const crew_executor *pool)
{
    return &crew_pool_of(pool->engine)->observer;
}

crew_status crew_measure(crew_executor *pool, bool on)
{
    crew_status status = crew_check_observed_pool(pool, CREW_MAY_CONFIGURE);
    if (status != CREW_OK)
        return status;
    crew_engine *engine = pool->engine;
    crew_mutex_lock(&engine->mutex);
    bool succeeded = crew_observer_measure(observer_of(pool), on);
    crew_store(&engine->sample_shift, 0, relaxed);
    crew_set_flags(engine, CREW_MEASURING, on && succeeded);
    crew_mutex_unlock(&engine->mutex);
    return succeeded ? CREW_OK : CREW_NO_MEMORY;
}

crew_status crew_get_timings_sized(crew_executor *pool, crew_timings *timings, size_t size)
{
    crew_status status = timings ? crew_check_observed_pool(pool, CREW_MAY_INSPECT) : CREW_INVALID;
    if (status == CREW_OK) {
        crew_timings ours = crew_observer_read_timings(observer_of(pool));
        crew_copy_sized(timings, size, &ours, sizeof ours);
    }
    return status;
}

crew_status crew_get_workers_sized(crew_executor *pool, crew_worker_info *workers, size_t size,
                                   size_t capacity, size_t *count)
{
    if (!count || (!workers && capacity > 0))
        return CREW_INVALID;
    crew_status status = crew_check_observed_pool(pool, CREW_MAY_INSPECT);
    *count =
        status == CREW_OK ? crew_observer_describe(observer_of(pool), workers, size, capacity) : 0;
    return status;
}

crew_status crew_trace_start(crew_executor *pool, size_t capacity)
{
    if (capacity == 0 || capacity > CREW_MAX_TRACE_RUNS)
        return CREW_INVALID;
    crew_status status = crew_check_observed_pool(pool, CREW_MAY_INSPECT);
    if (status == CREW_OK)
        status = crew_observer_start_trace(observer_of(pool), capacity);
    if (status == CREW_OK)
        crew_update_tracing(pool->engine, observer_of(pool));
    return status;
}

crew_status crew_trace_stop(crew_executor *pool, crew_trace_fn *receive, void *context)
{
    crew_status status = crew_check_observed_pool(pool, CREW_MAY_INSPECT);
    if (status != CREW_OK)
        return status;
    size_t length;
    crew_traced_run *trace = crew_observer_take_trace(observer_of(pool), &length);
    if (!trace)
        return CREW_INVALID;
    crew_update_tracing(pool->engine, observer_of(pool));
    for (size_t i = 0; receive && i < length; i++)
        receive(context, &trace[i]);
    crew_os_free(trace);
    return CREW_OK;
}
