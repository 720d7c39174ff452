/* Asking a run to stop, and the waits that such a request interrupts. */
#ifndef CREW_TASK_STOP_H
#define CREW_TASK_STOP_H

#include "task/run.h"

/* Asks the current run of a locked, STARTED node to stop, and unlocks it. */
void crew_stop_run_and_unlock(crew_node *node);

/* Asks every run of host to stop, now and from now on. */
void crew_stop_all_runs(crew_host *host);

/* For the run's own thread. */
bool crew_run_is_asked_to_stop(const crew_run *run);

/* Ends the run's use of crew_on_cancel and of its host's listeners. */
void crew_run_stop_listening(crew_run *run);

/* One thread's wait for another to ring it, in a list under some lock. */
typedef struct crew_waiter {
    crew_link link;
    crew_run *run;   /* the task that is waiting, or NULL */
    crew_word *word; /* that run's signal, else own_word */
    crew_word own_word;
} crew_waiter;

/* Call it before each wait, with no lock held. The link starts as an empty list. */
void crew_waiter_init(crew_waiter *waiter);

/* Unlinks the waiter and rings it, after which it may be gone. Returns NULL, or a word for the
 * caller to pass to crew_waiter_wake, best after unlocking. */
crew_word *crew_waiter_ring(crew_waiter *waiter);

static inline void crew_waiter_wake(crew_word *word)
{
    if (word)
        crew_os_unpark_all(word);
}

/* Rings every waiter in a list. */
void crew_waiters_ring_all(crew_link *waiters);

bool crew_waiter_was_rung(const crew_waiter *waiter);

/* Returns CREW_OK if rung, else CREW_INTERRUPTED or CREW_TIMEOUT. In those two cases the caller
 * takes the lock and unlinks the waiter, which may have been rung meanwhile. */
crew_status crew_waiter_park(crew_waiter *waiter, crew_duration deadline);

#endif
