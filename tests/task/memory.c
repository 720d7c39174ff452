/* The memory of futures, which are cut from slabs and recycled through caches. */
#include "support/fixture.h"

#include <crew/continuation.h>

/* Several times what the caches hold. */
enum { BURST = 8192 };

static crew_future *burst[BURST];

static void run_burst(void *arg)
{
    (void)arg;
    for (size_t i = 0; i < BURST; i++)
        expect_ok(crew_submit(pool, TASK(.run = do_nothing), &burst[i]));
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
}

static void release_burst(void *arg)
{
    (void)arg;
    for (size_t i = 0; i < BURST; i++)
        crew_future_release(burst[i]);
}

/* There is a survivor for about every slab, so without reuse each burst would stay whole. */
TEST(bursts_fill_the_holes_between_long_lived_futures)
{
    enum { ROUNDS = 16, SPACING = 64, BYTES_PER_SURVIVOR = 256 };
    size_t after_first = 0;
    open_pool(crew_single());
    for (size_t round = 0; round < ROUNDS; round++) {
        run_burst(NULL);
        for (size_t i = round; i < BURST; i += SPACING) {
            keep(burst[i]);
            burst[i] = NULL;
        }
        release_burst(NULL);
        advance(CACHE_DECAY);
        if (round == 0)
            after_first = live_bytes() + SMALL_CACHE / 4;
        expect_range(live_bytes(), 0, after_first + round * BURST / SPACING * BYTES_PER_SURVIVOR);
    }
    close_pool();
}

/* The nodes that the caches keep would each hold on to a slab. */
TEST(a_burst_that_is_released_in_no_order_is_given_back)
{
    enum { BURSTS = 8, TOTAL = BURSTS * BURST, STEP = 4099 };
    static crew_future *futures[TOTAL];
    open_pool(crew_single());
    expect_ok(crew_pause(pool));
    for (size_t i = 0; i < TOTAL; i++)
        expect_ok(crew_post(pool, do_nothing, NULL));
    expect_ok(crew_resume(pool));
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
    advance(CACHE_DECAY);
    size_t kept_by_the_queue = live_bytes();

    for (size_t i = 0; i < TOTAL; i++)
        expect_ok(crew_submit(pool, TASK(.run = do_nothing), &futures[i]));
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
    for (size_t i = 0; i < TOTAL; i++)
        crew_future_release(futures[i * STEP % TOTAL]);
    advance(CACHE_DECAY);
    expect_range(live_bytes(), 0, kept_by_the_queue + SMALL_CACHE);
    close_pool();
}

/* Each is about 3 MiB. The last one is left in the cache. */
static void repeat_bursts(int count)
{
    static crew_future *futures[6 * BURST];
    for (int round = 0; round < count; round++) {
        expect_ok(crew_pause(pool));
        for (size_t i = 0; i < COUNT_OF(futures); i++)
            expect_ok(crew_submit(pool, TASK(.run = do_nothing), &futures[i]));
        expect_ok(crew_resume(pool));
        advance(5 * MS);
        for (size_t i = 0; i < COUNT_OF(futures); i++)
            crew_future_release(futures[i]);
    }
}

/* There is one worker, since two need one more slab whenever they happen to overlap. */
TEST(bursts_in_a_row_share_their_memory)
{
    if (SANITIZED) {
        skip_because("a sanitizer gets every object from malloc");
        return;
    }
    open_pool(crew_single());
    repeat_bursts(5);
    size_t before = allocations.calls;
    repeat_bursts(15);
    assert_int_equal(allocations.calls, before);
    close_pool();
}

TEST(their_memory_goes_back_soon_after_the_last)
{
    if (SANITIZED) {
        skip_because("a sanitizer gets every object from malloc");
        return;
    }
    open_pool(crew_fixed(2));
    repeat_bursts(20);
    expect(live_bytes() > SMALL_CACHE);
    advance(CACHE_DECAY);
    expect_range(live_bytes(), 0, SMALL_CACHE);
    advance(CACHE_DECAY);
    expect_half_an_hour_of_quiet();
    close_pool();
}

TEST(as_soon_if_the_worker_has_slept_through_them_all)
{
    if (SANITIZED) {
        skip_because("a sanitizer gets every object from malloc");
        return;
    }
    open_pool(crew_single());
    for (int round = 0; round < 80; round++) {
        static crew_future *futures[BURST];
        for (size_t i = 0; i < COUNT_OF(futures); i++)
            expect_ok(crew_future_all(NULL, 0, &futures[i]));
        for (size_t i = 0; i < COUNT_OF(futures); i++)
            crew_future_release(futures[i]);
        if (round == 0)
            run_on(pool, do_nothing, NULL);
        advance(10 * MS);
    }
    advance(CACHE_DECAY);
    expect_range(live_bytes(), 0, SMALL_CACHE);
    close_pool();
}

