#include "task/join.h"

/* Waking more than this many takes an allocation. A checker can shrink it. */
#ifndef CREW_FEW_WAITERS
#define CREW_FEW_WAITERS 16
#endif

/* The extras and the back-off each have a line before the node's. */
enum { NODE_LINE = 64 };

_Static_assert(sizeof(crew_node) <= NODE_LINE && sizeof(crew_long_node) <= 2 * NODE_LINE &&
                   sizeof(crew_extras) + sizeof(crew_backoff) <= 2 * NODE_LINE &&
                   sizeof(crew_extras) <= NODE_LINE,
               "a task has outgrown its cache lines");

static size_t room_before(crew_node_traits traits)
{
    return (size_t)NODE_LINE * (traits.has_extras + traits.has_backoff);
}

static size_t size_of_shape(crew_shape shape)
{
    return shape == CREW_PLAIN          ? sizeof(crew_node)
           : shape == CREW_JOIN         ? sizeof(crew_join)
           : shape == CREW_SERIES       ? sizeof(crew_series)
           : shape == CREW_CONTINUATION ? sizeof(crew_continuation)
                                        : sizeof(crew_long_node);
}

static void fill_long_node(crew_node *node, const crew_task *task)
{
    crew_as_long(node)->entry.node = node;
    crew_times_of(node)->start_within = task->start_within;
    crew_times_of(node)->time_limit = task->time_limit;
    if (node->traits.shape == CREW_CONTINUATION)
        crew_as_continuation(node)->verdict = 0;
    if (node->traits.shape == CREW_SERIES) {
        crew_series *series = crew_as_series(node);
        series->in_pending.node = node;
        series->period = task->period;
        series->runs = series->missed = 0;
    }
}

crew_node *crew_node_create(const crew_task *task, crew_host *host, crew_shape shape)
{
    bool has_capture = host && host->family->hooks.capture;
    bool has_backoff = task->backoff > 0;
    bool has_extras = (uintptr_t)task->group | (uintptr_t)task->name | task->retries | has_capture |
                      has_backoff | (host && host->family->reruns_after_death);
    crew_node_traits traits = {.shape = shape & 7,
                               .is_call = task->call != NULL,
                               .repeat = task->repeat & 3,
                               .stop_on_failure = task->stop_on_failure,
                               .survives = task->survives_shutdown,
                               .urgency = crew_urgency_of(task->priority) & 3,
                               .has_extras = has_extras,
                               .has_times = crew_task_has_times(task),
                               .has_backoff = has_backoff,
                               .has_capture = has_capture,
                               .needs_success = task->needs_success};
    crew_origin origin;
    char *memory = crew_slab_allocate(room_before(traits) + size_of_shape(shape), &origin);
    if (crew_unlikely(!memory))
        return NULL;
    crew_node *node = (crew_node *)(void *)(memory + room_before(traits));
    atomic_init(&node->word, CREW_PENDING | CREW_NODE_LOCKED | CREW_HELD_BY_LIFE |
                                 (uint32_t)crew_os_generation << CREW_NODE_GENERATION_SHIFT);
    traits.origin = origin & ((1U << CREW_ORIGIN_BITS) - 1);
    node->traits = traits;
    if (task->call)
        node->call = task->call;
    else
        node->run = task->run;
    node->arg = task->arg;
    node->done = task->done;
    node->host = host;
    node->listeners = NULL;
    node->sequence = node->pins = 0;
    if (has_extras)
        *crew_extras_of(node) =
            (crew_extras){task->group, task->name, task->retries, .in_group.node = node};
    if (has_backoff)
        *crew_backoff_of(node) = (crew_backoff){task->backoff, task->backoff_limit, task->backoff,
                                                .in_pending.node = node};
    if (shape != CREW_PLAIN && shape != CREW_JOIN)
        fill_long_node(node, task);
    return node;
}

void crew_node_free(crew_node *node)
{
    crew_assert(node->traits.shape != CREW_TRANSIENT && node->pins == 0 && !node->listeners);
    crew_slab_free((char *)node - room_before(node->traits), node->traits.origin);
}

void crew_node_for_post(crew_node *node, crew_host *host, crew_run_fn *run, void *arg,
                        unsigned urgency)
{
    *node = (crew_node){.traits = {.shape = CREW_TRANSIENT, .urgency = urgency & 3},
                        .run = run,
                        .arg = arg,
                        .host = host};
    atomic_init(&node->word, CREW_HELD_BY_LIFE | CREW_NODE_PLACED | CREW_NODE_ENTERED);
}

crew_node *crew_node_persist(const crew_node *node)
{
    crew_task task = crew_node_describe(node);
    crew_node *copy = crew_node_create(&task, node->host, CREW_PLAIN);
    if (copy)
        crew_node_change(copy, 0,
                         crew_load(&node->word, relaxed) & (CREW_NODE_PLACED | CREW_NODE_ENTERED));
    return copy;
}

