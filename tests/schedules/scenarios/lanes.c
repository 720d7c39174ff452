/* A lane's requests for turns, and turns that waiters take through lanes within lanes. */
#include "scenarios/jobs.h"

#include <crew/lane.h>

static crew_executor *outer, *inner;
static unsigned outer_limit, inner_limit;

static void create_nested_lanes(crew_config config)
{
    create_pool(config);
    outer_limit = 1 + choose(2);
    inner_limit = 1 + choose(2);
    CHECK_OK(crew_lane_create(pool, outer_limit, &outer));
    CHECK_OK(crew_lane_create(outer, inner_limit, &inner));
}

static void finish_nested_lanes(void)
{
    join_others();
    crew_executor *const all[] = {pool, outer, inner};
    for (unsigned i = 0, first = choose(3), stride = 1 + choose(2); i < 3; i++)
        CHECK_OK(crew_destroy(all[(first + i * stride) % 3]));
}

static crew_executor *any_level(void)
{
    return chance(3) ? pool : chance(2) ? outer : inner;
}

static crew_task any_priority(void)
{
    return (crew_task){.priority = (int)choose(3) - 1};
}

/* How many jobs had been accepted when the pool's one thread last finished a job. */
static unsigned accepted_by_last_look;

static int keeping_priority(job *self)
{
    for (const job *each = jobs; each < jobs + accepted_by_last_look; each++)
        CHECK(each->runs > 0 || each->task.priority <= self->task.priority);
    linger();
    learn_from_others();
    accepted_by_last_look = job_count - (jobs[job_count - 1].fate != ACCEPTED);
    return 0;
}

SCENARIO(requests_rise_with_priority)
{
    create_nested_lanes(config_for_threads(1));
    for (unsigned count = 4 + choose(8); count > 0; count--) {
        CHECK_OK(submit(any_level(), new_job(keeping_priority, any_priority())));
        if (chance(3))
            linger();
    }
    AWAIT(count_unended_jobs() == 0);
    finish_nested_lanes();
}

static unsigned urgent_jobs_started;

static int meeting_the_other_urgent_job(job *self)
{
    (void)self;
    urgent_jobs_started++;
    spread_news();
    AWAIT(urgent_jobs_started == 2);
    return 0;
}

/* The urgent jobs hold both threads until both have started. */
static int coming_after_the_urgent_jobs(job *self)
{
    (void)self;
    CHECK(urgent_jobs_started == 2);
    return 0;
}

SCENARIO(no_worker_passes_over_a_lane_that_another_is_entering)
{
    create_pool(config_for_threads(2));
    CHECK_OK(crew_lane_create(pool, 2, &outer));
    CHECK_OK(crew_lane_create(outer, 2, &inner));
    crew_executor *lane = chance(2) ? outer : inner;
    int priority = (int)choose(2);
    CHECK_OK(crew_pause(pool));
    launch(any_level(), coming_after_the_urgent_jobs, (crew_task){.priority = priority - 1});
    for (unsigned i = 0; i < 2; i++)
        launch(lane, meeting_the_other_urgent_job, (crew_task){.priority = priority});
    CHECK_OK(crew_resume(pool));
    AWAIT(count_unended_jobs() == 0);
    finish_nested_lanes();
}

/* Only these count, since a job that waits lends its turn to the one that it helps. */
static int keeping_the_limits(job *self)
{
    unsigned in_outer = 0;
    unsigned in_inner = 0;
    for (const job *each = jobs; each < jobs + job_count; each++) {
        in_outer += each->running && each->body == self->body && each->executor != pool;
        in_inner += each->running && each->executor == inner;
    }
    CHECK(in_outer <= outer_limit && in_inner <= inner_limit);
    linger();
    return 0;
}

static void submit_and_cancel(void)
{
    for (unsigned count = 1 + choose(4); count > 0; count--) {
        const job *made = launch(any_level(), keeping_the_limits, any_priority());
        linger();
        if (chance(3))
            crew_future_cancel(made->future);
    }
}

static void pause_some_level(void)
{
    linger();
    pause_for_a_moment(any_level());
}

SCENARIO(requests_are_withdrawn_against_answers)
{
    create_nested_lanes(any_config());
    meanwhile(submit_and_cancel);
    meanwhile(pause_some_level);
    submit_and_cancel();
    join_others();
    AWAIT(count_unended_jobs() == 0);
    CHECK_OK(crew_wait_idle(pool, CREW_FOREVER));
    crew_stats stats;
    CHECK_OK(crew_get_stats(pool, &stats));
    CHECK(stats.queued + stats.active == 0);
    finish_nested_lanes();
}

static int awaiting_the_inner_lane(job *self)
{
    (void)self;
    for (unsigned rounds = 1 + choose(2); rounds > 0; rounds--) {
        crew_task task = any_priority();
        task.delay = chance(4) * short_time();
        const job *awaited = launch(inner, keeping_the_limits, task);
        if (task.delay == 0 && chance(3))
            CHECK(crew_wait_idle(inner, CREW_FOREVER) == CREW_OK && awaited->ending);
        CHECK(await_future(awaited) == CREW_TASK_SUCCEEDED);
    }
    return 0;
}

/* The waiters may hold every thread, and are turned away while a lane is paused or at its limit. */
SCENARIO(helping_through_nested_lanes)
{
    create_nested_lanes(config_for_threads(1 + choose(2)));
    crew_executor *level = chance(2) ? pool : outer;
    if (chance(2))
        meanwhile(submit_and_cancel);
    if (chance(2))
        meanwhile(pause_some_level);
    for (unsigned waiters = 1 + choose(2); waiters > 0; waiters--)
        launch(level, awaiting_the_inner_lane, (crew_task){0});
    join_others();
    AWAIT(count_unended_jobs() == 0);
    finish_nested_lanes();
}

static int using_a_lane_of_its_own(job *self)
{
    crew_executor *own;
    CHECK_OK(crew_lane_create(self->executor, 1, &own));
    for (unsigned count = choose(3); count > 0; count--)
        launch(own, lingering, (crew_task){0});
    const job *last = launch(own, lingering, (crew_task){0});
    CHECK_OK(crew_destroy(own));
    CHECK(last->ending == CREW_TASK_SUCCEEDED);
    return 0;
}

SCENARIO(tasks_destroy_their_lanes)
{
    create_nested_lanes(config_for_threads(1 + choose(2)));
    for (unsigned count = 1 + choose(3); count > 0; count--)
        launch(any_level(), using_a_lane_of_its_own, (crew_task){0});
    AWAIT(count_unended_jobs() == 0);
    finish_nested_lanes();
}
