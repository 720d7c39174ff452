/* Once the cancel of a group has begun, no waiting member starts. */
#include "rules/common.h"

enum { MEMBERS = 30 };

static crew_group *group;
static probe members[MEMBERS];

/* Frees the workers and lets time pass, while the cancel is still on its way through the group. */
static void slow_done(void *member, const crew_outcome *outcome)
{
    probe_done(member, outcome);
    open_gate(&busy);
    advance(5 * MS);
}

static crew_task member(int index)
{
    members[index] = (probe){0};
    return (crew_task){
        .call = probe_call, .done = slow_done, .arg = &members[index], .group = group};
}

static void open_group(unsigned threads)
{
    open_pool(crew_fixed(threads));
    group = create_group();
}

static void expect_no_member_to_have_run(void)
{
    crew_outcome outcome;
    expect_ok(crew_group_wait(group, CREW_FOREVER, &outcome));
    assert_int_equal(outcome.ending, CREW_TASK_CANCELLED);
    for (int i = 0; i < MEMBERS; i++)
        expect_ended(&members[i], CREW_TASK_CANCELLED, 0);
    crew_group_release(group);
}

TEST(a_chain_of_members_does_not_run_as_its_links_are_cancelled)
{
    for (unsigned depth = 0; depth <= 2; depth++) {
        crew_promise *promise;
        crew_future *last;
        open_group(2);
        nest lanes = open_nest(pool, depth, 2);
        expect_ok(crew_promise_create(&promise, &last));
        keep(last);
        for (int i = 0; i < MEMBERS; i++) {
            crew_task task = member(i);
            last = then_on(last, i % 2 ? pool : lanes.inner, &task);
        }
        crew_group_cancel(group);
        expect_no_member_to_have_run();
        assert_true(crew_promise_complete(promise, 0, NULL));
        close_nest(&lanes);
        close_pool();
    }
}

TEST(queued_members_do_not_start_on_threads_that_come_free_during_the_cancel)
{
    for (unsigned depth = 0; depth <= 2; depth++) {
        open_group(2);
        nest lanes = open_nest(pool, depth, 2);
        occupy(pool, 2);
        for (int i = 0; i < MEMBERS; i++) {
            crew_task task = member(i);
            task.priority = (crew_priority)(i % 3 - 1);
            start(lanes.inner, &task);
        }
        crew_group_cancel(group);
        expect_no_member_to_have_run();
        close_nest(&lanes);
        close_pool();
    }
}

TEST(timers_and_series_that_come_due_during_the_cancel_do_not_start)
{
    open_group(2);
    for (int i = 0; i < MEMBERS; i++) {
        crew_task task = member(i);
        task.delay = SLACK;
        task.period = i % 2 ? SECOND : 0;
        start(pool, &task);
    }
    crew_group_cancel(group);
    expect_no_member_to_have_run();
    close_pool();
}

TEST(members_that_follow_a_task_which_ends_during_the_cancel_do_not_start)
{
    open_group(2);
    crew_executor *other = create_pool(crew_single());
    crew_future *first = start(other, TASK(.run = wait_at, .arg = &busy));
    for (int i = 0; i < MEMBERS; i++) {
        crew_task task = member(i);
        then_on(first, i % 2 ? pool : other, &task);
    }
    crew_group_cancel(group);
    expect_no_member_to_have_run();
    expect_ending(first, CREW_TASK_SUCCEEDED);
    expect_ok(crew_destroy(other));
    close_pool();
}

static void wait_for_the_group_later(void *waited)
{
    wait_at(&busy);
    expect_ok(crew_group_wait(waited, CREW_FOREVER, NULL));
}

TEST(a_waiter_does_not_help_members_during_the_cancel)
{
    open_group(1);
    crew_future *waiter = start(pool, TASK(.run = wait_for_the_group_later, .arg = group));
    await_count(&busy.arrived, 1);
    for (int i = 0; i < MEMBERS; i++) {
        crew_task task = member(i);
        start(pool, &task);
    }
    crew_group_cancel(group);
    expect_ending(waiter, CREW_TASK_SUCCEEDED);
    expect_no_member_to_have_run();
    close_pool();
}

static void await_the_end_of(void *other, const crew_outcome *outcome)
{
    (void)outcome;
    await_count(&((probe *)other)->ends, 1);
}

static void add_a_sleeper_and_cancel(probe *running)
{
    start(pool, PROBE(running, .group = group));
    settle();
    crew_group_cancel(group);
    expect_ended(running, CREW_TASK_CANCELLED, 1);
    expect_time(elapsed(), 0);
    crew_group_release(group);
    close_pool();
}

TEST(the_done_of_a_waiting_member_may_block_until_a_later_running_one_has_stopped)
{
    probe running = {.sleep = CREW_HOUR};
    open_group(2);
    start(pool, TASK(.run = do_nothing, .done = await_the_end_of, .arg = &running, .group = group,
                     .delay = CREW_HOUR));
    add_a_sleeper_and_cancel(&running);
}

static void wait_in_a_nested_group(void *other)
{
    crew_group *nested = SCOPE(.nested = true);
    start(pool, TASK(.run = do_nothing, .done = await_the_end_of, .arg = other, .group = nested,
                     .delay = CREW_HOUR));
    expect_ok(crew_group_wait(nested, CREW_FOREVER, NULL));
    crew_group_release(nested);
}

TEST(so_may_one_in_a_nested_group)
{
    probe running = {.sleep = CREW_HOUR};
    open_group(2);
    start(pool, TASK(.run = wait_in_a_nested_group, .arg = &running, .group = group));
    add_a_sleeper_and_cancel(&running);
}

static void expect_cancelled(void *future)
{
    expect_ending(future, CREW_TASK_CANCELLED);
}

static void sleep_with_a_wake_that_waits(void *future)
{
    crew_on_cancel(expect_cancelled, future);
    expect_status(crew_sleep(CREW_HOUR), CREW_INTERRUPTED);
}

TEST(a_wake_function_may_wait_for_an_older_member)
{
    open_group(2);
    crew_future *older = start(pool, TASK(.run = do_nothing, .group = group, .delay = CREW_HOUR));
    crew_future *running =
        start(pool, TASK(.run = sleep_with_a_wake_that_waits, .arg = older, .group = group));
    settle();
    crew_group_cancel(group);
    expect_cancelled(running);
    expect_time(elapsed(), 0);
    crew_group_release(group);
    close_pool();
}

static crew_future *sibling;

static void await_the_sibling(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    expect_cancelled(sibling);
    expect_range(outcome_of(sibling).code, 0, 0);
}

TEST(a_done_may_wait_for_a_member_that_the_cancel_has_yet_to_reach)
{
    for (int state = 0; state < 4; state++) {
        crew_promise *promise;
        open_group(2);
        crew_future *never = future_of_new_promise(&promise);
        start(pool, TASK(.run = do_nothing, .done = await_the_sibling, .group = group,
                         .delay = CREW_HOUR));
        crew_future *ready = start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
        crew_future_cancel(ready);
        if (state == 0)
            expect_ok(crew_pause(pool));
        crew_task task = {.run = state == 3 ? sleep_with_a_wake_that_waits : do_nothing,
                          .arg = ready,
                          .group = group,
                          .delay = state == 1 ? CREW_HOUR : 0};
        sibling = state == 2 ? then(never, &task) : start(pool, &task);
        settle();
        crew_group_cancel(group);
        expect_time(elapsed(), 0);
        crew_group_release(group);
        crew_promise_complete(promise, 0, NULL);
        close_pool();
    }
}
