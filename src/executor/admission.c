#include "executor/admission.h"

#include "executor/counters.h"

#ifndef CREW_MOST_CREDIT
#define CREW_MOST_CREDIT 4096
#endif

void crew_revoke_credit(crew_executor *executor)
{
    crew_bound *bound = &executor->bound;
    if (!bound->credit_is_out && !bound->overdraft_is_out)
        return;
    bound->credit_is_out = bound->overdraft_is_out = false;
    crew_for_each_shard (shard, executor) {
        if (crew_load(&shard->credit, acquire) == 0 && crew_load(&shard->overdraft, acquire) == 0) {
            crew_spin_await_unlock(&shard->lock); /* the push that spent the last of it */
            continue;
        }
        crew_spin_lock(&shard->lock);
        bound->granted -=
            crew_load(&shard->credit, relaxed) + crew_load(&shard->overdraft, relaxed);
        crew_store(&shard->overdraft, 0, relaxed);
        crew_store(&shard->credit, 0, relaxed);
        crew_spin_unlock(&shard->lock);
    }
}

static size_t count_room(const crew_executor *executor, size_t limit, uint64_t granted)
{
    uint64_t freed = crew_count_freed(executor);
    uint64_t held = granted - crew_min(freed, granted);
    if (limit < executor->bound.hard_limit) /* a thread that is still in a done is not free */
        held += crew_load(&executor->host.lingerers, relaxed);
    return held < limit ? limit - (size_t)held : 0;
}

static bool may_pass_the_bound(crew_arrival arrival)
{
    return arrival >= CREW_PAST_BOUND;
}

/* A result of zero is exact if anything depends on it: once all is back, no place is taken during
 * the count. A push that will go ahead anyway leaves the overdrafts out, or two would keep taking
 * each other's. Each submitter that is waiting has a place reserved, which a newcomer cannot have.
 */
static size_t find_room(crew_executor *executor, size_t limit, crew_arrival arrival)
{
    crew_bound *bound = &executor->bound;
    size_t reserved = arrival == CREW_WITHIN_BOUND ? bound->waiter_count : 0;
    size_t room = count_room(executor, limit, bound->granted + reserved);
    bool must_be_exact = !may_pass_the_bound(arrival) || limit < bound->hard_limit;
    if (room > 0 || !(bound->credit_is_out || (bound->overdraft_is_out && must_be_exact)))
        return room;
    crew_revoke_credit(executor);
    return count_room(executor, limit, bound->granted + reserved);
}

/* Tasks that have passed the bound since the waiter became the first do not count against it.
 * Otherwise a pool whose tasks keep submitting more could keep it out for ever. */
bool crew_has_room_for_first_waiter(crew_executor *executor)
{
    const crew_bound *bound = &executor->bound;
    crew_assert(!bound->credit_is_out && !bound->overdraft_is_out);
    crew_for_each_stripe (stripe, executor)
        crew_spin_await_unlock(&stripe->lock); /* the handshake of CREW_ROOM_WANTED */
    return count_room(executor, bound->hard_limit, bound->granted_at_first) > 0;
}

static bool may_lend(const crew_executor *executor)
{
    return !executor->bound.is_below_core && !(crew_flags(executor) & (CREW_SHUT | CREW_CLOSING));
}

/* A shard that asks twice in a row seems to be alone, and gets all the room that there is. */
static size_t choose_credit(crew_executor *executor, const crew_shard *shard, size_t room)
{
    crew_bound *bound = &executor->bound;
    if (room <= 1 || !may_lend(executor) || bound->waiter_count > 0 ||
        crew_load(&shard->credit, relaxed) > 0)
        return 0;
    size_t share = bound->latest_borrower == shard ? room - 1 : room / 4;
    bound->latest_borrower = shard;
    return crew_min(share, CREW_MOST_CREDIT);
}

/* While the executor can grow, each push must have the chance to make it. */
static uint8_t choose_overdraft(const crew_executor *executor, const crew_shard *shard, size_t room)
{
    const crew_bound *bound = &executor->bound;
    bool lends = room == 0 && bound->soft_limit == bound->hard_limit && may_lend(executor) &&
                 crew_load(&shard->overdraft, relaxed) == 0;
    return lends ? crew_min(UINT8_MAX, CREW_MOST_CREDIT) : 0;
}

bool crew_push_on_overdraft(crew_push *push, crew_arrival arrival)
{
    crew_shard *shard = push->shard;
    if (!may_pass_the_bound(arrival) || crew_load(&shard->overdraft, relaxed) == 0)
        return false;
    crew_spin_lock(&shard->lock);
    bool is_pushed = crew_load(&shard->overdraft, relaxed) > 0 && crew_push_locked(push, arrival);
    if (is_pushed)
        crew_count(&shard->overdraft, UINT8_MAX);
    crew_spin_unlock(&shard->lock);
    return is_pushed;
}

/* `room` is what the soft limit leaves. Returns false if the fifo needs a block. */
static bool push_and_lend(crew_push *push, crew_arrival arrival, size_t room)
{
    crew_executor *executor = push->executor;
    crew_bound *bound = &executor->bound;
    crew_shard *shard = push->shard;
    crew_spin_lock(&shard->lock);
    bool is_pushed = crew_push_locked(push, arrival);
    if (is_pushed) {
        size_t credit = choose_credit(executor, shard, room);
        crew_count(&shard->credit, (uint32_t)credit);
        uint8_t overdraft =
            may_pass_the_bound(arrival) ? choose_overdraft(executor, shard, room) : 0;
        crew_count(&shard->overdraft, overdraft);
        bound->granted += 1 + credit + overdraft;
        bound->credit_is_out |= credit > 0;
        bound->overdraft_is_out |= overdraft > 0;
    }
    crew_spin_unlock(&shard->lock);
    if (is_pushed && room == 0 && bound->soft_limit < bound->hard_limit) {
        bound->is_outgrown = true;
        if (!push->must_wake)
            crew_retain(executor);
        push->must_wake = true;
    }
    return is_pushed;
}

