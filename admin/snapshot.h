/* The one description of a process's pools, from which the metrics and crewctl's views are made. */
#ifndef CREW_ADMIN_SNAPSHOT_H
#define CREW_ADMIN_SNAPSHOT_H

#include "pools.h"

/* NULL if memory runs out. */
json_t *crew_snapshot(const crew_held_pool *pools);

/* Writes a snapshot in Prometheus's text format. */
void crew_write_metrics(crew_text *text, const json_t *snapshot);

#endif
