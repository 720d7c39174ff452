/* Of running tasks that wait for each other in a circle, one is told so, and all then end. */
#include "rules/common.h"

#include <crew/binding.h>

enum { LONGEST_CIRCLE = 5, MANY_INPUTS = 200 };

static crew_executor *other;
static crew_future *futures[LONGEST_CIRCLE];
static latch deadlocks;

static void await_at_the_gate(void *future)
{
    wait_at(&busy);
    count_deadlock(crew_future_wait(*(crew_future **)future, CREW_FOREVER, NULL), &deadlocks);
}

static crew_future *start_waiting(crew_executor *executor, size_t awaited)
{
    return start(executor, TASK(.run = await_at_the_gate, .arg = &futures[awaited]));
}

static void open_both(unsigned threads)
{
    busy = (gate){0};
    deadlocks = 0;
    open_pool(crew_fixed(threads));
    other = create_pool(crew_fixed(threads));
}

static void expect_deadlocks_and_close(unsigned count)
{
    settle();
    open_gate(&busy);
    expect_ending(futures[0], CREW_TASK_SUCCEEDED);
    expect_ok(crew_destroy(other));
    close_pool();
    assert_int_equal(deadlocks, count);
}

TEST(one_wait_of_a_circle_of_any_length_fails)
{
    for (size_t length = 2; length <= LONGEST_CIRCLE; length++) {
        open_both(LONGEST_CIRCLE);
        for (size_t i = 0; i < length; i++)
            futures[i] = start_waiting(i % 2 ? pool : other, (i + 1) % length);
        expect_deadlocks_and_close(1);
    }
    expect_time(elapsed(), 0);
}

static void await_the_first(void *unused)
{
    (void)unused;
    wait_at(&busy);
    expect_ending(futures[0], CREW_TASK_SUCCEEDED);
}

TEST(a_task_that_only_waits_for_the_circle_is_not_the_one)
{
    open_both(3);
    start(pool, TASK(.run = await_the_first));
    futures[0] = start_waiting(pool, 1);
    futures[1] = start_waiting(other, 0);
    start(other, TASK(.run = await_the_first));
    expect_deadlocks_and_close(1);
}

static void await_group(void *group)
{
    wait_at(&busy);
    expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
}

static void await_idleness(void *executor)
{
    wait_at(&busy);
    expect_ok(crew_wait_idle(executor, CREW_FOREVER));
}

static void invoke_a_waiter(void *executor)
{
    crew_task task = {.run = await_at_the_gate, .arg = &futures[0]};
    expect_ok(crew_invoke_all(executor, &task, 1, CREW_FOREVER, NULL));
}

TEST(a_wait_for_a_future_fails_rather_than_one_that_leaves_tasks_behind)
{
    open_both(1);
    crew_group *group = create_group();
    start(other, TASK(.run = await_at_the_gate, .arg = &futures[0], .group = group));
    futures[0] = start(pool, TASK(.run = await_group, .arg = group));
    expect_deadlocks_and_close(1);
    crew_group_release(group);

    open_both(1);
    start_waiting(other, 0);
    futures[0] = start(pool, TASK(.run = await_idleness, .arg = other));
    expect_deadlocks_and_close(1);

    open_both(1);
    futures[0] = start(pool, TASK(.run = invoke_a_waiter, .arg = other));
    expect_deadlocks_and_close(1);
}

TEST(every_task_that_closes_a_circle_with_a_wait_for_idleness_fails)
{
    open_both(3);
    for (int i = 0; i < 3; i++)
        start_waiting(other, 0);
    futures[0] = start(pool, TASK(.run = await_idleness, .arg = other));
    expect_deadlocks_and_close(3);
}

TEST(a_circle_may_pass_through_continuations_and_joins)
{
    open_both(2);
    futures[0] = start_waiting(pool, 1);
    futures[1] = then(ALL(start_waiting(other, 2), start(other, TASK(.run = take_a_second))),
                      TASK(.run = do_nothing));
    futures[2] = then(futures[0], TASK(.run = do_nothing));
    expect_deadlocks_and_close(1);
}

static void wait_for_a_second(void *future)
{
    wait_at(&busy);
    expect_status(crew_future_wait(*(crew_future **)future, SECOND, NULL), CREW_TIMEOUT);
}

TEST(a_circle_that_a_timeout_will_break_is_left_to_it)
{
    open_both(1);
    futures[0] = start_waiting(pool, 1);
    futures[1] = start(other, TASK(.run = wait_for_a_second, .arg = &futures[0]));
    expect_deadlocks_and_close(0);
}

static void await_first_and_cancel(void *group)
{
    await_at_the_gate(&futures[0]);
    crew_group_cancel(group);
}

