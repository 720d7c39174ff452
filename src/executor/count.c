#include "executor/count.h"

#include "executor/counters.h"
#include "executor/review.h"
#include "executor/room.h"

enum { STALE_SLOTS_PER_LOOK = 256 };

void crew_sweep_stale_slots(crew_executor *executor)
{
    size_t removed = 0;
    crew_for_each_shard_in (shard, executor, crew_marked_shards(executor))
        removed += crew_shard_sweep(shard);
    crew_stripe *stripe = crew_own_stripe(executor);
    crew_spin_lock(&stripe->lock);
    crew_count(&stripe->stale, 0 - (uint32_t)removed);
    crew_spin_unlock(&stripe->lock);
}

/* A lane withdraws a request that has only stale slots left. Under a rate that could wait long for
 * a token, and keep the lane's ancestors from being idle. */
static void wake_and_review(crew_executor *lane)
{
    lane->kind->wake(lane);
    crew_review_if_watched(lane);
}

/* Sweeping only when half of the slots are stale makes its cost constant per slot removed. */
CREW_OUT_OF_LINE static void follow_up_settling(crew_executor *executor, bool considers_sweeping)
{
    if (considers_sweeping) {
        crew_snapshot snapshot = crew_take_snapshot(executor);
        if (snapshot.stale > 0 && snapshot.stale >= snapshot.slots / 2)
            crew_sweep_stale_slots(executor);
    }
    bool may_withdraw = considers_sweeping && crew_is_rated(&executor->host);
    crew_call_and_release(may_withdraw ? wake_and_review : crew_review_if_watched, executor);
}

static void count_lanes_continuation(crew_stripe *stripe)
{
    crew_spin_lock(&stripe->lock);
    crew_stripe_count(stripe, CREW_COUNT_CONTINUATION, CREW_TASK_SUCCEEDED);
    crew_spin_unlock(&stripe->lock);
}

static void count_on_own_stripe(crew_executor *executor, unsigned events, crew_ending ending)
{
    crew_stripe *stripe = crew_own_stripe(executor);
    if (events & CREW_COUNT_CONTINUATION)
        for (crew_executor *each = executor; (each = crew_parent_of(each));)
            count_lanes_continuation(crew_own_stripe(each));

    crew_spin_lock(&stripe->lock);
    crew_stripe_count(stripe, events, ending);
    if ((events & CREW_COUNT_STALE) && stripe->stale_since_look < STALE_SLOTS_PER_LOOK)
        stripe->stale_since_look++;
    uint32_t flags = crew_flags(executor);
    bool settles = events & CREW_COUNT_SETTLE;
    bool considers_sweeping =
        settles && stripe->stale_since_look > 0 &&
        (stripe->stale_since_look == STALE_SLOTS_PER_LOOK || crew_is_rated(&executor->host));
    if (considers_sweeping)
        stripe->stale_since_look = 0;
    bool offers_room = (events & CREW_COUNT_FREE) && (flags & CREW_ROOM_WANTED);
    bool follows_up = settles && (considers_sweeping || offers_room || (flags & CREW_WATCHED));
    if (follows_up)
        crew_retain(executor);
    crew_spin_unlock(&stripe->lock);

    if (crew_unlikely(offers_room))
        crew_offer_room(executor);
    if (crew_unlikely(follows_up))
        follow_up_settling(executor, considers_sweeping);
}

/* An executor may be freed once it has settled, so its parent is read first. Also the rescue if a
 * hook ends the thread. */
static void settle_remaining_ancestors(void *arg)
{
    for (crew_executor **next = arg, *each; (each = *next);) {
        *next = crew_parent_of(each);
        count_on_own_stripe(each, CREW_COUNT_SETTLE, CREW_TASK_SUCCEEDED);
    }
}

void crew_count_on_own_stripe(crew_host *host, unsigned events, crew_ending ending)
{
    crew_executor *executor = crew_executor_of(host);
    if (crew_unlikely(events & CREW_COUNT_SETTLE_ANCESTORS)) {
        crew_assert(events == (CREW_COUNT_SETTLE | CREW_COUNT_SETTLE_ANCESTORS));
        crew_os_guard(settle_remaining_ancestors, settle_remaining_ancestors, &executor);
        return;
    }
    if (crew_unlikely(events & CREW_COUNT_ENTER_ANCESTORS))
        for (crew_executor *each = executor; (each = crew_parent_of(each));)
            count_on_own_stripe(each, CREW_COUNT_ENTER, CREW_TASK_SUCCEEDED);
    count_on_own_stripe(executor, events, ending);
}

crew_status crew_accept_unqueued(crew_executor *executor, crew_node *node)
{
    crew_stripe *stripe = crew_own_stripe(executor);
    crew_spin_lock(&stripe->lock);
    bool accepts = !crew_refuses_new_tasks(executor);
    if (accepts) {
        crew_stripe_count(stripe, CREW_COUNT_ACCEPT, CREW_TASK_SUCCEEDED);
        crew_node_change(node, 0, CREW_NODE_ENTERED);
    }
    crew_spin_unlock(&stripe->lock);
    return accepts ? CREW_OK : CREW_SHUT_DOWN;
}
