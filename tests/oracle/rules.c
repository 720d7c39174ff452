/* Points of Java's behaviour that the scripts cannot reach, and how docs/java.md says crew differs.
 */
#include "support/fixture.h"

#include <crew/bulk.h>

TEST(a_task_that_is_submitted_twice_runs_twice)
{
    latch runs = 0;
    const crew_task task = {.run = count_up, .arg = &runs};
    open_busy_pool(10, CREW_OVERFLOW_FAIL);
    start(pool, &task);
    start(pool, &task);
    close_pool();
    assert_int_equal(runs, 2);
}

static void look_from_the_terminated_hook(void *on_caller)
{
    *(bool *)on_caller = on_main_thread();
    expect(stats_of(pool).threads == 0 && stats_of(pool).state == CREW_DRAINING);
}

TEST(the_terminated_hook_runs_on_whoever_finishes_and_sees_no_threads)
{
    for (unsigned tasks = 0; tasks < 2; tasks++) {
        bool on_caller = tasks > 0;
        crew_config config = crew_single();
        config.hooks =
            (crew_hooks){.context = &on_caller, .terminated = look_from_the_terminated_hook};
        open_pool(config);
        occupy(pool, tasks);
        expect_ok(crew_shutdown(pool));
        open_gate(&busy);
        settle();
        assert_true(stats_of(pool).state == CREW_TERMINATED && on_caller == (tasks == 0));
        close_pool();
    }
}

static crew_overflow answer_with(void *policy, crew_executor *full, const crew_task *task)
{
    (void)full, (void)task;
    return *(crew_overflow *)policy;
}

TEST(the_overflow_handler_can_be_replaced_at_any_time)
{
    crew_overflow fail = CREW_OVERFLOW_FAIL;
    crew_overflow discard = CREW_OVERFLOW_DISCARD;
    open_busy_pool(0, CREW_OVERFLOW_BLOCK);
    reconfigure(overflow_handler, answer_with);
    reconfigure(overflow_context, &fail);
    reconfigure(overflow, CREW_OVERFLOW_CUSTOM);
    expect_status(crew_post(pool, do_nothing, NULL), CREW_FULL);
    reconfigure(overflow_context, &discard);
    expect_ending(start(pool, TASK(.run = do_nothing)), CREW_TASK_DISCARDED);
    close_pool();
}

TEST(a_new_keep_alive_counts_the_time_already_spent_idle)
{
    const crew_duration changed_to[] = {40 * SECOND, 80 * SECOND};
    for (size_t i = 0; i < COUNT_OF(changed_to); i++) {
        open_pool(crew_cached());
        run_on(pool, do_nothing, NULL);
        advance(30 * SECOND);
        reconfigure(keep_alive, changed_to[i]);
        advance(changed_to[i] - 31 * SECOND);
        assert_int_equal(stats_of(pool).threads, 1);
        advance(2 * SECOND);
        assert_int_equal(stats_of(pool).threads, 0);
        close_pool();
    }
}

TEST(threads_above_a_lowered_maximum_count_against_the_queue)
{
    open_pool(sized(1, 3, 2));
    occupy(pool, 3);
    reconfigure(max_threads, 1);
    expect_status(crew_try_submit(pool, TASK(.run = do_nothing), 0, NULL), CREW_FULL);
    assert_int_equal(stats_of(pool).queued, 0);
    close_pool();
}

TEST(a_negative_delay_overtakes_nothing)
{
    probe due = {.mark = 'a'};
    probe overdue = {.mark = 'b'};
    open_busy_pool(10, CREW_OVERFLOW_FAIL);
    start(pool, PROBE(&due, .delay = MS));
    advance(SECOND);
    start(pool, PROBE(&overdue, .delay = -CREW_HOUR));
    close_pool();
    assert_string_equal(traced(), "ab");
}

/* In JDK 17 the comparison of the two deadlines overflows, and the series stalls. */
TEST(the_largest_delay_does_not_stall_a_series_that_is_behind)
{
    probe series = {.mark = 's', .gate = &busy, .last_run = 4};
    probe other = {.mark = 'o'};
    open_pool(crew_single());
    crew_future *future =
        start(pool, PROBE(&series, .period = 100 * MS, .repeat = CREW_FIXED_RATE_CATCH_UP));
    start(pool, PROBE(&other, .delay = 250 * MS));
    advance(350 * MS);
    start(pool, TASK(.run = do_nothing, .delay = CREW_FOREVER));
    open_gate(&busy);
    expect_ending(future, CREW_TASK_SUCCEEDED);
    expect_time(series.started[3], 350 * MS);
    assert_string_equal(traced(), "sosss"); /* catching up overtakes nothing that is queued */
    close_pool();
}

TEST(a_bulk_call_with_no_time_submits_nothing_and_a_timed_one_runs_nothing_on_the_caller)
{
    probe first = {0};
    probe second = {0};
    const crew_task tasks[] = {*PROBE(&first), *PROBE(&second)};
    open_busy_pool(1, CREW_OVERFLOW_CALLER_RUNS);
    expect_status(crew_invoke_all(pool, tasks, 1, 0, NULL), CREW_TIMEOUT);
    expect_untouched(&first);
    expect_status(crew_invoke_all(pool, tasks, 2, SECOND, NULL), CREW_TIMEOUT);
    expect_ended(&first, CREW_TASK_CANCELLED, 0);
    expect_untouched(&second);
    close_pool();
}
