#include "task/node.h"

/* Waking more than this many takes an allocation. A checker can shrink it. */
#ifndef CREW_FEW_WAITERS
#define CREW_FEW_WAITERS 16
#endif

void crew_node_free(crew_node *node)
{
    crew_assert(node->traits.shape != CREW_TRANSIENT && node->pins == 0 && !node->listeners);
    crew_slab_free((char *)node - crew_room_before_node(node->traits), node->traits.origin);
}

void crew_node_for_post(crew_node *node, crew_host *host, crew_run_fn *run, void *arg,
                        unsigned urgency)
{
    *node = (crew_node){.traits = {.shape = CREW_TRANSIENT, .urgency = urgency & 3},
                        .run = run,
                        .arg = arg,
                        .host = host};
    atomic_init(&node->word, CREW_HELD_BY_LIFE | CREW_NODE_PLACED | CREW_NODE_ENTERED);
}

crew_task crew_node_describe(const crew_node *node)
{
    return (crew_task){
        .run = node->traits.is_call ? NULL : node->run,
        .call = node->traits.is_call ? node->call : NULL,
        .arg = node->arg,
        .done = node->done,
        .name = crew_node_name(node),
        .group = crew_node_group(node),
        .priority = (crew_priority)(CREW_PRIORITY_LOW + node->traits.urgency),
        .retries = node->traits.has_extras ? crew_extras_of(node)->retries : 0,
        .start_within = node->traits.has_times ? crew_times_of(node)->start_within : 0,
        .time_limit = node->traits.has_times ? crew_times_of(node)->time_limit : 0,
        .period = node->traits.shape == CREW_SERIES ? crew_as_series(node)->period : 0,
        .repeat = (crew_repeat)node->traits.repeat,
        .stop_on_failure = node->traits.stop_on_failure,
        .survives_shutdown = node->traits.survives,
        .backoff = node->traits.has_backoff ? crew_backoff_of(node)->first : 0,
        .backoff_limit = node->traits.has_backoff ? crew_backoff_of(node)->limit : 0,
        .needs_success = node->traits.needs_success,
    };
}

void crew_node_lock_contended(crew_node *node)
{
    unsigned round = 0;
    do
        crew_back_off(&round);
    while (crew_node_has(node, CREW_NODE_LOCKED) || !crew_node_try_lock(node));
}

void crew_node_remove_listener(crew_node *node, crew_listener *listener)
{
    *listener->pointed_from = listener->next;
    if (listener->next)
        listener->next->pointed_from = listener->pointed_from;
    if (node->pins == 0 && !crew_node_is_awaited(node))
        crew_node_change(node, CREW_HELD_BY_PINS, 0);
}

static size_t count_waiters(const crew_node *node)
{
    size_t count = 0;
    for (crew_listener *each = node->listeners; each && each->on_change; each = each->next)
        count++;
    return count;
}

/* A thread that is woken will want the lock, so the wakes come after the unlock, as far as `parked`
 * has room for them. */
static void signal_and_unlock(crew_node *node, crew_word **parked, size_t room)
{
    size_t count = 0;
    for (crew_listener *each = node->listeners; each && each->on_change; each = each->next) {
        crew_word *word = each->on_change(each);
        if (word && count < room)
            parked[count++] = word;
        else if (word)
            crew_os_unpark_all(word);
    }
    crew_node_unlock(node);
    for (size_t i = 0; i < count; i++)
        crew_os_unpark_all(parked[i]);
}

/* It lets go of the lock to allocate. A late signal is harmless, as a waiter checks the node. */
CREW_OUT_OF_LINE static void signal_many_and_unlock(crew_node *node, size_t waiters)
{
    crew_node_pin(node);
    crew_node_unlock(node);
    crew_word **parked = crew_os_allocate(waiters * sizeof *parked);
    crew_node_lock(node);
    crew_node_unpin(node);
    signal_and_unlock(node, parked, parked ? waiters : 0);
    crew_os_free(parked);
}

void crew_node_unlock_awaited(crew_node *node)
{
    crew_word *parked[CREW_FEW_WAITERS];
    size_t waiters = count_waiters(node);
    if (crew_likely(waiters <= CREW_FEW_WAITERS))
        signal_and_unlock(node, parked, CREW_FEW_WAITERS);
    else
        signal_many_and_unlock(node, waiters);
}
