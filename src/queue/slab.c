#include "queue/slab.h"

#include "os/lock.h"
#include "os/number.h"
#include "queue/list.h"

#include <string.h>

#ifndef CREW_SLAB_SIZE
#define CREW_SLAB_SIZE (64 * 1024)
#endif

#ifndef CREW_SLAB_STRIPES
#define CREW_SLAB_STRIPES 64
#endif

/* An origin is the object's distance from the start of its slab in lines, or FROM_MALLOC. */
enum { SLAB_LINE = 64, FROM_MALLOC = 0 };

enum { SIZE_CLASSES = 6, LARGE_CLASS = SIZE_CLASSES - 1 };

enum { MOST_UNUSED_SLABS = 10 };

typedef struct free_object {
    struct free_object *next;
} free_object;

typedef struct magazine {
    struct slab *slab;
    free_object *first, *last;
    unsigned count;
} magazine;

typedef struct slab {
    crew_link in_depot; /* while `free` has any; both are under the depot's lock */
    magazine free;
    uint16_t capacity, generation, size_class;
} slab;

_Static_assert(CREW_SLAB_SIZE / SLAB_LINE <= 1 << CREW_ORIGIN_BITS, "an origin does not fit");
_Static_assert(sizeof(slab) <= SLAB_LINE, "objects start on the second line of a slab");

typedef struct slab_depot {
    _Alignas(CREW_CACHE_LINE) crew_static_lock lock;
    crew_link slabs;
    unsigned count; /* kept only for the unused ones */
} slab_depot;

/* Threads share these by their numbers. Thread-local ones would save an atomic operation, but no
 * other thread could empty them, so they would outlive the last executor and even the library. */
typedef struct slab_stripe {
    _Alignas(CREW_CACHE_LINE) crew_static_lock lock;
    magazine magazines[SIZE_CLASSES];
} slab_stripe;

static slab_depot slab_depots[SIZE_CLASSES]; /* slabs that are in use, and have holes */
static slab_depot unused_slabs;              /* of any class */
static slab_stripe slab_stripes[CREW_SLAB_STRIPES];
static atomic_size_t slab_users;

static bool slabs_are_open(void)
{
    return crew_load(&slab_users, relaxed) > 0;
}

static slab_depot *lock_depot(slab_depot *depot)
{
    if (crew_lock_static(&depot->lock)) {
        crew_list_init(&depot->slabs);
        depot->count = 0;
    }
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
    from.last->next = to->first;
    *to = (magazine){from.slab, from.first, to->count > 0 ? to->last : from.last,
                     to->count + from.count};
}

static void keep_or_unmap(slab *unused)
{
    slab_depot *depot = lock_depot(&unused_slabs);
    bool keeps = depot->count < MOST_UNUSED_SLABS && slabs_are_open();
    if (keeps) {
        crew_list_prepend(&depot->slabs, &unused->in_depot);
        depot->count++;
    }
    crew_unlock_static(&depot->lock);
    if (!keeps)
        crew_os_unmap(unused, CREW_SLAB_SIZE);
}

/* The newest of this class, or else the oldest, or NULL. */
static slab *take_unused_slab(unsigned size_class)
{
    slab *found = NULL;
    slab_depot *depot = lock_depot(&unused_slabs);
    crew_for_each_link (link, &depot->slabs) {
        found = crew_container_of(link, slab, in_depot);
        if (found->size_class == size_class)
            break;
    }
    if (found) {
        crew_list_remove(&found->in_depot);
        depot->count--;
    }
    crew_unlock_static(&depot->lock);
    return found;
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
        keep_or_unmap(owner);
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

static magazine cut_slab(slab *blank, unsigned size_class)
{
    magazine all = {0};
    size_t size = size_class == LARGE_CLASS ? CREW_LARGE_OBJECT : (size_class + 1) * SLAB_LINE;
    *blank = (slab){.capacity = (uint16_t)((CREW_SLAB_SIZE - SLAB_LINE) / size),
                    .generation = crew_os_generation,
                    .size_class = (uint16_t)size_class};
    crew_list_init(&blank->in_depot);
    for (size_t i = blank->capacity; i-- > 0;) {
        free_object *object = (free_object *)(void *)((char *)blank + SLAB_LINE + i * size);
        pour_magazine(&all, (magazine){blank, object, object, 1});
    }
    return all;
}

/* Returns no objects if memory has run out. */
static magazine take_whole_slab(unsigned size_class)
{
    slab *found = take_unused_slab(size_class);
    if (found && found->size_class == size_class)
        return take_free_objects(found);
    if (!found)
        found = crew_os_map(CREW_SLAB_SIZE);
    return found ? cut_slab(found, size_class) : (magazine){0};
}

/* Puts objects into the calling thread's magazine, in place of any of another slab. */
CREW_IN_LINE void keep_objects(magazine objects)
{
    slab_stripe *stripe = lock_slab_stripe(crew_thread_number());
    magazine *own = &stripe->magazines[objects.slab->size_class];
    magazine displaced = objects;
    if (crew_likely(slabs_are_open())) {
        displaced = own->slab == objects.slab ? (magazine){0} : *own;
        if (displaced.count > 0)
            *own = (magazine){0};
        pour_magazine(own, objects);
    }
    crew_unlock_static(&stripe->lock);
    if (crew_unlikely(displaced.count > 0))
        return_to_depot(displaced);
}

static inline void *take_object(magazine *from, crew_origin *origin)
{
    free_object *object = from->first;
    if (!object)
        return NULL;
    from->first = object->next;
    from->count--;
    crew_prefetch(from->first);
    *origin = (crew_origin)(((char *)object - (char *)from->slab) / SLAB_LINE);
    return object;
}

CREW_OUT_OF_LINE static void *refill_and_allocate(unsigned size_class, crew_origin *origin)
{
    magazine found = take_from_depot(size_class);
    if (found.count == 0)
        found = take_whole_slab(size_class);
    void *object = take_object(&found, origin);
    if (found.count > 0)
        keep_objects(found);
    return object;
}

void *crew_slab_allocate(size_t size, crew_origin *origin)
{
    crew_assert(size <= CREW_LARGE_OBJECT);
    if (crew_unlikely(!slabs_are_open())) {
        *origin = FROM_MALLOC;
        return crew_os_allocate(size);
    }
    unsigned size_class = (unsigned)crew_min((size - 1) / SLAB_LINE, LARGE_CLASS);
    slab_stripe *stripe = lock_slab_stripe(crew_thread_number());
    void *object = take_object(&stripe->magazines[size_class], origin);
    crew_unlock_static(&stripe->lock);
    return crew_likely(object) ? object : refill_and_allocate(size_class, origin);
}

void crew_slab_free(void *object, crew_origin origin)
{
    slab *owner = (slab *)(void *)((char *)object - (size_t)origin * SLAB_LINE);
    if (crew_unlikely(origin == FROM_MALLOC))
        crew_os_free(object);
    else if (crew_likely(owner->generation == crew_os_generation))
        keep_objects((magazine){owner, object, object, 1});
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
    for (slab *unused; (unused = take_unused_slab(0));)
        crew_os_unmap(unused, CREW_SLAB_SIZE);
}

void crew_slab_open(void)
{
    if (may_recycle())
        crew_fetch_add(&slab_users, 1, relaxed);
}

/* Whoever takes one of the locks after this does sees that the slabs are closed. */
void crew_slab_close(void)
{
    if (!may_recycle() || crew_fetch_sub(&slab_users, 1, relaxed) > 1)
        return;
    crew_slab_trim();
}
