/* Making nodes. Most tasks have no options, and for those it is all in line. */
#ifndef CREW_TASK_NEW_NODE_H
#define CREW_TASK_NEW_NODE_H

#include "task/join.h"

static inline size_t crew_size_of_shape(crew_shape shape)
{
    return shape == CREW_PLAIN          ? sizeof(crew_node)
           : shape == CREW_JOIN         ? sizeof(crew_join)
           : shape == CREW_SERIES       ? sizeof(crew_series)
           : shape == CREW_CONTINUATION ? sizeof(crew_continuation)
                                        : sizeof(crew_long_node);
}

/* Private. It adds the traits that any task has, and leaves the options to its caller. */
CREW_IN_LINE crew_node *crew_node_allocate(const crew_task *task, crew_host *host, crew_shape shape,
                                           crew_node_traits traits)
{
    size_t room = crew_room_before_node(traits);
    crew_origin origin;
    char *memory = crew_slab_allocate(room + crew_size_of_shape(shape), &origin);
    if (crew_unlikely(!memory))
        return NULL;
    crew_node *node = (crew_node *)(void *)(memory + room);
    atomic_init(&node->word, CREW_PENDING | CREW_NODE_LOCKED | CREW_HELD_BY_LIFE |
                                 (uint32_t)crew_os_generation << CREW_NODE_GENERATION_SHIFT);
    traits.shape = shape & 7;
    traits.is_call = task->call != NULL;
    traits.urgency = crew_urgency_of(task->priority) & 3;
    traits.needs_success = task->needs_success;
    traits.origin = origin & ((1U << CREW_ORIGIN_BITS) - 1);
    node->traits = traits;
    if (task->call)
        node->call = task->call;
    else
        node->run = task->run;
    node->arg = task->arg;
    node->done = task->done;
    node->host = host;
    node->listeners = NULL;
    node->sequence = node->pins = 0;
    if (shape != CREW_PLAIN && shape != CREW_JOIN)
        crew_as_long(node)->entry.node = node;
    if (shape == CREW_CONTINUATION)
        crew_as_continuation(node)->verdict = 0;
    return node;
}

/* Private. */
crew_node *crew_node_create_with_options(const crew_task *task, crew_host *host, crew_shape shape);

/* Makes a locked, PENDING node, or returns NULL if memory has run out. */
CREW_IN_LINE crew_node *crew_node_create(const crew_task *task, crew_host *host, crew_shape shape)
{
    bool has_options = ((uintptr_t)task->group | (uintptr_t)task->name | task->retries |
                        task->repeat | task->stop_on_failure | task->survives_shutdown) ||
                       crew_task_has_times(task) ||
                       (host && (host->family->hooks.capture || host->family->reruns_after_death));
    return has_options ? crew_node_create_with_options(task, host, shape)
                       : crew_node_allocate(task, host, shape, (crew_node_traits){0});
}

/* Makes a locked copy of a transient node that can outlive its stack frame, or returns NULL. */
crew_node *crew_node_persist(const crew_node *node);

#endif
