/* What the calling thread is in the middle of: a stack of runs and callbacks, innermost first.
 *
 * It answers whether a wait could deadlock, whether the thread may help, and which run the calls
 * from inside a task refer to. Helping can make it deep, so no question walks all of it.
 */
#ifndef CREW_TASK_SCOPE_H
#define CREW_TASK_SCOPE_H

#include "task/node.h"

typedef enum crew_role {
    CREW_IN_CALLBACK,
    CREW_IN_RUN, /* the scope is the start of a crew_run */
    CREW_SERVING /* the same, and the thread takes tasks from the host's queue */
} crew_role;

/* Constant while it is entered, but for `node`, `blocked` and the fields of crew_cover_depth, so
 * others may read it. */
typedef struct crew_scope {
    struct crew_scope *outer;
    const struct crew_scope *next_distinct; /* passes over runs inside a task of their own host */
    struct crew_scope *outermost;           /* stands for the thread, and for its stand-ins */
    struct crew_blocked *blocked;           /* of the outermost: see blocked.h */
    struct crew_activity *activity;         /* NULL unless that thread is a pool's worker */
    crew_host *host;                        /* may be NULL */
    crew_node *node;                  /* the task that cannot end until the scope does, or NULL */
    const struct crew_job *job;       /* if it is a piece of another thread's parallel job */
    const struct crew_run *woken_run; /* if it is that one's wake function */
    uintptr_t stack_base;             /* where the first scope on this stack began */
    unsigned depth;
    unsigned cover_depth; /* these three are for crew_cover_depth */
    unsigned turn_depth;
    const crew_node *awaited;
    uint8_t role;
    bool is_work;         /* its host is not idle before it ends, even once it has no node */
    bool is_distinct;     /* false for a run that next_distinct passes over */
    bool is_finishing;    /* see crew_is_about_to_return_to; for its own thread only */
    bool cancels_backlog; /* see executor/backlog.h; for its own thread only */
    bool is_in_stop_call; /* it is under crew_call_to_stop */
    bool is_dying;        /* see crew_leave_helping_to_stand_ins; for its own thread only */
} crew_scope;

typedef enum crew_stage {
    CREW_BETWEEN_RUNS,
    CREW_BEFORE_TASK,
    CREW_IN_TASK,
    CREW_RETURNED,
    CREW_STOPS_LISTENING, /* which can call the program, so the thread may yet die in the run */
    CREW_AFTER_TASK
} crew_stage;

/* The stack frame of the runs that one thread makes, one after another. Other threads touch only
 * `signal` and the fields from `wake` on, by the rules in stop.c. */
typedef struct crew_run {
    crew_scope scope;
    crew_stage stage;
    unsigned uncounted;       /* events of the last task, which the frame's owner must count */
    bool absorbs_cancel;      /* a pending pthread_cancel may end the thread after the task */
    bool touched;             /* the task called crew in a way that changed the fields below */
    bool learned;             /* the task has seen the request to stop */
    bool is_last;             /* it called crew_stop_repeating */
    bool may_block;           /* it has been put among its host's blocked runs */
    unsigned declared_blocks; /* how deep it is in crew_blocking_begin */
    crew_word signal;         /* see stop.h */
    crew_duration limit_at;   /* when its time limit passes, or 0; its pieces read this too */
    crew_outcome outcome;
    crew_run_fn *wake; /* the wake function, from crew_on_cancel */
    void *wake_arg;
    crew_link among_blocked;
    _Atomic(struct crew_stop_hook *) stop_hooks;
    unsigned adds_before_pruning;
    struct crew_run *origin;       /* for a piece of a parallel call, its task's own run; or NULL */
    struct crew_run *next_to_wake; /* set by the thread that is to call `wake` */
} crew_run;

extern CREW_THREAD_LOCAL crew_scope *crew_innermost_scope;

/* What thread_start stored for this thread. */
extern CREW_THREAD_LOCAL void *crew_own_thread_state;

void crew_scope_enter(crew_scope *scope, crew_role role, crew_host *host, crew_node *node);

