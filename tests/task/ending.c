/* A task ends once: the order of its callbacks, its outcome, and its retries. */
#include "support/fixture.h"

#include <crew/continuation.h>
#include <crew/custom.h>

#include <stdlib.h>
#include <string.h>

static crew_future *future;
static crew_group *group;

static void open_traced_pool(void)
{
    crew_config config = sized(1, 1, 1);
    config.overflow = CREW_OVERFLOW_DISCARD;
    config.hooks = tracing_hooks();
    open_pool(config);
}

static void trace_done(void *arg, const crew_outcome *outcome)
{
    probe_done(arg, outcome);
    trace('.');
}

#define TRACED_PROBE(...) TASK(.call = probe_call, .done = trace_done, .arg = __VA_ARGS__)

TEST(the_outcome_carries_the_code_and_the_value)
{
    probe good = {0};
    probe bad = {.failures = 1};
    open_pool(crew_single());
    crew_outcome outcome = outcome_of(start(pool, PROBE(&good)));
    expect_ended(&good, CREW_TASK_SUCCEEDED, 1);
    assert_true(outcome.ending == CREW_TASK_SUCCEEDED && outcome.code == 0);
    assert_true(outcome.value == &good && good.outcome.value == &good);

    outcome = outcome_of(start(pool, PROBE(&bad)));
    expect_ended(&bad, CREW_TASK_FAILED, 1);
    assert_true(outcome.ending == CREW_TASK_FAILED && outcome.code == PROBE_FAILED);
    assert_true(outcome.value == NULL && bad.outcome.code == PROBE_FAILED);
    close_pool();
}

TEST(the_result_of_a_posted_task_does_not_reach_the_next)
{
    open_pool(crew_single());
    expect_ok(crew_post(pool, crew_set_result, &busy));
    assert_null(outcome_of(start(pool, TASK(.run = do_nothing))).value);
    close_pool();
}

TEST(submitting_copies_the_task)
{
    probe task = {0};
    crew_task original = *PROBE(&task);
    open_busy_pool(2, CREW_OVERFLOW_FAIL);
    start(pool, &original);
    original = (crew_task){0};
    close_pool();
    expect_ended(&task, CREW_TASK_SUCCEEDED, 1);
}

TEST(hooks_surround_each_run_and_done_comes_once_at_the_end)
{
    probe task = {.mark = 'r', .deaths = 1, .failures = 1};
    open_traced_pool();
    expect_ending(start(pool, TRACED_PROBE(&task, .retries = 5)), CREW_TASK_SUCCEEDED);
    assert_string_equal(traced(), "<r><r><r>.");
    close_pool();
}

static thread_identity thread_before;

static void inspect_before(void *context, const crew_task *task)
{
    thread_before = this_thread();
    expect(task->call == probe_call && task->done == probe_done && task->arg == context);
    expect(strcmp(task->name, "named") == 0 && task->group == group);
    expect(task->priority == CREW_PRIORITY_HIGH && task->retries == 1);
    expect(task->time_limit == CREW_HOUR && task->start_within == CREW_DAY && task->delay == 0);
}

static void inspect_after(void *context, const crew_task *task, const crew_outcome *outcome)
{
    probe *ran = context;
    expect(task->arg == ran);
    expect(is_this_thread(thread_before));
    expect(is_this_thread(ran->thread));
    trace(outcome->ending == CREW_TASK_FAILED && outcome->code == PROBE_FAILED ? 'f' : 's');
}

TEST(hooks_see_the_task_as_submitted_and_the_outcome_of_each_run)
{
    probe task = {.failures = 1};
    crew_config config = crew_fixed(4);
    config.hooks =
        (crew_hooks){.context = &task, .before_task = inspect_before, .after_task = inspect_after};
    open_pool(config);
    group = create_group();
    outcome_of(start(pool, PROBE(&task, .name = "named", .group = group,
                                 .priority = CREW_PRIORITY_HIGH, .retries = 1, .delay = MS,
                                 .time_limit = CREW_HOUR, .start_within = CREW_DAY)));
    assert_string_equal(traced(), "fs");
    crew_group_release(group);
    close_pool();
}

