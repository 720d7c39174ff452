/** crew: thread pools, futures and timers for C.
 *
 * Every task that a submit accepts ends exactly once. A submit that returns anything but CREW_OK
 * has accepted nothing: no callback is made, and the caller still owns the argument.
 *
 * Any thread may make any call, tasks and callbacks included, and no call blocks unless it says
 * so. Any call that returns a crew_status may also return CREW_INVALID for a null or impossible
 * argument, CREW_DENIED on a view that lacks the right, and CREW_FORKED on a handle inherited
 * across fork(). A timeout of zero or less only checks. No call is a cancellation point,
 * and none may be made from a signal handler. Calls that return no status do nothing, or return
 * false, when given a null or an inherited handle. A task or callback must not be left by longjmp
 * or a C++ exception.
 *
 * This header includes task.h, config.h and manage.h.
 *
 * Structs gain fields at the end. The calls that take one are inline wrappers that pass its size
 * to an exported function ending in _sized, so a program keeps running on a newer library.
 */
#ifndef CREW_CREW_H
#define CREW_CREW_H

#include <crew/config.h>
#include <crew/manage.h>
#include <crew/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Version ---- */

#define CREW_VERSION_MAJOR 0
#define CREW_VERSION_MINOR 2
#define CREW_VERSION_PATCH 0

/** The version of this header as one number: 1.2.3 is 10203. */
#define CREW_VERSION (CREW_VERSION_MAJOR * 10000 + CREW_VERSION_MINOR * 100 + CREW_VERSION_PATCH)

/** The CREW_VERSION of the library that is running. */
CREW_API int crew_version(void);

/* ---- Creating a pool, and submitting ---- */

CREW_API crew_status crew_create_sized(const crew_config *config, size_t size,
                                       crew_executor **executor);
CREW_API crew_status crew_submit_sized(crew_executor *executor, const crew_task *task, size_t size,
                                       crew_future **future);
CREW_API crew_status crew_try_submit_sized(crew_executor *executor, const crew_task *task,
                                           size_t size, crew_duration timeout_ns,
                                           crew_future **future);

/** Creates a pool, which has no threads until it is given work. NULL stands for crew_fixed(0).
 *
 * The caller owns *executor and passes it to crew_destroy. On failure it is NULL.
 *
 * Returns CREW_NO_MEMORY, CREW_INVALID, or CREW_UNSUPPORTED for a setting that this system cannot
 * honour. crew_config_problem explains the last two.
 */
static inline crew_status crew_create(const crew_config *config, crew_executor **executor)
{
    return crew_create_sized(config, sizeof *config, executor);
}

/** crew_submit for run(arg) alone, with no future. It blocks and fails as that does. */
CREW_API crew_status crew_post(crew_executor *executor, crew_run_fn *run, void *arg);

/** Submits a copy of task. If the executor is full its overflow policy decides, and may block.
 *
 * One submitter's tasks of one priority are handed to threads in the order accepted. Submitters
 * that wait for room get it in the order that they came.
 *
 * Unless future is NULL, *future is set before the task can start, and the caller passes it to
 * crew_future_release. On failure it is NULL. A task with a delay or a period ignores the policy.
 *
 * Returns CREW_FULL, CREW_SHUT_DOWN, CREW_NO_MEMORY, or CREW_INTERRUPTED if the calling task is
 * asked to stop while it waits for room. Returns CREW_NO_THREAD if no thread can be started and the
 * pool has none, or hands off and has none free.
 */
static inline crew_status crew_submit(crew_executor *executor, const crew_task *task,
                                      crew_future **future)
{
    return crew_submit_sized(executor, task, sizeof *task, future);
}

/** crew_submit that ignores the policy: it blocks up to the timeout, then returns CREW_FULL. */
static inline crew_status crew_try_submit(crew_executor *executor, const crew_task *task,
                                          crew_duration timeout_ns, crew_future **future)
{
    return crew_try_submit_sized(executor, task, sizeof *task, timeout_ns, future);
}

/* ---- Waiting and stopping ---- */

/** Blocks until nothing is queued or running and every done has returned.
 *
 * Timers that are not yet due do not count, nor do continuations that still wait. Tasks held by a
 * pause do, but those of a paused lane count only for that lane. The executor stays usable.
 *
 * Returns CREW_TIMEOUT, or CREW_DEADLOCK to the executor's own tasks and callbacks, and to a task
 * that those wait for, or that holds the thread or the serial lane which they need.
 */
CREW_API crew_status crew_wait_idle(crew_executor *executor, crew_duration timeout_ns);

/** Refuses new tasks, wakes blocked submitters, and lets accepted work finish without waiting.
 *
 * Timers not yet due and series end cancelled, unless survives_shutdown is set. Continuations are
 * awaited as crew_future_then says. A paused executor stays paused. Calling it again does nothing.
 */
CREW_API crew_status crew_shutdown(crew_executor *executor);

