/* A parallel loop that is called again and again, and so is planned from how it went before. */
#include "support/kinds.h"
#include "support/random.h"

#include <crew/parallel.h>

#define US CREW_MICROSECOND

enum { RUNS_TO_TRUST = 64 };

typedef struct loop {
    size_t count;
    crew_duration duration; /* on one thread */
    crew_duration overhead; /* more for each range */
    unsigned skew;          /* the cost of an index grows with this power of it */

    /* Of the latest call. */
    _Atomic uint64_t checksum;
    atomic_bool was_shared;
    bool caller_has_begun, was_timed, went_backward;
    pthread_t caller;
    uint64_t readings_before;
} loop;

static crew_duration cost_below(const loop *self, size_t index)
{
    double part = (double)index / (double)self->count;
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
    expect(begin < end && end <= self->count);
    self->checksum += scramble(end) - scramble(begin);
    if (!pthread_equal(self->caller, pthread_self())) {
        self->was_shared = true;
    } else if (!self->caller_has_begun) {
        self->caller_has_begun = true;
        self->was_timed = clock_readings() != self->readings_before;
        self->went_backward = begin > 0;
    }
    advance(self->overhead + cost_below(self, end) - cost_below(self, begin));
}

/* Checks that the call covers each index once, and returns how long it took. */
static crew_duration call_loop(crew_executor *executor, loop *self)
{
    self->checksum = 0;
    self->was_shared = self->caller_has_begun = false;
    self->caller = pthread_self();
    self->readings_before = clock_readings();
    crew_duration before = elapsed();
    expect_ok(crew_parallel_for(executor, self->count, record_range, self));
    expect(self->checksum == scramble(self->count) - scramble(0));
    return elapsed() - before;
}

static loop subject;

static void repeat_loop(unsigned calls)
{
    while (calls-- > 0)
        call_loop(pool, &subject);
}

TEST(a_repeated_loop_covers_each_index_once_however_it_is_planned)
{
    const size_t counts[] = {1, 2, 3, 7, 1001, 100003, SIZE_MAX / 3, SIZE_MAX};
    const crew_duration durations[] = {0, 2 * US, 5 * US, 11 * US, 30 * US};
    bool seen[2][2][2] = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (size_t j = 0; j < COUNT_OF(durations); j++) {
            open_pool(crew_fixed(1 + (i + 3 * j) % 8));
            subject.count = counts[i];
            subject.duration = durations[j];
            subject.skew = i % 2 * 2;
            for (int call = 0; call < RUNS_TO_TRUST + 24; call++) {
                call_loop(pool, &subject);
                seen[subject.was_shared][subject.was_timed][subject.went_backward] = true;
            }
            close_pool();
        }
    }
    assert_true(seen[false][false][false]);
    for (int backward = 0; backward < 2; backward++)
        assert_true(seen[false][true][backward] && seen[true][false][backward] &&
                    seen[true][true][backward]);
}

/* The upper half of the indices takes seven eighths of the time. */
TEST(a_repeated_skewed_loop_is_first_cut_where_the_time_is_halved)
{
    open_pool(crew_fixed(2));
    subject = (loop){.count = 1000, .duration = 70 * US, .skew = 2};
    repeat_loop(2 * RUNS_TO_TRUST);
    for (int call = 0; call < 16; call++)
        expect_range(call_loop(pool, &subject), 0, subject.duration * 58 / 100);
    close_pool();
}

/* The first cut moves so far up that one chunk is most of what a size_t can count. */
TEST(the_largest_range_is_covered_when_its_cost_is_all_at_the_end)
{
    open_pool(crew_fixed(3));
    for (unsigned round = 0; round < 4; round++) {
        subject = (loop){.count = SIZE_MAX - round, .duration = (4 + 2 * round) * US, .skew = 9};
        repeat_loop(3 * RUNS_TO_TRUST);
    }
    close_pool();
}

TEST(a_fixed_cost_for_each_range_does_not_shrink_ranges_to_one_index)
{
    open_pool(crew_fixed(2));
    subject = (loop){.count = 20000, .duration = 200 * US, .overhead = 64 * US};
    crew_duration index_by_index = (crew_duration)subject.count / 2 * subject.overhead;
    for (int call = 0; call < 5; call++)
        expect_range(call_loop(pool, &subject), 0, index_by_index / 20);
    close_pool();
}

TEST(a_short_loop_that_turns_long_is_shared_again_within_eight_calls)
{
    open_pool(crew_fixed(2));
    for (unsigned calls = RUNS_TO_TRUST - 4; calls < RUNS_TO_TRUST + 20; calls++) {
        subject = (loop){.count = 1000 + calls};
        repeat_loop(calls);
        subject.duration = 200 * US;
        repeat_loop(calls < RUNS_TO_TRUST ? 1 : 8);
        assert_true(subject.was_shared);
    }
    close_pool();
}

TEST(a_short_loop_that_is_given_more_indices_is_shared_at_once)
{
    open_pool(crew_fixed(2));
    subject.count = 10;
    repeat_loop(RUNS_TO_TRUST + 2);
    subject = (loop){.count = 100000, .duration = 200 * US};
    repeat_loop(1);
    assert_true(subject.was_shared);
    close_pool();
}

static void repeat_through_views(void *arg)
{
    for (unsigned round = 0; round < 8; round++) {
        crew_executor *view = create_view(pool, CREW_MAY_SUBMIT);
        for (int call = 0; call < 20; call++)
            call_loop(round % 2 ? view : pool, arg);
        expect_ok(crew_destroy(view));
        reconfigure(max_threads, 2 + round % 3);
    }
}

TEST(callers_can_repeat_loops_at_once_through_views_while_the_pool_is_resized)
{
    loop loops[3];
    thread *callers[COUNT_OF(loops)];
    open_pool(crew_fixed(2));
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        loops[i] = (loop){.count = 1000 + i, .duration = (crew_duration)i * 4 * US};
        callers[i] = spawn(repeat_through_views, &loops[i]);
    }
    join_all(callers, COUNT_OF(callers));
    close_pool();
}
