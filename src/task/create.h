/* Making a node, in line for the sake of the submit that has a future. */
#ifndef CREW_TASK_CREATE_H
#define CREW_TASK_CREATE_H

#include "task/cache.h"

/* Makes a locked, PENDING node of `size` bytes, of which it sets only the crew_node and its extras.
 * Returns NULL if memory has run out. */
CREW_IN_LINE crew_node *crew_node_create(const crew_task *task, crew_host *host, crew_shape shape,
                                         size_t size)
{
    bool has_extras = (uintptr_t)task->group | (uintptr_t)task->name | task->retries;
    crew_node *node = crew_cache_take(crew_node_class(shape, has_extras), size);
    if (crew_unlikely(!node))
        return NULL;
    atomic_init(&node->word, CREW_PENDING | CREW_NODE_LOCKED | CREW_HELD_BY_LIFE |
                                 (uint32_t)crew_os_generation << CREW_NODE_GENERATION_SHIFT);
    node->traits = (crew_node_traits){.shape = shape & 7,
                                      .is_call = task->call != NULL,
                                      .repeat = task->repeat & 3,
                                      .stop_on_failure = task->stop_on_failure,
                                      .survives = task->survives_shutdown,
                                      .urgency = crew_urgency_of(task->priority) & 3,
                                      .has_extras = has_extras};
    if (task->call)
        node->call = task->call;
    else
        node->run = task->run;
    node->arg = task->arg;
    node->done = task->done;
    node->host = host;
    node->followers = NULL;
    node->reruns_used = 0;
    if (has_extras)
        *crew_extras_of(node) =
            (crew_extras){.group = task->group, .name = task->name, .retries = task->retries};
    return node;
}

#endif
