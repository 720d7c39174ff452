/* When a submit starts a thread, queues or finds the pool full, and the order in which tasks run.
 */
#include "support/fixture.h"

static void open_growing_pool(unsigned core, unsigned max, size_t capacity, crew_growth growth)
{
    crew_config config = sized(core, max, capacity);
    config.growth = growth;
    config.overflow = CREW_OVERFLOW_FAIL;
    open_pool(config);
}

/* Posts until the pool is full, and returns how many tasks it took. */
static unsigned fill(void)
{
    unsigned accepted = 0;
    crew_status status;
    while ((status = crew_post(pool, wait_at, &busy)) == CREW_OK)
        expect(++accepted < 100000);
    expect_status(status, CREW_FULL);
    return accepted;
}

TEST(a_new_pool_has_no_threads_and_no_counts)
{
    open_pool(crew_fixed(4));
    crew_stats stats = stats_of(pool);
    assert_true(stats.state == CREW_RUNNING && !stats.paused);
    assert_int_equal(stats.threads + stats.largest_threads + stats.active + stats.accepted, 0);
    expect_ok(crew_wait_idle(pool, 0));
    close_pool();
    assert_int_equal(thread_starts.calls, 0);
}

TEST(below_core_each_submit_starts_a_thread_even_if_one_is_idle)
{
    open_growing_pool(3, 6, 10, CREW_GROW_FIRST);
    for (unsigned submits = 1; submits <= 6; submits++) {
        expect_ok(crew_post(pool, do_nothing, NULL));
        settle();
        assert_int_equal(stats_of(pool).threads, submits < 3 ? submits : 3);
    }
    close_pool();
}

static void post_three(void *arg)
{
    (void)arg;
    for (int i = 0; i < 3; i++)
        expect_ok(crew_post(pool, do_nothing, NULL));
}

TEST(below_core_a_workers_submits_start_threads_too)
{
    open_pool(crew_fixed(8));
    run_on(pool, post_three, NULL);
    settle();
    assert_int_equal(stats_of(pool).threads, 4);
    close_pool();
}

TEST(prestart_starts_the_core_threads_once)
{
    open_pool(sized(3, 6, 10));
    expect_ok(crew_prestart(pool));
    expect_ok(crew_prestart(pool));
    settle();
    assert_true(live_threads() == 3 && stats_of(pool).threads == 3);
    expect_ok(crew_shutdown(pool));
    expect_status(crew_prestart(pool), CREW_SHUT_DOWN);
    close_pool();
}

TEST(growing_when_full_queues_first_and_gives_a_new_thread_the_oldest_task)
{
    probe tasks[5] = {0};
    open_growing_pool(1, 3, 3, CREW_GROW_WHEN_FULL);
    occupy(pool, 1);
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        tasks[i] = (probe){.mark = (char)('a' + i), .gate = &busy};
        start(pool, PROBE(&tasks[i]));
        settle();
        assert_int_equal(stats_of(pool).threads, i < 3 ? 1 : i - 1);
    }
    assert_string_equal(traced(), "ab");
    assert_int_equal(fill(), 0);
    crew_stats stats = stats_of(pool);
    assert_true(stats.active == 3 && stats.queued == 3 && stats.rejected == 1);
    close_pool();
}

TEST(growing_when_full_starts_one_thread_for_a_pool_with_none)
{
    open_growing_pool(0, 4, 10, CREW_GROW_WHEN_FULL);
    for (int i = 0; i < 5; i++)
        expect_ok(crew_post(pool, wait_at, &busy));
    settle();
    assert_true(busy.arrived == 1 && stats_of(pool).threads == 1);
    close_pool();
}

TEST(growing_when_full_uses_idle_threads_before_new_ones)
{
    open_growing_pool(3, 8, 1, CREW_GROW_WHEN_FULL);
    expect_ok(crew_prestart(pool));
    settle();
    for (int i = 0; i < 4; i++)
        expect_ok(crew_post(pool, wait_at, &busy));
    settle();
    assert_true(busy.arrived == 3 && stats_of(pool).threads == 3);
    close_pool();
}

TEST(growing_when_full_does_not_take_a_thread_in_a_done_for_idle)
{
    open_growing_pool(0, 4, 0, CREW_GROW_WHEN_FULL);
    start(pool, TASK(.run = do_nothing, .done = wait_in_done, .arg = &busy));
    await_count(&busy.arrived, 1);
    run_on(pool, do_nothing, NULL);
    assert_int_equal(stats_of(pool).threads, 2);
    close_pool();
}

TEST(growing_first_adds_threads_before_it_queues)
{
    open_growing_pool(1, 4, 10, CREW_GROW_FIRST);
    for (unsigned submits = 1; submits <= 6; submits++) {
        expect_ok(crew_post(pool, wait_at, &busy));
        settle();
        crew_stats stats = stats_of(pool);
        assert_int_equal(stats.threads, submits < 4 ? submits : 4);
        assert_true(stats.active == stats.threads && stats.queued == submits - stats.active);
    }
    close_pool();
}

