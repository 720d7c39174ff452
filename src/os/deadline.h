/* Saturating arithmetic on times, so that CREW_FOREVER stays never. */
#ifndef CREW_OS_DEADLINE_H
#define CREW_OS_DEADLINE_H

#include "os/os.h"

/* time is not negative. A negative delay counts as zero. */
static inline crew_duration crew_after(crew_duration time, crew_duration delay)
{
    return delay > CREW_FOREVER - time ? CREW_FOREVER : time + crew_max(delay, 0);
}

/* When a wait that starts now gives up. A wait that only checks has the deadline 0. */
static inline crew_duration crew_deadline(crew_duration timeout)
{
    if (timeout <= 0 || timeout == CREW_FOREVER)
        return crew_max(timeout, 0);
    return crew_after(crew_os_now(), timeout);
}

static inline bool crew_has_passed(crew_duration deadline)
{
    return deadline == 0 || (deadline != CREW_FOREVER && crew_os_now() >= deadline);
}

#endif
