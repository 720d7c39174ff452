/* Timers that fire once. */
#include "support/fixture.h"
#include "support/random.h"

TEST(a_timer_fires_on_time_at_any_distance)
{
    open_pool(crew_single());
    for (crew_duration delay = 1; delay < 10000 * CREW_DAY; delay = delay * 7 + 3) {
        probe timer = {0};
        crew_duration due = elapsed() + delay;
        crew_future *future = start(pool, PROBE(&timer, .delay = delay));
        expect_ok(crew_future_wait(future, delay + SECOND, NULL));
        expect_range(timer.started[0], due, due + MS / 2);
    }
    close_pool();
}

REAL_TIME_TEST(a_timer_never_starts_early_on_the_real_clock)
{
    open_pool(crew_fixed(2));
    for (crew_duration delay = 1000; delay < 20 * MS; delay *= 2) {
        probe timer = {0};
        crew_duration due = elapsed() + delay;
        outcome_of(start(pool, PROBE(&timer, .delay = delay)));
        expect_range(timer.started[0], due, CREW_FOREVER);
    }
    close_pool();
}

TEST(a_negative_delay_is_zero_and_the_largest_is_never)
{
    probe never[2] = {0};
    probe soon = {0};
    open_pool(crew_single());
    start(pool, PROBE(&never[0], .delay = CREW_FOREVER));
    start(pool, PROBE(&never[1], .delay = CREW_FOREVER - 1));
    outcome_of(start(pool, PROBE(&soon, .delay = INT64_MIN)));
    expect_time(soon.started[0], 0);
    advance(36500 * CREW_DAY);
    assert_int_equal(stats_of(pool).scheduled, 2);
    close_pool();
    expect_ended(&never[0], CREW_TASK_CANCELLED, 0);
    expect_ended(&never[1], CREW_TASK_CANCELLED, 0);
}

TEST(an_earlier_timer_shortens_the_wait)
{
    probe early = {0};
    open_pool(crew_single());
    start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
    advance_to(SECOND);
    outcome_of(start(pool, PROBE(&early, .delay = SECOND)));
    expect_time(early.started[0], 2 * SECOND);
    close_pool();
}

static crew_duration delays[2000];
static const crew_duration *last_fired;

static void expect_later_than_the_last(void *arg)
{
    const crew_duration *delay = arg;
    if (last_fired)
        expect(*last_fired < *delay || (*last_fired == *delay && last_fired < delay));
    last_fired = delay;
}

TEST(timers_are_queued_by_deadline_and_then_in_submit_order)
{
    uint64_t seed = 1;
    open_pool(crew_single());
    for (int suspended = 0; suspended < 2; suspended++) {
        last_fired = NULL;
        for (size_t i = 0; i < COUNT_OF(delays); i++) {
            /* Few values, so that many tie, and a whole millisecond apart, so that the time
             * which passes between submits does not reorder them. */
            delays[i] = SECOND + (MS << random_below(&seed, 20)) + random_below(&seed, 3) * MS;
            crew_task task = {.run = expect_later_than_the_last, .arg = &delays[i]};
            task.delay = delays[i];
            expect_ok(crew_submit(pool, &task, NULL));
        }
        suspended ? jump(CREW_HOUR) : advance(CREW_HOUR);
        eventually(stats_of(pool).succeeded == (suspended + 1U) * COUNT_OF(delays));
        drain();
    }
    close_pool();
}

TEST(deadlines_a_few_nanoseconds_apart_keep_their_order)
{
    probe timers[8] = {0};
    open_pool(crew_single());
    run_on(pool, do_nothing, NULL);
    for (int i = 0; i < 8; i++) {
        timers[i].mark = (char)('h' - i);
        start(pool, PROBE(&timers[i], .delay = SECOND - i - elapsed()));
    }
    advance(2 * SECOND);
    close_pool();
    assert_string_equal(traced(), "abcdefgh");
}

