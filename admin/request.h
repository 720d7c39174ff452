/* Carries out one request. It knows nothing of sockets. */
#ifndef CREW_ADMIN_REQUEST_H
#define CREW_ADMIN_REQUEST_H

#include "protocol.h"
#include "trace.h"

typedef struct crew_reply {
    crew_verdict verdict;
    crew_text body;
    /* If set, the body is still to come: the caller ends this trace into it after trace_for. */
    crew_admin_trace *trace;
    crew_duration trace_for;
} crew_reply;

/* line is any bytes. The caller clears the body of the result. */
crew_reply crew_answer(const char *line, size_t length, crew_admin_access access);

#endif
