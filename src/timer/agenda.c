#include "timer/agenda.h"

#include "os/deadline.h"
#include "task/end.h"
#include "timer/timed.h"

void crew_agenda_init(crew_agenda *agenda, crew_ticker *ticker)
{
    *agenda = (crew_agenda){.ticker = ticker};
    crew_list_init(&agenda->tasks);
}

crew_agenda_counts crew_agenda_count(crew_agenda *agenda)
{
    crew_ticker_lock(agenda->ticker);
    crew_agenda_counts counts = agenda->counts;
    crew_ticker_unlock(agenda->ticker);
    return counts;
}

static bool ends_timers_like(const crew_agenda *agenda, const crew_node *node)
{
    return agenda->rules &
           (node->traits.survives ? CREW_AGENDA_ENDS_SURVIVORS : CREW_AGENDA_ENDS_TIMERS);
}

/* A timer that is already due is as good as queued, so only shutdown_now ends it. */
static bool is_condemned(const crew_agenda *agenda, const crew_node *node, crew_duration now)
{
    if (agenda->rules & CREW_AGENDA_ENDS_ALL)
        return true;
    if (node->traits.shape == CREW_CONTINUATION)
        return agenda->rules & CREW_AGENDA_ENDS_CONTINUATIONS;
    if (!ends_timers_like(agenda, node))
        return false;
    return node->traits.shape == CREW_SERIES ||
           (crew_as_timed(node)->entry.deadline > now && !crew_node_has(node, CREW_NODE_OVERDUE));
}

static void list_task(crew_agenda *agenda, crew_node *node)
{
    crew_list_append(&agenda->tasks, &crew_as_timed(node)->on_agenda);
    crew_node_change(node, 0, CREW_NODE_LISTED);
    agenda->counts.listed++;
    agenda->counts.continuations += node->traits.shape == CREW_CONTINUATION;
}

static void unlist_task(crew_agenda *agenda, crew_node *node)
{
    crew_list_remove(&crew_as_timed(node)->on_agenda);
    crew_node_change(node, CREW_NODE_LISTED, 0);
    agenda->counts.listed--;
    agenda->counts.continuations -= node->traits.shape == CREW_CONTINUATION;
}

static void start_waiting(crew_agenda *agenda, crew_node *node, crew_duration due)
{
    agenda->counts.waiting++;
    crew_node_set_phase(node, CREW_SCHEDULED);
    crew_ticker_arm(agenda->ticker, node, due);
}

crew_status crew_agenda_accept_timer(crew_node *node, crew_duration delay, bool *condemned)
{
    crew_agenda *agenda = node->host->agenda;
    crew_ticker *ticker = agenda->ticker;
    crew_duration now = crew_ticker_now(ticker);
    crew_duration due = crew_after(now, delay);
    if (node->traits.shape == CREW_SERIES)
        crew_as_series(node)->due = due;

    crew_ticker_lock(ticker);
    crew_status status = agenda->rules & CREW_AGENDA_REFUSES ? CREW_SHUT_DOWN
                         : !crew_ticker_is_ready(ticker)     ? CREW_NO_THREAD
                                                             : CREW_OK;
    if (status == CREW_OK) {
        agenda->counts.accepted++;
        list_task(agenda, node);
        start_waiting(agenda, node, due);
        *condemned = agenda->rules && is_condemned(agenda, node, now);
    }
    crew_ticker_unlock(ticker);
    return status;
}

crew_status crew_agenda_accept_continuation(crew_node *node, bool *condemned)
{
    crew_agenda *agenda = node->host->agenda;
    crew_ticker *ticker = agenda->ticker;
    crew_ticker_lock(ticker);
    bool refused = agenda->rules & CREW_AGENDA_REFUSES;
    if (!refused) {
        agenda->counts.accepted++;
        agenda->counts.waiting++;
        list_task(agenda, node);
        *condemned = agenda->rules && is_condemned(agenda, node, 0);
    }
    crew_ticker_unlock(ticker);
    return refused ? CREW_SHUT_DOWN : CREW_OK;
}

void crew_agenda_note_queued(crew_node *node)
{
    crew_agenda *agenda = node->host->agenda;
    crew_ticker_lock(agenda->ticker);
    agenda->counts.waiting--;
    if (node->traits.shape != CREW_SERIES)
        unlist_task(agenda, node);
    crew_ticker_unlock(agenda->ticker);
}

