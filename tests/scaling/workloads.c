/* What is counted. This file is not instrumented, so the tasks' own data moves no lines. */
#include "simulation.h"

#include <crew/continuation.h>
#include <crew/parallel.h>

#define CHECK_OK(call) CHECK((call) == CREW_OK)

enum { TASKS = 4096, LOOPS = 8, INDICES_PER_THREAD = 1000 };

static crew_executor *pool;
static unsigned thread_count;
static crew_task task; /* what a workload submits */
static size_t runs;

static void do_nothing(void *unused)
{
    (void)unused;
    runs++;
}

/* From 5 to 15, so that the threads do not fall into step. */
static void work_10_us(void *unused)
{
    spend(5 * CREW_MICROSECOND + choose(10 * CREW_MICROSECOND));
    do_nothing(unused);
}

static void submit_tasks(size_t count)
{
    while (count-- > 0)
        CHECK_OK(crew_submit(pool, &task, NULL));
}

static void submit_a_share(void *unused)
{
    (void)unused;
    submit_tasks(TASKS / thread_count);
}

static void call_on_many_threads(crew_run_fn *body)
{
    crew_os_thread *threads[MOST_THREADS];
    unsigned count = thread_count;
    for (unsigned i = 0; i < count; i++)
        threads[i] = start_thread(body, NULL);
    for (unsigned i = 0; i < count; i++)
        crew_os_thread_join(threads[i]);
}

static size_t from_one(crew_task each)
{
    task = each;
    submit_tasks(TASKS);
    return TASKS;
}

static size_t from_many(crew_task each)
{
    task = each;
    call_on_many_threads(submit_a_share);
    return TASKS;
}

static size_t from_tasks(crew_run_fn *submitter, crew_task each)
{
    task = each;
    for (unsigned i = 0; i < thread_count; i++)
        CHECK_OK(crew_post(pool, submitter, NULL));
    return TASKS;
}

static size_t empty_from_one(void)
{
    return from_one((crew_task){.run = do_nothing});
}

static size_t empty_from_many(void)
{
    return from_many((crew_task){.run = do_nothing});
}

static size_t empty_from_tasks(void)
{
    return from_tasks(submit_a_share, (crew_task){.run = do_nothing});
}

static size_t work_from_one(void)
{
    return from_one((crew_task){.run = work_10_us});
}

static size_t work_from_many(void)
{
    return from_many((crew_task){.run = work_10_us});
}

static size_t work_from_tasks(void)
{
    return from_tasks(submit_a_share, (crew_task){.run = work_10_us});
}

static size_t time_limits(void)
{
    return from_tasks(submit_a_share, (crew_task){.run = work_10_us, .time_limit = CREW_SECOND});
}

static size_t start_limits(void)
{
    return from_tasks(submit_a_share, (crew_task){.run = work_10_us, .start_within = CREW_SECOND});
}

static size_t delays(void)
{
    return from_many((crew_task){.run = work_10_us, .delay = CREW_MILLISECOND});
}

/* As a server does with the timeout of each request. */
static void work_and_cancel_timers(void *unused)
{
    for (size_t count = TASKS / thread_count; count > 0; count--) {
        crew_future *timer;
        CHECK_OK(crew_submit(pool, &task, &timer));
        work_10_us(unused);
        CHECK(crew_future_cancel(timer));
        crew_future_release(timer);
    }
}

static size_t cancelled_delays(void)
{
    return from_tasks(work_and_cancel_timers, (crew_task){.run = do_nothing, .delay = CREW_SECOND});
}

static void submit_a_chain(void *unused)
{
    (void)unused;
    crew_future *last;
    CHECK_OK(crew_submit(pool, &task, &last));
    for (size_t count = TASKS / thread_count - 1; count > 0; count--) {
        crew_future *previous = last;
        CHECK_OK(crew_future_then(previous, pool, &task, &last));
        crew_future_release(previous);
    }
    crew_future_release(last);
}

static size_t continuations(void)
{
    return from_tasks(submit_a_chain, (crew_task){.run = work_10_us});
}

static void submit_a_group(void *unused)
{
    (void)unused;
    crew_task member = task;
    CHECK_OK(crew_group_create(&member.group));
    for (size_t count = TASKS / thread_count; count > 0; count--)
        CHECK_OK(crew_submit(pool, &member, NULL));
    CHECK_OK(crew_group_wait(member.group, CREW_FOREVER, NULL));
    crew_group_release(member.group);
}

static size_t many_groups(void)
{
    return from_tasks(submit_a_group, (crew_task){.run = work_10_us});
}

static size_t fill_one_group(crew_duration time_limit)
{
    crew_group *group;
    CHECK_OK(crew_group_create_with(&(crew_group_config){.time_limit = time_limit}, &group));
    from_one((crew_task){.run = work_10_us, .group = group});
    CHECK_OK(crew_group_wait(group, CREW_FOREVER, NULL));
    crew_group_release(group);
    return TASKS;
}

static size_t one_group(void)
{
    return fill_one_group(0);
}

static size_t group_deadline(void)
{
    return fill_one_group(CREW_SECOND);
}

static void work_on_range(void *has_taken_part, size_t begin, size_t end)
{
    bool *own = (bool *)has_taken_part + running_processor();
    runs += !*own;
    *own = true;
    spend(100 * (crew_duration)(end - begin));
}

/* Each thread that takes part in a loop counts as a task. */
static size_t loops(void)
{
    for (int i = 0; i < LOOPS; i++)
        CHECK_OK(crew_parallel_for(pool, (size_t)INDICES_PER_THREAD * thread_count, work_on_range,
                                   (bool[MOST_PROCESSORS]){false}));
    return runs;
}

#define WORKLOAD(name) #name, name

/* Each limit is about 1.4 times the count, which varies with the seed and the compiler. */
/* clang-format off */
const workload workloads[] = {
    {WORKLOAD(empty_from_one), 14},
    {WORKLOAD(empty_from_many), 11},
    {WORKLOAD(empty_from_tasks), 8},
    {WORKLOAD(work_from_one), 21},
    {WORKLOAD(work_from_many), 26},
    {WORKLOAD(work_from_tasks), 17},
    {WORKLOAD(time_limits), 26},
    {WORKLOAD(start_limits), 30},
    {WORKLOAD(delays), 54},
    {WORKLOAD(cancelled_delays), 6},
    {WORKLOAD(continuations), 23},
    {WORKLOAD(many_groups), 40},
    {WORKLOAD(one_group), 40},
    {WORKLOAD(group_deadline), 45},
    {WORKLOAD(loops), 520},
};
/* clang-format on */

const size_t workload_count = sizeof workloads / sizeof *workloads;

/* It waits without the library's help, since timers that are not due leave the pool idle. */
static size_t run_to_the_end(const workload *played)
{
    runs = 0;
    size_t tasks = played->run();
    for (crew_word never = 0; runs < tasks;)
        crew_os_park(&never, 0, crew_os_now() + 10 * CREW_MICROSECOND);
    CHECK_OK(crew_wait_idle(pool, CREW_FOREVER));
    CHECK(runs == tasks);
    return tasks;
}

size_t play_workload(const workload *played, unsigned threads)
{
    CHECK(threads <= MOST_THREADS);
    thread_count = threads;
    crew_config config = crew_fixed(threads);
    CHECK_OK(crew_create(&config, &pool));
    run_to_the_end(played);
    start_counting();
    size_t tasks = run_to_the_end(played);
    stop_counting();
    CHECK_OK(crew_destroy(pool));
    return tasks;
}
