/* What a piece has of its caller on another thread, and what happens if its thread ends. */
#include "parallel/common.h"

#include <crew/continuation.h>
#include <fenv.h>

enum { WIDTH = 4 };

static crew_range_fn *body;
static latch interrupted;

static void loop_over_body(void *executor)
{
    expect_ok(crew_parallel_for(executor, WIDTH, body, NULL));
}

static void poll_until_cancelled(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    while (!crew_cancelled())
        advance(MS);
    count_up(&interrupted);
}

static void sleep_until_cancelled(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    expect_status(crew_sleep(CREW_FOREVER), CREW_INTERRUPTED);
    count_up(&interrupted);
}

static void sleep_after_the_cancel(void *arg, size_t begin, size_t end)
{
    advance(SECOND + MS);
    sleep_until_cancelled(arg, begin, end);
}

static void block_until_woken(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    latch woken = 0;
    crew_on_cancel(count_up, &woken);
    await_count(&woken, 1);
    crew_on_cancel(NULL, NULL);
    count_up(&interrupted);
}

/* The loop is on the task's own pool, or on another. */
TEST(every_piece_learns_that_its_task_is_asked_to_stop)
{
    crew_range_fn *const bodies[] = {poll_until_cancelled, sleep_until_cancelled,
                                     sleep_after_the_cancel, block_until_woken};
    crew_executor *other = create_pool(crew_fixed(WIDTH));
    for (unsigned round = 0; round < 6 * COUNT_OF(bodies); round++) {
        body = bodies[round / 6];
        interrupted = 0;
        open_pool(crew_fixed(WIDTH));
        crew_duration began = elapsed();
        crew_future *future =
            start(pool, TASK(.run = loop_over_body, .arg = round % 2 ? other : pool,
                             .time_limit = round % 3 == 0 ? SECOND : 0));
        advance(SECOND);
        assert_true(interrupted == 0 || round % 3 == 0);
        if (round % 3 == 1)
            crew_future_cancel(future);
        if (round % 3 == 2)
            expect_ok(crew_shutdown_now(pool));
        expect_ending(future, CREW_TASK_CANCELLED);
        assert_int_equal(interrupted, WIDTH);
        expect_time(elapsed() - began, SECOND);
        close_pool();
    }
    expect_ok(crew_destroy(other));
}

static void poll_in_a_fork(void *arg)
{
    poll_until_cancelled(arg, 0, 1);
}

static void fork_a_poller(void *arg)
{
    expect_ok(crew_fork_join(pool, take_a_second, arg, poll_in_a_fork, arg));
}

TEST(a_task_ends_cancelled_if_only_a_helper_has_seen_the_request)
{
    open_pool(crew_fixed(2));
    expect_ending(start(pool, TASK(.run = fork_a_poller, .time_limit = MS)), CREW_TASK_CANCELLED);
    close_pool();
}

static latch helpers;

static void await_a_helper(void *arg)
{
    (void)arg;
    await_count(&helpers, 1);
}

static void sleep_in_a_fork(void *arg)
{
    count_up(&helpers);
    sleep_until_cancelled(arg, 0, 1);
}

static void fork_a_sleeper(void *arg)
{
    expect_ok(crew_fork_join(pool, await_a_helper, arg, sleep_in_a_fork, arg));
}

TEST(a_time_limit_reaches_a_helper_though_only_the_helper_sleeps)
{
    open_pool(crew_fixed(2));
    expect_ending(start(pool, TASK(.run = fork_a_sleeper, .time_limit = SECOND)),
                  CREW_TASK_CANCELLED);
    expect_time(elapsed(), SECOND);
    close_pool();
}

static void sleep_undisturbed(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    expect_ok(crew_sleep(SECOND));
    expect(!crew_cancelled());
}

static void loop_undisturbed(void *arg)
{
    expect_ok(crew_parallel_for(pool, WIDTH, sleep_undisturbed, arg));
}

