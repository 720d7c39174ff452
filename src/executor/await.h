/* Waiting for a whole executor. */
#ifndef CREW_EXECUTOR_AWAIT_H
#define CREW_EXECUTOR_AWAIT_H

#include "executor/executor.h"

typedef enum crew_awaited {
    CREW_AWAIT_IDLENESS,
    CREW_AWAIT_STILLNESS, /* idleness, with no continuation left in it or its lanes */
    CREW_AWAIT_TERMINATION
} crew_awaited;

/* The calling thread is not inside the executor. Returns CREW_TIMEOUT or CREW_DEADLOCK. */
crew_status crew_await(crew_executor *executor, crew_awaited awaited, crew_duration deadline);

/* Takes a locked continuation that has just been set to follow a future, and unlocks it. Whoever
 * awaits the end of its executor must hear of it. */
void crew_note_new_continuation(crew_node *node);

#endif
