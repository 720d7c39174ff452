/* How many workers of an adaptive pool may be awake: a pure function of what has been observed.
 *
 * It is `parallelism`, and one more for each worker that is blocked. Those in I/O or asleep are all
 * replaced. Those that wait for another thread, the *waiters*, are replaced only up to an
 * allowance, since more threads behind one lock would just lengthen its queue.
 *
 * The allowance rises in two ways. If no task ends, it goes up by one at ever longer intervals, so
 * tasks that wait for each other get their threads in the end. That is a promise. If tasks do end,
 * it is doubled and halved on trial, and follows the throughput. That is an estimate.
 */
#ifndef CREW_POOL_CONTROLLER_H
#define CREW_POOL_CONTROLLER_H

#include "os/os.h"

/* A run this long, on a thread whose state is unknown, may be blocked. */
#define CREW_SILENCE (50 * CREW_MILLISECOND)

/* Counts of workers. */
typedef struct crew_blocked_counts {
    unsigned in_io, waiting;
} crew_blocked_counts;

typedef struct crew_observation {
    crew_duration now;
    unsigned parallelism;
    bool has_backlog; /* tasks wait, and no pause holds them */
    bool can_grow;    /* a worker is asleep, or another may be started */
    uint64_t ended;   /* runs, since the last observation */

    unsigned awake;
    crew_blocked_counts declared; /* these have said so */
    crew_blocked_counts seen;     /* these have been found so by the state of their threads */
    unsigned turnover; /* blocks newly seen, and declared ones that have ended, since the last */
    unsigned unmoved;  /* in the same run or block since crew_climb.start */
    unsigned silent;   /* see CREW_SILENCE */
} crew_observation;

static inline unsigned crew_count_blocked(const crew_observation *sight)
{
    return sight->declared.in_io + sight->declared.waiting + sight->seen.in_io +
           sight->seen.waiting;
}

typedef enum crew_trial { CREW_NO_TRIAL, CREW_TRYING_MORE, CREW_TRYING_FEWER } crew_trial;

/* Throughput is measured in periods, each of which begins while the allowance holds tasks back. */
typedef struct crew_climb {
    crew_trial trial, last_trial;
    unsigned verdicts, periods_to_hold;
    unsigned allowance_before; /* the current trial began */

    bool is_measuring;
    crew_duration start, last_length;
    uint64_t ended, enough;
    uint64_t last_rate, best_rate; /* the best is that since the last trial */
} crew_climb;

/* Starts zeroed. */
typedef struct crew_controller {
    unsigned spares;          /* workers to add for all that has been seen, waiters aside */
    unsigned allowance;       /* above its minimum, so that it can start at 0 */
    crew_blocked_counts seen; /* slow to fall, since it comes from samples */
    unsigned presumed;        /* silent workers that are taken to be blocked */
    unsigned churn;           /* workers that have blocked lately, in 256ths */

    bool is_active;
    crew_duration last_look, last_backlog, last_blocked;
    crew_duration last_progress; /* when a run ended, or a thread was added because none did */
    crew_climb climb;
} crew_controller;

/* Returns how long to wait before the next observation, or CREW_FOREVER if none is needed until a
 * task waits at the limit. */
crew_duration crew_controller_observe(crew_controller *controller, const crew_observation *sight);

unsigned crew_controller_limit(const crew_controller *controller, unsigned parallelism,
                               crew_blocked_counts declared);

/* Threads have retired, so what justified more than are left is in the past. */
void crew_controller_forget_beyond(crew_controller *controller, unsigned threads);

#endif
