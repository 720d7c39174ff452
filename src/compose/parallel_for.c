/* The parallel loop. A thread works through its range in chunks that it sizes by the clock, and
 * forks off half of the rest whenever a fork is wanted.
 *
 * Loops are usually repeated, so each thread remembers how its latest went. That affects only
 * speed, and may be wrong.
 */
#include <crew/parallel.h>

#include "compose/fork.h"

/* Long enough to hide a look at the clock or an offer, and short enough to keep threads level. */
#define SHORTEST_CHUNK (3 * CREW_MICROSECOND)
#define LONGEST_CHUNK (50 * CREW_MICROSECOND)

/* A loop shorter than this is over before a helper could have been invited. */
#define WORTH_INVITING (3 * CREW_MICROSECOND)

/* When calls follow each other closely a helper stays seated, and is worth giving less. */
#define CLOSE_SUCCESSION (40 * CREW_MICROSECOND)
#define WORTH_HANDING_OVER (700 * CREW_NANOSECOND)

/* A helper that starts later than this was asleep or busy, which says nothing of the next call. */
#define LONGEST_USUAL_LAG (500 * CREW_NANOSECOND)

/* Timing weighs on a loop shorter than this, so a steady one is timed only every few calls. */
#define ALWAYS_TIMED (12 * CREW_MICROSECOND)

/* A stolen part finds its data in another cache, and so does its owner in the next call. Where a
 * thread's share is shorter than this, a repeated loop forks only to give each its share. */
#define WORTH_LEVELLING (40 * CREW_MICROSECOND)

/* In a loop longer than this, the caches hold too little of the data for the direction to count. */
#define LONGEST_REVERSIBLE (2 * CREW_MILLISECOND)

enum { STEADY_RUNS_TO_TRUST = 64, CALLS_PER_TIMING = 8 };

/* A chunk that is sized for cheap indices may run into dear ones, so none is a large share. */
enum { FEWEST_CHUNKS = 4, CHUNKS_PER_THREAD = 32, CHUNKS_WHEN_LEVEL = 8, FASTEST_GROWTH = 8 };

enum { REMEMBERED_LOOPS = 4, ROUND_INDEX = 64, CUT_DAMPING = 8 };

typedef struct loop_range {
    _Alignas(CREW_CACHE_LINE) crew_executor *executor;
    crew_range_fn *body;
    void *arg;
    size_t begin, end;
    size_t grain;      /* the next chunk */
    size_t fork_grain; /* no smaller part is forked off */
    bool goes_backward, is_timed;

    /* While it is timed. */
    size_t largest_grain;
    float chunk_duration, fork_duration;
    crew_duration started_at;
    float quickest_chunk;      /* 0 until there has been one */
    crew_duration busy;        /* time spent in the body, by all threads */
    crew_duration share_after; /* no fork until it has been busy for this long */
} loop_range;

typedef struct loop_habit {
    crew_range_fn *body;
    size_t count;
    crew_duration busy, timed_at;
    float first_cut;      /* the fraction of the indices that takes half of the time */
    uint64_t steady_runs; /* in a row, with this count and about this cost */
    bool is_shared;
} loop_habit;

static CREW_THREAD_LOCAL loop_habit loop_habits[REMEMBERED_LOOPS];

/* Long ranges meet at round indices, which keeps vector loads aligned and cache lines unshared. */
static size_t cut_range(const loop_range *range, size_t distance, bool from_end)
{
    size_t cut = from_end ? range->end - distance : range->begin + distance;
    size_t shorter = crew_min(distance, range->end - range->begin - distance);
    return shorter >= 16 * ROUND_INDEX ? cut - cut % ROUND_INDEX : cut;
}

static size_t scale_indices(size_t indices, float factor, size_t most)
{
    float scaled = (float)indices * factor;
    return scaled >= (float)most ? most : crew_max((size_t)scaled, 1);
}

/* Sizes chunks and forks, given that so many indices take so long. The time of the quickest chunk
 * may be all fixed cost, such as a lock that the body takes, so chunks are some multiple of it. */
static void choose_grains(loop_range *range, size_t indices, float duration, size_t most)
{
    float wanted = crew_max(range->chunk_duration, FASTEST_GROWTH * range->quickest_chunk);
    range->grain = scale_indices(indices, wanted / duration, most);
    range->fork_grain = range->fork_duration > 0
                            ? scale_indices(indices, range->fork_duration / duration, SIZE_MAX)
                            : range->grain;
}

