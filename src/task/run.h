/* Running a task, and deciding whether it runs again. */
#ifndef CREW_TASK_RUN_H
#define CREW_TASK_RUN_H

#include "task/scope.h"

/* Enters the frame's scope. A frame that serves puts retries back in the queue. */
void crew_run_open(crew_run *run, crew_role role, crew_host *host);

/* Leaves the scope. If the thread is dying in the middle of a run, that run is concluded first. */
void crew_run_close(crew_run *run);

/* A frame for one piece of a parallel call that `task` has made, or NULL if no task did. The piece
 * is asked to stop when the task is. The second returns whether it has seen such a request. */
void crew_run_open_piece(crew_run *run, crew_run *task);
bool crew_run_close_piece(crew_run *run);

/* Takes a locked node that has left the queue, unlocks it, and runs it until it ends or waits
 * again. */
void crew_run_node(crew_run *run, crew_node *node);

/* crew_run_node in a frame of its own, for a waiter that helps or a submitter that overflowed. */
void crew_run_here(crew_node *node);

/* Private. */
void crew_run_conclude(crew_run *run);

static inline void crew_run_call(crew_run *run, const crew_node *node)
{
    run->stage = CREW_IN_TASK;
    if (node->traits.is_call)
        run->outcome.code = node->call(node->arg);
    else
        node->run(node->arg);
    run->stage = CREW_RETURNED;
}

/* crew_run_node for a transient node, on a host with no hooks around its runs. No other thread can
 * reach it, so it needs no lock. If it makes no call about itself it can only succeed, and all that
 * is left of its ending is to be counted. */
static inline void crew_run_post(crew_run *run, crew_node *node)
{
    run->scope.node = node;
    crew_run_call(run, node);
    if (crew_unlikely(run->touched)) {
        crew_run_conclude(run);
    } else {
        run->scope.node = NULL;
        run->stage = CREW_BETWEEN_RUNS;
        run->uncounted = CREW_COUNT_COMPLETE;
    }
}

#endif
