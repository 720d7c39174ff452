/* Runs a program and records what happens. One that does not finish stalls the virtual clock. */
#include "property/program.h"

#include "support/kinds.h"

#include <crew/bulk.h>
#include <crew/continuation.h>

#include <stdlib.h>
#include <string.h>

enum { LINK_FRAME = 1024 };

static const program *running;
static record *records;
static crew_executor *executors[MAX_EXECUTORS];
static crew_future *futures[MAX_JOBS];

static atomic_uint events;
static atomic_uint threads_inside[MAX_EXECUTORS];
static latch scripts_finished;
static atomic_uint unreleased_captures;
static crew_future *never; /* a promise's */

/* Every program has new threads, so these start afresh. */
static _Thread_local struct {
    int job;      /* the innermost on this thread's stack */
    void *script; /* the innermost that this thread is performing */
    unsigned jobs_inside[MAX_EXECUTORS];
    unsigned last_return;
    void *stack_end;
} here = {.job = NONE};

static moment this_moment(void)
{
    return (moment){.time = elapsed(), .event = ++events};
}

/* ---- Running a job ---- */

static void perform(void *performed);

/* A thread counts once in an executor, however many of its jobs it has on its stack. */
static void enter(int index)
{
    record *self = &records[index];
    for (int at = running->jobs[index].executor; at != NONE; at = running->executors[at].parent)
        if (here.jobs_inside[at]++ == 0)
            self->inside[at] = ++threads_inside[at];
    self->started = this_moment();
    self->previous_return = here.last_return;
    self->helper = here.job;
    here.job = index;
    self->runs++;
}

static void leave(int index)
{
    record *self = &records[index];
    here.job = self->helper;
    for (int at = running->jobs[index].executor; at != NONE; at = running->executors[at].parent)
        if (--here.jobs_inside[at] == 0)
            threads_inside[at]--;
    self->returned = this_moment();
    here.last_return = self->returned.event;
    count_up(&self->returns);
}

/* Checked on the spot, since an overflow would leave nothing to check afterwards. */
static void expect_room_on_the_stack(int index)
{
    if (!here.stack_end)
        here.stack_end = stack_end();
    size_t room = (size_t)((char *)__builtin_frame_address(0) - (char *)here.stack_end);
    if (room < (SANITIZED ? STACK_SIZE / 4 : STACK_SIZE))
        fail_at(HERE, "job %d starts with only %zu bytes of stack", index, room);
}

static __attribute__((noinline)) void wait_for_link(int index)
{
    volatile char frame[LINK_FRAME];
    frame[0] = frame[LINK_FRAME - 1] = 1;
    expect_ok(crew_future_wait(futures[index], CREW_FOREVER, NULL));
    expect(records[index].ends == (unsigned)frame[0]);
}

static void expect_own_capture(const job *self)
{
    bool captures = running->executors[running->executors[self->executor].pool].captures;
    expect(crew_captured() == (captures ? &running->scripts[self->script] : NULL));
}

static void run_job(void *arg)
{
    int index = (int)(intptr_t)arg;
    const job *self = &running->jobs[index];
    expect_own_capture(self);
    expect_room_on_the_stack(index);
    enter(index);
    if (self->kind == LONG)
        advance(self->duration);
    else if (self->kind == BLOCKING)
        await_count(&records[self->earlier].returns, 1);
    else if (self->kind == LINK)
        wait_for_link(self->earlier);
    else if (self->kind == PARENT)
        perform((void *)&running->scripts[self->body]);
    leave(index);
}

static int run_flaky_job(void *arg)
{
    record *self = &records[(intptr_t)arg];
    if (self->failures < running->jobs[(intptr_t)arg].failures) {
        self->failed_at[self->failures++] = elapsed();
        return 1;
    }
    run_job(arg);
    return 0;
}

static void end_job(void *arg, const crew_outcome *outcome)
{
    expect_own_capture(&running->jobs[(intptr_t)arg]);
    record *self = &records[(intptr_t)arg];
    self->ending = outcome->ending;
    self->ends++;
}

