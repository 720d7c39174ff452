/* Waiting for an engine, pausing it, and bringing it to an end. */
#ifndef CREW_POOL_LIFECYCLE_H
#define CREW_POOL_LIFECYCLE_H

#include "pool/engine.h"

/* Wakes those who wait for idleness, and moves a shutdown on if the work has run out. Call it, with
 * no lock held and the engine kept alive, whenever either may have become true. */
void crew_review(crew_engine *engine);

/* Terminates a finishing engine that has no occupants. Needs the mutex, and may let go of it. */
void crew_terminate_if_vacant(crew_engine *engine);

/* Makes a new engine a lane of parent. Returns CREW_SHUT_DOWN. */
crew_status crew_engine_adopt(crew_engine *parent, crew_engine *lane);

#endif
