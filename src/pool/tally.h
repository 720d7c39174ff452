/* Counting events on the shards. It is in line because a caller whose events are constant needs
 * less than half of the instructions. */
#ifndef CREW_POOL_TALLY_H
#define CREW_POOL_TALLY_H

#include "pool/admission.h"

/* crew_host_ops.tally. Under the mutex, only entering and purging may be tallied. */
void crew_tally_on_own_shard(crew_host *host, unsigned events, crew_ending ending);

/* Private. */
void crew_consider_sweeping(crew_engine *engine);
void crew_review_and_release(crew_engine *engine);

enum { CREW_STALE_SLOTS_PER_LOOK = 256 };

CREW_IN_LINE void crew_tally_and_unlock(crew_engine *engine, crew_shard *shard, unsigned events,
                                        crew_ending ending)
{
    crew_shard_count(shard, events, ending);
    bool looks_for_stale = (events & CREW_TALLY_STALE) &&
                           crew_load(&shard->stale, relaxed) % CREW_STALE_SLOTS_PER_LOOK == 0;
    uint32_t flags = crew_flags(engine);
    bool must_review = (events & CREW_TALLY_SETTLE) && (flags & CREW_WATCHED);
    if (must_review)
        crew_engine_retain(engine);
    crew_unlock(&shard->lock);

    if (crew_unlikely(flags & CREW_ROOM_WANTED) && (events & CREW_TALLY_FREE))
        crew_offer_room(engine);
    if (crew_unlikely(looks_for_stale))
        crew_consider_sweeping(engine);
    if (crew_unlikely(must_review))
        crew_review_and_release(engine);
}

/* Accepts a task that takes no place, and tallies these events too. Returns false if it is too late
 * for new tasks. */
CREW_IN_LINE bool crew_tally_new_task(crew_engine *engine, crew_shard *shard, unsigned events,
                                      crew_ending ending)
{
    crew_lock(&shard->lock);
    if (crew_unlikely(crew_refuses_new_tasks(engine))) {
        crew_unlock(&shard->lock);
        return false;
    }
    crew_tally_and_unlock(engine, shard, CREW_TALLY_ACCEPT | events, ending);
    return true;
}

#endif
