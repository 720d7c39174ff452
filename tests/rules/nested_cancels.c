/* A callback in a cancel may wait for any task that the same request will stop, however nested. */
#include "rules/common.h"

#include <crew/parallel.h>

/* A root task has two nested groups. The first holds a timer, whose done is the waiter, and the
 * second a branch. That has a nested group of its own, which holds a leaf. */
typedef enum leaf_state { ASLEEP, NEEDS_WAKING, QUEUED, NOT_DUE, LEAF_STATES } leaf_state;
typedef enum request { BY_FUTURE, BY_GROUP, BY_SHUTDOWN, BY_TIME_LIMIT, REQUESTS } request;

static crew_executor *other, *paused;
static crew_future *branch, *leaf;
static leaf_state state;
static bool has_timer_first, shares_a_group;
static latch waits;

static void block_until_woken(void *unused)
{
    (void)unused;
    latch woken = 0;
    crew_on_cancel(count_up, &woken);
    await_count(&woken, 1);
    crew_on_cancel(NULL, NULL);
}

static void await_and_release(crew_group *group)
{
    expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
    expect(crew_cancelled());
    crew_group_release(group);
}

static void be_the_branch(void *unused)
{
    (void)unused;
    crew_group *group = SCOPE(.nested = true);
    leaf = start(state == QUEUED ? paused : pool,
                 TASK(.run = state == NEEDS_WAKING ? block_until_woken : sleep_for_an_hour,
                      .group = group, .delay = state == NOT_DUE ? CREW_HOUR : 0));
    advance(MS);
    await_and_release(group);
}

static void await_in_done(void *future, const crew_outcome *outcome)
{
    (void)outcome;
    expect_ending(*(crew_future **)future, CREW_TASK_CANCELLED);
    count_up(&waits);
}

static void be_the_root(void *awaited)
{
    crew_group *first = SCOPE(.nested = true);
    crew_group *second = shares_a_group ? first : SCOPE(.nested = true);
    for (int turn = 0; turn < 2; turn++) {
        crew_group *group = turn ? second : first;
        if (turn == has_timer_first)
            branch = start(other, TASK(.run = be_the_branch, .group = group));
        else
            start(other, TASK(.run = do_nothing, .done = await_in_done, .arg = awaited,
                              .group = group, .delay = CREW_HOUR));
    }
    await_and_release(first);
    if (!shares_a_group)
        await_and_release(second);
}

static void stop_the_tree(request how, crew_future **awaited)
{
    crew_duration began = elapsed();
    crew_executor *top = create_pool(crew_single());
    crew_group *group = create_group();
    crew_future *root = start(top, TASK(.run = be_the_root, .arg = awaited, .group = group,
                                        .time_limit = how == BY_TIME_LIMIT ? SECOND : 0));
    advance(SECOND);
    if (how == BY_FUTURE)
        crew_future_cancel(root);
    else if (how == BY_GROUP)
        crew_group_cancel(group);
    else if (how == BY_SHUTDOWN)
        expect_ok(crew_shutdown_now(top));
    expect_ending(root, CREW_TASK_CANCELLED);
    expect_time(elapsed() - began, SECOND);
    crew_group_release(group);
    expect_ok(crew_destroy(top));
}

TEST(a_done_may_wait_for_a_sibling_or_a_cousin_or_for_their_children)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    paused = create_pool(crew_single());
    expect_ok(crew_pause(paused));
    for (request how = 0; how < REQUESTS; how++)
        for (state = 0; state < LEAF_STATES; state++)
            for (int variant = 0; variant < 8; variant++) {
                has_timer_first = variant & 1;
                shares_a_group = variant & 2;
                stop_the_tree(how, variant & 4 ? &leaf : &branch);
            }
    assert_int_equal(waits, REQUESTS * LEAF_STATES * 8);
    expect_ok(crew_destroy(paused));
    expect_ok(crew_destroy(other));
    close_pool();
}

/* ---- Wake functions ---- */

static gate woken;

static void start_timer_that_awaits_the_wake(crew_executor *executor, crew_group *group)
{
    start(executor, TASK(.run = do_nothing, .done = wait_in_done, .arg = &woken, .group = group,
                         .delay = CREW_HOUR));
}

static void block_beside_a_nested_timer(void *unused)
{
    (void)unused;
    crew_group *group = SCOPE(.nested = true);
    start_timer_that_awaits_the_wake(other, group);
    crew_on_cancel(count_up, &woken.opened);
    wait_at(&woken);
    await_and_release(group);
}