TEST(a_cached_pool_reuses_an_idle_thread)
{
    open_pool(crew_cached());
    for (int i = 0; i < 20; i++) {
        run_on(pool, do_nothing, NULL);
        settle();
    }
    assert_int_equal(stats_of(pool).largest_threads, 1);
    close_pool();
}

TEST(a_pool_takes_exactly_its_maximum_plus_its_capacity)
{
    const size_t capacities[] = {0, 1, 3, 64, 3000};
    for (size_t i = 0; i < 2 * COUNT_OF(capacities); i++) {
        size_t capacity = capacities[i / 2];
        open_growing_pool(2, 4, capacity, i % 2 ? CREW_GROW_FIRST : CREW_GROW_WHEN_FULL);
        for (int round = 0; round < 3; round++) {
            assert_int_equal(fill(), 4 + capacity);
            await_count(&busy.arrived, 4);
            assert_int_equal(stats_of(pool).queued, capacity);
            drain();
        }
        close_pool();
    }
}

static void fill_and_count(void *accepted)
{
    *(atomic_uint *)accepted += fill();
}

REAL_TIME_TEST(racing_submitters_get_exactly_the_places_that_there_are)
{
    open_growing_pool(4, 4, 500, CREW_GROW_FIRST);
    for (int round = 0; round < 50; round++) {
        atomic_uint accepted = 0;
        thread *racers[4];
        spawn_all(racers, COUNT_OF(racers), fill_and_count, &accepted);
        join_all(racers, COUNT_OF(racers));
        assert_int_equal(accepted, 504);
        drain();
    }
    close_pool();
}

enum { PARTIES = 8 };

static void meet(void *arrivals)
{
    count_up(arrivals);
    await_count(arrivals, PARTIES);
}

static void invite_and_meet(void *arrivals)
{
    for (int i = 1; i < PARTIES; i++)
        expect_ok(crew_post(pool, meet, arrivals));
    meet(arrivals);
}

REAL_TIME_TEST(tasks_that_wait_for_each_other_all_get_a_thread)
{
    crew_config handoff = sized(0, PARTIES, 0);
    handoff.growth = CREW_GROW_WHEN_FULL;
    const crew_config configs[] = {crew_fixed(PARTIES), sized(1, PARTIES, CREW_UNBOUNDED),
                                   crew_cached(), handoff};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        open_pool(configs[i]);
        for (int round = 0; round < 40; round++) {
            latch arrivals = 0;
            for (int posts = round % 2 ? PARTIES : 1; posts > 0; posts--)
                expect_ok(crew_post(pool, round % 2 ? meet : invite_and_meet, &arrivals));
            expect_ok(crew_wait_idle(pool, PATIENCE));
            assert_int_equal(arrivals, PARTIES);
        }
        close_pool();
    }
}

TEST(a_waiting_task_reaches_an_idle_thread_after_only_a_short_pause)
{
    open_pool(crew_fixed(2));
    for (int round = 0; round < 10; round++) {
        probe last = {0};
        for (int i = 0; i < 1000 * round; i++)
            expect_ok(crew_post(pool, do_nothing, NULL));
        expect_ok(crew_post(pool, wait_at, &busy));
        crew_duration submitted = elapsed();
        outcome_of(start(pool, PROBE(&last)));
        expect_range(last.started[0] - submitted, 0, MS);
        drain();
    }
    close_pool();
}

static void note_time(void *moment)
{
    *(_Atomic crew_duration *)moment = elapsed();
}

/* Posts that are far apart teach the worker not to spin. */
TEST(a_lone_post_starts_at_once_whatever_came_before)
{
    crew_duration longest = 0;
    open_pool(crew_single());
    for (int i = 0; i < 400; i++) {
        _Atomic crew_duration started = 0;
        advance(i < 300 ? MS : 2 * CREW_MICROSECOND);
        crew_duration submitted = elapsed();
        expect_ok(crew_post(pool, note_time, &started));
        while (started == 0)
            advance(CREW_MICROSECOND);
        if (started - submitted > longest)
            longest = started - submitted;
    }
    expect_range(longest, 0, 10 * CREW_MICROSECOND);
    close_pool();
}

TEST(threads_stay_within_the_maximum_and_saturation_shows_in_the_stats)
{
    static probe sleepers[1000];
    open_pool(sized(0, 8, CREW_UNBOUNDED));
    for (size_t i = 0; i < COUNT_OF(sleepers); i++) {
        sleepers[i].sleep = 10 * MS;
        expect_ok(crew_submit(pool, PROBE(&sleepers[i]), NULL));
    }
    advance(5 * MS);
    assert_true(stats_of(pool).active == 8 && stats_of(pool).queued == 992);
    drain();
    assert_true(stats_of(pool).succeeded == 1000 && stats_of(pool).largest_threads == 8);
    assert_int_equal(thread_starts.calls, 8);
    close_pool();
}