TEST(a_timer_holds_no_place_and_is_not_waited_for_until_it_is_due)
{
    open_pool(sized(1, 1, 0));
    for (int i = 0; i < 5; i++)
        start(pool, TASK(.run = do_nothing, .delay = SECOND));
    expect_ok(crew_wait_idle(pool, 0));
    occupy(pool, 1);
    assert_true(stats_of(pool).scheduled == 5 && stats_of(pool).queued == 0);
    advance(2 * SECOND);
    assert_true(stats_of(pool).scheduled == 0 && stats_of(pool).queued == 5);
    drain();
    assert_int_equal(stats_of(pool).succeeded, 6);
    close_pool();
}

TEST(a_due_timer_keeps_its_priority)
{
    probe urgent = {.mark = 'H'};
    open_busy_pool(10, CREW_OVERFLOW_FAIL);
    start_mark(pool, 'n', CREW_PRIORITY_NORMAL);
    start(pool, PROBE(&urgent, .delay = SECOND, .priority = CREW_PRIORITY_HIGH));
    advance(2 * SECOND);
    close_pool();
    assert_string_equal(traced(), "Hn");
}

TEST(due_timers_grow_a_pool_that_has_no_threads)
{
    open_pool(crew_cached());
    for (int i = 0; i < 4; i++)
        start(pool, TASK(.run = wait_at, .arg = &busy, .delay = CREW_HOUR));
    advance(CREW_HOUR + SLACK);
    assert_int_equal(busy.arrived, 4);
    close_pool();
}

TEST(a_timer_reports_the_time_left)
{
    open_pool(crew_single());
    crew_future *plain = start(pool, TASK(.run = do_nothing));
    crew_future *timer = start(pool, TASK(.run = do_nothing, .delay = 10 * SECOND));
    advance_to(4 * SECOND);
    expect_time(schedule_of(timer).remaining, 6 * SECOND);
    assert_int_equal(schedule_of(timer).runs, 0);
    outcome_of(timer);
    close_pool();
    assert_int_equal(schedule_of(timer).remaining, 0);
    assert_true(schedule_of(plain).remaining == 0 && schedule_of(plain).runs == 0);
}

TEST(a_cancelled_timer_ends_at_once_and_holds_no_memory)
{
    probe timer = {0};
    open_pool(crew_single());
    crew_future *future = start(pool, PROBE(&timer, .delay = SECOND));
    assert_true(crew_future_cancel(future));
    expect_ended(&timer, CREW_TASK_CANCELLED, 0);
    assert_int_equal(schedule_of(future).remaining, 0);
    assert_false(crew_future_reschedule(future, 0));
    expect_flat_memory_cancelling(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
    assert_int_equal(stats_of(pool).scheduled, 0);
    advance(CREW_DAY);
    assert_int_equal(stats_of(pool).succeeded, 0);
    close_pool();
}

/* With no done, hook, group or continuation, the cancel is counted apart from other endings. */
TEST(timers_that_only_their_futures_hear_of_are_counted_once_when_cancelled)
{
    latch runs = 0;
    open_pool(crew_single());
    crew_future *timers[] = {
        start(pool, TASK(.run = count_up, .arg = &runs, .delay = 2 * SECOND)),
        start(pool, TASK(.run = count_up, .arg = &runs, .period = 2 * SECOND)),
        start(pool, TASK(.run = count_up, .arg = &runs, .delay = CREW_DAY, .name = "named")),
    };
    advance(SECOND);
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        assert_true(crew_future_cancel(timers[i]) && is_ready(timers[i]));
        assert_false(crew_future_cancel(timers[i]));
        expect_ending(timers[i], CREW_TASK_CANCELLED);
        crew_stats stats = stats_of(pool);
        assert_true(stats.accepted == COUNT_OF(timers) && stats.cancelled == i + 1);
        assert_true(stats.scheduled == stats.accepted - stats.cancelled);
        assert_int_equal(stats.active + stats.queued + stats.succeeded, 0);
        expect_ok(crew_wait_idle(pool, 0));
    }
    advance(2 * CREW_DAY);
    assert_int_equal(runs, 1);
    close_pool();
}

