/* The list of the process's pools. */
#include "pool/pool.h"

/* The lock holds the generation of its holder plus one, so a forked child can tell that the holder
 * is gone. The child then forgets the parent's pools. */
static struct {
    _Atomic uint32_t holder;
    uint32_t generation_plus_one;
    uint64_t latest_id;
    crew_link pools; /* in the order of their ids */
} registry;

static void lock_registry(void)
{
    uint32_t self = crew_os_generation + 1U;
    for (unsigned round = 0; crew_swap(&registry.holder, self, acquire) == self;)
        crew_back_off(&round);
    if (registry.generation_plus_one != self)
        crew_list_init(&registry.pools);
    registry.generation_plus_one = self;
}

static void unlock_registry(void)
{
    crew_store(&registry.holder, 0, release);
}

void crew_register_pool(crew_pool *pool)
{
    lock_registry();
    pool->id = ++registry.latest_id;
    crew_list_append(&registry.pools, &pool->among_pools);
    unlock_registry();
}

void crew_unregister_pool(crew_pool *pool)
{
    lock_registry();
    crew_list_remove(&pool->among_pools);
    unlock_registry();
}

/* A pool that has been destroyed has left the list, and its successor is then found by id. */
static crew_pool *retain_next_pool(const crew_pool *previous, uint64_t last_id)
{
    lock_registry();
    bool is_listed = previous && !crew_list_is_empty(&previous->among_pools);
    crew_pool *next = NULL;
    for (crew_link *link = is_listed ? previous->among_pools.next : registry.pools.next;
         !next && link != &registry.pools; link = link->next) {
        crew_pool *pool = crew_container_of(link, crew_pool, among_pools);
        if ((!previous || pool->id > previous->id) && pool->id <= last_id)
            next = pool;
    }
    if (next)
        crew_engine_retain(&next->engine);
    unlock_registry();
    return next;
}

crew_status crew_visit_pools(crew_visit_fn *visit, void *context)
{
    if (!visit)
        return CREW_INVALID;
    if (!crew_os_watch_forks())
        return CREW_NO_MEMORY;
    crew_store(&crew_is_observed, true, relaxed);
    lock_registry();
    uint64_t last_id = registry.latest_id;
    unlock_registry();
    for (crew_pool *pool = retain_next_pool(NULL, last_id), *next; pool; pool = next) {
        crew_executor view = {&pool->engine, crew_os_generation,
                              CREW_MAY_INSPECT | CREW_MAY_CONFIGURE, true};
        visit(context, &view, pool->id);
        next = retain_next_pool(pool, last_id);
        crew_engine_release(&pool->engine);
    }
    return CREW_OK;
}
