/** Lanes: executors that borrow the threads of another, a limited number at a time. */
#ifndef CREW_LANE_H
#define CREW_LANE_H

#include <crew/crew.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Creates an executor that runs at most limit of its tasks at once, on the threads of parent.
 *
 * With a limit of 1, tasks of equal priority run in the order accepted, and each sees what the one
 * before wrote. A lane has no thread of its own, and a busy one gives way to the parent's other
 * work. It has its own queue, counters and lifecycle, and shares the parent's before_task,
 * after_task and dropped hooks. Outside submits block when 1,048,576 tasks wait.
 *
 * Each thread that a lane is using or waiting for holds one place in parent, past the bound if need
 * be, and shows there as active or queued. A thread of parent helps with the lane's tasks only when
 * it waits for the whole lane, not for one of its futures.
 *
 * The caller passes *lane to crew_destroy. Shutting down or destroying parent shuts the lane down
 * too, and its handle stays valid. Destroying a lane waits for its tasks, so unless the caller is a
 * thread of parent, that must not be paused, or be a loop that only the caller drains.
 *
 * A lane made from a view schedules only if the view may.
 *
 * Returns CREW_INVALID for a limit of 0, CREW_SHUT_DOWN or CREW_NO_MEMORY.
 */
CREW_API crew_status crew_lane_create(crew_executor *parent, unsigned limit, crew_executor **lane);

#ifdef __cplusplus
}
#endif

#endif
