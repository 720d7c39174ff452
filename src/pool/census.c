#include "pool/census.h"

#include "os/sized.h"

/* It reads each shard once, as a runner takes its lines straight back. */
crew_census crew_take_census(const crew_engine *engine)
{
    crew_census census = {0};
    uint32_t stale = 0;
    uint16_t on_callers = 0;
    crew_for_each_shard (shard, engine) {
        uint64_t completed = crew_load(&shard->completed, acquire);
        census.succeeded += completed + crew_load(&shard->succeeded, acquire);
        census.failed += crew_load(&shard->failed, acquire);
        census.cancelled += crew_load(&shard->cancelled, acquire);
        census.discarded += crew_load(&shard->discarded, acquire);
        census.unheld += completed + crew_load(&shard->freed, acquire);
        census.accepted += crew_load(&shard->accepted, acquire);
        census.unheld += crew_load(&shard->credit, acquire);
        census.slots += crew_fifo_length(&shard->fifo);
        stale += crew_load(&shard->stale, relaxed);
        on_callers += crew_load(&shard->on_callers, relaxed);
    }
    /* These sums are no snapshots, and can be negative. */
    census.stale = stale > INT32_MAX ? 0 : stale;
    census.on_callers = on_callers > INT16_MAX ? 0 : on_callers;
    size_t placeless = census.stale + crew_load(&engine->invitations, relaxed);
    census.queued = census.slots - crew_min(placeless, census.slots);
    return census;
}

size_t crew_count_slots(const crew_engine *engine)
{
    size_t slots = 0;
    crew_for_each_shard (shard, engine)
        slots += crew_fifo_length(&shard->fifo);
    return slots;
}

uint64_t crew_count_freed(const crew_engine *engine)
{
    uint64_t freed = 0;
    crew_for_each_shard (shard, engine)
        freed += crew_load(&shard->completed, acquire) + crew_load(&shard->freed, acquire);
    return freed;
}

/* A task enters before it settles, so with the settlings read first the sums cannot meet early. */
bool crew_is_idle(crew_engine *engine)
{
    uint64_t settled = 0;
    uint64_t entered = 0;
    crew_for_each_shard (shard, engine) {
        crew_await_unlock(&shard->lock);
        settled += crew_shard_settled(shard);
    }
    crew_for_each_shard (shard, engine)
        entered += crew_load(&shard->accepted, acquire) + crew_load(&shard->reentered, acquire);
    return settled == entered;
}

crew_status crew_get_stats_sized(crew_executor *executor, crew_stats *stats, size_t size)
{
    crew_status status = stats ? crew_check_handle(executor, CREW_MAY_INSPECT) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_engine *engine = executor->engine;
    crew_stats now = {
        .died = crew_load(&engine->died, acquire),
        .expired = crew_load(&engine->expired, acquire),
        .failed_runs = crew_load(&engine->host.failed_runs, relaxed),
        .rejected = crew_load(&engine->rejected, relaxed),
    };
    crew_mutex_lock(&engine->mutex);
    crew_census census = crew_take_census(engine);
    size_t held = crew_places_held(engine, &census);
    now.state = engine->state;
    now.paused = crew_flags(engine) & CREW_PAUSED;
    if (engine->kind->count_threads)
        engine->kind->count_threads(engine, &now);
    crew_mutex_unlock(&engine->mutex);
    crew_agenda_counts agenda = crew_agenda_count(&engine->agenda);

    now.succeeded = census.succeeded;
    now.failed = census.failed;
    now.cancelled = census.cancelled + agenda.cancelled;
    now.discarded = census.discarded;
    /* A task may have been accepted on a shard already read, and ended on a later one. */
    uint64_t ended =
        now.succeeded + now.failed + now.died + now.cancelled + now.discarded + now.expired;
    now.accepted = crew_max(census.accepted + agenda.accepted, ended);
    now.scheduled = agenda.waiting;
    now.queued = crew_min(census.queued, held);
    now.active = held - now.queued + census.on_callers;
    crew_copy_sized(stats, size, &now, sizeof now);
    return CREW_OK;
}
