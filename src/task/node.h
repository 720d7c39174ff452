/* A node is the record of a task that needs more than a function and an argument. A crew_future is
 * a pointer to one.
 *
 *                  +-------- repeat ---------+
 *                  v                         |
 *   PENDING, SCHEDULED --> QUEUED <-retry-> STARTED --> READY
 *                  |         |                            ^
 *                  +---------+---------> DROPPED ---------+
 *
 * One word holds the phase, the flags, the holders and a lock. Only the holder of the lock writes
 * to it. Locks are taken in the order: node, the future that it follows, then any other. Code that
 * finds a node under another lock only tries this one.
 */
#ifndef CREW_TASK_NODE_H
#define CREW_TASK_NODE_H

#include "task/host.h"

typedef enum crew_phase {
    CREW_PENDING,   /* waits for a future or a promise, or is still with its submitter */
    CREW_SCHEDULED, /* waits for its time */
    CREW_QUEUED,
    CREW_STARTED, /* running, or in its done after running */
    CREW_DROPPED, /* out of the reach of runners and cancels, and about to be ready */
    CREW_READY
} crew_phase;

enum {
    CREW_NODE_PHASE = 7,
    CREW_NODE_LOCKED = 1 << 3,
    CREW_NODE_AWAITED = 1 << 4, /* a thread may be parked on the word; harmless if none is */
    CREW_NODE_STOP = 1 << 5,    /* the current run is the last */
    CREW_NODE_PLACED = 1 << 6,  /* it holds a place */
    CREW_NODE_ENTERED = 1 << 7, /* it has been tallied as entered, and has yet to settle */
    CREW_NODE_ARMED = 1 << 8,   /* it is in a wheel */
    CREW_NODE_LISTED = 1 << 9,  /* it is on its host's agenda */

    /* Who holds the memory. The last to let go frees it. */
    CREW_HELD_BY_LIFE = 1 << 10,
    CREW_HELD_BY_USER = 1 << 11,
    CREW_HELD_BY_SLOT = 1 << 12,    /* at most one slot points to a node */
    CREW_HELD_BY_TRIGGER = 1 << 13, /* the future that it follows, or its promise */
    CREW_NODE_HOLDERS = 15 << 10,

    CREW_NODE_ENDING_SHIFT = 14, /* three bits, valid from DROPPED on */
    CREW_NODE_OVERDUE = 1 << 17, /* a timer that is due, and is waiting for memory */
    CREW_NODE_GENERATION_SHIFT = 18
};

/* Which struct the node is the start of. */
typedef enum crew_shape {
    CREW_PLAIN,
    CREW_TIMED,
    CREW_SERIES,
    CREW_CONTINUATION,
    CREW_HEAP_SHAPES,
    CREW_TRANSIENT = CREW_HEAP_SHAPES /* a plain one on the stack, standing in for a posted task */
} crew_shape;

/* Something that wants to know when a node is ready. */
typedef struct crew_follower {
    struct crew_follower *next, **pointed_from; /* under the lock of the node that it follows */
    /* Called once with no lock held, after the node became ready. */
    void (*on_ready)(struct crew_follower *follower, const crew_outcome *outcome);
    /* May be NULL. Called under the node's lock when it becomes queued. */
    void (*on_queued)(struct crew_follower *follower);
} crew_follower;

/* Constant once the task has been accepted. */
typedef struct crew_node_traits {
    uint8_t shape : 3, is_call : 1, repeat : 2, stop_on_failure : 1, survives : 1;
    uint8_t urgency : 2; /* its priority, counted from the lowest */
    uint8_t has_extras : 1;
} crew_node_traits;

/* One cache line, which is all that most tasks take to the runner and back. */
struct crew_future {
    crew_word word;
    crew_node_traits traits;
    uint16_t slab_offset;

    /* Constant. */
    union {
        crew_run_fn *run;
        crew_call_fn *call;
    };
    void *arg;
    void (*done)(void *arg, const crew_outcome *outcome);
    crew_host *host; /* NULL for a promise */

    /* Under the lock until READY, and constant from then on. */
    crew_follower *followers; /* newest first */
    union {
        crew_duration queued_at;      /* QUEUED, if it is being timed */
        struct crew_run *current_run; /* STARTED */
        crew_node *next_deferred;     /* DROPPED */
        crew_node *next_unused;       /* in the cache */
        void *value;                  /* READY */
    };
    union {
        unsigned reruns_used; /* before it ends */
        int code;             /* DROPPED and READY */
    };

    int32_t made_later; /* the distance to a node that is only ever prefetched, and may be gone */
};

/* What only some tasks have. It lies just before the node. */
typedef struct crew_extras {
    crew_group *group;
    const char *name;
    unsigned retries;
    unsigned retries_used; /* under the node's lock */
    uint8_t group_round;   /* see group.c */
    crew_link in_group;    /* under the group's locks */
} crew_extras;

static inline crew_extras *crew_extras_of(const crew_node *node)
{
    return (crew_extras *)(void *)node - 1;
}

static inline crew_group *crew_node_group(const crew_node *node)
{
    return node->traits.has_extras ? crew_extras_of(node)->group : NULL;
}

static inline const char *crew_node_name(const crew_node *node)
{
    return node->traits.has_extras ? crew_extras_of(node)->name : NULL;
}

/* Frees a node that no other thread has seen, or that has lost its last holder. In cache.c. */
void crew_node_free(crew_node *node);

/* Makes a transient node. */
void crew_node_stand_in(crew_node *node, crew_host *host, crew_run_fn *run, void *arg,
                        crew_priority priority);

