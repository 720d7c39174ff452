#include "executor/submit.h"

#include "executor/overflow.h"
#include "executor/room.h"
#include "os/sized.h"
#include "task/new_node.h"
#include "task/rank.h"

static inline const char *find_task_problem(const crew_task *task)
{
    if (!task->run == !task->call)
        return "exactly one of run and call must be set.";
    if (task->priority < CREW_PRIORITY_LOW || task->priority > CREW_PRIORITY_HIGH)
        return "priority must be one of the CREW_PRIORITY values.";
    if ((unsigned)task->repeat > CREW_FIXED_DELAY)
        return "repeat must be one of the crew_repeat values.";
    if (crew_likely(!(task->period | task->start_within | task->time_limit | task->backoff |
                      task->backoff_limit)))
        return NULL;
    return task->period < 0         ? "period must not be negative."
           : task->start_within < 0 ? "start_within must not be negative."
           : task->time_limit < 0   ? "time_limit must not be negative."
           : task->backoff < 0      ? "backoff must not be negative."
           : task->backoff_limit != 0 && task->backoff_limit < task->backoff
               ? "backoff_limit must be 0, or at least backoff."
           : task->backoff_limit != 0 && task->backoff == 0 ? "backoff_limit needs a backoff."
                                                            : NULL;
}

const char *crew_task_problem_sized(const crew_task *task, size_t size)
{
    crew_task ours;
    if (!task)
        return "task must not be NULL.";
    if (!crew_import_sized(&ours, sizeof ours, task, size))
        return "task sets a field that this version of the library does not have.";
    return find_task_problem(&ours);
}

const crew_task *crew_import_task(const void *theirs, size_t size, crew_task *ours)
{
    const crew_task *task = theirs;
    if (crew_unlikely(size != sizeof *ours))
        task = theirs && crew_import_sized(ours, sizeof *ours, theirs, size) ? ours : NULL;
    return task && !find_task_problem(task) ? task : NULL;
}

static bool is_timer(const crew_task *task)
{
    return task->delay > 0 || task->period > 0;
}

/* Checks the handles and rights, and makes what the task needs: the timer thread, and a node. */
CREW_IN_LINE crew_status prepare_submission(crew_submission *submission, crew_shape shape,
                                            crew_future **future)
{
    const crew_task *task = submission->task;
    crew_executor *executor;
    crew_status status = crew_resolve(
        submission->given, is_timer(task) ? CREW_MAY_SCHEDULE : CREW_MAY_SUBMIT, &executor);
    if (crew_unlikely(status != CREW_OK))
        return status;
    if (task->group && task->group->generation != crew_os_generation)
        return CREW_FORKED;
    submission->push = (crew_push){executor, .slot = {task->run, task->arg}};
    submission->node = NULL;
    submission->future = future;
    bool has_deadline = task->group && task->group->deadline != CREW_FOREVER;
    if (has_deadline ||
        (crew_task_has_times(task) && !crew_timers_are_ready(crew_timers_of(&executor->host)))) {
        status = crew_refuses_new_tasks(executor) ? CREW_SHUT_DOWN
                 : has_deadline                   ? crew_group_prepare(task->group, &executor->host)
                                : crew_timers_start(crew_timers_of(&executor->host));
        if (status != CREW_OK)
            return crew_refuse(submission, status);
    }
    submission->is_sampled = crew_draw_sample(executor);
    /* A captured task is queued after it is accepted. Only a long node can be, without memory. */
    submission->push.only_places = crew_load(&executor->flags, relaxed) & CREW_CAPTURES;
    if (shape == CREW_PLAIN && submission->push.only_places)
        shape = CREW_TIMED;
    if (shape == CREW_PLAIN && !future && !submission->is_sampled && crew_task_is_bare(task))
        return CREW_OK;
    crew_node *node = submission->node = crew_node_create(task, &executor->host, shape);
    if (crew_unlikely(!node))
        return crew_refuse(submission, CREW_NO_MEMORY);
    submission->push.slot = crew_slot_of_node(node);
    if (future || task->group)
        crew_assign_rank(node);
    if (future) {
        crew_node_change(node, 0, CREW_HELD_BY_USER);
        *future = node;
    }
    return CREW_OK;
}

/* Everything but a push on credit. It dispatches the task unless that is refused. */
CREW_OUT_OF_LINE static crew_status admit_slowly(crew_submission *submission, crew_duration if_full)
{
    const crew_task *task = submission->task;
    if (is_timer(task))
        return crew_accept_and_dispatch(submission, CREW_TO_TIMERS);
    if (task->group && crew_group_is_cancelled(task->group)) /* so it need not wait for room */
        return crew_accept_and_dispatch(submission, CREW_TO_CANCEL);
    bool passes = if_full == CREW_PASS_THE_BOUND ||
                  (if_full == CREW_BY_POLICY && crew_policy_lets_pass(submission->push.executor));
    crew_status status =
        crew_admit(&submission->push, passes ? CREW_PAST_BOUND : CREW_WITHIN_BOUND);
    if (status == CREW_FULL && if_full == CREW_BY_POLICY)
        return crew_apply_overflow_policy(submission);
    if (status == CREW_FULL)
        return crew_wait_for_room_and_dispatch(submission, if_full, crew_admit_by);
    return crew_dispatch_if_admitted(submission, status);
}

