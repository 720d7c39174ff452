/* Programs with no circle, whose waits tie knots between small pools and their lanes. */
#include "rules/common.h"
#include "support/random.h"

#include <crew/binding.h>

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
    count_deadlock(crew_future_wait(future, CREW_FOREVER, NULL), &waits_failed);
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

/* ---- One cover ---- */

static crew_future *covered, *cover, *way_out;
static crew_group *group_of_covered;
static latch members_ended;

static void await_at_the_gate(void *future)
{
    wait_at(&busy);
    await_or_count_failure(*(crew_future **)future);
}

static void await_covered(void *unused)
{
    (void)unused;
    await_or_count_failure(covered);
    advance(MS);
    count_up(&members_ended);
}

static void await_group_of_covered(void *unused)
{
    (void)unused;
    expect_status(crew_group_wait(group_of_covered, CREW_FOREVER, NULL), CREW_DEADLOCK);
    count_up(&waits_failed);
    advance(MS);
    count_up(&members_ended);
}

/* Two pools of one thread wait for each other, and `body` is the earlier of the tasks wanted. */
static void run_as_cover(crew_run_fn *body, void *arg, unsigned failures)
{
    crew_executor *first = create_pool(crew_single()), *second = create_pool(crew_single());
    open_pool(crew_fixed(4));
    group_of_covered = create_group();
    covered =
        start(first, TASK(.run = await_at_the_gate, .arg = &way_out, .group = group_of_covered));
    crew_future *last = start(second, TASK(.run = await_at_the_gate, .arg = &cover));
    cover = start(first, TASK(.run = body, .arg = arg));
    way_out = start(second, TASK(.run = do_nothing));
    open_gate(&busy);
    expect_ending(ALL(covered, last), CREW_TASK_SUCCEEDED);
    expect_range(waits_failed, failures, failures);
    crew_group_release(group_of_covered);
    expect_ok(crew_destroy(first));
    expect_ok(crew_destroy(second));
    close_pool();
}

static void close_three_circles(void *unused)
{
    post_many(pool, 3, await_covered, unused);
    advance(MS);
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
}

TEST(every_circle_that_a_cover_closes_is_broken)
{
    run_as_cover(close_three_circles, NULL, 3);
}

static void race_for_the_covered(void *unused)
{
    (void)unused;
    expect_ok(crew_invoke_any(pool, TASK(.run = await_covered), 1, CREW_FOREVER, NULL, NULL));
}

TEST(so_is_one_through_a_race)
{
    run_as_cover(race_for_the_covered, NULL, 1);
}

static void wait_for_a_member(void *unused)
{
    (void)unused;
    crew_group *group = create_group();
    expect_ok(crew_submit(pool, TASK(.run = await_covered, .group = group), NULL));
    expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
    expect_range(members_ended, 1, 1);
    crew_group_release(group);
}

TEST(a_wait_for_a_future_fails_before_one_for_a_group)
{
    run_as_cover(wait_for_a_member, NULL, 1);
}

static void await_covered_or_another(void *unused)
{
    (void)unused;
    expect_ending(ANY(covered, start(pool, TASK(.run = take_a_second))), CREW_TASK_SUCCEEDED);
}

static void await_covered_later(void *unused)
{
    advance(MS);
    await_covered(unused);
}

static void wait_for_two_members(void *unused)
{
    (void)unused;
    const crew_task members[] = {{.run = await_covered_or_another}, {.run = await_covered_later}};
    expect_ok(crew_invoke_all(pool, members, COUNT_OF(members), CREW_FOREVER, NULL));
}

TEST(a_member_that_has_another_way_on_neither_fails_nor_keeps_the_circle_whole)
{
    run_as_cover(wait_for_two_members, NULL, 1);
}

static void outlast_a_member(void *unused)
{
    (void)unused;
    crew_group *group = create_group();
    expect_ok(crew_submit(pool, TASK(.run = await_group_of_covered, .group = group), NULL));
    expect_ok(crew_group_outlast(group));
    expect_range(members_ended, 1, 1);
    crew_group_release(group);
}

TEST(the_wait_of_a_destructor_is_never_the_one_to_fail)
{
    run_as_cover(outlast_a_member, NULL, 1);
}

/* ---- A lane that holds back the earliest task ---- */

/* Each waits for the one before it, and the first is in the lane. */
static crew_future *start_chain_behind(crew_executor *lane, crew_executor *other)
{
    way_out = start(lane, TASK(.run = do_nothing));
    covered = start(other, TASK(.run = await_at_the_gate, .arg = &way_out));
    cover = start(other, TASK(.run = await_at_the_gate, .arg = &covered));
    return start(pool, TASK(.run = await_at_the_gate, .arg = &cover));
}

TEST(a_knot_waits_for_a_resume_or_a_token_rather_than_cover_out_of_order)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_single());
    open_gate(&busy);
    for (int is_rated = 0; is_rated < 2; is_rated++) {
        crew_lane_config config = crew_limited(4);
        config.rate = is_rated ? 0.5 : 0;
        crew_executor *lane;
        expect_ok(crew_lane_create_with(pool, &config, &lane));
        run_on(lane, do_nothing, NULL);
        if (!is_rated)
            expect_ok(crew_pause(lane));
        crew_future *last = start_chain_behind(lane, other);
        advance(SECOND);
        expect(!is_ready(last));
        expect_ok(crew_resume(lane));
        expect_ending(last, CREW_TASK_SUCCEEDED);
        expect_range(waits_failed, 0, 0);
        expect_ok(crew_destroy(lane));
    }
    expect_ok(crew_destroy(other));
    close_pool();
}

static void await_a_child(void *executor)
{
    wait_at(&busy);
    await_or_count_failure(start(executor, TASK(.run = do_nothing)));
}

TEST(but_a_cover_that_is_in_order_does_not_wait_for_that)
{
    open_pool(crew_single());
    crew_executor *other = create_pool(crew_fixed(2)), *lane = create_lane(pool, 1);
    expect_ok(crew_pause(lane));
    crew_future *held = start(other, TASK(.run = await_a_child, .arg = lane));
    crew_future *rest = ALL(start(other, TASK(.run = await_a_child, .arg = pool)),
                            start(pool, TASK(.run = await_a_child, .arg = other)));
    settle();
    open_gate(&busy);
    expect_ending(rest, CREW_TASK_SUCCEEDED);
    expect_ok(crew_resume(lane));
    expect_ending(held, CREW_TASK_SUCCEEDED);
    expect_range(waits_failed, 0, 0);
    expect_ok(crew_destroy(lane));
    expect_ok(crew_destroy(other));
    close_pool();
}
