/* Cancelling a waiting task, and asking a running one to stop. */
#include "support/fixture.h"

TEST(cancelling_a_waiting_task_ends_it_at_once_and_frees_its_place)
{
    probe task = {0};
    open_busy_pool(1, CREW_OVERFLOW_FAIL);
    crew_future *future = start(pool, PROBE(&task));
    expect_status(crew_post(pool, do_nothing, NULL), CREW_FULL);
    assert_true(crew_future_cancel(future));
    assert_true(is_ready(future));
    assert_true(stats_of(pool).cancelled == 1 && stats_of(pool).queued == 0);
    assert_false(crew_future_cancel(future));
    expect_ok(crew_post(pool, do_nothing, NULL));
    close_pool();
    expect_ended(&task, CREW_TASK_CANCELLED, 0);
}

TEST(cancelling_a_waiting_task_admits_a_blocked_submitter)
{
    submitter blocked;
    open_busy_pool(1, CREW_OVERFLOW_BLOCK);
    crew_future *future = start(pool, TASK(.run = do_nothing));
    block_submitters(pool, &blocked, 1);
    assert_true(crew_future_cancel(future));
    join_submitters(&blocked, 1, CREW_OK);
    close_pool();
}

TEST(cancelling_an_ended_task_changes_nothing)
{
    open_pool(crew_single());
    crew_future *future = start(pool, TASK(.run = do_nothing));
    outcome_of(future);
    assert_false(crew_future_cancel(future));
    expect_ending(future, CREW_TASK_SUCCEEDED);
    close_pool();
}

TEST(releasing_a_future_does_not_cancel)
{
    probe task = {0};
    crew_future *future;
    open_busy_pool(1, CREW_OVERFLOW_FAIL);
    expect_ok(crew_submit(pool, PROBE(&task), &future));
    crew_future_release(future);
    close_pool();
    expect_ended(&task, CREW_TASK_SUCCEEDED, 1);
}

/* The task that stays at the head of the queue keeps the cancelled ones from leaving that way. */
static void submit_and_cancel_many(void *arg)
{
    (void)arg;
    start_mark(pool, 'a', CREW_PRIORITY_NORMAL);
    expect_flat_memory_cancelling(pool, TASK(.run = do_nothing));
    start_mark(pool, 'b', CREW_PRIORITY_NORMAL);
}

TEST(submitting_and_cancelling_holds_flat_memory)
{
    open_busy_pool(CREW_UNBOUNDED, CREW_OVERFLOW_FAIL);
    submit_and_cancel_many(NULL);
    close_pool();
    assert_string_equal(traced(), "ab");
}

TEST(submitting_and_cancelling_from_a_worker_holds_flat_memory)
{
    open_pool(crew_single());
    run_on(pool, submit_and_cancel_many, NULL);
    close_pool();
    assert_string_equal(traced(), "ab");
}

/* Runs a task that waits at the busy gate, cancels it there, and returns how it ends. */
static crew_outcome cancel_while_running(const crew_task *task)
{
    open_pool(crew_single());
    crew_future *future = start(pool, task);
    await_count(&busy.arrived, 1);
    assert_false(crew_future_cancel(future));
    expect_status(crew_future_wait(future, SECOND, NULL), CREW_TIMEOUT);
    close_pool();
    return outcome_of(future);
}

TEST(a_run_that_never_learns_of_the_request_succeeds)
{
    crew_outcome outcome = cancel_while_running(TASK(.run = wait_at, .arg = &busy));
    assert_int_equal(outcome.ending, CREW_TASK_SUCCEEDED);
}

static void poll_for_request(void *arg)
{
    (void)arg;
    wait_at(&busy);
    expect(crew_cancelled());
}

static void sleep_after_request(void *arg)
{
    (void)arg;
    wait_at(&busy);
    expect_status(crew_sleep(CREW_FOREVER), CREW_INTERRUPTED);
}

static void be_called_back(void *calls)
{
    crew_on_cancel(count_up, calls);
    wait_at(&busy);
}

static void register_after_request(void *calls)
{
    wait_at(&busy);
    uint32_t before = *(latch *)calls;
    crew_on_cancel(count_up, calls);
    expect(*(latch *)calls == before + 1);
}

