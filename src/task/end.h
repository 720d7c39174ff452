/* The one way in which a task ends. */
#ifndef CREW_TASK_END_H
#define CREW_TASK_END_H

#include "task/node.h"
#include "task/scope.h"

/* An ending in progress. Each step is recorded before the program is called, so that if a callback
 * ends the thread, crew_end_rescue can go on from the next. */
typedef struct crew_ending_steps {
    crew_scope scope;
    crew_outcome outcome;
    enum { CREW_NO_STEP, CREW_CALL_DROPPED, CREW_CALL_DONE, CREW_PUBLISH, CREW_NOTIFY } next;
    bool lingers;             /* it is counted in its host's lingerers */
    bool settles;             /* else the caller does */
    bool is_locked;           /* there is no callback to unlock the node for */
    crew_follower *followers; /* those still to be told */
    crew_node *followed;      /* the node, if it had any: they may look at it until they are told */
} crew_ending_steps;

/* Ends a STARTED node after its last run: frees its place, counts it, calls done, and makes its
 * future and group ready. The caller settles it afterwards. `steps` must outlive the thread's
 * nearest guard, whose rescue passes it to crew_end_rescue. */
void crew_end(crew_ending_steps *steps, crew_node *node, const crew_outcome *outcome);

/* Whether this thread is telling the ending's last follower, and will call nothing after it. */
bool crew_end_is_at_last_follower(const crew_ending_steps *steps);

/* Does nothing if no ending is in progress. */
void crew_end_rescue(void *steps);

/* Ends a locked promise, and unlocks it. */
void crew_end_promise(crew_node *node, const crew_outcome *outcome);

/* Ends a locked node that is waiting, unlocks it, and settles it. Inside other endings it may put
 * off the callbacks until the outer one is over, so that chains of them do not recurse. */
void crew_drop(crew_node *node, crew_ending ending, int code);

/* Makes the callbacks that this thread has put off. Call it only before really blocking. */
void crew_end_deferred(void);

/* As crew_future_cancel, for a locked node, which it unlocks. */
bool crew_cancel_locked(crew_node *node);

#endif
