/* Lanes: a limit on a share of another executor's threads. */
#include "support/kinds.h"

#include <crew/lane.h>
#include <crew/loop.h>

static crew_executor *lane;

static void open_lane(unsigned threads, unsigned limit)
{
    open_pool(crew_fixed(threads));
    lane = create_lane(pool, limit);
}

static void close_lane(void)
{
    open_gate(&busy);
    expect_ok(crew_destroy(lane));
    close_pool();
}

TEST(a_lane_runs_up_to_its_limit_and_leaves_the_other_threads_free)
{
    open_lane(4, 2);
    assert_int_equal(thread_starts.calls, 0);
    for (int i = 0; i < 100; i++)
        expect_ok(crew_post(lane, wait_at, &busy));
    run_on(pool, do_nothing, NULL);
    advance(SECOND);
    assert_true(busy.arrived == 2 && stats_of(lane).active == 2 && stats_of(lane).queued == 98);
    drain();
    assert_int_equal(stats_of(lane).succeeded, 100);
    close_lane();
}

static size_t next_number;

static void expect_next_number(void *number)
{
    expect((uintptr_t)number == next_number++);
}

REAL_TIME_TEST(a_serial_lane_keeps_order_and_passes_writes_on)
{
    open_lane(4, 1);
    for (uintptr_t number = 0; number < 50000; number++) {
        expect_ok(crew_post(lane, expect_next_number, (void *)number));
        if (number % 100 == 0)
            expect_ok(crew_wait_idle(lane, CREW_FOREVER));
    }
    close_lane();
    assert_int_equal(next_number, 50000);
}

static void repost_until_run(void *task)
{
    advance(MS);
    if (((probe *)task)->runs == 0)
        expect_ok(crew_post(lane, repost_until_run, task));
}

TEST(a_busy_lane_gives_way_to_the_parent_and_to_other_lanes)
{
    open_lane(1, 1);
    crew_executor *other = create_lane(pool, 1);
    for (int i = 0; i < 2; i++) {
        probe rival = {0};
        expect_ok(crew_post(lane, repost_until_run, &rival));
        advance(10 * MS);
        expect_ending(start(i ? other : pool, PROBE(&rival)), CREW_TASK_SUCCEEDED);
        drain();
    }
    expect_ok(crew_destroy(other));
    close_lane();
}

REAL_TIME_TEST(a_hundred_thousand_lanes_are_cheap)
{
    static crew_executor *lanes[100000];
    latch runs = 0;
    open_pool(crew_fixed(2));
    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        lanes[i] = create_lane(pool, 1);
        expect_ok(crew_post(lanes[i], count_up, &runs));
    }
    drain();
    assert_true(runs == COUNT_OF(lanes) && thread_starts.calls == 2);
    expect_range(live_bytes() / COUNT_OF(lanes), 0, 2048);
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        expect_ok(crew_destroy(lanes[i]));
    close_pool();
}

TEST(no_overflow_policy_of_a_full_parent_loses_a_lanes_tasks)
{
    for (int policy = CREW_OVERFLOW_BLOCK; policy < CREW_OVERFLOW_CUSTOM; policy++) {
        probe task = {0};
        open_busy_pool(1, (crew_overflow)policy);
        expect_ok(crew_post(pool, do_nothing, NULL));
        lane = create_lane(pool, 1);
        start(lane, PROBE(&task));
        for (int i = 0; i < 3 && policy == CREW_OVERFLOW_DISCARD_OLDEST; i++)
            expect_ok(crew_post(pool, do_nothing, NULL));
        expect_untouched(&task);
        close_lane();
        expect_ended(&task, CREW_TASK_SUCCEEDED, 1);
    }
}

TEST(a_lanes_turn_holds_one_place_in_the_parent_and_its_tasks_move_no_counter_there)
{
    open_busy_pool(2, CREW_OVERFLOW_FAIL);
    lane = create_lane(pool, 1);
    for (int i = 0; i < 10; i++)
        assert_true(crew_future_cancel(start(lane, TASK(.run = do_nothing))));
    start(lane, TASK(.run = do_nothing));
    assert_true(stats_of(pool).accepted == 1 && stats_of(pool).cancelled == 0);
    expect_ok(crew_post(pool, do_nothing, NULL));
    expect_status(crew_post(pool, do_nothing, NULL), CREW_FULL);
    expect_ok(crew_shutdown_now(lane));
    expect_ok(crew_destroy(lane));
    expect_ok(crew_post(pool, do_nothing, NULL));
    expect_status(crew_post(pool, do_nothing, NULL), CREW_FULL);
    drain();
    occupy(pool, 1);
    for (int i = 0; i < 2; i++)
        expect_ok(crew_post(pool, do_nothing, NULL));
    close_pool();
}

