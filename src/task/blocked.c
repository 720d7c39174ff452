#include "task/blocked.h"

#include "os/deadline.h"
#include "task/due.h"
#include "task/end.h"
#include "task/rank.h"

/* A spare that has not come by then was recalled, or turned away by a lane. */
#define LONGEST_WAIT_FOR_A_SPARE (10 * CREW_MILLISECOND)

static void lock_blocked_threads(void)
{
    if (crew_lock_static(&crew_all_blocked.lock)) {
        crew_list_init(&crew_all_blocked.threads);
        crew_all_blocked.wanting = crew_all_blocked.covering = 0;
    }
}

static void wake_blocked_thread(crew_blocked *thread)
{
    crew_fetch_or(thread->word, thread->woken, relaxed); /* the list's lock carries the news */
    crew_os_unpark_all(thread->word);
}

typedef enum obstacles_to_follow { THE_ONE_LISTED, THE_OTHERS_TOO } obstacles_to_follow;

static bool is_held_up_by(crew_blocked *helper, const crew_blocked *waiter,
                          obstacles_to_follow which)
{
    crew_obstacle_search search = crew_start_search(helper, 1);
    crew_for_each_found (thread, search) {
        if (thread == waiter)
            return true;
        crew_add_holders(&search, thread);
        if (which == THE_OTHERS_TOO)
            crew_add_other_holders(&search, thread);
    }
    return false;
}

/* ---- Bottlenecks ---- */

/* The host of the queued task or the bound that it waits for, or NULL. The lock of a node keeps its
 * host, so the caller must then call let_go_of_wanted_host. */
static crew_host *hold_wanted_host(const crew_blocked *thread)
{
    if (thread->obstacle != CREW_BEHIND_NODE)
        return thread->obstacle == CREW_BEHIND_PIECES ? NULL : thread->host;
    crew_node_lock(thread->node);
    return crew_node_phase(thread->node) == CREW_QUEUED ? thread->node->host : NULL;
}

static void let_go_of_wanted_host(const crew_blocked *thread)
{
    if (thread->obstacle == CREW_BEHIND_NODE)
        crew_node_unlock(thread->node);
}

/* A thread that has helped holds a place for each nested run, so a few can fill a host. */
static bool is_used_up_by_parked(crew_host *host, bool wants_room, crew_blocked *searcher)
{
    size_t threads = 0;
    size_t places = 0;
    crew_for_each_parked (thread)
        if (crew_scope_occupies(thread->scope, host)) {
            threads++;
            places += thread->scope->depth + 1;
        }
    crew_duration time =
        threads > 0 ? host->ops->used_up_at(host, threads, wants_room ? places : 0) : CREW_FOREVER;
    if (crew_has_passed(time))
        return true;
    searcher->looks_again_at = crew_min(searcher->looks_again_at, time);
    return false;
}

/* The first host on the way to a thread whose own threads are all parked, or NULL. The way ends at
 * one that the waiter serves itself. The result lasts while they are. */
static const crew_host *find_bottleneck(const crew_blocked *thread, crew_blocked *searcher)
{
    const crew_host *bottleneck = NULL;
    for (crew_host *host = hold_wanted_host(thread);
         host && !bottleneck && !crew_scope_serves(thread->scope, host); host = host->parent)
        if (is_used_up_by_parked(
                host, thread->obstacle == CREW_BEHIND_BOUND && host == thread->host, searcher))
            bottleneck = host;
    let_go_of_wanted_host(thread);
    return bottleneck;
}

/* ---- Offering ---- */

/* It is empty if the task is no longer queued. */
static crew_offer make_offer(const crew_blocked *waiter, bool is_cover)
{
    crew_offer offer = {0};
    crew_host *host = hold_wanted_host(waiter);
    if (host && waiter->obstacle == CREW_BEHIND_HOST) {
        host->ops->retain(host);
        offer = (crew_offer){.lane = host, .is_cover = is_cover};
    } else if (host) {
        crew_node_pin(waiter->node);
        offer = (crew_offer){waiter->node, CREW_QUEUED, .is_cover = is_cover};
    }
    let_go_of_wanted_host(waiter);
    return offer;
}

static bool offer_task(const crew_blocked *waiter, crew_blocked *helper, bool is_cover)
{
    helper->offer = make_offer(waiter, is_cover);
    bool is_made = !crew_offer_is_empty(helper->offer);
    if (is_made)
        wake_blocked_thread(helper);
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
    unsigned cover_depth = as_cover ? UINT_MAX : helper->scope->outermost->cover_depth;
    const crew_host *served = waiter->obstacle == CREW_BEHIND_HOST ? host->parent : host;
    while (served && !crew_scope_serves_from(helper->scope, served, cover_depth))
        served = crew_scope_serves(waiter->scope, served) ? NULL : served->parent;
    if (!served || crew_scope_serves(waiter->scope, served))
        return false;
    bool is_open = is_way_open(waiter, host, served);
    waiter->is_turned_away |= !is_open;
    return is_open;
}

