#include "executor/lifecycle.h"

#include "executor/admission.h"
#include "executor/backlog.h"
#include "executor/review.h"
#include "task/due.h"
#include "task/ordering.h"
#include "task/pending.h"

/* Two walks of the tree. Each executor here is retained, or NULL once that walk is over. */
typedef struct executor_stop {
    crew_executor *top;
    crew_executor *to_wake, *to_empty;
    uint32_t flags;
} executor_stop;

static unsigned pending_rules_for(uint32_t flags)
{
    return CREW_RULE_END_TIMERS | (flags & CREW_CLOSING ? CREW_RULE_END_SURVIVORS : 0) |
           (flags & CREW_SHUT ? CREW_RULE_REFUSE : 0) |
           (flags & CREW_HALTED ? CREW_RULE_END_ALL : 0);
}

/* Needs the mutex. */
static void change_pause(crew_executor *executor, bool is_paused)
{
    if (!is_paused && (crew_flags(executor) & CREW_PAUSED))
        crew_happens_before(crew_resumption_key(&executor->host));
    crew_set_flags(executor, CREW_PAUSED, is_paused);
}

static void enter_stopping_state(crew_executor *executor, uint32_t flags)
{
    crew_state state = flags & CREW_HALTED ? CREW_STOPPING
                       : flags & CREW_SHUT ? CREW_DRAINING
                                           : CREW_RUNNING;
    /* The pending list refuses first: a review takes an empty one after shutdown to stay empty. */
    crew_pending_add_rules(&executor->host, pending_rules_for(flags));
    crew_mutex_lock(&executor->mutex);
    crew_happens_before(&executor->host);
    crew_happens_before(&executor->life.state); /* for thread_stop */
    executor->life.state = crew_max(executor->life.state, state);
    crew_set_flags(executor, flags, true);
    if (flags & CREW_CLOSING)
        change_pause(executor, false);
    crew_update_watched(executor);
    crew_revoke_credit(executor);
    crew_word *parked = crew_waiters_signal_all(&executor->bound.waiters);
    executor->kind->on_state_change(executor);
    crew_mutex_unlock(&executor->mutex);
    crew_unpark(parked);
}

static void mark_tree(void *arg, crew_stop_hook **hooks)
{
    const executor_stop *stop = arg;
    for (crew_executor *each = stop->top; each; each = crew_next_in_tree(stop->top, each)) {
        if (stop->flags & CREW_HALTED)
            crew_mark_stopping(&each->host, hooks);
        crew_store(&each->host.awaits_emptying, true, relaxed);
        crew_announce_condemned(&each->host);
    }
}

static void wake_tree(void *arg)
{
    executor_stop *stop = arg;
    for (; stop->to_wake; stop->to_wake = crew_next_in_tree(stop->top, stop->to_wake))
        if (crew_load(&stop->to_wake->host.stopping, relaxed))
            crew_stop_all_runs(&stop->to_wake->host);
}

static void end_what_stopping_condemns(crew_executor *executor)
{
    crew_store(&executor->host.awaits_emptying, false, relaxed);
    crew_enforce_pending_rules(&executor->host);
    if (crew_flags(executor) & CREW_HALTED)
        crew_cancel_backlog(executor, CREW_SHUT_DOWN);
    executor->kind->wake(executor);
    crew_review(executor);
}

static void empty_tree(void *arg)
{
    executor_stop *stop = arg;
    for (; stop->to_empty; stop->to_empty = crew_next_in_tree(stop->top, stop->to_empty))
        end_what_stopping_condemns(stop->to_empty);
}

/* The last step may let another thread destroy the executor, but each lane keeps its ancestors. */
void crew_stop_tree(crew_executor *top, uint32_t flags)
{
    static const crew_stop_ops ops = {mark_tree, wake_tree, .end = empty_tree};
    crew_fetch_add(&top->references, 4, relaxed); /* one for each walk */
    for (crew_executor *each = top; each; each = crew_next_in_tree(top, each))
        enter_stopping_state(each, flags);
    crew_call_stop_hooks(&(crew_stop_hook){NULL, &ops, &(executor_stop){top, top, top, flags}});
}

static void wake_and_empty_tree(void *stop)
{
    wake_tree(stop);
    empty_tree(stop);
}

void crew_empty_stopped_tree(crew_host *host)
{
    crew_executor *top = crew_executor_of(host);
    crew_fetch_add(&top->references, 2, relaxed);
    crew_call_to_stop(wake_and_empty_tree, &(executor_stop){top, top, top, 0});
}

static crew_status shut_down(crew_executor *executor, uint32_t flags)
{
    crew_status status = crew_resolve(executor, CREW_MAY_SHUT_DOWN, &executor);
    if (status == CREW_OK)
        crew_stop_tree(executor, flags);
    return status;
}

crew_status crew_shutdown(crew_executor *executor)
{
    return shut_down(executor, CREW_SHUT);
}

crew_status crew_shutdown_now(crew_executor *executor)
{
    return shut_down(executor, CREW_SHUT | CREW_HALTED);
}

static crew_status set_paused(crew_executor *executor, bool is_paused)
{
    crew_status status = crew_resolve(executor, CREW_MAY_CONFIGURE, &executor);
    if (status != CREW_OK)
        return status;
    crew_retain(executor);
    crew_mutex_lock(&executor->mutex);
    change_pause(executor, is_paused && !(crew_flags(executor) & CREW_CLOSING));
    executor->kind->on_state_change(executor);
    crew_mutex_unlock(&executor->mutex);
    crew_wake_and_release(executor);
    if (is_paused)
        crew_review_chains_later();
    return CREW_OK;
}

crew_status crew_pause(crew_executor *executor)
{
    return set_paused(executor, true);
}

crew_status crew_resume(crew_executor *executor)
{
    return set_paused(executor, false);
}