/** crew_shutdown that also ends every waiting task cancelled, and asks running ones to stop. */
CREW_API crew_status crew_shutdown_now(crew_executor *executor);

/** Blocks until a shutdown is complete and the terminated hook has returned. It starts none.
 *
 * Returns CREW_TIMEOUT, or CREW_DEADLOCK as crew_destroy does.
 */
CREW_API crew_status crew_await_termination(crew_executor *executor, crew_duration timeout_ns);

/** Blocks until accepted work has finished, then joins every thread and frees the executor.
 *
 * It resumes a paused executor and cancels every timer and series. Unless a shutdown came first,
 * the remaining work may submit more, which runs too. Only that work and the executor's callbacks
 * may use the handle meanwhile. Futures and groups stay valid. Executors that share a chain of
 * continuations may be destroyed in any order. A task that calls it helps, as in crew_future_wait.
 *
 * Returns CREW_INVALID for NULL, or CREW_DEADLOCK to the executor's own tasks and callbacks, and
 * then changes nothing. If it closes a circle of waits in which no other can fail, as when tasks
 * destroy each other's pools, it returns CREW_DEADLOCK after it has begun. Call it again later.
 */
CREW_API crew_status crew_destroy(crew_executor *executor);

/** crew_destroy that never blocks, and that the executor's own tasks may call.
 *
 * The executor is freed when its work has ended, a pool's by a thread that is started for that. To
 * learn when, or to submit to it from tasks that may outlive it, use a view. That thread outlives
 * the terminated hook by a moment, so a program that will unload the library needs crew_destroy.
 *
 * Returns CREW_NO_THREAD, CREW_NO_MEMORY, or CREW_UNSUPPORTED for a loop, whose tasks only the
 * program's thread may run. It then changes nothing.
 */
CREW_API crew_status crew_destroy_later(crew_executor *executor);

/** Blocks until all the executors are idle at one moment, so that no work is between two of them.
 *
 * Returns CREW_TIMEOUT, or CREW_DEADLOCK if crew_wait_idle would for any of them.
 */
CREW_API crew_status crew_wait_all_idle(crew_executor *const *executors, size_t count,
                                        crew_duration timeout_ns);

/* ---- Futures ---- */

/** The progress of a timer or a series. All zero for any other task. */
typedef struct crew_schedule {
    crew_duration remaining; /**< until it is next due; 0 if it is queued, running or ended */
    uint64_t runs;           /**< runs of a series that have started */
    uint64_t missed;         /**< ticks that CREW_FIXED_RATE skipped */
} crew_schedule;

CREW_API crew_status crew_future_wait_sized(crew_future *future, crew_duration timeout_ns,
                                            crew_outcome *outcome, size_t size);
CREW_API crew_status crew_future_get_schedule_sized(crew_future *future, crew_schedule *schedule,
                                                    size_t size);

/** Blocks until the task has ended and its done has returned. outcome may be NULL.
 *
 * A request to stop does not interrupt the wait. With CREW_FOREVER, a thread of an executor helps:
 * it runs what the task needs from that executor and its lanes. That is the task, those that it
 * follows, those ahead of it in a lane, and those that any of these wait for from another executor.
 * So recursion works on one thread, to any depth. Only where executors would otherwise wait for
 * each other's threads for ever does it run some other waiter's task.
 *
 * Returns CREW_TIMEOUT, or CREW_DEADLOCK if a wait with CREW_FOREVER could never end. That is so if
 * the task is the caller, follows it, lies beneath it on its thread, or is in turn waiting for it
 * or for a serial lane that it holds. Only one wait of such a circle fails.
 */
static inline crew_status crew_future_wait(crew_future *future, crew_duration timeout_ns,
                                           crew_outcome *outcome)
{
    return crew_future_wait_sized(future, timeout_ns, outcome, sizeof *outcome);
}

/** Ends a waiting task cancelled, at once, and returns true. Otherwise returns false.
 *
 * It calls dropped and done, or the running task's wake function, on this thread.
 * A running task is asked to stop, and that run is its last. It ends cancelled if it is a series,
 * a call that returns non-zero, or a run that learned of the request; else it succeeded.
 */
CREW_API bool crew_future_cancel(crew_future *future);

/** Makes a timer, or a series between runs, due delay_ns from now. It allocates nothing.
 *
 * Returns false, and changes nothing, once the task is queued, running or ended, or a shutdown has
 * found it due and so has left it to run.
 */
CREW_API bool crew_future_reschedule(crew_future *future, crew_duration delay_ns);

/** Reads the time left on a timer, and the runs and missed ticks of a series. */
static inline crew_status crew_future_get_schedule(crew_future *future, crew_schedule *schedule)
{
    return crew_future_get_schedule_sized(future, schedule, sizeof *schedule);
}

/** Gives up the handle, which no other thread may still be using. Never cancels. Takes NULL. */
CREW_API void crew_future_release(crew_future *future);

