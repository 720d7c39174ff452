/* Continuations and promises. */
#include "support/fixture.h"

#include <crew/continuation.h>

static crew_promise *promise;

static crew_future *make_promise(void)
{
    crew_future *future;
    expect_ok(crew_promise_create(&promise, &future));
    return keep(future);
}

static void copy_previous_outcome(void *copy)
{
    *(crew_outcome *)copy = *crew_previous_outcome();
}

static void expect_no_previous_outcome(void *arg)
{
    (void)arg;
    expect(!crew_previous_outcome());
}

TEST(a_promise_ends_its_future_as_it_is_completed)
{
    crew_future *future = make_promise();
    expect_status(crew_future_wait(future, SECOND, NULL), CREW_TIMEOUT);
    assert_false(crew_future_reschedule(future, 0));
    assert_int_equal(schedule_of(future).remaining, 0);
    assert_true(crew_promise_complete(promise, 0, &promise));
    assert_true(outcome_of(future).ending == CREW_TASK_SUCCEEDED);
    assert_ptr_equal(outcome_of(future).value, &promise);
    assert_false(crew_future_cancel(future));

    future = make_promise();
    assert_true(crew_promise_complete(promise, -5, NULL));
    assert_true(outcome_of(future).ending == CREW_TASK_FAILED && outcome_of(future).code == -5);
}

TEST(a_promise_may_be_completed_after_a_cancel_or_a_release)
{
    crew_future *future = make_promise();
    assert_true(crew_future_cancel(future));
    expect_ending(future, CREW_TASK_CANCELLED);
    assert_false(crew_promise_complete(promise, 0, &promise));
    assert_null(outcome_of(future).value);

    expect_ok(crew_promise_create(&promise, &future));
    crew_future_release(future);
    assert_true(crew_promise_complete(promise, 0, NULL));
}

TEST(a_continuation_gets_the_outcome_that_it_follows_however_and_whenever_that_came)
{
    probe firsts[] = {{.sleep = SECOND}, {.failures = 1}, {.deaths = 1}, {.sleep = CREW_HOUR}};
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        crew_future *first = start(other, PROBE(&firsts[i], .time_limit = 2 * SECOND));
        for (int already_ready = 0; already_ready < 2; already_ready++) {
            crew_outcome seen;
            outcome_of(then(first, TASK(.run = copy_previous_outcome, .arg = &seen)));
            assert_int_equal(seen.ending, CREW_TASK_SUCCEEDED + i);
            assert_true(seen.code == firsts[i].outcome.code);
            assert_true(seen.value == firsts[i].outcome.value);
        }
    }
    run_on(pool, expect_no_previous_outcome, NULL);
    expect_no_previous_outcome(NULL);
    expect_ok(crew_destroy(other));
    close_pool();
}

static int fail_once_then_copy(void *copy)
{
    static int runs;
    run_on(pool, expect_no_previous_outcome, NULL);
    copy_previous_outcome(copy);
    return runs++ == 0;
}

TEST(the_previous_outcome_lasts_through_helping_retries_and_the_release_of_its_future)
{
    crew_outcome seen;
    crew_future *first;
    open_pool(crew_single());
    expect_ok(crew_promise_create(&promise, &first));
    crew_future *next = then(first, TASK(.call = fail_once_then_copy, .arg = &seen, .retries = 1));
    crew_future_release(first);
    crew_promise_complete(promise, 42, NULL);
    expect_ending(next, CREW_TASK_SUCCEEDED);
    assert_int_equal(seen.code, 42);
    close_pool();
}

TEST(continuations_hold_no_place_until_due_and_then_pass_the_bound)
{
    latch runs = 0;
    open_busy_pool(0, CREW_OVERFLOW_DISCARD);
    crew_future *first = make_promise();
    for (int i = 0; i < 5; i++)
        then(first, TASK(.run = count_up, .arg = &runs));
    assert_true(stats_of(pool).scheduled == 5 && stats_of(pool).accepted == 6);
    drain();
    occupy(pool, 1);
    crew_promise_complete(promise, 0, NULL);
    assert_true(stats_of(pool).scheduled == 0 && stats_of(pool).queued == 5);
    close_pool();
    assert_int_equal(runs, 5);
}