static inline void crew_scope_leave(crew_scope *scope)
{
    crew_innermost_scope = scope->outer;
}

/* The run whose task's own code is calling, or NULL. */
static inline crew_run *crew_current_run(void)
{
    crew_scope *scope = crew_innermost_scope;
    crew_run *run = scope && scope->role != CREW_IN_CALLBACK ? (crew_run *)scope : NULL;
    return run && run->stage == CREW_IN_TASK ? run : NULL;
}

#define crew_for_each_distinct_scope(scope)                                                        \
    for (const crew_scope *(scope) = crew_innermost_scope; (scope);                                \
         (scope) = (scope)->next_distinct)

/* These ask about the thread whose innermost scope is given: this one, or one that is
 * parked. Each only compares its second argument. */

/* Whether it is in a task or callback of host, or of a host that borrows its threads. */
bool crew_scope_is_inside(const crew_scope *scope, const crew_host *host);

/* Whether host cannot be idle meanwhile. */
bool crew_scope_is_work_of(const crew_scope *scope, const crew_host *host);

/* That of the innermost host that it is in, or NULL. */
const crew_family *crew_scope_family(const crew_scope *scope);

/* The depth at which the innermost cover begins, or 0: see blocked.h. A turn that a waiter takes in
 * a serial lane counts as one while it runs the tasks that are ahead of the awaited one. */
static inline unsigned crew_cover_depth(const crew_scope *scope)
{
    bool is_ahead = scope->awaited && scope->node != scope->awaited;
    return crew_max(scope->cover_depth, is_ahead ? scope->turn_depth : 0);
}

/* How many of the turns at running host's queue it has. A cover can take a second one in a lane. */
unsigned crew_scope_count_turns(const crew_scope *scope, const crew_host *host);

/* Whether it may also run more of host's tasks, from inside a cover that begins at this depth. A
 * cover is no part of the task beneath it, so it stays out of that one's serial lanes. */
bool crew_scope_serves_from(const crew_scope *scope, const crew_host *host, unsigned cover_depth);

static inline bool crew_scope_serves(const crew_scope *scope, const crew_host *host)
{
    return scope && crew_scope_serves_from(scope, host, crew_cover_depth(scope));
}

/* Whether it is in the node's run, or in a parallel piece or the wake function of that. */
bool crew_scope_is_for(const crew_scope *scope, const crew_node *node);

static inline bool crew_is_inside(const crew_host *host)
{
    return crew_scope_is_inside(crew_innermost_scope, host);
}

/* The same, of the executor at the head of host's family. */
bool crew_is_inside_family(const crew_host *host);

static inline bool crew_serves(const crew_host *host)
{
    return crew_scope_serves(crew_innermost_scope, host);
}

/* Whether it serves host, or one whose threads host borrows. */
bool crew_may_help(const crew_host *host);

/* Where a locked node is running or ending, or NULL. */
static inline const crew_scope *crew_scope_of(const crew_node *node)
{
    crew_phase phase = crew_node_phase(node);
    bool has_scope =
        (phase == CREW_STARTED || phase == CREW_ENDING) && !crew_node_has(node, CREW_NODE_DEFERRED);
    return has_scope ? node->scope : NULL;
}

/* Whether a locked node cannot become ready before a wait in this scope returns. The scope may be
 * NULL, or that of another thread which is waiting. */
bool crew_scope_holds_up(const crew_scope *scope, const crew_node *node);

/* Calls body(arg), which calls the program, in a scope of host. It then calls finally(arg) once, if
 * that is not NULL, even if the program ended the thread. */
void crew_call_out(crew_host *host, crew_run_fn *body, crew_run_fn *finally, void *arg);

/* Calls body(arg) for a shutdown or a cancel of several tasks, which must not come to wait for
 * itself by way of a callback. So a submit there passes the bound, and a wait cancels the condemned
 * tasks that it needs. If a callback ends the thread, body is called again to carry on. */
void crew_call_to_stop(crew_run_fn *body, void *arg);

#endif
