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

/* ---- Watches ---- */

/* A watch that has changed stays in that list until the waiter has looked at it. */
static void move_watch(crew_watch *watch, crew_link *list)
{
    crew_wait *wait = watch->wait;
    crew_spin_lock(&wait->lock);
    if (!watch->has_changed)
        crew_list_move_to_end(list, &watch->link);
    watch->has_changed |= list == &wait->changed;
    crew_spin_unlock(&wait->lock);
}

static crew_word *report_change(crew_listener *listener)
{
    crew_watch *watch = crew_container_of(listener, crew_watch, listener);
    move_watch(watch, &watch->wait->changed);
    bool is_silent = crew_load(&watch->is_silent, relaxed); /* ordered by the wait's lock */
    return is_silent ? NULL : crew_waiter_signal(&watch->wait->waiter);
}

static bool is_watched_by(const crew_wait *wait, const crew_node *node)
{
    for (crew_listener *each = node->listeners; each && each->on_change; each = each->next)
        if (each->on_change == report_change &&
            crew_container_of(each, crew_watch, listener)->wait == wait)
            return true;
    return false;
}

/* Takes its node locked, and unlocks it. */
static void remove_watch(crew_watch *watch)
{
    crew_node_remove_listener(watch->node, &watch->listener);
    crew_spin_lock(&watch->wait->lock);
    crew_list_remove(&watch->link);
    crew_spin_unlock(&watch->wait->lock);
    crew_node_unlock(watch->node);
    crew_close_inputs(&watch->inputs);
    watch->node = NULL;
    if (watch == &watch->wait->reserve)
        watch->wait->starts_over = true;
    else
        crew_slab_free(watch, watch->origin);
}

static bool needs_watch(const crew_wait *wait, const crew_node *node)
{
    bool may_be_obstacle = crew_wait_is_for_good(wait) && node->host;
    return crew_node_phase(node) < (may_be_obstacle ? CREW_READY : CREW_ENDING) &&
           (may_be_obstacle || crew_node_previous(node) || crew_is_pending_join(node) ||
            crew_may_help(node->host) || wait->scope->is_in_stop_call) &&
           !is_watched_by(wait, node);
}

/* Takes and returns with the node locked, but allocates without the lock. Returns NULL if there is
 * no memory. */
static crew_watch *add_watch(crew_wait *wait, crew_node *node)
{
    crew_node_pin(node);
    crew_node_unlock(node);
    crew_origin origin = 0;
    crew_watch *watch = crew_slab_allocate(sizeof *watch, &origin);
    crew_node_lock(node);
    crew_node_unpin(node);
    if (!watch && !crew_node_previous(node) && !crew_is_join_of_futures(node) &&
        !wait->reserve.node)
        watch = &wait->reserve;
    if (!watch) {
        wait->has_missed_a_node = wait->has_ever_missed = true;
        return NULL;
    }
    *watch = (crew_watch){{.on_change = report_change}, wait, node, .origin = origin};
    crew_list_init(&watch->link);
    move_watch(watch, &wait->quiet);
    crew_node_add_listener(node, &watch->listener);
    return watch;
}

/* ---- Helping ---- */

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

static void check_for_deadlock(crew_wait *wait, const crew_node *node)
{
    wait->needs_itself |= !wait->has_alternatives && crew_scope_holds_up(wait->scope, node);
}

/* One input at a time, so that a deep graph needs no recursion. A group may gain members, so at the
 * end of one the watch is held until one joins. */
static void need_next_input(crew_watch *watch)
{
    crew_wait *wait = watch->wait;
    if (crew_join_is_any(watch->node)) /* helping a slow input would hold up a quick one's result */
        wait->has_alternatives = wait->is_reluctant = true;
    crew_node *input = crew_next_input(watch->node, &watch->inputs);
    crew_group *group = watch->inputs.group;
    bool looks_again = input;
    if (!input && group) {
        looks_again = crew_wait_hold(wait);
        crew_spin_lock(&group->lock);
        looks_again |= !crew_cursor_is_at_end(&watch->inputs.members);
        group->has_held_waits = true;
        crew_spin_unlock(&group->lock);
    }
    if (looks_again || group)
        move_watch(watch, looks_again ? &wait->changed : &wait->held);
    if (input)
        crew_wait_need(wait, input);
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
    move_watch(watch, is_done ? &wait->changed : &wait->held);
    return true;
}