TEST(a_circle_is_found_behind_a_member_that_runs_until_it_is_broken)
{
    for (int is_older = 0; is_older < 2; is_older++) {
        open_both(2);
        crew_group *group = create_group();
        probe sleeper = {.sleep = CREW_HOUR};
        for (int turn = 0; turn < 2; turn++)
            start(other, turn == is_older
                             ? PROBE(&sleeper, .group = group)
                             : TASK(.run = await_first_and_cancel, .arg = group, .group = group));
        futures[0] = start(pool, TASK(.run = await_group, .arg = group));
        expect_deadlocks_and_close(1);
        crew_group_release(group);
    }
}

/* ---- What only looks like a circle ---- */

static void open_gate_and_linger(void *unused, const crew_outcome *outcome)
{
    (void)outcome;
    open_gate(&busy);
    take_a_second(unused);
}

TEST(a_link_that_a_cancel_has_yet_to_reach_closes_no_circle)
{
    for (int by_shutdown = 0; by_shutdown < 2; by_shutdown++) {
        open_both(1);
        crew_executor *third = create_pool(crew_single());
        crew_group *group = create_group();
        crew_promise *promise;
        then_on(future_of_new_promise(&promise), third,
                TASK(.run = do_nothing, .done = open_gate_and_linger, .group = group));
        futures[0] = start_waiting(pool, 1);
        futures[1] =
            then_on(start_waiting(other, 0), third, TASK(.run = do_nothing, .group = group));
        settle();
        if (by_shutdown)
            expect_ok(crew_shutdown_now(third));
        else
            crew_group_cancel(group);
        expect_deadlocks_and_close(0);
        crew_promise_complete(promise, 0, NULL);
        crew_group_release(group);
        expect_ok(crew_destroy(third));
    }
}

static void open_gate_and_await_first(void *unused, const crew_outcome *outcome)
{
    open_gate_and_linger(unused, outcome);
    expect_ending(futures[0], CREW_TASK_SUCCEEDED);
}

TEST(nor_if_the_cancel_is_itself_waiting_for_that_links_waiter)
{
    open_both(1);
    crew_group *group = create_group();
    start(pool, TASK(.run = do_nothing, .done = open_gate_and_await_first, .group = group,
                     .delay = CREW_HOUR));
    futures[0] = start_waiting(pool, 1);
    futures[1] = then(start_waiting(other, 0), TASK(.run = do_nothing, .group = group));
    settle();
    crew_group_cancel(group);
    expect_deadlocks_and_close(0);
    crew_group_release(group);
}

static void await_second_in_done(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    expect_ending(futures[1], CREW_TASK_CANCELLED);
}

static void cancel_at_the_gate(void *group)
{
    wait_at(&busy);
    crew_group_cancel(group);
}

TEST(a_wait_for_such_a_link_neither_runs_nor_needs_what_it_follows)
{
    for (int follows_canceller = 0; follows_canceller < 2; follows_canceller++) {
        open_both(1);
        crew_group *group = create_group();
        start(other, TASK(.run = do_nothing, .done = await_second_in_done, .group = group,
                          .delay = CREW_HOUR));
        futures[0] = start(pool, TASK(.run = cancel_at_the_gate, .arg = group));
        futures[1] = then_on(follows_canceller ? futures[0] : start_waiting(pool, 0), other,
                             TASK(.run = do_nothing, .group = group));
        expect_deadlocks_and_close(0);
        crew_group_release(group);
    }
}

static void come_home_and_keep_promise(void *promise)
{
    take_a_second(NULL);
    run_on(pool, do_nothing, NULL);
    crew_promise_complete(promise, 0, NULL);
}

TEST(a_wait_that_has_lost_a_link_still_helps_its_other_inputs)
{
    open_pool(crew_single());
    other = create_pool(crew_fixed(2));
    crew_promise *promise;
    futures[2] = future_of_new_promise(&promise);
    crew_future *link = then_on(futures[2], other, TASK(.run = do_nothing));
    crew_future *older = start(other, TASK(.run = come_home_and_keep_promise, .arg = promise));
    futures[1] = ALL(link, older, start_waiting(other, 2));
    futures[0] = start_waiting(pool, 1);
    open_gate(&busy);
    settle();
    crew_future_cancel(link);
    expect_deadlocks_and_close(0);
}

static void await_first_in_done(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    await_at_the_gate(&futures[0]);
}

TEST(a_callback_that_does_not_keep_a_pool_busy_closes_no_circle_with_a_wait_for_idleness)
{
    open_both(1);
    crew_executor *lane = create_lane(other, 1);
    crew_future *timer =
        start(lane, TASK(.run = do_nothing, .done = await_first_in_done, .delay = CREW_HOUR));
    start(other, TASK(.run = take_a_second));
    futures[0] = start(pool, TASK(.run = await_idleness, .arg = other));
    open_gate(&busy);
    settle();
    crew_future_cancel(timer);
    expect_ok(crew_destroy(lane));
    expect_deadlocks_and_close(0);
}

