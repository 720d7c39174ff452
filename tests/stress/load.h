/* Seeded traffic for `pool`: producers whose tasks do a bit of everything, all in the ledger. */
#ifndef CREW_TESTS_STRESS_LOAD_H
#define CREW_TESTS_STRESS_LOAD_H

#include "support/fixture.h"
#include "support/ledger.h"
#include "support/random.h"

typedef struct load {
    unsigned tasks; /* for each producer, unless it is refused by a shutdown first */
    bool deaths;    /* tasks may end their thread, so no producer may be made to run one */
    bool timers;    /* tasks may have delays, periods and limits */
    /* Called on the main thread, again and again, until the producers have finished. */
    void (*meddle)(uint64_t *seed);
    unsigned producers; /* 4 if it is 0, and at most 64 */
    /* Called by each producer now and then. */
    void (*detour)(uint64_t *seed);
} load;

/* Settings for a small pool. The handler of CREW_OVERFLOW_CUSTOM takes the others in turn. */
crew_config random_config(uint64_t *seed, crew_overflow overflow);

/* Returns when the producers have finished. Their tasks may not have. */
void apply_load(load settings);

/* For load.meddle: one of the two shutdowns, sooner or later. */
void shut_down_at_random(uint64_t *seed);

/* For load.meddle: a flurry of pauses and resumes, then one pause that lasts a moment. */
void pause_briefly(uint64_t *seed);

/* Waits for every task to end. A place that has leaked, or been freed twice, then shows as a bound
 * that has moved. */
void expect_every_place_to_be_free(void);

/* Shuts the pool down, waits for it, and audits the ledger against its counters. */
crew_stats finish_and_audit(void);

#endif
