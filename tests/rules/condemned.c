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

static void stop_a_chain_of_waits(crew_duration delay, crew_status (*stop_call)(crew_executor *))
{
    open_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    occupy(pool, 1);
    for (size_t i = 0; i < LINKS; i++)
        links[i] =
            start(i < LINKS / 2 ? pool : lane, TASK(.run = do_nothing, .arg = &links[i],
                                                    .done = await_next_link, .delay = delay));
    expect_ok(stop_call(pool));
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

/* ---- Waits that began before the task was condemned ---- */

static crew_promise *never_kept;

static void await_by_way_of_another_pool(crew_status (*stop_call)(crew_executor *))
{
    crew_executor *other = create_pool(crew_single());
    links[1] = start(other, TASK(.run = await_second_link));
    settle();
    expect_ok(stop_call(pool));
    expect_ok(crew_destroy(other));
    close_pool();
}

TEST(a_done_may_wait_for_a_task_that_was_already_waiting_for_a_condemned_timer)
{
    open_pool(crew_single());
    start(pool, TASK(.run = do_nothing, .done = await_first_link, .delay = CREW_HOUR));
    links[2] = start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
    await_by_way_of_another_pool(crew_shutdown);
}

/* The first done waits for links[index], and links[2] hangs on a promise. */
static void hang_two_continuations(size_t index)
{
    open_pool(crew_single());
    crew_future *promised = future_of_new_promise(&never_kept);
    then(promised, TASK(.run = do_nothing, .arg = &links[1],
                        .done = index == 1 ? await_first_link : await_next_link));
    links[2] = then(promised, TASK(.run = do_nothing));
}

static void await_a_continuation(size_t index, crew_status (*stop_call)(crew_executor *))
{
    hang_two_continuations(index);
    await_by_way_of_another_pool(stop_call);
    crew_promise_complete(never_kept, 0, NULL);
}

TEST(or_for_a_continuation_that_is_halted)
{
    await_a_continuation(1, crew_shutdown_now);
}

TEST(or_for_one_that_hangs)
{
    await_a_continuation(1, crew_shutdown);
}

TEST(a_done_may_itself_wait_for_a_continuation_that_is_halted)
{
    await_a_continuation(2, crew_shutdown_now);
}

TEST(or_itself_for_one_that_hangs)
{
    await_a_continuation(2, crew_shutdown);
}

static void sleep_until_stopped(void *unused)
{
    (void)unused;
    expect(crew_sleep(CREW_FOREVER) == CREW_INTERRUPTED);
}

TEST(a_done_may_wait_for_a_running_task_of_a_lane_to_stop)
{
    open_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    links[2] = start(lane, TASK(.run = sleep_until_stopped));
    settle();
    start(pool, TASK(.run = do_nothing, .arg = &links[1], .done = await_next_link));
    expect_ok(crew_shutdown_now(pool));
    expect_ok(crew_destroy(lane));
    close_pool();
}

static void sleep_with_a_nested_group(void *unused)
{
    crew_group *group = SCOPE(.nested = true);
    start(pool, TASK(.run = do_nothing, .arg = &links[1], .done = await_next_link, .group = group,
                     .delay = CREW_HOUR));
    crew_group_release(group);
    sleep_until_stopped(unused);
}

TEST(so_may_that_of_a_nested_groups_member)
{
    open_pool(crew_fixed(2));
    start(pool, TASK(.run = sleep_with_a_nested_group));
    settle();
    links[2] = start(pool, TASK(.run = sleep_until_stopped));
    settle();
    expect_ok(crew_shutdown_now(pool));
    close_pool();
}

static void await_a_nested_group_on(void *executor)
{
    crew_group *group = SCOPE(.nested = true);
    start(executor, TASK(.run = sleep_until_stopped, .group = group));
    expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
    expect(crew_cancelled());
    crew_group_release(group);
}

TEST(even_if_that_task_waits_for_a_nested_group_of_its_own)
{
    for (int order = 0; order < 2; order++) {
        open_pool(crew_fixed(2));
        crew_executor *other = create_pool(crew_single());
        start(pool, TASK(.run = sleep_with_a_nested_group, .delay = (2 - order) * SECOND));
        links[2] = start(pool, TASK(.run = await_a_nested_group_on, .arg = other,
                                    .delay = (1 + order) * SECOND));
        advance(3 * SECOND);
        expect_ok(crew_shutdown_now(pool));
        expect_ok(crew_destroy(other));
        close_pool();
    }
}

static void destroy_in_done(void *lane, const crew_outcome *outcome)
{
    (void)outcome;
    expect_ok(crew_destroy(lane));
}

TEST(a_done_may_destroy_a_lane_of_the_halted_pool)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    occupy(pool, 1);
    crew_future *first = start(pool, TASK(.run = do_nothing, .priority = CREW_PRIORITY_LOW));
    crew_future *in_lane = start(lane, TASK(.run = do_nothing));
    expect_ok(crew_future_then(
        first, other,
        TASK(.run = do_nothing, .arg = lane, .done = destroy_in_done, .needs_success = true),
        NULL));
    expect_ok(crew_shutdown_now(pool));
    expect_ending(in_lane, CREW_TASK_CANCELLED);
    expect_ok(crew_destroy(other));
    close_pool();
}

static void destroy_lane(void *lane)
{
    expect_ok(crew_destroy(lane));
}

TEST(or_need_the_thread_of_a_task_that_was_already_destroying_one)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    occupy(pool, 1);
    start(pool, TASK(.run = do_nothing, .arg = other, .done = await_a_new_task,
                     .priority = CREW_PRIORITY_LOW));
    crew_future *in_lane = start(lane, TASK(.run = do_nothing));
    start(other, TASK(.run = destroy_lane, .arg = lane));
    settle();
    expect_ok(crew_shutdown_now(pool));
    expect_ending(in_lane, CREW_TASK_CANCELLED);
    expect_ok(crew_destroy(other));
    close_pool();
}

TEST(a_pause_calls_no_done_so_one_may_wait_for_the_paused_executor)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    occupy(other, 1);
    links[1] = start(other, TASK(.run = do_nothing));
    crew_future *hanging = then(links[1], TASK(.run = do_nothing, .done = await_first_link));
    expect_ok(crew_shutdown(pool));
    expect_ok(crew_pause(other));
    settle();
    expect_ok(crew_resume(other));
    open_gate(&busy);
    expect_ending(hanging, CREW_TASK_CANCELLED);
    expect_ok(crew_destroy(other));
    close_pool();
}

TEST(nor_does_it_make_a_lane_wait_for_a_timer_thread_that_is_busy)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    crew_executor *unrelated = create_lane(pool, 1);
    crew_executor *lane = create_lane(pool, 1);
    expect_ok(crew_pause(unrelated));
    start(unrelated,
          TASK(.run = do_nothing, .arg = &busy, .done = wait_in_done, .start_within = MS));
    crew_future *last =
        then_on(start(other, TASK(.run = take_a_second)), lane, TASK(.run = do_nothing));
    advance(SECOND / 2);
    expect_ok(crew_shutdown(lane));
    expect_ok(crew_pause(unrelated));
    expect_ok(crew_destroy(lane));
    expect_ending(last, CREW_TASK_SUCCEEDED);
    open_gate(&busy);
    expect_ok(crew_destroy(unrelated));
    expect_ok(crew_destroy(other));
    close_pool();
}
