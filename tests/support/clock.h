/* The virtual clock.
 *
 * Time stands still while any thread is awake. When all are parked it moves to the earliest of
 * their deadlines, so an hour costs nothing and a slow machine changes no result. A step of a busy
 * wait counts as parking for a microsecond. If the main thread waits with no deadline for longer
 * than PATIENCE, the test fails as stalled.
 *
 * Threads must therefore come from the library or threads.h, and wait through the library, sync.h
 * or this file.
 */
#ifndef CREW_TESTS_CLOCK_H
#define CREW_TESTS_CLOCK_H

#include "support/runner.h"

#define MS CREW_MILLISECOND
#define SECOND CREW_SECOND

/* Less than the presets' keep-alive, so that a thread woken by its expiry hides no lost wake-up. */
#define PATIENCE (30 * SECOND)

/* Room for the library's short spins and naps, and for a few calls of settle. */
#define SLACK (10 * MS)

/* Time since the test began. */
crew_duration elapsed(void);

/* Sleeps on the test's clock. A request to stop does not interrupt it. */
void advance(crew_duration duration);
void advance_to(crew_duration moment);

/* On the virtual clock, returns once every other thread has done all that it can and is parked. */
void settle(void);

/* Moves the virtual clock in one step, as if the process had been suspended. */
void jump(crew_duration duration);

/* How often any thread has parked on the virtual clock, steps of busy waits included. */
uint64_t times_parked(void);

/* How often the library has read the clock on the calling thread. */
uint64_t clock_readings(void);

/* Checks that a reading of elapsed is the expected one: never early, and barely late. */
#define expect_time(moment, expected) expect_range(moment, expected, (expected) + SLACK)

#endif
