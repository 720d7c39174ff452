/* The vocabulary of the tests: a pool, ways to keep it busy, and tasks that record their fate. */
#ifndef CREW_TESTS_FIXTURE_H
#define CREW_TESTS_FIXTURE_H

#include "support/faults.h"
#include "support/sync.h"
#include "support/threads.h"

#include <pthread.h>

/* ---- The pool under test ---- */

extern crew_executor *pool;

/* Where occupy holds its tasks. */
extern gate busy;

/* The fixed preset with other sizes. */
crew_config sized(unsigned core, unsigned max, size_t capacity);

crew_executor *create_pool(crew_config config);
void open_pool(crew_config config);

/* Opens a pool of one thread, and occupies it. */
void open_busy_pool(size_t capacity, crew_overflow overflow);

/* Opens the busy gate and destroys the pool. */
void close_pool(void);

/* Posts tasks that wait at the busy gate, one at a time, and returns once all are running. */
void occupy(crew_executor *executor, unsigned count);

/* Opens the busy gate and waits until the pool is idle. */
void drain(void);

/* Lets things settle, and checks that no other thread then wakes or spins. */
void expect_half_an_hour_of_quiet(void);

crew_stats stats_of(crew_executor *executor);
crew_config config_of(crew_executor *executor);

/* Sets one field of the running pool's configuration. */
#define reconfigure(field, value)                                                                  \
    do {                                                                                           \
        crew_config changed = config_of(pool);                                                     \
        changed.field = (value);                                                                   \
        expect_ok(crew_configure(pool, &changed));                                                 \
    } while (0)

/* ---- Tasks ---- */

#define TASK(...) (&(crew_task){__VA_ARGS__})

void do_nothing(void *arg);
int succeed(void *arg);

/* Submits a task that must be accepted. The future is released when the test ends. */
crew_future *start(crew_executor *executor, const crew_task *task);

/* Has a future released when the test ends. */
crew_future *keep(crew_future *future);

/* Waits for a future without a timeout. */
crew_outcome outcome_of(crew_future *future);

bool is_ready(crew_future *future);
crew_schedule schedule_of(crew_future *future);

#define expect_ending(future, expected) expect_range(outcome_of(future).ending, expected, expected)

/* Runs body as a task, which must succeed. */
void run_on(crew_executor *executor, crew_run_fn *body, void *arg);

crew_group *create_group(void);

/* The calls of the same names, in the shape of a task or a thread. */
void cancel_future(void *future);
void cancel_group(void *group);

/* Submits and cancels a task many times over, and checks that memory does not grow. */
void expect_flat_memory_cancelling(crew_executor *executor, const crew_task *task);

/* ---- Probes ---- */

enum { PROBE_FAILED = 7, PROBE_INTERRUPTED = 8, PROBE_RUNS_TIMED = 16 };

/* A task that does what its first fields say, in their order, and fills in the rest. */
typedef struct probe {
    char mark;           /* added to the trace */
    gate *gate;          /* waited at */
    crew_duration sleep; /* spent in crew_sleep; returns PROBE_INTERRUPTED if that is cut short */
    unsigned last_run;   /* the run, counted from 1, that calls crew_stop_repeating */
    unsigned deaths;     /* this many runs end their thread */
    unsigned failures;   /* this many more return PROBE_FAILED; the rest give the probe as result */

    latch runs, ends;
    pthread_t thread;                        /* of the last run */
    crew_duration started[PROBE_RUNS_TIMED]; /* readings of elapsed */
    crew_duration ended;
    crew_outcome outcome; /* as given to done */
} probe;

int probe_call(void *arg);
void probe_done(void *arg, const crew_outcome *outcome);

/* The task of a probe, with any further fields: PROBE(&tick, .period = SECOND). */
#define PROBE(...) TASK(.call = probe_call, .done = probe_done, .arg = __VA_ARGS__)

/* Submits a probe to the pool. */
void start_probe(void *task);

/* Checks that a probe has already ended, once, in this way and after this many runs. */
#define expect_ended(task, ending, runs) expect_ended_at(HERE, task, ending, runs)
void expect_ended_at(const char *file, int line, probe *task, crew_ending ending, unsigned runs);

/* Checks that a probe has neither run nor ended. */
#define expect_untouched(task) expect((task)->runs == 0 && (task)->ends == 0)

/* ---- The trace: one character for each event, in the order that they happen ---- */

void trace(char event);
const char *traced(void);

/* Trace '<' before a run, '>' after it, 'x' for a dropped task and 'T' on termination. */
crew_hooks tracing_hooks(void);

/* Submits a task that traces this character. */
crew_future *start_mark(crew_executor *executor, char mark, crew_priority priority);

/* Submits six marks to the pool, which spell "abcdef" if they run by priority and then by age. */
void start_mixed_priorities(void *arg);

/* ---- A submit from another thread, which may block ---- */

typedef struct submitter {
    crew_executor *executor;
    probe task;
    crew_status status;
    latch returned;
    thread *thread;
} submitter;

/* Starts the submits, and checks that all of them block. */
void block_submitters(crew_executor *executor, submitter *submitters, size_t count);

/* Waits for the submits, and checks what they returned. */
void join_submitters(submitter *submitters, size_t count, crew_status expected);

#endif
