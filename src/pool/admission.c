#include "pool/admission.h"

#include "os/spin.h"
#include "pool/census.h"
#include "pool/runner.h"
#include "pool/tally.h"
#include "task/stop.h"

#ifndef CREW_MOST_CREDIT
#define CREW_MOST_CREDIT 4096
#endif

/* Each try for room reads the lines that the runners are writing, so a spin tries seldom. */
enum { ROUNDS_PER_TRY = 16 };

enum { LONG_LEAD = 8192 }; /* slots */

/* About how long it takes to map, clear and unmap the memory that one loan of credit fills. */
#define PAGES_FOR_A_LOAN (16 * CREW_MICROSECOND)
#define RECENTLY (10 * CREW_SECOND)

void crew_revoke_credit(crew_engine *engine)
{
    if (!engine->credit_is_out)
        return;
    engine->credit_is_out = false;
    crew_for_each_shard (shard, engine) {
        if (crew_load(&shard->credit, acquire) == 0) {
            crew_await_unlock(&shard->lock); /* the push that spent the last of it */
            continue;
        }
        crew_lock(&shard->lock);
        engine->granted -= crew_load(&shard->credit, relaxed);
        crew_store(&shard->credit, 0, relaxed);
        crew_unlock(&shard->lock);
    }
}

static size_t count_uncommitted(const crew_engine *engine, size_t limit, uint64_t freed)
{
    uint64_t committed = engine->granted - freed;
    if (limit < engine->hard_limit) /* the question is then whether a thread is free */
        committed += crew_load(&engine->host.lingerers, relaxed);
    return committed < limit ? limit - (size_t)committed : 0;
}

/* Zero is exact: with the credit back, places can only be freed while they are being counted. */
static size_t find_room(crew_engine *engine, size_t limit)
{
    size_t room = count_uncommitted(engine, limit, crew_count_freed(engine));
    if (room > 0)
        return room;
    crew_revoke_credit(engine);
    if (crew_flags(engine) & CREW_ROOM_WANTED)
        crew_for_each_shard (shard, engine)
            crew_await_unlock(&shard->lock);
    uint64_t freed = crew_count_freed(engine);
    room = count_uncommitted(engine, limit, freed);
    if (room == 0 && engine->soft_limit == engine->hard_limit && !engine->understaffed) {
        crew_store(&engine->full_while_freed, freed + 1, relaxed);
        crew_set_flags(engine, CREW_HAS_BEEN_FULL, true);
    }
    return room;
}

bool crew_is_inside_estate(const crew_engine *engine)
{
    const crew_host *root = &engine->host;
    while (root->parent)
        root = root->parent;
    return crew_depth_inside(root) > 0;
}

/* The mark is one more than the count of places freed when the engine was last found full. With no
 * credit out, nothing but a change in that count or in the settings can make room. */
bool crew_is_still_full(const crew_engine *engine)
{
    uint64_t mark = crew_load(&engine->full_while_freed, relaxed);
    return mark != 0 && mark == crew_count_freed(engine) + 1 && !crew_refuses_new_tasks(engine);
}

static bool refuses(const crew_engine *engine, crew_entitlement entitlement)
{
    if (entitlement >= CREW_ALREADY_ACCEPTED)
        return engine->finishing || engine->state >= CREW_STOPPING;
    return crew_refuses_new_tasks(engine);
}

/* A shard that asks twice running seems to be alone, and gets all the room that there is. */
static size_t choose_credit(crew_engine *engine, const crew_shard *shard, size_t room)
{
    if (room <= 1 || engine->understaffed || engine->state != CREW_RUNNING ||
        (crew_flags(engine) & CREW_CLOSING) || crew_load(&shard->credit, relaxed) > 0)
        return 0;
    size_t share = engine->latest_borrower == shard ? room - 1 : room / 4;
    engine->latest_borrower = shard;
    return crew_min(share, CREW_MOST_CREDIT);
}

static bool has_had_tiny_tasks(const crew_engine *engine)
{
    crew_duration caught_up_at = crew_load(&engine->caught_up_at, relaxed);
    return caught_up_at != 0 && crew_os_now() - caught_up_at < RECENTLY;
}

static crew_lead judge_lead(crew_engine *engine, const crew_shard *shard)
{
    size_t backlog = crew_fifo_length(&shard->fifo);
    if (backlog < LONG_LEAD || crew_innermost_runner)
        return CREW_NO_LEAD;
    uint64_t freed_before = engine->freed_at_long_lead;
    engine->freed_at_long_lead = crew_count_freed(engine);
    uint64_t progress = engine->freed_at_long_lead - freed_before;
    if (4 * progress >= CREW_MOST_CREDIT)
        return CREW_NARROW_LEAD;
    size_t earlier = backlog - CREW_MOST_CREDIT - 1;
    bool has_doubled = (backlog ^ earlier) > earlier;
    return has_doubled && has_had_tiny_tasks(engine) ? CREW_GROWING_LEAD : CREW_NO_LEAD;
}

