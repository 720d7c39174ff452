/* Running out of threads or memory gives an error, and loses no accepted task. */
#include "support/fixture.h"

TEST(with_no_thread_and_none_to_be_had_a_submit_is_refused)
{
    probe refused = {0};
    crew_future *future;
    open_pool(crew_fixed(2));
    fail_from(&thread_starts, 1);
    expect_status(crew_submit(pool, PROBE(&refused), &future), CREW_NO_THREAD);
    assert_null(future);
    expect_status(crew_submit(pool, PROBE(&refused, .delay = SECOND), NULL), CREW_NO_THREAD);
    expect_status(crew_prestart(pool), CREW_NO_THREAD);
    crew_stats stats = stats_of(pool);
    assert_true(stats.accepted == 0 && stats.rejected == 2 && stats.thread_failures >= 2);
    assert_int_equal(stats.threads + stats.largest_threads, 0);
    heal(&thread_starts);
    run_on(pool, do_nothing, NULL);
    close_pool();
    expect_untouched(&refused);
}

TEST(a_refusal_for_want_of_a_thread_gives_its_place_back)
{
    open_pool(sized(1, 1, 0));
    fail_from(&thread_starts, 1);
    for (int i = 0; i < 5; i++)
        expect_status(crew_post(pool, do_nothing, NULL), CREW_NO_THREAD);
    expect_ok(crew_wait_idle(pool, 0));
    close_pool();
}

TEST(running_threads_take_the_tasks_if_no_more_can_start)
{
    for (unsigned working = 1; working < 4; working++) {
        open_pool(crew_fixed(4));
        fail_from(&thread_starts, working + 1);
        for (int i = 0; i < 10; i++)
            expect_ok(crew_post(pool, wait_at, &busy));
        advance(SECOND);
        assert_true(busy.arrived == working && stats_of(pool).threads == working);
        drain();
        assert_true(stats_of(pool).succeeded == 10 && stats_of(pool).thread_failures > 0);
        heal(&thread_starts);
        occupy(pool, 4);
        close_pool();
    }
}

TEST(what_waits_ends_cancelled_if_the_last_thread_dies_and_cannot_be_replaced)
{
    probe dies = {.gate = &busy, .deaths = 1};
    probe stranded = {0};
    open_pool(crew_single());
    start(pool, PROBE(&dies));
    crew_future *future = start(pool, PROBE(&stranded));
    expect_ok(crew_post(pool, do_nothing, NULL));
    fail_from(&thread_starts, 1);
    drain();
    expect_ended(&dies, CREW_TASK_DIED, 1);
    expect_ended(&stranded, CREW_TASK_CANCELLED, 0);
    assert_int_equal(outcome_of(future).code, CREW_NO_THREAD);
    assert_int_equal(stats_of(pool).cancelled, 2);
    heal(&thread_starts);
    run_on(pool, do_nothing, NULL);
    close_pool();
}

TEST(a_blocked_submitter_is_not_stranded_by_the_loss_of_the_last_thread)
{
    probe dies = {.gate = &busy, .deaths = 1};
    submitter blocked;
    open_pool(sized(1, 1, 0));
    start(pool, PROBE(&dies));
    block_submitters(pool, &blocked, 1);
    fail_from(&thread_starts, 1);
    open_gate(&busy);
    join(blocked.thread);
    drain();
    /* It may have been accepted just before the thread was found to be irreplaceable. */
    if (blocked.status == CREW_OK)
        expect_ended(&blocked.task, CREW_TASK_CANCELLED, 0);
    else
        expect_status(blocked.status, CREW_NO_THREAD);
    close_pool();
}

TEST(a_due_timer_that_no_thread_can_run_ends_cancelled)
{
    probe timer = {0};
    crew_config config = crew_cached();
    config.keep_alive = MS;
    open_pool(config);
    crew_future *future = start(pool, PROBE(&timer, .delay = SECOND));
    advance(500 * MS);
    fail_from(&thread_starts, 1);
    assert_int_equal(outcome_of(future).code, CREW_NO_THREAD);
    expect_ended(&timer, CREW_TASK_CANCELLED, 0);
    close_pool();
}

TEST(a_submit_that_is_refused_for_want_of_memory_discards_nothing)
{
    for (size_t nth = 1; nth <= 3; nth++) {
        probe oldest = {0};
        open_busy_pool(1, CREW_OVERFLOW_DISCARD_OLDEST);
        start(pool, PROBE(&oldest));
        fail_from(&allocations, nth);
        bool accepted = crew_submit(pool, TASK(.run = do_nothing, .priority = CREW_PRIORITY_HIGH),
                                    NULL) == CREW_OK;
        heal(&allocations);
        close_pool();
        expect_ended(&oldest, accepted ? CREW_TASK_DISCARDED : CREW_TASK_SUCCEEDED, !accepted);
    }
}

TEST(no_policy_loses_a_post_when_memory_has_run_out)
{
    for (int policy = CREW_OVERFLOW_CALLER_RUNS; policy < CREW_OVERFLOW_CUSTOM; policy++) {
        open_busy_pool(1, (crew_overflow)policy);
        expect_ok(crew_post(pool, do_nothing, NULL));
        fail_from(&allocations, 1);
        crew_status status = crew_post(pool, do_nothing, NULL);
        expect(status == CREW_OK || status == CREW_NO_MEMORY);
        drain();
        heal(&allocations);
        assert_int_equal(stats_of(pool).succeeded + stats_of(pool).discarded, 2 + !status);
        close_pool();
    }
}

TEST(posts_are_refused_when_the_queue_cannot_grow)
{
    latch runs = 0;
    unsigned accepted = 0;
    crew_status status;
    open_busy_pool(CREW_UNBOUNDED, CREW_OVERFLOW_BLOCK);
    fail_from(&allocations, 3);
    while ((status = crew_post(pool, count_up, &runs)) == CREW_OK)
        expect(++accepted < 1000000);
    expect_status(status, CREW_NO_MEMORY);
    close_pool();
    assert_true(accepted > 0 && runs == accepted);
}
