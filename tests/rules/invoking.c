/* How the crew_invoke calls help on the caller's own pool. The variant is the call. */
#include "rules/common.h"

typedef enum call_kind { ALL, ANY, EACH } call_kind;

enum { PARTS = 3 };

#define TIMEOUT (200 * MS)

static crew_executor *target;

static call_kind kind_of_call(void)
{
    static const char *const names[] = {"all", "any", "each"};
    return (call_kind)variant_among(names, COUNT_OF(names));
}

static bool go_on_until_a_success(void *context, size_t index, const crew_outcome *outcome)
{
    (void)context, (void)index;
    return outcome->ending != CREW_TASK_SUCCEEDED;
}

/* Unless the call is crew_invoke_all, the first success ends it. */
static crew_status invoke(probe parts[PARTS], crew_duration timeout)
{
    crew_task tasks[PARTS];
    for (int i = 0; i < PARTS; i++)
        tasks[i] = *PROBE(&parts[i]);
    if (kind_of_call() == ALL)
        return crew_invoke_all(target, tasks, PARTS, timeout, NULL);
    if (kind_of_call() == ANY)
        return crew_invoke_any(target, tasks, PARTS, timeout, NULL, NULL);
    return crew_invoke_each(target, tasks, PARTS, timeout, go_on_until_a_success, NULL);
}

/* Runs callers on a pool, with the pool itself as their target and then its lanes. */
static void call_from_tasks(unsigned threads, unsigned callers, crew_run_fn *caller, void *arg)
{
    for (unsigned depth = 0; depth <= 2; depth++) {
        open_pool(crew_fixed(threads));
        nest lanes = open_nest(pool, depth, threads);
        target = lanes.inner;
        post_many(pool, callers, caller, arg);
        drain();
        assert_true(stats_of(pool).succeeded >= callers);
        close_nest(&lanes);
        close_pool();
    }
}

static void expect_every_part_to_run(void *timeout)
{
    probe parts[PARTS] = {{.failures = 1}, {.failures = 1}, {.failures = 1}};
    advance(5 * MS);
    expect_ok(invoke(parts, *(crew_duration *)timeout));
    for (int i = 0; i < PARTS; i++)
        expect_ended(&parts[i], CREW_TASK_FAILED, 1);
}

TEST(every_worker_may_make_a_timed_call_on_its_own_pool)
{
    for (unsigned threads = 1; threads <= 3; threads++)
        call_from_tasks(threads, 20, expect_every_part_to_run, &(crew_duration){TIMEOUT});
}

TEST(every_worker_may_make_an_untimed_call_on_its_own_pool)
{
    for (unsigned threads = 1; threads <= 3; threads++)
        call_from_tasks(threads, 20, expect_every_part_to_run, &(crew_duration){CREW_FOREVER});
}

static unsigned runs_among(probe parts[PARTS])
{
    unsigned runs = 0;
    for (int i = 0; i < PARTS; i++) {
        expect(parts[i].ends == 1);
        runs += parts[i].runs;
    }
    return runs;
}

static void expect_a_sleeper_to_be_stopped(void *arg)
{
    probe parts[PARTS] = {{.sleep = CREW_HOUR}, {.sleep = CREW_HOUR}, {.sleep = CREW_HOUR}};
    crew_duration began = elapsed();
    (void)arg;
    expect_status(invoke(parts, TIMEOUT), CREW_TIMEOUT);
    expect_time(elapsed(), began + TIMEOUT);
    expect_range(runs_among(parts), 1, 1);
    for (int i = 0; i < PARTS; i++)
        expect(parts[i].outcome.ending == CREW_TASK_CANCELLED);
    expect(!crew_cancelled());
}

TEST(the_timeout_stops_the_task_that_the_caller_is_running_but_not_the_caller)
{
    call_from_tasks(1, 1, expect_a_sleeper_to_be_stopped, NULL);
}

static void expect_the_last_part_to_be_left(void *arg)
{
    probe parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = (probe){.sleep = TIMEOUT * 3 / 4, .failures = 1};
    crew_duration began = elapsed();
    (void)arg;
    expect_status(invoke(parts, TIMEOUT), CREW_TIMEOUT);
    expect_time(elapsed(), began + TIMEOUT);
    expect_range(runs_among(parts), 2, 2);
}

TEST(one_timeout_covers_all_the_tasks_that_the_caller_runs)
{
    call_from_tasks(1, 1, expect_the_last_part_to_be_left, NULL);
}

static void expect_no_late_stop(void *arg)
{
    expect_every_part_to_run(arg);
    expect_ok(crew_sleep(2 * TIMEOUT));
    expect(!crew_cancelled());
}

