#include "task/wait.h"

#include "os/deadline.h"
#include "os/spin.h"
#include "task/end.h"
#include "task/stack.h"

/* What must go on while the thread waits. A callback on the timer thread may be waiting for a
 * timer, so that thread keeps turning its wheels. */
static void do_chores(crew_wait *wait)
{
    crew_duration next_chore = crew_do_chore();
    wait->retry_at = crew_min(wait->retry_at, next_chore);
    if (wait->has_missed_a_node)
        crew_wait_retry_after(wait, CREW_RETRY_PAUSE);
    if (crew_own_timers && wait->scope && !crew_stack_is_deep()) {
        crew_duration next = crew_timers_fire_due(crew_own_timers);
        crew_end_deferred();
        wait->retry_at = crew_min(wait->retry_at, next);
        crew_wait_retry_after(wait, CREW_MILLISECOND); /* an earlier one may be set meanwhile */
    }
}

crew_status crew_park_blocked(crew_waiter *waiter, crew_parking *parking, crew_duration deadline,
                              crew_blocked *blocked)
{
    blocked->word = waiter->word;
    blocked->woken = CREW_SIGNAL_WOKEN;
    crew_duration looks_again_at = crew_list_blocked(blocked);
    crew_status status = crew_waiter_park(waiter, parking, crew_min(deadline, looks_again_at));
    crew_unlist_blocked(blocked);
    return status == CREW_TIMEOUT && looks_again_at < deadline ? CREW_OK : status;
}

/* If there is no task to cancel yet, it pauses, or it would find the same knot at once. */
static void cancel_obstacle(const crew_blocked *blocked)
{
    if (blocked->obstacle == CREW_BEHIND_HOST) {
        crew_word never = 0;
        if (!blocked->host->ops->cancel_oldest(blocked->host, CREW_DEADLOCK))
            crew_os_park(&never, 0, crew_deadline(CREW_RETRY_PAUSE));
        return;
    }
    crew_node_lock(blocked->node);
    if (crew_node_phase(blocked->node) == CREW_QUEUED)
        crew_end_cancelled(blocked->node, CREW_DEADLOCK);
    else
        crew_node_unlock(blocked->node);
}

/* A wait that must not return before its tasks have ended fails one of those instead. */
static void give_up(crew_wait *wait, const crew_blocked *blocked)
{
    if (blocked->may_be_stale) {
        crew_remove_all_watches(wait);
        wait->starts_over = true;
        wait->has_lost_a_link = false;
    } else if (wait->failure == CREW_MUST_NOT_FAIL) {
        cancel_obstacle(blocked);
    } else {
        wait->needs_itself = true;
    }
}

/* Returns what it has been offered meanwhile. */
static crew_offer park_waiter(crew_wait *wait)
{
    crew_duration until = crew_min(wait->deadline, wait->retry_at);
    wait->parking.deadline = wait->deadline;
    bool is_timed = wait->deadline != CREW_FOREVER;
    crew_blocked blocked = {.host = wait->awaited_host,
                            .is_reluctant = wait->is_reluctant || is_timed,
                            .has_alternatives = wait->has_alternatives || is_timed,
                            .is_timed = is_timed,
                            .may_be_stale = wait->has_lost_a_link,
                            .failure = wait->failure};
    bool is_for_good = crew_wait_is_for_good(wait);
    if (is_for_good && !crew_choose_obstacle(wait, &blocked))
        return blocked.offer;
    if (is_for_good && (blocked.node || blocked.host)) {
        crew_park_blocked(&wait->waiter, &wait->parking, until, &blocked);
        if (blocked.must_fail)
            give_up(wait, &blocked);
    } else {
        crew_waiter_park(&wait->waiter, &wait->parking, until);
    }
    return blocked.offer;
}

static void block_until_signalled(crew_wait *wait, crew_spin *spin)
{
    while (!crew_waiter_was_woken(&wait->waiter) && crew_spin_again(spin)) {
    }
    do_chores(wait);
    crew_offer offer = park_waiter(wait);
    if (crew_has_passed(wait->retry_at)) {
        wait->retry_at = CREW_FOREVER;
        if (wait->has_missed_a_node) {
            crew_remove_all_watches(wait); /* or a join's would not go through its inputs again */
            wait->starts_over = true;
            wait->has_missed_a_node = false;
            wait->fresh_starts++;
        }
        crew_store(&wait->must_retry, true, relaxed);
    }
    crew_waiter_reset(&wait->waiter);
    crew_take_offer(offer);
}

/* Acting on changes before asking for more nodes keeps the watches few. A reluctant waiter does it
 * the other way round, so that it helps only as a last resort. */
