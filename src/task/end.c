#include "task/end.h"

#include "task/group.h"
#include "task/scope.h"
#include "task/stop.h"

/* A cancel should take effect at once, so it is put off only when the stack is getting deep. */
enum { DEEPEST_CANCEL = 8 };

static CREW_THREAD_LOCAL struct {
    unsigned depth;
    crew_node *first_deferred, *last_deferred;
} own_endings;

typedef enum ending_manner {
    RAN,
    RAN_AND_LINGERS,
    NEVER_RAN,
    NEVER_RAN_STILL_LOCKED /* there is no callback to unlock it for */
} ending_manner;

/* Each step is recorded before the program is called, so that if a callback ends the thread, the
 * rescue can go on from the next. */
typedef struct ending_steps {
    crew_scope scope;
    crew_outcome outcome;
    enum { CALL_DROPPED, CALL_DONE, PUBLISH, NOTIFY } next;
    ending_manner manner;
    crew_follower *followers; /* those still to be told */
    crew_node *followed;      /* the node, if it had any: they may look at it until they are told */
} ending_steps;

static void call_ending_callbacks(void *arg)
{
    ending_steps *steps = arg;
    crew_node *node = steps->scope.node;
    if (steps->next == CALL_DROPPED) {
        steps->next = CALL_DONE;
        crew_task task = crew_node_describe(node);
        node->host->hooks->dropped(node->host->hooks->context, &task, &steps->outcome);
    }
    if (steps->next == CALL_DONE) {
        steps->next = PUBLISH;
        if (node->done)
            node->done(node->arg, &steps->outcome);
    }
}

/* The future and the group become ready under one lock, so whoever sees either sees both. */
static void publish_outcome(ending_steps *steps)
{
    crew_node *node = steps->scope.node;
    steps->next = NOTIFY;
    steps->scope.node = NULL;
    if (steps->manner == RAN_AND_LINGERS)
        crew_fetch_sub(&node->host->lingerers, 1, relaxed);
    if (node->shape == CREW_TRANSIENT)
        return;
    if (steps->manner != NEVER_RAN_STILL_LOCKED)
        crew_node_lock(node);
    node->code = steps->outcome.code;
    node->value = steps->outcome.value;
    crew_node_set_ending(node, CREW_READY, steps->outcome.ending);
    if (node->group)
        crew_group_leave(node);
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

static void notify_followers(void *arg)
{
    ending_steps *steps = arg;
    while (steps->followers) {
        crew_follower *follower = steps->followers;
        steps->followers = follower->next;
        follower->on_ready(follower, &steps->outcome);
    }
}

static void close_ending(ending_steps *steps)
{
    if (steps->followed)
        crew_node_let_go(steps->followed, CREW_HELD_BY_LIFE);
    crew_scope_leave(&steps->scope);
    own_endings.depth--;
    if (steps->manner >= NEVER_RAN && steps->scope.host)
        crew_tally(steps->scope.host, CREW_TALLY_SETTLE);
}

static void rescue_ending(void *arg)
{
    ending_steps *steps = arg;
    call_ending_callbacks(steps);
    if (steps->next == PUBLISH)
        publish_outcome(steps);
    notify_followers(steps);
    close_ending(steps);
    crew_end_deferred();
}

static inline void finish_ending(crew_node *node, const crew_outcome *outcome, ending_manner manner)
{
    bool has_hook = manner == NEVER_RAN && node->host && node->host->hooks->dropped;
    ending_steps steps;
    steps.outcome = *outcome;
    steps.next = has_hook ? CALL_DROPPED : CALL_DONE;
    steps.manner = manner;
    steps.followers = NULL;
    steps.followed = NULL;
    crew_scope_enter(&steps.scope, node->host, node);
    own_endings.depth++;
    if (node->group && outcome->ending != CREW_TASK_SUCCEEDED)
        crew_group_note_failure(node->group, outcome); /* before a done that cancels the rest */
    if (has_hook || node->done)
        crew_os_guard(call_ending_callbacks, rescue_ending, &steps);
    publish_outcome(&steps);
    if (steps.followers)
        crew_os_guard(notify_followers, rescue_ending, &steps);
    close_ending(&steps);
}

void crew_end_deferred(void)
{
    while (own_endings.first_deferred) {
        crew_node *node = own_endings.first_deferred;
        own_endings.first_deferred = node->next_deferred;
        finish_ending(node, &(crew_outcome){crew_node_ending(node), node->code, NULL}, NEVER_RAN);
    }
}

/* What was put off before this ending began, or for want of stack, is left to an outer one. */
static inline void finish_ending_and_sequels(crew_node *node, const crew_outcome *outcome,
                                             ending_manner manner)
{
    bool has_earlier = own_endings.first_deferred;
    finish_ending(node, outcome, manner);
    if (crew_unlikely(own_endings.first_deferred) && !has_earlier &&
        own_endings.depth < DEEPEST_CANCEL)
        crew_end_deferred();
}

void crew_end(crew_node *node, const crew_outcome *outcome)
{
    crew_host *host = node->host;
    bool frees = crew_node_has(node, CREW_NODE_PLACED);
    bool lingers = node->done && frees && crew_load(&host->counts_lingerers, relaxed);
    if (lingers)
        crew_fetch_add(&host->lingerers, 1, relaxed);
    if (host)
        host->ops->tally(host, CREW_TALLY_END | (frees ? CREW_TALLY_FREE : 0), outcome->ending);
    finish_ending_and_sequels(node, outcome, lingers ? RAN_AND_LINGERS : RAN);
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

void crew_drop(crew_node *node, crew_ending ending, int code)
{
    bool defers = own_endings.depth >= (ending == CREW_TASK_DISCARDED ? 1 : DEEPEST_CANCEL);
    if (defers && node->shape == CREW_TRANSIENT) {
        crew_node *copy = crew_node_persist(node);
        defers = copy != NULL;
        node = copy ? copy : node;
    }
    if (node->host)
        count_dropped_task(node, ending);
    node->code = code;
    crew_node_set_ending(node, CREW_DROPPED, ending);
    bool calls_back = node->done || (node->host && node->host->hooks->dropped);
    if (defers || calls_back)
        crew_node_unlock(node);
    if (defers) {
        defer_ending(node);
        return;
    }
    finish_ending_and_sequels(node, &(crew_outcome){ending, code, NULL},
                              calls_back ? NEVER_RAN : NEVER_RAN_STILL_LOCKED);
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
