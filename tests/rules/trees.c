/* Random trees of tasks over small pools and their lanes, in which each task waits for its children
 * in one of the ways that there are. */
#include "rules/common.h"
#include "support/random.h"

#include <crew/binding.h>

enum { POOLS = 3, EXECUTORS = 7, ROOTS = 8, DEPTH = 3, MOST_CHILDREN = 3, ROUNDS = 60 };

typedef enum way_to_wait {
    GROUP,
    GROUP_FUTURE,
    LANE_END,
    EVERY_RESULT,
    FIRST_RESULT,
    WAYS
} way_to_wait;

typedef struct branch {
    uint64_t seed;
    unsigned depth, failures_left;
    latch running, ends;
} branch;

static crew_executor *executors[EXECUTORS];
static latch timeouts, retries, deadlocks;
static bool shares_serial_lanes;

static int grow(void *arg);

static void note_end(void *arg, const crew_outcome *outcome)
{
    if (outcome->ending == CREW_TASK_CANCELLED && outcome->code == CREW_DEADLOCK)
        count_up(&deadlocks);
    count_up(&((branch *)arg)->ends);
}

static crew_task plant(branch *child, uint64_t *seed, unsigned depth)
{
    *child = (branch){.seed = random_below(seed, 1 << 30), .depth = depth};
    child->failures_left = one_in(seed, 3) ? 2 : 0;
    return (crew_task){.call = grow,
                       .arg = child,
                       .done = note_end,
                       .retries = child->failures_left,
                       .backoff = one_in(seed, 4) ? 0 : MS};
}

/* A task that is asked to stop does not wait for room. */
static bool is_accepted(crew_status status)
{
    if (status != CREW_INTERRUPTED || !crew_cancelled())
        expect_ok(status);
    return status == CREW_OK;
}

/* These three return whether every task is sure to have been submitted. */
static bool await_as_group(crew_task *tasks, size_t count, uint64_t *seed, bool by_future)
{
    crew_group *group = create_group();
    bool has_all = true;
    for (crew_task *task = tasks; task < tasks + count; task++) {
        task->group = group;
        has_all &= is_accepted(crew_submit(executors[random_below(seed, EXECUTORS)], task, NULL));
    }
    crew_future *all = NULL;
    if (by_future)
        expect_ok(crew_group_future(group, &all));
    if (count_deadlock(all ? crew_future_wait(all, CREW_FOREVER, NULL)
                           : crew_group_wait(group, CREW_FOREVER, NULL),
                       &deadlocks))
        expect_ok(crew_group_outlast(group));
    crew_future_release(all);
    crew_group_release(group);
    return has_all;
}

static bool await_as_lane(const crew_task *tasks, size_t count, uint64_t *seed)
{
    crew_executor *parent = executors[random_below(seed, EXECUTORS)];
    crew_executor *lane = create_lane(parent, 1 + (unsigned)random_below(seed, 2));
    bool has_all = true;
    for (const crew_task *task = tasks; task < tasks + count; task++)
        has_all &= is_accepted(crew_submit(lane, task, NULL));
    if (one_in(seed, 2))
        count_deadlock(crew_wait_idle(lane, CREW_FOREVER), &deadlocks);
    expect_ok(crew_destroy(lane));
    return has_all;
}

static bool await_in_bulk(const crew_task *tasks, size_t count, uint64_t *seed, bool is_race)
{
    crew_executor *executor = executors[random_below(seed, EXECUTORS)];
    crew_duration timeout = one_in(seed, 2) ? CREW_FOREVER : 3 * MS;
    crew_status status = is_race ? crew_invoke_any(executor, tasks, count, timeout, NULL, NULL)
                                 : crew_invoke_all(executor, tasks, count, timeout, NULL);
    if (status != CREW_TIMEOUT || timeout == CREW_FOREVER)
        return is_accepted(status) && !is_race;
    count_up(&timeouts);
    return false;
}

static void await_children(uint64_t seed, unsigned depth, size_t count)
{
    branch children[ROOTS];
    crew_task tasks[ROOTS];
    for (size_t i = 0; i < count; i++)
        tasks[i] = plant(&children[i], &seed, depth);
    way_to_wait way = count == ROOTS ? GROUP : (way_to_wait)random_below(&seed, WAYS);
    bool has_all = way <= GROUP_FUTURE ? await_as_group(tasks, count, &seed, way == GROUP_FUTURE)
                   : way == LANE_END   ? await_as_lane(tasks, count, &seed)
                                       : await_in_bulk(tasks, count, &seed, way == FIRST_RESULT);
    for (size_t i = 0; i < count; i++) {
        expect_range(children[i].running, 0, 0);
        expect_range(children[i].ends, has_all, 1);
    }
}

static int grow(void *arg)
{
    branch *self = arg;
    uint64_t seed = self->seed;
    self->running = 1;
    advance((crew_duration)random_below(&seed, 4) * MS / 2);
    bool fails = self->failures_left > 0;
    if (fails) {
        self->failures_left--;
        count_up(&retries);
    } else if (self->depth > 0) {
        size_t count = 1 + random_below(&seed, MOST_CHILDREN);
        await_children(seed, self->depth - 1, count);
    }
    self->running = 0;
    return fails;
}

static void grow_trees(void)
{
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        uint64_t seed = round;
        for (unsigned i = 0; i < EXECUTORS; i++) {
            unsigned size = 1 + (unsigned)random_below(&seed, 2);
            size_t capacity = one_in(&seed, 2) ? random_below(&seed, 2) : 1000;
            executors[i] = i < POOLS ? create_pool(sized(size, size, capacity))
                                     : create_lane(executors[random_below(&seed, i)],
                                                   size + !shares_serial_lanes);
        }
        await_children(seed, DEPTH, ROOTS);
        for (size_t i = EXECUTORS; i-- > 0;)
            expect_ok(crew_destroy(executors[i]));
    }
    expect(timeouts > ROUNDS && retries > ROUNDS);
}

TEST(random_trees_of_waits_over_pools_and_their_lanes_finish)
{
    grow_trees();
    expect_range(deadlocks, 0, 0);
}

TEST(where_serial_lanes_wait_for_each_other_they_report_it_and_still_finish)
{
    shares_serial_lanes = true;
    grow_trees();
    expect(deadlocks > 0);
}
