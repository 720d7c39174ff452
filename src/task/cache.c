/* Each thread keeps up to two bundles of nodes, and trades whole bundles through a few shared
 * shelves. The shelves need no lock, so a forked child can go on using them. */
#include "task/cache.h"

#include "task/node.h"

enum { BUNDLE_SIZE = 64, SHELVES = 32 };

static _Atomic(crew_node *) shelves[SHELVES];
static atomic_size_t cache_users;

static CREW_THREAD_LOCAL struct {
    crew_node *loose;  /* fewer than a bundle, or exactly one */
    crew_node *bundle; /* a whole one, or NULL */
    unsigned loose_count;
    unsigned most_loose; /* 0 until the thread is sure to empty its cache when it exits */
} own_cache;

static void free_bundle(crew_node *node)
{
    while (node) {
        crew_node *next = node->next_unused;
        crew_os_free(node);
        node = next;
    }
}

static void empty_own_cache(void *unused)
{
    (void)unused;
    free_bundle(own_cache.loose);
    free_bundle(own_cache.bundle);
    own_cache.loose = own_cache.bundle = NULL;
    own_cache.loose_count = own_cache.most_loose = 0;
}

static void empty_shelves(void)
{
    for (int i = 0; i < SHELVES; i++)
        free_bundle(crew_swap(&shelves[i], NULL, seq_cst));
}

static bool may_keep_nodes(void)
{
    if (crew_load(&cache_users, relaxed) == 0) {
        empty_own_cache(NULL);
        return false;
    }
    if (own_cache.most_loose == 0 && crew_os_at_thread_exit(empty_own_cache))
        own_cache.most_loose = BUNDLE_SIZE;
    return own_cache.most_loose > 0;
}

static void shelve(crew_node *bundle)
{
    for (int i = 0; i < SHELVES; i++) {
        crew_node *empty = NULL;
        if (!crew_load(&shelves[i], relaxed) &&
            crew_compare_swap(&shelves[i], &empty, bundle, seq_cst)) {
            if (crew_load(&cache_users, seq_cst) == 0) /* pairs with crew_cache_close */
                empty_shelves();
            return;
        }
    }
    free_bundle(bundle);
}

CREW_OUT_OF_LINE static bool refill_loose_nodes(void)
{
    crew_node *bundle = own_cache.bundle;
    own_cache.bundle = NULL;
    for (int i = 0; !bundle && i < SHELVES; i++)
        if (crew_load(&shelves[i], relaxed) && may_keep_nodes())
            bundle = crew_swap(&shelves[i], NULL, acquire); /* pairs with shelve */
    /* Allocating several at once spares the next takes this search. */
    unsigned count = bundle ? BUNDLE_SIZE : 0;
    unsigned wanted = bundle || !may_keep_nodes() ? 1 : BUNDLE_SIZE / 4;
    for (crew_node *fresh; count < wanted && (fresh = crew_os_allocate(sizeof *fresh)); count++) {
        fresh->next_unused = bundle;
        bundle = fresh;
    }
    own_cache.loose = bundle;
    own_cache.loose_count = count;
    return count > 0;
}

crew_node *crew_cache_take(void)
{
    if (crew_unlikely(!own_cache.loose) && !refill_loose_nodes())
        return NULL;
    crew_node *node = own_cache.loose;
    own_cache.loose = node->next_unused;
    own_cache.loose_count--;
    return node;
}

CREW_OUT_OF_LINE static bool make_room_for_a_node(void)
{
    if (!may_keep_nodes())
        return false;
    if (own_cache.loose_count == BUNDLE_SIZE) {
        if (own_cache.bundle)
            shelve(own_cache.bundle);
        own_cache.bundle = own_cache.loose;
        own_cache.loose = NULL;
        own_cache.loose_count = 0;
    }
    return true;
}

void crew_cache_give(crew_node *node)
{
    if (crew_unlikely(own_cache.loose_count >= own_cache.most_loose) && !make_room_for_a_node()) {
        crew_os_free(node);
        return;
    }
    node->next_unused = own_cache.loose;
    own_cache.loose = node;
    own_cache.loose_count++;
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
