/* What threads that wait without a timeout are waiting for, so that a wait which leaves an executor
 * and comes back to it does not hang.
 *
 * A task of pool A waits for one of pool B, which waits for a task queued on A. B's thread may not
 * run that, and A's does not know of it. So each thread lists one *obstacle* before it parks, and
 * follows the obstacles from there. The last thread to park sees the whole picture.
 *
 * A queued task is offered to a thread that may run it, if that thread is held up by the task's
 * waiter. It is also offered in a *knot*, where each thread that could run what another waits for
 * is itself parked in the knot, and none would ever wake. A wait for room in a knot passes the
 * bound.
 *
 * A task that is run in a knot, on top of one that does not need it, is a *cover*. It is chosen by
 * rank.h so that it will not wait for what lies beneath. If it does, a wait fails rather than hang.
 */
#ifndef CREW_TASK_BLOCKED_H
#define CREW_TASK_BLOCKED_H

#include "task/scope.h"

typedef enum crew_obstacle {
    CREW_BEHIND_NODE,   /* `node`, which is watched, must end */
    CREW_BEHIND_PIECES, /* the parallel pieces of the run of `node` must return */
    CREW_BEHIND_HOST,   /* all the tasks of `host` must end */
    CREW_BEHIND_BOUND   /* `host` must have room */
} crew_obstacle;

/* Whether a wait can return CREW_DEADLOCK to break a circle. */
typedef enum crew_failure { CREW_MUST_NOT_FAIL, CREW_MAY_FAIL_LAST, CREW_MAY_FAIL } crew_failure;

typedef struct crew_offer {
    crew_node *node; /* pinned, or NULL */
    bool is_cover;
} crew_offer;

typedef struct crew_blocked {
    /* Set by the caller, who zeroes the rest. The thread is woken by setting `woken` in *word. */
    crew_obstacle obstacle;
    crew_node *node;
    crew_host *host;
    crew_word *word;
    uint32_t woken;
    bool is_reluctant;     /* unless it is in a knot, it takes no offer */
    bool has_alternatives; /* it may be woken though its obstacle stays */
    crew_failure failure;
    /* Set if other tasks may be holding it up too. Whether one of them is in this scope. */
    bool (*needs)(const crew_wait *wait, const crew_scope *scope);
    const crew_wait *wait;

    /* To be read after crew_unlist_blocked. */
    crew_offer offer;
    bool may_pass_bound, must_fail;

    /* Private, and under the list's lock. */
    const crew_scope *scope;
    crew_link link;
    bool wants_thread, is_turned_away, is_in_cover;
    const crew_host *bottleneck;
    struct crew_blocked *next_candidate;
    struct crew_mark {
        uint64_t search;
        struct crew_blocked *next;
    } marks[2];
} crew_blocked;

/* For a thread that is in a scope, and holds no lock. */
void crew_list_blocked(crew_blocked *self);
void crew_unlist_blocked(crew_blocked *self);

typedef enum crew_blocked_threads {
    CREW_ALL_BLOCKED, /* after lowering a limit on threads, which can tie a knot */
    CREW_TURNED_AWAY  /* those whose task was not offered, since a lane would admit no helper */
} crew_blocked_threads;

/* Has them follow their obstacles again. */
void crew_wake_blocked(crew_blocked_threads which);

#endif
