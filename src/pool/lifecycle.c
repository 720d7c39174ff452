#include "pool/lifecycle.h"

#include "os/deadline.h"
#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/census.h"
#include "task/cache.h"
#include "task/end.h"
#include "task/stop.h"

/* The steps by which an engine is stopped. Each is passed on to its lanes. */
enum { STEP_CLOSE = 1 << 0, STEP_DRAIN = 1 << 1, STEP_HALT = 1 << 2 };

/* Of crew_back_off: enough to reach its first naps, in case the runner was preempted. */
enum { SETTLING_TRIES = 148 };

static void update_watched(crew_engine *engine)
{
    crew_set_flags(engine, CREW_WATCHED, engine->watchers > 0 || engine->state != CREW_RUNNING);
}

static void tell_watchers(crew_engine *engine)
{
    if (engine->watchers > 0)
        crew_announce(&engine->changes);
}

static void call_terminated_hook(void *arg)
{
    const crew_hooks *hooks = ((crew_engine *)arg)->host.hooks;
    hooks->terminated(hooks->context);
}

static void become_terminated(void *arg)
{
    crew_engine *engine = arg;
    if (engine->host.parent) {
        crew_engine *parent = crew_engine_of(engine->host.parent);
        crew_mutex_lock(&parent->mutex);
        crew_list_remove(&engine->among_lanes);
        crew_mutex_unlock(&parent->mutex);
    }
    crew_mutex_lock(&engine->mutex);
    engine->state = CREW_TERMINATED;
    engine->kind->adapt(engine);
    tell_watchers(engine);
    crew_mutex_unlock(&engine->mutex);
    if (engine->host.parent)
        crew_review(crew_engine_of(engine->host.parent));
}

void crew_terminate_if_vacant(crew_engine *engine)
{
    if (!engine->finishing || engine->occupants > 0 || engine->terminating)
        return;
    engine->terminating = true;
    crew_mutex_unlock(&engine->mutex);
    if (engine->host.hooks->terminated && !engine->host.parent)
        crew_call_out(&engine->host, call_terminated_hook, become_terminated, engine);
    else
        become_terminated(engine);
    crew_mutex_lock(&engine->mutex);
}

/* Work moves from lanes and the agenda into the queue, so they are looked at in that order. */
void crew_review(crew_engine *engine)
{
    crew_mutex_lock(&engine->mutex);
    bool may_finish = engine->state != CREW_RUNNING && !engine->finishing &&
                      crew_list_is_empty(&engine->children);
    crew_agenda_counts agenda =
        may_finish ? crew_agenda_count(&engine->agenda) : (crew_agenda_counts){0};
    bool idle = crew_is_idle(engine);
    engine->idle_moments += idle;
    if (idle || engine->kind->assist)
        tell_watchers(engine);

    may_finish = may_finish && idle && agenda.listed == agenda.continuations;
    if (may_finish && agenda.listed == 0) {
        engine->finishing = true;
        engine->kind->adapt(engine);
        if (!engine->host.parent)
            crew_ticker_dismiss(engine->agenda.ticker);
    }
    /* Each continuation that this ends calls for another review. */
    bool ends_continuations = may_finish && agenda.listed > 0 && !engine->gave_up_on_continuations;
    engine->gave_up_on_continuations |= ends_continuations;
    crew_terminate_if_vacant(engine);
    crew_mutex_unlock(&engine->mutex);
    if (ends_continuations) {
        crew_agenda_add_rules(&engine->agenda, CREW_AGENDA_ENDS_CONTINUATIONS);
        crew_agenda_enforce_rules(&engine->agenda);
    }
}

crew_status crew_engine_adopt(crew_engine *parent, crew_engine *lane)
{
    crew_mutex_lock(&parent->mutex);
    bool refused = crew_refuses_new_tasks(parent);
    if (!refused) {
        crew_engine_retain(parent);
        lane->host.parent = &parent->host;
        lane->host.hooks = parent->host.hooks;
        crew_set_flags(lane, CREW_HAS_RUN_HOOKS, crew_flags(parent) & CREW_HAS_RUN_HOOKS);
        lane->host.reruns_after_death = parent->host.reruns_after_death;
        crew_agenda_init(&lane->agenda, parent->agenda.ticker);
        if (crew_flags(parent) & CREW_CLOSING) {
            crew_set_flags(lane, CREW_CLOSING, true);
            lane->agenda.rules = CREW_AGENDA_ENDS_TIMERS | CREW_AGENDA_ENDS_SURVIVORS;
        }
        crew_list_prepend(&parent->children, &lane->among_lanes);
    }
    crew_mutex_unlock(&parent->mutex);
    return refused ? CREW_SHUT_DOWN : CREW_OK;
}

