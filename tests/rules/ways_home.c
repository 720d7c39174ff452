/* A task of `pool`, which has one thread, waits for work on another pool. That needs `pool` again,
 * by some other way than a plain wait for a future. */
#include "rules/common.h"

#include <crew/parallel.h>

static crew_executor *away;
static latch returns;
static crew_duration callers_delay, callees_delay;

static void call_away(void *task)
{
    crew_future *future = start(away, task);
    advance(callers_delay);
    expect_ending(future, CREW_TASK_SUCCEEDED);
}

static void call_home(void *unused)
{
    (void)unused;
    expect_ending(start(pool, TASK(.run = count_up, .arg = &returns)), CREW_TASK_SUCCEEDED);
}

static void open_both(size_t capacity_at_home)
{
    open_pool(sized(1, 1, capacity_at_home));
    away = create_pool(crew_single());
    returns = 0;
}

static void close_both(void)
{
    expect_ok(crew_destroy(away));
    close_pool();
}

static void go_away_and_back(crew_run_fn *errand_away, unsigned expected_returns)
{
    for (int order = 0; order < 2; order++) {
        callers_delay = order * SECOND;
        callees_delay = SECOND - callers_delay;
        open_both(100);
        run_on(pool, call_away, TASK(.run = errand_away));
        expect_range(returns, expected_returns, expected_returns);
        close_both();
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
    open_both(100);
    run_on(pool, destroy_a_pool_that_calls_home, NULL);
    expect_range(returns, 2, 2);
    close_both();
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
    open_both(0);
    run_on(pool, destroy_a_pool_with_two_waiters, NULL);
    await_count(&returns, 1);
    close_both();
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
    open_both(0);
    run_on(pool, destroy_a_pool_that_needs_room_at_home, NULL);
    await_count(&returns, 1);
    close_both();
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
    open_both(100);
    run_on(pool, destroy_a_pool_that_follows_a_knot, NULL);
    expect_range(returns, 1, 1);
    close_both();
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
        open_both(100);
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
        close_both();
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
    open_both(100);
    crew_future *timer =
        start(away, TASK(.run = do_nothing, .done = call_home_in_done, .delay = CREW_HOUR));
    start(pool, TASK(.run = await_future, .arg = timer));
    settle();
    expect(crew_future_cancel(timer));
    expect_range(returns, 1, 1);
    close_both();
}

TEST(the_done_of_a_skipped_continuation_passes_the_bound_of_its_waiters_pool)
{
    open_both(0);
    crew_promise *promise;
    crew_future *skipped =
        then_on(future_of_new_promise(&promise), away,
                TASK(.run = do_nothing, .done = post_home_in_done, .needs_success = true));
    start(pool, TASK(.run = await_future, .arg = skipped));
    settle();
    expect(crew_promise_complete(promise, 1, NULL));
    await_count(&returns, 1);
    close_both();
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
    close_both();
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
    open_both(0);
    start(pool, TASK(.run = outlast_a_time_limit, .arg = away));
    settle();
    start(away, TASK(.run = do_nothing, .done = post_home_in_done, .start_within = MS));
    crew_duration began = elapsed();
    await_count(&returns, 1);
    expect_range(elapsed() - began, 0, SECOND + SLACK);
    close_both();
}

TEST(nor_does_a_done_that_a_pause_calls_wait_for_room_in_the_paused_pool)
{
    open_both(1);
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
    close_both();
}

static void destroy_in_done(void *lane, const crew_outcome *outcome)
{
    (void)outcome;
    expect_ok(crew_destroy(lane));
}

TEST(such_a_done_is_not_inside_the_paused_executor)
{
    open_both(100);
    crew_executor *lane = create_lane(pool, 1);
    start(pool, TASK(.run = take_a_second));
    settle();
    crew_future *next = then_on(start(lane, TASK(.run = do_nothing)), away,
                                TASK(.run = do_nothing, .arg = lane, .done = destroy_in_done));
    expect_ok(crew_shutdown(away));
    settle();
    expect_ok(crew_pause(lane));
    expect_ending(next, CREW_TASK_CANCELLED);
    close_both();
}

/* ---- A caller of parallel pieces, and one that is dying ---- */

static latch right_has_begun;

static void let_the_right_be_stolen(void *dies)
{
    await_count(&right_has_begun, 1);
    if (dies)
        end_thread(NULL);
}

static void call_home_later(void *unused)
{
    count_up(&right_has_begun);
    advance(SECOND);
    call_home(unused);
}

static void fork_away(void *dies)
{
    expect_ok(crew_fork_join(away, let_the_right_be_stolen, dies, call_home_later, NULL));
}

static void open_for_forking(void)
{
    open_pool(crew_single());
    away = create_pool(crew_fixed(2));
    returns = right_has_begun = 0;
}

TEST(a_caller_that_has_died_in_a_piece_still_helps_the_others)
{
    open_for_forking();
    expect_ending(start(pool, TASK(.run = fork_away, .arg = &pool)), CREW_TASK_DIED);
    expect_range(returns, 1, 1);
    close_both();
}

static void take_a_second_piece(void *unused)
{
    count_up(&right_has_begun);
    take_a_second(unused);
}

static void die_beside_a_slow_piece(void *unused)
{
    crew_fork_join(away, let_the_right_be_stolen, &pool, take_a_second_piece, unused);
}

static int count_start(void *starts, void **state)
{
    (void)state;
    count_up(starts);
    return 0;
}

TEST(but_starts_no_stand_in_if_they_need_no_help)
{
    latch starts = 0;
    crew_config config = crew_single();
    config.hooks = (crew_hooks){.context = &starts, .thread_start = count_start};
    open_pool(config);
    away = create_pool(crew_fixed(2));
    expect_ending(start(pool, TASK(.run = die_beside_a_slow_piece)), CREW_TASK_DIED);
    settle();
    expect_range(starts, 2, 2); /* the worker and its replacement */
    close_both();
}

static void fork_away_in_done(void *unused, const crew_outcome *outcome)
{
    (void)outcome;
    fork_away(unused);
}

TEST(a_caller_that_is_in_a_done_helps_its_pieces_too)
{
    open_for_forking();
    outcome_of(start(pool, TASK(.run = do_nothing, .done = fork_away_in_done)));
    expect_range(returns, 1, 1);
    close_both();
}

/* Four pieces run at once. One waits in a nested fork, while its sibling needs a task at home. */
static latch pieces_begun, sibling_is_over;
static _Thread_local bool is_in_nested_fork;

static void meet_the_other_pieces(void *unused)
{
    (void)unused;
    count_up(&pieces_begun);
    await_count(&pieces_begun, 4);
}

static void be_slow(void *unused)
{
    meet_the_other_pieces(unused);
    advance(2 * SECOND);
}

static void fork_again(void *unused)
{
    is_in_nested_fork = true;
    expect_ok(crew_fork_join(pool, meet_the_other_pieces, unused, be_slow, unused));
    is_in_nested_fork = false;
}

static void expect_no_nested_fork(void *unused)
{
    (void)unused;
    expect(!is_in_nested_fork);
}

static void check_at_home_later(void *unused)
{
    take_a_second(unused);
    outcome_of(start(pool, TASK(.run = expect_no_nested_fork)));
}

static void be_the_sibling(void *unused)
{
    meet_the_other_pieces(unused);
    call_away(TASK(.run = check_at_home_later));
    count_up(&sibling_is_over);
}

static void outlast_the_sibling(void *unused)
{
    meet_the_other_pieces(unused);
    await_count(&sibling_is_over, 1);
}

static void fork_the_sibling(void *unused)
{
    expect_ok(crew_fork_join(pool, outlast_the_sibling, unused, be_the_sibling, unused));
}

static void fork_four_ways(void *unused)
{
    expect_ok(crew_fork_join(pool, fork_the_sibling, unused, fork_again, unused));
}

TEST(a_nested_fork_runs_nothing_that_only_a_sibling_needs)
{
    open_pool(crew_fixed(4));
    away = create_pool(crew_single());
    run_on(pool, fork_four_ways, NULL);
    close_both();
}

static void die(void *unused)
{
    (void)unused;
    count_up(&returns);
    end_thread(NULL);
}

static void call_home_to_die_twice(void *unused)
{
    (void)unused;
    expect_ending(start(pool, TASK(.run = die, .retries = 1)), CREW_TASK_DIED);
}

static void invoke_away(void *task)
{
    crew_invoke_all(away, task, 1, CREW_FOREVER, NULL);
}

TEST(a_caller_that_has_died_in_a_bulk_call_still_helps)
{
    open_both(100);
    crew_task task = {.run = call_home_to_die_twice};
    expect_ending(start(pool, TASK(.run = invoke_away, .arg = &task)), CREW_TASK_DIED);
    expect_range(returns, 2, 2);
    close_both();
}

static void count_and_die(void *stops, void *state)
{
    (void)state;
    count_up(stops);
    end_thread(NULL);
}

TEST(thread_stop_is_called_once_on_a_stand_in_that_it_ends_a_second_time)
{
    latch stops = 0;
    crew_config config = crew_single();
    config.hooks = (crew_hooks){.context = &stops, .thread_stop = count_and_die};
    open_pool(config);
    away = create_pool(crew_single());
    crew_task task = {.run = call_home_to_die_twice};
    expect_ending(start(pool, TASK(.run = invoke_away, .arg = &task)), CREW_TASK_DIED);
    close_both();
    expect_range(stops, 3, 3); /* the worker, its stand-in and its replacement */
}

static void await_a_timer(void *unused)
{
    (void)unused;
    expect_ending(start(pool, TASK(.run = do_nothing, .delay = SECOND)), CREW_TASK_SUCCEEDED);
}

static void fork_in_done(void *unused, const crew_outcome *outcome)
{
    (void)outcome;
    open_gate(&busy);
    expect_ok(crew_fork_join(away, take_long, unused, await_a_timer, unused));
}

TEST(a_piece_of_a_call_on_the_timer_thread_may_wait_for_a_timer)
{
    open_pool(crew_single());
    away = create_pool(crew_fixed(2));
    occupy(pool, 1);
    expect_ending(start(pool, TASK(.run = do_nothing, .done = fork_in_done, .start_within = MS)),
                  CREW_TASK_EXPIRED);
    close_both();
}

static void count_at_home_in_done(void *unused, const crew_outcome *outcome)
{
    (void)unused, (void)outcome;
    run_on(pool, count_up, &returns);
}

static void follow_the_group(void *group)
{
    then_on(future_of_group(group), away,
            TASK(.run = do_nothing, .done = count_at_home_in_done, .needs_success = true));
}

/* The cancel of the second task ends it, and only then calls a done that needs this thread. */
static void invoke_until_cut_short(void *executor)
{
    crew_group *group = create_group();
    crew_task tasks[] = {{.run = take_a_second},
                         {.run = do_nothing, .group = group, .delay = CREW_HOUR}};
    start(away, TASK(.run = follow_the_group, .arg = group, .delay = MS));
    if (executor == pool)
        expect(crew_invoke_all(pool, tasks, 2, SECOND / 2, NULL) == CREW_TIMEOUT);
    else
        expect_ok(crew_invoke_any(executor, tasks, 2, CREW_FOREVER, NULL, NULL));
    crew_group_release(group);
}

TEST(a_bulk_call_does_not_wait_for_what_its_timeout_has_set_off)
{
    open_pool(crew_single());
    away = create_pool(crew_fixed(2));
    run_on(pool, invoke_until_cut_short, pool);
    await_count(&returns, 1);
    close_both();
}

TEST(nor_for_what_its_winner_has)
{
    open_pool(crew_single());
    away = create_pool(crew_fixed(2));
    run_on(pool, invoke_until_cut_short, away);
    await_count(&returns, 1);
    close_both();
}

static void invoke_in_time(void *executor)
{
    advance(SECOND);
    expect_ok(crew_invoke_all(executor, TASK(.run = count_up, .arg = &returns), 1, SECOND, NULL));
}

static void have_home_invoked(void *unused)
{
    (void)unused;
    run_on(away, invoke_in_time, pool);
}

TEST(a_waiter_runs_what_a_bulk_call_with_a_timeout_needs_from_its_pool)
{
    open_both(100);
    run_on(pool, have_home_invoked, NULL);
    expect_time(elapsed(), SECOND);
    close_both();
}

TEST(two_such_calls_on_each_others_pools_do_not_time_out)
{
    open_both(100);
    expect_ok(crew_post(away, invoke_in_time, pool));
    run_on(pool, invoke_in_time, away);
    await_count(&returns, 2);
    close_both();
}

static void invoke_in_vain(void *unused)
{
    (void)unused;
    advance(SECOND);
    expect(crew_invoke_all(away, TASK(.run = do_nothing), 1, SECOND, NULL) == CREW_TIMEOUT);
    open_gate(&busy);
}

static void wait_at_the_gate(void *unused)
{
    (void)unused;
    wait_at(&busy);
}

static void have_home_wait(void *unused)
{
    run_on(pool, wait_at_the_gate, unused);
}

TEST(but_a_task_with_no_timeout_is_not_run_on_top_of_one)
{
    open_both(100);
    crew_future *caller = start(pool, TASK(.run = invoke_in_vain));
    start(away, TASK(.run = have_home_wait));
    expect_ending(caller, CREW_TASK_SUCCEEDED);
    expect_time(elapsed(), 2 * SECOND);
    close_both();
}
