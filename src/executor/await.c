#include "executor/await.h"

#include "executor/counters.h"
#include "executor/review.h"
#include "os/deadline.h"
#include "task/cursor.h"
#include "task/pending.h"

/* Enough rounds of crew_back_off to reach its first sleeps, in case the runner was preempted. */
enum { SETTLING_TRIES = CREW_ROUNDS_BEFORE_SLEEP + 4 };

typedef struct executor_wait {
    crew_wait wait;
    crew_executor *executor;
    crew_awaited awaited;
    unsigned idle_moments; /* when it subscribed */

    /* How far it has come in naming the continuations that it needs. */
    uint64_t known_continuations;
    crew_executor *current; /* retained, or NULL between passes */
    unsigned list_number;
    crew_cursor cursor;
} executor_wait;

static bool has_happened(crew_wait *wait)
{
    const executor_wait *self = (executor_wait *)wait;
    crew_executor *executor = self->executor;
    bool happened;
    crew_mutex_lock(&executor->mutex);
    if (self->awaited == CREW_AWAIT_TERMINATION) {
        happened = executor->life.state == CREW_TERMINATED;
    } else if (self->awaited == CREW_AWAIT_STILLNESS) {
        happened = crew_is_still(executor);
    } else {
        happened = (wait->is_subscribed && executor->life.idle_moments != self->idle_moments) ||
                   crew_is_idle(executor);
    }
    crew_mutex_unlock(&executor->mutex);
    return happened;
}

static void point_cursor_at(executor_wait *self, crew_executor *executor, unsigned list_number)
{
    self->current = executor;
    self->list_number = list_number;
    if (!executor)
        return;
    crew_pending_list *list = crew_pending_list_at(&executor->host, list_number);
    crew_cursor_init(&self->cursor, &list->lock, &list->nodes);
}

static void move_to_next_list(executor_wait *self)
{
    crew_cursor_rewind(&self->cursor);
    if (self->list_number + 1 < self->current->host.continuation_lists)
        point_cursor_at(self, self->current, self->list_number + 1);
    else
        point_cursor_at(self, crew_next_in_tree(self->executor, self->current), 0);
}

/* The chains may run through an executor that this thread serves. */
static bool need_next_continuation(executor_wait *self)
{
    if (!self->current) {
        uint64_t accepted = crew_count_accepted_continuations(self->executor);
        if (accepted == self->known_continuations && !(self->wait.starts_over && accepted > 0))
            return false;
        self->known_continuations = accepted;
        self->wait.starts_over = false;
        crew_retain(self->executor);
        point_cursor_at(self, self->executor, 0);
    }
    crew_node *node = crew_cursor_next(&self->cursor);
    if (!node) {
        move_to_next_list(self);
    } else if (crew_node_previous(node)) {
        crew_wait_need(&self->wait, node);
    } else {
        crew_node_unlock(node);
    }
    return true;
}

static bool work_towards_event(crew_wait *wait)
{
    executor_wait *self = (executor_wait *)wait;
    const crew_kind *kind = self->executor->kind;
    return (wait->deadline == CREW_FOREVER && kind->assist && kind->assist(self->executor, wait)) ||
           (wait->helps && self->awaited != CREW_AWAIT_IDLENESS && need_next_continuation(self));
}

/* A chain may start with the very task that is waiting here, which the executor must now learn. */
static void subscribe_to_executor(crew_wait *wait)
{
    executor_wait *self = (executor_wait *)wait;
    crew_executor *executor = self->executor;
    bool awaits_end = self->awaited != CREW_AWAIT_IDLENESS;
    crew_mutex_lock(&executor->mutex);
    crew_list_append(awaits_end ? &executor->life.end_waiters : &executor->life.idle_waiters,
                     &wait->waiter.link);
    self->idle_moments = executor->life.idle_moments;
    crew_update_watched(executor);
    crew_mutex_unlock(&executor->mutex);
    if (awaits_end && wait->helps)
        crew_review_chains();
}

static void finish_executor_wait(crew_wait *wait)
{
    executor_wait *self = (executor_wait *)wait;
    if (self->current) {
        crew_cursor_rewind(&self->cursor);
        crew_release(self->current);
    }
    if (!wait->is_subscribed)
        return;
    crew_mutex_lock(&self->executor->mutex);
    crew_list_remove(&wait->waiter.link);
    crew_update_watched(self->executor);
    crew_mutex_unlock(&self->executor->mutex);
}

static crew_status await_event(crew_executor *executor, crew_awaited awaited,
                               crew_duration deadline)
{
    static const crew_wait_ops ops = {has_happened, work_towards_event, subscribe_to_executor,
                                      finish_executor_wait, false};
    executor_wait self = {{&ops, deadline, .helps = deadline == CREW_FOREVER,
                           .awaited_host = &executor->host,
                           .awaits_idleness = awaited == CREW_AWAIT_IDLENESS,
                           .failure = awaited == CREW_AWAIT_IDLENESS ? CREW_FAILURE_LEAVES_TASKS
                                                                     : CREW_FAILURE_LEAVES_EXECUTOR,
                           .parking = {.cause = CREW_FOR_EXECUTOR, .object = executor}},
                          executor,
                          .awaited = awaited};
    return crew_wait_for(&self.wait);
}

