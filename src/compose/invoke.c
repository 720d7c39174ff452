/* Running an array of tasks and waiting for their results. All and any are cases of each. */
#include <crew/bulk.h>

#include "os/deadline.h"
#include "os/sized.h"
#include "pool/submit.h"
#include "task/end.h"
#include "task/run.h"

typedef struct invoked_task {
    crew_follower follower;
    struct invocation *invocation;
    crew_future *future;
    crew_link among_ended;
} invoked_task;

typedef struct invocation {
    crew_executor *executor;
    const char *tasks;
    size_t task_size, count;
    crew_duration deadline;
    crew_result_fn *on_result; /* NULL once the thread is dying */
    void *context;
    bool is_race; /* the first success cancels the rest, however busy the caller is */

    invoked_task *invoked;
    size_t submitted, delivered;
    bool stopped;
    crew_status status;

    crew_mutex mutex; /* guards the rest */
    crew_link ended;
    size_t cancellable; /* as `submitted`, for other threads */
    bool is_won;
    size_t next_to_help; /* none before it is queued */
    bool awaited;
    crew_word changes;
} invocation;

static void unlock_and_tell(invocation *call)
{
    if (call->awaited)
        crew_announce(&call->changes);
    call->awaited = false;
    crew_mutex_unlock(&call->mutex);
}

/* The last are cancelled first, so that a thread freed by a cancel finds no other to start. */
static void cancel_invoked_tasks(invocation *call, size_t count)
{
    while (count-- > 0)
        crew_future_cancel(call->invoked[count].future);
}

/* The caller cannot return, and release the futures, before this task has been listed as ended. */
static void note_task_ended(crew_follower *follower, const crew_outcome *outcome)
{
    invoked_task *task = crew_container_of(follower, invoked_task, follower);
    invocation *call = task->invocation;
    crew_mutex_lock(&call->mutex);
    bool wins = call->is_race && !call->is_won && outcome->ending == CREW_TASK_SUCCEEDED;
    if (wins) {
        call->is_won = true;
        size_t count = call->cancellable;
        crew_mutex_unlock(&call->mutex);
        cancel_invoked_tasks(call, count);
        crew_mutex_lock(&call->mutex);
    }
    (wins ? crew_list_prepend : crew_list_append)(&call->ended, &task->among_ended);
    unlock_and_tell(call);
}

static void note_task_queued(crew_follower *follower)
{
    invoked_task *task = crew_container_of(follower, invoked_task, follower);
    invocation *call = task->invocation;
    crew_mutex_lock(&call->mutex);
    call->next_to_help = crew_min(call->next_to_help, (size_t)(task - call->invoked));
    unlock_and_tell(call);
}

static void stop_invocation(invocation *call, crew_status status)
{
    if (call->stopped)
        return;
    call->stopped = true;
    call->status = status;
    call->deadline = CREW_FOREVER;
    cancel_invoked_tasks(call, call->submitted);
}

static void submit_next_task(invocation *call)
{
    invoked_task *task = &call->invoked[call->submitted];
    *task = (invoked_task){{.on_ready = note_task_ended, .on_queued = note_task_queued},
                           .invocation = call};
    crew_task copy;
    const crew_task *imported =
        crew_import_task(call->tasks + call->submitted * call->task_size, call->task_size, &copy);
    bool is_timed = call->deadline != CREW_FOREVER;
    crew_status status =
        !imported ? CREW_INVALID
        : crew_has_passed(call->deadline)
            ? CREW_TIMEOUT
            : crew_submit_imported(call->executor, imported,
                                   is_timed ? call->deadline : CREW_BY_POLICY, &task->future);
    if (status != CREW_OK) {
        stop_invocation(call, is_timed && status == CREW_FULL ? CREW_TIMEOUT : status);
        return;
    }
    crew_mutex_lock(&call->mutex);
    call->cancellable = ++call->submitted;
    bool is_too_late = call->is_won;
    crew_mutex_unlock(&call->mutex);
    if (!crew_node_follow(task->future, &task->follower)) {
        crew_outcome outcome = crew_node_outcome(task->future);
        note_task_ended(&task->follower, &outcome);
    }
    if (is_too_late)
        stop_invocation(call, CREW_OK);
}

static void deliver_result(invocation *call, invoked_task *task)
{
    crew_outcome outcome = crew_node_outcome(task->future);
    call->delivered++;
    if (call->on_result &&
        !call->on_result(call->context, (size_t)(task - call->invoked), &outcome))
        stop_invocation(call, CREW_OK);
}

static void help_if_queued(crew_node *node)
{
    crew_node_lock(node);
    if (crew_node_phase(node) == CREW_QUEUED)
        crew_run_here(node);
    else
        crew_node_unlock(node);
}

static bool has_more_to_submit(const invocation *call)
{
    return !call->stopped && call->submitted < call->count;
}

