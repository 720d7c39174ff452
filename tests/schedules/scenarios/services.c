/* Deadlines, joins, back-off and captures against the endings that race with them. */
#include "scenarios/jobs.h"

#include <crew/continuation.h>
#include <crew/lane.h>

static crew_executor *lane, *second_pool;
static crew_group *group;
static crew_future *joined;
static unsigned captures, releases;

static void *count_capture(void *context)
{
    linger();
    captures++;
    return context;
}

static void count_release(void *context, void *captured)
{
    CHECK(captured == context);
    releases++;
}

static void create_executors(void)
{
    crew_config config = config_for_threads(1 + choose(2));
    if (chance(3)) {
        config.hooks.capture = count_capture;
        config.hooks.release = count_release;
    }
    create_pool(config);
    CHECK_OK(crew_lane_create(pool, 1, &lane));
    config = config_for_threads(1);
    CHECK_OK(crew_create(&config, &second_pool));
}

static crew_executor *any_executor(void)
{
    return chance(3) ? lane : chance(2) ? pool : second_pool;
}

static void destroy_executors(void)
{
    join_others();
    bool second_goes_first = chance(2);
    if (second_goes_first)
        CHECK_OK(crew_destroy(second_pool));
    CHECK_OK((chance(2) ? crew_destroy : crew_destroy_later)(lane));
    finish_pool();
    if (!second_goes_first)
        CHECK_OK(crew_destroy(second_pool));
    CHECK(captures == releases);
}

static crew_ending await_join(crew_future *future)
{
    crew_outcome outcome;
    CHECK_OK(crew_future_wait(future, CREW_FOREVER, &outcome));
    return outcome.ending;
}

/* ---- Groups ---- */

static void check_that_members_have_ended(void)
{
    for (const job *each = jobs; each < jobs + job_count; each++)
        CHECK(each->task.group != group || each->ending);
}

static int following_the_group(job *self)
{
    (void)self;
    check_that_members_have_ended();
    return 0;
}

/* The group empties and fills again around its deadline. A member that sleeps ends only if the
 * deadline reaches it. */
SCENARIO(a_deadline_against_the_last_member)
{
    create_executors();
    CHECK_OK(crew_group_create_with(&(crew_group_config){.time_limit = short_time()}, &group));
    for (unsigned count = 1 + choose(4); count > 0; count--) {
        const job *member =
            launch(any_executor(), chance(4) ? sleeping : lingering, (crew_task){.group = group});
        if (chance(2))
            await_future(member);
    }
    CHECK_OK(crew_group_future(group, &joined));
    crew_group_release(group);
    const job *after = follow(joined, any_executor(), following_the_group, (crew_task){0});
    crew_future_release(joined);
    destroy_executors();
    CHECK(after->ending == CREW_TASK_SUCCEEDED);
}

/* Whatever the other threads do with theirs, each wait ends, and after the first member. */
static void wait_for_the_group_somehow(void)
{
    crew_future *future;
    if (chance(2)) {
        CHECK_OK(crew_group_future(group, &future));
        crew_future_release(future);
    }
    if (chance(2)) {
        CHECK_OK(crew_group_wait(group, CREW_FOREVER, NULL));
    } else {
        CHECK_OK(crew_group_future(group, &future));
        CHECK(await_join(future) == CREW_TASK_SUCCEEDED);
        crew_future_release(future);
    }
    CHECK(jobs[0].ending);
    if (chance(2))
        launch(any_executor(), lingering, (crew_task){.group = group});
}

static int waiting_for_the_group(job *self)
{
    (void)self;
    wait_for_the_group_somehow();
    return 0;
}

SCENARIO(waiters_and_futures_of_a_group_that_fills_again)
{
    create_executors();
    CHECK_OK(crew_group_create(&group));
    launch(any_executor(), lingering, (crew_task){.group = group, .delay = short_time()});
    const job *first = launch(pool, waiting_for_the_group, (crew_task){0});
    const job *second = launch(second_pool, waiting_for_the_group, (crew_task){0});
    meanwhile(wait_for_the_group_somehow);
    wait_for_the_group_somehow();
    await_future(first);
    await_future(second);
    join_others();
    crew_group_release(group);
    destroy_executors();
}

static void add_endless_member(void)
{
    linger();
    launch(second_pool, NULL, (crew_task){.group = group, .delay = CREW_FOREVER});
}

