/* The helping that a wait's watches lead to. See wait.h. */
#ifndef CREW_TASK_HELP_H
#define CREW_TASK_HELP_H

#include "task/held.h"
#include "task/watch.h"

/* Takes a locked node, and unlocks it. It may run the node, or one that the node follows. */
void crew_wait_need(crew_wait *wait, crew_node *node);

/* `advance`, for a wait that needs one node. Takes it unlocked. */
bool crew_wait_need_once(crew_wait *wait, crew_node *node);

/* crew_call_with_stack, but a failure has the wait try again a little later. */
bool crew_wait_call_with_stack(crew_wait *wait, const crew_family *family, crew_run_fn *body,
                               void *arg);

/* Acts on one watch that has changed. Returns false if none has. */
bool crew_follow_up_a_change(crew_wait *wait);

#endif
