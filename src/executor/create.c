#include "executor/create.h"

#include "executor/backlog.h"
#include "executor/count.h"
#include "executor/counters.h"
#include "executor/enqueue.h"
#include "executor/idle.h"
#include "executor/lifecycle.h"
#include "task/due.h"

#include <string.h>

static bool take_turn_for_host(crew_node *node, crew_wait *wait)
{
    return crew_executor_of(node->host)->kind->take_turn(node, wait);
}

static bool take_whole_turn_in_host(crew_host *host, crew_wait *wait)
{
    crew_executor *executor = crew_executor_of(host);
    return executor->kind->take_whole_turn(executor, wait);
}

static bool does_host_admit_helper(crew_host *host, bool needs_work)
{
    crew_executor *executor = crew_executor_of(host);
    crew_mutex_lock(&executor->mutex);
    bool admits = executor->kind->admits_helper(executor, needs_work);
    crew_mutex_unlock(&executor->mutex);
    return admits;
}

static crew_duration when_host_is_used_up(crew_host *host, size_t threads, size_t places)
{
    crew_executor *executor = crew_executor_of(host);
    crew_mutex_lock(&executor->mutex);
    crew_duration time = places < executor->bound.hard_limit && executor->kind->used_up_at
                             ? executor->kind->used_up_at(executor, threads, places > 0)
                             : 0;
    crew_mutex_unlock(&executor->mutex);
    return time;
}

static void retain_host(crew_host *host)
{
    crew_retain(crew_executor_of(host));
}

static void release_host(crew_host *host)
{
    crew_release(crew_executor_of(host));
}

static const crew_host_ops executor_host_ops = {
    .count = crew_count_on_own_stripe,
    .enqueue = crew_enqueue,
    .end_timed_wait = crew_end_timed_wait,
    .add_run_time = crew_add_run_time,
    .take_turn = take_turn_for_host,
    .take_whole_turn = take_whole_turn_in_host,
    .admits_helper = does_host_admit_helper,
    .has_free_thread = crew_has_free_thread,
    .used_up_at = when_host_is_used_up,
    .park_for_wake_function = crew_park_for_wake_function,
    .empty = crew_empty_stopped_tree,
    .cancel_oldest = crew_cancel_oldest,
    .retain = retain_host,
    .release = release_host,
};

static void init_lists(crew_executor *executor)
{
    crew_life *life = &executor->life;
    crew_link *const lists[] = {&executor->host.blocked_runs,
                                &executor->bound.waiters,
                                &life->idle_waiters,
                                &life->end_waiters,
                                &life->lanes,
                                &life->among_lanes,
                                &life->among_chain_waiters};
    for (size_t i = 0; i < sizeof lists / sizeof(crew_link *); i++)
        crew_list_init(lists[i]);
    crew_for_each_shard (shard, executor)
        crew_list_init(&shard->list);
}

/* One allocation holds the kind's struct, the shards, stripes and pending lists, and the name. */
crew_executor *crew_executor_create(const crew_kind *kind, size_t size, const char *name,
                                    unsigned submission_queues, unsigned local_queues)
{
    size_t indices = submission_queues + local_queues;
    crew_assert(CREW_FIRST_INDEXED_SHARD + indices <= CREW_MOST_SHARDS);
    size_t shards_at = (size + CREW_CACHE_LINE - 1) / CREW_CACHE_LINE * CREW_CACHE_LINE;
    size_t stripes_at = shards_at + (CREW_FIRST_INDEXED_SHARD + indices) * sizeof(crew_shard);
    size_t lists_at = stripes_at + indices * sizeof(crew_stripe);
    size_t name_at = lists_at + 2 * sizeof(crew_pending_stripe) * local_queues;
    size_t name_size = name ? strlen(name) + 1 : 0;
    char *memory = crew_os_watch_forks() ? crew_os_allocate_lines(name_at + name_size) : NULL;
    if (!memory)
        return NULL;
    crew_executor *executor = (crew_executor *)(void *)memory;
    executor->handle = (crew_handle){executor, crew_os_generation, CREW_ALL_RIGHTS, false};
    executor->kind = kind;
    executor->name = name ? crew_copy_hidden(memory + name_at, name, name_size) : "crew";
    executor->shards = (crew_shard *)(void *)(memory + shards_at);
    executor->stripes = (crew_stripe *)(void *)(memory + stripes_at);
    executor->submission_queues = (uint8_t)submission_queues;
    executor->local_queues = (uint8_t)local_queues;
    executor->host.ops = &executor_host_ops;
    executor->bound.soft_limit = executor->bound.hard_limit = CREW_UNBOUNDED;
    atomic_init(&executor->flags, local_queues == 0 ? CREW_ORDERED : 0);
    atomic_init(&executor->references, 1);
    crew_pending_init(&executor->host, (crew_pending_stripe *)(void *)(memory + lists_at),
                      local_queues);
    init_lists(executor);
    crew_slab_open();
    return executor;
}

static void join_family(crew_executor *executor, crew_family *family)
{
    executor->host.family = family;
    crew_set_flags(executor, CREW_HAS_RUN_HOOKS,
                   family->hooks.before_task || family->hooks.after_task);
    crew_set_flags(executor, CREW_CAPTURES, family->hooks.capture);
}

void crew_found_family(crew_executor *executor, crew_family *family, const crew_config *config)
{
    static _Atomic uint64_t founded;
    family->number = crew_fetch_add(&founded, 1, relaxed) + 1;
    family->hooks = config->hooks;
    if (!executor->kind->has_own_threads) {
        family->hooks.thread_start = NULL;
        family->hooks.thread_stop = NULL;
    }
    family->reruns_after_death = (uint16_t)crew_min(config->reruns_after_death, UINT16_MAX);
    crew_spawner_init(&family->spawner, config);
    family->spawner.name = executor->name;
    crew_timers_init(&family->timers, &crew_node_timer_ops, &family->spawner,
                     executor->local_queues);
    join_family(executor, family);
}

crew_status crew_adopt_lane(crew_executor *parent, crew_executor *lane)
{
    crew_mutex_lock(&parent->mutex);
    bool is_refused = crew_refuses_new_tasks(parent);
    if (!is_refused) {
        crew_retain(parent);
        join_family(lane, parent->host.family);
        lane->host.parent = &parent->host;
        if (crew_flags(parent) & CREW_CLOSING) {
            crew_set_flags(lane, CREW_CLOSING | CREW_WATCHED, true);
            crew_pending_add_rules(&lane->host, CREW_RULE_END_TIMERS | CREW_RULE_END_SURVIVORS);
        }
        crew_set_flags(lane, crew_flags(parent) & (CREW_MEASURING | CREW_TRACING), true);
        parent->life.live_lanes++;
        crew_list_append(&parent->life.lanes, &lane->life.among_lanes);
    }
    crew_mutex_unlock(&parent->mutex);
    return is_refused ? CREW_SHUT_DOWN : CREW_OK;
}
