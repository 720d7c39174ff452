/* Pools during and after a shortage of threads. */
#include "rules/common.h"

#define RETRY (100 * MS + SLACK)

static void start_the_timer_thread(void)
{
    start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
}

/* ---- A hand-off pool ---- */

static void open_short_hand_off_pool(crew_overflow overflow)
{
    crew_config config = crew_cached();
    config.overflow = overflow;
    open_pool(config);
    occupy(pool, 2);
    fail_from(&thread_starts, 1);
}

TEST(a_hand_off_pool_refuses_a_task_that_it_has_no_thread_for)
{
    probe refused = {0};
    open_short_hand_off_pool(CREW_OVERFLOW_FAIL);
    crew_status statuses[] = {crew_submit(pool, PROBE(&refused), NULL),
                              crew_post(pool, do_nothing, NULL),
                              crew_try_submit(pool, PROBE(&refused), 0, NULL),
                              crew_try_submit(pool, PROBE(&refused), 10 * MS, NULL)};
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        assert_true(statuses[i] == CREW_NO_THREAD || statuses[i] == CREW_FULL);
    assert_true(stats_of(pool).queued == 0 && stats_of(pool).rejected == COUNT_OF(statuses));
    assert_true(heal(&thread_starts));
    occupy(pool, 3);
    close_pool();
    expect_untouched(&refused);
}

TEST(a_hand_off_pool_still_gives_tasks_to_its_idle_threads)
{
    open_short_hand_off_pool(CREW_OVERFLOW_FAIL);
    drain();
    settle();
    unsigned accepted = 0;
    for (int i = 0; i < 10; i++)
        accepted += crew_post(pool, wait_at, &busy) == CREW_OK;
    settle();
    assert_int_equal(accepted, 2);
    assert_int_equal(busy.arrived, 2);
    close_pool();
}

static void submit_probe(void *arg)
{
    submitter *self = arg;
    self->status = crew_submit(pool, PROBE(&self->task), NULL);
    count_up(&self->returned);
}

TEST(a_blocking_submit_to_a_hand_off_pool_is_refused_or_waits_for_a_thread)
{
    submitter late = {0};
    open_short_hand_off_pool(CREW_OVERFLOW_BLOCK);
    late.thread = spawn(submit_probe, &late);
    advance(SECOND);
    bool refused = late.returned;
    assert_true(heal(&thread_starts));
    advance(RETRY);
    assert_int_equal(late.task.runs, !refused);
    join_submitters(&late, 1, refused ? CREW_NO_THREAD : CREW_OK);
    close_pool();
}

/* ---- A pool with a queue ---- */

/* Ends the shortage after a while, and does nothing more that might prompt the pool. */
static void expect_recovery(fault *source, uint32_t running)
{
    advance(5 * SECOND);
    assert_int_equal(busy.arrived, 1);
    assert_true(stats_of(pool).thread_failures > 0);
    assert_true(heal(source));
    advance(RETRY);
    assert_int_equal(busy.arrived, running);
}

TEST(a_pool_tries_again_after_a_single_failure_to_start_a_thread)
{
    open_pool(crew_fixed(2));
    occupy(pool, 1);
    fail_once(&thread_starts, 1);
    expect_ok(crew_post(pool, wait_at, &busy));
    advance(RETRY);
    assert_true(heal(&thread_starts));
    assert_int_equal(busy.arrived, 2);
    close_pool();
}

TEST(a_pool_grows_to_its_backlog_once_a_shortage_is_over)
{
    for (unsigned core = 1; core <= 4; core += 3) {
        for (unsigned depth = 0; depth <= 2; depth++) {
            open_pool(sized(core, 4, 100));
            nest lanes = open_nest(pool, depth, 4);
            start_the_timer_thread();
            occupy(pool, 1);
            fail_from(&thread_starts, 1);
            post_many(lanes.inner, 5, wait_at, &busy);
            expect_recovery(&thread_starts, 4);
            drain();
            close_nest(&lanes);
            close_pool();
        }
    }
}

