/* A shutdown calls a done, which waits for a task that the shutdown has yet to cancel. */
#include "rules/common.h"

enum { LINKS = 3000 };
static crew_future *links[LINKS + 1];

static void await_next_link(void *link, const crew_outcome *outcome)
{
    (void)outcome;
    crew_future *next = ((crew_future **)link)[1];
    if (next)
        expect_ending(next, CREW_TASK_CANCELLED);
}

static void stop_a_chain_of_waits(crew_duration delay, crew_status (*stop)(crew_executor *))
{
    open_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    occupy(pool, 1);
    for (size_t i = 0; i < LINKS; i++)
        links[i] =
            start(i < LINKS / 2 ? pool : lane, TASK(.run = do_nothing, .arg = &links[i],
                                                    .done = await_next_link, .delay = delay));
    expect_ok(stop(pool));
    expect(is_ready(links[0]));
    open_gate(&busy);
    expect_ok(crew_destroy(lane));
    close_pool();
}

TEST(a_done_may_wait_for_a_queued_task_that_the_same_shutdown_cancels)
{
    stop_a_chain_of_waits(0, crew_shutdown_now);
}

TEST(or_for_such_a_timer)
{
    stop_a_chain_of_waits(CREW_HOUR, crew_shutdown);
}

static void await_second_link(void *unused)
{
    (void)unused;
    expect_ending(links[2], CREW_TASK_CANCELLED);
}

static void await_first_link(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    expect_ending(links[1], CREW_TASK_SUCCEEDED);
}

TEST(or_for_a_task_that_was_already_waiting_for_one)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    occupy(pool, 1);
    start(pool, TASK(.run = do_nothing, .done = await_first_link));
    links[2] = start(pool, TASK(.run = do_nothing));
    links[1] = start(other, TASK(.run = await_second_link));
    settle();
    expect_ok(crew_shutdown_now(pool));
    expect_ok(crew_destroy(other));
    close_pool();
}

static void await_a_timer_elsewhere(void *executor, const crew_outcome *outcome)
{
    (void)outcome;
    outcome_of(start(executor, TASK(.run = do_nothing, .delay = SECOND)));
}

static void take_a_minute(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    advance(CREW_MINUTE);
}

TEST(no_other_waiter_cancels_a_task_so_all_have_ended_when_the_shutdown_returns)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_fixed(3));
    occupy(pool, 1);
    start(pool, TASK(.run = do_nothing, .arg = other, .done = await_a_timer_elsewhere));
    links[2] = start(pool, TASK(.run = do_nothing, .done = take_a_minute));
    start(other, TASK(.run = await_second_link));
    start(other, TASK(.run = await_second_link, .delay = 2 * SECOND / 3));
    settle();
    expect_ok(crew_shutdown_now(pool));
    expect(is_ready(links[2]));
    expect_ok(crew_destroy(other));
    close_pool();
}

static void await_a_new_task(void *executor, const crew_outcome *outcome)
{
    (void)outcome;
    advance(SECOND);
    run_on(executor, do_nothing, NULL);
}

TEST(a_done_may_need_the_thread_of_a_task_that_waits_for_such_a_timer)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    start(pool,
          TASK(.run = do_nothing, .arg = other, .done = await_a_new_task, .delay = CREW_HOUR));
    links[2] = start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
    start(other, TASK(.run = await_second_link, .delay = MS));
    expect_ok(crew_shutdown(pool));
    expect_ok(crew_destroy(other));
    close_pool();
}
