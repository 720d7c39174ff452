/* Polling before parking, for as long as it has been paying off.
 *
 * A park and its wake cost both threads microseconds, so a short wait is cheaper spent polling.
 * But polling in vain only burns the CPU, and on a shared CPU delays the very thread awaited. Each
 * spin that runs out therefore doubles the number of waits that do not spin at all.
 *
 *     crew_spin spin = crew_spin_start(&history, deadline);
 *     while (!ready() && crew_spin_again(&spin)) {}
 */
#ifndef CREW_OS_SPIN_H
#define CREW_OS_SPIN_H

#include "os/os.h"

/* Belongs to one thread. Starts zeroed. */
typedef struct crew_spin_history {
    uint8_t penalty; /* how many waits the latest failure cost */
    uint8_t skips;   /* how many of those are left */
} crew_spin_history;

typedef struct crew_spin {
    crew_spin_history *history;
    crew_duration until;
    unsigned rounds;
} crew_spin;

/* For the waits that the calling thread makes in public calls. */
extern CREW_THREAD_LOCAL crew_spin_history crew_callers_spins;

static inline crew_spin crew_spin_start(crew_spin_history *history, crew_duration deadline)
{
    return (crew_spin){.history = history, .until = deadline};
}

/* Pauses briefly and returns true, or returns false when it is time to park. */
bool crew_spin_again(crew_spin *spin);

/* Busy-waits without touching shared memory. */
void crew_dawdle(crew_duration duration);

#endif