/* The pool has no thread to try again with, so it borrows one that waits in the library. */
TEST(a_pool_recovers_from_a_shortage_in_which_no_thread_at_all_could_start)
{
    open_pool(crew_fixed(2));
    occupy(pool, 1);
    fail_from(&thread_starts, 1);
    crew_future *queued = start(pool, TASK(.run = do_nothing));
    expect_status(crew_future_wait(queued, 5 * SECOND, NULL), CREW_TIMEOUT);
    assert_true(heal(&thread_starts));
    expect_ok(crew_future_wait(queued, RETRY, NULL));
    close_pool();
    expect_half_an_hour_of_quiet();
}

TEST(timers_and_continuations_get_threads_once_a_shortage_is_over)
{
    crew_promise *promise;
    crew_future *promised;
    open_pool(crew_cached());
    occupy(pool, 1);
    expect_ok(crew_promise_create(&promise, &promised));
    then(keep(promised), TASK(.run = wait_at, .arg = &busy));
    start(pool, TASK(.run = wait_at, .arg = &busy, .delay = SECOND));
    fail_from(&thread_starts, 1);
    assert_true(crew_promise_complete(promise, 0, NULL));
    expect_recovery(&thread_starts, 3);
    close_pool();
}

TEST(a_dead_worker_beyond_the_core_is_replaced_once_a_shortage_is_over)
{
    gate fatal = {0};
    crew_config config = sized(1, 2, 1);
    config.growth = CREW_GROW_WHEN_FULL;
    open_pool(config);
    start_the_timer_thread();
    occupy(pool, 1);
    expect_ok(crew_post(pool, wait_and_die, &fatal));
    expect_ok(crew_post(pool, wait_at, &busy));
    await_count(&fatal.arrived, 1);
    fail_from(&thread_starts, 1);
    open_gate(&fatal);
    expect_recovery(&thread_starts, 2);
    close_pool();
}

static fault hook_calls;

static int start_unless_failing(void *context, void **state)
{
    (void)context, (void)state;
    hook_calls.calls++;
    return hook_calls.last != 0;
}

TEST(a_pool_tries_again_when_it_was_the_thread_start_hook_that_failed)
{
    crew_config config = crew_fixed(2);
    config.hooks.thread_start = start_unless_failing;
    open_pool(config);
    occupy(pool, 1);
    fail_from(&hook_calls, 1);
    expect_ok(crew_post(pool, wait_at, &busy));
    expect_recovery(&hook_calls, 2);
    close_pool();
}

static void block_at_the_gate(void *barrier)
{
    crew_blocking_begin();
    wait_at(barrier);
    crew_blocking_end();
}

TEST(an_adaptive_pool_spaces_out_its_tries_too)
{
    crew_config config = crew_adaptive();
    config.core_threads = config.parallelism = 1;
    config.hooks.thread_start = start_unless_failing;
    open_pool(config);
    expect_ok(crew_post(pool, block_at_the_gate, &busy));
    await_count(&busy.arrived, 1);
    fail_from(&hook_calls, 1);
    expect_ok(crew_post(pool, wait_at, &busy));
    advance(SECOND);
    unsigned calls_before = hook_calls.calls;
    advance(SECOND);
    expect_range(hook_calls.calls - calls_before, 20, 200);
    expect_recovery(&hook_calls, 2);
    close_pool();
}

TEST(a_pool_stops_trying_once_no_task_waits)
{
    open_pool(crew_fixed(2));
    start_the_timer_thread();
    occupy(pool, 1);
    fail_from(&thread_starts, 1);
    crew_future *queued = start(pool, TASK(.run = do_nothing));
    advance(SECOND);
    drain();
    expect_ending(queued, CREW_TASK_SUCCEEDED);
    expect_half_an_hour_of_quiet();
    close_pool();
}
