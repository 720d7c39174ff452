#include <crew/loop.h>

#include "executor/create.h"
#include "executor/review.h"
#include "executor/runner.h"
#include "os/deadline.h"
#include "os/sized.h"

typedef struct loop_executor {
    crew_executor executor; /* its one occupant is the thread that is draining it */
    crew_family family;
    crew_os_notifier notifier;

    /* Under the mutex. */
    bool is_notified; /* the notifier is set, and stands for a runner that has been woken */
    uint64_t driver;  /* the last thread to have drained it, or at first its creator */
    unsigned sleepers;
    crew_word changes;
} loop_executor;

/* One thread's time in the loop. */
typedef struct loop_pass {
    crew_runner runner;
    loop_executor *loop;
    crew_duration until; /* for a virtual clock */
    crew_run_fn *body;   /* for call_as_driver */
    void *arg;
} loop_pass;

static bool has_virtual_clock(const loop_executor *loop)
{
    return !loop->family.timers.spawner;
}

static void set_notified(loop_executor *loop, bool is_notified)
{
    if (is_notified != loop->is_notified)
        (is_notified ? crew_os_notifier_set : crew_os_notifier_clear)(&loop->notifier);
    loop->is_notified = is_notified;
    crew_set_wakeable(&loop->executor, !is_notified);
    if (loop->sleepers > 0)
        crew_announce(&loop->changes);
    if (crew_flags(&loop->executor) & CREW_DESTROYING)
        crew_signal_waiters(&loop->executor);
}

static void wake_loop(crew_executor *executor)
{
    crew_mutex_lock(&executor->mutex);
    if (crew_needs_runner(executor))
        set_notified((loop_executor *)executor, true);
    crew_mutex_unlock(&executor->mutex);
}

static void follow_loop_state(crew_executor *executor)
{
    loop_executor *loop = (loop_executor *)executor;
    set_notified(loop, loop->is_notified &&
                           !(crew_flags(executor) & (CREW_FINISHING | CREW_HOLDS_TASKS)));
}

static void end_pass(void *arg)
{
    loop_pass *pass = arg;
    crew_executor *executor = &pass->loop->executor;
    crew_shrink_shards(executor);
    crew_mutex_lock(&executor->mutex);
    crew_happens_before(&executor->life.occupants);
    executor->life.occupants = 0;
    crew_runner_sign_off(&pass->runner);
    set_notified(pass->loop, false);
    crew_mutex_unlock(&executor->mutex);
    crew_wake_if_needed(executor);
    crew_call_and_release(crew_review_if_watched, executor);
}

/* Calls body(pass) as the loop's runner. Needs the mutex and an unoccupied loop, and unlocks it. */
static void make_pass(loop_executor *loop, crew_run_fn *body, loop_pass *pass)
{
    crew_executor *executor = &loop->executor;
    executor->life.occupants = 1;
    crew_happens_after(&executor->life.occupants);
    loop->driver = crew_os_thread_id();
    crew_mutex_unlock(&executor->mutex);
    crew_retain(executor);
    pass->loop = loop;
    crew_runner_open(&pass->runner, executor, 0, false);
    crew_runner_serve(&pass->runner, body, end_pass, pass);
}

static void call_as_driver(void *arg)
{
    loop_pass *pass = arg;
    if (has_virtual_clock(pass->loop))
        crew_timers_fire_due(&pass->loop->family.timers);
    pass->body(pass->arg);
}

/* Needs the mutex. */
static bool is_free_for_driver(const loop_executor *loop)
{
    return loop->driver == crew_os_thread_id() && loop->executor.life.occupants == 0;
}

static void run_if_driver(crew_executor *executor, crew_run_fn *body, void *arg)
{
    loop_executor *loop = (loop_executor *)executor;
    crew_mutex_lock(&executor->mutex);
    if (is_free_for_driver(loop))
        make_pass(loop, call_as_driver, &(loop_pass){.body = body, .arg = arg});
    else
        crew_mutex_unlock(&executor->mutex);
}

static void move_clock_on(void *arg)
{
    loop_pass *pass = arg;
    crew_timers *timers = &pass->loop->family.timers;
    crew_store(&timers->virtual_now, crew_max(pass->until, crew_timers_now(timers)), relaxed);
    crew_timers_fire_due(timers);
}

