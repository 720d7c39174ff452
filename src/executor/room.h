/* Submitters that wait for room. They are served in the order that they came. */
#ifndef CREW_EXECUTOR_ROOM_H
#define CREW_EXECUTOR_ROOM_H

#include "executor/admission.h"

/* Waits for room and pushes. Returns as crew_admit does, or CREW_INTERRUPTED. */
crew_status crew_admit_by(crew_push *push, crew_duration deadline);

/* The same for the blocking policy. The task passes the bound if room might depend on this very
 * thread, as any might on a timer thread, or on one that is in a shutdown. */
crew_status crew_admit_blocking(crew_push *push, crew_duration deadline);

/* A place has been freed while CREW_ROOM_WANTED was set. */
void crew_offer_room(crew_executor *executor);

#endif
