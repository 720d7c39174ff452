/* Bulk calls. */
#include "support/fixture.h"

#include <crew/bulk.h>

enum { COUNT = 4 };

static probe probes[COUNT];
static crew_task tasks[COUNT];
static crew_outcome outcomes[COUNT];

/* Prepares tasks that sleep for these numbers of seconds, and fail where it is negative. */
static void prepare(int first, int second, int third, int fourth)
{
    const int seconds[COUNT] = {first, second, third, fourth};
    for (size_t i = 0; i < COUNT; i++) {
        bool fails = seconds[i] < 0;
        probes[i] =
            (probe){.sleep = (fails ? -seconds[i] : seconds[i]) * SECOND, .failures = fails};
        tasks[i] = *PROBE(&probes[i]);
    }
}

static void expect_never_submitted(size_t index, crew_status status)
{
    expect_untouched(&probes[index]);
    assert_int_equal(outcomes[index].ending, CREW_TASK_CANCELLED);
    assert_int_equal(outcomes[index].code, status);
}

TEST(a_batch_is_accepted_in_order_up_to_the_first_refusal)
{
    crew_future *futures[COUNT];
    size_t accepted;
    prepare(1, 1, 1, 1);
    open_busy_pool(2, CREW_OVERFLOW_FAIL);
    expect_status(crew_submit_batch(pool, tasks, COUNT, futures, &accepted), CREW_FULL);
    assert_true(accepted == 2 && !futures[2] && !futures[3]);
    drain();
    for (size_t i = 0; i < accepted; i++) {
        assert_ptr_equal(outcome_of(keep(futures[i])).value, &probes[i]);
        expect_time(probes[i].started[0], (crew_duration)i * SECOND);
    }
    expect_untouched(&probes[2]);

    tasks[1].call = NULL;
    expect_status(crew_submit_batch(pool, tasks, COUNT, NULL, &accepted), CREW_INVALID);
    assert_int_equal(accepted, 1);
    close_pool();
}

static latch posted;

TEST(a_large_batch_obeys_the_bound_and_the_policy)
{
    static crew_task many[3000];
    for (size_t i = 0; i < COUNT_OF(many); i++)
        many[i] = (crew_task){.run = count_up, .arg = &posted};
    size_t accepted;
    open_busy_pool(1000, CREW_OVERFLOW_FAIL);
    expect_status(crew_submit_batch(pool, many, COUNT_OF(many), NULL, &accepted), CREW_FULL);
    assert_true(accepted == 1000 && stats_of(pool).queued == 1000);
    reconfigure(overflow, CREW_OVERFLOW_BLOCK);
    open_gate(&busy);
    expect_ok(crew_submit_batch(pool, many, COUNT_OF(many), NULL, NULL));
    close_pool();
    assert_int_equal(posted, 4000);
}

TEST(a_batch_gets_as_many_threads_as_single_submits_would)
{
    for (size_t i = 0; i < COUNT; i++)
        tasks[i] = (crew_task){.run = wait_at, .arg = &busy};
    open_pool(crew_cached());
    expect_ok(crew_submit_batch(pool, tasks, COUNT, NULL, NULL));
    await_count(&busy.arrived, COUNT);
    close_pool();
}

TEST(invoke_all_gives_every_outcome_in_input_order)
{
    prepare(3, -1, 2, 0);
    crew_group *group = tasks[1].group = create_group();
    open_pool(crew_fixed(COUNT));
    expect_ok(crew_invoke_all(pool, tasks, COUNT, CREW_FOREVER, outcomes));
    expect_time(elapsed(), 3 * SECOND);
    for (size_t i = 0; i < COUNT; i++) {
        expect_ended(&probes[i], i == 1 ? CREW_TASK_FAILED : CREW_TASK_SUCCEEDED, 1);
        assert_ptr_equal(outcomes[i].value, i == 1 ? NULL : &probes[i]);
    }
    expect_ok(crew_group_wait(group, 0, &outcomes[0]));
    assert_int_equal(outcomes[0].code, PROBE_FAILED);
    crew_group_release(group);
    close_pool();
}

