#include <crew/custom.h>

#include "compose/turns.h"
#include "os/sized.h"
#include "pool/coverage.h"

typedef struct custom_executor {
    crew_turns turns;
    crew_estate estate;
    int (*execute)(void *context, crew_run_fn *run, void *arg);
    void *context;
} custom_executor;

static void run_custom_turn(void *turns)
{
    crew_turns_answer(turns, CREW_OK);
}

static void summon_custom_turn(crew_engine *engine)
{
    custom_executor *custom = (custom_executor *)engine;
    crew_mutex_lock(&engine->mutex);
    bool requests = crew_load(&engine->coverage, seq_cst) == 0;
    if (requests)
        crew_turns_note_request(&custom->turns);
    crew_mutex_unlock(&engine->mutex);
    if (requests && custom->execute(custom->context, run_custom_turn, &custom->turns) != 0)
        crew_turns_answer(&custom->turns, CREW_NO_THREAD);
}

static const crew_kind custom_kind = {.summon = summon_custom_turn, .adapt = crew_turns_refresh};

crew_status crew_custom_create_sized(const crew_custom_config *config, size_t size,
                                     crew_executor **executor)
{
    if (!executor)
        return CREW_INVALID;
    *executor = NULL;
    crew_custom_config ours;
    if (!config || !crew_import_sized(&ours, sizeof ours, config, size) || !ours.execute)
        return CREW_INVALID;
    crew_engine *engine = crew_engine_create(
        &(crew_blueprint){&custom_kind, sizeof(custom_executor), 1, 1, ours.name});
    if (!engine)
        return CREW_NO_MEMORY;
    custom_executor *custom = (custom_executor *)engine;
    crew_engine_settle_in(engine, &custom->estate, &(crew_config){.hooks = ours.hooks});
    atomic_init(&engine->width, crew_os_affinity_count());
    custom->turns.run_tasks = crew_runner_drain;
    custom->turns.limit = UINT_MAX;
    custom->execute = ours.execute;
    custom->context = ours.context;
    crew_turns_refresh(engine);
    *executor = &engine->handle;
    return CREW_OK;
}
