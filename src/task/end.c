#include "task/end.h"

#include "task/group.h"
#include "task/stop.h"

/* A cancel should take effect at once, so it is put off only when the stack is getting deep. */
enum { DEEPEST_CANCEL = 8 };

static CREW_THREAD_LOCAL struct {
    unsigned depth;
    crew_node *first_deferred, *last_deferred;
} own_endings;

static inline void call_ending_callbacks(crew_ending_steps *steps)
{
    crew_node *node = steps->scope.node;
    if (steps->next == CREW_CALL_DROPPED) {
        steps->next = CREW_CALL_DONE;
        crew_task task = crew_node_describe(node);
        node->host->hooks->dropped(node->host->hooks->context, &task, &steps->outcome);
    }
    if (steps->next == CREW_CALL_DONE) {
        steps->next = CREW_PUBLISH;
        if (node->done)
            node->done(node->arg, &steps->outcome);
    }
}

/* The future and the group become ready under one lock, so whoever sees either sees both. */
static inline void make_ready(crew_node *node, const crew_outcome *outcome)
{
    node->code = outcome->code;
    node->value = outcome->value;
    crew_node_set_ending(node, CREW_READY, outcome->ending);
    if (crew_node_group(node))
        crew_group_leave(node);
}

/* The whole ending of a locked node with no callback or follower, which it unlocks. As nothing can
 * end the thread or nest here, no steps are recorded. */
static inline void end_silently(crew_node *node, const crew_outcome *outcome)
{
    if (crew_node_group(node) && outcome->ending != CREW_TASK_SUCCEEDED)
        crew_group_note_failure(crew_node_group(node), outcome);
    make_ready(node, outcome);
    crew_node_change(node, CREW_HELD_BY_LIFE, 0);
    crew_node_unlock_and_wake(node);
}

static void publish_outcome(crew_ending_steps *steps)
{
    crew_node *node = steps->scope.node;
    steps->next = CREW_NOTIFY;
    steps->scope.node = NULL;
    if (steps->lingers)
        crew_fetch_sub(&node->host->lingerers, 1, relaxed);
    if (node->traits.shape == CREW_TRANSIENT)
        return;
    if (!steps->is_locked)
        crew_node_lock(node);
    make_ready(node, &steps->outcome);
    for (crew_follower *follower = node->followers, *older; follower; follower = older) {
        older = follower->next;
        follower->next = steps->followers;
        steps->followers = follower;
    }
    if (steps->followers)
        steps->followed = node;
    else
        crew_node_change(node, CREW_HELD_BY_LIFE, 0);
    crew_node_unlock_and_wake(node);
}

static inline void notify_followers(crew_ending_steps *steps)
{
    while (steps->followers) {
        crew_follower *follower = steps->followers;
        steps->followers = follower->next;
        follower->on_ready(follower, &steps->outcome);
    }
}

static inline void begin_ending(crew_ending_steps *steps, crew_node *node,
                                const crew_outcome *outcome)
{
    crew_scope_enter(&steps->scope, node->host, node);
    steps->outcome = *outcome;
    steps->next = CREW_CALL_DONE;
    steps->lingers = steps->settles = steps->is_locked = false;
    steps->followers = NULL;
    steps->followed = NULL;
    own_endings.depth++;
    if (crew_node_group(node) && outcome->ending != CREW_TASK_SUCCEEDED)
        crew_group_note_failure(crew_node_group(node),
                                outcome); /* before a done that cancels the rest */
}

static inline void take_remaining_steps(void *arg)
{
    crew_ending_steps *steps = arg;
    call_ending_callbacks(steps);
    if (steps->next == CREW_PUBLISH)
        publish_outcome(steps);
    notify_followers(steps);
    steps->next = CREW_NO_STEP;
    if (steps->followed)
        crew_node_let_go(steps->followed, CREW_HELD_BY_LIFE);
    crew_scope_leave(&steps->scope);
    own_endings.depth--;
    if (steps->settles)
        crew_tally(steps->scope.host, CREW_TALLY_SETTLE);
}

bool crew_end_is_at_last_follower(const crew_ending_steps *steps)
{
    return crew_innermost_scope == &steps->scope && steps->next == CREW_NOTIFY &&
           !steps->followers && !own_endings.first_deferred;
}

void crew_end_rescue(void *steps)
{
    if (((crew_ending_steps *)steps)->next == CREW_NO_STEP)
        return;
    take_remaining_steps(steps);
    crew_end_deferred();
}

static bool has_dropped_hook(const crew_node *node)
{
    return node->host && node->host->hooks->dropped;
}

/* Takes a locked node that has not run, and unlocks it. */
static void end_without_run(crew_node *node, const crew_outcome *outcome)
{
    crew_host *host = node->host;
    bool has_callback = node->done || has_dropped_hook(node);
    if (!has_callback && !node->followers) {
        if (node->traits.shape != CREW_TRANSIENT)
            end_silently(node, outcome);
        if (host)
            crew_tally(host, CREW_TALLY_SETTLE);
        return;
    }
    crew_ending_steps steps;
    begin_ending(&steps, node, outcome);
    steps.next = has_dropped_hook(node) ? CREW_CALL_DROPPED : CREW_CALL_DONE;
    steps.settles = host;
    steps.is_locked = !has_callback;
    if (has_callback)
        crew_node_unlock(node);
    crew_os_guard(take_remaining_steps, crew_end_rescue, &steps);
}

