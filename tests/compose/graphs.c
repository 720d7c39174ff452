/* Large graphs, on threads with small stacks. Anything quadratic would run into the timeout. */
#include "support/kinds.h"

#include <stdlib.h>

/* The variant is the number of tasks. */
#define TASKS ((size_t)variant_number() / (SANITIZED ? 10 : 1))

static atomic_size_t runs, ends;
static crew_ending expected_ending;

static void count_run(void *unused)
{
    (void)unused;
    runs++;
}

static void count_end(void *unused, const crew_outcome *outcome)
{
    expect(outcome->ending == expected_ending);
    expect(outcome->ending != CREW_TASK_FAILED || (outcome->code == 5 && outcome->value == &ends));
    (void)unused;
    ends++;
}

static crew_future *add_task(crew_future *previous)
{
    crew_future *next;
    expect_ok(crew_future_then(
        previous, pool, TASK(.run = count_run, .done = count_end, .needs_success = true), &next));
    return next;
}

/* Layers of this width, each of which follows all of the one before. Takes over `last`. */
static crew_future *build_graph(crew_future *last, size_t width)
{
    crew_future **layer = calloc(width, sizeof(crew_future *));
    expect(layer);
    runs = ends = 0;
    for (size_t made = 0; made < TASKS; made += width) {
        for (size_t i = 0; i < width; i++)
            layer[i] = add_task(last);
        crew_future_release(last);
        expect_ok(crew_future_all(layer, width, &last));
        for (size_t i = 0; i < width; i++)
            crew_future_release(layer[i]);
    }
    free(layer);
    return last;
}

static void open_small_stacks(unsigned threads)
{
    crew_config config = sized(threads, threads, CREW_UNBOUNDED);
    config.stack_size = (size_t)(SANITIZED ? 2048 : 256) * 1024;
    open_pool(config);
}

static void finish_graph(crew_future *last)
{
    expect_ending(last, expected_ending);
    crew_future_release(last);
    expect_range(ends, TASKS, TASKS);
    expect(runs == (expected_ending == CREW_TASK_SUCCEEDED ? TASKS : 0));
}

static void end_root(void *promise)
{
    if (expected_ending == CREW_TASK_CANCELLED)
        crew_future_cancel(promise);
    crew_promise_complete(promise, expected_ending == CREW_TASK_FAILED ? 5 : 0, &ends);
}

static void flow_down_both_shapes(crew_ending ending)
{
    expected_ending = ending;
    open_small_stacks(2);
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        crew_promise *promise;
        crew_future *root;
        expect_ok(crew_promise_create(&promise, &root));
        crew_future *last = build_graph(root, is_wide ? TASKS : 2);
        expect_ok(crew_post(pool, end_root, promise));
        finish_graph(last);
    }
    expect_range(stats_of(pool).accepted, 2 * TASKS + 2, 2 * TASKS + 2);
    close_pool();
}

REAL_TIME_TEST(a_graph_runs_with_no_task_for_an_edge)
{
    flow_down_both_shapes(CREW_TASK_SUCCEEDED);
}

REAL_TIME_TEST(a_failure_flows_down_a_graph)
{
    flow_down_both_shapes(CREW_TASK_FAILED);
}

REAL_TIME_TEST(a_cancel_flows_down_a_graph)
{
    flow_down_both_shapes(CREW_TASK_CANCELLED);
}

static void build_and_wait(void *unused)
{
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        crew_future *root;
        expect_ok(crew_submit(pool, TASK(.run = do_nothing, .arg = unused), &root));
        finish_graph(build_graph(root, is_wide ? TASKS : 2));
    }
}

REAL_TIME_TEST(the_only_thread_runs_a_graph_that_it_waits_for)
{
    expected_ending = CREW_TASK_SUCCEEDED;
    open_small_stacks(1);
    run_on(pool, build_and_wait, NULL);
    close_pool();
}

REAL_TIME_TEST(destroy_cancels_a_graph_that_hangs)
{
    expected_ending = CREW_TASK_CANCELLED;
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        crew_promise *promise;
        crew_future *root;
        open_small_stacks(1);
        expect_ok(crew_promise_create(&promise, &root));
        crew_future *last = build_graph(root, is_wide ? TASKS : 2);
        close_pool();
        finish_graph(last);
        crew_promise_complete(promise, 0, NULL);
    }
}

TEST(destroy_waits_for_a_graph_that_is_under_way)
{
    expected_ending = CREW_TASK_SUCCEEDED;
    crew_executor *other = create_pool(crew_single());
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        probe first = {.sleep = SECOND};
        crew_future *root;
        open_small_stacks(1);
        expect_ok(crew_submit(other, PROBE(&first), &root));
        crew_future *last = build_graph(root, is_wide ? TASKS : 2);
        close_pool();
        finish_graph(last);
    }
    expect_ok(crew_destroy(other));
}

/* The pool that is destroyed has only the last task, so it is idle all along. */
REAL_TIME_TEST(destroy_waits_for_a_large_group_on_another_pool)
{
    probe after = {0};
    crew_executor *other = create_pool(sized(1, 1, CREW_UNBOUNDED));
    crew_group *group = create_group();
    crew_future *chain;
    open_small_stacks(1);
    expect_ok(crew_submit(other, TASK(.run = wait_at, .arg = &busy, .group = group), &chain));
    for (size_t i = 0; i < TASKS; i++) {
        crew_future *previous = chain;
        expect_ok(
            crew_future_then(previous, other, TASK(.run = count_run, .group = group), &chain));
        crew_future_release(previous);
    }
    then(future_of_group(group), PROBE(&after));
    expect_ok(crew_shutdown(pool));
    close_pool();
    expect_ended(&after, CREW_TASK_SUCCEEDED, 1);
    expect_range(runs, TASKS, TASKS);
    crew_future_release(chain);
    crew_group_release(group);
    expect_ok(crew_destroy(other));
}

