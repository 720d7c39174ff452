#include "task/due.h"

#include "task/cursor.h"
#include "task/end.h"
#include "task/group.h"
#include "task/pending.h"
#include "task/stop.h"

void crew_make_due(crew_node *node, crew_duration due)
{
    crew_node_change(node, 0, CREW_NODE_DUE);
    if (crew_node_has(node, CREW_NODE_DOOMED))
        crew_end_cancelled(node, CREW_SHUT_DOWN);
    else if (!node->host->ops->enqueue(node, due))
        crew_end_cancelled(node, CREW_OK);
}

/* Takes a locked continuation, and unlocks it. */
static void continue_with(crew_node *node, const crew_outcome *outcome)
{
    crew_happens_before(node);
    if (node->traits.needs_success && outcome->ending != CREW_TASK_SUCCEEDED &&
        !crew_node_has(node, CREW_NODE_DOOMED)) {
        crew_end(node, *outcome);
        return;
    }
    crew_as_continuation(node)->previous_outcome = *outcome;
    bool may_expire = node->traits.has_times && crew_times_of(node)->start_within > 0;
    crew_make_due(node, may_expire ? crew_host_now(node->host) : CREW_FOREVER);
}

static void hear_from_previous(crew_listener *listener, const crew_outcome *outcome)
{
    crew_node *node = &crew_container_of(listener, crew_continuation, listener)->base.node;
    crew_node_lock(node);
    crew_node_change(node, CREW_HELD_BY_TRIGGER, 0);
    if (crew_node_phase(node) == CREW_PENDING)
        continue_with(node, outcome);
    else
        crew_node_unlock(node);
}

bool crew_follow(crew_node *node, crew_node *previous)
{
    crew_continuation *continuation = crew_as_continuation(node);
    continuation->previous = previous;
    continuation->listener = (crew_listener){.on_ready = hear_from_previous};
    if (crew_node_listen_until_ready(previous, &continuation->listener)) {
        crew_node_change(node, 0, CREW_HELD_BY_TRIGGER);
        return true;
    }
    crew_outcome outcome = crew_node_outcome(previous);
    continue_with(node, &outcome);
    return false;
}

static bool is_halted(const crew_host *host)
{
    while (host && !crew_load(&host->stopping, relaxed))
        host = host->parent;
    return host;
}

/* For a task that has not started. */
static bool awaits_cancel(const crew_node *node)
{
    return crew_is_in_cancelled_group(node) ||
           (crew_node_phase(node) != CREW_PENDING && crew_node_has(node, CREW_NODE_STOP));
}

static void end_condemned(crew_node *node)
{
    bool hangs = node->traits.shape == CREW_CONTINUATION && crew_node_phase(node) < CREW_QUEUED &&
                 !awaits_cancel(node);
    crew_end_cancelled(node, hangs ? CREW_SHUT_DOWN : CREW_OK);
}

bool crew_is_condemned(crew_node *node)
{
    crew_phase phase = crew_node_phase(node);
    if (phase == CREW_STARTED)
        return (is_halted(node->host) || crew_node_has(node, CREW_NODE_STOP)) &&
               crew_run_awaits_stop((crew_run *)node->scope);
    bool waits =
        phase == CREW_QUEUED || (phase < CREW_QUEUED && crew_node_has(node, CREW_NODE_LISTED));
    return waits && (is_halted(node->host) || awaits_cancel(node) || crew_is_stopped_link(node) ||
                     (phase == CREW_SCHEDULED && crew_pending_is_condemned(node)));
}

void crew_end_if_condemned(crew_node *node)
{
    if (!crew_is_condemned(node))
        crew_node_unlock(node);
    else if (crew_node_phase(node) == CREW_STARTED)
        crew_stop_run_and_unlock(node);
    else
        end_condemned(node);
}

static void announce_if_condemned(void *unused, crew_node *node)
{
    (void)unused;
    bool is_news = crew_node_is_awaited(node) && crew_is_condemned(node);
    (is_news ? crew_node_unlock_awaited : crew_node_unlock)(node);
}

void crew_announce_condemned(crew_host *host)
{
    crew_visit_pending(host, announce_if_condemned, NULL);
}

/* A series that is running is checked later, by crew_schedule_next_run. */
static void enforce_rules_on(void *unused, crew_node *node)
{
    (void)unused;
    bool ends = crew_node_phase(node) < CREW_STARTED && crew_pending_is_condemned(node);
    (ends ? end_condemned : crew_node_unlock)(node);
}

void crew_enforce_pending_rules(crew_host *host)
{
    crew_visit_pending(host, enforce_rules_on, NULL);
}

/* Its owner may reuse or free the alarm as soon as it is unlocked. */
static void ring_alarm(crew_node *alarm)
{
    crew_node copy = {.run = alarm->run, .arg = alarm->arg, .host = alarm->host};
    crew_node_unlock(alarm);
    crew_call_out(copy.host, copy.run, NULL, copy.arg);
}

static crew_node *node_of_entry(crew_wheel_entry *entry)
{
    return &crew_container_of(entry, crew_long_node, times.entry)->node;
}

static bool try_lock_entry(crew_wheel_entry *entry)
{
    return crew_node_try_lock(node_of_entry(entry));
}

/* With no thread to fire them, timers end. Limits on other tasks lapse. */
static void fire_entry(crew_wheel_entry *entry, bool is_due)
{
    crew_node *node = node_of_entry(entry);
    crew_phase phase = crew_node_phase(node);
    crew_node_change(node, CREW_NODE_ARMED, 0);
    if (node->traits.shape == CREW_ALARM) {
        ring_alarm(node);
    } else if (!is_due && phase == CREW_SCHEDULED) {
        crew_end_cancelled(node, CREW_NO_THREAD);
    } else if (!is_due) {
        crew_node_unlock(node);
    } else if (phase == CREW_SCHEDULED) {
        crew_make_due(node, entry->deadline);
    } else if (phase == CREW_QUEUED) {
        crew_end(node, (crew_outcome){.ending = CREW_TASK_EXPIRED});
    } else {
        crew_assert(phase == CREW_STARTED);
        if (node->traits.shape != CREW_SERIES)
            crew_node_change(node, 0, CREW_NODE_STOP);
        crew_stop_run_and_unlock(node);
    }
}

const crew_timer_ops crew_node_timer_ops = {try_lock_entry, fire_entry};
