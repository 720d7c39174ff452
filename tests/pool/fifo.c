/* The queue of slots against a plain array, under seeded operations and failing allocations. */
#include "queue/fifo.h"

#include "support/fixture.h"
#include "support/random.h"

enum { MOST_SLOTS = 1 << 17 };

typedef struct checked_fifo {
    crew_fifo fifo;
    uintptr_t model[MOST_SLOTS]; /* a ring */
    size_t head, tail;
} checked_fifo;

static checked_fifo fifos[2];
static uintptr_t last_pushed, divisor;
static bool starved;

static uintptr_t *model_at(checked_fifo *queue, size_t index)
{
    return &queue->model[index % MOST_SLOTS];
}

static size_t length_of(const checked_fifo *queue)
{
    return queue->tail - queue->head;
}

static void push(checked_fifo *queue, size_t count)
{
    for (; count > 0 && length_of(&fifos[0]) + length_of(&fifos[1]) < MOST_SLOTS; count--) {
        if (crew_fifo_push(&queue->fifo, (crew_slot){do_nothing, (void *)++last_pushed}))
            *model_at(queue, queue->tail++) = last_pushed;
        else
            expect(starved);
    }
}

static void pop(checked_fifo *queue, size_t count)
{
    for (crew_slot slot; count > 0; count--) {
        expect(crew_fifo_pop(&queue->fifo, &slot) == (length_of(queue) > 0));
        if (length_of(queue) == 0)
            return;
        expect(slot.run == do_nothing && (uintptr_t)slot.arg == *model_at(queue, queue->head++));
    }
}

static void move(checked_fifo *from, checked_fifo *to, size_t most)
{
    size_t possible = crew_min(most, length_of(from));
    size_t moved = crew_fifo_move(&from->fifo, &to->fifo, most);
    expect_range(moved, starved ? 0 : possible, possible);
    while (moved-- > 0)
        *model_at(to, to->tail++) = *model_at(from, from->head++);
}

static bool is_multiple(crew_slot slot)
{
    return (uintptr_t)slot.arg % divisor == 0;
}

static void remove_multiples(checked_fifo *queue)
{
    size_t kept = queue->head;
    for (size_t i = queue->head; i < queue->tail; i++)
        if (*model_at(queue, i) % divisor != 0)
            *model_at(queue, kept++) = *model_at(queue, i);
    size_t calls = allocations.calls;
    assert_int_equal(crew_fifo_remove_if(&queue->fifo, is_multiple), queue->tail - kept);
    assert_int_equal(allocations.calls, calls);
    queue->tail = kept;
}

static void take_a_step(uint64_t *seed, unsigned size_bits)
{
    unsigned side = random_below(seed, 2);
    /* Often a power of two, or one away from it, to land on the edges of blocks. */
    size_t count = (1U << random_below(seed, size_bits)) + random_below(seed, 3) - 1;
    unsigned choice = random_below(seed, 20);
    divisor = 1 + random_below(seed, 4);
    starved = one_in(seed, 10);
    if (starved)
        fail_from(&allocations, 1 + random_below(seed, 2));
    if (choice < 8)
        push(&fifos[side], count);
    else if (choice < 15)
        pop(&fifos[side], count);
    else if (choice < 19)
        move(&fifos[side], &fifos[!side], count);
    else
        remove_multiples(&fifos[side]);
    heal(&allocations);
    for (int i = 0; i < 2; i++)
        assert_int_equal(crew_fifo_length(&fifos[i].fifo), length_of(&fifos[i]));
}

TEST(a_fifo_agrees_with_an_array)
{
    for (uint64_t round = 0; round < 32; round++) {
        uint64_t seed = round;
        for (int step = 0; step < 300; step++)
            take_a_step(&seed, 1 + round % 16);
        pop(&fifos[0], SIZE_MAX);
        crew_fifo_clear(&fifos[0].fifo);
        crew_fifo_clear(&fifos[1].fifo);
        fifos[1].head = fifos[1].tail;
        assert_int_equal(live_bytes(), 0);
    }
}

TEST(a_fifo_that_has_been_extended_can_always_take_one_slot_when_empty)
{
    assert_true(crew_fifo_extend(&fifos[0].fifo));
    for (size_t backlog = 0; backlog < MOST_SLOTS; backlog = backlog * 2 + 1) {
        push(&fifos[0], backlog);
        divisor = 1;
        backlog % 3 == 0 ? remove_multiples(&fifos[0]) : pop(&fifos[0], backlog);
        fail_from(&allocations, 1);
        push(&fifos[0], 1);
        pop(&fifos[0], 1);
        heal(&allocations);
        expect_range(live_bytes(), 0, SMALL_CACHE);
    }
    crew_fifo_clear(&fifos[0].fifo);
}
