/* What has become of an executor's tasks. Arrivals are counted on the shards, and all else on
 * stripes, so that no two runners write to one line. Only sums over all of them have a meaning. */
#ifndef CREW_EXECUTOR_COUNTERS_H
#define CREW_EXECUTOR_COUNTERS_H

#include "executor/shard.h"
#include "task/pending.h"

enum { CREW_ENDINGS = CREW_TASK_EXPIRED - CREW_TASK_SUCCEEDED + 1 };

/* Everything is written under the lock, and may be read without it. */
typedef struct crew_stripe {
    _Alignas(CREW_CACHE_LINE) crew_spinlock lock;
    uint16_t stale_since_look;   /* slots made stale since it last considered a sweep */
    _Atomic uint32_t stale;      /* slots whose task has gone; wraps, as its sum is small */
    _Atomic uint32_t on_callers; /* tasks running on their submitters; wraps likewise */
    _Atomic uint64_t completed;  /* succeeded, freed and settled at once, and not counted below */
    _Atomic uint64_t freed, settled;
    _Atomic uint64_t accepted, entered; /* as on a shard, for tasks that are not queued */
    _Atomic uint64_t endings[CREW_ENDINGS];
    _Atomic uint64_t continuations_ended; /* those of its lanes included */
} crew_stripe;

#define crew_for_each_stripe(stripe, executor)                                                     \
    for (crew_stripe * (stripe) = (executor)->stripes,                                             \
                       *end_ = (stripe) + crew_index_count(executor);                              \
         (stripe) < end_; (stripe)++)

static inline crew_stripe *crew_own_stripe(const crew_executor *executor)
{
    return &executor->stripes[crew_own_index(executor)];
}

/* Private. The events that a task which is simply queued and run does not have. */
static inline void crew_stripe_count_detours(crew_stripe *stripe, unsigned events)
{
    if (events & CREW_COUNT_ACCEPT)
        crew_count(&stripe->accepted, 1);
    if (events & CREW_COUNT_ENTER)
        crew_count(&stripe->entered, 1);
    if (events & (CREW_COUNT_ON_CALLER | CREW_COUNT_OFF_CALLER))
        crew_count(&stripe->on_callers, events & CREW_COUNT_ON_CALLER ? 1 : UINT32_MAX);
    if (events & (CREW_COUNT_STALE | CREW_COUNT_PURGE))
        crew_count(&stripe->stale, events & CREW_COUNT_STALE ? 1 : UINT32_MAX);
}

/* Needs the lock. */
CREW_IN_LINE void crew_stripe_count(crew_stripe *stripe, unsigned events, crew_ending ending)
{
    if (events == CREW_COUNT_COMPLETE && ending == CREW_TASK_SUCCEEDED) {
        crew_count(&stripe->completed, 1);
        return;
    }
    if (events & CREW_COUNT_CONTINUATION)
        crew_count(&stripe->continuations_ended, 1);
    if (events & ~(unsigned)(CREW_COUNT_COMPLETE | CREW_COUNT_CONTINUATION))
        crew_stripe_count_detours(stripe, events);
    if (events & CREW_COUNT_END)
        crew_count(&stripe->endings[ending - CREW_TASK_SUCCEEDED], 1);
    if (events & CREW_COUNT_FREE)
        crew_count(&stripe->freed, 1);
    if (events & CREW_COUNT_SETTLE)
        crew_count(&stripe->settled, 1);
}

/* It is exact once the executor is at rest. */
typedef struct crew_snapshot {
    uint64_t accepted; /* leaves out pending tasks */
    uint64_t endings[CREW_ENDINGS];
    size_t slots;
    size_t stale;      /* of those */
    size_t queued;     /* of those, the ones that hold a place */
    size_t on_callers; /* tasks that are running on their submitters */
    uint64_t unheld;   /* places granted that have been freed, or are still credit */
} crew_snapshot;

crew_snapshot crew_take_snapshot(crew_executor *executor);

/* The snapshot was taken under the mutex, which is still held. */
static inline size_t crew_places_held(const crew_executor *executor, const crew_snapshot *snapshot)
{
    return (size_t)(executor->bound.granted - crew_min(snapshot->unheld, executor->bound.granted));
}

/* Takes the mutex. Unless `turns` is NULL, the executor is a lane, and adds its own to those. */
void crew_read_stats(crew_executor *executor, crew_stats *stats, crew_turn_counts *turns);

uint64_t crew_count_freed(const crew_executor *executor);
uint64_t crew_count_ended_continuations(const crew_executor *executor);

uint64_t crew_count_settled(crew_executor *executor);
uint64_t crew_count_entered(const crew_executor *executor);

/* A task enters before it settles, so with the settlings read first the sums cannot meet early. */
static inline bool crew_is_idle(crew_executor *executor)
{
    uint64_t settled = crew_count_settled(executor);
    return settled == crew_count_entered(executor);
}

/* Those of its lanes included. It misses none whose submitter has missed a flag set before this. */
static inline uint64_t crew_count_accepted_continuations(crew_executor *executor)
{
    return crew_pending_count_continuations_ever(&executor->host) +
           crew_load(&executor->lanes_continuations, seq_cst);
}

/* Idle, with no continuation left in it or its lanes. The same holds for their sums. */
static inline bool crew_is_still(crew_executor *executor)
{
    uint64_t ended = crew_count_ended_continuations(executor);
    return crew_is_idle(executor) && ended == crew_count_accepted_continuations(executor);
}

#endif
