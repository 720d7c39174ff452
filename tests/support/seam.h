/* What the files of this folder share, and tests do not use. */
#ifndef CREW_TESTS_SEAM_H
#define CREW_TESTS_SEAM_H

#include "os/os.h"

/* Calls of crew_os_NAME arrive at wrapped_NAME, and real_NAME is the library's own function. */
#define WRAP(name)                                                                                 \
    __typeof__(crew_os_##name) wrapped_##name __asm__("__wrap_crew_os_" #name),                    \
        real_##name __asm__("__real_crew_os_" #name)

void start_clock(bool real_time);

/* The virtual clock stands still while any thread that it was told of is awake. */
void clock_add_thread(void);
void clock_remove_thread(void);

/* Counts a call that may be made to fail, and says whether it must. */
struct fault;
bool fault_strikes(struct fault *source);

/* The checks that end each test. The first releases the kept futures and makes the other two. */
void expect_nothing_left(void);
void expect_all_threads_joined(void);
void expect_all_memory_freed(void);

#endif
