/* The one way in which a task ends. */
#ifndef CREW_TASK_END_H
#define CREW_TASK_END_H

#include "task/node.h"

/* Ends a node after its last run, or completes a promise: frees its place, counts it, calls done,
 * and makes its future and group ready. The caller settles it afterwards. */
void crew_end(crew_node *node, const crew_outcome *outcome);

/* Ends a locked node that is waiting, unlocks it, and settles it. Inside other endings it may put
 * off the callbacks until the outer one is over, so that chains of them do not recurse. */
void crew_drop(crew_node *node, crew_ending ending, int code);

/* Makes the callbacks that this thread has put off. Call it only before really blocking. */
void crew_end_deferred(void);

/* As crew_future_cancel, for a locked node, which it unlocks. */
bool crew_cancel_locked(crew_node *node);

#endif
