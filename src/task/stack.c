#include "task/stack.h"

#include "task/end.h"

/* A chain that is deep enough to need one stand-in may need many, so each has a large stack. */
#define STAND_IN_ALLOWANCE (32 * CREW_HELPING_ALLOWANCE)

/* Any thread can spare this much, so until then the system is not asked for its stack size. */
#define LEAST_ALLOWANCE (CREW_HELPING_ALLOWANCE / 16)

static CREW_THREAD_LOCAL uint32_t own_allowance; /* 0 until it is known */

void crew_set_helping_allowance(const crew_spawner *spawner, size_t allowance)
{
    own_allowance = spawner->factory.start ? 0 : (uint32_t)allowance;
}

/* On a thread that crew has not made, waiters may take an eighth of the stack. */
bool crew_stack_is_deep(void)
{
    uintptr_t base = crew_innermost_scope->stack_base;
    uintptr_t here = crew_stack_position();
    size_t used = crew_max(base, here) - crew_min(base, here);
    if (used <= LEAST_ALLOWANCE)
        return false;
    if (own_allowance == 0) {
        size_t share = crew_os_own_stack_size() / 8;
        own_allowance = (uint32_t)crew_min(crew_max(share, LEAST_ALLOWANCE), STAND_IN_ALLOWANCE);
    }
    return used > own_allowance;
}

typedef struct stand_in {
    const crew_family *family;
    crew_scope *waiters_scope;
    crew_timers *waiters_timers;
    crew_scope scope;
    crew_run_fn *body;
    void *arg;
    bool is_prepared, is_stopping;
} stand_in;

static void work_as_stand_in(void *arg)
{
    stand_in *self = arg;
    const crew_hooks *hooks = &self->family->hooks;
    if (hooks->thread_start && hooks->thread_start(hooks->context, &crew_own_thread_state) != 0)
        return;
    self->is_prepared = true;
    self->body(self->arg);
    crew_end_deferred();
}

/* Also the rescue for a task that ends the thread, which the waiter survives. */
static void stop_standing_in(void *arg)
{
    stand_in *self = arg;
    const crew_hooks *hooks = &self->family->hooks;
    crew_os_disable_cancel();
    crew_innermost_scope = &self->scope;
    bool calls_hook = self->is_prepared && !self->is_stopping && hooks->thread_stop;
    self->is_stopping = true; /* this is called again if the hook ends a dying thread */
    if (calls_hook)
        hooks->thread_stop(hooks->context, crew_own_thread_state);
}

/* The thread's own destructors may call the library after this, from no scope. */
static void leave_waiters_scopes(void *unused)
{
    (void)unused;
    crew_innermost_scope = NULL;
    crew_own_thread_state = NULL;
    crew_own_timers = NULL;
}

static void stand_in_and_stop(void *self)
{
    crew_os_guard(work_as_stand_in, stop_standing_in, self);
    stop_standing_in(self);
}

static void stand_in_main(void *arg)
{
    stand_in *self = arg;
    crew_spawned(&self->family->spawner, "help");
    crew_take_workers_signals(&self->family->spawner);
    crew_set_helping_allowance(&self->family->spawner, STAND_IN_ALLOWANCE);
    crew_own_timers = self->waiters_timers;
    crew_innermost_scope = self->waiters_scope;
    crew_scope_enter(&self->scope, CREW_IN_CALLBACK, NULL, NULL);
    self->scope.stack_base = crew_stack_position();
    crew_os_guard(stand_in_and_stop, leave_waiters_scopes, self);
    leave_waiters_scopes(self);
}

bool crew_call_with_stack(const crew_family *family, crew_run_fn *body, void *arg)
{
    if (!crew_needs_stand_in()) {
        body(arg);
        return true;
    }
    stand_in self = {family, crew_innermost_scope, crew_own_timers, .body = body, .arg = arg};
    void *thread;
    if (!crew_spawn(&family->spawner, family->spawner.stack_size + STAND_IN_ALLOWANCE, &thread,
                    stand_in_main, &self))
        return false;
    crew_spawner_join(&family->spawner, thread);
    return self.is_prepared;
}
