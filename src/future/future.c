/* Waiting for, cancelling, releasing and rescheduling a future. */
#include "os/deadline.h"
#include "os/sized.h"
#include "task/end.h"
#include "task/join.h"
#include "task/pending.h"
#include "task/wait.h"

typedef struct future_wait {
    crew_wait wait;
    crew_node *node;
    crew_listener listener;
} future_wait;

static bool is_future_ready(crew_wait *wait)
{
    return crew_node_is_ready(((future_wait *)wait)->node);
}

static bool need_the_task(crew_wait *wait)
{
    return crew_wait_need_once(wait, ((future_wait *)wait)->node);
}

static crew_word *signal_future_waiter(crew_listener *listener)
{
    return crew_waiter_signal(&crew_container_of(listener, future_wait, listener)->wait.waiter);
}

static void subscribe_to_future(crew_wait *wait)
{
    future_wait *self = (future_wait *)wait;
    self->listener.on_change = signal_future_waiter;
    crew_node_lock(self->node);
    crew_node_add_listener(self->node, &self->listener);
    crew_node_unlock(self->node);
}

static void finish_future_wait(crew_wait *wait)
{
    future_wait *self = (future_wait *)wait;
    if (!wait->is_subscribed)
        return;
    crew_node_lock(self->node);
    crew_node_remove_listener(self->node, &self->listener);
    crew_node_unlock(self->node);
}

CREW_OUT_OF_LINE static crew_status await_future(crew_node *node, crew_duration timeout)
{
    static const crew_wait_ops ops = {is_future_ready, need_the_task, subscribe_to_future,
                                      finish_future_wait, true};
    future_wait self = {{&ops, crew_deadline(timeout), .helps = timeout == CREW_FOREVER,
                         .failure = CREW_FAILURE_LEAVES_FUTURE,
                         .parking = {.cause = CREW_FOR_FUTURE, .object = node}},
                        .node = node};
    return crew_wait_for(&self.wait);
}

crew_status crew_future_wait_sized(crew_future *future, crew_duration timeout_ns,
                                   crew_outcome *outcome, size_t size)
{
    crew_status status = crew_check_future(future);
    if (status == CREW_OK && !crew_node_is_ready(future))
        status = await_future(future, timeout_ns);
    if (status != CREW_OK)
        return status;
    if (outcome && crew_likely(size == sizeof *outcome)) { /* faster than a copy through memory */
        *outcome = crew_node_outcome(future);
        return CREW_OK;
    }
    crew_outcome result = crew_node_outcome(future);
    if (outcome)
        crew_copy_sized(outcome, size, &result, sizeof result);
    return CREW_OK;
}

bool crew_future_cancel(crew_future *future)
{
    if (crew_check_future(future) != CREW_OK)
        return false;
    crew_node_lock(future);
    return crew_cancel_locked(future);
}

CREW_OUT_OF_LINE static void release_join(crew_node *join)
{
    crew_node_lock(join);
    crew_node_change(join, CREW_HELD_BY_USER, 0);
    if (crew_is_forgotten_join(join))
        crew_end_cancelled(join, CREW_OK);
    else
        crew_node_unlock(join);
}

void crew_future_release(crew_future *future)
{
    if (crew_check_future(future) != CREW_OK)
        return;
    if (crew_unlikely(future->traits.shape == CREW_JOIN))
        release_join(future);
    else
        crew_node_let_go(future, CREW_HELD_BY_USER);
}

bool crew_future_reschedule(crew_future *future, crew_duration delay_ns)
{
    if (crew_check_future(future) != CREW_OK)
        return false;
    crew_node_lock(future);
    bool is_moved = crew_node_phase(future) == CREW_SCHEDULED &&
                    !crew_node_has(future, CREW_NODE_DUE) &&
                    crew_schedule_at(future, crew_after(crew_host_now(future->host), delay_ns));
    if (is_moved)
        crew_happens_before(future);
    crew_node_unlock(future);
    return is_moved;
}

crew_status crew_future_get_schedule_sized(crew_future *future, crew_schedule *schedule,
                                           size_t size)
{
    crew_status status = schedule ? crew_check_future(future) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_schedule progress = {0};
    crew_node_lock(future);
    if (crew_node_phase(future) == CREW_SCHEDULED) {
        crew_duration due = crew_times_of(future)->entry.deadline;
        crew_duration now = crew_host_now(future->host);
        progress.remaining = due == CREW_FOREVER ? CREW_FOREVER : crew_max(due - now, 0);
    }
    if (future->traits.shape == CREW_SERIES) {
        progress.runs = crew_as_series(future)->runs;
        progress.missed = crew_as_series(future)->missed;
    }
    crew_node_unlock(future);
    crew_copy_sized(schedule, size, &progress, sizeof progress);
    return CREW_OK;
}
