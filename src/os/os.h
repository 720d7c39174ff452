/* The contract between the library and the platform.
 *
 * Nothing outside this folder reads a clock, sleeps, allocates or starts a thread. No function here
 * prints or aborts, and only crew_os_test_cancel acts on a pthread_cancel.
 *
 * The files beside this one serve every system, and each folder is a back end. posix/ is complete
 * by itself, and so is windows/. linux/, darwin/ and freebsd/ add to posix/, and a file of theirs
 * takes the place of the one with the same name there. The sections below name those files.
 */
#ifndef CREW_OS_OS_H
#define CREW_OS_OS_H

#include <crew/crew.h>

#include "os/atomic.h"
#include "os/compiler.h"
#include "os/floating_point.h"
#include "os/races.h"

/* ---- clock.c, tick.c and processor.c ---- */

/* Monotonic nanoseconds, never negative. */
crew_duration crew_os_now(void);

/* A cheaper time, for estimates only. It is never negative, but may run up to twice too fast or too
 * slow, and may jump either way when the thread moves to another CPU. */
crew_duration crew_os_rough_now(void);

/* A number that changes every few milliseconds. It is cheap enough to read after each task. */
uint32_t crew_os_tick(void);

/* One step of a busy wait. Every loop that waits for another thread or the clock calls this,
 * crew_os_yield or crew_os_park. */
void crew_os_relax(void);

/* ---- park.c ---- */

typedef _Atomic uint32_t crew_word;

/* Sleeps while *word is expected, until unparked or the deadline. It may also return for no
 * reason. Returns false only if the deadline has passed. */
bool crew_os_park(crew_word *word, uint32_t expected, crew_duration deadline);

/* Wake those parked on word. Only its address is used, so it may already have been freed. */
void crew_os_unpark_one(crew_word *word);
void crew_os_unpark_all(crew_word *word);

/* ---- memory.c: each returns NULL on failure ---- */

void *crew_os_allocate(size_t size);

/* Zeroed, and aligned to CREW_CACHE_LINE. */
void *crew_os_allocate_lines(size_t size);

/* Frees the result of either call above. Takes NULL. */
void crew_os_free(void *memory);

/* Whole pages, which unmapping gives straight back to the system. */
void *crew_os_map(size_t size);
void crew_os_unmap(void *memory, size_t size);

/* ---- thread.c ---- */

typedef struct crew_os_thread crew_os_thread;

/* Calls body(arg) on a new thread, with at least stack_size bytes of stack for it. */
bool crew_os_thread_start(crew_os_thread **thread, size_t stack_size, crew_run_fn *body, void *arg);
void crew_os_thread_join(crew_os_thread *thread);

/* In place of a join, as the last call that the thread itself makes. */
void crew_os_thread_detach(crew_os_thread *thread);

/* Offers the CPU to another thread. */
void crew_os_yield(void);

/* What the platform gives a thread by default. */
size_t crew_os_default_stack_size(void);

/* ---- stack.c ---- */

/* The size of the calling thread's stack, or 0 if it is not known. It may be slow. */
size_t crew_os_own_stack_size(void);

/* ---- unwind.c ---- */

/* Calls body(arg). If that ends the thread, calls rescue(arg) as the stack unwinds. If the program
 * ends the thread again inside the rescue, the rescue is called again, but FreeBSD aborts. */
void crew_os_guard(crew_run_fn *body, crew_run_fn *rescue, void *arg);

/* Ends the calling thread if a pthread_cancel is pending. */
void crew_os_test_cancel(void);

/* Holds off pthread_cancel, and returns what crew_os_restore_cancel needs to undo that. */
int crew_os_disable_cancel(void);
void crew_os_restore_cancel(int previous);

/* ---- cpus.c ---- */

enum { CREW_OS_MAX_CPUS = 4096 };

typedef struct crew_os_cpus {
    unsigned long bits[CREW_OS_MAX_CPUS / (CHAR_BIT * sizeof(unsigned long))];
} crew_os_cpus;