/* Gives the group members that wait for an hour, and as many futures, each with a task behind. */
static crew_future **give_members_and_futures(crew_group *group, crew_executor *members_pool)
{
    crew_future **members = calloc(TASKS, sizeof(crew_future *));
    expect(members);
    runs = ends = 0;
    for (size_t i = 0; i < TASKS; i++) {
        crew_future *joined;
        expect_ok(crew_submit(members_pool,
                              TASK(.run = do_nothing, .group = group, .delay = CREW_HOUR),
                              &members[i]));
        expect_ok(crew_group_future(group, &joined));
        crew_future_release(add_task(joined));
        crew_future_release(joined);
    }
    return members;
}

/* The newest member goes first. A destroy before that finds that every future hangs. */
REAL_TIME_TEST(a_large_group_may_have_as_many_futures_as_members)
{
    expected_ending = CREW_TASK_CANCELLED;
    crew_executor *other = create_pool(crew_single());
    for (int destroys_first = 0; destroys_first < 2; destroys_first++) {
        crew_group *group = create_group();
        open_small_stacks(1);
        crew_future **members = give_members_and_futures(group, other);
        if (destroys_first)
            close_pool();
        for (size_t i = TASKS; i-- > 0;) {
            expect(crew_future_cancel(members[i]));
            crew_future_release(members[i]);
        }
        expect_range(ends, TASKS, TASKS);
        if (!destroys_first)
            close_pool();
        free(members);
        crew_group_release(group);
    }
    expect_ok(crew_destroy(other));
}

typedef enum request_kind { WITH_GROUP, WITH_ANY, WITH_ALL } request_kind;

static void take_a_moment(void *unused)
{
    (void)unused;
    advance(100 * CREW_MICROSECOND);
}

/* Its work is on `other`. Unless it has a group, it also waits for something that never comes. */
static void start_request(request_kind sort, crew_executor *other, crew_future *never)
{
    crew_group *group = create_group();
    crew_future *work, *joined;
    expect_ok(crew_submit(other, TASK(.run = take_a_moment, .group = group), &work));
    expect_ok(sort == WITH_GROUP ? crew_group_future(group, &joined)
              : sort == WITH_ANY ? crew_future_any(FUTURES(never, work), &joined)
                                 : crew_future_all(FUTURES(never, work), &joined));
    crew_future_release(add_task(joined));
    crew_future_release(joined);
    crew_future_release(work);
    crew_group_release(group);
}

/* The requests end one by one, and the pool that is being destroyed is idle in between. */
TEST(destroy_waits_for_many_requests_that_each_have_a_join)
{
    crew_promise *promise;
    crew_future *never = future_of_new_promise(&promise);
    crew_executor *other = create_pool(sized(1, 1, CREW_UNBOUNDED));
    for (request_kind sort = WITH_GROUP; sort <= WITH_ALL; sort++) {
        size_t count = sort == WITH_ALL ? 300 : TASKS / 10; /* each of those costs a search */
        expected_ending = sort == WITH_ALL ? CREW_TASK_CANCELLED : CREW_TASK_SUCCEEDED;
        ends = 0;
        open_small_stacks(1);
        for (size_t i = 0; i < count; i++)
            start_request(sort, other, never);
        close_pool();
        expect_range(ends, count, count);
    }
    crew_promise_complete(promise, 0, NULL);
    expect_ok(crew_destroy(other));
}

TEST(destroy_judges_a_tower_of_joins_that_all_share_one_input)
{
    open_small_stacks(1);
    crew_promise *promise;
    crew_future *shared = future_of_new_promise(&promise), *last;
    expect_ok(crew_future_all(&shared, 1, &last));
    for (unsigned i = 0; i < UINT16_MAX + 100; i++) {
        crew_future *previous = last;
        expect_ok(crew_future_all(FUTURES(shared, previous), &last));
        crew_future_release(previous);
    }
    crew_future *task = then(keep(last), TASK(.run = do_nothing));
    close_pool();
    expect_ending(task, CREW_TASK_CANCELLED);
    crew_promise_complete(promise, 0, NULL);
    expect_ending(last, CREW_TASK_SUCCEEDED);
}

static void build_tower_of_joins(void *is_released_first)
{
    crew_promise *promise;
    crew_future *last;
    expect_ok(crew_promise_create(&promise, &last));
    for (size_t i = 0; i < TASKS; i++) {
        crew_future *previous = last;
        expect_ok((i % 2 ? crew_future_all : crew_future_any)(&previous, 1, &last));
        crew_future_release(previous);
    }
    if (is_released_first)
        crew_future_release(last);
    crew_promise_complete(promise, 5, &ends);
    if (!is_released_first)
        expect(outcome_of(keep(last)).value == &ends);
}

REAL_TIME_TEST(joins_of_joins_need_no_stack)
{
    open_small_stacks(1);
    run_on(pool, build_tower_of_joins, NULL);
    run_on(pool, build_tower_of_joins, pool);
    close_pool();
}
