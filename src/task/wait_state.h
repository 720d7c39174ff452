/* The state of one wait, which wait.c, watch.c, help.c and held.c share. See wait.h. */
#ifndef CREW_TASK_WAIT_STATE_H
#define CREW_TASK_WAIT_STATE_H

#include "task/blocked.h"
#include "task/inputs.h"
#include "task/waiter.h"

typedef struct crew_wait_ops {
    bool (*is_over)(crew_wait *wait);
    /* Does one piece of work, such as a call of crew_wait_need. Returns false if there is none. */
    bool (*advance)(crew_wait *wait);
    /* From now on, has `waiter` signalled whenever either answer may have become true. */
    void (*subscribe)(crew_wait *wait);
    /* Undoes whatever the others have done. It is called even if the thread is dying. */
    void (*finish)(crew_wait *wait);
    bool is_cheap_to_poll; /* is_over only reads, so the spin can come before subscribing */
} crew_wait_ops;

/* Private. */
typedef struct crew_watch {
    crew_listener listener;
    crew_wait *wait;
    crew_node *node;
    crew_link link; /* this and the next are under the wait's lock */
    bool has_changed;
    bool is_optional;      /* the wait has come to it only through a crew_future_any */
    bool is_of_a_link;     /* the node was waiting for others, which the wait has then needed too */
    atomic_bool is_silent; /* the waiter can do nothing about the node, so no change wakes it */
    unsigned pauses;       /* how often the waiter has left the node to a free thread */
    crew_origin origin;
    crew_inputs inputs; /* of a join: how far the waiter has come in needing them */
} crew_watch;

struct crew_wait {
    /* Set by the caller, who zeroes the rest. */
    const crew_wait_ops *ops;
    crew_duration deadline;
    bool helps;
    bool outlasts_tasks; /* even after its deadline it awaits those that are running */
    bool heeds_pause;    /* of the executor that its thread serves */
    crew_failure failure;
    bool is_reluctant;       /* it leaves a task to a free thread if there is one */
    crew_parking parking;    /* its cause and object */
    crew_host *awaited_host; /* if it waits for all the tasks of one */
    bool awaits_idleness;    /* of that one, and not its end */

    /* For the ops. */
    crew_waiter waiter;
    const crew_scope *scope;
    bool is_subscribed;
    bool starts_over; /* `advance` must name the needed nodes from the first, and clear this */

    /* Private. */
    bool has_missed_a_node; /* it had no memory for a watch, since it last started over */
    bool has_ever_missed;
    bool has_alternatives; /* it has met a crew_future_any, so a node may not be needed after all */
    bool has_lost_a_link;  /* to a cancel, so what that followed may not be needed either */
    bool sees_every_input; /* it has checked, and only its obstacles could end it */
    bool must_check;       /* it must start over before any wait fails; set while it is listed */
    unsigned fresh_starts; /* after a miss */
    size_t watch_count;
    bool is_listed; /* among the held waits */
    atomic_bool must_retry;
    crew_duration retry_at;
    crew_link among_held_waits;
    crew_spinlock lock;  /* guards the lists, which hold every watch between them */
    crew_link changed;   /* to be looked at */
    crew_link held;      /* to be looked at when the wait retries */
    crew_link obstacles; /* their nodes are running, or queued where the waiter may not help */
    crew_link quiet;     /* all the others */
    crew_status status;  /* it is over once this is not CREW_OK */
    crew_watch reserve;  /* for the head of one chain if memory runs out; free if it has no node */
};

/* Whether others may run what it needs, and it what they need: see blocked.h. After a mere timeout
 * a waiter goes on without the task, which must not then be holding up whoever waits for it. */
static inline bool crew_wait_is_for_good(const crew_wait *wait)
{
    return wait->helps && (wait->deadline == CREW_FOREVER || wait->outlasts_tasks);
}

#endif
