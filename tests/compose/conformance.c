/* What every kind of executor does alike. Each runs one task at a time here. */
#include "support/kinds.h"

#include <crew/bulk.h>
#include <crew/continuation.h>
#include <crew/loop.h>
#include <crew/parallel.h>

static void open_plain(void)
{
    open_kind(1, (crew_hooks){0});
}

static void open_occupied(void)
{
    open_plain();
    occupy(pool, 1);
}

TEST(tasks_end_in_their_outcome_and_are_counted)
{
    latch posted = 0;
    probe good = {.failures = 1};
    probe bad = {.failures = 1};
    open_plain();
    expect_ok(crew_post(pool, count_up, &posted));
    expect_ok(crew_try_submit(pool, TASK(.run = count_up, .arg = &posted), 0, NULL));
    assert_ptr_equal(outcome_of(start(pool, PROBE(&good, .retries = 1))).value, &good);
    assert_int_equal(outcome_of(start(pool, PROBE(&bad))).code, PROBE_FAILED);
    expect_status(crew_post(pool, NULL, NULL), CREW_INVALID);
    drain();
    crew_stats stats = stats_of(pool);
    assert_true(stats.accepted == 4 && stats.succeeded == 3 && stats.failed == 1);
    assert_true(stats.failed_runs == 2 && stats.rejected == 0 && posted == 2);
    close_kind();
    expect_ended(&good, CREW_TASK_SUCCEEDED, 2);
}

TEST(hooks_see_each_task_once)
{
    open_kind(1, tracing_hooks());
    occupy(pool, 1);
    crew_future_cancel(start_mark(pool, 'a', CREW_PRIORITY_NORMAL));
    start_mark(pool, 'b', CREW_PRIORITY_NORMAL);
    close_kind();
    assert_string_equal(traced(), "<x><b>T");
}

TEST(tasks_run_by_priority_and_then_in_order)
{
    open_occupied();
    start_mixed_priorities(NULL);
    assert_true(stats_of(pool).active == 1 && stats_of(pool).queued == 6);
    close_kind();
    assert_string_equal(traced(), "abcdef");
}

TEST(waiting_tasks_are_cancelled_at_once_and_running_ones_are_asked)
{
    probe running = {.sleep = CREW_HOUR};
    probe waiting = {0};
    open_plain();
    crew_future *future = start(pool, PROBE(&running));
    await_count(&running.runs, 1);
    assert_true(crew_future_cancel(start(pool, PROBE(&waiting))));
    expect_ended(&waiting, CREW_TASK_CANCELLED, 0);
    assert_int_equal(stats_of(pool).queued, 0);
    assert_false(crew_future_cancel(future));
    expect_ending(future, CREW_TASK_CANCELLED);
    close_kind();
}

TEST(cancelled_tasks_hold_no_memory)
{
    open_occupied();
    expect_flat_memory_cancelling(pool, TASK(.run = do_nothing));
    close_kind();
}

TEST(a_group_is_awaited_and_cancelled)
{
    probe members[3] = {{0}, {.sleep = CREW_HOUR}, {0}};
    crew_outcome outcome;
    open_plain();
    crew_group *group = create_group();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        start(pool, PROBE(&members[i], .group = group));
    expect_status(crew_group_wait(group, SECOND, NULL), CREW_TIMEOUT);
    crew_group_cancel(group);
    expect_ok(crew_group_wait(group, CREW_FOREVER, &outcome));
    assert_int_equal(outcome.ending, CREW_TASK_CANCELLED);
    expect_ended(&members[0], CREW_TASK_SUCCEEDED, 1);
    expect_ended(&members[1], CREW_TASK_CANCELLED, 1);
    crew_group_release(group);
    close_kind();
}

static void wait_for_children(void *arg)
{
    probe member = {.mark = 'm'};
    crew_group *group = create_group();
    start_mark(pool, 'U', CREW_PRIORITY_HIGH);
    outcome_of(start_mark(pool, 'c', CREW_PRIORITY_NORMAL));
    start(pool, PROBE(&member, .group = group, .delay = SECOND));
    expect_ok(crew_group_wait(group, CREW_FOREVER, arg));
    crew_group_release(group);
}

