/* The engine is what every kind of executor has in common: a queue, a bound, counters and a
 * lifecycle. A kind adds only the answer to "who runs the tasks?". docs/architecture.md follows a
 * task through it.
 *
 * The queue is an array of shards, each a fifo under its own spinlock:
 *
 *     high | homes ... | inboxes ... | low
 *
 * A thread that runs tasks has a home, where its own submits go. Any other thread always submits
 * to the same inbox. Runners move tiny tasks home in batches, and may take from any shard. Tasks of
 * high and low priority have one shard each. A lock-free queue would save nothing here: a push or
 * a pop costs one atomic operation either way, and under the lock that same operation also covers
 * the bound, the counters and the handshake with sleepers.
 *
 * Everything rare happens under one mutex, which comes before any shard's lock. A lane's mutex
 * comes before its parent's. The program is never called under either.
 *
 *     RUNNING --shutdown--> DRAINING --no work left--> finishing --no threads left--> TERMINATED
 *        +-----shutdown_now----+--> STOPPING ------------^
 */
#ifndef CREW_POOL_ENGINE_H
#define CREW_POOL_ENGINE_H

#include <crew/view.h>

#include "pool/shard.h"
#include "timer/agenda.h"

typedef struct crew_engine crew_engine;

enum { CREW_ALL_RIGHTS = CREW_MAY_SHUT_DOWN * 2 - 1 };

/* An engine's own handle, or a view of it. */
struct crew_executor {
    crew_engine *engine;
    uint16_t generation;
    uint8_t rights;
    bool is_borrowed; /* a view that the library lends for the length of a callback */
};

/* Flags that hot paths test, each set under the mutex. Whoever sets one and then reads the shards
 * does so by the handshake of crew_await_unlock. */
enum {
    CREW_PAUSED = 1 << 0,
    CREW_HALTED = 1 << 1,  /* shutdown_now is taking the queue */
    CREW_SURPLUS = 1 << 2, /* there are too many threads: whoever sees this leaves */
    CREW_GATE_SHUT = CREW_PAUSED | CREW_HALTED | CREW_SURPLUS, /* runners take nothing */

    CREW_ROOM_WANTED = 1 << 3, /* whoever frees a place calls crew_offer_room */
    CREW_WATCHED = 1 << 4,     /* whoever may have settled the last task calls crew_review */
    CREW_ORDERED = 1 << 5,     /* all submits go to the first inbox; implies the next */
    CREW_ONE_HOME = 1 << 6,    /* runners share the first, so that the oldest task can be found */
    CREW_SHUT = 1 << 7,        /* the state is past CREW_RUNNING */
    CREW_CLOSING = 1 << 8,     /* crew_destroy has begun: only the work inside may add more */

    CREW_MEASURING = 1 << 9,
    CREW_TRACING = 1 << 10,
    CREW_HAS_RUN_HOOKS = 1 << 11,
    CREW_HAS_BEEN_FULL = 1 << 12 /* only a hint */
};

/* `coverage` is zero exactly when a new task needs someone to be summoned for it. A searcher that
 * has yet to wake may be counted as CREW_WAKING, which asks the next push to summon one more. */
enum { CREW_WAKING = 1, CREW_NO_RESERVE = 2, CREW_SEARCHER = 4 };

/* Each function but `summon` and `adapt` may be NULL. */
typedef struct crew_kind {
    /* Sends a runner for the waiting tasks, if there is one to send. Called with no lock held. */
    void (*summon)(crew_engine *engine);

    /* A task was refused for want of memory. Called with no lock held. */
    void (*notice_starving)(crew_engine *engine);

    /* These need the mutex, and may let go of it for a while. */
    /* Called while `understaffed`. If it succeeds, a task queued before unlocking will be run.
     * To have `summon` called afterwards, it sets *must_summon and retains the engine. */
    crew_status (*staff)(crew_engine *engine, bool *must_summon);
    /* Tries to raise soft_limit. */
    bool (*stretch)(crew_engine *engine);
    /* Runs waiting tasks on a thread that is waiting for them. Returns false if it could not. */
    bool (*assist)(crew_engine *engine);

    /* These need the mutex, and keep it. */
    /* The state, the pause or `finishing` has changed. */
    void (*adapt)(crew_engine *engine);
    void (*count_threads)(crew_engine *engine, crew_stats *stats);

    /* For crew_destroy, once it has terminated. */
    void (*join)(crew_engine *engine);
    /* Frees what the kind has allocated, when the last view of it has gone. */
    void (*dispose)(crew_engine *engine);
} crew_kind;

struct crew_engine {
    /* Constant, or nearly so. */
    crew_executor handle;
    const crew_kind *kind;
    crew_shard *shards;
    uint16_t homes, inboxes; /* the latter a power of two */
    _Atomic uint32_t flags;
    atomic_uint sample_shift; /* while measuring, one task in 1 << this is timed */
    atomic_uint width;        /* how many threads a parallel call may use; 0 for the caller alone */
    atomic_bool has_room_for_timers;
    crew_host host;
    const char *name;

    /* Written as runners come and go. */
    _Alignas(CREW_CACHE_LINE) _Atomic uint32_t coverage;
    _Atomic size_t references;
    /* For parallel calls: see compose/job.c. */
    crew_spinlock jobs_lock;
    atomic_uint invitations;  /* their errands that are still queued */
    crew_link uninvited_jobs; /* which wanted to send one when there were too many */

