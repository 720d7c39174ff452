/* The rule that no task waits while someone could be running it.
 *
 * A searcher is a runner that is awake, has no task, and will look at every shard before it
 * sleeps. A push summons a runner only if there is no searcher and there is a reserve: a sleeping
 * thread, or room for another. In return, whoever stops being the last searcher, or makes a
 * reserve, looks at the shards once more and summons a runner if anything waits.
 *
 * Neither side can miss the other. The push loads `coverage` while it holds the shard's lock; the
 * other side writes `coverage` and then waits out each lock before it reads the length.
 *
 * A pool may hide its reserve for a bounded time behind a sentry: see waking.c.
 */
#ifndef CREW_POOL_COVERAGE_H
#define CREW_POOL_COVERAGE_H

#include "pool/engine.h"

/* Call it under the lock of a shard that has just gained slots. If it returns true, call
 * crew_summon_and_release after unlocking. The reference that it takes makes the unlock the last
 * touch of an engine that the task's own end may let someone destroy. */
static inline bool crew_needs_summons(crew_engine *engine)
{
    if (crew_likely(crew_load(&engine->coverage, seq_cst) > CREW_WAKING))
        return false;
    crew_engine_retain(engine);
    return true;
}

void crew_summon_and_release(crew_engine *engine);

/* Whether a runner would find a slot. It may miss a push that is under way. */
bool crew_sees_work(const crew_engine *engine);

/* Only an answer of false comes by the handshake above. A summons that follows an answer of true
 * must therefore ask again before it decides that there is nothing to do. */
bool crew_has_more_slots_than(crew_engine *engine, size_t count);

static inline bool crew_has_slots(crew_engine *engine)
{
    return crew_has_more_slots_than(engine, 0);
}

/* The same, but of one instant, so that it cannot miss slots that are moving between shards. */
bool crew_has_slots_now(crew_engine *engine);

/* The second look: summons a runner if tasks wait and nobody is searching. */
void crew_cover(crew_engine *engine);

static inline void crew_start_searching(crew_engine *engine)
{
    crew_fetch_add(&engine->coverage, CREW_SEARCHER, seq_cst);
}

static inline void crew_stop_searching(crew_engine *engine)
{
    if (crew_fetch_sub(&engine->coverage, CREW_SEARCHER, seq_cst) == CREW_SEARCHER)
        crew_cover(engine);
}

/* Needs the mutex. Making a reserve calls for crew_cover or crew_stop_searching after unlocking. */
void crew_set_reserve(crew_engine *engine, bool has_reserve);

#endif