TEST(every_wake_function_is_called_before_any_done)
{
    other = create_pool(crew_single());
    for (request how = 0; how < REQUESTS; how++) {
        woken = (gate){0};
        open_pool(crew_single());
        crew_group *group = create_group();
        start_timer_that_awaits_the_wake(pool, group);
        crew_task task = {.run = block_beside_a_nested_timer, .group = group};
        crew_future *future = how == BY_TIME_LIMIT ? NULL : start(pool, &task);
        settle();
        if (how == BY_FUTURE)
            crew_future_cancel(future);
        else if (how == BY_SHUTDOWN)
            expect_ok(crew_shutdown_now(pool));
        else if (how == BY_TIME_LIMIT)
            expect_status(crew_invoke_all(pool, &task, 1, SECOND, NULL), CREW_TIMEOUT);
        crew_group_cancel(group);
        crew_group_release(group);
        close_pool();
    }
    expect_ok(crew_destroy(other));
}

static void await_a_new_task(void *executor)
{
    expect_ending(start(executor, TASK(.run = do_nothing)), CREW_TASK_SUCCEEDED);
    count_up(&waits);
}

static void sleep_with_a_wake_that_submits(void *executor)
{
    crew_on_cancel(await_a_new_task, executor);
    sleep_for_an_hour(NULL);
}

TEST(a_wake_function_may_wait_for_a_task_that_needs_the_thread_of_its_run)
{
    for (unsigned depth = 0; depth <= 2; depth++)
        for (int by_limit = 0; by_limit < 2; by_limit++) {
            open_pool(crew_fixed(depth + 1));
            nest lanes = open_nest(pool, depth, 1);
            crew_future *future =
                start(lanes.inner, TASK(.run = sleep_with_a_wake_that_submits, .arg = lanes.inner,
                                        .time_limit = by_limit ? SECOND : 0));
            settle();
            if (!by_limit)
                crew_future_cancel(future);
            expect_ending(future, CREW_TASK_CANCELLED);
            close_nest(&lanes);
            close_pool();
        }
    assert_int_equal(waits, 6);
}

static void sleep_in_a_range(void *executor, size_t begin, size_t end)
{
    (void)begin, (void)end;
    sleep_with_a_wake_that_submits(executor);
    crew_on_cancel(NULL, NULL);
}

static void sleep_on_every_thread(void *executor)
{
    crew_parallel loop = {config_of(executor).max_threads, sleep_in_a_range, executor, .grain = 1};
    expect_ok(crew_parallel_run(executor, &loop));
}

TEST(so_may_those_of_several_pieces_of_one_task)
{
    for (unsigned threads = 2; threads <= 4; threads++) {
        waits = 0;
        open_pool(crew_fixed(threads));
        crew_future *future = start(pool, TASK(.run = sleep_on_every_thread, .arg = pool));
        settle();
        crew_future_cancel(future);
        expect_ending(future, CREW_TASK_CANCELLED);
        close_pool();
        assert_int_equal(waits, threads);
    }
}

static void await_a_death(void *executor)
{
    expect_ending(start(executor, TASK(.run = wait_and_die, .arg = &woken)), CREW_TASK_DIED);
    take_a_second(NULL);
    count_up(&waits);
}

static void sleep_with_a_wake_that_kills(void *executor)
{
    crew_on_cancel(await_a_death, executor);
    sleep_for_an_hour(NULL);
}

static void expect_the_wake_to_be_over(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    expect_range(waits, 1, 1);
}

static void count_death(void *deaths, const crew_task *task, const crew_outcome *outcome)
{
    (void)task;
    if (outcome->ending == CREW_TASK_DIED)
        count_up(deaths);
}

TEST(the_run_outlasts_its_wake_function_even_if_that_task_ends_the_thread)
{
    static latch deaths;
    crew_config config = crew_single();
    config.hooks = (crew_hooks){.after_task = count_death, .context = &deaths};
    open_pool(config);
    open_gate(&woken);
    crew_future *future = start(pool, TASK(.run = sleep_with_a_wake_that_kills, .arg = pool,
                                           .done = expect_the_wake_to_be_over));
    settle();
    crew_future_cancel(future);
    expect_ending(future, CREW_TASK_DIED);
    close_pool();
    assert_int_equal(deaths, 2);
}