TEST(one_timeout_covers_the_waits_for_room_and_cancels_what_is_left)
{
    prepare(1, 9, 9, 9);
    open_pool(sized(1, 1, 1));
    expect_status(crew_invoke_all(pool, tasks, COUNT, 2 * SECOND, outcomes), CREW_TIMEOUT);
    expect_time(elapsed(), 2 * SECOND);
    assert_int_equal(outcomes[0].ending, CREW_TASK_SUCCEEDED);
    expect_ended(&probes[1], CREW_TASK_CANCELLED, 1);
    assert_true(probes[2].ends == 1 && outcomes[2].ending == CREW_TASK_CANCELLED);
    expect_never_submitted(3, CREW_TIMEOUT);
    close_pool();
}

TEST(a_refusal_cancels_what_was_submitted)
{
    prepare(9, 9, 9, 9);
    open_busy_pool(2, CREW_OVERFLOW_FAIL);
    expect_status(crew_invoke_all(pool, tasks, COUNT, CREW_FOREVER, outcomes), CREW_FULL);
    expect_ended(&probes[0], CREW_TASK_CANCELLED, 0);
    expect_ended(&probes[1], CREW_TASK_CANCELLED, 0);
    expect_never_submitted(2, CREW_FULL);
    expect_never_submitted(3, CREW_FULL);
    close_pool();
}

TEST(discarded_tasks_do_not_hang_a_bulk_call)
{
    prepare(0, 0, 0, 0);
    open_busy_pool(0, CREW_OVERFLOW_DISCARD);
    expect_ok(crew_invoke_all(pool, tasks, COUNT, CREW_FOREVER, outcomes));
    assert_int_equal(outcomes[3].ending, CREW_TASK_DISCARDED);
    expect_ok(crew_invoke_any(pool, tasks, COUNT, CREW_FOREVER, NULL, outcomes));
    assert_int_equal(outcomes[0].ending, CREW_TASK_DISCARDED);
    close_pool();
}

TEST(invoke_any_reports_the_first_success_and_cancels_the_rest)
{
    size_t index;
    prepare(9, -1, 2, 3);
    open_pool(crew_fixed(COUNT));
    expect_ok(crew_invoke_any(pool, tasks, COUNT, CREW_FOREVER, &index, outcomes));
    expect_time(elapsed(), 2 * SECOND);
    assert_true(index == 2 && outcomes[0].value == &probes[2]);
    expect_ended(&probes[0], CREW_TASK_CANCELLED, 1);
    expect_ended(&probes[3], CREW_TASK_CANCELLED, 1);
    close_pool();
}

static void expect_the_second_to_win(void *arg)
{
    (void)arg;
    size_t index;
    expect_ok(crew_invoke_any(pool, tasks, COUNT, CREW_FOREVER, &index, NULL));
    expect(index == 1);
    expect_time(elapsed(), 2 * SECOND);
    expect_ended(&probes[0], CREW_TASK_CANCELLED, 1);
}

TEST(invoke_any_cancels_a_loser_that_its_caller_is_running)
{
    probe other_thread = {.sleep = SECOND};
    prepare(9, 1, 9, 9);
    open_pool(crew_fixed(2));
    start_probe(&other_thread);
    await_count(&other_thread.runs, 1);
    run_on(pool, expect_the_second_to_win, NULL);
    close_pool();
}

static void settle_in_done(void *arg, const crew_outcome *outcome)
{
    (void)arg, (void)outcome;
    settle();
}

TEST(invoke_any_cancels_the_losers_while_its_caller_waits_for_room)
{
    prepare(9, 2, 9, 9);
    tasks[1].done = settle_in_done; /* the caller fills the winner's place, and blocks again */
    open_pool(sized(2, 2, 0));
    expect_the_second_to_win(NULL);
    close_pool();
}