/* The threads that could run the waiter's task, linked by `next_candidate`. */
static crew_blocked *list_candidates(crew_blocked *waiter, bool as_cover)
{
    if (waiter->obstacle == CREW_BEHIND_BOUND || !waiter->wants_thread)
        return NULL;
    crew_blocked *candidates = NULL;
    crew_host *host = hold_wanted_host(waiter);
    crew_for_each_parked (helper)
        if (can_run_it_for(helper, waiter, host, as_cover)) {
            helper->next_candidate = candidates;
            candidates = helper;
        }
    let_go_of_wanted_host(waiter);
    return candidates;
}

static bool offer_to_one_held_up(crew_blocked *waiter, bool is_in_knot)
{
    crew_blocked *helper = list_candidates(waiter, false);
    while (helper && ((helper->is_reluctant && !is_in_knot) ||
                      !is_held_up_by(helper, waiter, THE_OTHERS_TOO)))
        helper = helper->next_candidate;
    return helper && offer_task(waiter, helper, false);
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

/* A parked thread that is in a shutdown, and would cancel what the waiter wants. Unless `anyone`,
 * it is held up by the waiter. */
static crew_blocked *find_canceller(const crew_blocked *waiter, bool anyone)
{
    if (!wants_condemned_lane(waiter) && !wants_condemned_task(waiter))
        return NULL;
    crew_for_each_parked (thread)
        if (thread->scope->is_in_stop_call && thread->obstacle != CREW_BEHIND_BOUND &&
            crew_scope_family(thread->scope) &&
            (anyone || is_held_up_by(thread, waiter, THE_OTHERS_TOO)))
            return thread;
    return NULL;
}

static bool offer_to_canceller(const crew_blocked *waiter, crew_blocked *canceller)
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
    wake_blocked_thread(canceller);
    return true;
}

/* ---- Waits that come back ---- */

static void offer_along_holders(crew_blocked *self)
{
    crew_obstacle_search search = crew_start_search(self, 0);
    crew_for_each_found (thread, search) {
        crew_add_holders(&search, thread);
        crew_add_other_holders(&search, thread);
        if (!offer_to_canceller(thread, find_canceller(thread, false)))
            offer_to_one_held_up(thread, false);
    }
}

/* ---- Knots ---- */

/* If it returns true, the search has found every thread that could wake its first, and all are
 * parked. Many threads wait behind the same host, so it goes through the list only when that
 * changes. */
static bool is_in_knot(crew_obstacle_search *search)
{
    const crew_host *latest = NULL;
    crew_for_each_found (thread, *search) {
        thread->bottleneck = NULL;
        if (crew_add_holders(search, thread))
            continue;
        crew_blocked *canceller = find_canceller(thread, true);
        if (canceller) {
            crew_add_to_search(search, canceller);
            continue;
        }
        if (!(thread->bottleneck = find_bottleneck(thread, search->first)))
            return false;
        if (thread->bottleneck == latest)
            continue;
        latest = thread->bottleneck;
        crew_for_each_parked (other)
            if (crew_scope_occupies(other->scope, latest))
                crew_add_to_search(search, other);
    }
    return true;
}

/* Whether a task that ran on top of the thread's own could wait for one of those. If its rank is
 * given, it is trusted to wait only for lower ones. */
static bool can_be_awaited(const crew_blocked *thread, const crew_rank *by)
{
    bool is_awaitable = false;
    for (const crew_scope *scope = thread->scope; scope && !is_awaitable; scope = scope->outer) {
        crew_node *node = scope->node;
        if (!node || node->traits.shape == CREW_TRANSIENT)
            continue;
        crew_node_lock(node);
        bool is_higher =
            by && crew_node_phase(node) < CREW_ENDING && crew_ranks_before(*by, crew_rank_of(node));
        is_awaitable = !is_higher && (crew_node_has(node, CREW_HELD_BY_USER) || node->listeners ||
                                      crew_node_group(node));
        crew_node_unlock(node);
    }
    return is_awaitable;
}

static bool pass_the_bound(crew_blocked *waiter)
{
    waiter->may_pass_bound = waiter->obstacle == CREW_BEHIND_BOUND;
    if (waiter->may_pass_bound)
        wake_blocked_thread(waiter);
    return waiter->may_pass_bound;
}

static bool help_what_is_needed(crew_blocked *waiter)
{
    return offer_to_one_held_up(waiter, true);
}

