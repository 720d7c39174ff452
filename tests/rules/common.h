/* What the tests of this folder share. */
#ifndef CREW_TESTS_RULES_COMMON_H
#define CREW_TESTS_RULES_COMMON_H

#include "support/kinds.h"

#include <crew/bulk.h>
#include <crew/continuation.h>

/* Longer than any turn, so a task that takes this long is the last of its turn. */
#define LONG_TASK (20 * MS)

/* Lanes inside each other. With a depth of 0 there are none, and inner is the parent. */
typedef struct nest {
    crew_executor *inner;
    crew_executor *lanes[3]; /* outermost first */
    unsigned depth;
} nest;

nest open_nest(crew_executor *parent, unsigned depth, unsigned limit);
void close_nest(nest *lanes);

void post_many(crew_executor *executor, size_t count, crew_run_fn *run, void *arg);

/* Runs enough empty tasks to mislead anything that learns from recent ones. */
void run_tiny_tasks(crew_executor *executor);

void take_long(void *arg);
void take_a_second(void *arg);

/* A request to stop must cut it short. */
void sleep_for_an_hour(void *unused);

/* The `execute` of a user-defined executor that has no thread of its own. */
int run_on_the_spot(void *context, crew_run_fn *run, void *arg);

/* Waits at a gate, and then ends its thread. */
void wait_and_die(void *barrier);

/* A thread_stop hook that counts its call on a latch, and then ends the thread. */
void exit_in_thread_stop(void *stops, void *state);

/* Counts CREW_DEADLOCK and returns true for it. Any other status must be CREW_OK. */
bool count_deadlock(crew_status status, latch *deadlocks);

/* Adds a continuation that must be accepted. The future is released when the test ends. */
crew_future *then_on(crew_future *future, crew_executor *executor, const crew_task *task);

#endif
