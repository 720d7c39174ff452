/* A node is the record of a task that needs more than a function and an argument. A crew_future is
 * a pointer to one.
 *
 *                  +-------- repeat ---------+
 *                  v                         |
 *   PENDING, SCHEDULED --> QUEUED <-retry-> STARTED
 *                  |         |               |
 *                  +---------+---------------+--> ENDING --> READY
 *
 * One word holds the phase, the flags, the holders and a lock. Only the holder of the lock writes
 * to it. Locks are taken in the order: node, the future that it follows, then any other. Code that
 * finds a node under another lock only tries this one.
 */
#ifndef CREW_TASK_NODE_H
#define CREW_TASK_NODE_H

#include "queue/slab.h"
#include "task/host.h"

typedef enum crew_phase {
    CREW_PENDING,   /* waits for a future or a promise, or is still with its submitter */
    CREW_SCHEDULED, /* waits for its time */
    CREW_QUEUED,
    CREW_STARTED,
    CREW_ENDING, /* out of the reach of runners and cancels, and perhaps in its callbacks */
    CREW_READY
} crew_phase;

enum {
    CREW_NODE_PHASE = 7,
    CREW_NODE_LOCKED = 1 << 3,
    CREW_NODE_STOP = 1 << 4,      /* no further run may start */
    CREW_NODE_PLACED = 1 << 5,    /* it holds a place */
    CREW_NODE_ENTERED = 1 << 6,   /* it has entered its host, and has yet to settle */
    CREW_NODE_ARMED = 1 << 7,     /* it is in a timer wheel */
    CREW_NODE_LISTED = 1 << 8,    /* it is among its host's pending tasks */
    CREW_NODE_DUE = 1 << 9,       /* a timer that is as good as queued, and cannot be rescheduled */
    CREW_NODE_DOOMED = 1 << 10,   /* a continuation that ends cancelled rather than become due */
    CREW_NODE_DEFERRED = 1 << 11, /* it is ENDING, but its callbacks have been put off */

    /* Who holds the memory. The last to let go frees it. */
    CREW_HELD_BY_LIFE = 1 << 12,    /* until it is ready, and has told its listeners */
    CREW_HELD_BY_USER = 1 << 13,    /* the program has its future */
    CREW_HELD_BY_SLOT = 1 << 14,    /* at most one slot points to a node */
    CREW_HELD_BY_TRIGGER = 1 << 15, /* the futures that it follows, or its promise */
    CREW_HELD_BY_PINS = 1 << 16,    /* or by listeners with on_change */
    CREW_NODE_HOLDERS = 31 << 12,

    CREW_NODE_ENDING_SHIFT = 17,    /* three bits, valid from ENDING on */
    CREW_NODE_GENERATION_SHIFT = 20 /* the rest tell a forked child that the node is not its own */
};

/* Which struct the node is the start of. */
typedef enum crew_shape {
    CREW_TRANSIENT, /* a crew_node on the stack, which stands for a posted task */
    CREW_PLAIN,     /* a crew_node */
    CREW_TIMED,     /* a crew_long_node */
    CREW_ALARM,     /* the same, but no task: see alarm.h */
    CREW_SERIES,
    CREW_CONTINUATION,
    CREW_JOIN /* no task: see join.h */
} crew_shape;

/* Something that wants news of a node. Set one of the two functions. */
typedef struct crew_listener {
    struct crew_listener *next, **pointed_from; /* under the node's lock */
    /* Called once with no lock held, after the node became ready and let go of the listener. */
    void (*on_ready)(struct crew_listener *listener, const crew_outcome *outcome);
    /* Called under the node's lock when it becomes queued or ready, or goes to its callbacks
     * without a run. Returns a word to unpark. */
    crew_word *(*on_change)(struct crew_listener *listener);
} crew_listener;

enum { CREW_MOST_NESTING = 63 };

