/* What a task needs from the executor that accepted it.
 *
 * A host stays alive while it has a task that has not settled, so whoever holds the lock of an
 * unfinished node, or is running or ending one, may use its host.
 */
#ifndef CREW_TASK_HOST_H
#define CREW_TASK_HOST_H

#include "os/lock.h"
#include "queue/list.h"

typedef struct crew_future crew_node;
typedef struct crew_host crew_host;

/* The events that a host counts. Each entry is matched by one settling. */
enum {
    CREW_TALLY_ACCEPT = 1 << 0, /* a new task, which thereby enters */
    CREW_TALLY_ENTER = 1 << 1,  /* a task starts to keep the host from being idle */
    CREW_TALLY_FREE = 1 << 2,   /* its place is free */
    CREW_TALLY_SETTLE = 1 << 3, /* the host may now be idle, and so destroyed: the last touch */
    CREW_TALLY_STALE = 1 << 4,  /* a task left the queue, but the slot that points to it did not */
    CREW_TALLY_PURGE = 1 << 5,  /* such a slot has gone */
    CREW_TALLY_END = 1 << 6,    /* a task ended as `ending` says */
    CREW_TALLY_ON_CALLER = 1 << 7, /* a task starts to run on its submitter */
    CREW_TALLY_OFF_CALLER = 1 << 8
};

typedef struct crew_host_ops {
    void (*tally)(crew_host *host, unsigned events, crew_ending ending);

    /* Queues a locked node, past the bound if need be. If it sets *must_summon, the caller calls
     * summon after unlocking, and the host stays alive until then. CREW_FULL means that there is
     * no memory now, but will be room once the queue has moved. */
    crew_status (*enqueue)(crew_node *node, bool *must_summon);
    void (*summon)(crew_host *host);

    /* The rest are for timed nodes only. All but describe need the node's lock. */
    void (*describe)(const crew_node *node, crew_task *task);
    /* Returns false if the task has waited too long to start. */
    bool (*start_clock)(crew_node *node);
    void (*stop_clock)(crew_node *node);
    /* Schedules the next run of a series, unless the host no longer takes any. */
    bool (*repeat)(crew_node *node);
    /* Takes the node out of the wheel and off the agenda. */
    void (*withdraw)(crew_node *node);
    /* Withdraws a waiting timer and counts it cancelled, as the last touch of the host. Returns
     * false, having done nothing, if the host is stopping and so must hear of each ending. */
    bool (*cancel)(crew_node *node);
} crew_host_ops;

struct crew_host {
    const crew_host_ops *ops;
    const crew_hooks *hooks; /* never NULL */
    crew_host *parent;       /* whose threads it borrows, or NULL */
    struct crew_agenda *agenda;
    uint16_t reruns_after_death;
    atomic_bool stopping; /* every run is asked to stop */

    crew_spinlock listeners_lock;
    crew_link listeners; /* the runs that need telling when `stopping` is set */
    _Atomic uint64_t failed_runs;

    /* Threads that are still in a done after freeing its place, and so are not yet available. */
    atomic_bool counts_lingerers;
    atomic_uint lingerers;
};

static inline void crew_tally(crew_host *host, unsigned events)
{
    host->ops->tally(host, events, CREW_TASK_SUCCEEDED);
}

#endif