/* A deeper backlog needs fresh pages, which cost more than the tiny tasks in them. Runners that are
 * nearly keeping up are therefore given the time that those would take. Runners that are not may
 * be waiting for this CPU, which is worth finding out once for each doubling. */
void crew_give_way(crew_lead lead)
{
    if (lead == CREW_NARROW_LEAD)
        crew_dawdle(PAGES_FOR_A_LOAN);
    else if (lead == CREW_GROWING_LEAD)
        crew_nap(PAGES_FOR_A_LOAN);
}

static bool push_and_lend(crew_request *request, crew_entitlement entitlement, size_t room)
{
    crew_engine *engine = request->engine;
    crew_shard *shard = request->shard;
    crew_lock(&shard->lock);
    bool pushed = crew_fifo_push(&shard->fifo, request->slot);
    if (pushed) {
        size_t credit = choose_credit(engine, shard, room);
        crew_count(&shard->credit, credit);
        engine->granted += 1 + credit;
        engine->credit_is_out |= credit > 0;
        request->lead = credit == CREW_MOST_CREDIT ? judge_lead(engine, shard) : CREW_NO_LEAD;
        crew_count_arrivals(shard, 1, entitlement);
        request->must_summon = request->must_summon || crew_needs_summons(engine);
    }
    crew_unlock(&shard->lock);
    return pushed;
}

/* `staff` and `stretch` let go of the mutex, so what they follow is checked again. */
static crew_status admit_locked(crew_request *request, crew_entitlement entitlement)
{
    crew_engine *engine = request->engine;
    for (bool may_stretch = true;; may_stretch = engine->kind->stretch(engine)) {
        if (engine->understaffed && !refuses(engine, entitlement)) {
            crew_status status = engine->kind->staff(engine, &request->must_summon);
            if (status != CREW_OK)
                return status;
        }
        if (refuses(engine, entitlement))
            return CREW_SHUT_DOWN;
        size_t room = find_room(engine, engine->soft_limit);
        bool is_tight = room == 0 && engine->soft_limit < engine->hard_limit;
        if (is_tight && may_stretch)
            continue;
        if (room == 0 && entitlement == CREW_WITHIN_BOUND &&
            !(is_tight && find_room(engine, engine->hard_limit) > 0))
            return CREW_FULL;
        return push_and_lend(request, entitlement, room) ? CREW_OK : CREW_NO_MEMORY;
    }
}

/* A summons that `staff` asked for is still owed if the task then found no slot. */
static crew_status unlock_after_admission(crew_request *request, crew_status status)
{
    crew_mutex_unlock(&request->engine->mutex);
    if (status != CREW_OK && request->must_summon) {
        request->must_summon = false;
        crew_summon_and_release(request->engine);
    }
    return status;
}

crew_status crew_admit(crew_request *request, crew_entitlement entitlement)
{
    if (entitlement == CREW_WITHIN_BOUND && crew_is_still_full(request->engine))
        return CREW_FULL;
    crew_mutex_lock(&request->engine->mutex);
    return unlock_after_admission(request, admit_locked(request, entitlement));
}

/* One waiter is woken at a time. It passes the turn on when it leaves, or waits again. */
static crew_word *ring_first_waiter(crew_engine *engine)
{
    crew_set_flags(engine, CREW_ROOM_WANTED, false);
    if (crew_list_is_empty(&engine->room_waiters))
        return NULL;
    return crew_waiter_ring(crew_container_of(engine->room_waiters.next, crew_waiter, link));
}

void crew_offer_room(crew_engine *engine)
{
    crew_mutex_lock(&engine->mutex);
    crew_word *woken = crew_flags(engine) & CREW_ROOM_WANTED ? ring_first_waiter(engine) : NULL;
    crew_mutex_unlock(&engine->mutex);
    crew_waiter_wake(woken);
}

static crew_word *stop_waiting_for_room(crew_engine *engine, crew_waiter *waiter)
{
    crew_list_remove(&waiter->link);
    bool others_wait = !crew_list_is_empty(&engine->room_waiters);
    crew_set_flags(engine, CREW_ROOM_WANTED, others_wait);
    return others_wait && find_room(engine, engine->hard_limit) > 0 ? ring_first_waiter(engine)
                                                                    : NULL;
}