TEST(a_cancel_reaches_the_pieces_of_no_other_caller)
{
    body = sleep_until_cancelled;
    open_pool(crew_fixed(3 * WIDTH));
    crew_future *spared = start(pool, TASK(.run = loop_undisturbed));
    start(pool, TASK(.run = loop_over_body, .arg = pool, .time_limit = 100 * MS));
    loop_undisturbed(NULL);
    expect_ending(spared, CREW_TASK_SUCCEEDED);
    assert_int_equal(interrupted, WIDTH);
    close_pool();
}

/* ---- Floating point ---- */

/* fegetround may read the settings of another unit than the one that divides. */
static void expect_rounding(void *mode)
{
    volatile double one = 1;
    volatile double three = 3;
    volatile double third = one / three;
    expect(fegetround() == (intptr_t)mode);
    expect((third > 0x1.5555555555555p-2) == ((intptr_t)mode == FE_UPWARD));
    join_crowd(MS);
}

static void check_rounding(void *mode, size_t begin, size_t end)
{
    (void)begin, (void)end;
    expect_ok(crew_fork_join(pool, expect_rounding, mode, expect_rounding, mode));
}

static void loop_rounding_upward(void *arg)
{
    (void)arg;
    fesetround(FE_UPWARD);
    expect_ok(crew_parallel_for(pool, 3, check_rounding, (void *)FE_UPWARD));
    fesetround(FE_TONEAREST);
}

TEST(pieces_round_as_their_caller_does_and_leave_the_workers_as_they_were)
{
    open_pool(crew_fixed(WIDTH));
    expect_ok(crew_prestart(pool));
    settle();
    loop_rounding_upward(NULL);
    assert_int_equal(largest_crowd(), WIDTH);
    expect_ok(
        crew_fork_join(pool, loop_rounding_upward, NULL, expect_rounding, (void *)FE_TONEAREST));
    for (int i = 0; i < WIDTH; i++)
        expect_ok(crew_post(pool, expect_rounding, (void *)FE_TONEAREST));
    close_pool();
}

/* ---- Death ---- */

static crew_run_fn *death;
static latch outlived;

static void cancel_own_thread(void *arg)
{
    (void)arg;
    cancel_thread(this_thread());
    test_cancel();
}

/* Every thread of the pool is in a piece, so it runs the task itself. */
static void help_a_dying_task(void *arg)
{
    outcome_of(start(pool, TASK(.run = end_thread, .arg = arg)));
}

static void die_soon(void *arg)
{
    advance(10 * MS);
    death(arg);
}

static void outlive_the_owner(void *owners_local)
{
    advance(SECOND);
    expect(*(int *)owners_local == 42);
    count_up(&outlived);
}

static void die_beside_a_stolen_fork(void *arg)
{
    int local = 42;
    crew_fork_join(pool, die_soon, arg, outlive_the_owner, &local);
    expect(false);
}

static void die_below_an_unstolen_fork(void *arg)
{
    crew_fork_join(pool, die_soon, arg, count_up, &interrupted);
    expect(false);
}

static void die_below_two_forks(void *arg)
{
    int local = 42;
    crew_fork_join(pool, die_below_an_unstolen_fork, arg, outlive_the_owner, &local);
    expect(false);
}

static void scribble_on_the_stack(void *arg)
{
    (void)arg;
    volatile char junk[8192];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = -1;
}

/* The handler runs where the fork's frame was, so the wait must come before it. */
static void die_under_a_cleanup_handler(void *arg)
{
    call_under_cleanup_handler(die_beside_a_stolen_fork, scribble_on_the_stack, arg);
}

static void die_under_a_fork_and_a_handler(void *arg)
{
    crew_fork_join(pool, die_under_a_cleanup_handler, arg, do_nothing, NULL);
}

static void die_in_the_first_range(void *local, size_t begin, size_t end)
{
    (void)end;
    (begin == 0 ? die_soon : outlive_the_owner)(local);
}

static void die_in_a_loop(void *arg)
{
    (void)arg;
    int local = 42;
    crew_parallel_for(pool, 8, die_in_the_first_range, &local);
    expect(false);
}

