/* User-defined executors. */
#include "support/fixture.h"

#include <crew/custom.h>

typedef int execute_fn(void *context, crew_run_fn *run, void *arg);

static void open_custom(execute_fn *execute)
{
    expect_ok(crew_custom_create(&(crew_custom_config){.execute = execute}, &pool));
}

static struct {
    crew_run_fn *run;
    void *arg;
} held[16];
static unsigned held_count, most_held = COUNT_OF(held);

static int hold(void *context, crew_run_fn *run, void *arg)
{
    (void)context;
    if (held_count >= most_held)
        return -1;
    held[held_count].run = run;
    held[held_count++].arg = arg;
    return 0;
}

static void call_held_runs(void *arg)
{
    (void)arg;
    while (held_count > 0) {
        held_count--;
        held[held_count].run(held[held_count].arg);
    }
}

TEST(tasks_wait_for_a_run_and_one_outstanding_run_is_enough_for_all)
{
    latch runs = 0;
    most_held = 1;
    open_custom(hold);
    for (int i = 0; i < 1000; i++)
        expect_ok(crew_post(pool, count_up, &runs));
    expect_status(crew_wait_idle(pool, SECOND), CREW_TIMEOUT);
    assert_int_equal(runs, 0);
    call_held_runs(NULL);
    assert_int_equal(runs, 1000);
    close_pool();
    assert_int_equal(thread_starts.calls, 0);
}

TEST(a_refusal_with_no_run_outstanding_cancels_what_waits)
{
    probe tasks[3] = {0};
    most_held = 0;
    open_custom(hold);
    start(pool, PROBE(&tasks[0]));
    outcome_of(start(pool, PROBE(&tasks[1], .delay = SECOND)));
    for (int i = 0; i < 2; i++) {
        expect_ended(&tasks[i], CREW_TASK_CANCELLED, 0);
        assert_int_equal(tasks[i].outcome.code, CREW_NO_THREAD);
    }
    settle(); /* the timer thread is still emptying the queue */
    most_held = 1;
    start(pool, PROBE(&tasks[2]));
    call_held_runs(NULL);
    expect_ended(&tasks[2], CREW_TASK_SUCCEEDED, 1);
    close_pool();
}

static void call_held_runs_later(void *arg)
{
    advance(SECOND);
    call_held_runs(arg);
}

TEST(destroy_waits_for_every_run_even_one_with_nothing_left_to_do)
{
    open_custom(hold);
    assert_true(crew_future_cancel(start(pool, TASK(.run = do_nothing))));
    thread *caller = spawn(call_held_runs_later, NULL);
    close_pool();
    expect_time(elapsed(), SECOND);
    join(caller);
}

static int run_in_place(void *context, crew_run_fn *run, void *arg)
{
    (void)context;
    run(arg);
    return 0;
}

static void post_next_link(void *links)
{
    count_up(links);
    if (*(latch *)links < 200000)
        expect_ok(crew_post(pool, post_next_link, links));
}

TEST(execute_may_run_in_place_without_a_chain_overflowing_the_stack)
{
    latch links = 0;
    open_custom(run_in_place);
    expect_ok(crew_post(pool, post_next_link, &links));
    assert_int_equal(links, 200000);
    close_pool();
}

static thread *threads[4];
static atomic_uint thread_count;

static int run_on_new_thread(void *context, crew_run_fn *run, void *arg)
{
    (void)context;
    if (thread_count == COUNT_OF(threads))
        return -1;
    threads[thread_count++] = spawn(run, arg);
    return 0;
}

TEST(tasks_run_side_by_side_if_execute_allows)
{
    open_custom(run_on_new_thread);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        expect_ok(crew_post(pool, wait_at, &busy));
    await_count(&busy.arrived, COUNT_OF(threads));
    close_pool();
    join_all(threads, COUNT_OF(threads));
}

TEST(a_custom_executor_needs_its_function_and_some_memory)
{
    expect_status(crew_custom_create(NULL, &pool), CREW_INVALID);
    expect_status(crew_custom_create(&(crew_custom_config){.name = "empty"}, &pool), CREW_INVALID);
    expect_status(crew_custom_create(&(crew_custom_config){.execute = hold}, NULL), CREW_INVALID);
    fail_once(&allocations, 1);
    expect_status(crew_custom_create(&(crew_custom_config){.execute = hold}, &pool),
                  CREW_NO_MEMORY);
}

static int run_on_a_thread_and_join_it(void *calls, crew_run_fn *run, void *arg)
{
    count_up(calls);
    join(spawn(run, arg));
    expect(!crew_captured());
    return 0;
}

/* By the time that the second call asks, the task has been freed. */
TEST(a_thread_that_queues_a_retry_is_no_longer_in_that_task)
{
    latch calls = 0;
    probe flaky = {.failures = 1};
    crew_custom_config config = {.execute = run_on_a_thread_and_join_it, .context = &calls};
    config.hooks = (crew_hooks){.context = &calls, .capture = capture_the_context};
    expect_ok(crew_custom_create(&config, &pool));
    expect_ok(crew_submit(pool, PROBE(&flaky, .retries = 1), NULL));
    expect_ended(&flaky, CREW_TASK_SUCCEEDED, 2);
    assert_int_equal(calls, 2);
    close_pool();
}
