/* Running a task on the thread that submitted it. */
#ifndef CREW_POOL_CALLER_H
#define CREW_POOL_CALLER_H

#include "pool/engine.h"

/* Takes a locked node that has been accepted without a place, and unlocks it. */
void crew_run_on_caller(crew_engine *engine, crew_node *node);

/* Accepts and runs a task that a slot could hold, for an engine with no hooks around its runs.
 * It is counted on `shard`. Returns CREW_SHUT_DOWN. */
crew_status crew_post_on_caller(crew_engine *engine, crew_shard *shard, const crew_task *task);

#endif
