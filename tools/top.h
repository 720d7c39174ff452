/* crewctl top. */
#ifndef CREWCTL_TOP_H
#define CREWCTL_TOP_H

#include "client.h"

/* Shows a live view, if this is a terminal that can. Otherwise it fills page after one interval.
 * If the process goes away, page holds the last view of it and problem says what happened. */
crew_verdict run_top(pid_t pid, const char *pool, crew_duration interval, crew_text *page,
                     crew_text *problem);

#endif
