/* Idle workers sleep, and a late pthread_cancel costs no other task. */
#include "rules/common.h"

/* ---- Spinning. Each microsecond of a busy wait counts as parking once. ---- */

/* A spin of about ten microseconds, and the sleeps of the worker and of the test. */
enum { POSTS = 500, PARKINGS_FOR_A_POST = 24 };

TEST(a_light_load_leaves_the_workers_asleep_for_most_of_the_time)
{
    static const int gaps[] = {35, 45, 100, 1000};
    for (unsigned threads = 1; threads <= 4; threads *= 2) {
        for (size_t gap = 0; gap < COUNT_OF(gaps); gap++) {
            open_pool(crew_fixed(threads));
            run_tiny_tasks(pool);
            settle();
            uint64_t before = times_parked();
            for (int i = 0; i < POSTS; i++) {
                expect_ok(crew_post(pool, do_nothing, NULL));
                advance(gaps[gap] * CREW_MICROSECOND);
            }
            expect_range((times_parked() - before) / POSTS, 1, PARKINGS_FOR_A_POST);
            close_pool();
        }
    }
}

TEST(a_worker_is_asleep_within_microseconds_of_its_last_task)
{
    for (unsigned depth = 0; depth <= 1; depth++) {
        open_pool(crew_fixed(2));
        nest lanes = open_nest(pool, depth, 2);
        run_tiny_tasks(lanes.inner);
        settle();
        expect_ok(crew_post(lanes.inner, do_nothing, NULL));
        advance(PARKINGS_FOR_A_POST * CREW_MICROSECOND);
        advance(1); /* lets a step of a spin that was due at that moment happen */
        uint64_t before = times_parked();
        advance(SECOND);
        assert_int_equal(times_parked() - before, 1); /* this thread */
        close_nest(&lanes);
        close_pool();
    }
}

TEST(small_pools_in_turn_are_not_taken_for_a_burst)
{
    for (int i = 0; i < 30; i++) {
        open_pool(crew_single());
        run_on(pool, do_nothing, NULL);
        settle();
        uint64_t before = times_parked();
        advance(SECOND);
        assert_int_equal(times_parked() - before, 1); /* this thread */
        close_pool();
    }
}

TEST(idle_workers_do_not_watch_over_a_busy_one)
{
    open_pool(crew_fixed(3));
    run_tiny_tasks(pool);
    occupy(pool, 1);
    settle();
    uint64_t before = times_parked();
    advance(SECOND);
    assert_int_equal(times_parked() - before, 1); /* this thread */
    close_pool();
}

/* ---- A pthread_cancel that its task never acts on ---- */

static void leave_a_cancel_pending(void *arg)
{
    (void)arg;
    cancel_thread(this_thread());
}

static void reach_a_cancellation_point(void *survivors)
{
    test_cancel();
    count_up(survivors);
}

static void expect_later_tasks_to_survive(bool already_queued)
{
    needs_cancellation();
    for (unsigned depth = 0; depth <= 2; depth++) {
        latch survivors = 0;
        open_pool(crew_single());
        nest lanes = open_nest(pool, depth, 1);
        if (already_queued)
            occupy(pool, 1);
        for (int round = 0; round < 3; round++) {
            if (round == 1)
                start(lanes.inner, TASK(.run = leave_a_cancel_pending));
            else
                expect_ok(crew_post(lanes.inner, leave_a_cancel_pending, NULL));
            if (!already_queued)
                settle();
            post_many(lanes.inner, 10, reach_a_cancellation_point, &survivors);
            post_many(pool, 10, reach_a_cancellation_point, &survivors);
        }
        drain();
        assert_int_equal(survivors, 60);
        assert_int_equal(stats_of(lanes.inner).died, 0);
        close_nest(&lanes);
        close_pool();
    }
}

TEST(a_pending_cancel_spares_the_tasks_that_are_queued_behind)
{
    expect_later_tasks_to_survive(true);
}

TEST(a_pending_cancel_spares_the_tasks_that_come_later)
{
    expect_later_tasks_to_survive(false);
}

TEST(a_cancel_from_another_thread_spares_the_task_that_returned_and_its_continuation)
{
    needs_cancellation();
    probe overdue = {.gate = &busy};
    latch survivors = 0;
    open_pool(crew_single());
    crew_future *next = then(start(pool, PROBE(&overdue)),
                             TASK(.run = reach_a_cancellation_point, .arg = &survivors));
    await_count(&busy.arrived, 1);
    cancel_thread(overdue.thread);
    open_gate(&busy);
    expect_ending(next, CREW_TASK_SUCCEEDED);
    expect_ended(&overdue, CREW_TASK_SUCCEEDED, 1);
    assert_int_equal(survivors, 1);
    close_pool();
}
