/* Making a lane, and its settings. */
#include "executor/admission.h"
#include "executor/create.h"
#include "executor/creation_hook.h"
#include "executor/overflow.h"
#include "kinds/lane_rate.h"
#include "kinds/lane_share.h"
#include "kinds/lane_turns.h"
#include "os/sized.h"
#include "pool/pool.h"

enum { LANE_CAPACITY = 1 << 20 };

/* Only a pool reports on its lanes. Returns false if memory has run out. */
static bool prepare_totals(crew_executor *lane, crew_executor *parent)
{
    if (!crew_head_of(parent)->totals)
        return true;
    if (!(lane->totals = crew_os_allocate_lines(sizeof *lane->totals)))
        return false;
    lane->totals->executor = lane;
    crew_list_init(&lane->totals->named_lanes);
    return !(crew_flags(parent) & CREW_MEASURING) || crew_prepare_samples(lane);
}

static void list_named_lane(crew_executor *lane)
{
    crew_executor *pool = crew_head_of(lane);
    crew_mutex_lock(&pool->mutex);
    lane->totals->id = crew_take_id();
    crew_list_append(&pool->totals->named_lanes, &lane->totals->named_lanes);
    crew_mutex_unlock(&pool->mutex);
    if (crew_flags(pool) & CREW_MEASURING) /* crew_measure may just have passed it by */
        crew_prepare_samples(lane);
}

static void dispose_of_lane(crew_executor *executor)
{
    crew_os_free(crew_lane_of(executor)->bucket);
    if (!executor->totals)
        return;
    crew_executor *pool = crew_head_of(executor); /* or itself, if it was never adopted */
    crew_mutex_lock(&pool->mutex);
    crew_list_remove(&executor->totals->named_lanes);
    crew_mutex_unlock(&pool->mutex);
    crew_os_free(crew_samples_of(executor));
    crew_os_free(executor->totals);
}

static crew_duration when_lane_is_used_up(crew_executor *executor, size_t threads, bool wants_room)
{
    (void)wants_room;
    return threads < crew_turns_of(executor)->limit ? CREW_FOREVER : 0;
}

static void add_lane_turns(const crew_executor *executor, crew_turn_counts *counts)
{
    const crew_turns *turns = &crew_lane_of(executor)->turns;
    counts->running += turns->running - turns->helping;
    counts->requested += turns->is_requested;
}

static const crew_kind lane_kind = {
    .wake = crew_update_request,
    .assist = crew_assist_lane,
    .take_turn = crew_take_turn_for_node,
    .take_whole_turn = crew_take_whole_turn,
    .on_state_change = crew_turns_refresh,
    .admits_helper = crew_lane_admits_helper,
    .used_up_at = when_lane_is_used_up,
    .add_turns = add_lane_turns,
    .join = crew_depart,
    .dispose = dispose_of_lane,
};

void crew_limited_sized(unsigned limit, crew_lane_config *config, size_t size)
{
    crew_lane_config preset;
    memset(&preset, 0, sizeof preset); /* padding too, for programs that compare configurations */
    preset.limit = limit;
    preset.queue_capacity = LANE_CAPACITY;
    crew_copy_sized(config, size, &preset, sizeof preset);
}

static const char *import_lane_config(const crew_lane_config *theirs, size_t size,
                                      crew_lane_config *ours)
{
    if (!theirs)
        return "config must not be NULL.";
    if (!crew_import_sized(ours, sizeof *ours, theirs, size))
        return "config sets a field that this version of the library does not have.";
    if (ours->name && !*ours->name)
        return "name must not be empty: use NULL for a lane without one.";
    if (ours->limit == 0)
        return "limit must be at least 1.";
    if (ours->weight > CREW_MAX_WEIGHT)
        return "weight must not be more than 10000.";
    if (!(ours->rate >= 0 && ours->rate <= (double)CREW_SECOND))
        return "rate must be from 0 to 1000000000 starts a second.";
    return crew_overflow_problem(ours->overflow, ours->overflow_handler);
}

const char *crew_lane_config_problem_sized(const crew_lane_config *config, size_t size)
{
    crew_lane_config ours;
    return import_lane_config(config, size, &ours);
}

/* Needs the mutex, once the lane is shared. */
static void apply_lane_settings(crew_lane *lane, const crew_lane_config *config)
{
    crew_executor *executor = &lane->turns.executor;
    const char *name = lane->config.name;
    lane->config = *config;
    lane->config.name = name;
    crew_turns_set_limit(&lane->turns, config->limit);
    size_t running = crew_min(config->limit, CREW_MAX_THREADS);
    crew_revoke_credit(executor);
    executor->bound.soft_limit = executor->bound.hard_limit =
        running + crew_min(config->queue_capacity, CREW_UNBOUNDED - running);
    crew_set_overflow_policy(executor, config->overflow, config->overflow_handler,
                             config->overflow_context);
    crew_store(&executor->width, config->limit, relaxed);
    crew_store(&executor->host.is_serial, config->limit == 1, relaxed);
    crew_set_weight(lane, crew_max(config->weight, 1));
    crew_apply_rate(lane);
    crew_turns_refresh(executor);
}