TEST(a_caller_that_dies_waits_for_the_pieces_that_use_its_stack_and_starts_no_more)
{
    crew_run_fn *const deaths[] = {end_thread,
                                   ON_WINDOWS ? end_thread_through_c_library : cancel_own_thread,
                                   help_a_dying_task};
    crew_run_fn *const callers[] = {die_beside_a_stolen_fork, die_below_two_forks,
                                    die_under_a_fork_and_a_handler, die_in_a_loop};
    open_pool(crew_fixed(2));
    for (size_t i = 0; i < COUNT_OF(deaths) * COUNT_OF(callers); i++) {
        death = deaths[i % COUNT_OF(deaths)];
        outlived = 0;
        expect_ending(start(pool, TASK(.run = callers[i / COUNT_OF(deaths)])), CREW_TASK_DIED);
        assert_true(outlived == 1 && interrupted == 0);
        drain();
    }
    make_every_call(NULL);
    assert_int_equal(largest_crowd(), 2);
    close_pool();
}

static void lose_a_fork(void *arg)
{
    expect_status(crew_fork_join(pool, take_a_second, arg, die_soon, arg), CREW_INTERRUPTED);
}

static void die_in_the_last_range(void *arg, size_t begin, size_t end)
{
    (void)begin;
    (end == WIDTH ? die_soon : take_a_second)(arg);
}

static void fold_or_die(void *arg, size_t begin, size_t end, void *accumulator)
{
    (void)accumulator;
    die_in_the_last_range(arg, begin, end);
}

static void merge_nothing(void *arg, void *into, const void *from)
{
    (void)arg, (void)into, (void)from;
}

static int pass_item(void *arg, void *item)
{
    (void)arg, (void)item;
    return 0;
}

static int die_on_a_helper(void *arg, void *item)
{
    (on_main_thread() ? take_a_second : die_soon)(item);
    return pass_item(arg, item);
}

TEST(a_helper_that_dies_interrupts_its_call_and_the_outermost)
{
    static char big[4096];
    death = end_thread;
    open_pool(crew_fixed(2 * WIDTH));
    lose_a_fork(NULL);
    expect_status(crew_fork_join(pool, lose_a_fork, NULL, do_nothing, NULL), CREW_INTERRUPTED);
    expect_status(crew_parallel_for(pool, WIDTH, die_in_the_last_range, NULL), CREW_INTERRUPTED);
    crew_reduction sum = {WIDTH, sizeof big, fold_or_die, merge_nothing, NULL, false};
    expect_status(crew_parallel_reduce(pool, &sum, big), CREW_INTERRUPTED);
    crew_pipeline stages = {pass_item, die_on_a_helper, pass_item, NULL, big, 1, 2};
    expect_status(crew_parallel_pipeline(pool, &stages, NULL), CREW_INTERRUPTED);
    make_every_call(NULL);
    close_pool();
}

static void fold_and_die(void *arg, size_t begin, size_t end, void *accumulator)
{
    (void)end, (void)accumulator;
    (begin == 0 ? die_soon : take_a_second)(arg);
}

static void die_in_a_wide_reduction(void *big)
{
    crew_reduction sum = {32, 4096, fold_and_die, merge_nothing, NULL, false};
    crew_parallel_reduce(pool, &sum, big);
}

TEST(a_caller_that_dies_leaks_no_memory)
{
    static char big[4096];
    death = end_thread;
    open_pool(crew_fixed(2 * WIDTH));
    expect_ending(start(pool, TASK(.run = die_in_a_wide_reduction, .arg = big)), CREW_TASK_DIED);
    close_pool();
}

static void leave_a_child_whose_done_dies(void *paused)
{
    crew_task child = {.run = do_nothing, .done = exit_in_done};
    expect_ok(crew_group_create_with(&(crew_group_config){.nested = true}, &child.group));
    expect_ok(crew_submit(paused, &child, NULL));
    crew_group_release(child.group);
    advance(2 * SECOND);
}

