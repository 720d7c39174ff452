/* The life of a pool's thread. */
#include "pool/coverage.h"
#include "pool/lifecycle.h"
#include "pool/pool.h"

#include <stdio.h>

static CREW_THREAD_LOCAL crew_worker *own_worker;

void *crew_thread_state(void)
{
    return own_worker ? own_worker->state : NULL;
}

static void change_preparing(crew_pool *pool, bool begins)
{
    crew_mutex_lock(&pool->engine.mutex);
    pool->preparing += begins ? 1 : -1U;
    if (!begins)
        pool->failures_in_a_row = 0;
    crew_mutex_unlock(&pool->engine.mutex);
}

/* The hook may take long, so the worker leaves the searching to others while it runs. */
static bool prepare_worker(crew_worker *worker)
{
    crew_pool *pool = worker->pool;
    const crew_hooks *hooks = &pool->estate.hooks;
    if (hooks->thread_start) {
        change_preparing(pool, true);
        crew_runner_stop_searching(&worker->runner);
        if (hooks->thread_start(hooks->context, &worker->state) != 0)
            return false;
        crew_runner_start_searching(&worker->runner);
        change_preparing(pool, false);
    }
    worker->stage = CREW_WORKING;
    return true;
}

static void note_busy(crew_runner *runner, bool busy)
{
    if (crew_flags(runner->engine) & CREW_MEASURING)
        crew_activity_set_busy(runner->activity, busy);
}

static void work_until_retired(void *arg)
{
    crew_worker *worker = arg;
    if (!prepare_worker(worker))
        return;
    crew_runner *runner = &worker->runner;
    runner->may_pause = true;
    do {
        note_busy(runner, true);
        crew_runner_drain(runner);
        if (crew_runner_is_forked(runner))
            return;
        crew_activity_rest(runner->activity);
        note_busy(runner, false);
    } while (crew_await_work(worker));
}

static void call_thread_stop(void *arg)
{
    crew_worker *worker = arg;
    const crew_hooks *hooks = &worker->pool->estate.hooks;
    hooks->thread_stop(hooks->context, worker->state);
}

void crew_worker_bury(crew_worker *worker)
{
    if (!worker)
        return;
    crew_spawner_join(&worker->pool->estate.spawner, worker->thread);
    crew_os_free(worker);
}

/* It joins others before it can itself be joined, so that no exit waits behind a chain of them. */
static void vacate_pool(void *arg)
{
    crew_worker *worker = arg;
    crew_pool *pool = worker->pool;
    crew_engine *engine = &pool->engine;
    own_worker = NULL;
    crew_mutex_lock(&engine->mutex);
    while (pool->last_retiree) {
        crew_worker *previous = pool->last_retiree;
        pool->last_retiree = NULL;
        crew_mutex_unlock(&engine->mutex);
        crew_worker_bury(previous);
        crew_mutex_lock(&engine->mutex);
    }
    pool->last_retiree = worker;
    engine->occupants--;
    crew_mutex_unlock(&engine->mutex);
    crew_review(engine);
}

/* Also the rescue for a task or hook that ends the thread. */
static void leave_pool(void *arg)
{
    crew_worker *worker = arg;
    crew_pool *pool = worker->pool;
    crew_os_shield(); /* a cancel meant for a task must not cut this short */
    crew_runner_close(&worker->runner);
    if (crew_runner_is_forked(&worker->runner))
        return;
    crew_observer_discharge(worker->runner.activity);
    bool was_prepared = worker->stage != CREW_PREPARING;
    if (worker->stage != CREW_RETIRED)
        crew_pool_replace(worker);
    if (was_prepared && pool->estate.hooks.thread_stop)
        crew_call_out(&pool->engine.host, call_thread_stop, vacate_pool, worker);
    else
        vacate_pool(worker);
}

void crew_worker_main(void *arg)
{
    crew_worker *worker = arg;
    crew_engine *engine = &worker->pool->engine;
    char number[16];
    (void)snprintf(number, sizeof number, "%u", worker->number);
    crew_spawned(&worker->pool->estate.spawner, number);
    while (!crew_load(&worker->launched, acquire)) /* pairs with crew_pool_launch */
        crew_os_park(&worker->launched, 0, CREW_FOREVER);

    own_worker = worker;
    crew_runner_open(&worker->runner, engine, crew_first_home(engine) + worker->home, true);
    crew_observer_enlist(&worker->pool->observer, worker->runner.activity, worker->number);
    crew_os_guard(work_until_retired, leave_pool, worker);
    leave_pool(worker);
}
