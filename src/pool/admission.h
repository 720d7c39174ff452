/* Giving a task a place and a slot.
 *
 * Places are lent to shards as credit, so that most pushes touch nothing but their own shard.
 * Credit is out only while the engine is running and fully staffed, so a push that finds some has
 * nothing else to check. Every change that could make that untrue takes the credit back, and so
 * does a submit before it concludes that the engine is full.
 */
#ifndef CREW_POOL_ADMISSION_H
#define CREW_POOL_ADMISSION_H

#include "pool/runner.h"
#include "pool/sampling.h"

typedef enum crew_entitlement {
    CREW_WITHIN_BOUND,     /* a new task */
    CREW_PAST_BOUND,       /* a new task that must not wait */
    CREW_ALREADY_ACCEPTED, /* a due timer or an errand: past the bound, and after crew_shutdown */
    CREW_PLACELESS         /* the same, but its place is freed in the very act */
} crew_entitlement;

/* How a submitter stands to the runners, as judged when it borrows credit. */
typedef enum crew_lead {
    CREW_NO_LEAD,
    CREW_NARROW_LEAD, /* its backlog is deep, but they are nearly keeping up */
    CREW_GROWING_LEAD /* they were lately, and its backlog has just doubled */
} crew_lead;

typedef struct crew_request {
    crew_engine *engine;
    crew_shard *shard;
    crew_slot slot;
    bool must_summon; /* set only on success: see crew_needs_summons */
    crew_lead lead;
} crew_request;

static inline void crew_count_arrivals(crew_shard *shard, size_t slots,
                                       crew_entitlement entitlement)
{
    crew_count(entitlement < CREW_ALREADY_ACCEPTED ? &shard->accepted : &shard->reentered, slots);
    shard->fresh = entitlement < CREW_ALREADY_ACCEPTED ? (uint16_t)(shard->fresh + slots) : 0;
    if (entitlement == CREW_PLACELESS)
        crew_count(&shard->freed, slots);
}

/* Under the shard's lock, pays for slots that have just been pushed. Returns crew_needs_summons. */
static inline bool crew_spend_credit(crew_engine *engine, crew_shard *shard, size_t slots,
                                     crew_entitlement entitlement)
{
    crew_count(&shard->credit, 0 - slots);
    crew_count_arrivals(shard, slots, entitlement);
    return crew_needs_summons(engine);
}

/* A look before the lock costs a second transfer of the line, so it is kept for where it pays. */
static inline bool crew_is_out_of_credit(const crew_engine *engine, const crew_shard *shard)
{
    return crew_unlikely(crew_load(&engine->flags, relaxed) & CREW_HAS_BEEN_FULL) &&
           crew_load(&shard->credit, relaxed) == 0;
}

CREW_IN_LINE bool crew_push_on_credit(crew_request *request, crew_entitlement entitlement)
{
    crew_shard *shard = request->shard;
    if (crew_is_out_of_credit(request->engine, shard))
        return false;
    crew_lock(&shard->lock);
    bool pushed =
        crew_load(&shard->credit, relaxed) > 0 && crew_fifo_push(&shard->fifo, request->slot);
    if (crew_likely(pushed))
        request->must_summon = crew_spend_credit(request->engine, shard, 1, entitlement);
    crew_unlock(&shard->lock);
    return pushed;
}

/* If true, the engine is full. It takes no lock. */
bool crew_is_still_full(const crew_engine *engine);

/* For when there is no credit. Returns CREW_FULL, CREW_SHUT_DOWN, CREW_NO_MEMORY or
 * CREW_NO_THREAD. */
crew_status crew_admit(crew_request *request, crew_entitlement entitlement);

/* For a submitter that holds no lock. It does not touch the engine. */
void crew_give_way(crew_lead lead);

/* Waits for room. Returns as crew_admit does, or CREW_INTERRUPTED. */
crew_status crew_admit_by(crew_request *request, crew_duration deadline);

/* Accepts a locked node that will not be queued. Returns CREW_SHUT_DOWN. */
crew_status crew_admit_unplaced(crew_engine *engine, crew_node *node);

/* Whether this thread is in a task or callback of the engine, or of one that shares its threads. */
bool crew_is_inside_estate(const crew_engine *engine);

/* Whether a new task from this thread would be turned away as too late. The answer holds while
 * the mutex or a shard is locked. */
static inline bool crew_refuses_new_tasks(const crew_engine *engine)
{
    uint32_t flags = crew_flags(engine);
    return (flags & CREW_SHUT) || ((flags & CREW_CLOSING) && !crew_is_inside_estate(engine));
}

/* The shard for the calling thread's tasks of this priority. */
static inline crew_shard *crew_shard_for(const crew_engine *engine, crew_priority priority)
{
    if (crew_likely(priority == CREW_PRIORITY_NORMAL))
        return crew_own_shard(engine);
    return priority == CREW_PRIORITY_HIGH ? crew_high_shard(engine) : crew_low_shard(engine);
}

/* Records in a locked node that it has been admitted. */
static inline void crew_mark_queued(crew_node *node, bool is_sampled)
{
    node->queued_at = crew_unlikely(is_sampled) ? crew_sample_stamp(crew_engine_of(node->host)) : 0;
    crew_node_change(node, CREW_NODE_PHASE,
                     CREW_QUEUED | CREW_NODE_PLACED | CREW_NODE_ENTERED | CREW_HELD_BY_SLOT);
}

/* crew_host_ops.enqueue. */
crew_status crew_enqueue_again(crew_node *node, bool *must_summon);

/* Queues an errand. Returns as crew_admit does. */
crew_status crew_send_errand(crew_engine *engine, crew_errand *errand, bool *must_summon);

/* Makes sure that timers can be queued, one by one, even if memory runs out. */
bool crew_reserve_for_timers(crew_engine *engine);

/* Wakes a submitter that waits for room. */
void crew_offer_room(crew_engine *engine);

/* Needs the mutex. Until it is unlocked, nothing new is queued. */
void crew_revoke_credit(crew_engine *engine);

#endif