static void fork_a_parent(void *paused)
{
    expect_ok(crew_fork_join(pool, take_a_second, NULL, leave_a_child_whose_done_dies, paused));
}

/* The timer thread is held up, so it is the piece that cancels its group, once it has returned. */
TEST(a_piece_is_not_lost_if_its_thread_dies_in_what_follows_it)
{
    open_pool(crew_fixed(2));
    crew_executor *paused = create_lane(pool, 1);
    expect_ok(crew_pause(paused));
    start(paused, TASK(do_nothing, .arg = &busy, .start_within = MS, .done = wait_in_done));
    await_count(&busy.arrived, 1);
    expect_ending(start(pool, TASK(fork_a_parent, .arg = paused, .time_limit = SECOND)),
                  CREW_TASK_SUCCEEDED);
    expect_range(stats_of(paused).cancelled, 1, 1);
    open_gate(&busy);
    expect_ok(crew_destroy(paused));
    close_pool();
}

static void shut_down_and_die(void *lane)
{
    expect_ok(crew_shutdown(lane));
    end_thread(NULL);
}

static void fork_and_shut_down(void *lane)
{
    crew_fork_join(lane, shut_down_and_die, lane, do_nothing, NULL);
}

/* The call's unanswered invitation is all that keeps the lane from cancelling the continuation. */
TEST(a_caller_that_dies_again_while_its_call_is_wound_up_still_ends)
{
    crew_promise *promise;
    crew_future *last;
    open_pool(crew_fixed(2));
    crew_executor *lane = create_lane(pool, 2);
    expect_ok(crew_pause(pool));
    expect_ok(crew_future_then(future_of_new_promise(&promise), lane,
                               TASK(.run = do_nothing, .done = exit_in_done), &last));
    join(spawn(fork_and_shut_down, lane));
    expect_ending(keep(last), CREW_TASK_CANCELLED);
    crew_promise_complete(promise, 0, NULL);
    expect_ok(crew_resume(pool));
    expect_ok(crew_destroy(lane));
    close_pool();
}

/* Each piece holds its thread until all have started, so most are on other threads. */
static void wait_for_a_child(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    expect(crew_captured() == &interrupted);
    crew_task child = {.run = do_nothing, .delay = CREW_HOUR};
    expect_ok(crew_group_create_with(&(crew_group_config){.nested = true}, &child.group));
    expect_ok(crew_submit(pool, &child, NULL));
    crew_outcome outcome;
    expect_ok(crew_group_wait(child.group, CREW_FOREVER, &outcome));
    expect_range(outcome.ending, CREW_TASK_CANCELLED, CREW_TASK_CANCELLED);
    crew_group_release(child.group);
    count_up(&interrupted);
}

TEST(every_piece_has_its_tasks_context_and_passes_its_cancel_to_nested_groups)
{
    crew_config config = crew_fixed(WIDTH);
    config.hooks = (crew_hooks){.context = &interrupted, .capture = capture_the_context};
    open_pool(config);
    body = wait_for_a_child;
    crew_future *future = start(pool, TASK(.run = loop_over_body, .arg = pool));
    advance(SECOND);
    assert_int_equal(stats_of(pool).scheduled, WIDTH);
    crew_future_cancel(future);
    settle();
    assert_int_equal(interrupted, WIDTH);
    close_pool();
}

static crew_future *own_future;

static void wait_for_own_task(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    advance(SECOND);
    expect_status(crew_future_wait(own_future, CREW_FOREVER, NULL), CREW_DEADLOCK);
    count_up(&interrupted);
}

TEST(a_piece_on_any_thread_is_told_that_it_waits_for_its_own_task)
{
    open_pool(crew_fixed(WIDTH));
    body = wait_for_own_task;
    expect_ok(crew_pause(pool));
    own_future = start(pool, TASK(.run = loop_over_body, .arg = pool));
    expect_ok(crew_resume(pool));
    expect_ending(own_future, CREW_TASK_SUCCEEDED);
    assert_int_equal(interrupted, WIDTH);
    close_pool();
}
