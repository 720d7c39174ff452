/* The parallel loop. A thread works through its range in chunks that it sizes by the clock, and
 * forks off half of the rest whenever a fork is wanted. */
#include <crew/parallel.h>

#include "compose/fork.h"
#include "pool/engine.h"

/* Long enough to hide a look at the clock, and short enough to keep the threads level. */
#define SHORTEST_CHUNK (2 * CREW_MICROSECOND)
#define LONGEST_CHUNK (50 * CREW_MICROSECOND)

/* A loop shorter than this is over before another thread could have helped. */
#define WORTH_SHARING (3 * CREW_MICROSECOND)

/* A chunk that is sized for cheap indices may run into dear ones, so none is a large share. */
enum { CHUNKS_PER_THREAD = 32, FASTEST_GROWTH = 8 };

/* Timing a very short loop takes as long as running it, so one that has been short this many times
 * running is timed only every few calls. */
enum { SHORT_RUNS_TO_TRUST = 64, CALLS_PER_TIMING = 8 };

enum { REMEMBERED_LOOPS = 4, ROUND_INDEX = 64 };

typedef struct loop_range {
    crew_executor *executor;
    crew_range_fn *body;
    void *arg;
    size_t begin, end;
    size_t grain, largest_grain;
    crew_duration chunk_duration;
    crew_duration busy;        /* time spent in the body, by all threads */
    crew_duration share_after; /* no fork until it has been busy for this long */
} loop_range;

/* What the thread's latest loops cost. It affects only speed, so it may be wrong. */
typedef struct remembered_loop {
    crew_range_fn *body;
    size_t count;
    float indices_per_nanosecond;
    unsigned short_runs;
} remembered_loop;

static CREW_THREAD_LOCAL remembered_loop remembered_loops[REMEMBERED_LOOPS];

static float measure_rate(size_t indices, crew_duration busy)
{
    return (float)indices / (float)(busy + 1);
}

static size_t indices_in(crew_duration duration, float rate, size_t most)
{
    float indices = rate * (float)duration;
    return indices >= (float)most ? most : crew_max((size_t)indices, 1);
}

/* Long ranges meet at round indices, which keeps vector loads aligned and cache lines unshared. */
static size_t find_cut(size_t begin, size_t length)
{
    size_t cut = begin + length;
    return length >= 4 * ROUND_INDEX ? cut - cut % ROUND_INDEX : cut;
}

static void run_loop_range(void *arg);

static void split_loop_range(loop_range *range)
{
    loop_range left = *range;
    left.busy = left.share_after = 0;
    loop_range right = left;
    left.end = right.begin = find_cut(range->begin, (range->end - range->begin) / 2);
    crew_fork_join(range->executor, run_loop_range, &left, run_loop_range, &right);
    range->busy += left.busy + right.busy;
}

static void run_loop_range(void *arg)
{
    loop_range *range = arg;
    for (crew_duration start = -1; range->begin < range->end;) {
        size_t remaining = range->end - range->begin;
        if (remaining / 2 >= range->grain && range->busy >= range->share_after &&
            crew_fork_is_wanted(range->executor)) {
            split_loop_range(range);
            return;
        }
        if (start < 0)
            start = crew_os_now();
        size_t chunk = remaining <= range->grain
                           ? remaining
                           : find_cut(range->begin, range->grain) - range->begin;
        range->body(range->arg, range->begin, range->begin + chunk);
        range->begin += chunk;

        crew_duration now = crew_os_now();
        size_t most = chunk > range->largest_grain / FASTEST_GROWTH ? range->largest_grain
                                                                    : chunk * FASTEST_GROWTH;
        range->grain = indices_in(range->chunk_duration, measure_rate(chunk, now - start), most);
        range->busy += now - start;
        start = now;
    }
}

CREW_OUT_OF_LINE static void run_timed_loop(loop_range *range, remembered_loop *memory)
{
    size_t count = range->end;
    size_t threads = crew_max(crew_load(&range->executor->engine->width, relaxed), 2);
    range->grain = 1;
    range->chunk_duration = SHORTEST_CHUNK;
    range->largest_grain = (count - 1) / (threads * CHUNKS_PER_THREAD) + 1;
    bool is_known = memory->body == range->body;
    if (is_known) {
        float rate = memory->indices_per_nanosecond;
        float share = (float)range->largest_grain / rate;
        range->chunk_duration =
            (crew_duration)crew_min(crew_max(share, SHORTEST_CHUNK), LONGEST_CHUNK);
        size_t worth_timing = indices_in(SHORTEST_CHUNK / 2, rate, (count - 1) / 4 + 1);
        range->largest_grain = crew_max(range->largest_grain, worth_timing);
        range->grain = indices_in(range->chunk_duration, rate, range->largest_grain);
        range->share_after = indices_in(WORTH_SHARING, rate, SIZE_MAX) > count ? WORTH_SHARING : 0;
    }
    unsigned short_runs = is_known && memory->count == count ? memory->short_runs : 0;
    run_loop_range(range);
    *memory = (remembered_loop){range->body, count, measure_rate(count, range->busy),
                                range->busy < WORTH_SHARING ? short_runs + 1 : 0};
}

crew_status crew_parallel_for(crew_executor *executor, size_t count, crew_range_fn *body, void *arg)
{
    crew_status status = body ? crew_check_handle(executor, CREW_MAY_SUBMIT) : CREW_INVALID;
    if (status != CREW_OK || count == 0)
        return status;
    remembered_loop *memory = &remembered_loops[(uintptr_t)body / 16 % REMEMBERED_LOOPS];
    if (memory->body == body && memory->count == count &&
        memory->short_runs >= SHORT_RUNS_TO_TRUST && memory->short_runs % CALLS_PER_TIMING != 0) {
        memory->short_runs++;
        body(arg, 0, count);
    } else {
        run_timed_loop(&(loop_range){.executor = executor, .body = body, .arg = arg, .end = count},
                       memory);
    }
    return CREW_OK;
}
