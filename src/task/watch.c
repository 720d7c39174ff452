#include "task/watch.h"

#include "task/due.h"

void crew_move_watch(crew_watch *watch, crew_link *list)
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
    crew_move_watch(watch, &watch->wait->changed);
    bool is_silent = crew_load(&watch->is_silent, relaxed); /* ordered by the wait's lock */
    return is_silent ? NULL : crew_waiter_signal(&watch->wait->waiter);
}

crew_watch *crew_find_watch(const crew_wait *wait, const crew_node *node)
{
    for (crew_listener *each = node->listeners; each && each->on_change; each = each->next)
        if (each->on_change == report_change &&
            crew_container_of(each, crew_watch, listener)->wait == wait)
            return crew_container_of(each, crew_watch, listener);
    return NULL;
}

void crew_remove_watch(crew_watch *watch)
{
    crew_node_remove_listener(watch->node, &watch->listener);
    crew_spin_lock(&watch->wait->lock);
    crew_list_remove(&watch->link);
    crew_spin_unlock(&watch->wait->lock);
    crew_node_unlock(watch->node);
    crew_close_inputs(&watch->inputs);
    watch->wait->sees_every_input = false;
    watch->wait->watch_count--;
    watch->node = NULL;
    if (watch == &watch->wait->reserve)
        watch->wait->starts_over = true;
    else
        crew_slab_free(watch, watch->origin);
}

/* A link that is cancelled, or about to be, ends the need for what it follows. Needs its lock. */
static bool has_lost_its_link(const crew_watch *watch)
{
    crew_node *node = watch->node;
    return watch->is_of_a_link &&
           (crew_node_phase(node) >= CREW_ENDING ? crew_node_ending(node) == CREW_TASK_CANCELLED
                                                 : crew_is_condemned(node));
}

crew_watch *crew_add_watch(crew_wait *wait, crew_node *node)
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
    watch->is_of_a_link = crew_is_link(node) && !crew_is_condemned(node);
    wait->watch_count++;
    crew_list_init(&watch->link);
    crew_move_watch(watch, &wait->quiet);
    crew_node_add_listener(node, &watch->listener);
    return watch;
}

void crew_check_watched_link(crew_watch *watch)
{
    if (has_lost_its_link(watch)) {
        watch->wait->has_lost_a_link = true;
        watch->is_of_a_link = false;
    }
    watch->is_of_a_link &= crew_is_link(watch->node);
}

static crew_watch *first_watch(const crew_link *list)
{
    return crew_list_is_empty(list) ? NULL : crew_container_of(list->next, crew_watch, link);
}

crew_watch *crew_take_changed_watch(crew_wait *wait)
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
    size_t seen = 0;
    crew_spin_lock(&wait->lock);
    for (size_t i = 0; i < sizeof lists / sizeof(crew_link *); i++)
        for (crew_link *link = lists[i]->next; link != lists[i] && seen < CREW_MOST_OTHER_OBSTACLES;
             link = link->next, seen++) {
            const crew_watch *watch = crew_container_of(link, crew_watch, link);
            if (!watch->is_optional)
                nodes[count++] = watch->node;
        }
    crew_spin_unlock(&wait->lock);
    return count;
}

static bool confirm_watch(crew_watch *watch, crew_obstacle_test *test, void *context)
{
    crew_node *node = watch->node;
    crew_node_lock(node);
    bool is_lost = has_lost_its_link(watch);
    bool needs_test = test && !crew_is_link(node);
    crew_node_unlock(node);
    if (is_lost)
        crew_move_watch(watch, &watch->wait->changed);
    return !needs_test || test(context, node);
}

/* A watch that changes leaves its list, and the waiter must then look at it first. */
static bool confirm_every_watch(crew_wait *wait, crew_obstacle_test *test, void *context)
{
    const crew_link *const lists[] = {&wait->obstacles, &wait->held, &wait->quiet};
    wait->must_check = wait->has_lost_a_link || (test && !wait->sees_every_input);
    bool passes = !wait->must_check;
    crew_spin_lock(&wait->lock);
    for (size_t i = 0; i < sizeof lists / sizeof(crew_link *); i++)
        for (crew_link *link = lists[i]->next;
             passes && crew_list_is_empty(&wait->changed) && link != lists[i]; link = link->next) {
            crew_watch *watch = crew_container_of(link, crew_watch, link);
            crew_store(&watch->is_silent, false, relaxed);
            crew_spin_unlock(&wait->lock);
            passes = confirm_watch(watch, test, context);
            crew_spin_lock(&wait->lock);
        }
    bool has_news = wait->must_check || !crew_list_is_empty(&wait->changed);
    crew_spin_unlock(&wait->lock);
    if (has_news)
        crew_unpark(crew_waiter_signal(&wait->waiter));
    return passes && !has_news;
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
    blocked->list_others = has_others || wait->has_alternatives ? list_oldest_obstacles : NULL;
    blocked->confirm = confirm_every_watch;
    blocked->has_alternatives = wait->has_alternatives;
    blocked->needs_all = needs_all;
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
        crew_remove_watch(watch);
    }
}
