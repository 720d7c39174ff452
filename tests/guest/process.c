/* Forking and exiting. */
#include "support/kinds.h"

#include <crew/bulk.h>
#include <crew/continuation.h>
#include <crew/lane.h>
#include <crew/loop.h>
#include <crew/parallel.h>
#include <crew/queue.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs body in a child process, and returns its exit status: 0 if body returns. */
static int in_child(void (*body)(void))
{
    expect(fflush(NULL) == 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE / SECOND);
        body();
        _exit(0);
    }
    int status;
    expect(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void start_stuck_pool(void)
{
    open_pool(crew_fixed(2));
    occupy(pool, 1);
    start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
}

static void exit_from_main(void)
{
    start_stuck_pool();
    expect_ok(crew_shutdown_now(pool));
    expect_status(crew_await_termination(pool, 10 * MS), CREW_TIMEOUT);
    exit(3);
}

static void call_exit(void *arg)
{
    (void)arg;
    exit(3);
}

static void exit_from_a_task(void)
{
    start_stuck_pool();
    run_on(pool, call_exit, NULL);
}

REAL_TIME_TEST(exit_does_not_wait_for_a_stuck_task)
{
    assert_int_equal(in_child(exit_from_main), 3);
    assert_int_equal(in_child(exit_from_a_task), 3);
}

static FILE *captured;

static void meet_every_kind_of_trouble(void)
{
    probe trouble = {.deaths = 1, .failures = 1};
    expect(dup2(fileno(captured), STDOUT_FILENO) > 0 && dup2(fileno(captured), STDERR_FILENO) > 0);
    crew_config config = sized(2, 1, 0);
    expect_status(crew_create(&config, &pool), CREW_INVALID);
    fail_once(&allocations, 1);
    expect_status(crew_create(NULL, &pool), CREW_NO_MEMORY);
    open_pool(crew_single());
    fail_once(&thread_starts, 1);
    expect_status(crew_post(pool, do_nothing, NULL), CREW_NO_THREAD);
    expect_ending(start(pool, PROBE(&trouble, .retries = 1)), CREW_TASK_FAILED);
    close_pool();
    expect(fflush(NULL) == 0);
}

REAL_TIME_TEST(the_library_prints_nothing)
{
    captured = tmpfile();
    expect(captured);
    assert_int_equal(in_child(meet_every_kind_of_trouble), 0);
    assert_int_equal(lseek(fileno(captured), 0, SEEK_END), 0);
    assert_int_equal(fclose(captured), 0);
}

static crew_executor *view, *lane, *loop;
static crew_future *future;
static crew_group *group;
static crew_queue *queue;
static probe queued;

static void expect_executor_refused(crew_executor *executor)
{
    crew_config config = crew_single();
    crew_stats stats;
    crew_executor *made;
    const crew_task *task = TASK(.run = do_nothing);
    const crew_status statuses[] = {
        crew_post(executor, do_nothing, NULL),
        crew_submit(executor, task, NULL),
        crew_try_submit(executor, task, CREW_FOREVER, NULL),
        crew_submit_batch(executor, task, 1, NULL, NULL),
        crew_invoke_all(executor, task, 1, CREW_FOREVER, NULL),
        crew_future_then(future, executor, task, NULL),
        crew_fork_join(executor, do_nothing, NULL, do_nothing, NULL),
        crew_wait_idle(executor, CREW_FOREVER),
        crew_await_termination(executor, CREW_FOREVER),
        crew_get_stats(executor, &stats),
        crew_configure(executor, &config),
        crew_get_config(executor, &config),
        crew_view_create(executor, CREW_MAY_SUBMIT, &made),
        crew_lane_create(executor, 1, &made),
        crew_loop_run(executor, CREW_FOREVER),
        crew_prestart(executor),
        crew_pause(executor),
        crew_resume(executor),
        crew_shutdown(executor),
        crew_shutdown_now(executor),
        crew_destroy(executor),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i] != CREW_FORKED)
            fail_at(HERE, "call %zu of the list gave \"%s\"", i, crew_strerror(statuses[i]));
}

static void use_inherited_handles(void)
{
    crew_executor *const executors[] = {view, lane, loop, pool};
    for (size_t i = 0; i < COUNT_OF(executors); i++)
        expect_executor_refused(executors[i]);
    crew_schedule schedule;
    void *item;
    expect_status(crew_future_wait(future, CREW_FOREVER, NULL), CREW_FORKED);
    expect_status(crew_future_get_schedule(future, &schedule), CREW_FORKED);
    expect_status(crew_group_wait(group, CREW_FOREVER, NULL), CREW_FORKED);
    expect_status(crew_queue_put(queue, NULL, CREW_FOREVER), CREW_FORKED);
    expect_status(crew_queue_take(queue, CREW_FOREVER, &item), CREW_FORKED);
    expect(!crew_future_cancel(future) && !crew_future_reschedule(future, 0));
    crew_group_cancel(group);

    open_pool(crew_single());
    expect_status(crew_submit(pool, TASK(.run = do_nothing, .group = group), NULL), CREW_FORKED);
    expect_status(crew_future_then(future, pool, TASK(.run = do_nothing), NULL), CREW_FORKED);
    crew_future_release(future);
    crew_group_release(group);
    expect_untouched(&queued);
}

