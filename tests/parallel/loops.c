/* The parallel loop: what it covers, how it is cut, and its options. */
#include "parallel/common.h"
#include "support/random.h"

typedef struct loop {
    crew_parallel options;
    crew_duration duration; /* on one thread */
    crew_duration set_up;   /* more for each range */
    unsigned skew;          /* the cost of an index grows with this power of it */

    /* Of the latest call. */
    _Atomic uint64_t checksum;
    atomic_uint ranges, slots_in_use, slots_seen;
} loop;

static crew_duration cost_below(const loop *self, size_t index)
{
    double part = (double)index / (double)self->options.count;
    double cost = (double)self->duration * part;
    for (unsigned power = 0; power < self->skew; power++)
        cost *= part;
    return (crew_duration)cost;
}

static uint64_t scramble(uint64_t index)
{
    return random_bits(&index);
}

/* The terms cancel out only if each range but the last ends where just one other begins. */
static void record_range(void *arg, size_t begin, size_t end)
{
    loop *self = arg;
    const crew_parallel *options = &self->options;
    expect(begin < end && end <= options->count);
    if (options->grain)
        expect(begin % options->grain == 0 && end - begin <= options->grain &&
               (end - begin == options->grain || end == options->count));
    unsigned slot = crew_parallel_slot();
    expect(slot < (options->width ? options->width : crew_parallel_width(pool)));
    expect(!(atomic_fetch_or(&self->slots_in_use, 1U << slot) >> slot & 1));
    self->slots_seen |= 1U << slot;
    self->ranges++;
    self->checksum += scramble(end) - scramble(begin);
    advance(self->set_up + cost_below(self, end) - cost_below(self, begin));
    self->slots_in_use &= ~(1U << slot);
}

/* Checks that the call covers each index once, and returns how long it took. */
static crew_duration call_loop(loop *self)
{
    self->options.body = record_range;
    self->options.arg = self;
    self->checksum = 0;
    self->ranges = 0;
    self->slots_seen = 0;
    crew_duration before = elapsed();
    expect_ok(crew_parallel_run(pool, &self->options));
    expect(self->checksum == scramble(self->options.count) - scramble(0));
    return elapsed() - before;
}

static void call_random_loops(crew_duration longest)
{
    const size_t counts[] = {0, 1, 2, 3, 7, 65, 1001, 100003, SIZE_MAX / 3, SIZE_MAX};
    uint64_t seed = 1;
    for (unsigned threads = 1; threads <= 7; threads += 1 + threads / 2) {
        open_pool(crew_fixed(threads));
        for (int round = 0; round < 100; round++) {
            uint64_t bits = random_bits(&seed);
            size_t count = counts[round % COUNT_OF(counts)];
            loop subject = {{count, .grain = bits & 1 ? count / (2 + bits % 50) + 1 : 0,
                             .width = (bits >> 8) % 4, .in_order = bits >> 10 & 1},
                            .duration = longest >> (bits >> 12) % 12,
                            .skew = (bits >> 20) % 3 * 4};
            call_loop(&subject);
        }
        close_pool();
    }
}

TEST(each_index_is_covered_once_in_a_slot_of_its_own_whatever_the_options)
{
    call_random_loops(2 * MS);
}

REAL_TIME_TEST(the_same_holds_in_real_races)
{
    call_random_loops(100 * US);
}

TEST(a_short_loop_takes_few_ranges_and_no_thread)
{
    open_pool(crew_fixed(8));
    for (size_t count = 100; count < 100000; count *= 3) {
        loop subject = {.options.count = count, .duration = 300};
        call_loop(&subject);
        expect_range(subject.ranges, 1, 6);
        subject.duration = 20 * US;
        call_loop(&subject);
        advance(MS);
    }
    assert_int_equal(live_threads(), 0);
    close_pool();
}

TEST(many_in_a_row_are_shared_though_none_alone_is_worth_a_wake)
{
    open_pool(crew_fixed(2));
    loop subject = {.options.count = 1000, .duration = 20 * US};
    for (int call = 0; call < 10; call++)
        call_loop(&subject);
    assert_int_equal(subject.slots_seen, 3);
    close_pool();
}

