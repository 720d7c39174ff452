#include <crew/loop.h>

#include "os/deadline.h"
#include "os/sized.h"
#include "pool/census.h"
#include "pool/coverage.h"
#include "pool/lifecycle.h"
#include "pool/runner.h"

typedef struct loop_executor {
    crew_engine engine; /* its one occupant is the thread that is draining it */
    crew_estate estate;
    crew_os_bell bell;

    /* Under the mutex. */
    bool rung; /* the bell stands in for a runner that has been summoned */
    unsigned sleepers;
    crew_word activity;
} loop_executor;

typedef struct loop_session {
    crew_runner runner;
    loop_executor *loop;
    crew_duration until; /* for a virtual clock */
} loop_session;

static bool has_virtual_clock(const loop_executor *loop)
{
    return !loop->estate.ticker.spawner;
}

static void set_bell(loop_executor *loop, bool rung)
{
    if (rung != loop->rung)
        (rung ? crew_os_bell_ring : crew_os_bell_hush)(&loop->bell);
    loop->rung = rung;
    crew_set_reserve(&loop->engine, !rung);
    if (loop->sleepers > 0)
        crew_announce(&loop->activity);
    if (loop->engine.destroying)
        crew_announce(&loop->engine.changes);
}

static void summon_loop(crew_engine *engine)
{
    crew_mutex_lock(&engine->mutex);
    if (crew_load(&engine->coverage, seq_cst) == 0)
        set_bell((loop_executor *)engine, true);
    crew_mutex_unlock(&engine->mutex);
}

static void adapt_loop(crew_engine *engine)
{
    loop_executor *loop = (loop_executor *)engine;
    set_bell(loop, loop->rung && !engine->finishing && !(crew_flags(engine) & CREW_GATE_SHUT));
}

static void end_loop_session(void *arg)
{
    loop_session *session = arg;
    crew_engine *engine = &session->loop->engine;
    crew_runner_close(&session->runner);
    if (crew_runner_is_forked(&session->runner))
        return;
    crew_mutex_lock(&engine->mutex);
    engine->occupants = 0;
    set_bell(session->loop, false);
    crew_mutex_unlock(&engine->mutex);
    crew_cover(engine);
    if (crew_flags(engine) & CREW_WATCHED)
        crew_review(engine);
    crew_engine_release(engine);
}

/* Needs the mutex and an unoccupied loop. Unlocks the mutex. */
static void hold_loop_session(loop_executor *loop, crew_run_fn *body, crew_duration until)
{
    crew_engine *engine = &loop->engine;
    engine->occupants = 1;
    crew_mutex_unlock(&engine->mutex);
    crew_engine_retain(engine);
    loop_session session;
    session.loop = loop;
    session.until = until;
    crew_runner_open(&session.runner, engine, crew_first_home(engine), false);
    crew_os_guard(body, end_loop_session, &session);
    end_loop_session(&session);
}

static void run_waiting_slots(void *arg)
{
    loop_session *session = arg;
    size_t slots = crew_count_slots(&session->loop->engine);
    while (slots-- > 0 && crew_runner_step(&session->runner)) {
    }
}

static void run_through_deadlines(void *arg)
{
    loop_session *session = arg;
    crew_ticker *ticker = &session->loop->estate.ticker;
    for (;;) {
        crew_duration next = crew_ticker_fire_due(ticker, crew_ticker_now(ticker));
        if (crew_runner_step(&session->runner)) {
            crew_runner_drain(&session->runner);
            continue;
        }
        crew_store(&ticker->virtual_now, crew_min(next, session->until), relaxed);
        if (next > session->until)
            return;
    }
}

static bool assist_loop(crew_engine *engine)
{
    loop_executor *loop = (loop_executor *)engine;
    if (!engine->destroying || engine->occupants > 0)
        return false;
    /* Any timer that destroy has left on a virtual clock is due, or is waiting for memory. */
    crew_duration next =
        has_virtual_clock(loop) ? crew_ticker_next_check(&loop->estate.ticker) : CREW_FOREVER;
    if (next != CREW_FOREVER)
        hold_loop_session(loop, run_through_deadlines,
                          crew_max(next, crew_ticker_now(&loop->estate.ticker)));
    else if (crew_sees_work(engine))
        hold_loop_session(loop, run_waiting_slots, 0);
    else
        return false;
    crew_mutex_lock(&engine->mutex);
    return true;
}

static void close_loop_bell(crew_engine *engine)
{
    crew_os_bell_close(&((loop_executor *)engine)->bell);
}

