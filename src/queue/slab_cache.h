/* Where slabs come from and go to: the system, by way of a cache.
 *
 * Mapping a slab and faulting it in costs more than the tasks that it holds, if they are short. So
 * while bursts follow each other, the cache is large. It is so only for as long as some thread has
 * been told to call crew_decay_slabs again, which is what makes it small once they stop.
 */
#ifndef CREW_QUEUE_SLAB_CACHE_H
#define CREW_QUEUE_SLAB_CACHE_H

#include "os/os.h"

#ifndef CREW_SLAB_SIZE
#define CREW_SLAB_SIZE (64 * 1024)
#endif

#define CREW_DECAY_PERIOD (20 * CREW_MILLISECOND)

/* See crew_slab_open. Without any, nothing is cached. */
extern atomic_size_t crew_slab_users;

static inline bool crew_slabs_are_open(void)
{
    return crew_load(&crew_slab_users, relaxed) > 0;
}

/* Any of these may map or unmap memory, so hold no lock. The first returns NULL if it cannot. */
void *crew_take_slab(void);
void crew_give_back_slab(void *memory);
void crew_unmap_unused_slabs(void);

/* For a worker that is about to sleep. Returns when it must call this again, unless it sleeps anew
 * before then, or calls the second as it exits. *pause is its own, and starts at zero. */
crew_duration crew_decay_slabs(crew_duration *pause);
void crew_end_slab_decay(void);

/* Since a worker may never sleep again. It never makes the cache large. */
void crew_decay_slabs_between_tasks(void);

#endif