bool crew_agenda_schedule_again(crew_node *node, crew_duration due)
{
    crew_agenda *agenda = node->host->agenda;
    crew_ticker_lock(agenda->ticker);
    bool goes_on = !ends_timers_like(agenda, node) && !(agenda->rules & CREW_AGENDA_ENDS_ALL) &&
                   crew_ticker_is_ready(agenda->ticker);
    if (goes_on)
        start_waiting(agenda, node, due);
    crew_ticker_unlock(agenda->ticker);
    return goes_on;
}

bool crew_agenda_reschedule(crew_node *node, crew_duration due)
{
    crew_agenda *agenda = node->host->agenda;
    crew_ticker_lock(agenda->ticker);
    bool allowed = !ends_timers_like(agenda, node);
    if (allowed) {
        crew_node_change(node, CREW_NODE_OVERDUE, 0);
        crew_ticker_arm(agenda->ticker, node, due);
    }
    crew_ticker_unlock(agenda->ticker);
    if (allowed && node->traits.shape == CREW_SERIES)
        crew_as_series(node)->due = due;
    return allowed;
}

/* If the future is already ready, it is about to tell the continuation, and lets go of it then. */
static void stop_following(crew_continuation *continuation)
{
    crew_node *previous = continuation->previous;
    crew_node_lock(previous);
    if (crew_node_phase(previous) != CREW_READY) {
        crew_node_unfollow(&continuation->follower);
        crew_node_change(&continuation->timed.node, CREW_HELD_BY_TRIGGER, 0);
    }
    crew_node_unlock(previous);
}

static void strike_off(crew_agenda *agenda, crew_node *node)
{
    crew_ticker_disarm(agenda->ticker, node);
    if (crew_node_has(node, CREW_NODE_LISTED)) {
        agenda->counts.waiting -= crew_node_phase(node) < CREW_QUEUED;
        unlist_task(agenda, node);
    }
}

void crew_agenda_withdraw(crew_node *node)
{
    if (crew_node_has(node, CREW_HELD_BY_TRIGGER))
        stop_following(crew_as_continuation(node));
    if (!crew_node_has(node, CREW_NODE_ARMED | CREW_NODE_LISTED))
        return;
    crew_agenda *agenda = node->host->agenda;
    crew_ticker_lock(agenda->ticker);
    strike_off(agenda, node);
    crew_ticker_unlock(agenda->ticker);
}

bool crew_agenda_cancel(crew_node *node)
{
    crew_agenda *agenda = node->host->agenda;
    crew_ticker *ticker = agenda->ticker;
    crew_ticker_lock(ticker);
    bool is_running = agenda->rules == 0;
    if (is_running) {
        strike_off(agenda, node);
        agenda->counts.cancelled++;
    }
    crew_ticker_unlock(ticker);
    return is_running;
}

void crew_agenda_add_rules(crew_agenda *agenda, unsigned rules)
{
    crew_ticker_lock(agenda->ticker);
    agenda->rules |= rules;
    crew_ticker_unlock(agenda->ticker);
}

/* Each step looks at the first task and moves it to the end. Calls that overlap share the steps,
 * which is sound because each applies all the rules so far. */
void crew_agenda_enforce_rules(crew_agenda *agenda)
{
    crew_ticker *ticker = agenda->ticker;
    crew_duration now = crew_ticker_is_ready(ticker) ? crew_ticker_now(ticker) : 0;
    crew_ticker_lock(ticker);
    unsigned round = 0;
    for (size_t steps = agenda->counts.listed; steps > 0 && agenda->counts.listed > 0;) {
        crew_timed *timed = crew_container_of(agenda->tasks.next, crew_timed, on_agenda);
        crew_node *node = &timed->node;
        if (!crew_node_try_lock(node)) {
            crew_ticker_unlock(ticker);
            crew_back_off(&round);
            crew_ticker_lock(ticker);
            continue;
        }
        steps--;
        round = 0;
        crew_list_move_to_end(&agenda->tasks, &timed->on_agenda);
        /* A series that is running meets the rules when it asks to repeat. */
        if (crew_node_phase(node) >= CREW_STARTED || !is_condemned(agenda, node, now)) {
            crew_node_unlock(node);
            continue;
        }
        crew_ticker_unlock(ticker);
        crew_drop(node, CREW_TASK_CANCELLED,
                  node->traits.shape == CREW_CONTINUATION ? CREW_SHUT_DOWN : 0);
        crew_ticker_lock(ticker);
    }
    crew_ticker_unlock(ticker);
}