crew_status crew_submit_imported(crew_executor *given, const crew_task *task, crew_duration if_full,
                                 crew_future **future)
{
    crew_submission submission;
    submission.given = given;
    submission.task = task;
    crew_shape shape = task->period > 0            ? CREW_SERIES
                       : crew_task_has_times(task) ? CREW_TIMED
                                                   : CREW_PLAIN;
    crew_status status = prepare_submission(&submission, shape, future);
    if (crew_unlikely(status != CREW_OK))
        return status;
    crew_push *push = &submission.push;
    push->shard = crew_own_shard(push->executor, crew_urgency_of(task->priority));
    if (crew_likely(!is_timer(task) && crew_push_on_credit(push, CREW_WITHIN_BOUND))) {
        crew_dispatch(&submission, CREW_TO_QUEUE);
        return CREW_OK;
    }
    status = admit_slowly(&submission, if_full);
    return status == CREW_OK ? CREW_OK : crew_refuse(&submission, status);
}

crew_status crew_submit_continuation(crew_executor *given, const crew_task *task,
                                     crew_node *previous, crew_future **future)
{
    crew_submission submission;
    submission.given = given;
    submission.task = task;
    submission.previous = previous;
    crew_status status = prepare_submission(&submission, CREW_CONTINUATION, future);
    if (status != CREW_OK)
        return status;
    crew_choose_chain(submission.node, previous);
    status = crew_accept_and_dispatch(&submission, CREW_TO_PREVIOUS);
    return status == CREW_OK ? CREW_OK : crew_refuse(&submission, status);
}

static inline crew_status submit_sized(crew_executor *given, const crew_task *theirs, size_t size,
                                       crew_duration if_full, crew_future **future)
{
    if (future)
        *future = NULL;
    crew_task copy;
    const crew_task *task = crew_import_task(theirs, size, &copy);
    return task ? crew_submit_imported(given, task, if_full, future) : CREW_INVALID;
}

crew_status crew_submit_sized(crew_executor *executor, const crew_task *task, size_t size,
                              crew_future **future)
{
    return submit_sized(executor, task, size, CREW_BY_POLICY, future);
}

crew_status crew_try_submit_sized(crew_executor *executor, const crew_task *task, size_t size,
                                  crew_duration timeout_ns, crew_future **future)
{
    return submit_sized(executor, task, size, crew_deadline(timeout_ns), future);
}

CREW_OUT_OF_LINE static crew_status post_slowly(crew_executor *given, crew_run_fn *run, void *arg)
{
    static const crew_task blank; /* gcc copies one much faster than it clears one */
    crew_task task = blank;
    task.run = run;
    task.arg = arg;
    return run ? crew_submit_imported(given, &task, CREW_BY_POLICY, NULL) : CREW_INVALID;
}

CREW_OUT_OF_LINE static crew_status post_without_credit(crew_executor *given, crew_shard *shard,
                                                        crew_run_fn *run, void *arg)
{
    crew_push push = {crew_handle_of(given)->executor, shard, .slot = {run, arg}};
    if (!crew_policy_lets_pass(push.executor) || !crew_push_on_overdraft(&push, CREW_PAST_BOUND))
        return post_slowly(given, run, arg);
    if (push.must_wake)
        crew_wake_and_release(push.executor);
    return CREW_OK;
}

static inline bool needs_no_node(const crew_executor *executor)
{
    uint32_t flags = crew_load(&executor->flags, relaxed);
    return crew_likely(!(flags & (CREW_MEASURING | CREW_CAPTURES))) ||
           (!(flags & CREW_CAPTURES) && crew_passes_over_task(executor));
}

crew_status crew_post(crew_executor *executor, crew_run_fn *run, void *arg)
{
    crew_push push = {.slot = {run, arg}};
    if (crew_unlikely(!run || crew_resolve(executor, CREW_MAY_SUBMIT, &push.executor) != CREW_OK ||
                      crew_has_race_detector() || !needs_no_node(push.executor)))
        return post_slowly(executor, run, arg);
    push.shard = crew_own_shard(push.executor, crew_urgency_of(CREW_PRIORITY_NORMAL));
    if (crew_unlikely(!crew_push_on_credit(&push, CREW_WITHIN_BOUND)))
        return post_without_credit(executor, push.shard, run, arg);
    if (crew_unlikely(push.must_wake))
        crew_wake_and_release(push.executor);
    return CREW_OK;
}
