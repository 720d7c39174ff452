/* One part of an executor's queue.
 *
 *     low linked | low | high linked | high | normal linked | submission queues | local queues
 *
 * Each priority has a *linked* shard, whose entries bring their own memory and can be withdrawn. It
 * holds the library's internal tasks, such as the turns of lanes. The other shards hold slots, each
 * a posted task or a pointer to a node. A worker pushes tasks of normal priority to its local
 * queue, and any other thread to a submission queue.
 *
 * A runner of tiny tasks claims them a *batch* at a time, so as not to share a lock for each. The
 * batch stays in the shard's list, ahead of the slots that are younger, and any runner can take its
 * oldest tasks. So a task is in sight of every runner until one of them is about to start it.
 */
#ifndef CREW_EXECUTOR_SHARD_H
#define CREW_EXECUTOR_SHARD_H

#include "executor/executor.h"
#include "queue/fifo.h"
#include "queue/heap.h"

enum { CREW_FIRST_NORMAL_SHARD = 4, CREW_FIRST_INDEXED_SHARD = 5, CREW_MOST_SHARDS = 64 };

/* Everything is written under the lock; the atomics may be read without it. */
typedef struct crew_shard {
    _Alignas(CREW_CACHE_LINE) crew_spinlock lock;
    bool is_marked;            /* its bit in marked_shards, which is set unless it is empty */
    _Atomic uint8_t blocks;    /* how many its fifo has been given since it was shrunk, up to 2 */
    _Atomic uint8_t overdraft; /* credit that only pushes which may pass the bound can spend */
    _Atomic uint32_t credit;   /* places that pushes here may take without asking the executor */
    crew_fifo fifo;
    _Atomic uint64_t accepted; /* and thereby entered */
    atomic_size_t listed;      /* how many batches or entries it has */

    crew_link list;   /* of a linked shard, its entries; else its batches, oldest first */
    size_t placeless; /* how many of the entries hold no place */
    union {
        size_t abandoned;      /* how many of the batches have no owner */
        crew_heap_item *ahead; /* entries not in the list yet: see crew_internal_task */
    };
    _Atomic uint64_t entered; /* every entry that is not a new task */

    /* See oldest.c. */
    uint64_t other_slots; /* those pushed that neither counter has, less those swept; it wraps */
    uint64_t taken_when_seen;
    crew_duration post_seen_at; /* a stamp, or 0 */
} crew_shard;

_Static_assert(sizeof(crew_shard) == CREW_CACHE_LINE, "every lane has six shards");

typedef struct crew_batch {
    crew_link link;      /* under the shard's lock, as is the next */
    bool is_abandoned;   /* whoever empties it frees it */
    crew_spinlock *lock; /* that of its owner's stripe, which guards `next`, and comes second */
    uint32_t tick;       /* when it was claimed */
    uint16_t next, end;
    crew_origin origin;
    crew_slot slots[];
} crew_batch;

#define CREW_LARGEST_BATCH ((CREW_LARGE_OBJECT - sizeof(crew_batch)) / sizeof(crew_slot))

/* The library's own work. No hook, policy or task counter sees it. Each time that it is queued and
 * not withdrawn, its function is called once: with CREW_OK, or with why it will not be run.
 *
 * Lanes share thread time by start-time fair queueing. Each has a *virtual time*, which is the
 * thread time that it has had, divided by its weight. One that is ahead of its parent's
 * `lane_clock` waits in a heap until nothing else is listed, and the clock then jumps to the least
 * time there. */
typedef struct crew_internal_task {
    crew_entry entry; /* with no node */
    void (*run)(struct crew_internal_task *task, crew_status status);
    bool holds_place; /* until it returns */
    bool has_virtual_time;
    uint16_t copies;    /* it is queued this many more times at once; only if it holds no place */
    uint32_t deference; /* it yields to one that has waited, and is ahead by less than this */
    crew_heap_item virtual_time;
    crew_shard *shard; /* where it was last queued */
} crew_internal_task;

static inline bool crew_is_request(const crew_internal_task *task)
{
    return task && task->has_virtual_time;
}

/* What the task's executor must count once it has been run or withdrawn. */
static inline unsigned crew_events_after(const crew_internal_task *task)
{
    return CREW_COUNT_SETTLE | (task->holds_place ? CREW_COUNT_FREE : 0);
}

static inline crew_slot crew_slot_of_node(crew_node *node)
{
    return (crew_slot){NULL, node};
}

/* NULL for a posted task. */
static inline crew_node *crew_node_in(crew_slot slot)
{
    return slot.run ? NULL : slot.arg;
}

/* Takes over from a slot that has left the queue. Returns true, with the node locked, if the task
 * is still queued. Otherwise the slot was stale, and the caller counts it as purged. */
static inline bool crew_claim_node(crew_node *node)
{
    crew_node_lock(node);
    crew_node_change(node, CREW_HELD_BY_SLOT, 0);
    if (crew_likely(crew_node_phase(node) == CREW_QUEUED)) {
        crew_happens_after(node); /* a runner reads its name before the run starts */
        return true;
    }
    crew_node_unlock(node);
    return false;
}

/* ---- The layout ---- */

#define crew_for_each_shard(shard, executor)                                                       \
    for (crew_shard * (shard) = (executor)->shards,                                                \
                      *end_ = (shard) + CREW_FIRST_INDEXED_SHARD + crew_index_count(executor);     \
         (shard) < end_; (shard)++)

/* Goes through the shards whose bits are set. */
#define crew_for_each_shard_in(shard, executor, bits)                                              \
    for (uint64_t left_ = (bits); left_; left_ &= left_ - 1)                                       \
        for (crew_shard * (shard) = &(executor)->shards[crew_lowest_bit(left_)]; (shard);          \
             (shard) = NULL)

