/* What the shards' counters add up to. A census is exact once the engine is at rest. */
#ifndef CREW_POOL_CENSUS_H
#define CREW_POOL_CENSUS_H

#include "pool/engine.h"

typedef struct crew_census {
    uint64_t accepted, succeeded, failed, cancelled, discarded;
    size_t slots;
    size_t stale;      /* of those */
    size_t queued;     /* of those, the ones that hold a place */
    size_t on_callers; /* tasks that are running on their submitters */
    uint64_t unheld;   /* places granted that have been freed, or are still credit */
} crew_census;

crew_census crew_take_census(const crew_engine *engine);

/* The census was taken under the mutex, which is still held. */
static inline size_t crew_places_held(const crew_engine *engine, const crew_census *census)
{
    return (size_t)(engine->granted - crew_min(census->unheld, engine->granted));
}

/* These read only what they need. */
size_t crew_count_slots(const crew_engine *engine);
uint64_t crew_count_freed(const crew_engine *engine);

/* Whether every task that has entered has settled. */
bool crew_is_idle(crew_engine *engine);

#endif
