/* One task on its way in, and what is done with it once it has been accepted. */
#ifndef CREW_EXECUTOR_DISPATCH_H
#define CREW_EXECUTOR_DISPATCH_H

#include "executor/admission.h"
#include "executor/enqueue.h"
#include "task/end.h"
#include "task/group.h"

typedef enum crew_route {
    CREW_TO_QUEUE,
    CREW_TO_TIMERS,
    CREW_TO_PREVIOUS, /* it follows a future */
    CREW_TO_CALLER,
    CREW_TO_DISCARD,
    CREW_TO_CANCEL
} crew_route;

typedef struct crew_submission {
    crew_push push;
    crew_executor *given; /* the program's handle */
    const crew_task *task;
    crew_future **future; /* the program's, or NULL */
    crew_node *previous;  /* of a continuation */
    bool is_sampled;
    crew_node *node; /* locked; NULL while a slot can hold the whole task */
} crew_submission;

/* The time from which its start_within counts. The clock is read only if it has one. */
static inline crew_duration crew_due_time_of(const crew_submission *submission)
{
    return submission->task->start_within > 0
               ? crew_timers_now(crew_timers_of(submission->node->host))
               : CREW_FOREVER;
}

/* Private. */
void crew_dispatch_unqueued(crew_submission *submission, crew_route route);
void crew_capture_and_dispatch(crew_submission *submission, crew_route route);

/* Sends an accepted task along its route, and unlocks its node. Whoever pops the slot waits for
 * that lock, so the task cannot start before it has joined its group. */
CREW_IN_LINE void crew_dispatch(crew_submission *submission, crew_route route)
{
    crew_node *node = submission->node;
    crew_executor *executor = submission->push.executor;
    if (crew_unlikely(submission->push.only_places)) {
        crew_capture_and_dispatch(submission, route);
        return;
    }
    crew_assert(node || route == CREW_TO_QUEUE);
    if (node) {
        crew_happens_before(node);
        if (route == CREW_TO_QUEUE)
            crew_mark_queued(node, submission->is_sampled, crew_due_time_of(submission));
        if (submission->task->group && !crew_group_join(node))
            route = CREW_TO_CANCEL;
        if (crew_unlikely(route != CREW_TO_QUEUE)) {
            crew_dispatch_unqueued(submission, route);
            return;
        }
        crew_node_unlock(node);
    }
    if (submission->push.must_wake)
        crew_wake_and_release(executor);
}

/* Counts a refusal, takes back the task's node and future if it has them, and returns status. */
crew_status crew_refuse(crew_submission *submission, crew_status status);

/* Queues the task if status is CREW_OK. Returns status. */
crew_status crew_dispatch_if_admitted(crew_submission *submission, crew_status status);

/* Accepts a task that takes no place, and dispatches it. Returns CREW_SHUT_DOWN. */
crew_status crew_accept_and_dispatch(crew_submission *submission, crew_route route);

/* How many of this thread's submits are running their own tasks. */
unsigned crew_caller_runs_depth(void);

#endif
