/* Futures for all or any of several others, and for a group. */
#include <crew/continuation.h>

#include "task/end.h"
#include "task/group.h"
#include "task/new_node.h"
#include "task/pending.h"

enum { INPUTS_PER_LOCK = 64 };

/* These two need the join's lock. Its inputs keep its memory for as long as it awaits any. */
static void await_one_fewer(crew_join *join)
{
    if (--join->awaited == 0)
        crew_node_change(&join->node, CREW_HELD_BY_TRIGGER, 0);
}

static void drop_edge(crew_join *join, crew_edge *edge)
{
    edge->input = NULL;
    await_one_fewer(join);
}

/* Returns the edges if nothing will look at them again, for the caller to free after unlocking. */
static crew_edge *take_spent_edges(crew_join *join)
{
    if (join->awaited > 0 || join->edges == join->own_edges ||
        crew_node_phase(&join->node) == CREW_PENDING)
        return NULL;
    crew_edge *edges = join->edges;
    join->edges = join->own_edges;
    join->edge_count = 0;
    return edges;
}

static void unlock_join(crew_join *join)
{
    crew_edge *spent = take_spent_edges(join);
    crew_node_unlock(&join->node);
    if (spent)
        crew_os_free(spent);
}

/* Takes the join and the edge's input locked, and unlocks both. An input that is ready is about to
 * tell its edge, which is dropped then. */
static void stop_listening_to_input(crew_join *join, crew_edge *edge)
{
    crew_node *input = edge->input;
    if (crew_node_phase(input) != CREW_READY) {
        crew_node_remove_listener(input, &edge->listener);
        drop_edge(join, edge);
    }
    crew_node_unlock(&join->node);
    if (crew_is_forgotten_join(input))
        crew_end_cancelled(input, CREW_OK);
    else
        crew_node_unlock(input);
}

/* The join's `done`. An input that never ends must not keep it, so it stops listening. It only
 * tries an input's lock, for the reason that listen_to_newest_member gives. */
static void let_go_of_inputs(void *arg, const crew_outcome *outcome)
{
    (void)outcome;
    crew_join *join = arg;
    unsigned round = 0;
    crew_node_lock(&join->node);
    for (size_t i = 0; i < join->edge_count && join->awaited > 0;) {
        crew_edge *edge = &join->edges[i];
        if (!edge->input) {
            i++;
            continue;
        }
        if (crew_node_try_lock(edge->input)) {
            stop_listening_to_input(join, edge);
            round = 0;
            i++;
        } else {
            crew_node_unlock(&join->node);
            crew_back_off(&round);
        }
        crew_node_lock(&join->node);
    }
    unlock_join(join);
    crew_group *group = join->group;
    if (!group)
        return;
    crew_spin_lock(&group->lock);
    if (group->join == join)
        group->join = NULL;
    crew_spin_unlock(&group->lock);
    crew_group_stop_using(group);
}

/* Makes it locked, or returns NULL. */
static crew_join *create_join(size_t edge_count, bool needs_all)
{
    static const crew_task task = {.done = let_go_of_inputs};
    crew_node *node = crew_os_watch_forks() ? crew_node_create(&task, NULL, CREW_JOIN) : NULL;
    crew_join *join = crew_as_join(node);
    if (!join)
        return NULL;
    node->arg = join;
    join->edges = edge_count <= sizeof join->own_edges / sizeof(crew_edge) ? join->own_edges
                  : edge_count < SIZE_MAX / 2 / sizeof(crew_edge)
                      ? crew_os_allocate(edge_count * sizeof(crew_edge))
                      : NULL;
    if (!join->edges) {
        crew_node_free(node);
        return NULL;
    }
    join->edge_count = join->awaited = 0;
    join->group = NULL;
    join->judge_again = NULL;
    join->verdict = 0;
    join->needs_all = needs_all;
    join->chain = UINT8_MAX; /* a group may yet gain a member of any chain */
    join->outcome = (crew_outcome){.ending = CREW_TASK_SUCCEEDED};
    return join;
}

