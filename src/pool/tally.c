#include "pool/tally.h"

#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/census.h"
#include "pool/lifecycle.h"
#include "pool/runner.h"

enum { STALE_SLOTS_PER_LOOK = 256 };

/* Sweeping only when half of the slots are stale makes its cost constant per slot removed. */
static void consider_sweeping(crew_engine *engine)
{
    crew_census census = crew_take_census(engine);
    if (census.stale > 0 && census.stale >= census.slots / 2)
        crew_sweep_stale_slots(engine);
}

/* A runner counts at home even if it pushes to an inbox, so as not to hold up other submitters. */
static inline crew_shard *counting_shard(const crew_engine *engine)
{
    const crew_runner *runner = crew_innermost_runner;
    return runner && runner->engine == engine ? runner->home : crew_own_shard(engine);
}

CREW_IN_LINE void tally_and_unlock(crew_engine *engine, crew_shard *shard, unsigned events,
                                   crew_ending ending)
{
    crew_shard_count(shard, events, ending);
    bool looks_for_stale = (events & CREW_TALLY_STALE) &&
                           crew_load(&shard->stale, relaxed) % STALE_SLOTS_PER_LOOK == 0;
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

CREW_OUT_OF_LINE static void tally_anything(crew_engine *engine, unsigned events,
                                            crew_ending ending)
{
    crew_shard *shard = counting_shard(engine);
    if (crew_unlikely(ending == CREW_TASK_DIED || ending == CREW_TASK_EXPIRED))
        crew_fetch_add(ending == CREW_TASK_DIED ? &engine->died : &engine->expired, 1, release);
    crew_lock(&shard->lock);
    tally_and_unlock(engine, shard, events, ending);
}

/* The end of a task that has a node is common enough for a copy of its own. */
void crew_tally_on_own_shard(crew_host *host, unsigned events, crew_ending ending)
{
    crew_engine *engine = crew_engine_of(host);
    const crew_runner *runner = crew_innermost_runner;
    if (events == (CREW_TALLY_END | CREW_TALLY_FREE) && ending == CREW_TASK_SUCCEEDED && runner &&
        runner->engine == engine && crew_lock_at_once(&runner->home->lock))
        tally_and_unlock(engine, runner->home, CREW_TALLY_END | CREW_TALLY_FREE,
                         CREW_TASK_SUCCEEDED);
    else
        tally_anything(engine, events, ending);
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