REAL_TIME_TEST(a_child_is_refused_every_inherited_handle)
{
    open_busy_pool(10, CREW_OVERFLOW_BLOCK);
    view = create_view(pool, EVERY_RIGHT);
    lane = create_lane(pool, 1);
    expect_ok(crew_loop_create(NULL, &loop));
    expect_ok(crew_queue_create(0, &queue));
    group = create_group();
    future = start(pool, PROBE(&queued, .group = group));
    assert_int_equal(in_child(use_inherited_handles), 0);
    close_pool();
    expect_ended(&queued, CREW_TASK_SUCCEEDED, 1);
    expect_ok(crew_destroy(view));
    expect_ok(crew_destroy(lane));
    expect_ok(crew_destroy(loop));
    crew_queue_destroy(queue);
    crew_group_release(group);
}

static pid_t forked;

static void fork_and_return(void *arg)
{
    wait_at(arg);
    pid_t child = fork();
    if (child > 0)
        forked = child;
}

static void exit_with_failure(void *arg)
{
    (void)arg;
    if (!forked)
        _exit(1);
}

REAL_TIME_TEST(a_child_that_returns_from_the_task_that_forked_it_runs_no_other)
{
    if (SANITIZED)
        skip_because("a sanitizer cannot follow the exit of a thread that has forked");
    for (int is_continuation = 0; is_continuation < 2; is_continuation++) {
        int status;
        forked = 0;
        open_pool(crew_single());
        if (is_continuation) {
            then(start(pool, TASK(.run = fork_and_return, .arg = &busy)),
                 TASK(.run = exit_with_failure));
        } else {
            expect_ok(crew_post(pool, fork_and_return, &busy));
            expect_ok(crew_post(pool, exit_with_failure, NULL));
        }
        expect(fflush(NULL) == 0);
        drain();
        close_pool();
        assert_int_equal(waitpid(forked, &status, 0), forked);
        assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 0);
    }
}

static pid_t parent;
static atomic_bool forks_are_over;

static void expect_to_be_in_the_parent(void *arg)
{
    (void)arg;
    expect(getpid() == parent);
}

static void keep_submitting(void *arg)
{
    while (!forks_are_over)
        expect_ok(crew_submit(pool, TASK(.run = expect_to_be_in_the_parent, .name = arg), NULL));
}

static void just_exit(void)
{
    exit(0);
}

static void destroy_and_exit(void)
{
    expect_status(crew_destroy(pool), CREW_FORKED);
    exit(0);
}

static void make_a_new_pool(void)
{
    expect_status(crew_post(pool, do_nothing, NULL), CREW_FORKED);
    open_pool(crew_fixed(2));
    expect_ending(start(pool, TASK(.run = do_nothing, .delay = 1)), CREW_TASK_SUCCEEDED);
    close_pool();
}

static void skip_unless_children_can_start_threads(void)
{
    if (SANITIZED || EMULATED)
        skip_because("sanitizers and qemu-user cannot start threads after a multi-threaded fork");
}

REAL_TIME_TEST(children_of_a_busy_process_can_exit_and_can_make_their_own_pools)
{
    skip_unless_children_can_start_threads();
    void (*const children[])(void) = {just_exit, destroy_and_exit, make_a_new_pool,
                                      make_a_new_pool};
    parent = getpid();
    open_pool(sized(2, 2, 100));
    thread *producer = spawn(keep_submitting, "busy");
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(in_child(children[i % COUNT_OF(children)]), 0);
    forks_are_over = true;
    join(producer);
    drain();
    assert_int_equal(stats_of(pool).succeeded, stats_of(pool).accepted);
    close_pool();
}

/* More than the caches hold, so that slabs are taken and given back. */
static void make_and_free_futures(void)
{
    crew_future *futures[4096];
    for (size_t i = 0; i < COUNT_OF(futures); i++) {
        crew_promise *promise;
        expect_ok(crew_promise_create(&promise, &futures[i]));
        expect(crew_promise_complete(promise, 0, &futures[i]));
    }
    for (size_t i = 0; i < COUNT_OF(futures); i++) {
        size_t scattered = i * 67 % COUNT_OF(futures);
        expect(outcome_of(futures[scattered]).value == &futures[scattered]);
        crew_future_release(futures[scattered]);
    }
}

static void keep_making_futures(void *arg)
{
    (void)arg;
    while (!forks_are_over)
        make_and_free_futures();
}

static void make_futures_beside_a_new_pool(void)
{
    open_pool(crew_single());
    make_and_free_futures();
    run_on(pool, do_nothing, NULL);
    close_pool();
}

REAL_TIME_TEST(children_of_a_process_that_churns_futures_can_do_the_same)
{
    skip_unless_children_can_start_threads();
    open_pool(crew_single());
    thread *churner = spawn(keep_making_futures, NULL);
    for (int i = 0; i < 300; i++) {
        make_and_free_futures();
        assert_int_equal(in_child(make_futures_beside_a_new_pool), 0);
    }
    forks_are_over = true;
    join(churner);
    close_pool();
}