TEST(a_long_loop_is_shared_whatever_ran_before_and_however_few_its_indices)
{
    const size_t counts[] = {4, 8, 32, 200, 1000000};
    open_pool(crew_fixed(4));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        loop subject = {.options.count = counts[i]};
        for (int call = 0; call < 100; call++)
            call_loop(&subject);
        subject.duration = 400 * MS;
        expect_range(call_loop(&subject), 100 * MS, 106 * MS);
        assert_int_equal(subject.slots_seen, 15);
    }
    close_pool();
}

TEST(a_skewed_loop_is_levelled)
{
    open_pool(crew_fixed(4));
    for (unsigned skew = 1; skew <= 9; skew += 4) {
        loop subject = {.options.count = 5000, .duration = 400 * MS, .skew = skew};
        expect_range(call_loop(&subject), 100 * MS, 125 * MS);
    }
    close_pool();
}

TEST(a_body_with_a_set_up_gets_few_ranges)
{
    open_pool(crew_fixed(4));
    for (size_t count = 100; count <= 10000000; count *= 10) {
        for (crew_duration set_up = 50 * US; set_up <= 5 * MS; set_up *= 10) {
            loop subject = {.options.count = count, .duration = 4 * set_up, .set_up = set_up};
            expect_range(call_loop(&subject), 0, 12 * set_up);
            subject.duration = 1000 * set_up;
            if (count >= 10000)
                expect_range(call_loop(&subject), 0, 300 * set_up);
        }
    }
    close_pool();
}

static unsigned free_ranges;

static void set_up_unless_early(void *ranges, size_t begin, size_t end)
{
    (void)begin, (void)end;
    unsigned before = (*(atomic_uint *)ranges)++;
    expect(before < 50000);
    advance(before < free_ranges ? 10 * US / free_ranges / free_ranges : 60 * US);
}

TEST(so_does_one_whose_first_ranges_happen_to_be_spared_it)
{
    open_pool(crew_fixed(2));
    for (free_ranges = 1; free_ranges <= 16; free_ranges *= 4) {
        atomic_uint ranges = 0;
        expect_ok(crew_parallel_for(pool, SIZE_MAX, set_up_unless_early, &ranges));
        expect_range(ranges, 1, free_ranges == 1 ? 200 : 50000);
    }
    close_pool();
}

TEST(a_loop_keeps_to_its_own_width_when_the_pool_has_grown)
{
    crew_config wider = crew_fixed(6);
    open_pool(crew_fixed(2));
    loop subject = {{1000, .width = crew_parallel_width(pool)}, .duration = SECOND};
    expect_ok(crew_configure(pool, &wider));
    call_loop(&subject);
    assert_int_equal(subject.slots_seen, 3);
    close_pool();
}

/* ---- In order ---- */

enum { ROWS = 200 };

static latch half_done[ROWS];

static void decode_rows(void *stop_at, size_t begin, size_t end)
{
    for (size_t row = begin; row < end; row++) {
        if (row > 0)
            await_count(&half_done[row - 1], 1);
        advance(MS);
        if (row == (size_t)stop_at)
            crew_parallel_stop();
        count_up(&half_done[row]);
        expect_ok(crew_parallel_for(pool, 2, take_a_ms_each, NULL));
    }
}

TEST(rows_in_order_may_wait_for_earlier_rows)
{
    for (unsigned round = 0; round < 12; round++) {
        size_t grain = round % 3;
        size_t stop_at = round % 2 ? ROWS / 2 : ROWS;
        open_pool(crew_fixed(round < 6 ? 1 : 3));
        crew_duration before = elapsed();
        crew_parallel rows = {ROWS, decode_rows, (void *)stop_at, grain, .in_order = true};
        expect_status(crew_parallel_run(pool, &rows), stop_at < ROWS ? CREW_INTERRUPTED : CREW_OK);
        if (round >= 6 && grain == 1)
            expect_range(elapsed() - before, 0, (stop_at + 20) * MS);
        for (size_t row = 0; row < ROWS; row++)
            expect(atomic_exchange(&half_done[row], 0) == 1 || row > stop_at);
        close_pool();
    }
}

