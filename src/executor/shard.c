#include "executor/shard.h"

static void unlock_and_free_surplus(crew_shard *shard)
{
    crew_block *surplus = crew_fifo_take_surplus(&shard->fifo);
    crew_spin_unlock(&shard->lock);
    if (surplus)
        crew_block_free(surplus);
}

bool crew_shard_reserve(crew_shard *shard)
{
    crew_block *block = crew_block_create(crew_fifo_length(&shard->fifo));
    if (!block)
        return false;
    crew_spin_lock(&shard->lock);
    crew_fifo_add_spare(&shard->fifo, block);
    crew_count(&shard->blocks, crew_load(&shard->blocks, relaxed) < 2);
    unlock_and_free_surplus(shard);
    return true;
}

/* A first block is small, and is kept for the next task except in lanes, which may be many. */
void crew_shrink_shards(crew_executor *executor)
{
    crew_for_each_shard (shard, executor) {
        if (crew_load(&shard->blocks, relaxed) <= (executor->host.parent ? 0 : 1))
            continue;
        crew_spin_lock(&shard->lock);
        crew_block *blocks = crew_fifo_shrink(&shard->fifo);
        if (crew_fifo_length(&shard->fifo) == 0)
            crew_store(&shard->blocks, 0, relaxed);
        crew_spin_unlock(&shard->lock);
        crew_block_free(blocks);
    }
}

static void unmark_shard(crew_executor *executor, crew_shard *shard)
{
    crew_assert(!crew_shard_has_work(shard));
    if (crew_is_linked_shard(crew_number_of_shard(executor, shard)) && crew_has_transit(executor))
        return;
    if (shard->is_marked)
        crew_fetch_and(&executor->marked_shards, ~(UINT64_C(1) << (shard - executor->shards)),
                       seq_cst);
    shard->is_marked = false;
}

static void unlist(crew_shard *shard, crew_link *link)
{
    crew_list_remove(link);
    crew_count(&shard->listed, SIZE_MAX);
}

static crew_batch *batch_at(crew_link *link)
{
    return crew_container_of(link, crew_batch, link);
}

static void list_the_least_ahead(crew_shard *shard)
{
    crew_heap_item *least = shard->ahead;
    crew_heap_remove(&shard->ahead, least);
    crew_list_append(&shard->list,
                     &crew_container_of(least, crew_internal_task, virtual_time)->entry.link);
}

static void link_by_virtual_time(crew_shard *shard, crew_internal_task *task, uint64_t clock)
{
    crew_heap_item *item = &task->virtual_time;
    if (shard->ahead && shard->ahead->key - item->key < task->deference)
        item->key = shard->ahead->key + 1;
    if (crew_key_is_before(clock, item->key)) {
        crew_heap_add(&shard->ahead, item);
        return;
    }
    if (shard->ahead && !crew_key_is_before(clock, shard->ahead->key))
        list_the_least_ahead(shard);
    crew_list_append(&shard->list, &task->entry.link);
}

void crew_shard_link(const crew_executor *executor, crew_shard *shard, crew_entry *entry)
{
    crew_internal_task *task =
        entry->node ? NULL : crew_container_of(entry, crew_internal_task, entry);
    if (crew_is_request(task))
        link_by_virtual_time(shard, task, crew_load(&executor->lane_clock, relaxed));
    else
        crew_list_append(&shard->list, &entry->link);
    size_t copies = task ? task->copies : 0;
    shard->placeless += copies;
    crew_count(&shard->listed, 1 + copies);
}

/* A claim takes one entry from the list, so moving one there for each claim is enough. */
static void list_one_if_due(crew_executor *executor, crew_shard *shard)
{
    uint64_t clock = crew_load(&executor->lane_clock, relaxed);
    if (crew_key_is_before(clock, shard->ahead->key)) {
        if (!crew_list_is_empty(&shard->list))
            return;
        crew_compare_swap(&executor->lane_clock, &clock, shard->ahead->key, relaxed);
    }
    list_the_least_ahead(shard);
}