TEST(a_task_runs_the_children_that_it_waits_for)
{
    open_plain();
    run_on(pool, wait_for_children, NULL);
    close_kind();
    assert_string_equal(traced(), "cmU");
}

static void wait_for_own_executor(void *arg)
{
    (void)arg;
    expect_status(crew_wait_idle(pool, CREW_FOREVER), CREW_DEADLOCK);
    expect_status(crew_await_termination(pool, CREW_FOREVER), CREW_DEADLOCK);
    if (kind_under_test() != VIEW)
        expect_status(crew_destroy(pool), CREW_DEADLOCK);
}

TEST(a_task_cannot_wait_for_its_own_executor)
{
    open_plain();
    run_on(pool, wait_for_own_executor, NULL);
    close_kind();
}

TEST(a_death_ends_only_that_task)
{
    if (kind_under_test() == LOOP)
        skip_because("the thread that drains a loop is not the library's to replace");
    probe dies = {.deaths = 2};
    open_occupied();
    start(pool, PROBE(&dies, .retries = 1));
    start_mark(pool, 'a', CREW_PRIORITY_NORMAL);
    drain();
    expect_ended(&dies, CREW_TASK_DIED, 2);
    assert_string_equal(traced(), "a");
    close_kind();
}

TEST(timers_and_series_fire_on_time)
{
    probe timer = {0};
    probe series = {.last_run = 3};
    open_plain();
    crew_future *future = start(pool, PROBE(&timer, .delay = CREW_HOUR));
    start(pool, PROBE(&series, .delay = SECOND, .period = SECOND));
    assert_int_equal(stats_of(pool).scheduled, 2);
    expect_ok(crew_wait_idle(pool, 0));
    assert_true(crew_future_reschedule(future, 5 * SECOND));
    outcome_of(future);
    expect_time(timer.started[0], 5 * SECOND);
    expect_time(series.started[2], 3 * SECOND);
    expect_ended(&series, CREW_TASK_SUCCEEDED, 3);
    close_kind();
}

TEST(limits_apply_on_time_while_the_executor_is_busy)
{
    probe slow = {.sleep = CREW_HOUR};
    probe stale = {0};
    open_plain();
    crew_future *future = start(pool, PROBE(&slow, .time_limit = 2 * SECOND));
    expect_ending(start(pool, PROBE(&stale, .start_within = SECOND)), CREW_TASK_EXPIRED);
    expect_ending(future, CREW_TASK_CANCELLED);
    expect_time(stale.ended, SECOND);
    expect_time(slow.ended, 2 * SECOND);
    close_kind();
}

TEST(a_pause_holds_tasks_until_a_resume_or_a_destroy)
{
    open_occupied();
    for (int round = 0; round < 2; round++) {
        expect_ok(crew_pause(pool));
        crew_future *held = start(pool, TASK(.run = do_nothing));
        open_gate(&busy);
        expect_status(crew_future_wait(held, CREW_HOUR, NULL), CREW_TIMEOUT);
        assert_true(stats_of(pool).paused);
        round == 0 ? expect_ok(crew_resume(pool)) : close_kind();
        expect_ending(held, CREW_TASK_SUCCEEDED);
    }
}

TEST(shutdown_refuses_new_tasks_and_finishes_accepted_ones_and_survivors)
{
    probe queued = {0};
    probe timer = {0};
    probe survivor = {0};
    open_occupied();
    start(pool, PROBE(&queued));
    start(pool, PROBE(&timer, .delay = SECOND));
    start(pool, PROBE(&survivor, .delay = 2 * SECOND, .survives_shutdown = true));
    expect_ok(crew_shutdown(pool));
    expect_status(crew_post(pool, do_nothing, NULL), CREW_SHUT_DOWN);
    expect_status(crew_await_termination(pool, MS), CREW_TIMEOUT);
    assert_true(stats_of(pool).state == CREW_DRAINING && stats_of(pool).rejected == 1);
    open_gate(&busy);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    assert_int_equal(stats_of(pool).state, CREW_TERMINATED);
    expect_ended(&queued, CREW_TASK_SUCCEEDED, 1);
    expect_ended(&timer, CREW_TASK_CANCELLED, 0);
    expect_ended(&survivor, CREW_TASK_SUCCEEDED, 1);
    close_kind();
}

