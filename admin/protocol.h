/* What the control socket and crewctl agree on.
 *
 * A connection carries one request, which is a line of JSON:
 *
 *     {"command": "set", "pool": "requests", "arguments": ["max_threads=8"]}
 *
 * The reply is a line with a verdict and a length, then that many bytes: the result if the verdict
 * is "ok", and otherwise a message.
 */
#ifndef CREW_ADMIN_PROTOCOL_H
#define CREW_ADMIN_PROTOCOL_H

#include <crew/crew.h>

/* A socket's path ends in CREW_DIRECTORY_PREFIX, a user id, a slash, a process id and this. */
#define CREW_DIRECTORY_PREFIX "/crew-"
#define CREW_SOCKET_SUFFIX ".sock"

#define CREW_LONGEST_REQUEST 4096 /* with its newline */
#define CREW_LONGEST_REPLY_HEAD 32
#define CREW_LONGEST_TRACE CREW_MINUTE

/* The values are also crewctl's exit codes. */
typedef enum crew_verdict {
    CREW_VERDICT_OK,
    CREW_VERDICT_FAILED,
    CREW_VERDICT_INVALID,
    CREW_VERDICT_MISSING,
    CREW_VERDICT_DENIED,
    CREW_VERDICT_BUSY,
    CREW_VERDICTS
} crew_verdict;

static inline const char *crew_verdict_name(crew_verdict verdict)
{
    static const char *const names[] = {"ok", "failed", "invalid", "missing", "denied", "busy"};
    return names[verdict];
}

#endif