static void claim_entry(crew_executor *executor, crew_shard *shard, crew_claim *claim)
{
    if (shard->ahead)
        list_one_if_due(executor, shard);
    if (crew_list_is_empty(&shard->list))
        return;
    crew_entry *entry = crew_container_of(shard->list.next, crew_entry, link);
    unlist(shard, &entry->link);
    claim->slot = crew_slot_of_node(entry->node);
    claim->internal = entry->node ? NULL : crew_container_of(entry, crew_internal_task, entry);
    shard->placeless -= claim->internal && !claim->internal->holds_place;
    claim->count = 1;
    if (claim->internal && claim->internal->copies > 0) { /* a copy enters only as it is claimed */
        claim->internal->copies--;
        crew_list_append(&shard->list, &entry->link);
        crew_count(&shard->entered, 1);
    }
    if (crew_is_request(claim->internal))
        crew_begin_transit(executor);
}

/* A batch is left to its owner only while there are younger tasks to take instead, and only until
 * the next tick, since the owner may be held up in a task. Once any has been abandoned, the oldest
 * go first, so that nobody starts a task while earlier ones have no thread. */
static crew_batch *batch_to_steal_from(const crew_shard *shard, const crew_claim *claim)
{
    if (crew_list_is_empty(&shard->list))
        return NULL;
    crew_batch *oldest = batch_at(shard->list.next);
    bool is_left_alone = claim->batch && shard->abandoned == 0 &&
                         oldest->tick == claim->batch->tick && crew_fifo_length(&shard->fifo) > 0;
    return is_left_alone ? NULL : oldest;
}

/* Takes its oldest tasks, and no more than half from an owner. Returns whether it is now empty. */
static bool steal_from_batch(crew_batch *victim, crew_slot *slots, size_t most, size_t *count)
{
    crew_spin_lock(victim->lock);
    size_t left = (size_t)(victim->end - victim->next);
    *count = crew_min(most, victim->is_abandoned ? left : (left + 1) / 2);
    crew_copy_hidden(slots, &victim->slots[victim->next], *count * sizeof *slots);
    victim->next = (uint16_t)(victim->next + *count);
    crew_spin_unlock(victim->lock);
    return *count == left;
}

/* Returns an abandoned batch that it has emptied, or NULL. The shard counts one batch too many
 * meanwhile, so that it does not look empty while tasks move. */
static crew_batch *claim_slots(crew_shard *shard, crew_claim *claim)
{
    crew_batch *own = claim->batch;
    crew_slot *slots = own ? own->slots : &claim->slot;
    size_t most = own ? claim->most : 1;
    crew_batch *victim = NULL;
    crew_batch *emptied = NULL;
    if (own)
        crew_count(&shard->listed, 1);
    while (claim->count == 0 && (victim = batch_to_steal_from(shard, claim))) {
        if (!steal_from_batch(victim, slots, most, &claim->count))
            continue;
        unlist(shard, &victim->link);
        emptied = victim->is_abandoned ? victim : NULL;
        shard->abandoned -= victim->is_abandoned;
    }
    if (!victim) {
        claim->count = crew_fifo_take(&shard->fifo, slots, most);
        claim->took_last = crew_fifo_length(&shard->fifo) == 0;
    }
    if (own && claim->count > 0)
        claim->slot = slots[0];
    if (own && claim->count > 1) {
        own->next = 1;
        own->end = (uint16_t)claim->count;
        (victim ? crew_list_prepend : crew_list_append)(&shard->list, &own->link);
    } else if (own) {
        crew_count(&shard->listed, SIZE_MAX);
    }
    return emptied;
}

bool crew_shard_claim(crew_executor *executor, crew_shard *shard, crew_claim *claim)
{
    crew_batch *emptied = NULL;
    claim->internal = NULL;
    claim->count = 0;
    claim->took_last = false;
    crew_spin_lock(&shard->lock);
    /* In this order, so that whoever sees a resume also sees the tasks that waited for it. */
    if (!(crew_flags(executor) & claim->unless_flags) &&
        !(crew_marked_shards(executor) & claim->unless_marked)) {
        if (crew_is_linked_shard(crew_number_of_shard(executor, shard)))
            claim_entry(executor, shard, claim);
        else
            emptied = claim_slots(shard, claim);
        if (claim->count == 0)
            unmark_shard(executor, shard);
    }
    unlock_and_free_surplus(shard);
    if (emptied) {
        crew_fetch_sub(&executor->abandoned_batches, 1, relaxed);
        crew_slab_free(emptied, emptied->origin);
    }
    return claim->count > 0;
}

