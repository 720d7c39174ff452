/* Setting the time of day changes nothing. The linker sends clock_gettime through this file. */
#include "support/fixture.h"

#include <time.h>

__typeof__(clock_gettime) shifted_gettime __asm__("__wrap_clock_gettime"), real_gettime
    __asm__("__real_clock_gettime");

static atomic_int shift_in_seconds;

int shifted_gettime(clockid_t clock, struct timespec *time)
{
    int result = real_gettime(clock, time);
    if (clock == CLOCK_REALTIME)
        time->tv_sec += atomic_load_explicit(&shift_in_seconds, memory_order_relaxed);
    return result;
}

static crew_duration monotonic_time(void)
{
    struct timespec time;
    expect(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
    return time.tv_sec * SECOND + time.tv_nsec;
}

#define WAIT (50 * MS)

static void shift_soon(void *seconds)
{
    advance(WAIT / 5);
    shift_in_seconds += *(int *)seconds;
}

REAL_TIME_TEST(delays_timeouts_and_keep_alive_ignore_the_wall_clock)
{
    int shifts[] = {3600, -7200};
    for (size_t i = 0; i < COUNT_OF(shifts); i++) {
        crew_config config = sized(0, 1, 10);
        config.keep_alive = WAIT;
        open_pool(config);
        thread *shifter = spawn(shift_soon, &shifts[i]);
        crew_duration before = monotonic_time();
        crew_future *never = start(pool, TASK(.run = do_nothing, .delay = 30 * CREW_MINUTE));
        crew_future *timer = start(pool, TASK(.run = do_nothing, .delay = WAIT));
        expect_status(crew_future_wait(never, WAIT, NULL), CREW_TIMEOUT);
        expect_range(monotonic_time() - before, WAIT, PATIENCE);
        expect_ok(crew_future_wait(timer, PATIENCE, NULL));
        eventually(stats_of(pool).threads == 0);
        expect_range(monotonic_time() - before, 2 * WAIT, PATIENCE);
        assert_false(is_ready(never));
        join(shifter);
        close_pool();
    }
}
