/* The one way in which a task ends. */
#ifndef CREW_TASK_END_H
#define CREW_TASK_END_H

#include "task/stop_hook.h"

/* Ends a locked node, and unlocks it. That frees its place, counts it, calls its callbacks, and
 * makes its future and group ready, all of which is completed even if a callback ends the thread.
 *
 * A STARTED node is settled by the caller afterwards. Any other has ended while waiting, and is
 * settled here. Inside other endings, its callbacks may be put off until the outermost is over, so
 * that chains of them do not recurse. */
void crew_end(crew_node *node, crew_outcome outcome);

/* crew_end for a task that will not run. `reason` is CREW_OK unless it could not be run. */
static inline void crew_end_cancelled(crew_node *node, crew_status reason)
{
    crew_end(node, (crew_outcome){CREW_TASK_CANCELLED, (int)reason, NULL});
}

/* Completes the endings that this thread has put off. Call it before blocking. */
void crew_end_deferred(void);

/* One of those, or NULL. They form a ring, which stays as it is while the thread is parked. */
crew_node *crew_last_deferred(void);

/* As crew_future_cancel, for a locked node, which it unlocks. */
bool crew_cancel_locked(crew_node *node);

/* The first two passes of that, for cancelling several: see stop_hook.h. In the first a run is
 * asked to stop, and a task that waits for a time or a thread will not start. Each unlocks the
 * node. */
void crew_mark_for_cancel(crew_node *node, crew_stop_hook **hooks);
void crew_wake_for_cancel(crew_node *node);

/* For a listener, on a thread that is inside `run`. Whether it is the last to hear that the run's
 * task has ended, so that the thread will go back there without calling the program. */
bool crew_is_about_to_return_to(const crew_run *run);

#endif