/* Needs the locks of the join and of the input, which is not ready. */
static void listen_to_input(crew_join *join, crew_edge *edge, crew_node *input,
                            void (*on_ready)(crew_listener *, const crew_outcome *))
{
    *edge = (crew_edge){{.on_ready = on_ready}, join, input};
    crew_node_add_listener(input, &edge->listener);
    join->awaited++;
    crew_node_change(&join->node, 0, CREW_HELD_BY_TRIGGER);
}

/* ---- All and any ---- */

/* Returns true if that decides the join's outcome, whatever the other inputs do. */
static bool note_input(crew_join *join, const crew_outcome *outcome)
{
    bool has_succeeded = outcome->ending == CREW_TASK_SUCCEEDED;
    if (!join->needs_all || (!has_succeeded && join->outcome.ending == CREW_TASK_SUCCEEDED))
        join->outcome = *outcome;
    return !join->needs_all && has_succeeded;
}

/* Takes it locked, and unlocks it. */
static void end_or_unlock_join(crew_join *join, bool is_decided)
{
    if (!crew_is_pending_join(&join->node) || (!is_decided && join->awaited > 0)) {
        unlock_join(join);
        return;
    }
    if (join->awaited == 0 && join->edges == join->own_edges)
        join->node.done = NULL; /* it has nothing to let go of, and ends much faster this way */
    crew_end(&join->node, join->outcome);
}

static void hear_from_input(crew_listener *listener, const crew_outcome *outcome)
{
    crew_edge *edge = crew_container_of(listener, crew_edge, listener);
    crew_join *join = edge->join;
    crew_node_lock(&join->node);
    crew_happens_before(&join->node);
    drop_edge(join, edge);
    end_or_unlock_join(join, crew_is_pending_join(&join->node) && note_input(join, outcome));
}

/* While it is being made, the join awaits one input more than it has, so that only a success for
 * `any` can end it. It is unlocked between inputs, as those that end meanwhile want its lock. */
static crew_status join_futures(crew_future *const *futures, size_t count, bool needs_all,
                                crew_future **joined)
{
    if (!joined)
        return CREW_INVALID;
    *joined = NULL;
    if (count > 0 ? !futures : !needs_all)
        return CREW_INVALID;
    for (size_t i = 0; i < count; i++)
        if (crew_check_future(futures[i]) != CREW_OK)
            return crew_check_future(futures[i]);
    crew_join *join = create_join(count, needs_all);
    if (!join)
        return CREW_NO_MEMORY;
    crew_node *node = *joined = &join->node;
    crew_node_change(node, 0, CREW_HELD_BY_USER);
    join->awaited = 1;
    join->chain = 0;
    bool is_decided = false;
    for (size_t i = 0; i < count && !is_decided && crew_is_pending_join(node); i++) {
        crew_node_lock(futures[i]);
        if (crew_node_phase(futures[i]) == CREW_READY) {
            crew_outcome outcome = crew_node_outcome(futures[i]);
            is_decided = note_input(join, &outcome);
        } else {
            listen_to_input(join, &join->edges[join->edge_count++], futures[i], hear_from_input);
            join->chain = crew_max(join->chain, crew_chain_of(futures[i]));
        }
        crew_node_unlock(futures[i]);
        if ((i + 1) % INPUTS_PER_LOCK == 0) {
            crew_node_unlock(node);
            crew_node_lock(node);
        }
    }
    await_one_fewer(join);
    end_or_unlock_join(join, is_decided);
    return CREW_OK;
}

crew_status crew_future_all(crew_future *const *futures, size_t count, crew_future **all)
{
    return join_futures(futures, count, true, all);
}

crew_status crew_future_any(crew_future *const *futures, size_t count, crew_future **any)
{
    return join_futures(futures, count, false, any);
}

/* ---- A group ---- */

static void hear_from_member(crew_listener *listener, const crew_outcome *outcome);

/* Needs the group's lock. It passes over cursors. */
static crew_node *newest_member(const crew_group *group)
{
    crew_node *member = NULL;
    for (crew_link *link = group->members.previous; !member && link != &group->members;
         link = link->previous)
        member = crew_container_of(link, crew_entry, link)->node;
    return member;
}

