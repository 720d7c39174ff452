/* What takes an instruction that only some processors have. */
#include "os/os.h"

/* The time-stamp counter takes less than half as long to read as the clock, and does not wait for
 * earlier instructions. It runs at 1.5 to 5 GHz, which is taken to be 2.67. */
crew_duration crew_os_rough_now(void)
{
#if defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
    return (crew_duration)(__rdtsc() / 8 * 3);
#elif defined(__x86_64__)
    return (crew_duration)(__builtin_ia32_rdtsc() / 8 * 3);
#else
    return crew_os_now();
#endif
}

void crew_os_relax(void)
{
#if defined(_MSC_VER) && defined(_M_ARM64)
    __isb(_ARM64_BARRIER_SY);
#elif defined(_MSC_VER)
    _mm_pause();
#elif defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* "yield" takes no time on a core with one hardware thread */
#endif
}