/* Thieves hold the shard's lock, and the owner is here, so `next` cannot move. */
bool crew_shard_leave_batch(crew_executor *executor, crew_shard *shard, crew_batch *batch)
{
    crew_spin_lock(&shard->lock);
    bool is_empty = batch->next == batch->end;
    if (!is_empty) {
        batch->is_abandoned = true;
        shard->abandoned++;
        crew_fetch_add(&executor->abandoned_batches, 1, relaxed);
    } else if (!crew_list_is_empty(&batch->link)) {
        unlist(shard, &batch->link);
    }
    crew_spin_unlock(&shard->lock);
    return is_empty;
}

unsigned crew_withdraw_internal_task(crew_internal_task *task)
{
    crew_shard *shard = task->shard;
    crew_spin_lock(&shard->lock);
    bool is_ahead = task->virtual_time.rank > 0;
    unsigned count = is_ahead || !crew_list_is_empty(&task->entry.link) ? 1U + task->copies : 0;
    if (is_ahead)
        crew_heap_remove(&shard->ahead, &task->virtual_time);
    if (count > 0) {
        crew_list_remove(&task->entry.link);
        crew_count(&shard->listed, 0 - (size_t)count);
        shard->placeless -= task->holds_place ? 0 : count;
    }
    crew_spin_unlock(&shard->lock);
    return count;
}

/* There are about as many batches as runners. An empty one stays for its owner to remove. */
size_t crew_shard_count_tasks(crew_executor *executor, crew_shard *shard, size_t *placeless)
{
    crew_spin_lock(&shard->lock);
    size_t count = crew_fifo_length(&shard->fifo);
    if (crew_is_linked_shard(crew_number_of_shard(executor, shard))) {
        count += crew_load(&shard->listed, relaxed);
    } else {
        crew_for_each_link (link, &shard->list) {
            crew_batch *batch = batch_at(link);
            crew_spin_lock(batch->lock);
            count += (size_t)(batch->end - batch->next);
            crew_spin_unlock(batch->lock);
        }
    }
    if (placeless)
        *placeless += shard->placeless;
    if (!crew_shard_has_work(shard))
        unmark_shard(executor, shard);
    crew_spin_unlock(&shard->lock);
    return count;
}

typedef struct stale_nodes {
    size_t count;
    crew_node *locked[CREW_LARGE_OBJECT / sizeof(crew_slot)];
} stale_nodes;

/* A node that is locked is left for the next sweep. */
static bool collect_if_stale(void *context, crew_slot slot)
{
    crew_node *node = crew_node_in(slot);
    if (!node || crew_node_phase(node) == CREW_QUEUED || !crew_node_try_lock(node))
        return false;
    if (crew_node_phase(node) == CREW_QUEUED) {
        crew_node_unlock(node);
        return false;
    }
    /* One that lives on may be queued again, so it must know at once that it has no slot. */
    stale_nodes *stale = context;
    crew_node_change(node, CREW_HELD_BY_SLOT, 0);
    bool lives_on = crew_node_has(node, CREW_NODE_HOLDERS);
    stale->locked[stale->count++] = lives_on ? NULL : node;
    if (lives_on)
        crew_node_unlock(node);
    return true;
}

/* It holds the lock for one block at a time, and frees nodes in between. */
size_t crew_shard_sweep(crew_shard *shard)
{
    size_t removed = 0;
    stale_nodes stale;
    for (bool has_more = true; has_more; removed += stale.count) {
        stale.count = 0;
        crew_spin_lock(&shard->lock);
        has_more = crew_fifo_sweep(&shard->fifo, collect_if_stale, &stale);
        shard->other_slots -= stale.count;
        unlock_and_free_surplus(shard);
        for (size_t i = 0; i < stale.count; i++)
            if (stale.locked[i])
                crew_node_unlock(stale.locked[i]);
    }
    return removed;
}
