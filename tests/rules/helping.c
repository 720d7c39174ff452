/* A pool's thread that waits for work in a lane helps with it. The variant is the way to wait. */
#include "rules/common.h"

typedef enum wait_kind { FUTURE, GROUP, BULK, IDLE, DESTROY } wait_kind;

static nest lanes;

static wait_kind kind_of_wait(void)
{
    static const char *const names[] = {"future", "group", "bulk", "idle", "destroy"};
    return (wait_kind)variant_among(names, COUNT_OF(names));
}

/* Runs some marks and a probe in the innermost lane, or for a destroy in a new lane inside it. */
static void submit_behind_and_wait(const char *marks, probe *awaited)
{
    crew_executor *lane = kind_of_wait() == DESTROY ? create_lane(lanes.inner, 1) : lanes.inner;
    crew_task task = *PROBE(awaited);
    for (; *marks; marks++)
        start_mark(lane, *marks, CREW_PRIORITY_NORMAL);
    switch (kind_of_wait()) {
    case FUTURE:
        outcome_of(start(lane, &task));
        break;
    case GROUP:
        task.group = create_group();
        expect_ok(crew_submit(lane, &task, NULL));
        expect_ok(crew_group_wait(task.group, CREW_FOREVER, NULL));
        crew_group_release(task.group);
        break;
    case BULK:
        expect_ok(crew_invoke_all(lane, &task, 1, CREW_FOREVER, NULL));
        break;
    case IDLE:
        expect_ok(crew_submit(lane, &task, NULL));
        expect_ok(crew_wait_idle(lane, CREW_FOREVER));
        break;
    case DESTROY:
        expect_ok(crew_submit(lane, &task, NULL));
        expect_ok(crew_destroy(lane));
        break;
    }
    expect_ended(awaited, CREW_TASK_SUCCEEDED, 1);
}

static void submit_and_wait(probe *awaited)
{
    submit_behind_and_wait("", awaited);
}

static void open_lanes(unsigned threads, unsigned depth, unsigned limit)
{
    open_pool(crew_fixed(threads));
    lanes = open_nest(pool, depth, limit);
}

static void close_lanes(void)
{
    drain();
    close_nest(&lanes);
    close_pool();
}

static void wait_once_all_are_busy(void *finished)
{
    advance(MS);
    submit_and_wait(&(probe){.sleep = 3 * MS});
    count_up(finished);
}

TEST(every_worker_may_wait_for_a_lane_of_its_pool)
{
    for (unsigned threads = 1; threads <= 4; threads++) {
        for (unsigned depth = 1; depth <= 3; depth++) {
            for (unsigned limit = 1; limit <= 2; limit++) {
                latch finished = 0;
                open_lanes(threads, depth, limit);
                post_many(pool, 12, wait_once_all_are_busy, &finished);
                drain();
                assert_int_equal(finished, 12);
                close_lanes();
            }
        }
    }
}

TEST(every_task_of_a_lane_may_wait_for_a_lane_beside_it)
{
    for (unsigned threads = 1; threads <= 3; threads++) {
        latch finished = 0;
        open_lanes(threads, 2, 1);
        nest beside = open_nest(pool, 2, threads);
        post_many(beside.inner, 12, wait_once_all_are_busy, &finished);
        close_nest(&beside);
        assert_int_equal(finished, 12);
        close_lanes();
    }
}

static void pause_and_wait(void *awaited)
{
    expect_ok(crew_pause(pool));
    submit_and_wait(awaited);
    expect_ok(crew_resume(pool));
}

TEST(a_task_of_a_paused_pool_still_helps_the_lane_that_it_waits_for)
{
    open_lanes(1, 2, 1);
    run_on(pool, pause_and_wait, &(probe){0});
    close_lanes();
}

static void wait_behind_two_others(void *arg)
{
    (void)arg;
    submit_behind_and_wait("ab", &(probe){.mark = 'c'});
}

TEST(a_waiter_keeps_the_order_of_a_serial_lane)
{
    for (unsigned depth = 1; depth <= 3; depth++) {
        open_lanes(1, depth, 1);
        run_on(pool, wait_behind_two_others, NULL);
        close_lanes();
    }
    assert_string_equal(traced(), "abcabcabc");
}

static void wait_among_strangers(void *beside)
{
    for (int priority = CREW_PRIORITY_LOW; priority <= CREW_PRIORITY_HIGH; priority++) {
        start_mark(pool, 's', (crew_priority)priority);
        start_mark(beside, 's', (crew_priority)priority);
    }
    submit_and_wait(&(probe){.mark = 'a'});
    trace('w');
}

