/** What a wrapper in another language needs, to own its tasks' arguments and results cheaply. */
#ifndef CREW_BINDING_H
#define CREW_BINDING_H

#include <crew/crew.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Allocates size bytes, aligned as malloc's are, which the caller passes to crew_deallocate.
 *
 * While an executor exists, up to 256 bytes come from the memory that holds the library's own
 * tasks. That is quick to free on another thread, and goes back to the system after a burst. It is
 * for blocks that live about as long as a task, since one that stays can keep 64 KiB mapped.
 *
 * Returns NULL if memory has run out.
 */
CREW_API void *crew_allocate(size_t size);

/** Frees a block of crew_allocate, given the same size. It may outlive all executors. Takes NULL.
 */
CREW_API void crew_deallocate(void *block, size_t size);

/** Frees whatever an outcome's value points to. The outcome is valid during the call only. */
typedef void crew_dispose_fn(const crew_outcome *outcome);

/** crew_future_release that has dispose called once, when the future is ready.
 *
 * That is here and now if it already is. Otherwise it is a callback on the thread that ends the
 * task, before the executor is idle.
 *
 * Returns CREW_NO_MEMORY, and then changes nothing.
 */
CREW_API crew_status crew_future_detach(crew_future *future, crew_dispose_fn *dispose);

/** crew_group_wait with CREW_FOREVER, for a destructor whose stack the members may be using.
 *
 * If one wait of several must fail, any other that can does so first.
 *
 * Returns CREW_DEADLOCK only if a member cannot end before the calling task does.
 */
CREW_API crew_status crew_group_outlast(crew_group *group);

/** Calls body(arg). If that ends the thread, calls rescue(arg) on it while its stack is still
 * whole.
 *
 * It stands in for destructors on systems that end a thread without running them. The rescue may
 * wait for tasks, and is called again if it ends the thread again. No exception or longjmp may
 * leave either function.
 *
 * Returns CREW_INVALID, and calls nothing, if either is NULL.
 */
CREW_API crew_status crew_call_guarded(crew_run_fn *body, crew_run_fn *rescue, void *arg);

#ifdef __cplusplus
}
#endif

#endif
