/* Knots that hold an adaptive pool, which adds a thread rather than cover a waiter. */
#include "rules/knots.h"

static void call_over_alone(void *executor)
{
    static _Thread_local bool is_waiting;
    if (!executor) {
        expect(!is_waiting);
        return;
    }
    is_waiting = true;
    expect_ending(start(executor, TASK(.run = call_over_alone)), CREW_TASK_SUCCEEDED);
    is_waiting = false;
    count_up(&served);
}

TEST(adaptive_pools_add_threads_rather_than_run_unrelated_tasks_in_a_wait)
{
    crew_config config = crew_adaptive();
    config.core_threads = config.parallelism = 1;
    open_pool(config);
    other = create_pool(config);
    expect_ok(crew_pause(pool));
    expect_ok(crew_pause(other));
    post_many(pool, 10, call_over_alone, other);
    post_many(other, 10, call_over_alone, pool);
    expect_ok(crew_resume(pool));
    expect_ok(crew_resume(other));
    await_count(&served, 20);
    close_both();
}

static void tie_a_large_knot(unsigned lanes)
{
    open_pool(crew_adaptive());
    other = create_pool(crew_fixed(2));
    nest wanted = open_nest(pool, lanes, 2);
    post_many(other, 2, call_over, wanted.inner);
    settle();
    expect_ok(crew_pause(pool));
    const crew_task urgent = {.run = call_over_alone, .arg = other, .priority = CREW_PRIORITY_HIGH};
    for (int i = 0; i < 1000; i++)
        expect_ok(crew_submit(pool, &urgent, NULL));
    expect_ok(crew_resume(pool));
    open_gate(&busy);
    await_count(&served, 1002);
    expect_range(elapsed(), 0, SECOND);
    close_nest(&wanted);
    close_both();
}

TEST(but_a_large_knot_does_not_wait_for_them_to_grow)
{
    tie_a_large_knot(0);
}

TEST(nor_does_one_through_a_lane)
{
    tie_a_large_knot(1);
}

static crew_future *first_waiter;

static void await_first_waiter(void *unused)
{
    (void)unused;
    expect_ending(first_waiter, CREW_TASK_SUCCEEDED);
}

static void have_first_waiter_awaited(void *unused)
{
    run_on(other, await_first_waiter, unused);
}

TEST(and_no_wait_in_it_fails_whatever_the_tasks_wait_for)
{
    open_pool(crew_adaptive());
    other = create_pool(crew_single());
    first_waiter = start(other, TASK(.run = call_over, .arg = pool));
    settle();
    post_many(pool, 200, have_first_waiter_awaited, NULL);
    open_gate(&busy);
    expect_ending(first_waiter, CREW_TASK_SUCCEEDED);
    expect_range(elapsed(), 0, SECOND);
    close_both();
}

static void post_three_hundred(void *unused)
{
    (void)unused;
    wait_at(&busy);
    post_many(pool, 300, count_up, &served);
}

TEST(a_submit_in_such_a_knot_passes_the_bound)
{
    crew_config config = crew_adaptive();
    config.max_threads = 1000;
    config.queue_capacity = 300;
    open_pool(config);
    other = create_pool(crew_single());
    first_waiter = start(other, TASK(.run = post_three_hundred));
    post_many(pool, 1300, await_first_waiter, NULL);
    open_gate(&busy);
    await_count(&served, 300);
    expect_range(elapsed(), 0, SECOND);
    close_both();
}

static void count_slowly(void *unused)
{
    (void)unused;
    count_up(&served);
    advance(MS);
}

static void await_last_in_lane(void *lane)
{
    post_many(lane, 100, count_slowly, NULL);
    run_on(lane, do_nothing, NULL);
}

TEST(a_spare_starts_no_task_of_a_lane_once_its_pool_is_paused)
{
    crew_promise *promise;
    open_pool(crew_adaptive());
    other = create_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    first_waiter = future_of_new_promise(&promise);
    const crew_task urgent = {.run = await_first_waiter, .priority = CREW_PRIORITY_HIGH};
    for (int i = 0; i < 1000; i++)
        expect_ok(crew_submit(pool, &urgent, NULL));
    start(other, TASK(.run = await_last_in_lane, .arg = lane));
    await_count(&served, 10);
    expect_ok(crew_pause(pool));
    advance(SECOND);
    expect_range(served, 10, 11);
    crew_promise_complete(promise, 0, NULL);
    expect_ok(crew_resume(pool));
    expect_ok(crew_destroy(other));
    expect_ok(crew_destroy(lane));
    close_pool();
}