TEST(a_waiter_runs_nothing_from_the_pool_or_from_a_lane_beside)
{
    open_lanes(1, 2, 1);
    crew_executor *beside = create_lane(pool, 1);
    run_on(pool, wait_among_strangers, beside);
    expect_ok(crew_destroy(beside));
    close_lanes();
    assert_string_equal(traced(), "awssssss");
}

static void wait_beside_an_inner_lane(void *inside)
{
    for (int priority = CREW_PRIORITY_LOW; priority <= CREW_PRIORITY_HIGH; priority++)
        start_mark(inside, 's', (crew_priority)priority);
    start_mark(lanes.inner, 'h', CREW_PRIORITY_HIGH);
    submit_behind_and_wait("a", &(probe){.mark = 'b'});
    trace('w');
}

TEST(a_waiter_runs_nothing_from_a_lane_inside_the_one_that_it_helps)
{
    if (kind_of_wait() >= IDLE)
        skip_because("this wait is for the whole lane");
    open_lanes(1, 1, 1);
    crew_executor *inside = create_lane(lanes.inner, 1);
    run_on(pool, wait_beside_an_inner_lane, inside);
    expect_ok(crew_destroy(inside));
    close_lanes();
    assert_string_equal(traced(), "habwsss");
}

static void wait_and_trace(void *awaited)
{
    submit_and_wait(awaited);
    trace('w');
}

TEST(a_waiter_runs_a_lanes_later_tasks_only_if_it_waits_for_the_whole_lane)
{
    probe awaited = {.mark = 'a', .gate = &busy};
    open_lanes(1, 2, 1);
    start(pool, TASK(.run = wait_and_trace, .arg = &awaited));
    await_count(&busy.arrived, 1);
    start_mark(lanes.inner, 'l', CREW_PRIORITY_NORMAL);
    close_lanes();
    assert_string_equal(traced(), kind_of_wait() == IDLE ? "alw" : "awl");
}

TEST(a_waiter_stays_out_while_any_lane_in_between_is_full)
{
    for (unsigned full = 0; full < 3; full++) {
        for (unsigned limit = 1; limit <= 2; limit++) {
            probe awaited = {0};
            open_pool(crew_fixed(limit + 1));
            lanes = (nest){.inner = pool, .depth = 3};
            for (unsigned i = 0; i < lanes.depth; i++)
                lanes.inner = lanes.lanes[i] = create_lane(lanes.inner, i == full ? limit : 3);
            occupy(lanes.lanes[full], limit);
            start(pool, TASK(.run = wait_and_trace, .arg = &awaited));
            advance(SECOND);
            expect_untouched(&awaited);
            close_lanes();
            expect_ended(&awaited, CREW_TASK_SUCCEEDED, 1);
        }
    }
}

TEST(a_waiter_that_helps_counts_against_the_limit_of_every_lane_in_between)
{
    for (unsigned level = 0; level < 3; level++) {
        probe awaited = {.gate = &busy}, rival = {0};
        open_lanes(2, 3, 1);
        gate other = {0};
        expect_ok(crew_post(pool, wait_at, &other));
        await_count(&other.arrived, 1);
        start(pool, TASK(.run = wait_and_trace, .arg = &awaited));
        await_count(&busy.arrived, 1);
        start(lanes.lanes[level], PROBE(&rival));
        open_gate(&other);
        advance(SECOND);
        expect_untouched(&rival);
        close_lanes();
        expect_ended(&rival, CREW_TASK_SUCCEEDED, 1);
    }
}

/* The thread that leaves the lane goes to an urgent task that blocks, so only the waiter is left.
 */
TEST(a_waiter_that_found_a_lane_full_helps_as_soon_as_there_is_room)
{
    for (unsigned full = 0; full < 2; full++) {
        gate inside = {0};
        open_lanes(2, 2, 1);
        expect_ok(crew_post(lanes.lanes[full], wait_at, &inside));
        await_count(&inside.arrived, 1);
        probe awaited = {0};
        crew_future *waiter = start(pool, TASK(.run = wait_and_trace, .arg = &awaited));
        settle();
        start(pool, TASK(.run = wait_at, .arg = &busy, .priority = CREW_PRIORITY_HIGH));
        open_gate(&inside);
        expect_ok(crew_future_wait(waiter, SLACK, NULL));
        close_lanes();
    }
}
