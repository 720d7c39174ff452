#include "task/run.h"

#include "os/deadline.h"
#include "task/end.h"
#include "task/group.h"
#include "task/new_node.h"
#include "task/ordering.h"
#include "task/pending.h"
#include "task/stop.h"

/* Call it once no other thread can reach the frame through the node. */
static void reset_frame(crew_run *run)
{
    run->scope.node = NULL;
    run->touched = run->learned = run->is_last = false;
    run->limit_at = 0;
    run->outcome = (crew_outcome){0};
    crew_store(&run->signal, 0, relaxed);
}

void crew_run_open(crew_run *run, crew_role role, crew_host *host)
{
    crew_scope_enter(&run->scope, role, host, NULL);
    run->stage = CREW_BETWEEN_RUNS;
    run->uncounted = run->declared_blocks = 0;
    run->absorbs_cancel = run->may_block = false;
    run->wake = NULL;
    atomic_init(&run->stop_hooks, NULL);
    run->origin = NULL;
    reset_frame(run);
}

void crew_run_open_piece(crew_run *run, crew_run *task)
{
    crew_run_open(run, task ? CREW_IN_RUN : CREW_IN_CALLBACK, task ? task->scope.host : NULL);
    if (!task)
        return;
    run->scope.node = task->scope.node;
    run->origin = task->origin ? task->origin : task;
    run->stage = CREW_IN_TASK;
}

bool crew_run_close_piece(crew_run *run)
{
    crew_run_stop_listening(run);
    crew_scope_leave(&run->scope);
    return run->learned;
}

/* Returns false if the task has waited too long to start. */
static bool start_clock(crew_run *run, crew_node *node)
{
    const crew_times *times = crew_times_of(node);
    bool may_expire = crew_node_has(node, CREW_NODE_ARMED);
    if (may_expire || times->time_limit > 0) {
        crew_duration now = crew_host_now(node->host);
        if (may_expire && now >= times->entry.deadline)
            return false;
        crew_node_disarm(node);
        if (times->time_limit > 0)
            run->limit_at = crew_after(now, times->time_limit);
    }
    if (node->traits.shape == CREW_SERIES)
        crew_as_series(node)->runs++;
    return true;
}

static inline void attach_to_frame(crew_run *run, crew_node *node)
{
    run->scope.node = node;
    node->scope = &run->scope;
    crew_node_set_phase(node, CREW_STARTED);
}

/* Takes a locked node that is waiting, and unlocks it. Returns false if it ended instead. */
static inline bool start_run(crew_run *run, crew_node *node)
{
    if (crew_node_has(node, CREW_NODE_STOP) || crew_is_in_cancelled_group(node)) {
        crew_end_cancelled(node, CREW_OK);
        return false;
    }
    if (node->traits.has_times && !start_clock(run, node)) {
        crew_end(node, (crew_outcome){.ending = CREW_TASK_EXPIRED});
        return false;
    }
    crew_order_run_after_submit(node);
    attach_to_frame(run, node);
    crew_node_unlock(node);
    return true;
}

static inline void call_task(crew_run *run, const crew_node *node)
{
    const crew_hooks *hooks = &node->host->family->hooks;
    if (hooks->before_task) {
        run->stage = CREW_BEFORE_TASK;
        crew_task task = crew_node_describe(node);
        hooks->before_task(hooks->context, &task);
    }
    crew_run_call(run, node);
    /* A pthread_cancel that came too late for the task must not cut short what follows it: its
     * callbacks, or a continuation that is run on the spot. */
    if (run->absorbs_cancel)
        crew_os_test_cancel();
}

static crew_ending judge_run(crew_run *run)
{
    const crew_node *node = run->scope.node;
    if (run->outcome.code != 0)
        return crew_run_is_asked_to_stop(run) ? CREW_TASK_CANCELLED : CREW_TASK_FAILED;
    return run->learned && !node->traits.is_call ? CREW_TASK_CANCELLED : CREW_TASK_SUCCEEDED;
}

