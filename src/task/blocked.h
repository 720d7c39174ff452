/* What threads that wait without a timeout, or in a bulk call, are waiting for, so that a wait
 * which leaves an executor and comes back to it does not hang.
 *
 * A task of pool A waits for one of pool B, which waits for a task queued on A. B's thread may not
 * run that, and A's does not know of it. So each thread lists one *obstacle* before it parks, and
 * follows the obstacles from there. The last thread to park sees the whole picture.
 *
 * A queued task is offered to a thread that may run it, if that thread is held up by the task's
 * waiter. It is also offered in a *knot*, where each thread that could run what another waits for
 * is itself parked in the knot, and none would ever wake. A wait for room in a knot passes the
 * bound. A lane that is awaited as a whole is offered as a task is.
 *
 * A task or a lane that a shutdown has yet to reach is offered on the same terms to the shutdown's
 * thread, if that is parked in a callback. No other cancels anything, so all has ended when it
 * returns.
 *
 * A task that is run in a knot, on top of one that does not need it, is a *cover*. It is chosen by
 * rank.h so that it will not wait for what lies beneath.
 *
 * If nothing unties a knot, one of its waits fails. That is so when running tasks wait for each
 * other in a circle, perhaps by way of a cover, and when it would take a cover inside a serial
 * lane.
 */
#ifndef CREW_TASK_BLOCKED_H
#define CREW_TASK_BLOCKED_H

#include "task/obstacles.h"

/* For a thread that is in a scope, and holds no lock. The first returns when it must list itself
 * again, even if nothing has woken it. */
crew_duration crew_list_blocked(crew_blocked *self);
void crew_unlist_blocked(crew_blocked *self);

typedef enum crew_blocked_threads {
    CREW_ALL_BLOCKED, /* after lowering a limit on threads, which can tie a knot */
    CREW_TURNED_AWAY  /* those whose task was not offered, since a lane would admit no helper */
} crew_blocked_threads;

/* Has them follow their obstacles again. */
void crew_wake_blocked(crew_blocked_threads which);

/* What some thread is parked on, for a new thread of a host that has no parent. It may be empty.
 * The same is not offered again for some milliseconds. Hold no lock. */
crew_offer crew_offer_awaited_task(const crew_host *host);

/* For a host that has just lost a thread, or the hope of one. Hold no lock. */
void crew_look_for_knot_in(const crew_host *host);

#endif
