/* Counting events on the shards. */
#ifndef CREW_POOL_TALLY_H
#define CREW_POOL_TALLY_H

#include "pool/engine.h"

/* crew_host_ops.tally. Under the mutex, only entering and purging may be tallied. */
void crew_tally_on_own_shard(crew_host *host, unsigned events, crew_ending ending);

/* Accepts a task that takes no place, and tallies these events too. Returns false if it is too late
 * for new tasks. */
bool crew_tally_new_task(crew_engine *engine, unsigned events, crew_ending ending);

#endif