TEST(done_comes_after_the_place_and_the_counters_and_before_any_wait_returns)
{
    gate in_done = {0};
    open_pool(sized(1, 1, 0));
    group = create_group();
    future =
        start(pool, TASK(.run = do_nothing, .done = wait_in_done, .arg = &in_done, .group = group));
    await_count(&in_done.arrived, 1);
    assert_int_equal(stats_of(pool).succeeded, 1);
    expect_status(crew_future_wait(future, SECOND, NULL), CREW_TIMEOUT);
    expect_status(crew_group_wait(group, SECOND, NULL), CREW_TIMEOUT);
    expect_status(crew_wait_idle(pool, SECOND), CREW_TIMEOUT);
    expect_ok(crew_try_submit(pool, TASK(.run = do_nothing), 0, NULL));
    open_gate(&in_done);
    expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
    crew_group_release(group);
    close_pool();
}

TEST(idleness_and_termination_wait_for_a_done_on_another_thread)
{
    gate in_done = {0};
    open_busy_pool(1, CREW_OVERFLOW_FAIL);
    group = create_group();
    start(pool, TASK(.run = do_nothing, .done = wait_in_done, .arg = &in_done, .group = group));
    thread *canceller = spawn(cancel_group, group);
    await_count(&in_done.arrived, 1);
    open_gate(&busy);
    expect_status(crew_wait_idle(pool, SECOND), CREW_TIMEOUT);
    expect_ok(crew_shutdown(pool));
    expect_status(crew_await_termination(pool, SECOND), CREW_TIMEOUT);
    open_gate(&in_done);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    join(canceller);
    crew_group_release(group);
    close_pool();
}

static void increment(void *number)
{
    ++*(int *)number;
}

REAL_TIME_TEST(after_a_wait_there_is_room_and_the_argument_may_be_freed)
{
    crew_config config = sized(1, 1, 0);
    config.overflow = CREW_OVERFLOW_FAIL;
    open_pool(config);
    for (int round = 0; round < 3000; round++) {
        int *number = malloc(sizeof *number);
        expect(number);
        *number = round;
        expect_ok(crew_submit(pool, TASK(.run = increment, .arg = number), &future));
        expect_ok(round % 2 ? crew_future_wait(future, CREW_FOREVER, NULL)
                            : crew_wait_idle(pool, CREW_FOREVER));
        assert_int_equal(*number, round + 1);
        free(number);
        crew_future_release(future);
    }
    close_pool();
}

static void expect_own_future(void *arg)
{
    (void)arg;
    expect(future && !is_ready(future));
}

REAL_TIME_TEST(the_future_is_stored_before_the_task_starts)
{
    open_pool(crew_fixed(2));
    for (int round = 0; round < 1000; round++) {
        future = NULL;
        expect_ok(crew_submit(pool, TASK(.run = expect_own_future), &future));
        outcome_of(future);
        crew_future_release(future);
    }
    close_pool();
}

static int execute_after_a_moment(void *context, crew_run_fn *run, void *arg)
{
    (void)context;
    advance(10 * CREW_MICROSECOND);
    run(arg);
    return 0;
}

/* Handing on the continuation holds the worker just after the future has become ready. */
TEST(a_pool_is_idle_as_soon_as_the_future_of_its_only_task_is_ready)
{
    probe task = {.sleep = SECOND};
    crew_executor *other;
    expect_ok(crew_custom_create(&(crew_custom_config){.execute = execute_after_a_moment}, &other));
    open_pool(crew_single());
    future = start(pool, PROBE(&task));
    expect_ok(crew_future_then(future, other, TASK(.run = do_nothing), NULL));
    outcome_of(future);
    expect_ok(crew_wait_idle(pool, 0));
    close_pool();
    expect_ok(crew_destroy(other));
}