/* Makes a locked copy of a transient node that can outlive its stack frame, or returns NULL. */
crew_node *crew_node_persist(const crew_node *node);

/* The task as its hooks see it. */
crew_task crew_node_describe(const crew_node *node);

/* Takes the lock itself. Returns false, and leaves the follower alone, if the node is ready. */
bool crew_node_follow(crew_node *node, crew_follower *follower);

void crew_node_lock_contended(crew_node *node);

static inline bool crew_node_try_lock(crew_node *node)
{
    return !(crew_fetch_or(&node->word, CREW_NODE_LOCKED, acquire) & CREW_NODE_LOCKED);
}

static inline void crew_node_lock(crew_node *node)
{
    if (crew_unlikely(!crew_node_try_lock(node)))
        crew_node_lock_contended(node);
}

static inline bool crew_node_is_forked(const crew_node *node)
{
    uint32_t generation = (uint32_t)crew_os_generation << CREW_NODE_GENERATION_SHIFT;
    return (crew_load(&node->word, relaxed) ^ generation) >> CREW_NODE_GENERATION_SHIFT;
}

/* Fetches the lines of a node that has the given layout. */
static inline void crew_node_prefetch(uintptr_t node, bool has_extras, size_t size)
{
    if (has_extras)
        crew_prefetch_lines((const void *)(node - sizeof(crew_extras)), 0, 0);
    crew_prefetch_lines((const void *)node, 0, size - 1);
}

static inline void crew_node_prefetch_later(const crew_node *node, bool has_extras, size_t size)
{
    crew_node_prefetch((uintptr_t)node + (uintptr_t)(intptr_t)node->made_later, has_extras, size);
}

static inline unsigned crew_urgency_of(crew_priority priority)
{
    return (unsigned)(priority - CREW_PRIORITY_LOW);
}

static inline crew_priority crew_node_priority(const crew_node *node)
{
    return (crew_priority)(CREW_PRIORITY_LOW + node->traits.urgency);
}

static inline void crew_node_set_priority(crew_node *node, crew_priority priority)
{
    node->traits.urgency = crew_urgency_of(priority) & 3;
}

static inline bool crew_node_is_timed(const crew_node *node)
{
    return node->traits.shape != CREW_PLAIN && node->traits.shape != CREW_TRANSIENT;
}

/* Needs no lock. If true, the outcome may be read. */
static inline bool crew_node_is_ready(const crew_node *node)
{
    uint32_t word = crew_load(&node->word, acquire); /* pairs with crew_node_unlock */
    return (word & (CREW_NODE_PHASE | CREW_NODE_LOCKED)) == CREW_READY;
}

static inline crew_ending crew_node_ending(const crew_node *node)
{
    uint32_t index = crew_load(&node->word, relaxed) >> CREW_NODE_ENDING_SHIFT & 7;
    return (crew_ending)(CREW_TASK_SUCCEEDED + index);
}

static inline crew_outcome crew_node_outcome(const crew_node *node)
{
    return (crew_outcome){crew_node_ending(node), node->code, node->value};
}

/* ---- With the lock held ---- */

static inline bool crew_node_has(const crew_node *node, uint32_t flags)
{
    return crew_load(&node->word, relaxed) & flags;
}

static inline crew_phase crew_node_phase(const crew_node *node)
{
    return (crew_phase)(crew_load(&node->word, relaxed) & CREW_NODE_PHASE);
}

static inline void crew_node_change(crew_node *node, uint32_t clear, uint32_t set)
{
    crew_store(&node->word, (crew_load(&node->word, relaxed) & ~clear) | set, relaxed);
}

static inline void crew_node_set_phase(crew_node *node, crew_phase phase)
{
    crew_node_change(node, CREW_NODE_PHASE, phase);
}

static inline void crew_node_set_ending(crew_node *node, crew_phase phase, crew_ending ending)
{
    uint32_t index = (uint32_t)(ending - CREW_TASK_SUCCEEDED);
    crew_node_change(node, CREW_NODE_PHASE, phase | index << CREW_NODE_ENDING_SHIFT);
}

/* Frees the node if nothing holds it any more. Returns the word that it stored. */
static inline uint32_t crew_node_unlock(crew_node *node)
{
    uint32_t word = crew_load(&node->word, relaxed) & ~(uint32_t)CREW_NODE_LOCKED;
    if (word & CREW_NODE_HOLDERS)
        crew_store(&node->word, word, release);
    else
        crew_node_free(node);
    return word;
}

/* Takes the lock itself, unless the caller is the only holder left. */
static inline void crew_node_let_go(crew_node *node, uint32_t holder)
{
    uint32_t word = crew_load(&node->word, acquire); /* pairs with crew_node_unlock */
    if ((word & (CREW_NODE_HOLDERS | CREW_NODE_LOCKED)) == holder) {
        crew_node_free(node);
        return;
    }
    crew_node_lock(node);
    crew_node_change(node, holder, 0);
    crew_node_unlock(node);
}

/* Unlocks, and wakes whoever is parked on the node. */
static inline void crew_node_unlock_and_wake(crew_node *node)
{
    bool awaited = crew_node_has(node, CREW_NODE_AWAITED);
    crew_word *word = &node->word;
    crew_node_change(node, CREW_NODE_AWAITED, 0);
    crew_node_unlock(node);
    if (crew_unlikely(awaited))
        crew_os_unpark_all(word);
}

/* Unlocks a node that its host has just queued again, and tells those who could help with it. */
void crew_node_unlock_queued(crew_node *node, bool must_summon);

/* The node that it follows is not READY. */
void crew_node_unfollow(crew_follower *follower);

#endif
