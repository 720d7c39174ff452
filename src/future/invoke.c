/* Running an array of tasks and waiting for their results. All and any are cases of each. */
#include "future/invoke.h"

#include <crew/bulk.h>

#include "executor/finally.h"
#include "executor/submit.h"
#include "os/deadline.h"
#include "os/sized.h"
#include "task/alarm.h"
#include "task/end.h"
#include "task/stack.h"

typedef struct invoked_task {
    crew_listener listener;
    struct invocation *invocation;
    crew_future *future;
    crew_link among_ended;
} invoked_task;

typedef struct invocation {
    crew_wait wait;
    crew_executor *given, *executor;
    const char *tasks;
    size_t task_size, count;
    crew_result_fn *on_result; /* NULL once the thread is dying */
    void *context;
    bool is_race;       /* the first success cancels the rest, however busy the caller is */
    bool may_end_early; /* on_result decides, so the caller should stay free to call it */

    invoked_task *invoked;
    size_t submitted, needed, delivered;
    crew_alarm_clock alarm; /* stops the call at its deadline while the caller is busy */
    bool is_timed;          /* so it retains the executor, for the sake of the alarm */
    bool has_alarm;
    bool is_stopped;
    crew_status status;

    /* The caller, the alarm and a winner. The caller cannot wait for the other two to finish
     * cancelling, since that may call a done which needs its thread. */
    atomic_uint holders;

    crew_spinlock lock; /* guards the rest */
    crew_link ended;
    size_t ended_count;
    size_t cancellable; /* as `submitted`, for other threads; constant once it is cut short */
    bool is_cut_short;  /* by a winner or by the alarm */
    bool is_overdue;    /* by the alarm; constant once it is cut short */
    crew_waiter *waiter;
} invocation;

crew_node *crew_invoked_task(const crew_wait *call, size_t index)
{
    const invocation *self = (const invocation *)call;
    return index < self->submitted ? self->invoked[index].future : NULL;
}

/* The last go first, so that a thread freed by a cancel finds no other to start. */
typedef struct tasks_to_cancel {
    const invoked_task *invoked;
    size_t unwoken, unended;
} tasks_to_cancel;

static crew_node *lock_invoked_task(const tasks_to_cancel *all, size_t index)
{
    crew_node_lock(all->invoked[index].future);
    return all->invoked[index].future;
}

static void mark_invoked_tasks(void *all, crew_stop_hook **hooks)
{
    for (size_t i = ((tasks_to_cancel *)all)->unended; i-- > 0;)
        crew_mark_for_cancel(lock_invoked_task(all, i), hooks);
}

static void wake_invoked_tasks(void *arg)
{
    for (tasks_to_cancel *left = arg; left->unwoken > 0;)
        crew_wake_for_cancel(lock_invoked_task(left, --left->unwoken));
}

static void end_invoked_tasks(void *arg)
{
    for (tasks_to_cancel *left = arg; left->unended > 0;)
        crew_future_cancel(left->invoked[--left->unended].future);
}

static void cancel_invoked_tasks(const invocation *call, size_t count)
{
    static const crew_stop_ops ops = {mark_invoked_tasks, wake_invoked_tasks,
                                      .end = end_invoked_tasks};
    tasks_to_cancel all = {call->invoked, count, count};
    crew_call_stop_hooks(&(crew_stop_hook){NULL, &ops, &all});
}

static void let_go_of_invocation(void *arg)
{
    invocation *call = arg;
    if (crew_fetch_sub(&call->holders, 1, acq_rel) > 1)
        return;
    for (size_t i = 0; i < call->submitted; i++)
        crew_future_release(call->invoked[i].future);
    if (call->is_timed)
        crew_release(call->executor);
    crew_os_free(call);
}

static void cancel_cancellable_tasks(void *call)
{
    cancel_invoked_tasks(call, ((invocation *)call)->cancellable);
}

static void ring_at_deadline(void *arg)
{
    invocation *call = arg;
    crew_spin_lock(&call->lock);
    bool is_first = call->is_overdue = !call->is_cut_short && call->ended_count < call->count;
    call->is_cut_short |= is_first;
    crew_spin_unlock(&call->lock);
    if (is_first)
        crew_try_finally(cancel_cancellable_tasks, let_go_of_invocation, call);
    else
        let_go_of_invocation(call);
}

/* Takes the lock held, and lets go of it. */
static void signal_caller_and_unlock(invocation *call)
{
    crew_word *parked = call->waiter ? crew_waiter_signal(call->waiter) : NULL;
    crew_spin_unlock(&call->lock);
    crew_unpark(parked);
}

static void announce_winner(void *arg)
{
    invocation *call = arg;
    crew_spin_lock(&call->lock);
    signal_caller_and_unlock(call);
    let_go_of_invocation(call);
}

