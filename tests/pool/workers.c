/* Thread hooks and the thread factory. */
#include "support/fixture.h"

static latch starts, stops, joins;

/* How many more starts the hook or the factory refuses. */
static atomic_int refusals;

static bool refuses(void)
{
    return refusals > 0 && refusals-- > 0;
}

static _Thread_local bool own_state;

static int set_state(void *context, void **state)
{
    expect(context == &starts);
    if (refuses())
        return -1;
    *state = &own_state;
    count_up(&starts);
    return 0;
}

static void expect_state(void *arg)
{
    (void)arg;
    expect(crew_thread_state() == &own_state);
}

static void clear_state(void *context, void *state)
{
    expect(context == &starts && state == &own_state);
    count_up(&stops);
}

static void expect_all_stopped(void *context)
{
    (void)context;
    expect(stops == starts);
    trace('T');
}

static crew_config with_thread_hooks(crew_config config)
{
    config.keep_alive = SECOND;
    config.hooks = (crew_hooks){.context = &starts,
                                .thread_start = set_state,
                                .thread_stop = clear_state,
                                .terminated = expect_all_stopped};
    return config;
}

TEST(each_worker_has_its_own_state_from_start_to_stop_however_it_exits)
{
    probe dies = {.deaths = 1};
    open_pool(with_thread_hooks(sized(1, 4, 10)));
    occupy(pool, 3);
    run_on(pool, expect_state, NULL);
    outcome_of(start(pool, PROBE(&dies)));
    settle();
    assert_int_equal(stops, 1);
    drain();
    advance(2 * SECOND);
    assert_int_equal(starts - stops, 1);
    run_on(pool, expect_state, NULL);
    close_pool();
    assert_string_equal(traced(), "T");
}

static void expect_no_state(void *arg)
{
    (void)arg;
    expect(!crew_thread_state());
}

TEST(a_caller_that_runs_a_task_has_no_thread_state)
{
    open_pool(with_thread_hooks(sized(1, 1, 0)));
    reconfigure(overflow, CREW_OVERFLOW_CALLER_RUNS);
    occupy(pool, 1);
    run_on(pool, expect_no_state, NULL);
    close_pool();
    assert_int_equal(starts, 1);
}

TEST(tasks_end_cancelled_if_no_thread_gets_past_its_start_hook)
{
    probe stranded = {0};
    crew_future *future;
    refusals = INT32_MAX;
    open_pool(with_thread_hooks(crew_fixed(2)));
    crew_status status = crew_submit(pool, PROBE(&stranded), &future);
    if (status == CREW_OK) {
        assert_int_equal(outcome_of(keep(future)).code, CREW_NO_THREAD);
        expect_ended(&stranded, CREW_TASK_CANCELLED, 0);
    } else {
        expect_status(status, CREW_NO_THREAD);
    }
    advance(SECOND);
    expect_range(stats_of(pool).thread_failures, 1, 10);
    assert_true(stats_of(pool).threads == 0 && stops == 0);

    refusals = 0;
    run_on(pool, expect_state, NULL);
    close_pool();
}

TEST(running_threads_take_the_task_of_one_that_fails_its_start_hook)
{
    probe task = {0};
    open_pool(with_thread_hooks(crew_fixed(2)));
    occupy(pool, 1);
    refusals = INT32_MAX;
    start(pool, PROBE(&task));
    advance(SECOND);
    expect_range(stats_of(pool).thread_failures, 1, 10);
    close_pool();
    expect_ended(&task, CREW_TASK_SUCCEEDED, 1);
}

static int start_slowly(void *context, void **state)
{
    advance(SECOND);
    return set_state(context, state);
}

TEST(slow_start_hooks_run_side_by_side_and_bring_no_extra_threads)
{
    crew_config config = with_thread_hooks(crew_cached());
    config.hooks.thread_start = start_slowly;
    open_pool(config);
    for (int i = 0; i < 4; i++)
        expect_ok(crew_post(pool, wait_at, &busy));
    await_count(&busy.arrived, 4);
    expect_time(elapsed(), SECOND);
    assert_int_equal(stats_of(pool).largest_threads, 4);
    close_pool();
}

static int start_own_thread(void *context, crew_run_fn *body, void *arg, void **started)
{
    expect(context == &joins);
    if (refuses())
        return -1;
    *started = spawn(body, arg);
    count_up(&starts);
    return 0;
}

static void join_own_thread(void *context, void *started)
{
    join(started);
    count_up(context);
}

static void open_pool_with_factory(crew_config config)
{
    config.keep_alive = SECOND;
    config.thread_factory = (crew_thread_factory){
        .context = &joins, .start = start_own_thread, .join = join_own_thread};
    open_pool(config);
}

TEST(a_factory_starts_every_thread_and_joins_each_once)
{
    probe dies = {.deaths = 2};
    open_pool_with_factory(sized(1, 4, 10));
    occupy(pool, 4);
    start(pool, PROBE(&dies, .retries = 2, .time_limit = CREW_HOUR));
    drain();
    advance(2 * SECOND);
    occupy(pool, 4);
    close_pool();
    expect_ended(&dies, CREW_TASK_SUCCEEDED, 3);
    assert_true(starts >= 7 && joins == starts);
    assert_int_equal(thread_starts.calls, 0);
}

TEST(a_factory_that_refuses_is_reported_and_not_asked_to_join)
{
    refusals = INT32_MAX;
    open_pool_with_factory(crew_fixed(2));
    expect_status(crew_post(pool, do_nothing, NULL), CREW_NO_THREAD);
    expect_status(crew_prestart(pool), CREW_NO_THREAD);
    assert_true(stats_of(pool).thread_failures >= 2);
    refusals = 0;
    run_on(pool, do_nothing, NULL);
    close_pool();
    assert_true(starts == 1 && joins == 1);
}

TEST(exited_threads_do_not_pile_up_unjoined)
{
    open_pool_with_factory(sized(0, 4, 10));
    for (int round = 0; round < 10; round++) {
        occupy(pool, 4);
        drain();
        advance(2 * SECOND);
        expect_range(starts - joins, 0, 4);
    }
    close_pool();
}
