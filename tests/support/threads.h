/* Threads of the test's own, which the virtual clock knows of, and a count of the library's. */
#ifndef CREW_TESTS_THREADS_H
#define CREW_TESTS_THREADS_H

#include <crew/crew.h>

typedef struct thread thread;

thread *spawn(crew_run_fn *body, void *arg);
void join(thread *spawned);

void spawn_all(thread **threads, size_t count, crew_run_fn *body, void *arg);
void join_all(thread **threads, size_t count);

/* Threads that the library has started and that have not exited. */
unsigned live_threads(void);

#endif
