/* From a program's crew_task to an accepted task. */
#ifndef CREW_POOL_SUBMIT_H
#define CREW_POOL_SUBMIT_H

#include "pool/admission.h"

/* A `wait` that leaves a full engine to its overflow policy. Any other is a deadline for room. */
#define CREW_BY_POLICY INT64_C(-1)

/* One task on its way in. */
typedef struct crew_submission {
    crew_request request;
    crew_executor *executor;
    const crew_task *task;
    bool is_sampled;
    crew_node *node; /* locked; NULL while a slot can hold the whole task */
    enum { CREW_TO_QUEUE, CREW_TO_AGENDA, CREW_TO_CALLER, CREW_TO_DISCARD, CREW_TO_CANCEL } route;
} crew_submission;

/* Whether a slot can hold the whole task. Its shard says what its priority is. */
static inline bool crew_task_is_bare(const crew_task *task)
{
    uintptr_t pointers = (uintptr_t)task->call | (uintptr_t)task->done | (uintptr_t)task->name |
                         (uintptr_t)task->group;
    crew_duration times = task->start_within | task->time_limit | task->delay | task->period;
    return task->run && !pointers && !times && !(task->retries | task->repeat);
}

static inline bool crew_task_needs_ticker(const crew_task *task)
{
    return task->delay > 0 || (task->period | task->start_within | task->time_limit);
}

/* Private. */
const crew_task *crew_import_other_task(const void *theirs, size_t size, crew_task *ours);
crew_status crew_prepare_unusual_submission(crew_executor *executor, const crew_task *task);

/* Returns `theirs` if it has this library's layout, else a copy in *ours, or NULL if it is bad. */
static inline const crew_task *crew_import_task(const void *theirs, size_t size, crew_task *ours)
{
    const crew_task *task =
        crew_likely(size == sizeof *ours) ? theirs : crew_import_other_task(theirs, size, ours);
    bool is_valid = task && !task->run != !task->call && task->priority >= CREW_PRIORITY_LOW &&
                    task->priority <= CREW_PRIORITY_HIGH &&
                    (unsigned)task->repeat <= CREW_FIXED_DELAY &&
                    (task->period | task->start_within | task->time_limit) >= 0;
    return is_valid ? task : NULL;
}

/* Submits a task that crew_import_task has passed. */
crew_status crew_submit_imported(crew_executor *executor, const crew_task *task, crew_duration wait,
                                 crew_future **future);

/* Checks the handles and rights, and sets up what timers need. */
static inline crew_status crew_prepare_submission(crew_executor *executor, const crew_task *task)
{
    if (task->group || crew_task_needs_ticker(task))
        return crew_prepare_unusual_submission(executor, task);
    return crew_check_handle(executor, CREW_MAY_SUBMIT);
}

/* Whether crew_destroy has closed the agenda to all but the work that it is waiting for. */
static inline bool crew_agenda_is_closed(const crew_engine *engine)
{
    return crew_unlikely(crew_flags(engine) & CREW_CLOSING) && !crew_is_inside_estate(engine);
}

/* Counts a refusal, frees the node if there is one, and returns status. */
crew_status crew_refuse(crew_engine *engine, crew_node *node, crew_status status);

/* If status is CREW_OK, sends the task along its route and unlocks its node. Returns status. */
crew_status crew_dispatch_if_admitted(crew_submission *submission, crew_status status);

/* Needs the mutex. */
void crew_set_overflow_policy(crew_engine *engine, const crew_config *config);

/* Applies the overflow policy to a task that found the engine full, and dispatches it unless it is
 * refused. */
crew_status crew_overflow_submission(crew_submission *submission);

#endif
