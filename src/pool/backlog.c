#include "pool/backlog.h"

#include "task/end.h"

static bool is_task_slot(crew_slot slot)
{
    return !crew_slot_is_errand(slot);
}

static bool is_any_slot(crew_slot slot)
{
    (void)slot;
    return true;
}

static bool take_slot_from(crew_shard *shard, bool (*wanted)(crew_slot), crew_slot *slot)
{
    crew_lock(&shard->lock);
    bool taken = crew_fifo_take_first(&shard->fifo, wanted, slot);
    crew_unlock(&shard->lock);
    return taken;
}

/* Homes come before inboxes, since what has been moved home is older than what was left. */
static bool take_least_urgent(crew_engine *engine, bool (*wanted)(crew_slot), crew_slot *slot)
{
    if (take_slot_from(crew_low_shard(engine), wanted, slot))
        return true;
    for (crew_shard *shard = crew_first_home(engine); shard < crew_low_shard(engine); shard++) {
        crew_await_unlock(&shard->lock);
        if (crew_fifo_length(&shard->fifo) > 0 && take_slot_from(shard, wanted, slot))
            return true;
    }
    return take_slot_from(crew_high_shard(engine), wanted, slot);
}

/* Returns NULL for a stale slot. */
static crew_node *claim_task(crew_engine *engine, crew_slot slot, crew_node *stand_in)
{
    if (!crew_slot_is_node(slot)) {
        crew_node_stand_in(stand_in, &engine->host, slot.run, slot.arg);
        return stand_in;
    }
    if (crew_claim_node(slot.arg))
        return slot.arg;
    crew_tally(&engine->host, CREW_TALLY_PURGE);
    return NULL;
}

crew_node *crew_evict_oldest(crew_engine *engine, crew_node *stand_in)
{
    crew_node *victim = NULL;
    for (crew_slot slot; !victim && take_least_urgent(engine, is_task_slot, &slot);)
        victim = claim_task(engine, slot, stand_in);
    return victim;
}

static void abandon_slot(crew_engine *engine, crew_slot slot, crew_status reason)
{
    if (crew_slot_is_errand(slot)) {
        crew_errand *errand = slot.arg;
        crew_tally(&engine->host, crew_errand_frees(errand));
        errand->call(errand, reason);
        crew_tally(&engine->host, CREW_TALLY_SETTLE);
        return;
    }
    crew_node stand_in;
    crew_node *node = claim_task(engine, slot, &stand_in);
    if (node)
        crew_drop(node, CREW_TASK_CANCELLED, reason == CREW_SHUT_DOWN ? 0 : (int)reason);
}

void crew_abandon_backlog(crew_engine *engine, crew_status reason)
{
    for (;;) {
        crew_slot slot;
        crew_mutex_lock(&engine->mutex);
        bool taken = (reason == CREW_SHUT_DOWN || engine->unstaffed) &&
                     take_least_urgent(engine, is_any_slot, &slot);
        crew_mutex_unlock(&engine->mutex);
        if (!taken)
            return;
        abandon_slot(engine, slot, reason);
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
