/* The blocking queue. */
#include "support/fixture.h"

#include <crew/queue.h>

static crew_queue *queue;

static void open_queue(size_t capacity)
{
    expect_ok(crew_queue_create(capacity, &queue));
}

static crew_status put(uintptr_t number, crew_duration timeout)
{
    return crew_queue_put(queue, (void *)number, timeout);
}

static uintptr_t take(void)
{
    void *item = &queue;
    expect_ok(crew_queue_take(queue, CREW_FOREVER, &item));
    return (uintptr_t)item;
}

static crew_status try_take(crew_duration timeout)
{
    void *item;
    return crew_queue_take(queue, timeout, &item);
}

/* These two wait for as long as it takes, and check the status that they are given. */
static void put_seven(void *expected)
{
    expect_status(put(7, CREW_FOREVER), (crew_status)(uintptr_t)expected);
}

static void take_one(void *expected)
{
    expect_status(try_take(CREW_FOREVER), (crew_status)(uintptr_t)expected);
}

TEST(a_queue_holds_exactly_its_capacity_in_order_and_null_is_an_item)
{
    const size_t capacities[] = {0, 1, 3, 5000};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        open_queue(capacities[i]);
        for (int round = 0; round < 3; round++) {
            crew_duration before = elapsed();
            for (uintptr_t number = 0; number < capacities[i]; number++)
                expect_ok(put(number, 0));
            expect_status(put(1, 0), CREW_FULL);
            expect_status(put(1, SECOND), CREW_FULL);
            assert_int_equal(crew_queue_length(queue), capacities[i]);
            for (uintptr_t number = 0; number < capacities[i]; number++)
                assert_int_equal(take(), number);
            expect_status(try_take(-1), CREW_TIMEOUT);
            expect_status(try_take(SECOND), CREW_TIMEOUT);
            expect_time(elapsed() - before, 2 * SECOND);
        }
        crew_queue_destroy(queue);
    }
}

TEST(each_take_admits_a_waiting_put_and_each_put_serves_a_waiting_take)
{
    thread *waiters[3];
    open_queue(3);
    spawn_all(waiters, COUNT_OF(waiters), take_one, (void *)CREW_OK);
    settle();
    for (uintptr_t number = 0; number < 3; number++)
        expect_ok(put(number, 0));
    join_all(waiters, COUNT_OF(waiters));

    for (uintptr_t number = 0; number < 3; number++)
        expect_ok(put(number, 0));
    spawn_all(waiters, COUNT_OF(waiters), put_seven, (void *)CREW_OK);
    settle();
    for (uintptr_t number = 0; number < 3; number++)
        assert_int_equal(take(), number);
    join_all(waiters, COUNT_OF(waiters));
    assert_int_equal(crew_queue_length(queue), 3);
    crew_queue_destroy(queue);
}

TEST(a_hand_off_that_only_tries_succeeds_against_a_waiting_partner)
{
    open_queue(0);
    thread *partner = spawn(take_one, (void *)CREW_OK);
    settle();
    expect_ok(put(1, 0));
    expect_status(put(2, 0), CREW_FULL);
    join(partner);

    partner = spawn(put_seven, (void *)CREW_OK);
    settle();
    assert_int_equal(crew_queue_length(queue), 0);
    expect_ok(try_take(0));
    expect_status(try_take(0), CREW_TIMEOUT);
    join(partner);
    crew_queue_destroy(queue);
}

TEST(closing_wakes_every_waiter_and_leaves_the_items)
{
    for (int round = 0; round < 4; round++) {
        thread *waiters[3];
        size_t capacity = round / 2;
        bool putting = round % 2;
        open_queue(capacity);
        if (putting && capacity)
            expect_ok(put(1, 0));
        spawn_all(waiters, COUNT_OF(waiters), putting ? put_seven : take_one,
                  (void *)CREW_SHUT_DOWN);
        settle();
        expect_ok(crew_queue_close(queue));
        expect_ok(crew_queue_close(queue));
        join_all(waiters, COUNT_OF(waiters));
        expect_status(put(2, 0), CREW_SHUT_DOWN);
        if (putting && capacity)
            assert_int_equal(take(), 1);
        expect_status(try_take(CREW_FOREVER), CREW_SHUT_DOWN);
        crew_queue_destroy(queue);
    }
}

