#include "pool/tally.h"

#include "pool/backlog.h"
#include "pool/census.h"
#include "pool/lifecycle.h"

/* Sweeping only when half of the slots are stale makes its cost constant per slot removed. */
void crew_consider_sweeping(crew_engine *engine)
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

void crew_review_and_release(crew_engine *engine)
{
    crew_review(engine);
    crew_engine_release(engine);
}

CREW_OUT_OF_LINE static void tally_anything(crew_engine *engine, unsigned events,
                                            crew_ending ending)
{
    crew_shard *shard = counting_shard(engine);
    if (crew_unlikely(ending == CREW_TASK_DIED || ending == CREW_TASK_EXPIRED))
        crew_fetch_add(ending == CREW_TASK_DIED ? &engine->died : &engine->expired, 1, release);
    crew_lock(&shard->lock);
    crew_tally_and_unlock(engine, shard, events, ending);
}

/* The end of a task that has a node is common enough for a copy of its own. */
void crew_tally_on_own_shard(crew_host *host, unsigned events, crew_ending ending)
{
    crew_engine *engine = crew_engine_of(host);
    const crew_runner *runner = crew_innermost_runner;
    if (events == (CREW_TALLY_END | CREW_TALLY_FREE) && ending == CREW_TASK_SUCCEEDED && runner &&
        runner->engine == engine && crew_lock_at_once(&runner->home->lock))
        crew_tally_and_unlock(engine, runner->home, CREW_TALLY_END | CREW_TALLY_FREE,
                              CREW_TASK_SUCCEEDED);
    else
        tally_anything(engine, events, ending);
}
