#include "pool/pace.h"

#include "pool/engine.h"

/* A batch is about this much work, and hauls of a few batches are all that reorders tasks. */
#define BATCH_DURATION (10 * CREW_MICROSECOND)

/* Rounds come this often, so that no shard starves. */
#define ROUND_DURATION (20 * CREW_MICROSECOND)

/* A runner that keeps up with a stream of tiny tasks takes them one by one from under the
 * submitter's hands, which slows both. Standing back lets a batch gather. */
#define LONGEST_PAUSE (8 * CREW_MICROSECOND)

#ifndef CREW_PACE_WINDOW
#define CREW_PACE_WINDOW 64
#endif

enum { LARGEST_BATCH = 2048 };

void crew_pace_reset(crew_pace *pace)
{
    *pace = (crew_pace){.batch = 1, .window_left = 2, .pause = CREW_SHORTEST_PAUSE};
}

bool crew_pace_close_window(crew_pace *pace, uint32_t flags)
{
    crew_duration now = crew_os_now();
    crew_duration batch = BATCH_DURATION * CREW_PACE_WINDOW / (now - pace->window_start + 1);
    pace->batch = (unsigned)crew_min(crew_max(batch, 1), LARGEST_BATCH);
    pace->window_start = now;
    pace->window_left = CREW_PACE_WINDOW;
    bool is_round = now - pace->last_round >= ROUND_DURATION;
    if (is_round)
        pace->last_round = now;
    /* The window that follows each round goes oldest first, so that the old ones do not starve. */
    pace->newest_first = crew_pace_is_tiny(pace) && !is_round && !(flags & CREW_ONE_HOME);
    return is_round;
}

/* Someone may be waiting for a node, so only a stream of posts earns longer pauses. */
void crew_pace_note_take(crew_pace *pace, const crew_shard *stream, bool took_a_post)
{
    pace->stream = stream;
    pace->took_a_post = took_a_post;
    pace->pause =
        stream && took_a_post ? crew_min(2 * pace->pause, LONGEST_PAUSE) : CREW_SHORTEST_PAUSE;
}
