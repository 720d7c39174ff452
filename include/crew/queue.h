/** A blocking first-in first-out queue of pointers, for any number of threads on either side.
 *
 * A timeout of zero only tries, and CREW_FOREVER waits without limit. Inside a task, a wait returns
 * CREW_INTERRUPTED when the task is asked to stop.
 */
#ifndef CREW_QUEUE_H
#define CREW_QUEUE_H

#include <crew/crew.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A queue of pointers. It never owns what they point to, and NULL is an item like any other. */
typedef struct crew_queue crew_queue;

/** Creates a queue for capacity items, or CREW_UNBOUNDED. With 0, each put waits for a take.
 *
 * Memory follows the length, not the capacity. The caller passes *queue to crew_queue_destroy.
 *
 * Returns CREW_NO_MEMORY.
 */
CREW_API crew_status crew_queue_create(size_t capacity, crew_queue **queue);

/** Adds an item, blocking up to the timeout for room.
 *
 * Returns CREW_FULL, CREW_SHUT_DOWN once the queue is closed, CREW_INTERRUPTED or CREW_NO_MEMORY.
 */
CREW_API crew_status crew_queue_put(crew_queue *queue, void *item, crew_duration timeout_ns);

/** Removes the oldest item, blocking up to the timeout for one.
 *
 * Returns CREW_TIMEOUT, CREW_SHUT_DOWN once the queue is closed and empty, or CREW_INTERRUPTED.
 */
CREW_API crew_status crew_queue_take(crew_queue *queue, crew_duration timeout_ns, void **item);

/** Refuses further puts and wakes every waiter. The items in the queue can still be taken. */
CREW_API crew_status crew_queue_close(crew_queue *queue);

/** How many items the queue holds. 0 for NULL. */
CREW_API size_t crew_queue_length(crew_queue *queue);

/** Frees a queue that no thread is using, without touching its items. Takes NULL. */
CREW_API void crew_queue_destroy(crew_queue *queue);

#ifdef __cplusplus
}
#endif

#endif
