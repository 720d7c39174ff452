#include "task/pending.h"

#include "os/deadline.h"
#include "os/number.h"
#include "task/join.h"

void crew_node_arm(crew_node *node, crew_duration deadline)
{
    crew_timers *timers = crew_timers_of(node->host);
    crew_wheel_entry *entry = &crew_times_of(node)->entry;
    if (crew_node_has(node, CREW_NODE_ARMED))
        crew_timers_move(timers, entry, deadline, node->wheel);
    else if (crew_timers_add(timers, entry, deadline, &node->wheel))
        crew_node_change(node, 0, CREW_NODE_ARMED);
}

void crew_node_disarm(crew_node *node)
{
    if (!crew_node_has(node, CREW_NODE_ARMED))
        return;
    crew_timers_remove(crew_timers_of(node->host), &crew_times_of(node)->entry, node->wheel);
    crew_node_change(node, CREW_NODE_ARMED, 0);
}

void crew_pending_init(crew_host *host, crew_pending_stripe *stripes, unsigned for_each_kind)
{
    host->pending_stripes = for_each_kind > 0 ? stripes : NULL;
    host->pending_list_count = (uint8_t)crew_max(2 * for_each_kind, 1);
    host->continuation_lists = (uint8_t)crew_max(for_each_kind, 1);
    for (unsigned i = 0; i < host->pending_list_count; i++)
        crew_list_init(&crew_pending_list_at(host, i)->nodes);
}

void crew_pending_add_rules(crew_host *host, unsigned rules)
{
    for (unsigned i = 0; i < host->pending_list_count; i++) {
        crew_pending_list *list = crew_pending_list_at(host, i);
        crew_spin_lock(&list->lock);
        list->rules |= rules;
        crew_spin_unlock(&list->lock);
    }
}

crew_pending_counts crew_pending_count(crew_host *host)
{
    crew_pending_counts sum = {0};
    for (unsigned i = 0; i < host->pending_list_count; i++) {
        crew_pending_list *list = crew_pending_list_at(host, i);
        crew_spin_lock(&list->lock);
        sum.timers += list->counts.timers;
        sum.continuations += list->counts.continuations;
        sum.waiting += list->counts.waiting;
        sum.accepted += list->counts.accepted;
        crew_spin_unlock(&list->lock);
    }
    return sum;
}

uint64_t crew_pending_count_continuations_ever(crew_host *host)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < host->continuation_lists; i++) {
        crew_pending_list *list = crew_pending_list_at(host, i);
        crew_spin_await_unlock(&list->lock);
        sum += crew_load(&list->continuations_ever, acquire);
    }
    return sum;
}

typedef struct pending_visit {
    crew_host *host;
    crew_visitor *visit;
    void *context;
    unsigned next_list;
} pending_visit;

/* Also the rescue if a callback ends the thread. */
static void visit_remaining_lists(void *arg)
{
    for (pending_visit *self = arg; self->next_list < self->host->pending_list_count;) {
        crew_pending_list *list = crew_pending_list_at(self->host, self->next_list++);
        crew_visit_nodes(&list->lock, &list->nodes, self->visit, self->context);
    }
}

void crew_visit_pending(crew_host *host, crew_visitor *visit, void *context)
{
    pending_visit state = {host, visit, context, 0};
    crew_os_guard(visit_remaining_lists, visit_remaining_lists, &state);
}

static inline unsigned choose_list(const crew_node *node)
{
    const crew_host *host = node->host;
    if (node->traits.shape == CREW_CONTINUATION)
        return crew_as_continuation(node)->chain * host->continuation_lists / (UINT8_MAX + 1U);
    return host->pending_list_count - 1U - crew_thread_number() % host->continuation_lists;
}

