/* Stopping several tasks, and the groups that are nested in them.
 *
 * A callback of one task may wait for another to stop. So it takes three passes over all that is
 * stopped. The first marks the tasks, and calls nothing. The second calls the wake functions,
 * outermost first, and the third ends the waiting tasks, innermost first.
 *
 * A *stop hook* stands for one thing to be stopped. A run holds one for each of its nested groups.
 * Unlike a wake function, that may be called after the run has ended.
 */
#ifndef CREW_TASK_STOP_HOOK_H
#define CREW_TASK_STOP_HOOK_H

#include "task/scope.h"

typedef struct crew_stop_hook {
    struct crew_stop_hook *next;
    const struct crew_stop_ops *ops;
    void *object;
} crew_stop_hook;

typedef struct crew_stop_ops {
    /* Adds the hooks of the runs that it has asked to stop. */
    void (*mark)(void *object, crew_stop_hook **hooks);
    /* Each of these is called again, to carry on, if a callback ends the thread. */
    crew_run_fn *wake, *end;

    /* For the hooks of runs, which are dropped if they are not called. */
    bool (*is_needless)(void *object);
    crew_run_fn *drop;
} crew_stop_ops;

/* For the run's own thread, which must then see whether the run has been asked to stop already. */
void crew_add_stop_hook(crew_run *run, crew_stop_hook *hook);

/* For that thread, or for one that has asked the run to stop, while it cannot end. */
static inline crew_stop_hook *crew_take_stop_hooks(crew_run *run)
{
    return crew_swap(&run->stop_hooks, NULL, acq_rel); /* pairs with crew_add_stop_hook */
}

/* Puts a chain, or NULL, in front of another. */
void crew_chain_stop_hooks(crew_stop_hook **hooks, crew_stop_hook *more);

/* These take a chain. Hold no lock. */
void crew_call_stop_hooks(crew_stop_hook *hooks);
void crew_drop_stop_hooks(crew_stop_hook *hooks);

#endif
