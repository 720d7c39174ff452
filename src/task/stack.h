/* Keeping helping from overflowing a stack.
 *
 * A worker's stack has an allowance for waiters on top of what a task may use, so a task that is
 * helped still has all of that. Once the allowance is spent, the waiter starts a stand-in: a thread
 * that does the helping on a fresh stack, in the waiter's scopes, while the waiter blocks. So no
 * more threads run tasks at once than before, and every limit still holds.
 */
#ifndef CREW_TASK_STACK_H
#define CREW_TASK_STACK_H

#include "task/scope.h"

/* In bytes. A checker can shrink it, to make stand-ins common. */
#ifndef CREW_HELPING_ALLOWANCE
#define CREW_HELPING_ALLOWANCE ((size_t)256 * 1024)
#endif

/* For a thread that the spawner has started with this much more stack than a task may use. */
void crew_set_helping_allowance(const crew_spawner *spawner, size_t allowance);

/* Whether the calling thread, which is in some scope, should nest no further task. */
bool crew_stack_is_deep(void);

/* For a thread that must wait while it dies, and so can run no task itself. */
static inline void crew_leave_helping_to_stand_ins(void)
{
    if (crew_innermost_scope)
        crew_innermost_scope->is_dying = true;
}

static inline bool crew_needs_stand_in(void)
{
    return crew_innermost_scope->is_dying || crew_stack_is_deep();
}

/* Calls body(arg), on a stand-in if it needs one. Returns false if none could be started. */
bool crew_call_with_stack(const crew_family *family, crew_run_fn *body, void *arg);

#endif
