/* Seeded programs whose tasks wait for each other at random, in every way. All of them end. */
#include "rules/common.h"
#include "support/random.h"

#include <crew/parallel.h>

enum { PROGRAMS = 300, MOST_TASKS = 24, EXECUTORS = 4 };

static crew_executor *executors[EXECUTORS]; /* two pools, and a lane in each */
static crew_future *futures[MOST_TASKS];
static uint64_t seeds[MOST_TASKS];
static unsigned task_count;
static bool is_acyclic;
static latch deadlocks, endings;

static void await_future(void *future)
{
    count_deadlock(crew_future_wait(future, CREW_FOREVER, NULL), &deadlocks);
}

static void await_in_a_piece(void *future, size_t begin, size_t end)
{
    (void)begin, (void)end;
    advance(MS);
    await_future(future);
}

static void await_and_release(crew_future *future)
{
    await_future(future);
    crew_future_release(future);
}

static void await_through_a_group(crew_executor *executor, crew_task task)
{
    task.group = create_group();
    expect_ok(crew_submit(executor, &task, NULL));
    count_deadlock(crew_group_wait(task.group, CREW_FOREVER, NULL), &deadlocks);
    crew_group_release(task.group);
}

static void wait_somehow(uint64_t *seed, unsigned choices)
{
    crew_future *inputs[2];
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = futures[random_below(seed, choices)];
    crew_executor *executor = executors[random_below(seed, EXECUTORS)];
    const crew_task tasks[] = {{.run = await_future, .arg = inputs[0]},
                               {.run = await_future, .arg = inputs[1]}};
    crew_future *made;
    switch (random_below(seed, is_acyclic ? 7 : 8)) {
    case 0:
        await_future(inputs[0]);
        break;
    case 1:
        expect_ok((one_in(seed, 2) ? crew_future_all : crew_future_any)(inputs, 2, &made));
        await_and_release(made);
        break;
    case 2:
        expect_ok(crew_future_then(inputs[0], executor, TASK(.run = do_nothing), &made));
        await_and_release(made);
        break;
    case 3:
        expect_ok(crew_invoke_all(executor, tasks, 2, CREW_FOREVER, NULL));
        break;
    case 4:
        expect_ok(crew_invoke_any(executor, tasks, 2, CREW_FOREVER, NULL, NULL));
        break;
    case 5:
        expect_ok(crew_parallel_for(executor, 2, await_in_a_piece, inputs[0]));
        break;
    case 6:
        await_through_a_group(executor, tasks[0]);
        break;
    default:
        count_deadlock(crew_wait_idle(executor, CREW_FOREVER), &deadlocks);
    }
}

static void wait_for_others(void *arg)
{
    uint64_t *seed = arg;
    unsigned choices = is_acyclic ? (unsigned)(seed - seeds) : task_count;
    wait_at(&busy);
    advance(random_below(seed, 3) * MS);
    for (unsigned waits = choices > 0 && one_in(seed, 2) ? 1 + one_in(seed, 3) : 0; waits > 0;
         waits--)
        wait_somehow(seed, choices);
}

static void end_and_perhaps_wait(void *seed, const crew_outcome *outcome)
{
    count_up(&endings);
    if (outcome->code == CREW_DEADLOCK)
        count_up(&deadlocks);
    else if (one_in(seed, 3))
        wait_for_others(seed);
}

static void run_program(uint64_t seed, unsigned threads)
{
    busy = (gate){0};
    endings = 0;
    for (size_t i = 0; i < 2; i++) {
        executors[i] = create_pool(crew_fixed(threads ? threads : 1 + random_below(&seed, 3)));
        executors[2 + i] = create_lane(executors[i], threads ? threads : 1 + (unsigned)i);
    }
    task_count = 2 + random_below(&seed, MOST_TASKS - 1);
    for (unsigned i = 0; i < task_count; i++) {
        seeds[i] = random_bits(&seed);
        futures[i] =
            start(executors[random_below(&seed, EXECUTORS)],
                  TASK(.run = wait_for_others, .done = end_and_perhaps_wait, .arg = &seeds[i]));
    }
    open_gate(&busy);
    advance(random_below(&seed, 3) * MS);
    crew_future_cancel(futures[random_below(&seed, task_count)]);
    expect_ok(crew_wait_all_idle(executors, EXECUTORS, CREW_FOREVER));
    assert_int_equal(endings, task_count);
    for (size_t i = EXECUTORS; i-- > 0;)
        expect_ok(crew_destroy(executors[i]));
    release_kept_futures();
}

TEST(none_hangs_however_few_the_threads_and_whatever_the_circles)
{
    for (uint64_t seed = 1; seed <= PROGRAMS; seed++)
        run_program(seed, 0);
    expect(deadlocks > 0);
}

TEST(with_no_circle_and_enough_threads_no_wait_fails)
{
    is_acyclic = true;
    for (uint64_t seed = 1; seed <= PROGRAMS / 4; seed++)
        run_program(seed, 4 * MOST_TASKS);
    assert_int_equal(deadlocks, 0);
}
