/* Tasks with a period. */
#include "support/fixture.h"

/* Waits for a series that stops itself, and checks when its runs started, in milliseconds. */
#define expect_starts(series, ...)                                                                 \
    expect_starts_at(series, (const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__})))

static void expect_starts_at(probe *series, const int *moments, size_t count)
{
    await_count(&series->ends, 1);
    expect_ended(series, CREW_TASK_SUCCEEDED, (unsigned)count);
    for (size_t i = 0; i < count; i++)
        expect_time(series->started[i], moments[i] * MS);
}

TEST(a_series_first_runs_after_its_delay_and_is_one_task)
{
    probe at_once = {.last_run = 3};
    probe delayed = {.last_run = 3, .sleep = 300 * MS};
    open_pool(crew_fixed(2));
    start(pool, PROBE(&at_once, .period = SECOND));
    crew_future *future = start(pool, PROBE(&delayed, .delay = 500 * MS, .period = SECOND));
    expect_starts(&at_once, 0, 1000, 2000);
    expect_starts(&delayed, 500, 1500, 2500);
    assert_ptr_equal(outcome_of(future).value, &delayed);
    assert_true(schedule_of(future).runs == 3 && schedule_of(future).missed == 0);
    assert_true(stats_of(pool).accepted == 2 && stats_of(pool).succeeded == 2);
    close_pool();
}

/* Runs a series of period 100 ms whose first run lasts 350 ms, on a pool with threads to spare. */
static crew_future *overrun(probe *series, crew_repeat repeat)
{
    *series = (probe){.gate = &busy, .last_run = 6};
    open_pool(crew_fixed(4));
    expect_ok(crew_prestart(pool));
    crew_future *future = start(pool, PROBE(series, .period = 100 * MS, .repeat = repeat));
    /* A deadline this far off once overflowed a comparison in Java, and stalled the series. */
    advance_to(250 * MS);
    start(pool, TASK(.run = do_nothing, .delay = CREW_FOREVER));
    advance_to(350 * MS);
    open_gate(&busy);
    outcome_of(future);
    close_pool();
    return future;
}

TEST(fixed_rate_keeps_its_phase_and_skips_the_ticks_that_it_missed)
{
    probe series;
    crew_future *future = overrun(&series, CREW_FIXED_RATE);
    expect_starts(&series, 0, 400, 500, 600, 700, 800);
    assert_int_equal(schedule_of(future).missed, 3);
}

TEST(catch_up_runs_once_for_every_tick)
{
    probe series;
    crew_future *future = overrun(&series, CREW_FIXED_RATE_CATCH_UP);
    expect_starts(&series, 0, 350, 350, 350, 400, 500);
    assert_int_equal(schedule_of(future).missed, 0);
}

TEST(fixed_delay_counts_from_the_end_of_the_previous_run)
{
    probe series;
    overrun(&series, CREW_FIXED_DELAY);
    expect_starts(&series, 0, 450, 550, 650, 750, 850);
}

TEST(after_a_suspension_there_is_a_burst_only_on_request)
{
    probe skips = {.last_run = 3};
    probe catches_up = {0};
    open_pool(crew_fixed(4));
    crew_future *future = start(pool, PROBE(&skips, .period = 100 * MS));
    start(pool, PROBE(&catches_up, .period = 100 * MS, .repeat = CREW_FIXED_RATE_CATCH_UP));
    advance_to(30 * MS);
    jump(10 * SECOND);
    advance(50 * MS);
    assert_int_equal(catches_up.runs, 101);
    expect_starts(&skips, 0, 10030, 10100);
    assert_int_equal(schedule_of(future).missed, 99);
    close_pool();
}

TEST(fixed_rate_does_not_drift)
{
    probe series = {.last_run = 2001};
    open_pool(crew_single());
    outcome_of(start(pool, PROBE(&series, .period = 10 * MS + 1)));
    expect_range(series.ended, 20 * SECOND + 2000, 20 * SECOND + MS);
    close_pool();
}

TEST(the_largest_period_means_one_run)
{
    probe series[3] = {0};
    open_pool(crew_single());
    for (int i = CREW_FIXED_RATE; i <= CREW_FIXED_DELAY; i++)
        start(pool, PROBE(&series[i], .period = CREW_FOREVER, .repeat = (crew_repeat)i));
    advance(1000 * CREW_DAY);
    close_pool();
    for (size_t i = 0; i < COUNT_OF(series); i++)
        expect_ended(&series[i], CREW_TASK_CANCELLED, 1);
}

static void trace_ending(void *context, const crew_task *task, const crew_outcome *outcome)
{
    (void)context, (void)task;
    trace("sfdc"[outcome->ending - CREW_TASK_SUCCEEDED]);
}

static void open_pool_that_traces_endings(void)
{
    crew_config config = crew_single();
    config.hooks.after_task = trace_ending;
    open_pool(config);
}

