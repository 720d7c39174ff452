/* The watches of a wait, and the helping that they lead to. See wait.h. */
#ifndef CREW_TASK_HELP_H
#define CREW_TASK_HELP_H

#include "task/held.h"
#include "task/wait_state.h"

/* How soon to try again for memory, a thread or an offered task. */
#define CREW_RETRY_PAUSE (10 * CREW_MILLISECOND)

/* Takes a locked node, and unlocks it. It may run the node, or one that the node follows. */
void crew_wait_need(crew_wait *wait, crew_node *node);

/* `advance`, for a wait that needs one node. Takes it unlocked. */
bool crew_wait_need_once(crew_wait *wait, crew_node *node);

/* crew_call_with_stack, but a failure has the wait try again a little later. */
bool crew_wait_call_with_stack(crew_wait *wait, const crew_family *family, crew_run_fn *body,
                               void *arg);

/* ---- For wait.c ---- */

/* Acts on one watch that has changed. Returns false if none has. */
bool crew_follow_up_a_change(crew_wait *wait);

/* Sets blocked->node to a needed task that the waiter cannot run, or NULL, and has the next change
 * of that wake the waiter. It comes before blocked->host as the obstacle. Returns false if a watch
 * has changed, and must be followed up first. */
bool crew_choose_obstacle(crew_wait *wait, crew_blocked *blocked);

void crew_remove_all_watches(crew_wait *wait);

#endif