TEST(a_run_that_learns_of_the_request_in_any_way_ends_cancelled)
{
    latch calls = 0;
    crew_run_fn *const ways[] = {poll_for_request, sleep_after_request, be_called_back,
                                 register_after_request};
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        assert_int_equal(cancel_while_running(TASK(.run = ways[i], .arg = &calls)).ending,
                         CREW_TASK_CANCELLED);
    assert_int_equal(calls, 2);
}

static int learn_and_finish(void *result)
{
    poll_for_request(NULL);
    crew_set_result(result);
    return 0;
}

TEST(a_call_that_finishes_despite_the_request_succeeds)
{
    int result;
    crew_outcome outcome = cancel_while_running(TASK(.call = learn_and_finish, .arg = &result));
    assert_true(outcome.ending == CREW_TASK_SUCCEEDED && outcome.value == &result);
}

TEST(a_call_that_fails_after_the_request_ends_cancelled_and_is_not_retried)
{
    probe task = {.gate = &busy, .failures = 9};
    assert_int_equal(cancel_while_running(PROBE(&task, .retries = 5)).code, PROBE_FAILED);
    expect_ended(&task, CREW_TASK_CANCELLED, 1);
}

TEST(a_death_after_the_request_is_not_rerun)
{
    probe task = {.gate = &busy, .deaths = 9};
    cancel_while_running(PROBE(&task, .retries = 5));
    expect_ended(&task, CREW_TASK_DIED, 1);
}

static void expect_no_request(void *arg)
{
    (void)arg;
    expect(!crew_cancelled());
    expect_ok(crew_sleep(SECOND));
}

TEST(a_cancel_cuts_a_sleep_short_and_does_not_reach_the_next_task)
{
    probe sleeper = {.sleep = CREW_HOUR};
    open_pool(crew_single());
    crew_future *future = start(pool, PROBE(&sleeper));
    expect_ok(crew_post(pool, expect_no_request, NULL));
    advance_to(SECOND);
    assert_false(crew_future_cancel(future));
    run_on(pool, expect_no_request, NULL);
    assert_int_equal(outcome_of(future).code, PROBE_INTERRUPTED);
    expect_ended(&sleeper, CREW_TASK_CANCELLED, 1);
    expect_time(sleeper.ended, SECOND);
    close_pool();
}

static void submit_to_full_pool(void *task)
{
    expect_status(crew_submit(pool, PROBE(task), NULL), CREW_INTERRUPTED);
    expect_status(crew_try_submit(pool, PROBE(task), CREW_HOUR, NULL), CREW_INTERRUPTED);
}

TEST(a_cancel_interrupts_a_blocked_submit)
{
    probe refused = {0};
    open_busy_pool(0, CREW_OVERFLOW_BLOCK);
    crew_executor *other = create_pool(crew_single());
    crew_future *future = start(other, TASK(.run = submit_to_full_pool, .arg = &refused));
    settle();
    assert_false(crew_future_cancel(future));
    expect_ending(future, CREW_TASK_CANCELLED);
    assert_int_equal(stats_of(pool).rejected, 2);
    expect_ok(crew_destroy(other));
    close_pool();
    expect_untouched(&refused);
}

static void wake_on_main_thread(void *calls)
{
    expect(on_main_thread());
    expect(stats_of(pool).active == 1);
    count_up(calls);
}

static void replace_callback(void *calls)
{
    crew_on_cancel(count_up, &busy.opened);
    crew_on_cancel(wake_on_main_thread, calls);
    wait_at(&busy);
}

TEST(the_latest_callback_fires_once_on_the_thread_that_asks)
{
    latch calls = 0;
    open_pool(crew_single());
    crew_future *future = start(pool, TASK(.run = replace_callback, .arg = &calls));
    await_count(&busy.arrived, 1);
    crew_future_cancel(future);
    assert_int_equal(calls, 1);
    crew_future_cancel(future);
    expect_ok(crew_shutdown_now(pool));
    assert_true(calls == 1 && busy.opened == 0);
    close_pool();
}

static void clear_callback(void *calls)
{
    crew_on_cancel(count_up, calls);
    crew_on_cancel(NULL, NULL);
    wait_at(&busy);
}

TEST(a_cleared_callback_does_not_fire)
{
    latch calls = 0;
    crew_outcome outcome = cancel_while_running(TASK(.run = clear_callback, .arg = &calls));
    assert_true(outcome.ending == CREW_TASK_SUCCEEDED && calls == 0);
}