/* ---- Performing a script ---- */

static crew_task task_of(int index, crew_group *group)
{
    return (crew_task){.run = run_job,
                       .done = end_job,
                       .arg = (void *)(intptr_t)index,
                       .priority = running->jobs[index].priority,
                       .group = group};
}

/* A future that is ready when this one is. The caller releases it. */
static crew_future *wrap_in_joins(crew_future *future)
{
    crew_future *any, *all;
    expect_ok(crew_future_any(FUTURES(never, future), &any));
    expect_ok(crew_future_all(FUTURES(any, future, any), &all));
    crew_future_release(any);
    return all;
}

static void submit_continuation(int index, crew_task task)
{
    const job *self = &running->jobs[index];
    crew_future *previous = futures[self->follows];
    crew_future *joined = self->follows_through_join ? wrap_in_joins(previous) : NULL;
    task.needs_success = joined;
    if (self->failures) {
        task.run = NULL;
        task.call = run_flaky_job;
        task.retries = self->failures;
        task.backoff = 3 * MS;
    }
    expect_ok(crew_future_then(joined ? joined : previous, executors[self->executor], &task,
                               &futures[index]));
    crew_future_release(joined);
}

static void submit_job(int index, crew_group *group)
{
    const job *self = &running->jobs[index];
    crew_executor *executor = executors[self->executor];
    crew_task task = task_of(index, group);
    records[index].offered = this_moment();
    if (self->posted)
        expect_ok(crew_post(executor, task.run, task.arg));
    else if (self->follows == NONE)
        expect_ok(crew_submit(executor, &task, &futures[index]));
    else
        submit_continuation(index, task);
    if (!self->failures) /* or it is not known from when it is queued */
        records[index].accepted = this_moment();
}

static bool count_result(void *results, size_t index, const crew_outcome *outcome)
{
    (void)index, (void)outcome;
    ++*(size_t *)results;
    return true;
}

static void submit_together(const step *next, crew_group *group)
{
    crew_executor *executor = executors[running->jobs[next->first].executor];
    size_t count = (size_t)next->count, results = 0;
    crew_task *tasks = calloc(count, sizeof *tasks);
    expect(tasks);
    for (int i = 0; i < next->count; i++) {
        tasks[i] = task_of(next->first + i, group);
        records[next->first + i].offered = this_moment();
    }
    if (next->submit == BATCH) {
        expect_ok(crew_submit_batch(executor, tasks, count, &futures[next->first], NULL));
        for (int i = 0; i < next->count; i++)
            records[next->first + i].accepted = this_moment();
    } else if (next->submit == INVOKE_ALL) {
        expect_ok(crew_invoke_all(executor, tasks, count, next->timeout, NULL));
    } else if (next->submit == INVOKE_EACH) {
        expect_ok(crew_invoke_each(executor, tasks, count, next->timeout, count_result, &results));
        expect(results == count);
    } else {
        size_t winner;
        expect_ok(crew_invoke_any(executor, tasks, count, next->timeout, &winner, NULL));
        expect(records[next->first + (int)winner].ending == CREW_TASK_SUCCEEDED);
    }
    free(tasks);
}

static void expect_over(int first, int last)
{
    for (int i = first; i <= last; i++) {
        const job *self = &running->jobs[i];
        bool over = self->optional ? records[i].runs == records[i].returns
                                   : records[i].returns && (self->posted || records[i].ends);
        if (!over)
            fail_at(HERE, "a wait returned before job %d had ended", i);
    }
}

static void wait_through_join(const step *next, crew_group *group)
{
    crew_future *joined;
    if (group)
        expect_ok(crew_group_future(group, &joined));
    else
        joined = wrap_in_joins(futures[next->first + next->count - 1]);
    outcome_of(joined);
    crew_future_release(joined);
}

