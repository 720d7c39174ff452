/* Destroying an executor: at once, or later and without blocking. */
#include "executor/await.h"
#include "executor/backlog.h"
#include "executor/counters.h"
#include "executor/finally.h"
#include "executor/lifecycle.h"
#include "task/pending.h"

static void begin_destroying(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    crew_set_flags(executor, CREW_DESTROYING, true);
    crew_mutex_unlock(&executor->mutex);
    crew_stop_tree(executor, CREW_CLOSING);
}

/* It has terminated. */
static void finish_destroying(crew_executor *executor)
{
    crew_happens_after(&executor->host);
    if (executor->kind->join)
        executor->kind->join(executor);
    if (!executor->host.parent)
        crew_timers_join(crew_timers_of(&executor->host));
    crew_cancel_backlog(executor, CREW_SHUT_DOWN); /* only stale slots are left */
    crew_release(executor);
}

static crew_status await_and_finish_destroying(crew_executor *executor)
{
    crew_status status = crew_await(executor, CREW_AWAIT_STILLNESS, CREW_FOREVER);
    if (status != CREW_OK)
        return status;
    crew_happens_after(&executor->host);
    crew_stop_tree(executor, CREW_SHUT);
    status = crew_await(executor, CREW_AWAIT_TERMINATION, CREW_FOREVER);
    if (status == CREW_OK)
        finish_destroying(executor);
    return status;
}

/* A view is freed at once, and *executor is then NULL. */
static crew_status resolve_for_destroying(crew_executor *given, crew_executor **executor)
{
    crew_status status = crew_resolve(given, 0, executor);
    if (status != CREW_OK || crew_handle_of(given)->is_borrowed)
        return status != CREW_OK ? status : CREW_INVALID;
    if (given != *executor) {
        crew_os_free(given);
        crew_release(*executor);
        *executor = NULL;
    }
    return CREW_OK;
}

crew_status crew_destroy(crew_executor *executor)
{
    crew_status status = resolve_for_destroying(executor, &executor);
    if (status != CREW_OK || !executor)
        return status;
    if (crew_is_inside(&executor->host))
        return CREW_DEADLOCK;
    begin_destroying(executor);
    return await_and_finish_destroying(executor);
}

/* A lane has no thread to join, so the reviews that its own work causes can take it to its end. */
static void go_on_destroying_lane(crew_executor *lane)
{
    crew_mutex_lock(&lane->mutex);
    bool is_terminated = lane->life.state == CREW_TERMINATED;
    bool shuts = (crew_flags(lane) & (CREW_DESTROYING | CREW_SHUT)) == CREW_DESTROYING &&
                 crew_pending_count(&lane->host).timers == 0 && crew_is_still(lane);
    crew_mutex_unlock(&lane->mutex);
    if (shuts)
        crew_stop_tree(lane, CREW_SHUT);
    else if (is_terminated && crew_swap(&lane->life.after_review, NULL, relaxed))
        finish_destroying(lane);
}

/* The thread that destroys an executor in the program's place, and that nobody joins. */
typedef struct destroyer {
    crew_executor *executor;
    void *thread;
    crew_word may_begin;
} destroyer;

static void destroy_when_told(void *arg)
{
    destroyer *self = arg;
    while (!crew_load(&self->may_begin, acquire))
        crew_os_park(&self->may_begin, 0, CREW_FOREVER);
    crew_spawned(&self->executor->host.family->spawner, "end");
    await_and_finish_destroying(self->executor);
}

static void end_destroyer(void *arg)
{
    crew_os_thread *thread = ((destroyer *)arg)->thread;
    crew_os_free(arg);
    crew_os_thread_detach(thread);
}

static void destroyer_main(void *self)
{
    crew_try_finally(destroy_when_told, end_destroyer, self);
}

/* It is no factory's thread, since a factory would have to be asked to join it. */
static bool start_destroyer(destroyer *self)
{
    crew_spawner spawner = self->executor->host.family->spawner;
    spawner.factory = (crew_thread_factory){0};
    return crew_spawn(&spawner, spawner.stack_size, &self->thread, destroyer_main, self);
}

static void close_for_destroyer(void *self)
{
    begin_destroying(((destroyer *)self)->executor);
}

static void let_destroyer_begin(void *self)
{
    crew_announce(&((destroyer *)self)->may_begin);
}

crew_status crew_destroy_later(crew_executor *executor)
{
    crew_status status = resolve_for_destroying(executor, &executor);
    if (status != CREW_OK || !executor)
        return status;
    if (executor->kind->waits_to_be_driven)
        return CREW_UNSUPPORTED;
    if (executor->host.parent) {
        crew_retain(executor);
        crew_store(&executor->life.after_review, go_on_destroying_lane, seq_cst);
        crew_call_and_release(begin_destroying, executor);
        return CREW_OK;
    }
    destroyer *self = crew_os_allocate_lines(sizeof *self);
    if (!self)
        return CREW_NO_MEMORY;
    self->executor = executor;
    if (!start_destroyer(self)) {
        crew_os_free(self);
        return CREW_NO_THREAD;
    }
    crew_try_finally(close_for_destroyer, let_destroyer_begin, self);
    return CREW_OK;
}
