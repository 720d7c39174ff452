#include "executor/enqueue.h"

#include "executor/admission.h"
#include "executor/finally.h"
#include "executor/hanging.h"
#include "executor/review.h"
#include "executor/runner.h"
#include "task/end.h"

static crew_arrival arrival_of(const crew_node *node)
{
    return crew_node_has(node, CREW_NODE_PLACED) ? CREW_RETURNING
           : crew_node_is_backing_off(node)      ? CREW_RESUMING
                                                 : CREW_ACCEPTED;
}

/* A task that was helped has left a stale slot behind, and takes that over rather than have two. */
static crew_status reuse_stale_slot(crew_executor *executor, crew_node *node)
{
    crew_mutex_lock(&executor->mutex);
    bool is_refused = crew_refuses_accepted_tasks(executor);
    bool enters = arrival_of(node) == CREW_ACCEPTED;
    if (!is_refused) {
        executor->bound.granted += arrival_of(node) != CREW_RETURNING;
        crew_count_events(&executor->host, CREW_COUNT_PURGE | (enters ? CREW_COUNT_ENTER : 0));
        crew_pending_note_queued(node);
    }
    crew_mutex_unlock(&executor->mutex);
    return is_refused ? CREW_SHUT_DOWN : CREW_OK;
}

static crew_status push_slot(crew_push *push, crew_node *node)
{
    if (crew_node_has(node, CREW_HELD_BY_SLOT))
        return reuse_stale_slot(push->executor, node);
    crew_status status = crew_push_accepted(push, arrival_of(node));
    if (status == CREW_OK)
        crew_pending_note_queued(node);
    return status;
}

/* The entry leaves the pending list before it is pushed, so the mutex hides that from reviews. */
static crew_status push_entry(crew_push *push, crew_node *node)
{
    crew_executor *executor = push->executor;
    push->shard = crew_linked_shard(executor, node->traits.urgency);
    push->entry = &crew_as_long(node)->entry;
    crew_status status = CREW_SHUT_DOWN;
    crew_mutex_lock(&executor->mutex);
    if (!crew_refuses_accepted_tasks(executor)) {
        crew_pending_note_queued(node);
        status = crew_push_accepted_locked(push, arrival_of(node));
    }
    crew_mutex_unlock(&executor->mutex);
    return status;
}

/* Gets a block without the node's lock, and tries again. Returns CREW_INTERRUPTED if the task was
 * cancelled meanwhile. The caller must then release the executor, once the node is unlocked. */
CREW_OUT_OF_LINE static crew_status reserve_and_push(crew_push *push, crew_node *node)
{
    crew_phase phase = crew_node_phase(node);
    crew_status status = CREW_NO_MEMORY;
    crew_retain(push->executor);
    for (bool has_memory = true; has_memory && status == CREW_NO_MEMORY;) {
        crew_node_pin(node);
        crew_node_unlock(node);
        has_memory = crew_shard_reserve(push->shard);
        crew_node_lock(node);
        crew_node_unpin(node);
        if (crew_node_phase(node) != phase)
            return CREW_INTERRUPTED;
        if (phase == CREW_STARTED && crew_node_has(node, CREW_NODE_STOP))
            break;
        status = push_slot(push, node);
        if (status == CREW_NO_MEMORY && !has_memory && node->traits.shape != CREW_PLAIN)
            status = push_entry(push, node);
    }
    crew_release(push->executor); /* the node keeps it */
    return status;
}

/* What is left to do once the node is unlocked. */
typedef struct queued_task {
    crew_executor *executor;
    bool must_wake;
    crew_host *held_parent; /* or NULL: see CREW_COUNT_ENTER_ANCESTORS */
    bool may_hang_a_chain;
} queued_task;

static void announce_queued_task(void *arg)
{
    const queued_task *queued = arg;
    if (queued->must_wake)
        crew_wake_and_release(queued->executor);
    if (queued->may_hang_a_chain)
        crew_review_chains();
}

static void let_go_of_ancestors(void *queued)
{
    crew_count_events(((queued_task *)queued)->held_parent,
                      CREW_COUNT_SETTLE | CREW_COUNT_SETTLE_ANCESTORS);
}

/* A runner that has just ended a task, and has nothing else to do, would take its continuation from
 * the queue at once. So it keeps it, and no other thread is woken to race for it. */
static crew_runner *runner_that_would_take(const crew_executor *executor, const crew_node *node)
{
    crew_runner *runner = crew_innermost_runner();
    return node->traits.shape == CREW_CONTINUATION && runner && runner->executor == executor &&
                   !runner->is_for_a_wait && !runner->next &&
                   !crew_node_has(node, CREW_HELD_BY_SLOT) &&
                   crew_is_about_to_return_to(&runner->run) && !crew_sees_work(executor)
               ? runner
               : NULL;
}

/* The continuation takes back the place that the last task has freed. It does not enter, and that
 * task does not settle, which leaves the same balance. */
static crew_status hand_to_runner(crew_runner *runner, crew_node *node)
{
    runner->run.uncounted = 0;
    runner->next = node;
    crew_spin_lock(&runner->stripe->lock);
    crew_count(&runner->stripe->freed, UINT64_MAX);
    crew_spin_unlock(&runner->stripe->lock);
    crew_pending_note_queued(node);
    return CREW_OK;
}

bool crew_enqueue(crew_node *node, crew_duration due)
{
    crew_executor *executor = crew_executor_of(node->host);
    crew_push push = {executor, crew_own_shard(executor, node->traits.urgency),
                      .slot = crew_slot_of_node(node)};
    /* One shard keeps timers in the order that they were due, whichever thread fires them. */
    if (crew_node_phase(node) == CREW_SCHEDULED && node->traits.urgency == 1)
        push.shard = &executor->shards[CREW_FIRST_INDEXED_SHARD];

    crew_runner *runner = runner_that_would_take(executor, node);
    crew_status status = runner ? hand_to_runner(runner, node) : push_slot(&push, node);
    if (crew_unlikely(status == CREW_NO_MEMORY))
        status = reserve_and_push(&push, node);
    if (crew_unlikely(status == CREW_INTERRUPTED)) {
        crew_node_unlock(node);
        crew_release(executor);
        return true;
    }
    if (crew_unlikely(status != CREW_OK))
        return false;

    bool held_ancestors = crew_node_is_backing_off(node);
    if (held_ancestors)
        crew_backoff_of(node)->holds_ancestors = false;
    crew_mark_queued(node, crew_draw_sample(executor), held_ancestors ? CREW_FOREVER : due);
    queued_task queued = {executor, push.must_wake, held_ancestors ? executor->host.parent : NULL,
                          (node->listeners || crew_node_group(node)) &&
                              crew_depends_on_program(executor)};
    crew_node_unlock_changed(node);
    if (crew_unlikely(queued.held_parent))
        crew_try_finally(announce_queued_task, let_go_of_ancestors, &queued);
    else
        announce_queued_task(&queued);
    return true;
}
