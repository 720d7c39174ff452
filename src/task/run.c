#include "task/run.h"

#include "task/stop.h"

/* Call it once no other thread can reach the frame through the node. */
static void reset_frame(crew_run *run)
{
    run->scope.node = NULL;
    run->touched = run->learned = run->ends_series = false;
    run->outcome = (crew_outcome){0};
    crew_store(&run->signal, 0, relaxed);
}

void crew_run_open(crew_run *run, crew_host *host, bool serves)
{
    crew_scope_enter(&run->scope, host, NULL);
    run->scope.is_run = true;
    run->scope.serves = serves;
    run->stage = CREW_BETWEEN_RUNS;
    run->owes_settling = run->listening = false;
    run->wake = NULL;
    run->ending.next = CREW_NO_STEP;
    reset_frame(run);
}

/* Takes a locked node, and unlocks it. Returns false if it was dropped instead. */
CREW_IN_LINE bool start_run(crew_run *run, crew_node *node)
{
    if (crew_node_is_timed(node) && !node->host->ops->start_clock(node)) {
        crew_drop(node, CREW_TASK_EXPIRED, 0);
        return false;
    }
    run->scope.node = node;
    node->current_run = run;
    crew_node_set_phase(node, CREW_STARTED);
    crew_node_unlock(node);
    return true;
}