TEST(outside_submits_block_when_a_million_tasks_wait)
{
    submitter blocked;
    open_lane(1, 1);
    occupy(lane, 1);
    for (int i = 0; i < 1048576; i++)
        expect_ok(crew_post(lane, do_nothing, NULL));
    expect_status(crew_try_submit(lane, TASK(.run = do_nothing), SECOND, NULL), CREW_FULL);
    block_submitters(lane, &blocked, 1);
    open_gate(&busy);
    join_submitters(&blocked, 1, CREW_OK);
    close_lane();
}

TEST(stopping_a_lane_leaves_its_parent_and_its_siblings_alone)
{
    probe own = {.sleep = CREW_HOUR};
    probe others[2] = {{.sleep = SECOND}, {.sleep = SECOND}};
    open_lane(3, 1);
    crew_executor *sibling = create_lane(pool, 1);
    start(lane, PROBE(&own));
    start(sibling, PROBE(&others[0]));
    start(pool, PROBE(&others[1], .delay = MS));
    settle();
    expect_ok(crew_shutdown_now(lane));
    advance(2 * SECOND);
    expect_ended(&own, CREW_TASK_CANCELLED, 1);
    expect_ended(&others[0], CREW_TASK_SUCCEEDED, 1);
    expect_ended(&others[1], CREW_TASK_SUCCEEDED, 1);
    expect_ok(crew_destroy(sibling));
    close_lane();
}

TEST(shutting_the_parent_down_drains_the_lane)
{
    latch runs = 0;
    probe timer = {0};
    crew_executor *refused;
    open_lane(2, 1);
    occupy(lane, 1);
    for (int i = 0; i < 5000; i++)
        expect_ok(crew_post(lane, count_up, &runs));
    start(lane, PROBE(&timer, .delay = CREW_HOUR));
    expect_ok(crew_shutdown(pool));
    expect_status(crew_post(lane, do_nothing, NULL), CREW_SHUT_DOWN);
    expect_status(crew_lane_create(pool, 1, &refused), CREW_SHUT_DOWN);
    open_gate(&busy);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    expect_ok(crew_await_termination(lane, CREW_FOREVER));
    assert_int_equal(runs, 5000);
    expect_ended(&timer, CREW_TASK_CANCELLED, 0);
    close_lane();
}

TEST(shutdown_now_of_the_parent_reaches_the_lanes_tasks)
{
    probe running = {.sleep = CREW_HOUR};
    probe waiting[2] = {0};
    open_lane(1, 1);
    crew_executor *unserved = create_lane(pool, 1);
    start(lane, PROBE(&running));
    await_count(&running.runs, 1);
    start(lane, PROBE(&waiting[0]));
    start(unserved, PROBE(&waiting[1]));
    expect_ok(crew_shutdown_now(pool));
    expect_ended(&waiting[0], CREW_TASK_CANCELLED, 0);
    expect_ended(&waiting[1], CREW_TASK_CANCELLED, 0);
    expect_ok(crew_destroy(unserved));
    close_lane();
    expect_ended(&running, CREW_TASK_CANCELLED, 1);
}

TEST(a_lane_outlives_its_parent_even_if_paused)
{
    probe queued = {0};
    probe survivor = {0};
    open_lane(1, 1);
    expect_ok(crew_pause(lane));
    start(lane, PROBE(&queued));
    start(lane, PROBE(&survivor, .delay = CREW_HOUR, .survives_shutdown = true));
    close_pool();
    expect_ended(&queued, CREW_TASK_SUCCEEDED, 1);
    expect_ended(&survivor, CREW_TASK_CANCELLED, 0);
    expect_status(crew_post(lane, do_nothing, NULL), CREW_SHUT_DOWN);
    assert_int_equal(stats_of(lane).state, CREW_TERMINATED);
    expect_ok(crew_destroy(lane));
}

static void make_a_lane_late(void *tasks)
{
    advance(SECOND);
    lane = create_lane(pool, 1);
    start(lane, PROBE(tasks));
    start(lane, PROBE((probe *)tasks + 1, .delay = CREW_HOUR, .survives_shutdown = true));
}

TEST(a_lane_made_while_its_parent_is_destroyed_runs_its_tasks_and_no_timer)
{
    probe tasks[2] = {0};
    open_pool(crew_single());
    expect_ok(crew_post(pool, make_a_lane_late, tasks));
    close_pool();
    expect_ended(&tasks[0], CREW_TASK_SUCCEEDED, 1);
    expect_ended(&tasks[1], CREW_TASK_CANCELLED, 0);
    expect_ok(crew_destroy(lane));
}

