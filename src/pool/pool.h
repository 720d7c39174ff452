/* The pool: an engine with threads of its own.
 *
 * A worker is counted in `threads` from the decision to start it until the decision to retire it,
 * and in the engine's `occupants` until its thread_stop hook has returned. Until its thread is
 * known to exist it is also `launching`, and no task is accepted on the strength of it.
 */
#ifndef CREW_POOL_POOL_H
#define CREW_POOL_POOL_H

#include "observe/observer.h"
#include "os/spin.h"
#include "pool/runner.h"

enum { CREW_MOST_HOMES = 128, CREW_MOST_INBOXES = 64 };

/* After this many thread_start hooks have failed, only a new task is reason to try another. */
enum { CREW_MOST_FAILURES_IN_A_ROW = 3 };

/* What an idle worker has been told. */
enum { CREW_STAY, CREW_RECONSIDER, CREW_SUMMONED };

typedef struct crew_worker {
    struct crew_pool *pool;
    void *thread;
    unsigned number;
    unsigned home;
    crew_word launched; /* set once `thread` is, and the worker is no longer launching */
    crew_word order;    /* written under the mutex */
    crew_link among_idle;

    /* For its own thread. */
    crew_runner runner;
    crew_spin_history spins;
    unsigned short_sleeps, extra_short_sleeps; /* see nap_for_work */
    void *state;
    enum { CREW_PREPARING, CREW_WORKING, CREW_RETIRED } stage;
} crew_worker;

/* A pool's alarms, under the engine's mutex. */
typedef struct crew_watch {
    crew_alarms settings;
    bool on_duty, dormant, raising, queue_is_high;
    unsigned raised;
    uint64_t turned_away; /* as of the last look */
    crew_word changes;

    crew_mutex thread_mutex; /* guards these two instead, and comes first */
    bool has_thread;
    void *thread;
} crew_watch;

/* Under the engine's mutex, unless a part has a lock of its own. */
typedef struct crew_pool {
    crew_engine engine;
    crew_estate estate;
    crew_config config;
    unsigned cpus;

    unsigned threads, launching;
    unsigned preparing; /* in their thread_start hook */
    unsigned largest_threads, threads_ever;
    unsigned failures_in_a_row; /* of thread_start */
    uint64_t thread_failures;
    crew_word launches; /* moves when a launch ends, either way */
    unsigned launch_watchers;

    crew_link idle; /* the most recently idle first */
    unsigned idle_count;
    crew_worker *sentry; /* an idle worker that stands in for the reserve: see waking.c */
    crew_worker
        *last_retiree; /* the one that is yet to be joined: by the next, or by crew_destroy */
    uint16_t residents[CREW_MOST_HOMES];

    _Alignas(CREW_CACHE_LINE) atomic_bool has_poller; /* needs no lock */

    _Alignas(CREW_CACHE_LINE) crew_observer observer;
    crew_watch watch;
    uint64_t id;
    crew_link among_pools; /* under the registry's lock */
} crew_pool;

extern const crew_kind crew_pool_kind;

static inline crew_pool *crew_pool_of(const crew_engine *engine)
{
    return (crew_pool *)engine;
}

static inline unsigned crew_running_threads(const crew_pool *pool)
{
    return pool->threads - pool->launching;
}

/* ---- sizing.c: each needs the mutex ---- */

/* Derives the engine's limits, flags and reserve from the counts and the settings. */
void crew_pool_refresh(crew_pool *pool);

/* Starts a worker as a searcher, letting go of the mutex meanwhile. */
crew_status crew_pool_launch(crew_pool *pool);

crew_status crew_pool_staff(crew_engine *engine, bool *must_summon);
bool crew_pool_stretch(crew_engine *engine);

/* Cancels what waits if the pool has no thread. Takes no lock held. */
void crew_pool_abandon_if_stranded(crew_pool *pool);

/* When an idle worker should think about retiring. */
crew_duration crew_pool_patience(const crew_pool *pool);

/* Retires the worker unless that would strand a task. */
bool crew_pool_try_retire(crew_worker *worker);

/* Retires a worker that died or could not start, and replaces it. Takes no lock held. */
void crew_pool_replace(crew_worker *worker);

/* ---- waking.c ---- */

void crew_pool_summon(crew_engine *engine);

/* Has every idle worker look at the settings again. Needs the mutex. */
void crew_pool_rouse_idle(crew_pool *pool);

/* Waits until there may be work. Returns false if the worker has retired instead. */
bool crew_await_work(crew_worker *worker);

/* ---- worker.c ---- */

void crew_worker_main(void *arg);

/* Joins and frees a worker that has retired. Takes NULL. */
void crew_worker_bury(crew_worker *worker);

/* ---- registry.c, inspect.c and alarms.c ---- */

void crew_register_pool(crew_pool *pool);
void crew_unregister_pool(crew_pool *pool);

/* crew_check_kind for the calls of observe.h, which also has workers note when runs start. */
crew_status crew_check_observed_pool(const crew_executor *executor, unsigned rights);

/* Wakes the alarm thread if it is waiting for the pool to stir. Needs the mutex. */
void crew_watch_nudge(crew_pool *pool);
void crew_watch_join(crew_pool *pool);

#endif
