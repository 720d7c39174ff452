/* Each overflow policy on a small pool, under load, while the pool is retuned or stopped. */
#include "stress/load.h"

static crew_overflow policy(void)
{
    static const char *const names[] = {"block",   "fail",           "caller_runs",
                                        "discard", "discard_oldest", "custom"};
    return (crew_overflow)variant_among(names, COUNT_OF(names));
}

static void run_rounds(uint64_t rounds, unsigned tasks, void (*meddle)(uint64_t *seed))
{
    bool callers_run = policy() == CREW_OVERFLOW_CALLER_RUNS || policy() == CREW_OVERFLOW_CUSTOM;
    uint64_t succeeded = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        uint64_t seed = round;
        open_pool(random_config(&seed, policy()));
        apply_load(
            (load){.tasks = tasks, .deaths = !callers_run, .timers = round % 2, .meddle = meddle});
        if (meddle != shut_down_at_random)
            expect_every_place_to_be_free();
        succeeded += finish_and_audit().succeeded;
        close_pool();
    }
    assert_true(succeeded > 0);
}

static void retune(uint64_t *seed)
{
    crew_config config = random_config(seed, policy());
    expect_ok(crew_configure(pool, &config));
}

REAL_TIME_TEST(every_task_ends_once)
{
    run_rounds(8, 500, NULL);
}

REAL_TIME_TEST(every_task_ends_once_while_the_pool_is_retuned)
{
    run_rounds(2, 2000, retune);
}

REAL_TIME_TEST(every_task_ends_once_while_the_pool_is_paused_and_resumed)
{
    run_rounds(4, 500, pause_briefly);
}

REAL_TIME_TEST(every_task_ends_once_or_is_refused_when_a_shutdown_strikes)
{
    run_rounds(50, 500, shut_down_at_random);
}
