#include "task/knots.h"

#include "os/deadline.h"
#include "task/deadlocks.h"
#include "task/offers.h"
#include "task/rank.h"

/* For when nothing would tell a knot that its way out has closed, or has come to nothing. */
static void look_again_soon(crew_blocked *thread)
{
    crew_duration time = crew_deadline(CREW_RETRY_PAUSE);
    thread->looks_again_at = crew_min(thread->looks_again_at, time);
}

/* A thread that has helped holds a place for each nested run, so a few can fill a host. */
static bool is_used_up_by_parked(crew_host *host, bool wants_room, crew_blocked *searcher)
{
    size_t threads = 0;
    size_t places = 0;
    crew_for_each_parked (thread) {
        unsigned turns = crew_scope_count_turns(thread->scope, host);
        threads += turns;
        places += turns > 0 ? thread->scope->depth + 1 : 0;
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
    for (crew_host *host = crew_hold_wanted_host(thread);
         host && !bottleneck && !crew_scope_serves(thread->scope, host); host = host->parent)
        if (is_used_up_by_parked(
                host, thread->obstacle == CREW_BEHIND_BOUND && host == thread->host, searcher))
            bottleneck = host;
    crew_let_go_of_wanted_host(thread);
    return bottleneck;
}

/* Adds the threads that could remove its obstacle. Returns false unless all of them are parked.
 * Many threads wait behind the same host, so it goes through the list only when that changes. */
static bool add_those_in_the_way(crew_obstacle_search *search, crew_blocked *thread)
{
    thread->bottleneck = NULL;
    if (crew_add_holders(search, thread))
        return true;
    crew_blocked *canceller = crew_find_canceller(thread, true);
    if (canceller) {
        crew_add_to_search(search, canceller);
        return true;
    }
    thread->bottleneck = find_bottleneck(thread, search->first);
    if (!thread->bottleneck || thread->bottleneck == search->bottleneck)
        return thread->bottleneck;
    search->bottleneck = thread->bottleneck;
    crew_for_each_parked (other)
        if (crew_scope_count_turns(other->scope, search->bottleneck) > 0)
            crew_add_to_search(search, other);
    /* One that it had counted may have been woken before it could be added. */
    return find_bottleneck(thread, search->first) == search->bottleneck;
}

/* For another obstacle of the search's current thread. One that a cover could run becomes the
 * obstacle that is listed, so that it is tried before any wait fails. */
static bool add_those_in_the_way_of(void *context, crew_node *node)
{
    crew_obstacle_search *search = context;
    crew_blocked *thread = search->current;
    crew_blocked as_if = {CREW_BEHIND_NODE, node, .scope = thread->scope};
    bool is_held = add_those_in_the_way(search, &as_if);
    if (is_held && as_if.bottleneck && !crew_is_exclusive(as_if.bottleneck) &&
        thread->obstacle == CREW_BEHIND_NODE) {
        crew_all_blocked.wanting += !thread->wants_thread;
        thread->wants_thread = true;
        thread->node = node;
        thread->bottleneck = as_if.bottleneck;
    }
    return is_held;
}

/* If it returns true, the search has found every thread that could wake its first, and all are
 * parked. A wait for an executor falls back on a node that it may not need. */
static bool is_in_knot(crew_obstacle_search *search)
{
    crew_for_each_found (thread, *search) {
        bool is_held = add_those_in_the_way(search, search->current = thread);
        bool falls_back = !is_held && thread->obstacle == CREW_BEHIND_HOST && thread->node;
        if (!(falls_back ? add_those_in_the_way_of(search, thread->node) : is_held))
            return false;
        if (search->confirms && (falls_back || thread->obstacle == CREW_BEHIND_NODE) &&
            !crew_confirm_wait(thread, thread->has_alternatives ? add_those_in_the_way_of : NULL,
                               search))
            return false;
    }
    return true;
}

static bool find_knot(crew_obstacle_search *knot, crew_blocked *self, bool confirms)
{
    for (bool prefers_nodes = false;; prefers_nodes = true) {
        *knot = crew_start_search(self, 0);
        knot->confirms = confirms;
        knot->prefers_nodes = prefers_nodes;
        bool is_found = is_in_knot(knot);
        if (is_found || prefers_nodes || !knot->has_had_choice)
            return is_found;
    }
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
        crew_wake_parked(waiter);
    return waiter->may_pass_bound;
}

static bool help_what_is_needed(crew_blocked *waiter)
{
    return crew_offer_to_one_held_up(waiter, true);
}

static bool holds_a_serial_lane(const crew_blocked *thread)
{
    const crew_scope *scope = thread->scope;
    while (scope && !(scope->role == CREW_SERVING && crew_is_exclusive(scope->host)))
        scope = scope->next_distinct;
    return scope;
}

typedef enum cover_base { NOT_ON_A_SERIAL_LANE, ON_ANY_THREAD } cover_base;

/* A cover would keep a timeout from ending the wait beneath it, unless it has one too. On a serial
 * lane it is safe only if it has no need of that lane, which nothing foretells. */
static bool cover_safely(crew_blocked *waiter, const crew_rank *rank, cover_base base)
{
    crew_blocked *helper = crew_list_candidates(waiter, true);
    while (helper && ((helper->is_timed && !waiter->is_timed) || can_be_awaited(helper, rank) ||
                      (base == NOT_ON_A_SERIAL_LANE && holds_a_serial_lane(helper))))
        helper = helper->next_candidate;
    return helper && crew_offer_task(waiter, helper, true);
}

static bool cover_the_unawaitable(crew_blocked *waiter)
{
    return cover_safely(waiter, NULL, NOT_ON_A_SERIAL_LANE);
}

static bool is_at_bottleneck(const crew_blocked *thread, const crew_obstacle_search *knot)
{
    return crew_is_found(thread, knot) && thread->bottleneck;
}

/* A whole lane is taken to be just below its waiter. */
static crew_rank wanted_rank(const crew_blocked *waiter)
{
    const crew_node *node =
        waiter->obstacle == CREW_BEHIND_NODE ? waiter->node : waiter->scope->node;
    crew_rank rank = {0};
    if (crew_hold_wanted_host(waiter) && node)
        rank = crew_node_phase(node) < CREW_ENDING ? crew_rank_of(node)
                                                   : (crew_rank){node->traits.nesting, 0};
    crew_let_go_of_wanted_host(waiter);
    return rank;
}

static bool cover_in_order(crew_blocked *waiter)
{
    crew_rank rank = wanted_rank(waiter);
    return cover_safely(waiter, &rank, NOT_ON_A_SERIAL_LANE);
}

/* Of those whose task could be run as a cover, or NULL. */
static crew_blocked *find_wanter_of_lowest_rank(const crew_obstacle_search *knot, crew_rank *lowest)
{
    crew_blocked *chosen = NULL;
    crew_for_each_link (link, &crew_all_blocked.threads) {
        crew_blocked *waiter = crew_blocked_at(link);
        if (!is_at_bottleneck(waiter, knot) || !crew_list_candidates(waiter, true))
            continue;
        crew_rank rank = wanted_rank(waiter);
        if (!chosen || crew_ranks_before(rank, *lowest)) {
            chosen = waiter;
            *lowest = rank;
        }
    }
    return chosen;
}

/* By a timeout, or by the end of a pause or a rate that holds a wanted task back. */
static bool may_end_by_itself(const crew_obstacle_search *knot)
{
    crew_for_each_found (thread, *knot)
        if (thread->is_timed || (thread->bottleneck && !crew_is_shut_out(thread) &&
                                 !crew_list_candidates(thread, true) && thread->is_turned_away))
            return true;
    return false;
}

static bool try_for_each_waiter(const crew_obstacle_search *knot, bool (*way)(crew_blocked *))
{
    crew_for_each_link (link, &crew_all_blocked.threads)
        if (is_at_bottleneck(crew_blocked_at(link), knot) && way(crew_blocked_at(link)))
            return true;
    return false;
}

/* If tasks wait only for lower ranks, the lowest that is wanted is below all that are under way in
 * the knot. So it waits for none of them, and every stack stays in order of rank. A cover out of
 * order is the last resort. Returns false if the knot will stay. */
static bool cover_by_rank(const crew_obstacle_search *knot)
{
    crew_rank rank = {0};
    crew_blocked *lowest = find_wanter_of_lowest_rank(knot, &rank);
    bool is_covered =
        lowest && (cover_in_order(lowest) || try_for_each_waiter(knot, cover_in_order) ||
                   cover_safely(lowest, &rank, ON_ANY_THREAD));
    if (is_covered || may_end_by_itself(knot))
        return true;
    crew_blocked *helper = lowest ? crew_list_candidates(lowest, true) : NULL;
    if (helper)
        crew_offer_task(lowest, helper, true);
    return lowest;
}

static bool find_way_on(const crew_obstacle_search *knot)
{
    crew_for_each_found (thread, *knot)
        if (crew_offer_to_canceller(thread, crew_find_canceller(thread, true))) {
            look_again_soon(knot->first); /* the canceller may be outside it, and not park again */
            return true;
        }
    return try_for_each_waiter(knot, pass_the_bound) ||
           try_for_each_waiter(knot, help_what_is_needed) ||
           try_for_each_waiter(knot, cover_the_unawaitable) || cover_by_rank(knot);
}

/* A thread that only waits for a knot leaves the failing to the last of those in it to park. */
void crew_untie_knot(crew_blocked *self)
{
    crew_obstacle_search knot;
    if (!find_knot(&knot, self, false) || find_way_on(&knot) || !knot.closer)
        return;
    look_again_soon(self); /* what is done for an alternative may leave this thread as it is */
    if (find_knot(&knot, self, true) && !find_way_on(&knot) && knot.closer)
        crew_fail_a_wait_in(&knot);
}

void crew_untie_knot_of_another(crew_blocked *thread)
{
    crew_duration before = thread->looks_again_at;
    crew_untie_knot(thread);
    if (thread->looks_again_at < before)
        crew_wake_parked(thread);
}
