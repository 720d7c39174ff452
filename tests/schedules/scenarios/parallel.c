/* Forks, loops, reductions and pipelines. */
#include "scenarios/jobs.h"

#include <crew/lane.h>
#include <crew/parallel.h>

enum { PIECES = 8, MANY_PIECES = 40, BUFFERS = 3 };

static crew_executor *executor;

/* ---- Work that checks itself ---- */

typedef struct span {
    unsigned *counts;
    size_t length;
} span;

static void count_span(void *arg)
{
    const span *whole = arg;
    if (whole->length == 1) {
        linger();
        ++*whole->counts;
        return;
    }
    span left = {whole->counts, 1 + choose(whole->length - 1)};
    span right = {whole->counts + left.length, whole->length - left.length};
    CHECK_OK(crew_fork_join(executor, count_span, &left, count_span, &right));
}

static void check_fork(void)
{
    unsigned counts[PIECES] = {0};
    count_span(&(span){counts, PIECES});
    for (int i = 0; i < PIECES; i++)
        CHECK(counts[i] == 1);
}

typedef struct checked_loop {
    crew_parallel options;
    size_t stop_at;
    unsigned slots_in_use;
    unsigned counts[MANY_PIECES];
} checked_loop;

static void count_range(void *arg, size_t begin, size_t end)
{
    checked_loop *loop = arg;
    unsigned slot = crew_parallel_slot();
    CHECK(slot < loop->options.width && !(loop->slots_in_use >> slot & 1));
    loop->slots_in_use |= 1U << slot;
    if (loop->options.in_order && begin > 0)
        AWAIT(loop->counts[begin - 1]);
    if (begin <= loop->stop_at && loop->stop_at < end)
        crew_parallel_stop();
    linger();
    if (end - begin <= 3 && chance(4))
        count_span(&(span){loop->counts + begin, end - begin});
    else
        for (size_t i = begin; i < end; i++)
            loop->counts[i]++;
    loop->slots_in_use &= ~(1U << slot);
    spread_news();
}

static void check_loop(void)
{
    size_t count = chance(2) ? PIECES : MANY_PIECES;
    checked_loop loop = {{count, count_range, &loop, choose(3), 1 + choose(4), chance(3)},
                         .stop_at = chance(4) ? choose(count) : count};
    bool stops = loop.stop_at < count;
    CHECK(crew_parallel_run(executor, &loop.options) == (stops ? CREW_INTERRUPTED : CREW_OK));
    for (size_t i = 0; i < count; i++)
        CHECK(loop.counts[i] == 1 || (stops && loop.counts[i] == 0));
}

static void fold_bits(void *any_order, size_t begin, size_t end, void *bits)
{
    (void)any_order;
    linger();
    *(unsigned *)bits += (1U << end) - (1U << begin);
}

static void merge_bits(void *any_order, void *into, const void *from)
{
    CHECK(*(bool *)any_order || *(unsigned *)into < *(const unsigned *)from);
    *(unsigned *)into += *(const unsigned *)from;
}

static void check_reduction(void)
{
    unsigned bits = 0;
    bool any_order = chance(2);
    crew_reduction sum = {PIECES, sizeof bits, fold_bits, merge_bits, &any_order, any_order};
    CHECK_OK(crew_parallel_reduce(executor, &sum, &bits));
    CHECK(bits == (1U << PIECES) - 1);
}

typedef struct stream {
    unsigned produced, consumed, failing;
    bool is_producing, is_consuming;
} stream;

static void linger_alone(bool *is_inside)
{
    CHECK(!*is_inside);
    *is_inside = true;
    linger();
    *is_inside = false;
}

static int produce_number(void *arg, void *item)
{
    stream *self = arg;
    linger_alone(&self->is_producing);
    *(unsigned *)item = self->produced;
    return self->produced++ < PIECES ? 0 : CREW_PIPELINE_END;
}

static int increment_number(void *arg, void *item)
{
    unsigned number = *(unsigned *)item;
    count_span(&(span){item, 1});
    return number >= ((stream *)arg)->failing ? (int)number + 1 : 0;
}

static int consume_number(void *arg, void *item)
{
    stream *self = arg;
    linger_alone(&self->is_consuming);
    CHECK(*(unsigned *)item == ++self->consumed);
    return 0;
}

static void check_pipeline(void)
{
    unsigned items[BUFFERS];
    stream numbers = {.failing = chance(3) ? choose(PIECES) : PIECES};
    crew_pipeline stages = {produce_number, increment_number, consume_number,     &numbers,
                            items,          sizeof *items,    1 + choose(BUFFERS)};
    int error;
    crew_status status = crew_parallel_pipeline(executor, &stages, &error);
    CHECK(numbers.consumed == numbers.failing && status == (error ? CREW_INTERRUPTED : CREW_OK));
    CHECK(error == (numbers.failing < PIECES ? (int)numbers.failing + 1 : 0));
}

static void check_any_call(void)
{
    void (*const calls[])(void) = {check_fork, check_loop, check_reduction, check_pipeline};
    calls[choose(sizeof calls / sizeof *calls)]();
}

