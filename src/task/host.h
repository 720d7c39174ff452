/* The part of an executor that its tasks use.
 *
 * A task *enters* its host when it is queued, or starts on its submitter, and *settles* when its
 * ending is complete. A host stays alive while it has a task that has not settled, so whoever holds
 * the lock of an unfinished node, or is running or ending one, may use its host.
 */
#ifndef CREW_TASK_HOST_H
#define CREW_TASK_HOST_H

#include "queue/list.h"
#include "timer/timers.h"

typedef struct crew_future crew_node;
typedef struct crew_host crew_host;
typedef struct crew_wait crew_wait;
struct crew_run;

/* The events that a host counts. */
enum {
    CREW_COUNT_ACCEPT = 1 << 0, /* a new task, which thereby enters */
    CREW_COUNT_ENTER = 1 << 1,
    CREW_COUNT_END = 1 << 2,    /* a task ended as `ending` says */
    CREW_COUNT_FREE = 1 << 3,   /* its place is free */
    CREW_COUNT_SETTLE = 1 << 4, /* the last touch of the host, made with no lock held */
    CREW_COUNT_STALE = 1 << 5,  /* a task left the queue, but the slot that points to it did not */
    CREW_COUNT_PURGE = 1 << 6,  /* such a slot has gone */
    CREW_COUNT_ON_CALLER = 1 << 7, /* a task starts to run on its submitter */
    CREW_COUNT_OFF_CALLER = 1 << 8,
    CREW_COUNT_CONTINUATION = 1 << 9, /* the task that ended was one */
    /* A lane's task that waits for a time enters the lane's ancestors, and later settles there. */
    CREW_COUNT_ENTER_ANCESTORS = 1 << 10,
    CREW_COUNT_SETTLE_ANCESTORS = 1 << 11,

    CREW_COUNT_COMPLETE = CREW_COUNT_END | CREW_COUNT_FREE | CREW_COUNT_SETTLE
};

typedef struct crew_host_ops {
    void (*count)(crew_host *host, unsigned events, crew_ending ending);

    /* Queues a locked node that was accepted earlier, past the bound if need be, and unlocks it.
     * Its start_within counts from `due`. It returns false, with the node still locked, if the host
     * is stopping, or for a retry that has been cancelled or has found no memory. */
    bool (*enqueue)(crew_node *node, crew_duration due);

    /* Records the wait of a locked node that has a queued_at, and clears that. Returns how many
     * tasks the sample stands for. */
    unsigned (*end_timed_wait)(crew_node *node);

    /* Records the run of such a task by a waiter, before it settles. */
    void (*add_run_time)(crew_host *host, crew_duration duration, unsigned weight);

    /* For a thread that serves the host, which is a lane, or an ancestor. Takes a node that is
     * queued, locked and pinned, unlocks it, and runs it after any tasks that must come first. It
     * returns false if it cannot now, and then has the wait retry when it might. */
    bool (*take_turn)(crew_node *node, crew_wait *wait);

    /* The same for all the tasks of a lane, whose parent or other ancestor the thread serves. */
    bool (*take_whole_turn)(crew_host *lane, crew_wait *wait);

    /* Whether a lane would let a helper in now, and if `needs_work`, has a task for it. If not, it
     * calls crew_retry_helping and crew_wake_blocked once it might. */
    bool (*admits_helper)(crew_host *host, bool needs_work);

    /* Whether a thread that has no task is on its way to a queued one, or would be sent. */
    bool (*has_free_thread)(const crew_host *host);

    /* From when this many threads are all that can run its tasks, or this many places all it has:
     * 0, CREW_FOREVER, or the time at which it will stop expecting another thread. */
    crew_duration (*used_up_at)(crew_host *host, size_t threads, size_t places);

    /* crew_park_for_wake_function, which stop.c lies too low to name. */
    void (*park_for_wake_function)(struct crew_run *run, uint32_t signal);

    /* Ends what a shutdown has condemned in it and its lanes. Hold no lock. */
    void (*empty)(crew_host *host);

    /* Cancels one task that is queued in it or its lanes, if there is any. Hold no lock. */
    bool (*cancel_oldest)(crew_host *host, crew_status reason);
    /* These keep its memory. Hold no lock for the second. */
    void (*retain)(crew_host *host);
    void (*release)(crew_host *host);
} crew_host_ops;

/* What an executor shares with its lanes and theirs. All but the timers are constant. */
typedef struct crew_family {
    uint64_t number; /* tells it from an earlier family at the same address */
    crew_hooks hooks;
    uint16_t reruns_after_death; /* UINT16_MAX is no limit */
    crew_spawner spawner;
    crew_timers timers;
} crew_family;

typedef struct crew_pending_counts {
    size_t timers; /* series included */
    size_t continuations;
    size_t waiting; /* of both, those that are neither queued nor running */
    uint64_t accepted;
} crew_pending_counts;

typedef struct crew_pending_list {
    crew_spinlock lock; /* guards the rest */
    unsigned rules;
    crew_link nodes;
    crew_pending_counts counts;
    _Atomic uint64_t continuations_ever; /* it may be read without the lock */
} crew_pending_list;

typedef struct crew_pending_stripe {
    _Alignas(CREW_CACHE_LINE) crew_pending_list list;
} crew_pending_stripe;

struct crew_host {
    /* Constant, or nearly so. */
    const crew_host_ops *ops;
    crew_family *family;
    crew_host *parent;                    /* whose threads it borrows, or NULL */
    crew_pending_stripe *pending_stripes; /* NULL if it has only one list: see pending.h */
    uint8_t pending_list_count, continuation_lists;
    atomic_bool stopping;         /* every run is asked to stop */
    atomic_bool awaits_emptying;  /* a shutdown has yet to begin ending what it condemns here */
    atomic_bool counts_lingerers; /* whether `lingerers` is kept */
    atomic_bool has_rate;         /* only a lane can */
    atomic_bool is_serial;        /* a lane whose limit is 1 */

    /* Threads that are still in a done after freeing its place, and so are not yet available. */
    _Alignas(CREW_CACHE_LINE) atomic_uint lingerers;
    _Atomic uint64_t failed_runs;

    crew_spinlock blocked_runs_lock;
    crew_link blocked_runs; /* those that must be told when `stopping` is set */

    crew_pending_list only_pending_list;
};

static inline void crew_count_events(crew_host *host, unsigned events)
{
    host->ops->count(host, events, CREW_TASK_SUCCEEDED);
}

/* Whether it is `top`, or a lane inside that. It may be NULL. */
static inline bool crew_is_in_tree(const crew_host *host, const crew_host *top)
{
    while (host && host != top)
        host = host->parent;
    return host;
}

/* Whether it, or a lane that it is in, limits the rate at which tasks start. */
static inline bool crew_is_rated(const crew_host *host)
{
    while (host->parent && !crew_load(&host->has_rate, relaxed))
        host = host->parent;
    return host->parent;
}

/* Whether it is, or is in, a serial lane. Its tasks may then count on running alone. */
static inline bool crew_is_exclusive(const crew_host *host)
{
    while (host && !crew_load(&host->is_serial, relaxed))
        host = host->parent;
    return host;
}

static inline crew_timers *crew_timers_of(const crew_host *host)
{
    return &host->family->timers;
}

/* The time on its clock, which may be virtual. */
static inline crew_duration crew_host_now(const crew_host *host)
{
    return crew_timers_now(crew_timers_of(host));
}

#endif
