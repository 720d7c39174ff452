/* Restricted views. */
#include "support/kinds.h"

#include <crew/bulk.h>
#include <crew/continuation.h>
#include <crew/lane.h>
#include <crew/loop.h>
#include <crew/parallel.h>

static unsigned rights;

#define expect_needs(right, call) expect(((call) == CREW_DENIED) == !(rights & (right)))

static void ignore_range(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
}

static crew_status try_a_lane(crew_executor *view)
{
    crew_executor *lane;
    crew_status status = crew_lane_create(view, 1, &lane);
    if (status == CREW_OK) {
        expect_needs(CREW_MAY_SCHEDULE, crew_submit(lane, TASK(.run = do_nothing, .delay = 1), 0));
        expect_ok(crew_destroy(lane));
    }
    return status;
}

static void try_every_call(crew_executor *view, crew_future *future)
{
    const crew_task *task = TASK(.run = do_nothing);
    const crew_task *timer = TASK(.run = do_nothing, .delay = SECOND);
    crew_config config = crew_single();
    crew_stats stats;
    expect_needs(CREW_MAY_SUBMIT, crew_post(view, do_nothing, NULL));
    expect_needs(CREW_MAY_SUBMIT, crew_submit(view, task, NULL));
    expect_needs(CREW_MAY_SUBMIT, crew_try_submit(view, task, 0, NULL));
    expect_needs(CREW_MAY_SUBMIT, crew_submit_batch(view, task, 1, NULL, NULL));
    expect_needs(CREW_MAY_SUBMIT, crew_invoke_all(view, task, 1, CREW_FOREVER, NULL));
    expect_needs(CREW_MAY_SUBMIT, crew_future_then(future, view, task, NULL));
    expect_needs(CREW_MAY_SUBMIT, crew_fork_join(view, do_nothing, NULL, do_nothing, NULL));
    expect_needs(CREW_MAY_SUBMIT, crew_parallel_for(view, 1, ignore_range, NULL));
    expect_needs(CREW_MAY_SUBMIT, try_a_lane(view));
    expect_needs(CREW_MAY_SCHEDULE, crew_submit(view, timer, NULL));
    expect_needs(CREW_MAY_SCHEDULE, crew_submit_batch(view, timer, 1, NULL, NULL));
    expect_needs(CREW_MAY_SCHEDULE, crew_submit(view, TASK(.run = do_nothing, .period = 1), NULL));
    expect_needs(CREW_MAY_INSPECT, crew_get_stats(view, &stats));
    expect_needs(CREW_MAY_INSPECT, crew_get_config(view, &config));
    expect_needs(CREW_MAY_INSPECT, crew_wait_idle(view, 0));
    expect_needs(CREW_MAY_INSPECT, crew_await_termination(view, 0));
    expect_needs(CREW_MAY_CONFIGURE, crew_configure(view, &config));
    expect_needs(CREW_MAY_CONFIGURE, crew_prestart(view));
    expect_needs(CREW_MAY_CONFIGURE, crew_pause(view));
    expect_needs(CREW_MAY_CONFIGURE, crew_resume(view));
    expect_needs(CREW_MAY_SHUT_DOWN, crew_shutdown(view));
    expect_needs(CREW_MAY_SHUT_DOWN, crew_shutdown_now(view));
}

TEST(each_call_needs_exactly_its_own_right)
{
    for (rights = 0; rights <= EVERY_RIGHT; rights++) {
        open_pool(crew_single());
        crew_executor *view = create_view(pool, rights);
        try_every_call(view, start(pool, TASK(.run = do_nothing)));
        expect_ok(crew_destroy(view));
        assert_int_equal(stats_of(pool).state == CREW_RUNNING, !(rights & CREW_MAY_SHUT_DOWN));
        close_pool();
    }
}

TEST(driving_a_loop_needs_the_right_to_configure)
{
    expect_ok(crew_loop_create(&(crew_loop_config){.virtual_clock = true}, &pool));
    for (rights = 0; rights <= EVERY_RIGHT; rights++) {
        crew_executor *view = create_view(pool, rights);
        expect_needs(CREW_MAY_CONFIGURE, crew_loop_run(view, 0));
        expect_needs(CREW_MAY_CONFIGURE, crew_loop_advance(view, SECOND));
        expect_ok(crew_destroy(view));
    }
    close_pool();
}