/* Depth is limited, since a task's thread has a turn on its stack for each lane above the task. */
static unsigned depth_of(const crew_executor *executor)
{
    unsigned depth = 0;
    while ((executor = crew_parent_of(executor)))
        depth++;
    return depth;
}

crew_status crew_lane_create_with_sized(crew_executor *parent, const crew_lane_config *config,
                                        size_t size, crew_executor **lane)
{
    if (!lane)
        return CREW_INVALID;
    *lane = NULL;
    const crew_handle *given = crew_handle_of(parent);
    crew_lane_config ours;
    crew_status status = import_lane_config(config, size, &ours)
                             ? CREW_INVALID
                             : crew_resolve(parent, CREW_MAY_SUBMIT, &parent);
    if (status != CREW_OK)
        return status;
    if (depth_of(parent) == CREW_MAX_LANE_DEPTH)
        return CREW_INVALID;
    crew_executor *made = crew_executor_create(&lane_kind, sizeof(crew_lane), ours.name, 1, 0);
    if (!made)
        return CREW_NO_MEMORY;
    crew_lane *self = crew_lane_of(made);
    self->turns.request = (crew_internal_task){
        .run = crew_answer_request, .holds_place = true, .has_virtual_time = true};
    self->is_even = true;
    if (ours.name)
        self->config.name = made->name;
    else
        made->name = parent->name;
    made->handle.rights &= given->rights | ~CREW_MAY_SCHEDULE;
    if (ours.name && !prepare_totals(made, parent))
        status = CREW_NO_MEMORY;
    else if (ours.rate > 0)
        status = crew_prepare_rate(self, parent->host.family);
    if (status == CREW_OK) {
        apply_lane_settings(self, &ours);
        status = crew_adopt_lane(parent, made);
    }
    if (status == CREW_OK && made->totals) {
        list_named_lane(made);
        crew_call_creation_hook(made);
    }
    if (status == CREW_OK)
        *lane = made;
    else
        crew_release(made);
    return status;
}

crew_status crew_lane_create(crew_executor *parent, unsigned limit, crew_executor **lane)
{
    crew_lane_config config = crew_limited(limit);
    return crew_lane_create_with(parent, &config, lane);
}

crew_status crew_lane_get_config_sized(crew_executor *lane, crew_lane_config *config, size_t size)
{
    crew_status status =
        config ? crew_resolve_kind(lane, CREW_MAY_INSPECT, &lane_kind, &lane) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_mutex_lock(&lane->mutex);
    crew_copy_sized(config, size, &crew_lane_of(lane)->config, sizeof(crew_lane_config));
    crew_mutex_unlock(&lane->mutex);
    return CREW_OK;
}

static bool have_same_lane_settings(const crew_lane_config *a, const crew_lane_config *b)
{
    return a->limit == b->limit && a->queue_capacity == b->queue_capacity &&
           a->overflow == b->overflow && a->weight == b->weight && a->rate == b->rate &&
           a->burst == b->burst && a->overflow_handler == b->overflow_handler &&
           a->overflow_context == b->overflow_context;
}

crew_status crew_lane_configure_sized(crew_executor *lane, const crew_lane_config *expected,
                                      const crew_lane_config *config, size_t size)
{
    crew_status status = crew_resolve_kind(lane, CREW_MAY_CONFIGURE, &lane_kind, &lane);
    if (status != CREW_OK)
        return status;
    crew_lane_config ours;
    crew_lane_config theirs;
    if (import_lane_config(config, size, &ours) ||
        (expected && !crew_import_sized(&theirs, sizeof theirs, expected, size)))
        return CREW_INVALID;
    crew_lane *self = crew_lane_of(lane);
    crew_retain(lane);
    status = ours.rate > 0 ? crew_prepare_rate(self, lane->host.family) : CREW_OK;
    crew_mutex_lock(&lane->mutex);
    if (expected && !have_same_lane_settings(&theirs, &self->config))
        status = CREW_CONFLICT;
    if (status == CREW_OK) {
        apply_lane_settings(self, &ours);
        crew_unpark(crew_waiters_signal_all(&lane->bound.waiters));
    }
    crew_mutex_unlock(&lane->mutex);
    crew_retry_helping();
    crew_wake_blocked(CREW_ALL_BLOCKED);
    crew_wake_and_release(lane);
    return status;
}