SCENARIO(a_member_that_never_ends_against_destroy)
{
    create_executors();
    CHECK_OK(crew_group_create(&group));
    launch(second_pool, lingering, (crew_task){.group = group});
    CHECK_OK(crew_group_future(group, &joined));
    const job *after = follow(joined, pool, NULL, (crew_task){0});
    crew_future_release(joined);
    meanwhile(add_endless_member);
    CHECK_OK(crew_destroy(pool));
    CHECK(after->ending);
    join_others();
    crew_group_release(group);
    CHECK_OK(crew_destroy(lane));
    CHECK_OK(crew_destroy(second_pool));
}

static int nesting(job *self)
{
    (void)self;
    crew_group *inner;
    linger();
    CHECK_OK(crew_group_create_with(&(crew_group_config){.nested = true}, &inner));
    launch(pool, sleeping, (crew_task){.group = inner});
    CHECK_OK(crew_group_wait(inner, CREW_FOREVER, NULL));
    crew_group_release(inner);
    return 0;
}

static void add_failing_member(void)
{
    launch(second_pool, failing, (crew_task){.group = group, .delay = chance(2) * short_time()});
}

SCENARIO(a_failure_against_new_members_and_nested_groups)
{
    crew_outcome outcome;
    create_executors();
    CHECK_OK(crew_group_create_with(&(crew_group_config){.stop_on_failure = true}, &group));
    meanwhile(add_failing_member);
    for (unsigned count = 1 + choose(3); count > 0; count--)
        launch(pool, chance(2) ? nesting : sleeping, (crew_task){.group = group});
    join_others();
    CHECK_OK(crew_group_wait(group, CREW_FOREVER, &outcome));
    CHECK(outcome.ending == CREW_TASK_FAILED);
    check_that_members_have_ended();
    crew_group_release(group);
    destroy_executors();
}

static const job *grandchild;

static int nesting_a_grandchild(job *self)
{
    (void)self;
    crew_group *inner;
    CHECK_OK(crew_group_create_with(&(crew_group_config){.nested = true}, &inner));
    grandchild = launch(second_pool, sleeping,
                        (crew_task){.group = inner, .delay = chance(2) * CREW_FOREVER});
    spread_news();
    CHECK_OK(crew_group_wait(inner, CREW_FOREVER, NULL));
    crew_group_release(inner);
    return 0;
}

static void await_the_grandchild(job *self)
{
    (void)self;
    CHECK(await_future(grandchild) == CREW_TASK_CANCELLED);
}

SCENARIO(a_done_awaits_a_grandchild_that_the_cancel_has_yet_to_reach)
{
    create_executors();
    CHECK_OK(crew_group_create(&group));
    job *waiter = new_job(NULL, (crew_task){.group = group, .delay = CREW_FOREVER});
    waiter->on_end = await_the_grandchild;
    CHECK_OK(submit(second_pool, waiter));
    launch(pool, nesting_a_grandchild, (crew_task){.group = group});
    AWAIT(grandchild);
    crew_group_cancel(group);
    CHECK_OK(crew_group_wait(group, CREW_FOREVER, NULL));
    check_that_members_have_ended();
    crew_group_release(group);
    destroy_executors();
}

/* ---- Joins ---- */

enum { MOST_INPUTS = 4 };

static unsigned input_count;
static bool needs_all, may_be_cancelled;

static void check_join(crew_ending ending)
{
    unsigned ended = 0, succeeded = 0;
    for (const job *each = jobs; each < jobs + input_count; each++) {
        ended += each->ending != 0;
        succeeded += each->ending == CREW_TASK_SUCCEEDED;
    }
    if (ending == CREW_TASK_SUCCEEDED)
        CHECK(succeeded >= (needs_all ? input_count : 1));
    else if (ending != CREW_TASK_CANCELLED || !may_be_cancelled)
        CHECK(ended == input_count && succeeded < (needs_all ? input_count : 1));
}

static int following_the_join(job *self)
{
    (void)self;
    check_join(crew_previous_outcome()->ending);
    return 0;
}

static int awaiting_the_join(job *self)
{
    (void)self;
    check_join(await_join(joined));
    return 0;
}

static void cancel_the_join(void)
{
    linger();
    crew_future_cancel(joined);
}