/* A cover would keep a timeout from ending the wait beneath it, unless it has one too. */
static bool cover_safely(crew_blocked *waiter, const crew_rank *rank)
{
    crew_blocked *helper = list_candidates(waiter, true);
    while (helper && ((helper->is_timed && !waiter->is_timed) || can_be_awaited(helper, rank)))
        helper = helper->next_candidate;
    return helper && offer_task(waiter, helper, true);
}

static bool cover_the_unawaitable(crew_blocked *waiter)
{
    return cover_safely(waiter, NULL);
}

static bool is_at_bottleneck(const crew_blocked *thread, const crew_obstacle_search *knot)
{
    return crew_is_found(thread, knot) && thread->bottleneck;
}

/* For a thread in a knot. What it wants is in a serial lane whose task is parked there too. */
static bool is_shut_out(const crew_blocked *thread)
{
    return crew_is_exclusive(thread->bottleneck);
}

/* How good a choice it is to fail, or 0 if it cannot. */
static unsigned fitness_to_fail(const crew_blocked *thread)
{
    bool wants_a_task = is_shut_out(thread) && thread->obstacle == CREW_BEHIND_NODE;
    return (wants_a_task ? CREW_MAY_FAIL + 1 : 0) + thread->failure;
}

/* Serial lanes that wait for each other are like locks that were taken in opposite orders. */
static void fail_a_wait_in(const crew_obstacle_search *knot)
{
    bool has_serial_lane = false;
    crew_blocked *victim = knot->first;
    crew_for_each_found (thread, *knot) {
        if (thread->has_alternatives)
            return;
        has_serial_lane |= is_shut_out(thread);
        if (fitness_to_fail(thread) > fitness_to_fail(victim))
            victim = thread;
    }
    victim->must_fail = has_serial_lane && fitness_to_fail(victim) > 0;
    if (victim->must_fail)
        wake_blocked_thread(victim);
}

/* Call it while the wanted host is held. A whole lane is taken to be just below its waiter. */
static crew_rank wanted_rank(const crew_blocked *waiter)
{
    const crew_node *node =
        waiter->obstacle == CREW_BEHIND_NODE ? waiter->node : waiter->scope->node;
    if (!node)
        return (crew_rank){0};
    return crew_node_phase(node) < CREW_ENDING ? crew_rank_of(node)
                                               : (crew_rank){node->traits.nesting, 0};
}

/* If tasks wait only for lower ranks, the lowest that is wanted is below all that are under way in
 * the knot. So it waits for none of them, and every stack stays in order of rank. But a pause or a
 * rate may be holding that one back, and its end, like a timeout, is a better way out than a cover
 * out of order. */
static void cover_with_the_lowest_rank(const crew_obstacle_search *knot)
{
    crew_blocked *chosen = NULL;
    crew_rank lowest = {0};
    bool may_end_by_itself = false;
    crew_for_each_link (link, &crew_all_blocked.threads) {
        crew_blocked *waiter = crew_blocked_at(link);
        may_end_by_itself |= waiter->is_timed && crew_is_found(waiter, knot);
        if (!is_at_bottleneck(waiter, knot))
            continue;
        if (!list_candidates(waiter, true)) {
            may_end_by_itself |= waiter->is_turned_away && !is_shut_out(waiter);
            continue;
        }
        if (hold_wanted_host(waiter) &&
            (!chosen || crew_ranks_before(wanted_rank(waiter), lowest))) {
            chosen = waiter;
            lowest = wanted_rank(waiter);
        }
        let_go_of_wanted_host(waiter);
    }
    if ((chosen && cover_safely(chosen, &lowest)) || may_end_by_itself)
        return;
    if (!chosen) {
        fail_a_wait_in(knot);
        return;
    }
    crew_blocked *helper = list_candidates(chosen, true);
    if (helper)
        offer_task(chosen, helper, true);
}

/* It tries the least harmful way first. A circle has no bottleneck, and no way out. */
static void untie_knot(crew_blocked *self)
{
    static bool (*const ways[])(crew_blocked *) = {pass_the_bound, help_what_is_needed,
                                                   cover_the_unawaitable};
    crew_obstacle_search knot = crew_start_search(self, 0);
    if (!is_in_knot(&knot)) {
        if (!knot.has_had_choice)
            return;
        knot = crew_start_search(self, 0);
        knot.prefers_nodes = true;
        if (!is_in_knot(&knot))
            return;
    }
    crew_for_each_found (thread, knot)
        if (offer_to_canceller(thread, find_canceller(thread, true)))
            return;
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++)
        crew_for_each_link (link, &crew_all_blocked.threads)
            if (is_at_bottleneck(crew_blocked_at(link), &knot) && ways[way](crew_blocked_at(link)))
                return;
    cover_with_the_lowest_rank(&knot);
}

