/* An executor does not terminate before a continuation whose chain is under way. */
#include "rules/common.h"
#include "support/random.h"

enum { LINKS = 4, MOST_EXECUTORS = 3 };

typedef struct link_state {
    probe task; /* first, so that a link serves as its probe */
    const struct link_state *previous;
} link_state;

static crew_executor *executors[MOST_EXECUTORS];
static link_state links[LINKS];

/* This is where a program would free what the whole chain uses. */
static void end_link(void *arg, const crew_outcome *outcome)
{
    link_state *self = arg;
    expect(!self->previous || self->previous->task.ends == 1);
    probe_done(&self->task, outcome);
}

/* The digits of route, to the base count, say where each link runs. */
static void start_chain(unsigned count, unsigned route)
{
    crew_future *last = NULL;
    for (int i = 0; i < LINKS; i++, route /= count) {
        links[i] = (link_state){.task.sleep = LONG_TASK, .previous = i ? &links[i - 1] : NULL};
        crew_task task = {.call = probe_call, .done = end_link, .arg = &links[i]};
        crew_executor *executor = executors[route % count];
        last = last ? then_on(last, executor, &task) : start(executor, &task);
    }
}

static void expect_chain_to_have_run(void)
{
    for (int i = 0; i < LINKS; i++)
        expect_ended(&links[i].task, CREW_TASK_SUCCEEDED, 1);
    release_kept_futures();
}

static void destroy(void *executor)
{
    expect_ok(crew_destroy(executor));
}

/* Tries every route with every order. Rotations and their mirror images give all orders of 3. */
static void try_every_way(unsigned count, void (*create)(unsigned),
                          void (*end)(crew_executor **, unsigned))
{
    for (unsigned route = 0; route < count * count * count * count; route++) {
        for (unsigned order = 0; order < count * (count - 1); order++) {
            crew_executor *ordered[MOST_EXECUTORS];
            create(count);
            for (unsigned i = 0; i < count; i++)
                ordered[i] = executors[(order + (order < count ? i : count - i)) % count];
            start_chain(count, route);
            end(ordered, count);
            expect_chain_to_have_run();
        }
    }
}

static void create_pools(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        executors[i] = create_pool(crew_single());
}

static void create_busy_pools(unsigned count)
{
    create_pools(count);
    for (unsigned i = 0; i < count; i++)
        post_many(executors[i], 2 * i, take_long, NULL);
}

static void create_two_pools_and_a_lane(unsigned count)
{
    create_pools(count - 1);
    executors[count - 1] = create_lane(executors[0], 1);
}

static void create_a_pool_and_nested_lanes(unsigned count)
{
    create_pools(1);
    for (unsigned i = 1; i < count; i++)
        executors[i] = create_lane(executors[i - 1], 1);
}

static void destroy_in_turn(crew_executor **ordered, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        destroy(ordered[i]);
}

static void shut_down_first(crew_executor **ordered, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        expect_ok(crew_shutdown(ordered[i]));
    for (unsigned i = 0; i < count; i++)
        expect_ok(crew_await_termination(ordered[i], SECOND));
    destroy_in_turn(ordered, count);
}

static void destroy_together(crew_executor **ordered, unsigned count)
{
    thread *destroyers[MOST_EXECUTORS];
    for (unsigned i = 0; i < count; i++)
        destroyers[i] = spawn(destroy, ordered[i]);
    join_all(destroyers, count);
}

TEST(a_chain_across_two_pools_finishes_in_either_order_of_destroying_them)
{
    try_every_way(2, create_pools, destroy_in_turn);
}

TEST(a_chain_across_three_pools_finishes_in_any_order_of_destroying_them)
{
    try_every_way(3, create_pools, destroy_in_turn);
}

TEST(a_chain_whose_first_task_is_still_queued_is_under_way)
{
    try_every_way(2, create_busy_pools, destroy_in_turn);
}

TEST(a_chain_through_a_lane_and_another_pool_finishes_in_any_order_of_destroying_them)
{
    try_every_way(3, create_two_pools_and_a_lane, destroy_in_turn);
}

