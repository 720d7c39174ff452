#include "rules/common.h"

nest open_nest(crew_executor *parent, unsigned depth, unsigned limit)
{
    nest lanes = {.inner = parent, .depth = depth};
    expect(depth <= COUNT_OF(lanes.lanes));
    for (unsigned i = 0; i < depth; i++)
        lanes.inner = lanes.lanes[i] = create_lane(lanes.inner, limit);
    return lanes;
}

void close_nest(nest *lanes)
{
    while (lanes->depth > 0)
        expect_ok(crew_destroy(lanes->lanes[--lanes->depth]));
}

void post_many(crew_executor *executor, size_t count, crew_run_fn *run, void *arg)
{
    for (size_t i = 0; i < count; i++)
        expect_ok(crew_post(executor, run, arg));
}

void run_tiny_tasks(crew_executor *executor)
{
    post_many(executor, 10000, do_nothing, NULL);
    expect_ok(crew_wait_idle(executor, CREW_FOREVER));
}

void take_long(void *arg)
{
    (void)arg;
    advance(LONG_TASK);
}

void take_a_second(void *arg)
{
    (void)arg;
    advance(SECOND);
}

void sleep_for_an_hour(void *unused)
{
    (void)unused;
    expect_status(crew_sleep(CREW_HOUR), CREW_INTERRUPTED);
}

int run_on_the_spot(void *context, crew_run_fn *run, void *arg)
{
    (void)context;
    run(arg);
    return 0;
}

crew_future *then_on(crew_future *future, crew_executor *executor, const crew_task *task)
{
    crew_future *next;
    expect_ok(crew_future_then(future, executor, task, &next));
    return keep(next);
}

void wait_and_die(void *barrier)
{
    wait_at(barrier);
    end_thread(NULL);
}

void exit_in_thread_stop(void *stops, void *state)
{
    (void)state;
    count_up(stops);
    end_thread(NULL);
}

bool count_deadlock(crew_status status, latch *deadlocks)
{
    if (status == CREW_DEADLOCK)
        count_up(deadlocks);
    else
        expect_ok(status);
    return status == CREW_DEADLOCK;
}
