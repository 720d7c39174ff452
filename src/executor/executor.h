/* What every kind of executor has in common: a queue, a bound, counters and a lifecycle. A kind
 * adds only the answer to "who runs the tasks?". docs/architecture.md follows a task through it.
 *
 * The queue is an array of shards, each under its own spinlock. Every submitter always pushes to
 * the same shard for a priority, and tasks leave a shard oldest first, which is all that keeps
 * their order. A lock-free queue would save nothing here: a push or a pop costs one atomic
 * operation either way, and under the lock that same operation also covers the bound, the counters
 * and the handshake with sleepers.
 *
 * Everything rare happens under one mutex, which comes before any shard's lock. A lane's mutex
 * comes before its parent's. The program is never called, and no thread is started, under either.
 *
 *     RUNNING --shutdown--> DRAINING --no work left--> finishing --no threads left--> TERMINATED
 *        +-----shutdown_now----+--> STOPPING ------------^
 */
#ifndef CREW_EXECUTOR_EXECUTOR_H
#define CREW_EXECUTOR_EXECUTOR_H

#include <crew/view.h>

#include "os/number.h"
#include "task/wait.h"

enum { CREW_ALL_RIGHTS = CREW_MAY_SHUT_DOWN * 2 - 1 };

/* What the program's crew_executor pointers point to: an executor's first field, or a view. */
typedef struct crew_handle {
    crew_executor *executor;
    uint16_t generation;
    uint8_t rights;
    bool is_borrowed; /* a view that the library lends for the length of a callback */
} crew_handle;

/* Flags that hot paths test, each set under the mutex. Whoever sets one and then reads the shards
 * or the counters does so by the handshake of crew_spin_await_unlock. */
enum {
    CREW_PAUSED = 1 << 0,
    CREW_HALTED = 1 << 1,                         /* crew_shutdown_now is taking the queue */
    CREW_HOLDS_TASKS = CREW_PAUSED | CREW_HALTED, /* runners take nothing */
    CREW_SURPLUS = 1 << 2,                        /* there are too many threads: see crew_search */

    CREW_CLOSING = 1 << 3,    /* it or an ancestor is being destroyed: only their work may submit */
    CREW_DESTROYING = 1 << 4, /* crew_destroy was called on this very executor */
    CREW_SHUT = 1 << 5,       /* the state is past CREW_RUNNING */
    CREW_FINISHING = 1 << 6,  /* no work is left, and none can come */

    CREW_ROOM_WANTED = 1 << 7,   /* whoever frees a place calls crew_offer_room */
    CREW_WATCHED = 1 << 8,       /* whoever may have settled the last task calls crew_review */
    CREW_LACKS_THREADS = 1 << 9, /* one could not start, so runners try again between tasks */
    CREW_HANDS_OFF = 1 << 10,    /* every queued task has a thread, so none counts as waiting */
    CREW_ORDERED = 1 << 11,      /* all submitters share one shard; constant */

    CREW_MEASURING = 1 << 12,
    CREW_TRACING = 1 << 13,
    CREW_HAS_RUN_HOOKS = 1 << 14,
    CREW_CAPTURES = 1 << 15,

    CREW_THROTTLED = 1 << 16, /* a lane waits for a token, and is woken by each review */
    CREW_DEPARTED = 1 << 17,  /* see totals.h */
    CREW_ADAPTIVE = 1 << 18,  /* a pool limits how many workers are awake */
    CREW_WITHHOLDS = 1 << 19, /* it has a thread to send, as soon as another blocks */
    CREW_PREPARES = 1 << 20   /* a new thread is in its thread_start hook */
};

/* `idle_state` counts the searchers, and is zero exactly when a new task must wake a runner. */
enum { CREW_NOBODY_TO_WAKE = 1, CREW_SEARCHER = 2 };

/* The places that lanes hold in their parents. */
typedef struct crew_turn_counts {
    size_t running, requested;
} crew_turn_counts;