TEST(invoke_any_reports_the_last_to_end_if_none_succeeds)
{
    size_t index;
    prepare(-1, -4, -2, -3);
    open_pool(crew_fixed(COUNT));
    expect_ok(crew_invoke_any(pool, tasks, COUNT, CREW_FOREVER, &index, outcomes));
    assert_true(index == 1 && outcomes[0].code == PROBE_FAILED);
    prepare(9, 9, -1, 9);
    expect_status(crew_invoke_any(pool, tasks, COUNT, 2 * SECOND, NULL, NULL), CREW_TIMEOUT);
    expect_ended(&probes[3], CREW_TASK_CANCELLED, 1);
    close_pool();
}

/* Traces each index, and gives up at the one that context points to. */
static bool trace_result(void *context, size_t index, const crew_outcome *outcome)
{
    expect(on_main_thread() && outcome->ending == probes[index].outcome.ending);
    expect_time(elapsed(), probes[index].ended);
    trace((char)('0' + index));
    return context != &probes[index];
}

TEST(invoke_each_gives_results_on_the_caller_as_they_come)
{
    prepare(3, -1, 4, 2);
    open_pool(crew_fixed(COUNT));
    expect_ok(crew_invoke_each(pool, tasks, COUNT, CREW_FOREVER, trace_result, NULL));
    assert_string_equal(traced(), "1302");
    prepare(3, -1, 9, 2);
    expect_ok(crew_invoke_each(pool, tasks, COUNT, CREW_FOREVER, trace_result, &probes[0]));
    assert_string_equal(traced(), "13021302");
    expect_ended(&probes[2], CREW_TASK_CANCELLED, 1);
    close_pool();
}

static void ignore_requests(void *arg)
{
    (void)arg;
    advance(5 * SECOND);
}

TEST(no_bulk_call_returns_while_one_of_its_tasks_runs)
{
    prepare(1, 1, 1, 1);
    tasks[0] = (crew_task){.run = ignore_requests};
    open_pool(crew_fixed(COUNT));
    expect_status(crew_invoke_all(pool, tasks, COUNT, 2 * SECOND, NULL), CREW_TIMEOUT);
    expect_time(elapsed(), 5 * SECOND);
    expect_ok(crew_invoke_any(pool, tasks, COUNT, CREW_FOREVER, NULL, NULL));
    expect_time(elapsed(), 10 * SECOND);
    close_pool();
}

static bool count_result(void *count, size_t index, const crew_outcome *outcome)
{
    (void)index, (void)outcome;
    count_up(count);
    return true;
}

static void invoke_in_every_way(void *arg)
{
    (void)arg;
    latch results = 0;
    size_t index;
    prepare(-1, 1, 1, 1);
    expect_ok(crew_invoke_any(pool, tasks, COUNT, CREW_FOREVER, &index, outcomes));
    expect(index > 0 && outcomes[0].ending == CREW_TASK_SUCCEEDED);
    expect(probes[1].runs + probes[2].runs + probes[3].runs == 1);
    expect_ok(crew_invoke_all(pool, tasks, COUNT, CREW_FOREVER, NULL));
    expect_ok(crew_invoke_each(pool, tasks, COUNT, CREW_FOREVER, count_result, &results));
    expect(results == COUNT);
}

TEST(the_only_thread_of_a_pool_can_make_bulk_calls_on_it)
{
    open_pool(sized(1, 1, 0));
    run_on(pool, invoke_in_every_way, NULL);
    close_pool();
}

static void invoke_late_and_retried_tasks(void *arg)
{
    prepare(0, -1, 0, 0);
    tasks[0].delay = SECOND;
    tasks[1].retries = 1;
    tasks[2].delay = 3 * SECOND;
    expect_ok(crew_invoke_all(pool, tasks, COUNT, CREW_FOREVER, arg));
    expect_time(elapsed(), 3 * SECOND);
    expect_ended(&probes[1], CREW_TASK_SUCCEEDED, 2);
}

