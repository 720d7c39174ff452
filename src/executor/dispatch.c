#include "executor/dispatch.h"

#include "executor/await.h"
#include "executor/count.h"
#include "executor/finally.h"
#include "task/due.h"
#include "task/run.h"

static CREW_THREAD_LOCAL uint8_t caller_runs_in_progress;

unsigned crew_caller_runs_depth(void)
{
    return caller_runs_in_progress;
}

static void run_on_caller(void *submission)
{
    crew_run_here(((crew_submission *)submission)->node);
}

static void finish_running_on_caller(void *submission)
{
    crew_executor *executor = ((crew_submission *)submission)->push.executor;
    caller_runs_in_progress--;
    crew_count_events(&executor->host, CREW_COUNT_OFF_CALLER);
    crew_release(executor);
}

static void end_unrun(void *submission)
{
    crew_end_cancelled(((crew_submission *)submission)->node, CREW_OK);
}

static void wake_for_push(void *arg)
{
    crew_submission *submission = arg;
    if (submission->push.must_wake)
        crew_wake_and_release(submission->push.executor);
}

void crew_dispatch_unqueued(crew_submission *submission, crew_route route)
{
    crew_executor *executor = submission->push.executor;
    crew_node *node = submission->node;
    if (route == CREW_TO_TIMERS) {
        crew_duration now = crew_timers_now(crew_timers_of(node->host));
        if (crew_schedule_at(node, crew_after(now, submission->task->delay)))
            crew_node_unlock(node);
        else
            crew_end_cancelled(node, CREW_NO_THREAD);
    } else if (route == CREW_TO_PREVIOUS) {
        if (crew_follow(node, submission->previous))
            crew_note_new_continuation(node);
    } else if (route == CREW_TO_CALLER) {
        crew_retain(executor);
        crew_count_events(&executor->host, CREW_COUNT_ON_CALLER);
        caller_runs_in_progress++;
        crew_try_finally(run_on_caller, finish_running_on_caller, submission);
    } else if (route == CREW_TO_DISCARD) {
        crew_end(node, (crew_outcome){.ending = CREW_TASK_DISCARDED});
    } else {
        /* It may have been pushed, and other pushes may count on its wake. */
        crew_try_finally(end_unrun, wake_for_push, submission);
    }
}

static bool is_pending_route(crew_route route)
{
    return route == CREW_TO_TIMERS || route == CREW_TO_PREVIOUS;
}

/* Returns false if it is refused. A task that a shutdown does not let wait is rerouted. */
CREW_IN_LINE bool list_as_pending(crew_submission *submission, crew_route *route)
{
    bool is_condemned = false;
    if (!crew_pending_accept(submission->node, &is_condemned))
        return false;
    for (crew_executor *each = submission->push.executor;
         *route == CREW_TO_PREVIOUS && (each = crew_parent_of(each));)
        crew_fetch_add(&each->lanes_continuations, 1, seq_cst);
    if (is_condemned)
        *route = CREW_TO_CANCEL;
    return true;
}

/* The capture hook is for accepted tasks only, and must not be called under the node's lock. So the
 * task first enters, and takes its place if it needs one, but stays where no other thread can find
 * it. It goes on its route when the hook has returned. */
typedef struct context_capture {
    crew_submission *submission;
    crew_route route;
    bool must_settle; /* it is pending now, and had entered only for the sake of the hook */
} context_capture;

static void call_capture_hook(void *arg)
{
    crew_node *node = ((context_capture *)arg)->submission->node;
    const crew_hooks *hooks = &node->host->family->hooks;
    crew_innermost_scope->is_work = true;
    crew_extras_of(node)->captured = hooks->capture(hooks->context);
    crew_extras_of(node)->is_captured = true;
}

static void send_captured_task(void *arg)
{
    context_capture *capture = arg;
    crew_submission *submission = capture->submission;
    crew_node *node = submission->node;
    crew_route route = capture->route;
    crew_node_lock(node);
    crew_happens_before(node);
    if (is_pending_route(route))
        list_as_pending(submission, &route);
    if ((submission->task->group && !crew_group_join(node)) || !crew_extras_of(node)->is_captured)
        route = CREW_TO_CANCEL;
    capture->must_settle = is_pending_route(route);
    if (capture->must_settle)
        crew_node_change(node, CREW_NODE_ENTERED, 0);
    if (route == CREW_TO_QUEUE)
        crew_make_due(node, crew_due_time_of(submission));
    else if (route == CREW_TO_CANCEL)
        crew_end_cancelled(node, CREW_OK);
    else
        crew_dispatch_unqueued(submission, route);
}

static void finish_capture(void *arg)
{
    const context_capture *capture = arg;
    if (capture->must_settle)
        crew_count_events(&capture->submission->push.executor->host, CREW_COUNT_SETTLE);
    wake_for_push(capture->submission);
}

/* If the hook has ended the thread, the task is cancelled. */
static void go_on_after_capture(void *capture)
{
    crew_try_finally(send_captured_task, finish_capture, capture);
}

void crew_capture_and_dispatch(crew_submission *submission, crew_route route)
{
    crew_node *node = submission->node;
    if (route == CREW_TO_QUEUE)
        crew_node_change(node, 0, CREW_NODE_PLACED | CREW_NODE_ENTERED);
    crew_node_unlock(node);
    context_capture capture = {submission, route, false};
    crew_call_out(node->host, call_capture_hook, go_on_after_capture, &capture);
}

crew_status crew_refuse(crew_submission *submission, crew_status status)
{
    crew_executor *executor = submission->push.executor;
    if (submission->node)
        crew_node_free(submission->node);
    if (submission->future)
        *submission->future = NULL;
    crew_fetch_add(&executor->rejected, 1, relaxed);
    if (status != CREW_FULL)
        crew_recheck_family(executor);
    return status;
}

crew_status crew_dispatch_if_admitted(crew_submission *submission, crew_status status)
{
    if (status == CREW_OK)
        crew_dispatch(submission, CREW_TO_QUEUE);
    return status;
}

crew_status crew_accept_and_dispatch(crew_submission *submission, crew_route route)
{
    crew_executor *executor = submission->push.executor;
    const crew_task *task = submission->task;
    if (is_pending_route(route) && !submission->push.only_places) {
        if (crew_refuses_new_tasks(executor) || !list_as_pending(submission, &route))
            return CREW_SHUT_DOWN;
        crew_dispatch(submission, route);
        return CREW_OK;
    }
    crew_node post;
    bool is_post = !submission->node;
    if (is_post) {
        submission->node = &post;
        crew_node_for_post(&post, &executor->host, task->run, task->arg,
                           crew_urgency_of(task->priority));
        atomic_init(&post.word, CREW_HELD_BY_LIFE | CREW_NODE_LOCKED);
    }
    crew_status status = crew_accept_unqueued(executor, submission->node);
    if (status == CREW_OK)
        crew_dispatch(submission, route);
    if (is_post)
        submission->node = NULL;
    return status;
}
