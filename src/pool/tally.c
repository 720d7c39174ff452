#include "pool/tally.h"

#include "os/sized.h"
#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/lifecycle.h"
#include "pool/runner.h"

size_t crew_count_slots(const crew_engine *engine)
{
    size_t slots = 0;
    crew_for_each_shard (shard, engine)
        slots += crew_fifo_length(&shard->fifo);
    return slots;
}

static size_t count_stale_slots(const crew_engine *engine)
{
    uint32_t stale = 0;
    crew_for_each_shard (shard, engine)
        stale += crew_load(&shard->stale, relaxed);
    return stale > INT32_MAX ? 0 : stale; /* the sum is no snapshot, and can be negative */
}

/* Sweeping only when half of the slots are stale makes its cost constant per slot removed. */
static void consider_sweeping(crew_engine *engine)
{
    size_t stale = count_stale_slots(engine);
    if (stale > 0 && stale >= crew_count_slots(engine) / 2)
        crew_sweep_stale_slots(engine);
}

CREW_IN_LINE void tally_and_unlock(crew_engine *engine, crew_shard *shard, unsigned events,
                                   crew_ending ending)
{
    crew_shard_count(shard, events, ending);
    bool looks_for_stale = (events & CREW_TALLY_STALE) && ++shard->stale_since_look == 0;
    uint32_t flags = crew_flags(engine);
    bool must_review = (events & CREW_TALLY_SETTLE) && (flags & CREW_WATCHED);
    if (must_review)
        crew_engine_retain(engine);
    crew_unlock(&shard->lock);

    if (crew_unlikely(flags & CREW_ROOM_WANTED) && (events & CREW_TALLY_FREE))
        crew_offer_room(engine);
    if (crew_unlikely(looks_for_stale))
        consider_sweeping(engine);
    if (crew_unlikely(must_review)) {
        crew_review(engine);
        crew_engine_release(engine);
    }
}

void crew_tally_on_own_shard(crew_host *host, unsigned events, crew_ending ending)
{
    crew_engine *engine = crew_engine_of(host);
    crew_shard *shard = crew_own_shard(engine);
    if (crew_unlikely(ending == CREW_TASK_DIED || ending == CREW_TASK_EXPIRED))
        crew_fetch_add(ending == CREW_TASK_DIED ? &engine->died : &engine->expired, 1, release);
    crew_lock(&shard->lock);
    tally_and_unlock(engine, shard, events, ending);
}

bool crew_tally_new_task(crew_engine *engine, unsigned events, crew_ending ending)
{
    crew_shard *shard = crew_own_shard(engine);
    crew_lock(&shard->lock);
    if (crew_refuses_new_tasks(engine)) {
        crew_unlock(&shard->lock);
        return false;
    }
    tally_and_unlock(engine, shard, CREW_TALLY_ACCEPT | events, ending);
    return true;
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

size_t crew_count_queued(const crew_engine *engine)
{
    size_t slots = crew_count_slots(engine);
    size_t uncounted = count_stale_slots(engine) + crew_load(&engine->invitations, relaxed);
    return slots - crew_min(uncounted, slots);
}

uint64_t crew_count_freed(const crew_engine *engine)
{
    uint64_t freed = 0;
    crew_for_each_shard (shard, engine)
        freed += crew_load(&shard->completed, acquire) + crew_load(&shard->freed, acquire);
    return freed;
}

size_t crew_count_on_callers(const crew_engine *engine)
{
    unsigned count = 0;
    crew_for_each_shard (shard, engine)
        count += crew_load(&shard->on_callers, relaxed);
    return (uint16_t)count > INT16_MAX ? 0 : (uint16_t)count;
}

size_t crew_count_held(const crew_engine *engine)
{
    uint64_t held = engine->granted - crew_count_freed(engine);
    crew_for_each_shard (shard, engine)
        held -= crew_load(&shard->credit, acquire);
    return (size_t)held;
}

uint64_t crew_count_endings(const crew_engine *engine, crew_ending ending)
{
    if (ending == CREW_TASK_DIED || ending == CREW_TASK_EXPIRED)
        return crew_load(ending == CREW_TASK_DIED ? &engine->died : &engine->expired, acquire);
    uint64_t count = 0;
    crew_for_each_shard (shard, engine) {
        count += crew_load(crew_shard_endings(shard, ending), acquire);
        if (ending == CREW_TASK_SUCCEEDED)
            count += crew_load(&shard->completed, acquire);
    }
    return count;
}

crew_status crew_get_stats_sized(crew_executor *executor, crew_stats *stats, size_t size)
{
    crew_status status = stats ? crew_check_handle(executor, CREW_MAY_INSPECT) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_engine *engine = executor->engine;
    /* Endings are read before acceptances, so that they never seem to outnumber them. */
    crew_stats now = {0};
    now.succeeded = crew_count_endings(engine, CREW_TASK_SUCCEEDED);
    now.failed = crew_count_endings(engine, CREW_TASK_FAILED);
    now.died = crew_count_endings(engine, CREW_TASK_DIED);
    now.cancelled = crew_count_endings(engine, CREW_TASK_CANCELLED);
    now.discarded = crew_count_endings(engine, CREW_TASK_DISCARDED);
    now.expired = crew_count_endings(engine, CREW_TASK_EXPIRED);
    now.failed_runs = crew_load(&engine->host.failed_runs, relaxed);
    now.rejected = crew_load(&engine->rejected, relaxed);
    crew_agenda_counts agenda = crew_agenda_count(&engine->agenda);
    now.scheduled = agenda.waiting;
    now.accepted = agenda.accepted;
    now.cancelled += agenda.cancelled;
    crew_for_each_shard (shard, engine)
        now.accepted += crew_load(&shard->accepted, acquire);

    crew_mutex_lock(&engine->mutex);
    now.state = engine->state;
    now.paused = crew_flags(engine) & CREW_PAUSED;
    size_t held = crew_count_held(engine);
    size_t queued = crew_count_queued(engine);
    now.queued = crew_min(queued, held);
    now.active = held - now.queued;
    if (engine->kind->count_threads)
        engine->kind->count_threads(engine, &now);
    crew_mutex_unlock(&engine->mutex);
    now.active += crew_count_on_callers(engine);
    crew_copy_sized(stats, size, &now, sizeof now);
    return CREW_OK;
}
