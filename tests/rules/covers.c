/* Random programs with no circle, whose waits tie knots between small pools and their lanes. */
#include "rules/common.h"
#include "support/random.h"

enum { POOLS = 3, EXECUTORS = 6, SUBMITTERS = 4, JOBS_EACH = 6, ROUNDS = 150 };

typedef struct job {
    crew_executor *executor;
    crew_future *future;
    struct job *needs[2];
    crew_executor *childs_executor; /* or NULL */
} job;

static crew_executor *executors[EXECUTORS];
static job jobs[SUBMITTERS][JOBS_EACH];
static latch jobs_ended, waits_failed;

static void await_or_count_failure(crew_future *future)
{
    crew_status status = crew_future_wait(future, CREW_FOREVER, NULL);
    if (status == CREW_DEADLOCK)
        count_up(&waits_failed);
    else
        expect_ok(status);
}

static void do_job(void *arg)
{
    const job *self = arg;
    wait_at(&busy);
    if (self->childs_executor) {
        crew_future *child;
        expect_ok(crew_submit(self->childs_executor, TASK(.run = do_nothing), &child));
        await_or_count_failure(child);
        crew_future_release(child);
    }
    for (size_t i = 0; i < COUNT_OF(self->needs); i++)
        if (self->needs[i])
            await_or_count_failure(self->needs[i]->future);
    count_up(&jobs_ended);
}

static void submit_jobs(void *row)
{
    for (job *each = row; each < (job *)row + JOBS_EACH; each++)
        expect_ok(crew_submit(each->executor, TASK(.run = do_job, .arg = each), &each->future));
}

/* A job needs some from earlier columns of its own row, or else from later columns of any. */
static void draw_program(uint64_t seed, unsigned least_lane_limit, bool needs_later)
{
    for (unsigned i = 0; i < EXECUTORS; i++)
        executors[i] = i < POOLS ? create_pool(crew_fixed(one_in(&seed, 4) ? 2 : 1))
                                 : create_lane(executors[random_below(&seed, i)],
                                               least_lane_limit + random_below(&seed, 2));
    for (unsigned row = 0; row < SUBMITTERS; row++)
        for (unsigned column = 0; column < JOBS_EACH; column++) {
            job *self = &jobs[row][column];
            *self = (job){.executor = executors[random_below(&seed, EXECUTORS)]};
            if (one_in(&seed, 3))
                self->childs_executor = executors[random_below(&seed, POOLS)];
            unsigned choices = needs_later ? JOBS_EACH - 1 - column : column;
            for (size_t i = 0; choices > 0 && i < COUNT_OF(self->needs); i++)
                self->needs[i] =
                    &jobs[needs_later ? random_below(&seed, SUBMITTERS) : row]
                         [(needs_later ? column + 1 : 0) + random_below(&seed, choices)];
        }
}

/* The rows are submitted one after another, each by a thread of its own. */
static void run_program(void)
{
    busy = (gate){0};
    jobs_ended = 0;
    for (unsigned row = 0; row < SUBMITTERS; row++)
        join(spawn(submit_jobs, jobs[row]));
    settle();
    open_gate(&busy);
    await_count(&jobs_ended, SUBMITTERS * JOBS_EACH);
    for (size_t i = EXECUTORS; i-- > 0;)
        expect_ok(crew_destroy(executors[i]));
    for (unsigned row = 0; row < SUBMITTERS; row++)
        for (unsigned column = 0; column < JOBS_EACH; column++)
            crew_future_release(jobs[row][column].future);
}

static void run_programs(unsigned least_lane_limit, bool needs_later)
{
    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        draw_program(seed, least_lane_limit, needs_later);
        run_program();
    }
}

TEST(tasks_that_wait_for_children_and_earlier_siblings_finish_across_executors)
{
    run_programs(2, false);
    expect_range(waits_failed, 0, 0);
}

/* A task in a serial lane also waits for those ahead of it, whoever submitted them. */
TEST(with_serial_lanes_on_the_way_such_a_wait_seldom_fails_and_never_hangs)
{
    run_programs(1, false);
    expect_range(waits_failed, 0, ROUNDS / 10);
}

TEST(a_wait_fails_rather_than_hang_if_it_needs_the_task_beneath_a_cover)
{
    run_programs(2, true);
    expect_range(waits_failed, 1, ROUNDS * SUBMITTERS * JOBS_EACH);
}