    /* When a runner last ran out of a stream of tiny tasks. No push reads this line. */
    _Alignas(CREW_CACHE_LINE) _Atomic crew_duration caught_up_at;

    /* Written by parallel calls, by submits that find it full, and by rare endings. */
    _Alignas(CREW_CACHE_LINE) _Atomic uint64_t full_while_freed; /* see admission.c */
    _Atomic uint64_t rejected, died, expired;
    _Atomic(struct crew_job *) spare_job; /* the latest, kept for the next call */
    atomic_bool hands_off; /* nothing in the queue counts as waiting, so nothing may be evicted */

    /* Written under the mutex, while the version is odd. */
    atomic_uint overflow_version;
    _Atomic(crew_overflow) overflow;
    _Atomic(crew_overflow_fn *) overflow_handler;
    _Atomic(void *) overflow_context;

    crew_mutex mutex; /* guards the rest, but for the agenda */
    crew_state state;
    unsigned steps_taken; /* of stopping, as its lanes are to inherit them */
    bool destroying;      /* crew_destroy was called on this very engine */
    bool gave_up_on_continuations;
    bool finishing;   /* no work is left, and none can come */
    bool terminating; /* the terminated hook has been called */

    /* The kind keeps these up to date. */
    unsigned occupants; /* threads that termination waits for */
    bool understaffed;  /* submits must go through `staff` */
    bool unstaffed;     /* nobody will run what is queued, and nobody is on the way */
    size_t soft_limit;  /* more places than this call for `stretch` */
    size_t hard_limit;  /* at this many it is full */

    uint64_t granted;            /* places ever handed out, as credit or directly */
    uint64_t freed_at_long_lead; /* see judge_lead */
    bool credit_is_out;
    const crew_shard *latest_borrower;
    crew_link room_waiters;

    unsigned watchers; /* threads that await `changes` */
    unsigned idle_moments;
    crew_word changes;

    crew_link children;    /* lanes that have not terminated */
    crew_link among_lanes; /* these two are under the parent's mutex */
    unsigned inherited_steps;

    crew_agenda agenda;
};

/* What an executor that is not a lane keeps for itself and its lanes. */
typedef struct crew_estate {
    crew_hooks hooks;
    crew_spawner spawner;
    crew_ticker ticker;
} crew_estate;

typedef struct crew_blueprint {
    const crew_kind *kind;
    size_t size; /* of the kind's struct, which starts with the engine */
    uint16_t homes, inboxes;
    const char *name;
} crew_blueprint;

/* Makes a running, unbounded engine with one reference, or returns NULL. The rest of the kind's
 * struct is zeroed. crew_engine_settle_in must follow, unless it is to be a lane. */
crew_engine *crew_engine_create(const crew_blueprint *blueprint);

/* Uses the hooks and the thread settings of config. */
void crew_engine_settle_in(crew_engine *engine, crew_estate *estate, const crew_config *config);

static inline void crew_engine_retain(crew_engine *engine)
{
    crew_fetch_add(&engine->references, 1, relaxed);
}

void crew_engine_release(crew_engine *engine);

static inline crew_engine *crew_engine_of(const crew_host *host)
{
    return crew_container_of(host, crew_engine, host);
}

static inline crew_status crew_check_handle(const crew_executor *executor, unsigned rights)
{
    if (crew_unlikely(!executor))
        return CREW_INVALID;
    if (crew_unlikely(executor->generation != crew_os_generation))
        return CREW_FORKED;
    return crew_likely((executor->rights & rights) == rights) ? CREW_OK : CREW_DENIED;
}

/* crew_check_handle for a call that only one kind supports. */
static inline crew_status crew_check_kind(const crew_executor *executor, unsigned rights,
                                          const crew_kind *kind)
{
    crew_status status = crew_check_handle(executor, rights);
    return status == CREW_OK && executor->engine->kind != kind ? CREW_UNSUPPORTED : status;
}

static inline uint32_t crew_flags(const crew_engine *engine)
{
    return crew_load(&engine->flags, seq_cst);
}

/* Needs the mutex. */
static inline void crew_set_flags(crew_engine *engine, uint32_t flags, bool on)
{
    uint32_t old = crew_load(&engine->flags, relaxed);
    if ((old & flags) != (on ? flags : 0))
        crew_store(&engine->flags, on ? old | flags : old & ~flags, seq_cst);
}

/* ---- The layout of the shards ---- */

static inline crew_shard *crew_high_shard(const crew_engine *engine)
{
    return engine->shards;
}

static inline crew_shard *crew_first_home(const crew_engine *engine)
{
    return engine->shards + 1;
}

static inline crew_shard *crew_first_inbox(const crew_engine *engine)
{
    return crew_first_home(engine) + engine->homes;
}

static inline crew_shard *crew_low_shard(const crew_engine *engine)
{
    return crew_first_inbox(engine) + engine->inboxes;
}

static inline crew_priority crew_priority_of_shard(const crew_engine *engine,
                                                   const crew_shard *shard)
{
    return shard == crew_high_shard(engine)  ? CREW_PRIORITY_HIGH
           : shard == crew_low_shard(engine) ? CREW_PRIORITY_LOW
                                             : CREW_PRIORITY_NORMAL;
}

#define crew_for_each_shard(shard, engine)                                                         \
    for (crew_shard * (shard) = (engine)->shards, *last_ = crew_low_shard(engine);                 \
         (shard) <= last_; (shard)++)

#endif