static inline void call_task(crew_run *run)
{
    crew_node *node = run->scope.node;
    const crew_hooks *hooks = node->host->hooks;
    if (hooks->before_task) {
        run->stage = CREW_BEFORE_TASK;
        crew_task task = crew_node_describe(node);
        hooks->before_task(hooks->context, &task);
    }
    run->stage = CREW_IN_TASK;
    if (node->traits.is_call)
        run->outcome.code = node->call(node->arg);
    else
        node->run(node->arg);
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

static inline void report_run(crew_run *run, bool died)
{
    crew_node *node = run->scope.node;
    run->stage = CREW_AFTER_TASK;
    if (run->touched)
        crew_run_stop_listening(run);
    run->outcome.ending = died ? CREW_TASK_DIED : judge_run(run);
    if (went_wrong(run))
        crew_fetch_add(&node->host->failed_runs, 1, relaxed);
    const crew_hooks *hooks = node->host->hooks;
    if (hooks->after_task) {
        crew_task task = crew_node_describe(node);
        hooks->after_task(hooks->context, &task, &run->outcome);
    }
}

/* A death spends the host's allowance first, which leaves the task's own for failures. */
static bool spend_a_retry(crew_node *node, crew_ending ending)
{
    uint16_t reruns = node->host->reruns_after_death;
    if (ending == CREW_TASK_DIED && node->reruns_used < reruns) {
        if (reruns != UINT16_MAX)
            node->reruns_used++;
        return true;
    }
    if (!node->traits.has_extras ||
        crew_extras_of(node)->retries_used == crew_extras_of(node)->retries)
        return false;
    crew_extras_of(node)->retries_used++;
    return true;
}

/* Takes a locked node, and unlocks it if it returns true. */
static bool queue_retry(crew_run *run, crew_node *node)
{
    bool must_summon = false;
    bool was_placed = crew_node_has(node, CREW_NODE_PLACED);
    if (node->host->ops->enqueue(node, &must_summon) != CREW_OK)
        return false;
    run->owes_settling = !was_placed; /* a task that ran on its submitter has entered again */
    reset_frame(run);
    crew_node_unlock_queued(node, must_summon);
    return true;
}

/* Takes a locked series, and unlocks it if it returns true. Else the outcome is the series' own. */
static bool schedule_next_run(crew_run *run, crew_node *node)
{
    crew_ending ending = run->outcome.ending;
    if (ending == CREW_TASK_DIED)
        return false;
    bool cancelled = crew_node_has(node, CREW_NODE_STOP);
    if (!cancelled &&
        (run->ends_series || (ending == CREW_TASK_FAILED && node->traits.stop_on_failure)))
        return false;
    if (cancelled || !node->host->ops->repeat(node)) {
        run->outcome.ending = CREW_TASK_CANCELLED;
        return false;
    }
    crew_tally(node->host, CREW_TALLY_FREE);
    crew_node_change(node, CREW_NODE_PLACED | CREW_NODE_ENTERED, 0);
    node->reruns_used = 0;
    if (node->traits.has_extras)
        crew_extras_of(node)->retries_used = 0;
    reset_frame(run);
    run->owes_settling = true;
    crew_node_unlock(node);
    return true;
}

typedef enum next_step { TASK_ENDS, TASK_WAITS, TASK_RUNS_AGAIN } next_step;

/* The node comes back locked only with TASK_RUNS_AGAIN. */
CREW_OUT_OF_LINE static next_step choose_next_step(crew_run *run, bool dying)
{
    crew_node *node = run->scope.node;
    crew_node_lock(node);
    if (crew_node_has(node, CREW_NODE_ARMED))
        node->host->ops->stop_clock(node);
    if (went_wrong(run) && !run->ends_series && !crew_run_is_asked_to_stop(run) &&
        spend_a_retry(node, run->outcome.ending)) {
        /* Retries take their turn, unless someone on this thread is waiting for the task. */
        if ((run->scope.serves || dying) && queue_retry(run, node))
            return TASK_WAITS;
        if (!dying)
            return TASK_RUNS_AGAIN;
    }
    if (node->traits.shape == CREW_SERIES && schedule_next_run(run, node))
        return TASK_WAITS;
    if (crew_node_is_timed(node))
        node->host->ops->withdraw(node);
    crew_node_unlock(node);
    return TASK_ENDS;
}

/* A posted task that dies needs a real node if it is to wait for a rerun. */
static void keep_posted_task(crew_run *run)
{
    crew_node *copy = crew_node_persist(run->scope.node);
    if (copy)
        start_run(run, copy);
}

/* Returns true if the node has been started again on this frame. */
static inline bool follow_up_run(crew_run *run, bool dying)
{
    crew_node *node = run->scope.node;
    run->stage = CREW_BETWEEN_RUNS;
    next_step next = TASK_ENDS;
    if (crew_node_has(node, CREW_NODE_ARMED | CREW_NODE_LISTED) ||
        (went_wrong(run) && node->traits.shape != CREW_TRANSIENT))
        next = choose_next_step(run, dying);
    if (next == TASK_RUNS_AGAIN) {
        reset_frame(run);
        return start_run(run, node);
    }
    if (next == TASK_ENDS) {
        run->owes_settling = true;
        run->scope.node = NULL;
        crew_end(&run->ending, node, &run->outcome);
        reset_frame(run);
    }
    return false;
}

void crew_run_conclude(crew_run *run)
{
    report_run(run, false);
    follow_up_run(run, false);
}

void crew_run_node(crew_run *run, crew_node *node)
{
    for (bool started = start_run(run, node); started; started = follow_up_run(run, false)) {
        call_task(run);
        report_run(run, false);
    }
}

void crew_run_close(crew_run *run)
{
    if (crew_unlikely(run->stage != CREW_BETWEEN_RUNS)) {
        crew_innermost_scope = &run->scope;
        if (run->stage != CREW_AFTER_TASK) {
            crew_run_stop_listening(run); /* a wake function may be looking at the node */
            if (run->scope.node->traits.shape == CREW_TRANSIENT &&
                run->scope.host->reruns_after_death)
                keep_posted_task(run);
            report_run(run, true);
        }
        follow_up_run(run, true);
    }
    crew_end_rescue(&run->ending);
    crew_scope_leave(&run->scope);
}

typedef struct nested_run {
    crew_run run;
    crew_node *node;
} nested_run;

static void perform_nested_run(void *arg)
{
    nested_run *nested = arg;
    crew_run_node(&nested->run, nested->node);
}

static void close_nested_run(void *arg)
{
    crew_run *run = &((nested_run *)arg)->run;
    crew_run_close(run);
    if (run->owes_settling)
        crew_tally(run->scope.host, CREW_TALLY_SETTLE);
}

void crew_run_here(crew_node *node)
{
    if (crew_load(&node->host->stopping, relaxed)) {
        crew_drop(node, CREW_TASK_CANCELLED, 0);
        return;
    }
    if (crew_node_phase(node) == CREW_QUEUED) {
        crew_tally(node->host, CREW_TALLY_STALE);
        crew_node_set_phase(node, CREW_STARTED);
    }
    nested_run nested;
    nested.node = node;
    crew_run_open(&nested.run, node->host, false);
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
    if (run && run->scope.node->traits.shape == CREW_SERIES)
        run->ends_series = true;
}