static void advance_invocation(invocation *call, bool may_help)
{
    crew_end_deferred();
    crew_mutex_lock(&call->mutex);
    if (!crew_list_is_empty(&call->ended)) {
        invoked_task *task = crew_container_of(call->ended.next, invoked_task, among_ended);
        crew_list_remove(&task->among_ended);
        crew_mutex_unlock(&call->mutex);
        deliver_result(call, task);
    } else if (has_more_to_submit(call)) {
        crew_mutex_unlock(&call->mutex);
        submit_next_task(call);
    } else if (may_help && call->next_to_help < call->submitted) {
        crew_node *node = call->invoked[call->next_to_help++].future;
        crew_mutex_unlock(&call->mutex);
        help_if_queued(node);
    } else {
        call->awaited = true;
        bool in_time = crew_mutex_await(&call->mutex, &call->changes, call->deadline);
        crew_mutex_unlock(&call->mutex);
        if (!in_time)
            stop_invocation(call, CREW_TIMEOUT);
    }
}

static void collect_results(void *arg)
{
    invocation *call = arg;
    bool may_help = call->deadline == CREW_FOREVER && crew_serves(&call->executor->engine->host);
    while (has_more_to_submit(call) || call->delivered < call->submitted)
        advance_invocation(call, may_help);
    for (size_t i = 0; i < call->submitted; i++)
        crew_future_release(call->invoked[i].future);
    crew_os_free(call->invoked);
}

/* The tasks report to this stack frame, so a dying thread waits for them too. */
static void rescue_invocation(void *arg)
{
    invocation *call = arg;
    if (call->submitted < call->count && call->invoked[call->submitted].future) {
        crew_future_cancel(call->invoked[call->submitted].future); /* it died inside the submit */
        crew_future_wait(call->invoked[call->submitted].future, CREW_FOREVER, NULL);
        crew_future_release(call->invoked[call->submitted].future);
    }
    call->on_result = NULL;
    call->stopped = true;
    call->deadline = CREW_FOREVER;
    cancel_invoked_tasks(call, call->submitted);
    collect_results(call);
}

static crew_status invoke_tasks(invocation *call, crew_duration timeout)
{
    bool is_valid = call->on_result && (call->tasks || call->count == 0);
    crew_status status = is_valid ? crew_check_handle(call->executor, 0) : CREW_INVALID;
    if (status != CREW_OK || call->count == 0)
        return status;
    call->deadline = crew_deadline(timeout);
    crew_list_init(&call->ended);
    if (call->count < SIZE_MAX / 2 / sizeof *call->invoked)
        call->invoked = crew_os_allocate_lines(call->count * sizeof *call->invoked);
    if (!call->invoked)
        return CREW_NO_MEMORY;
    crew_os_guard(collect_results, rescue_invocation, call);
    return call->status;
}

crew_status crew_invoke_each_sized(crew_executor *executor, const crew_task *tasks, size_t size,
                                   size_t count, crew_duration timeout_ns,
                                   crew_result_fn *on_result, void *context)
{
    invocation call = {executor, (const char *)tasks,    size,
                       count,    .on_result = on_result, .context = context};
    return invoke_tasks(&call, timeout_ns);
}

typedef struct all_results {
    char *outcomes;
    size_t size;
    size_t received;
} all_results;

static void store_outcome(const all_results *all, size_t index, const crew_outcome *outcome)
{
    if (all->outcomes)
        crew_copy_sized(all->outcomes + index * all->size, all->size, outcome, sizeof *outcome);
}

static bool keep_every_result(void *context, size_t index, const crew_outcome *outcome)
{
    all_results *all = context;
    store_outcome(all, index, outcome);
    all->received++;
    return true;
}

crew_status crew_invoke_all_sized(crew_executor *executor, const crew_task *tasks, size_t size,
                                  size_t count, crew_duration timeout_ns, crew_outcome *outcomes,
                                  size_t outcome_size)
{
    all_results all = {(char *)outcomes, outcome_size, 0};
    crew_status status =
        crew_invoke_each_sized(executor, tasks, size, count, timeout_ns, keep_every_result, &all);
    for (size_t i = all.received; outcomes && i < count; i++)
        store_outcome(&all, i, &(crew_outcome){CREW_TASK_CANCELLED, (int)status, NULL});
    return status;
}

typedef struct best_result {
    size_t index;
    crew_outcome outcome;
} best_result;

static bool keep_first_success(void *context, size_t index, const crew_outcome *outcome)
{
    best_result *best = context;
    if (best->outcome.ending != CREW_TASK_SUCCEEDED)
        *best = (best_result){index, *outcome};
    return best->outcome.ending != CREW_TASK_SUCCEEDED;
}

crew_status crew_invoke_any_sized(crew_executor *executor, const crew_task *tasks, size_t size,
                                  size_t count, crew_duration timeout_ns, size_t *index,
                                  crew_outcome *outcome, size_t outcome_size)
{
    if (count == 0)
        return CREW_INVALID;
    best_result best = {0};
    invocation call = {
        executor,         (const char *)tasks, size, count, .on_result = keep_first_success,
        .context = &best, .is_race = true};
    crew_status status = invoke_tasks(&call, timeout_ns);
    if (status == CREW_OK && index)
        *index = best.index;
    if (status == CREW_OK && outcome)
        crew_copy_sized(outcome, outcome_size, &best.outcome, sizeof best.outcome);
    return status;
}
