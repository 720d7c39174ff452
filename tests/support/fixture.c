#include "support/fixture.h"

#include "support/seam.h"

crew_executor *pool;
gate busy;

static crew_future *kept[4096];
static atomic_size_t kept_count;

crew_config sized(unsigned core, unsigned max, size_t capacity)
{
    crew_config config = crew_fixed(max);
    config.core_threads = core;
    config.queue_capacity = capacity;
    return config;
}

crew_executor *create_pool(crew_config config)
{
    crew_executor *created;
    expect_ok(crew_create(&config, &created));
    return created;
}

void open_pool(crew_config config)
{
    pool = create_pool(config);
}

void open_busy_pool(size_t capacity, crew_overflow overflow)
{
    crew_config config = sized(1, 1, capacity);
    config.overflow = overflow;
    open_pool(config);
    occupy(pool, 1);
}

void close_pool(void)
{
    open_gate(&busy);
    expect_ok(crew_destroy(pool));
    pool = NULL;
    busy = (gate){0};
}

void occupy(crew_executor *executor, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        uint32_t arrived = busy.arrived;
        expect_ok(crew_post(executor, wait_at, &busy));
        await_count(&busy.arrived, arrived + 1);
    }
}

void drain(void)
{
    open_gate(&busy);
    expect_ok(crew_wait_idle(pool, CREW_FOREVER));
    busy = (gate){0};
}

crew_stats stats_of(crew_executor *executor)
{
    crew_stats stats;
    expect_ok(crew_get_stats(executor, &stats));
    return stats;
}

crew_config config_of(crew_executor *executor)
{
    crew_config config;
    expect_ok(crew_get_config(executor, &config));
    return config;
}

void do_nothing(void *arg)
{
    (void)arg;
}

int succeed(void *arg)
{
    (void)arg;
    return 0;
}

void wait_in_done(void *barrier, const crew_outcome *outcome)
{
    (void)outcome;
    wait_at(barrier);
}

void *capture_the_context(void *context)
{
    return context;
}

void exit_in_done(void *arg, const crew_outcome *outcome)
{
    (void)arg, (void)outcome;
    end_thread(NULL);
}

crew_future *keep(crew_future *future)
{
    size_t slot = kept_count++;
    expect(future && slot < COUNT_OF(kept));
    return kept[slot] = future;
}

void release_kept_futures(void)
{
    while (kept_count > 0)
        crew_future_release(kept[--kept_count]);
}

crew_future *start(crew_executor *executor, const crew_task *task)
{
    crew_future *future;
    expect_ok(crew_submit(executor, task, &future));
    return keep(future);
}

crew_future *then(crew_future *future, const crew_task *task)
{
    crew_future *next;
    expect_ok(crew_future_then(future, pool, task, &next));
    return keep(next);
}

crew_outcome outcome_of(crew_future *future)
{
    crew_outcome outcome;
    expect_ok(crew_future_wait(future, CREW_FOREVER, &outcome));
    return outcome;
}

bool is_ready(crew_future *future)
{
    crew_status status = crew_future_wait(future, 0, NULL);
    expect(status == CREW_OK || status == CREW_TIMEOUT);
    return status == CREW_OK;
}

crew_schedule schedule_of(crew_future *future)
{
    crew_schedule schedule;
    expect_ok(crew_future_get_schedule(future, &schedule));
    return schedule;
}

void run_on(crew_executor *executor, crew_run_fn *body, void *arg)
{
    expect_ending(start(executor, TASK(.run = body, .arg = arg)), CREW_TASK_SUCCEEDED);
}

crew_group *create_group(void)
{
    crew_group *group;
    expect_ok(crew_group_create(&group));
    return group;
}

crew_group *create_group_with(crew_group_config config)
{
    crew_group *group;
    expect_ok(crew_group_create_with(&config, &group));
    return group;
}

crew_future *all_of(crew_future *const *futures, size_t count)
{
    crew_future *all;
    expect_ok(crew_future_all(futures, count, &all));
    return keep(all);
}

crew_future *any_of(crew_future *const *futures, size_t count)
{
    crew_future *any;
    expect_ok(crew_future_any(futures, count, &any));
    return keep(any);
}

crew_future *future_of_group(crew_group *group)
{
    crew_future *future;
    expect_ok(crew_group_future(group, &future));
    return keep(future);
}

crew_future *future_of_new_promise(crew_promise **promise)
{
    crew_future *future;
    expect_ok(crew_promise_create(promise, &future));
    return keep(future);
}

void cancel_future(void *future)
{
    crew_future_cancel(future);
}

void cancel_group(void *group)
{
    crew_group_cancel(group);
}

void expect_flat_memory_cancelling(crew_executor *executor, const crew_task *task)
{
    size_t before = live_bytes();
    for (int i = 0; i < 100000; i++) {
        crew_future *future;
        expect_ok(crew_submit(executor, task, &future));
        expect(crew_future_cancel(future));
        crew_future_release(future);
        expect_range(live_bytes(), 0, before + SMALL_CACHE);
    }
}

void expect_half_an_hour_of_quiet(void)
{
    advance(2 * CREW_MINUTE);
    uint64_t before = times_parked();
    advance(30 * CREW_MINUTE);
    assert_int_equal(times_parked() - before, 1); /* this thread */
}

static void submit_probe(void *arg)
{
    submitter *self = arg;
    self->status = crew_submit(self->executor, PROBE(&self->task), NULL);
    count_up(&self->returned);
}

void block_submitters(crew_executor *executor, submitter *submitters, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        submitters[i] = (submitter){.executor = executor};
        submitters[i].thread = spawn(submit_probe, &submitters[i]);
    }
    settle();
    for (size_t i = 0; i < count; i++)
        expect(!submitters[i].returned);
}

void join_submitters(submitter *submitters, size_t count, crew_status expected)
{
    for (size_t i = 0; i < count; i++) {
        join(submitters[i].thread);
        expect_status(submitters[i].status, expected);
    }
}
