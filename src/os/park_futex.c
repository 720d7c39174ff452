#include "os/os.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/futex.h>, which a musl system need not have. */
enum { FUTEX_OP_WAKE = 1 | 128, FUTEX_OP_WAIT_UNTIL = 9 | 128, FUTEX_ANY_WAKER = -1 };

bool crew_os_park(crew_word *word, uint32_t expected, crew_duration deadline)
{
    /* SYS_futex takes a pair of longs, however wide the C library's time_t is. */
    long until[2] = {(long)crew_min(deadline / CREW_SECOND, LONG_MAX),
                     (long)(deadline % CREW_SECOND)};
    int callers_errno = errno;
    bool timed_out = syscall(SYS_futex, word, FUTEX_OP_WAIT_UNTIL, expected,
                             deadline == CREW_FOREVER ? NULL : until, NULL, FUTEX_ANY_WAKER) != 0 &&
                     errno == ETIMEDOUT;
    errno = callers_errno;
    return !timed_out;
}

void crew_os_unpark_one(crew_word *word)
{
    syscall(SYS_futex, word, FUTEX_OP_WAKE, 1);
}

void crew_os_unpark_all(crew_word *word)
{
    syscall(SYS_futex, word, FUTEX_OP_WAKE, INT_MAX);
}
