/* Posts that overflow a pool with no hooks, where they need no node and only the counters tell. */
#include "support/fixture.h"

enum { CAPACITY = 4, POSTS = 100 };

static void expect_counts(uint64_t succeeded, uint64_t discarded, uint64_t rejected)
{
    crew_stats stats = stats_of(pool);
    assert_int_equal(stats.succeeded, succeeded);
    assert_int_equal(stats.discarded, discarded);
    assert_int_equal(stats.rejected, rejected);
    assert_int_equal(stats.accepted, succeeded + discarded + stats.active + stats.queued);
}

TEST(every_policy_counts_posts_exactly_and_keeps_the_right_ones)
{
    for (int policy = CREW_OVERFLOW_FAIL; policy <= CREW_OVERFLOW_DISCARD_OLDEST; policy++) {
        bool fails = policy == CREW_OVERFLOW_FAIL;
        bool runs_all = policy == CREW_OVERFLOW_CALLER_RUNS;
        latch runs[POSTS] = {0};
        open_busy_pool(CAPACITY, (crew_overflow)policy);
        for (int i = 0; i < POSTS; i++)
            expect_status(crew_post(pool, count_up, &runs[i]),
                          fails && i >= CAPACITY ? CREW_FULL : CREW_OK);
        expect_ok(crew_shutdown(pool));
        expect_status(crew_post(pool, count_up, runs), CREW_SHUT_DOWN);

        const uint64_t extra = POSTS - CAPACITY;
        assert_true(stats_of(pool).active == 1 && stats_of(pool).queued == CAPACITY);
        expect_counts(runs_all ? extra : 0, fails || runs_all ? 0 : extra, 1 + (fails ? extra : 0));
        close_pool();
        int first_kept = policy == CREW_OVERFLOW_DISCARD_OLDEST ? POSTS - CAPACITY : 0;
        for (int i = 0; i < POSTS; i++)
            assert_int_equal(runs[i], runs_all || (i >= first_kept && i < first_kept + CAPACITY));
    }
}

static void post_idle_tasks(unsigned count)
{
    while (count-- > 0)
        expect_ok(crew_post(pool, do_nothing, NULL));
}

TEST(a_full_pool_takes_posts_again_as_soon_as_it_has_room)
{
    open_busy_pool(1, CREW_OVERFLOW_DISCARD);
    crew_future *queued = start(pool, TASK(.run = do_nothing));
    post_idle_tasks(2);
    assert_true(crew_future_cancel(queued));
    post_idle_tasks(3);
    assert_true(stats_of(pool).queued == 1 && stats_of(pool).discarded == 4);
    reconfigure(queue_capacity, 2);
    post_idle_tasks(3);
    assert_true(stats_of(pool).queued == 2 && stats_of(pool).discarded == 6);
    close_pool();
}

static crew_overflow shut_down_first(void *answer, crew_executor *full, const crew_task *task)
{
    (void)task;
    expect_ok(crew_shutdown(full));
    return *(crew_overflow *)answer;
}

TEST(a_shutdown_just_after_the_pool_was_found_full_refuses_the_post)
{
    for (crew_overflow answer = CREW_OVERFLOW_CALLER_RUNS; answer < CREW_OVERFLOW_CUSTOM;
         answer++) {
        latch runs = 0;
        crew_config config = sized(1, 1, 1);
        config.overflow = CREW_OVERFLOW_CUSTOM;
        config.overflow_handler = shut_down_first;
        config.overflow_context = &answer;
        open_pool(config);
        occupy(pool, 1);
        post_idle_tasks(1);
        expect_status(crew_post(pool, count_up, &runs), CREW_SHUT_DOWN);
        assert_true(stats_of(pool).accepted == 2 && stats_of(pool).rejected == 1);
        close_pool();
        assert_int_equal(runs, 0);
    }
}

/* ---- Running on the caller ---- */

static void run_probe(void *task)
{
    probe_call(task);
}

