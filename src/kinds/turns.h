/* An executor whose tasks run in turns on threads that belong to someone else: a lane's parent, or
 * the program behind a user-defined executor.
 *
 * A turn is requested, and later runs tasks. The request counts as a searcher, as a worker that is
 * waking does, so at most one is outstanding. A turn that finds more than it can start makes the
 * next request, as a pool's workers wake each other. A lane's does so before it takes a task.
 *
 * After the limit has been lowered, a turn may leave a batch while the others use up the limit, and
 * they may be blocked on the tasks in it. So one *extra* turn is allowed until the batch is gone.
 */
#ifndef CREW_KINDS_TURNS_H
#define CREW_KINDS_TURNS_H

#include "executor/runner.h"

typedef struct crew_turns {
    crew_executor executor;

    /* Under the mutex. */
    unsigned limit;
    unsigned running, helping;               /* the latter are among the former */
    crew_rotation rotations[CREW_URGENCIES]; /* as the last turn left them, for the next */
    bool is_requested;                       /* the request holds a reference to the executor */
    bool needs_extra_turn;

    crew_internal_task request; /* only a lane's, but it fits in this struct's padding */
} crew_turns;

/* One turn, on the stack of the thread that takes it. Its maker sets all but the runner. */
typedef struct crew_turn {
    crew_runner runner;
    crew_turns *turns;
    crew_run_fn *run_tasks; /* is passed the turn */
    bool is_helping;
} crew_turn;

static inline crew_turns *crew_turns_of(crew_executor *executor)
{
    return (crew_turns *)executor;
}

/* These need the mutex. The first is for crew_kind. After a request has been dropped, its
 * reference must be released. */
void crew_turns_refresh(crew_executor *executor);
void crew_turns_set_limit(crew_turns *turns, unsigned limit); /* refresh afterwards */
void crew_turns_note_request(crew_turns *turns);
void crew_turns_drop_request(crew_turns *turns);

/* Cancels what waits, unless a turn is running or requested. Hold no lock. */
void crew_give_up_for_lack_of_threads(crew_executor *executor);

static inline bool crew_turns_allow_another(const crew_turns *turns)
{
    return (turns->running < turns->limit || turns->needs_extra_turn) &&
           !(crew_flags(&turns->executor) & CREW_FINISHING);
}

/* Takes a turn that crew_turns_allow_another, and unlocks the mutex. Unless it is helping, the turn
 * answers the request. */
void crew_take_turn_and_unlock(crew_turn *turn);

#endif
