/* The pool: an executor with threads of its own.
 *
 * A worker is counted in `threads` from the decision to start it until the decision to retire it,
 * and among the executor's occupants until its thread_stop hook has returned. Until its thread is
 * known to exist it is also `launching`, and no task is accepted on the strength of it.
 *
 * An adaptive pool also has a limit on the workers that are awake. It wakes or starts none at the
 * limit, and above it they are surplus, and go to sleep between tasks. See controller.h.
 */
#ifndef CREW_POOL_POOL_H
#define CREW_POOL_POOL_H

#include "executor/runner.h"
#include "executor/totals.h"
#include "os/spin.h"
#include "pool/controller.h"

enum {
    CREW_MOST_LOCAL_QUEUES = CREW_MOST_SHARDS - CREW_FIRST_INDEXED_SHARD - CREW_SUBMITTER_NUMBERS
};

/* After this many thread_start hooks have failed, threads are replaced only after a pause. */
enum { CREW_MOST_FAILURES_IN_A_ROW = 3 };

/* What a sleeping worker has been told. */
enum { CREW_SLEEP_ON, CREW_RECONSIDER, CREW_SEARCH };

typedef struct crew_pool crew_pool;

/* Any thread of the pool that the next to exit, or crew_destroy, must join and free. */
typedef struct crew_pool_thread {
    crew_pool *pool;
    void *handle;
    crew_word launched; /* set once `handle` is, and the thread is no longer launching */
} crew_pool_thread;

/* What the supervisor has seen of a worker. Only it writes these. See survey.c. */
typedef struct crew_sighting {
    uint64_t run;
    unsigned blocks_declared;
    crew_duration since; /* when either of those last moved */
    crew_os_thread_state state;
    bool is_being_read; /* so the worker must not exit */
    struct crew_worker *next_in_sample;
} crew_sighting;

typedef struct crew_worker {
    crew_pool_thread thread;
    unsigned number;
    unsigned local_queue;
    crew_word order; /* written under the mutex */
    crew_link among_sleepers;

    /* Under the mutex. */
    crew_link among_workers;
    unsigned *counted_in;     /* a field of the pool's `declared`, or NULL */
    unsigned blocks_declared; /* moves as each begins and ends, so it is odd during one */
    crew_sighting sighting;
    _Atomic uint8_t *lock_sleeps; /* its thread's crew_lock_sleeps; constant once it is listed */

    /* For its own thread. */
    crew_runner runner;
    crew_spin_history spins;
    crew_blocked_counts nested_blocks;
    enum { CREW_PREPARING, CREW_WORKING, CREW_RETIRED } stage;
    bool is_prepared; /* thread_start has succeeded, so thread_stop must follow */
} crew_worker;

typedef struct crew_supervisor {
    enum { CREW_ABSENT, CREW_RESTING, CREW_WATCHING } stage;
    crew_word alerts;
    crew_word surveys; /* moves at the end of one that `is_awaited` */
    bool is_awaited;
} crew_supervisor;

/* Something that the layer above has attached to a pool, for the rest of its life. */
typedef struct crew_pool_listener {
    void (*on_change)(crew_pool *pool);  /* of its workers or its state, under the mutex */
    void (*on_destroy)(crew_pool *pool); /* once it has terminated */
} crew_pool_listener;

/* Under the executor's mutex, unless a part has a lock of its own. */
struct crew_pool {
    crew_executor executor;
    crew_family family;
    crew_config config;
    unsigned cpus;
    crew_run_fn *worker_main; /* crew_worker_main, so that sizing.c need not depend on worker.c */

    unsigned threads, launching;
    unsigned preparing; /* in their thread_start hook */
    unsigned largest_threads, threads_ever;
    unsigned failures_in_a_row; /* of thread_start */
    uint64_t thread_failures;
    bool lacks_replacement; /* for a worker that died while tasks waited */
    bool has_retry_thread;  /* see shortage.c */
    crew_word launches;     /* moves when a launch ends, either way, or the state changes */
    unsigned launch_waiters;

    crew_link sleepers; /* the most recently idle first */
    unsigned sleeper_count;
    crew_pool_thread *last_to_exit;
    uint16_t workers_per_queue[CREW_MOST_LOCAL_QUEUES];

    crew_link workers; /* those past their thread_start, the longest unread first */
    crew_blocked_counts declared;
    crew_controller controller;
    crew_supervisor supervisor;
    crew_offer spares_offer;      /* see spare.c */
    atomic_uint limit_with_spare; /* 0 unless there is one; may be read without the mutex */

    crew_pool_listener *listener; /* or NULL; freed with the pool */
    crew_totals totals;
    crew_link among_pools; /* under the registry's lock */

    _Alignas(CREW_CACHE_LINE) atomic_bool has_spinner; /* these need no lock */
    atomic_bool expects_work;
    _Atomic crew_duration missed_work, missed_until; /* see crew_has_missed_enough_help */

    _Alignas(CREW_CACHE_LINE) crew_observer observer;
};

extern const crew_kind crew_pool_kind;

