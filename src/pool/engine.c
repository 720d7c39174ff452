#include "pool/engine.h"

#include "pool/admission.h"
#include "pool/coverage.h"
#include "pool/tally.h"
#include "task/cache.h"
#include "timer/timed.h"

#include <string.h>

static void summon_for_host(crew_host *host)
{
    crew_summon_and_release(crew_engine_of(host));
}

static const crew_host_ops engine_host_ops = {
    .tally = crew_tally_on_own_shard,
    .enqueue = crew_enqueue_again,
    .summon = summon_for_host,
    .describe = crew_timed_describe,
    .start_clock = crew_timed_start_clock,
    .stop_clock = crew_timed_stop_clock,
    .repeat = crew_series_repeat,
    .withdraw = crew_agenda_withdraw,
    .cancel = crew_agenda_cancel,
};

void crew_run_errand(void *errand)
{
    ((crew_errand *)errand)->call(errand, CREW_OK);
}

/* One allocation holds the kind's struct, the shards and the name. */
crew_engine *crew_engine_create(const crew_blueprint *blueprint)
{
    size_t own_size = (blueprint->size + CREW_CACHE_LINE - 1) / CREW_CACHE_LINE * CREW_CACHE_LINE;
    size_t shards_size = (size_t)(blueprint->homes + blueprint->inboxes + 2) * sizeof(crew_shard);
    size_t name_size = blueprint->name ? strlen(blueprint->name) + 1 : 0;
    char *memory =
        crew_os_watch_forks() ? crew_os_allocate_lines(own_size + shards_size + name_size) : NULL;
    if (!memory)
        return NULL;
    crew_engine *engine = (crew_engine *)(void *)memory;
    engine->handle = (crew_executor){engine, crew_os_generation, CREW_ALL_RIGHTS, false};
    engine->kind = blueprint->kind;
    engine->shards = (crew_shard *)(void *)(memory + own_size);
    engine->homes = blueprint->homes;
    engine->inboxes = blueprint->inboxes;
    engine->name = blueprint->name
                       ? memcpy(memory + own_size + shards_size, blueprint->name, name_size)
                       : "crew";
    engine->host.ops = &engine_host_ops;
    engine->host.agenda = &engine->agenda;
    engine->soft_limit = engine->hard_limit = CREW_UNBOUNDED;
    atomic_init(&engine->flags, CREW_ORDERED | CREW_ONE_HOME);
    atomic_init(&engine->references, 1);
    crew_list_init(&engine->host.listeners);
    crew_list_init(&engine->room_waiters);
    crew_list_init(&engine->uninvited_jobs);
    crew_list_init(&engine->children);
    crew_list_init(&engine->among_lanes);
    crew_cache_open();
    return engine;
}

void crew_engine_settle_in(crew_engine *engine, crew_estate *estate, const crew_config *config)
{
    estate->hooks = config->hooks;
    engine->host.hooks = &estate->hooks;
    crew_set_flags(engine, CREW_HAS_RUN_HOOKS,
                   config->hooks.before_task || config->hooks.after_task);
    crew_spawner_init(&estate->spawner, config);
    estate->spawner.name = engine->name;
    crew_ticker_init(&estate->ticker, &estate->spawner);
    crew_agenda_init(&engine->agenda, &estate->ticker);
}

void crew_engine_release(crew_engine *engine)
{
    while (engine && crew_fetch_sub(&engine->references, 1, acq_rel) == 1) {
        crew_engine *parent = engine->host.parent ? crew_engine_of(engine->host.parent) : NULL;
        if (engine->kind->dispose)
            engine->kind->dispose(engine);
        crew_for_each_shard (shard, engine)
            crew_fifo_clear(&shard->fifo);
        crew_os_free(crew_load(&engine->spare_job, relaxed));
        crew_os_free(engine);
        crew_cache_close();
        engine = parent;
    }
}
