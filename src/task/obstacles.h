/* The graph of which parked thread waits for which, and searches of it. blocked.h acts on them. */
#ifndef CREW_TASK_OBSTACLES_H
#define CREW_TASK_OBSTACLES_H

#include "os/deadline.h"
#include "task/scope.h"

/* How soon to try again for memory, a thread, an offered task or a way out of a knot. */
#define CREW_RETRY_PAUSE (10 * CREW_MILLISECOND)

static inline void crew_pause_before_retry(void)
{
    crew_word never = 0;
    crew_os_park(&never, 0, crew_deadline(CREW_RETRY_PAUSE));
}

typedef enum crew_obstacle {
    CREW_BEHIND_NODE,   /* `node`, which is watched, must end; and `host` too, if that is set */
    CREW_BEHIND_PIECES, /* the parallel pieces of `job` must return */
    CREW_BEHIND_WAKE,   /* the wake function of `run` must return */
    CREW_BEHIND_HOST,   /* all the tasks of `host` must end */
    CREW_BEHIND_BOUND   /* `host` must have room */
} crew_obstacle;

/* What failing a wait with CREW_DEADLOCK would cost, from the most to the least. */
typedef enum crew_failure {
    CREW_CANNOT_FAIL,
    CREW_FAILURE_ABANDONS_TASKS, /* which were to end before a destructor returned */
    CREW_FAILURE_LEAVES_EXECUTOR,
    CREW_FAILURE_CANCELS_TASK, /* a queued one, which any wait above this line does if it can */
    CREW_FAILURE_LEAVES_TASKS, /* which may be using the waiter's stack */
    CREW_FAILURE_LEAVES_FUTURE
} crew_failure;

typedef bool crew_obstacle_test(void *context, crew_node *node);

/* A search goes through no more, as a wait may need millions of tasks and park for each. */
enum { CREW_MOST_OTHER_OBSTACLES = 64 };

typedef struct crew_offer {
    crew_node *node;  /* pinned, or NULL */
    crew_phase phase; /* the one in which the node waits */
    crew_host *lane;  /* retained, or NULL; for a wait that needs all its tasks */
    bool is_cover;
    bool is_for_spare; /* its taker is in no task, so a pause holds it back */
    bool is_to_empty;  /* the lane has been shut down, and its tasks are to be cancelled */
} crew_offer;

static inline bool crew_offer_is_empty(crew_offer offer)
{
    return !offer.node && !offer.lane;
}

typedef struct crew_blocked {
    /* Set by the caller, who zeroes the rest. The thread is woken by setting `woken` in *word. */
    crew_obstacle obstacle;
    crew_node *node;
    crew_host *host;
    const crew_run *run;
    const struct crew_job *job;
    bool (*needs_job)(const struct crew_job *whole, const struct crew_job *job);
    crew_word *word;
    uint32_t woken;
    bool is_reluctant; /* unless it is in a knot, it takes no offer */
    bool is_timed;
    bool needs_all; /* of the tasks that it has watched; else some may be optional or stale */
    crew_failure failure;
    bool has_alternatives; /* it may be woken though `node` stays */
    bool awaits_idleness;  /* of `host`, which not every callback holds up */
    /* If set, whether it still needs what it has listed, and its obstacles pass any test that is
     * given. If it has to look again to tell, it is woken. */
    bool (*confirm)(crew_wait *wait, crew_obstacle_test *test, void *context);
    /* If set, it finds more tasks that the wait needs, and returns how many. */
    size_t (*list_others)(crew_wait *wait, crew_node *others[CREW_MOST_OTHER_OBSTACLES]);
    crew_wait *wait;

    /* To be read after crew_unlist_blocked. */
    crew_offer offer;
    bool may_pass_bound;
    crew_failure must_fail; /* how, unless this is CREW_CANNOT_FAIL */

    /* Private, and under the list's lock. */
    const crew_scope *scope;
    const crew_node *last_deferred;
    crew_link link;
    bool wants_thread, is_turned_away, is_in_cover;
    bool may_hide_a_knot; /* it holds up one that has many holders, and that its end may not wake */
    const crew_host *bottleneck;
    crew_duration spare_expected_until; /* see crew_offer_awaited_task */
    crew_duration looks_again_at;       /* it may be in a knot, if a thread has not come by then */
    struct crew_blocked *next_candidate;
    struct crew_mark {
        uint64_t search;
        struct crew_blocked *next, *found_from;
    } marks[2];
} crew_blocked;