/* Lanes that have been told go to the end of the list, so the first says whether any is left. */
static crew_engine *retain_lane_to_tell(crew_engine *engine, unsigned *steps)
{
    crew_mutex_lock(&engine->mutex);
    crew_engine *lane = NULL;
    *steps = engine->steps_taken |= *steps;
    if (!crew_list_is_empty(&engine->children))
        lane = crew_container_of(engine->children.next, crew_engine, among_lanes);
    if (lane && lane->inherited_steps != engine->steps_taken) {
        lane->inherited_steps = engine->steps_taken;
        crew_list_move_to_end(&engine->children, &lane->among_lanes);
        crew_engine_retain(lane);
    } else {
        lane = NULL;
    }
    crew_mutex_unlock(&engine->mutex);
    return lane;
}

static unsigned agenda_rules_for(unsigned steps)
{
    return CREW_AGENDA_ENDS_TIMERS | (steps & STEP_CLOSE ? CREW_AGENDA_ENDS_SURVIVORS : 0) |
           (steps & STEP_DRAIN ? CREW_AGENDA_REFUSES : 0) |
           (steps & STEP_HALT ? CREW_AGENDA_ENDS_ALL : 0);
}

static void enter_stopping_state(crew_engine *engine, unsigned steps)
{
    crew_state state = steps & STEP_HALT    ? CREW_STOPPING
                       : steps & STEP_DRAIN ? CREW_DRAINING
                                            : CREW_RUNNING;
    /* The agenda refuses first: a review takes an empty one after shutdown to be empty for good. */
    crew_agenda_add_rules(&engine->agenda, agenda_rules_for(steps));
    crew_mutex_lock(&engine->mutex);
    engine->state = crew_max(engine->state, state);
    if (steps & STEP_CLOSE) {
        crew_set_flags(engine, CREW_CLOSING, true);
        crew_set_flags(engine, CREW_PAUSED, false);
    }
    if (steps & STEP_HALT)
        crew_set_flags(engine, CREW_HALTED, true);
    crew_set_flags(engine, CREW_SHUT, engine->state != CREW_RUNNING);
    update_watched(engine);
    crew_revoke_credit(engine);
    crew_waiters_ring_all(&engine->room_waiters);
    engine->kind->adapt(engine);
    crew_mutex_unlock(&engine->mutex);
}

/* The caller holds a reference: the last step may let another thread destroy the engine. */
static void stop_engine(crew_engine *engine, unsigned steps)
{
    enter_stopping_state(engine, steps);
    if (steps & STEP_HALT)
        crew_stop_all_runs(&engine->host);
    for (crew_engine *lane; (lane = retain_lane_to_tell(engine, &steps));) {
        stop_engine(lane, steps);
        crew_engine_release(lane);
    }
    crew_agenda_enforce_rules(&engine->agenda);
    if (crew_flags(engine) & CREW_HALTED)
        crew_abandon_backlog(engine, CREW_SHUT_DOWN);
    crew_cover(engine);
    crew_review(engine);
}

static crew_status shut_down(crew_executor *executor, unsigned steps)
{
    crew_status status = crew_check_handle(executor, CREW_MAY_SHUT_DOWN);
    if (status != CREW_OK)
        return status;
    crew_engine *engine = executor->engine;
    crew_engine_retain(engine);
    stop_engine(engine, steps);
    crew_engine_release(engine);
    return CREW_OK;
}

crew_status crew_shutdown(crew_executor *executor)
{
    return shut_down(executor, STEP_DRAIN);
}

crew_status crew_shutdown_now(crew_executor *executor)
{
    return shut_down(executor, STEP_DRAIN | STEP_HALT);
}

static crew_status set_paused(crew_executor *executor, bool paused)
{
    crew_status status = crew_check_handle(executor, CREW_MAY_CONFIGURE);
    if (status != CREW_OK)
        return status;
    crew_engine *engine = executor->engine;
    crew_engine_retain(engine);
    crew_mutex_lock(&engine->mutex);
    crew_set_flags(engine, CREW_PAUSED, paused && !(crew_flags(engine) & CREW_CLOSING));
    engine->kind->adapt(engine);
    crew_mutex_unlock(&engine->mutex);
    crew_cover(engine);
    crew_engine_release(engine);
    return CREW_OK;
}

crew_status crew_pause(crew_executor *executor)
{
    return set_paused(executor, true);
}

crew_status crew_resume(crew_executor *executor)
{
    return set_paused(executor, false);
}

