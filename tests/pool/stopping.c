/* Waiting for idleness, shutting down and destroying. */
#include "support/fixture.h"

static void open_traced_pool(unsigned threads)
{
    crew_config config = crew_fixed(threads);
    config.hooks.terminated = tracing_hooks().terminated;
    open_pool(config);
}

static atomic_uint nodes;
static char levels[11];

static void grow_tree(void *level)
{
    for (int i = 0; i < 2 && level != levels; i++)
        expect_ok(crew_post(pool, grow_tree, (char *)level - 1));
    nodes++;
}

static void sleep_then_grow_tree(void *arg)
{
    (void)arg;
    expect_ok(crew_sleep(20 * MS));
    grow_tree(&levels[10]);
}

REAL_TIME_TEST(wait_idle_and_destroy_cover_whatever_the_work_submits)
{
    open_pool(crew_fixed(4));
    for (unsigned round = 1; round <= 3; round++) {
        expect_ok(crew_post(pool, sleep_then_grow_tree, NULL));
        round < 3 ? drain() : close_pool();
        assert_int_equal(nodes, 2047 * round);
    }
}

TEST(shutdown_lets_accepted_work_finish_and_the_state_only_moves_forward)
{
    open_traced_pool(1);
    occupy(pool, 1);
    start_mark(pool, 'a', CREW_PRIORITY_NORMAL);
    expect_ok(crew_shutdown(pool));
    expect_ok(crew_shutdown(pool));
    assert_int_equal(stats_of(pool).state, CREW_DRAINING);
    expect_status(crew_await_termination(pool, SECOND), CREW_TIMEOUT);
    open_gate(&busy);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    assert_string_equal(traced(), "aT");

    expect_ok(crew_shutdown_now(pool));
    expect_ok(crew_shutdown(pool));
    expect_ok(crew_wait_idle(pool, 0));
    crew_stats stats = stats_of(pool);
    assert_true(stats.state == CREW_TERMINATED && stats.threads == 0 && stats.largest_threads == 1);
    close_pool();
    assert_string_equal(traced(), "aT");
}

TEST(a_pool_that_never_had_a_thread_terminates)
{
    open_traced_pool(1);
    expect_ok(crew_shutdown(pool));
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    close_pool();
    open_traced_pool(1);
    close_pool();
    assert_string_equal(traced(), "TT");
}

TEST(await_termination_starts_no_shutdown_and_waits_for_the_terminated_hook)
{
    crew_config config = crew_single();
    gate in_hook = {0};
    config.hooks = (crew_hooks){.context = &in_hook, .terminated = wait_at};
    open_pool(config);
    expect_status(crew_await_termination(pool, SECOND), CREW_TIMEOUT);
    occupy(pool, 1);
    expect_ok(crew_shutdown(pool));
    open_gate(&busy);
    await_count(&in_hook.arrived, 1);
    expect_status(crew_await_termination(pool, SECOND), CREW_TIMEOUT);
    open_gate(&in_hook);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    close_pool();
}

TEST(either_shutdown_wakes_blocked_submitters)
{
    for (int now = 0; now < 2; now++) {
        submitter blocked[8];
        open_busy_pool(1, CREW_OVERFLOW_BLOCK);
        expect_ok(crew_post(pool, do_nothing, NULL));
        block_submitters(pool, blocked, COUNT_OF(blocked));
        expect_ok(now ? crew_shutdown_now(pool) : crew_shutdown(pool));
        join_submitters(blocked, COUNT_OF(blocked), CREW_SHUT_DOWN);
        assert_int_equal(stats_of(pool).rejected, 8);
        close_pool();
    }
}

static void post_after_shutdown(void *arg)
{
    wait_at(&busy);
    advance(SECOND);
    expect_status(crew_post(pool, do_nothing, arg), CREW_SHUT_DOWN);
}

TEST(after_shutdown_the_remaining_work_cannot_submit_even_during_destroy)
{
    open_pool(crew_fixed(2));
    crew_future *future = start(pool, TASK(.run = post_after_shutdown));
    expect_ok(crew_shutdown(pool));
    close_pool();
    expect_ending(future, CREW_TASK_SUCCEEDED);
}

TEST(a_backlog_keeps_all_of_its_threads_after_shutdown)
{
    open_pool(sized(1, 4, 10));
    for (int i = 0; i < 4; i++)
        expect_ok(crew_post(pool, wait_at, &busy));
    expect_ok(crew_shutdown(pool));
    await_count(&busy.arrived, 4);
    close_pool();
}

