/* For each shape, a thread keeps up to two bundles of nodes, and trades whole bundles through a few
 * shared shelves. The shelves need no lock, so a forked child can go on using them.
 *
 * Nodes come out in the reverse of the order that they went in. Each therefore knows which will be
 * made a few after it, and whoever goes through tasks in order can fetch that one early.
 */
#include "task/cache.h"

enum { BUNDLE_SIZE = 64, SHELVES = 24, HINT_DISTANCE = 16 };

typedef struct node_stock {
    crew_node *loose;  /* at most a bundle */
    crew_node *bundle; /* a whole one, or NULL */
    unsigned loose_count;
} node_stock;

static _Atomic(crew_node *) shelves[CREW_HEAP_SHAPES][SHELVES];
static atomic_size_t cache_users;

static CREW_THREAD_LOCAL struct {
    node_stock stocks[CREW_HEAP_SHAPES];
    unsigned most_loose; /* 0 until the thread is sure to empty its cache when it exits */
    unsigned given;
    crew_node *latest_given[HINT_DISTANCE];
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
    for (int shape = 0; shape < CREW_HEAP_SHAPES; shape++) {
        free_bundle(own_cache.stocks[shape].loose);
        free_bundle(own_cache.stocks[shape].bundle);
        own_cache.stocks[shape] = (node_stock){0};
    }
    own_cache.most_loose = 0;
}

static void empty_shelves(void)
{
    for (int shape = 0; shape < CREW_HEAP_SHAPES; shape++)
        for (int i = 0; i < SHELVES; i++)
            if (crew_load(&shelves[shape][i], seq_cst))
                free_bundle(crew_swap(&shelves[shape][i], NULL, acquire));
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
    _Atomic(crew_node *) *shelf = shelves[bundle->shape];
    for (int i = 0; i < SHELVES; i++) {
        crew_node *empty = NULL;
        if (!crew_load(&shelf[i], relaxed) &&
            crew_compare_swap(&shelf[i], &empty, bundle, seq_cst)) {
            if (crew_load(&cache_users, seq_cst) == 0) /* pairs with crew_cache_close */
                empty_shelves();
            return;
        }
    }
    free_bundle(bundle);
}

/* Allocating several at once spares the next takes this search, and gives them their hints. */
static void stock_new_nodes(node_stock *stock, size_t size)
{
    crew_node *made[BUNDLE_SIZE / 2];
    unsigned wanted = may_keep_nodes() ? BUNDLE_SIZE / 2 : 1;
    unsigned count = 0;
    while (count < wanted && (made[count] = crew_os_allocate(size)))
        count++;
    for (unsigned i = count; i-- > 0;) {
        made[i]->made_later = made[crew_min(i + HINT_DISTANCE, count - 1)];
        made[i]->next_unused = stock->loose;
        stock->loose = made[i];
    }
    stock->loose_count = count;
}

CREW_OUT_OF_LINE static bool restock(crew_shape shape, size_t size)
{
    node_stock *stock = &own_cache.stocks[shape];
    crew_node *bundle = stock->bundle;
    stock->bundle = NULL;
    for (int i = SHELVES - 1; !bundle && i >= 0; i--)
        if (crew_load(&shelves[shape][i], relaxed) && may_keep_nodes())
            bundle = crew_swap(&shelves[shape][i], NULL, acquire); /* pairs with shelve */
    stock->loose = bundle;
    stock->loose_count = bundle ? BUNDLE_SIZE : 0;
    if (!bundle)
        stock_new_nodes(stock, size);
    return stock->loose;
}

crew_node *crew_cache_take(crew_shape shape, size_t size)
{
    node_stock *stock = &own_cache.stocks[shape];
    if (crew_unlikely(!stock->loose) && !restock(shape, size))
        return NULL;
    crew_node *node = stock->loose;
    stock->loose = node->next_unused;
    stock->loose_count--;
    crew_prefetch_lines(node->made_later, 0, size + 63);
    return node;
}

CREW_OUT_OF_LINE static bool make_room_in_stock(node_stock *stock)
{
    if (!may_keep_nodes())
        return false;
    if (stock->loose_count == BUNDLE_SIZE) {
        if (stock->bundle)
            shelve(stock->bundle);
        *stock = (node_stock){.bundle = stock->loose};
    }
    return true;
}

void crew_cache_give(crew_node *node)
{
    node_stock *stock = &own_cache.stocks[node->shape];
    if (crew_unlikely(stock->loose_count >= own_cache.most_loose) && !make_room_in_stock(stock)) {
        crew_os_free(node);
        return;
    }
    crew_node **earlier = &own_cache.latest_given[own_cache.given++ % HINT_DISTANCE];
    node->made_later = *earlier;
    *earlier = node;
    node->next_unused = stock->loose;
    stock->loose = node;
    stock->loose_count++;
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