TEST(higher_priority_goes_first_whoever_submits)
{
    open_busy_pool(10, CREW_OVERFLOW_FAIL);
    start_mixed_priorities(NULL);
    drain();
    run_on(pool, start_mixed_priorities, NULL);
    close_pool();
    assert_string_equal(traced(), "abcdefabcdef");
}

TEST(a_high_priority_task_overtakes_a_backlog_that_is_under_way)
{
    probe first = {.gate = &busy};
    open_pool(crew_fixed(2));
    gate other_thread = {0};
    expect_ok(crew_post(pool, wait_at, &other_thread));
    await_count(&other_thread.arrived, 1);
    expect_ok(crew_pause(pool));
    start(pool, PROBE(&first));
    for (int i = 0; i < 100; i++)
        start_mark(pool, 'n', CREW_PRIORITY_NORMAL);
    expect_ok(crew_resume(pool));
    await_count(&first.runs, 1);
    crew_future *urgent = start_mark(pool, 'H', CREW_PRIORITY_HIGH);
    open_gate(&busy);
    outcome_of(urgent);
    open_gate(&other_thread);
    close_pool();
    assert_int_equal(traced()[0], 'H');
}

static system_lock ticket_lock = SYSTEM_LOCK_INITIALIZER;
static char tickets[20000];
static size_t issued, served;

static void issue_ticket(void);

static void serve_ticket(void *ticket)
{
    expect(ticket == &tickets[served++]);
    if (served % 3 == 0)
        issue_ticket();
}

static void issue_ticket(void)
{
    take_lock(&ticket_lock);
    if (issued < COUNT_OF(tickets)) {
        crew_task task = {.run = serve_ticket, .arg = &tickets[issued++]};
        task.name = issued % 2 ? "not a bare post" : NULL;
        expect_ok(crew_submit(pool, &task, NULL));
    }
    release_lock(&ticket_lock);
}

static void issue_tickets(void *arg)
{
    (void)arg;
    for (size_t i = 0; i < COUNT_OF(tickets); i++)
        issue_ticket();
}

REAL_TIME_TEST(one_thread_runs_tasks_in_the_order_accepted_from_inside_and_outside)
{
    thread *issuers[3];
    open_pool(crew_single());
    spawn_all(issuers, COUNT_OF(issuers), issue_tickets, NULL);
    join_all(issuers, COUNT_OF(issuers));
    close_pool();
    assert_int_equal(served, COUNT_OF(tickets));
}

static void repost_until_run(void *task)
{
    expect_ok(crew_sleep(MS));
    if (((probe *)task)->runs == 0)
        expect_ok(crew_post(pool, repost_until_run, task));
}

static void submit_then_repost(void *task)
{
    start(pool, PROBE(task));
    repost_until_run(task);
}

TEST(tasks_that_keep_posting_starve_nobody)
{
    probe outside = {0};
    probe inside = {0};
    open_pool(crew_fixed(2));
    for (int i = 0; i < 2; i++)
        expect_ok(crew_post(pool, repost_until_run, &outside));
    advance(20 * MS);
    expect_ending(start(pool, PROBE(&outside)), CREW_TASK_SUCCEEDED);
    drain();

    occupy(pool, 1);
    expect_ok(crew_post(pool, submit_then_repost, &inside));
    await_count(&inside.runs, 1);
    close_pool();
}

static latch old_runs;

static void post_old_task(void *arg)
{
    (void)arg;
    expect_ok(crew_post(pool, count_up, &old_runs));
}

/* Once the swarm is under way, one old task comes from inside it and one from outside. */
static void swarm_until_old_tasks_run(void *count)
{
    unsigned number = ++*(atomic_uint *)count;
    if (old_runs == 2)
        return;
    expect(number < 20000);
    jump(100); /* nanoseconds: tiny, and yet time passes */
    if (number == 1000) {
        post_old_task(NULL);
        join(spawn(post_old_task, NULL));
    }
    for (int i = 0; i < 2; i++)
        expect_ok(crew_post(pool, swarm_until_old_tasks_run, count));
}

TEST(tiny_tasks_that_each_post_two_more_starve_no_older_task)
{
    atomic_uint count = 0;
    open_pool(crew_fixed(2));
    occupy(pool, 1);
    expect_ok(crew_post(pool, swarm_until_old_tasks_run, &count));
    await_count(&old_runs, 2);
    close_pool();
}

TEST(the_memory_of_a_burst_is_given_back)
{
    open_busy_pool(CREW_UNBOUNDED, CREW_OVERFLOW_FAIL);
    size_t before = live_bytes();
    for (int i = 0; i < 100000; i++)
        expect_ok(crew_post(pool, do_nothing, NULL));
    for (int i = 0; i < 20000; i++)
        expect_ok(crew_submit(pool, TASK(.run = do_nothing, .name = "named"), NULL));
    drain();
    settle();
    expect_range(live_bytes(), 0, before + SMALL_CACHE);
    close_pool();
}
