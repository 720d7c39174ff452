/* The life of a pool's worker. */
#include "executor/admission.h"
#include "executor/finally.h"
#include "pool/pool.h"
#include "task/stack.h"

#include <stdio.h>

/* Needs the mutex. */
static void set_preparing(crew_pool *pool, unsigned count)
{
    pool->preparing = count;
    crew_set_flags(&pool->executor, CREW_PREPARES, count > 0);
}

static void change_preparing(crew_pool *pool, bool begins)
{
    crew_mutex_lock(&pool->executor.mutex);
    set_preparing(pool, begins ? pool->preparing + 1 : pool->preparing - 1);
    if (!begins)
        pool->failures_in_a_row = 0;
    crew_mutex_unlock(&pool->executor.mutex);
}

/* The hook may take long, so the worker leaves the searching to others while it runs. */
static bool prepare_worker(crew_worker *worker)
{
    crew_pool *pool = worker->thread.pool;
    const crew_hooks *hooks = &pool->family.hooks;
    if (hooks->thread_start) {
        change_preparing(pool, true);
        crew_runner_stop_searching(&worker->runner);
        if (hooks->thread_start(hooks->context, &crew_own_thread_state) != 0)
            return false;
        crew_runner_start_searching(&worker->runner);
        change_preparing(pool, false);
    }
    crew_survey_add_worker(worker);
    worker->runner.activity->on_blocking = crew_worker_note_blocking;
    worker->stage = CREW_WORKING;
    worker->is_prepared = true;
    return true;
}

static void note_busy(crew_runner *runner, bool is_busy)
{
    if (crew_flags(runner->executor) & CREW_MEASURING)
        crew_activity_set_busy(runner->activity, is_busy);
}

static void work_until_retired(void *arg)
{
    crew_worker *worker = arg;
    if (!prepare_worker(worker))
        return;
    crew_runner *runner = &worker->runner;
    runner->run.absorbs_cancel = true;
    do {
        note_busy(runner, true);
        crew_work_as_spare(worker);
        crew_runner_drain(runner);
        if (crew_runner_is_forked(runner))
            return;
        note_busy(runner, false); /* first, or a reader would miss the time since it began */
        crew_activity_rest(runner->activity);
    } while (crew_await_work(worker));
}

/* For a worker that has died, or whose thread_start has failed. One that leaves a batch is replaced
 * even above max_threads, since the other workers may be blocked on the tasks in it. */
static void replace_worker(void *arg)
{
    crew_worker *worker = arg;
    crew_pool *pool = worker->thread.pool;
    crew_executor *executor = &pool->executor;
    crew_mutex_lock(&executor->mutex);
    bool failed_to_start = worker->stage == CREW_PREPARING;
    set_preparing(pool, pool->preparing - failed_to_start);
    pool->thread_failures += failed_to_start;
    pool->failures_in_a_row += failed_to_start;
    crew_pool_retire(worker);
    crew_pool_refresh(pool);
    crew_runner_sign_off(&worker->runner); /* what follows stands for the second look */

    bool is_open = !crew_refuses_accepted_tasks(executor);
    bool leaves_a_batch = is_open && crew_has_abandoned_batch(executor);
    bool has_backlog = leaves_a_batch || (is_open && crew_count_slots(executor) > 0);
    bool is_wanted = failed_to_start
                         ? has_backlog && pool->failures_in_a_row < CREW_MOST_FAILURES_IN_A_ROW
                         : has_backlog || executor->life.state == CREW_RUNNING;
    bool is_replaced = (pool->threads >= pool->config.max_threads && !leaves_a_batch) ||
                       (is_wanted && crew_pool_launch(pool) == CREW_OK);
    pool->lacks_replacement |= has_backlog && !is_replaced;
    crew_pool_refresh(pool);
    crew_pool_signal_sleepers(pool);
    crew_mutex_unlock(&executor->mutex);
    if (!is_replaced)
        crew_pool_handle_shortage(pool);
}

static void call_thread_stop(void *worker)
{
    crew_pool *pool = ((crew_worker *)worker)->thread.pool;
    const crew_hooks *hooks = &pool->family.hooks;
    if (crew_flags(&pool->executor) & CREW_SHUT)
        crew_happens_after(&pool->executor.life.state);
    hooks->thread_stop(hooks->context, crew_own_thread_state);
}

static void end_worker(void *worker)
{
    crew_own_thread_state = NULL;
    crew_pool_thread_end(&((crew_worker *)worker)->thread);
}

static void stop_worker(void *arg)
{
    crew_worker *worker = arg;
    crew_pool *pool = worker->thread.pool;
    crew_look_for_knot_in(&pool->executor.host);
    if (worker->is_prepared && pool->family.hooks.thread_stop)
        crew_call_out(&pool->executor.host, call_thread_stop, end_worker, worker);
    else
        end_worker(worker);
}

static void leave_pool(void *arg)
{
    crew_worker *worker = arg;
    crew_os_disable_cancel(); /* a cancel meant for a task must not cut this short */
    crew_observer_remove_worker(worker->runner.activity);
    if (worker->is_prepared)
        crew_survey_remove_worker(worker);
    if (worker->stage == CREW_RETIRED)
        stop_worker(worker);
    else
        crew_try_finally(replace_worker, stop_worker, worker);
}

void crew_worker_main(void *arg)
{
    crew_worker *worker = arg;
    crew_pool *pool = worker->thread.pool;
    crew_executor *executor = &pool->executor;
    char number[16];
    (void)snprintf(number, sizeof number, "%u", worker->number);
    crew_pool_thread_begin(&worker->thread, number);
    if (crew_load(&executor->width, relaxed) == 1)
        crew_happens_after(&pool->threads); /* it carries on from the one before */
    crew_take_workers_signals(&pool->family.spawner);
    crew_set_helping_allowance(&pool->family.spawner, CREW_HELPING_ALLOWANCE);
    crew_runner_open(&worker->runner, executor, executor->submission_queues + worker->local_queue,
                     true);
    crew_observer_add_worker(&pool->observer, worker->runner.activity, worker->number);
    worker->runner.run.scope.activity = worker->runner.activity;
    crew_runner_serve(&worker->runner, work_until_retired, leave_pool, worker);
}
