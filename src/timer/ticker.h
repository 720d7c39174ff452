/* A wheel and the thread that turns it, shared by an executor and its lanes.
 *
 * Deadlines must be met while every worker is busy, so no worker can be in charge of them. Neither
 * the wheel nor the thread exists until a task needs it. A virtual ticker has no thread: its owner
 * moves the clock and fires what is due.
 */
#ifndef CREW_TIMER_TICKER_H
#define CREW_TIMER_TICKER_H

#include "os/spawner.h"
#include "task/node.h"
#include "timer/wheel.h"

typedef struct crew_ticker {
    const crew_spawner *spawner; /* NULL if it is virtual */
    _Atomic crew_duration virtual_now;

    crew_mutex thread_mutex; /* guards these, and is held to set `ready` */
    void *thread;
    void *predecessor; /* a thread that a callback ended, which the current one joins */
    bool has_thread, has_predecessor;

    crew_spinlock lock; /* guards the rest */
    atomic_bool ready;  /* there is a wheel, and someone to turn it */
    bool dismissed;
    bool abandoning;  /* its thread died, could not be replaced, and is ending the timers */
    bool firing;      /* a node is on its way from the wheel to its queue */
    bool must_wake;   /* unlocking wakes the thread */
    bool has_watcher; /* a thread may be parked on `progress` */
    crew_wheel *wheel;
    crew_duration sleeps_until; /* 0 while the thread is awake */
    crew_duration firing_for;   /* that node's deadline */
    crew_word alarm, progress;
} crew_ticker;

void crew_ticker_init(crew_ticker *ticker, const crew_spawner *spawner);

static inline bool crew_ticker_is_ready(const crew_ticker *ticker)
{
    return crew_load(&ticker->ready, acquire);
}

/* Makes it ready. Returns CREW_NO_MEMORY, CREW_NO_THREAD, or CREW_SHUT_DOWN once dismissed. */
crew_status crew_ticker_start(crew_ticker *ticker);

/* Lets the thread exit. The wheel is empty. */
void crew_ticker_dismiss(crew_ticker *ticker);

/* Joins the thread of a dismissed ticker, and frees its wheel. */
void crew_ticker_join(crew_ticker *ticker);

static inline crew_duration crew_ticker_now(const crew_ticker *ticker)
{
    return ticker->spawner ? crew_os_now() : crew_load(&ticker->virtual_now, relaxed);
}

/* Fires everything that is due by now, in order. Returns when to call it again. */
crew_duration crew_ticker_fire_due(crew_ticker *ticker, crew_duration now);

/* Nothing is due before this. */
crew_duration crew_ticker_next_check(crew_ticker *ticker);

/* Waits for the thread to fire what is due by `time`. Returns false at the deadline. */
bool crew_ticker_catch_up(crew_ticker *ticker, crew_duration time, crew_duration deadline);

void crew_ticker_lock_contended(crew_ticker *ticker);

static inline void crew_ticker_lock(crew_ticker *ticker)
{
    if (crew_unlikely(!crew_spin_try_lock(&ticker->lock)))
        crew_ticker_lock_contended(ticker);
}

static inline void crew_ticker_unlock(crew_ticker *ticker)
{
    bool must_wake = ticker->must_wake;
    ticker->must_wake = false;
    crew_spin_unlock(&ticker->lock);
    if (crew_unlikely(must_wake))
        crew_os_unpark_one(&ticker->alarm);
}

/* Both need the ticker's lock and the node's. Arming an armed node moves its deadline. */
void crew_ticker_arm(crew_ticker *ticker, crew_node *node, crew_duration deadline);
void crew_ticker_disarm(crew_ticker *ticker, crew_node *node);

#endif