/* Takes the watch's node locked, and unlocks it. */
static void consider_helping(crew_watch *watch)
{
    crew_wait *wait = watch->wait;
    crew_node *node = watch->node;
    check_for_deadlock(wait, node);
    if (crew_node_phase(node) == CREW_READY) {
        wait->has_lost_a_link |=
            crew_node_ending(node) == CREW_TASK_CANCELLED &&
            (node->traits.shape == CREW_CONTINUATION || node->traits.shape == CREW_JOIN);
        remove_watch(watch);
        return;
    }
    if (crew_is_pending_join(node)) {
        need_next_input(watch);
        return;
    }
    if (do_the_shutdowns_work(watch))
        return;
    if (crew_node_phase(node) != CREW_QUEUED || !crew_may_help(node->host)) {
        /* One that waits for a time or for another task is none, unless it waits for a shutdown. */
        bool is_obstacle = crew_node_phase(node) >= CREW_QUEUED || crew_is_condemned(node);
        crew_store(&watch->is_silent, is_obstacle && !crew_may_help(node->host), relaxed);
        if (is_obstacle)
            move_watch(watch, &wait->obstacles);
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
    move_watch(watch, is_held ? &wait->held : &wait->changed);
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

/* It stops at a node that has a watch already, as all before that then have one too. Without memory
 * for a watch, the waiter still runs what it can, and later starts over. */
void crew_wait_need(crew_wait *wait, crew_node *node)
{
    while (!can_run_to_its_end(wait, node)) {
        check_for_deadlock(wait, node);
        bool wants_watch = needs_watch(wait, node);
        crew_watch *watch = wants_watch ? add_watch(wait, node) : NULL;
        if (wants_watch && !watch && crew_node_phase(node) == CREW_QUEUED &&
            crew_may_help(node->host) &&
            (wait->fresh_starts >= MOST_RELUCTANT_STARTS ||
             !node->host->ops->has_free_thread(node->host))) {
            help_unwatched(wait, node);
            return;
        }
        crew_node *previous = watch || wait->has_ever_missed ? crew_node_previous(node) : NULL;
        if (wants_watch && !watch && crew_is_join_of_futures(node)) {
            previous = crew_pick_input(node, wait->fresh_starts); /* in case one never ends */
            wait->has_alternatives |= crew_join_is_any(node);
        }
        if (watch && (!previous || crew_is_condemned(node)))
            move_watch(watch, &wait->changed);
        if (previous)
            crew_node_lock(previous);
        crew_node_unlock(node);
        if (!previous)
            return;
        node = previous;
    }
    crew_run_here(node);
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

static crew_watch *first_watch(const crew_link *list)
{
    return crew_list_is_empty(list) ? NULL : crew_container_of(list->next, crew_watch, link);
}

bool crew_follow_up_a_change(crew_wait *wait)
{
    bool retries =
        crew_load(&wait->must_retry, relaxed) && crew_swap(&wait->must_retry, 0, relaxed);
    crew_spin_lock(&wait->lock);
    if (retries)
        crew_list_splice(&wait->changed, &wait->held);
    crew_watch *watch = first_watch(&wait->changed);
    if (watch) {
        watch->has_changed = false;
        crew_list_move_to_end(&wait->quiet, &watch->link);
    }
    crew_spin_unlock(&wait->lock);
    if (watch) {
        crew_node_lock(watch->node);
        consider_helping(watch);
    }
    return watch;
}

static crew_watch *newest_watch_of_a_task(const crew_link *list)
{
    for (crew_link *link = list->previous; link != list; link = link->previous) {
        crew_watch *watch = crew_container_of(link, crew_watch, link);
        if (watch->node->traits.shape != CREW_JOIN)
            return watch;
    }
    return NULL;
}

/* The oldest are the likeliest to be running. The waiter is listed as blocked, so it keeps all its
 * watches meanwhile. */
static size_t list_oldest_obstacles(crew_wait *wait, crew_node *nodes[CREW_MOST_OTHER_OBSTACLES])
{
    const crew_link *const lists[] = {&wait->obstacles, &wait->held, &wait->changed};
    size_t count = 0;
    crew_spin_lock(&wait->lock);
    for (size_t i = 0; i < sizeof lists / sizeof(crew_link *); i++)
        for (crew_link *link = lists[i]->next;
             link != lists[i] && count < CREW_MOST_OTHER_OBSTACLES; link = link->next)
            nodes[count++] = crew_container_of(link, crew_watch, link)->node;
    crew_spin_unlock(&wait->lock);
    return count;
}

/* The newest is likely to end last, so the waiter of a large group is seldom woken. */
bool crew_choose_obstacle(crew_wait *wait, crew_blocked *blocked)
{
    crew_spin_lock(&wait->lock);
    bool may_park = crew_list_is_empty(&wait->changed);
    crew_watch *chosen = newest_watch_of_a_task(
        crew_list_is_empty(&wait->obstacles) ? &wait->held : &wait->obstacles);
    if (chosen)
        crew_store(&chosen->is_silent, false, relaxed);
    blocked->node = chosen ? chosen->node : NULL;
    blocked->wait = wait;
    bool has_others =
        wait->obstacles.next != wait->obstacles.previous || !crew_list_is_empty(&wait->held);
    bool needs_all = !wait->has_alternatives && !wait->has_lost_a_link;
    blocked->list_others = has_others && needs_all ? list_oldest_obstacles : NULL;
    blocked->obstacle =
        blocked->host && !(chosen && needs_all) ? CREW_BEHIND_HOST : CREW_BEHIND_NODE;
    crew_spin_unlock(&wait->lock);
    return may_park;
}

void crew_remove_all_watches(crew_wait *wait)
{
    for (;;) {
        crew_spin_lock(&wait->lock);
        crew_list_splice(&wait->quiet, &wait->changed);
        crew_list_splice(&wait->quiet, &wait->held);
        crew_list_splice(&wait->quiet, &wait->obstacles);
        crew_watch *watch = first_watch(&wait->quiet);
        crew_spin_unlock(&wait->lock);
        if (!watch)
            return;
        crew_node_lock(watch->node);
        remove_watch(watch);
    }
}
