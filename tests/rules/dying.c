/* The program ends its thread in a callback, in the middle of the library's work for others. */
#include "rules/common.h"

#include <crew/custom.h>
#include <crew/loop.h>

static crew_future *future;

static void exit_thread(void *arg)
{
    (void)arg;
    end_thread(NULL);
}

/* ---- A second death, during the rescue from the first ---- */

static void exit_after_task(void *context, const crew_task *task, const crew_outcome *outcome)
{
    (void)context, (void)task;
    if (outcome->ending == CREW_TASK_DIED)
        end_thread(NULL);
}

static void help_a_task_that_dies_twice(void *arg)
{
    (void)arg;
    future = start(pool, TASK(.run = exit_thread, .done = exit_in_done));
    outcome_of(future);
}

TEST(a_worker_is_replaced_though_the_callbacks_of_its_dead_task_end_the_thread_again)
{
    for (int has_hook = 0; has_hook < 2; has_hook++) {
        crew_config config = crew_single();
        config.hooks.after_task = has_hook ? exit_after_task : NULL;
        open_pool(config);
        expect_ending(start(pool, TASK(.run = exit_thread, .done = exit_in_done)), CREW_TASK_DIED);
        expect_ending(start(pool, TASK(.run = help_a_task_that_dies_twice)), CREW_TASK_DIED);
        expect_ending(future, CREW_TASK_DIED);
        run_on(pool, do_nothing, NULL);
        close_pool();
    }
}

static void shut_down_and_exit(void *arg)
{
    open_gate(&busy);
    settle();
    expect_ok(crew_shutdown(pool));
    exit_thread(arg);
}

static void post_to_pool(void *task)
{
    crew_submit(pool, task, NULL);
}

TEST(a_task_that_died_on_its_submitter_settles_once_though_that_ends_the_thread_again)
{
    open_busy_pool(0, CREW_OVERFLOW_CALLER_RUNS);
    crew_promise *promise;
    future = then(future_of_new_promise(&promise), TASK(.run = do_nothing, .done = exit_in_done));
    join(spawn(post_to_pool, TASK(.run = shut_down_and_exit)));
    expect_ending(future, CREW_TASK_CANCELLED);
    expect_ok(crew_wait_idle(pool, SECOND));
    crew_promise_complete(promise, 0, NULL);
    close_pool();
}

static void outlast_a_bulk_call(void *unused)
{
    (void)unused;
    advance(SECOND);
}

/* The alarm cancels the last task first, and is held in its done. So the caller cancels the other.
 */
static void invoke_until_overdue(void *unused)
{
    (void)unused;
    const crew_task tasks[] = {{.run = outlast_a_bulk_call},
                               {.run = do_nothing, .done = exit_in_done},
                               {.run = do_nothing, .arg = &busy, .done = wait_in_done}};
    crew_invoke_all(pool, tasks, COUNT_OF(tasks), MS, NULL);
}

TEST(a_bulk_call_loses_no_result_if_its_thread_ends_as_it_stops_the_rest)
{
    open_pool(crew_single());
    future = start(pool, TASK(.run = invoke_until_overdue));
    advance(2 * SECOND);
    open_gate(&busy);
    expect_ending(future, CREW_TASK_DIED);
    close_pool();
}

static void exit_under_a_handler(void *cleanups, const crew_outcome *outcome)
{
    (void)outcome;
    call_under_cleanup_handler(exit_thread, count_up, cleanups);
}

static void fail_promise(void *promise)
{
    crew_promise_complete(promise, 1, NULL);
}

TEST(a_cleanup_handler_runs_once_however_many_deaths_follow_in_the_same_ending)
{
    /* Each keeps some stack, of which musl gives a thread only 128 KiB. */
    enum { DEATHS = ON_WINDOWS || SANITIZED ? 2 : ON_GLIBC ? 5000 : 50 };
    latch cleanups = 0;
    crew_promise *promise;
    open_pool(crew_single());
    crew_future *first = future_of_new_promise(&promise);
    for (int i = 0; i < DEATHS; i++) {
        crew_task task = {.run = do_nothing, .arg = &cleanups, .needs_success = true};
        task.done = i == 0 ? exit_under_a_handler : exit_in_done;
        expect_ok(crew_future_then(first, pool, &task, NULL));
    }
    join(spawn(fail_promise, promise));
    assert_int_equal(stats_of(pool).failed, DEATHS);
    assert_int_equal(cleanups, !ON_WINDOWS);
    close_pool();
}

static void *exit_in_capture(void *context)
{
    end_thread(context);
}

