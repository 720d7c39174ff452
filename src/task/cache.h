/* Recycles nodes without a lock, even when one thread makes them and another frees them.
 *
 * For each class, a thread keeps up to two bundles of nodes, and trades whole bundles through a
 * shared shelf. Nodes come out in the reverse of the order that they went in. Each therefore
 * knows which will be made a few after it, and whoever goes through tasks in order can fetch that
 * one early.
 */
#ifndef CREW_TASK_CACHE_H
#define CREW_TASK_CACHE_H

#include "task/slab.h"

/* Private. */
typedef struct crew_node_cache {
    crew_node *loose[CREW_NODE_CLASSES];   /* at most a bundle */
    crew_node *bundles[CREW_NODE_CLASSES]; /* a whole one, or NULL */
    uint8_t loose_counts[CREW_NODE_CLASSES];
    unsigned most_loose; /* 0 until the thread is sure to empty its cache when it exits */
    unsigned given;
    uint32_t latest_given[CREW_HINT_DISTANCE]; /* the low halves of their addresses */
} crew_node_cache;

extern CREW_THREAD_LOCAL crew_node_cache crew_own_cache;

bool crew_cache_restock(unsigned node_class, size_t size);

/* A class always has the same size. Returns NULL if memory has run out. */
static inline crew_node *crew_cache_take(unsigned node_class, size_t size)
{
    crew_node_cache *cache = &crew_own_cache;
    if (crew_unlikely(!cache->loose[node_class]) && !crew_cache_restock(node_class, size))
        return NULL;
    crew_node *node = cache->loose[node_class];
    cache->loose[node_class] = node->next_unused;
    cache->loose_counts[node_class]--;
    crew_node_prefetch_later(node, crew_class_has_extras(node_class), size);
    return node;
}

/* Gives back the thread's nodes when its work is over for now, so that they keep no slab. */
void crew_cache_rest(void);

/* Nodes are kept only while some executor exists. A thread frees its own and those shared when it
 * closes the last, or exits. */
void crew_cache_open(void);
void crew_cache_close(void);

#endif
