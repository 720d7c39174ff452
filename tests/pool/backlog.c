/* What a deep backlog costs its submitter, in delays and in memory. */
#include "queue/block.h"

#include "support/fixture.h"

/* A sanitizer is so much slower that it gets three doublings fewer. */
enum { DEEP = SANITIZED ? 1 << 17 : 1 << 20, MOST_DELAYS = 8 };

static void post(void)
{
    expect_ok(crew_post(pool, do_nothing, NULL));
}

static void try_submit(void)
{
    expect_ok(crew_try_submit(pool, TASK(.run = do_nothing), SECOND, NULL));
}

static unsigned count_delays(void (*submit)(void))
{
    unsigned delays = 0;
    for (int i = 0; i < DEEP; i++) {
        crew_duration before = elapsed();
        submit();
        delays += elapsed() != before;
    }
    return delays;
}

/* Tasks take no virtual time, so these are tiny. Returns with the worker at the busy gate. */
static void open_pool_that_was_keeping_up(void)
{
    open_pool(sized(1, 1, CREW_UNBOUNDED));
    for (int round = 0; round < 3; round++) {
        expect_ok(crew_pause(pool));
        for (int i = 0; i < 200; i++)
            post();
        expect_ok(crew_resume(pool));
        expect_ok(crew_wait_idle(pool, CREW_FOREVER));
    }
    occupy(pool, 1);
}

TEST(a_submitter_gives_way_to_a_stuck_pool_only_as_the_backlog_doubles)
{
    for (int is_paused = 0; is_paused < 2; is_paused++) {
        open_pool_that_was_keeping_up();
        if (is_paused) {
            expect_ok(crew_pause(pool));
            open_gate(&busy);
        }
        settle();
        crew_duration before = elapsed();
        expect_range(count_delays(post), 1, MOST_DELAYS);
        expect_range(elapsed() - before, 0, MS);
        close_pool();
        busy = (gate){0};
    }
}

TEST(a_submitter_does_not_give_way_to_long_tasks)
{
    open_pool_that_was_keeping_up();
    advance(CREW_MINUTE);
    assert_int_equal(count_delays(post), 0);
    close_pool();
}

TEST(try_submit_never_gives_way)
{
    open_pool_that_was_keeping_up();
    assert_int_equal(count_delays(try_submit), 0);
    close_pool();
}

static void post_without_delay(void *arg)
{
    (void)arg;
    expect_range(count_delays(post), 0, 0);
}

TEST(a_task_never_gives_way)
{
    open_pool(sized(1, 1, CREW_UNBOUNDED));
    run_on(pool, post_without_delay, NULL);
    close_pool();
}

static void create_and_free_blocks(size_t count, size_t backlog)
{
    crew_block *blocks[64];
    for (size_t i = 0; i < count; i++)
        expect(blocks[i] = crew_block_create(backlog));
    for (size_t i = 0; i < count; i++)
        crew_block_free(blocks[i]);
}

TEST(only_a_few_of_the_smallest_mapped_blocks_are_kept_and_they_are_used_again)
{
    create_and_free_blocks(64, DEEP);
    assert_int_equal(live_bytes(), 0);
    create_and_free_blocks(64, CREW_DEEP_BACKLOG);
    expect_range(live_bytes(), 1, SMALL_CACHE / 2);
    size_t calls = allocations.calls;
    create_and_free_blocks(4, CREW_DEEP_BACKLOG);
    assert_int_equal(allocations.calls, calls);
    crew_block_release_kept();
    assert_int_equal(live_bytes(), 0);
}

TEST(kept_blocks_go_with_the_pool)
{
    open_busy_pool(CREW_UNBOUNDED, CREW_OVERFLOW_BLOCK);
    for (int i = 0; i < 16 * CREW_DEEP_BACKLOG; i++)
        post();
    close_pool();
    assert_int_equal(live_bytes(), 0);
}