static bool skip_time(crew_executor *executor)
{
    loop_executor *loop = (loop_executor *)executor;
    crew_mutex_lock(&executor->mutex);
    crew_duration next = crew_timers_next_check(&loop->family.timers);
    bool skips = has_virtual_clock(loop) && next != CREW_FOREVER && is_free_for_driver(loop) &&
                 !(crew_flags(executor) & CREW_PAUSED);
    if (skips)
        make_pass(loop, move_clock_on, &(loop_pass){.until = next});
    else
        crew_mutex_unlock(&executor->mutex);
    return skips;
}

static void run_waiting_tasks(void *arg)
{
    loop_pass *pass = arg;
    size_t slots = crew_count_slots(&pass->loop->executor);
    while (slots-- > 0 && crew_runner_step(&pass->runner)) {
    }
}

static void run_through_deadlines(void *arg)
{
    loop_pass *pass = arg;
    crew_timers *timers = &pass->loop->family.timers;
    for (;;) {
        crew_duration next = crew_timers_fire_due(timers);
        if (crew_runner_step(&pass->runner)) {
            crew_runner_drain(&pass->runner);
            continue;
        }
        crew_store(&timers->virtual_now, crew_min(next, pass->until), relaxed);
        if (next > pass->until)
            return;
    }
}

/* On a virtual clock, nobody else will move the time on for a retry or a lane's rate. */
static bool assist_loop(crew_executor *executor, crew_wait *wait)
{
    (void)wait;
    loop_executor *loop = (loop_executor *)executor;
    crew_timers *timers = &loop->family.timers;
    crew_mutex_lock(&executor->mutex);
    bool may_run = (crew_flags(executor) & CREW_DESTROYING) && executor->life.occupants == 0;
    crew_duration next = has_virtual_clock(loop) ? crew_timers_next_check(timers) : CREW_FOREVER;
    if (may_run && next <= crew_timers_now(timers)) {
        make_pass(loop, run_through_deadlines, &(loop_pass){.until = crew_timers_now(timers)});
    } else if (may_run && crew_sees_work(executor)) {
        make_pass(loop, run_waiting_tasks, &(loop_pass){0});
    } else if (may_run && next != CREW_FOREVER && !crew_is_idle(executor)) {
        make_pass(loop, run_through_deadlines, &(loop_pass){.until = next});
    } else {
        crew_mutex_unlock(&executor->mutex);
        return false;
    }
    return true;
}

static void close_notifier(crew_executor *executor)
{
    crew_os_notifier_close(&((loop_executor *)executor)->notifier);
}

static const crew_kind loop_kind = {
    .waits_to_be_driven = true,
    .wake = wake_loop,
    .assist = assist_loop,
    .run_if_driver = run_if_driver,
    .skip_time = skip_time,
    .on_state_change = follow_loop_state,
    .join = close_notifier,
};

crew_status crew_loop_create_sized(const crew_loop_config *config, size_t size,
                                   crew_executor **loop)
{
    if (!loop)
        return CREW_INVALID;
    *loop = NULL;
    crew_loop_config ours = {0};
    if (config && !crew_import_sized(&ours, sizeof ours, config, size))
        return CREW_INVALID;
    crew_os_notifier notifier = {0};
    if (!crew_os_notifier_open(&notifier))
        return CREW_SYSTEM_ERROR;
    *loop = crew_executor_create(&loop_kind, sizeof(loop_executor), ours.name, 1, 0);
    if (!*loop) {
        crew_os_notifier_close(&notifier);
        return CREW_NO_MEMORY;
    }
    loop_executor *made = (loop_executor *)*loop;
    made->notifier = notifier;
    made->driver = crew_os_thread_id();
    crew_found_family(*loop, &made->family, &(crew_config){.hooks = ours.hooks});
    if (ours.virtual_clock)
        made->family.timers.spawner = NULL;
    return CREW_OK;
}