static void run_next_chunk(loop_range *range)
{
    size_t begin = range->begin;
    size_t end = range->end;
    if (end - begin - (end - begin) / 5 <= range->grain)
        range->begin = end;
    else if (range->goes_backward)
        begin = range->end = cut_range(range, range->grain, true);
    else
        end = range->begin = cut_range(range, range->grain, false);
    range->body(range->arg, begin, end);
}

static void divide_range(const loop_range *range, size_t cut, loop_range parts[2])
{
    parts[0] = *range;
    parts[0].busy = parts[0].share_after = 0;
    parts[1] = parts[0];
    parts[0].end = parts[1].begin = cut;
}

static void run_loop_range(void *arg);

/* Returns the time that they were busy. */
static crew_duration run_parts(loop_range *near, loop_range *far)
{
    crew_fork_join(near->executor, run_loop_range, near, run_loop_range, far);
    return near->is_timed ? near->busy + far->busy : 0;
}

static void run_loop_range(void *arg)
{
    loop_range *range = arg;
    crew_duration start = range->is_timed ? range->started_at = crew_os_now() : 0;
    while (range->begin < range->end) {
        size_t remaining = range->end - range->begin;
        if (remaining / 2 >= range->fork_grain && range->busy >= range->share_after &&
            crew_fork_is_wanted(range->executor)) {
            loop_range parts[2];
            divide_range(range, cut_range(range, remaining / 2, false), parts);
            range->busy += run_parts(&parts[range->goes_backward], &parts[!range->goes_backward]);
            return;
        }
        run_next_chunk(range);
        if (!range->is_timed)
            continue;

        crew_duration now = crew_os_now();
        size_t chunk = remaining - (range->end - range->begin);
        float duration = (float)(now - start + 1);
        if (range->quickest_chunk == 0 || duration < range->quickest_chunk)
            range->quickest_chunk = duration;
        choose_grains(range, chunk, duration,
                      scale_indices(chunk, FASTEST_GROWTH, range->largest_grain));
        range->busy += now - start;
        start = now;
    }
}

static bool is_trusted(const loop_habit *habit)
{
    return habit->steady_runs >= STEADY_RUNS_TO_TRUST;
}

static size_t count_threads(const loop_range *range)
{
    return crew_max(crew_load(&range->executor->engine->width, relaxed), 2);
}

/* How many chunks to make of a loop that is expected to take this long. */
static size_t count_chunks(const loop_habit *habit, size_t threads, float expected)
{
    float chunks = expected / SHORTEST_CHUNK;
    float fewest = crew_min(expected / WORTH_HANDING_OVER, (float)threads);
    bool stays_level = is_trusted(habit) && expected / (float)threads < WORTH_LEVELLING;
    return scale_indices(1, crew_max(chunks, is_trusted(habit) ? fewest : FEWEST_CHUNKS),
                         threads * (stays_level ? CHUNKS_WHEN_LEVEL : CHUNKS_PER_THREAD));
}

static void plan_range(loop_range *range, size_t chunks, float expected)
{
    size_t count = range->end - range->begin;
    range->largest_grain = (count - 1) / crew_max(chunks, 1) + 1;
    float twice_a_chunk = 2 * expected * (float)range->largest_grain / (float)count;
    range->chunk_duration = crew_min(crew_max(twice_a_chunk, SHORTEST_CHUNK), LONGEST_CHUNK);
    choose_grains(range, count, expected, range->largest_grain);
}

/* The cost of the indices at the cut is unknown. Taking them to be dear errs towards small steps.
 */
static void level_first_cut(loop_habit *habit, const loop_range parts[2])
{
    crew_duration lag = crew_min(parts[1].started_at - parts[0].started_at, LONGEST_USUAL_LAG);
    crew_duration below = parts[0].busy;
    crew_duration above = parts[1].busy + crew_max(lag, 0) * 3 / 2; /* its answer takes time too */
    float cut = habit->first_cut;
    float density = crew_max((float)below / cut, (float)above / (1 - cut));
    float moved = cut + (float)(above - below) / (CUT_DAMPING * density + 1);
    habit->first_cut = crew_min(crew_max(moved, 0.001F), 0.999F);
}

