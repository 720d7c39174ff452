/* Helping on a deep stack, against a timeout, and where it would delay an answer. */
#include "scenarios/jobs.h"

#include <crew/bulk.h>
#include <crew/lane.h>

/* Just more than the CREW_HELPING_ALLOWANCE of this build. */
enum { DEEP_FRAME = 4096 + 64 };

static crew_executor *lane;
static unsigned threads;
static uint64_t first_thread;

/* `number` is how many more levels there are below it. */
static int descending(job *self)
{
    volatile char frame[DEEP_FRAME];
    frame[self->number] = 0; /* with a constant index, a compiler may keep only that byte */
    if (self == jobs)
        first_thread = crew_os_thread_id();
    else
        CHECK(threads > 1 || crew_os_thread_id() != first_thread);
    if (self->number == 0) /* further down, a death would take the jobs in between with it */
        return jobs[0].number == 1 && chance(2) ? dying(self) : lingering(self);
    job *child = new_job(descending, (crew_task){.delay = chance(4) * short_time()});
    child->number = self->number - 1;
    CHECK_OK(submit_with_future(child->number == 0 && chance(2) ? lane : pool, child));
    await_future(child);
    return frame[self->number];
}

/* A pool of one thread has nobody else to run the children, so a stand-in must. */
SCENARIO(stand_ins)
{
    threads = 1 + chance(3);
    create_pool(steady_config(threads));
    CHECK_OK(crew_prestart(pool));
    CHECK_OK(crew_lane_create(pool, 1, &lane));
    job *top = new_job(descending, (crew_task){0});
    top->number = 1 + choose(3);
    launch(pool, NULL, (crew_task){.delay = CREW_FOREVER}); /* it starts the timer thread */
    set_fault_odds(chance(2) ? 0 : 2, 0);
    CHECK_OK(submit_with_future(pool, top));
    linger();
    if (chance(4))
        crew_future_cancel(top->future);
    AWAIT(top->ending && count_unended_jobs() == 1);
    finish_pool();
    CHECK_OK(crew_destroy(lane));
}

enum { INVOKED = 3 };

/* Some of the tasks end only when they are asked to stop, so the caller may be inside one. */
static int invoking_with_a_timeout(job *self)
{
    static job_fn *const bodies[] = {sleeping, lingering, failing};
    job *batch = &jobs[job_count];
    crew_task tasks[INVOKED];
    unsigned sleepers = 0;
    unsigned winners = 0;
    for (unsigned i = 0; i < INVOKED; i++) {
        tasks[i] = new_job(bodies[choose(3)], (crew_task){0})->task;
        batch[i].executor = self->number ? lane : pool;
        sleepers += batch[i].body == sleeping;
        winners += batch[i].body == lingering;
    }
    crew_duration timeout = chance(2) ? short_time() : 100 * CREW_SECOND;
    crew_duration deadline = crew_now() + timeout;
    bool is_race = chance(2);
    crew_status status = is_race
                             ? crew_invoke_any(batch->executor, tasks, INVOKED, timeout, NULL, NULL)
                             : crew_invoke_all(batch->executor, tasks, INVOKED, timeout, NULL);
    if (status == CREW_TIMEOUT)
        CHECK(crew_now() >= deadline);
    else
        CHECK(status == CREW_OK && (sleepers == 0 || (is_race && winners > 0)));
    for (unsigned i = 0; i < INVOKED; i++)
        CHECK(batch[i].ending || (batch[i].runs == 0 && (is_race || status == CREW_TIMEOUT)));
    return 0;
}

SCENARIO(invoke_against_its_alarm)
{
    create_pool(any_config());
    CHECK_OK(crew_lane_create(pool, 1 + choose(2), &lane));
    for (unsigned callers = 1 + choose(2); callers > 0; callers--) {
        job *caller = new_job(invoking_with_a_timeout, (crew_task){0});
        caller->number = chance(3);
        CHECK_OK(submit(pool, caller));
    }
    if (chance(2))
        AWAIT(count_unended_jobs() == 0);
    finish_pool();
    CHECK_OK(crew_destroy(lane));
}

static bool stop_at_the_first(void *context, size_t index, const crew_outcome *outcome)
{
    (void)context, (void)index, (void)outcome;
    return false;
}

/* Only the caller can stop the sleeper, so it must not run that itself. */
static int invoking_until_an_answer(job *self)
{
    crew_task tasks[2];
    unsigned sleeper = choose(2);
    for (unsigned i = 0; i < 2; i++) {
        job *part = new_job(i == sleeper ? sleeping : lingering, (crew_task){0});
        part->executor = self->number ? lane : pool;
        tasks[i] = part->task;
    }
    CHECK_OK(crew_invoke_each(self[1].executor, tasks, 2, CREW_FOREVER, stop_at_the_first, NULL));
    return 0;
}

/* There is a thread for each part, though at some moments all are between the queue and a task. */
SCENARIO(invoke_beside_free_threads)
{
    create_pool(steady_config(3));
    crew_executor *outer;
    CHECK_OK(crew_lane_create(pool, 2 + choose(2), &outer));
    CHECK_OK(crew_lane_create(chance(2) ? pool : outer, 2 + choose(2), &lane));
    job *caller = new_job(invoking_until_an_answer, (crew_task){0});
    caller->number = !chance(3);
    CHECK_OK(submit(pool, caller));
    AWAIT(caller->ending);
    finish_pool();
    CHECK_OK(crew_destroy(lane));
    CHECK_OK(crew_destroy(outer));
}
