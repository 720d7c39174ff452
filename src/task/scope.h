/* What the calling thread is in the middle of: a stack of runs and callbacks, innermost first.
 *
 * It answers whether a wait could deadlock, whether the thread may help, and which run the calls
 * from inside a task refer to.
 */
#ifndef CREW_TASK_SCOPE_H
#define CREW_TASK_SCOPE_H

#include "task/host.h"

typedef struct crew_scope {
    struct crew_scope *outer;
    crew_host *host; /* may be NULL */
    crew_node *node; /* the task that cannot end until the scope does, or NULL */
    bool is_run;     /* it is the start of a crew_run */
    bool serves;     /* the thread takes tasks from the host's queue */
} crew_scope;

extern CREW_THREAD_LOCAL crew_scope *crew_innermost_scope;

static inline void crew_scope_enter(crew_scope *scope, crew_host *host, crew_node *node)
{
    *scope = (crew_scope){.outer = crew_innermost_scope, .host = host, .node = node};
    crew_innermost_scope = scope;
}

static inline void crew_scope_leave(crew_scope *scope)
{
    crew_innermost_scope = scope->outer;
}

/* How many of the thread's scopes belong to host, or to a host that borrows its threads. */
unsigned crew_depth_inside(const crew_host *host);

/* Whether this is one of the threads that run host's queue. host is only compared. */
bool crew_serves(const crew_host *host);

/* NULL if the thread runs no queue. */
const crew_host *crew_innermost_served_host(void);

/* Calls body(arg), which calls the program, in a scope of host. It then calls finally(arg), if that
 * is not NULL, even if the program ended the thread. */
void crew_call_out(crew_host *host, crew_run_fn *body, crew_run_fn *finally, void *arg);

#endif
