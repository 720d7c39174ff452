/* A lane requests its turns as errands of its parent. Like a pool, it accepts a task only once
 * someone is sure to run it, so a submit that cannot queue the errand fails. */
#include <crew/lane.h>

#include "compose/turns.h"
#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/lifecycle.h"

/* How long a turn goes on while other work waits for the thread. */
#define TURN_DURATION (50 * CREW_MICROSECOND)

enum { LANE_CAPACITY = 1 << 20, MOST_TASKS_PER_CLOCK_READ = 64 };

typedef struct lane_executor {
    crew_turns turns;
    crew_errand errand;
    unsigned owed_summonses; /* to the parent, made once the lane's mutex has been let go */
} lane_executor;

static crew_engine *parent_engine(const crew_engine *engine)
{
    return engine->host.parent ? crew_engine_of(engine->host.parent) : NULL;
}

static crew_status request_lane_turn(crew_turns *turns)
{
    lane_executor *lane = (lane_executor *)turns;
    bool must_summon = false;
    crew_status status =
        crew_send_errand(parent_engine(&turns->engine), &lane->errand, &must_summon);
    if (status == CREW_OK)
        crew_turns_note_request(turns);
    lane->owed_summonses += must_summon;
    return status;
}

static crew_status staff_lane(crew_engine *engine, bool *must_summon)
{
    if (crew_flags(engine) & CREW_PAUSED)
        return CREW_OK;
    crew_status status = request_lane_turn(crew_turns_of(engine));
    if (((lane_executor *)engine)->owed_summonses > 0 && !*must_summon) {
        *must_summon = true;
        crew_engine_retain(engine);
    }
    return status;
}

static void summon_lane_turn(crew_engine *engine)
{
    lane_executor *lane = (lane_executor *)engine;
    crew_status status = CREW_OK;
    crew_mutex_lock(&engine->mutex);
    if (crew_load(&engine->coverage, seq_cst) == 0 && !lane->turns.requested &&
        crew_has_slots(engine))
        status = request_lane_turn(&lane->turns);
    if (engine->watchers > 0) /* see assist_lane */
        crew_announce(&engine->changes);
    crew_turns_refresh(engine);
    unsigned owed = lane->owed_summonses;
    lane->owed_summonses = 0;
    crew_mutex_unlock(&engine->mutex);
    for (; owed > 0; owed--)
        crew_summon_and_release(parent_engine(engine));
    if (status != CREW_OK)
        crew_abandon_backlog(engine, status);
}

/* One of the parent's threads may be the only one that could run what it is waiting for. */
static bool assist_lane(crew_engine *engine)
{
    crew_turns *turns = crew_turns_of(engine);
    bool is_parents_thread = false;
    for (const crew_host *host = engine->host.parent; host; host = host->parent)
        is_parents_thread |= crew_serves(host);
    crew_turns_refresh(engine); /* a waiter is a reserve, so that new tasks wake it */
    if (!is_parents_thread || turns->running == turns->limit ||
        (crew_flags(engine) & CREW_GATE_SHUT) || !crew_has_slots(engine))
        return false;
    crew_engine_retain(engine);
    crew_turns_take_and_unlock(turns);
    crew_mutex_lock(&engine->mutex);
    return true;
}

static void answer_lane_errand(crew_errand *errand, crew_status status)
{
    crew_turns_answer(&crew_container_of(errand, lane_executor, errand)->turns, status);
}

static bool ancestor_is_held(const crew_engine *engine)
{
    while ((engine = parent_engine(engine)))
        if (crew_flags(engine) & CREW_GATE_SHUT)
            return true;
    return false;
}

static bool ancestor_has_work(const crew_engine *engine)
{
    while ((engine = parent_engine(engine)))
        if (crew_sees_work(engine))
            return true;
    return false;
}

static bool run_lane_task(crew_runner *runner)
{
    return crew_runner_step(runner) ||
           (crew_runner_await_stream(runner, !ancestor_has_work(runner->engine)) &&
            crew_runner_step(runner));
}

/* The clock is read after each task, or after more of them the shorter they prove. */
static void run_lane_tasks(crew_runner *runner)
{
    runner->may_pause = true;
    crew_duration turn_start = crew_os_now();
    crew_duration stride_start = turn_start;
    for (unsigned stride = 1;;) {
        for (unsigned i = 0; i < stride; i++)
            if (!run_lane_task(runner) || ancestor_is_held(runner->engine))
                return;
        crew_duration now = crew_os_now();
        if (now - turn_start >= TURN_DURATION && ancestor_has_work(runner->engine))
            return;
        stride = now - stride_start < TURN_DURATION / 8
                     ? crew_min(stride * 2, MOST_TASKS_PER_CLOCK_READ)
                     : 1;
        stride_start = now;
    }
}

static const crew_kind lane_kind = {
    .summon = summon_lane_turn,
    .staff = staff_lane,
    .assist = assist_lane,
    .adapt = crew_turns_refresh,
};

crew_status crew_lane_create(crew_executor *parent, unsigned limit, crew_executor **lane)
{
    if (!lane)
        return CREW_INVALID;
    *lane = NULL;
    crew_status status = limit > 0 ? crew_check_handle(parent, CREW_MAY_SUBMIT) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    crew_engine *engine =
        crew_engine_create(&(crew_blueprint){&lane_kind, sizeof(lane_executor), 1, 1, NULL});
    if (!engine)
        return CREW_NO_MEMORY;
    lane_executor *made = (lane_executor *)engine;
    made->turns.run_tasks = run_lane_tasks;
    made->turns.hand_over = request_lane_turn;
    made->turns.limit = limit;
    made->errand = (crew_errand){answer_lane_errand, .holds_place = true};
    engine->name = parent->engine->name;
    engine->handle.rights &= parent->rights | ~CREW_MAY_SCHEDULE;
    engine->soft_limit = engine->hard_limit =
        LANE_CAPACITY + (size_t)crew_min(limit, CREW_MAX_THREADS);
    atomic_init(&engine->width, crew_min(limit, crew_load(&parent->engine->width, relaxed)));
    crew_turns_refresh(engine);

    status = crew_engine_adopt(parent->engine, engine);
    if (status == CREW_OK)
        *lane = &engine->handle;
    else
        crew_engine_release(engine);
    return status;
}