static void pause_the_parent(void *arg)
{
    (void)arg;
    expect_ok(crew_pause(pool));
}

TEST(pausing_the_parent_holds_the_lane)
{
    open_lane(1, 1);
    occupy(lane, 1);
    expect_ok(crew_post(lane, pause_the_parent, NULL));
    crew_future *held = start(lane, TASK(.run = do_nothing));
    open_gate(&busy);
    expect_status(crew_future_wait(held, SECOND, NULL), CREW_TIMEOUT);
    expect_ok(crew_resume(pool));
    expect_ending(held, CREW_TASK_SUCCEEDED);
    close_lane();
}

static void wait_for_the_parent(void *arg)
{
    (void)arg;
    expect_status(crew_wait_idle(pool, CREW_FOREVER), CREW_DEADLOCK);
    expect_status(crew_destroy(pool), CREW_DEADLOCK);
}

TEST(a_lanes_task_cannot_wait_for_the_parent)
{
    open_lane(2, 1);
    run_on(lane, wait_for_the_parent, NULL);
    close_lane();
}

static void wait_for_task_of(void *executor)
{
    run_on(executor, do_nothing, NULL);
}

TEST(a_lanes_task_helps_the_parents_task_that_it_waits_for)
{
    open_lane(1, 1);
    run_on(lane, wait_for_task_of, pool);
    close_lane();
}

static void use_and_destroy_a_lane(void *runs)
{
    crew_executor *own = create_lane(pool, 1);
    expect_ok(crew_post(own, count_up, runs));
    expect_ok(crew_wait_idle(own, CREW_FOREVER));
    expect_ok(crew_post(own, count_up, runs));
    expect_ok(crew_destroy(own));
}

TEST(the_parents_only_thread_can_wait_for_a_lane_and_destroy_it)
{
    latch runs = 0;
    open_lane(1, 1);
    run_on(pool, use_and_destroy_a_lane, &runs);
    run_on(lane, use_and_destroy_a_lane, &runs);
    assert_int_equal(runs, 4);
    close_lane();
}

static void await_idle_lane(void *arg)
{
    (void)arg;
    expect_ok(crew_wait_idle(lane, CREW_FOREVER));
}

TEST(the_parents_only_thread_runs_a_lane_that_is_resumed_while_it_waits)
{
    probe task = {0};
    open_lane(1, 1);
    expect_ok(crew_pause(lane));
    start(lane, PROBE(&task));
    crew_future *waiter = start(pool, TASK(.run = await_idle_lane));
    settle();
    expect_untouched(&task);
    expect_ok(crew_resume(lane));
    expect_ending(waiter, CREW_TASK_SUCCEEDED);
    expect_ended(&task, CREW_TASK_SUCCEEDED, 1);
    close_lane();
}

static void await_terminated_lane(void *arg)
{
    (void)arg;
    expect_ok(crew_await_termination(lane, CREW_FOREVER));
}

TEST(the_parents_only_thread_runs_a_lanes_timer_that_comes_due_while_it_waits)
{
    probe timer = {0};
    open_lane(1, 1);
    start(lane, PROBE(&timer, .delay = SECOND, .survives_shutdown = true));
    expect_ok(crew_shutdown(lane));
    run_on(pool, await_terminated_lane, NULL);
    expect_ended(&timer, CREW_TASK_SUCCEEDED, 1);
    expect_time(elapsed(), SECOND);
    close_lane();
}

TEST(the_parent_is_not_idle_while_a_lanes_timer_is_due)
{
    open_lane(1, 1);
    for (int round = 0; round < 20; round++) {
        probe timer = {0};
        start(lane, PROBE(&timer, .delay = SECOND));
        settle();
        jump(SECOND); /* unlike advance, this gives the timer thread no head start */
        drain();
        expect_ended(&timer, CREW_TASK_SUCCEEDED, 1);
    }
    close_lane();
}

TEST(a_waiter_from_the_parent_does_not_break_the_limit)
{
    open_lane(2, 1);
    occupy(lane, 1);
    crew_future *waiter = start(pool, TASK(.run = wait_for_task_of, .arg = lane));
    expect_status(crew_future_wait(waiter, SECOND, NULL), CREW_TIMEOUT);
    close_lane();
}

TEST(a_lane_whose_parent_has_no_thread_strands_nothing)
{
    probe task = {0};
    open_lane(1, 1);
    fail_from(&thread_starts, 1);
    crew_status status = crew_submit(lane, PROBE(&task), NULL);
    expect_ok(crew_wait_idle(lane, CREW_FOREVER));
    if (status == CREW_OK)
        assert_true(task.ends == 1 && task.outcome.code == CREW_NO_THREAD);
    else
        assert_true(status == CREW_NO_THREAD && task.ends == 0);
    heal(&thread_starts);
    run_on(lane, do_nothing, NULL);
    close_lane();
}

