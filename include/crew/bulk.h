/** Bulk calls: submit an array of tasks, and collect all, the first or each of their results.
 *
 * The crew_invoke calls block. One timeout covers the whole call, waits for room included; with
 * CREW_FOREVER the overflow policy applies. On expiry or a refused submit they cancel what is left.
 * They never return while a task that they submitted is running, so a task that ignores the request
 * to stop makes them late. Tasks that were never submitted get no callback. They may return any
 * status of crew_submit. To have their tasks stop when the calling task is asked to, put them in a
 * nested group.
 *
 * A thread of the executor helps with the tasks, with a timeout too, and then passes the bound
 * rather than wait for room. In crew_invoke_any and crew_invoke_each it leaves a task to a free
 * thread if there is one, so as to hear the results at once. If the only way to a task is through
 * those ahead of it in a serial lane, it runs them, and no timeout stops one of those. A thread of
 * another executor runs only what these tasks need from its own, or another such call's task if
 * the two would otherwise wait for each other's threads.
 */
#ifndef CREW_BULK_H
#define CREW_BULK_H

#include <crew/crew.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Receives the result of tasks[index], and returns false to cancel the tasks that are left. */
typedef bool crew_result_fn(void *context, size_t index, const crew_outcome *outcome);

CREW_API crew_status crew_submit_batch_sized(crew_executor *executor, const crew_task *tasks,
                                             size_t size, size_t count, crew_future **futures,
                                             size_t *accepted);
CREW_API crew_status crew_invoke_all_sized(crew_executor *executor, const crew_task *tasks,
                                           size_t size, size_t count, crew_duration timeout_ns,
                                           crew_outcome *outcomes, size_t outcome_size);
CREW_API crew_status crew_invoke_any_sized(crew_executor *executor, const crew_task *tasks,
                                           size_t size, size_t count, crew_duration timeout_ns,
                                           size_t *index, crew_outcome *outcome,
                                           size_t outcome_size);
CREW_API crew_status crew_invoke_each_sized(crew_executor *executor, const crew_task *tasks,
                                            size_t size, size_t count, crew_duration timeout_ns,
                                            crew_result_fn *on_result, void *context);

/** Submits tasks in order as crew_submit does, at less cost, and stops at the first refusal.
 *
 * *accepted is how many were accepted. futures is NULL or has room for count handles; those past
 * *accepted are NULL. accepted may be NULL.
 */
static inline crew_status crew_submit_batch(crew_executor *executor, const crew_task *tasks,
                                            size_t count, crew_future **futures, size_t *accepted)
{
    return crew_submit_batch_sized(executor, tasks, sizeof *tasks, count, futures, accepted);
}

/** Runs every task, whether or not others fail, and stores their outcomes in input order.
 *
 * outcomes may be NULL. It is filled in on a timeout or a refusal too: a task that was never
 * submitted reads as cancelled, with the returned status as its code.
 *
 * Returns CREW_TIMEOUT.
 */
static inline crew_status crew_invoke_all(crew_executor *executor, const crew_task *tasks,
                                          size_t count, crew_duration timeout_ns,
                                          crew_outcome *outcomes)
{
    return crew_invoke_all_sized(executor, tasks, sizeof *tasks, count, timeout_ns, outcomes,
                                 sizeof *outcomes);
}

/** Runs tasks until one succeeds, cancels the rest, and reports that one, or the last to end.
 *
 * index and outcome may be NULL. Other tasks may succeed too, so free their values in done.
 *
 * Returns CREW_TIMEOUT, or CREW_INVALID if count is 0.
 */
static inline crew_status crew_invoke_any(crew_executor *executor, const crew_task *tasks,
                                          size_t count, crew_duration timeout_ns, size_t *index,
                                          crew_outcome *outcome)
{
    return crew_invoke_any_sized(executor, tasks, sizeof *tasks, count, timeout_ns, index, outcome,
                                 sizeof *outcome);
}

/** Calls on_result on this thread once for each submitted task, in the order that they end.
 *
 * Returns CREW_TIMEOUT.
 */
static inline crew_status crew_invoke_each(crew_executor *executor, const crew_task *tasks,
                                           size_t count, crew_duration timeout_ns,
                                           crew_result_fn *on_result, void *context)
{
    return crew_invoke_each_sized(executor, tasks, sizeof *tasks, count, timeout_ns, on_result,
                                  context);
}

#ifdef __cplusplus
}
#endif

#endif