/* One that now has to look again later must be woken to set its timeout. */
static void untie_knot_of_another(crew_blocked *thread)
{
    crew_duration before = thread->looks_again_at;
    untie_knot(thread);
    if (thread->looks_again_at < before)
        wake_blocked_thread(thread);
}

/* ---- Circles ---- */

/* A group's members may be using its waiter's stack, so a wait for a future is the one to fail. */
static bool is_better_victim(const crew_blocked *thread, const crew_blocked *victim)
{
    if (thread->failure == CREW_MUST_NOT_FAIL || !victim)
        return thread->failure != CREW_MUST_NOT_FAIL;
    return thread->failure != victim->failure ? thread->failure == CREW_MAY_FAIL
                                              : thread->is_in_cover;
}

/* A cover that needs the task beneath it makes a circle where the program has none, so one of its
 * waits must fail. The last thread to park closes the circle, and so is part of it. Returns whether
 * it has broken one. */
static bool break_circle_through_cover(crew_blocked *self)
{
    crew_obstacle_search search = crew_start_search(self, 0);
    crew_for_each_found (thread, search)
        crew_add_holders(&search, thread);
    if (!search.is_circle)
        return false;
    bool has_cover = false;
    crew_blocked *victim = NULL;
    crew_for_each_found (thread, search) {
        if (!is_held_up_by(thread, self, THE_ONE_LISTED))
            continue;
        if (thread->has_alternatives)
            return false;
        has_cover |= thread->is_in_cover;
        if (is_better_victim(thread, victim))
            victim = thread;
    }
    if (!has_cover || !victim)
        return false;
    victim->must_fail = true;
    wake_blocked_thread(victim);
    return true;
}

/* ---- The list ---- */

crew_duration crew_list_blocked(crew_blocked *self)
{
    self->looks_again_at = CREW_FOREVER;
    self->scope = crew_innermost_scope;
    self->last_deferred = crew_last_deferred();
    self->is_in_cover = self->scope->outermost->cover_depth > 0;
    self->wants_thread =
        self->obstacle == CREW_BEHIND_BOUND ||
        (self->obstacle == CREW_BEHIND_HOST && self->host->parent) ||
        (self->obstacle == CREW_BEHIND_NODE && crew_node_phase(self->node) <= CREW_QUEUED);
    lock_blocked_threads();
    crew_list_append(&crew_all_blocked.threads, &self->link);
    self->scope->outermost->blocked = self;
    crew_all_blocked.wanting += self->wants_thread || self->scope->is_in_stop_call;
    crew_all_blocked.covering += self->is_in_cover;
    while (crew_all_blocked.covering > 0 && crew_is_parked(self) &&
           break_circle_through_cover(self)) {
    }
    if (crew_all_blocked.wanting > 0 && crew_is_parked(self))
        offer_along_holders(self);
    if (crew_all_blocked.wanting > 0 && crew_is_parked(self))
        untie_knot(self);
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
    crew_all_blocked.wanting -= self->wants_thread || self->scope->is_in_stop_call;
    crew_all_blocked.covering -= self->is_in_cover;
    if (self->may_hide_a_knot && crew_all_blocked.wanting > 0)
        crew_for_each_parked (thread)
            if (crew_may_have_many_holders(thread))
                untie_knot_of_another(thread);
    crew_unlock_static(&crew_all_blocked.lock);
}

void crew_wake_blocked(crew_blocked_threads which)
{
    lock_blocked_threads();
    crew_for_each_link (link, &crew_all_blocked.threads)
        if (which == CREW_ALL_BLOCKED || crew_blocked_at(link)->is_turned_away)
            wake_blocked_thread(crew_blocked_at(link));
    crew_unlock_static(&crew_all_blocked.lock);
}

/* Whether a new thread of the host would get through the lanes to what the waiter wants. */
static bool is_open_to_thread_of(const crew_host *served, const crew_blocked *waiter)
{
    crew_host *host = hold_wanted_host(waiter);
    bool is_open = host && host->family == served->family && is_way_open(waiter, host, served);
    let_go_of_wanted_host(waiter);
    return is_open;
}

crew_offer crew_offer_awaited_task(const crew_host *host)
{
    crew_offer offer = {0};
    crew_duration now = crew_os_now();
    lock_blocked_threads();
    crew_for_each_parked (waiter) {
        if (waiter->wants_thread && now >= waiter->spare_expected_until &&
            waiter->obstacle != CREW_BEHIND_BOUND && is_open_to_thread_of(host, waiter)) {
            waiter->spare_expected_until = crew_after(now, LONGEST_WAIT_FOR_A_SPARE);
            offer = make_offer(waiter, false);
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
        if (crew_all_blocked.wanting > 0 && crew_scope_occupies(thread->scope, host)) {
            untie_knot_of_another(thread);
            break;
        }
    crew_unlock_static(&crew_all_blocked.lock);
}