TEST(a_chain_through_nested_lanes_finishes_in_any_order_of_destroying_them)
{
    try_every_way(3, create_a_pool_and_nested_lanes, destroy_in_turn);
}

TEST(a_chain_finishes_on_pools_that_have_all_been_shut_down)
{
    try_every_way(3, create_pools, shut_down_first);
}

TEST(a_chain_finishes_on_pools_that_are_destroyed_at_the_same_time)
{
    try_every_way(2, create_pools, destroy_together);
}

/* ---- Where the chain starts ---- */

static crew_executor *other;
static probe first, next;

static void follow_another_pool(crew_duration delay)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    first.sleep = SECOND;
    then(start(other, PROBE(&first, .delay = delay)), PROBE(&next));
}

static void expect_destroy_to_wait(void)
{
    close_pool();
    expect_ended(&first, CREW_TASK_SUCCEEDED, 1);
    expect_ended(&next, CREW_TASK_SUCCEEDED, 1);
    destroy(other);
}

TEST(a_timer_that_has_come_due_is_under_way)
{
    follow_another_pool(MS);
    await_count(&first.runs, 1);
    expect_destroy_to_wait();
}

TEST(a_task_that_is_running_on_a_paused_pool_is_under_way)
{
    follow_another_pool(0);
    await_count(&first.runs, 1);
    expect_ok(crew_pause(other));
    expect_destroy_to_wait();
}

TEST(a_task_that_is_being_retried_is_under_way)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    first = (probe){.sleep = SECOND, .failures = 2};
    then(start(other, PROBE(&first, .retries = 2)), PROBE(&next));
    close_pool();
    expect_ended(&first, CREW_TASK_SUCCEEDED, 3);
    expect_ended(&next, CREW_TASK_SUCCEEDED, 1);
    destroy(other);
}

TEST(shutdown_now_cancels_a_continuation_at_once_though_its_chain_is_under_way)
{
    follow_another_pool(0);
    await_count(&first.runs, 1);
    expect_ok(crew_shutdown_now(pool));
    expect_ended(&next, CREW_TASK_CANCELLED, 0);
    close_pool();
    expect_time(elapsed(), 0);
    destroy(other);
    expect_ended(&first, CREW_TASK_SUCCEEDED, 1);
}

/* Leaves a thread destroying the pool, while the chain's first task is queued on the other. */
static thread *destroy_behind_a_queued_task(crew_future **queued)
{
    open_pool(crew_single());
    other = create_pool(crew_single());
    occupy(other, 1);
    *queued = start(other, PROBE(&first));
    then(*queued, PROBE(&next));
    thread *destroyer = spawn(destroy, pool);
    advance(SECOND);
    expect_untouched(&next);
    return destroyer;
}

TEST(a_destroy_that_waits_for_a_chain_runs_the_continuation_of_a_cancelled_task)
{
    crew_future *queued;
    thread *destroyer = destroy_behind_a_queued_task(&queued);
    assert_true(crew_future_cancel(queued));
    join(destroyer);
    expect_ended(&next, CREW_TASK_SUCCEEDED, 1);
    open_gate(&busy);
    destroy(other);
}

TEST(a_destroy_that_waits_for_a_chain_gives_up_when_a_pause_holds_it)
{
    crew_future *queued;
    thread *destroyer = destroy_behind_a_queued_task(&queued);
    expect_ok(crew_pause(other));
    open_gate(&busy);
    join(destroyer);
    expect_ended(&next, CREW_TASK_CANCELLED, 0);
    destroy(other);
}

typedef struct vertex {
    crew_future *future;
    const struct vertex *inputs[2];
    latch ends;
} vertex;

enum { VERTICES = 300, ROOTS = 30 };

static void end_after_inputs(void *arg, const crew_outcome *outcome)
{
    vertex *self = arg;
    expect_range(outcome->ending, CREW_TASK_CANCELLED, CREW_TASK_CANCELLED);
    for (int i = 0; i < 2; i++)
        expect(!self->inputs[i] || self->inputs[i]->ends == 1);
    count_up(&self->ends);
}

static vertex vertices[VERTICES];
static size_t vertex_count;

