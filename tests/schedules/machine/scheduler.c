/* The machine's threads, clock and parking, and the choice of who runs next. */
#include "machine/fiber.h"
#include "machine/machine.h"
#include "machine/memory.h"
#include "support/random.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 3000000, SITES = 4096, LONGEST_TURN = 5000 };

#define PICK(...) ((const unsigned[]){__VA_ARGS__})[choose(COUNT(__VA_ARGS__))]
#define COUNT(...) (sizeof(const unsigned[]){__VA_ARGS__} / sizeof(unsigned))

typedef struct guard {
    jmp_buf rescue;
    struct guard *outer;
} guard;

struct crew_os_thread {
    enum { UNUSED, RUNNABLE, PARKED, EXITED } state;
    unsigned number;
    int priority;
    crew_run_fn *body;
    void *arg;
    guard *innermost_guard;
    crew_word exited;
    bool is_detached;
    uintptr_t site; /* of its latest step */

    const crew_word *parked_on;
    crew_duration deadline;
    bool timed_out;
};

/* Uniform choice finds races between neighbouring steps. Running by priority, and now and then
 * sending the running thread to the back, finds those in which a thread must stay away for long
 * (Burckhardt and others' PCT). Most steps are in polling loops, so the third way does that more
 * readily at places that the run has seldom been. */
typedef enum strategy { UNIFORM, BY_PRIORITY, BY_PRIORITY_AT_RARE_SITES } strategy;

static struct {
    uint64_t random;
    strategy strategy;
    unsigned preemption_odds, stall_odds, upset_odds;
    crew_duration step_time, relax_time;
    bool traced;

    crew_duration now, next_deadline;
    crew_os_thread threads[MOST_THREADS], *end_of_threads, *running;
    unsigned threads_ever;
    int lowest_priority;
    bool has_newcomer; /* a thread has become runnable since the last choice */
    uint16_t visits[SITES];
    run_summary summary;
} machine;

static fiber fibers[MOST_THREADS], host;

static unsigned slot_of(const crew_os_thread *thread)
{
    return thread - machine.threads;
}

static fiber *fiber_of(const crew_os_thread *thread)
{
    return &fibers[slot_of(thread)];
}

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
    static const char *const states[] = {"unused", "runnable", "parked", "not joined"};
    (void)fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, ", at step %" PRIu64 "\n", machine.summary.steps);
    for (crew_os_thread *thread = machine.threads; thread < machine.end_of_threads; thread++) {
        if (thread->state != UNUSED)
            (void)fprintf(stderr, "  thread %u is %s at %#" PRIxPTR "\n", thread->number,
                          states[thread->state], thread->site);
    }
    abort();
}

/* ---- Choosing ---- */

static void wake(crew_os_thread *thread, bool timed_out)
{
    thread->state = RUNNABLE;
    thread->timed_out = timed_out;
    machine.has_newcomer = true;
}

static void pass_time(crew_duration duration)
{
    machine.now += duration;
    if (machine.now < machine.next_deadline)
        return;
    machine.next_deadline = CREW_FOREVER;
    for (crew_os_thread *thread = machine.threads; thread < machine.end_of_threads; thread++) {
        if (thread->state == PARKED && thread->deadline <= machine.now)
            wake(thread, true);
        else if (thread->state == PARKED)
            machine.next_deadline = crew_min(machine.next_deadline, thread->deadline);
    }
}

static bool jump_to_next_deadline(void)
{
    if (machine.next_deadline == CREW_FOREVER)
        return false;
    pass_time(crew_max(machine.next_deadline - machine.now, 0));
    return true;
}

static crew_os_thread *choose_runnable(void)
{
    crew_os_thread *chosen = NULL;
    unsigned seen = 0;
    for (crew_os_thread *thread = machine.threads; thread < machine.end_of_threads; thread++) {
        if (thread->state != RUNNABLE)
            continue;
        if (machine.strategy == UNIFORM ? chance(++seen)
                                        : !chosen || thread->priority > chosen->priority)
            chosen = thread;
    }
    return chosen;
}

