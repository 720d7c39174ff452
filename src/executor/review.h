/* Noticing that an executor has run out of work, and bringing a shutdown to its end. */
#ifndef CREW_EXECUTOR_REVIEW_H
#define CREW_EXECUTOR_REVIEW_H

#include "executor/executor.h"

/* Wakes those who wait for idleness, and moves a shutdown on if the work has run out. Call it, with
 * no lock held and the executor kept alive, whenever either may have become true. */
void crew_review(crew_executor *executor);

static inline void crew_review_if_watched(crew_executor *executor)
{
    if (crew_unlikely(crew_flags(executor) & CREW_WATCHED))
        crew_review(executor);
}

/* A chain that was under way may now hang, so executors that wait for chains look again. */
void crew_review_chains(void);

/* The same for a caller that should not run callbacks. Each looks on its timer thread, unless it
 * can have none. */
void crew_review_chains_later(void);

/* These need the mutex. The last may let go of it. */
void crew_update_watched(crew_executor *executor);
void crew_signal_waiters(crew_executor *executor);
void crew_terminate_if_vacant(crew_executor *executor);

#endif
