/* The library's threads keep out of the way of the program's signals. */
#include "support/fixture.h"

#include <signal.h>
#include <unistd.h>

static void read_mask(void *mask)
{
    expect(pthread_sigmask(SIG_BLOCK, NULL, mask) == 0);
}

static void read_mask_in_done(void *mask, const crew_outcome *outcome)
{
    (void)outcome;
    read_mask(mask);
}

static sigset_t block_only(int number)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, number);
    expect(pthread_sigmask(SIG_SETMASK, &mask, NULL) == 0);
    return mask;
}

REAL_TIME_TEST(a_signal_that_the_program_blocks_later_still_reaches_its_sigwait)
{
    open_pool(crew_fixed(4));
    expect_ok(crew_prestart(pool));
    start(pool, TASK(.run = do_nothing, .delay = CREW_HOUR));
    sigset_t mask = block_only(SIGUSR1);
    int received = 0;
    assert_int_equal(kill(getpid(), SIGUSR1), 0);
    assert_int_equal(sigwait(&mask, &received), 0);
    assert_int_equal(received, SIGUSR1);
    close_pool();
}

static void expect_pools_mask(const sigset_t *mask)
{
    const int blocked[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGCHLD, SIGALRM, SIGPIPE, SIGRTMIN};
    const int unblocked[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGUSR2};
    for (size_t i = 0; i < COUNT_OF(blocked); i++)
        assert_true(sigismember(mask, blocked[i]));
    for (size_t i = 0; i < COUNT_OF(unblocked); i++)
        assert_false(sigismember(mask, unblocked[i]));
}

TEST(threads_block_all_but_faults_and_chosen_signals_and_the_creators_mask_is_kept)
{
    sigset_t mask;
    block_only(SIGUSR2);
    crew_config config = crew_single();
    config.unblocked_signals = CREW_SIGNAL(SIGUSR2);
    open_pool(config);
    run_on(pool, read_mask, &mask);
    expect_pools_mask(&mask);

    /* With the only worker busy, it is the timer thread that ends this task. */
    occupy(pool, 1);
    outcome_of(start(pool, TASK(.run = do_nothing, .done = read_mask_in_done, .arg = &mask,
                                .start_within = MS)));
    expect_pools_mask(&mask);
    close_pool();

    read_mask(&mask);
    assert_true(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGINT));
}

TEST(no_signal_handler_is_installed)
{
    struct sigaction before[32] = {0};
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    probe sleeper = {.sleep = CREW_HOUR};
    open_pool(crew_fixed(2));
    outcome_of(start(pool, PROBE(&sleeper, .time_limit = MS)));
    expect_ok(crew_pause(pool));
    for (int number = 1; number < 32; number++) {
        struct sigaction now = {0};
        sigaction(number, NULL, &now);
        assert_true(now.sa_handler == before[number].sa_handler);
    }
    close_pool();
}

static atomic_uint interruptions;

static void count_interruption(int number)
{
    (void)number;
    interruptions++;
}

static atomic_bool waits_are_over;

static void keep_interrupting(void *target)
{
    for (; !waits_are_over; settle())
        expect(pthread_kill(*(pthread_t *)target, SIGUSR1) == 0);
}

REAL_TIME_TEST(a_handled_signal_cuts_no_wait_short)
{
    struct sigaction action = {.sa_handler = count_interruption};
    pthread_t self = pthread_self();
    assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
    open_busy_pool(1, CREW_OVERFLOW_BLOCK);
    crew_future *queued = start(pool, TASK(.run = do_nothing));
    thread *interrupter = spawn(keep_interrupting, &self);
    eventually(interruptions > 0);
    crew_duration before = elapsed();
    expect_ok(crew_sleep(10 * MS));
    expect_status(crew_future_wait(queued, 10 * MS, NULL), CREW_TIMEOUT);
    expect_status(crew_wait_idle(pool, 10 * MS), CREW_TIMEOUT);
    expect_status(crew_try_submit(pool, TASK(.run = do_nothing), 10 * MS, NULL), CREW_FULL);
    expect_range(elapsed() - before, 40 * MS, CREW_FOREVER);
    waits_are_over = true;
    join(interrupter);
    close_pool();
}
