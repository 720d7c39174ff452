#include "task/help.h"

#include "task/due.h"
#include "task/group.h"
#include "task/run.h"
#include "task/stack.h"

/* A reluctant waiter looks this often whether the free thread has come, and in the end gives up. */
#define RELUCTANT_PAUSE (100 * CREW_MICROSECOND)
enum { MOST_RELUCTANT_PAUSES = 1000 };

/* One that has no memory for a watch looks only as it starts over. */
#define MOST_RELUCTANT_STARTS (MOST_RELUCTANT_PAUSES * RELUCTANT_PAUSE / CREW_RETRY_PAUSE)

static bool needs_watch(const crew_wait *wait, const crew_node *node)
{
    bool may_be_obstacle = crew_wait_is_for_good(wait) && node->host;
    return crew_node_phase(node) < (may_be_obstacle ? CREW_READY : CREW_ENDING) &&
           (may_be_obstacle || crew_is_link(node) || crew_may_help(node->host) ||
            wait->scope->is_in_stop_call);
}

bool crew_wait_call_with_stack(crew_wait *wait, const crew_family *family, crew_run_fn *body,
                               void *arg)
{
    bool is_called = crew_call_with_stack(family, body, arg);
    if (!is_called)
        crew_wait_retry_after(wait, CREW_RETRY_PAUSE);
    return is_called;
}

typedef struct help_attempt {
    crew_wait *wait;
    crew_node *node; /* pinned or watched */
    const crew_family *family;
    bool is_turned_away;
} help_attempt;

static void attempt_help(void *arg)
{
    help_attempt *attempt = arg;
    crew_node *node = attempt->node;
    crew_node_lock(node);
    if (crew_node_phase(node) != CREW_QUEUED)
        crew_node_unlock(node);
    else if (crew_serves(node->host) && !crew_is_rated(node->host))
        crew_run_here(node);
    else
        attempt->is_turned_away = !node->host->ops->take_turn(node, attempt->wait);
}

/* An executor cancels a chain that starts with the task which awaits its end. */
static void check_for_deadlock(crew_wait *wait, const crew_node *node)
{
    if (wait->failure != CREW_CANNOT_FAIL && !wait->has_alternatives && !wait->awaited_host &&
        crew_scope_holds_up(wait->scope, node))
        wait->status = CREW_DEADLOCK;
}

/* A task that waits for a time or for another task is none, unless it waits for a shutdown. */
static bool is_obstacle_to(const crew_wait *wait, crew_node *node)
{
    return (crew_node_phase(node) >= CREW_QUEUED || crew_is_condemned(node)) &&
           !(wait->awaited_host && crew_scope_holds_up(wait->scope, node));
}

static void need_node(crew_wait *wait, crew_node *node, bool is_optional);

/* One input at a time, so that a deep graph needs no recursion. A group may gain members, so at the
 * end of one the watch is held until one joins. */
static void need_next_input(crew_watch *watch)
{
    crew_wait *wait = watch->wait;
    if (crew_join_is_any(watch->node)) /* helping a slow input would hold up a quick one's result */
        wait->has_alternatives = wait->is_reluctant = true;
    bool is_optional = watch->is_optional || crew_join_is_any(watch->node);
    crew_node *input = crew_next_input(watch->node, &watch->inputs);
    crew_group *group = watch->inputs.group;
    bool looks_again = input;
    if (!input && group) {
        looks_again = crew_wait_hold(wait);
        crew_spin_lock(&group->lock);
        looks_again |= !crew_cursor_is_at_end(&watch->inputs.members);
        group->has_held_waits = true;
        wait->sees_every_input &= crew_load(&group->size, relaxed) > 0;
        crew_spin_unlock(&group->lock);
    }
    if (looks_again || group)
        crew_move_watch(watch, looks_again ? &wait->changed : &wait->held);
    if (input)
        need_node(wait, input, is_optional);
}

static void end_if_condemned(void *node)
{
    crew_node_lock(node);
    crew_end_if_condemned(node);
}

/* For a wait that holds up a shutdown, in a callback. Returns true, with the node unlocked, if that
 * would have cancelled it. */
static bool do_the_shutdowns_work(crew_watch *watch)
{
    crew_wait *wait = watch->wait;
    const crew_family *own = wait->scope->is_in_stop_call ? crew_scope_family(wait->scope) : NULL;
    if (!own || !crew_is_condemned(watch->node))
        return false;
    crew_node_unlock(watch->node);
    bool is_done = crew_wait_call_with_stack(wait, own, end_if_condemned, watch->node);
    crew_move_watch(watch, is_done ? &wait->changed : &wait->held);
    return true;
}

