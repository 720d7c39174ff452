#include "task/end.h"

#include "os/guard.h"
#include "task/group.h"
#include "task/new_node.h"
#include "task/ordering.h"
#include "task/pending.h"
#include "task/stop.h"

/* An ending inside this many others is deferred, to spare the stack. A discard is deferred inside
 * any other, but a cancel should take effect at once. */
enum { DEEPEST_CANCEL = 8 };

/* Endings that only tell one listener are not counted among those, but nest no deeper than this. */
enum { MOST_RELAYS = 4 };

/* An ending in progress. Each step is recorded before the program is called, so that if a callback
 * ends the thread, the rescue can go on from the next. */
typedef struct ending_steps {
    crew_scope scope;
    crew_node *node;
    crew_outcome outcome;
    enum {
        CANCEL_GROUP,
        CALL_DROPPED,
        CALL_DONE,
        CALL_RELEASE,
        PUBLISH,
        NOTIFY,
        NOTHING_LEFT
    } next;
    bool has_run;
    unsigned last_events;
    bool lingers;             /* it is counted in its host's lingerers */
    crew_listener *listeners; /* those still to be told */
} ending_steps;

static CREW_THREAD_LOCAL struct {
    crew_node *last_deferred; /* in a ring, so the next after it is the first */
    uint16_t depth, relays;
} own_endings;

static inline bool has_callbacks(const crew_node *node, bool has_run)
{
    const crew_group *group = crew_node_group(node);
    return node->done || node->traits.has_capture ||
           (group && crew_load(&group->owes_cancel, relaxed)) ||
           (!has_run && node->host && node->host->family->hooks.dropped);
}

/* What its host must count once the ending is complete. After a run, its frame does that. */
static unsigned last_events_of(const crew_node *node, bool has_run)
{
    if (has_run || !node->host)
        return 0;
    bool holds_ancestors = node->traits.has_backoff && crew_backoff_of(node)->holds_ancestors;
    return CREW_COUNT_SETTLE | (holds_ancestors ? CREW_COUNT_SETTLE_ANCESTORS : 0);
}

/* Takes a locked node, and unlocks it. Returns the listeners to tell, newest first. If there are
 * any, they may look at the node until they are told, so the caller lets go of it after that. */
CREW_IN_LINE crew_listener *publish_outcome(crew_node *node, const crew_outcome *outcome)
{
    if (node->traits.shape == CREW_TRANSIENT) {
        crew_node_unlock(node);
        return NULL;
    }
    crew_order_task_before_waits(node);
    node->value = outcome->value;
    crew_node_set_phase(node, CREW_READY);
    crew_group *group = crew_node_group(node);
    bool must_finish_leaving = group && crew_group_leave(node);
    crew_listener *listeners = crew_node_take_listeners(node);
    if (!listeners)
        crew_node_change(node, CREW_HELD_BY_LIFE, 0);
    crew_node_unlock_changed(node);
    if (crew_unlikely(must_finish_leaving))
        crew_group_finish_leaving(group);
    return listeners;
}

static void call_ending_callbacks(ending_steps *steps)
{
    crew_node *node = steps->node;
    if (steps->next == CANCEL_GROUP) {
        steps->next = CALL_DROPPED;
        crew_group *group = crew_node_group(node);
        if (group && crew_load(&group->owes_cancel, relaxed) &&
            crew_swap(&group->owes_cancel, false, relaxed)) {
            crew_group_start_using(group);
            group->cancel_and_stop_using(group);
        }
    }
    const crew_hooks *hooks = steps->scope.host ? &steps->scope.host->family->hooks : NULL;
    if (steps->next == CALL_DROPPED) {
        steps->next = CALL_DONE;
        if (!steps->has_run && hooks && hooks->dropped) {
            crew_task task = crew_node_describe(node);
            hooks->dropped(hooks->context, &task, &steps->outcome);
        }
    }
    if (steps->next == CALL_DONE) {
        steps->next = CALL_RELEASE;
        if (node->done)
            node->done(node->arg, &steps->outcome);
    }
    if (steps->next == CALL_RELEASE) {
        steps->next = PUBLISH;
        if (node->traits.has_capture && hooks && hooks->release &&
            crew_extras_of(node)->is_captured)
            hooks->release(hooks->context, crew_extras_of(node)->captured);
    }
}

/* Takes the node locked, and unlocks it. The listeners are reversed, to be told oldest first. */
static void publish_for_listeners(ending_steps *steps)
{
    steps->next = NOTIFY;
    steps->scope.node = NULL;
    crew_listener *newest = publish_outcome(steps->node, &steps->outcome);
    if (!newest)
        steps->node = NULL;
    for (crew_listener *older; newest; newest = older) {
        older = newest->next;
        newest->next = steps->listeners;
        steps->listeners = newest;
    }
}

