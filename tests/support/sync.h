/* Latches and gates, which order a test's threads on either clock. Zero is a new one. */
#ifndef CREW_TESTS_SYNC_H
#define CREW_TESTS_SYNC_H

#include "support/clock.h"

#include <stdatomic.h>

/* A count that only rises. Its functions take void * so that they can serve as callbacks. */
typedef _Atomic uint32_t latch;

void count_up(void *counted);
void await_count(latch *counted, uint32_t count);

/* Holds threads until the test opens it. A request to stop does not let them through. */
typedef struct gate {
    latch arrived, opened;
} gate;

void wait_at(void *barrier);
void open_gate(gate *barrier);

/* Waits for a condition that nothing signals. */
#define eventually(condition)                                                                      \
    for (crew_duration limit = elapsed() + PATIENCE; !(condition); settle())                       \
    (elapsed() < limit ? (void)0 : fail_at(HERE, "never true: %s", #condition))

#endif
