/* The memory of nodes. They are cut from slabs, so that each starts a cache line of its own and one
 * call of malloc serves many. A slab is freed with its last node, so it is no larger than the page
 * that the node would have kept anyway. */
#ifndef CREW_TASK_SLAB_H
#define CREW_TASK_SLAB_H

#include "task/node.h"

enum { CREW_SLAB_NODES = 64, CREW_HINT_DISTANCE = 16 };

/* Nodes of one class have the same shape, and either all have extras or none has. */
enum { CREW_NODE_CLASSES = 2 * CREW_HEAP_SHAPES };

static inline unsigned crew_node_class(crew_shape shape, bool has_extras)
{
    return 2 * (unsigned)shape + has_extras;
}

static inline bool crew_class_has_extras(unsigned node_class)
{
    return node_class % 2 == 1;
}

/* Returns a chain of *count nodes, at most CREW_SLAB_NODES, or NULL if memory has run out. `size`
 * leaves out the extras. A node that is not to be cached is `alone` in its slab. */
crew_node *crew_slab_take(unsigned node_class, size_t size, bool alone, unsigned *count);

/* Takes a chain of nodes of one class, or NULL. */
void crew_slab_give(crew_node *chain);

#endif
