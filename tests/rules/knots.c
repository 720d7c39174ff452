/* Executors whose threads are all used up by tasks that wait for each other's queued tasks. */
#include "rules/knots.h"

#include <crew/custom.h>

crew_executor *other;
latch served;

void call_over(void *executor)
{
    wait_at(&busy);
    expect_ending(start(executor, TASK(.run = count_up, .arg = &served)), CREW_TASK_SUCCEEDED);
}

static void cross_calls(crew_executor *first, crew_executor *second, unsigned each)
{
    post_many(first, each, call_over, second);
    post_many(second, each, call_over, first);
    settle();
    open_gate(&busy);
    await_count(&served, 2 * each);
}

void close_both(void)
{
    drain();
    expect_ok(crew_destroy(other));
    close_pool();
}

TEST(two_pools_that_call_each_other_finish_on_the_threads_that_they_have)
{
    open_pool(crew_fixed(3));
    other = create_pool(crew_fixed(2));
    cross_calls(pool, other, 20);
    expect(stats_of(pool).largest_threads == 3 && stats_of(other).largest_threads == 2);
    close_both();
}

TEST(so_does_a_pool_that_grows_only_when_it_is_full)
{
    crew_config config = sized(1, 4, 100);
    config.growth = CREW_GROW_WHEN_FULL;
    open_pool(config);
    other = create_pool(config);
    cross_calls(pool, other, 5);
    close_both();
}

TEST(so_do_two_lanes_of_one_pool_that_are_not_serial)
{
    open_pool(crew_fixed(4));
    crew_executor *lane = create_lane(pool, 2);
    other = create_lane(pool, 2);
    cross_calls(lane, other, 5);
    expect_ok(crew_destroy(lane));
    close_both();
}

TEST(so_does_a_ring_of_pools)
{
    crew_executor *ring[5];
    for (size_t i = 0; i < COUNT_OF(ring); i++)
        ring[i] = create_pool(crew_single());
    for (size_t i = 0; i < COUNT_OF(ring); i++)
        post_many(ring[i], 3, call_over, ring[(i + 1) % COUNT_OF(ring)]);
    settle();
    open_gate(&busy);
    await_count(&served, 3 * COUNT_OF(ring));
    for (size_t i = 0; i < COUNT_OF(ring); i++)
        expect_ok(crew_destroy(ring[i]));
}

static gate third_task;

TEST(nothing_unrelated_is_run_while_some_thread_may_yet_come_free)
{
    open_pool(crew_single());
    other = create_pool(crew_fixed(2));
    expect_ok(crew_post(other, wait_at, &third_task));
    expect_ok(crew_post(other, call_over, pool));
    expect_ok(crew_post(pool, call_over, other));
    settle();
    open_gate(&busy);
    expect_half_an_hour_of_quiet();
    expect_range(served, 0, 0);
    open_gate(&third_task);
    await_count(&served, 2);
    close_both();
}

TEST(lowering_the_maximum_ties_no_lasting_knot)
{
    open_pool(crew_fixed(2));
    other = create_pool(crew_single());
    expect_ok(crew_post(pool, wait_at, &third_task));
    expect_ok(crew_post(pool, call_over, other));
    expect_ok(crew_post(other, call_over, pool));
    settle();
    open_gate(&busy);
    settle();
    crew_config config = crew_fixed(1);
    expect_ok(crew_configure(pool, &config));
    open_gate(&third_task);
    await_count(&served, 2);
    close_both();
}

TEST(nor_does_the_exit_of_an_idle_thread_that_the_pool_will_not_replace)
{
    crew_config config = sized(1, 2, 1);
    config.growth = CREW_GROW_WHEN_FULL;
    config.keep_alive = SECOND;
    open_pool(config);
    other = create_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    expect_ok(crew_pause(lane));
    expect_ok(crew_post(pool, call_over, other));
    post_many(pool, 2, do_nothing, NULL);
    expect_ok(crew_post(other, call_over, lane));
    settle();
    expect_range(stats_of(pool).threads, 2, 2);
    open_gate(&busy);
    advance(2 * SECOND);
    expect_ok(crew_resume(lane));
    await_count(&served, 2);
    expect_ok(crew_destroy(lane));
    close_both();
}