TEST(a_view_can_be_narrowed_but_not_widened)
{
    crew_executor *refused = NULL;
    open_pool(crew_single());
    crew_executor *view = create_view(pool, CREW_MAY_SUBMIT | CREW_MAY_INSPECT);
    expect_status(crew_view_create(view, CREW_MAY_SHUT_DOWN, &refused), CREW_DENIED);
    crew_executor *narrow = create_view(view, CREW_MAY_SUBMIT);
    expect_status(crew_view_create(narrow, CREW_MAY_INSPECT, &refused), CREW_DENIED);
    assert_null(refused);
    expect_ok(crew_destroy(view));
    run_on(narrow, do_nothing, NULL);
    expect_ok(crew_destroy(narrow));
    close_pool();
}

TEST(a_lane_made_from_a_view_gives_no_way_round_it)
{
    open_pool(crew_single());
    crew_executor *view = create_view(pool, CREW_MAY_SUBMIT);
    crew_executor *lane = create_lane(view, 1);
    crew_executor *inner = create_lane(lane, 1);
    crew_executor *widened;
    expect_status(crew_submit(inner, TASK(.run = do_nothing, .delay = 1), NULL), CREW_DENIED);
    expect_status(crew_view_create(lane, CREW_MAY_SCHEDULE, &widened), CREW_DENIED);
    expect_ok(crew_shutdown_now(lane));
    run_on(view, do_nothing, NULL);
    expect_ok(crew_destroy(inner));
    expect_ok(crew_destroy(lane));
    expect_ok(crew_destroy(view));
    close_pool();
}

TEST(bad_arguments_to_a_view_are_invalid)
{
    crew_executor *view;
    open_pool(crew_single());
    expect_status(crew_view_create(NULL, CREW_MAY_SUBMIT, &view), CREW_INVALID);
    expect_status(crew_view_create(pool, CREW_MAY_SUBMIT, NULL), CREW_INVALID);
    expect_status(crew_view_create(pool, 1U << 20, &view), CREW_INVALID);
    fail_once(&allocations, 1);
    expect_status(crew_view_create(pool, CREW_MAY_SUBMIT, &view), CREW_NO_MEMORY);
    close_pool();
}

TEST(a_view_outlives_its_executor)
{
    latch pieces = 0;
    crew_executor *lane;
    crew_config config = crew_single();
    config.name = "gone";
    open_pool(config);
    crew_executor *view = create_view(pool, EVERY_RIGHT);
    run_on(view, do_nothing, NULL);
    close_pool();
    assert_int_equal(live_threads(), 0);
    expect_status(crew_post(view, do_nothing, NULL), CREW_SHUT_DOWN);
    expect_status(crew_submit(view, TASK(.run = do_nothing, .delay = 1), NULL), CREW_SHUT_DOWN);
    expect_status(crew_prestart(view), CREW_SHUT_DOWN);
    expect_status(crew_lane_create(view, 1, &lane), CREW_SHUT_DOWN);
    expect_ok(crew_fork_join(view, count_up, &pieces, count_up, &pieces));
    expect_ok(crew_await_termination(view, 0));
    expect_ok(crew_shutdown_now(view));
    assert_true(stats_of(view).state == CREW_TERMINATED && stats_of(view).succeeded == 1);
    assert_string_equal(config_of(view).name, "gone");
    expect_ok(crew_destroy(view));
}

static latch accepted, runs;

static void post_until_refused(void *view)
{
    crew_status status;
    while ((status = crew_post(view, count_up, &runs)) == CREW_OK)
        count_up(&accepted);
    expect_status(status, CREW_SHUT_DOWN);
    expect_ok(crew_destroy(view));
}

REAL_TIME_TEST(a_view_that_keeps_posting_neither_holds_up_destroy_nor_loses_a_task)
{
    for (uint32_t round = 0; round < 100; round++) {
        open_pool(sized(2, 2, round % 2 ? 0 : 1000));
        uint32_t before = accepted;
        thread *poster = spawn(post_until_refused, create_view(pool, CREW_MAY_SUBMIT));
        await_count(&accepted, before + round / 2);
        close_pool();
        join(poster);
        assert_int_equal(runs, accepted);
    }
}
