/* Each overflow policy on a small pool, under load, while the pool is retuned or stopped. */
#include "stress/load.h"

static crew_overflow policy(void)
{
    static const char *const names[] = {"block",   "fail",           "caller_runs",
                                        "discard", "discard_oldest", "custom"};
    return (crew_overflow)variant_among(names, COUNT_OF(names));
}

static crew_overflow choose_in_turn(void *context, crew_executor *full, const crew_task *task)
{
    static _Thread_local unsigned turn;
    (void)context, (void)full, (void)task;
    return (crew_overflow)(turn++ % CREW_OVERFLOW_CUSTOM);
}

static crew_config random_config(uint64_t *seed)
{
    unsigned max = 1 + random_below(seed, 8);
    crew_config config = sized(random_below(seed, max + 1), max, random_below(seed, 3) * 4);
    config.keep_alive = one_in(seed, 2) ? 50 * CREW_MICROSECOND : SECOND;
    config.core_times_out = one_in(seed, 4);
    config.growth = one_in(seed, 2) ? CREW_GROW_FIRST : CREW_GROW_WHEN_FULL;
    config.overflow = policy();
    config.overflow_handler = choose_in_turn;
    return config;
}

static bool has_ended_every_task(void)
{
    crew_stats stats = stats_of(pool);
    return stats.accepted == stats.succeeded + stats.failed + stats.died + stats.cancelled +
                                 stats.discarded + stats.expired;
}

/* A place that the load has leaked, or freed twice, shows as a bound that has moved. */
static void expect_every_place_to_be_free(void)
{
    eventually(has_ended_every_task());
    expect_ok(crew_wait_idle(pool, PATIENCE));
    expect_ok(crew_pause(pool));
    size_t places = 0;
    for (crew_status status = CREW_OK; status == CREW_OK; places += status == CREW_OK) {
        crew_task task = ledger_open((crew_task){.call = succeed});
        status = ledger_note(&task, crew_try_submit(pool, &task, 0, NULL));
    }
    assert_int_equal(places, config_of(pool).max_threads + config_of(pool).queue_capacity);
    expect_ok(crew_resume(pool));
}

static void run_rounds(uint64_t rounds, unsigned tasks, void (*meddle)(uint64_t *seed))
{
    bool callers_run = policy() == CREW_OVERFLOW_CALLER_RUNS || policy() == CREW_OVERFLOW_CUSTOM;
    uint64_t succeeded = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        uint64_t seed = round;
        open_pool(random_config(&seed));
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
    crew_config config = random_config(seed);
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
