#include "task/cache.h"

#include "queue/shelf.h"

enum { BUNDLE_SIZE = CREW_SLAB_NODES, SHELF_PLACES = 24 };

static crew_shelf_place shelves[CREW_NODE_CLASSES][SHELF_PLACES];
static atomic_bool is_in_surplus[CREW_NODE_CLASSES];
static atomic_size_t cache_users;

CREW_THREAD_LOCAL crew_node_cache crew_own_cache;

void crew_cache_rest(void)
{
    crew_node_cache *cache = &crew_own_cache;
    for (int node_class = 0; node_class < CREW_NODE_CLASSES; node_class++) {
        crew_slab_give(cache->loose[node_class]);
        crew_slab_give(cache->bundles[node_class]);
        cache->loose[node_class] = cache->bundles[node_class] = NULL;
        cache->loose_counts[node_class] = 0;
    }
}

static void empty_own_cache(void)
{
    crew_cache_rest();
    crew_own_cache.most_loose = 0;
}

static void empty_shelf(unsigned node_class)
{
    for (crew_node *bundle; (bundle = crew_shelf_take(shelves[node_class], SHELF_PLACES));)
        crew_slab_give(bundle);
}

static void empty_cache_and_shelves(void *unused)
{
    (void)unused;
    empty_own_cache();
    for (unsigned node_class = 0; node_class < CREW_NODE_CLASSES; node_class++)
        empty_shelf(node_class);
}

static bool may_keep_nodes(void)
{
    if (crew_load(&cache_users, relaxed) == 0) {
        empty_own_cache();
        return false;
    }
    if (crew_own_cache.most_loose == 0 && crew_os_at_thread_exit(empty_cache_and_shelves))
        crew_own_cache.most_loose = BUNDLE_SIZE;
    return crew_own_cache.most_loose > 0;
}

/* A shelf overflows when a burst is being freed. Each node that it kept might then be the last in
 * its slab, so it keeps none until nodes are wanted again. */
static void shelve(unsigned node_class, crew_node *bundle)
{
    if (crew_load(&is_in_surplus[node_class], relaxed)) {
        crew_slab_give(bundle);
    } else if (!crew_shelf_put(shelves[node_class], SHELF_PLACES, bundle)) {
        crew_store(&is_in_surplus[node_class], true, relaxed);
        crew_slab_give(bundle);
        empty_shelf(node_class);
    } else if (crew_load(&cache_users, seq_cst) == 0) { /* pairs with crew_cache_close */
        empty_shelf(node_class);
    }
}

bool crew_cache_restock(unsigned node_class, size_t size)
{
    bool may_keep = may_keep_nodes();
    crew_node *chain = crew_own_cache.bundles[node_class];
    crew_own_cache.bundles[node_class] = NULL;
    if (!chain && crew_load(&is_in_surplus[node_class], relaxed))
        crew_store(&is_in_surplus[node_class], false, relaxed);
    if (may_keep && !chain)
        chain = crew_shelf_take(shelves[node_class], SHELF_PLACES);
    unsigned count = BUNDLE_SIZE;
    if (!chain)
        chain = crew_slab_take(node_class, size, !may_keep, &count);
    crew_own_cache.loose[node_class] = chain;
    crew_own_cache.loose_counts[node_class] = (uint8_t)(chain ? count : 0);
    return chain;
}

static inline void keep_node(unsigned node_class, crew_node *node)
{
    crew_node_cache *cache = &crew_own_cache;
    uint32_t *earlier = &cache->latest_given[cache->given++ % CREW_HINT_DISTANCE];
    node->made_later = (int32_t)(*earlier - (uint32_t)(uintptr_t)node);
    *earlier = (uint32_t)(uintptr_t)node;
    node->next_unused = cache->loose[node_class];
    cache->loose[node_class] = node;
    cache->loose_counts[node_class]++;
}

CREW_OUT_OF_LINE static void give_slowly(unsigned node_class, crew_node *node)
{
    crew_node_cache *cache = &crew_own_cache;
    if (!may_keep_nodes()) {
        node->next_unused = NULL;
        crew_slab_give(node);
        return;
    }
    if (cache->loose_counts[node_class] == BUNDLE_SIZE) {
        if (cache->bundles[node_class])
            shelve(node_class, cache->bundles[node_class]);
        cache->bundles[node_class] = cache->loose[node_class];
        cache->loose[node_class] = NULL;
        cache->loose_counts[node_class] = 0;
    }
    keep_node(node_class, node);
}

void crew_node_free(crew_node *node)
{
    unsigned node_class = crew_node_class((crew_shape)node->traits.shape, node->traits.has_extras);
    if (crew_likely(crew_own_cache.loose_counts[node_class] < crew_own_cache.most_loose))
        keep_node(node_class, node);
    else
        give_slowly(node_class, node);
}

void crew_cache_open(void)
{
    if (!CREW_CHECKS_ADDRESSES) /* a recycled node would hide a use after its release */
        crew_fetch_add(&cache_users, 1, relaxed);
}

void crew_cache_close(void)
{
    if (CREW_CHECKS_ADDRESSES || crew_fetch_sub(&cache_users, 1, seq_cst) > 1)
        return;
    empty_cache_and_shelves(NULL);
}