void crew_note_new_continuation(crew_node *node)
{
    crew_executor *watched = crew_executor_or_null(node->host);
    while (watched && !(crew_flags(watched) & CREW_WATCHED))
        watched = crew_parent_of(watched);
    if (watched)
        crew_retain(watched);
    crew_node_unlock(node);
    for (crew_executor *each = watched; each; each = crew_parent_of(each)) {
        crew_mutex_lock(&each->mutex);
        crew_unpark(crew_waiters_signal_all(&each->life.end_waiters));
        crew_mutex_unlock(&each->mutex);
    }
    if (watched)
        crew_call_and_release(crew_review, watched);
}

/* A task is settled a moment after its future is ready. A check made in between waits that out. */
static bool settles_at_once(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    crew_snapshot snapshot = crew_take_snapshot(executor);
    bool all_have_ended = crew_places_held(executor, &snapshot) == 0 && snapshot.on_callers == 0;
    crew_mutex_unlock(&executor->mutex);
    unsigned round = 0;
    for (int tries = 0; all_have_ended && tries < SETTLING_TRIES; tries++) {
        if (crew_is_idle(executor))
            return true;
        crew_back_off(&round);
    }
    return false;
}

static bool may_have_timers(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    bool has_lanes = executor->life.live_lanes > 0;
    crew_mutex_unlock(&executor->mutex);
    return has_lanes || crew_pending_count(&executor->host).timers > 0;
}

/* A timer that is due counts as queued, so the timer thread must not be behind when a wait ends. */
crew_status crew_await(crew_executor *executor, crew_awaited awaited, crew_duration deadline)
{
    if (awaited == CREW_AWAIT_TERMINATION)
        return await_event(executor, awaited, deadline);
    crew_timers *timers = crew_timers_of(&executor->host);
    for (;;) {
        crew_status status = await_event(executor, awaited, deadline);
        if (status == CREW_DEADLOCK || (status == CREW_TIMEOUT && !settles_at_once(executor)))
            return status;
        if (!crew_timers_are_ready(timers))
            return CREW_OK;
        crew_duration now = crew_timers_now(timers);
        if (may_have_timers(executor) && !crew_timers_catch_up(timers, now, deadline))
            return CREW_TIMEOUT;
        if (await_event(executor, awaited, 0) == CREW_OK)
            return CREW_OK;
    }
}

static crew_status await_for_program(crew_executor *executor, crew_awaited awaited,
                                     crew_duration timeout)
{
    crew_status status = crew_resolve(executor, CREW_MAY_INSPECT, &executor);
    if (status != CREW_OK)
        return status;
    if (crew_is_inside(&executor->host))
        return CREW_DEADLOCK;
    status = crew_await(executor, awaited, crew_deadline(timeout));
    if (status != CREW_OK)
        return status;
    crew_happens_after(&executor->host);
    crew_slab_flush();
    return CREW_OK;
}

crew_status crew_wait_idle(crew_executor *executor, crew_duration timeout_ns)
{
    return await_for_program(executor, CREW_AWAIT_IDLENESS, timeout_ns);
}

/* A task enters the next executor before it settles in the last, so with every settling read before
 * any entry, the sums meet only if all were idle at the moment between. */
static bool are_all_idle(crew_executor *const *executors, size_t count)
{
    uint64_t balance = 0;
    for (size_t i = 0; i < count; i++)
        balance -= crew_count_settled(crew_handle_of(executors[i])->executor);
    for (size_t i = 0; i < count; i++)
        balance += crew_count_entered(crew_handle_of(executors[i])->executor);
    return balance == 0;
}

crew_status crew_wait_all_idle(crew_executor *const *executors, size_t count,
                               crew_duration timeout_ns)
{
    if (!executors && count > 0)
        return CREW_INVALID;
    for (size_t i = 0; i < count; i++) {
        crew_executor *executor;
        crew_status status = crew_resolve(executors[i], CREW_MAY_INSPECT, &executor);
        if (status != CREW_OK || crew_is_inside(&executor->host))
            return status != CREW_OK ? status : CREW_DEADLOCK;
    }
    for (crew_duration deadline = crew_deadline(timeout_ns);;) {
        for (size_t i = 0; i < count; i++) {
            crew_status status =
                crew_await(crew_handle_of(executors[i])->executor, CREW_AWAIT_IDLENESS, deadline);
            if (status != CREW_OK)
                return status;
        }
        if (are_all_idle(executors, count))
            break;
        if (crew_has_passed(deadline))
            return CREW_TIMEOUT;
    }
    for (size_t i = 0; i < count; i++)
        crew_happens_after(&crew_handle_of(executors[i])->executor->host);
    return CREW_OK;
}

crew_status crew_await_termination(crew_executor *executor, crew_duration timeout_ns)
{
    return await_for_program(executor, CREW_AWAIT_TERMINATION, timeout_ns);
}
