/* How a pool's threads begin, and come to be joined: each by the next to exit, and the last by
 * crew_destroy. */
#include "executor/finally.h"
#include "executor/review.h"
#include "pool/pool.h"
#include "queue/slab_cache.h"

void crew_pool_thread_begin(crew_pool_thread *thread, const char *name_suffix)
{
    crew_spawned(&thread->pool->family.spawner, name_suffix);
    while (!crew_load(&thread->launched, acquire))
        crew_os_park(&thread->launched, 0, CREW_FOREVER);
}

void crew_pool_thread_join(crew_pool_thread *thread)
{
    if (!thread)
        return;
    crew_spawner_join(&thread->pool->family.spawner, thread->handle);
    crew_os_free(thread);
}

/* It joins others before it can itself be joined, so that no exit waits behind a chain of them. */
void crew_pool_thread_end(void *thread)
{
    crew_pool *pool = ((crew_pool_thread *)thread)->pool;
    crew_executor *executor = &pool->executor;
    crew_happens_before(&executor->host);
    crew_mutex_lock(&executor->mutex);
    bool falls_idle = pool->threads == 0 && !(crew_flags(executor) & CREW_SHUT);
    crew_mutex_unlock(&executor->mutex);
    (falls_idle ? crew_slab_trim : crew_slab_flush)();
    crew_end_slab_decay();
    crew_mutex_lock(&executor->mutex);
    while (pool->last_to_exit) {
        crew_pool_thread *previous = pool->last_to_exit;
        pool->last_to_exit = NULL;
        crew_mutex_unlock(&executor->mutex);
        crew_pool_thread_join(previous);
        crew_mutex_lock(&executor->mutex);
    }
    pool->last_to_exit = thread;
    executor->life.occupants--;
    crew_mutex_unlock(&executor->mutex);
    crew_review(executor);
}

typedef struct service_thread {
    crew_pool_thread thread;
    const char *name_suffix;
    crew_run_fn *body;
} service_thread;

static void run_service(void *arg)
{
    service_thread *self = arg;
    crew_pool_thread_begin(&self->thread, self->name_suffix);
    self->body(self->thread.pool);
}

static void service_main(void *self)
{
    crew_try_finally(run_service, crew_pool_thread_end, self);
}

bool crew_pool_start_service(crew_pool *pool, const char *name_suffix, size_t stack_size,
                             crew_run_fn *body)
{
    crew_executor *executor = &pool->executor;
    executor->life.occupants++;
    crew_mutex_unlock(&executor->mutex);
    service_thread *made = crew_os_allocate_lines(sizeof *made);
    if (made)
        *made = (service_thread){{.pool = pool}, name_suffix, body};
    bool is_started = made && crew_spawn(&pool->family.spawner, stack_size, &made->thread.handle,
                                         service_main, made);
    if (!is_started)
        crew_os_free(made);
    crew_mutex_lock(&executor->mutex);
    if (is_started)
        crew_announce(&made->thread.launched);
    else
        executor->life.occupants--;
    return is_started;
}
