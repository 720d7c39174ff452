#include "queue/slab_cache.h"

#include "os/deadline.h"
#include "os/lock.h"

enum { SMALL_CACHE = 10, LARGE_CACHE = 128 };

typedef struct unused_slab {
    struct unused_slab *older;
} unused_slab;

static struct {
    _Alignas(CREW_CACHE_LINE) crew_static_lock lock; /* without it, the atomics are only hints */
    unused_slab *newest;
    unsigned count;
    atomic_bool is_large;

    /* Of the present period. */
    crew_duration ends;
    unsigned least_count;
    atomic_uint misses; /* slabs taken that a small cache would not have had; it saturates */
} slab_cache;

atomic_size_t crew_slab_users;

static void lock_slab_cache(void)
{
    if (!crew_lock_static(&slab_cache.lock))
        return;
    slab_cache.newest = NULL;
    slab_cache.count = slab_cache.least_count = 0;
    crew_store(&slab_cache.is_large, false, relaxed);
    crew_store(&slab_cache.misses, 0, relaxed);
}

static bool has_had_burst(void)
{
    return crew_load(&slab_cache.misses, relaxed) > SMALL_CACHE;
}

/* Needs the lock, and a slab in the cache. */
static unused_slab *pop_unused_slab(void)
{
    unused_slab *memory = slab_cache.newest;
    slab_cache.newest = memory->older;
    slab_cache.count--;
    slab_cache.least_count = crew_min(slab_cache.least_count, slab_cache.count);
    return memory;
}

void *crew_take_slab(void)
{
    lock_slab_cache();
    if ((slab_cache.count == 0 || slab_cache.count > SMALL_CACHE) && !has_had_burst())
        crew_count(&slab_cache.misses, 1);
    void *memory = slab_cache.count > 0 ? pop_unused_slab() : NULL;
    crew_unlock_static(&slab_cache.lock);
    return memory ? memory : crew_os_map(CREW_SLAB_SIZE);
}

void crew_give_back_slab(void *memory)
{
    lock_slab_cache();
    bool keeps =
        slab_cache.count < (crew_load(&slab_cache.is_large, relaxed) ? LARGE_CACHE : SMALL_CACHE) &&
        crew_slabs_are_open();
    if (keeps) {
        ((unused_slab *)memory)->older = slab_cache.newest;
        slab_cache.newest = memory;
        slab_cache.count++;
    }
    crew_unlock_static(&slab_cache.lock);
    if (!keeps)
        crew_os_unmap(memory, CREW_SLAB_SIZE);
}

/* Takes the lock held, and lets go of it. */
static void shrink_slab_cache(unsigned count)
{
    while (slab_cache.count > count) {
        unused_slab *memory = pop_unused_slab();
        crew_unlock_static(&slab_cache.lock);
        crew_os_unmap(memory, CREW_SLAB_SIZE);
        lock_slab_cache();
    }
    crew_unlock_static(&slab_cache.lock);
}

/* The misses are forgotten, or those of small pools in turn would add up to a burst. */
void crew_unmap_unused_slabs(void)
{
    lock_slab_cache();
    crew_store(&slab_cache.misses, 0, relaxed);
    shrink_slab_cache(0);
}

/* Needs the lock. Returns how many slabs stay: as many go as were not needed in the last period. */
static unsigned begin_decay_period(crew_duration now)
{
    unsigned count = crew_max(slab_cache.count - slab_cache.least_count, (unsigned)SMALL_CACHE);
    crew_store(&slab_cache.is_large, count > SMALL_CACHE || has_had_burst(), relaxed);
    crew_store(&slab_cache.misses, 0, relaxed);
    slab_cache.least_count = slab_cache.count;
    slab_cache.ends = now + CREW_DECAY_PERIOD;
    return count;
}

/* Hundreds of workers may be asleep, so only the one that has begun the period is back at its end,
 * and the others ever later. */
crew_duration crew_decay_slabs(crew_duration *pause)
{
    if (!crew_load(&slab_cache.is_large, relaxed) && !has_had_burst())
        return CREW_FOREVER;
    crew_duration now = crew_os_now();
    lock_slab_cache();
    bool begins = !crew_load(&slab_cache.is_large, relaxed) || now >= slab_cache.ends;
    unsigned count = begins ? begin_decay_period(now) : LARGE_CACHE;
    bool is_large = crew_load(&slab_cache.is_large, relaxed);
    shrink_slab_cache(count);
    *pause = begins || *pause == 0 ? CREW_DECAY_PERIOD : crew_after(*pause, *pause);
    return is_large ? crew_after(now, *pause) : CREW_FOREVER;
}

void crew_decay_slabs_between_tasks(void)
{
    if (!crew_load(&slab_cache.is_large, relaxed))
        return;
    crew_duration now = crew_os_now();
    lock_slab_cache();
    bool begins = crew_load(&slab_cache.is_large, relaxed) && now >= slab_cache.ends;
    shrink_slab_cache(begins ? begin_decay_period(now) : LARGE_CACHE);
}

void crew_end_slab_decay(void)
{
    lock_slab_cache();
    crew_store(&slab_cache.is_large, false, relaxed);
    shrink_slab_cache(SMALL_CACHE);
}
