#include "queue/slab.h"

#include "os/lock.h"
#include "os/number.h"
#include "queue/list.h"
#include "queue/slab_cache.h"

#include <string.h>

#ifndef CREW_SLAB_STRIPES
#define CREW_SLAB_STRIPES 64
#endif

/* An origin is the object's distance from the start of its slab in lines, or FROM_MALLOC. */
enum { SLAB_LINE = 64, SLAB_LINES = CREW_SLAB_SIZE / SLAB_LINE, FROM_MALLOC = 0 };

enum { SIZE_CLASSES = 6, LARGE_CLASS = SIZE_CLASSES - 1 };

#define LINES_PREFETCHED 4U

typedef struct free_object {
    struct free_object *next;
} free_object;

/* The objects of a slab that have never been used are on no chain. They end the slab, and stay
 * together in one magazine. */
typedef struct magazine {
    struct slab *slab;
    free_object *first, *last;
    uint16_t count; /* of both kinds */
    uint16_t fresh; /* the origin of the first that is unused, or 0 */
} magazine;

typedef struct slab {
    crew_link in_depot; /* while `free` has any; both are under the depot's lock */
    magazine free;
    uint16_t capacity, generation, size_class;
} slab;

_Static_assert(SLAB_LINES <= 1 << CREW_ORIGIN_BITS, "an origin does not fit");
_Static_assert(sizeof(slab) <= SLAB_LINE, "objects start on the second line of a slab");

typedef struct slab_depot {
    _Alignas(CREW_CACHE_LINE) crew_static_lock lock;
    crew_link slabs;
} slab_depot;

/* Threads share these by their numbers. Thread-local ones would save an atomic operation, but no
 * other thread could empty them, so they would outlive the last executor and even the library. */
typedef struct slab_stripe {
    _Alignas(CREW_CACHE_LINE) crew_static_lock lock;
    magazine magazines[SIZE_CLASSES];
} slab_stripe;

static slab_depot slab_depots[SIZE_CLASSES]; /* slabs that are in use, and have holes */
static slab_stripe slab_stripes[CREW_SLAB_STRIPES];

static slab_depot *lock_depot(slab_depot *depot)
{
    if (crew_lock_static(&depot->lock))
        crew_list_init(&depot->slabs);
    return depot;
}

static inline slab_stripe *lock_slab_stripe(unsigned number)
{
    slab_stripe *stripe = &slab_stripes[number % CREW_SLAB_STRIPES];
    if (crew_unlikely(crew_lock_static(&stripe->lock)))
        memset(stripe->magazines, 0, sizeof stripe->magazines);
    return stripe;
}

/* `from` is not empty. `to` is, or belongs to the same slab. */
static inline void pour_magazine(magazine *to, magazine from)
{
    if (from.first) {
        from.last->next = to->first;
        to->last = to->first ? to->last : from.last;
        to->first = from.first;
    }
    to->slab = from.slab;
    to->count = (uint16_t)(to->count + from.count);
    to->fresh |= from.fresh;
}

static void return_to_depot(magazine returned)
{
    if (returned.count == 0)
        return;
    slab *owner = returned.slab;
    slab_depot *depot = lock_depot(&slab_depots[owner->size_class]);
    pour_magazine(&owner->free, returned);
    crew_assert(owner->free.count <= owner->capacity);
    crew_list_remove(&owner->in_depot);
    bool is_unused = owner->free.count == owner->capacity;
    if (!is_unused)
        crew_list_prepend(&depot->slabs, &owner->in_depot);
    crew_unlock_static(&depot->lock);
    if (is_unused)
        crew_give_back_slab(owner);
}

static magazine take_free_objects(slab *from)
{
    magazine taken = from->free;
    from->free = (magazine){0};
    return taken;
}

static magazine take_from_depot(unsigned size_class)
{
    magazine taken = {0};
    slab_depot *depot = lock_depot(&slab_depots[size_class]);
    if (!crew_list_is_empty(&depot->slabs)) {
        slab *found = crew_container_of(depot->slabs.next, slab, in_depot);
        crew_list_remove(&found->in_depot);
        taken = take_free_objects(found);
    }
    crew_unlock_static(&depot->lock);
    return taken;
}

static unsigned lines_of_class(unsigned size_class)
{
    return size_class == LARGE_CLASS ? (CREW_LARGE_OBJECT - 1) / SLAB_LINE + 1 : size_class + 1;
}

