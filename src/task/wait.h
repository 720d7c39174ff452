/* The one wait, for futures, groups, bulk calls and executors: spin, help, park.
 *
 * A wait that helps is told which nodes it *needs*. It puts a watch on each that it cannot run at
 * once, and on everything that a continuation or a join among them follows, as far back as that
 * goes. A watch reports when its node is queued, and the waiter then runs it if it serves the
 * node's executor, or takes turns in the lanes that lie between. It runs nothing else, but for what
 * it is offered: see blocked.h.
 */
#ifndef CREW_TASK_WAIT_H
#define CREW_TASK_WAIT_H

#include "task/blocked.h"
#include "task/help.h"

/* Returns CREW_OK once it is over, or CREW_TIMEOUT or CREW_DEADLOCK. */
crew_status crew_wait_for(crew_wait *wait);

/* crew_waiter_park, while it is listed. `blocked` has its obstacle set. It may return CREW_OK with
 * no signal. */
crew_status crew_park_blocked(crew_waiter *waiter, crew_parking *parking, crew_duration deadline,
                              crew_blocked *blocked);

/* Takes what crew_unlist_blocked has left in `offer`, if anything, and runs it if it can. */
void crew_take_offer(crew_offer offer);

/* Lets go of one that is not empty. */
void crew_drop_offer(crew_offer offer);

/* Parks on the signal of a run that cannot go on until its wake function has returned. That may be
 * waiting for a task which only this thread can run. */
void crew_park_for_wake_function(crew_run *run, uint32_t signal);

#endif
