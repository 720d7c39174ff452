/* The calls of crew.h that every kind of executor takes. */
#include "faults/sweep.h"

#include <crew/binding.h>

/* Enough for a queue to need several blocks. */
enum { MANY = 100 };

static void post_many(void)
{
    for (int i = 0; i < MANY; i++)
        attempt_post(pool);
}

static void post_from_both_sides(void)
{
    attempt_inside(post_many);
    attempt_to_occupy(2);
    post_many();
}

TEST(posting)
{
    sweep_kind(post_from_both_sides);
}

static void submit_at_each_priority(void)
{
    crew_future *futures[MANY];
    attempt_to_occupy(2);
    for (int i = 0; i < MANY; i++) {
        const crew_task *task = PROBE(NEW_PROBE(0), .priority = (crew_priority)(i % 3 - 1));
        crew_status status = i % 2 ? crew_submit(pool, task, &futures[i])
                                   : crew_try_submit(pool, task, SECOND, &futures[i]);
        note_submit(task, status, futures[i]);
    }
    open_gate(&busy);
    for (int i = 0; i < MANY; i++)
        expect_fate(futures[i], CREW_TASK_SUCCEEDED);
}

TEST(submitting)
{
    sweep_kind(submit_at_each_priority);
}

static void fail_and_die(void)
{
    crew_future *retried = attempt(pool, PROBE(NEW_PROBE(.failures = 9), .retries = 2));
    expect_fate(retried, CREW_TASK_FAILED);
    if (kind_under_test() == LOOP || kind_under_test() == CUSTOM)
        return; /* replacing their threads is up to the user */
    crew_future *rerun = attempt(pool, PROBE(NEW_PROBE(.deaths = 9), .retries = 2));
    crew_future *behind = attempt(pool, PROBE(NEW_PROBE(0)));
    expect_fate(rerun, CREW_TASK_DIED);
    expect_fate(behind, CREW_TASK_SUCCEEDED);
}

TEST(retrying_and_dying)
{
    sweep_kind(fail_and_die);
}

static int sleep_until_stopped(void *task)
{
    latch woken = 0;
    crew_set_result(crew_thread_state());
    crew_on_cancel(count_up, &woken);
    expect_status(crew_sleep(CREW_FOREVER), CREW_INTERRUPTED);
    await_count(&woken, 1);
    crew_on_cancel(NULL, NULL);
    expect(crew_cancelled());
    return probe_call(task);
}

static void cancel_running_and_waiting(void)
{
    crew_future *futures[6];
    for (size_t i = 0; i < COUNT_OF(futures); i++)
        futures[i] = attempt(pool, TASK(.call = sleep_until_stopped, .done = probe_done,
                                        .arg = NEW_PROBE(.failures = 1)));
    settle();
    for (size_t i = COUNT_OF(futures); i-- > 0;) {
        crew_future_cancel(futures[i]);
        expect_fate(futures[i], CREW_TASK_CANCELLED);
    }
}

TEST(cancelling)
{
    sweep_kind(cancel_running_and_waiting);
}

static int stop_series(void *task)
{
    crew_stop_repeating();
    return probe_call(task);
}

static void use_timers(void)
{
    crew_future *series = attempt(pool, PROBE(NEW_PROBE(.last_run = 3), .period = MS));
    crew_future *brief = attempt(
        pool, TASK(.call = stop_series, .done = probe_done, .arg = NEW_PROBE(0), .period = MS));
    crew_future *moved = attempt(pool, PROBE(NEW_PROBE(0), .delay = CREW_HOUR));
    if (moved) {
        crew_schedule schedule;
        expect(crew_future_reschedule(moved, SECOND));
        expect_ok(crew_future_get_schedule(moved, &schedule));
        expect_range(schedule.remaining, SECOND - SLACK, SECOND);
    }
    expect_fate(series, CREW_TASK_SUCCEEDED);
    expect_fate(brief, CREW_TASK_SUCCEEDED);
    expect_fate(moved, CREW_TASK_SUCCEEDED);
}

