/* Finding a way on for parked threads that none could wake, under the list's lock. See blocked.h.
 */
#ifndef CREW_TASK_KNOTS_H
#define CREW_TASK_KNOTS_H

#include "task/obstacles.h"

/* It tries the least harmful way first, and fails a wait if there is no other. */
void crew_untie_knot(crew_blocked *self);

/* One that now has to look again later must be woken to set its timeout. */
void crew_untie_knot_of_another(crew_blocked *thread);

#endif
