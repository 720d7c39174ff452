#include "executor/idle.h"

void crew_wake_and_release(crew_executor *executor)
{
    crew_call_and_release(executor->kind->wake, executor);
}

bool crew_sees_work_in(const crew_executor *executor, uint64_t shards)
{
    crew_for_each_shard_in (shard, executor, crew_marked_shards(executor) & shards)
        if (crew_shard_has_work(shard))
            return !(crew_flags(executor) & CREW_HOLDS_TASKS);
    return false;
}

bool crew_has_work(crew_executor *executor)
{
    crew_for_each_shard_in (shard, executor, crew_marked_shards(executor)) {
        if (crew_shard_has_work(shard))
            return true;
        crew_spin_await_unlock(&shard->lock);
        if (crew_shard_has_work(shard))
            return true;
    }
    return false;
}

static size_t count_slots_in(crew_executor *executor, uint64_t shards)
{
    size_t count = 0;
    crew_for_each_shard_in (shard, executor, crew_marked_shards(executor) & shards)
        count += crew_shard_count_tasks(executor, shard, NULL);
    return count;
}

size_t crew_count_slots(crew_executor *executor)
{
    return count_slots_in(executor, UINT64_MAX);
}

/* Counting clears the marks of empty shards, so those that stay are for tasks or for a transit. */
int crew_top_urgency(crew_executor *executor)
{
    for (uint64_t marked; (marked = crew_marked_shards(executor));) {
        unsigned urgency = crew_top_urgency_among(marked);
        if (count_slots_in(executor, crew_shards_of(urgency)) > 0 ||
            (crew_marked_shards(executor) & crew_shards_of(urgency)))
            return (int)urgency;
    }
    return -1;
}

void crew_wake_if_needed(crew_executor *executor)
{
    if (crew_needs_runner(executor))
        executor->kind->wake(executor);
}

void crew_set_wakeable(crew_executor *executor, bool is_wakeable)
{
    is_wakeable = is_wakeable && !(crew_flags(executor) & (CREW_HOLDS_TASKS | CREW_FINISHING));
    bool was_wakeable = !(crew_load(&executor->idle_state, relaxed) & CREW_NOBODY_TO_WAKE);
    if (is_wakeable && !was_wakeable)
        crew_fetch_sub(&executor->idle_state, CREW_NOBODY_TO_WAKE, seq_cst);
    if (was_wakeable && !is_wakeable)
        crew_fetch_add(&executor->idle_state, CREW_NOBODY_TO_WAKE, seq_cst);
}

/* A runner takes a slot before it stops searching, and only then starts the task. So if nobody
 * searches and the queue is empty, the task is in a runner's hands. The mutex keeps a new worker
 * from passing between its hook and its search unseen. */
static bool lacks_free_runner(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    bool lacks = crew_load(&executor->idle_state, seq_cst) == CREW_NOBODY_TO_WAKE &&
                 crew_load(&executor->free_runners, seq_cst) == 0 &&
                 !(crew_flags(executor) & (CREW_WITHHOLDS | CREW_PREPARES)) &&
                 crew_has_work(executor);
    crew_mutex_unlock(&executor->mutex);
    return lacks;
}

/* What waits in an ancestor may be only a request that has turned out not to be needed. */
bool crew_has_free_thread(const crew_host *host)
{
    for (crew_executor *executor = crew_executor_of(host);; executor = crew_parent_of(executor)) {
        if ((crew_flags(executor) & (CREW_PAUSED | CREW_LACKS_THREADS)) ||
            (lacks_free_runner(executor) && crew_has_work(crew_executor_of(host))))
            return false;
        if (!executor->host.parent)
            return executor->kind->has_own_threads;
    }
}