/* Constant once the task has been accepted. */
typedef struct crew_node_traits {
    uint8_t shape : 3, is_call : 1, repeat : 2, stop_on_failure : 1, survives : 1;
    uint8_t urgency : 2; /* its priority, counted from the lowest */
    uint8_t has_extras : 1, has_times : 1, has_backoff : 1, has_capture : 1, needs_success : 1;
    uint16_t origin : CREW_ORIGIN_BITS;
    uint16_t nesting : 6; /* how many generations of tasks have led to it: see rank.h */
} crew_node_traits;

/* One cache line, which is all that most tasks take to the runner and back. */
struct crew_future {
    crew_word word;
    crew_node_traits traits;

    /* Constant. */
    union {
        crew_run_fn *run;
        crew_call_fn *call;
    };
    void *arg;
    void (*done)(void *arg, const crew_outcome *outcome);
    crew_host *host; /* NULL for a promise */

    /* Under the lock. The outcome is constant from READY on. */
    crew_listener *listeners; /* those with on_change, and then the others, newest first */
    union {
        crew_duration queued_at;  /* QUEUED: 0 unless it is being timed */
        struct crew_scope *scope; /* STARTED and ENDING: where that is happening */
        crew_node *next_deferred; /* DEFERRED: only for the thread that has put it off */
        void *value;              /* READY */
    };
    union {
        uint32_t sequence; /* before it ends: see rank.h */
        int code;          /* ENDING and READY */
    };
    uint8_t wheel;        /* the one that it is in, while it is ARMED */
    uint8_t pending_list; /* likewise, while it is LISTED */
    uint16_t pins;
};

/* A node's place in a list. What an entry with no node stands for depends on the list. */
typedef struct crew_entry {
    crew_link link;
    crew_node *node;
} crew_entry;

/* What only some tasks have. It lies just before the node. */
typedef struct crew_extras {
    crew_group *group;
    const char *name;
    unsigned retries;
    unsigned retries_used; /* under the node's lock */
    crew_entry in_group;   /* under the group's lock */
    void *captured;        /* these two are set once, before the task can start */
    bool is_captured;
    uint16_t reruns_used; /* under the node's lock */
} crew_extras;

/* What a task that backs off has. It lies just before the extras, and is under the node's lock. */
typedef struct crew_backoff {
    crew_duration first, limit;
    crew_duration next; /* before jitter */
    crew_entry in_pending;
    bool holds_ancestors; /* it has entered them, so that they are not idle while it waits */
} crew_backoff;

/* Valid if the node has_times. What the deadline means follows the phase: SCHEDULED, when it is
 * due; QUEUED, when it expires; STARTED, when its run is asked to stop. */
typedef struct crew_times {
    crew_wheel_entry entry; /* changed under both the node's lock and the wheel's */
    crew_duration start_within, time_limit;
} crew_times;

/* The start of a timed task, a series or a continuation. Its entry lists it among the pending
 * tasks, and lets it be queued without a slot, so that a task which has waited is never lost for
 * want of memory. */
typedef struct crew_long_node {
    crew_node node;
    crew_entry entry;
    crew_times times;
} crew_long_node;

/* The rest of each is under the node's lock. */
typedef struct crew_series {
    crew_long_node base;
    crew_entry in_pending; /* a series stays there while it is queued */
    crew_duration period;
    crew_duration due; /* of the next or the current run */
    uint64_t runs, missed;
} crew_series;

typedef struct crew_continuation {
    crew_long_node base;
    union {
        struct { /* while it is held by its trigger */
            crew_listener listener;
            crew_node *previous;
        };
        crew_outcome previous_outcome;
    };
    union {
        uint64_t verdict; /* see executor/hanging.c */
        void *kept_value; /* of its outcome, while its ending is put off */
    };
    uint32_t doomed_by; /* the latest search that has, if it is DOOMED */
    uint8_t chain;      /* constant: see crew_chain_of */
} crew_continuation;

#define crew_as_long(node) ((crew_long_node *)(node))
#define crew_as_series(node) ((crew_series *)(node))
#define crew_as_continuation(node) ((crew_continuation *)(node))
#define crew_times_of(node) (&crew_as_long(node)->times)
#define crew_extras_of(node) ((crew_extras *)(void *)(node)-1)

#define crew_backoff_of(node) ((crew_backoff *)(void *)crew_extras_of(node) - 1)