/* A first cut that halves the time leaves little to steal, so each part stays in one cache. */
static void run_from_first_cut(loop_range *range, loop_habit *habit, size_t chunks, float expected)
{
    loop_range parts[2];
    size_t below = scale_indices(range->end, habit->first_cut, range->end - 1);
    divide_range(range, cut_range(range, below, false), parts);
    plan_range(&parts[0], chunks / 2, expected / 2);
    plan_range(&parts[1], chunks / 2, expected / 2);
    range->busy = run_parts(&parts[0], &parts[1]);
    if (range->is_timed && habit->steady_runs > 1 && (float)range->busy < 2 * expected)
        level_first_cut(habit, parts);
}

/* Every other run of a steady loop goes backward, to start with what is still in the cache. */
static void run_known_loop(loop_range *range, loop_habit *habit)
{
    float expected = (float)(habit->busy + 1) * (float)range->end / (float)habit->count;
    size_t threads = count_threads(range);
    size_t chunks = count_chunks(habit, threads, expected);
    float share = expected / (float)threads;
    if (habit->count == range->end)
        range->fork_duration =
            share < WORTH_LEVELLING ? crew_max(0.6F * share, WORTH_HANDING_OVER) : SHORTEST_CHUNK;
    range->goes_backward = habit->steady_runs % 2 == 1 && expected < LONGEST_REVERSIBLE;
    bool shares = habit->count == range->end ? habit->is_shared : expected >= WORTH_INVITING;
    if (shares && range->end > 1 && crew_fork_is_wanted(range->executor)) {
        run_from_first_cut(range, habit, chunks, expected);
        return;
    }
    range->share_after = shares ? 0 : WORTH_INVITING;
    plan_range(range, crew_max(chunks, 2), expected);
    run_loop_range(range);
}

static void run_new_loop(loop_range *range, loop_habit *habit)
{
    *habit = (loop_habit){.body = range->body, .first_cut = 0.5F};
    range->grain = range->fork_grain = 1;
    range->chunk_duration = SHORTEST_CHUNK;
    range->largest_grain = (range->end - 1) / (count_threads(range) * CHUNKS_PER_THREAD) + 1;
    run_loop_range(range);
}

/* So short a loop that the clock's own cost counts is steady however it varies. */
static void learn_habit(loop_habit *habit, size_t count, crew_duration busy)
{
    crew_duration now = busy >= 2 * WORTH_HANDING_OVER ? crew_os_now() : 0;
    crew_duration longer = crew_max(busy, habit->busy);
    bool is_steady = count == habit->count &&
                     (longer < WORTH_HANDING_OVER || longer < 2 * crew_min(busy, habit->busy));
    bool follows_closely = now - habit->timed_at < CLOSE_SUCCESSION;
    habit->is_shared = busy >= (follows_closely ? 2 * WORTH_HANDING_OVER : WORTH_INVITING);
    habit->steady_runs = is_steady ? habit->steady_runs : 0;
    habit->count = count;
    habit->busy = busy;
    habit->timed_at = now;
}

/* It works on a copy of the habit, as the body may run loops of its own. */
CREW_OUT_OF_LINE static void run_loop(crew_executor *executor, size_t count, crew_range_fn *body,
                                      void *arg, loop_habit *remembered, bool is_timed)
{
    loop_habit habit = *remembered;
    loop_range range = {executor, body, arg, .end = count, .is_timed = is_timed};
    if (habit.body == body)
        run_known_loop(&range, &habit);
    else
        run_new_loop(&range, &habit);
    habit.steady_runs++;
    if (is_timed)
        learn_habit(&habit, count, range.busy);
    *remembered = habit;
}

crew_status crew_parallel_for(crew_executor *executor, size_t count, crew_range_fn *body, void *arg)
{
    crew_status status = body ? crew_check_handle(executor, CREW_MAY_SUBMIT) : CREW_INVALID;
    if (status != CREW_OK || count == 0)
        return status;
    loop_habit *habit = &loop_habits[(uintptr_t)body / 16 % REMEMBERED_LOOPS];
    bool is_timed = habit->body != body || habit->count != count || !is_trusted(habit) ||
                    habit->steady_runs % CALLS_PER_TIMING == 0 || habit->busy >= ALWAYS_TIMED;
    if (is_timed || habit->is_shared) {
        run_loop(executor, count, body, arg, habit, is_timed);
    } else {
        habit->steady_runs++;
        body(arg, 0, count);
    }
    return CREW_OK;
}
