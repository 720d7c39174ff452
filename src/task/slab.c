#include "task/slab.h"

enum { NODE_LINE = 64, OFFSET_UNIT = 8 };

typedef struct node_slab {
    crew_link among_slabs; /* while it has free nodes */
    crew_node *free;
    uint16_t free_count, capacity;
    uint16_t generation;
    uint8_t node_class;
} node_slab;

/* A forked child cannot know what state these were in, so it starts afresh. */
typedef struct slab_list {
    _Alignas(CREW_CACHE_LINE) _Atomic uint32_t lock; /* twice the generation, plus 1 if held */
    crew_link slabs;
} slab_list;

static slab_list slabs_with_room[CREW_NODE_CLASSES];

static void lock_slabs(slab_list *list)
{
    uint32_t unheld = 2U * crew_os_generation;
    uint32_t seen;
    for (unsigned round = 0; (seen = crew_swap(&list->lock, unheld + 1, acquire)) == unheld + 1;)
        crew_back_off(&round);
    if (seen != unheld || !list->slabs.next)
        crew_list_init(&list->slabs);
}

static void unlock_slabs(slab_list *list)
{
    crew_store(&list->lock, 2U * crew_os_generation, release);
}

static node_slab *slab_of(const crew_node *node)
{
    return (node_slab *)((uintptr_t)node - (size_t)node->slab_offset * OFFSET_UNIT);
}

/* A node's extras take the end of the line before it. */
static crew_node *create_slab(unsigned node_class, size_t size, bool alone, unsigned *count)
{
    size_t lead = crew_class_has_extras(node_class) ? NODE_LINE : 0;
    size_t stride = lead + (size + NODE_LINE - 1) / NODE_LINE * NODE_LINE;
    unsigned capacity = *count =
        alone ? 1 : (unsigned)(CREW_SLAB_NODES * (size_t)NODE_LINE / stride);
    node_slab *slab = crew_os_allocate(sizeof *slab + NODE_LINE + capacity * stride);
    if (!slab)
        return NULL;
    *slab = (node_slab){.capacity = (uint16_t)capacity,
                        .generation = crew_os_generation,
                        .node_class = (uint8_t)node_class};
    size_t first = sizeof *slab + -(uintptr_t)(slab + 1) % NODE_LINE + lead;
    for (size_t offset = first, left = capacity; left-- > 0; offset += stride) {
        crew_node *node = (crew_node *)(void *)((char *)slab + offset);
        node->slab_offset = (uint16_t)(offset / OFFSET_UNIT);
        node->made_later = (int32_t)(CREW_HINT_DISTANCE * stride);
        node->next_unused = left > 0 ? (crew_node *)(void *)((char *)node + stride) : NULL;
    }
    return (crew_node *)(void *)((char *)slab + first);
}

crew_node *crew_slab_take(unsigned node_class, size_t size, bool alone, unsigned *count)
{
    slab_list *list = &slabs_with_room[node_class];
    crew_node *chain = NULL;
    if (alone)
        return create_slab(node_class, size, true, count);
    lock_slabs(list);
    if (!crew_list_is_empty(&list->slabs)) {
        node_slab *slab = crew_container_of(list->slabs.next, node_slab, among_slabs);
        crew_list_remove(&slab->among_slabs);
        chain = slab->free;
        *count = slab->free_count;
        slab->free = NULL;
        slab->free_count = 0;
    }
    unlock_slabs(list);
    return chain ? chain : create_slab(node_class, size, false, count);
}

/* Returns the slab if that was its last node. */
static node_slab *return_node(slab_list *list, crew_node *node)
{
    node_slab *slab = slab_of(node);
    if (slab->generation != crew_os_generation)
        return NULL;
    node->next_unused = slab->free;
    slab->free = node;
    if (slab->free_count++ == 0)
        crew_list_prepend(&list->slabs, &slab->among_slabs);
    if (slab->free_count < slab->capacity)
        return NULL;
    crew_list_remove(&slab->among_slabs);
    return slab;
}

void crew_slab_give(crew_node *chain)
{
    while (chain) {
        slab_list *list = &slabs_with_room[slab_of(chain)->node_class];
        node_slab *emptied = NULL;
        lock_slabs(list);
        while (chain && !emptied) {
            crew_node *node = chain;
            chain = node->next_unused;
            emptied = return_node(list, node);
        }
        unlock_slabs(list);
        crew_os_free(emptied);
    }
}
