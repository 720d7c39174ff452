/* Recycles nodes, which malloc is slow to do when one thread makes them and another frees them. */
#ifndef CREW_TASK_CACHE_H
#define CREW_TASK_CACHE_H

#include "task/node.h"

/* A shape always has the same size. Returns NULL if memory has run out. */
crew_node *crew_cache_take(crew_shape shape, size_t size);
void crew_cache_give(crew_node *node);

/* Nodes are kept only while some executor exists. Closing the last frees those of the calling
 * thread and those shared; other threads free theirs as they exit. */
void crew_cache_open(void);
void crew_cache_close(void);

#endif
