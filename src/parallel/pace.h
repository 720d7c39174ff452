/* How many blocks of a loop to run next, judged by the time that the last ones took.
 *
 * A range should be long enough to hide what each one costs, and short enough to leave the rest for
 * idle threads. That cost is the library's, and any set-up in the body. The first range is a single
 * block, so a set-up shows as a quickest range that is worth many blocks.
 *
 * All of this is estimate, and lasts for one call. It affects only speed. It uses no floating
 * point, since the caller may be watching the exception flags.
 */
#ifndef CREW_PARALLEL_PACE_H
#define CREW_PARALLEL_PACE_H

#include "os/os.h"

#define CREW_SHORTEST_RANGE (250 * CREW_NANOSECOND) /* hides a lock and a look at the clock */
#define CREW_USUAL_RANGE (8 * CREW_MICROSECOND)     /* at the average cost of a block so far */
#define CREW_LONGEST_RANGE CREW_MILLISECOND         /* lets a helper yield in good time */

/* The first range may take this long only because the caches are cold. */
#define CREW_COLD_START (2 * CREW_MICROSECOND)

enum {
    CREW_RANGES_PER_THREAD = 32, /* cheap blocks may be followed by dear ones, so none is larger */
    CREW_RANGES_PER_DOUBLING = 1024, /* of the blocks done, at most, if a set-up goes unnoticed */
    CREW_SET_UPS_PER_RANGE = 16,
    CREW_PROBE_GROWTH = 4,
    CREW_FASTEST_GROWTH = 8,
    CREW_FURTHEST_FORECAST = 192 /* in ranges like the last */
};

typedef struct crew_pace {
    size_t largest;      /* by CREW_RANGES_PER_THREAD */
    size_t fewest, most; /* blocks in the next range; `fewest` has the last word */
    size_t probe;        /* a size that would tell a set-up from dear blocks, or 0 */

    /* Of this thread's ranges so far. */
    size_t blocks;
    crew_duration taken, quickest;

    crew_duration work;  /* the time of the last range, without its set-up */
    crew_duration start; /* of the range that is running */
} crew_pace;

static inline void crew_pace_init(crew_pace *pace, size_t blocks, unsigned width)
{
    pace->largest = crew_max(blocks / ((size_t)CREW_RANGES_PER_THREAD * width), 1);
    pace->fewest = pace->most = 1;
    pace->probe = pace->blocks = 0;
    pace->taken = pace->work = pace->start = 0;
    pace->quickest = CREW_FOREVER;
}

/* For blocks that are nothing like those before. */
static inline void crew_pace_start_over(crew_pace *pace)
{
    pace->fewest = pace->most = 1;
    pace->probe = 0;
}

/* About blocks * wanted / taken, from 1 to well below SIZE_MAX. Both times are positive. */
static inline size_t crew_scale_blocks(size_t blocks, crew_duration wanted, crew_duration taken)
{
    const uint64_t most = SIZE_MAX / 4;
    uint64_t scaled;
    if (crew_likely((blocks | (uint64_t)wanted) <= UINT32_MAX))
        scaled = blocks * (uint64_t)wanted / (uint64_t)taken;
    else if (wanted < taken)
        scaled = blocks / (uint64_t)(taken / wanted);
    else
        scaled = crew_min(blocks, most / (uint64_t)(wanted / taken)) * (uint64_t)(wanted / taken);
    return (size_t)crew_max(crew_min(scaled, most), 1);
}

/* Blocks that take less than a cycle each are vector arithmetic with no branch for each, so the
 * next are unlikely to be dear. */
static inline bool crew_pace_is_even(const crew_pace *pace)
{
    return (uint64_t)pace->taken < pace->blocks / 8;
}

/* A range of this many blocks has just ended. Returns how long it took. */
static inline crew_duration crew_pace_time(crew_pace *pace, size_t blocks)
{
    crew_duration now = crew_os_rough_now();
    crew_duration taken = crew_min(crew_max(now - pace->start, 0), CREW_SECOND) + 1;
    pace->start = now;
    pace->blocks += blocks;
    pace->taken += taken;
    /* One lucky range must not hide the set-up of all the others for good. */
    if (blocks == 1 && taken > pace->quickest)
        pace->quickest += pace->quickest / 8 + 1;
    pace->quickest = crew_min(pace->quickest, taken);
    return taken;
}

/* Sizes the next range by that one. */
static inline void crew_pace_plan(crew_pace *pace, size_t blocks, crew_duration taken)
{
    /* Once it has met dear blocks it expects more, and takes cheap ones a few at a time too. */
    crew_duration shortest = CREW_SHORTEST_RANGE * (crew_pace_is_even(pace) ? 2 : 1);
    pace->fewest = crew_min(crew_scale_blocks(blocks, shortest, taken),
                            crew_scale_blocks(pace->blocks, shortest, pace->taken));
    crew_duration longest = crew_min(CREW_FASTEST_GROWTH * taken, CREW_LONGEST_RANGE);
    pace->most = crew_min(crew_scale_blocks(blocks, longest, taken), pace->largest);
    if (pace->taken > CREW_USUAL_RANGE) {
        size_t usual = crew_scale_blocks(pace->blocks, CREW_USUAL_RANGE, pace->taken);
        pace->most = crew_min(pace->most, crew_max(usual, pace->blocks / CREW_RANGES_PER_DOUBLING));
    }

    crew_duration each = (crew_duration)((uint64_t)taken / blocks);
    crew_duration set_up = crew_max(pace->quickest - CREW_PROBE_GROWTH * each, 0);
    if (set_up > CREW_SHORTEST_RANGE) /* less may be only a cache miss */
        pace->fewest = crew_max(pace->fewest,
                                crew_scale_blocks(blocks, CREW_SET_UPS_PER_RANGE * set_up, taken));
    pace->probe = taken < 2 * pace->quickest ? crew_scale_blocks(blocks, CREW_PROBE_GROWTH, 1) : 0;
    pace->work = taken - (pace->blocks == blocks ? CREW_COLD_START : set_up);
}

/* How long the blocks that are left will at least take, if they are like those just noted. */
static inline crew_duration crew_pace_forecast(const crew_pace *pace, size_t noted, size_t left)
{
    if (pace->work <= 0)
        return 0;
    return pace->work * (crew_duration)crew_min((left - 1) / noted + 1, CREW_FURTHEST_FORECAST);
}

/* Ranges shrink towards the end, so that the threads finish together. */
static inline size_t crew_pace_next(const crew_pace *pace, size_t left)
{
    size_t blocks = crew_max(crew_min(pace->most, left / 2), crew_min(pace->probe, left / 4));
    blocks = crew_max(blocks, pace->fewest);
    return blocks + pace->fewest / 2 >= left ? left : blocks;
}

#endif
