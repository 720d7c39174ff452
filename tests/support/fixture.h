/* The vocabulary of the tests: a pool, ways to keep it busy, and calls that must succeed. */
#ifndef CREW_TESTS_FIXTURE_H
#define CREW_TESTS_FIXTURE_H

#include "support/faults.h"
#include "support/threads.h"
#include "support/witness.h"

#include <crew/continuation.h>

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

void do_nothing(void *arg);
int succeed(void *arg);
void wait_in_done(void *barrier, const crew_outcome *outcome);
void *capture_the_context(void *context);
void exit_in_done(void *arg, const crew_outcome *outcome);

/* Submits a task that must be accepted. The future is released when the test ends. */
crew_future *start(crew_executor *executor, const crew_task *task);

/* The same for a continuation on the pool. */
crew_future *then(crew_future *future, const crew_task *task);

/* Has a future released when the test ends, or by the second call. */
crew_future *keep(crew_future *future);
void release_kept_futures(void);

/* Waits for a future without a timeout. */
crew_outcome outcome_of(crew_future *future);

bool is_ready(crew_future *future);
crew_schedule schedule_of(crew_future *future);

#define expect_ending(future, expected) expect_range(outcome_of(future).ending, expected, expected)

/* Runs body as a task, which must succeed. */
void run_on(crew_executor *executor, crew_run_fn *body, void *arg);

crew_group *create_group(void);

/* A group with settings: SCOPE(.time_limit = SECOND). */
#define SCOPE(...) create_group_with((crew_group_config){__VA_ARGS__})
crew_group *create_group_with(crew_group_config config);

/* These futures are kept too: ALL(first, second). */
#define FUTURES(...)                                                                               \
    (crew_future *[]){__VA_ARGS__}, sizeof((crew_future *[]){__VA_ARGS__}) / sizeof(crew_future *)
#define ALL(...) all_of(FUTURES(__VA_ARGS__))
#define ANY(...) any_of(FUTURES(__VA_ARGS__))
crew_future *all_of(crew_future *const *futures, size_t count);
crew_future *any_of(crew_future *const *futures, size_t count);
crew_future *future_of_group(crew_group *group);
crew_future *future_of_new_promise(crew_promise **promise);

/* The calls of the same names, in the shape of a task or a thread. */
void cancel_future(void *future);
void cancel_group(void *group);

/* Submits and cancels a task many times over, and checks that memory does not grow. */
void expect_flat_memory_cancelling(crew_executor *executor, const crew_task *task);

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