static crew_future *caller, *follower;

static void await_the_caller(void *unused)
{
    (void)unused;
    expect_ending(caller, CREW_TASK_SUCCEEDED);
}

static void await_the_follower(void *unused)
{
    (void)unused;
    wait_at(&third_task);
    expect_ending(follower, CREW_TASK_SUCCEEDED);
}

static void open_both_gates(bool caller_first)
{
    settle();
    open_gate(caller_first ? &busy : &third_task);
    settle();
    open_gate(caller_first ? &third_task : &busy);
    expect_ok(crew_wait_idle(other, CREW_FOREVER));
    expect_ending(follower, CREW_TASK_SUCCEEDED);
}

/* The caller's thread could run the follower, which would then wait for the task beneath it. The
 * posted task is over by then, and must not count. */
static void tie_a_knot_with_one_safe_way_out(crew_executor *third, crew_future **future)
{
    for (int order = 0; order < 2; order++) {
        busy = third_task = (gate){0};
        expect_ok(crew_post(other, do_nothing, NULL));
        expect_ok(crew_wait_idle(other, CREW_FOREVER));
        caller = start(pool, TASK(.run = call_over, .arg = other));
        follower = start(pool, TASK(.run = await_the_caller));
        expect_ok(crew_submit(third, TASK(.run = await_the_follower), future));
        open_both_gates(order);
        crew_future_release(future ? *future : NULL);
    }
}

TEST(a_knot_is_untied_on_top_of_a_task_that_nothing_can_wait_for)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    tie_a_knot_with_one_safe_way_out(other, NULL);
    close_both();
}

TEST(or_else_with_a_child_rather_than_a_task_from_outside)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    crew_executor *lane = create_lane(other, 1);
    crew_future *future;
    tie_a_knot_with_one_safe_way_out(lane, &future);
    expect_ok(crew_destroy(lane));
    close_both();
}

static void call_over_from_a_task_of_the_pool(void *executor)
{
    run_on(pool, call_over, executor);
}

static void await_a_caller_in(void *lane)
{
    caller = start(lane, TASK(.run = call_over_from_a_task_of_the_pool, .arg = other));
    expect_ending(caller, CREW_TASK_SUCCEEDED);
}

TEST(a_task_that_lies_beneath_others_on_its_thread_counts_too)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    crew_executor *wide = create_lane(pool, 2);
    crew_executor *serial = create_lane(other, 1);
    for (int order = 0; order < 2; order++) {
        busy = third_task = (gate){0};
        expect_ok(crew_post(pool, await_a_caller_in, wide));
        await_count(&busy.arrived, 1);
        follower = start(wide, TASK(.run = await_the_caller));
        start(serial, TASK(.run = await_the_follower));
        open_both_gates(order);
    }
    expect_ok(crew_destroy(wide));
    expect_ok(crew_destroy(serial));
    close_both();
}

static void flood_the_pool(void *unused)
{
    (void)unused;
    post_many(pool, 50, count_up, &served);
}

static void await_a_flood(void *unused)
{
    (void)unused;
    run_on(other, flood_the_pool, NULL);
}

TEST(a_task_that_a_full_pool_waits_for_passes_its_bound)
{
    open_pool(sized(1, 1, 2));
    other = create_pool(crew_single());
    run_on(pool, await_a_flood, NULL);
    await_count(&served, 50);
    close_both();
}

TEST(but_is_held_to_it_while_a_thread_of_that_pool_may_come_free)
{
    open_pool(sized(2, 2, 2));
    other = create_pool(crew_single());
    occupy(pool, 1);
    expect_ok(crew_post(pool, await_a_flood, NULL));
    advance(SECOND);
    expect_range(stats_of(pool).queued, 2, 2);
    open_gate(&busy);
    await_count(&served, 50);
    close_both();
}

TEST(a_task_in_a_paused_lane_stays_there_and_holds_up_no_other)
{
    open_pool(crew_single());
    other = create_pool(crew_fixed(2));
    crew_executor *paused = create_lane(pool, 1);
    expect_ok(crew_pause(paused));
    expect_ok(crew_post(other, call_over, paused));
    expect_ok(crew_post(other, call_over, pool));
    expect_ok(crew_post(pool, call_over, other));
    settle();
    open_gate(&busy);
    advance(SECOND);
    expect_range(served, 2, 2);
    expect_ok(crew_resume(paused));
    await_count(&served, 3);
    expect_ok(crew_destroy(paused));
    close_both();
}