TEST(a_request_to_stop_interrupts_a_wait_and_moves_no_item)
{
    crew_run_fn *const waits[] = {put_seven, take_one};
    open_pool(crew_single());
    open_queue(0);
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        crew_future *future = start(pool, TASK(.run = waits[i], .arg = (void *)CREW_INTERRUPTED));
        settle();
        crew_future_cancel(future);
        expect_ending(future, CREW_TASK_CANCELLED);
        expect_status(try_take(0), CREW_TIMEOUT);
        expect_status(put(1, 0), CREW_FULL);
    }
    crew_queue_destroy(queue);
    close_pool();
}

TEST(memory_follows_the_length_and_running_out_loses_nothing)
{
    const size_t capacities[] = {CREW_UNBOUNDED, SIZE_MAX / 2};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        uintptr_t count = 0;
        open_queue(capacities[i]);
        expect_range(live_bytes(), 0, 16384);
        while (count < 300000)
            expect_ok(put(count++, 0));
        fail_from(&allocations, 1);
        while (put(count, 0) == CREW_OK)
            count++;
        expect_status(put(count, SECOND), CREW_NO_MEMORY);
        for (uintptr_t number = 0; number < count; number++)
            expect(take() == number);
        heal(&allocations);
        expect_range(live_bytes(), 0, SMALL_CACHE);
        crew_queue_destroy(queue);
    }
}

enum { SIDE = 3, ITEMS = 5000 };

static atomic_uint producers, consumers;
static unsigned char deliveries[SIDE * ITEMS];

/* Some threads of each side give up waiting again and again, to race timeouts against delivery. */
static crew_duration timeout_of(unsigned number)
{
    return number == 0 ? CREW_FOREVER : number * 10 * CREW_MICROSECOND;
}

static void produce(void *arg)
{
    (void)arg;
    unsigned own = producers++ % SIDE;
    for (uintptr_t number = own * ITEMS; number < (own + 1) * ITEMS;)
        number += put(number, timeout_of(own)) == CREW_OK;
}

static void consume(void *arg)
{
    crew_duration timeout = timeout_of(consumers++ % SIDE);
    uintptr_t least[SIDE] = {0};
    for (crew_status status; (status = crew_queue_take(queue, timeout, &arg)) != CREW_SHUT_DOWN;) {
        uintptr_t number = (uintptr_t)arg;
        if (status == CREW_OK) {
            expect(number >= least[number / ITEMS]);
            least[number / ITEMS] = number + 1;
            deliveries[number]++;
        }
    }
}

REAL_TIME_TEST(racing_threads_get_each_item_once_and_in_each_producers_order)
{
    const size_t capacities[] = {0, 1, 64, CREW_UNBOUNDED};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        thread *putters[SIDE];
        thread *takers[SIDE];
        open_queue(capacities[i]);
        spawn_all(putters, SIDE, produce, NULL);
        spawn_all(takers, SIDE, consume, NULL);
        join_all(putters, SIDE);
        expect_ok(crew_queue_close(queue));
        join_all(takers, SIDE);
        for (size_t number = 0; number < COUNT_OF(deliveries); number++)
            expect(deliveries[number] == i + 1);
        crew_queue_destroy(queue);
    }
}

TEST(bad_arguments_to_a_queue_are_invalid)
{
    expect_status(put(1, 0), CREW_INVALID);
    expect_status(try_take(0), CREW_INVALID);
    expect_status(crew_queue_close(NULL), CREW_INVALID);
    expect_status(crew_queue_create(1, NULL), CREW_INVALID);
    assert_int_equal(crew_queue_length(NULL), 0);
    crew_queue_destroy(NULL);
    fail_once(&allocations, 1);
    expect_status(crew_queue_create(1, &queue), CREW_NO_MEMORY);
    open_queue(1);
    expect_status(crew_queue_take(queue, 0, NULL), CREW_INVALID);
    crew_queue_destroy(queue);
}
