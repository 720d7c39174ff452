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
 * before wrote. A lane has no thread of its own. Its submitters share one queue. It takes turns
 * with the parent's submitters and other lanes, at the priority of its most urgent task. It has its
 * own queue, counters and lifecycle, and shares the parent's before_task, after_task, dropped,
 * capture and release hooks. Outside submits block when 1,048,576 tasks wait. The parent may be a
 * lane, whose limit then covers both.
 *
 * Each thread that a lane is using or waiting for holds one place in parent, past the bound if need
 * be, and shows there as active or queued. A thread of parent that waits for the lane, or for one
 * of its tasks, helps within the limit. With a limit of 1 it runs those ahead first. A task that
 * waits for a later one of its own lane runs just that one, inside the wait. So does one that
 * waits for it by way of other tasks. Of two serial lanes whose tasks wait for each other's lanes,
 * one gets CREW_DEADLOCK.
 *
 * The caller passes *lane to crew_destroy, which waits for its tasks. Pausing parent holds those
 * until it is resumed. If parent is a loop, and the caller was the last to drain it or has created
 * it and nobody has, the caller runs them. Shutting down or destroying parent shuts the lane down
 * too, and its handle stays valid.
 *
 * A lane made from a view schedules only if the view may.
 *
 * Returns CREW_INVALID for a limit of 0 or lanes nested more than CREW_MAX_LANE_DEPTH deep,
 * CREW_SHUT_DOWN or CREW_NO_MEMORY.
 */
CREW_API crew_status crew_lane_create(crew_executor *parent, unsigned limit, crew_executor **lane);

#define CREW_MAX_LANE_DEPTH 64U
#define CREW_MAX_WEIGHT 10000U

/** The settings of a lane that is a bulkhead. Start from crew_limited and change what you need. */
typedef struct crew_lane_config {
    const char *name; /**< NULL, or copied and not empty; reports then show the lane apart */
    unsigned limit;   /**< tasks that run at once; at least 1 */
    /** It is full when limit + queue_capacity tasks are queued or running; or CREW_UNBOUNDED. */
    size_t queue_capacity;
    /** As for a pool. A task that its caller runs is outside the limit and the rate. */
    crew_overflow overflow;
    /** Its share of the parent's thread time among busy lanes, up to CREW_MAX_WEIGHT; 0 is 1. */
    unsigned weight;
    double rate; /**< starts a second; 0 is no limit. Tasks wait in the queue, holding no thread */
    unsigned burst; /**< starts that the rate lets it save up; 0 is 1 */
    crew_overflow_fn *overflow_handler;
    void *overflow_context;
} crew_lane_config;

CREW_API void crew_limited_sized(unsigned limit, crew_lane_config *config, size_t size);
CREW_API const char *crew_lane_config_problem_sized(const crew_lane_config *config, size_t size);
CREW_API crew_status crew_lane_create_with_sized(crew_executor *parent,
                                                 const crew_lane_config *config, size_t size,
                                                 crew_executor **lane);
CREW_API crew_status crew_lane_get_config_sized(crew_executor *lane, crew_lane_config *config,
                                                size_t size);
CREW_API crew_status crew_lane_configure_sized(crew_executor *lane,
                                               const crew_lane_config *expected,
                                               const crew_lane_config *config, size_t size);

/** The settings that crew_lane_create uses. */
static inline crew_lane_config crew_limited(unsigned limit)
{
    crew_lane_config config;
    crew_limited_sized(limit, &config, sizeof config);
    return config;
}

/** NULL if config is valid, else a static sentence that names the field at fault. */
static inline const char *crew_lane_config_problem(const crew_lane_config *config)
{
    return crew_lane_config_problem_sized(config, sizeof *config);
}

/** crew_lane_create with settings.
 *
 * A lane that has had more than its share waits while other busy lanes catch up. One that has been
 * idle starts level with them. A rate covers the tasks of inner lanes too.
 *
 * Returns CREW_INVALID (crew_lane_config_problem says why), CREW_SHUT_DOWN, CREW_NO_MEMORY, or
 * CREW_NO_THREAD if it has a rate and the timer thread cannot start.
 */
static inline crew_status
crew_lane_create_with(crew_executor *parent, const crew_lane_config *config, crew_executor **lane)
{
    return crew_lane_create_with_sized(parent, config, sizeof *config, lane);
}

/** Reads a lane's settings. name points into the lane, and lasts as long as it does.
 *
 * Returns CREW_UNSUPPORTED if the executor is not a lane.
 */
static inline crew_status crew_lane_get_config(crew_executor *lane, crew_lane_config *config)
{
    return crew_lane_get_config_sized(lane, config, sizeof *config);
}

/** Changes all of a lane's settings but its name in one step, or not at all. It loses no task.
 *
 * Unless expected is NULL, it does so only if the settings still equal those, as crew_configure_if
 * does.
 *
 * Returns CREW_CONFLICT, CREW_UNSUPPORTED if it is not a lane, or as crew_lane_create_with.
 */
static inline crew_status crew_lane_configure(crew_executor *lane, const crew_lane_config *expected,
                                              const crew_lane_config *config)
{
    return crew_lane_configure_sized(lane, expected, config, sizeof *config);
}

#ifdef __cplusplus
}
#endif

#endif