/* ---- Stopping ---- */

static latch started;

static void stop_loop(void *arg)
{
    (void)arg;
    crew_parallel_stop();
}

static void expect_slot(void *slot)
{
    advance(MS);
    expect(crew_parallel_slot() == (uintptr_t)slot);
}

/* The stop comes from a fork inside the range, which another thread may have stolen. */
static void stop_at_the_tenth(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    void *slot = (void *)(uintptr_t)crew_parallel_slot();
    bool stops = ++started == 10;
    expect_ok(crew_fork_join(pool, expect_slot, slot, stops ? stop_loop : expect_slot, slot));
}

static void run_loops_that_stop(void *covered, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++) {
        crew_parallel inner = {100000, stop_at_the_tenth, .grain = 1};
        started = 0;
        expect_status(crew_parallel_run(pool, &inner), CREW_INTERRUPTED);
        expect_range(started, 10, 10 + 2 * crew_parallel_width(pool));
        count_up(covered);
    }
}

TEST(a_stop_ends_only_the_innermost_loop)
{
    for (unsigned threads = 1; threads <= 4; threads += 3) {
        latch covered = 0;
        open_pool(crew_fixed(threads));
        crew_parallel outer = {3, run_loops_that_stop, &covered, .grain = 1, .width = 1};
        expect_ok(crew_parallel_run(pool, &outer));
        assert_int_equal(covered, 3);
        close_pool();
    }
}

static void meddle(void *arg)
{
    expect_slot(NULL);
    stop_loop(arg);
}

static void help_a_meddler(void *arg, size_t begin, size_t end)
{
    take_a_ms_each(arg, begin, end);
    run_on(pool, meddle, NULL);
}

static void loop_over_meddlers(void *arg)
{
    expect_ok(crew_parallel_for(pool, 8, help_a_meddler, arg));
}

TEST(a_task_that_a_range_helps_is_outside_its_loop)
{
    meddle(NULL);
    open_pool(crew_fixed(2));
    run_on(pool, loop_over_meddlers, NULL);
    close_pool();
}

TEST(bad_arguments_to_a_loop_are_invalid)
{
    struct {
        crew_parallel known;
        int unknown;
    } newer = {{.count = 1, .body = take_a_ms_each}, 1};
    open_pool(crew_single());
    expect_status(crew_parallel_for(NULL, 1, take_a_ms_each, NULL), CREW_INVALID);
    expect_status(crew_parallel_for(pool, 1, NULL, NULL), CREW_INVALID);
    expect_status(crew_parallel_run(pool, NULL), CREW_INVALID);
    expect_status(crew_parallel_run(pool, &(crew_parallel){.count = 1}), CREW_INVALID);
    expect_status(crew_parallel_run_sized(pool, &newer.known, sizeof newer), CREW_INVALID);
    close_pool();
}

enum { CHEAP_BLOCKS = 99800, DEAR_BLOCKS = 200 };

static void be_dear_at_the_end(void *runs, size_t begin, size_t end)
{
    (void)end;
    ((unsigned char *)runs)[begin]++;
    if (begin >= CHEAP_BLOCKS)
        advance(10 * MS);
}

TEST(dear_blocks_after_many_cheap_ones_are_shared)
{
    static unsigned char runs[CHEAP_BLOCKS + DEAR_BLOCKS];
    open_pool(crew_fixed(8));
    crew_parallel uneven = {
        .count = sizeof runs, .body = be_dear_at_the_end, .arg = runs, .grain = 1};
    crew_duration began = elapsed();
    expect_ok(crew_parallel_run(pool, &uneven));
    expect_range(elapsed() - began, 10 * MS * DEAR_BLOCKS / 8, 10 * MS * DEAR_BLOCKS / 4);
    for (size_t i = 0; i < sizeof runs; i++)
        assert_int_equal(runs[i], 1);
    close_pool();
}