TEST(a_waiting_continuation_is_cancelled_at_once_and_its_own_continuation_runs)
{
    probe middle = {0};
    crew_outcome seen;
    open_pool(crew_single());
    crew_future *first = make_promise();
    crew_group *group = create_group();
    crew_future *second = then(first, PROBE(&middle, .group = group));
    crew_future *third = then(second, TASK(.run = copy_previous_outcome, .arg = &seen));
    assert_false(crew_future_reschedule(second, 0));
    crew_group_cancel(group);
    expect_ended(&middle, CREW_TASK_CANCELLED, 0);
    expect_ending(then(first, TASK(.run = do_nothing, .group = group)), CREW_TASK_CANCELLED);
    outcome_of(third);
    assert_true(seen.ending == CREW_TASK_CANCELLED && !is_ready(first));
    crew_promise_complete(promise, 0, NULL);
    crew_group_release(group);
    close_pool();
    expect_ended(&middle, CREW_TASK_CANCELLED, 0);
}

TEST(cancelled_continuations_of_a_pending_future_hold_no_memory)
{
    open_pool(crew_single());
    crew_future *first = make_promise();
    size_t before = live_bytes();
    for (int i = 0; i < 50000; i++) {
        crew_future *next;
        expect_ok(crew_future_then(first, pool, TASK(.run = do_nothing), &next));
        assert_true(crew_future_cancel(next));
        crew_future_release(next);
    }
    expect_range(live_bytes(), 0, before + SMALL_CACHE);
    crew_promise_complete(promise, 0, NULL);
    close_pool();
}

TEST(start_within_counts_from_when_a_continuation_is_due)
{
    probe next = {0};
    open_busy_pool(0, CREW_OVERFLOW_BLOCK);
    crew_future *future = then(make_promise(), PROBE(&next, .start_within = SECOND));
    advance_to(5 * SECOND);
    crew_promise_complete(promise, 0, NULL);
    expect_ending(future, CREW_TASK_EXPIRED);
    expect_time(next.ended, 6 * SECOND);
    close_pool();
}

static void wait_for_own_chain(void *arg)
{
    crew_future *first = start(pool, TASK(.run = do_nothing, .arg = arg));
    crew_future *second = then(first, TASK(.run = do_nothing));
    outcome_of(first);
    expect_ending(second, CREW_TASK_SUCCEEDED);
}

TEST(a_waiter_helps_a_continuation_once_it_is_queued)
{
    open_pool(crew_single());
    run_on(pool, wait_for_own_chain, NULL);
    close_pool();
}

TEST(a_chain_that_is_under_way_finishes_through_shutdown_and_destroy)
{
    for (int shut_down = 0; shut_down < 2; shut_down++) {
        probe first = {.sleep = SECOND};
        open_pool(crew_fixed(2));
        crew_future *last = start(pool, PROBE(&first));
        for (int i = 0; i < 100; i++)
            last = then(last, TASK(.run = do_nothing));
        if (shut_down)
            expect_ok(crew_shutdown(pool));
        close_pool();
        expect_ending(last, CREW_TASK_SUCCEEDED);
    }
}

TEST(a_continuation_that_outlives_its_executor_ends_cancelled)
{
    for (int shut_down = 0; shut_down < 2; shut_down++) {
        probe orphan = {0};
        open_pool(crew_single());
        crew_future *first = make_promise();
        crew_future *next = then(first, PROBE(&orphan));
        if (shut_down) {
            expect_ok(crew_shutdown(pool));
            expect_status(crew_future_then(first, pool, PROBE(&orphan), NULL), CREW_SHUT_DOWN);
            expect_ok(crew_await_termination(pool, CREW_FOREVER));
        }
        close_pool();
        assert_int_equal(outcome_of(next).code, CREW_SHUT_DOWN);
        crew_promise_complete(promise, 0, NULL);
        expect_ended(&orphan, CREW_TASK_CANCELLED, 0);
    }
}