static bool went_wrong(const crew_run *run)
{
    return run->outcome.ending == CREW_TASK_FAILED || run->outcome.ending == CREW_TASK_DIED;
}

static inline void report_run(crew_run *run)
{
    crew_node *node = run->scope.node;
    bool died = run->stage != CREW_RETURNED;
    if (run->touched) {
        run->stage = CREW_STOPS_LISTENING;
        crew_run_stop_listening(run);
    }
    run->stage = CREW_AFTER_TASK;
    run->outcome.ending = died ? CREW_TASK_DIED : judge_run(run);
    if (went_wrong(run))
        crew_fetch_add(&node->host->failed_runs, 1, relaxed);
    const crew_hooks *hooks = &node->host->family->hooks;
    if (hooks->after_task) {
        crew_task task = crew_node_describe(node);
        hooks->after_task(hooks->context, &task, &run->outcome);
    }
}

/* A death first spends the host's reruns, which leaves the task's own retries for failures. */
static bool spend_a_retry(crew_run *run, crew_node *node)
{
    if (!node->traits.has_extras || run->is_last || crew_run_is_asked_to_stop(run) ||
        crew_is_in_cancelled_group(node))
        return false;
    crew_extras *extras = crew_extras_of(node);
    uint16_t reruns = node->host->family->reruns_after_death;
    if (run->outcome.ending == CREW_TASK_DIED && extras->reruns_used < reruns) {
        if (reruns != UINT16_MAX)
            extras->reruns_used++;
        return true;
    }
    if (extras->retries_used == extras->retries)
        return false;
    extras->retries_used++;
    return true;
}

/* These three take a locked node, and unlock it if they return true. */

static bool queue_retry(crew_run *run, crew_node *node)
{
    /* A task that ran on its submitter enters again when it gets a place. */
    run->uncounted = crew_node_has(node, CREW_NODE_PLACED) ? 0 : CREW_COUNT_SETTLE;
    if (node->host->ops->enqueue(node, CREW_FOREVER))
        return true;
    run->uncounted = 0;
    return false;
}

static bool back_off(crew_node *node)
{
    bool waits = crew_schedule_retry(node);
    if (waits)
        crew_node_unlock(node);
    return waits;
}

/* If it returns false, the run's outcome is the series' own. */
static bool repeat_series(crew_run *run, crew_node *node)
{
    crew_ending ending = run->outcome.ending;
    if (ending == CREW_TASK_DIED)
        return false;
    bool cancelled = crew_node_has(node, CREW_NODE_STOP);
    if (!cancelled &&
        (run->is_last || (ending == CREW_TASK_FAILED && node->traits.stop_on_failure)))
        return false;
    if (cancelled || !crew_schedule_next_run(node)) {
        run->outcome.ending = CREW_TASK_CANCELLED;
        return false;
    }
    crew_count_events(node->host, CREW_COUNT_FREE);
    crew_node_change(node, CREW_NODE_PLACED | CREW_NODE_ENTERED, 0);
    if (node->traits.has_extras)
        crew_extras_of(node)->retries_used = crew_extras_of(node)->reruns_used = 0;
    if (node->traits.has_backoff)
        crew_backoff_of(node)->next = crew_backoff_of(node)->first;
    run->uncounted = CREW_COUNT_SETTLE;
    crew_node_unlock(node);
    return true;
}

