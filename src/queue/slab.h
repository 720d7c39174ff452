/* The memory of tasks and queues, which comes and goes in bursts.
 *
 * Objects are cut from slabs that are mapped from the system. A slab is given up with its last
 * object, which malloc could not promise, since the program's own data shares its heap.
 *
 * Each thread allocates and frees through a magazine: a chain of free objects, all of one slab. So
 * a thread keeps at most one slab of each size alive, and takes a shared lock only to change slabs.
 */
#ifndef CREW_QUEUE_SLAB_H
#define CREW_QUEUE_SLAB_H

#include "os/os.h"

/* The sizes are the multiples of 64 up to 320, and this one, which a checker can shrink. */
#ifndef CREW_LARGE_OBJECT
#define CREW_LARGE_OBJECT 4032
#endif

/* Where an object came from. Its owner keeps this, and gives it back with the object. */
typedef uint16_t crew_origin;
enum { CREW_ORIGIN_BITS = 10 };

/* Returns NULL if memory has run out. Both calls may map memory, so hold no spinlock. */
void *crew_slab_allocate(size_t size, crew_origin *origin);
void crew_slab_free(void *object, crew_origin origin);

/* Empties the calling thread's magazines, when its work is over for now. */
void crew_slab_flush(void);

/* crew_slab_flush for every thread, those that have exited included. It also unmaps the unused
 * slabs. */
void crew_slab_trim(void);

/* Slabs are used, and free memory is kept, only between an open and its close. These nest. */
void crew_slab_open(void);
void crew_slab_close(void);

#endif
