/** Data parallelism: fork and join, and a parallel loop.
 *
 * Both block until all of their work is done, and both nest. The caller takes part, and the
 * threads of the executor join in as they come free. Whatever none of them takes, the caller runs,
 * so the calls finish on an executor that is full, paused, shut down or short of memory. The
 * pieces must therefore not wait for each other. They are not tasks: they pass through no hook and
 * no counter, cannot be cancelled, and must return rather than end their thread.
 */
#ifndef CREW_PARALLEL_H
#define CREW_PARALLEL_H

#include <crew/crew.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Calls left(left_arg) and right(right_arg), in parallel if a thread is free. */
CREW_API crew_status crew_fork_join(crew_executor *executor, crew_run_fn *left, void *left_arg,
                                    crew_run_fn *right, void *right_arg);

/** Handles the indices from begin up to, but not including, end. */
typedef void crew_range_fn(void *arg, size_t begin, size_t end);

/** Calls body on ranges that cover each index below count once, sized by how long they take.
 *
 * The ranges come in no particular order, even on one thread. A loop of a few microseconds may stay
 * on the caller. If one with the same body and count has been that short 64 times running and then
 * turns long, up to 7 more calls may stay there too.
 */
CREW_API crew_status crew_parallel_for(crew_executor *executor, size_t count, crew_range_fn *body,
                                       void *arg);

#ifdef __cplusplus
}
#endif

#endif
