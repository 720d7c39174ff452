/* Taking slots out of the queue other than to run them. */
#ifndef CREW_POOL_BACKLOG_H
#define CREW_POOL_BACKLOG_H

#include "pool/engine.h"
#include "task/node.h"

/* Takes over from a slot that has been popped. Returns the node locked if it is still queued. */
static inline bool crew_claim_node(crew_node *node)
{
    crew_node_lock(node);
    crew_node_change(node, CREW_HELD_BY_SLOT, 0);
    if (crew_likely(crew_node_phase(node) == CREW_QUEUED))
        return true;
    crew_node_unlock(node);
    return false;
}

/* Removes some submitter's oldest task of the lowest priority, and returns it locked, for the
 * caller to drop. A posted task is returned in *stand_in. Returns NULL if none is queued. */
crew_node *crew_evict_oldest(crew_engine *engine, crew_node *stand_in);

/* Accepts a post in the place of the one that crew_evict_oldest could have chosen, and counts that
 * one discarded. Returns false, having done nothing, unless both belong to this shard. */
bool crew_displace_oldest_post(crew_engine *engine, crew_shard *shard, crew_slot slot);

/* Cancels everything queued. For any reason but CREW_SHUT_DOWN, which is not given as the tasks'
 * code, it does so only while the engine is unstaffed. */
void crew_abandon_backlog(crew_engine *engine, crew_status reason);

/* Removes the slots of tasks that were cancelled or helped, and frees their nodes. */
void crew_sweep_stale_slots(crew_engine *engine);

#endif