static inline crew_pool *crew_pool_of(const crew_executor *executor)
{
    return (crew_pool *)executor;
}

static inline unsigned crew_running_threads(const crew_pool *pool)
{
    return pool->threads - pool->launching;
}

static inline unsigned crew_awake_threads(const crew_pool *pool)
{
    return pool->threads - pool->sleeper_count;
}

/* How many workers may be awake, whatever max_threads says. */
static inline unsigned crew_awake_limit(const crew_pool *pool)
{
    if (!(crew_flags(&pool->executor) & CREW_ADAPTIVE))
        return UINT_MAX;
    unsigned limit =
        crew_controller_limit(&pool->controller, pool->config.parallelism, pool->declared);
    unsigned with_spare = crew_load(&pool->limit_with_spare, relaxed);
    return crew_max(limit, with_spare);
}

static inline bool crew_pool_needs_supervisor(const crew_pool *pool)
{
    return (crew_flags(&pool->executor) & (CREW_ADAPTIVE | CREW_FINISHING)) == CREW_ADAPTIVE &&
           pool->threads > 0;
}

/* ---- registry.c ---- */

/* For a named lane. Pools and lanes share the sequence. */
uint64_t crew_take_id(void);

void crew_register_pool(crew_pool *pool);
void crew_unregister_pool(crew_pool *pool);

/* Calls visit, with no lock held, for each pool that exists now, oldest first. */
void crew_for_each_pool(void (*visit)(void *context, crew_pool *pool), void *context);

/* ---- sizing.c: each needs the mutex, and all but the first two let go of it meanwhile ---- */

/* Derives the executor's limits and flags from the counts and the settings. */
void crew_pool_refresh(crew_pool *pool);

/* Has every sleeping worker look at the settings again. */
void crew_pool_signal_sleepers(crew_pool *pool);

/* Starts a worker as a searcher. */
crew_status crew_pool_launch(crew_pool *pool);

/* Starts workers while more than `threads + queue_capacity - spare` places are held. */
crew_status crew_pool_launch_while_full(crew_pool *pool, size_t spare);

/* Waits for `launches` to move. Returns false at the deadline. */
bool crew_pool_await_launch(crew_pool *pool, crew_duration deadline);

crew_status crew_pool_ensure_thread(crew_executor *executor);
crew_status crew_pool_grow(crew_executor *executor);

/* These keep the mutex. The first says how long an idle worker waits before it tries the second,
 * which retires it unless that would strand a task. */
crew_duration crew_pool_idle_timeout(crew_pool *pool);
bool crew_pool_try_retire(crew_worker *worker);
void crew_pool_retire(crew_worker *worker);

/* ---- threads.c ---- */

/* Calls body(pool) on a new thread that is no worker. It needs the mutex, and lets go of it
 * meanwhile. After a failure, call crew_terminate_if_vacant. */
bool crew_pool_start_service(crew_pool *pool, const char *name_suffix, size_t stack_size,
                             crew_run_fn *body);

/* The first and the last call of each of the pool's threads. */
void crew_pool_thread_begin(crew_pool_thread *thread, const char *name_suffix);
void crew_pool_thread_end(void *thread);

/* Joins and frees a thread that has ended. Takes NULL. */
void crew_pool_thread_join(crew_pool_thread *thread);

/* ---- shortage.c ---- */

/* A worker could not be started for tasks that wait. Hold no lock. */
void crew_pool_handle_shortage(crew_pool *pool);

/* ---- survey.c ---- */

/* For the worker's own thread, with no lock held. */
void crew_survey_add_worker(crew_worker *worker);
void crew_survey_remove_worker(crew_worker *worker);

/* Given `now` and `parallelism`, fills in what can be seen of the workers. It needs the mutex, and
 * lets go of it meanwhile. */
void crew_pool_survey(crew_pool *pool, crew_observation *sight);

/* ---- spare.c ---- */

/* For the supervisor. Each needs the mutex, and may let go of it meanwhile. The first returns false
 * if no task is awaited. */
bool crew_pool_send_spare(crew_pool *pool);
void crew_pool_recall_spare(crew_pool *pool);

/* For a worker that is about to search. It runs the awaited task, if a spare has been sent. */
void crew_work_as_spare(crew_worker *worker);

/* ---- supervisor.c ---- */

/* Tasks wait at the limit, unwatched. It needs the mutex, and may let go of it meanwhile. */
crew_status crew_pool_alert_supervisor(crew_pool *pool);

/* ---- blocking.c ---- */

/* crew_activity.on_blocking. */
void crew_worker_note_blocking(crew_activity *activity, bool is_for_a_thread, bool begins);

/* ---- waking.c ---- */

void crew_pool_wake(crew_executor *executor);

/* Parallel calls tend to come in a row, and each waits for its helpers to wake. So after one, the
 * next worker of the executor's pool to fall idle spins for as long as that would take. */
void crew_pool_expect_work(crew_executor *executor);

/* Waits until there may be work. Returns false if the worker has retired instead. */
bool crew_await_work(crew_worker *worker);

/* ---- worker.c ---- */

void crew_worker_main(void *arg);

#endif
