/* Waits that leave an executor and come back to it. */
#include "scenarios/jobs.h"

#include <crew/lane.h>

static crew_executor *stops[4];
static unsigned stop_count;

static void call_through_a_lane(job *next)
{
    crew_executor *lane;
    CHECK_OK(crew_lane_create(stops[choose(stop_count)], 1, &lane));
    CHECK_OK(submit(lane, next));
    if (chance(2))
        CHECK_OK(crew_wait_idle(lane, CREW_FOREVER));
    CHECK_OK(crew_destroy(lane));
}

/* `number` is how many more calls the journey makes. */
static int travelling(job *self)
{
    linger();
    if (self->number == 0)
        return 0;
    crew_group *group = NULL;
    if (chance(3))
        CHECK_OK(crew_group_create(&group));
    job *next = new_job(travelling, (crew_task){.group = group});
    next->number = self->number - 1;
    if (chance(3)) {
        call_through_a_lane(next);
    } else {
        CHECK_OK(submit_with_future(stops[choose(stop_count)], next));
        CHECK_OK(group ? crew_group_wait(group, CREW_FOREVER, NULL)
                       : crew_future_wait(next->future, CREW_FOREVER, NULL));
    }
    CHECK(next->ending == CREW_TASK_SUCCEEDED);
    crew_group_release(group);
    return 0;
}

SCENARIO(journeys_between_pools)
{
    crew_config config = steady_config(1 + chance(3));
    config.queue_capacity = chance(2) ? 1 : 100;
    config.overflow = CREW_OVERFLOW_BLOCK;
    create_pool(config);
    crew_executor *second;
    crew_executor *lane;
    config.core_threads = config.max_threads = 1 + chance(3);
    CHECK_OK(crew_create(&config, &second));
    CHECK_OK(crew_lane_create(second, 1 + choose(2), &lane));
    stops[0] = stops[2] = pool;
    stops[1] = second;
    stops[3] = lane;
    stop_count = chance(2) ? 2 : 4;
    for (unsigned journeys = 1 + choose(3); journeys > 0; journeys--) {
        job *first = new_job(travelling, (crew_task){0});
        first->number = 1 + choose(3);
        CHECK_OK(submit(stops[choose(stop_count)], first));
    }
    AWAIT(count_unended_jobs() == 0);
    CHECK_OK(crew_destroy(lane));
    CHECK_OK(crew_destroy(second));
    finish_pool();
}
