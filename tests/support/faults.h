/* Makes the library's allocations and thread starts fail, and measures its memory. */
#ifndef CREW_TESTS_FAULTS_H
#define CREW_TESTS_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct fault {
    atomic_size_t calls;
    atomic_size_t first, last; /* the calls that fail, counted from 1 */
} fault;

extern fault allocations, thread_starts;

/* With nth as 1, the next call is the one that fails, or the first of them. */
void fail_once(fault *source, size_t nth);
void fail_from(fault *source, size_t nth);

/* Lets every call succeed again, and says whether any had failed. */
bool heal(fault *source);

/* Runs a scenario with its first call failing, then its second, and so on until it makes no more:
 * each both once and from then on. Each time it calls prepare first, unless that is NULL, with
 * nothing failing, and checks for leaks afterwards. */
void sweep(fault *source, void (*prepare)(void), void (*scenario)(void));

/* Bytes that the library has allocated or mapped and not yet given back. */
size_t live_bytes(void);

/* More than the library's caches hold, and far less than a leak in a long loop comes to. */
#define SMALL_CACHE ((size_t)1024 * 1024)

/* How long after a burst they may hold more. */
#define CACHE_DECAY (100 * CREW_MILLISECOND)

#endif