TEST(a_failed_run_is_reported_and_the_series_goes_on)
{
    probe series = {.failures = 2, .last_run = 4};
    open_pool_that_traces_endings();
    start(pool, PROBE(&series, .period = SECOND));
    expect_starts(&series, 0, 1000, 2000, 3000);
    assert_string_equal(traced(), "ffss");
    crew_stats stats = stats_of(pool);
    assert_true(stats.failed_runs == 2 && stats.failed == 0 && stats.succeeded == 1);
    close_pool();
}

TEST(stop_on_failure_and_stop_repeating_end_a_series_with_that_runs_outcome)
{
    probe fails = {.failures = 9};
    probe stops = {.failures = 9, .last_run = 2};
    open_pool(crew_single());
    start(pool, PROBE(&fails, .period = SECOND, .stop_on_failure = true, .retries = 1));
    assert_int_equal(outcome_of(start(pool, PROBE(&stops, .period = SECOND))).code, PROBE_FAILED);
    expect_ended(&fails, CREW_TASK_FAILED, 2);
    expect_ended(&stops, CREW_TASK_FAILED, 2);
    close_pool();
}

TEST(a_death_ends_a_series_unless_a_retry_covers_it)
{
    probe dies = {.deaths = 1};
    probe covered = {.deaths = 1, .last_run = 3};
    open_pool(crew_single());
    start(pool, PROBE(&dies, .period = SECOND));
    start(pool, PROBE(&covered, .period = SECOND, .retries = 1));
    expect_starts(&covered, 0, 0, 1000);
    expect_ended(&dies, CREW_TASK_DIED, 1);
    close_pool();
}

TEST(each_tick_has_its_own_retries)
{
    probe series = {.failures = 5, .last_run = 7};
    open_pool(crew_single());
    start(pool, PROBE(&series, .period = SECOND, .retries = 2));
    expect_starts(&series, 0, 0, 0, 1000, 1000, 1000, 2000);
    close_pool();
}

TEST(a_series_goes_on_through_a_full_queue)
{
    probe series = {.last_run = 4};
    crew_config config = sized(1, 1, 0);
    config.overflow = CREW_OVERFLOW_FAIL;
    open_pool(config);
    start(pool, PROBE(&series, .period = SECOND));
    advance_to(1500 * MS);
    occupy(pool, 1);
    advance_to(2500 * MS);
    open_gate(&busy);
    expect_starts(&series, 0, 1000, 2500, 3000);
    close_pool();
}

TEST(discard_oldest_passes_over_a_series_whose_tick_is_queued)
{
    probe series = {.last_run = 2};
    open_busy_pool(2, CREW_OVERFLOW_DISCARD_OLDEST);
    start(pool, PROBE(&series, .period = SECOND));
    advance_to(500 * MS);
    start_mark(pool, '1', CREW_PRIORITY_NORMAL);
    start_mark(pool, '2', CREW_PRIORITY_NORMAL);
    open_gate(&busy);
    expect_starts(&series, 500, 1000);
    assert_string_equal(traced(), "2");
    close_pool();
}

TEST(a_series_between_runs_is_idle_and_can_be_cancelled_at_once)
{
    probe series = {0};
    open_pool(crew_single());
    crew_future *future = start(pool, PROBE(&series, .period = SECOND));
    advance_to(1500 * MS);
    expect_ok(crew_wait_idle(pool, 0));
    assert_true(stats_of(pool).scheduled == 1 && !is_ready(future));
    expect_time(schedule_of(future).remaining, 500 * MS);
    assert_true(crew_future_cancel(future));
    expect_ended(&series, CREW_TASK_CANCELLED, 2);
    close_pool();
}

TEST(a_series_cancelled_during_a_run_ends_cancelled_after_it)
{
    probe series = {.gate = &busy};
    open_pool(crew_single());
    crew_future *future = start(pool, PROBE(&series, .period = SECOND));
    await_count(&series.runs, 1);
    assert_false(crew_future_reschedule(future, 0));
    assert_false(crew_future_cancel(future));
    assert_false(is_ready(future));
    drain();
    expect_ended(&series, CREW_TASK_CANCELLED, 1);
    close_pool();
}

TEST(rescheduling_a_series_between_runs_moves_its_next_run)
{
    probe series = {.last_run = 3};
    open_pool(crew_single());
    crew_future *future = start(pool, PROBE(&series, .period = SECOND));
    advance_to(300 * MS);
    assert_true(crew_future_reschedule(future, 5 * SECOND));
    expect_starts(&series, 0, 5300, 6300);
    close_pool();
}

TEST(a_time_limit_costs_a_series_only_that_run)
{
    probe series = {.sleep = CREW_HOUR};
    open_pool_that_traces_endings();
    start(pool, PROBE(&series, .period = SECOND, .time_limit = 100 * MS));
    advance_to(1500 * MS);
    drain();
    series.sleep = 50 * MS;
    series.last_run = 3;
    /* This passes the changes on to the thread of the next run. */
    run_on(pool, do_nothing, NULL);
    expect_starts(&series, 0, 1000, 2000);
    assert_string_equal(traced(), "ccss");
    close_pool();
}
