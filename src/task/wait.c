#include "task/wait.h"

#include "os/deadline.h"
#include "os/spin.h"
#include "task/due.h"
#include "task/end.h"
#include "task/stack.h"

/* Far longer than it will take to start over. */
static crew_duration pause_before_starting_over(const crew_wait *wait)
{
    return CREW_RETRY_PAUSE * (crew_duration)(1 + wait->watch_count / 1024);
}

/* Its watches go too, or a join's would not go through its inputs again. */
static void start_over(crew_wait *wait)
{
    crew_remove_all_watches(wait);
    wait->starts_over = true;
    wait->has_lost_a_link = wait->has_alternatives = false;
}

/* What must go on while the thread waits. A callback on the timer thread may be waiting for a
 * timer, so that thread keeps turning its wheels. */
static void do_chores(crew_wait *wait)
{
    crew_duration next_chore = crew_do_chore();
    wait->retry_at = crew_min(wait->retry_at, next_chore);
    if (wait->has_missed_a_node)
        crew_wait_retry_after(wait, CREW_RETRY_PAUSE);
    if (wait->has_lost_a_link) /* until it starts over, nobody can tell which tasks it needs */
        crew_wait_retry_after(wait, pause_before_starting_over(wait));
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
        if (!blocked->host->ops->cancel_oldest(blocked->host, CREW_DEADLOCK))
            crew_pause_before_retry();
        return;
    }
    crew_node_lock(blocked->node);
    if (crew_node_phase(blocked->node) == CREW_QUEUED)
        crew_end_cancelled(blocked->node, CREW_DEADLOCK);
    else
        crew_node_unlock(blocked->node);
}

/* An input that has no watch, such as a promise, would be found again at once. So it pauses. */
static void check_what_is_needed(crew_wait *wait)
{
    crew_waiter_reset(&wait->waiter);
    if (!wait->has_lost_a_link && !wait->ops->is_over(wait))
        crew_waiter_park(&wait->waiter, &wait->parking,
                         crew_deadline(pause_before_starting_over(wait)));
    start_over(wait);
    wait->sees_every_input = true;
}

/* Returns what it has been offered meanwhile. */
static crew_offer park_waiter(crew_wait *wait)
{
    crew_duration until = crew_min(wait->deadline, wait->retry_at);
    wait->parking.deadline = wait->deadline;
    bool is_timed = wait->deadline != CREW_FOREVER;
    crew_blocked blocked = {.host = wait->awaited_host,
                            .is_reluctant = wait->is_reluctant || is_timed,
                            .is_timed = is_timed,
                            .awaits_idleness = wait->awaits_idleness,
                            .failure = wait->failure};
    bool is_for_good = crew_wait_is_for_good(wait);
    if (is_for_good && !crew_choose_obstacle(wait, &blocked))
        return blocked.offer;
    if (is_for_good && (blocked.node || blocked.host)) {
        crew_park_blocked(&wait->waiter, &wait->parking, until, &blocked);
        if (blocked.must_fail == CREW_FAILURE_CANCELS_TASK)
            cancel_obstacle(&blocked);
        else if (blocked.must_fail != CREW_CANNOT_FAIL)
            wait->status = CREW_DEADLOCK;
        else if (wait->must_check && crew_offer_is_empty(blocked.offer))
            check_what_is_needed(wait);
        wait->must_check = false;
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
        if (wait->has_missed_a_node || wait->has_lost_a_link)
            start_over(wait);
        wait->fresh_starts += wait->has_missed_a_node;
        wait->has_missed_a_node = false;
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
        if (wait->status != CREW_OK || ops->is_over(wait))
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
    if (self->offer.lane)
        return self->has_taken_turn;
    crew_node *node = self->offer.node;
    crew_node_lock(node);
    bool is_spent = crew_node_phase(node) != self->offer.phase ||
                    (self->offer.phase == CREW_STARTED && !crew_is_condemned(node));
    crew_node_unlock(node);
    return is_spent;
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

void crew_park_for_wake_function(crew_run *run, uint32_t signal)
{
    crew_blocked blocked = {CREW_BEHIND_WAKE, .run = run, .word = &run->signal,
                            .woken = CREW_SIGNAL_WOKEN, .is_reluctant = true};
    if (!(signal & CREW_SIGNAL_WOKEN)) {
        crew_os_park(&run->signal, signal, crew_list_blocked(&blocked));
        crew_unlist_blocked(&blocked);
    }
    crew_fetch_and(&run->signal, ~(uint32_t)CREW_SIGNAL_WOKEN, relaxed);
    crew_take_offer(blocked.offer);
}
