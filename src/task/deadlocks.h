/* Failing one of the waits that could never end, under the list's lock. See blocked.h. */
#ifndef CREW_TASK_DEADLOCKS_H
#define CREW_TASK_DEADLOCKS_H

#include "task/obstacles.h"

/* For a thread in a knot. What it wants is in a serial lane whose task is parked there too. */
static inline bool crew_is_shut_out(const crew_blocked *thread)
{
    return crew_is_exclusive(thread->bottleneck);
}

static inline bool crew_confirm_wait(crew_blocked *thread, crew_obstacle_test *test, void *context)
{
    return !thread->confirm || thread->confirm(thread->wait, test, context);
}

/* Fails the wait that loses least, unless one has been woken. Returns false if none can fail. */
bool crew_fail_a_wait_in(const crew_obstacle_search *knot);

/* Fails one wait of a circle of running tasks, whatever else they wait for. The last thread to park
 * closes the circle, and so is part of it. Returns whether any of them has been woken. */
bool crew_break_circle(crew_blocked *self);

#endif
