#include "task/new_node.h"

_Static_assert(sizeof(crew_node) <= CREW_NODE_LINE &&
                   sizeof(crew_long_node) <= 2 * CREW_NODE_LINE &&
                   sizeof(crew_extras) + sizeof(crew_backoff) <= 2 * CREW_NODE_LINE &&
                   sizeof(crew_extras) <= CREW_NODE_LINE,
               "a task has outgrown its cache lines");

crew_node *crew_node_create_with_options(const crew_task *task, crew_host *host, crew_shape shape)
{
    bool has_capture = host && host->family->hooks.capture;
    bool has_backoff = task->backoff > 0;
    bool has_extras = (uintptr_t)task->group | (uintptr_t)task->name | task->retries | has_capture |
                      has_backoff | (host && host->family->reruns_after_death);
    crew_node_traits traits = {.repeat = task->repeat & 3,
                               .stop_on_failure = task->stop_on_failure,
                               .survives = task->survives_shutdown,
                               .has_extras = has_extras,
                               .has_times = crew_task_has_times(task),
                               .has_backoff = has_backoff,
                               .has_capture = has_capture};
    crew_node *node = crew_node_allocate(task, host, shape, traits);
    if (crew_unlikely(!node))
        return NULL;
    if (has_extras)
        *crew_extras_of(node) =
            (crew_extras){task->group, task->name, task->retries, .in_group.node = node};
    if (has_backoff)
        *crew_backoff_of(node) = (crew_backoff){task->backoff, task->backoff_limit, task->backoff,
                                                .in_pending.node = node};
    if (traits.has_times) {
        crew_times_of(node)->start_within = task->start_within;
        crew_times_of(node)->time_limit = task->time_limit;
    }
    if (shape == CREW_SERIES) {
        crew_series *series = crew_as_series(node);
        series->in_pending.node = node;
        series->period = task->period;
        series->runs = series->missed = 0;
    }
    return node;
}

crew_node *crew_node_persist(const crew_node *node)
{
    crew_task task = crew_node_describe(node);
    crew_node *copy = crew_node_create(&task, node->host, CREW_PLAIN);
    if (copy)
        crew_node_change(copy, 0,
                         crew_load(&node->word, relaxed) & (CREW_NODE_PLACED | CREW_NODE_ENTERED));
    return copy;
}