typedef enum awaited_event { IDLENESS, TERMINATION } awaited_event;

static bool await_event(crew_engine *engine, awaited_event event, crew_duration deadline)
{
    if (deadline != 0)
        crew_end_deferred();
    crew_mutex_lock(&engine->mutex);
    engine->watchers++;
    update_watched(engine);
    unsigned idle_moments = engine->idle_moments;
    bool happened;
    for (bool in_time = deadline != 0;;) {
        happened = event == TERMINATION
                       ? engine->state == CREW_TERMINATED
                       : engine->idle_moments != idle_moments || crew_is_idle(engine);
        if (happened || !in_time)
            break;
        if (!(deadline == CREW_FOREVER && engine->kind->assist && engine->kind->assist(engine)))
            in_time = crew_mutex_await(&engine->mutex, &engine->changes, deadline);
    }
    engine->watchers--;
    update_watched(engine);
    crew_mutex_unlock(&engine->mutex);
    return happened;
}

/* A task is settled a moment after its future is ready. A check made in between waits that out. */
static bool settles_at_once(crew_engine *engine)
{
    crew_mutex_lock(&engine->mutex);
    crew_census census = crew_take_census(engine);
    bool all_have_ended = crew_places_held(engine, &census) == 0 && census.on_callers == 0;
    crew_mutex_unlock(&engine->mutex);
    unsigned round = 0;
    for (int tries = 0; all_have_ended && tries < SETTLING_TRIES; tries++) {
        if (crew_is_idle(engine))
            return true;
        crew_back_off(&round);
    }
    return false;
}

static bool may_have_timers(crew_engine *engine)
{
    crew_mutex_lock(&engine->mutex);
    bool has_lanes = !crew_list_is_empty(&engine->children);
    crew_mutex_unlock(&engine->mutex);
    return has_lanes || crew_agenda_count(&engine->agenda).listed > 0;
}

/* A timer that is due counts as queued, so the ticker must not be behind when the wait ends. */
static bool await_idleness(crew_engine *engine, crew_duration deadline)
{
    crew_ticker *ticker = engine->agenda.ticker;
    for (;;) {
        if (!await_event(engine, IDLENESS, deadline) && !settles_at_once(engine))
            return false;
        if (!crew_ticker_is_ready(ticker))
            return true;
        crew_duration now = crew_ticker_now(ticker);
        if (may_have_timers(engine) && !crew_ticker_catch_up(ticker, now, deadline))
            return false;
        if (crew_is_idle(engine))
            return true;
    }
}

static crew_status wait_for(crew_executor *executor, awaited_event event, crew_duration timeout)
{
    crew_status status = crew_check_handle(executor, CREW_MAY_INSPECT);
    if (status != CREW_OK)
        return status;
    crew_engine *engine = executor->engine;
    if (crew_depth_inside(&engine->host) > 0)
        return CREW_DEADLOCK;
    crew_duration deadline = crew_deadline(timeout);
    bool happened = event == IDLENESS ? await_idleness(engine, deadline)
                                      : await_event(engine, TERMINATION, deadline);
    if (happened)
        crew_cache_rest();
    return happened ? CREW_OK : CREW_TIMEOUT;
}

crew_status crew_wait_idle(crew_executor *executor, crew_duration timeout_ns)
{
    return wait_for(executor, IDLENESS, timeout_ns);
}

crew_status crew_await_termination(crew_executor *executor, crew_duration timeout_ns)
{
    return wait_for(executor, TERMINATION, timeout_ns);
}

static void destroy_engine(crew_engine *engine)
{
    crew_mutex_lock(&engine->mutex);
    engine->destroying = true;
    crew_mutex_unlock(&engine->mutex);
    stop_engine(engine, STEP_CLOSE);
    await_idleness(engine, CREW_FOREVER);
    stop_engine(engine, STEP_DRAIN);
    await_event(engine, TERMINATION, CREW_FOREVER);
    if (engine->kind->join)
        engine->kind->join(engine);
    if (!engine->host.parent)
        crew_ticker_join(engine->agenda.ticker);
    crew_sweep_stale_slots(engine);
}

crew_status crew_destroy(crew_executor *executor)
{
    crew_status status = crew_check_handle(executor, 0);
    if (status != CREW_OK)
        return status;
    crew_engine *engine = executor->engine;
    if (executor->is_borrowed)
        return CREW_INVALID;
    if (executor != &engine->handle)
        crew_os_free(executor);
    else if (crew_depth_inside(&engine->host) > 0)
        return CREW_DEADLOCK;
    else
        destroy_engine(engine);
    crew_engine_release(engine);
    return CREW_OK;
}