static crew_status park_for_room(crew_request *request, crew_duration deadline)
{
    crew_engine *engine = request->engine;
    crew_waiter waiter;
    crew_status status;
    for (bool was_first = false;; was_first = true) {
        crew_waiter_init(&waiter);
        crew_mutex_lock(&engine->mutex);
        (was_first ? crew_list_prepend : crew_list_append)(&engine->room_waiters, &waiter.link);
        crew_set_flags(engine, CREW_ROOM_WANTED, true);
        status = admit_locked(request, CREW_WITHIN_BOUND);
        if (status != CREW_FULL)
            break;
        unlock_after_admission(request, status);
        status = crew_waiter_park(&waiter, deadline);
        if (status != CREW_OK) {
            crew_mutex_lock(&engine->mutex);
            break;
        }
    }
    crew_word *woken = stop_waiting_for_room(engine, &waiter);
    unlock_after_admission(request, status);
    crew_waiter_wake(woken);
    return status == CREW_TIMEOUT ? CREW_FULL : status;
}

crew_status crew_admit_by(crew_request *request, crew_duration deadline)
{
    crew_status status = CREW_FULL;
    crew_spin spin = crew_spin_start(&crew_callers_spins, deadline);
    while (status == CREW_FULL && crew_spin_again(&spin))
        if (spin.rounds % ROUNDS_PER_TRY == 0)
            status = crew_admit(request, CREW_WITHIN_BOUND);
    return status == CREW_FULL && deadline != 0 ? park_for_room(request, deadline) : status;
}

crew_status crew_admit_unplaced(crew_engine *engine, crew_node *node)
{
    if (!crew_tally_new_task(engine, crew_own_shard(engine), 0, CREW_TASK_SUCCEEDED))
        return CREW_SHUT_DOWN;
    crew_node_change(node, 0, CREW_NODE_ENTERED);
    return CREW_OK;
}

CREW_IN_LINE crew_status admit_accepted_work(crew_request *request, crew_entitlement entitlement,
                                             bool *must_summon)
{
    crew_status status =
        crew_push_on_credit(request, entitlement) ? CREW_OK : crew_admit(request, entitlement);
    *must_summon = request->must_summon;
    return status;
}

crew_status crew_send_errand(crew_engine *engine, crew_errand *errand, bool *must_summon)
{
    crew_request request = {
        engine, crew_own_shard(engine), {crew_run_errand, errand}, false, CREW_NO_LEAD};
    return admit_accepted_work(
        &request, errand->holds_place ? CREW_ALREADY_ACCEPTED : CREW_PLACELESS, must_summon);
}

/* For a retry, which has kept its place. */
CREW_OUT_OF_LINE static crew_status push_without_place(crew_request *request, bool *must_summon)
{
    crew_shard *shard = request->shard;
    crew_lock(&shard->lock);
    crew_status status = crew_flags(request->engine) & CREW_HALTED     ? CREW_SHUT_DOWN
                         : crew_fifo_push(&shard->fifo, request->slot) ? CREW_OK
                                                                       : CREW_NO_MEMORY;
    *must_summon = status == CREW_OK && crew_needs_summons(request->engine);
    crew_unlock(&shard->lock);
    return status;
}

/* A task that was helped has left a stale slot behind, and takes that over rather than have two. */
CREW_OUT_OF_LINE static crew_status reuse_stale_slot(crew_engine *engine, crew_node *node)
{
    crew_mutex_lock(&engine->mutex);
    bool refused = refuses(engine, CREW_ALREADY_ACCEPTED);
    bool enters = !crew_node_has(node, CREW_NODE_PLACED);
    if (!refused) {
        engine->granted += enters;
        crew_tally(&engine->host, CREW_TALLY_PURGE | (enters ? CREW_TALLY_ENTER : 0));
    }
    crew_mutex_unlock(&engine->mutex);
    return refused ? CREW_SHUT_DOWN : CREW_OK;
}

crew_status crew_enqueue_again(crew_node *node, bool *must_summon)
{
    crew_engine *engine = crew_engine_of(node->host);
    crew_request request = {engine, crew_shard_for(engine, crew_node_priority(node)),
                            crew_slot_of_node(node), false, CREW_NO_LEAD};
    /* One shard keeps timers in the order that they were due. */
    if (crew_node_phase(node) == CREW_SCHEDULED && crew_node_priority(node) == CREW_PRIORITY_NORMAL)
        request.shard = crew_first_inbox(engine);

    crew_status status;
    if (crew_node_has(node, CREW_HELD_BY_SLOT))
        status = reuse_stale_slot(engine, node);
    else if (crew_node_has(node, CREW_NODE_PLACED))
        status = push_without_place(&request, must_summon);
    else
        status = admit_accepted_work(&request, CREW_ALREADY_ACCEPTED, must_summon);
    if (status == CREW_OK)
        crew_mark_queued(node, crew_draw_sample(engine));
    return status == CREW_NO_MEMORY && crew_fifo_length(&request.shard->fifo) > 0 ? CREW_FULL
                                                                                  : status;
}

bool crew_reserve_for_timers(crew_engine *engine)
{
    return crew_shard_reserve(crew_high_shard(engine)) &&
           crew_shard_reserve(crew_first_inbox(engine)) &&
           crew_shard_reserve(crew_low_shard(engine));
}
