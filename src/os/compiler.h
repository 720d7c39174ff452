/* What the library asks of the compiler beyond C11. */
#ifndef CREW_OS_COMPILER_H
#define CREW_OS_COMPILER_H

#include <limits.h> /* defines __GLIBC__ */
#include <stddef.h>
#include <stdint.h>

/* Two 64-byte lines, since processors fetch them in pairs. */
#define CREW_CACHE_LINE 128

#define crew_likely(condition) __builtin_expect(!!(condition), 1)
#define crew_unlikely(condition) __builtin_expect(!!(condition), 0)

/* Fetches, for writing, the lines from `first` to `last` bytes past an address. None need exist. */
static inline void crew_prefetch_lines(const void *base, uintptr_t first, uintptr_t last)
{
    for (uintptr_t offset = first; offset <= last; offset += 64)
        __builtin_prefetch((const void *)((uintptr_t)base + offset), 1);
}

/* Keeps a slow path from weighing on the registers of its caller. */
#define CREW_OUT_OF_LINE __attribute__((noinline))

#define CREW_IN_LINE static inline __attribute__((always_inline))

/* glibc keeps a little room for such variables in libraries loaded by dlopen; musl keeps none. */
#ifdef __GLIBC__
#define CREW_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define CREW_THREAD_LOCAL _Thread_local
#endif

#if defined(__SANITIZE_ADDRESS__)
#define CREW_CHECKS_ADDRESSES 1
#elif defined(__has_feature)
#define CREW_CHECKS_ADDRESSES __has_feature(address_sanitizer)
#else
#define CREW_CHECKS_ADDRESSES 0
#endif

#define crew_container_of(at, type, member) ((type *)(void *)((char *)(at)-offsetof(type, member)))

#define crew_min(a, b) ((a) < (b) ? (a) : (b))
#define crew_max(a, b) ((a) > (b) ? (a) : (b))

#endif
