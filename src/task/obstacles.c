#include "task/obstacles.h"

crew_blocked_list crew_all_blocked;

void crew_add_to_search(crew_obstacle_search *search, crew_blocked *thread)
{
    if (crew_is_found(thread, search)) {
        if (thread == search->first && !search->closer)
            search->closer = search->current;
        return;
    }
    thread->marks[search->level] = (struct crew_mark){search->number, NULL, search->current};
    if (search->last)
        search->last->marks[search->level].next = thread;
    search->last = thread;
}

crew_obstacle_search crew_start_search(crew_blocked *first, unsigned level)
{
    crew_obstacle_search search = {level, ++crew_all_blocked.searches, .first = first,
                                   .current = first};
    crew_add_to_search(&search, first);
    return search;
}

/* A wake function also holds up those that its thread is to call next. */
static bool is_awaited_scope(const crew_scope *scope, const crew_blocked *thread)
{
    if (!thread->run)
        return scope->job && thread->needs_job(thread->job, scope->job);
    const crew_run *run = scope->woken_run;
    while (run && run != thread->run)
        run = run->next_to_wake;
    return run;
}

bool crew_is_in_the_way(const crew_blocked *other, const crew_blocked *thread, bool for_sure)
{
    if (thread->host)
        return (for_sure && thread->awaits_idleness ? crew_scope_is_work_of : crew_scope_is_inside)(
            other->scope, thread->host);
    const crew_scope *scope = other->scope;
    while (scope && !is_awaited_scope(scope, thread))
        scope = scope->outer;
    return scope;
}

static bool has_put_off(const crew_blocked *thread, const crew_node *node)
{
    const crew_node *each = thread->last_deferred;
    while (each && each != node && each->next_deferred != thread->last_deferred)
        each = each->next_deferred;
    return each == node;
}

static crew_blocked *holder_of(const crew_obstacle_search *search, crew_node *node)
{
    crew_node_lock(node);
    const crew_scope *scope = crew_scope_of(node);
    crew_blocked *holder = scope ? scope->outermost->blocked : NULL;
    if (holder && search->stops_at_covers && scope->depth < crew_cover_depth(holder->scope))
        holder = NULL;
    bool is_deferred = crew_node_has(node, CREW_NODE_DEFERRED);
    crew_node_unlock(node);
    if (is_deferred)
        crew_for_each_parked (thread)
            if (has_put_off(thread, node))
                return thread;
    return holder && crew_is_parked(holder) ? holder : NULL;
}

static bool add_holder_of(crew_obstacle_search *search, crew_node *node)
{
    crew_blocked *holder = holder_of(search, node);
    if (holder)
        crew_add_to_search(search, holder);
    return holder;
}

/* For a wait that has both a host and a node, the threads in the host come first, unless the search
 * prefers nodes. */
bool crew_add_holders(crew_obstacle_search *search, const crew_blocked *thread)
{
    crew_blocked *holder = NULL;
    bool has_node = thread->obstacle == CREW_BEHIND_NODE;
    if (crew_may_have_many_holders(thread) && !(has_node && search->prefers_nodes))
        crew_for_each_parked (other)
            if (!(search->stops_at_covers && other->is_in_cover) &&
                crew_is_in_the_way(other, thread, search->confirms)) {
                other->may_hide_a_knot = true;
                crew_add_to_search(search, holder = other);
            }
    search->has_had_choice |= holder && has_node;
    return holder || (has_node && add_holder_of(search, thread->node));
}

void crew_add_other_holders(crew_obstacle_search *search, const crew_blocked *thread)
{
    crew_node *others[CREW_MOST_OTHER_OBSTACLES];
    size_t count = thread->list_others ? thread->list_others(thread->wait, others) : 0;
    for (size_t i = 0; i < count; i++)
        add_holder_of(search, others[i]);
    if (thread->node && thread->host && !thread->has_alternatives)
        add_holder_of(search, thread->node);
}

void crew_add_needed_holders(crew_obstacle_search *search, const crew_blocked *thread)
{
    crew_add_holders(search, thread);
    if (thread->needs_all)
        crew_add_other_holders(search, thread);
}

void crew_wake_parked(crew_blocked *thread)
{
    crew_fetch_or(thread->word, thread->woken, relaxed); /* the list's lock carries the news */
    crew_os_unpark_all(thread->word);
}

bool crew_is_held_up_by(crew_blocked *helper, const crew_blocked *waiter,
                        crew_obstacles_to_follow which)
{
    crew_obstacle_search search = crew_start_search(helper, 1);
    search.stops_at_covers = which == CREW_ONLY_THE_NEEDED;
    crew_for_each_found (thread, search) {
        if (thread == waiter)
            return true;
        crew_add_needed_holders(&search, thread);
    }
    return false;
}

crew_host *crew_hold_wanted_host(const crew_blocked *thread)
{
    if (thread->obstacle != CREW_BEHIND_NODE)
        return thread->host;
    crew_node_lock(thread->node);
    return crew_node_phase(thread->node) == CREW_QUEUED ? thread->node->host : NULL;
}

void crew_let_go_of_wanted_host(const crew_blocked *thread)
{
    if (thread->obstacle == CREW_BEHIND_NODE)
        crew_node_unlock(thread->node);
}
