/* Waiting for idleness, shutting down and destroying, while work still arrives. */
#include "scenarios/jobs.h"

static job_fn *late_body;
static unsigned start_failure_odds;

static void submit_until_refused(void)
{
    crew_status status = CREW_OK;
    for (unsigned count = 1 + choose(5); count > 0 && status == CREW_OK; count--) {
        linger();
        status = chance(4) ? submit(pool, new_job(failing, (crew_task){.retries = 3}))
                           : submit_somehow(pool, chance(2) ? late_body : NULL);
    }
    CHECK(status == CREW_OK || status == CREW_SHUT_DOWN ||
          (status == CREW_NO_THREAD && start_failure_odds > 0));
}

static void await_termination(void)
{
    CHECK_OK(crew_await_termination(pool, CREW_FOREVER));
    CHECK(count_unended_jobs() == 0);
}

static void stop_amid_submits(crew_status (*stop)(crew_executor *), job_fn *body)
{
    late_body = body;
    create_pool(any_config());
    set_fault_odds(start_failure_odds, 0);
    meanwhile(submit_until_refused);
    meanwhile(chance(2) ? submit_until_refused : await_termination);
    linger();
    linger();
    CHECK_OK(stop(pool));
    CHECK(submit_somehow(pool, NULL) == CREW_SHUT_DOWN);
    await_termination();
    finish_pool();
}

SCENARIO(shutdown_gently)
{
    stop_amid_submits(crew_shutdown, chance(4) ? dying : lingering);
    for (const job *each = jobs; each < jobs + job_count; each++)
        CHECK(each->runs == (each->fate == ACCEPTED ? 1 + each->task.retries : 0));
}

SCENARIO(shutdown_now)
{
    stop_amid_submits(crew_shutdown_now, sleeping);
}

SCENARIO(shutdown_against_failing_starts)
{
    start_failure_odds = 1 + choose(2);
    stop_amid_submits(chance(2) ? crew_shutdown : crew_shutdown_now, lingering);
}

/* Accepted work still gets all of its threads. */
SCENARIO(shutdown_with_a_backlog)
{
    unsigned threads = 2 + choose(2);
    create_pool(config_for_threads(threads));
    if (chance(2))
        hold_meeting(pool, threads);
    join_others();
    call_meeting(threads);
    bool is_paused = chance(3);
    if (is_paused)
        CHECK_OK(crew_pause(pool));
    for (unsigned i = 0; i < threads; i++)
        CHECK_OK(submit_somehow(pool, attending));
    if (!is_paused) {
        CHECK_OK(crew_shutdown(pool));
        await_termination();
    }
    finish_pool();
}

SCENARIO(destroy_amid_work)
{
    create_pool(any_config());
    CHECK_OK(submit_somehow(pool, multiplying));
    CHECK_OK(submit_somehow(pool, multiplying));
    if (chance(4))
        CHECK_OK(crew_pause(pool));
    finish_pool();
    for (const job *each = jobs; each < jobs + job_count; each++)
        CHECK(each->ending == CREW_TASK_SUCCEEDED);
}

static void submit_the_last_job(void)
{
    CHECK_OK(submit_somehow(pool, NULL));
}

/* The submit of the task that lets the pool be destroyed may not have returned yet. */
SCENARIO(destroy_behind_a_submit)
{
    create_pool(any_config());
    for (unsigned count = choose(3); count > 0; count--)
        submit_the_last_job();
    const job *last = &jobs[job_count];
    meanwhile(submit_the_last_job);
    AWAIT(last->ending);
    CHECK_OK(crew_destroy(pool));
}

static void submit_and_wait_idle(void)
{
    for (unsigned rounds = 1 + choose(2); rounds > 0; rounds--) {
        job *made = launch(pool, multiplying, (crew_task){0});
        if (chance(4))
            crew_future_cancel(made->future);
        CHECK_OK(crew_wait_idle(pool, CREW_FOREVER));
        CHECK(made->ending);
    }
}

SCENARIO(wait_idle)
{
    create_pool(any_config());
    bool alone = chance(2);
    if (!alone)
        meanwhile(submit_and_wait_idle);
    submit_and_wait_idle();
    CHECK(!alone || count_unended_jobs() == 0);
    finish_pool();
}