static void expect_deadline_kept(const step *next, crew_duration deadline)
{
    for (int i = next->first; i < next->first + next->count; i++)
        if (records[i].runs ? records[i].started.time > deadline + MS : elapsed() < deadline - MS)
            fail_at(HERE, "job %d did not keep to its group's deadline", i);
}

static void take_step(const step *next)
{
    int last = next->first + next->count - 1;
    crew_group *group = next->wait == FOR_GROUP ? create_group_with(next->scope) : NULL;
    crew_duration deadline = elapsed() + next->scope.time_limit;
    if (next->pause)
        advance(next->pause);
    if (next->submit == ONE_BY_ONE)
        for (int i = next->first; i <= last; i++)
            submit_job(i, group);
    else
        submit_together(next, group);

    if (next->waits_through_join && (next->wait == FOR_FUTURE || group))
        wait_through_join(next, group);
    else if (next->wait == FOR_FUTURE)
        expect_ok(crew_future_wait(futures[last], CREW_FOREVER, NULL));
    else if (next->wait == FOR_GROUP)
        expect_ok(crew_group_wait(group, CREW_FOREVER, NULL));
    else if (next->wait == FOR_IDLE)
        expect_ok(crew_wait_idle(executors[running->jobs[last].executor], CREW_FOREVER));
    crew_group_release(group);
    if (next->scope.time_limit)
        expect_deadline_kept(next, deadline);
    if (next->wait != NO_WAIT || next->submit >= INVOKE_ALL)
        expect_over(next->wait == FOR_FUTURE ? last : next->first, last);
}

static void perform(void *performed)
{
    const script *self = performed;
    void *outer = here.script;
    here.script = performed;
    for (int i = 0; i < self->step_count; i++)
        take_step(&self->steps[i]);
    here.script = outer;
    count_up(&scripts_finished);
}

/* ---- The whole program ---- */

static void *capture_script(void *context)
{
    (void)context;
    unreleased_captures++;
    return here.script;
}

static void release_script(void *context, void *captured)
{
    (void)context;
    expect(captured && unreleased_captures-- > 0);
}

static crew_executor *create(const executor_plan *plan)
{
    if (plan->parent != NONE)
        return create_lane(executors[plan->parent], plan->limit);
    crew_config config = sized(plan->limit, plan->limit, plan->capacity);
    config.stack_size = STACK_SIZE;
    config.parallelism = plan->parallelism;
    if (plan->captures)
        config.hooks = (crew_hooks){.capture = capture_script, .release = release_script};
    return create_pool(config);
}

void interpret(const program *given, record *results)
{
    thread *outsiders[MAX_OUTSIDERS];
    crew_promise *promise;
    expect_ok(crew_promise_create(&promise, &never));
    running = given;
    records = results;
    memset(records, 0, (size_t)given->job_count * sizeof *records);
    events = scripts_finished = 0;
    for (int i = 0; i < given->executor_count; i++)
        executors[i] = create(&given->executors[i]);
    for (int i = 0; i < given->outsider_count; i++)
        outsiders[i] = spawn(perform, (void *)&given->scripts[i]);

    /* Once the scripts are over nothing uses a handle, but jobs and whole chains may remain. */
    await_count(&scripts_finished, (uint32_t)given->script_count);
    join_all(outsiders, (size_t)given->outsider_count);
    if (given->drains_first) {
        expect_ok(crew_wait_all_idle(executors, (size_t)given->executor_count, CREW_FOREVER));
        expect_over(0, given->job_count - 1);
    }
    for (int i = 0; i < given->executor_count; i++) {
        int next = given->destroy_order[i];
        expect_ok((given->executors[next].is_destroyed_later ? crew_destroy_later
                                                             : crew_destroy)(executors[next]));
    }
    eventually(live_threads() == 0);
    expect_range(unreleased_captures, 0, 0);
    crew_promise_complete(promise, 0, NULL);
    crew_future_release(never);
    for (int i = 0; i < given->job_count; i++) {
        crew_future_release(futures[i]);
        futures[i] = NULL;
    }
}
