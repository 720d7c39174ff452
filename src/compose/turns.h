/* An engine whose tasks run in turns on threads that belong to someone else: a lane's parent, or
 * the program behind a user-defined executor.
 *
 * A turn is requested, and later runs tasks until there are none. At most one request is
 * outstanding, and a turn that finds more than it can start makes the next, as a pool's workers
 * wake each other.
 */
#ifndef CREW_COMPOSE_TURNS_H
#define CREW_COMPOSE_TURNS_H

#include "pool/runner.h"

typedef struct crew_turns {
    crew_engine engine;
    /* Runs tasks for one turn. */
    void (*run_tasks)(crew_runner *runner);
    /* May be NULL. Under the mutex, requests a turn for tasks that have just lost their last. */
    crew_status (*hand_over)(struct crew_turns *turns);
    unsigned limit;

    /* Under the mutex. */
    unsigned running;
    bool asked_again; /* the request follows one that found no thread */
    bool requested;   /* the request holds a reference to the engine */
} crew_turns;

static inline crew_turns *crew_turns_of(crew_engine *engine)
{
    return (crew_turns *)engine;
}

/* crew_kind.adapt. */
void crew_turns_refresh(crew_engine *engine);

/* Needs the mutex. */
void crew_turns_note_request(crew_turns *turns);

/* Answers the request: with CREW_OK by taking a turn, else with the reason why there is none. */
void crew_turns_answer(crew_turns *turns, crew_status status);

/* Takes a turn that the limit allows. It unlocks the mutex, and releases a reference. */
void crew_turns_take_and_unlock(crew_turns *turns);

#endif