/* Locks the list that the node is in, or else the one that it would go into. */
CREW_IN_LINE crew_pending_list *lock_list_of(crew_node *node)
{
    if (!crew_node_has(node, CREW_NODE_LISTED))
        node->pending_list = (uint8_t)choose_list(node);
    crew_pending_list *list = crew_pending_list_at(node->host, node->pending_list);
    crew_spin_lock(&list->lock);
    return list;
}

static inline crew_link *link_in_pending(crew_node *node)
{
    return node->traits.shape == CREW_SERIES ? &crew_as_series(node)->in_pending.link
           : node->traits.has_backoff        ? &crew_backoff_of(node)->in_pending.link
                                             : &crew_as_long(node)->entry.link;
}

static size_t *count_of_its_kind(crew_pending_counts *counts, const crew_node *node)
{
    return node->traits.shape == CREW_CONTINUATION ? &counts->continuations : &counts->timers;
}

/* A continuation or a retry is unfinished work, which only crew_shutdown_now ends. */
static bool rules_end_its_kind(unsigned rules, const crew_node *node, bool is_retry)
{
    bool is_timer =
        node->traits.shape == CREW_SERIES || (node->traits.shape == CREW_TIMED && !is_retry);
    unsigned of_timers = node->traits.survives ? CREW_RULE_END_SURVIVORS : CREW_RULE_END_TIMERS;
    return rules & (CREW_RULE_END_ALL | (is_timer ? of_timers : 0));
}

/* Needs the list's lock. */
CREW_IN_LINE void start_pending(crew_pending_list *list, crew_node *node)
{
    if (!crew_node_has(node, CREW_NODE_LISTED)) {
        crew_list_append(&list->nodes, link_in_pending(node));
        crew_node_change(node, 0, CREW_NODE_LISTED);
        ++*count_of_its_kind(&list->counts, node);
    }
    list->counts.waiting++;
}

bool crew_pending_accept(crew_node *node, bool *is_condemned)
{
    bool is_new = !crew_node_has(node, CREW_NODE_ENTERED);
    crew_pending_list *list = lock_list_of(node);
    bool accepts = !(is_new && (list->rules & CREW_RULE_REFUSE));
    if (accepts) {
        start_pending(list, node);
        list->counts.accepted += is_new;
        if (node->traits.shape == CREW_CONTINUATION)
            crew_count(&list->continuations_ever, 1);
        *is_condemned = list->rules && rules_end_its_kind(list->rules, node, false);
    }
    crew_spin_unlock(&list->lock);
    return accepts;
}

/* A timer that is already due is as good as queued, so only crew_shutdown_now ends it. */
bool crew_pending_is_condemned(crew_node *node)
{
    crew_pending_list *list = lock_list_of(node);
    unsigned rules = list->rules;
    crew_spin_unlock(&list->lock);
    if (!rules_end_its_kind(rules, node, crew_node_is_backing_off(node)))
        return false;
    if (node->traits.shape != CREW_TIMED || (rules & CREW_RULE_END_ALL))
        return true;
    if (crew_times_of(node)->entry.deadline <= crew_host_now(node->host))
        crew_node_change(node, 0, CREW_NODE_DUE);
    return !crew_node_has(node, CREW_NODE_DUE);
}

bool crew_schedule_at(crew_node *node, crew_duration due)
{
    if (node->traits.shape == CREW_SERIES)
        crew_as_series(node)->due = due;
    crew_node_arm(node, due);
    if (crew_node_has(node, CREW_NODE_ARMED))
        crew_node_change(node, CREW_NODE_PHASE | CREW_NODE_DUE, CREW_SCHEDULED);
    return crew_node_has(node, CREW_NODE_ARMED);
}

static crew_duration next_due_time(crew_series *series, crew_duration now)
{
    crew_repeat repeat = (crew_repeat)series->base.node.traits.repeat;
    if (repeat == CREW_FIXED_DELAY)
        return crew_after(now, series->period);
    crew_duration latest_tick = series->due;
    if (repeat == CREW_FIXED_RATE) {
        crew_duration missed = (now - series->due) / series->period;
        series->missed += (uint64_t)missed;
        latest_tick += missed * series->period;
    }
    return crew_after(latest_tick, series->period);
}