static void take_a_millisecond(void *unused)
{
    (void)unused;
    advance(MS);
}

TEST(or_if_it_never_sleeps_again)
{
    if (SANITIZED) {
        skip_because("a sanitizer gets every object from malloc");
        return;
    }
    open_pool(crew_single());
    repeat_bursts(20);
    for (int i = 0; i < 200; i++)
        expect_ok(crew_post(pool, take_a_millisecond, NULL));
    advance(CACHE_DECAY);
    expect(stats_of(pool).queued > 0);
    expect_range(live_bytes(), 0, SMALL_CACHE);
    close_pool();
}

TEST(or_when_the_workers_exit_though_another_pool_lives_on)
{
    crew_executor *other = create_pool(crew_single());
    open_pool(crew_single());
    repeat_bursts(20);
    close_pool();
    expect_range(live_bytes(), 0, SMALL_CACHE);
    expect_ok(crew_destroy(other));
}

TEST(nothing_is_left_after_destroy_and_release_in_either_order_on_any_thread)
{
    for (int round = 0; round < 4; round++) {
        bool destroys_first = round / 2;
        open_pool(crew_fixed(2));
        run_burst(NULL);
        if (destroys_first)
            close_pool();
        if (round % 2)
            join(spawn(release_burst, NULL));
        else
            release_burst(NULL);
        if (!destroys_first)
            close_pool();
        assert_int_equal(live_bytes(), 0);
    }
}

static void release_and_wait(void *barrier)
{
    release_burst(NULL);
    wait_at(barrier);
}

TEST(a_thread_that_outlives_the_pool_keeps_little_and_frees_it_on_exit)
{
    gate last = {0};
    open_pool(crew_single());
    run_burst(NULL);
    thread *releaser = spawn(release_and_wait, &last);
    await_count(&last.arrived, 1);
    close_pool();
    expect_range(live_bytes(), 0, SMALL_CACHE / 16);
    open_gate(&last);
    join(releaser);
    assert_int_equal(live_bytes(), 0);
}

enum { PLAIN, TIMER, SERIES, CONTINUATION, SHAPES };
enum { NO_EXTRAS, NAMED, GROUPED, RETRIED, EXTRAS };

/* More than a slab of each kind. */
enum { SPECIMENS = 100 * SHAPES * EXTRAS };

typedef struct specimen {
    probe task; /* first, as the task's argument */
    crew_task submitted;
    crew_future *future;
} specimen;

static specimen specimens[SPECIMENS];

static void expect_as_submitted(void *context, const crew_task *task)
{
    (void)context;
    const crew_task *submitted = &((specimen *)task->arg)->submitted;
    expect(task->name == submitted->name && task->group == submitted->group);
    expect(task->retries == submitted->retries && task->period == submitted->period);
}

static void submit_specimen(specimen *self, size_t number, crew_group *group, crew_future *trigger)
{
    size_t shape = number % SHAPES;
    size_t extra = number / SHAPES % EXTRAS;
    self->task = (probe){.failures = extra == RETRIED, .last_run = 1 + (extra == RETRIED)};
    self->submitted = *PROBE(&self->task, .delay = shape == TIMER ? MS : 0,
                             .period = shape == SERIES ? SECOND + (crew_duration)number : 0,
                             .name = extra == NAMED ? &"specimen"[number % 7] : NULL,
                             .group = extra == GROUPED ? group : NULL,
                             .retries = extra == RETRIED ? 1 + (unsigned)number : 0);
    expect_ok(shape == CONTINUATION
                  ? crew_future_then(trigger, pool, &self->submitted, &self->future)
                  : crew_submit(pool, &self->submitted, &self->future));
}

/* Each round recycles the nodes of the last, in another mixture. */
TEST(neighbouring_tasks_of_every_shape_keep_their_own_names_groups_and_retries)
{
    crew_config config = crew_fixed(2);
    config.hooks.before_task = expect_as_submitted;
    open_pool(config);
    for (size_t round = 0; round < 3; round++) {
        crew_promise *promise;
        crew_future *trigger;
        crew_group *group = create_group();
        expect_ok(crew_promise_create(&promise, &trigger));
        expect_ok(crew_pause(pool));
        for (size_t i = 0; i < SPECIMENS; i++)
            submit_specimen(&specimens[i], i + 5 * round, group, trigger);
        crew_promise_complete(promise, 0, NULL);
        crew_future_release(trigger);
        expect_ok(crew_resume(pool));
        expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
        crew_group_release(group);
        for (specimen *each = specimens; each < specimens + SPECIMENS; each++) {
            assert_ptr_equal(outcome_of(each->future).value, &each->task);
            expect_ended(&each->task, CREW_TASK_SUCCEEDED, each->task.last_run);
            crew_future_release(each->future);
        }
    }
    close_pool();
}
