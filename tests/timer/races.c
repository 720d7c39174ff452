/* Calls made at the very moment that a timer fires.
 *
 * The virtual clock wakes the test and the library together, and they race from there. Rounds aim
 * a little before, at and after the deadline, so that each side wins some of them.
 */
#include "support/fixture.h"

enum { ROUNDS = 300 };

#define DELAY (10 * MS)

static unsigned wins;

static void advance_to_about(crew_duration deadline, int round)
{
    const crew_duration offsets[] = {-MS, -1, 0, 0, 0, 1, CREW_MICROSECOND, MS};
    advance_to(deadline + offsets[round % (int)COUNT_OF(offsets)]);
}

/* Opens a pool, submits the task, and returns about DELAY later. */
static crew_future *start_race(const crew_task *task, int round)
{
    open_pool(sized(round % 3 != 0, 2, 10));
    crew_duration deadline = elapsed() + DELAY;
    crew_future *future = start(pool, task);
    advance_to_about(deadline, round);
    return future;
}

#define expect_both_sides_to_have_won() expect_range(wins, 1, ROUNDS - 1)

TEST(cancel_against_firing)
{
    for (int round = 0; round < ROUNDS; round++) {
        probe timer = {0};
        bool won = crew_future_cancel(start_race(PROBE(&timer, .delay = DELAY), round));
        close_pool();
        expect_ended(&timer, won ? CREW_TASK_CANCELLED : CREW_TASK_SUCCEEDED, !won);
        wins += won;
    }
    expect_both_sides_to_have_won();
}

TEST(cancel_against_the_second_tick_of_a_series)
{
    for (int round = 0; round < ROUNDS; round++) {
        probe series = {0};
        crew_future *future = start_race(PROBE(&series, .period = DELAY), round);
        crew_future_cancel(future);
        expect_ending(future, CREW_TASK_CANCELLED);
        advance(3 * DELAY);
        close_pool();
        assert_int_equal(series.ends, 1);
        expect_range(series.runs, 1, 2);
        wins += series.runs == 1;
    }
    expect_both_sides_to_have_won();
}

TEST(reschedule_against_firing)
{
    for (int round = 0; round < ROUNDS; round++) {
        probe timer = {0};
        crew_future *future = start_race(PROBE(&timer, .delay = DELAY), round);
        crew_duration moved_to = elapsed() + SECOND;
        bool won = crew_future_reschedule(future, SECOND);
        outcome_of(future);
        close_pool();
        expect_ended(&timer, CREW_TASK_SUCCEEDED, 1);
        assert_int_equal(timer.started[0] >= moved_to, won);
        wins += won;
    }
    expect_both_sides_to_have_won();
}

TEST(stopping_against_firing)
{
    for (int round = 0; round < ROUNDS; round++) {
        probe timer = {0};
        start_race(PROBE(&timer, .delay = DELAY), round);
        if (round % 5 > 0) {
            expect_ok(round % 5 > 2 ? crew_shutdown_now(pool) : crew_shutdown(pool));
            expect_ok(crew_await_termination(pool, SECOND));
            assert_int_equal(timer.ends, 1);
        }
        close_pool();
        bool won = timer.runs == 0;
        expect_ended(&timer, won ? CREW_TASK_CANCELLED : CREW_TASK_SUCCEEDED, !won);
        wins += won;
    }
    expect_both_sides_to_have_won();
}

TEST(starting_against_expiry)
{
    open_pool(crew_single());
    for (int round = 0; round < ROUNDS; round++) {
        probe task = {0};
        occupy(pool, 1);
        crew_duration deadline = elapsed() + DELAY;
        start(pool, PROBE(&task, .start_within = DELAY));
        advance_to_about(deadline, round);
        drain();
        bool won = task.runs > 0;
        expect_ended(&task, won ? CREW_TASK_SUCCEEDED : CREW_TASK_EXPIRED, won);
        wins += won;
    }
    close_pool();
    expect_both_sides_to_have_won();
}

TEST(finishing_against_the_time_limit_never_stops_the_next_task)
{
    for (int round = 0; round < ROUNDS; round++) {
        probe limited = {.gate = &busy, .failures = 1};
        probe next = {.sleep = DELAY};
        start_race(PROBE(&limited, .time_limit = DELAY), round);
        drain();
        start(pool, PROBE(&next));
        close_pool();
        bool won = limited.outcome.ending == CREW_TASK_FAILED;
        expect_ended(&limited, won ? CREW_TASK_FAILED : CREW_TASK_CANCELLED, 1);
        expect_ended(&next, CREW_TASK_SUCCEEDED, 1);
        wins += won;
    }
    expect_both_sides_to_have_won();
}
