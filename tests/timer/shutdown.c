/* What becomes of timers when their pool stops. */
#include "support/fixture.h"

#include <crew/loop.h>

TEST(shutdown_cancels_series_and_timers_not_yet_due)
{
    probe running = {.gate = &busy};
    probe due = {0};
    probe due_series = {0};
    probe pending[2] = {0};
    open_pool(crew_single());
    start(pool, PROBE(&running, .period = SECOND));
    start(pool, PROBE(&due, .delay = SECOND));
    start(pool, PROBE(&due_series, .delay = SECOND, .period = SECOND));
    start(pool, PROBE(&pending[0], .delay = CREW_HOUR));
    start(pool, PROBE(&pending[1], .delay = CREW_HOUR, .period = SECOND));
    advance(2 * SECOND);
    expect_ok(crew_shutdown(pool));
    expect_status(
        crew_submit(pool, TASK(.run = do_nothing, .delay = 1, .survives_shutdown = true), NULL),
        CREW_SHUT_DOWN);
    open_gate(&busy);
    expect_ok(crew_await_termination(pool, SECOND));
    expect_ended(&running, CREW_TASK_CANCELLED, 1);
    expect_ended(&due, CREW_TASK_SUCCEEDED, 1);
    assert_true(due_series.outcome.ending == CREW_TASK_CANCELLED && due_series.runs <= 1);
    expect_ended(&pending[0], CREW_TASK_CANCELLED, 0);
    expect_ended(&pending[1], CREW_TASK_CANCELLED, 0);
    close_pool();
}

/* On a loop's virtual clock a timer that is due stays unfired until the next advance. */
TEST(a_timer_that_shutdown_spared_as_due_cannot_be_pushed_back)
{
    probe timer = {0};
    expect_ok(crew_loop_create(&(crew_loop_config){.virtual_clock = true}, &pool));
    crew_future *future = start(pool, PROBE(&timer, .delay = SECOND));
    assert_true(crew_future_reschedule(future, 0));
    expect_ok(crew_shutdown(pool));
    assert_false(crew_future_reschedule(future, CREW_HOUR));
    expect_ok(crew_loop_advance(pool, 0));
    expect_ended(&timer, CREW_TASK_SUCCEEDED, 1);
    expect_ok(crew_await_termination(pool, 0));
    close_pool();
}

TEST(survivors_run_on_time_and_hold_up_termination)
{
    probe timer = {0};
    probe series = {.last_run = 3};
    open_pool(crew_cached());
    crew_future *future = start(pool, PROBE(&timer, .delay = SECOND, .survives_shutdown = true));
    start(pool, PROBE(&series, .period = CREW_HOUR, .survives_shutdown = true));
    expect_ok(crew_shutdown(pool));
    assert_true(crew_future_reschedule(future, 10 * SECOND));
    expect_ok(crew_await_termination(pool, CREW_DAY));
    expect_time(elapsed(), 2 * CREW_HOUR);
    expect_time(timer.started[0], 10 * SECOND);
    expect_ended(&series, CREW_TASK_SUCCEEDED, 3);
    close_pool();
}

TEST(cancelling_the_last_survivor_completes_the_shutdown)
{
    open_pool(crew_single());
    crew_future *future =
        start(pool, TASK(.run = do_nothing, .delay = CREW_DAY, .survives_shutdown = true));
    expect_ok(crew_shutdown(pool));
    expect_status(crew_await_termination(pool, SECOND), CREW_TIMEOUT);
    assert_true(crew_future_cancel(future));
    expect_ok(crew_await_termination(pool, SECOND));
    close_pool();
}

TEST(destroy_cancels_survivors_too)
{
    for (int shut_down = 0; shut_down < 2; shut_down++) {
        probe timer = {0};
        probe running = {.sleep = SECOND};
        open_pool(crew_single());
        start(pool, PROBE(&timer, .delay = 500 * MS, .survives_shutdown = true));
        start(pool, PROBE(&running, .period = MS, .repeat = CREW_FIXED_RATE_CATCH_UP,
                          .survives_shutdown = true));
        await_count(&running.runs, 1);
        if (shut_down)
            expect_ok(crew_shutdown(pool));
        close_pool();
        expect_ended(&timer, CREW_TASK_CANCELLED, 0);
        expect_ended(&running, CREW_TASK_CANCELLED, 1);
    }
}

static void schedule_during_destroy(void *timers)
{
    advance(SECOND);
    crew_future *future = start(pool, PROBE(timers, .delay = CREW_HOUR, .survives_shutdown = true));
    expect_ending(future, CREW_TASK_CANCELLED);
    start(pool, PROBE((probe *)timers + 1, .delay = CREW_HOUR, .period = SECOND));
}

TEST(destroy_cancels_timers_that_are_submitted_meanwhile)
{
    probe timers[2] = {0};
    open_pool(crew_single());
    expect_ok(crew_post(pool, schedule_during_destroy, timers));
    close_pool();
    expect_ended(&timers[0], CREW_TASK_CANCELLED, 0);
    expect_ended(&timers[1], CREW_TASK_CANCELLED, 0);
}
