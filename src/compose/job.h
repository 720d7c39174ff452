/* A job is where the threads that work on one parallel call meet. Threads of the executor are
 * invited to it by errand.
 *
 * An engine keeps its latest job for the next call, and a pool's workers stay seated for as long as
 * they would otherwise have polled the queue. A row of short calls therefore invites nobody.
 */
#ifndef CREW_COMPOSE_JOB_H
#define CREW_COMPOSE_JOB_H

#include "pool/engine.h"

typedef struct crew_job crew_job;

typedef struct crew_seat {
    /* For its occupant. */
    _Alignas(CREW_CACHE_LINE) const crew_executor *executor;
    crew_job *job;
    struct crew_fork *newest; /* the occupant's forks that have yet to be joined */
    unsigned offers_wanted;

    _Alignas(CREW_CACHE_LINE) crew_spinlock lock; /* guards the rest */
    bool taken;
    bool awaited; /* a thread may be parked on `changes` */
    atomic_uint offer_count;
    crew_link offers;
    crew_word changes; /* moves when the occupant makes an offer or finishes a stolen fork */
} crew_seat;

/* Has the calling thread help with the job. Returns false if it could not. */
typedef bool crew_help_fn(crew_job *job);

struct crew_job {
    crew_errand invitation; /* any number of slots may point to it */
    crew_help_fn *help;
    crew_engine *engine;
    unsigned seat_count;
    atomic_uint helpers; /* invited or seated */
    atomic_uint references;
    atomic_bool retired, uninvited; /* written under the engine's jobs_lock, as is the link */
    crew_link among_uninvited;

    _Alignas(CREW_CACHE_LINE)
        atomic_uint calls; /* moves as each opens and closes it: odd while open */

    crew_seat seats[]; /* the first is the caller's */
};

/* Returns NULL if memory has run out. */
crew_job *crew_job_open(crew_executor *executor, unsigned seat_count, crew_help_fn *help);

/* Every fork has been joined. */
void crew_job_close(crew_job *job);

/* Invites one more helper, if there is a seat for it. */
void crew_job_invite(crew_job *job);

#endif
