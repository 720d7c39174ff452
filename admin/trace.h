/* Traces in Chrome's JSON format. Each pool appears as a process, with its workers as threads. */
#ifndef CREW_ADMIN_TRACE_H
#define CREW_ADMIN_TRACE_H

#include "pools.h"

#include <crew/admin.h>

/* crew_admin_trace_start for these pools, which it takes over whatever the result. */
crew_status crew_begin_trace(crew_held_pool *pools, size_t capacity, crew_admin_trace **trace);

/* Ends and frees the trace, and writes it to text unless that is NULL. */
void crew_end_trace(crew_admin_trace *trace, crew_text *text);

#endif