static void await_a_new_task_in_done(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    run_on(pool, do_nothing, NULL);
}

static int fail_at_once(void *unused)
{
    (void)unused;
    return 1;
}

TEST(the_done_of_a_lanes_retry_does_keep_it_busy)
{
    for (int closes_circle = 0; closes_circle < 2; closes_circle++) {
        open_both(1);
        crew_executor *lane = create_lane(other, 1);
        crew_future *retry = start(
            lane, TASK(.call = fail_at_once, .retries = 1, .backoff = CREW_HOUR,
                       .done = closes_circle ? await_first_in_done : await_a_new_task_in_done));
        futures[0] = start(pool, TASK(.run = await_idleness, .arg = other));
        settle();
        open_gate(&busy);
        settle();
        crew_future_cancel(retry);
        expect_ok(crew_destroy(lane));
        expect_deadlocks_and_close(closes_circle ? 1 : 0);
    }
}

/* ---- Waits that can fail only as the last resort ---- */

static void destroy_at_the_gate(void *executor)
{
    wait_at(&busy);
    if (count_deadlock(crew_destroy(*(crew_executor **)executor), &deadlocks))
        expect_ok(crew_destroy_later(*(crew_executor **)executor));
}

TEST(of_two_pools_that_destroy_each_other_one_is_left_for_later)
{
    open_both(1);
    crew_executor *views[] = {create_view(pool, EVERY_RIGHT), create_view(other, EVERY_RIGHT)};
    expect_ok(crew_post(pool, destroy_at_the_gate, &other));
    expect_ok(crew_post(other, destroy_at_the_gate, &pool));
    open_gate(&busy);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        expect_ok(crew_await_termination(views[i], CREW_FOREVER));
        expect_ok(crew_destroy(views[i]));
    }
    settle();
    assert_int_equal(deadlocks, 1);
}

static void outlast_group(void *group)
{
    wait_at(&busy);
    expect_ok(crew_group_outlast(group));
}

static void try_to_destroy_the_pool(void *status)
{
    wait_at(&busy);
    *(crew_status *)status = crew_destroy(pool);
}

TEST(a_destroy_fails_before_a_destructor_and_may_be_called_again)
{
    open_both(1);
    crew_group *group = create_group();
    static crew_status status;
    start(other, TASK(.run = try_to_destroy_the_pool, .arg = &status, .group = group));
    futures[0] = start(pool, TASK(.run = outlast_group, .arg = group));
    expect_deadlocks_and_close(0);
    expect_status(status, CREW_DEADLOCK);
    crew_group_release(group);
}

static void destroy_the_other(void *unused)
{
    (void)unused;
    wait_at(&busy);
    expect_ok(crew_destroy(other));
}

TEST(a_circle_may_pass_through_a_chain_that_a_destroy_awaits)
{
    for (int has_any = 0; has_any < 2; has_any++) {
        open_both(2);
        futures[0] = start(pool, TASK(.run = destroy_the_other));
        crew_future *head = start_waiting(pool, 0);
        crew_future *link = then_on(has_any ? ANY(head) : head, other, TASK(.run = do_nothing));
        settle();
        open_gate(&busy);
        expect_ending(link, CREW_TASK_SUCCEEDED);
        close_pool();
        assert_int_equal(deadlocks, 1);
    }
}

/* ---- Any of several ---- */

static int fail_after_a_second(void *unused)
{
    take_a_second(unused);
    return 1;
}

typedef enum way_out { A_TASK, A_TIMER, A_PROMISE, A_CHAIN, WAYS_OUT } way_out;

/* The first task waits for any of two futures: a task that waits for it, and the way out. */
static void race_a_circle_against(way_out way, bool succeeds, bool is_last)
{
    open_both(3);
    crew_duration began = elapsed();
    crew_promise *promise;
    crew_future *promised = future_of_new_promise(&promise);
    crew_task task = {.run = succeeds ? take_a_second : NULL,
                      .call = succeeds ? NULL : fail_after_a_second,
                      .delay = way == A_TIMER ? SECOND / 2 : 0};
    crew_future *out = way == A_PROMISE ? promised
                       : way == A_CHAIN ? then_on(promised, other, &task)
                                        : start(other, &task);
    futures[0] = start_waiting(pool, 1);
    crew_future *circle = start_waiting(other, 0);
    futures[1] = is_last ? ANY(circle, out) : ANY(out, circle);
    settle();
    open_gate(&busy);
    advance(SECOND - 2 * SLACK);
    assert_int_equal(deadlocks, 0);
    crew_promise_complete(promise, !succeeds, NULL);
    expect_deadlocks_and_close(!succeeds);
    expect_range(elapsed() - began, 0, 2 * SECOND + 5 * SLACK);
}