/* Whoever adds a rule after this has looked goes on to lock the node, and finds it SCHEDULED. */
bool crew_schedule_next_run(crew_node *node)
{
    crew_duration due = next_due_time(crew_as_series(node), crew_host_now(node->host));
    if (crew_pending_is_condemned(node) || !crew_schedule_at(node, due))
        return false;
    crew_pending_list *list = lock_list_of(node);
    start_pending(list, node);
    crew_spin_unlock(&list->lock);
    return true;
}

/* From the present step to half as much again, within the limit. At the limit it spreads downward
 * instead, so that tasks which failed together do not come back together. */
static crew_duration draw_backoff(crew_backoff *backoff, crew_duration now)
{
    static _Atomic uint64_t draws;
    uint64_t bits =
        (crew_fetch_add(&draws, 1, relaxed) + (uint64_t)now) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    crew_duration limit = backoff->limit > 0 ? backoff->limit : CREW_FOREVER;
    crew_duration most = crew_min(crew_after(backoff->next, backoff->next / 2), limit);
    crew_duration least = crew_max(crew_min(backoff->next, most - most / 3), backoff->first);
    backoff->next = crew_min(crew_after(backoff->next, backoff->next), limit);
    return least + (crew_duration)((bits ^ bits >> 32) % ((uint64_t)(most - least) + 1));
}

bool crew_schedule_retry(crew_node *node)
{
    crew_host *host = node->host;
    crew_duration now = crew_host_now(host);
    crew_node_arm(node, crew_after(now, draw_backoff(crew_backoff_of(node), now)));
    crew_pending_list *list = lock_list_of(node);
    bool waits =
        crew_node_has(node, CREW_NODE_ARMED) && !rules_end_its_kind(list->rules, node, true);
    if (waits)
        start_pending(list, node);
    crew_spin_unlock(&list->lock);
    if (!waits) {
        crew_node_disarm(node);
        return false;
    }
    crew_backoff_of(node)->holds_ancestors = true;
    crew_count_events(host, CREW_COUNT_ENTER_ANCESTORS |
                                (crew_node_has(node, CREW_NODE_PLACED) ? CREW_COUNT_FREE : 0));
    crew_node_change(node, CREW_NODE_PHASE | CREW_NODE_PLACED, CREW_SCHEDULED | CREW_NODE_DUE);
    return true;
}

CREW_IN_LINE void stop_pending(crew_node *node, bool stays_listed)
{
    if (!crew_node_has(node, CREW_NODE_LISTED))
        return;
    crew_pending_list *list = lock_list_of(node);
    list->counts.waiting -= crew_node_phase(node) < CREW_QUEUED;
    if (!stays_listed) {
        crew_list_remove(link_in_pending(node));
        crew_node_change(node, CREW_NODE_LISTED, 0);
        --*count_of_its_kind(&list->counts, node);
    }
    crew_spin_unlock(&list->lock);
}

void crew_pending_note_queued(crew_node *node)
{
    stop_pending(node, node->traits.shape == CREW_SERIES);
}

crew_node *crew_pending_withdraw(crew_node *node)
{
    crew_node *previous = crew_node_previous(node);
    if (previous) {
        /* If it is ready, it is about to tell the continuation, and lets go of it then. */
        crew_node_lock(previous);
        if (crew_node_phase(previous) != CREW_READY) {
            crew_node_remove_listener(previous, &crew_as_continuation(node)->listener);
            crew_node_change(node, CREW_HELD_BY_TRIGGER, 0);
        }
        if (!crew_is_forgotten_join(previous)) {
            crew_node_unlock(previous);
            previous = NULL;
        }
    }
    crew_node_disarm(node);
    stop_pending(node, false);
    return previous;
}
