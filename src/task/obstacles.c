#include "task/obstacles.h"

crew_blocked_list crew_all_blocked;

void crew_add_to_search(crew_obstacle_search *search, crew_blocked *thread)
{
    if (crew_is_found(thread, search)) {
        search->is_circle |= thread == search->first;
        return;
    }
    thread->marks[search->level] = (struct crew_mark){search->number, NULL};
    if (search->last)
        search->last->marks[search->level].next = thread;
    search->last = thread;
}

crew_obstacle_search crew_start_search(crew_blocked *first, unsigned level)
{
    crew_obstacle_search search = {level, ++crew_all_blocked.searches, .first = first};
    crew_add_to_search(&search, first);
    return search;
}

/* Threads that wait for the pieces of one run would otherwise seem to wait for each other. */
static bool is_in_the_way(const crew_blocked *other, const crew_blocked *thread)
{
    if (thread->obstacle == CREW_BEHIND_HOST)
        return crew_scope_is_inside(other->scope, thread->host);
    return crew_scope_is_for(other->scope, thread->node) &&
           !(other->obstacle == CREW_BEHIND_PIECES && other->node == thread->node);
}

static crew_blocked *holder_of(crew_node *node)
{
    crew_node_lock(node);
    const crew_scope *scope = crew_scope_of(node);
    crew_blocked *holder = scope ? scope->outermost->blocked : NULL;
    crew_node_unlock(node);
    return holder && crew_is_parked(holder) ? holder : NULL;
}

bool crew_add_holders(crew_obstacle_search *search, const crew_blocked *thread)
{
    crew_blocked *holder = NULL;
    if (thread->obstacle == CREW_BEHIND_NODE) {
        if ((holder = holder_of(thread->node)))
            crew_add_to_search(search, holder);
    } else if (thread->obstacle != CREW_BEHIND_BOUND) {
        crew_for_each_parked (other)
            if (is_in_the_way(other, thread))
                crew_add_to_search(search, holder = other);
    }
    return holder;
}

static bool also_needs(const crew_blocked *thread, const crew_blocked *other)
{
    return thread->needs && thread->needs(thread->wait, other->scope);
}

crew_obstacle_search crew_search_forward(crew_blocked *first)
{
    crew_obstacle_search search = crew_start_search(first, 0);
    crew_for_each_found (thread, search) {
        crew_add_holders(&search, thread);
        if (thread->needs)
            crew_for_each_parked (other)
                if (also_needs(thread, other))
                    crew_add_to_search(&search, other);
    }
    return search;
}

static bool waits_for(const crew_blocked *thread, const crew_blocked *other)
{
    if (thread->obstacle == CREW_BEHIND_NODE)
        return holder_of(thread->node) == other || also_needs(thread, other);
    return thread->obstacle != CREW_BEHIND_BOUND && is_in_the_way(other, thread);
}

crew_obstacle_search crew_search_backward(crew_blocked *first)
{
    crew_obstacle_search search = crew_start_search(first, 1);
    crew_for_each_found (thread, search)
        crew_for_each_parked (other)
            if (!crew_is_found(other, &search) && waits_for(other, thread))
                crew_add_to_search(&search, other);
    return search;
}
