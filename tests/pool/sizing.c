/* Keep-alive, and changing the settings of a running pool. */
#include "support/fixture.h"

static void open_elastic_pool(unsigned core, unsigned max, crew_duration keep_alive)
{
    crew_config config = sized(core, max, 100);
    config.keep_alive = keep_alive;
    open_pool(config);
}

static void burst(unsigned threads)
{
    occupy(pool, threads);
    drain();
}

#define expect_threads(count)                                                                      \
    (expect_range(stats_of(pool).threads, count, count), expect_range(live_threads(), count, count))

static void resize(unsigned core, unsigned max)
{
    crew_config config = config_of(pool);
    config.core_threads = core;
    config.max_threads = max;
    expect_ok(crew_configure(pool, &config));
    settle();
}

static void queue_gated_tasks(int count)
{
    for (int i = 0; i < count; i++)
        expect_ok(crew_post(pool, wait_at, &busy));
    settle();
}

TEST(idle_threads_exit_after_the_keep_alive_down_to_core)
{
    open_elastic_pool(2, 6, 10 * SECOND);
    burst(6);
    advance_to(10 * SECOND - SLACK);
    expect_threads(6);
    advance(3 * SLACK);
    expect_threads(2);
    advance(CREW_DAY);
    expect_threads(2);
    assert_int_equal(stats_of(pool).largest_threads, 6);
    close_pool();
}

TEST(a_pool_shrinks_to_nothing_with_no_further_call_and_grows_again)
{
    open_elastic_pool(0, 8, 100 * MS);
    for (int round = 0; round < 3; round++) {
        burst(8);
        advance(SECOND);
        assert_int_equal(live_threads(), 0);
    }
    close_pool();
}

TEST(core_threads_time_out_on_request_even_if_already_idle)
{
    open_elastic_pool(3, 3, SECOND);
    burst(3);
    advance(CREW_HOUR);
    reconfigure(core_times_out, true);
    advance(SECOND + SLACK);
    expect_threads(0);
    run_on(pool, do_nothing, NULL);
    advance(SECOND + SLACK);
    expect_threads(0);
    close_pool();
}

TEST(with_no_keep_alive_surplus_threads_exit_as_soon_as_they_are_idle)
{
    open_elastic_pool(1, 4, 0);
    burst(4);
    advance(SLACK);
    expect_threads(1);
    close_pool();
}

TEST(light_load_lets_the_other_threads_expire)
{
    open_elastic_pool(1, 16, 200 * MS);
    burst(16);
    for (int i = 0; i < 400; i++) {
        expect_ok(crew_post(pool, do_nothing, NULL));
        advance(5 * MS);
    }
    expect_range(live_threads(), 1, 2);
    close_pool();
}

TEST(a_task_that_arrives_as_the_last_thread_expires_is_run)
{
    open_elastic_pool(0, 1, MS);
    for (int offset = 0; offset < 300; offset++) {
        run_on(pool, do_nothing, NULL);
        advance(MS + offset / 2 * CREW_MICROSECOND);
    }
    assert_true(thread_starts.calls > 1);
    close_pool();
}

static void help_a_child(void *barrier)
{
    run_on(pool, wait_at, barrier);
}

TEST(an_idle_thread_expires_while_another_helps_a_long_task)
{
    gate child = {0};
    crew_config config = sized(1, 2, 0);
    config.growth = CREW_GROW_WHEN_FULL;
    config.keep_alive = SECOND;
    open_pool(config);
    occupy(pool, 1);
    expect_ok(crew_post(pool, help_a_child, &child));
    await_count(&child.arrived, 1);
    open_gate(&busy);
    advance(2 * SECOND);
    expect_threads(1);
    open_gate(&child);
    close_pool();
}

TEST(shortening_the_keep_alive_reaches_idle_threads)
{
    open_elastic_pool(1, 4, CREW_FOREVER);
    burst(4);
    advance(CREW_DAY);
    expect_threads(4);
    reconfigure(keep_alive, SECOND);
    advance(SECOND + SLACK);
    expect_threads(1);
    close_pool();
}