TEST(scheduling)
{
    sweep_kind(use_timers);
}

static void let_timers_pile_up(void)
{
    crew_future *futures[20];
    attempt_to_occupy(2);
    for (size_t i = 0; i < COUNT_OF(futures); i++)
        futures[i] = attempt(pool, PROBE(NEW_PROBE(0), .delay = MS));
    advance(5 * MS);
    open_gate(&busy);
    for (size_t i = 0; i < COUNT_OF(futures); i++)
        expect_fate(futures[i], CREW_TASK_SUCCEEDED);
}

TEST(queueing_due_timers)
{
    sweep_kind(let_timers_pile_up);
}

static void exceed_limits(void)
{
    crew_future *slow = attempt(pool, PROBE(NEW_PROBE(.sleep = CREW_HOUR), .time_limit = MS));
    expect_fate(slow, CREW_TASK_CANCELLED);
    expect_ok(crew_pause(pool));
    expect_fate(attempt(pool, PROBE(NEW_PROBE(0), .start_within = MS)), CREW_TASK_EXPIRED);
    expect_ok(crew_resume(pool));
}

TEST(limiting_time)
{
    sweep_kind(exceed_limits);
}

static void wait_for_a_group_and_cancel_it(void)
{
    crew_group *group;
    if (!granted(crew_group_create(&group))) {
        expect(!group);
        return;
    }
    crew_future *members[4];
    for (size_t i = 0; i < COUNT_OF(members); i++)
        members[i] = attempt(pool, PROBE(NEW_PROBE(0), .group = group));
    expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
    for (size_t i = 0; i < COUNT_OF(members); i++)
        expect(!members[i] || is_ready(members[i]));

    crew_future *timer = attempt(pool, PROBE(NEW_PROBE(0), .group = group, .delay = CREW_HOUR));
    crew_group_cancel(group);
    expect_fate(timer, CREW_TASK_CANCELLED);
    expect_fate(attempt(pool, PROBE(NEW_PROBE(0), .group = group)), CREW_TASK_CANCELLED);
    expect_ok(crew_group_outlast(group));
    crew_group_release(group);
}

static void use_groups_from_both_sides(void)
{
    attempt_inside(wait_for_a_group_and_cancel_it);
    wait_for_a_group_and_cancel_it();
}

TEST(grouping)
{
    sweep_kind(use_groups_from_both_sides);
}

static crew_future *held, *surviving_timer;

static void hold_work(void)
{
    expect_ok(crew_pause(pool));
    held = attempt(pool, PROBE(NEW_PROBE(0)));
    post_many();
    surviving_timer =
        attempt(pool, PROBE(NEW_PROBE(0), .delay = SECOND, .survives_shutdown = true));
    attempt(pool, PROBE(NEW_PROBE(0), .period = MS));
}

static void shut_down_and_resume(void)
{
    hold_work();
    expect_ok(crew_shutdown(pool));
    expect_ok(crew_resume(pool));
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    expect_fate(held, CREW_TASK_SUCCEEDED);
    expect_fate(surviving_timer, CREW_TASK_SUCCEEDED);
}

TEST(shutting_down)
{
    sweep_kind(shut_down_and_resume);
}

static void shut_down_now(void)
{
    hold_work();
    expect_ok(crew_shutdown_now(pool));
    expect_ok(crew_await_termination(pool, CREW_FOREVER));
    expect_fate(held, CREW_TASK_CANCELLED);
    expect_fate(surviving_timer, CREW_TASK_CANCELLED);
}

TEST(shutting_down_now)
{
    sweep_kind(shut_down_now);
}

static void destroy_with_work_left(void)
{
    hold_work();
    close_kind();
    pool = NULL;
    expect_fate(held, CREW_TASK_SUCCEEDED);
    expect_fate(surviving_timer, CREW_TASK_CANCELLED);
}

TEST(destroying)
{
    sweep_kind(destroy_with_work_left);
}