static void take_remaining_steps(void *arg)
{
    ending_steps *steps = arg;
    crew_host *host = steps->scope.host;
    call_ending_callbacks(steps);
    if (steps->next == PUBLISH) {
        if (steps->lingers)
            crew_fetch_sub(&host->lingerers, 1, relaxed);
        crew_node_lock(steps->node);
        publish_for_listeners(steps);
    }
    while (steps->listeners) {
        crew_listener *listener = steps->listeners;
        steps->listeners = listener->next;
        steps->scope.is_finishing = !steps->listeners && !steps->last_events;
        listener->on_ready(listener, &steps->outcome);
    }
    if (steps->node)
        crew_node_let_go(steps->node, CREW_HELD_BY_LIFE);
    crew_scope_leave(&steps->scope);
    own_endings.depth--;
    steps->next = NOTHING_LEFT; /* settling can call the program too */
    if (steps->last_events)
        crew_count_events(host, steps->last_events);
}

/* A finishing scope is an ending that is telling its last listener, and then calls nothing. So is
 * a relay, which has no scope. */
bool crew_is_about_to_return_to(const crew_run *run)
{
    const crew_scope *scope = crew_innermost_scope;
    while (scope->is_finishing && scope->outer)
        scope = scope->outer;
    return scope == &run->scope && run->stage == CREW_BETWEEN_RUNS &&
           run->uncounted == CREW_COUNT_SETTLE && !own_endings.last_deferred;
}

static void rescue_ending(void *arg)
{
    ending_steps *steps = arg;
    if (steps->next != NOTHING_LEFT)
        take_remaining_steps(steps);
    crew_end_deferred();
}

CREW_OUT_OF_LINE static void complete_in_steps(crew_node *node, const crew_outcome *outcome,
                                               bool has_run, bool lingers)
{
    ending_steps steps;
    crew_scope_enter(&steps.scope, CREW_IN_CALLBACK, node->host, node);
    steps.node = node;
    steps.outcome = *outcome;
    steps.has_run = has_run;
    steps.last_events = last_events_of(node, has_run);
    steps.lingers = lingers;
    steps.listeners = NULL;
    own_endings.depth++;
    if (has_callbacks(node, has_run)) {
        steps.next = CANCEL_GROUP;
        node->scope = &steps.scope;
        (has_run ? crew_node_unlock : crew_node_unlock_changed)(node);
    } else {
        publish_for_listeners(&steps);
    }
    crew_os_guard(take_remaining_steps, rescue_ending, &steps);
}

/* An ending whose last step is to tell its only listener, as in a chain. If that ends the thread,
 * nothing is left to call. */
typedef struct relay {
    crew_listener *listener;
    const crew_outcome *outcome;
} relay;

static void relay_outcome(void *arg)
{
    const relay *self = arg;
    self->listener->on_ready(self->listener, self->outcome);
}

static inline void finish_relay(void *node)
{
    own_endings.relays--;
    crew_node_let_go(node, CREW_HELD_BY_LIFE);
}

/* Takes a locked node that has been counted. Steps are recorded only if some would be left to take
 * after a call into the program. */
CREW_IN_LINE void complete_ending(crew_node *node, const crew_outcome *outcome, bool has_run,
                                  bool lingers)
{
    crew_host *host = node->host;
    unsigned last_events = last_events_of(node, has_run);
    const crew_listener *first = *crew_node_first_for_readiness(node);
    if (has_callbacks(node, has_run) ||
        (first && (first->next || last_events || own_endings.last_deferred ||
                   own_endings.relays == MOST_RELAYS))) {
        complete_in_steps(node, outcome, has_run, lingers);
        return;
    }
    crew_listener *listener = publish_outcome(node, outcome);
    if (listener) {
        own_endings.relays++;
        crew_os_guard_call(relay_outcome, &(relay){listener, outcome}, finish_relay, node);
        finish_relay(node);
    } else if (last_events) {
        crew_count_events(host, last_events);
    }
}

/* Where a deferred node keeps the value of its outcome, or NULL if it can have none. It has not
 * run, so it has a value only if it ends as another did. */
static void **kept_value_of(crew_node *node)
{
    return node->traits.shape == CREW_CONTINUATION ? &crew_as_continuation(node)->kept_value
           : node->traits.shape == CREW_JOIN       ? &crew_as_join(node)->kept_value
                                                   : NULL;
}

static void defer_ending(crew_node *node, void *value)
{
    if (kept_value_of(node))
        *kept_value_of(node) = value;
    crew_node *last = own_endings.last_deferred;
    crew_node_change(node, 0, CREW_NODE_DEFERRED);
    node->next_deferred = last ? last->next_deferred : node;
    crew_node_unlock(node);
    if (last)
        last->next_deferred = node;
    own_endings.last_deferred = node;
}

crew_node *crew_last_deferred(void)
{
    return own_endings.last_deferred;
}

void crew_end_deferred(void)
{
    while (own_endings.last_deferred) {
        crew_node *last = own_endings.last_deferred;
        crew_node *first = last->next_deferred;
        last->next_deferred = first->next_deferred;
        if (first == last)
            own_endings.last_deferred = NULL;
        crew_node_lock(first);
        crew_node_change(first, CREW_NODE_DEFERRED, 0);
        void *value = kept_value_of(first) ? *kept_value_of(first) : NULL;
        complete_ending(first, &(crew_outcome){crew_node_ending(first), first->code, value}, false,
                        false);
    }
}