/* Leaves *notifier alone if it fails. */
static crew_status copy_notifier(crew_executor *loop, bool wants_handle, crew_os_notifier *notifier)
{
    crew_status status = crew_resolve_kind(loop, CREW_MAY_INSPECT, &loop_kind, &loop);
    if (status != CREW_OK)
        return status;
    const crew_os_notifier *own = &((loop_executor *)loop)->notifier;
    if (wants_handle != (own->handle != NULL))
        return CREW_UNSUPPORTED;
    const uint32_t closed = CREW_DESTROYING | CREW_FINISHING;
    if ((crew_flags(loop) & closed) == closed)
        return CREW_SHUT_DOWN;
    *notifier = *own;
    return CREW_OK;
}

crew_status crew_loop_descriptor(crew_executor *loop, int *descriptor)
{
    if (!descriptor)
        return CREW_INVALID;
    crew_os_notifier notifier = {.descriptor = -1};
    crew_status status = copy_notifier(loop, false, &notifier);
    *descriptor = notifier.descriptor;
    return status;
}

crew_status crew_loop_handle(crew_executor *loop, void **handle)
{
    if (!handle)
        return CREW_INVALID;
    crew_os_notifier notifier = {0};
    crew_status status = copy_notifier(loop, true, &notifier);
    *handle = notifier.handle;
    return status;
}

crew_status crew_loop_now(crew_executor *loop, crew_duration *now)
{
    crew_status status =
        now ? crew_resolve_kind(loop, CREW_MAY_INSPECT, &loop_kind, &loop) : CREW_INVALID;
    if (status == CREW_OK)
        *now = crew_timers_now(crew_timers_of(&loop->host));
    return status;
}

static crew_status resolve_for_driving(crew_executor *given, loop_executor **loop)
{
    crew_status status = crew_resolve_kind(given, CREW_MAY_CONFIGURE, &loop_kind, &given);
    if (status != CREW_OK)
        return status;
    *loop = (loop_executor *)given;
    return crew_is_inside(&given->host) ? CREW_DEADLOCK : CREW_OK;
}

/* Locks the mutex, and keeps it if it returns CREW_OK. */
static crew_status await_pass(loop_executor *loop, bool needs_work, crew_duration deadline)
{
    crew_executor *executor = &loop->executor;
    crew_mutex_lock(&executor->mutex);
    for (bool in_time = deadline != 0; executor->life.state != CREW_TERMINATED;) {
        if (!(crew_flags(executor) & CREW_FINISHING) && executor->life.occupants == 0 &&
            (!needs_work || loop->is_notified || crew_sees_work(executor)))
            return CREW_OK;
        if (!in_time)
            break;
        loop->sleepers++;
        in_time = crew_mutex_await(&executor->mutex, &loop->changes, deadline);
        loop->sleepers--;
    }
    crew_status status = executor->life.state == CREW_TERMINATED ? CREW_SHUT_DOWN : CREW_TIMEOUT;
    crew_mutex_unlock(&executor->mutex);
    return status;
}

crew_status crew_loop_run(crew_executor *loop, crew_duration timeout_ns)
{
    loop_executor *ours = NULL;
    crew_status status = resolve_for_driving(loop, &ours);
    if (status != CREW_OK)
        return status;
    if (has_virtual_clock(ours))
        crew_timers_fire_due(&ours->family.timers);
    crew_duration deadline = crew_deadline(timeout_ns);
    /* The tasks that the notifier was set for may all have been cancelled. */
    while ((status = await_pass(ours, true, deadline)) == CREW_OK) {
        bool has_tasks = crew_take_snapshot(&ours->executor).queued > 0;
        make_pass(ours, run_waiting_tasks, &(loop_pass){0});
        if (has_tasks)
            break;
    }
    return status;
}

crew_status crew_loop_advance(crew_executor *loop, crew_duration duration_ns)
{
    loop_executor *ours = NULL;
    crew_status status = resolve_for_driving(loop, &ours);
    if (status != CREW_OK)
        return status;
    if (!has_virtual_clock(ours))
        return CREW_UNSUPPORTED;
    status = await_pass(ours, false, CREW_FOREVER);
    if (status == CREW_OK) {
        crew_duration until = crew_after(crew_timers_now(&ours->family.timers), duration_ns);
        until = crew_min(until, CREW_FOREVER - 1); /* timers set for never must not fire */
        make_pass(ours, run_through_deadlines, &(loop_pass){.until = until});
    }
    return status;
}