/* For a task that the soft limit has no room for. `growth` is how the last try to raise it went. */
static crew_status check_hard_limit(crew_executor *executor, crew_arrival arrival,
                                    crew_status growth)
{
    if (arrival == CREW_PAST_BOUND)
        return CREW_OK;
    bool has_room = arrival == CREW_FIRST_WAITER
                        ? crew_has_room_for_first_waiter(executor)
                        : find_room(executor, executor->bound.hard_limit, arrival) > 0;
    if (!has_room)
        return CREW_FULL;
    return crew_flags(executor) & CREW_HANDS_OFF ? growth : CREW_OK;
}

/* Starting a thread or getting a block lets go of the mutex, so all is then checked again. */
crew_status crew_admit_locked(crew_push *push, crew_arrival arrival)
{
    crew_executor *executor = push->executor;
    const crew_bound *bound = &executor->bound;
    crew_status growth = CREW_OK;
    for (bool has_started_one = false; !crew_refuses_new_tasks(executor);) {
        if (bound->is_below_core && (!has_started_one || executor->life.has_no_runner)) {
            crew_status status = executor->kind->ensure_thread(executor);
            if (status != CREW_OK)
                return status;
            has_started_one = true;
            continue;
        }
        size_t room = find_room(executor, bound->soft_limit, arrival);
        if (room == 0 && bound->soft_limit < bound->hard_limit && growth == CREW_OK) {
            growth = executor->kind->grow(executor);
            continue;
        }
        crew_status status = room > 0 ? CREW_OK : check_hard_limit(executor, arrival, growth);
        if (status != CREW_OK || push_and_lend(push, arrival, room))
            return status;
        crew_mutex_unlock(&executor->mutex);
        bool has_memory = crew_shard_reserve(push->shard);
        crew_mutex_lock(&executor->mutex);
        if (!has_memory)
            return CREW_NO_MEMORY;
    }
    return CREW_SHUT_DOWN;
}

void crew_unlock_and_retry_growth(crew_executor *executor)
{
    bool is_outgrown = executor->bound.is_outgrown;
    crew_mutex_unlock(&executor->mutex);
    if (is_outgrown)
        executor->kind->wake(executor);
}

/* A lane refuses a task, as its pool would, if there is no thread and none can be started. */
static crew_status ensure_thread_for_lane(crew_executor *lane)
{
    crew_executor *pool = crew_head_of(lane);
    if (!pool->kind->ensure_thread || crew_refuses_new_tasks(lane))
        return CREW_OK;
    crew_mutex_lock(&pool->mutex);
    crew_status status = pool->life.has_no_runner ? pool->kind->ensure_thread(pool) : CREW_OK;
    crew_mutex_unlock(&pool->mutex);
    return status;
}

crew_status crew_admit(crew_push *push, crew_arrival arrival)
{
    if (crew_push_on_overdraft(push, arrival))
        return CREW_OK;
    if (crew_load(&push->shard->credit, relaxed) > 0 && crew_shard_reserve(push->shard) &&
        crew_push_on_credit(push, arrival))
        return CREW_OK;
    crew_status status =
        push->executor->host.parent ? ensure_thread_for_lane(push->executor) : CREW_OK;
    if (status != CREW_OK)
        return status;
    crew_mutex_lock(&push->executor->mutex);
    status = crew_admit_locked(push, arrival);
    if (status == CREW_FULL)
        crew_unlock_and_retry_growth(push->executor);
    else
        crew_mutex_unlock(&push->executor->mutex);
    return status;
}

static bool needs_a_place(crew_arrival arrival)
{
    return arrival < CREW_PLACELESS;
}

static crew_status push_without_place(crew_push *push, crew_arrival arrival)
{
    crew_spin_lock(&push->shard->lock);
    crew_status status = crew_refuses_accepted_tasks(push->executor) ? CREW_SHUT_DOWN
                         : crew_push_locked(push, arrival)           ? CREW_OK
                                                                     : CREW_NO_MEMORY;
    crew_spin_unlock(&push->shard->lock);
    return status;
}

crew_status crew_push_accepted_locked(crew_push *push, crew_arrival arrival)
{
    crew_executor *executor = push->executor;
    if (!needs_a_place(arrival))
        return push_without_place(push, arrival);
    if (crew_refuses_accepted_tasks(executor))
        return CREW_SHUT_DOWN;
    size_t room = find_room(executor, executor->bound.soft_limit, arrival);
    return push_and_lend(push, arrival, room) ? CREW_OK : CREW_NO_MEMORY;
}

crew_status crew_push_accepted(crew_push *push, crew_arrival arrival)
{
    if (!needs_a_place(arrival))
        return push_without_place(push, arrival);
    if (crew_push_on_credit(push, arrival) || crew_push_on_overdraft(push, arrival))
        return CREW_OK;
    crew_mutex_lock(&push->executor->mutex);
    crew_status status = crew_push_accepted_locked(push, arrival);
    crew_mutex_unlock(&push->executor->mutex);
    return status;
}

crew_status crew_push_internal_task(crew_executor *executor, crew_internal_task *task,
                                    unsigned urgency, bool *must_wake)
{
    crew_list_init(&task->entry.link);
    task->shard = crew_linked_shard(executor, urgency);
    crew_push push = {executor, task->shard, .entry = &task->entry};
    crew_status status =
        crew_push_accepted(&push, task->holds_place ? CREW_ACCEPTED : CREW_PLACELESS);
    *must_wake = push.must_wake;
    return status;
}
