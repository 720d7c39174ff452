#include "task/offers.h"

#include "task/due.h"

crew_offer crew_make_offer(const crew_blocked *waiter, bool is_cover)
{
    crew_offer offer = {0};
    crew_host *host = crew_hold_wanted_host(waiter);
    if (host && waiter->obstacle == CREW_BEHIND_HOST) {
        host->ops->retain(host);
        offer = (crew_offer){.lane = host, .is_cover = is_cover};
    } else if (host) {
        crew_node_pin(waiter->node);
        offer = (crew_offer){waiter->node, CREW_QUEUED, .is_cover = is_cover};
    }
    crew_let_go_of_wanted_host(waiter);
    return offer;
}

bool crew_offer_task(const crew_blocked *waiter, crew_blocked *helper, bool is_cover)
{
    helper->offer = crew_make_offer(waiter, is_cover);
    bool is_made = !crew_offer_is_empty(helper->offer);
    if (is_made)
        crew_wake_parked(helper);
    return is_made;
}

/* Whether each lane from the waiter's wanted host up to `served` would let a helper in. */
static bool is_way_open(const crew_blocked *waiter, crew_host *host, const crew_host *served)
{
    const crew_host *whole = waiter->obstacle == CREW_BEHIND_HOST ? host : NULL;
    while (host != served && host->ops->admits_helper(host, host == whole))
        host = host->parent;
    return host == served;
}

/* Whether the helper is past a limit that keeps the waiter from running its task itself, and every
 * lane from there on would let it in. An offer that came to nothing would be made again and again,
 * and the knot would never be seen whole. */
static bool can_run_it_for(const crew_blocked *helper, crew_blocked *waiter, crew_host *host,
                           bool as_cover)
{
    unsigned cover_depth = as_cover ? UINT_MAX : crew_cover_depth(helper->scope);
    const crew_host *served = waiter->obstacle == CREW_BEHIND_HOST ? host->parent : host;
    while (served && !crew_scope_serves_from(helper->scope, served, cover_depth))
        served = crew_scope_serves(waiter->scope, served) ? NULL : served->parent;
    if (!served || crew_scope_serves(waiter->scope, served))
        return false;
    bool is_open = is_way_open(waiter, host, served);
    waiter->is_turned_away |= !is_open;
    return is_open;
}

crew_blocked *crew_list_candidates(crew_blocked *waiter, bool as_cover)
{
    if (waiter->obstacle == CREW_BEHIND_BOUND || !waiter->wants_thread)
        return NULL;
    crew_blocked *candidates = NULL;
    crew_host *host = crew_hold_wanted_host(waiter);
    crew_for_each_parked (helper)
        if (can_run_it_for(helper, waiter, host, as_cover)) {
            helper->next_candidate = candidates;
            candidates = helper;
        }
    crew_let_go_of_wanted_host(waiter);
    return candidates;
}

static bool offer_to_one_held_up(crew_blocked *waiter, bool is_in_knot, bool as_cover)
{
    crew_obstacles_to_follow which = as_cover ? CREW_ALL_OBSTACLES : CREW_ONLY_THE_NEEDED;
    crew_blocked *helper = crew_list_candidates(waiter, as_cover);
    while (helper &&
           ((helper->is_reluctant && !is_in_knot) || !crew_is_held_up_by(helper, waiter, which)))
        helper = helper->next_candidate;
    return helper && crew_offer_task(waiter, helper, as_cover);
}

/* One that is held up only by way of a cover does not need the task, so it takes that as one too.
 */
bool crew_offer_to_one_held_up(crew_blocked *waiter, bool is_in_knot)
{
    return offer_to_one_held_up(waiter, is_in_knot, false) ||
           (crew_all_blocked.covering > 0 && offer_to_one_held_up(waiter, false, true));
}

bool crew_is_open_to_thread_of(const crew_host *served, const crew_blocked *waiter)
{
    crew_host *host = crew_hold_wanted_host(waiter);
    bool is_open = host && host->family == served->family && is_way_open(waiter, host, served);
    crew_let_go_of_wanted_host(waiter);
    return is_open;
}

/* ---- Shutdowns ---- */

static bool wants_condemned_lane(const crew_blocked *waiter)
{
    return waiter->host && waiter->obstacle != CREW_BEHIND_BOUND &&
           crew_load(&waiter->host->awaits_emptying, relaxed);
}

static bool wants_condemned_task(const crew_blocked *waiter)
{
    if (waiter->obstacle != CREW_BEHIND_NODE)
        return false;
    crew_node_lock(waiter->node);
    bool is_condemned = crew_is_condemned(waiter->node);
    crew_node_unlock(waiter->node);
    return is_condemned;
}

crew_blocked *crew_find_canceller(const crew_blocked *waiter, bool anyone)
{
    if (!wants_condemned_lane(waiter) && !wants_condemned_task(waiter))
        return NULL;
    crew_for_each_parked (thread)
        if (thread->scope->is_in_stop_call && thread->obstacle != CREW_BEHIND_BOUND &&
            crew_scope_family(thread->scope) &&
            (anyone || crew_is_held_up_by(thread, waiter, CREW_ALL_OBSTACLES)))
            return thread;
    return NULL;
}

bool crew_offer_to_canceller(const crew_blocked *waiter, crew_blocked *canceller)
{
    if (!canceller)
        return false;
    if (waiter->obstacle == CREW_BEHIND_HOST || wants_condemned_lane(waiter)) {
        waiter->host->ops->retain(waiter->host);
        canceller->offer = (crew_offer){.lane = waiter->host, .is_to_empty = true};
    } else {
        crew_node_lock(waiter->node);
        crew_node_pin(waiter->node);
        canceller->offer = (crew_offer){waiter->node, .phase = crew_node_phase(waiter->node)};
        crew_node_unlock(waiter->node);
    }
    crew_wake_parked(canceller);
    return true;
}

/* ---- Waits that come back ---- */

void crew_offer_along_holders(crew_blocked *self)
{
    crew_obstacle_search search = crew_start_search(self, 0);
    crew_for_each_found (thread, search) {
        crew_add_needed_holders(&search, thread);
        if (!crew_offer_to_canceller(thread, crew_find_canceller(thread, false)))
            crew_offer_to_one_held_up(thread, false);
    }
}