static void reschedule(void)
{
    crew_os_thread *previous = machine.running;
    crew_os_thread *next;
    while (!(next = choose_runnable()))
        if (!jump_to_next_deadline())
            fail("deadlock: every thread is parked for ever");
    machine.has_newcomer = false;
    machine.running = next;
    memory_switch_to(slot_of(next));
    if (next != previous)
        fiber_switch(previous->state == EXITED ? NULL : fiber_of(previous), fiber_of(next));
}

static bool sleep_on(const crew_word *word, crew_duration deadline)
{
    crew_os_thread *self = machine.running;
    self->state = PARKED;
    self->parked_on = word;
    self->deadline = deadline;
    machine.next_deadline = crew_min(machine.next_deadline, deadline);
    reschedule();
    return !self->timed_out;
}

/* A stall lets timeouts pass while the thread is in the middle of something. */
static void preempt(void)
{
    machine.running->priority = --machine.lowest_priority;
    if (chance(machine.stall_odds))
        sleep_on(NULL, machine.now + (CREW_MICROSECOND << choose(12)));
    else
        reschedule();
}

/* A jump of the clock, or a wake for no reason. */
static void upset(void)
{
    crew_os_thread *thread = &machine.threads[choose(machine.end_of_threads - machine.threads)];
    if (chance(2))
        jump_to_next_deadline();
    else if (thread->state == PARKED)
        wake(thread, false);
}

static void step_at(const void *code)
{
    crew_os_thread *self = machine.running;
    run_summary *summary = &machine.summary;
    self->site = offset_in_subject((const char *)code - 1);
    if (++summary->steps > MOST_STEPS)
        fail("livelock: the run does not end");
    pass_time(machine.step_time);
    if (chance(machine.upset_odds))
        upset();

    unsigned odds = machine.preemption_odds;
    if (machine.strategy == BY_PRIORITY_AT_RARE_SITES)
        odds *= 1U + machine.visits[self->site % SITES]++;
    if (chance(crew_min(odds, LONGEST_TURN)))
        preempt();
    else if (machine.has_newcomer)
        reschedule();

    summary->digest = (summary->digest ^ self->site ^ (uint64_t)self->number << 32) * 0x100000001b3;
    if (machine.traced)
        printf("%#" PRIxPTR " thread %u at %" PRId64 " ns\n", self->site, self->number,
               machine.now);
}

void crew_os_step(void)
{
    step_at(__builtin_return_address(0));
}

/* ---- The clock and parking ---- */

crew_duration crew_os_now(void)
{
    pass_time(1);
    return machine.now;
}

/* Runs are short, so it ticks much faster than a kernel's does. */
uint32_t crew_os_tick(void)
{
    return (uint32_t)(machine.now / (64 * CREW_MICROSECOND));
}

crew_duration crew_os_rough_now(void)
{
    return crew_os_now();
}

void crew_os_relax(void)
{
    pass_time(machine.relax_time);
}

void crew_os_yield(void)
{
    step_at(__builtin_return_address(0));
    preempt();
}

bool crew_os_park(crew_word *word, uint32_t expected, crew_duration deadline)
{
    step_at(__builtin_return_address(0));
    memory_see_latest(word);
    return *word != expected || (deadline > machine.now && sleep_on(word, deadline));
}

void crew_os_unpark_one(crew_word *word)
{
    step_at(__builtin_return_address(0));
    crew_os_thread *chosen = NULL;
    unsigned seen = 0;
    for (crew_os_thread *thread = machine.threads; thread < machine.end_of_threads; thread++) {
        if (thread->state == PARKED && thread->parked_on == word && chance(++seen))
            chosen = thread;
    }
    if (chosen)
        wake(chosen, false);
}

static void wake_all(const crew_word *word)
{
    for (crew_os_thread *thread = machine.threads; thread < machine.end_of_threads; thread++) {
        if (thread->state == PARKED && thread->parked_on == word)
            wake(thread, false);
    }
}

