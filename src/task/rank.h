/* An order of all the tasks that can be awaited, by which knots are untied: see blocked.h.
 *
 * A task's children come before it, and the tasks of one submitter come in the order submitted. So
 * a task that waits for its descendants or its earlier siblings waits only for lower ranks.
 */
#ifndef CREW_TASK_RANK_H
#define CREW_TASK_RANK_H

#include "task/scope.h"

typedef struct crew_rank {
    unsigned nesting;
    uint32_t sequence;
} crew_rank;

/* For a new node, on its submitter. */
void crew_assign_rank(crew_node *node);

/* For a locked node that has yet to end. */
static inline crew_rank crew_rank_of(const crew_node *node)
{
    return (crew_rank){node->traits.nesting, node->sequence};
}

static inline bool crew_ranks_before(crew_rank a, crew_rank b)
{
    return a.nesting != b.nesting ? a.nesting > b.nesting : a.sequence - b.sequence > INT32_MAX;
}

#endif
