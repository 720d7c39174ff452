/* Where the control socket lives, and who may use it. */
#ifndef CREW_ADMIN_LISTENER_H
#define CREW_ADMIN_LISTENER_H

#include <crew/crew.h>

#include <sys/types.h>
#include <sys/un.h>

typedef struct crew_listener {
    int socket; /* it does not block */
    uid_t owner;
    struct sockaddr_un address;
} crew_listener;

/* Returns CREW_DENIED, or CREW_SYSTEM_ERROR with errno set. On failure the socket is -1. */
crew_status crew_listen(crew_listener *listener);

/* Whether the kernel says that the peer is the listener's owner or root. */
bool crew_is_trusted(const crew_listener *listener, int connection);

#endif