TEST(a_wait_for_any_is_in_a_circle_only_once_its_other_inputs_have_failed)
{
    for (way_out way = 0; way < WAYS_OUT; way++)
        for (int variant = 0; variant < 4; variant++)
            race_a_circle_against(way, variant & 1, variant & 2);
}

TEST(an_input_that_has_lost_is_no_way_out)
{
    open_both(2);
    crew_promise *promise;
    futures[0] = start_waiting(pool, 1);
    crew_future *race =
        ANY(future_of_new_promise(&promise), start(other, TASK(.run = take_a_second)));
    futures[1] = ALL(race, start_waiting(other, 0));
    expect_deadlocks_and_close(1);
    crew_promise_complete(promise, 0, NULL);
}

TEST(a_circle_that_passes_beside_it_does_not_wait_for_it)
{
    for (int by_destroy = 0; by_destroy < 2; by_destroy++) {
        open_both(2);
        crew_promise *promise;
        crew_future *race = ANY(future_of_new_promise(&promise));
        crew_future *circle = start_waiting(other, 0);
        futures[1] = by_destroy ? then_on(race, other, TASK(.run = do_nothing)) : ALL(race, circle);
        futures[0] =
            by_destroy ? start(pool, TASK(.run = destroy_the_other)) : start_waiting(pool, 1);
        settle();
        open_gate(&busy);
        await_count(&deadlocks, 1);
        crew_promise_complete(promise, 0, NULL);
        expect_ending(futures[0], CREW_TASK_SUCCEEDED);
        if (!by_destroy)
            expect_ok(crew_destroy(other));
        close_pool();
        assert_int_equal(deadlocks, 1);
    }
}

/* The wait comes to the same future twice: as an alternative, and then as one that it needs. */
TEST(nor_does_one_through_a_task_that_is_also_an_alternative)
{
    for (int way = 0; way < 4; way++) {
        open_both(2);
        crew_promise *promise;
        crew_group *group = create_group();
        crew_future *promised = future_of_new_promise(&promise);
        crew_future *task =
            start(other, TASK(.run = await_at_the_gate, .arg = &futures[0], .group = group));
        crew_future *ways[] = {task, then(task, TASK(.run = do_nothing)), ALL(task),
                               future_of_group(group)};
        futures[1] = ALL(ANY(ways[way], promised), promised, promised, promised, promised, promised,
                         promised, promised, promised, ways[way]);
        futures[0] = start_waiting(pool, 1);
        settle();
        open_gate(&busy);
        await_count(&deadlocks, 1);
        crew_promise_complete(promise, 0, NULL);
        expect_deadlocks_and_close(1);
        crew_group_release(group);
    }
}

TEST(a_task_may_wait_for_any_of_itself_and_a_task_that_fails)
{
    open_both(1);
    futures[0] = start_waiting(pool, 1);
    futures[1] = ANY(futures[0], start(other, TASK(.call = fail_after_a_second)));
    expect_deadlocks_and_close(1);
}

TEST(an_input_that_a_cover_can_run_is_a_way_out)
{
    for (int is_first = 0; is_first < 2; is_first++) {
        open_both(1);
        futures[0] = start_waiting(pool, 1);
        crew_future *circle = start_waiting(other, 0);
        crew_future *queued = start(other, TASK(.run = do_nothing));
        futures[1] = is_first ? ANY(queued, circle) : ANY(circle, queued);
        expect_deadlocks_and_close(0);
    }
}

static void await_any_child_in(void *lane)
{
    crew_future *children[MANY_INPUTS];
    wait_at(&busy);
    for (size_t i = 0; i < MANY_INPUTS; i++)
        children[i] = start(lane, TASK(.run = do_nothing));
    crew_future *any = any_of(children, MANY_INPUTS);
    count_deadlock(crew_future_wait(any, CREW_FOREVER, NULL), &deadlocks);
}

TEST(serial_lanes_that_wait_for_any_of_each_others_tasks_do_not_hang)
{
    open_both(2);
    crew_executor *lanes[] = {create_lane(pool, 1), create_lane(other, 1)};
    for (size_t i = 0; i < 2; i++)
        futures[i] = start(lanes[i], TASK(.run = await_any_child_in, .arg = lanes[!i]));
    settle();
    open_gate(&busy);
    for (size_t i = 0; i < 2; i++)
        expect_ending(futures[i], CREW_TASK_SUCCEEDED);
    for (size_t i = 0; i < 2; i++)
        expect_ok(crew_destroy(lanes[i]));
    expect_deadlocks_and_close(1);
}
