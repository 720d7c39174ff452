#include "os/os.h"

#include <sys/eventfd.h>
#include <unistd.h>

bool crew_os_bell_open(crew_os_bell *bell)
{
    bell->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return bell->descriptor >= 0;
}

void crew_os_bell_ring(const crew_os_bell *bell)
{
    int shield = crew_os_shield();
    eventfd_write(bell->descriptor, 1);
    crew_os_unshield(shield);
}

void crew_os_bell_hush(const crew_os_bell *bell)
{
    int shield = crew_os_shield();
    eventfd_t rings;
    eventfd_read(bell->descriptor, &rings);
    crew_os_unshield(shield);
}

void crew_os_bell_close(const crew_os_bell *bell)
{
    int shield = crew_os_shield();
    close(bell->descriptor);
    crew_os_unshield(shield);
}
