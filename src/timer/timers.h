/* Timer wheels and the thread that turns them, shared by an executor and its lanes.
 *
 * Deadlines must be met while every worker is busy, so no worker can be in charge of them. Neither
 * the wheels nor the thread exist until a task needs them. On a virtual clock there is no thread:
 * the owner moves the clock and fires what is due.
 *
 * Each thread adds to a wheel of its own, if there are enough. A wheel has a *check time*,
 * before which none of its entries is due, and the timer thread always turns the wheel with the
 * earliest. Removing an entry leaves that time as it is, so a thread that sets and clears one timer
 * after another touches nothing but its own wheel.
 */
#ifndef CREW_TIMER_TIMERS_H
#define CREW_TIMER_TIMERS_H

#include "os/lock.h"
#include "os/spawner.h"
#include "timer/wheel.h"

enum { CREW_MOST_WHEELS = 64 };

/* Each entry has a lock of its owner's, which comes before the timers' and then its wheel's. */
typedef struct crew_timer_ops {
    bool (*try_lock)(crew_wheel_entry *entry);
    /* Takes a locked entry that has left the wheel, and unlocks it. It is not due if the thread has
     * died and could not be replaced. */
    void (*fire)(crew_wheel_entry *entry, bool is_due);
} crew_timer_ops;

typedef struct crew_timers {
    /* Constant, or nearly so. */
    const crew_timer_ops *ops;
    const crew_spawner *spawner; /* NULL if the clock is virtual */
    _Atomic crew_duration virtual_now;
    unsigned wheel_count;       /* a power of two */
    struct crew_wheels *wheels; /* or NULL; written once, under both of the locks below */
    atomic_bool ready;          /* there are wheels, and someone to turn them */

    _Alignas(CREW_CACHE_LINE) crew_mutex thread_mutex; /* guards these, and setting `ready` */
    void *thread;
    void *predecessor; /* a thread that a callback ended, which the current one joins */
    bool has_thread, has_predecessor;

    crew_spinlock lock; /* guards the rest */
    bool dismissed;
    bool abandoning;  /* the thread died, could not be replaced, and is emptying the wheels */
    bool firing;      /* an entry has left its wheel, and `fire` has not returned */
    bool has_watcher; /* a thread may be parked on `progress` */
    crew_duration sleeps_until; /* 0 while the thread is awake */
    crew_duration firing_for;   /* the deadline of the entry that is firing */
    crew_word wakes, progress;
} crew_timers;

/* The timers whose thread this is, or NULL. */
extern CREW_THREAD_LOCAL crew_timers *crew_own_timers;

static inline bool crew_timers_are_ready(const crew_timers *timers)
{
    return crew_load(&timers->ready, acquire);
}

static inline crew_duration crew_timers_now(const crew_timers *timers)
{
    return timers->spawner ? crew_os_now() : crew_load(&timers->virtual_now, relaxed);
}

/* Takes zeroed memory, and the number of threads that can be expected to set timers at once. */
void crew_timers_init(crew_timers *timers, const crew_timer_ops *ops, const crew_spawner *spawner,
                      unsigned threads);

/* Makes them ready. Returns CREW_NO_MEMORY, CREW_NO_THREAD, or CREW_SHUT_DOWN once dismissed. */
crew_status crew_timers_start(crew_timers *timers);

/* While this is not NULL, timer threads and threads in the library's waits call it every few
 * milliseconds. It is how a pool that cannot start any thread still gets to try again. */
extern _Atomic(void (*)(void)) crew_chore;

/* Calls the chore if there is one. Returns when to do so again. */
crew_duration crew_do_chore(void);

/* Has the thread, if there is one, see a new chore. */
void crew_timers_wake(crew_timers *timers);

/* Lets the thread exit. */
void crew_timers_dismiss(crew_timers *timers);

/* Joins the thread once it has been dismissed. */
void crew_timers_join(crew_timers *timers);

/* Call it only as the executor is freed: a call through a view may have an alarm to clear. */
void crew_timers_free(crew_timers *timers);

/* These three need the entry's lock. The first sets *wheel to the number that the others take, or
 * returns false if the timers are not ready. */
bool crew_timers_add(crew_timers *timers, crew_wheel_entry *entry, crew_duration deadline,
                     uint8_t *wheel);
void crew_timers_move(crew_timers *timers, crew_wheel_entry *entry, crew_duration deadline,
                      uint8_t wheel);
void crew_timers_remove(crew_timers *timers, crew_wheel_entry *entry, uint8_t wheel);

/* Fires everything that is due, in order. Returns when to call it again. */
crew_duration crew_timers_fire_due(crew_timers *timers);

/* Nothing is due before this. */
crew_duration crew_timers_next_check(crew_timers *timers);

/* Waits for the thread to fire what is due by `time`. Returns false at the deadline. */
bool crew_timers_catch_up(crew_timers *timers, crew_duration time, crew_duration deadline);

#endif
