/* How a runner adapts to the size of its tasks, judged by an occasional look at the clock. */
#ifndef CREW_POOL_PACE_H
#define CREW_POOL_PACE_H

#include "pool/shard.h"

/* Tasks count as tiny when a batch holds this many. */
#ifndef CREW_TINY_TASK_BATCH
#define CREW_TINY_TASK_BATCH 32
#endif

#define CREW_SHORTEST_PAUSE CREW_MICROSECOND

typedef struct crew_pace {
    unsigned batch;       /* how many tasks to move home at once; 1 keeps the order submitted */
    bool newest_first;    /* of the tasks submitted at home, so that a tree of them stays small */
    unsigned window_left; /* takes until the next look at the clock */
    crew_duration window_start, last_round;
    const crew_shard *stream; /* where it last took all of several tasks, or NULL */
    bool took_a_post;         /* when it last took a task from another shard */
    crew_duration pause;      /* how long to let the next batch gather there */
} crew_pace;

void crew_pace_reset(crew_pace *pace);

/* Call it when window_left runs out, with the engine's flags. Returns true when it is time for a
 * round: a take from the next shard even though there is work at home. */
bool crew_pace_close_window(crew_pace *pace, uint32_t flags);

/* `stream` is the shard that a take has just emptied of several tasks, else NULL. */
void crew_pace_note_take(crew_pace *pace, const crew_shard *stream, bool took_a_post);

/* Refilling an empty home does all that a round is for. */
static inline void crew_pace_note_round(crew_pace *pace)
{
    pace->last_round = pace->window_start;
}

static inline bool crew_pace_is_tiny(const crew_pace *pace)
{
    return pace->batch >= CREW_TINY_TASK_BATCH;
}

#endif