static inline unsigned crew_linked_shard_number(unsigned urgency)
{
    return urgency == 0 ? 0 : urgency == 1 ? CREW_FIRST_NORMAL_SHARD : 2;
}

static inline crew_shard *crew_linked_shard(const crew_executor *executor, unsigned urgency)
{
    return &executor->shards[crew_linked_shard_number(urgency)];
}

static inline unsigned crew_number_of_shard(const crew_executor *executor, const crew_shard *shard)
{
    return (unsigned)(shard - executor->shards);
}

enum { CREW_LINKED_SHARDS = 1 << 0 | 1 << 2 | 1 << CREW_FIRST_NORMAL_SHARD }; /* as bits */

static inline bool crew_is_linked_shard(unsigned number)
{
    return number <= CREW_FIRST_NORMAL_SHARD && number % 2 == 0;
}

/* The bits of the shards of one priority. */
static inline uint64_t crew_shards_of(unsigned urgency)
{
    return (urgency == 1 ? UINT64_MAX : 3) << crew_linked_shard_number(urgency);
}

static inline uint64_t crew_shards_above(unsigned urgency)
{
    return urgency == 0 ? ~crew_shards_of(0) : urgency == 1 ? crew_shards_of(2) : 0;
}

static inline unsigned crew_top_urgency_among(uint64_t shards)
{
    return shards & crew_shards_of(2) ? 2 : shards & crew_shards_of(1) ? 1 : 0;
}

static inline unsigned crew_shard_number_at(const crew_executor *executor, unsigned index)
{
    bool is_ordered = crew_load(&executor->flags, relaxed) & CREW_ORDERED;
    return CREW_FIRST_INDEXED_SHARD + (is_ordered ? 0 : index);
}

/* The shard for the calling thread's tasks of this priority. */
static inline crew_shard *crew_own_shard(const crew_executor *executor, unsigned urgency)
{
    return &executor->shards[crew_likely(urgency == 1)
                                 ? crew_shard_number_at(executor, crew_own_index(executor))
                                 : crew_linked_shard_number(urgency) + 1];
}

static inline uint64_t crew_marked_shards(const crew_executor *executor)
{
    return crew_load(&executor->marked_shards, seq_cst);
}

/* A lane's request is *in transit* from when it leaves its parent's queue, to be answered or to
 * move, until the lane has queued the next one or found that it needs none. Meanwhile no linked
 * shard of the parent loses its mark, so no runner passes over the lane to a lower priority.
 * Runners wait for a transit, so nothing slow may happen in one. */
static inline void crew_begin_transit(crew_executor *parent)
{
    crew_fetch_add(&parent->requests_in_transit, 1, seq_cst);
}

static inline void crew_end_transit(crew_executor *parent)
{
    crew_fetch_sub(&parent->requests_in_transit, 1, seq_cst);
}

static inline bool crew_has_transit(const crew_executor *parent)
{
    return crew_load(&parent->requests_in_transit, seq_cst) > 0;
}

/* Adds an entry to a linked shard, whose lock is held. */
void crew_shard_link(const crew_executor *executor, crew_shard *shard, crew_entry *entry);

/* ---- Without the lock ---- */

/* It may be true of a shard that has only an empty batch. A claim lists its batch before it
 * shortens the fifo, so reading them in this order misses no task that is on the move. */
static inline bool crew_shard_has_work(const crew_shard *shard)
{
    return crew_fifo_length(&shard->fifo) > 0 || crew_load(&shard->listed, acquire) > 0;
}

/* Whether a batch without an owner waits in it, or in a lane that could take a turn. Threads may be
 * blocked on the tasks in it, so one that is free must stay, even if there are too many. */
static inline bool crew_has_abandoned_batch(const crew_executor *executor)
{
    return crew_load(&executor->abandoned_batches, relaxed) > 0;
}

/* Gets the memory for the next push. Hold no spinlock. */
bool crew_shard_reserve(crew_shard *shard);

/* Frees what a burst has left in the empty shards, for the last runner to go idle. */
void crew_shrink_shards(crew_executor *executor);

/* What a runner asks of a shard, and what it gets. */
typedef struct crew_claim {
    uint32_t unless_flags;  /* it gets nothing if the executor has any of these */
    uint64_t unless_marked; /* or if any of these shards is marked */
    crew_batch *batch;      /* one that is in no list, with its lock and tick set; or NULL */
    size_t most;            /* with a batch, how many tasks to take in all */

    crew_internal_task *internal; /* or NULL, and the task to start is in `slot` */
    crew_slot slot;
    size_t count;   /* if it is above 1, the others are in the batch, which is now in the list */
    bool took_last; /* it emptied the fifo */
} crew_claim;

/* Takes the oldest tasks, but for those in batches that their owners are working through. If there
 * is nothing, it returns false, and clears the shard's mark unless a transit keeps that. A request
 * that it takes is in transit until it is answered. */
bool crew_shard_claim(crew_executor *executor, crew_shard *shard, crew_claim *claim);

/* The owner stops taking from a batch. Returns true if that was empty, and is the owner's to use
 * again. Otherwise it now belongs to the shard. */
bool crew_shard_leave_batch(crew_executor *executor, crew_shard *shard, crew_batch *batch);

/* Returns how many times it was still queued. Unless that is 0, the caller counts
 * crew_events_after, once. */
unsigned crew_withdraw_internal_task(crew_internal_task *task);

/* How many tasks it has, stale slots included. An empty shard loses its mark. */
size_t crew_shard_count_tasks(crew_executor *executor, crew_shard *shard, size_t *placeless);

/* Removes the slots of tasks that were cancelled or helped, and returns how many. */
size_t crew_shard_sweep(crew_shard *shard);

#endif