static void submit_a_task_whose_done_dies(void *arg)
{
    crew_submit(pool, TASK(do_nothing, .arg = arg, .done = exit_in_done), NULL);
}

TEST(a_task_ends_once_though_its_capture_hook_and_its_done_both_end_the_thread)
{
    crew_config config = crew_single();
    config.hooks.capture = exit_in_capture;
    open_pool(config);
    join(spawn(submit_a_task_whose_done_dies, NULL));
    expect_range(stats_of(pool).cancelled, 1, 1);
    close_pool();
}

/* ---- A race ---- */

TEST(a_race_ends_though_its_winner_dies_while_cancelling_the_rest)
{
    probe loser = {0};
    open_pool(crew_single());
    crew_task tasks[] = {{.run = take_long}, *PROBE(&loser), {do_nothing, .done = exit_in_done}};
    size_t winner = SIZE_MAX;
    expect_ok(crew_invoke_any(pool, tasks, COUNT_OF(tasks), CREW_FOREVER, &winner, NULL));
    expect_range(winner, 0, 0);
    expect_ended(&loser, CREW_TASK_CANCELLED, 0);
    close_pool();
}

/* ---- An overflow handler ---- */

static crew_overflow exit_in_handler(void *context, crew_executor *executor, const crew_task *task)
{
    (void)context, (void)executor, (void)task;
    end_thread(NULL);
}

static void overflow_on_a_thread(crew_run_fn *submit)
{
    probe task = {0};
    crew_config config = sized(1, 1, 0);
    config.overflow = CREW_OVERFLOW_CUSTOM;
    config.overflow_handler = exit_in_handler;
    open_pool(config);
    occupy(pool, 1);
    join(spawn(submit, &task));
    expect_range(stats_of(pool).rejected, 1, 1);
    close_pool();
    expect_untouched(&task);
}

static void submit_probe(void *task)
{
    crew_submit(pool, PROBE(task), &future);
}

static void invoke_probe(void *task)
{
    crew_invoke_all(pool, PROBE(task), 1, CREW_FOREVER, NULL);
}

TEST(a_submit_whose_overflow_handler_dies_has_accepted_nothing)
{
    overflow_on_a_thread(submit_probe);
    assert_null(future);
}

TEST(a_bulk_call_whose_overflow_handler_dies_lets_the_thread_end)
{
    overflow_on_a_thread(invoke_probe);
}

/* ---- Waking ---- */

static void open_custom(int (*execute)(void *context, crew_run_fn *run, void *arg))
{
    expect_ok(crew_custom_create(&(crew_custom_config){.execute = execute}, &pool));
}

static int refuse_to_run(void *context, crew_run_fn *run, void *arg)
{
    (void)context, (void)run, (void)arg;
    return 1;
}

static void post_exit(void *executor)
{
    crew_post(executor, exit_thread, NULL);
}

TEST(an_executor_is_freed_after_a_task_that_it_ran_on_the_spot_has_died)
{
    open_custom(run_on_the_spot);
    join(spawn(post_exit, pool));
    expect_range(stats_of(pool).died, 1, 1);
    close_pool();
}

static void resume(void *executor)
{
    crew_resume(executor);
}

TEST(every_task_that_has_no_thread_ends_though_the_done_of_the_first_dies)
{
    for (unsigned depth = 0; depth <= 2; depth++) {
        probe second = {0};
        open_custom(refuse_to_run);
        nest lanes = open_nest(pool, depth, 1);
        expect_ok(crew_pause(pool));
        start(lanes.inner, TASK(.run = do_nothing, .done = exit_in_done));
        start(lanes.inner, PROBE(&second));
        join(spawn(resume, pool));
        expect_ended(&second, CREW_TASK_CANCELLED, 0);
        close_nest(&lanes);
        close_pool();
    }
}

TEST(two_tasks_that_are_run_on_the_spot_may_both_die)
{
    open_custom(run_on_the_spot);
    expect_ok(crew_pause(pool));
    post_many(pool, 2, exit_thread, NULL);
    join(spawn(resume, pool));
    expect_range(stats_of(pool).died, 2, 2);
    close_pool();
}

static void lift_the_rate(void *lane)
{
    retune(lane, rate, 0);
}

TEST(a_throttle_is_over_though_the_task_that_its_end_runs_on_the_spot_dies)
{
    open_custom(run_on_the_spot);
    crew_lane_config config = crew_limited(1);
    config.rate = 1;
    crew_executor *lane = create_lane_with(pool, config);
    expect_ok(crew_post(lane, do_nothing, NULL));
    expect_ok(crew_post(lane, exit_thread, NULL));
    join(spawn(lift_the_rate, lane));
    expect_ok(crew_wait_idle(pool, 0));
    expect_ok(crew_destroy(lane));
    close_pool();
}

