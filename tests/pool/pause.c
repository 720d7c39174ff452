/* Holding queued work back. */
#include "support/fixture.h"

TEST(a_pause_lets_running_tasks_finish_and_holds_the_rest_in_order)
{
    open_busy_pool(10, CREW_OVERFLOW_FAIL);
    start_mark(pool, 'a', CREW_PRIORITY_NORMAL);
    expect_ok(crew_pause(pool));
    expect_ok(crew_pause(pool));
    start_mark(pool, 'b', CREW_PRIORITY_NORMAL);
    open_gate(&busy);
    expect_status(crew_wait_idle(pool, CREW_HOUR), CREW_TIMEOUT);
    crew_stats stats = stats_of(pool);
    assert_true(stats.paused && stats.succeeded == 1 && stats.queued == 2 && stats.active == 0);
    expect_ok(crew_resume(pool));
    drain();
    assert_string_equal(traced(), "ab");
    assert_false(stats_of(pool).paused);
    close_pool();
}

static void post_then_pause(void *runs)
{
    for (int i = 0; i < 100; i++)
        expect_ok(crew_post(pool, count_up, runs));
    expect_ok(crew_pause(pool));
}

TEST(a_pause_holds_what_a_worker_has_posted)
{
    latch runs = 0;
    open_pool(crew_fixed(2));
    occupy(pool, 1);
    run_on(pool, post_then_pause, &runs);
    open_gate(&busy);
    advance(SECOND);
    assert_true(runs == 0 && stats_of(pool).queued == 100);
    close_pool();
    assert_int_equal(runs, 100);
}

TEST(resuming_brings_back_as_many_threads_as_the_backlog_needs)
{
    open_pool(sized(0, 4, 10));
    expect_ok(crew_pause(pool));
    for (int i = 0; i < 4; i++)
        expect_ok(crew_post(pool, wait_at, &busy));
    advance(CREW_HOUR);
    assert_int_equal(busy.arrived, 0);
    expect_ok(crew_resume(pool));
    await_count(&busy.arrived, 4);
    close_pool();
}

TEST(a_paused_pool_keeps_its_bound_and_still_cancels_and_expires)
{
    probe stale = {0};
    open_pool(sized(1, 1, 1));
    expect_ok(crew_pause(pool));
    crew_future *expiring = start(pool, PROBE(&stale, .start_within = SECOND));
    crew_future *cancelled = start(pool, TASK(.run = do_nothing));
    expect_status(crew_try_submit(pool, TASK(.run = do_nothing), 0, NULL), CREW_FULL);
    assert_true(crew_future_cancel(cancelled));
    expect_ending(expiring, CREW_TASK_EXPIRED);
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
    close_pool();
}

static void pause_then_wait_for_child(void *child)
{
    expect_ok(crew_pause(pool));
    expect_ending(start(pool, PROBE(child)), CREW_TASK_SUCCEEDED);
}

TEST(a_running_task_still_runs_what_it_waits_for)
{
    probe child = {0};
    open_pool(crew_fixed(2));
    run_on(pool, pause_then_wait_for_child, &child);
    close_pool();
}

TEST(a_timer_that_comes_due_in_a_pause_waits_for_the_resume)
{
    probe timer = {0};
    open_pool(crew_single());
    crew_future *future = start(pool, PROBE(&timer, .delay = SECOND));
    expect_ok(crew_pause(pool));
    advance_to(5 * SECOND);
    expect_ok(crew_resume(pool));
    outcome_of(future);
    expect_time(timer.started[0], 5 * SECOND);
    close_pool();
}

static void shut_down_while_paused(probe *held)
{
    open_pool(crew_fixed(2));
    expect_ok(crew_pause(pool));
    start(pool, PROBE(held));
    expect_ok(crew_shutdown(pool));
    expect_status(crew_await_termination(pool, CREW_HOUR), CREW_TIMEOUT);
    expect_untouched(held);
}

TEST(shutdown_leaves_a_pool_paused_until_a_resume_a_destroy_or_shutdown_now)
{
    probe held[3] = {0};
    shut_down_while_paused(&held[0]);
    expect_ok(crew_resume(pool));
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    close_pool();
    expect_ended(&held[0], CREW_TASK_SUCCEEDED, 1);

    shut_down_while_paused(&held[1]);
    close_pool();
    expect_ended(&held[1], CREW_TASK_SUCCEEDED, 1);

    shut_down_while_paused(&held[2]);
    expect_ok(crew_shutdown_now(pool));
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    close_pool();
    expect_ended(&held[2], CREW_TASK_CANCELLED, 0);
}

static void pause_late(void *runs)
{
    advance(SECOND);
    post_then_pause(runs);
}

TEST(a_pause_from_the_remaining_work_does_not_hang_destroy)
{
    latch runs = 0;
    open_pool(crew_single());
    expect_ok(crew_post(pool, pause_late, &runs));
    close_pool();
    assert_int_equal(runs, 100);
}
