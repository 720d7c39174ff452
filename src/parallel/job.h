/* How the parallel calls work.
 *
 * The threads of one outermost call form a team (team.h), in which each has a seat. A thread offers
 * work at its seat as a *job*: a function, and a number of *places* for threads that may call it.
 * One such call is a *piece*. A fork is a job with one place. A loop or a pipeline has a place for
 * each thread, and divides its work among whichever pieces come.
 *
 * The thread that offers a job owns it, takes any place that nobody else does, and waits for the
 * other pieces to return. So no call depends on help, and everything can live on the owner's stack.
 *
 * While it waits, the owner steals only *parts* of its job: what the pieces of that job have
 * offered in turn. It would have had to wait for those anyway. A thread that stole other work could
 * bury the very range that this work waits for, or take a lock that it already holds.
 *
 * Every offer is in sight from the start, since its owner may not get another chance to show it.
 * But no thread polls for offers. One that has found none sets `must_announce` at each seat, and
 * then sleeps or leaves. The next offer from such a seat invites a helper, and alerts the owners of
 * the jobs that it is a part of. A helper that finds work does the same for the next.
 *
 * A thread may end inside a piece. Its jobs then stop, and it waits for their other pieces before
 * its stack goes.
 */
#ifndef CREW_PARALLEL_JOB_H
#define CREW_PARALLEL_JOB_H

#include "os/guard.h"
#include "parallel/team.h"

/* A job's state: two counts of up to CREW_MAX_THREADS, and flags. */
enum {
    CREW_JOB_PLACE = 1 << 0,
    CREW_JOB_PLACES = (1 << 13) - CREW_JOB_PLACE,
    CREW_JOB_PIECE = 1 << 13, /* that is running */
    CREW_JOB_PIECES = (1 << 26) - CREW_JOB_PIECE,
    CREW_JOB_STOPPED = 1 << 26, /* no place may be taken */
    CREW_JOB_AWAITED =
        1 << 27,               /* its owner has found no part; the next to be offered clears this */
    CREW_JOB_PARKED = 1 << 28, /* its owner may be parked on the word */
    CREW_JOB_WOKEN = 1 << 29   /* see crew_blocked */
};

typedef struct crew_job {
    crew_link link;
    crew_run_fn *run;
    void *arg;
    const struct crew_piece *parent; /* the piece that offered it */
    crew_word state;                 /* of a fork, valid once it has been stolen */
} crew_job;

/* What a thread is in the middle of. Constant once it has offered a job. */
typedef struct crew_piece {
    const crew_scope *scope; /* under any other, the thread is in a task that the piece helps */
    crew_executor *executor; /* these two are NULL if it is in no team */
    crew_seat *seat;
    crew_job *job; /* NULL if the piece has no place of its own */
    const struct crew_piece *parent;
    crew_os_float_modes float_modes; /* for the jobs that it offers */
    crew_job *loop;                  /* the innermost, or NULL */
    unsigned slot;
    bool may_yield; /* by returning, it frees a helper */
} crew_piece;

extern CREW_THREAD_LOCAL crew_piece *crew_own_piece;

/* The piece whose own code is calling, or NULL. */
static inline crew_piece *crew_current_piece(void)
{
    crew_piece *piece = crew_own_piece;
    return piece && piece->scope == crew_innermost_scope ? piece : NULL;
}

/* A piece to call from the current one, which has all of its settings but no place. */
static inline crew_piece crew_inner_piece(void)
{
    const crew_piece *outer = crew_current_piece();
    crew_piece piece = outer ? *outer : (crew_piece){0};
    piece.job = NULL;
    piece.parent = outer;
    piece.may_yield = false;
    return piece;
}

/* Calls body(arg) in a piece of the executor's team: the current one, or else a new one. Returns
 * false if that was new, and a thread died in it. */
bool crew_call_in_team(crew_executor *executor, crew_run_fn *body, void *arg);

/* Calls body(arg) as `piece`. */
void crew_call_as_piece(crew_piece *piece, crew_run_fn *body, void *arg);

/* ---- For the owner of a job ---- */

/* Offers a job whose function and argument are set. Calls that function on
 * this thread, and on up to `others` more. Returns false if the job was stopped, or lost a part. */
bool crew_job_run(crew_job *job, crew_executor *executor, unsigned others);

/* Tells the team that the piece has made an offer. */
void crew_announce_offer(const crew_piece *piece);

/* Returns once the job has no places and no pieces left. It helps meanwhile. */
void crew_job_await(crew_job *job);

/* The same for a thread that is dying. It stops the job, and runs no piece. */
void crew_job_abandon(crew_job *job);

/* ---- For its pieces ---- */

void crew_job_add_place(crew_job *job);

/* Adds places until they and the pieces are this many. */
void crew_job_restore_places(crew_job *job, unsigned width);

static inline void crew_job_remove_places(crew_job *job)
{
    if (crew_load(&job->state, relaxed) & CREW_JOB_PLACES)
        crew_fetch_and(&job->state, ~(uint32_t)CREW_JOB_PLACES, relaxed);
}

static inline void crew_job_stop(crew_job *job)
{
    crew_fetch_or(&job->state, CREW_JOB_STOPPED, relaxed);
}

static inline bool crew_job_is_stopped(const crew_job *job)
{
    return crew_load(&job->state, relaxed) & CREW_JOB_STOPPED;
}

/* Whether the piece should add a place to its job for someone else, and return. */
static inline bool crew_piece_must_yield(const crew_piece *piece)
{
    return piece->may_yield && crew_team_must_yield(piece->seat->team);
}

#endif