static int fail_to_start(void *context, void **state)
{
    (void)context, (void)state;
    return 1;
}

TEST(a_worker_that_failed_to_start_may_die_in_the_done_of_a_task_that_it_cancels)
{
    crew_config config = crew_single();
    config.hooks.thread_start = fail_to_start;
    open_pool(config);
    expect_ending(start(pool, TASK(.run = do_nothing, .done = exit_in_done)), CREW_TASK_CANCELLED);
    close_pool();
}

TEST(a_worker_whose_task_has_died_leaves_once_though_thread_stop_exits_too)
{
    latch stops = 0;
    crew_config config = crew_single();
    config.hooks = (crew_hooks){.context = &stops, .thread_stop = exit_in_thread_stop};
    open_pool(config);
    expect_ending(start(pool, TASK(.run = exit_thread)), CREW_TASK_DIED);
    settle();
    close_pool();
    expect_range(stops, 2, 2);
}

static crew_overflow cancel_group_and_evict(void *context, crew_executor *executor,
                                            const crew_task *task)
{
    (void)context, (void)executor;
    cancel_group(task->group);
    return CREW_OVERFLOW_DISCARD_OLDEST;
}

static void submit_to_group_and_die_in_done(void *group)
{
    crew_submit(pool, TASK(do_nothing, .done = exit_in_done, .group = group), NULL);
}

TEST(a_task_that_is_evicted_ends_once_though_two_dones_end_the_thread)
{
    crew_group *group = create_group();
    crew_config config = sized(1, 1, 1);
    config.overflow = CREW_OVERFLOW_CUSTOM;
    config.overflow_handler = cancel_group_and_evict;
    open_pool(config);
    occupy(pool, 1);
    future = start(pool, TASK(do_nothing, .done = exit_in_done));
    join(spawn(submit_to_group_and_die_in_done, group));
    expect_ending(future, CREW_TASK_DISCARDED);
    assert_true(stats_of(pool).discarded == 1 && stats_of(pool).cancelled == 1);
    close_pool();
    crew_group_release(group);
}

/* ---- Terminating ---- */

static void end_in_terminated_hook(const crew_task *last)
{
    expect_ok(crew_custom_create(
        &(crew_custom_config){.execute = refuse_to_run, .hooks.terminated = exit_thread}, &pool));
    expect_ok(crew_pause(pool));
    future = start(pool, last);
    expect_ok(crew_shutdown(pool));
    join(spawn(cancel_future, future));
    expect_ok(crew_await_termination(pool, 0));
    close_pool();
}

TEST(the_terminated_hook_may_end_the_thread_that_cancelled_the_last_task)
{
    end_in_terminated_hook(TASK(.run = do_nothing));
}

TEST(the_terminated_hook_may_end_the_thread_that_called_the_last_done)
{
    probe last = {0};
    end_in_terminated_hook(PROBE(&last));
    expect_ended(&last, CREW_TASK_CANCELLED, 0);
}

static void run_loop(void *loop)
{
    crew_loop_run(loop, 0);
}

TEST(the_terminated_hook_may_end_a_thread_that_has_died_in_a_loop)
{
    expect_ok(crew_loop_create(&(crew_loop_config){.hooks.terminated = exit_thread}, &pool));
    post_exit(pool);
    expect_ok(crew_shutdown(pool));
    join(spawn(run_loop, pool));
    expect_ok(crew_await_termination(pool, 0));
    close_pool();
}

/* ---- A pthread_cancel that comes late ---- */

static void leave_a_cancel_pending(void *arg)
{
    wait_at(arg);
    cancel_thread(this_thread());
}

static void reach_a_cancellation_point(void *arg)
{
    (void)arg;
    test_cancel();
}

TEST(a_pending_cancel_does_not_harm_a_continuation_that_is_run_on_the_spot)
{
    needs_cancellation();
    open_custom(run_on_the_spot);
    crew_executor *other = create_pool(crew_single());
    crew_future *first = start(other, TASK(.run = leave_a_cancel_pending, .arg = &busy));
    crew_future *next = then(first, TASK(.run = reach_a_cancellation_point));
    open_gate(&busy);
    expect_ending(first, CREW_TASK_SUCCEEDED);
    expect_ending(next, CREW_TASK_SUCCEEDED);
    expect_ok(crew_destroy(other));
    close_pool();
}
