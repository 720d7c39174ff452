/* Finding a way on for parked threads that none could wake, under the list's lock. See blocked.h.
 */
#ifndef CREW_TASK_KNOTS_H
#define CREW_TASK_KNOTS_H

#include "task/obstacles.h"

/* It tries the least harmful way first. A circle has no bottleneck, and no way out. */
void crew_untie_knot(crew_blocked *self);

/* One that now has to look again later must be woken to set its timeout. */
void crew_untie_knot_of_another(crew_blocked *thread);

/* A cover that needs the task beneath it makes a circle where the program has none, so one of its
 * waits must fail. The last thread to park closes the circle, and so is part of it. Returns whether
 * it has broken one. */
bool crew_break_circle_through_cover(crew_blocked *self);

#endif