static void join_new_inputs(crew_future *extra)
{
    crew_future *inputs[MOST_INPUTS + 1] = {0};
    input_count = 1 + choose(MOST_INPUTS);
    for (unsigned i = 0; i < input_count; i++)
        inputs[i] = launch(any_executor(), chance(3) ? failing : lingering, (crew_task){0})->future;
    inputs[input_count] = extra ? extra : inputs[0];
    needs_all = chance(2);
    CHECK_OK((needs_all ? crew_future_all : crew_future_any)(inputs, input_count + 1, &joined));
}

SCENARIO(a_join_against_its_inputs)
{
    create_executors();
    join_new_inputs(NULL);
    may_be_cancelled = chance(3);
    if (may_be_cancelled)
        meanwhile(cancel_the_join);
    const job *after = follow(joined, any_executor(), following_the_join, (crew_task){0});
    if (chance(2))
        await_future(launch(pool, awaiting_the_join, (crew_task){0}));
    join_others();
    crew_future_release(joined);
    bool is_forgotten = chance(4);
    if (is_forgotten)
        crew_future_cancel(after->future);
    destroy_executors();
    CHECK(is_forgotten || after->ending == CREW_TASK_SUCCEEDED);
}

/* Only a success can get past the promise, and whether one comes shows during the destroy. */
SCENARIO(a_join_that_may_hang_against_destroy)
{
    crew_promise *promise;
    crew_future *never;
    create_executors();
    CHECK_OK(crew_promise_create(&promise, &never));
    join_new_inputs(never);
    const job *after = follow(joined, any_executor(), NULL, (crew_task){0});
    crew_future_release(joined);
    crew_future_release(never);
    destroy_executors();
    bool has_a_success = false;
    for (const job *each = jobs; each < jobs + input_count; each++)
        has_a_success |= each->ending == CREW_TASK_SUCCEEDED;
    CHECK((after->ending == CREW_TASK_SUCCEEDED) == (has_a_success && !needs_all));
    crew_promise_complete(promise, 0, NULL);
}

static void cancel_the_last_job(void)
{
    linger();
    crew_future_cancel(jobs[job_count - 1].future);
}

/* The member locks the join that it follows, and the join the member that it listens to. */
SCENARIO(cancelling_a_member_that_follows_its_own_group)
{
    create_executors();
    CHECK_OK(crew_group_create(&group));
    launch(any_executor(), lingering, (crew_task){.group = group});
    CHECK_OK(crew_group_future(group, &joined));
    follow(joined, any_executor(), NULL, (crew_task){.group = group});
    crew_group_release(group);
    linger();
    meanwhile(cancel_the_last_job);
    cancel_the_join();
    crew_future_release(joined);
    destroy_executors();
}

/* ---- Back-off ---- */

SCENARIO(back_off_against_cancel_and_shutdown)
{
    create_executors();
    CHECK_OK(crew_group_create(&group));
    crew_executor *executor = chance(2) ? lane : pool;
    unsigned way = choose(6);
    bool is_stopped = way < 3;
    crew_duration backoff = is_stopped && chance(2) ? CREW_FOREVER : short_time();
    const job *flaky =
        launch(executor, failing, (crew_task){.group = group, .retries = 2, .backoff = backoff});
    linger();
    linger();
    if (way == 0)
        crew_future_cancel(flaky->future);
    else if (way == 1)
        crew_group_cancel(group);
    else if (way < 4)
        CHECK_OK((way == 2 ? crew_shutdown_now : crew_shutdown)(chance(2) ? executor : pool));
    crew_group_release(group);
    if (chance(2)) {
        CHECK_OK(crew_wait_idle(chance(2) ? executor : pool, CREW_FOREVER));
        CHECK(flaky->ending);
    }
    destroy_executors();
    CHECK(is_stopped || (flaky->runs == 3 && flaky->ending == CREW_TASK_FAILED));
}

/* ---- Draining ---- */

static int hopping(job *self)
{
    (void)self;
    linger();
    if (job_count < 6)
        CHECK_OK(submit_somehow(any_executor(), hopping));
    return 0;
}

SCENARIO(waiting_for_all_against_work_that_hops)
{
    create_executors();
    CHECK_OK(submit_somehow(any_executor(), hopping));
    CHECK_OK(crew_wait_all_idle((crew_executor *[]){pool, second_pool}, 2, CREW_FOREVER));
    CHECK(job_count == 6 && count_unended_jobs() == 0);
    destroy_executors();
}
