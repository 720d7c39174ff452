#include "executor/sampling.h"

#include "executor/totals.h"
#include "os/text.h"
#include "task/scope.h"

CREW_THREAD_LOCAL uint32_t crew_sampling_dice;

/* A stamp is a time, with one more than the sample shift in its lowest bits, or else SIGHTING. */
enum { STAMP_SHIFT_MASK = 15, SIGHTING = STAMP_SHIFT_MASK };

crew_duration crew_time_of_stamp(crew_duration stamp)
{
    return stamp & ~(crew_duration)STAMP_SHIFT_MASK;
}

static unsigned weight_of_stamp(crew_duration stamp)
{
    unsigned bits = stamp & STAMP_SHIFT_MASK;
    return bits == 0 || bits == SIGHTING ? 0 : 1U << (bits - 1);
}

crew_duration crew_sample_stamp(unsigned shift)
{
    return crew_time_of_stamp(crew_os_now()) | (shift + 1);
}

crew_duration crew_sighting_stamp(void)
{
    return crew_os_now() | SIGHTING;
}

void crew_update_tracing(crew_executor *executor, crew_observer *observer)
{
    crew_mutex_lock(&executor->mutex);
    crew_set_flags(executor, CREW_TRACING, crew_observer_is_tracing(observer));
    crew_mutex_unlock(&executor->mutex);
}

/* It counts for the pool and for each named lane around the task. It takes no lock. */
static void add_sample(crew_executor *executor, crew_timed timed, crew_duration duration,
                       unsigned weight)
{
    if (weight == 0 || !(crew_flags(executor) & CREW_MEASURING))
        return;
    for (; executor; executor = crew_parent_of(executor)) {
        crew_samples *samples = crew_samples_of(executor);
        if (samples)
            crew_samples_add(samples, timed, crew_thread_number(), duration, weight);
    }
}

/* Returns how many tasks it stands for. */
static unsigned end_wait_at(crew_node *node, crew_duration now)
{
    unsigned weight = weight_of_stamp(node->queued_at);
    add_sample(crew_executor_of(node->host), CREW_QUEUE_WAIT,
               now - crew_time_of_stamp(node->queued_at), weight);
    node->queued_at = 0;
    return weight;
}

unsigned crew_end_timed_wait(crew_node *node)
{
    return end_wait_at(node, crew_os_now());
}

/* Whether this thread is in a task of the lane, or of one inside it. */
static bool is_in_task_of(const crew_host *lane)
{
    for (const crew_scope *scope = crew_innermost_scope; scope; scope = scope->outer)
        if (scope->node && crew_is_in_tree(scope->host, lane))
            return true;
    return false;
}

/* A lane's busy time leaves out a run that was part of another of its runs. */
void crew_add_run_time(crew_host *host, crew_duration duration, unsigned weight)
{
    crew_executor *executor = crew_executor_of(host);
    if (weight == 0 || !(crew_flags(executor) & CREW_MEASURING))
        return;
    add_sample(executor, CREW_RUN_TIME, duration, weight);
    for (; executor->host.parent; executor = crew_parent_of(executor))
        if (executor->totals && duration > 0 && !is_in_task_of(&executor->host))
            crew_fetch_add(&executor->totals->busy_time, (uint64_t)duration * weight, relaxed);
}

void crew_start_stopwatch(crew_stopwatch *watch, crew_node *node)
{
    crew_copy_fitting(watch->name, sizeof watch->name, node ? crew_node_name(node) : NULL);
    watch->start = crew_os_now();
    watch->weight = node ? end_wait_at(node, watch->start) : 0;
}

/* A lane's turn may be taken by a thread that stands in for a worker, which is not observed. */
void crew_stop_stopwatch(const crew_stopwatch *watch, crew_executor *executor,
                         crew_activity *activity)
{
    if (activity->observer != crew_head_of(executor)->totals->observer)
        return;
    crew_duration end = crew_os_now();
    crew_add_run_time(&executor->host, end - watch->start, watch->weight);
    if ((crew_flags(executor) & CREW_TRACING) &&
        !crew_observer_trace_run(activity, watch->name, watch->start, end))
        crew_update_tracing(executor, activity->observer);
}
