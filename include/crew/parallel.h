/** Data parallelism: fork and join, loops, reductions and an ordered pipeline.
 *
 * Each call blocks until all of its work is done, and they all nest. The caller takes part, and the
 * threads of the executor join in as they come free. Whatever none of them takes, the caller runs,
 * so the calls finish on an executor that is full, paused, shut down or short of memory. The
 * pieces must therefore not wait for each other, except as in_order allows.
 *
 * Pieces are not tasks, and pass through no hook or counter. On any thread, a piece has the
 * caller's floating-point modes, and crew_cancelled, crew_sleep and crew_on_cancel refer to the
 * calling task. A cancel skips no piece. If a piece ends a thread other than the caller's, its call
 * and the outermost call around that return CREW_INTERRUPTED.
 */
#ifndef CREW_PARALLEL_H
#define CREW_PARALLEL_H

#include <crew/crew.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How many pieces of a call may run at once, the caller's included.
 *
 * For a pool that is its parallelism if set, else its core size or the usable CPUs if that is more,
 * and never above its maximum. For a lane it is the lesser of its limit and its parent's width, for
 * a user-defined executor the usable CPUs, and for a loop executor 1. crew_configure can change it.
 *
 * Returns 1 for a handle that a parallel call would refuse.
 */
CREW_API unsigned crew_parallel_width(crew_executor *executor);

/** Calls left(left_arg) and right(right_arg), in parallel if a thread is free. */
CREW_API crew_status crew_fork_join(crew_executor *executor, crew_run_fn *left, void *left_arg,
                                    crew_run_fn *right, void *right_arg);

/* ---- Loops ---- */

/** Handles the indices from begin up to, but not including, end. */
typedef void crew_range_fn(void *arg, size_t begin, size_t end);

/** Calls body on ranges that cover each index below count once, sized by how long they take.
 *
 * The ranges come in no particular order. A loop that is too short to gain from another thread
 * stays on the caller. A longer one is shared, whatever ran before.
 *
 * Returns CREW_INTERRUPTED after crew_parallel_stop.
 */
CREW_API crew_status crew_parallel_for(crew_executor *executor, size_t count, crew_range_fn *body,
                                       void *arg);

/** A loop with options. With only the first three fields it is crew_parallel_for. */
typedef struct crew_parallel {
    size_t count;
    crew_range_fn *body;
    void *arg;
    size_t grain; /**< if set, each range is one aligned block of this many indices, or the rest */
    unsigned width; /**< if set, no more ranges than this run at once, and slots are below it */
    bool in_order;  /**< ranges start in ascending order, so one may wait for an earlier one */
} crew_parallel;

CREW_API crew_status crew_parallel_run_sized(crew_executor *executor, const crew_parallel *loop,
                                             size_t size);

/** Runs a loop as crew_parallel_for does, with its options.
 *
 * Returns CREW_INTERRUPTED after crew_parallel_stop.
 */
static inline crew_status crew_parallel_run(crew_executor *executor, const crew_parallel *loop)
{
    return crew_parallel_run_sized(executor, loop, sizeof *loop);
}

/** A number that no other running range of the innermost loop has, to index scratch space by.
 *
 * It is below the width that the executor had when the loop began. Since that can change, set the
 * loop's width to the number of slots that you have made room for. Forks and pipelines inside a
 * range share its slot.
 *
 * Returns 0 outside a loop or a reduction.
 */
CREW_API unsigned crew_parallel_slot(void);

/** Has the innermost loop or reduction hand out no further range, and return CREW_INTERRUPTED.
 *
 * Ranges that other threads have been handed still run. No effect outside a loop.
 */
CREW_API void crew_parallel_stop(void);

/* ---- Reductions ---- */

/** A loop that folds its indices into one value. Accumulators are copied as bytes. */
typedef struct crew_reduction {
    size_t count; /**< of indices */
    size_t size;  /**< of an accumulator, in bytes */
    void (*fold)(void *arg, size_t begin, size_t end, void *accumulator);
    void (*merge)(void *arg, void *into, const void *from);
    void *arg;
    /** Use one accumulator for each slot, which needs a merge that is commutative. Otherwise
     * merges go left to right in a tree that depends on count alone, so the result has the same
     * bits on any number of threads. */
    bool any_order;
} crew_reduction;

CREW_API crew_status crew_parallel_reduce_sized(crew_executor *executor,
                                                const crew_reduction *reduction, size_t size,
                                                void *result);

/** Folds each index into a copy of *result, which holds the identity, and merges the copies there.
 *
 * Returns CREW_INTERRUPTED after crew_parallel_stop, with the merge of what had been folded.
 * CREW_NO_MEMORY is possible only for accumulators of over 1 KiB without any_order, and then
 * nothing has been folded.
 */
static inline crew_status crew_parallel_reduce(crew_executor *executor,
                                               const crew_reduction *reduction, void *result)
{
    return crew_parallel_reduce_sized(executor, reduction, sizeof *reduction, result);
}

/* ---- Pipelines ---- */

/** What produce returns when there are no more items. */
#define CREW_PIPELINE_END (-0x7fffffff - 1)

/** A stage of a pipeline. It returns 0, or any code of its own for an error. */
typedef int crew_stage_fn(void *arg, void *item);

/** Three stages, and the caller's array of buffers that carry items from one to the next.
 *
 * A buffer is used again once its item has been consumed. The library never reads or writes one.
 */
typedef struct crew_pipeline {
    crew_stage_fn *produce;   /**< fills a buffer with the next item, one call at a time */
    crew_stage_fn *transform; /**< works on any number of items at once */
    crew_stage_fn *consume;   /**< gets the items in the order produced, one call at a time */
    void *arg;
    void *items;
    size_t item_size;
    size_t item_count; /**< twice the width keeps the threads busy; at most 4,096 are used */
} crew_pipeline;

CREW_API crew_status crew_parallel_pipeline_sized(crew_executor *executor,
                                                  const crew_pipeline *pipeline, size_t size,
                                                  int *error);

/** Passes items through the stages until produce returns CREW_PIPELINE_END, or a stage fails.
 *
 * Any stage may run on any thread. Every item before the first that fails is consumed, and none
 * after it, though some may have been produced and transformed. Unless error is NULL, *error is
 * set to that item's code, or to 0.
 *
 * Returns CREW_INTERRUPTED if a stage has failed.
 */
static inline crew_status crew_parallel_pipeline(crew_executor *executor,
                                                 const crew_pipeline *pipeline, int *error)
{
    return crew_parallel_pipeline_sized(executor, pipeline, sizeof *pipeline, error);
}

#ifdef __cplusplus
}
#endif

#endif