/* Each function but `wake` and `on_state_change` may be NULL. */
typedef struct crew_kind {
    bool has_own_threads;
    bool waits_to_be_driven; /* its tasks run only when the program asks */

    /* These are called with no lock held. */
    /* Sends a runner if tasks wait and idle_state is zero. It follows each `on_state_change`. */
    void (*wake)(crew_executor *executor);
    /* Runs some of its tasks on a thread that waits for it. Returns false if it could not. */
    bool (*assist)(crew_executor *executor, crew_wait *wait);
    /* See crew_host_ops for these two. */
    bool (*take_turn)(crew_node *node, crew_wait *wait);
    bool (*take_whole_turn)(crew_executor *executor, crew_wait *wait);
    /* If the calling thread is the one that drives it, calls body(arg) as its runner. */
    void (*run_if_driver)(crew_executor *executor, crew_run_fn *body, void *arg);
    /* For that thread: moves a virtual clock to its next deadline. Returns false if it did not. */
    bool (*skip_time)(crew_executor *executor);
    /* Something has happened in the family that none of its threads would notice: a task was
     * refused, and not for lack of room, or a lane has begun to hold tasks back. */
    void (*recheck)(crew_executor *executor);

    /* These need the mutex, and may let go of it for a while. */
    /* Called while `is_below_core`. If it succeeds, a task queued before unlocking will be run. */
    crew_status (*ensure_thread)(crew_executor *executor);
    /* Tries to raise soft_limit. */
    crew_status (*grow)(crew_executor *executor);

    /* These need the mutex, and keep it. */
    /* The state, the pause or CREW_FINISHING has changed. */
    void (*on_state_change)(crew_executor *executor);
    void (*count_threads)(crew_executor *executor, crew_stats *stats);
    /* As in crew_host_ops, with room to spare. NULL is for a kind that has one thread. */
    crew_duration (*used_up_at)(crew_executor *executor, size_t threads, bool wants_room);
    bool (*admits_helper)(crew_executor *executor, bool needs_work); /* see crew_host_ops */
    void (*add_turns)(const crew_executor *executor, crew_turn_counts *turns);

    /* For crew_destroy, once it has terminated. */
    void (*join)(crew_executor *executor);
    /* Frees what the kind has allocated, when the last view of it has gone. */
    void (*dispose)(crew_executor *executor);
} crew_kind;

/* Written under the mutex, while the version is odd. */
typedef struct crew_overflow_policy {
    atomic_uint version;
    _Atomic(crew_overflow) choice;
    _Atomic(crew_overflow_fn *) handler;
    _Atomic(void *) context;
} crew_overflow_policy;

/* The bound, under the mutex. See admission.h. */
typedef struct crew_bound {
    /* The kind keeps these up to date. */
    size_t soft_limit;  /* more places than this call for `grow` */
    size_t hard_limit;  /* at this many it is full */
    bool is_below_core; /* submits must go through `ensure_thread` */

    bool is_outgrown; /* a task has passed the soft limit or a start has failed: `wake` may grow */
    bool credit_is_out, overdraft_is_out;
    uint64_t granted; /* places ever handed out, as credit or directly */
    const struct crew_shard *latest_borrower;

    crew_link waiters; /* for room, oldest first */
    size_t waiter_count;
    uint64_t granted_at_first; /* when the first of them became the first */
} crew_bound;

/* Where it is in its life, under the mutex. */
typedef struct crew_life {
    crew_state state;
    bool is_terminating; /* the terminated hook has been called */
    bool has_no_runner;  /* nobody will run what is queued; kept by the kind */
    bool must_judge_chains;
    uint8_t judges;     /* searches for hanging chains that are under way */
    unsigned occupants; /* threads that termination waits for */

    unsigned idle_moments;
    crew_link idle_waiters, end_waiters; /* of crew_wait */

    size_t live_lanes;     /* those that have not terminated */
    crew_link lanes;       /* those that have not been freed */
    crew_link among_lanes; /* under the parent's mutex */

    /* See review.c. */
    _Atomic(void (*)(crew_executor *executor)) after_review; /* or NULL */
    uint64_t judged_continuations;
    crew_link among_chain_waiters;
    struct crew_alarm_clock *review_alarm; /* or NULL */
} crew_life;

struct crew_executor {
    /* Constant, or nearly so. */
    crew_handle handle;
    const crew_kind *kind;
    const char *name;
    struct crew_shard *shards;
    struct crew_stripe *stripes;
    uint8_t submission_queues, local_queues; /* the former a power of two */
    _Atomic uint32_t flags;
    atomic_uint sample_shift; /* while measuring, one task in 1 << this is timed */
    atomic_uint width;        /* a limit on parallel calls here and in its lanes; 0 counts as 1 */
    crew_overflow_policy overflow;
    struct crew_totals *totals; /* NULL unless it is a pool, or a named lane of one */

    /* Written as shards fill and empty, and as runners come and go. See idle.h. */
    _Alignas(CREW_CACHE_LINE) _Atomic uint64_t marked_shards;
    _Atomic uint32_t idle_state;

    crew_host host;

    _Atomic size_t references;
    _Atomic uint64_t rejected;
    _Atomic uint64_t lane_clock;     /* see crew_internal_task */
    atomic_uint requests_in_transit; /* see crew_begin_transit */
    atomic_uint free_runners;        /* see crew_runner_set_free */
    /* Those in its shards, and one for each lane that has some and waits for a turn. */
    atomic_size_t abandoned_batches;
    _Atomic uint64_t lanes_continuations; /* ever accepted by the lanes below it */

