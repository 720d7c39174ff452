#include "timer/timed.h"

#include "os/deadline.h"
#include "task/end.h"
#include "task/stop.h"
#include "timer/agenda.h"

/* How soon a due timer tries again when there is no memory to queue it. */
#define OUT_OF_MEMORY_PAUSE CREW_MILLISECOND

static crew_ticker *ticker_of(const crew_node *node)
{
    return node->host->agenda->ticker;
}

void crew_timed_describe(const crew_node *node, crew_task *task)
{
    task->start_within = crew_as_timed(node)->start_within;
    task->time_limit = crew_as_timed(node)->time_limit;
    if (node->traits.shape == CREW_SERIES)
        task->period = crew_as_series(node)->period;
}

static void set_alarm(crew_node *node, crew_duration deadline)
{
    crew_ticker *ticker = ticker_of(node);
    crew_ticker_lock(ticker);
    crew_ticker_arm(ticker, node, deadline);
    crew_ticker_unlock(ticker);
}

void crew_timed_watch_wait(crew_node *node, crew_duration due)
{
    crew_duration start_within = crew_as_timed(node)->start_within;
    if (start_within > 0)
        set_alarm(node, crew_after(due, start_within));
}

void crew_timed_stop_clock(crew_node *node)
{
    crew_ticker *ticker = ticker_of(node);
    crew_ticker_lock(ticker);
    crew_ticker_disarm(ticker, node);
    crew_ticker_unlock(ticker);
}

bool crew_timed_start_clock(crew_node *node)
{
    crew_timed *timed = crew_as_timed(node);
    bool may_expire = crew_node_has(node, CREW_NODE_ARMED);
    if (may_expire || timed->time_limit > 0) {
        crew_duration now = crew_ticker_now(ticker_of(node));
        if (may_expire && now >= timed->entry.deadline)
            return false;
        if (timed->time_limit > 0)
            set_alarm(node, crew_after(now, timed->time_limit));
        else
            crew_timed_stop_clock(node);
    }
    if (node->traits.shape == CREW_SERIES)
        crew_as_series(node)->runs++;
    return true;
}

void crew_timed_make_due(crew_node *node, crew_duration due)
{
    bool must_summon = false;
    crew_status status = node->host->ops->enqueue(node, &must_summon);
    if (status == CREW_OK) {
        crew_agenda_note_queued(node);
        crew_timed_watch_wait(node, due);
        crew_node_unlock_queued(node, must_summon);
    } else if (status == CREW_FULL && node->traits.shape != CREW_CONTINUATION) {
        crew_node_change(node, 0, CREW_NODE_OVERDUE);
        set_alarm(node, crew_after(crew_ticker_now(ticker_of(node)), OUT_OF_MEMORY_PAUSE));
        crew_node_unlock(node);
    } else {
        int code = status == CREW_FULL ? CREW_NO_MEMORY : (int)status;
        crew_drop(node, CREW_TASK_CANCELLED, status == CREW_SHUT_DOWN ? 0 : code);
    }
}

void crew_timed_fire(crew_node *node)
{
    crew_phase phase = crew_node_phase(node);
    if (phase == CREW_SCHEDULED) {
        crew_timed_make_due(node, crew_as_timed(node)->entry.deadline);
    } else if (phase == CREW_QUEUED) {
        crew_drop(node, CREW_TASK_EXPIRED, 0);
    } else {
        if (node->traits.shape != CREW_SERIES)
            crew_node_change(node, 0, CREW_NODE_STOP);
        crew_stop_run_and_unlock(node);
    }
}

bool crew_future_reschedule(crew_future *future, crew_duration delay_ns)
{
    if (!future || crew_node_is_forked(future))
        return false;
    crew_node_lock(future);
    bool scheduled =
        crew_node_phase(future) == CREW_SCHEDULED &&
        crew_agenda_reschedule(future, crew_after(crew_ticker_now(ticker_of(future)), delay_ns));
    crew_node_unlock(future);
    return scheduled;
}
