/* The wheel against a sorted list, under seeded operations around every level's boundary. */
#include "timer/wheel.h"

#include "support/random.h"
#include "support/runner.h"

#include <string.h>

enum { ENTRIES = 64 };

static crew_wheel wheel;
static crew_wheel_entry entries[ENTRIES];
static crew_duration now;
static bool any_removed;

/* Indices of the entries in the wheel, by deadline and then by age; then those of the others. */
static unsigned char order[ENTRIES];
static size_t length;

static crew_wheel_entry *entry_at(size_t position)
{
    return &entries[order[position]];
}

static void add(crew_duration deadline)
{
    unsigned char index = order[length];
    size_t position = length++;
    for (; position > 0 && entry_at(position - 1)->deadline > deadline; position--)
        order[position] = order[position - 1];
    order[position] = index;
    entries[index].deadline = deadline;
    crew_wheel_add(&wheel, &entries[index]);
}

static void remove_at(size_t position)
{
    unsigned char index = order[position];
    crew_wheel_remove(&wheel, &entries[index]);
    memmove(&order[position], &order[position + 1], --length - position);
    order[length] = index;
    any_removed = true;
}

static crew_duration earliest(void)
{
    return length > 0 ? entry_at(0)->deadline : CREW_FOREVER;
}

/* Takes up to `most` due entries, so that later steps also meet a wheel that is behind. */
static void fire(unsigned most)
{
    for (; most > 0; most--) {
        bool due = length > 0 && earliest() <= now;
        assert_ptr_equal(crew_wheel_first_due(&wheel, now), due ? entry_at(0) : NULL);
        if (!due) {
            /* Otherwise whoever sleeps until the next check would spin. */
            assert_true(crew_wheel_next_check(&wheel) > now);
            return;
        }
        remove_at(0);
    }
}

static crew_duration later_by(uint64_t distance)
{
    return (crew_duration)crew_min((uint64_t)now + distance, (uint64_t)CREW_FOREVER - 1);
}

/* A moment from now on: next to a boundary of at most this level, or anywhere within one. */
static crew_duration pick_moment(uint64_t *seed, unsigned top_level)
{
    uint64_t span = UINT64_C(1) << (CREW_WHEEL_DIGIT_BITS * random_below(seed, top_level + 1));
    if (one_in(seed, 2))
        return later_by(random_bits(seed) % span);
    uint64_t boundary = span - (uint64_t)now % span + span * random_below(seed, 3);
    return later_by(boundary + random_below(seed, 3) - 1);
}

static void take_a_step(uint64_t *seed, unsigned top_level)
{
    unsigned choice = random_below(seed, 16);
    size_t some = length > 0 ? random_below(seed, (unsigned)length) : 0;
    if (choice < 8 && length < ENTRIES) {
        bool ties = choice == 0 && length > 0 && entry_at(some)->deadline >= now;
        add(ties ? entry_at(some)->deadline : pick_moment(seed, top_level));
    } else if (choice < 10 && length > 0) {
        remove_at(some);
    } else if (choice < 14 && length > 0) {
        crew_duration next = choice % 2 ? earliest() - 1 : crew_wheel_next_check(&wheel);
        now = crew_max(now, next);
        fire(1 + random_below(seed, 4));
    } else {
        now = pick_moment(seed, top_level / 2);
        fire(ENTRIES + 1);
    }
    bool exact = !any_removed || length == 0;
    expect_range(crew_wheel_next_check(&wheel), exact ? earliest() : 0, earliest());
}

TEST(the_wheel_agrees_with_a_sorted_list)
{
    for (unsigned i = 0; i < ENTRIES; i++)
        order[i] = (unsigned char)i;
    for (unsigned round = 0; round < 100 * CREW_WHEEL_LEVELS; round++) {
        uint64_t seed = round;
        now = 0;
        now = pick_moment(&seed, CREW_WHEEL_LEVELS - 1);
        any_removed = false;
        crew_wheel_init(&wheel, now);
        for (int step = 0; step < 400; step++)
            take_a_step(&seed, round % CREW_WHEEL_LEVELS);
        now = CREW_FOREVER - 1;
        fire(ENTRIES + 1);
        assert_int_equal(length, 0);
    }
}

TEST(a_deadline_in_the_past_is_due_at_once_and_the_largest_never_is)
{
    now = 1000000;
    crew_wheel_init(&wheel, now);
    entries[0].deadline = CREW_FOREVER;
    entries[1].deadline = 5;
    crew_wheel_add(&wheel, &entries[0]);
    crew_wheel_add(&wheel, &entries[1]);
    assert_ptr_equal(crew_wheel_first_due(&wheel, now), &entries[1]);
    crew_wheel_remove(&wheel, &entries[1]);
    assert_null(crew_wheel_first_due(&wheel, CREW_FOREVER - 1));
    assert_int_equal(crew_wheel_next_check(&wheel), CREW_FOREVER);
}
