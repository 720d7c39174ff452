/* Fork and join, the parallel loop, and the blocking queue. */
#include "scenarios/jobs.h"

#include <crew/parallel.h>
#include <crew/queue.h>

enum { PIECES = 8, ITEMS_EACH = 4 };

typedef struct span {
    unsigned *counts;
    size_t length;
} span;

static void count_range(void *counts, size_t begin, size_t end)
{
    linger();
    for (size_t i = begin; i < end; i++)
        ((unsigned *)counts)[i]++;
}

static void count_span(void *arg)
{
    const span *whole = arg;
    if (whole->length == 1) {
        count_range(whole->counts, 0, 1);
        return;
    }
    span left = {whole->counts, 1 + choose(whole->length - 1)};
    span right = {whole->counts + left.length, whole->length - left.length};
    CHECK_OK(crew_fork_join(pool, count_span, &left, count_span, &right));
}

static int forking(job *self)
{
    (void)self;
    unsigned counts[PIECES] = {0};
    if (chance(3))
        CHECK_OK(crew_parallel_for(pool, PIECES, count_range, counts));
    else
        count_span(&(span){counts, PIECES});
    for (int i = 0; i < PIECES; i++)
        CHECK(counts[i] == 1);
    return 0;
}

static void stop_pool(void)
{
    linger();
    CHECK_OK((chance(2) ? crew_shutdown_now : crew_pause)(pool));
}

SCENARIO(fork_and_join)
{
    create_pool(any_config());
    if (chance(2))
        launch(pool, forking, (crew_task){0});
    if (chance(3))
        meanwhile(stop_pool);
    forking(NULL);
    finish_pool();
}

static void await_job(void *awaited)
{
    AWAIT(((job *)awaited)->ending);
}

static void take_some_time(void *arg)
{
    (void)arg;
    linger();
}

static void fork_in_a_row(void)
{
    for (unsigned calls = 1 + choose(3); calls > 0; calls--) {
        forking(NULL);
        if (chance(3))
            linger();
    }
}

/* Helpers stay seated from one call to the next, and must hide no task and hold up no wait. */
SCENARIO(calls_in_a_row)
{
    unsigned threads = 2 + choose(2);
    create_pool(config_for_threads(threads));
    if (chance(3))
        meanwhile(fork_in_a_row);
    fork_in_a_row();
    if (chance(3)) {
        crew_config config = config_for_threads(threads = 2 + choose(2));
        CHECK_OK(crew_configure(pool, &config));
        fork_in_a_row();
    }
    job *awaited = new_bare_job(NULL);
    CHECK_OK(submit(pool, awaited));
    CHECK_OK(crew_fork_join(pool, take_some_time, NULL, await_job, awaited));
    if (chance(3))
        hold_meeting(pool, threads);
    if (chance(2))
        CHECK_OK(crew_wait_idle(pool, CREW_FOREVER));
    finish_pool();
}

static crew_queue *queue;
static unsigned putters, items_put, items_taken;
static enum { UNSENT, SENT, TAKEN } items[2][ITEMS_EACH];

static crew_duration patience(void)
{
    return chance(2) ? CREW_FOREVER : chance(2) * short_time();
}

static void put_items(void)
{
    unsigned putter = putters++;
    for (unsigned i = 0; i < ITEMS_EACH; i++) {
        items[putter][i] = SENT;
        crew_status status =
            crew_queue_put(queue, (void *)(uintptr_t)(putter * ITEMS_EACH + i), patience());
        CHECK(status == CREW_OK || status == CREW_FULL || status == CREW_SHUT_DOWN);
        items_put += status == CREW_OK;
    }
}

static int taking(job *self)
{
    (void)self;
    uintptr_t next_of[2] = {0};
    for (;;) {
        void *item;
        crew_status status = crew_queue_take(queue, patience(), &item);
        if (status == CREW_SHUT_DOWN || status == CREW_INTERRUPTED)
            return 0;
        if (status == CREW_TIMEOUT)
            continue;
        uintptr_t putter = (uintptr_t)item / ITEMS_EACH;
        uintptr_t index = (uintptr_t)item % ITEMS_EACH;
        CHECK(putter < putters && index >= next_of[putter] && items[putter][index] == SENT);
        next_of[putter] = index + 1;
        items[putter][index] = TAKEN;
        items_taken++;
        spread_news();
    }
}

static void take_items(void)
{
    taking(NULL);
}

SCENARIO(blocking_queue)
{
    create_pool(config_for_threads(1));
    CHECK_OK(crew_queue_create(chance(5) ? CREW_UNBOUNDED : choose(4), &queue));
    const job *taker = launch(pool, taking, (crew_task){0});
    meanwhile(take_items);
    meanwhile(put_items);
    if (chance(2))
        crew_future_cancel(taker->future);
    put_items();
    if (chance(2))
        AWAIT(items_taken >= items_put);
    CHECK_OK(crew_queue_close(queue));
    finish_pool();
    CHECK(items_taken == items_put);
    crew_queue_destroy(queue);
}