/* Returns true, with the node locked, if it is to run again on this frame. */
static inline bool follow_up_run(crew_run *run, bool is_dying)
{
    crew_node *node = run->scope.node;
    run->stage = CREW_BETWEEN_RUNS;
    crew_order_task_before_waits(node);
    crew_node_lock(node);
    run->scope.node = NULL;                  /* it may be freed during the calls that follow */
    crew_node_set_phase(node, CREW_STARTED); /* crew_run_post leaves that out */
    if (node->traits.has_times)
        crew_node_disarm(node);
    bool waits_again = false;
    if (crew_unlikely(went_wrong(run)) && spend_a_retry(run, node)) {
        /* A retry goes to the back of the queue, unless this thread is waiting for the task. */
        bool backs_off = node->traits.has_backoff;
        waits_again = backs_off
                          ? back_off(node)
                          : (run->scope.role == CREW_SERVING || is_dying) && queue_retry(run, node);
        if (!waits_again && !backs_off && !is_dying && !crew_run_is_asked_to_stop(run)) {
            reset_frame(run);
            return true;
        }
    }
    if (!waits_again && !(node->traits.shape == CREW_SERIES && repeat_series(run, node))) {
        run->uncounted = CREW_COUNT_SETTLE;
        crew_end(node, run->outcome);
    }
    reset_frame(run);
    return false;
}

void crew_run_conclude(crew_run *run)
{
    report_run(run);
    follow_up_run(run, false);
}

void crew_run_node(crew_run *run, crew_node *node)
{
    while (start_run(run, node)) {
        call_task(run, node);
        report_run(run);
        if (!follow_up_run(run, false))
            return;
        crew_node_set_phase(node, CREW_ENDING); /* so that crew_end sees no run in progress */
    }
}

/* A posted task that dies needs a real node if it is to wait for a rerun. */
static void keep_posted_task(crew_run *run)
{
    crew_node *copy = crew_node_persist(run->scope.node);
    if (!copy)
        return;
    attach_to_frame(run, copy);
    crew_node_unlock(copy);
}

void crew_run_close(crew_run *run)
{
    if (crew_unlikely(run->stage != CREW_BETWEEN_RUNS)) {
        crew_innermost_scope = &run->scope;
        if (run->stage != CREW_AFTER_TASK) {
            crew_run_stop_listening(run); /* a wake function may be looking at the node */
            if (run->scope.node->traits.shape == CREW_TRANSIENT &&
                run->scope.host->family->reruns_after_death)
                keep_posted_task(run);
            report_run(run);
        }
        follow_up_run(run, true);
    }
    crew_scope_leave(&run->scope);
}

typedef struct nested_run {
    crew_run run;
    crew_node *node;
    unsigned weight;     /* as a sample; 0 if it is not timed */
    crew_duration start; /* if it is */
} nested_run;

static void perform_nested_run(void *arg)
{
    nested_run *nested = arg;
    crew_run_node(&nested->run, nested->node);
}

/* Settling may call the program, and this is called again if that ends a dying thread. */
static void close_nested_run(void *arg)
{
    nested_run *nested = arg;
    crew_run_close(&nested->run);
    unsigned events = nested->run.uncounted;
    if (!events)
        return;
    nested->run.uncounted = 0;
    crew_host *host = nested->run.scope.host;
    if (crew_unlikely(nested->weight > 0))
        host->ops->add_run_time(host, crew_os_now() - nested->start, nested->weight);
    crew_count_events(host, events);
}

void crew_run_here(crew_node *node)
{
    unsigned weight = crew_node_end_wait(node);
    if (crew_load(&node->host->stopping, relaxed)) {
        crew_end_cancelled(node, CREW_OK);
        return;
    }
    if (crew_node_phase(node) == CREW_QUEUED && crew_node_has(node, CREW_HELD_BY_SLOT)) {
        crew_count_events(node->host, CREW_COUNT_STALE);
        crew_node_set_phase(node, CREW_ENDING); /* or crew_end would count the slot again */
    }
    nested_run nested;
    nested.node = node;
    nested.weight = weight;
    nested.start = crew_unlikely(weight > 0) ? crew_os_now() : 0;
    crew_run_open(&nested.run, CREW_IN_RUN, node->host);
    crew_os_guard(perform_nested_run, close_nested_run, &nested);
    close_nested_run(&nested);
}

void crew_set_result(void *value)
{
    crew_run *run = crew_current_run();
    if (run) {
        run->touched = true;
        run->outcome.value = value;
    }
}

void crew_stop_repeating(void)
{
    crew_run *run = crew_current_run();
    if (run)
        run->touched = run->is_last = true;
}