static void post_probe(void *task)
{
    expect_ok(crew_post(pool, run_probe, task));
}

static void wait_and_check_for_a_stop(void *barrier)
{
    expect(!crew_cancelled());
    wait_at(barrier);
    trace(crew_cancelled() ? 'c' : 's');
}

static void post_waiter(void *barrier)
{
    expect_ok(crew_post(pool, wait_and_check_for_a_stop, barrier));
}

TEST(a_caller_run_post_is_active_holds_up_waiters_and_learns_of_shutdown_now)
{
    for (int halts = 0; halts < 2; halts++) {
        gate inside = {0};
        open_busy_pool(0, CREW_OVERFLOW_CALLER_RUNS);
        thread *caller = spawn(post_waiter, &inside);
        await_count(&inside.arrived, 1);
        assert_int_equal(stats_of(pool).active, 2);
        open_gate(&busy);
        expect_status(crew_wait_idle(pool, SECOND), CREW_TIMEOUT);
        expect_ok(halts ? crew_shutdown_now(pool) : crew_shutdown(pool));
        expect_status(crew_await_termination(pool, SECOND), CREW_TIMEOUT);
        open_gate(&inside);
        expect_ok(crew_await_termination(pool, CREW_FOREVER));
        crew_stats stats = stats_of(pool);
        assert_true(stats.accepted == 2 && stats.active == 0);
        assert_int_equal(stats.cancelled, halts);
        assert_int_equal(stats.succeeded, 2 - halts);
        close_pool();
        join(caller);
    }
    assert_string_equal(traced(), "sc");
}

TEST(destroy_waits_for_a_caller_run_post)
{
    probe task = {.sleep = SECOND};
    open_busy_pool(0, CREW_OVERFLOW_CALLER_RUNS);
    thread *caller = spawn(post_probe, &task);
    await_count(&task.runs, 1);
    close_pool();
    expect_time(elapsed(), SECOND);
    join(caller);
}

TEST(a_caller_run_post_that_ends_its_thread_dies_or_is_rerun_by_a_worker)
{
    for (unsigned reruns = 0; reruns < 3; reruns++) {
        probe task = {.deaths = 2};
        crew_config config = sized(1, 1, 0);
        config.overflow = CREW_OVERFLOW_CALLER_RUNS;
        config.reruns_after_death = reruns;
        open_pool(config);
        occupy(pool, 1);
        join(spawn(post_probe, &task));
        assert_true(stats_of(pool).active == 1 && stats_of(pool).queued == (reruns > 0));
        drain();
        crew_stats stats = stats_of(pool);
        assert_int_equal(task.runs, reruns + 1);
        assert_true(stats.accepted == 2 && stats.active + stats.queued == 0);
        assert_true(stats.died == (reruns < 2) && stats.succeeded == 2 - stats.died);

        occupy(pool, 1);
        expect_status(crew_try_submit(pool, TASK(.run = do_nothing), 0, NULL), CREW_FULL);
        close_pool();
    }
}

/* ---- Discarding the oldest ---- */

TEST(a_post_evicts_a_less_urgent_or_older_task_before_another_post)
{
    latch runs = 0;
    open_busy_pool(3, CREW_OVERFLOW_DISCARD_OLDEST);
    crew_future *older = start_mark(pool, 'n', CREW_PRIORITY_NORMAL);
    expect_ok(crew_post(pool, count_up, &runs));
    post_idle_tasks(2);
    assert_true(is_ready(older));
    crew_future *less_urgent = start_mark(pool, 'l', CREW_PRIORITY_LOW);
    post_idle_tasks(1);
    assert_true(is_ready(less_urgent));
    expect_counts(0, 3, 0);
    close_pool();
    assert_true(runs == 0 && traced()[0] == '\0');
}

enum { WORKERS = 4, BACKLOG = 3000, EVICTIONS = 20 };

static latch has_run[BACKLOG];

