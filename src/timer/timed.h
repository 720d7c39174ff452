/* The nodes of tasks that wait for a time or a future, or that have a limit in time.
 *
 * A timed node has one wheel entry, whose meaning follows its phase: SCHEDULED, when it is due;
 * QUEUED, when it expires; STARTED, when its run is asked to stop.
 */
#ifndef CREW_TIMER_TIMED_H
#define CREW_TIMER_TIMED_H

#include "task/create.h"
#include "timer/wheel.h"

typedef struct crew_timed {
    crew_node node;
    crew_wheel_entry entry; /* changed under both the node's lock and the ticker's */
    crew_link on_agenda;    /* under the ticker's lock */
    crew_duration start_within, time_limit;
} crew_timed;

/* The rest of each is under the node's lock. */
typedef struct crew_series {
    crew_timed timed;
    crew_duration period;
    crew_duration due; /* of the next or the current run */
    uint64_t runs, missed;
} crew_series;

typedef struct crew_continuation {
    crew_timed timed;
    union {
        struct { /* while it is held by its trigger */
            crew_follower follower;
            crew_node *previous;
        };
        crew_outcome previous_outcome;
    };
} crew_continuation;

static inline crew_timed *crew_as_timed(const crew_node *node)
{
    return (crew_timed *)node;
}

static inline crew_series *crew_as_series(const crew_node *node)
{
    return (crew_series *)node;
}

static inline crew_continuation *crew_as_continuation(const crew_node *node)
{
    return (crew_continuation *)node;
}

/* crew_node_create for the timed shapes. */
CREW_IN_LINE crew_node *crew_timed_create(const crew_task *task, crew_host *host, crew_shape shape)
{
    size_t size = shape == CREW_SERIES         ? sizeof(crew_series)
                  : shape == CREW_CONTINUATION ? sizeof(crew_continuation)
                                               : sizeof(crew_timed);
    crew_node *node = crew_node_create(task, host, shape, size);
    if (!node)
        return NULL;
    crew_as_timed(node)->start_within = task->start_within;
    crew_as_timed(node)->time_limit = task->time_limit;
    if (shape == CREW_SERIES) {
        crew_series *series = crew_as_series(node);
        series->period = task->period;
        series->runs = series->missed = 0;
    }
    return node;
}

/* Starts the start_within of a locked node that was due at `due` and has just been queued. */
void crew_timed_watch_wait(crew_node *node, crew_duration due);

/* Queues a locked timer or continuation that has become due, and unlocks it. */
void crew_timed_make_due(crew_node *node, crew_duration due);

/* Acts on a locked node whose wheel entry has come up, and unlocks it. */
void crew_timed_fire(crew_node *node);

/* These, with crew_agenda_withdraw, are the timed part of crew_host_ops. */
void crew_timed_describe(const crew_node *node, crew_task *task);
bool crew_timed_start_clock(crew_node *node);
void crew_timed_stop_clock(crew_node *node);
bool crew_series_repeat(crew_node *node);

#endif
