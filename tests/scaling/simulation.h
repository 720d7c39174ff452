/* A simulated machine with a processor and a cache for each thread, which counts the cache lines
 * that pass between them. docs/scaling.md gives the method.
 *
 * It shares its stacks and its platform with the machine of tests/schedules. But where that one
 * looks for odd schedules, this one plays a likely one: each thread has a clock, and the one whose
 * clock is furthest behind goes next.
 */
#ifndef CREW_TESTS_SIMULATION_H
#define CREW_TESTS_SIMULATION_H

#include "machine/machine.h"

enum { MOST_THREADS = 64, MOST_PROCESSORS = 3 * MOST_THREADS };

/* ---- workloads.c ---- */

typedef struct workload {
    const char *name;
    size_t (*run)(void);   /* returns how many tasks there were */
    double most_transfers; /* for each task, on any number of threads */
} workload;

extern const workload workloads[];
extern const size_t workload_count;

/* Runs it on a pool of this many threads, and counts the transfers once that has warmed up. */
size_t play_workload(const workload *played, unsigned threads);

/* ---- ramps.c ---- */

typedef struct ramp {
    const char *name;
    void (*start)(unsigned threads); /* gives each thread one long piece of work */
    double most_microseconds;        /* on any number of threads */
} ramp;

extern const ramp ramps[];
extern const size_t ramp_count;

/* Returns how long after the call the last piece started. */
crew_duration play_ramp(const ramp *played, unsigned threads);

/* ---- processors.c ---- */

/* Calls body on the machine's first thread. */
void simulate(crew_run_fn *body, void *arg, unsigned cpus, uint64_t seed);

unsigned running_processor(void);

/* Moves the running thread's clock on. */
void spend(crew_duration time);

/* ---- caches.c ---- */

typedef struct traffic {
    uint64_t transfers;
    uint64_t of_busiest_line;
} traffic;

/* `code` is the instruction that makes it. */
void note_access(const volatile void *at, size_t size, bool writes, const void *code);

void empty_caches(void);
void start_counting(void);
void stop_counting(void);
traffic counted_traffic(void);

/* Prints how many transfers each instruction of the subject has caused, for each task. */
void print_sites(size_t tasks);

#endif
