/* Counting events on the shards, and what the sums say. */
#ifndef CREW_POOL_TALLY_H
#define CREW_POOL_TALLY_H

#include "pool/engine.h"

/* crew_host_ops.tally. Under the mutex, only entering and purging may be tallied. */
void crew_tally_on_own_shard(crew_host *host, unsigned events, crew_ending ending);

/* Accepts a task that takes no place, and tallies these events too. Returns false if it is too late
 * for new tasks. */
bool crew_tally_new_task(crew_engine *engine, unsigned events, crew_ending ending);

/* Whether every task that has entered has settled. */
bool crew_is_idle(crew_engine *engine);

size_t crew_count_slots(const crew_engine *engine);

/* What is in the queue and holds a place. */
size_t crew_count_queued(const crew_engine *engine);

uint64_t crew_count_endings(const crew_engine *engine, crew_ending ending);
uint64_t crew_count_freed(const crew_engine *engine);
size_t crew_count_on_callers(const crew_engine *engine);

/* Needs the mutex. */
size_t crew_count_held(const crew_engine *engine);

#endif