TEST(lowering_core_lets_idle_threads_expire)
{
    open_elastic_pool(4, 4, SECOND);
    burst(4);
    advance(CREW_HOUR);
    resize(1, 4);
    advance(SECOND + SLACK);
    expect_threads(1);
    close_pool();
}

TEST(raising_the_maximum_of_a_fixed_pool_serves_the_backlog)
{
    open_pool(crew_single());
    queue_gated_tasks(6);
    resize(1, 4);
    assert_int_equal(busy.arrived, 4);
    resize(1, 16);
    assert_int_equal(busy.arrived, 6);
    close_pool();
}

TEST(raising_core_or_switching_to_grow_first_serves_the_backlog)
{
    crew_config config = sized(1, 5, 100);
    config.growth = CREW_GROW_WHEN_FULL;
    open_pool(config);
    queue_gated_tasks(10);
    assert_int_equal(busy.arrived, 1);
    resize(3, 5);
    assert_int_equal(busy.arrived, 3);
    reconfigure(growth, CREW_GROW_FIRST);
    await_count(&busy.arrived, 5);
    close_pool();
}

TEST(raising_a_limit_admits_blocked_submitters)
{
    submitter blocked[8];
    open_busy_pool(0, CREW_OVERFLOW_BLOCK);
    block_submitters(pool, blocked, 8);
    reconfigure(queue_capacity, 8);
    join_submitters(blocked, 8, CREW_OK);
    drain();

    reconfigure(queue_capacity, 0);
    occupy(pool, 1);
    block_submitters(pool, blocked, 8);
    resize(1, 2);
    join_submitters(blocked, 8, CREW_OK);
    close_pool();
}

TEST(lowering_the_maximum_retires_idle_threads_at_once_and_busy_ones_as_they_finish)
{
    gate backlog = {0};
    open_pool(crew_fixed(6));
    expect_ok(crew_prestart(pool));
    occupy(pool, 3);
    resize(1, 1);
    expect_threads(3);
    for (int i = 0; i < 10; i++)
        expect_ok(crew_post(pool, wait_at, &backlog));
    open_gate(&busy);
    advance(SLACK);
    expect_threads(1);
    assert_int_equal(backlog.arrived, 1);
    open_gate(&backlog);
    close_pool();
    assert_int_equal(backlog.arrived, 10);
}

TEST(lowering_the_capacity_loses_no_task_and_binds_new_ones)
{
    open_busy_pool(1000, CREW_OVERFLOW_FAIL);
    queue_gated_tasks(10);
    reconfigure(queue_capacity, 2);
    expect_status(crew_post(pool, do_nothing, NULL), CREW_FULL);
    drain();
    assert_int_equal(stats_of(pool).succeeded, 11);
    queue_gated_tasks(3);
    expect_status(crew_post(pool, do_nothing, NULL), CREW_FULL);
    close_pool();
}

TEST(configure_applies_the_tunable_fields_and_no_others)
{
    open_pool(crew_single());
    crew_config config = sized(2, 7, 9);
    config.keep_alive = SECOND;
    config.core_times_out = true;
    config.growth = CREW_GROW_WHEN_FULL;
    config.overflow = CREW_OVERFLOW_DISCARD;
    config.name = "renamed";
    config.hooks = tracing_hooks();
    expect_ok(crew_configure(pool, &config));
    crew_config now = config_of(pool);
    assert_true(now.core_threads == 2 && now.max_threads == 7 && now.queue_capacity == 9);
    assert_true(now.keep_alive == SECOND && now.core_times_out);
    assert_true(now.growth == config.growth && now.overflow == config.overflow);
    assert_string_equal(now.name, "crew");
    run_on(pool, do_nothing, NULL);
    close_pool();
    assert_string_equal(traced(), "");
}