static void leave_callback_set(void *calls)
{
    crew_on_cancel(count_up, calls);
}

TEST(a_callback_ends_with_its_run)
{
    latch calls = 0;
    open_pool(crew_single());
    expect_ok(crew_post(pool, leave_callback_set, &calls));
    run_on(pool, leave_callback_set, &calls);
    occupy(pool, 1);
    expect_ok(crew_shutdown_now(pool));
    close_pool();
    assert_int_equal(calls, 0);
}

static gate in_callback;

static void return_during_callback(void *arg)
{
    (void)arg;
    crew_on_cancel(wait_at, &in_callback);
    wait_at(&busy);
}

static void clear_during_callback(void *arg)
{
    return_during_callback(arg);
    crew_on_cancel(NULL, NULL);
    expect(in_callback.opened);
}

static void expect_run_to_outlast_callback(crew_run_fn *run)
{
    open_pool(crew_single());
    crew_future *future = start(pool, TASK(.run = run));
    await_count(&busy.arrived, 1);
    thread *canceller = spawn(cancel_future, future);
    await_count(&in_callback.arrived, 1);
    open_gate(&busy);
    expect_status(crew_future_wait(future, SECOND, NULL), CREW_TIMEOUT);
    open_gate(&in_callback);
    expect_ending(future, CREW_TASK_CANCELLED);
    join(canceller);
    close_pool();
}

TEST(clearing_a_callback_waits_for_a_call_in_progress)
{
    expect_run_to_outlast_callback(clear_during_callback);
}

TEST(the_end_of_a_run_waits_for_a_callback_in_progress)
{
    expect_run_to_outlast_callback(return_during_callback);
}

static crew_future *own_future;

static void cancel_self(void *calls)
{
    crew_on_cancel(count_up, calls);
    expect(!crew_future_cancel(own_future));
    expect(crew_cancelled() && *(latch *)calls == 1);
}

TEST(a_task_can_cancel_itself)
{
    latch calls = 0;
    open_pool(crew_single());
    expect_ok(crew_submit(pool, TASK(.run = cancel_self, .arg = &calls), &own_future));
    expect_ending(keep(own_future), CREW_TASK_CANCELLED);
    close_pool();
}

static void posted_sleeper(void *calls)
{
    crew_on_cancel(count_up, calls);
    expect_status(crew_sleep(CREW_FOREVER), CREW_INTERRUPTED);
    expect(crew_cancelled());
}

TEST(shutdown_now_asks_posted_tasks_to_stop)
{
    latch calls = 0;
    open_pool(crew_fixed(3));
    for (int i = 0; i < 3; i++)
        expect_ok(crew_post(pool, posted_sleeper, &calls));
    settle();
    expect_ok(crew_shutdown_now(pool));
    assert_int_equal(calls, 3);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    assert_int_equal(stats_of(pool).cancelled, 3);
    close_pool();
}

static void pass_gate_then_sleep(void *status)
{
    wait_at(&busy);
    *(crew_status *)status = crew_sleep(CREW_FOREVER);
}

TEST(shutdown_now_also_cuts_short_a_sleep_that_begins_after_it)
{
    crew_status status = CREW_OK;
    open_pool(crew_single());
    expect_ok(crew_post(pool, pass_gate_then_sleep, &status));
    await_count(&busy.arrived, 1);
    expect_ok(crew_shutdown_now(pool));
    close_pool();
    expect_status(status, CREW_INTERRUPTED);
}

static crew_future *listening_task;
static latch is_listening;
static crew_status status_in_wake;

static void wait_for_listening_task(void *arg)
{
    (void)arg;
    status_in_wake = crew_future_wait(listening_task, CREW_FOREVER, NULL);
}

static void listen_and_sleep(void *arg)
{
    crew_on_cancel(wait_for_listening_task, arg);
    count_up(&is_listening);
    crew_sleep(CREW_FOREVER);
}

TEST(a_wake_function_that_waits_for_its_own_task_is_told_of_the_deadlock)
{
    open_pool(crew_single());
    listening_task = start(pool, TASK(.run = listen_and_sleep));
    await_count(&is_listening, 1);
    assert_false(crew_future_cancel(listening_task));
    expect_status(status_in_wake, CREW_DEADLOCK);
    expect_ending(listening_task, CREW_TASK_CANCELLED);
    close_pool();
}
