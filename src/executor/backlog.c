#include "executor/backlog.h"

#include "executor/admission.h"
#include "task/end.h"

/* Takes the oldest task of one of these shards, from the lowest priority that has any. */
static bool claim_least_urgent(crew_executor *executor, uint64_t shards, crew_claim *claim,
                               unsigned *urgency)
{
    for (*urgency = 0; *urgency < CREW_URGENCIES; ++*urgency) {
        uint64_t candidates = crew_marked_shards(executor) & shards & crew_shards_of(*urgency);
        crew_for_each_shard_in (shard, executor, candidates)
            if (crew_shard_claim(executor, shard, claim))
                return true;
    }
    return false;
}

/* Returns the task locked, or NULL for a stale slot. */
static crew_node *lock_claimed_task(crew_executor *executor, crew_slot slot, unsigned urgency,
                                    crew_node *post)
{
    crew_node *node = crew_node_in(slot);
    if (!node) {
        crew_node_for_post(post, &executor->host, slot.run, slot.arg, urgency);
        crew_node_lock(post);
        return post;
    }
    if (crew_claim_node(node))
        return node;
    crew_count_events(&executor->host, CREW_COUNT_PURGE);
    return NULL;
}

/* A series would lose all its runs to come, and not just the one that is queued. It moves to the
 * linked shard, where no later eviction has to pass over it again. Unlocks it. */
static void spare_series(crew_executor *executor, crew_node *node)
{
    crew_push push = {executor, crew_linked_shard(executor, node->traits.urgency),
                      .entry = &crew_as_long(node)->entry};
    if (crew_push_accepted(&push, CREW_RETURNING) != CREW_OK) {
        crew_end_cancelled(node, CREW_OK);
        return;
    }
    crew_node_change(node, 0, CREW_HELD_BY_SLOT);
    crew_node_unlock(node);
    if (push.must_wake)
        crew_wake_and_release(executor);
}

crew_node *crew_evict_oldest(crew_executor *executor, crew_node *post)
{
    uint64_t unlinked = UINT64_MAX;
    for (unsigned urgency = 0; urgency < CREW_URGENCIES; urgency++)
        unlinked &= ~(UINT64_C(1) << crew_linked_shard_number(urgency));
    crew_claim claim = {0};
    for (unsigned urgency; claim_least_urgent(executor, unlinked, &claim, &urgency);) {
        crew_node *victim = lock_claimed_task(executor, claim.slot, urgency, post);
        if (victim && victim->traits.shape != CREW_SERIES)
            return victim;
        if (victim)
            spare_series(executor, victim);
    }
    return NULL;
}

bool crew_cancel_oldest(crew_host *host, crew_status reason)
{
    crew_executor *top = crew_executor_of(host);
    crew_retain(top);
    for (crew_executor *each = top; each; each = crew_next_in_tree(top, each)) {
        crew_node post;
        crew_node *oldest = crew_evict_oldest(each, &post);
        if (oldest) {
            crew_release(each); /* the task keeps it */
            crew_end_cancelled(oldest, reason);
            return true;
        }
    }
    return false;
}

typedef struct dropped_task {
    crew_executor *executor;
    crew_internal_task *task;
    crew_status reason;
    unsigned events;
} dropped_task;

static void tell_dropped_task(void *arg)
{
    dropped_task *dropped = arg;
    crew_innermost_scope->cancels_backlog = crew_innermost_scope->is_work = true;
    dropped->task->run(dropped->task, dropped->reason);
}

static void count_dropped_task(void *arg)
{
    dropped_task *dropped = arg;
    crew_count_events(&dropped->executor->host, dropped->events);
}

typedef struct backlog_cancel {
    crew_executor *executor;
    crew_status reason;
} backlog_cancel;

/* Also the rescue if a callback ends the thread. */
static void cancel_remaining_backlog(void *arg)
{
    crew_executor *executor = ((backlog_cancel *)arg)->executor;
    crew_status reason = ((backlog_cancel *)arg)->reason;
    for (;;) {
        crew_claim claim = {0};
        unsigned urgency = 0;
        crew_mutex_lock(&executor->mutex);
        if (crew_flags(executor) & CREW_HALTED)
            reason = CREW_SHUT_DOWN;
        bool is_found = (reason == CREW_SHUT_DOWN || executor->life.has_no_runner) &&
                        claim_least_urgent(executor, UINT64_MAX, &claim, &urgency);
        crew_mutex_unlock(&executor->mutex);
        if (!is_found)
            return;
        crew_node post;
        crew_node *node;
        if (claim.internal) {
            dropped_task dropped = {executor, claim.internal, reason,
                                    crew_events_after(claim.internal)};
            crew_call_out(&executor->host, tell_dropped_task, count_dropped_task, &dropped);
        } else if ((node = lock_claimed_task(executor, claim.slot, urgency, &post))) {
            crew_end_cancelled(node, reason == CREW_SHUT_DOWN ? CREW_OK : reason);
        }
    }
}

bool crew_is_cancelling_backlog(const crew_executor *executor)
{
    const crew_scope *scope = crew_innermost_scope;
    while (scope && scope->cancels_backlog && scope->host != &executor->host)
        scope = scope->outer;
    return scope && scope->cancels_backlog;
}

void crew_cancel_backlog(crew_executor *executor, crew_status reason)
{
    if (crew_is_cancelling_backlog(executor))
        return;
    /* A push that has missed CREW_HALTED may have yet to mark its shard. */
    crew_for_each_shard (shard, executor)
        crew_spin_await_unlock(&shard->lock);
    backlog_cancel all = {executor, reason};
    crew_os_guard(cancel_remaining_backlog, cancel_remaining_backlog, &all);
}
