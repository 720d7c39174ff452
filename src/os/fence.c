#include "os/os.h"

#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/membarrier.h>, which a musl system need not have. */
enum { MEMBARRIER_OWN_THREADS = 1 << 3, MEMBARRIER_REGISTER = 1 << 4 };

static atomic_bool can_fence_others;

/* Registering takes a microsecond while the process has one thread, and milliseconds afterwards. */
__attribute__((constructor)) static void register_for_fences(void)
{
    can_fence_others = syscall(SYS_membarrier, MEMBARRIER_REGISTER, 0, 0) == 0;
}

bool crew_os_can_fence_others(void)
{
    return atomic_load_explicit(&can_fence_others, memory_order_relaxed);
}

bool crew_os_fence_others(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_OWN_THREADS, 0, 0) == 0)
        return true;
    can_fence_others = false;
    return false;
}