/* A winner leaves the caller asleep while it cancels. Each loser that ends wakes it. */
static void note_task_ended(crew_listener *listener, const crew_outcome *outcome)
{
    invoked_task *task = crew_container_of(listener, invoked_task, listener);
    invocation *call = task->invocation;
    crew_spin_lock(&call->lock);
    bool wins = call->is_race && outcome->ending == CREW_TASK_SUCCEEDED && !call->is_cut_short;
    (wins ? crew_list_prepend : crew_list_append)(&call->ended, &task->among_ended);
    call->ended_count++;
    if (!wins) {
        signal_caller_and_unlock(call);
        return;
    }
    call->is_cut_short = true;
    crew_fetch_add(&call->holders, 1, relaxed);
    crew_spin_unlock(&call->lock);
    crew_try_finally(cancel_cancellable_tasks, announce_winner, call);
}

static void stop_invocation(invocation *call, crew_status status)
{
    if (call->is_stopped)
        return;
    call->is_stopped = true;
    call->status = status;
    cancel_invoked_tasks(call, call->submitted);
}

/* A thread of the executor does not wait for room, which it may be the one to make. */
static crew_duration choose_if_full(const invocation *call)
{
    return call->wait.deadline == CREW_FOREVER    ? CREW_BY_POLICY
           : crew_may_help(&call->executor->host) ? CREW_PASS_THE_BOUND
                                                  : call->wait.deadline;
}

/* Returns whether the call has been cut short too early to cancel the task. */
static bool listen_to_new_task(invocation *call)
{
    invoked_task *task = &call->invoked[call->submitted];
    crew_spin_lock(&call->lock);
    call->submitted++;
    bool is_too_late = call->is_cut_short;
    if (!is_too_late)
        call->cancellable = call->submitted;
    crew_spin_unlock(&call->lock);
    if (!crew_node_listen_until_ready(task->future, &task->listener)) {
        crew_outcome outcome = crew_node_outcome(task->future);
        note_task_ended(&task->listener, &outcome);
    }
    return is_too_late;
}

static void submit_next_task(invocation *call)
{
    invoked_task *task = &call->invoked[call->submitted];
    *task = (invoked_task){{.on_ready = note_task_ended}, .invocation = call};
    crew_task copy;
    const crew_task *imported =
        crew_import_task(call->tasks + call->submitted * call->task_size, call->task_size, &copy);
    crew_status status =
        !imported ? CREW_INVALID
        : crew_has_passed(call->wait.deadline)
            ? CREW_TIMEOUT
            : crew_submit_imported(call->given, imported, choose_if_full(call), &task->future);
    if (status != CREW_OK) {
        bool is_timed = call->wait.deadline != CREW_FOREVER;
        stop_invocation(call, is_timed && status == CREW_FULL ? CREW_TIMEOUT : status);
    } else if (listen_to_new_task(call)) {
        stop_invocation(call, call->is_overdue ? CREW_TIMEOUT : CREW_OK);
    }
}

/* Without an alarm a helper could be late, so it does not help. A virtual clock has no alarms, but
 * then no other thread could run the tasks. */
static bool set_alarm_if_timed(invocation *call)
{
    crew_host *host = &call->executor->host;
    if (call->wait.deadline == CREW_FOREVER || call->has_alarm || !crew_timers_of(host)->spawner)
        return true;
    crew_alarm_init(&call->alarm, host, ring_at_deadline, call);
    crew_fetch_add(&call->holders, 1, relaxed);
    call->has_alarm = crew_timers_start(crew_timers_of(host)) == CREW_OK &&
                      crew_alarm_set(&call->alarm, call->wait.deadline);
    if (!call->has_alarm)
        crew_fetch_sub(&call->holders, 1, relaxed);
    return call->has_alarm;
}

static bool deliver_next_result(invocation *call)
{
    crew_spin_lock(&call->lock);
    crew_link *first = crew_list_is_empty(&call->ended) ? NULL : call->ended.next;
    if (first)
        crew_list_remove(first);
    bool is_overdue = call->is_overdue;
    crew_spin_unlock(&call->lock);
    call->delivered += first != NULL; /* now, since stopping may end the thread */
    if (is_overdue)
        stop_invocation(call, CREW_TIMEOUT);
    if (!first)
        return false;
    invoked_task *task = crew_container_of(first, invoked_task, among_ended);
    crew_outcome outcome = crew_node_outcome(task->future);
    if (call->may_end_early && !call->is_race && !call->is_stopped && call->delivered < call->count)
        set_alarm_if_timed(call); /* the program's on_result may outlast the deadline */
    if (call->on_result &&
        !call->on_result(call->context, (size_t)(task - call->invoked), &outcome))
        stop_invocation(call, CREW_OK);
    return true;
}

static bool need_next_task(invocation *call)
{
    crew_wait *wait = &call->wait;
    if (wait->starts_over)
        call->needed = 0;
    wait->starts_over = false;
    if (!wait->helps || call->needed == call->submitted || crew_has_passed(wait->deadline) ||
        !set_alarm_if_timed(call))
        return false;
    crew_node *node = call->invoked[call->needed++].future;
    crew_node_lock(node);
    crew_wait_need(wait, node);
    return true;
}

static bool has_more_to_submit(const invocation *call)
{
    return !call->is_stopped && call->submitted < call->count;
}