static void count_link(void *links)
{
    ++*(size_t *)links;
}

static void count_end(void *links, const crew_outcome *outcome)
{
    (void)outcome;
    count_link(links);
}

/* A sanitizer's frames and allocations are so much larger that a shorter chain shows the same. */
enum { CHAIN = SANITIZED ? 100000 : 1000000 };

static void build_chain(const crew_task *link)
{
    crew_future *last;
    expect_ok(crew_promise_create(&promise, &last));
    for (int i = 0; i < CHAIN; i++) {
        crew_future *previous = last;
        expect_ok(crew_future_then(previous, pool, link, &last));
        crew_future_release(previous);
    }
    keep(last);
}

REAL_TIME_TEST(a_chain_of_a_million_runs_without_overflowing_the_stack)
{
    size_t links = 0;
    open_pool(crew_fixed(2));
    build_chain(TASK(.run = count_link, .arg = &links));
    crew_promise_complete(promise, 0, NULL);
    close_pool();
    assert_int_equal(links, CHAIN);
}

REAL_TIME_TEST(a_chain_of_a_million_is_cancelled_without_overflowing_the_stack)
{
    size_t links = 0;
    open_pool(crew_fixed(2));
    build_chain(TASK(.run = do_nothing, .done = count_end, .arg = &links));
    expect_ok(crew_shutdown_now(pool));
    assert_true(links == CHAIN && stats_of(pool).cancelled == CHAIN);
    crew_promise_complete(promise, 0, NULL);
    close_pool();
}

TEST(a_chain_that_can_get_no_thread_is_cancelled_without_overflowing_the_stack)
{
    size_t links = 0;
    crew_config config = crew_cached();
    config.keep_alive = MS;
    open_pool(config);
    build_chain(TASK(.run = do_nothing, .done = count_end, .arg = &links));
    advance(SECOND);
    fail_from(&thread_starts, 1);
    crew_promise_complete(promise, 0, NULL);
    close_pool();
    assert_int_equal(links, CHAIN);
}

static crew_promise *promises[CHAIN + 1];

static void complete_promise_in_done(void *next, const crew_outcome *outcome)
{
    (void)outcome;
    crew_promise_complete(*(crew_promise **)next, 0, NULL);
}

TEST(a_chain_that_is_linked_by_promises_is_cancelled_without_overflowing_the_stack)
{
    open_pool(crew_single());
    for (size_t i = 0; i < CHAIN; i++) {
        crew_future *future;
        crew_task link = {
            .run = do_nothing, .done = complete_promise_in_done, .arg = &promises[i + 1]};
        expect_ok(crew_promise_create(&promises[i], &future));
        expect_ok(crew_future_then(future, pool, &link, NULL));
        crew_future_release(future);
    }
    expect_ok(crew_shutdown_now(pool));
    assert_int_equal(stats_of(pool).cancelled, CHAIN);
    crew_promise_complete(promises[0], 0, NULL);
    close_pool();
}

TEST(bad_arguments_to_continuations_are_invalid)
{
    const crew_task *task = TASK(.run = do_nothing);
    open_pool(crew_single());
    crew_future *first = start(pool, task);
    crew_future *next = first;
    expect_status(crew_future_then(NULL, pool, task, &next), CREW_INVALID);
    assert_null(next);
    expect_status(crew_future_then(first, NULL, task, NULL), CREW_INVALID);
    expect_status(crew_future_then(first, pool, NULL, NULL), CREW_INVALID);
    expect_status(crew_future_then(first, pool, TASK(.run = do_nothing, .delay = 1), NULL),
                  CREW_INVALID);
    expect_status(crew_future_then(first, pool, TASK(.run = do_nothing, .period = 1), NULL),
                  CREW_INVALID);
    expect_status(crew_promise_create(NULL, &next), CREW_INVALID);
    expect_status(crew_promise_create(&promise, NULL), CREW_INVALID);
    assert_false(crew_promise_complete(NULL, 0, NULL));
    close_pool();
    fail_from(&allocations, 1);
    expect_status(crew_promise_create(&promise, &next), CREW_NO_MEMORY);
}
