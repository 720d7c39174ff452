/* A runner takes tasks from an engine's queue and runs them, on the calling thread. */
#ifndef CREW_POOL_RUNNER_H
#define CREW_POOL_RUNNER_H

#include "observe/activity.h"
#include "pool/coverage.h"
#include "pool/pace.h"
#include "task/run.h"
#include "timer/timed.h"

enum { CREW_PREFETCH_DISTANCE = 16 };

typedef struct crew_runner {
    crew_run run;
    crew_engine *engine;
    crew_shard *home, *own_home; /* the same, but for CREW_ONE_HOME */
    unsigned owed;    /* events of the last task, to be tallied under the next lock that it takes */
    bool searching;   /* it counts as a searcher until it finds a task */
    bool away;        /* its last take was not of a task of normal priority */
    bool may_pause;   /* its owner calls crew_runner_await_stream when it runs dry */
    bool stood_back;  /* it ran dry by leaving a task to a runner that is about to take it */
    bool is_draining; /* it goes from task to task without returning to its owner */
    crew_node *successor; /* locked: see crew_runner_run_next */
    crew_pace pace;
    unsigned next_victim;
    const crew_slot *latest_slot; /* only ever prefetched */
    const crew_shard *awaited; /* an inbox to lock without a look, which would cost its submitter */
    struct crew_runner *outer;
    crew_activity *activity; /* that of the thread's outermost runner */
    crew_activity own_activity;
    crew_node posted; /* stands in for the posted task that is running */
} crew_runner;

extern CREW_THREAD_LOCAL crew_runner *crew_innermost_runner;
extern CREW_THREAD_LOCAL unsigned crew_own_inbox; /* 0 until crew_assign_inbox */

void crew_assign_inbox(void);

/* Where the calling thread pushes, or NULL if it has yet to be given an inbox. */
static inline crew_shard *crew_known_shard(const crew_engine *engine)
{
    if (crew_unlikely(crew_load(&engine->flags, relaxed) & CREW_ORDERED))
        return crew_first_inbox(engine);
    const crew_runner *runner = crew_innermost_runner;
    if (runner && runner->engine == engine)
        return runner->home;
    unsigned inbox = crew_own_inbox;
    return crew_likely(inbox) ? crew_first_inbox(engine) + (inbox & (engine->inboxes - 1U)) : NULL;
}

static inline crew_shard *crew_own_shard(const crew_engine *engine)
{
    crew_shard *shard;
    while (crew_unlikely(!(shard = crew_known_shard(engine))))
        crew_assign_inbox();
    return shard;
}

/* Call crew_runner_close on the same thread, also as the rescue if a task ends that thread. */
void crew_runner_open(crew_runner *runner, crew_engine *engine, crew_shard *home, bool searching);
void crew_runner_close(crew_runner *runner);

/* Runs one task. Returns false if there was none to take. */
bool crew_runner_step(crew_runner *runner);

/* Runs tasks until there is none to take. */
void crew_runner_drain(crew_runner *runner);

/* For a follower: has this thread run a locked continuation next, in place of queueing it and
 * taking it back. It succeeds only as the last step in ending a runner's task, and only if no other
 * task would have gone first. The node stays locked. */
bool crew_runner_run_next(crew_node *node);

/* Takes a task from any shard, by priority. Returns false if it found none, or is standing back. */
bool crew_runner_search(crew_runner *runner, crew_slot *slot);

/* For a runner that has run dry. Returns whether more tasks seem to be on their way, and gives them
 * time to gather if it can spare the CPU. */
bool crew_runner_await_stream(crew_runner *runner, bool can_spare_cpu);

/* The nodes that are coming up are in their submitter's cache, and are probably `like` this one. */
static inline void crew_prefetch_queued_node(const crew_shard *home, unsigned distance,
                                             const crew_node *like)
{
    const crew_slot *later = crew_fifo_peek(&home->fifo, distance);
    if (later && crew_slot_is_node(*later))
        crew_node_prefetch((uintptr_t)later->arg, like->traits.has_extras,
                           crew_node_is_timed(like) ? sizeof(crew_timed) : sizeof *like);
}

static inline void crew_runner_start_searching(crew_runner *runner)
{
    if (!runner->searching)
        crew_start_searching(runner->engine);
    runner->searching = runner->away = true;
}

static inline void crew_runner_stop_searching(crew_runner *runner)
{
    if (!runner->searching)
        return;
    runner->searching = false;
    crew_stop_searching(runner->engine);
}

static inline bool crew_runner_is_forked(const crew_runner *runner)
{
    return runner->engine->handle.generation != crew_os_generation;
}

#endif
