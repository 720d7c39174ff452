/* What the scheduler tells the model of weak memory. Threads are numbered below MOST_THREADS. */
#ifndef CREW_TESTS_MEMORY_H
#define CREW_TESTS_MEMORY_H

enum { MOST_THREADS = 24 };

/* A load that may return an older value does so with these odds; 0 is sequential consistency. */
void reset_memory(unsigned stale_odds);

void memory_switch_to(unsigned thread);

/* All that one thread has done so far happens before what the other does next. */
void memory_order_threads(unsigned earlier, unsigned later);

/* The running thread has read the latest value there, in a way that orders nothing else. */
void memory_see_latest(const void *at);

#endif