void crew_os_unpark_all(crew_word *word)
{
    step_at(__builtin_return_address(0));
    wake_all(word);
}

/* ---- Threads ---- */

void crew_os_guard(crew_run_fn *body, crew_run_fn *rescue, void *arg)
{
    guard own = {.outer = machine.running->innermost_guard};
    if (_setjmp(own.rescue) != 0) {
        machine.running->innermost_guard = own.outer;
        rescue(arg);
        exit_thread();
    }
    machine.running->innermost_guard = &own;
    body(arg);
    machine.running->innermost_guard = own.outer;
}

void exit_thread(void)
{
    crew_os_thread *self = machine.running;
    if (self->innermost_guard)
        _longjmp(self->innermost_guard->rescue, 1);
    self->state = EXITED;
    self->exited = true;
    wake_all(&self->exited);
    if (self == machine.threads)
        fiber_switch(NULL, &host);
    reschedule();
    abort();
}

static void enter_thread(void)
{
    machine.running->body(machine.running->arg);
    exit_thread();
}

crew_os_thread *start_thread(crew_run_fn *body, void *arg)
{
    crew_os_thread *thread = machine.threads;
    while (thread->state != UNUSED)
        CHECK(++thread < machine.threads + MOST_THREADS);
    machine.end_of_threads = crew_max(machine.end_of_threads, thread + 1);
    *thread = (crew_os_thread){.number = machine.threads_ever++, .body = body, .arg = arg};
    thread->priority = chance(3) ? --machine.lowest_priority : (int)choose(1000);
    fiber_prepare(fiber_of(thread), enter_thread);
    memory_order_threads(slot_of(machine.running), slot_of(thread));
    wake(thread, false);
    return thread;
}

void crew_os_thread_join(crew_os_thread *thread)
{
    CHECK(thread != machine.running && thread->state != UNUSED);
    while (!thread->exited)
        crew_os_park(&thread->exited, false, CREW_FOREVER);
    memory_order_threads(slot_of(thread), slot_of(machine.running));
    thread->state = UNUSED;
}

void crew_os_thread_detach(crew_os_thread *thread)
{
    CHECK(thread == machine.running);
    thread->is_detached = true;
}

uint64_t crew_os_thread_id(void)
{
    return machine.running->number + 1;
}

/* ---- One run ---- */

static void choose_temperament(void)
{
    machine.strategy = PICK(UNIFORM, BY_PRIORITY, BY_PRIORITY_AT_RARE_SITES);
    machine.preemption_odds = machine.strategy == UNIFORM       ? PICK(2, 6, 20, 60)
                              : machine.strategy == BY_PRIORITY ? PICK(20, 60, 200, 600)
                                                                : PICK(3, 8, 20, 50);
    machine.stall_odds = PICK(0, 0, 30, 4);
    machine.upset_odds = PICK(0, 0, 500, 50);
    machine.step_time = PICK(1, 10, 300);
    machine.relax_time = PICK(500, 3000, 3000);
    reset_memory(PICK(0, 0, 2, 8));
}

static void play(void *scenario)
{
    play_and_audit(*(scenario_fn **)scenario);
}

run_summary run_schedule(scenario_fn *scenario, uint64_t seed, bool traced)
{
    restore_subject();
    memset(&machine, 0, sizeof machine);
    machine.random = random_bits(&seed);
    machine.traced = traced;
    machine.now = CREW_SECOND + choose(CREW_SECOND);
    machine.next_deadline = CREW_FOREVER;
    machine.running = machine.end_of_threads = machine.threads;
    choose_temperament();
    reset_platform();

    start_thread(play, &scenario);
    fiber_switch(&host, fiber_of(machine.running));
    machine.threads->state = UNUSED;
    for (crew_os_thread *thread = machine.threads; thread < machine.end_of_threads; thread++) {
        if (thread->state != UNUSED && !(thread->state == EXITED && thread->is_detached))
            fail("leak: a thread was never joined");
    }
    check_memory_was_freed();
    return machine.summary;
}
