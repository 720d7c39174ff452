/* Polling before parking, for as long as it has been paying off.
 *
 * A park and its wake cost both threads microseconds, so a short wait is cheaper spent polling.
 * But polling in vain only burns the CPU, and on a shared CPU delays the very thread awaited. Each
 * spin that runs out therefore multiplies the number of waits that do not spin at all.
 *
 *     crew_spin spin = crew_spin_for_answer(deadline);
 *     while (!ready() && crew_spin_again(&spin)) {}
 */
#ifndef CREW_OS_SPIN_H
#define CREW_OS_SPIN_H

#include "os/os.h"

/* About how much working time it takes to bring back a thread that has parked: the waker's system
 * call, and the time until an idle CPU runs again. */
#define CREW_WAKE_DELAY (50 * CREW_MICROSECOND)

enum { CREW_LONGEST_PENALTY = UINT8_MAX }; /* seven failures in a row reach it */

/* Belongs to one thread. Starts zeroed. */
typedef struct crew_spin_history {
    uint8_t penalty; /* triples when a spin runs out, and decays with each that begins */
    uint8_t skips;   /* how many more waits will not spin; a failure sets it to half the penalty */
} crew_spin_history;

typedef struct crew_spin {
    crew_spin_history *history;
    crew_duration longest;
    crew_duration until; /* 0 once it is over */
    unsigned rounds;
} crew_spin;

/* For the waits that the calling thread makes in public calls. */
extern CREW_THREAD_LOCAL crew_spin_history crew_callers_spins;

/* For a thread that knows that what it waits for is coming. It spins for longer than a wake takes,
 * so that two threads that answer each other can both stop parking. */
static inline crew_spin crew_spin_for_answer(crew_duration deadline)
{
    return (crew_spin){&crew_callers_spins, 100 * CREW_MICROSECOND, deadline, 0};
}

/* For a thread that has no reason to expect work. It spins for about the CPU time that parking and
 * waking would take, so it can at worst double that cost. */
static inline crew_spin crew_spin_for_work(crew_spin_history *history)
{
    return (crew_spin){history, 5 * CREW_MICROSECOND, CREW_FOREVER, 0};
}

/* Pauses briefly and returns true, or returns false when it is time to park. */
bool crew_spin_again(crew_spin *spin);

/* Busy-waits without touching shared memory. */
void crew_spin_through(crew_duration duration);

#endif