TEST(a_task_that_ends_while_waiting_gets_dropped_then_done)
{
    probe cancelled = {0};
    probe discarded = {0};
    probe expired = {0};
    open_traced_pool();
    occupy(pool, 1);
    assert_true(crew_future_cancel(start(pool, TRACED_PROBE(&cancelled))));
    future = start(pool, TRACED_PROBE(&expired, .start_within = SECOND));
    start(pool, TRACED_PROBE(&discarded));
    outcome_of(future);
    assert_string_equal(traced(), "<x.x.x.");
    expect_ended(&cancelled, CREW_TASK_CANCELLED, 0);
    expect_ended(&discarded, CREW_TASK_DISCARDED, 0);
    expect_ended(&expired, CREW_TASK_EXPIRED, 0);
    close_pool();
}

static void take_argument_back(void *count, const crew_task *task, const crew_outcome *outcome)
{
    expect(task->run == free && outcome->ending == CREW_TASK_CANCELLED);
    free(task->arg);
    count_up(count);
}

TEST(posted_arguments_come_back_through_the_dropped_hook)
{
    latch returned = 0;
    crew_config config = crew_single();
    config.hooks = (crew_hooks){.context = &returned, .dropped = take_argument_back};
    open_pool(config);
    occupy(pool, 1);
    for (int i = 0; i < 5000; i++)
        expect_ok(crew_post(pool, free, malloc(8)));
    expect_ok(crew_shutdown_now(pool));
    assert_int_equal(returned, 5000);
    close_pool();
}

/* Between them, these calls need every lock of the pool. */
static void use_the_pool(void)
{
    static atomic_uint posts;
    crew_config config = config_of(pool);
    expect_ok(crew_configure(pool, &config));
    expect_ok(crew_resume(pool));
    if (stats_of(pool).state == CREW_RUNNING && posts++ < 20)
        expect_ok(crew_post(pool, do_nothing, NULL));
}

TEST(every_callback_may_call_the_library)
{
    errand job = {.act = use_the_pool};
    crew_task task = errand_task(&job);
    crew_config config = crew_single();
    config.hooks = errand_hooks(&job);
    open_pool(config);
    occupy(pool, 1);
    assert_true(crew_future_cancel(start(pool, &task)));
    start(pool, &task);
    drain();
    task.delay = CREW_HOUR;
    start(pool, &task);
    expect_ok(crew_shutdown_now(pool));
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    crew_stats stats = stats_of(pool);
    /* Two hooks a run, one a drop, the start, stop and termination, a run, and three of done. */
    assert_int_equal(job.calls, 2 * stats.succeeded + stats.cancelled + 3 + 1 + 3);
    close_pool();
}

TEST(retries_run_out_and_count_as_one_task)
{
    probe task = {.failures = 100};
    open_pool(crew_fixed(2));
    assert_int_equal(outcome_of(start(pool, PROBE(&task, .retries = 3))).code, PROBE_FAILED);
    expect_ended(&task, CREW_TASK_FAILED, 4);
    crew_stats stats = stats_of(pool);
    assert_true(stats.accepted == 1 && stats.failed == 1 && stats.failed_runs == 4);
    close_pool();
}

static int set_result_and_fail_once(void *runs)
{
    if (++*(int *)runs > 1)
        return 0;
    crew_set_result(runs);
    return 1;
}

TEST(a_retry_starts_with_no_result)
{
    int runs = 0;
    open_pool(crew_single());
    crew_outcome outcome =
        outcome_of(start(pool, TASK(.call = set_result_and_fail_once, .arg = &runs, .retries = 1)));
    assert_true(outcome.ending == CREW_TASK_SUCCEEDED && outcome.code == 0 && !outcome.value);
    close_pool();
}

TEST(retries_go_on_in_a_full_pool_and_after_shutdown)
{
    probe task = {.gate = &busy, .deaths = 1, .failures = 2};
    crew_config config = sized(1, 1, 0);
    config.overflow = CREW_OVERFLOW_FAIL;
    open_pool(config);
    start(pool, PROBE(&task, .retries = 3));
    expect_ok(crew_shutdown(pool));
    close_pool();
    expect_ended(&task, CREW_TASK_SUCCEEDED, 4);
}
