/* A pool with nothing to do neither spins nor wakes up. */
#include "support/fixture.h"

TEST(an_idle_pool_never_wakes)
{
    open_pool(sized(2, 4, 10));
    occupy(pool, 4);
    drain();
    expect_half_an_hour_of_quiet();
    close_pool();
}

TEST(a_sleeping_task_wakes_nobody)
{
    probe sleeper = {.sleep = CREW_DAY};
    open_pool(crew_fixed(4));
    expect_ok(crew_prestart(pool));
    start(pool, PROBE(&sleeper, .time_limit = CREW_HOUR));
    expect_half_an_hour_of_quiet();
    expect_ok(crew_shutdown_now(pool));
    close_pool();
}

TEST(a_timer_an_hour_away_wakes_nobody)
{
    open_pool(crew_cached());
    start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
    expect_half_an_hour_of_quiet();
    close_pool();
}

static void wait_for_idleness(void *arg)
{
    (void)arg;
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
}

TEST(a_backlog_and_its_waiters_wake_nobody_whether_saturated_or_paused)
{
    submitter blocked;
    open_busy_pool(1, CREW_OVERFLOW_BLOCK);
    expect_ok(crew_post(pool, do_nothing, NULL));
    block_submitters(pool, &blocked, 1);
    thread *waiter = spawn(wait_for_idleness, NULL);
    expect_half_an_hour_of_quiet();
    expect_ok(crew_pause(pool));
    open_gate(&busy);
    expect_half_an_hour_of_quiet();
    expect_ok(crew_resume(pool));
    join_submitters(&blocked, 1, CREW_OK);
    join(waiter);
    close_pool();
}