/* The extras and the back-off each have a line before the node's. */
enum { CREW_NODE_LINE = 64 };

static inline size_t crew_room_before_node(crew_node_traits traits)
{
    return (size_t)CREW_NODE_LINE * (traits.has_extras + traits.has_backoff);
}

static inline crew_group *crew_node_group(const crew_node *node)
{
    return node->traits.has_extras ? crew_extras_of(node)->group : NULL;
}

static inline const char *crew_node_name(const crew_node *node)
{
    return node->traits.has_extras ? crew_extras_of(node)->name : NULL;
}

enum { CREW_URGENCIES = CREW_PRIORITY_HIGH - CREW_PRIORITY_LOW + 1 };

static inline unsigned crew_urgency_of(crew_priority priority)
{
    return (unsigned)(priority - CREW_PRIORITY_LOW);
}

static inline bool crew_task_has_times(const crew_task *task)
{
    return task->delay > 0 ||
           (task->period | task->start_within | task->time_limit | task->backoff);
}

/* Frees a node that no other thread has seen, or that has lost its last holder. */
void crew_node_free(crew_node *node);

/* Makes a transient node, unlocked, that holds a place. */
void crew_node_for_post(crew_node *node, crew_host *host, crew_run_fn *run, void *arg,
                        unsigned urgency);

/* The task as its hooks see it. */
crew_task crew_node_describe(const crew_node *node);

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

/* For a future that the program has passed. Returns CREW_INVALID or CREW_FORKED. */
static inline crew_status crew_check_future(const crew_future *future)
{
    return !future ? CREW_INVALID : crew_node_is_forked(future) ? CREW_FORKED : CREW_OK;
}

/* ---- With the lock held, or only as a hint ---- */

static inline bool crew_node_has(const crew_node *node, uint32_t flags)
{
    return crew_load(&node->word, relaxed) & flags;
}

static inline crew_phase crew_node_phase(const crew_node *node)
{
    return (crew_phase)(crew_load(&node->word, relaxed) & CREW_NODE_PHASE);
}

/* ---- With the lock held ---- */

static inline void crew_node_change(crew_node *node, uint32_t clear, uint32_t set)
{
    crew_assert(crew_node_has(node, CREW_NODE_LOCKED));
    crew_store(&node->word, (crew_load(&node->word, relaxed) & ~clear) | set, relaxed);
}

static inline void crew_node_set_phase(crew_node *node, crew_phase phase)
{
    crew_assert(crew_node_phase(node) != CREW_READY);
    crew_node_change(node, CREW_NODE_PHASE, phase);
}

/* The future that a continuation is still waiting to hear from, else NULL. */
static inline crew_node *crew_node_previous(const crew_node *node)
{
    bool waits = node->traits.shape == CREW_CONTINUATION && crew_node_phase(node) == CREW_PENDING &&
                 crew_node_has(node, CREW_HELD_BY_TRIGGER);
    return waits ? crew_as_continuation(node)->previous : NULL;
}

/* It has run, and waits for a time before it runs again. */
static inline bool crew_node_is_backing_off(const crew_node *node)
{
    return crew_node_phase(node) == CREW_SCHEDULED && crew_node_has(node, CREW_NODE_ENTERED);
}

static inline bool crew_node_is_awaited(const crew_node *node)
{
    return node->listeners && node->listeners->on_change;
}

/* Records the time that a sampled task has spent queued. A runner, which reads the clock anyway,
 * does that itself. Returns how many tasks the sample stands for, or 0 if it is not one. */
static inline unsigned crew_node_end_wait(crew_node *node)
{
    if (crew_node_phase(node) == CREW_QUEUED && crew_unlikely(node->queued_at != 0))
        return node->host->ops->end_timed_wait(node);
    return 0;
}

/* A pin keeps the node's memory while it is unlocked. So does a listener with on_change, which is
 * not counted among them, since nested waits can make any number of those. */
static inline void crew_node_pin(crew_node *node)
{
    crew_assert(node->pins < UINT16_MAX);
    node->pins++;
    crew_node_change(node, 0, CREW_HELD_BY_PINS);
}