/* Takes the watch's node locked, and unlocks it. */
static void consider_helping(crew_watch *watch)
{
    crew_wait *wait = watch->wait;
    crew_node *node = watch->node;
    check_for_deadlock(wait, node);
    crew_check_watched_link(watch);
    if (crew_node_phase(node) == CREW_READY) {
        crew_remove_watch(watch);
        return;
    }
    if (crew_is_pending_join(node)) {
        need_next_input(watch);
        return;
    }
    if (do_the_shutdowns_work(watch))
        return;
    if (crew_node_phase(node) != CREW_QUEUED || !crew_may_help(node->host)) {
        bool is_obstacle = is_obstacle_to(wait, node);
        wait->sees_every_input &= is_obstacle || crew_node_phase(node) >= CREW_STARTED;
        crew_store(&watch->is_silent, is_obstacle && !crew_may_help(node->host), relaxed);
        if (is_obstacle)
            crew_move_watch(watch, &wait->obstacles);
        crew_node_unlock(node);
        return;
    }
    /* In a lane it may have to run others' tasks first, which no timeout can stop. */
    bool risks_lateness =
        wait->outlasts_tasks && wait->deadline != CREW_FOREVER && !crew_serves(node->host);
    bool stands_back = (wait->is_reluctant || risks_lateness) &&
                       node->host->ops->has_free_thread(node->host) &&
                       watch->pauses++ < MOST_RELUCTANT_PAUSES;
    const crew_family *family = node->host->family; /* which this thread serves, so it stays */
    crew_node_unlock(node);

    help_attempt attempt = {wait, node, family, false};
    if (stands_back)
        crew_wait_retry_after(wait, RELUCTANT_PAUSE);
    bool must_pause =
        stands_back || !crew_wait_call_with_stack(wait, family, attempt_help, &attempt);
    bool is_held = must_pause || (attempt.is_turned_away && !crew_wait_hold(wait));
    crew_move_watch(watch, is_held ? &wait->held : &wait->changed);
}

/* Whether running it here and now is sure to end it, so that it needs no watch. */
static bool can_run_to_its_end(const crew_wait *wait, const crew_node *node)
{
    return crew_node_phase(node) == CREW_QUEUED && node->traits.shape != CREW_SERIES &&
           !node->traits.has_backoff && !wait->is_reluctant && crew_serves(node->host) &&
           !crew_is_rated(node->host) && !crew_needs_stand_in();
}

static void help_with_stack(void *arg)
{
    help_attempt *attempt = arg;
    crew_wait_call_with_stack(attempt->wait, attempt->family, attempt_help, attempt);
}

static void unpin_helped_node(void *arg)
{
    crew_node_lock_and_unpin(((help_attempt *)arg)->node);
}

/* For a queued node that can get no watch, and no other thread. Takes it locked, and unlocks it. */
static void help_unwatched(crew_wait *wait, crew_node *node)
{
    help_attempt attempt = {wait, node, node->host->family, false};
    crew_node_pin(node);
    crew_node_unlock(node);
    crew_os_guard(help_with_stack, unpin_helped_node, &attempt);
    unpin_helped_node(&attempt);
}

/* It stops at a node that has a watch already, as all before that then have one too, unless they
 * were only optional until now. Without memory for a watch, the waiter still runs what it can, and
 * later starts over. */
static void need_node(crew_wait *wait, crew_node *node, bool is_optional)
{
    while (!can_run_to_its_end(wait, node)) {
        check_for_deadlock(wait, node);
        crew_watch *known = crew_find_watch(wait, node);
        bool wants_watch = !known && needs_watch(wait, node);
        crew_watch *watch = wants_watch ? crew_add_watch(wait, node) : NULL;
        if (known && known->is_optional && !is_optional) {
            watch = known;
            crew_rewind_inputs(&watch->inputs);
        }
        if (watch)
            watch->is_optional = is_optional;
        if (wants_watch && !watch && crew_node_phase(node) == CREW_QUEUED &&
            crew_may_help(node->host) &&
            (wait->fresh_starts >= MOST_RELUCTANT_STARTS ||
             !node->host->ops->has_free_thread(node->host))) {
            help_unwatched(wait, node);
            return;
        }
        bool goes_on = watch ? watch->is_of_a_link : wait->has_ever_missed;
        crew_node *previous = goes_on ? crew_node_previous(node) : NULL;
        if (wants_watch && !watch && crew_is_join_of_futures(node)) {
            previous = crew_pick_input(node, wait->fresh_starts); /* in case one never ends */
            wait->has_alternatives |= crew_join_is_any(node);
            is_optional |= crew_join_is_any(node);
        }
        wait->sees_every_input &= watch || known;
        if (watch && !previous)
            crew_move_watch(watch, &wait->changed);
        if (previous)
            crew_node_lock(previous);
        crew_node_unlock(node);
        if (!previous)
            return;
        node = previous;
    }
    crew_run_here(node);
}

void crew_wait_need(crew_wait *wait, crew_node *node)
{
    need_node(wait, node, false);
}

bool crew_wait_need_once(crew_wait *wait, crew_node *node)
{
    if (!wait->helps || !wait->starts_over)
        return false;
    wait->starts_over = false;
    crew_node_lock(node);
    crew_wait_need(wait, node);
    return true;
}

bool crew_follow_up_a_change(crew_wait *wait)
{
    crew_watch *watch = crew_take_changed_watch(wait);
    if (watch) {
        crew_node_lock(watch->node);
        consider_helping(watch);
    }
    return watch;
}
