/* A task of `pool`, which has one thread, waits for work on another pool. That needs `pool` again,
 * by some other way than a plain wait for a future. */
#include "rules/ways_home.h"

crew_executor *away;
latch returns;
static crew_duration callers_delay, callees_delay;

void call_away(void *task)
{
    crew_future *future = start(away, task);
    advance(callers_delay);
    expect_ending(future, CREW_TASK_SUCCEEDED);
}

void call_home(void *unused)
{
    (void)unused;
    expect_ending(start(pool, TASK(.run = count_up, .arg = &returns)), CREW_TASK_SUCCEEDED);
}

void open_home_and_away(size_t capacity_at_home)
{
    open_pool(sized(1, 1, capacity_at_home));
    away = create_pool(crew_single());
    returns = 0;
}

void close_home_and_away(void)
{
    expect_ok(crew_destroy(away));
    close_pool();
}

static void go_away_and_back(crew_run_fn *errand_away, unsigned expected_returns)
{
    for (int order = 0; order < 2; order++) {
        callers_delay = order * SECOND;
        callees_delay = SECOND - callers_delay;
        open_home_and_away(100);
        run_on(pool, call_away, TASK(.run = errand_away));
        expect_range(returns, expected_returns, expected_returns);
        close_home_and_away();
    }
}

/* ---- A wait for a whole executor ---- */

static crew_executor *fill_a_lane_at_home(void)
{
    advance(callees_delay);
    crew_executor *lane = create_lane(pool, 1);
    post_many(lane, 3, count_up, &returns);
    return lane;
}

static void destroy_a_lane_at_home(void *unused)
{
    (void)unused;
    expect_ok(crew_destroy(fill_a_lane_at_home()));
}

TEST(the_waiter_runs_a_lane_that_is_being_destroyed)
{
    go_away_and_back(destroy_a_lane_at_home, 3);
}

static void await_lanes_in_a_lane_at_home(void *unused)
{
    (void)unused;
    crew_executor *outer = fill_a_lane_at_home();
    crew_executor *inner = create_lane(outer, 2);
    post_many(inner, 2, count_up, &returns);
    expect_ok(crew_wait_idle(outer, CREW_FOREVER));
    post_many(inner, 2, count_up, &returns);
    expect_ok(crew_destroy(inner));
    expect_ok(crew_destroy(outer));
}

TEST(or_that_is_awaited_with_the_lanes_inside_it)
{
    go_away_and_back(await_lanes_in_a_lane_at_home, 7);
}

static int fail_twice(void *unused)
{
    (void)unused;
    count_up(&returns);
    return returns < 3;
}

static void await_a_lane_that_comes_and_goes(void *unused)
{
    (void)unused;
    advance(callees_delay);
    crew_lane_config config = crew_limited(1);
    config.rate = 1;
    crew_executor *lane = create_lane_with(pool, config);
    start(lane, TASK(.call = fail_twice, .retries = 2, .backoff = 600 * MS));
    expect_ok(crew_destroy(lane));
}

TEST(it_comes_back_for_a_lanes_retries_and_tokens)
{
    go_away_and_back(await_a_lane_that_comes_and_goes, 3);
}

static void destroy_a_pool_that_follows_home(void *unused)
{
    (void)unused;
    advance(callees_delay);
    crew_executor *third = create_pool(crew_single());
    const crew_task task = {.run = count_up, .arg = &returns};
    then_on(start(pool, &task), third, &task);
    expect_ok(crew_destroy(third));
}

TEST(it_runs_what_the_continuations_of_a_destroyed_executor_follow)
{
    go_away_and_back(destroy_a_pool_that_follows_home, 2);
}

static void complete_after_calling_home(void *promise)
{
    advance(SECOND);
    call_home(NULL);
    expect(crew_promise_complete(promise, 0, NULL));
}

static void await_future(void *future)
{
    outcome_of(future);
}

static void destroy_a_pool_that_calls_home(void *unused)
{
    (void)unused;
    crew_executor *third = create_pool(crew_single());
    crew_promise *promise;
    crew_future *slow =
        start(away, TASK(.run = await_future, .arg = future_of_new_promise(&promise)));
    then_on(slow, third, TASK(.run = count_up, .arg = &returns));
    start(third, TASK(.run = complete_after_calling_home, .arg = promise));
    expect_ok(crew_destroy(third));
}

