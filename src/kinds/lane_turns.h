/* How a lane gets threads. It requests its turns at the priority of the most urgent task that it
 * has waiting. A thread of an ancestor that waits for its work takes a turn unasked. */
#ifndef CREW_KINDS_LANE_TURNS_H
#define CREW_KINDS_LANE_TURNS_H

#include "kinds/lane.h"

/* crew_kind.wake: makes, moves or withdraws the request, to fit what waits. */
void crew_update_request(crew_executor *executor);

/* The request's function. */
void crew_answer_request(crew_internal_task *request, crew_status status);

/* For crew_kind. */
bool crew_lane_admits_helper(crew_executor *executor, bool needs_work);
bool crew_assist_lane(crew_executor *executor, crew_wait *wait);
bool crew_take_turn_for_node(crew_node *node, crew_wait *wait);
bool crew_take_whole_turn(crew_executor *executor, crew_wait *wait);

#endif
