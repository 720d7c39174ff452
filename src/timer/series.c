/* When a series runs next, and how far it has come. */
#include "os/deadline.h"
#include "os/sized.h"
#include "timer/agenda.h"
#include "timer/timed.h"

static crew_duration next_due_time(crew_series *series, crew_duration now)
{
    crew_repeat repeat = (crew_repeat)series->timed.node.traits.repeat;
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

bool crew_series_repeat(crew_node *node)
{
    crew_series *series = crew_as_series(node);
    series->due = next_due_time(series, crew_ticker_now(node->host->agenda->ticker));
    return crew_agenda_schedule_again(node, series->due);
}

crew_status crew_future_get_schedule_sized(crew_future *future, crew_schedule *schedule,
                                           size_t size)
{
    if (!future || !schedule)
        return CREW_INVALID;
    if (crew_node_is_forked(future))
        return CREW_FORKED;
    crew_schedule progress = {0};
    crew_node_lock(future);
    if (crew_node_phase(future) == CREW_SCHEDULED) {
        crew_duration due = crew_as_timed(future)->entry.deadline;
        crew_duration now = crew_ticker_now(future->host->agenda->ticker);
        progress.remaining = due == CREW_FOREVER ? CREW_FOREVER : crew_max(due - now, 0);
    }
    if (future->traits.shape == CREW_SERIES) {
        progress.runs = crew_as_series(future)->runs;
        progress.missed = crew_as_series(future)->missed;
    }
    crew_node_unlock(future);
    crew_copy_sized(schedule, size, &progress, sizeof progress);
    return CREW_OK;
}
