/* Running a task, and deciding whether it runs again. */
#ifndef CREW_TASK_RUN_H
#define CREW_TASK_RUN_H

#include "task/end.h"

typedef enum crew_stage {
    CREW_BETWEEN_RUNS,
    CREW_BEFORE_TASK,
    CREW_IN_TASK,
    CREW_AFTER_TASK
} crew_stage;

/* The stack frame of the runs that one thread makes, one after another. Other threads touch only
 * `signal`, `wake` and `listener`, by the rules in stop.c. */
typedef struct crew_run {
    crew_scope scope;
    crew_stage stage;
    bool touched;       /* the task made a call that changed the fields below */
    bool owes_settling; /* a task has left this thread, and the caller must settle it */
    bool learned;       /* the task has seen the request to stop */
    bool ends_series;   /* it called crew_stop_repeating */
    bool listening;     /* it has been put among its host's listeners */
    crew_word signal;
    crew_outcome outcome;
    crew_run_fn *wake;
    void *wake_arg;
    crew_link listener;
    crew_ending_steps ending;
} crew_run;

static inline crew_run *crew_current_run(void)
{
    crew_scope *scope = crew_innermost_scope;
    crew_run *run = scope && scope->is_run ? (crew_run *)scope : NULL;
    return run && run->stage == CREW_IN_TASK ? run : NULL;
}

/* Enters the frame's scope. A frame that serves puts retries back in the queue. */
void crew_run_open(crew_run *run, crew_host *host, bool serves);

/* Leaves the scope. If the thread is dying in the middle of a run, that run is concluded first. */
void crew_run_close(crew_run *run);

/* Takes a locked node that is not in the queue, unlocks it, and runs it until it ends or waits
 * again. */
void crew_run_node(crew_run *run, crew_node *node);

/* Does what follows the task's function, for a caller that made that call itself. */
void crew_run_conclude(crew_run *run);

/* crew_run_node in a frame of its own, for a waiter that helps or a submitter that overflowed. */
void crew_run_here(crew_node *node);

#endif