/* Everything below needs the lock, which comes before any other. A thread takes it only on its way
 * to park, and back. */
typedef struct crew_blocked_list {
    crew_static_lock lock;
    crew_link threads;
    size_t wanting;  /* reasons to look for a knot: see count_wants in blocked.c */
    size_t covering; /* those that are in a cover */
    uint64_t searches;
} crew_blocked_list;

extern crew_blocked_list crew_all_blocked;

#define crew_blocked_at(at) crew_container_of(at, crew_blocked, link)

static inline bool crew_is_parked(const crew_blocked *thread)
{
    return !(crew_load(thread->word, relaxed) & thread->woken);
}

static inline bool crew_may_have_many_holders(const crew_blocked *thread)
{
    return thread->obstacle == CREW_BEHIND_PIECES || thread->obstacle == CREW_BEHIND_WAKE ||
           (thread->host && thread->obstacle != CREW_BEHIND_BOUND);
}

#define crew_for_each_parked(thread)                                                               \
    for (crew_blocked * (thread) = crew_next_parked(&crew_all_blocked.threads); (thread);          \
         (thread) = crew_next_parked(&(thread)->link))

static inline crew_blocked *crew_next_parked(const crew_link *link)
{
    while ((link = link->next) != &crew_all_blocked.threads)
        if (crew_is_parked(crew_blocked_at(link)))
            return crew_blocked_at(link);
    return NULL;
}

/* The threads that one thread waits for, in the order found. One search can run inside another, so
 * a thread has a mark for each of two levels. */
typedef struct crew_obstacle_search {
    unsigned level;
    uint64_t number;
    crew_blocked *first, *last;
    crew_blocked *current; /* whose obstacles it is following */
    crew_blocked *closer;  /* one by which it has come back to the first, or NULL */
    bool prefers_nodes;    /* for a wait that has both a host and a node: see crew_add_holders */
    bool stops_at_covers;
    bool has_had_choice;         /* it has followed the host of such a wait */
    bool confirms;               /* a wait may fail by it, so it follows only what is sure */
    const crew_host *bottleneck; /* the latest whose threads it has added */
} crew_obstacle_search;

#define crew_for_each_found(thread, search)                                                        \
    for (crew_blocked * (thread) = (search).first; (thread);                                       \
         (thread) = (thread)->marks[(search).level].next)

static inline bool crew_is_found(const crew_blocked *thread, const crew_obstacle_search *search)
{
    return thread->marks[search->level].search == search->number;
}

/* A search that has found only its first. */
crew_obstacle_search crew_start_search(crew_blocked *first, unsigned level);
void crew_add_to_search(crew_obstacle_search *search, crew_blocked *thread);

/* Adds the threads that are in the middle of its obstacle. Returns false if there are none. */
bool crew_add_holders(crew_obstacle_search *search, const crew_blocked *thread);

/* Adds those that are in the middle of the other tasks that it needs, or did need. */
void crew_add_other_holders(crew_obstacle_search *search, const crew_blocked *thread);

/* Adds the holders of its obstacle, and the others if it is sure to need those too. */
void crew_add_needed_holders(crew_obstacle_search *search, const crew_blocked *thread);

/* For a thread that may have many holders. Unless `for_sure`, any callback of a host may be. */
bool crew_is_in_the_way(const crew_blocked *other, const crew_blocked *thread, bool for_sure);

typedef enum crew_obstacles_to_follow {
    CREW_ALL_OBSTACLES,
    CREW_ONLY_THE_NEEDED /* not into a cover from the task beneath it */
} crew_obstacles_to_follow;

/* Has it look at its wait again. */
void crew_wake_parked(crew_blocked *thread);

/* Whether the helper's wait cannot end before the waiter's does. */
bool crew_is_held_up_by(crew_blocked *helper, const crew_blocked *waiter,
                        crew_obstacles_to_follow which);

/* The host of the queued task or the bound that it waits for, or NULL. The lock of a node keeps its
 * host, so the caller must then call crew_let_go_of_wanted_host. */
crew_host *crew_hold_wanted_host(const crew_blocked *thread);

void crew_let_go_of_wanted_host(const crew_blocked *thread);

#endif
