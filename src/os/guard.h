/* crew_os_guard for hot paths, with an argument for each function. The rescue must not call the
 * program: if that ended the thread again, glibc would run a cleanup handler a second time. */
#ifndef CREW_OS_GUARD_H
#define CREW_OS_GUARD_H

#include "os/os.h"

#if defined(__GLIBC__) && !defined(CREW_PLAIN_POSIX) && !defined(CREW_OS_STEPPED) &&               \
    !CREW_CHECKS_ADDRESSES

#include <pthread.h>

/* glibc's pthread_cleanup_push calls setjmp, so no function that uses it can be inlined. It exports
 * these too, which cost half as much. They find their place in the unwinding by the address of the
 * buffer, which AddressSanitizer may move off the stack. */
__attribute__((visibility("default"))) void
_pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, crew_run_fn *routine, void *arg);
__attribute__((visibility("default"))) void
_pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

CREW_IN_LINE void crew_os_guard_call(crew_run_fn *body, void *body_arg, crew_run_fn *rescue,
                                     void *rescue_arg)
{
    struct _pthread_cleanup_buffer buffer;
    _pthread_cleanup_push(&buffer, rescue, rescue_arg);
    body(body_arg);
    _pthread_cleanup_pop(&buffer, 0);
}

#else

typedef struct crew_guarded_call {
    crew_run_fn *body, *rescue;
    void *body_arg, *rescue_arg;
} crew_guarded_call;

static inline void crew_make_guarded_call(void *arg)
{
    const crew_guarded_call *call = arg;
    call->body(call->body_arg);
}

static inline void crew_rescue_guarded_call(void *arg)
{
    const crew_guarded_call *call = arg;
    call->rescue(call->rescue_arg);
}

static inline void crew_os_guard_call(crew_run_fn *body, void *body_arg, crew_run_fn *rescue,
                                      void *rescue_arg)
{
    crew_guarded_call call = {body, rescue, body_arg, rescue_arg};
    crew_os_guard(crew_make_guarded_call, crew_rescue_guarded_call, &call);
}

#endif

#endif