crew_task crew_node_describe(const crew_node *node)
{
    return (crew_task){
        .run = node->traits.is_call ? NULL : node->run,
        .call = node->traits.is_call ? node->call : NULL,
        .arg = node->arg,
        .done = node->done,
        .name = crew_node_name(node),
        .group = crew_node_group(node),
        .priority = (crew_priority)(CREW_PRIORITY_LOW + node->traits.urgency),
        .retries = node->traits.has_extras ? crew_extras_of(node)->retries : 0,
        .start_within = node->traits.has_times ? crew_times_of(node)->start_within : 0,
        .time_limit = node->traits.has_times ? crew_times_of(node)->time_limit : 0,
        .period = node->traits.shape == CREW_SERIES ? crew_as_series(node)->period : 0,
        .repeat = (crew_repeat)node->traits.repeat,
        .stop_on_failure = node->traits.stop_on_failure,
        .survives_shutdown = node->traits.survives,
        .backoff = node->traits.has_backoff ? crew_backoff_of(node)->first : 0,
        .backoff_limit = node->traits.has_backoff ? crew_backoff_of(node)->limit : 0,
        .needs_success = node->traits.needs_success,
    };
}

void crew_node_lock_contended(crew_node *node)
{
    unsigned round = 0;
    do
        crew_back_off(&round);
    while (crew_node_has(node, CREW_NODE_LOCKED) || !crew_node_try_lock(node));
}

/* Where the listeners with on_ready begin. Those before are waiting threads, so they are few. */
static crew_listener **first_for_readiness(crew_node *node)
{
    crew_listener **place = &node->listeners;
    while (*place && (*place)->on_change)
        place = &(*place)->next;
    return place;
}

void crew_node_add_listener(crew_node *node, crew_listener *listener)
{
    crew_assert(listener->on_change || crew_node_phase(node) != CREW_READY);
    crew_listener **place = first_for_readiness(node);
    listener->next = *place;
    listener->pointed_from = place;
    if (listener->next)
        listener->next->pointed_from = &listener->next;
    *place = listener;
    if (listener->on_change)
        crew_node_change(node, 0, CREW_HELD_BY_PINS);
}

bool crew_node_listen_until_ready(crew_node *node, crew_listener *listener)
{
    crew_node_lock(node);
    bool listens = crew_node_phase(node) != CREW_READY;
    if (listens)
        crew_node_add_listener(node, listener);
    crew_node_unlock(node);
    return listens;
}

void crew_node_remove_listener(crew_node *node, crew_listener *listener)
{
    *listener->pointed_from = listener->next;
    if (listener->next)
        listener->next->pointed_from = listener->pointed_from;
    if (node->pins == 0 && !crew_node_is_awaited(node))
        crew_node_change(node, CREW_HELD_BY_PINS, 0);
}

bool crew_node_is_followed(crew_node *node)
{
    return *first_for_readiness(node);
}

crew_listener *crew_node_take_listeners(crew_node *node)
{
    crew_listener **place = first_for_readiness(node);
    crew_listener *taken = *place;
    *place = NULL;
    return taken;
}

static size_t count_waiters(const crew_node *node)
{
    size_t count = 0;
    for (crew_listener *each = node->listeners; each && each->on_change; each = each->next)
        count++;
    return count;
}

/* A thread that is woken will want the lock, so the wakes come after the unlock, as far as `parked`
 * has room for them. */
static void signal_and_unlock(crew_node *node, crew_word **parked, size_t room)
{
    size_t count = 0;
    for (crew_listener *each = node->listeners; each && each->on_change; each = each->next) {
        crew_word *word = each->on_change(each);
        if (word && count < room)
            parked[count++] = word;
        else if (word)
            crew_os_unpark_all(word);
    }
    crew_node_unlock(node);
    for (size_t i = 0; i < count; i++)
        crew_os_unpark_all(parked[i]);
}

/* It lets go of the lock to allocate. A late signal is harmless, as a waiter checks the node. */
CREW_OUT_OF_LINE static void signal_many_and_unlock(crew_node *node, size_t waiters)
{
    crew_node_pin(node);
    crew_node_unlock(node);
    crew_word **parked = crew_os_allocate(waiters * sizeof *parked);
    crew_node_lock(node);
    crew_node_unpin(node);
    signal_and_unlock(node, parked, parked ? waiters : 0);
    crew_os_free(parked);
}

void crew_node_unlock_awaited(crew_node *node)
{
    crew_word *parked[CREW_FEW_WAITERS];
    size_t waiters = count_waiters(node);
    if (crew_likely(waiters <= CREW_FEW_WAITERS))
        signal_and_unlock(node, parked, CREW_FEW_WAITERS);
    else
        signal_many_and_unlock(node, waiters);
}
