#include "pool/backlog.h"

#include "pool/admission.h"
#include "task/end.h"

/* A series would lose all its runs to come, and not just the one that is queued. */
static bool is_evictable(crew_slot slot)
{
    return crew_slot_is_node(slot) ? ((crew_node *)slot.arg)->traits.shape != CREW_SERIES
                                   : !crew_slot_is_errand(slot);
}

static bool is_any_slot(crew_slot slot)
{
    (void)slot;
    return true;
}

typedef struct taken_slot {
    crew_slot slot;
    crew_priority priority;
} taken_slot;

static bool take_slot_from(crew_engine *engine, crew_shard *shard, bool (*wanted)(crew_slot),
                           taken_slot *taken)
{
    if (crew_fifo_length(&shard->fifo) == 0) {
        crew_await_unlock(&shard->lock);
        if (crew_fifo_length(&shard->fifo) == 0)
            return false;
    }
    crew_lock(&shard->lock);
    bool found = crew_fifo_take_first(&shard->fifo, wanted, &taken->slot);
    crew_unlock(&shard->lock);
    taken->priority = crew_priority_of_shard(engine, shard);
    return found;
}

/* What has been moved home is older than what was left, so homes come before inboxes. Holding the
 * first home keeps a haul from taking tasks there behind the search. */
static bool take_oldest_normal(crew_engine *engine, bool (*wanted)(crew_slot), taken_slot *taken)
{
    crew_shard *first = crew_first_home(engine);
    taken->priority = CREW_PRIORITY_NORMAL;
    crew_lease_give_up(); /* a haul can fail to get the lock, but must wait for a tenant */
    crew_lock(&first->lock);
    bool found = crew_fifo_take_first(&first->fifo, wanted, &taken->slot);
    for (crew_shard *shard = first + 1; !found && shard < crew_low_shard(engine); shard++)
        found = take_slot_from(engine, shard, wanted, taken);
    crew_unlock(&first->lock);
    return found;
}

static bool take_least_urgent(crew_engine *engine, bool (*wanted)(crew_slot), taken_slot *taken)
{
    return take_slot_from(engine, crew_low_shard(engine), wanted, taken) ||
           take_oldest_normal(engine, wanted, taken) ||
           take_slot_from(engine, crew_high_shard(engine), wanted, taken);
}

/* Returns NULL for a stale slot. */
static crew_node *claim_task(crew_engine *engine, taken_slot taken, crew_node *stand_in)
{
    if (!crew_slot_is_node(taken.slot)) {
        crew_node_stand_in(stand_in, &engine->host, taken.slot.run, taken.slot.arg, taken.priority);
        return stand_in;
    }
    if (crew_claim_node(taken.slot.arg))
        return taken.slot.arg;
    crew_tally(&engine->host, CREW_TALLY_PURGE);
    return NULL;
}

crew_node *crew_evict_oldest(crew_engine *engine, crew_node *stand_in)
{
    crew_node *victim = NULL;
    for (taken_slot taken; !victim && take_least_urgent(engine, is_evictable, &taken);)
        victim = claim_task(engine, taken, stand_in);
    return victim;
}

/* Whether no other shard can hold an older task from this one's submitter, or a less urgent one. */
static bool holds_the_victim(const crew_engine *engine, const crew_shard *shard)
{
    if (shard == crew_high_shard(engine))
        return false;
    if (shard == crew_low_shard(engine))
        return true;
    size_t others = crew_fifo_length(&crew_low_shard(engine)->fifo);
    for (const crew_shard *home = crew_first_home(engine); home < crew_first_inbox(engine); home++)
        others += home != shard ? crew_fifo_length(&home->fifo) : 0;
    return others == 0;
}

/* The shard never looks emptier or fuller than it was, so nobody needs summoning or telling. */
bool crew_displace_oldest_post(crew_engine *engine, crew_shard *shard, crew_slot slot)
{
    crew_lock(&shard->lock);
    const crew_slot *oldest = crew_fifo_peek(&shard->fifo, 0);
    bool displaces = oldest && crew_slot_is_post(*oldest) && holds_the_victim(engine, shard) &&
                     !crew_refuses_new_tasks(engine) && crew_fifo_push(&shard->fifo, slot);
    if (displaces) {
        crew_fifo_pop(&shard->fifo, &slot);
        crew_shard_count(shard, CREW_TALLY_ACCEPT | CREW_TALLY_END | CREW_TALLY_SETTLE,
                         CREW_TASK_DISCARDED);
    }
    crew_unlock(&shard->lock);
    return displaces;
}

static void abandon_slot(crew_engine *engine, taken_slot taken, crew_status reason)
{
    if (crew_slot_is_errand(taken.slot)) {
        crew_errand *errand = taken.slot.arg;
        crew_tally(&engine->host, crew_errand_frees(errand));
        errand->call(errand, reason);
        crew_tally(&engine->host, CREW_TALLY_SETTLE);
        return;
    }
    crew_node stand_in;
    crew_node *node = claim_task(engine, taken, &stand_in);
    if (node)
        crew_drop(node, CREW_TASK_CANCELLED, reason == CREW_SHUT_DOWN ? 0 : (int)reason);
}

void crew_abandon_backlog(crew_engine *engine, crew_status reason)
{
    for (;;) {
        taken_slot taken;
        crew_mutex_lock(&engine->mutex);
        /* A lane may hear of its parent's halt here first. None of its tasks may start now. */
        if (reason == CREW_SHUT_DOWN)
            crew_set_flags(engine, CREW_HALTED, true);
        if (crew_flags(engine) & CREW_HALTED)
            reason = CREW_SHUT_DOWN;
        bool found = (reason == CREW_SHUT_DOWN || engine->unstaffed) &&
                     take_least_urgent(engine, is_any_slot, &taken);
        crew_mutex_unlock(&engine->mutex);
        if (!found)
            return;
        abandon_slot(engine, taken, reason);
    }
}

/* A node that is locked is left for the next sweep. */
static bool release_if_stale(crew_slot slot)
{
    crew_node *node = slot.arg;
    if (!crew_slot_is_node(slot) || crew_node_phase(node) == CREW_QUEUED ||
        !crew_node_try_lock(node))
        return false;
    bool stale = crew_node_phase(node) != CREW_QUEUED;
    if (stale)
        crew_node_change(node, CREW_HELD_BY_SLOT, 0);
    crew_node_unlock(node);
    return stale;
}

void crew_sweep_stale_slots(crew_engine *engine)
{
    crew_for_each_shard (shard, engine) {
        if (crew_fifo_length(&shard->fifo) == 0)
            continue;
        crew_lock(&shard->lock);
        uint32_t removed = (uint32_t)crew_fifo_remove_if(&shard->fifo, release_if_stale);
        crew_count(&shard->stale, 0 - removed);
        crew_unlock(&shard->lock);
    }
}
