#include "listener.h"

#include "protocol.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool is_own_directory(const char *path, uid_t owner, mode_t forbidden)
{
    struct stat found;
    return lstat(path, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == owner &&
           (found.st_mode & forbidden) == 0;
}

/* Whether the address is that of a file that nobody listens on. A process in another PID namespace
 * can have the same number, so a file with ours is not always stale. */
static bool is_stale(const struct sockaddr_un *address)
{
    int probe = open_socket();
    if (probe < 0)
        return false;
    bool refused = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                   errno == ECONNREFUSED;
    close(probe);
    return refused;
}

/* No other user may be able to rename what is in base, or the check would not last. */
static crew_status listen_under(crew_listener *listener, const char *base)
{
    char *path = listener->address.sun_path;
    size_t size = sizeof listener->address.sun_path;
    if ((size_t)snprintf(path, size, "%s" CREW_DIRECTORY_PREFIX "%ju/%jd" CREW_SOCKET_SUFFIX, base,
                         (uintmax_t)listener->owner, (intmax_t)getpid()) >= size) {
        errno = ENAMETOOLONG;
        return CREW_SYSTEM_ERROR;
    }
    char *slash = strrchr(path, '/');
    *slash = '\0';
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return CREW_SYSTEM_ERROR;
    if (!is_own_directory(path, listener->owner, S_IRWXG | S_IRWXO))
        return CREW_DENIED;
    *slash = '/';

    if (is_stale(&listener->address))
        unlink(path);
    int opened = open_socket();
    if (opened < 0)
        return CREW_SYSTEM_ERROR;
    if (bind(opened, (const struct sockaddr *)&listener->address, sizeof listener->address) != 0 ||
        listen(opened, SOMAXCONN) != 0) {
        close(opened);
        return CREW_SYSTEM_ERROR;
    }
    listener->socket = opened;
    return CREW_OK;
}

crew_status crew_listen(crew_listener *listener)
{
    *listener = (crew_listener){.socket = -1, .owner = geteuid(), .address.sun_family = AF_UNIX};
    /* After su it is often another user's. crewctl reads paths from a list of lines. */
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    if (runtime && runtime[0] == '/' && !strchr(runtime, '\n') &&
        is_own_directory(runtime, listener->owner, S_IWGRP | S_IWOTH) &&
        listen_under(listener, runtime) == CREW_OK)
        return CREW_OK;
    return listen_under(listener, "/tmp");
}

bool crew_is_trusted(const crew_listener *listener, int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == listener->owner || peer.uid == 0);
}
