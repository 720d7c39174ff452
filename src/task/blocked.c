#include "task/blocked.h"

#include "os/deadline.h"
#include "task/deadlocks.h"
#include "task/end.h"
#include "task/knots.h"
#include "task/offers.h"

/* A spare that has not come by then was recalled, or turned away by a lane. */
#define LONGEST_WAIT_FOR_A_SPARE (10 * CREW_MILLISECOND)

static void lock_blocked_threads(void)
{
    if (crew_lock_static(&crew_all_blocked.lock)) {
        crew_list_init(&crew_all_blocked.threads);
        crew_all_blocked.wanting = crew_all_blocked.covering = 0;
    }
}

/* While no thread has any of these, threads can be stuck only in a plain circle. */
static unsigned count_wants(const crew_blocked *thread)
{
    return 0U + thread->wants_thread + thread->has_alternatives + thread->scope->is_in_stop_call;
}

crew_duration crew_list_blocked(crew_blocked *self)
{
    self->looks_again_at = CREW_FOREVER;
    self->scope = crew_innermost_scope;
    self->last_deferred = crew_last_deferred();
    self->is_in_cover = crew_cover_depth(self->scope) > 0;
    self->wants_thread =
        self->obstacle == CREW_BEHIND_BOUND ||
        (self->obstacle == CREW_BEHIND_HOST && self->host->parent) ||
        (self->obstacle == CREW_BEHIND_NODE && crew_node_phase(self->node) <= CREW_QUEUED);
    lock_blocked_threads();
    crew_list_append(&crew_all_blocked.threads, &self->link);
    self->scope->outermost->blocked = self;
    crew_all_blocked.wanting += count_wants(self);
    crew_all_blocked.covering += self->is_in_cover;
    while (crew_is_parked(self) && crew_break_circle(self)) {
    }
    if (crew_all_blocked.wanting > 0 && crew_is_parked(self))
        crew_offer_along_holders(self);
    if (crew_all_blocked.wanting > 0 && crew_is_parked(self))
        crew_untie_knot(self);
    crew_duration looks_again_at = self->looks_again_at;
    crew_unlock_static(&crew_all_blocked.lock);
    return looks_again_at;
}

/* A search takes a waiter to have a way out if any of its holders has. Once that holder has woken,
 * the others may prove to be in a knot. */
void crew_unlist_blocked(crew_blocked *self)
{
    lock_blocked_threads();
    crew_list_remove(&self->link);
    self->scope->outermost->blocked = NULL;
    crew_all_blocked.wanting -= count_wants(self);
    crew_all_blocked.covering -= self->is_in_cover;
    if (self->may_hide_a_knot && crew_all_blocked.wanting > 0)
        crew_for_each_parked (thread)
            if (crew_may_have_many_holders(thread) && crew_is_in_the_way(self, thread, false))
                crew_untie_knot_of_another(thread);
    crew_unlock_static(&crew_all_blocked.lock);
}

void crew_wake_blocked(crew_blocked_threads which)
{
    lock_blocked_threads();
    crew_for_each_link (link, &crew_all_blocked.threads)
        if (which == CREW_ALL_BLOCKED || crew_blocked_at(link)->is_turned_away)
            crew_wake_parked(crew_blocked_at(link));
    crew_unlock_static(&crew_all_blocked.lock);
}

crew_offer crew_offer_awaited_task(const crew_host *host)
{
    crew_offer offer = {0};
    crew_duration now = crew_os_now();
    lock_blocked_threads();
    crew_for_each_parked (waiter) {
        if (waiter->wants_thread && now >= waiter->spare_expected_until &&
            waiter->obstacle != CREW_BEHIND_BOUND && crew_is_open_to_thread_of(host, waiter)) {
            waiter->spare_expected_until = crew_after(now, LONGEST_WAIT_FOR_A_SPARE);
            offer = crew_make_offer(waiter, false);
            break;
        }
    }
    crew_unlock_static(&crew_all_blocked.lock);
    return offer;
}

void crew_look_for_knot_in(const crew_host *host)
{
    lock_blocked_threads();
    crew_for_each_parked (thread)
        if (crew_all_blocked.wanting > 0 && crew_scope_count_turns(thread->scope, host) > 0) {
            crew_untie_knot_of_another(thread);
            break;
        }
    crew_unlock_static(&crew_all_blocked.lock);
}
