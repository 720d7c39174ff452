/* The parallel loop. A thread works through its range in chunks that it sizes by the clock, and
 * forks off half of the rest whenever a fork is wanted. */
#include <crew/parallel.h>

#include "compose/fork.h"
#include "pool/engine.h"

/* Long enough to hide a look at the clock, and short enough to keep the threads level. */
#define CHUNK_DURATION (8 * CREW_MICROSECOND)

/* A loop shorter than this is over before another thread could have helped. */
#define WORTH_SHARING (3 * CREW_MICROSECOND)

enum { FEWEST_CHUNKS_PER_THREAD = 2, FASTEST_GROWTH = 8, REMEMBERED_BODIES = 4 };

typedef struct loop_range {
    crew_executor *executor;
    crew_range_fn *body;
    void *arg;
    size_t begin, end;
    size_t grain, largest_grain;
    crew_duration busy;        /* time spent in the body, by all threads */
    crew_duration share_after; /* no fork until it has been busy for this long */
} loop_range;

/* What the thread's latest loops cost. It only guides the first chunks, so it may be wrong. */
static CREW_THREAD_LOCAL struct remembered_body {
    crew_range_fn *body;
    float indices_per_chunk;
} remembered_bodies[REMEMBERED_BODIES];

static size_t choose_grain(const loop_range *range, float indices_per_chunk)
{
    return indices_per_chunk >= (float)range->largest_grain
               ? range->largest_grain
               : crew_max((size_t)indices_per_chunk, 1);
}

static float count_indices_per_chunk(size_t indices, crew_duration busy)
{
    return (float)indices * (float)CHUNK_DURATION / (float)(busy + 1);
}

static void run_loop_range(void *arg);

static void split_loop_range(loop_range *range)
{
    loop_range left = *range;
    left.busy = left.share_after = 0;
    loop_range right = left;
    left.end = right.begin = range->begin + (range->end - range->begin) / 2;
    crew_fork_join(range->executor, run_loop_range, &left, run_loop_range, &right);
    range->busy += left.busy + right.busy;
}

static void run_loop_range(void *arg)
{
    loop_range *range = arg;
    for (crew_duration start = -1; range->begin < range->end;) {
        size_t remaining = range->end - range->begin;
        if (remaining > range->grain && range->busy >= range->share_after &&
            crew_fork_is_wanted(range->executor)) {
            split_loop_range(range);
            return;
        }
        if (start < 0)
            start = crew_os_now();
        size_t chunk = crew_min(remaining, range->grain);
        range->body(range->arg, range->begin, range->begin + chunk);
        range->begin += chunk;

        crew_duration now = crew_os_now();
        range->busy += now - start;
        float fitting = count_indices_per_chunk(chunk, now - start);
        range->grain = choose_grain(range, crew_min(fitting, (float)chunk * FASTEST_GROWTH));
        start = now;
    }
}

crew_status crew_parallel_for(crew_executor *executor, size_t count, crew_range_fn *body, void *arg)
{
    crew_status status = body ? crew_check_handle(executor, CREW_MAY_SUBMIT) : CREW_INVALID;
    if (status != CREW_OK || count == 0)
        return status;
    unsigned threads = crew_max(crew_load(&executor->engine->width, relaxed), 2);
    loop_range range = {executor,
                        body,
                        arg,
                        0,
                        count,
                        .grain = 1,
                        .largest_grain = (count - 1) / (threads * FEWEST_CHUNKS_PER_THREAD) + 1};
    struct remembered_body *memory = &remembered_bodies[(uintptr_t)body / 16 % REMEMBERED_BODIES];
    if (memory->body == body) {
        range.grain = choose_grain(&range, memory->indices_per_chunk);
        if (memory->indices_per_chunk > count_indices_per_chunk(count, WORTH_SHARING))
            range.share_after = WORTH_SHARING;
    }
    run_loop_range(&range);
    *memory = (struct remembered_body){body, count_indices_per_chunk(count, range.busy)};
    return CREW_OK;
}
