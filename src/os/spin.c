#include "os/spin.h"

/* Longer than a wake takes, so that two threads that answer each other can both stop parking. A
 * caller knows that its answer is coming, so it gives that longer than a worker gives the unknown.
 */
#define WORKERS_SPIN_LIMIT (40 * CREW_MICROSECOND)
#define CALLERS_SPIN_LIMIT (100 * CREW_MICROSECOND)

enum { ROUNDS_PER_CLOCK_READ = 16, LONGEST_PENALTY = 255 };

CREW_THREAD_LOCAL crew_spin_history crew_callers_spins;

bool crew_spin_again(crew_spin *spin)
{
    crew_spin_history *history = spin->history;
    if (spin->until == 0)
        return false;
    if (spin->rounds == 0) {
        if (history->skips > 0) {
            history->skips--;
            spin->until = 0;
            return false;
        }
        history->penalty = (uint8_t)(history->penalty * 3 / 4); /* a failure outweighs this */
    }
    if (++spin->rounds % ROUNDS_PER_CLOCK_READ == 0) {
        crew_duration now = crew_os_now();
        if (spin->rounds == ROUNDS_PER_CLOCK_READ)
            spin->until =
                crew_min(spin->until, now + (history == &crew_callers_spins ? CALLERS_SPIN_LIMIT
                                                                            : WORKERS_SPIN_LIMIT));
        if (now >= spin->until) {
            history->penalty = (uint8_t)crew_min(history->penalty * 3 + 2, LONGEST_PENALTY);
            history->skips = history->penalty / 2;
            spin->until = 0;
            return false;
        }
    }
    crew_os_relax();
    return true;
}

void crew_dawdle(crew_duration duration)
{
    crew_duration until = crew_os_now() + duration;
    do
        for (int round = 0; round < ROUNDS_PER_CLOCK_READ; round++)
            crew_os_relax();
    while (crew_os_now() < until);
}
