/** Continuations, which run when a future is ready, and futures that the program completes. */
#ifndef CREW_CONTINUATION_H
#define CREW_CONTINUATION_H

#include <crew/crew.h>

#ifdef __cplusplus
extern "C" {
#endif

CREW_API crew_status crew_future_then_sized(crew_future *future, crew_executor *executor,
                                            const crew_task *task, size_t size, crew_future **next);

/** Accepts a task that becomes due on executor when future is ready, however that ended.
 *
 * The task reads that outcome with crew_previous_outcome. Like a timer it holds no place until it
 * is due, and ignores the overflow policy. It may have neither a delay nor a period. future may be
 * released at once, and next is as the future of crew_submit.
 *
 * An executor that is shut down or destroyed waits for the task while its chain is under way, on
 * whatever executors. Once it has no other work, it cancels the task with the code CREW_SHUT_DOWN
 * if the chain hangs on a promise, a timer that is not due, a series, or a task that is queued on a
 * paused executor or a loop. crew_shutdown_now cancels it at once. So does running out of memory to
 * judge a chain through crew_future_all or crew_future_any, with CREW_NO_MEMORY.
 *
 * With needs_success, a task that is skipped ends while waiting, so the dropped hook sees it.
 *
 * Returns CREW_SHUT_DOWN, CREW_NO_MEMORY or CREW_NO_THREAD.
 */
static inline crew_status crew_future_then(crew_future *future, crew_executor *executor,
                                           const crew_task *task, crew_future **next)
{
    return crew_future_then_sized(future, executor, task, sizeof *task, next);
}

/** Inside a continuation, the outcome that it follows, valid until the run ends. Else NULL. */
CREW_API const crew_outcome *crew_previous_outcome(void);

/** Makes a future that is ready when all of count futures are.
 *
 * Its outcome is that of the first to end without succeeding, else success. It does not take over
 * the inputs, which may be released at once, and cancelling it cancels none of them. The caller
 * passes *all, which must not be in the array, to crew_future_release. Inputs that have ended
 * already count as having done so in the order of the array.
 *
 * Returns CREW_NO_MEMORY.
 */
CREW_API crew_status crew_future_all(crew_future *const *futures, size_t count, crew_future **all);

/** As crew_future_all, but it is ready with the first success, else with the last to end.
 *
 * The other inputs go on. To stop them, put them in a group and cancel that. A task that waits for
 * it runs an input only if no thread is free to, and returns no sooner than that input does. To
 * race tasks from a task, use crew_invoke_any, which stops the losers at once.
 *
 * Returns CREW_INVALID if count is 0, or CREW_NO_MEMORY.
 */
CREW_API crew_status crew_future_any(crew_future *const *futures, size_t count, crew_future **any);

/** The right, and the duty, to complete one future. */
typedef struct crew_promise crew_promise;

/** Creates a future that is ready once its promise is completed or it is cancelled.
 *
 * The caller passes *promise to crew_promise_complete and *future to crew_future_release.
 *
 * Returns CREW_NO_MEMORY.
 */
CREW_API crew_status crew_promise_create(crew_promise **promise, crew_future **future);

/** Ends the future succeeded if code is 0, else failed, and frees the promise.
 *
 * Returns false if the future had been cancelled; the caller then still owns value.
 */
CREW_API bool crew_promise_complete(crew_promise *promise, int code, void *value);

#ifdef __cplusplus
}
#endif

#endif