static bool has_every_result(const invocation *call)
{
    return !has_more_to_submit(call) && call->delivered == call->submitted;
}

/* A call that has stopped goes on in a wait with no deadline. */
static bool is_invocation_over(crew_wait *wait)
{
    const invocation *call = (invocation *)wait;
    return has_every_result(call) || (call->is_stopped && wait->deadline != CREW_FOREVER);
}

static bool advance_invocation(crew_wait *wait)
{
    invocation *call = (invocation *)wait;
    if (deliver_next_result(call))
        return true;
    if (!has_more_to_submit(call))
        return need_next_task(call);
    submit_next_task(call);
    return true;
}

static void set_waiter(crew_wait *wait, crew_waiter *waiter)
{
    invocation *call = (invocation *)wait;
    crew_spin_lock(&call->lock);
    call->waiter = waiter;
    crew_spin_unlock(&call->lock);
}

static void subscribe_to_results(crew_wait *wait)
{
    set_waiter(wait, &wait->waiter);
}

static void unsubscribe_from_results(crew_wait *wait)
{
    set_waiter(wait, NULL);
}

static const crew_wait_ops invocation_ops = {is_invocation_over, advance_invocation,
                                             subscribe_to_results, unsubscribe_from_results, false};

/* Once the call has stopped, every task that is left is running or about to end. */
static void stop_and_collect(invocation *call, crew_status status)
{
    stop_invocation(call, status);
    call->wait = (crew_wait){&invocation_ops, .deadline = CREW_FOREVER, .helps = true,
                             .parking = {.cause = CREW_FOR_RESULTS, .object = &call->wait}};
    crew_wait_for(&call->wait);
}

static void release_invocation(invocation *call)
{
    if (call->has_alarm && crew_alarm_cancel(&call->alarm))
        crew_fetch_sub(&call->holders, 1, relaxed);
    let_go_of_invocation(call);
}

static void collect_results(void *arg)
{
    invocation *call = arg;
    crew_wait_for(&call->wait);
    if (!has_every_result(call))
        stop_and_collect(call, CREW_TIMEOUT);
}

/* The tasks may be using the caller's stack, so a dying thread waits for them too. */
static void rescue_invocation(void *arg)
{
    invocation *call = arg;
    if (call->submitted < call->count && call->invoked[call->submitted].future)
        listen_to_new_task(call); /* it died inside the submit */
    call->on_result = NULL;
    crew_leave_helping_to_stand_ins();
    stop_and_collect(call, CREW_OK);
    release_invocation(call);
}

static crew_status invoke_tasks(invocation *described, crew_duration timeout)
{
    size_t count = described->count;
    bool is_valid = described->on_result && (described->tasks || count == 0);
    crew_status status =
        is_valid ? crew_resolve(described->given, 0, &described->executor) : CREW_INVALID;
    if (status != CREW_OK || count == 0)
        return status;
    invocation *call = count < SIZE_MAX / 2 / sizeof(invoked_task)
                           ? crew_os_allocate_lines(sizeof *call + count * sizeof(invoked_task))
                           : NULL;
    if (!call)
        return CREW_NO_MEMORY;
    *call = *described;
    call->invoked = (invoked_task *)(call + 1);
    atomic_init(&call->holders, 1);
    call->is_timed = timeout != CREW_FOREVER;
    if (call->is_timed)
        crew_retain(call->executor);
    call->wait = (crew_wait){&invocation_ops,
                             crew_deadline(timeout),
                             .helps = true,
                             .outlasts_tasks = true,
                             .is_reluctant = call->may_end_early,
                             .parking = {.cause = CREW_FOR_RESULTS, .object = &call->wait}};
    crew_list_init(&call->ended);
    crew_os_guard(collect_results, rescue_invocation, call);
    status = call->status;
    release_invocation(call);
    return status;
}

static invocation describe_call(crew_executor *given, const crew_task *tasks, size_t size,
                                size_t count, crew_result_fn *on_result, void *context)
{
    return (invocation){.given = given,
                        .tasks = (const char *)tasks,
                        .task_size = size,
                        .count = count,
                        .on_result = on_result,
                        .context = context};
}

crew_status crew_invoke_each_sized(crew_executor *executor, const crew_task *tasks, size_t size,
                                   size_t count, crew_duration timeout_ns,
                                   crew_result_fn *on_result, void *context)
{
    invocation call = describe_call(executor, tasks, size, count, on_result, context);
    call.may_end_early = true;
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
    invocation call = describe_call(executor, tasks, size, count, keep_every_result, &all);
    crew_status status = invoke_tasks(&call, timeout_ns);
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
    invocation call = describe_call(executor, tasks, size, count, keep_first_success, &best);
    call.is_race = call.may_end_early = true;
    crew_status status = invoke_tasks(&call, timeout_ns);
    if (status == CREW_OK && index)
        *index = best.index;
    if (status == CREW_OK && outcome)
        crew_copy_sized(outcome, outcome_size, &best.outcome, sizeof best.outcome);
    return status;
}
