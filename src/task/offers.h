/* Handing a parked thread what another waits for, under the list's lock. See blocked.h. */
#ifndef CREW_TASK_OFFERS_H
#define CREW_TASK_OFFERS_H

#include "task/obstacles.h"

/* It is empty if the task is no longer queued. */
crew_offer crew_make_offer(const crew_blocked *waiter, bool is_cover);

/* The offers below return whether they have woken a thread. */
bool crew_offer_task(const crew_blocked *waiter, crew_blocked *helper, bool is_cover);

/* The threads that could run the waiter's task, linked by `next_candidate`. */
crew_blocked *crew_list_candidates(crew_blocked *waiter, bool as_cover);

bool crew_offer_to_one_held_up(crew_blocked *waiter, bool is_in_knot);

/* Whether a new thread of the host would get through the lanes to what the waiter wants. */
bool crew_is_open_to_thread_of(const crew_host *served, const crew_blocked *waiter);

/* A parked thread that is in a shutdown, and would cancel what the waiter wants. Unless `anyone`,
 * it is held up by the waiter. */
crew_blocked *crew_find_canceller(const crew_blocked *waiter, bool anyone);

bool crew_offer_to_canceller(const crew_blocked *waiter, crew_blocked *canceller);

/* Makes the offers that the waits which hold this thread up call for. */
void crew_offer_along_holders(crew_blocked *self);

#endif