static inline void crew_node_unpin(crew_node *node)
{
    crew_assert(node->pins > 0);
    if (--node->pins == 0 && !crew_node_is_awaited(node))
        crew_node_change(node, CREW_HELD_BY_PINS, 0);
}

/* Frees the node if nothing holds it any more. */
static inline void crew_node_unlock(crew_node *node)
{
    crew_assert(crew_node_has(node, CREW_NODE_LOCKED));
    uint32_t word = crew_load(&node->word, relaxed) & ~(uint32_t)CREW_NODE_LOCKED;
    if (word & CREW_NODE_HOLDERS)
        crew_store(&node->word, word, release);
    else
        crew_node_free(node);
}

/* Where the listeners with on_ready begin. Those before are waiting threads, so they are few. */
static inline crew_listener **crew_node_first_for_readiness(crew_node *node)
{
    crew_listener **place = &node->listeners;
    while (*place && (*place)->on_change)
        place = &(*place)->next;
    return place;
}

/* A listener with on_ready must be added before the node is READY. */
static inline void crew_node_add_listener(crew_node *node, crew_listener *listener)
{
    crew_assert(listener->on_change || crew_node_phase(node) != CREW_READY);
    crew_listener **place = crew_node_first_for_readiness(node);
    listener->next = *place;
    listener->pointed_from = place;
    if (listener->next)
        listener->next->pointed_from = &listener->next;
    *place = listener;
    if (listener->on_change)
        crew_node_change(node, 0, CREW_HELD_BY_PINS);
}

void crew_node_remove_listener(crew_node *node, crew_listener *listener);

void crew_node_unlock_awaited(crew_node *node);

/* Unlocks a node, and calls each on_change. */
static inline void crew_node_unlock_changed(crew_node *node)
{
    if (crew_node_is_awaited(node))
        crew_node_unlock_awaited(node);
    else
        crew_node_unlock(node);
}

/* Whether any listener has on_ready. */
static inline bool crew_node_is_followed(crew_node *node)
{
    return *crew_node_first_for_readiness(node);
}

/* Removes the listeners that have on_ready, and returns them newest first. */
static inline crew_listener *crew_node_take_listeners(crew_node *node)
{
    crew_listener **place = crew_node_first_for_readiness(node);
    crew_listener *taken = *place;
    *place = NULL;
    return taken;
}

/* ---- Without the lock ---- */

/* Adds a listener with on_ready, or returns false if the node is ready. */
static inline bool crew_node_listen_until_ready(crew_node *node, crew_listener *listener)
{
    crew_node_lock(node);
    bool listens = crew_node_phase(node) != CREW_READY;
    if (listens)
        crew_node_add_listener(node, listener);
    crew_node_unlock(node);
    return listens;
}

/* If true, the outcome may be read. A node becomes ready and leaves its group under one lock, which
 * this waits out, so whoever has seen the one sees the other. */
static inline bool crew_node_is_ready(const crew_node *node)
{
    for (unsigned round = 0;; crew_back_off(&round)) {
        uint32_t word = crew_load(&node->word, acquire); /* pairs with crew_node_unlock */
        if ((word & (CREW_NODE_PHASE | CREW_NODE_LOCKED)) != (CREW_READY | CREW_NODE_LOCKED))
            return (word & CREW_NODE_PHASE) == CREW_READY;
    }
}

static inline crew_ending crew_node_ending(const crew_node *node)
{
    uint32_t index = crew_load(&node->word, relaxed) >> CREW_NODE_ENDING_SHIFT & 7;
    return (crew_ending)(CREW_TASK_SUCCEEDED + index);
}

/* For a node that is ready. */
static inline crew_outcome crew_node_outcome(const crew_node *node)
{
    crew_happens_after(node);
    return (crew_outcome){crew_node_ending(node), node->code, node->value};
}

static inline void crew_node_lock_and_unpin(crew_node *node)
{
    crew_node_lock(node);
    crew_node_unpin(node);
    crew_node_unlock(node);
}

/* Clears one of the CREW_HELD_BY flags. The last holder needs no lock to free the node. */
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

#endif