TEST(and_meanwhile_what_that_executors_own_tasks_wait_for)
{
    open_home_and_away(100);
    run_on(pool, destroy_a_pool_that_calls_home, NULL);
    expect_range(returns, 2, 2);
    close_home_and_away();
}

static void await_a_slow_task_away(void *unused)
{
    (void)unused;
    outcome_of(start(away, TASK(.run = take_a_second)));
}

static void post_home(void *promise)
{
    advance(MS);
    expect_ok(crew_post(pool, count_up, &returns));
    crew_promise_complete(promise, 0, NULL);
}

static void destroy_a_pool_with_two_waiters(void *unused)
{
    (void)unused;
    crew_executor *third = create_pool(crew_fixed(2));
    start(third, TASK(.run = await_a_slow_task_away));
    start(third, TASK(.run = post_home));
    expect_ok(crew_destroy(third));
}

TEST(a_knot_is_seen_once_the_waiters_other_obstacles_have_gone)
{
    open_home_and_away(0);
    run_on(pool, destroy_a_pool_with_two_waiters, NULL);
    await_count(&returns, 1);
    close_home_and_away();
}

static void destroy_a_pool_that_needs_room_at_home(void *unused)
{
    (void)unused;
    crew_executor *third = create_pool(crew_single());
    crew_promise *promise;
    crew_future *slow =
        start(away, TASK(.run = await_future, .arg = future_of_new_promise(&promise)));
    then_on(slow, third, TASK(.run = do_nothing));
    start(third, TASK(.run = post_home, .arg = promise));
    expect_ok(crew_destroy(third));
}

TEST(and_though_the_executors_continuation_follows_a_task_outside_it)
{
    open_home_and_away(0);
    run_on(pool, destroy_a_pool_that_needs_room_at_home, NULL);
    await_count(&returns, 1);
    close_home_and_away();
}

static void complete(void *promise)
{
    expect(crew_promise_complete(promise, 0, NULL));
}

static void call_home_in_a_second(void *unused)
{
    take_a_second(unused);
    call_home(unused);
}

static void await_a_promise_elsewhere(void *future)
{
    crew_executor *fourth = create_pool(crew_single());
    outcome_of(start(fourth, TASK(.run = await_future, .arg = future)));
    expect_ok(crew_destroy(fourth));
}

static void destroy_a_pool_that_follows_a_knot(void *unused)
{
    (void)unused;
    crew_executor *third = create_pool(crew_single());
    crew_promise *promise;
    start(third, TASK(.run = await_a_promise_elsewhere, .arg = future_of_new_promise(&promise)));
    start(away, TASK(.run = call_home_in_a_second));
    then_on(start(away, TASK(.run = complete, .arg = promise)), third, TASK(.run = do_nothing));
    expect_ok(crew_destroy(third));
}

TEST(or_the_knot_is_behind_that_continuation_and_not_the_executors_task)
{
    open_home_and_away(100);
    run_on(pool, destroy_a_pool_that_follows_a_knot, NULL);
    expect_range(returns, 1, 1);
    close_home_and_away();
}

static void destroy_a_lane_of(void *executor)
{
    wait_at(&busy);
    crew_executor *lane = create_lane(executor, 1);
    post_many(lane, 2, count_up, &returns);
    expect_ok(crew_destroy(lane));
}

TEST(a_knot_of_waits_for_each_others_lanes_is_untied)
{
    for (int are_awaitable = 0; are_awaitable < 2; are_awaitable++) {
        open_home_and_away(100);
        busy = (gate){0};
        crew_executor *both[] = {pool, away};
        for (size_t i = 0; i < 2; i++) {
            const crew_task task = {.run = destroy_a_lane_of, .arg = both[1 - i]};
            if (are_awaitable)
                start(both[i], &task);
            else
                expect_ok(crew_submit(both[i], &task, NULL));
        }
        settle();
        open_gate(&busy);
        expect_ok(crew_wait_all_idle(both, 2, CREW_FOREVER));
        expect_range(returns, 4, 4);
        close_home_and_away();
    }
}

/* ---- The done of a task that has never been queued, and ends on another thread ---- */

static void call_home_in_done(void *unused, const crew_outcome *outcome)
{
    (void)outcome;
    call_home(unused);
}

