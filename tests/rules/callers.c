/* A parallel or bulk call whose work needs the caller's pool again, even as the caller dies. */
#include "rules/ways_home.h"

#include <crew/parallel.h>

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
    close_home_and_away();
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
    close_home_and_away();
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
    close_home_and_away();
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
    close_home_and_away();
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
    open_home_and_away(100);
    crew_task task = {.run = call_home_to_die_twice};
    expect_ending(start(pool, TASK(.run = invoke_away, .arg = &task)), CREW_TASK_DIED);
    expect_range(returns, 2, 2);
    close_home_and_away();
}

TEST(thread_stop_is_called_once_on_a_stand_in_that_it_ends_a_second_time)
{
    latch stops = 0;
    crew_config config = crew_single();
    config.hooks = (crew_hooks){.context = &stops, .thread_stop = exit_in_thread_stop};
    open_pool(config);
    away = create_pool(crew_single());
    crew_task task = {.run = call_home_to_die_twice};
    expect_ending(start(pool, TASK(.run = invoke_away, .arg = &task)), CREW_TASK_DIED);
    close_home_and_away();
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
    close_home_and_away();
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
    close_home_and_away();
}

TEST(nor_for_what_its_winner_has)
{
    open_pool(crew_single());
    away = create_pool(crew_fixed(2));
    run_on(pool, invoke_until_cut_short, away);
    await_count(&returns, 1);
    close_home_and_away();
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
    open_home_and_away(100);
    run_on(pool, have_home_invoked, NULL);
    expect_time(elapsed(), SECOND);
    close_home_and_away();
}

TEST(two_such_calls_on_each_others_pools_do_not_time_out)
{
    open_home_and_away(100);
    expect_ok(crew_post(away, invoke_in_time, pool));
    run_on(pool, invoke_in_time, away);
    await_count(&returns, 2);
    close_home_and_away();
}

static void invoke_and_open_the_gate(void *unused)
{
    (void)unused;
    advance(SECOND);
    expect_ok(crew_invoke_all(away, TASK(.run = do_nothing), 1, SECOND, NULL));
    open_gate(&busy);
}

static void have_home_wait(void *unused)
{
    (void)unused;
    run_on(pool, wait_at, &busy);
}

TEST(but_a_task_with_no_timeout_is_not_run_on_top_of_one)
{
    open_home_and_away(100);
    crew_future *caller = start(pool, TASK(.run = invoke_and_open_the_gate));
    start(away, TASK(.run = have_home_wait));
    expect_ending(caller, CREW_TASK_SUCCEEDED);
    expect_time(elapsed(), SECOND);
    close_home_and_away();
}
