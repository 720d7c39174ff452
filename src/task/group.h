/* A group's side of its members' lives. Waiting and cancelling are in future/group_calls.c. */
#ifndef CREW_TASK_GROUP_H
#define CREW_TASK_GROUP_H

#include "task/alarm.h"
#include "task/stop_hook.h"

/* A group has no executor, so its deadline is kept by the timers of each family in which it has
 * members, for as long as it does. Under the group's lock. */
typedef struct crew_group_timer {
    struct crew_group_timer *next;
    const crew_family *family;
    uint64_t family_number;
    size_t members;
    crew_duration due; /* on that family's clock */
    crew_origin origin;
    bool is_set;
    crew_alarm_clock alarm; /* counts among the group's users while it is set */
} crew_group_timer;

struct crew_group {
    /* Constant, or nearly so. */
    uint16_t generation;
    bool stops_on_failure;
    crew_duration deadline; /* or CREW_FOREVER */
    /* Cancels every member, and then calls crew_group_stop_using. */
    crew_run_fn *cancel_and_stop_using;
    crew_stop_hook nesting;
    atomic_bool owes_cancel; /* a member has failed, and the next to end cancels the rest */
    atomic_bool cancelled;   /* set under the lock; a member that finds it set does not start */

    /* It guards the rest, but the two atomics may be read without it. */
    _Alignas(CREW_CACHE_LINE) crew_spinlock lock;
    bool has_swept;      /* some cancel has begun to go through the members */
    bool has_held_waits; /* those that help through a future of the group: see held.h */
    unsigned users;      /* the handle, calls in progress, joins, alarms, and the creator's run */
    atomic_size_t size;
    atomic_size_t emptyings; /* how often the last member has left */
    uint64_t arrivals;       /* of members, ever */
    crew_link members;       /* of crew_entry, for cursors */
    crew_link helpers;       /* signalled whenever a member joins, and when the last leaves */
    crew_link waiters;       /* signalled only when the last leaves */
    struct crew_join *join;  /* the newest that has not finished ending, or NULL */
    crew_group_timer *timers;
    crew_outcome outcome;
};

/* For a group that the program has passed. Returns CREW_INVALID or CREW_FORKED. */
static inline crew_status crew_check_group(const crew_group *group)
{
    return !group ? CREW_INVALID : group->generation != crew_os_generation ? CREW_FORKED : CREW_OK;
}

/* A wait is over once the group has been empty, even if it has gained members since. */
static inline bool crew_group_has_emptied(const crew_group *group, size_t emptyings_before)
{
    return crew_load(&group->emptyings, acquire) != emptyings_before; /* pairs with leaving */
}

static inline bool crew_group_is_cancelled(const crew_group *group)
{
    bool is_cancelled = crew_load(&group->cancelled, relaxed);
    if (is_cancelled)
        crew_happens_after(&group->cancelled);
    return is_cancelled;
}

static inline bool crew_is_in_cancelled_group(const crew_node *node)
{
    return crew_node_group(node) && crew_group_is_cancelled(crew_node_group(node));
}

/* Gets what the deadline needs before a member for this host is accepted. Hold no lock. Returns
 * CREW_NO_MEMORY, CREW_NO_THREAD or CREW_SHUT_DOWN. */
crew_status crew_group_prepare(crew_group *group, crew_host *host);

/* These need the member's lock. The first returns false if the group has been cancelled, and so
 * must the task be. The second keeps only the first failure. */
bool crew_group_join(crew_node *node);
void crew_group_note_failure(crew_node *node, const crew_outcome *outcome);

/* Needs the member's lock too. If it returns true, the caller must call the second after unlocking
 * the member, which wakes the waiters or frees the group. */
bool crew_group_leave(crew_node *node);
void crew_group_finish_leaving(crew_group *group);

/* A group is freed when it has neither users nor members. */
void crew_group_start_using(crew_group *group);
void crew_group_stop_using(crew_group *group);
bool crew_group_has_only_one_use(crew_group *group);

#endif