void crew_end_deferred(void)
{
    while (own_endings.first_deferred) {
        crew_node *node = own_endings.first_deferred;
        own_endings.first_deferred = node->next_deferred;
        crew_node_lock(node);
        end_without_run(node, &(crew_outcome){crew_node_ending(node), node->code, NULL});
    }
}

/* What was put off before an ending began, or for want of stack, is left to an outer one. */
static inline void end_sequels(bool had_deferred)
{
    if (crew_unlikely(own_endings.first_deferred) && !had_deferred &&
        own_endings.depth < DEEPEST_CANCEL)
        crew_end_deferred();
}

CREW_OUT_OF_LINE static void end_with_callbacks(crew_ending_steps *steps, crew_node *node,
                                                const crew_outcome *outcome, bool lingers)
{
    bool had_deferred = own_endings.first_deferred;
    begin_ending(steps, node, outcome);
    steps->lingers = lingers;
    steps->is_locked = !node->done;
    take_remaining_steps(steps);
    end_sequels(had_deferred);
}

void crew_end(crew_ending_steps *steps, crew_node *node, const crew_outcome *outcome)
{
    crew_host *host = node->host;
    bool frees = crew_node_has(node, CREW_NODE_PLACED);
    bool lingers = node->done && frees && crew_load(&host->counts_lingerers, relaxed);
    if (lingers)
        crew_fetch_add(&host->lingerers, 1, relaxed);
    host->ops->tally(host, CREW_TALLY_END | (frees ? CREW_TALLY_FREE : 0), outcome->ending);
    if (node->traits.shape == CREW_TRANSIENT)
        return;
    if (!node->done)
        crew_node_lock(node);
    if (node->done || node->followers)
        end_with_callbacks(steps, node, outcome, lingers);
    else
        end_silently(node, outcome);
}

void crew_end_promise(crew_node *node, const crew_outcome *outcome)
{
    bool had_deferred = own_endings.first_deferred;
    end_without_run(node, outcome);
    end_sequels(had_deferred);
}

/* A timer enters before it leaves the agenda, so that its host is never without sight of it. */
static void count_dropped_task(crew_node *node, crew_ending ending)
{
    bool leaves_slot =
        crew_node_phase(node) == CREW_QUEUED && crew_node_has(node, CREW_HELD_BY_SLOT);
    unsigned events = CREW_TALLY_END | (leaves_slot ? CREW_TALLY_STALE : 0) |
                      (crew_node_has(node, CREW_NODE_PLACED) ? CREW_TALLY_FREE : 0) |
                      (crew_node_has(node, CREW_NODE_ENTERED) ? 0 : CREW_TALLY_ENTER);
    node->host->ops->tally(node->host, events, ending);
    if (crew_node_is_timed(node))
        node->host->ops->withdraw(node);
}

static void defer_ending(crew_node *node)
{
    node->next_deferred = NULL;
    *(own_endings.first_deferred ? &own_endings.last_deferred->next_deferred
                                 : &own_endings.first_deferred) = node;
    own_endings.last_deferred = node;
}

/* A timer that nothing but its future can hear of need not keep its host busy while it ends. */
static bool is_lone_timer(const crew_node *node)
{
    return crew_node_phase(node) == CREW_SCHEDULED && !node->done && !node->followers &&
           !crew_node_group(node) && !has_dropped_hook(node);
}

void crew_drop(crew_node *node, crew_ending ending, int code)
{
    if (ending == CREW_TASK_CANCELLED && is_lone_timer(node) && node->host->ops->cancel(node)) {
        end_silently(node, &(crew_outcome){ending, code, NULL});
        return;
    }
    bool defers = own_endings.depth >= (ending == CREW_TASK_DISCARDED ? 1 : DEEPEST_CANCEL);
    if (defers && node->traits.shape == CREW_TRANSIENT) {
        crew_node *copy = crew_node_persist(node);
        defers = copy != NULL;
        node = copy ? copy : node;
    }
    if (node->host)
        count_dropped_task(node, ending);
    node->code = code;
    crew_node_set_ending(node, CREW_DROPPED, ending);
    if (defers) {
        crew_node_unlock(node);
        defer_ending(node);
        return;
    }
    bool had_deferred = own_endings.first_deferred;
    end_without_run(node, &(crew_outcome){ending, code, NULL});
    end_sequels(had_deferred);
}

bool crew_cancel_locked(crew_node *node)
{
    crew_phase phase = crew_node_phase(node);
    if (phase < CREW_STARTED) {
        crew_drop(node, CREW_TASK_CANCELLED, 0);
        return true;
    }
    if (phase == CREW_STARTED) {
        crew_node_change(node, 0, CREW_NODE_STOP);
        crew_stop_run_and_unlock(node);
    } else {
        crew_node_unlock(node);
    }
    return false;
}
