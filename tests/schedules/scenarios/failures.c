/* Threads that cannot be started, or that fail their thread_start hook. */
#include "scenarios/jobs.h"

static crew_config settings;
static unsigned hook_failure_odds;

static int start_unreliably(void *context, void **state)
{
    (void)context, (void)state;
    static unsigned starts;
    CHECK(hook_failure_odds > 1 || ++starts <= 8 * job_count + 3); /* it must give up in the end */
    linger();
    if (chance(8))
        exit_thread();
    return chance(hook_failure_odds);
}

static void submit_despite_failures(void)
{
    for (unsigned count = 1 + choose(3); count > 0; count--) {
        linger();
        crew_status status = submit_somehow(pool, chance(4) ? dying : NULL);
        CHECK(status == CREW_OK || status == CREW_NO_THREAD);
    }
}

SCENARIO(failing_thread_starts)
{
    settings = config_for_threads(1 + choose(3));
    hook_failure_odds = choose(3);
    if (hook_failure_odds > 0)
        settings.hooks.thread_start = start_unreliably;
    create_pool(settings);
    set_fault_odds(choose(4), 0);
    meanwhile(submit_despite_failures);
    submit_despite_failures();
    join_others();
    AWAIT(count_unended_jobs() == 0);
    finish_pool();
}

/* A pool that cannot start a thread must keep its last one for any task that it accepts. */
SCENARIO(retire_with_no_way_back)
{
    settings = config_for_threads(1);
    settings.core_times_out = true;
    settings.keep_alive = short_time();
    create_pool(settings);
    CHECK_OK(submit_somehow(pool, NULL));
    set_fault_odds(1, 0);
    do
        linger();
    while (job_count < 8 && submit_somehow(pool, NULL) == CREW_OK);
    finish_pool();
    for (const job *each = jobs; each < jobs + job_count; each++)
        CHECK(each->runs == (each->fate == ACCEPTED));
}

SCENARIO(no_thread_means_no_task)
{
    create_pool(config_for_threads(1));
    CHECK_OK(submit_somehow(pool, NULL));
    set_fault_odds(1, 0);
    submit_somehow(pool, dying);
    for (crew_stats stats = {.threads = 1}; stats.threads > 0; crew_sleep(CREW_MILLISECOND))
        CHECK_OK(crew_get_stats(pool, &stats));
    CHECK(submit_somehow(pool, NULL) == CREW_NO_THREAD);
    finish_pool();
}

static int start_only_the_first(void *context, void **state)
{
    (void)context, (void)state;
    static unsigned starts;
    bool is_first = starts++ == 0;
    linger();
    return !is_first;
}

static void shrink_to_one(void)
{
    linger();
    settings.core_threads = choose(2);
    settings.max_threads = 1;
    CHECK_OK(crew_configure(pool, &settings));
}

/* While there is a thread too many nobody is summoned, so its going calls for another look. */
SCENARIO(surplus_thread_fails_to_start)
{
    settings = config_for_threads(2);
    settings.core_threads = 2;
    settings.keep_alive = CREW_FOREVER;
    settings.hooks.thread_start = start_only_the_first;
    create_pool(settings);
    CHECK_OK(submit_somehow(pool, NULL));
    AWAIT(count_unended_jobs() == 0);
    crew_sleep(CREW_MILLISECOND);
    meanwhile(shrink_to_one);
    CHECK_OK(submit_somehow(pool, NULL));
    join_others();
    AWAIT(count_unended_jobs() == 0);
    finish_pool();
}