/* Leaves every worker stuck amid a backlog of tiny tasks, which they were taking in batches. */
static void stall_amid_a_backlog(int spacing)
{
    expect_ok(crew_pause(pool));
    for (int i = 0; i < BACKLOG; i++) {
        bool stalls = i > 0 && i % spacing == 0 && i / spacing <= WORKERS;
        has_run[i] = stalls;
        expect_ok(stalls ? crew_post(pool, wait_at, &busy)
                         : crew_post(pool, count_up, &has_run[i]));
    }
    expect_ok(crew_resume(pool));
    await_count(&busy.arrived, WORKERS);
}

static void expect_the_oldest_to_be_evicted(void)
{
    int last_victim = -1;
    for (int waiting = 0; waiting < EVICTIONS;)
        waiting += !has_run[++last_victim];
    post_idle_tasks(BACKLOG - stats_of(pool).queued + EVICTIONS);
    assert_int_equal(stats_of(pool).discarded, EVICTIONS);
    close_pool();
    for (int i = last_victim + 1; i < BACKLOG; i++)
        if (!has_run[i])
            fail_at(HERE, "task %d was evicted while task %d waited", i, last_victim);
    assert_int_equal(has_run[last_victim], 0);
}

TEST(the_oldest_post_is_evicted_though_workers_take_batches)
{
    for (int round = 0; round < 10; round++) {
        crew_config config = sized(WORKERS, WORKERS, BACKLOG);
        config.overflow = round % 2 ? CREW_OVERFLOW_BLOCK : CREW_OVERFLOW_DISCARD_OLDEST;
        open_pool(config);
        post_idle_tasks(BACKLOG);
        drain();
        if (round % 2)
            reconfigure(overflow, CREW_OVERFLOW_DISCARD_OLDEST);
        stall_amid_a_backlog(150 + 25 * round);
        expect_the_oldest_to_be_evicted();
    }
}

TEST(batches_that_were_taken_under_another_policy_are_each_run_or_evicted_once)
{
    open_pool(sized(WORKERS, WORKERS, BACKLOG));
    stall_amid_a_backlog(200);
    reconfigure(overflow, CREW_OVERFLOW_DISCARD_OLDEST);
    size_t waiting = stats_of(pool).queued;
    size_t victims = waiting - EVICTIONS;
    post_idle_tasks(BACKLOG - waiting + victims);
    drain();
    expect_counts(2 * BACKLOG - waiting, victims, 0);
    close_pool();
    size_t runs = 0;
    for (int i = 0; i < BACKLOG; i++) {
        expect_range(has_run[i], 0, 1);
        runs += has_run[i];
    }
    assert_int_equal(runs, BACKLOG - victims);
}

/* A group that is cancelled any earlier keeps its task from overflowing at all. */
static crew_overflow cancel_and_evict(void *context, crew_executor *full, const crew_task *task)
{
    (void)context, (void)full;
    crew_group_cancel(task->group);
    return CREW_OVERFLOW_DISCARD_OLDEST;
}

static void submit_fatal_member(void *group)
{
    crew_submit(pool, TASK(.run = do_nothing, .done = exit_in_done, .group = group), NULL);
    fail_at(HERE, "the thread outlived the done of its task");
}

TEST(the_victim_ends_even_if_the_newcomers_done_ends_the_thread)
{
    for (int is_posted = 0; is_posted < 2; is_posted++) {
        probe victim = {0};
        crew_group *group = create_group();
        crew_config config = sized(1, 1, 1);
        config.overflow = CREW_OVERFLOW_CUSTOM;
        config.overflow_handler = cancel_and_evict;
        open_pool(config);
        occupy(pool, 1);
        (is_posted ? post_probe : start_probe)(&victim);
        join(spawn(submit_fatal_member, group));
        crew_stats stats = stats_of(pool);
        assert_true(stats.discarded == 1 && stats.cancelled == 1 && stats.queued == 0);
        assert_true(stats.active == 1 && victim.ends == !is_posted);
        close_pool();
        assert_int_equal(victim.runs, 0);
        crew_group_release(group);
    }
}