/* The lane's next turn would be queued where this worker's own posts are. */
static void fill_the_parents_queue(void *arg)
{
    wait_at(arg);
    expect_ok(crew_post(pool, do_nothing, NULL));
    fail_from(&allocations, 1);
    while (crew_post(pool, do_nothing, NULL) == CREW_OK)
        continue;
    advance(SECOND);
}

TEST(a_lane_with_no_memory_to_give_way_loses_no_task)
{
    probe tasks[2] = {{.sleep = SECOND}, {.sleep = SECOND}};
    open_lane(1, 1);
    expect_ok(crew_post(lane, fill_the_parents_queue, &busy));
    start(lane, PROBE(&tasks[0]));
    start(lane, PROBE(&tasks[1]));
    close_lane();
    expect_ended(&tasks[1], CREW_TASK_SUCCEEDED, 1);
}

TEST(a_lane_on_a_loop_follows_the_loops_virtual_clock)
{
    probe timer = {0};
    expect_ok(crew_loop_create(&(crew_loop_config){.virtual_clock = true}, &pool));
    lane = create_lane(pool, 1);
    start(lane, PROBE(&timer, .delay = CREW_DAY));
    expect_ok(crew_loop_advance(pool, CREW_DAY));
    expect_ended(&timer, CREW_TASK_SUCCEEDED, 1);
    close_lane();
}

TEST(a_loops_own_thread_can_destroy_its_lanes_and_runs_nothing_else)
{
    for (int is_virtual = 0; is_virtual < 2; is_virtual++) {
        probe tasks[3] = {0};
        expect_ok(crew_loop_create(&(crew_loop_config){.virtual_clock = is_virtual}, &pool));
        lane = create_lane(pool, 1);
        crew_executor *inner = create_lane(lane, 1);
        start(pool, PROBE(&tasks[0]));
        start(lane, PROBE(&tasks[1]));
        start(inner, PROBE(&tasks[2]));
        expect_ok(crew_destroy(inner));
        expect_ended(&tasks[2], CREW_TASK_SUCCEEDED, 1);
        expect_untouched(&tasks[1]);
        expect_ok(crew_destroy(lane));
        expect_ended(&tasks[1], CREW_TASK_SUCCEEDED, 1);
        expect_untouched(&tasks[0]);
        close_pool();
    }
}

static void expect_main_thread(void *arg)
{
    (void)arg;
    expect(on_main_thread());
}

static void destroy_the_lane(void *arg)
{
    (void)arg;
    expect_ok(crew_destroy(lane));
}

TEST(any_other_thread_leaves_the_tasks_of_a_loops_lane_to_the_loops_thread)
{
    expect_ok(crew_loop_create(NULL, &pool));
    lane = create_lane(pool, 1);
    crew_future *task = start(lane, TASK(.run = expect_main_thread));
    thread *destroyer = spawn(destroy_the_lane, NULL);
    advance(SECOND);
    assert_false(is_ready(task));
    expect_ok(crew_loop_run(pool, 0));
    join(destroyer);
    expect_ending(task, CREW_TASK_SUCCEEDED);
    close_pool();
}

TEST(bad_arguments_to_a_lane_are_invalid)
{
    open_pool(crew_single());
    expect_status(crew_lane_create(pool, 0, &lane), CREW_INVALID);
    expect_status(crew_lane_create(NULL, 1, &lane), CREW_INVALID);
    expect_status(crew_lane_create(pool, 1, NULL), CREW_INVALID);
    fail_once(&allocations, 1);
    expect_status(crew_lane_create(pool, 1, &lane), CREW_NO_MEMORY);
    lane = create_lane(pool, UINT32_MAX);
    run_on(lane, do_nothing, NULL);
    close_lane();
}

TEST(a_task_is_not_lost_with_a_turn_that_was_requested_while_threads_could_not_start)
{
    gate dropping = {0};
    probe last_worker = {.gate = &busy, .deaths = 1};
    open_lane(1, 1);
    expect_ok(crew_submit(pool, PROBE(&last_worker), NULL));
    settle();
    expect_ok(
        crew_submit(pool, TASK(.run = do_nothing, .done = wait_in_done, .arg = &dropping), NULL));
    assert_true(crew_future_cancel(start(lane, TASK(.run = do_nothing))));
    fail_from(&thread_starts, 1);
    open_gate(&busy);
    settle();

    heal(&thread_starts);
    crew_future *accepted = start(lane, TASK(.run = do_nothing));
    open_gate(&dropping);
    expect_ending(accepted, CREW_TASK_SUCCEEDED);
    close_lane();
}