/* Takes the join locked, and unlocks it. It listens to the newest member, which is likely to be the
 * last to end, and then to the newest that is left. A member that is listed is not ready.
 *
 * The member may itself follow this join, which reverses the order of the locks, so it only tries.
 */
static void listen_to_newest_member(crew_join *join)
{
    crew_group *group = join->group;
    bool has_grown = false;
    for (unsigned round = 0; crew_is_pending_join(&join->node);) {
        crew_spin_lock(&group->lock);
        crew_node *member =
            crew_group_has_emptied(group, join->emptyings) ? NULL : newest_member(group);
        bool is_locked = member && crew_node_try_lock(member);
        crew_outcome outcome = group->outcome;
        has_grown = join->judge_again && group->arrivals != join->judged_arrivals;
        crew_spin_unlock(&group->lock);
        if (!member) {
            crew_happens_after(group);
            crew_end(&join->node, outcome);
            return;
        }
        if (is_locked) {
            listen_to_input(join, join->edges, member, hear_from_member);
            crew_node_unlock(member);
            break;
        }
        crew_node_pin(&join->node);
        crew_node_unlock(&join->node);
        crew_back_off(&round);
        crew_node_lock(&join->node);
        crew_node_unpin(&join->node);
    }
    void (*judge_again)(void) = has_grown ? join->judge_again : NULL;
    if (judge_again)
        join->judge_again = NULL;
    crew_node_unlock(&join->node);
    if (judge_again)
        judge_again();
}

static void hear_from_member(crew_listener *listener, const crew_outcome *outcome)
{
    (void)outcome;
    crew_edge *edge = crew_container_of(listener, crew_edge, listener);
    crew_join *join = edge->join;
    crew_node_lock(&join->node);
    drop_edge(join, edge);
    listen_to_newest_member(join);
}

/* Returns the group's join, locked, if a new future can share it. That must be listening to a
 * member which is not ready. Otherwise it may be about to end, or the very callback that is making
 * the future may be keeping the news from it. */
static crew_join *lock_join_to_share(crew_group *group)
{
    for (unsigned round = 0;; crew_back_off(&round)) {
        crew_spin_lock(&group->lock);
        crew_join *join = group->join;
        bool is_locked = join && crew_node_try_lock(&join->node);
        crew_spin_unlock(&group->lock);
        if (!join)
            return NULL;
        if (!is_locked)
            continue;
        const crew_node *member = crew_is_pending_join(&join->node) ? join->edges->input : NULL;
        if (member && crew_node_phase(member) != CREW_READY)
            return join;
        crew_node_unlock(&join->node);
        return NULL;
    }
}

/* Makes it locked, and not yet listening, or returns NULL. */
static crew_join *create_join_of_group(crew_group *group)
{
    crew_join *join = create_join(1, true);
    if (!join)
        return NULL;
    join->group = group;
    join->edges->input = NULL;
    join->edge_count = 1;
    crew_spin_lock(&group->lock);
    group->users++;
    group->join = join;
    join->emptyings = crew_load(&group->emptyings, relaxed);
    crew_spin_unlock(&group->lock);
    return join;
}

crew_status crew_group_future(crew_group *group, crew_future **future)
{
    if (!future)
        return CREW_INVALID;
    *future = NULL;
    crew_status status = crew_check_group(group);
    if (status != CREW_OK)
        return status;
    crew_join *own = create_join(1, true);
    if (!own)
        return CREW_NO_MEMORY;
    crew_join *join = lock_join_to_share(group);
    bool is_shared = join;
    if (!is_shared && !(join = create_join_of_group(group))) {
        crew_node_free(&own->node);
        return CREW_NO_MEMORY;
    }
    listen_to_input(own, &own->edges[own->edge_count++], &join->node, hear_from_input);
    crew_node_change(&own->node, 0, CREW_HELD_BY_USER);
    crew_node_unlock(*future = &own->node);
    if (is_shared)
        crew_node_unlock(&join->node);
    else
        listen_to_newest_member(join);
    return CREW_OK;
}
