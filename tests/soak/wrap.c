/* More tasks than a 32-bit index or counter could hold. One producer and one worker send them all
 * through the same queue, and make their order exact. */
#include "support/fixture.h"

#include <inttypes.h>

static uint64_t runs;

static void run_in_turn(void *number)
{
    expect((uintptr_t)number == (uintptr_t)runs);
    runs++;
}

/* The variant is the number of tasks. */
REAL_TIME_TEST(tasks_through_one_pool)
{
    const uint64_t count = variant_number();
    open_pool(crew_single());
    for (uint64_t number = 0; number < count; number++) {
        void *arg = (void *)(uintptr_t)number;
        expect_ok(number % 64
                      ? crew_post(pool, run_in_turn, arg)
                      : crew_submit(pool, TASK(.run = run_in_turn, .arg = arg, .name = "n"), NULL));
    }
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
    crew_stats stats = stats_of(pool);
    assert_true(runs == count && stats.accepted == count && stats.succeeded == count);
    assert_int_equal(stats.active + stats.queued, 0);
    advance(CACHE_DECAY);
    expect_range(live_bytes(), 0, SMALL_CACHE);
    print_message("%" PRIu64 " tasks ran in order in %.0f s, and left %zu bytes in use\n", runs,
                  (double)elapsed() / SECOND, live_bytes());
    close_pool();
}
