/* Asking a run to stop. */
#ifndef CREW_TASK_STOP_H
#define CREW_TASK_STOP_H

#include "task/stop_hook.h"

/* The bits of a run's `signal`. Its interruptible waits park on that word, so a stop wakes them. */
enum {
    CREW_SIGNAL_STOP = 1 << 0,
    CREW_SIGNAL_HAS_WAKE = 1 << 1, /* whoever clears this on setting STOP calls the wake function */
    CREW_SIGNAL_WAKING = 1 << 2,   /* that call is in progress */
    CREW_SIGNAL_WOKEN = 1 << 3,    /* its waiter has been signalled: see waiter.h */
    CREW_SIGNAL_PARKED = 1 << 4,   /* its thread may be parked on the word; harmless if not */
    CREW_SIGNAL_HAS_PIECES = 1 << 5, /* some of its host's blocked runs may be its pieces */
    CREW_SIGNAL_ASKED = 1 << 6 /* it is to stop, but STOP is left for a wake function's turn */
};

/* Asks the current run of a locked, STARTED node to stop, and unlocks it. */
void crew_stop_run_and_unlock(crew_node *node);

/* The same without calling the program, and so without any wake function. It keeps the lock, and
 * returns the stop hooks. */
crew_stop_hook *crew_stop_run_quietly(crew_node *node);

/* The first asks every run of host to stop, now and from now on, as crew_stop_run_quietly does. The
 * second then calls their wake functions. */
void crew_mark_stopping(crew_host *host, crew_stop_hook **hooks);
void crew_stop_all_runs(crew_host *host);

/* Whether a request to stop has yet to be passed on to it in full. */
static inline bool crew_run_awaits_stop(const crew_run *run)
{
    uint32_t signal = crew_load(&run->signal, relaxed);
    return (signal & (CREW_SIGNAL_STOP | CREW_SIGNAL_HAS_WAKE)) != CREW_SIGNAL_STOP;
}

/* Tells those of host's blocked runs whose workers have been marked: see crew_activity_is_marked.
 * Any other run reads the mark for itself, at the latest after taking the same lock to block. */
void crew_stop_marked_runs(crew_host *host);

/* ---- For the run's own thread ---- */

bool crew_run_is_asked_to_stop(const crew_run *run);

/* Puts a run that may block among its host's blocked runs, so that any request to stop reaches its
 * signal. Other runs need no telling, since they read the host's flag and the clock when they ask.
 * It may take the task's lock. */
void crew_run_listen_for_stop(crew_run *run);

/* The request has cut one of its waits short. */
void crew_run_note_interruption(crew_run *run);

/* Has the hook called if the run is, or has been, asked to stop. */
void crew_pass_on_stop(crew_run *run, crew_stop_hook *hook);

/* Ends the run's use of crew_blocking_begin, crew_on_cancel and stop hooks, and takes it off its
 * host's blocked runs. */
void crew_run_stop_listening(crew_run *run);

#endif
