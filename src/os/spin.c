#include "os/spin.h"

#include "os/deadline.h"

enum { ROUNDS_PER_CLOCK_READ = 8 };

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
    if (spin->rounds++ % ROUNDS_PER_CLOCK_READ == 1) {
        crew_duration now = crew_os_now();
        spin->until = crew_min(spin->until, crew_after(now, spin->longest));
        if (now >= spin->until) {
            history->penalty = (uint8_t)crew_min(history->penalty * 3 + 2, CREW_LONGEST_PENALTY);
            history->skips = history->penalty / 2;
            spin->until = 0;
            return false;
        }
    }
    crew_os_relax();
    return true;
}

void crew_spin_through(crew_duration duration)
{
    for (crew_duration until = crew_os_now() + duration; crew_os_now() < until;)
        crew_os_relax();
}