/* Returns no objects if memory has run out. */
static magazine take_whole_slab(unsigned size_class)
{
    slab *found = crew_take_slab();
    if (!found)
        return (magazine){0};
    *found = (slab){.capacity = (uint16_t)((SLAB_LINES - 1) / lines_of_class(size_class)),
                    .generation = crew_os_generation,
                    .size_class = (uint16_t)size_class};
    crew_list_init(&found->in_depot);
    return (magazine){found, .count = found->capacity, .fresh = 1};
}

/* Puts objects into the calling thread's magazine, in place of any of another slab. */
CREW_IN_LINE void keep_objects(magazine objects)
{
    slab_stripe *stripe = lock_slab_stripe(crew_thread_number());
    magazine *own = &stripe->magazines[objects.slab->size_class];
    magazine displaced = objects;
    if (crew_likely(crew_slabs_are_open())) {
        displaced = own->slab == objects.slab ? (magazine){0} : *own;
        if (displaced.count > 0)
            *own = (magazine){0};
        pour_magazine(own, objects);
    }
    crew_unlock_static(&stripe->lock);
    if (crew_unlikely(displaced.count > 0))
        return_to_depot(displaced);
}

static inline void *take_object(magazine *from, unsigned size_class, crew_origin *origin)
{
    if (from->count == 0)
        return NULL;
    from->count--;
    free_object *object = from->first;
    if (object) {
        crew_prefetch(from->first = object->next);
        *origin = (crew_origin)(((char *)object - (char *)from->slab) / SLAB_LINE);
        return object;
    }
    unsigned lines = lines_of_class(size_class);
    char *fresh = (char *)from->slab + (size_t)(*origin = from->fresh) * SLAB_LINE;
    from->fresh = (crew_origin)(from->count > 0 ? from->fresh + lines : 0);
    for (unsigned i = 0; from->count > 0 && i < crew_min(lines, LINES_PREFETCHED); i++)
        crew_prefetch(fresh + (size_t)(lines + i) * SLAB_LINE);
    return fresh;
}

CREW_OUT_OF_LINE static void *refill_and_allocate(unsigned size_class, crew_origin *origin)
{
    magazine found = take_from_depot(size_class);
    if (found.count == 0)
        found = take_whole_slab(size_class);
    void *object = take_object(&found, size_class, origin);
    if (found.count > 0)
        keep_objects(found);
    return object;
}

void *crew_slab_allocate(size_t size, crew_origin *origin)
{
    crew_assert(size <= CREW_LARGE_OBJECT);
    if (crew_unlikely(!crew_slabs_are_open())) {
        *origin = FROM_MALLOC;
        return crew_os_allocate(size);
    }
    unsigned size_class = (unsigned)crew_min((size - 1) / SLAB_LINE, LARGE_CLASS);
    slab_stripe *stripe = lock_slab_stripe(crew_thread_number());
    void *object = take_object(&stripe->magazines[size_class], size_class, origin);
    crew_unlock_static(&stripe->lock);
    return crew_likely(object) ? object : refill_and_allocate(size_class, origin);
}

void crew_slab_free(void *object, crew_origin origin)
{
    slab *owner = (slab *)(void *)((char *)object - (size_t)origin * SLAB_LINE);
    if (crew_unlikely(origin == FROM_MALLOC))
        crew_os_free(object);
    else if (crew_likely(owner->generation == crew_os_generation))
        keep_objects((magazine){owner, object, object, .count = 1});
}

static void flush_slab_stripe(unsigned number)
{
    magazine flushed[SIZE_CLASSES];
    slab_stripe *stripe = lock_slab_stripe(number);
    memcpy(flushed, stripe->magazines, sizeof flushed);
    memset(stripe->magazines, 0, sizeof flushed);
    crew_unlock_static(&stripe->lock);
    for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
        return_to_depot(flushed[size_class]);
}

void crew_slab_flush(void)
{
    if (!crew_has_race_detector()) /* it would report the clearing of magazines that are unused */
        flush_slab_stripe(crew_thread_number());
}

/* A recycled object would hide a use after its release, or a race between its two tasks. */
static bool may_recycle(void)
{
    return !CREW_CHECKS_ADDRESSES && !crew_has_race_detector();
}

void crew_slab_trim(void)
{
    for (unsigned number = 0; number < CREW_SLAB_STRIPES; number++)
        flush_slab_stripe(number);
    crew_unmap_unused_slabs();
}

void crew_slab_open(void)
{
    if (may_recycle())
        crew_fetch_add(&crew_slab_users, 1, relaxed);
}

/* Whoever takes one of the locks after this does sees that the slabs are closed. */
void crew_slab_close(void)
{
    if (!may_recycle() || crew_fetch_sub(&crew_slab_users, 1, relaxed) > 1)
        return;
    crew_slab_trim();
}
