/** Time, statuses and the description of a task. <crew/crew.h> includes this. */
#ifndef CREW_TASK_H
#define CREW_TASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(CREW_API) && defined(__GNUC__) && !defined(_WIN32)
#define CREW_API __attribute__((visibility("default")))
#elif !defined(CREW_API)
#define CREW_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Time ---- */

/** Nanoseconds on the monotonic clock, written 5 * CREW_SECOND. CREW_FOREVER means never. */
typedef int64_t crew_duration;

#define CREW_NANOSECOND INT64_C(1)
#define CREW_MICROSECOND INT64_C(1000)
#define CREW_MILLISECOND INT64_C(1000000)
#define CREW_SECOND INT64_C(1000000000)
#define CREW_MINUTE (60 * CREW_SECOND)
#define CREW_HOUR (60 * CREW_MINUTE)
#define CREW_DAY (24 * CREW_HOUR)
#define CREW_FOREVER INT64_MAX

/** count * unit, saturating at CREW_FOREVER and INT64_MIN. */
CREW_API crew_duration crew_duration_of(int64_t count, crew_duration unit);

/** The monotonic clock. Only differences between readings have a meaning. */
CREW_API crew_duration crew_now(void);

/* ---- Statuses and endings ---- */

#define CREW_STATUSES(X)                                                                           \
    X(CREW_OK, "success")                                                                          \
    X(CREW_INVALID, "invalid argument")                                                            \
    X(CREW_NO_MEMORY, "out of memory")                                                             \
    X(CREW_NO_THREAD, "no thread could be started")                                                \
    X(CREW_FULL, "no room")                                                                        \
    X(CREW_SHUT_DOWN, "shut down")                                                                 \
    X(CREW_TIMEOUT, "timed out")                                                                   \
    X(CREW_INTERRUPTED, "the task was asked to stop")                                              \
    X(CREW_DEADLOCK, "the caller would wait for itself, or for ever")                              \
    X(CREW_DENIED, "the view lacks this right")                                                    \
    X(CREW_FORKED, "the handle belongs to the parent process")                                     \
    X(CREW_UNSUPPORTED, "not supported by this kind of executor or system")                        \
    X(CREW_SYSTEM_ERROR, "a system call failed")                                                   \
    X(CREW_CONFLICT, "the settings have changed since they were read")

/** What a call reports: one of CREW_STATUSES. CREW_OK is zero. */
typedef enum crew_status {
#define CREW_STATUS_NAME(name, text) name,
    CREW_STATUSES(CREW_STATUS_NAME)
#undef CREW_STATUS_NAME
} crew_status;

/* The library's enums are as wide as an int, and with any other the structs would not match. */
extern char crew_cannot_be_used_with_short_enums[sizeof(crew_status) == sizeof(int) ? 1 : -1];

/** A static string that describes status. Never NULL. */
CREW_API const char *crew_strerror(crew_status status);

/** How a task ended. No value is shared with crew_status. */
typedef enum crew_ending {
    CREW_TASK_SUCCEEDED = 100,
    CREW_TASK_FAILED,    /**< its call returned non-zero */
    CREW_TASK_DIED,      /**< its thread ended: pthread_exit, pthread_cancel or ExitThread */
    CREW_TASK_CANCELLED, /**< by a cancel, a time limit, a shutdown or the lack of any thread */
    CREW_TASK_DISCARDED, /**< by the overflow policy */
    CREW_TASK_EXPIRED    /**< it waited longer than start_within */
} crew_ending;

/** The result of a task, or of one run of it. */
typedef struct crew_outcome {
    crew_ending ending;
    int code; /**< what call returned; for a task that could not be run, the status that says why */
    void *value; /**< what the run gave to crew_set_result, else NULL */
} crew_outcome;

/* ---- Tasks ---- */

/** Anything that runs tasks: a pool, or one of the kinds in the other headers. */
typedef struct crew_executor crew_executor;

/** A handle to one task. It stays valid until released, even after its executor is destroyed. */
typedef struct crew_future crew_future;

/** Tasks that are awaited or cancelled together. They may run on different executors. */
typedef struct crew_group crew_group;

/** A task that cannot fail. */
typedef void crew_run_fn(void *arg);

/** A task that returns 0, or a failure code of its own. */
typedef int crew_call_fn(void *arg);

/** A waiting task of higher priority starts first, in a lane too unless that is at its limit. */
typedef enum crew_priority {
    CREW_PRIORITY_LOW = -1,
    CREW_PRIORITY_NORMAL,
    CREW_PRIORITY_HIGH
} crew_priority;

/** When the next run of a series is due. Runs of one series never overlap. */
typedef enum crew_repeat {
    CREW_FIXED_RATE,          /**< on the original phase, skipping the ticks that were missed */
    CREW_FIXED_RATE_CATCH_UP, /**< once for every tick, back to back if it is behind */
    CREW_FIXED_DELAY          /**< one period after the previous run ended */
} crew_repeat;

/** A unit of work. Set one of run and call; every other field may be zero.
 *
 * Each run is before_task, the function, then after_task, on one thread. After the last run the
 * task's place is freed, the counters move, done is called, and then its future and group become
 * ready. A task that ends while waiting gets the dropped hook instead of a run, then done.
 *
 * The done of a task that expires, and the wake of one that passes its time limit, run on the
 * executor's timer thread, so its other timers are late by as long as these take. That thread
 * starts with the first task that has a time in it, and lasts until the executor terminates. No
 * time but the delay may be negative.
 *
 * What the submitter wrote is visible to the task. What the task wrote is visible after any wait
 * that covers it.
 */
typedef struct crew_task {
    crew_run_fn *run;
    crew_call_fn *call;
    void *arg;
    /** Called exactly once, however the task ends, on the thread that ends it. */
    void (*done)(void *arg, const crew_outcome *outcome);
    const char *name; /**< borrowed until done is called */
    crew_group *group;
    crew_priority priority;
    unsigned retries; /**< further runs after a failure or a death; for a series, per tick */
    crew_duration start_within; /**< expires it, even a series, if it waits this long once due */
    crew_duration time_limit;   /**< a run this long is asked to stop */
    crew_duration delay;        /**< it is not due before this; a negative delay is zero */
    crew_duration period;       /**< makes it a series: one task that runs until it is stopped */
    crew_repeat repeat;
    bool stop_on_failure; /**< a failure ends the series, as a death does, once retries are spent */
    bool survives_shutdown; /**< crew_shutdown leaves this timer or series alone */
    /** The wait before a retry starts at backoff and doubles, with jitter, up to backoff_limit if
     * that is set. Meanwhile the task holds no thread and no place, and can be cancelled, but it
     * counts as work to wait for. */
    crew_duration backoff;
    crew_duration backoff_limit;
    /** A continuation is skipped, and ends as what it follows did, unless that succeeded. */
    bool needs_success;
} crew_task;

CREW_API const char *crew_task_problem_sized(const crew_task *task, size_t size);

/** NULL if a submit would take task, else a static sentence that names the field at fault. */
static inline const char *crew_task_problem(const crew_task *task)
{
    return crew_task_problem_sized(task, sizeof *task);
}

#ifdef __cplusplus
}
#endif

#endif