static void post_children_then_wait(void *runs)
{
    for (int i = 0; i < 100; i++)
        expect_ok(crew_post(pool, count_up, runs));
    wait_at(&busy);
}

TEST(shutdown_now_ends_everything_that_waits_before_it_returns)
{
    latch runs = 0;
    probe running = {.sleep = CREW_HOUR};
    probe waiting[4] = {0};
    open_pool(crew_fixed(2));
    start(pool, PROBE(&running, .retries = 3));
    await_count(&running.runs, 1);
    expect_ok(crew_post(pool, post_children_then_wait, &runs));
    await_count(&busy.arrived, 1);
    start(pool, PROBE(&waiting[0], .priority = CREW_PRIORITY_LOW));
    start(pool, PROBE(&waiting[1], .priority = CREW_PRIORITY_HIGH));
    start(pool, PROBE(&waiting[2], .delay = SECOND, .survives_shutdown = true));
    start(pool, PROBE(&waiting[3], .period = SECOND));

    expect_ok(crew_shutdown_now(pool));
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        expect_ended(&waiting[i], CREW_TASK_CANCELLED, 0);
    expect_range(stats_of(pool).cancelled, 104, 105);
    expect_ok(crew_shutdown(pool));
    assert_int_equal(stats_of(pool).state, CREW_STOPPING);
    close_pool();
    expect_ended(&running, CREW_TASK_CANCELLED, 1);
    assert_int_equal(runs, 0);
}

static void shut_own_pool_down(void *arg)
{
    (void)arg;
    expect_ok(crew_shutdown(pool));
    expect(!crew_cancelled());
    expect_ok(crew_shutdown_now(pool));
    expect(crew_cancelled());
}

TEST(a_task_can_shut_its_own_pool_down)
{
    open_pool(crew_fixed(2));
    expect_ending(start(pool, TASK(.run = shut_own_pool_down)), CREW_TASK_CANCELLED);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    close_pool();
}

static void wait_for_own_pool(void)
{
    expect_status(crew_destroy(pool), CREW_DEADLOCK);
    expect_status(crew_wait_idle(pool, CREW_FOREVER), CREW_DEADLOCK);
    expect_status(crew_wait_idle(pool, SECOND), CREW_DEADLOCK);
    expect_status(crew_await_termination(pool, CREW_FOREVER), CREW_DEADLOCK);
}

static crew_overflow do_errand_and_run(void *job, crew_executor *full, const crew_task *task)
{
    (void)full, (void)task;
    run_errand(job);
    return CREW_OVERFLOW_CALLER_RUNS;
}

TEST(no_task_or_callback_can_wait_for_its_own_pool_on_any_thread)
{
    errand job = {.act = wait_for_own_pool};
    crew_task task = errand_task(&job);
    crew_config config = sized(1, 1, 1);
    config.overflow = CREW_OVERFLOW_CUSTOM;
    config.overflow_handler = do_errand_and_run;
    config.overflow_context = &job;
    config.hooks = errand_hooks(&job);
    open_pool(config);
    outcome_of(start(pool, &task));
    assert_int_equal(atomic_exchange(&job.calls, 0), 5);

    occupy(pool, 1);
    crew_future *queued = start(pool, &task);
    start(pool, &task);
    assert_int_equal(atomic_exchange(&job.calls, 0), 6);

    crew_future_cancel(queued);
    task.start_within = SECOND;
    outcome_of(start(pool, &task));
    assert_int_equal(atomic_exchange(&job.calls, 0), 4);

    assert_int_equal(stats_of(pool).state, CREW_RUNNING);
    close_pool();
    assert_int_equal(job.calls, 3);
}

static void use_a_pool_of_its_own(void *runs)
{
    crew_executor *inner = create_pool(crew_fixed(2));
    expect_ok(crew_post(inner, count_up, runs));
    expect_ok(crew_destroy(inner));
}

TEST(a_task_can_create_and_destroy_another_pool)
{
    latch runs = 0;
    open_pool(crew_single());
    run_on(pool, use_a_pool_of_its_own, &runs);
    assert_int_equal(runs, 1);
    close_pool();
}

static void spread_out_late(void *arg)
{
    advance(SECOND);
    expect_ok(crew_post(pool, count_up, arg));
    await_count(arg, 1);
}

TEST(a_pool_that_is_being_destroyed_still_grows)
{
    latch runs = 0;
    open_pool(crew_cached());
    expect_ok(crew_post(pool, spread_out_late, &runs));
    close_pool();
    assert_true(runs == 1 && live_threads() == 0);
}