TEST(a_cancelled_timer_with_no_done_still_tells_its_continuation_and_its_hook)
{
    for (int has_hooks = 0; has_hooks < 2; has_hooks++) {
        crew_config config = crew_single();
        config.hooks.dropped = has_hooks ? tracing_hooks().dropped : NULL;
        open_pool(config);
        crew_future *timer = start(pool, TASK(.run = do_nothing, .delay = CREW_DAY));
        crew_future *last = has_hooks ? timer : then(timer, TASK(.run = do_nothing));
        assert_true(crew_future_cancel(timer));
        outcome_of(last);
        assert_int_equal(stats_of(pool).cancelled, 1);
        close_pool();
    }
    assert_string_equal(traced(), "x");
}

TEST(rescheduling_counts_from_now_in_either_direction)
{
    const crew_duration new_delays[] = {20 * SECOND, SECOND, 0, -SECOND};
    open_pool(crew_single());
    for (size_t i = 0; i < COUNT_OF(new_delays); i++) {
        probe timer = {0};
        crew_future *future = start(pool, PROBE(&timer, .delay = 10 * SECOND));
        advance(SECOND);
        assert_true(crew_future_reschedule(future, CREW_FOREVER));
        settle();
        crew_duration due = elapsed() + (new_delays[i] > 0 ? new_delays[i] : 0);
        assert_true(crew_future_reschedule(future, new_delays[i]));
        outcome_of(future);
        expect_time(timer.started[0], due);
    }
    close_pool();
}

TEST(pushing_a_timer_back_allocates_nothing_and_calls_nothing)
{
    probe timer = {0};
    crew_config config = crew_single();
    config.hooks = tracing_hooks();
    open_pool(config);
    crew_future *future = start(pool, PROBE(&timer, .delay = SECOND));
    settle();
    size_t calls = allocations.calls;
    for (int packet = 0; packet < 1000; packet++) {
        assert_true(crew_future_reschedule(future, SECOND));
        expect_time(schedule_of(future).remaining, SECOND - SLACK);
        advance(900 * MS);
    }
    assert_int_equal(allocations.calls, calls);
    assert_string_equal(traced(), "");
    expect_ending(future, CREW_TASK_SUCCEEDED);
    close_pool();
}

TEST(only_a_timer_that_is_not_yet_queued_can_be_rescheduled)
{
    open_pool(crew_single());
    crew_future *futures[] = {
        start(pool, TASK(.run = wait_at, .arg = &busy, .delay = MS, .time_limit = CREW_HOUR)),
        start(pool, TASK(.run = do_nothing, .delay = 2 * MS, .start_within = CREW_HOUR)),
        start(pool, TASK(.run = do_nothing)),
    };
    advance(SECOND);
    for (size_t i = 0; i < COUNT_OF(futures); i++) {
        assert_false(crew_future_reschedule(futures[i], SECOND));
        assert_int_equal(schedule_of(futures[i]).remaining, 0);
    }
    close_pool();
}

static void note_clock_readings(void *readings)
{
    *(uint64_t *)readings = clock_readings();
}

TEST(a_pool_without_timers_has_no_thread_for_them_and_reads_no_clock_per_task)
{
    uint64_t first;
    uint64_t last;
    open_busy_pool(CREW_UNBOUNDED, CREW_OVERFLOW_FAIL);
    uint64_t before = clock_readings();
    expect_ok(crew_post(pool, note_clock_readings, &first));
    for (int i = 0; i < 1000; i++)
        start(pool, TASK(.run = do_nothing));
    expect_ok(crew_post(pool, note_clock_readings, &last));
    expect_range(clock_readings() - before, 0, 100);
    close_pool();
    expect_range(last - first, 0, 100);
    assert_int_equal(thread_starts.calls, 1);
}
