/* start_within and time_limit, which take effect on time even when every thread is busy. */
#include "support/fixture.h"

TEST(a_task_that_waits_too_long_expires_on_time_and_frees_its_place)
{
    probe stale = {0};
    submitter blocked;
    open_busy_pool(1, CREW_OVERFLOW_BLOCK);
    crew_future *future = start(pool, PROBE(&stale, .start_within = SECOND, .retries = 2));
    assert_true(stats_of(pool).queued == 1 && stats_of(pool).scheduled == 0);
    block_submitters(pool, &blocked, 1);
    expect_ending(future, CREW_TASK_EXPIRED);
    expect_time(stale.ended, SECOND);
    join_submitters(&blocked, 1, CREW_OK);
    assert_int_equal(stats_of(pool).expired, 1);
    close_pool();
    expect_ended(&stale, CREW_TASK_EXPIRED, 0);
}

TEST(start_within_counts_from_when_the_task_was_due)
{
    probe timer = {0};
    open_busy_pool(1, CREW_OVERFLOW_BLOCK);
    outcome_of(start(pool, PROBE(&timer, .delay = 5 * SECOND, .start_within = SECOND)));
    expect_ended(&timer, CREW_TASK_EXPIRED, 0);
    expect_time(timer.ended, 6 * SECOND);
    close_pool();
}

TEST(start_within_does_not_touch_a_task_that_has_started)
{
    probe slow = {.sleep = 10 * SECOND};
    open_pool(crew_single());
    expect_ending(start(pool, PROBE(&slow, .start_within = SECOND)), CREW_TASK_SUCCEEDED);
    close_pool();
}

TEST(a_series_expires_if_a_later_tick_waits_too_long)
{
    probe series = {0};
    open_pool(crew_single());
    crew_future *future = start(pool, PROBE(&series, .period = SECOND, .start_within = 100 * MS));
    advance_to(1500 * MS);
    occupy(pool, 1);
    outcome_of(future);
    expect_ended(&series, CREW_TASK_EXPIRED, 2);
    expect_time(series.ended, 2100 * MS);
    close_pool();
}

TEST(a_time_limit_counts_from_the_start_of_the_run)
{
    probe first = {.sleep = 5 * SECOND};
    probe limited = {.sleep = CREW_HOUR};
    open_pool(crew_single());
    start(pool, PROBE(&first));
    outcome_of(start(pool, PROBE(&limited, .time_limit = SECOND, .retries = 3)));
    expect_ended(&limited, CREW_TASK_CANCELLED, 1);
    expect_time(limited.ended, 6 * SECOND);
    close_pool();
}

TEST(each_retry_has_the_whole_time_limit)
{
    probe task = {.sleep = 900 * MS, .failures = 2};
    open_pool(crew_single());
    outcome_of(start(pool, PROBE(&task, .time_limit = SECOND, .retries = 2)));
    expect_ended(&task, CREW_TASK_SUCCEEDED, 3);
    close_pool();
}

static void block_in_a_foreign_call(void *arg)
{
    (void)arg;
    crew_on_cancel(count_up, &busy.opened);
    wait_at(&busy);
}

TEST(a_time_limit_fires_the_callback)
{
    open_pool(crew_single());
    expect_ending(start(pool, TASK(.run = block_in_a_foreign_call, .time_limit = SECOND)),
                  CREW_TASK_CANCELLED);
    expect_time(elapsed(), SECOND);
    close_pool();
}

static void hold_the_timer_thread(void *arg, const crew_outcome *outcome)
{
    (void)arg, (void)outcome;
    wait_at(&busy);
}

static int poll_for_a_minute(void *arg)
{
    (void)arg;
    while (!crew_cancelled() && elapsed() < CREW_MINUTE)
        advance(MS);
    return 1;
}

TEST(a_task_that_polls_sees_its_time_limit_while_the_timer_thread_is_held_up)
{
    open_pool(crew_single());
    crew_future *polling =
        start(pool, TASK(.call = poll_for_a_minute, .time_limit = SECOND, .retries = 1));
    start(pool, TASK(.run = do_nothing, .done = hold_the_timer_thread, .start_within = MS));
    await_count(&busy.arrived, 1);
    expect_ending(polling, CREW_TASK_CANCELLED);
    expect_time(elapsed(), SECOND);
    close_pool();
}

static int fail_late_without_asking(void *runs)
{
    count_up(runs);
    advance(2 * SECOND);
    return 1;
}

TEST(a_run_that_fails_past_its_time_limit_is_cancelled_though_it_never_asked)
{
    latch runs = 0;
    open_pool(crew_single());
    expect_ending(start(pool, TASK(.call = fail_late_without_asking, .arg = &runs,
                                   .time_limit = SECOND, .retries = 1)),
                  CREW_TASK_CANCELLED);
    assert_int_equal(runs, 1);
    close_pool();
}

static void work_and_then_sleep(void *work)
{
    advance(*(crew_duration *)work);
    expect_status(crew_sleep(CREW_FOREVER), CREW_INTERRUPTED);
}

TEST(a_time_limit_counts_the_work_before_the_first_wait)
{
    for (crew_duration work = 0; work <= 2 * SECOND; work += SECOND / 2) {
        open_pool(crew_single());
        crew_duration began = elapsed();
        expect_ending(
            start(pool, TASK(.run = work_and_then_sleep, .arg = &work, .time_limit = SECOND)),
            CREW_TASK_CANCELLED);
        expect_time(elapsed() - began, work > SECOND ? work : SECOND);
        close_pool();
    }
}

TEST(a_limit_that_was_not_reached_leaves_nothing_behind)
{
    probe next = {.sleep = 10 * SECOND};
    open_pool(crew_single());
    start(pool, TASK(.run = do_nothing, .time_limit = SECOND, .start_within = SECOND));
    outcome_of(start(pool, PROBE(&next, .time_limit = CREW_FOREVER, .start_within = CREW_FOREVER)));
    expect_ended(&next, CREW_TASK_SUCCEEDED, 1);
    expect_ok(crew_shutdown(pool));
    expect_ok(crew_await_termination(pool, SECOND));
    close_pool();
}

TEST(a_time_limit_applies_to_a_task_that_the_caller_runs)
{
    probe limited = {.sleep = CREW_HOUR};
    open_busy_pool(0, CREW_OVERFLOW_CALLER_RUNS);
    start(pool, PROBE(&limited, .time_limit = SECOND));
    expect_ended(&limited, CREW_TASK_CANCELLED, 1);
    expect_time(elapsed(), SECOND);
    close_pool();
}

TEST(limits_still_apply_during_shutdown_and_destroy)
{
    for (int shut_down = 0; shut_down < 2; shut_down++) {
        probe first = {.sleep = CREW_HOUR};
        probe stale = {0};
        probe second = {.sleep = CREW_HOUR};
        open_pool(crew_single());
        start(pool, PROBE(&first, .time_limit = 2 * SECOND));
        start(pool, PROBE(&stale, .start_within = SECOND));
        start(pool, PROBE(&second, .time_limit = SECOND));
        if (shut_down)
            expect_ok(crew_shutdown(pool));
        close_pool();
        expect_ended(&first, CREW_TASK_CANCELLED, 1);
        expect_ended(&stale, CREW_TASK_EXPIRED, 0);
        expect_ended(&second, CREW_TASK_CANCELLED, 1);
    }
}
