/* Fork and join, and the parallel loop. */
#include "support/fixture.h"

#include <crew/parallel.h>

#include <string.h>

/* Replaces *number with that term of the Fibonacci sequence. */
static void fibonacci(void *number)
{
    int *n = number;
    if (*n < 2)
        return;
    int left = *n - 1;
    int right = *n - 2;
    expect_ok(crew_fork_join(pool, fibonacci, &left, fibonacci, &right));
    *n = left + right;
}

enum { SIDE = 300 };

static unsigned char visits[SIDE * SIDE];

static void visit(void *row, size_t begin, size_t end)
{
    expect(begin < end);
    for (size_t i = begin; i < end; i++)
        ((unsigned char *)row)[i]++;
}

static void visit_rows(void *arg, size_t begin, size_t end)
{
    (void)arg;
    for (size_t row = begin; row < end; row++) {
        int term = 6;
        fibonacci(&term);
        expect(term == 8);
        expect_ok(crew_parallel_for(pool, SIDE, visit, &visits[row * SIDE]));
    }
}

static void expect_visits_below(size_t count)
{
    for (size_t i = 0; i < COUNT_OF(visits); i++)
        expect(visits[i] == (i < count));
    memset(visits, 0, sizeof visits);
}

static void fork_and_loop(void *arg)
{
    (void)arg;
    int term = 20;
    fibonacci(&term);
    expect(term == 6765);
    for (size_t count = 0; count <= COUNT_OF(visits); count = count * 3 + 1) {
        expect_ok(crew_parallel_for(pool, count, visit, visits));
        expect_visits_below(count);
    }
    expect_ok(crew_parallel_for(pool, SIDE, visit_rows, NULL));
    expect_visits_below(COUNT_OF(visits));
}

REAL_TIME_TEST(forks_and_loops_nest_from_inside_and_outside_and_pass_no_hook_or_counter)
{
    for (unsigned threads = 1; threads <= 4; threads++) {
        crew_config config = crew_fixed(threads);
        config.hooks = tracing_hooks();
        open_pool(config);
        fork_and_loop(NULL);
        run_on(pool, fork_and_loop, NULL);
        drain();
        crew_stats stats = stats_of(pool);
        assert_true(stats.accepted == 1 && stats.succeeded == 1 && stats.threads <= threads);
        expect_ok(crew_shutdown_now(pool));
        close_pool();
    }
    assert_string_equal(traced(), "<>T<>T<>T<>T");
}

TEST(they_finish_on_a_pool_that_is_full_paused_or_shut_down)
{
    open_busy_pool(0, CREW_OVERFLOW_BLOCK);
    fork_and_loop(NULL);
    drain();
    expect_ok(crew_pause(pool));
    fork_and_loop(NULL);
    expect_ok(crew_shutdown_now(pool));
    fork_and_loop(NULL);
    assert_int_equal(stats_of(pool).rejected + stats_of(pool).cancelled, 0);
    close_pool();
}

TEST(they_finish_with_no_memory_or_no_threads)
{
    fault *const sources[] = {&allocations, &thread_starts};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        open_pool(crew_fixed(2));
        fail_from(sources[i], 1);
        fork_and_loop(NULL);
        close_pool();
        assert_true(heal(sources[i]));
    }
}

TEST(calls_on_a_saturated_pool_leave_nothing_piling_up)
{
    open_busy_pool(1, CREW_OVERFLOW_FAIL);
    size_t before = live_bytes();
    for (int i = 0; i < 200000; i++)
        expect_ok(crew_fork_join(pool, do_nothing, NULL, do_nothing, NULL));
    expect_range(live_bytes(), 0, before + SMALL_CACHE);
    expect_ok(crew_post(pool, do_nothing, NULL));
    close_pool();
}

static void take_a_second(void *arg)
{
    (void)arg;
    advance(SECOND);
}

static void fork_two_seconds(void *arg)
{
    expect_ok(crew_fork_join(pool, take_a_second, arg, take_a_second, arg));
}

static void fork_four_seconds(void *arg)
{
    expect_ok(crew_fork_join(pool, fork_two_seconds, arg, fork_two_seconds, arg));
}

TEST(free_threads_join_in_a_fork)
{
    open_pool(crew_fixed(4));
    fork_four_seconds(NULL);
    expect_time(elapsed(), SECOND);
    run_on(pool, fork_four_seconds, NULL);
    expect_time(elapsed(), 2 * SECOND);
    close_pool();
}

TEST(threads_that_come_free_join_in_a_fork_however_many_they_missed)
{
    probe brief[2] = {{.sleep = MS}, {.sleep = MS}};
    open_pool(crew_fixed(COUNT_OF(brief)));
    for (size_t i = 0; i < COUNT_OF(brief); i++) {
        start_probe(&brief[i]);
        await_count(&brief[i].runs, 1);
    }
    for (int i = 0; i < 100; i++)
        expect_ok(crew_fork_join(pool, do_nothing, NULL, do_nothing, NULL));
    fork_two_seconds(NULL);
    expect_time(elapsed(), SECOND);
    close_pool();
}

/* All of the work is in the last quarter. */
static void take_skewed_time(void *arg, size_t begin, size_t end)
{
    (void)arg;
    for (size_t i = begin; i < end; i++)
        advance(i < 300 ? CREW_MICROSECOND : 100 * MS);
}

TEST(free_threads_share_a_skewed_loop)
{
    open_pool(crew_fixed(2));
    expect_ok(crew_parallel_for(pool, 400, take_skewed_time, NULL));
    expect_range(elapsed(), 0, 8 * SECOND); /* one thread alone would take 10 */
    close_pool();
}

static void add_length(void *total, size_t begin, size_t end)
{
    *(atomic_size_t *)total += end - begin;
}

REAL_TIME_TEST(the_largest_range_is_covered_without_overflow)
{
    atomic_size_t total = 0;
    open_pool(crew_fixed(2));
    expect_ok(crew_parallel_for(pool, SIZE_MAX, add_length, &total));
    assert_true(total == SIZE_MAX);
    close_pool();
}

static void fork_repeatedly(void *arg)
{
    (void)arg;
    for (int round = 0; round < 300; round++) {
        int term = 10;
        fibonacci(&term);
        expect(term == 55);
    }
}

REAL_TIME_TEST(many_outside_threads_can_fork_at_once)
{
    thread *callers[6];
    open_pool(crew_fixed(2));
    spawn_all(callers, COUNT_OF(callers), fork_repeatedly, NULL);
    join_all(callers, COUNT_OF(callers));
    close_pool();
}

TEST(bad_arguments_to_parallel_calls_are_invalid)
{
    open_pool(crew_single());
    expect_status(crew_fork_join(NULL, do_nothing, NULL, do_nothing, NULL), CREW_INVALID);
    expect_status(crew_fork_join(pool, NULL, NULL, do_nothing, NULL), CREW_INVALID);
    expect_status(crew_fork_join(pool, do_nothing, NULL, NULL, NULL), CREW_INVALID);
    expect_status(crew_parallel_for(NULL, 1, visit, visits), CREW_INVALID);
    expect_status(crew_parallel_for(pool, 1, NULL, NULL), CREW_INVALID);
    close_pool();
}