static void call_home_late(void *unused)
{
    (void)unused;
    advance(2 * SECOND);
    call_over(pool);
}

static void invoke_with_a_timeout(void *unused)
{
    (void)unused;
    expect_status(crew_invoke_all(other, TASK(.run = call_home_late), 1, SECOND, NULL),
                  CREW_TIMEOUT);
}

TEST(a_bulk_call_that_has_timed_out_helps_the_tasks_that_are_still_running)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    open_gate(&busy);
    run_on(pool, invoke_with_a_timeout, NULL);
    expect_range(served, 1, 1);
    close_both();
}

static void invoke_without_room(void *unused)
{
    (void)unused;
    const crew_task tasks[] = {{.run = call_over, .arg = pool}, {.run = do_nothing}};
    expect_status(crew_invoke_all(other, tasks, COUNT_OF(tasks), SECOND, NULL), CREW_TIMEOUT);
}

TEST(so_does_one_that_has_timed_out_waiting_for_room)
{
    open_pool(crew_single());
    other = create_pool(sized(1, 1, 0));
    open_gate(&busy);
    run_on(pool, invoke_without_room, NULL);
    expect_range(served, 1, 1);
    close_both();
}

static void race_with_a_timeout(void *unused)
{
    (void)unused;
    const crew_task tasks[] = {{.run = call_home_late}, {.run = take_a_second}};
    expect_ok(crew_invoke_any(other, tasks, COUNT_OF(tasks), 5 * SECOND, NULL, NULL));
}

TEST(and_one_that_has_its_winner_in_time)
{
    open_pool(crew_single());
    other = create_pool(crew_fixed(2));
    open_gate(&busy);
    run_on(pool, race_with_a_timeout, NULL);
    expect_time(elapsed(), 2 * SECOND);
    close_both();
}

/* It is backing off for the second time when a second has passed. */
static int call_home_on_the_third_run(void *runs)
{
    count_up(runs);
    if (*(latch *)runs == 3) {
        call_over(pool);
        return 0;
    }
    advance(100 * MS);
    return 1;
}

static void await_a_retry_and_another(void *runs)
{
    const crew_task tasks[] = {
        {.call = call_home_on_the_third_run, .arg = runs, .retries = 2, .backoff = 400 * MS},
        {.run = take_a_second}};
    expect_ok(crew_invoke_all(other, tasks, COUNT_OF(tasks), CREW_FOREVER, NULL));
}

TEST(a_task_that_the_waiter_has_seen_backing_off_is_still_helped)
{
    open_pool(crew_single());
    other = create_pool(crew_fixed(2));
    open_gate(&busy);
    latch runs = 0;
    run_on(pool, await_a_retry_and_another, &runs);
    expect_range(served, 1, 1);
    close_both();
}

static crew_duration pauses[2];

static void await_service(void *unused)
{
    (void)unused;
    await_count(&served, 1);
}

/* Its first task calls home, or goes down another level. The second cannot end before that call. */
static void await_a_pair(void *levels)
{
    unsigned level = --*(unsigned *)levels;
    bool is_last = level == 0;
    const crew_task tasks[] = {
        {.run = is_last ? call_over : await_a_pair, .arg = is_last ? pool : levels},
        {.run = await_service}};
    crew_future *both = ALL(start(other, &tasks[0]), start(other, &tasks[1]));
    advance(pauses[level]);
    expect_ending(both, CREW_TASK_SUCCEEDED);
}

TEST(a_waiter_helps_each_of_several_tasks_and_not_only_the_newest)
{
    open_pool(crew_single());
    other = create_pool(crew_fixed(4));
    for (unsigned last = 0; last < 3; last++) { /* which of the three waits begins last */
        unsigned levels = 2;
        served = 0;
        busy = (gate){0};
        for (unsigned level = 0; level < 2; level++)
            pauses[level] = level == last ? 2 * SECOND : MS;
        crew_future *top = start(pool, TASK(.run = await_a_pair, .arg = &levels));
        advance(SECOND);
        open_gate(&busy);
        expect_ending(top, CREW_TASK_SUCCEEDED);
    }
    close_both();
}