static bool advance_wait(crew_wait *wait, bool has_time)
{
    bool may_help = wait->helps && has_time;
    if (wait->is_reluctant)
        return wait->ops->advance(wait) || (may_help && crew_follow_up_a_change(wait));
    return (may_help && crew_follow_up_a_change(wait)) || wait->ops->advance(wait);
}

static void wait_until_over(void *arg)
{
    crew_wait *wait = arg;
    const crew_wait_ops *ops = wait->ops;
    crew_spin spin = crew_spin_for_answer(wait->deadline);
    for (;;) {
        if (wait->deadline != 0)
            crew_end_deferred();
        if (ops->is_over(wait))
            return;
        bool has_time = !crew_has_passed(wait->deadline);
        if (advance_wait(wait, has_time)) {
            spin = crew_spin_for_answer(wait->deadline);
            continue;
        }
        if (!has_time) {
            wait->status = CREW_TIMEOUT;
            return;
        }
        if (wait->is_subscribed) {
            block_until_signalled(wait, &spin);
            continue;
        }
        bool is_over = false;
        while (ops->is_cheap_to_poll && !wait->helps && !is_over && crew_spin_again(&spin))
            is_over = ops->is_over(wait);
        if (is_over)
            return;
        wait->is_subscribed = true;
        ops->subscribe(wait);
    }
}

static void finish_waiting(void *arg)
{
    crew_wait *wait = arg;
    if (wait->helps)
        crew_remove_all_watches(wait);
    crew_wait_unhold(wait);
    wait->ops->finish(wait);
}

crew_status crew_wait_for(crew_wait *wait)
{
    wait->scope = crew_innermost_scope;
    wait->helps = wait->helps && wait->scope;
    wait->starts_over = true;
    wait->retry_at = CREW_FOREVER;
    crew_waiter_init(&wait->waiter, false);
    crew_list_init(&wait->changed);
    crew_list_init(&wait->held);
    crew_list_init(&wait->obstacles);
    crew_list_init(&wait->quiet);
    if (wait->helps)
        crew_suspend_declared_blocks(&wait->parking);
    crew_os_guard(wait_until_over, finish_waiting, wait);
    finish_waiting(wait);
    crew_restore_declared_blocks(&wait->parking);
    return wait->status;
}

/* ---- Offers ---- */

typedef struct offer_wait {
    crew_wait wait;
    crew_offer offer;
    crew_scope *scope;
    unsigned outer_cover_depth;
    bool has_taken_turn;
} offer_wait;

static bool is_offer_spent(crew_wait *wait)
{
    const offer_wait *self = (offer_wait *)wait;
    return self->offer.lane ? self->has_taken_turn
                            : crew_node_phase(self->offer.node) != self->offer.phase;
}

static void empty_lane(void *lane)
{
    ((crew_host *)lane)->ops->empty(lane);
}

static bool need_the_offer(crew_wait *wait)
{
    offer_wait *self = (offer_wait *)wait;
    crew_host *lane = self->offer.lane;
    if (!lane)
        return crew_wait_need_once(wait, self->offer.node);
    return self->has_taken_turn = self->offer.is_to_empty
                                      ? crew_wait_call_with_stack(
                                            wait, crew_scope_family(wait->scope), empty_lane, lane)
                                      : lane->ops->take_whole_turn(lane, wait);
}

static void leave_it_to_the_watch(crew_wait *wait)
{
    (void)wait;
}

void crew_drop_offer(crew_offer offer)
{
    if (offer.lane)
        offer.lane->ops->release(offer.lane);
    else
        crew_node_lock_and_unpin(offer.node);
}

static void finish_with_the_offer(crew_wait *wait)
{
    const offer_wait *self = (offer_wait *)wait;
    self->scope->cover_depth = self->outer_cover_depth;
    crew_drop_offer(self->offer);
}

/* A lane may turn the thread away after all. This wait is therefore short, and the thread then goes
 * back to its own, which may be over. */
void crew_take_offer(crew_offer offer)
{
    static const crew_wait_ops ops = {is_offer_spent, need_the_offer, leave_it_to_the_watch,
                                      finish_with_the_offer, false};
    if (crew_offer_is_empty(offer))
        return;
    crew_scope *scope = crew_innermost_scope;
    offer_wait self = {
        {&ops, crew_deadline(CREW_RETRY_PAUSE), .helps = true, .heeds_pause = offer.is_for_spare,
         .parking = {.cause = offer.lane ? CREW_FOR_TIME : CREW_FOR_FUTURE, .object = offer.node}},
        .offer = offer,
        .scope = scope,
        .outer_cover_depth = scope->cover_depth};
    if (offer.is_cover)
        scope->cover_depth = scope->depth + 1;
    crew_wait_for(&self.wait);
}
