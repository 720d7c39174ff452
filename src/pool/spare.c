/* A spare worker for a task that another thread is parked on.
 *
 * The workers of an adaptive pool may all be waiting for another executor, whose threads wait for
 * tasks far back in this pool's queue. A thread that the controller added would take the next task,
 * and block too. So the supervisor lends one for the awaited task itself. This affects only speed.
 */
#include "os/guard.h"
#include "pool/pool.h"

/* Needs the mutex. */
static crew_offer remove_spares_offer(crew_pool *pool)
{
    crew_offer offer = pool->spares_offer;
    pool->spares_offer = (crew_offer){0};
    crew_store(&pool->limit_with_spare, 0, relaxed);
    crew_pool_refresh(pool);
    return offer;
}

bool crew_pool_send_spare(crew_pool *pool)
{
    crew_executor *executor = &pool->executor;
    if (crew_load(&pool->limit_with_spare, relaxed) == 0) {
        crew_pool_refresh(pool); /* the controller has just moved the limit */
        crew_mutex_unlock(&executor->mutex);
        crew_offer offer = crew_offer_awaited_task(&executor->host);
        crew_mutex_lock(&executor->mutex);
        if (crew_offer_is_empty(offer))
            return false;
        offer.is_for_spare = true;
        pool->spares_offer = offer;
    }
    crew_store(&pool->limit_with_spare, crew_awake_threads(pool) + 1, relaxed);
    return true;
}

void crew_pool_recall_spare(crew_pool *pool)
{
    if (crew_load(&pool->limit_with_spare, relaxed) == 0)
        return;
    crew_offer offer = remove_spares_offer(pool);
    crew_mutex_unlock(&pool->executor.mutex);
    crew_drop_offer(offer);
    crew_mutex_lock(&pool->executor.mutex);
}

static void stop_searching(void *runner)
{
    crew_runner_stop_searching(runner);
}

static void drop_offer(void *offer)
{
    crew_drop_offer(*(crew_offer *)offer);
}

void crew_work_as_spare(crew_worker *worker)
{
    crew_pool *pool = worker->thread.pool;
    crew_executor *executor = &pool->executor;
    if (crew_likely(crew_load(&pool->limit_with_spare, relaxed) == 0))
        return;
    crew_mutex_lock(&executor->mutex);
    crew_offer offer =
        crew_flags(executor) & CREW_HOLDS_TASKS ? (crew_offer){0} : remove_spares_offer(pool);
    crew_mutex_unlock(&executor->mutex);
    if (crew_offer_is_empty(offer))
        return;
    crew_os_guard_call(stop_searching, &worker->runner, drop_offer, &offer);
    crew_activity_begin_run(worker->runner.activity);
    crew_take_offer(offer);
}