static crew_future *middle;

static void await_the_middle(void *unused)
{
    (void)unused;
    advance(MS);
    expect_ending(middle, CREW_TASK_SUCCEEDED);
}

static void call_home_by_a_child(void *unused)
{
    (void)unused;
    run_on(other, call_over, pool);
}

static void await_both(void *futures)
{
    crew_future **both = futures;
    outcome_of(ALL(both[0], both[1]));
}

TEST(even_one_in_the_middle_of_another_threads_stack)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    crew_executor *third = create_pool(crew_single());
    expect_ok(crew_post(other, await_the_middle, NULL));
    middle = start(other, TASK(.run = call_home_by_a_child));
    open_gate(&busy);
    run_on(pool, await_both, (crew_future *[]){middle, start(third, TASK(.run = await_service))});
    expect_ok(crew_destroy(third));
    close_both();
}

static void have_the_middle_awaited_at_home(void *unused)
{
    (void)unused;
    wait_at(&busy);
    run_on(pool, await_the_middle, NULL);
}

TEST(but_not_one_that_only_a_cancelled_continuation_needed)
{
    open_pool(crew_single());
    other = create_pool(crew_fixed(2));
    crew_future *previous = start(other, TASK(.run = have_the_middle_awaited_at_home));
    crew_future *both[] = {then_on(previous, other, TASK(.run = do_nothing)),
                           start(other, TASK(.run = take_a_second))};
    middle = start(pool, TASK(.run = await_both, .arg = both));
    settle();
    expect(crew_future_cancel(both[0]));
    settle();
    open_gate(&busy);
    expect_ending(previous, CREW_TASK_SUCCEEDED);
    close_both();
}

/* ---- A user-defined executor that has no second thread ---- */

static void call_over_later(void *executor)
{
    advance(SECOND);
    expect_ending(start(executor, TASK(.run = count_up, .arg = &served)), CREW_TASK_SUCCEEDED);
}

static thread *only_thread;

static int start_one_thread(void *unused, crew_run_fn *run, void *arg)
{
    (void)unused;
    static atomic_bool has_started;
    if (atomic_exchange(&has_started, true))
        return 1;
    only_thread = spawn(run, arg);
    return 0;
}

static void knot_with_custom(crew_custom_config config)
{
    open_pool(crew_single());
    expect_ok(crew_custom_create(&config, &other));
    expect_ok(crew_pause(other));
    expect_ok(crew_post(other, call_over_later, pool));
    expect_ok(crew_post(pool, call_over_later, other));
    advance(2 * SECOND);
    expect_ok(crew_resume(other));
    await_count(&served, 2);
    close_both();
}

TEST(a_knot_is_untied_once_execute_has_refused_another_run)
{
    knot_with_custom((crew_custom_config){.execute = start_one_thread});
    join(only_thread);
}

TEST(or_has_called_it_on_the_thread_of_the_first)
{
    knot_with_custom((crew_custom_config){.execute = run_on_the_spot});
}

static int post_to_host(void *host, crew_run_fn *run, void *arg)
{
    return crew_post(host, run, arg) != CREW_OK;
}

TEST(or_has_queued_it_behind_the_first_for_a_second)
{
    crew_executor *host = create_pool(crew_single());
    knot_with_custom((crew_custom_config){.execute = post_to_host, .context = host});
    expect_time(elapsed(), 4 * SECOND);
    expect_ok(crew_destroy(host));
}

TEST(even_if_it_was_asked_only_after_all_had_parked)
{
    open_pool(crew_single());
    crew_executor *host = create_pool(crew_single());
    expect_ok(crew_custom_create(&(crew_custom_config){.execute = post_to_host, .context = host},
                                 &other));
    expect_ok(crew_post(other, call_over_later, pool));
    expect_ok(crew_post(pool, call_over_later, other));
    settle();
    expect_ok(crew_pause(other));
    advance(5 * SECOND);
    expect_ok(crew_resume(other));
    await_count(&served, 2);
    close_both();
    expect_ok(crew_destroy(host));
}
