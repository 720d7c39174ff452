/* Waits that leave an executor and come back to it. */
#include "scenarios/jobs.h"

#include <crew/continuation.h>
#include <crew/lane.h>

static crew_executor *stops[4];
static unsigned stop_count;
static bool shares_a_serial_lane;

/* Journeys that meet at a serial lane may shut each other out of it, and no others may fail. */
static bool has_arrived(crew_status status)
{
    CHECK(status == CREW_OK || (status == CREW_DEADLOCK && shares_a_serial_lane));
    return status == CREW_OK;
}

static void call_through_a_lane(job *next)
{
    crew_executor *lane;
    CHECK_OK(crew_lane_create(stops[choose(stop_count)], 1, &lane));
    CHECK_OK(submit(lane, next));
    if (chance(2))
        has_arrived(crew_wait_idle(lane, CREW_FOREVER));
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
    bool has_ended = true;
    if (chance(3)) {
        call_through_a_lane(next);
    } else {
        CHECK_OK(submit_with_future(stops[choose(stop_count)], next));
        has_ended = has_arrived(group ? crew_group_wait(group, CREW_FOREVER, NULL)
                                      : crew_future_wait(next->future, CREW_FOREVER, NULL));
    }
    if (has_ended && next->ending != CREW_TASK_SUCCEEDED)
        CHECK(next->ending == CREW_TASK_CANCELLED && shares_a_serial_lane);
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
    unsigned limit = 1 + choose(2);
    CHECK_OK(crew_lane_create(second, limit, &lane));
    stops[0] = stops[2] = pool;
    stops[1] = second;
    stops[3] = lane;
    stop_count = chance(2) ? 2 : 4;
    shares_a_serial_lane = limit == 1 && stop_count == 4;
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

/* ---- Serial lanes that call one way, with threads to spare ---- */

static int calling_onward(job *self)
{
    job *callee = new_job(self->number > 0 ? calling_onward : lingering, (crew_task){0});
    callee->number = self->number - 1;
    CHECK_OK(submit_with_future(stops[self->number], callee));
    CHECK_OK(crew_future_wait(callee->future, CREW_FOREVER, NULL));
    return 0;
}

SCENARIO(clients_of_a_serial_lane_that_calls_another_pool)
{
    create_pool(steady_config(3));
    crew_config config = steady_config(1);
    CHECK_OK(crew_create(&config, &stops[0]));
    CHECK_OK(crew_lane_create(pool, 1, &stops[1]));
    for (int clients = 0; clients < 3; clients++) {
        job *client = new_job(calling_onward, (crew_task){0});
        client->number = 1;
        CHECK_OK(submit(pool, client));
    }
    AWAIT(count_unended_jobs() == 0);
    CHECK_OK(crew_destroy(stops[1]));
    CHECK_OK(crew_destroy(stops[0]));
    finish_pool();
}

/* ---- An adaptive pool with more waiters than it replaces ---- */

static crew_executor *narrow, *way_back;
static bool has_called_back;

static int calling_narrow(job *self)
{
    (void)self;
    spread_news();
    job *callee = new_job(NULL, (crew_task){0});
    if (submit_with_future(narrow, callee) == CREW_OK)
        await_future(callee);
    return 0;
}

static int calling_back(job *self)
{
    (void)self;
    spread_news();
    AWAIT(count_running_jobs(pool) >= 5);
    has_called_back = true;
    spread_news();
    job *callee = new_job(chance(4) ? dying : NULL, (crew_task){0});
    if (submit_with_future(way_back, callee) == CREW_OK)
        await_future(callee);
    return 0;
}

SCENARIO(spares_against_pause_and_shutdown)
{
    crew_config config = steady_config(1);
    CHECK_OK(crew_create(&config, &narrow));
    config = config_for_threads(8);
    config.growth = CREW_GROW_FIRST;
    config.parallelism = 1;
    create_pool(config);
    way_back = pool;
    if (chance(2))
        CHECK_OK(crew_lane_create(pool, 1, &way_back));
    job *first = launch(narrow, calling_back, (crew_task){0});
    AWAIT(first->running);
    for (int i = 0; i < 7; i++)
        launch(pool, calling_narrow, (crew_task){.priority = CREW_PRIORITY_HIGH});
    AWAIT(has_called_back);
    linger();
    if (chance(2))
        pause_for_a_moment(pool);
    if (chance(3))
        CHECK_OK(crew_shutdown_now(pool));
    await_future(first);
    if (way_back != pool)
        CHECK_OK(crew_destroy(way_back));
    finish_pool();
    CHECK_OK(crew_destroy(narrow));
}

/* ---- Running tasks that wait for each other in a circle ---- */

static crew_future *awaited[3];
static bool is_circle_laid;
static unsigned failed_waits;

static int circling(job *self)
{
    spread_news();
    AWAIT(is_circle_laid);
    linger();
    crew_status status = crew_future_wait(awaited[self->number], CREW_FOREVER, NULL);
    CHECK(status == CREW_OK || status == CREW_DEADLOCK);
    failed_waits += status == CREW_DEADLOCK;
    return 0;
}

/* One of the waits may be for any of its successor and a way out. */
SCENARIO(a_circle_of_waits_against_a_way_out)
{
    create_pool(steady_config(4));
    unsigned length = 2 + choose(2);
    for (unsigned i = 0; i < length; i++) {
        job *member = new_job(circling, (crew_task){0});
        member->number = (i + 1) % length;
        CHECK_OK(submit_with_future(pool, member));
        awaited[i] = member->future;
    }
    AWAIT(count_running_jobs(pool) == length);
    enum { NONE, FAILS, SUCCEEDS } way_out = choose(3);
    crew_future *any = NULL;
    if (way_out != NONE) {
        const job *other = launch(pool, way_out == FAILS ? failing : lingering,
                                  (crew_task){.delay = chance(2) * short_time()});
        CHECK_OK(crew_future_any((crew_future *[]){awaited[0], other->future}, 2, &any));
        awaited[0] = any;
    }
    is_circle_laid = true;
    spread_news();
    AWAIT(count_unended_jobs() == 0);
    CHECK(failed_waits == (way_out != SUCCEEDS));
    crew_future_release(any);
    finish_pool();
}
