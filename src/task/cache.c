#include "task/cache.h"

enum { BUNDLE_SIZE = CREW_SLAB_NODES, SHELVES = 24 };

/* They need no lock, so a forked child can go on using them. */
static _Atomic(crew_node *) shelves[CREW_NODE_CLASSES][SHELVES];
static atomic_size_t cache_users;

CREW_THREAD_LOCAL crew_node_cache crew_own_cache;

static void empty_own_cache(void *unused)
{
    (void)unused;
    for (int node_class = 0; node_class < CREW_NODE_CLASSES; node_class++) {
        crew_slab_give(crew_own_cache.loose[node_class]);
        crew_slab_give(crew_own_cache.bundles[node_class]);
    }
    crew_own_cache = (crew_node_cache){0};
}

static void empty_shelves(void)
{
    for (int node_class = 0; node_class < CREW_NODE_CLASSES; node_class++)
        for (int i = 0; i < SHELVES; i++)
            if (crew_load(&shelves[node_class][i], seq_cst))
                crew_slab_give(crew_swap(&shelves[node_class][i], NULL, acquire));
}

static bool may_keep_nodes(void)
{
    if (crew_load(&cache_users, relaxed) == 0) {
        empty_own_cache(NULL);
        return false;
    }
    if (crew_own_cache.most_loose == 0 && crew_os_at_thread_exit(empty_own_cache))
        crew_own_cache.most_loose = BUNDLE_SIZE;
    return crew_own_cache.most_loose > 0;
}

static void shelve(unsigned node_class, crew_node *bundle)
{
    _Atomic(crew_node *) *shelf = shelves[node_class];
    for (int i = 0; i < SHELVES; i++) {
        crew_node *empty = NULL;
        if (!crew_load(&shelf[i], relaxed) &&
            crew_compare_swap(&shelf[i], &empty, bundle, seq_cst)) {
            if (crew_load(&cache_users, seq_cst) == 0) /* pairs with crew_cache_close */
                empty_shelves();
            return;
        }
    }
    crew_slab_give(bundle);
}

bool crew_cache_restock(unsigned node_class, size_t size)
{
    bool may_keep = may_keep_nodes();
    crew_node *chain = crew_own_cache.bundles[node_class];
    crew_own_cache.bundles[node_class] = NULL;
    for (int i = SHELVES - 1; may_keep && !chain && i >= 0; i--)
        if (crew_load(&shelves[node_class][i], relaxed))
            chain = crew_swap(&shelves[node_class][i], NULL, acquire); /* pairs with shelve */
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
    empty_own_cache(NULL);
    empty_shelves();
}