/* ---- Groups ---- */

/** Creates an empty group, which the caller passes to crew_group_release.
 *
 * Returns CREW_NO_MEMORY.
 */
CREW_API crew_status crew_group_create(crew_group **group);

/** The reasons for which a group cancels itself. Each may be zero. */
typedef struct crew_group_config {
    /** It counts from creation. A loop's virtual clock counts down whatever is left of it when the
     * first member is submitted to that loop. */
    crew_duration time_limit;
    bool stop_on_failure; /**< the first member that does not succeed cancels the rest */
    bool nested;          /**< it is cancelled if the run that creates it is asked to stop */
} crew_group_config;

CREW_API const char *crew_group_config_problem_sized(const crew_group_config *config, size_t size);
CREW_API crew_status crew_group_create_with_sized(const crew_group_config *config, size_t size,
                                                  crew_group **group);

/** NULL if config is valid, else a static sentence that names the field at fault. */
static inline const char *crew_group_config_problem(const crew_group_config *config)
{
    return crew_group_config_problem_sized(config, sizeof *config);
}

/** crew_group_create with settings. config may be NULL. Outside a task, nested has no effect.
 *
 * Returns CREW_INVALID (crew_group_config_problem says why) or CREW_NO_MEMORY.
 */
static inline crew_status crew_group_create_with(const crew_group_config *config,
                                                 crew_group **group)
{
    return crew_group_create_with_sized(config, sizeof *config, group);
}

/** Makes a future that is ready when crew_group_wait would return, and has the same outcome.
 *
 * So add the first members before calling it. The caller passes *future to crew_future_release, and
 * may release the group at once. Cancelling the future cancels no member.
 *
 * Returns CREW_NO_MEMORY.
 */
CREW_API crew_status crew_group_future(crew_group *group, crew_future **future);

CREW_API crew_status crew_group_wait_sized(crew_group *group, crew_duration timeout_ns,
                                           crew_outcome *outcome, size_t size);

/** Blocks until every member has ended, helping and ignoring stops as crew_future_wait does.
 *
 * outcome, which may be NULL, is that of the first member that did not succeed, else
 * CREW_TASK_SUCCEEDED. The group can take more members afterwards, and keeps that outcome.
 *
 * Returns CREW_TIMEOUT, or CREW_DEADLOCK if crew_future_wait would for some member.
 */
static inline crew_status crew_group_wait(crew_group *group, crew_duration timeout_ns,
                                          crew_outcome *outcome)
{
    return crew_group_wait_sized(group, timeout_ns, outcome, sizeof *outcome);
}

/** Cancels every member as crew_future_cancel does, those added later included. Takes NULL. */
CREW_API void crew_group_cancel(crew_group *group);

/** Gives up the handle. Members keep the group alive, and may still add to it. Takes NULL. */
CREW_API void crew_group_release(crew_group *group);

/* ---- From inside a task ---- */

/** Sets the value in this run's outcome. The library never frees it. No effect outside a task. */
CREW_API void crew_set_result(void *value);

/** Whether a cancel, a time limit or crew_shutdown_now has asked this run to stop. */
CREW_API bool crew_cancelled(void);

/** Blocks for the duration. Outside a task it is a plain sleep.
 *
 * Returns CREW_INTERRUPTED as soon as this run is asked to stop.
 */
CREW_API crew_status crew_sleep(crew_duration duration_ns);

/** Says that the calling task is about to block, so that an adaptive pool replaces it at once.
 *
 * Every such task is replaced, up to max_threads, so do not declare the wait for a busy lock. Calls
 * nest, and keep errno. No effect on other pools, or outside a task.
 */
CREW_API void crew_blocking_begin(void);

/** Undoes the task's latest crew_blocking_begin. The end of its run undoes any that are left. */
CREW_API void crew_blocking_end(void);

/** Has wake(arg) called once if this run is asked to stop, to unblock a foreign call.
 *
 * wake runs on the thread that asks, or here and now if the request has already come. NULL clears
 * it. Clearing or replacing it, and the end of the run, block until a call in progress has
 * returned, so clear it before arg goes out of scope. A run that sees the request for itself may
 * end before wake is called. No effect outside a task.
 */
CREW_API void crew_on_cancel(crew_run_fn *wake, void *arg);

/** Makes this run the last, whatever its period and retries. The task ends with its outcome. */
CREW_API void crew_stop_repeating(void);

/** What the capture hook returned for the current task, or NULL.
 *
 * It also answers in the task's hooks, done and parallel pieces, and in the capture hook of each
 * submit that they make. That hook can therefore pass the value on.
 */
CREW_API void *crew_captured(void);

/** What thread_start stored for the calling thread, or NULL if that is no pool's worker. */
CREW_API void *crew_thread_state(void);

#ifdef __cplusplus
}
#endif

#endif
