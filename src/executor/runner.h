/* A runner takes tasks from an executor's queue and runs them, on the calling thread.
 *
 * Before each task it looks for one of a higher priority. Within a priority it gives the shards a
 * *turn* each, which ends when the shard is empty, or with the task during which the clock ticks.
 * The linked shard's turn is one task for each that was waiting there, since those are the turns of
 * lanes. While its own local queue has some of its turn left, it looks there first.
 */
#ifndef CREW_EXECUTOR_RUNNER_H
#define CREW_EXECUTOR_RUNNER_H

#include "executor/counters.h"
#include "executor/idle.h"
#include "meter/activity.h"

typedef struct crew_rotation {
    unsigned shard; /* the number of the one that has, or last had, the turn */
    unsigned claims_left;
} crew_rotation;

/* Ends the turn of each shard that has one, unless that is a linked shard. */
static inline void crew_end_rotations(crew_rotation rotations[CREW_URGENCIES])
{
    for (unsigned urgency = 0; urgency < CREW_URGENCIES; urgency++)
        if (!crew_is_linked_shard(rotations[urgency].shard))
            rotations[urgency].claims_left = 0;
}

typedef struct crew_runner {
    crew_run run;
    crew_runner_index index;
    crew_executor *executor;
    crew_stripe *stripe;
    struct crew_runner *outer;

    /* For its owner. */
    bool is_searching;      /* it counts as a searcher until it finds a task */
    bool is_free;           /* see crew_runner_set_free */
    bool is_helping;        /* the thread is here on behalf of a wait */
    bool is_for_a_wait;     /* this runner or an outer one is helping */
    unsigned least_urgency; /* it takes no task of a lower priority */
    bool has_ended_turn;    /* with the last task */
    uint64_t shards;        /* those that it takes tasks from */

    uint32_t tick;
    unsigned tasks_left_in_turn;
    crew_duration time_in_turn; /* as of the last window */
    bool is_own_turn;
    crew_rotation rotations[CREW_URGENCIES];

    crew_node *next; /* a continuation of the last task, claimed without being queued; or NULL */

    crew_batch *batch;  /* or NULL */
    crew_shard *source; /* the shard whose list the batch is in, or NULL */
    uint64_t more_urgent_shards;
    crew_shard *drained; /* one that it has just emptied of several tasks, or NULL */

    /* An estimate, which affects only speed. */
    unsigned batch_size;
    unsigned tasks_in_window;
    crew_duration window_start; /* 0 if there is none */

    crew_activity *activity; /* that of the thread's outermost runner */
    crew_activity own_activity;
    crew_lane_label outer_lane; /* the activity's, while this runner's named lane replaces it */
    uint64_t outer_run;         /* the activity's, when this runner was opened */
    crew_node post;             /* stands for the posted task that is running */
} crew_runner;

static inline crew_runner *crew_innermost_runner(void)
{
    crew_runner_index *index = crew_own_runner_index;
    return index ? crew_container_of(index, crew_runner, index) : NULL;
}

/* crew_runner_serve must follow. */
void crew_runner_open(crew_runner *runner, crew_executor *executor, unsigned index,
                      bool is_searching);

/* Calls body(arg), which runs tasks, closes the runner, and calls finally(arg) once, however often
 * the program ends the thread on the way. In a forked child it leaves out `finally`. */
void crew_runner_serve(crew_runner *runner, crew_run_fn *body, crew_run_fn *finally, void *arg);

/* Runs one task. Returns false if there was none to take. */
bool crew_runner_step(crew_runner *runner);

/* Runs tasks until there is none to take. */
void crew_runner_drain(crew_runner *runner);

/* For a runner that is about to sleep: frees its memory, and forgets its estimate. */
void crew_runner_rest(crew_runner *runner);

/* A lane's runner never searches. That would keep the lane from asking for another turn, and so
 * hide its other tasks from the parent. */
static inline void crew_runner_start_searching(crew_runner *runner)
{
    if (runner->is_searching || runner->executor->host.parent)
        return;
    crew_add_searcher(runner->executor);
    runner->is_searching = true;
}

static inline void crew_runner_stop_searching(crew_runner *runner)
{
    if (!runner->is_searching)
        return;
    runner->is_searching = false;
    if (crew_remove_searcher(runner->executor))
        crew_wake_if_needed(runner->executor);
}

/* For a runner that has made a claim. It may start a thread, or call the program. */
static inline void crew_runner_wake_another(crew_runner *runner)
{
    if (runner->is_searching)
        crew_runner_stop_searching(runner);
    else if (crew_unlikely(crew_flags(runner->executor) & CREW_LACKS_THREADS))
        crew_wake_if_needed(runner->executor);
}

/* The runners of a thread that is on its way into a lane are *free* until it has claimed a task.
 * They are not searchers, but a waiter that would rather not help can count on them. */
static inline void crew_runner_set_free(crew_runner *runner, bool is_free)
{
    if (is_free != runner->is_free)
        crew_fetch_add(&runner->executor->free_runners, is_free ? 1 : UINT_MAX, seq_cst);
    runner->is_free = is_free;
}

/* For its owner, once it is closed. The owner then takes the second look. */
static inline void crew_runner_sign_off(crew_runner *runner)
{
    crew_runner_set_free(runner, false);
    if (runner->is_searching)
        crew_remove_searcher(runner->executor);
}

static inline bool crew_runner_is_forked(const crew_runner *runner)
{
    return runner->executor->handle.generation != crew_os_generation;
}

#endif
