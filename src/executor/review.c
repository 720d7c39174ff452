#include "executor/review.h"

#include "executor/counters.h"
#include "executor/finally.h"
#include "executor/hanging.h"
#include "task/alarm.h"
#include "task/pending.h"

/* The executors that have nothing left to do but wait for continuations, each retained. That is
 * rare, and the chains may run through any executor, so one list serves the process. */
static struct {
    crew_static_lock lock;
    atomic_size_t count;
    crew_link executors;
} chain_waiters;

static void lock_chain_waiters(void)
{
    if (!crew_lock_static(&chain_waiters.lock))
        return;
    crew_list_init(&chain_waiters.executors);
    crew_store(&chain_waiters.count, 0, relaxed);
}

/* Returns whether that changed anything. */
static bool set_waiting_for_chains(crew_executor *executor, bool waits)
{
    crew_link *link = &executor->life.among_chain_waiters;
    lock_chain_waiters();
    bool changes = waits == crew_list_is_empty(link);
    if (changes && waits) {
        crew_retain(executor);
        crew_list_append(&chain_waiters.executors, link);
        crew_fetch_add(&chain_waiters.count, 1, seq_cst); /* pairs with crew_review_chains */
    } else if (changes) {
        crew_list_remove(link);
        crew_fetch_sub(&chain_waiters.count, 1, seq_cst);
    }
    crew_unlock_static(&chain_waiters.lock);
    return changes;
}

void crew_update_watched(crew_executor *executor)
{
    const crew_life *life = &executor->life;
    crew_set_flags(executor, CREW_WATCHED,
                   !crew_list_is_empty(&life->idle_waiters) ||
                       !crew_list_is_empty(&life->end_waiters) ||
                       (crew_flags(executor) & (CREW_SHUT | CREW_CLOSING | CREW_THROTTLED)));
}

void crew_signal_waiters(crew_executor *executor)
{
    crew_unpark(crew_waiters_signal_all(&executor->life.idle_waiters));
    crew_unpark(crew_waiters_signal_all(&executor->life.end_waiters));
}

static void call_terminated_hook(void *arg)
{
    const crew_host *host = &((crew_executor *)arg)->host;
    const crew_hooks *hooks = &host->family->hooks;
    crew_happens_after(host);
    hooks->terminated(hooks->context);
}

/* The timers have been dismissed, or will be, so it might never ring. */
static void cancel_review_alarm(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    crew_alarm_clock *alarm = executor->life.review_alarm;
    bool is_cancelled = alarm && crew_alarm_cancel(alarm);
    if (is_cancelled)
        executor->life.review_alarm = NULL;
    crew_mutex_unlock(&executor->mutex);
    if (!is_cancelled)
        return;
    crew_os_free(alarm);
    crew_release(executor);
}

static void become_terminated(void *arg)
{
    crew_executor *executor = arg;
    crew_executor *parent = crew_parent_of(executor);
    if (!parent)
        crew_happens_before(&executor->host); /* for the hook */
    if (set_waiting_for_chains(executor, false))
        crew_release(executor);
    cancel_review_alarm(executor);
    if (parent) {
        executor->kind->wake(executor); /* which withdraws a turn that it no longer needs */
        crew_mutex_lock(&parent->mutex);
        parent->life.live_lanes--;
        crew_mutex_unlock(&parent->mutex);
    }
    crew_mutex_lock(&executor->mutex);
    executor->life.state = CREW_TERMINATED;
    executor->kind->on_state_change(executor);
    crew_signal_waiters(executor);
    crew_mutex_unlock(&executor->mutex);
    if (parent)
        crew_review(parent);
}

void crew_terminate_if_vacant(crew_executor *executor)
{
    crew_life *life = &executor->life;
    if (!(crew_flags(executor) & CREW_FINISHING) || life->occupants > 0 || life->is_terminating)
        return;
    life->is_terminating = true;
    crew_mutex_unlock(&executor->mutex);
    if (executor->host.family->hooks.terminated && !executor->host.parent)
        crew_call_out(&executor->host, call_terminated_hook, become_terminated, executor);
    else
        become_terminated(executor);
    crew_mutex_lock(&executor->mutex);
}

static void begin_finishing(crew_executor *executor)
{
    crew_set_flags(executor, CREW_FINISHING, true);
    executor->kind->on_state_change(executor);
    if (!executor->host.parent)
        crew_timers_dismiss(crew_timers_of(&executor->host));
}

/* A cancellation can set off a search inside a search. Beyond this many, it is put off. */
enum { MOST_JUDGES = 4 };

/* Whether there are continuations, and a reason to think that the last verdict on them is old. */
static bool take_reason_to_judge(crew_executor *executor)
{
    crew_life *life = &executor->life;
    uint64_t ended = crew_count_ended_continuations(executor);
    uint64_t accepted = crew_count_accepted_continuations(executor);
    if (life->judges == MOST_JUDGES || (crew_flags(executor) & CREW_HALTED) || accepted == ended ||
        (!life->must_judge_chains && accepted == life->judged_continuations))
        return false;
    life->judges++;
    life->must_judge_chains = false;
    life->judged_continuations = accepted;
    set_waiting_for_chains(executor, true);
    return true;
}

