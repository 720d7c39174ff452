#include "executor/room.h"

#include "os/spin.h"

/* Each try for room reads the lines that the runners are writing, so a spin tries seldom. */
enum { ROUNDS_PER_TRY = 16 };

/* It sets CREW_ROOM_WANTED again if it has to go on waiting. */
static crew_word *signal_first_waiter(crew_executor *executor)
{
    crew_link *waiters = &executor->bound.waiters;
    crew_set_flags(executor, CREW_ROOM_WANTED, false);
    return crew_list_is_empty(waiters)
               ? NULL
               : crew_waiter_signal(crew_container_of(waiters->next, crew_waiter, link));
}

void crew_offer_room(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    crew_word *parked = signal_first_waiter(executor);
    crew_mutex_unlock(&executor->mutex);
    crew_unpark(parked);
}

static void join_waiters(crew_executor *executor, crew_waiter *waiter)
{
    crew_bound *bound = &executor->bound;
    crew_revoke_credit(executor);
    if (bound->waiter_count++ == 0)
        bound->granted_at_first = bound->granted;
    crew_list_append(&bound->waiters, &waiter->link);
}

static crew_word *leave_waiters(crew_executor *executor, crew_waiter *waiter)
{
    crew_bound *bound = &executor->bound;
    bool was_first = bound->waiters.next == &waiter->link;
    crew_list_remove(&waiter->link);
    bound->waiter_count--;
    if (!was_first)
        return NULL;
    crew_revoke_credit(executor);
    bound->granted_at_first = bound->granted;
    crew_set_flags(executor, CREW_ROOM_WANTED, bound->waiter_count > 0);
    bool has_room = bound->waiter_count > 0 && crew_has_room_for_first_waiter(executor);
    return has_room ? signal_first_waiter(executor) : NULL;
}

static crew_status park_for_room(crew_push *push, crew_duration deadline)
{
    crew_executor *executor = push->executor;
    crew_waiter waiter;
    crew_waiter_init(&waiter, true);
    crew_parking parking = {CREW_FOR_ROOM, executor, .deadline = deadline};
    crew_mutex_lock(&executor->mutex);
    join_waiters(executor, &waiter);
    crew_blocked blocked = {CREW_BEHIND_BOUND, .host = &executor->host};
    crew_status status;
    do {
        crew_waiter_reset(&waiter);
        status = crew_refuses_new_tasks(executor) ? CREW_SHUT_DOWN : CREW_FULL;
        if (executor->bound.waiters.next == &waiter.link) {
            crew_set_flags(executor, CREW_ROOM_WANTED, true);
            status = crew_admit_locked(push, CREW_FIRST_WAITER);
        }
        if (status != CREW_FULL)
            break;
        crew_unlock_and_retry_growth(executor);
        status = crew_innermost_scope && deadline == CREW_FOREVER
                     ? crew_park_blocked(&waiter, &parking, deadline, &blocked)
                     : crew_waiter_park(&waiter, &parking, deadline);
        crew_mutex_lock(&executor->mutex);
    } while (status == CREW_OK && !blocked.may_pass_bound);
    crew_word *parked = leave_waiters(executor, &waiter);
    crew_mutex_unlock(&executor->mutex);
    crew_unpark(parked);
    if (blocked.may_pass_bound)
        return crew_admit(push, CREW_PAST_BOUND);
    return status == CREW_TIMEOUT ? CREW_FULL : status;
}

crew_status crew_admit_by(crew_push *push, crew_duration deadline)
{
    crew_status status = CREW_FULL;
    crew_spin spin = crew_spin_for_answer(deadline);
    while (status == CREW_FULL && crew_spin_again(&spin))
        if (spin.rounds % ROUNDS_PER_TRY == 0)
            status = crew_admit(push, CREW_WITHIN_BOUND);
    return status == CREW_FULL && deadline != 0 ? park_for_room(push, deadline) : status;
}

/* A thread of one family that waits for room in another. */
typedef struct blocked_runner {
    crew_link link;
    const crew_family *from, *to;
    bool is_reached;
} blocked_runner;

static struct {
    crew_static_lock lock;
    crew_link list;
} blocked_runners;

static void lock_blocked_runners(void)
{
    if (crew_lock_static(&blocked_runners.lock))
        crew_list_init(&blocked_runners.list);
}

/* Whether the threads of `from` wait for room in `to`, directly or by way of others. */
static bool waits_for_room_in(const crew_family *from, const crew_family *to)
{
    crew_for_each_link (link, &blocked_runners.list) {
        blocked_runner *blocked = crew_container_of(link, blocked_runner, link);
        if (blocked->from != from || blocked->is_reached)
            continue;
        blocked->is_reached = true;
        if (blocked->to == to || waits_for_room_in(blocked->to, to))
            return true;
    }
    return false;
}

/* Returns false if it would close a circle of full executors that wait for each other. That need
 * not be a knot, since their other threads may be in tasks that outlast it. */
static bool list_as_blocked(blocked_runner *blocked)
{
    lock_blocked_runners();
    crew_for_each_link (link, &blocked_runners.list)
        crew_container_of(link, blocked_runner, link)->is_reached = false;
    bool is_safe = !waits_for_room_in(blocked->to, blocked->from);
    if (is_safe)
        crew_list_append(&blocked_runners.list, &blocked->link);
    crew_unlock_static(&blocked_runners.lock);
    return is_safe;
}

crew_status crew_admit_blocking(crew_push *push, crew_duration deadline)
{
    blocked_runner blocked = {.to = push->executor->host.family};
    crew_for_each_distinct_scope (scope)
        if (scope->role == CREW_SERVING)
            blocked.from = scope->host->family;
    bool holds_up_others =
        crew_own_timers || (crew_innermost_scope && crew_innermost_scope->is_in_stop_call);
    if (holds_up_others || crew_is_inside_family(&push->executor->host) ||
        (blocked.from && !list_as_blocked(&blocked)))
        return crew_admit(push, CREW_PAST_BOUND);
    crew_status status = crew_admit_by(push, deadline);
    if (blocked.from) {
        lock_blocked_runners();
        crew_list_remove(&blocked.link);
        crew_unlock_static(&blocked_runners.lock);
    }
    return status;
}
