/* One part of an executor's queue, with a share of its counters. See engine.h for the layout. */
#ifndef CREW_POOL_SHARD_H
#define CREW_POOL_SHARD_H

#include "os/lease.h"
#include "queue/fifo.h"
#include "task/host.h"

/* Everything is written under the lock; the atomics may be read without it. A task may be counted
 * in on one shard and out on another, so only sums over all shards have a meaning. */
typedef struct crew_shard {
    _Alignas(CREW_CACHE_LINE) crew_lease_lock lock;
    _Atomic uint32_t credit;     /* places that pushes here may take without asking the engine */
    _Atomic uint32_t stale;      /* slots whose task has gone; wraps, as its sum is small */
    _Atomic uint16_t on_callers; /* tasks running on their submitters; wraps likewise */
    uint16_t fresh; /* at least this many of the newest slots were submitted here, not moved here */
    crew_fifo fifo;
    _Atomic uint64_t accepted;  /* and thereby entered */
    _Atomic uint64_t reentered; /* every other entry */
    _Atomic uint64_t completed; /* succeeded, freed and settled at once, and not counted below */
    _Atomic uint64_t freed, settled;
    _Atomic uint64_t succeeded, failed, cancelled, discarded; /* the engine counts the others */
} crew_shard;

_Static_assert(sizeof(crew_shard) == CREW_CACHE_LINE,
               "a shard has outgrown its line, and every lane has four");

/* NULL for the endings that are too rare to need a counter on each shard. */
static inline _Atomic uint64_t *crew_shard_endings(crew_shard *shard, crew_ending ending)
{
    return ending == CREW_TASK_SUCCEEDED   ? &shard->succeeded
           : ending == CREW_TASK_FAILED    ? &shard->failed
           : ending == CREW_TASK_CANCELLED ? &shard->cancelled
           : ending == CREW_TASK_DISCARDED ? &shard->discarded
                                           : NULL;
}

static inline uint64_t crew_shard_settled(const crew_shard *shard)
{
    return crew_load(&shard->completed, acquire) + crew_load(&shard->settled, acquire);
}

/* All that follows a task's success. */
enum { CREW_TALLY_COMPLETE = CREW_TALLY_END | CREW_TALLY_FREE | CREW_TALLY_SETTLE };

/* Needs the lock. */
CREW_IN_LINE void crew_shard_count(crew_shard *shard, unsigned events, crew_ending ending)
{
    if (events == CREW_TALLY_COMPLETE && ending == CREW_TASK_SUCCEEDED) {
        crew_count(&shard->completed, 1);
        return;
    }
    if (events & CREW_TALLY_ACCEPT)
        crew_count(&shard->accepted, 1);
    if (events & CREW_TALLY_ENTER)
        crew_count(&shard->reentered, 1);
    if (events & (CREW_TALLY_ON_CALLER | CREW_TALLY_OFF_CALLER))
        crew_count(&shard->on_callers, events & CREW_TALLY_ON_CALLER ? 1 : UINT16_MAX);
    if (events & CREW_TALLY_STALE)
        crew_count(&shard->stale, 1);
    if (events & CREW_TALLY_PURGE)
        crew_count(&shard->stale, UINT32_MAX);
    _Atomic uint64_t *endings = events & CREW_TALLY_END ? crew_shard_endings(shard, ending) : NULL;
    if (endings)
        crew_count(endings, 1);
    if (events & CREW_TALLY_FREE)
        crew_count(&shard->freed, 1);
    if (events & CREW_TALLY_SETTLE)
        crew_count(&shard->settled, 1);
}

/* Gets the memory for the next push now. */
static inline bool crew_shard_reserve(crew_shard *shard)
{
    crew_lock(&shard->lock);
    bool reserved = crew_fifo_extend(&shard->fifo);
    crew_unlock(&shard->lock);
    return reserved;
}

/* A slot holds one of three things: a posted task, a node, or an errand.
 *
 * An errand is the library's own work, such as a lane's turn. No hook,
 * policy or task counter sees it. Its function is called exactly once: with CREW_OK to run it, or
 * with the reason why it will not be run. */
typedef struct crew_errand {
    void (*call)(struct crew_errand *errand, crew_status status);
    bool holds_place; /* until it returns */
} crew_errand;

static inline unsigned crew_errand_frees(const crew_errand *errand)
{
    return errand->holds_place ? CREW_TALLY_FREE : 0;
}

void crew_run_errand(void *errand);

static inline crew_slot crew_slot_of_node(crew_node *node)
{
    return (crew_slot){NULL, node};
}

static inline bool crew_slot_is_node(crew_slot slot)
{
    return slot.run == NULL;
}

static inline bool crew_slot_is_errand(crew_slot slot)
{
    return slot.run == crew_run_errand;
}

static inline bool crew_slot_is_post(crew_slot slot)
{
    return !crew_slot_is_node(slot) && !crew_slot_is_errand(slot);
}

#endif