static void add_root(void *source)
{
    vertex *self = &vertices[vertex_count++];
    *self = (vertex){0};
    self->future = then(source, TASK(.run = do_nothing, .done = end_after_inputs, .arg = self));
}

/* The roots come from different threads, whose chains are listed apart. */
static void build_graph_behind(crew_future *source)
{
    uint64_t seed = 1;
    for (vertex_count = 0; vertex_count < ROOTS;)
        join(spawn(add_root, source));
    for (unsigned i = ROOTS; i < VERTICES; i++) {
        vertex *self = &vertices[i];
        *self = (vertex){.inputs[0] = &vertices[random_below(&seed, i)]};
        crew_future *previous = self->inputs[0]->future;
        if (one_in(&seed, 2))
            previous = ALL(previous, (self->inputs[1] = &vertices[random_below(&seed, i)])->future);
        self->future =
            then(previous, TASK(.run = do_nothing, .done = end_after_inputs, .arg = self));
    }
}

TEST(a_graph_that_stopping_cancels_ends_in_the_order_of_its_edges)
{
    for (int is_abrupt = 0; is_abrupt < 2; is_abrupt++) {
        crew_promise *promise;
        open_pool(crew_fixed(4));
        build_graph_behind(future_of_new_promise(&promise));
        if (is_abrupt)
            expect_ok(crew_shutdown_now(pool));
        close_pool();
        for (size_t i = 0; i < VERTICES; i++)
            expect_range(vertices[i].ends, 1, 1);
        crew_promise_complete(promise, 0, NULL);
        release_kept_futures();
    }
}

TEST(a_circle_through_a_group_is_cancelled_once_its_other_members_have_gone)
{
    crew_promise *promise;
    open_pool(crew_single());
    other = create_pool(crew_single());
    crew_task member = {.run = do_nothing, .group = create_group()};
    then_on(then(future_of_new_promise(&promise), TASK(.run = do_nothing)), other, &member);
    crew_future *in_circle = then(future_of_group(member.group), &member);
    then_on(in_circle, other, &member);
    close_pool();
    expect_ending(in_circle, CREW_TASK_CANCELLED);
    expect_ok(crew_destroy(other));
    crew_promise_complete(promise, 0, NULL);
    crew_group_release(member.group);
}

TEST(a_continuation_of_a_timer_says_that_the_shutdown_cancelled_it)
{
    open_pool(crew_fixed(4));
    crew_future *link =
        then(start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR)), TASK(.run = do_nothing));
    expect_ok(crew_shutdown_now(pool));
    expect_range(outcome_of(link).code, CREW_SHUT_DOWN, CREW_SHUT_DOWN);
    close_pool();
}

static void follow_new_tasks_and_destroy(void *doomed)
{
    for (int i = 0; i < 26; i++)
        for (int j = 0; j < 20; j++)
            then_on(j == 0 ? start_mark(pool, (char)('a' + i), CREW_PRIORITY_NORMAL)
                           : start(pool, TASK(.run = do_nothing)),
                    doomed, TASK(.run = do_nothing));
    expect_ok(crew_destroy(doomed));
}

TEST(a_task_that_destroys_a_pool_helps_its_chains_in_the_order_that_it_made_them)
{
    open_pool(crew_single());
    run_on(pool, follow_new_tasks_and_destroy, create_pool(crew_fixed(4)));
    assert_string_equal(traced(), "abcdefghijklmnopqrstuvwxyz");
    close_pool();
}

TEST(a_timer_that_destroying_cancels_ends_before_its_continuation_in_a_lane_too)
{
    for (unsigned depth = 0; depth <= 2; depth++) {
        open_pool(crew_fixed(2));
        nest lanes = open_nest(pool, depth, 1);
        links[0] = (link_state){0};
        links[1] = (link_state){.previous = &links[0]};
        crew_task task = {.call = probe_call, .done = end_link, .arg = &links[1]};
        then(start(lanes.inner, TASK(.call = probe_call, .done = end_link, .arg = &links[0],
                                     .delay = CREW_HOUR)),
             &task);
        close_pool();
        expect_ended(&links[1].task, CREW_TASK_SUCCEEDED, 1);
        close_nest(&lanes);
    }
}
