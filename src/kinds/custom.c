#include <crew/custom.h>

#include "executor/create.h"
#include "kinds/turns.h"
#include "os/deadline.h"
#include "os/sized.h"

/* A request that `execute` has accepted may be queued behind the very turns that are parked. */
#define LONGEST_WAIT_FOR_A_THREAD CREW_SECOND

typedef struct custom_executor {
    crew_turns turns;
    crew_family family;
    int (*execute)(void *context, crew_run_fn *run, void *arg);
    void *context;

    /* Under the mutex, and about the latest request. */
    bool is_at_its_limit;         /* it was declined */
    bool is_overdue;              /* all turns were found parked before the next was made */
    crew_duration expected_until; /* 0 until a parked thread has needed it */
} custom_executor;

static void run_custom_tasks(void *turn)
{
    crew_runner_drain(&((crew_turn *)turn)->runner);
}

/* Needs the mutex, and unlocks it. A turn that is running looks at the queue when it ends. If that
 * is parked, there may now be a knot. */
static void decline_request(crew_turns *turns)
{
    crew_executor *executor = &turns->executor;
    ((custom_executor *)turns)->is_at_its_limit = true;
    bool has_other_turns = turns->running > crew_serves(&executor->host);
    crew_turns_drop_request(turns);
    crew_mutex_unlock(&executor->mutex);
    if (has_other_turns)
        crew_look_for_knot_in(&executor->host);
    crew_call_and_release(crew_give_up_for_lack_of_threads, executor);
}

static crew_duration when_custom_is_used_up(crew_executor *executor, size_t threads,
                                            bool wants_room)
{
    (void)wants_room;
    custom_executor *custom = (custom_executor *)executor;
    if (threads < custom->turns.running)
        return CREW_FOREVER;
    if (custom->is_at_its_limit)
        return 0;
    custom->is_overdue = !custom->turns.is_requested;
    if (custom->is_overdue)
        return CREW_FOREVER;
    if (custom->expected_until == 0)
        custom->expected_until = crew_deadline(LONGEST_WAIT_FOR_A_THREAD);
    return custom->expected_until;
}

/* A turn inside a turn is left to the outer one. An executor that runs its function at once would
 * otherwise recurse for as long as tasks kept coming. */
static void run_custom_turn(void *arg)
{
    crew_turn turn;
    turn.turns = arg;
    turn.run_tasks = run_custom_tasks;
    turn.is_helping = false;
    crew_mutex_lock(&turn.turns->executor.mutex);
    if (crew_turns_allow_another(turn.turns) && !crew_serves(&turn.turns->executor.host))
        crew_take_turn_and_unlock(&turn);
    else
        decline_request(turn.turns);
}

static void request_custom_turn(crew_executor *executor)
{
    custom_executor *custom = (custom_executor *)executor;
    crew_mutex_lock(&executor->mutex);
    bool requests = crew_needs_runner(executor);
    bool may_be_knotted = requests && custom->is_overdue;
    if (requests) {
        custom->is_overdue = false;
        custom->is_at_its_limit = false;
        custom->expected_until = 0;
        crew_turns_note_request(&custom->turns);
    }
    crew_mutex_unlock(&executor->mutex);
    if (may_be_knotted)
        crew_look_for_knot_in(&executor->host);
    crew_happens_after(&custom->family.spawner); /* its creation */
    if (requests && custom->execute(custom->context, run_custom_turn, &custom->turns) != 0) {
        crew_mutex_lock(&executor->mutex);
        decline_request(&custom->turns);
    }
}

static const crew_kind custom_kind = {.wake = request_custom_turn,
                                      .on_state_change = crew_turns_refresh,
                                      .used_up_at = when_custom_is_used_up};

crew_status crew_custom_create_sized(const crew_custom_config *config, size_t size,
                                     crew_executor **executor)
{
    if (!executor)
        return CREW_INVALID;
    *executor = NULL;
    crew_custom_config ours;
    if (!config || !crew_import_sized(&ours, sizeof ours, config, size) || !ours.execute)
        return CREW_INVALID;
    crew_executor *made =
        crew_executor_create(&custom_kind, sizeof(custom_executor), ours.name, 1, 0);
    if (!made)
        return CREW_NO_MEMORY;
    custom_executor *custom = (custom_executor *)made;
    crew_found_family(made, &custom->family, &(crew_config){.hooks = ours.hooks});
    atomic_init(&made->width, crew_os_apply_quota(crew_os_affinity_count()));
    custom->turns.limit = UINT_MAX;
    custom->execute = ours.execute;
    custom->context = ours.context;
    crew_turns_refresh(made);
    *executor = made;
    return CREW_OK;
}