/* How many CPUs the calling thread may run on. */
unsigned crew_os_affinity_count(void);

/* One more than the highest number that a CPU of this machine can have. */
unsigned crew_os_cpu_limit(void);

/* The lesser of cpus and what a quota, such as a cgroup's, allows this process. */
unsigned crew_os_apply_quota(unsigned cpus);

/* Whether any of the CPUs is available: online, and in this process's cpuset. */
bool crew_os_can_run_on(const unsigned *cpus, size_t count);

/* NULL if this system can honour all of config, else a static sentence that names the field. No
 * other call is given a setting that this refuses. */
const char *crew_os_unsupported_setting(const crew_config *config);

/* ---- traits.c: what a new thread would otherwise inherit from whoever started it ---- */

/* Each system fills in those that it has. */
typedef struct crew_os_traits {
    bool is_pinned;
    crew_os_cpus cpus; /* if it is pinned */
    int nice, policy, priority;
    unsigned long timer_slack;
    uint64_t blocked_signals; /* by CREW_SIGNAL */
} crew_os_traits;

/* Those of a thread that the calling one would start now, but on the given CPUs if there are any.
 */
void crew_os_traits_capture(crew_os_traits *traits, const unsigned *cpus, size_t cpu_count);

/* Calls body(arg). A thread that it starts inherits the timer slack of the traits, and blocks every
 * asynchronous signal. */
void crew_os_traits_lend(const crew_os_traits *traits, crew_run_fn *body, void *arg);

/* Gives the calling thread their scheduling and CPUs, as far as its privileges allow, and names it
 * prefix-suffix. */
void crew_os_traits_adopt(const crew_os_traits *traits, const char *prefix, const char *suffix);

/* Asks that the calling thread's timed sleeps not be rounded up to save power. */
void crew_os_sharpen_timers(void);

/* ---- identity.c ---- */

uint64_t crew_os_thread_id(void);

/* ---- thread_state.c ---- */

typedef enum crew_os_thread_state {
    CREW_OS_STATE_UNKNOWN,
    CREW_OS_RUNNABLE, /* on a CPU, or kept from one by other threads or by a quota */
    CREW_OS_WAITING,  /* blocked on a lock or a condition, or on something that cannot be told */
    CREW_OS_IN_IO     /* blocked, and known not to be on a lock: in I/O or a sleep */
} crew_os_thread_state;

/* Of a living thread of this process, given its crew_os_thread_id. It does not disturb that thread,
 * and should take microseconds, as an adaptive pool asks about a few in each millisecond. */
crew_os_thread_state crew_os_read_thread_state(uint64_t thread_id);

/* ---- signals.c ---- */

/* Every signal but those that a fault raises, which kill the process if they are blocked. */
uint64_t crew_os_asynchronous_signals(void);

/* Has the calling thread block exactly these. */
void crew_os_set_signal_mask(uint64_t blocked);

/* ---- process.c ---- */

/* How many forks lie between the first process and this one. Handles remember it. */
extern uint16_t crew_os_generation;

/* Starts counting forks. Call it before making a handle. */
bool crew_os_watch_forks(void);

/* Has on_exit(arg) called when the calling thread exits, if it can. All callers pass the same
 * function, and arg is not NULL. */
void crew_os_at_thread_exit(crew_run_fn *on_exit, void *arg);

/* ---- notifier.c: a descriptor that is readable from when it is set until it is cleared ---- */

typedef struct crew_os_notifier {
    int descriptor, writing_end;
    void *handle; /* an event, which Windows sets instead */
} crew_os_notifier;

/* Sets errno on failure. */
bool crew_os_notifier_open(crew_os_notifier *notifier);
void crew_os_notifier_set(const crew_os_notifier *notifier);
void crew_os_notifier_clear(const crew_os_notifier *notifier);
void crew_os_notifier_close(const crew_os_notifier *notifier);

#endif