TEST(a_bulk_call_helps_tasks_that_become_queued_later)
{
    open_pool(crew_single());
    run_on(pool, invoke_late_and_retried_tasks, NULL);
    close_pool();
}

static void invoke_all_probes(void *arg)
{
    crew_invoke_all(pool, tasks, COUNT, CREW_FOREVER, arg);
}

TEST(a_death_inside_a_bulk_call_leaves_nothing_dangling)
{
    prepare(1, 1, 1, 1);
    probes[1].deaths = 1;
    open_pool(crew_single());
    expect_ending(start(pool, TASK(.run = invoke_all_probes)), CREW_TASK_DIED);
    close_pool();
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(probes[i].ends, 1);
}

TEST(a_death_of_a_task_that_a_bulk_caller_runs_cancels_the_ones_before_it)
{
    prepare(0, 0, 0, 0);
    probes[1].deaths = 1;
    open_busy_pool(1, CREW_OVERFLOW_CALLER_RUNS);
    join(spawn(invoke_all_probes, NULL));
    expect_ended(&probes[0], CREW_TASK_CANCELLED, 0);
    expect_ended(&probes[1], CREW_TASK_DIED, 1);
    expect_untouched(&probes[2]);
    close_pool();
}

static void invoke_despite_faults(void)
{
    prepare(0, 0, 0, 0);
    if (crew_create(NULL, &pool) != CREW_OK)
        return;
    crew_status status = crew_invoke_all(pool, tasks, COUNT, CREW_FOREVER, outcomes);
    expect(status == CREW_OK || status == CREW_NO_MEMORY || status == CREW_NO_THREAD);
    for (size_t i = 0; i < COUNT; i++)
        if (probes[i].ends == 0)
            expect_never_submitted(i, status);
        else
            expect_ended(&probes[i], outcomes[i].ending, probes[i].runs);
    close_pool();
}

TEST(a_bulk_call_survives_any_failed_allocation)
{
    sweep(&allocations, NULL, invoke_despite_faults);
}

TEST(empty_and_bad_input_to_bulk_calls)
{
    prepare(0, 0, 0, 0);
    open_pool(crew_single());
    expect_ok(crew_submit_batch(pool, NULL, 0, NULL, NULL));
    expect_ok(crew_invoke_all(pool, NULL, 0, CREW_FOREVER, NULL));
    expect_ok(crew_invoke_each(pool, NULL, 0, CREW_FOREVER, trace_result, NULL));
    expect_status(crew_invoke_any(pool, tasks, 0, CREW_FOREVER, NULL, NULL), CREW_INVALID);
    expect_status(crew_submit_batch(pool, NULL, 1, NULL, NULL), CREW_INVALID);
    expect_status(crew_invoke_all(pool, NULL, 1, CREW_FOREVER, NULL), CREW_INVALID);
    expect_status(crew_invoke_all(NULL, tasks, 1, CREW_FOREVER, NULL), CREW_INVALID);
    expect_status(crew_invoke_each(pool, tasks, 1, CREW_FOREVER, NULL, NULL), CREW_INVALID);
    assert_int_equal(stats_of(pool).accepted, 0);
    close_pool();
}

TEST(a_batch_of_bare_tasks_wakes_a_sleeping_worker)
{
    latch runs = 0;
    const crew_task bare[] = {{.run = count_up, .arg = &runs}, {.run = count_up, .arg = &runs}};
    open_pool(crew_single());
    for (uint32_t round = 1; round <= 3; round++) {
        expect_ok(crew_submit_batch(pool, bare, COUNT_OF(bare), NULL, NULL));
        await_count(&runs, round * COUNT_OF(bare));
        advance(SECOND);
    }
    close_pool();
}