static void post_home_in_done(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    expect_ok(crew_post(pool, count_up, &returns));
}

TEST(the_waiter_runs_what_the_done_of_a_cancelled_timer_waits_for)
{
    open_home_and_away(100);
    crew_future *timer =
        start(away, TASK(.run = do_nothing, .done = call_home_in_done, .delay = CREW_HOUR));
    start(pool, TASK(.run = await_future, .arg = timer));
    settle();
    expect(crew_future_cancel(timer));
    expect_range(returns, 1, 1);
    close_home_and_away();
}

TEST(the_done_of_a_skipped_continuation_passes_the_bound_of_its_waiters_pool)
{
    open_home_and_away(0);
    crew_promise *promise;
    crew_future *skipped =
        then_on(future_of_new_promise(&promise), away,
                TASK(.run = do_nothing, .done = post_home_in_done, .needs_success = true));
    start(pool, TASK(.run = await_future, .arg = skipped));
    settle();
    expect(crew_promise_complete(promise, 1, NULL));
    await_count(&returns, 1);
    close_home_and_away();
}

static void discard_and_post_home(void *unused, const crew_outcome *outcome)
{
    expect_ok(crew_post(away, do_nothing, NULL));
    post_home_in_done(unused, outcome);
}

TEST(so_does_one_that_has_put_off_the_ending_that_the_waiter_needs)
{
    open_pool(sized(1, 1, 0));
    crew_config config = sized(1, 1, 1);
    config.overflow = CREW_OVERFLOW_DISCARD_OLDEST;
    away = create_pool(config);
    occupy(away, 1);
    start(pool, TASK(.run = await_future, .arg = start(away, TASK(.run = do_nothing))));
    settle();
    crew_executor *third = create_pool(crew_single());
    outcome_of(start(third, TASK(.run = do_nothing, .done = discard_and_post_home)));
    expect_ok(crew_destroy(third));
    await_count(&returns, 1);
    open_gate(&busy);
    close_home_and_away();
}

static void sleep_until_stopped(void *unused)
{
    (void)unused;
    assert_int_equal(crew_sleep(CREW_FOREVER), CREW_INTERRUPTED);
}

static void outlast_a_time_limit(void *executor)
{
    crew_future *sleeper = start(executor, TASK(.run = sleep_until_stopped, .time_limit = SECOND));
    expect_ok(crew_future_wait(sleeper, CREW_HOUR, NULL));
}

TEST(a_timer_thread_does_not_wait_for_room_that_its_own_timers_would_make)
{
    open_home_and_away(0);
    start(pool, TASK(.run = outlast_a_time_limit, .arg = away));
    settle();
    start(away, TASK(.run = do_nothing, .done = post_home_in_done, .start_within = MS));
    crew_duration began = elapsed();
    await_count(&returns, 1);
    expect_range(elapsed() - began, 0, SECOND + SLACK);
    close_home_and_away();
}

TEST(nor_does_a_done_that_a_pause_calls_wait_for_room_in_the_paused_pool)
{
    open_home_and_away(1);
    occupy(pool, 1);
    crew_future *queued = start(pool, TASK(.run = do_nothing));
    crew_future *next = then_on(queued, away, TASK(.run = do_nothing, .done = post_home_in_done));
    expect_ok(crew_shutdown(away));
    settle();
    expect_ok(crew_pause(pool));
    expect_ending(next, CREW_TASK_CANCELLED);
    expect_ok(crew_resume(pool));
    drain();
    expect_range(returns, 1, 1);
    close_home_and_away();
}

static void destroy_in_done(void *lane, const crew_outcome *outcome)
{
    (void)outcome;
    expect_ok(crew_destroy(lane));
}

TEST(such_a_done_is_not_inside_the_paused_executor)
{
    open_home_and_away(100);
    crew_executor *lane = create_lane(pool, 1);
    start(pool, TASK(.run = take_a_second));
    settle();
    crew_future *next = then_on(start(lane, TASK(.run = do_nothing)), away,
                                TASK(.run = do_nothing, .arg = lane, .done = destroy_in_done));
    expect_ok(crew_shutdown(away));
    settle();
    expect_ok(crew_pause(lane));
    expect_ending(next, CREW_TASK_CANCELLED);
    close_home_and_away();
}