TEST(shutdown_now_cancels_what_waits_and_asks_what_runs)
{
    probe running = {.sleep = CREW_HOUR};
    probe queued = {0};
    probe survivor = {0};
    open_plain();
    start(pool, PROBE(&running));
    start(pool, PROBE(&queued));
    start(pool, PROBE(&survivor, .delay = SECOND, .survives_shutdown = true));
    await_count(&running.runs, 1);
    expect_ok(crew_shutdown_now(pool));
    expect_ended(&queued, CREW_TASK_CANCELLED, 0);
    expect_ended(&survivor, CREW_TASK_CANCELLED, 0);
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    expect_ended(&running, CREW_TASK_CANCELLED, 1);
    close_kind();
}

static void start_probe_late(void *task)
{
    advance(SECOND);
    start_probe(task);
}

TEST(destroy_runs_what_the_remaining_work_submits_and_cancels_timers)
{
    probe late = {0};
    probe series = {0};
    open_plain();
    expect_ok(crew_post(pool, start_probe_late, &late));
    crew_future *future =
        start(pool, PROBE(&series, .delay = 500 * MS, .period = SECOND, .survives_shutdown = true));
    close_kind();
    expect_ended(&late, CREW_TASK_SUCCEEDED, 1);
    expect_ended(&series, CREW_TASK_CANCELLED, 0);
    expect_ending(future, CREW_TASK_CANCELLED);
}

TEST(bulk_calls_continuations_and_forks_work)
{
    probe tasks[3] = {{.failures = 1}, {0}, {0}};
    crew_outcome outcomes[2];
    latch pieces = 0;
    open_plain();
    const crew_task batch[] = {*PROBE(&tasks[0]), *PROBE(&tasks[1])};
    expect_ok(crew_invoke_all(pool, batch, 2, CREW_FOREVER, outcomes));
    assert_true(outcomes[0].code == PROBE_FAILED && outcomes[1].value == &tasks[1]);
    crew_future *first = start(pool, TASK(.run = do_nothing, .delay = SECOND));
    crew_future *next;
    expect_ok(crew_future_then(first, pool, PROBE(&tasks[2]), &next));
    expect_ending(keep(next), CREW_TASK_SUCCEEDED);
    expect_time(tasks[2].started[0], SECOND);
    expect_ok(crew_fork_join(pool, count_up, &pieces, count_up, &pieces));
    assert_int_equal(pieces, 2);
    close_kind();
}

TEST(a_call_meant_for_another_kind_is_unsupported)
{
    crew_config config = crew_single();
    crew_duration now;
    int descriptor;
    crew_status if_pool = kind_under_test() <= VIEW ? CREW_OK : CREW_UNSUPPORTED;
    open_plain();
    expect_status(crew_configure(pool, &config), if_pool);
    expect_status(crew_get_config(pool, &config), if_pool);
    expect_status(crew_prestart(pool), if_pool);
    expect_status(crew_loop_advance(pool, SECOND), CREW_UNSUPPORTED);
    if (kind_under_test() != LOOP) {
        expect_status(crew_loop_run(pool, 0), CREW_UNSUPPORTED);
        expect_status(crew_loop_now(pool, &now), CREW_UNSUPPORTED);
        expect_status(crew_loop_descriptor(pool, &descriptor), CREW_UNSUPPORTED);
    }
    close_kind();
}

TEST(an_idle_executor_never_wakes)
{
    open_plain();
    run_on(pool, do_nothing, NULL);
    start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
    expect_half_an_hour_of_quiet();
    close_kind();
}
