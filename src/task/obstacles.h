/* The graph of which parked thread waits for which, and searches of it. blocked.h acts on them. */
#ifndef CREW_TASK_OBSTACLES_H
#define CREW_TASK_OBSTACLES_H

#include "task/scope.h"

typedef enum crew_obstacle {
    CREW_BEHIND_NODE,   /* `node`, which is watched, must end; and `host` too, if that is set */
    CREW_BEHIND_PIECES, /* the parallel pieces of `job` must return */
    CREW_BEHIND_HOST,   /* all the tasks of `host` must end */
    CREW_BEHIND_BOUND   /* `host` must have room */
} crew_obstacle;

/* Whether a wait can return CREW_DEADLOCK to break a circle, the most willing last. */
typedef enum crew_failure { CREW_MUST_NOT_FAIL, CREW_MAY_FAIL_LAST, CREW_MAY_FAIL } crew_failure;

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
    const struct crew_job *job;
    bool (*needs_job)(const struct crew_job *whole, const struct crew_job *job);
    crew_word *word;
    uint32_t woken;
    bool is_reluctant;     /* unless it is in a knot, it takes no offer */
    bool has_alternatives; /* it may be woken though its obstacle stays */
    bool is_timed;
    bool may_be_stale; /* it may no longer need its obstacle, and would check rather than fail */
    crew_failure failure;
    /* If set, it finds more tasks that the wait needs, and returns how many. */
    size_t (*list_others)(crew_wait *wait, crew_node *others[CREW_MOST_OTHER_OBSTACLES]);
    crew_wait *wait;

    /* To be read after crew_unlist_blocked. */
    crew_offer offer;
    bool may_pass_bound, must_fail;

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
        struct crew_blocked *next;
    } marks[2];
} crew_blocked;

/* Everything below needs the lock, which comes before any other. A thread takes it only on its way
 * to park, and back. */
typedef struct crew_blocked_list {
    crew_static_lock lock;
    crew_link threads;
    size_t wanting;  /* those behind a queued task, a lane or a bound, or in a shutdown */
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
    return thread->obstacle == CREW_BEHIND_PIECES ||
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
    bool is_circle;     /* it has come back to the first */
    bool prefers_nodes; /* for a wait that has both a host and a node: see crew_add_holders */
    bool stops_at_covers;
    bool has_had_choice; /* it has followed the host of such a wait */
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

/* Adds those that are in the middle of the other tasks that it needs. */
void crew_add_other_holders(crew_obstacle_search *search, const crew_blocked *thread);

typedef enum crew_obstacles_to_follow {
    CREW_THE_ONE_LISTED,
    CREW_THE_OTHERS_TOO,
    CREW_ONLY_THE_NEEDED /* the others too, but not into a cover from the task beneath it */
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