static void judge_chains(void *executor)
{
    crew_cancel_hanging_continuations(executor, crew_review_chains);
}

static void stop_judging(void *arg)
{
    crew_executor *executor = arg;
    crew_mutex_lock(&executor->mutex);
    executor->life.judges--;
    crew_mutex_unlock(&executor->mutex);
}

static void review_again(void *executor)
{
    crew_review(executor);
}

static void judge_chains_and_stop(void *executor)
{
    crew_try_finally(judge_chains, stop_judging, executor);
}

/* Work moves from lanes and the pending list into the queue, so they are looked at in that order.
 * Returns true if it has judged the chains, and must be called again. */
static bool review_one(crew_executor *executor)
{
    crew_life *life = &executor->life;
    crew_mutex_lock(&executor->mutex);
    uint32_t flags = crew_flags(executor);
    bool is_stopping = !(flags & CREW_FINISHING) &&
                       (flags & CREW_SHUT ? life->live_lanes == 0 : flags & CREW_DESTROYING);
    crew_pending_counts pending =
        is_stopping ? crew_pending_count(&executor->host) : (crew_pending_counts){0};
    bool is_idle = crew_is_idle(executor);
    life->idle_moments += is_idle;
    if (is_idle)
        crew_signal_waiters(executor);

    bool has_only_chains = is_stopping && is_idle && pending.timers == 0;
    bool finishes = has_only_chains && (flags & CREW_SHUT) && pending.continuations == 0;
    bool judges = has_only_chains && !finishes && take_reason_to_judge(executor);
    if (finishes)
        begin_finishing(executor);
    crew_terminate_if_vacant(executor);
    crew_mutex_unlock(&executor->mutex);
    if (judges)
        crew_os_guard(judge_chains_and_stop, review_again, executor);
    return judges;
}

/* Whoever destroys an executor also waits for the continuations of its lanes. */
void crew_review(crew_executor *executor)
{
    while (executor) {
        crew_executor *parent = crew_parent_of(executor);
        while (review_one(executor)) {
        }
        if (crew_flags(executor) & CREW_THROTTLED)
            executor->kind->wake(executor);
        void (*after_review)(crew_executor *) = crew_load(&executor->life.after_review, seq_cst);
        if (after_review)
            after_review(executor);
        executor = parent && (crew_flags(parent) & CREW_CLOSING) ? parent : NULL;
    }
}

/* A review lists the executor again, at the end, if it still has reason to wait. */
static void review_chain_waiters(void (*review)(crew_executor *executor))
{
    for (size_t left = crew_load(&chain_waiters.count, seq_cst); left > 0; left--) {
        lock_chain_waiters();
        crew_link *first = chain_waiters.executors.next;
        bool is_found = first != &chain_waiters.executors;
        if (is_found) {
            crew_list_remove(first);
            crew_fetch_sub(&chain_waiters.count, 1, seq_cst);
        }
        crew_unlock_static(&chain_waiters.lock);
        if (!is_found)
            return;
        crew_executor *executor = crew_container_of(first, crew_executor, life.among_chain_waiters);
        crew_mutex_lock(&executor->mutex);
        executor->life.must_judge_chains = true;
        crew_mutex_unlock(&executor->mutex);
        crew_call_and_release(review, executor);
    }
}

void crew_review_chains(void)
{
    review_chain_waiters(crew_review);
}

static void review_at_alarm(void *arg)
{
    crew_executor *executor = arg;
    crew_mutex_lock(&executor->mutex);
    crew_alarm_clock *alarm = executor->life.review_alarm;
    executor->life.review_alarm = NULL;
    crew_mutex_unlock(&executor->mutex);
    crew_os_free(alarm);
    crew_call_and_release(crew_review, executor);
}

/* The alarm retains the executor, but belongs to the head, as a lane may terminate as it rings. */
static void review_on_timer_thread(crew_executor *executor)
{
    crew_host *head = &crew_head_of(executor)->host;
    crew_timers *timers = crew_timers_of(head);
    crew_alarm_clock *alarm = timers->spawner && crew_timers_start(timers) == CREW_OK
                                  ? crew_os_allocate(sizeof *alarm)
                                  : NULL;
    crew_life *life = &executor->life;
    crew_mutex_lock(&executor->mutex);
    if (alarm && !life->review_alarm && !(crew_flags(executor) & CREW_FINISHING)) {
        crew_alarm_init(alarm, head, review_at_alarm, executor);
        if (crew_alarm_set(alarm, 0)) {
            crew_retain(executor);
            life->review_alarm = alarm;
            alarm = NULL;
        }
    }
    bool is_set = life->review_alarm;
    crew_mutex_unlock(&executor->mutex);
    crew_os_free(alarm);
    if (!is_set)
        crew_review(executor);
}

void crew_review_chains_later(void)
{
    review_chain_waiters(review_on_timer_thread);
}
