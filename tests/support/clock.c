#include "support/clock.h"

#include "support/seam.h"

WRAP(now);
WRAP(rough_now);
WRAP(tick);
WRAP(relax);
WRAP(yield);
WRAP(park);
WRAP(unpark_one);
WRAP(unpark_all);

/* Far from zero and from any round number, like a real clock. */
#define VIRTUAL_ORIGIN INT64_C(123456789012345)

typedef struct sleeper {
    struct sleeper *next;
    const crew_word *word;
    crew_duration deadline;
    crew_word woken;
} sleeper;

static bool is_virtual;
static crew_duration origin;
static _Atomic crew_duration virtual_now = VIRTUAL_ORIGIN;
static _Atomic uint64_t parkings;
static _Thread_local uint64_t readings;

static system_lock lock = SYSTEM_LOCK_INITIALIZER; /* guards the next three */
static sleeper *sleepers;                          /* oldest first */
static unsigned awake = 1;
static crew_duration stalled_after = CREW_FOREVER;

static crew_duration now(void)
{
    return is_virtual ? atomic_load_explicit(&virtual_now, memory_order_relaxed) : real_now();
}

/* Wakes up to limit sleepers that wait on word or whose deadline has come. */
static void wake(const crew_word *word, size_t limit)
{
    sleeper **link = &sleepers;
    while (*link && limit > 0) {
        sleeper *found = *link;
        if (found->word != word && found->deadline > now()) {
            link = &found->next;
            continue;
        }
        *link = found->next;
        awake++;
        limit--;
        atomic_store(&found->woken, 1);
        real_unpark_one(&found->woken);
    }
}

static void move_to(crew_duration moment)
{
    atomic_store(&virtual_now, moment);
    wake(NULL, SIZE_MAX);
}

static void stop_being_awake(void)
{
    if (--awake > 0)
        return;
    crew_duration earliest = CREW_FOREVER;
    for (const sleeper *each = sleepers; each; each = each->next)
        earliest = crew_min(earliest, each->deadline);
    if (earliest >= stalled_after)
        fail_at(HERE, "stalled at %.3f s: what the main thread waits for does not happen",
                (double)elapsed() / SECOND);
    move_to(earliest);
}

bool crew_os_park(crew_word *word, uint32_t expected, crew_duration deadline)
{
    if (!is_virtual)
        return real_park(word, expected, deadline);
    sleeper self = {.word = word, .deadline = deadline};
    atomic_fetch_add(&parkings, 1);
    take_lock(&lock);
    bool sleeps = atomic_load(word) == expected && deadline > now();
    if (sleeps) {
        sleeper **end = &sleepers;
        while (*end)
            end = &(*end)->next;
        *end = &self;
        if (on_main_thread())
            stalled_after = deadline == CREW_FOREVER ? now() + PATIENCE : CREW_FOREVER;
        stop_being_awake();
    }
    release_lock(&lock);
    while (sleeps && !atomic_load(&self.woken))
        real_park(&self.woken, 0, CREW_FOREVER);
    return deadline > now();
}

static void unpark(const crew_word *word, size_t limit)
{
    take_lock(&lock);
    wake(word, limit);
    release_lock(&lock);
}

void crew_os_unpark_one(crew_word *word)
{
    is_virtual ? unpark(word, 1) : real_unpark_one(word);
}

void crew_os_unpark_all(crew_word *word)
{
    is_virtual ? unpark(word, SIZE_MAX) : real_unpark_all(word);
}

crew_duration crew_os_now(void)
{
    readings++;
    return now();
}

crew_duration crew_os_rough_now(void)
{
    readings++;
    return is_virtual ? now() : real_rough_now();
}

uint32_t crew_os_tick(void)
{
    return is_virtual ? (uint32_t)(now() / MS) : real_tick();
}

void crew_os_relax(void)
{
    is_virtual ? advance(CREW_MICROSECOND) : real_relax();
}

void crew_os_yield(void)
{
    is_virtual ? advance(CREW_MICROSECOND) : real_yield();
}

void start_clock(bool real_time)
{
    is_virtual = !real_time;
    origin = now();
}

bool clock_is_virtual(void)
{
    return is_virtual;
}

void clock_add_thread(void)
{
    if (!is_virtual)
        return;
    take_lock(&lock);
    awake++;
    release_lock(&lock);
}

void clock_remove_thread(void)
{
    if (!is_virtual)
        return;
    take_lock(&lock);
    stop_being_awake();
    release_lock(&lock);
}

crew_duration elapsed(void)
{
    return now() - origin;
}

void advance_to(crew_duration moment)
{
    crew_word never = 0;
    while (crew_os_park(&never, 0, origin + moment))
        continue;
}

void advance(crew_duration duration)
{
    advance_to(elapsed() + duration);
}

void settle(void)
{
    advance(MS);
}

void jump(crew_duration duration)
{
    take_lock(&lock);
    move_to(now() + duration);
    release_lock(&lock);
}

uint64_t times_parked(void)
{
    return atomic_load(&parkings);
}

uint64_t clock_readings(void)
{
    return readings;
}