TEST(the_timeout_of_a_call_that_has_returned_stops_nothing)
{
    call_from_tasks(1, 2, expect_no_late_stop, &(crew_duration){TIMEOUT});
}

/* One part answers in a millisecond. Only crew_invoke_all waits for the others. */
static void expect_the_quick_answer(int quick, crew_duration timeout)
{
    probe parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = (probe){.sleep = i == quick ? MS : TIMEOUT / 4};
    crew_duration began = elapsed();
    expect_ok(invoke(parts, timeout));
    expect_ended(&parts[quick], CREW_TASK_SUCCEEDED, 1);
    if (kind_of_call() != ALL)
        expect_time(elapsed(), began + MS);
}

static void ask_with_the_quick_part_anywhere(void *arg)
{
    (void)arg;
    for (int round = 0; round < 20 * PARTS; round++) {
        expect_the_quick_answer(round % PARTS, round % 2 ? TIMEOUT : CREW_FOREVER);
        settle();
    }
}

TEST(a_slow_task_does_not_delay_the_answer_while_other_threads_are_free)
{
    call_from_tasks(PARTS + 1, 1, ask_with_the_quick_part_anywhere, NULL);
}

static void ask_with_the_quick_part_first(void *arg)
{
    (void)arg;
    expect_the_quick_answer(0, CREW_FOREVER);
    expect_the_quick_answer(0, TIMEOUT);
}

TEST(a_lone_caller_looks_at_each_result_before_it_runs_another_task)
{
    call_from_tasks(1, 1, ask_with_the_quick_part_first, NULL);
}

static latch sleepers_stopped;

static int sleep_until_stopped(void *unused)
{
    (void)unused;
    expect_status(crew_sleep(CREW_HOUR), CREW_INTERRUPTED);
    count_up(&sleepers_stopped);
    return 1;
}

static void await_the_sleeper(void *unused, const crew_outcome *outcome)
{
    (void)unused;
    expect_range(outcome->ending, CREW_TASK_CANCELLED, CREW_TASK_CANCELLED);
    await_count(&sleepers_stopped, 1);
}

static void take_a_moment(void *unused)
{
    (void)unused;
    advance(MS);
}

TEST(the_done_of_a_waiting_task_may_block_until_a_running_one_has_stopped)
{
    open_pool(crew_fixed(2));
    crew_task tasks[] = {{.call = sleep_until_stopped},
                         {.run = take_a_moment},
                         {.run = do_nothing, .done = await_the_sleeper, .delay = CREW_HOUR}};
    if (kind_of_call() == ALL)
        expect_status(crew_invoke_all(pool, tasks, PARTS, TIMEOUT, NULL), CREW_TIMEOUT);
    else if (kind_of_call() == ANY)
        expect_ok(crew_invoke_any(pool, tasks, PARTS, CREW_FOREVER, NULL, NULL));
    else
        expect_ok(crew_invoke_each(pool, tasks, PARTS, CREW_FOREVER, go_on_until_a_success, NULL));
    expect_time(elapsed(), kind_of_call() == ALL ? TIMEOUT : MS);
    close_pool();
}

static bool take_twice_the_timeout(void *context, size_t index, const crew_outcome *outcome)
{
    (void)context, (void)outcome;
    if (index == 0)
        advance(2 * TIMEOUT);
    return true;
}

TEST(a_slow_on_result_does_not_put_off_the_timeout)
{
    if (kind_of_call() != EACH)
        skip_because("only crew_invoke_each calls the program");
    probe quick = {0}, slow = {.sleep = CREW_HOUR}, queued = {0};
    open_pool(crew_single());
    crew_task tasks[] = {*PROBE(&quick), *PROBE(&slow), *PROBE(&queued)};
    expect_status(crew_invoke_each(pool, tasks, PARTS, TIMEOUT, take_twice_the_timeout, NULL),
                  CREW_TIMEOUT);
    expect_ended(&queued, CREW_TASK_CANCELLED, 0);
    expect_time(slow.ended, TIMEOUT);
    close_pool();
}

static bool go_on(void *context, size_t index, const crew_outcome *outcome)
{
    (void)context, (void)index, (void)outcome;
    return true;
}

TEST(a_timeout_that_makes_room_for_the_next_task_is_still_a_timeout)
{
    if (kind_of_call() != EACH)
        skip_because("only crew_invoke_each has an alarm while it submits from outside");
    crew_task tasks[10];
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        tasks[i] = (crew_task){.run = i < 2 ? do_nothing : sleep_for_an_hour};
    open_pool(sized(1, 1, 2));
    for (int round = 0; round < 50; round++)
        expect_status(crew_invoke_each(pool, tasks, COUNT_OF(tasks), TIMEOUT, go_on, NULL),
                      CREW_TIMEOUT);
    close_pool();
}
