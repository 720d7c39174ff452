/* Going through the inputs of a join that have not ended. */
#ifndef CREW_TASK_INPUTS_H
#define CREW_TASK_INPUTS_H

#include "task/cursor.h"
#include "task/join.h"

/* It starts zeroed. */
typedef struct crew_inputs {
    size_t next_edge;
    crew_group *group;
    crew_cursor members;
} crew_inputs;

/* Takes a pending join that is locked and pinned, and unlocks it. Returns the next input, locked,
 * or NULL if there is none for now. */
crew_node *crew_next_input(crew_node *join, crew_inputs *inputs);

/* Has crew_next_input begin again with the first. */
void crew_rewind_inputs(crew_inputs *inputs);

/* Hold no lock. */
void crew_close_inputs(crew_inputs *inputs);

/* An input that a locked join of futures still awaits, or NULL. `turn` says where to look first. */
crew_node *crew_pick_input(const crew_node *join, unsigned turn);

#endif