static const crew_kind loop_kind = {
    .summon = summon_loop,
    .assist = assist_loop,
    .adapt = adapt_loop,
    .join = close_loop_bell,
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
    crew_os_bell bell;
    if (!crew_os_bell_open(&bell))
        return CREW_SYSTEM_ERROR;
    crew_engine *engine =
        crew_engine_create(&(crew_blueprint){&loop_kind, sizeof(loop_executor), 1, 1, ours.name});
    if (!engine) {
        crew_os_bell_close(&bell);
        return CREW_NO_MEMORY;
    }
    loop_executor *made = (loop_executor *)engine;
    made->bell = bell;
    crew_engine_settle_in(engine, &made->estate, &(crew_config){.hooks = ours.hooks});
    if (ours.virtual_clock)
        crew_ticker_init(&made->estate.ticker, NULL);
    *loop = &engine->handle;
    return CREW_OK;
}

crew_status crew_loop_descriptor(crew_executor *loop, int *descriptor)
{
    crew_status status =
        descriptor ? crew_check_kind(loop, CREW_MAY_INSPECT, &loop_kind) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_mutex_lock(&loop->engine->mutex);
    bool is_closed = loop->engine->destroying && loop->engine->finishing;
    crew_mutex_unlock(&loop->engine->mutex);
    *descriptor = is_closed ? -1 : ((loop_executor *)loop->engine)->bell.descriptor;
    return is_closed ? CREW_SHUT_DOWN : CREW_OK;
}

crew_status crew_loop_now(crew_executor *loop, crew_duration *now)
{
    crew_status status = now ? crew_check_kind(loop, CREW_MAY_INSPECT, &loop_kind) : CREW_INVALID;
    if (status == CREW_OK)
        *now = crew_ticker_now(loop->engine->agenda.ticker);
    return status;
}

static crew_status check_loop_driver(const crew_executor *loop)
{
    crew_status status = crew_check_kind(loop, CREW_MAY_CONFIGURE, &loop_kind);
    if (status == CREW_OK && crew_depth_inside(&loop->engine->host) > 0)
        return CREW_DEADLOCK;
    return status;
}

/* Locks the mutex, and keeps it if it returns CREW_OK. */
static crew_status await_loop_session(loop_executor *loop, bool needs_bell, crew_duration deadline)
{
    crew_engine *engine = &loop->engine;
    crew_mutex_lock(&engine->mutex);
    for (bool in_time = deadline != 0; engine->state != CREW_TERMINATED;) {
        if (!engine->finishing && engine->occupants == 0 &&
            (!needs_bell || loop->rung || crew_sees_work(engine)))
            return CREW_OK;
        if (!in_time)
            break;
        loop->sleepers++;
        in_time = crew_mutex_await(&engine->mutex, &loop->activity, deadline);
        loop->sleepers--;
    }
    crew_status status = engine->state == CREW_TERMINATED ? CREW_SHUT_DOWN : CREW_TIMEOUT;
    crew_mutex_unlock(&engine->mutex);
    return status;
}

crew_status crew_loop_run(crew_executor *loop, crew_duration timeout_ns)
{
    crew_status status = check_loop_driver(loop);
    if (status != CREW_OK)
        return status;
    loop_executor *ours = (loop_executor *)loop->engine;
    if (has_virtual_clock(ours))
        crew_ticker_fire_due(&ours->estate.ticker, crew_ticker_now(&ours->estate.ticker));
    crew_duration deadline = crew_deadline(timeout_ns);
    /* The tasks that the bell rang for may all have been cancelled. */
    while ((status = await_loop_session(ours, true, deadline)) == CREW_OK) {
        bool has_tasks = crew_take_census(loop->engine).queued > 0;
        hold_loop_session(ours, run_waiting_slots, 0);
        if (has_tasks)
            break;
    }
    return status;
}

crew_status crew_loop_advance(crew_executor *loop, crew_duration duration_ns)
{
    crew_status status = check_loop_driver(loop);
    if (status != CREW_OK)
        return status;
    loop_executor *ours = (loop_executor *)loop->engine;
    if (!has_virtual_clock(ours))
        return CREW_UNSUPPORTED;
    status = await_loop_session(ours, false, CREW_FOREVER);
    if (status == CREW_OK) {
        crew_duration until = crew_after(crew_ticker_now(&ours->estate.ticker), duration_ns);
        until = crew_min(until, CREW_FOREVER - 1); /* timers set for never must not fire */
        hold_loop_session(ours, run_through_deadlines, until);
    }
    return status;
}