static void call_in_a_piece(void *arg)
{
    (void)arg;
    check_any_call();
}

static int calling(job *self)
{
    if (chance(4))
        CHECK_OK(crew_fork_join(executor, call_in_a_piece, self, call_in_a_piece, self));
    else
        check_any_call();
    return 0;
}

/* ---- Scenarios ---- */

static void open_executor(crew_config config)
{
    create_pool(config);
    executor = pool;
    if (chance(3))
        CHECK_OK(crew_lane_create(pool, 2 + choose(2), &executor));
}

static void finish_executor(void)
{
    join_others();
    if (executor != pool)
        CHECK_OK(crew_destroy(executor));
    finish_pool();
}

static void disturb_pool(void)
{
    linger();
    crew_config config = config_for_threads(1 + choose(3));
    if (chance(3)) {
        CHECK_OK(crew_shutdown_now(pool));
    } else if (chance(2)) {
        CHECK_OK(crew_configure(pool, &config));
    } else {
        CHECK_OK(crew_pause(pool));
        linger();
        CHECK_OK(crew_resume(pool));
    }
}

SCENARIO(parallel_calls)
{
    open_executor(chance(3) ? any_config() : config_for_threads(2 + choose(4)));
    const job *other = chance(2) ? launch(executor, calling, (crew_task){0}) : NULL;
    if (chance(3))
        meanwhile(disturb_pool);
    if (!other && chance(3))
        set_fault_odds(2, 2);
    calling(NULL);
    set_fault_odds(0, 0);
    if (other)
        await_future(other);
    finish_executor();
}

static void submit_rivals(void)
{
    for (int i = 0; i < 3; i++) {
        linger();
        launch(pool, lingering, (crew_task){.priority = chance(2) ? CREW_PRIORITY_HIGH : 0});
    }
}

static void await_job(void *awaited)
{
    AWAIT(((job *)awaited)->ending);
}

/* Helpers yield to tasks in the middle of a call, and must hide none and hold up no wait. */
SCENARIO(parallel_calls_among_tasks)
{
    unsigned threads = 2 + choose(2);
    open_executor(config_for_threads(threads));
    meanwhile(submit_rivals);
    for (unsigned calls = 1 + choose(3); calls > 0; calls--)
        check_any_call();
    job *awaited = new_bare_job(NULL);
    CHECK_OK(submit(pool, awaited));
    CHECK_OK(crew_fork_join(executor, call_in_a_piece, NULL, await_job, awaited));
    if (chance(3))
        hold_meeting(pool, threads);
    if (chance(2))
        CHECK_OK(crew_wait_idle(pool, CREW_FOREVER));
    finish_executor();
}

static void wake_piece(void *is_woken)
{
    linger();
    *(bool *)is_woken = true;
    spread_news();
}

static void await_cancel(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    linger();
    bool is_woken = false;
    if (chance(2)) {
        CHECK(crew_sleep(CREW_FOREVER) == CREW_INTERRUPTED);
    } else {
        crew_on_cancel(wake_piece, &is_woken);
        AWAIT(is_woken);
        crew_on_cancel(NULL, NULL);
    }
}

static int looping_until_cancelled(job *self)
{
    CHECK_OK(crew_parallel_for(executor, 3, await_cancel, self));
    return 1;
}

SCENARIO(cancelling_a_parallel_call)
{
    open_executor(config_for_threads(3));
    crew_duration limit = chance(3) ? 1 + short_time() : 0;
    const job *caller = launch(executor, looping_until_cancelled, (crew_task){.time_limit = limit});
    for (unsigned waits = choose(6); waits > 0; waits--)
        linger();
    if (chance(3))
        CHECK_OK(crew_shutdown_now(pool));
    else if (limit == 0)
        crew_future_cancel(caller->future);
    CHECK(await_future(caller) == CREW_TASK_CANCELLED);
    finish_executor();
}

static unsigned leaves_running;
static bool has_died;

static void die_or_fork(void *depth)
{
    if (depth) {
        void *below = (void *)((uintptr_t)depth - 1);
        crew_status status = crew_fork_join(executor, die_or_fork, below, die_or_fork, below);
        CHECK(status == CREW_OK || (status == CREW_INTERRUPTED && has_died));
        return;
    }
    leaves_running++;
    linger();
    leaves_running--;
    if (chance(6)) {
        has_died = true;
        exit_thread();
    }
}

static void die_in_range(void *depth, size_t begin, size_t end)
{
    (void)begin, (void)end;
    die_or_fork(depth);
}

static void loop_among_deaths(void)
{
    crew_status status = crew_parallel_for(executor, 3, die_in_range, (void *)(uintptr_t)choose(3));
    CHECK(status == (has_died ? CREW_INTERRUPTED : CREW_OK));
}

SCENARIO(deaths_in_parallel_calls)
{
    open_executor(config_for_threads(2 + choose(3)));
    meanwhile(loop_among_deaths);
    join_others();
    CHECK(leaves_running == 0);
    check_any_call();
    finish_executor();
}
