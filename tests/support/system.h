/* What the tests ask of the operating system themselves. posix.c and windows.c each supply it. */
#ifndef CREW_TESTS_SYSTEM_H
#define CREW_TESTS_SYSTEM_H

#include <crew/crew.h>

#ifdef _WIN32
#include <stdio.h>
typedef unsigned long thread_identity;
typedef void *system_lock;
#define SYSTEM_LOCK_INITIALIZER NULL
#define ON_WINDOWS 1
#define PRINTS_LIKE_PRINTF(text, first) __attribute__((format(__MINGW_PRINTF_FORMAT, text, first)))
#else
#include <pthread.h>
typedef pthread_t thread_identity;
typedef pthread_mutex_t system_lock;
#define SYSTEM_LOCK_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define ON_WINDOWS 0
#define PRINTS_LIKE_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

#ifdef __GLIBC__
#define ON_GLIBC 1
#else
#define ON_GLIBC 0
#endif

/* ---- The calling thread ---- */

thread_identity this_thread(void);
bool same_thread(thread_identity one, thread_identity other);
#define is_this_thread(identity) same_thread(identity, this_thread())

/* The number that the system's own tools show for it. */
uint64_t system_thread_id(void);

/* The lowest address of its stack. */
char *stack_end(void);

/* ---- Ending a thread. Those that take an unused pointer can serve as tasks. ---- */

/* pthread_exit or ExitThread. */
_Noreturn void end_thread(void *unused);

/* thrd_exit or _endthreadex. */
_Noreturn void end_thread_through_c_library(void *unused);

/* Calls body(arg), under a pthread_cleanup_push of handler(arg) if the system has that. */
void call_under_cleanup_handler(crew_run_fn *body, crew_run_fn *handler, void *arg);

/* Has destructor(NULL) called as this thread exits. All callers pass the same function. */
void set_thread_destructor(crew_run_fn *destructor);

/* pthread_cancel and pthread_testcancel. Windows has neither, so call needs_cancellation first. */
void cancel_thread(thread_identity identity);
void test_cancel(void);
#define needs_cancellation() (ON_WINDOWS ? skip_because("Windows cannot cancel a thread") : (void)0)

/* ---- A lock that the virtual clock knows nothing of ---- */

void take_lock(system_lock *lock);
void release_lock(system_lock *lock);

/* ---- Memory ---- */

/* The size of the process, or zero if the system does not say. */
size_t resident_bytes(void);

/* ---- What a loop's owner waits on: a descriptor, or on Windows a handle ---- */

typedef intptr_t waitable;

crew_status get_waitable(crew_executor *loop, waitable *found);
bool is_signalled(waitable watched, crew_duration timeout);
bool is_closed(waitable watched);
bool passes_to_child_processes(waitable watched);

/* Calls body while the process can open no descriptor. On Windows it skips the test. */
void call_without_descriptors(void (*body)(void));

#endif
