/* Threads that each have a processor and a clock. Nothing fails here, and no thread dies. */
#include "machine/fiber.h"
#include "simulation.h"
#include "support/random.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In nanoseconds. A thread may get as far ahead of the others as one transfer takes. */
enum {
    CLOCK_TIME = 20,
    RELAX_TIME = 30,
    SYSTEM_CALL_TIME = 1000,
    WAKE_TIME = 10000,
    TICK_TIME = 4000000,
    MOST_LEAD = 50
};

struct crew_os_thread {
    bool is_in_use;
    crew_run_fn *body;
    void *arg;
    crew_word exited;
    const crew_word *parked_on; /* NULL once it has been woken */
};

static struct {
    uint64_t random;
    unsigned running, count;
    crew_duration next_clock;              /* the earliest but for that of the running thread */
    crew_duration clocks[MOST_PROCESSORS]; /* that of a parked thread is its deadline */
    crew_os_thread threads[MOST_PROCESSORS];
} machine;

static fiber fibers[MOST_PROCESSORS], host;

unsigned choose(unsigned limit)
{
    return random_below(&machine.random, limit);
}

bool chance(unsigned odds)
{
    return odds > 0 && one_in(&machine.random, odds);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    abort();
}

/* ---- Clocks ---- */

unsigned running_processor(void)
{
    return machine.running;
}

void spend(crew_duration time)
{
    machine.clocks[machine.running] += time;
}

static void run_the_earliest(void)
{
    unsigned previous = machine.running;
    crew_duration earliest = CREW_FOREVER;
    machine.next_clock = CREW_FOREVER;
    for (unsigned i = 0; i < machine.count; i++) {
        machine.next_clock = crew_min(machine.next_clock, crew_max(earliest, machine.clocks[i]));
        if (machine.clocks[i] < earliest) {
            earliest = machine.clocks[i];
            machine.running = i;
        }
    }
    if (earliest == CREW_FOREVER)
        fail("deadlock: every thread is parked for ever");
    if (machine.running != previous)
        fiber_switch(&fibers[previous], &fibers[machine.running]);
}

/* Lets every thread that is behind this one catch up. */
void crew_os_step(void)
{
    if (machine.clocks[machine.running] - MOST_LEAD > machine.next_clock)
        run_the_earliest();
}

crew_duration crew_os_now(void)
{
    spend(CLOCK_TIME);
    return machine.clocks[machine.running];
}

uint32_t crew_os_tick(void)
{
    return (uint32_t)(machine.clocks[machine.running] / TICK_TIME);
}

crew_duration crew_os_rough_now(void)
{
    return crew_os_now();
}

void crew_os_relax(void)
{
    spend(RELAX_TIME);
}

void crew_os_yield(void)
{
    spend(SYSTEM_CALL_TIME);
}

/* ---- Parking ---- */

static void wake(unsigned number)
{
    crew_duration time = machine.clocks[machine.running] + WAKE_TIME / 2 + choose(WAKE_TIME);
    machine.threads[number].parked_on = NULL;
    machine.clocks[number] = crew_min(machine.clocks[number], time);
    machine.next_clock = crew_min(machine.next_clock, time);
}

bool crew_os_park(crew_word *word, uint32_t expected, crew_duration deadline)
{
    spend(SYSTEM_CALL_TIME);
    crew_os_step();
    if (*word != expected)
        return true;
    crew_os_thread *self = &machine.threads[machine.running];
    self->parked_on = word;
    machine.clocks[machine.running] = crew_max(machine.clocks[machine.running], deadline);
    run_the_earliest();
    bool is_woken = !self->parked_on;
    self->parked_on = NULL;
    return is_woken;
}

static void unpark(const crew_word *word, unsigned most)
{
    spend(SYSTEM_CALL_TIME);
    for (unsigned i = 0; i < machine.count && most > 0; i++) {
        if (machine.threads[i].parked_on == word) {
            wake(i);
            most--;
        }
    }
}

void crew_os_unpark_one(crew_word *word)
{
    unpark(word, 1);
}

void crew_os_unpark_all(crew_word *word)
{
    unpark(word, MOST_PROCESSORS);
}

/* ---- Threads ---- */

void crew_os_guard(crew_run_fn *body, crew_run_fn *rescue, void *arg)
{
    (void)rescue;
    body(arg);
}

void exit_thread(void)
{
    crew_os_thread *self = &machine.threads[machine.running];
    self->exited = true;
    crew_os_unpark_all(&self->exited);
    if (self == machine.threads)
        fiber_switch(NULL, &host);
    machine.clocks[machine.running] = CREW_FOREVER;
    run_the_earliest();
    abort();
}

static void enter_thread(void)
{
    const crew_os_thread *self = &machine.threads[machine.running];
    self->body(self->arg);
    exit_thread();
}

crew_os_thread *start_thread(crew_run_fn *body, void *arg)
{
    unsigned number = 0;
    while (machine.threads[number].is_in_use)
        CHECK(++number < MOST_PROCESSORS);
    machine.count = crew_max(machine.count, number + 1);
    machine.threads[number] = (crew_os_thread){.is_in_use = true, .body = body, .arg = arg};
    fiber_prepare(&fibers[number], enter_thread);
    if (number > 0) {
        machine.clocks[number] = CREW_FOREVER;
        wake(number);
    }
    return &machine.threads[number];
}

void crew_os_thread_join(crew_os_thread *thread)
{
    while (!thread->exited)
        crew_os_park(&thread->exited, false, CREW_FOREVER);
    thread->is_in_use = false;
}

void crew_os_thread_detach(crew_os_thread *thread)
{
    (void)thread;
}

uint64_t crew_os_thread_id(void)
{
    return machine.running + 1;
}

/* No load is ever stale here. */
void publish_to_others(void)
{
}

void learn_from_others(void)
{
}

void simulate(crew_run_fn *body, void *arg, unsigned cpus, uint64_t seed)
{
    restore_subject();
    empty_caches();
    memset(&machine, 0, sizeof machine);
    machine.random = seed;
    machine.clocks[0] = CREW_SECOND + choose(TICK_TIME);
    reset_platform();
    set_cpu_count(cpus);
    start_thread(body, arg);
    fiber_switch(&host, &fibers[0]);
    check_memory_was_freed();
}