    crew_mutex mutex;
    crew_bound bound;
    crew_life life;
};

static inline void crew_retain(crew_executor *executor)
{
    crew_fetch_add(&executor->references, 1, relaxed);
}

/* It fails for a lane that is about to be freed. */
static inline bool crew_try_retain(crew_executor *lane)
{
    size_t seen = crew_load(&lane->references, relaxed);
    while (seen > 0 && !crew_compare_swap(&lane->references, &seen, seen + 1, relaxed)) {
    }
    return seen > 0;
}

/* It may free the executor, so hold no lock of it or of its ancestors. Takes NULL. */
void crew_release(crew_executor *executor);

/* Calls body(executor), which may call the program, and then crew_release, even if the program has
 * ended the thread. */
void crew_call_and_release(void (*body)(crew_executor *executor), crew_executor *executor);

/* Goes through an executor and the lanes below it, each before its own. It returns the one after
 * `current`, retained, or NULL, and releases `current`. */
crew_executor *crew_next_in_tree(const crew_executor *top, crew_executor *current);

static inline crew_executor *crew_executor_of(const crew_host *host)
{
    return crew_container_of(host, crew_executor, host);
}

static inline crew_executor *crew_executor_or_null(const crew_host *host)
{
    return host ? crew_executor_of(host) : NULL;
}

static inline crew_executor *crew_parent_of(const crew_executor *executor)
{
    return crew_executor_or_null(executor->host.parent);
}

/* The executor at the head of its family. */
static inline crew_executor *crew_head_of(crew_executor *executor)
{
    while (executor->host.parent)
        executor = crew_parent_of(executor);
    return executor;
}

static inline void crew_recheck_family(crew_executor *executor)
{
    crew_executor *head = crew_head_of(executor);
    if (head->kind->recheck)
        head->kind->recheck(head);
}

static inline const crew_handle *crew_handle_of(const crew_executor *given)
{
    return (const crew_handle *)(const void *)given;
}

/* Checks a pointer that the program gave, and sets *executor to what it stands for. */
static inline crew_status crew_resolve(const crew_executor *given, unsigned rights,
                                       crew_executor **executor)
{
    const crew_handle *handle = crew_handle_of(given);
    if (crew_unlikely(!handle))
        return CREW_INVALID;
    if (crew_unlikely(handle->generation != crew_os_generation))
        return CREW_FORKED;
    *executor = handle->executor;
    return crew_likely((handle->rights & rights) == rights) ? CREW_OK : CREW_DENIED;
}

/* crew_resolve for a call that only one kind supports. */
static inline crew_status crew_resolve_kind(const crew_executor *given, unsigned rights,
                                            const crew_kind *kind, crew_executor **executor)
{
    crew_status status = crew_resolve(given, rights, executor);
    return status == CREW_OK && (*executor)->kind != kind ? CREW_UNSUPPORTED : status;
}

static inline uint32_t crew_flags(const crew_executor *executor)
{
    return crew_load(&executor->flags, seq_cst);
}

/* Needs the mutex, once the executor is shared. */
static inline void crew_set_flags(crew_executor *executor, uint32_t flags, bool on)
{
    uint32_t old = crew_load(&executor->flags, relaxed);
    if ((old & flags) != (on ? flags : 0))
        crew_store(&executor->flags, on ? old | flags : old & ~flags, seq_cst);
}

/* Whether a new task from this thread would be turned away as too late. The answer holds while the
 * mutex, a shard or a stripe is locked. */
static inline bool crew_refuses_new_tasks(const crew_executor *executor)
{
    uint32_t flags = crew_flags(executor);
    return crew_unlikely(flags & (CREW_SHUT | CREW_CLOSING)) &&
           ((flags & CREW_SHUT) || !crew_is_inside_family(&executor->host));
}

/* A thread's *index* chooses its shard and its stripe of counters. Those below submission_queues
 * are for outside threads, of which the first is kept for timers, and the rest are for workers. */
typedef struct crew_runner_index {
    const crew_executor *executor;
    unsigned index;
} crew_runner_index;

/* That of the calling thread's innermost runner, or NULL. */
extern CREW_THREAD_LOCAL crew_runner_index *crew_own_runner_index;

static inline unsigned crew_index_count(const crew_executor *executor)
{
    return (unsigned)executor->submission_queues + executor->local_queues;
}

static inline unsigned crew_own_index(const crew_executor *executor)
{
    const crew_runner_index *own = crew_own_runner_index;
    return own && own->executor == executor
               ? own->index
               : crew_submitter_number() & (executor->submission_queues - 1U);
}

#endif