static inline void mark_ending(crew_node *node, crew_ending ending, int code)
{
    uint32_t bits = (uint32_t)(ending - CREW_TASK_SUCCEEDED) << CREW_NODE_ENDING_SHIFT;
    crew_node_change(node, CREW_NODE_PHASE | 7U << CREW_NODE_ENDING_SHIFT, CREW_ENDING | bits);
    node->code = code;
}

/* A pending task enters before it leaves the list, so that its host never loses sight of it. */
static inline void count_ending(crew_node *node, crew_ending ending)
{
    uint32_t word = crew_load(&node->word, relaxed);
    bool leaves_slot = (word & CREW_NODE_PHASE) == CREW_QUEUED && (word & CREW_HELD_BY_SLOT);
    unsigned events = CREW_COUNT_END | (leaves_slot ? CREW_COUNT_STALE : 0) |
                      (word & CREW_NODE_PLACED ? CREW_COUNT_FREE : 0) |
                      (word & CREW_NODE_ENTERED ? 0 : CREW_COUNT_ENTER) |
                      (node->traits.shape == CREW_CONTINUATION ? CREW_COUNT_CONTINUATION : 0);
    node->host->ops->count(node->host, events, ending);
    crew_node *forgotten =
        word & (CREW_NODE_ARMED | CREW_NODE_LISTED) ? crew_pending_withdraw(node) : NULL;
    if (crew_unlikely(forgotten)) { /* a join, deferred because this node is still locked */
        mark_ending(forgotten, CREW_TASK_CANCELLED, CREW_OK);
        defer_ending(forgotten, NULL);
    }
}

CREW_IN_LINE void end_node(crew_node *node, crew_outcome outcome, bool has_run)
{
    crew_host *host = node->host;
    if (!has_run) {
        crew_happens_after(node);
        crew_node_end_wait(node);
    }
    bool defers = !has_run &&
                  own_endings.depth >= (outcome.ending == CREW_TASK_DISCARDED ? 1 : DEEPEST_CANCEL);
    if (defers && node->traits.shape == CREW_TRANSIENT) {
        crew_node *copy = crew_node_persist(node);
        defers = copy != NULL;
        node = copy ? copy : node;
    }
    bool lingers = has_run && node->done && crew_node_has(node, CREW_NODE_PLACED) &&
                   crew_load(&host->counts_lingerers, relaxed);
    if (lingers)
        crew_fetch_add(&host->lingerers, 1, relaxed);
    /* Endings that were deferred before this one, or that would be too deep here, are completed
     * by an outer ending. */
    bool had_deferred = own_endings.last_deferred;
    if (host)
        count_ending(node, outcome.ending);
    if (outcome.ending != CREW_TASK_SUCCEEDED && crew_node_group(node))
        crew_group_note_failure(node, &outcome); /* before a done that cancels the rest */
    mark_ending(node, outcome.ending, outcome.code);
    if (defers) {
        defer_ending(node, outcome.value);
        return;
    }
    complete_ending(node, &outcome, has_run, lingers);
    if (crew_unlikely(own_endings.last_deferred) && !had_deferred &&
        own_endings.depth < DEEPEST_CANCEL)
        crew_end_deferred();
}

CREW_OUT_OF_LINE static void end_without_run(crew_node *node, crew_outcome outcome)
{
    end_node(node, outcome, false);
}

void crew_end(crew_node *node, crew_outcome outcome)
{
    crew_assert(crew_node_phase(node) != CREW_READY);
    if (crew_node_phase(node) == CREW_STARTED)
        end_node(node, outcome, true);
    else
        end_without_run(node, outcome);
}

void crew_mark_for_cancel(crew_node *node, crew_stop_hook **hooks)
{
    crew_phase phase = crew_node_phase(node);
    if (phase > CREW_PENDING && phase <= CREW_STARTED)
        crew_node_change(node, 0, CREW_NODE_STOP);
    crew_stop_hook *taken = phase == CREW_STARTED ? crew_stop_run_quietly(node) : NULL;
    crew_node_unlock_changed(node);
    crew_chain_stop_hooks(hooks, taken);
}

void crew_wake_for_cancel(crew_node *node)
{
    (crew_node_phase(node) == CREW_STARTED ? crew_stop_run_and_unlock : crew_node_unlock)(node);
}

bool crew_cancel_locked(crew_node *node)
{
    crew_phase phase = crew_node_phase(node);
    if (phase < CREW_STARTED) {
        crew_end_cancelled(node, CREW_OK);
    } else if (phase == CREW_STARTED) {
        crew_node_change(node, 0, CREW_NODE_STOP);
        crew_stop_run_and_unlock(node);
    } else {
        crew_node_unlock(node);
    }
    return phase < CREW_STARTED;
}
