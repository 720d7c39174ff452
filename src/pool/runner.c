#include "pool/runner.h"

#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/lifecycle.h"
#include "pool/sampling.h"

CREW_THREAD_LOCAL crew_runner *crew_innermost_runner;
CREW_THREAD_LOCAL unsigned crew_own_inbox;

void crew_assign_inbox(void)
{
    static atomic_uint submitters;
    crew_own_inbox = crew_fetch_add(&submitters, 1, relaxed) | 1U << 31;
}

/* Returns true when it is time for a round. */
CREW_OUT_OF_LINE static bool review_pace(crew_runner *runner)
{
    crew_pace *pace = &runner->pace;
    bool has_measured = pace->window_start != 0;
    bool is_round = crew_pace_close_window(pace, crew_flags(runner->engine));
    if (has_measured)
        crew_set_sample_rate(runner->engine, pace->batch);
    if (crew_pace_is_tiny(pace))
        crew_lease_take(&runner->home->lock, pace->window_start);
    else
        crew_lease_give_up();
    return is_round;
}

/* Call it once for each take. */
static inline bool is_time_to_look_around(crew_runner *runner)
{
    return (crew_unlikely(--runner->pace.window_left == 0) && review_pace(runner)) ||
           runner->pace.batch == 1;
}

CREW_IN_LINE bool pop_at_home(crew_runner *runner, crew_shard *home, crew_slot *slot)
{
    if (home->fresh > 0 && runner->pace.newest_first && crew_fifo_pop_newest(&home->fifo, slot)) {
        home->fresh--;
        return true;
    }
    if (!crew_fifo_pop(&home->fifo, slot))
        return false;
    if (crew_slot_is_node(*slot))
        crew_prefetch_queued_node(home, CREW_PREFETCH_DISTANCE - 1, slot->arg);
    return true;
}

/* Tallies what is owed, and pops a slot unless `slot` is NULL, under one lock. */
CREW_IN_LINE bool visit_home(crew_runner *runner, crew_slot *slot)
{
    crew_shard *home = runner->home;
    unsigned owed = runner->owed;
    runner->owed = 0;
    crew_lock(&home->lock);
    if (crew_likely(owed == CREW_TALLY_SETTLE))
        crew_shard_count(home, CREW_TALLY_SETTLE, CREW_TASK_SUCCEEDED);
    else
        crew_shard_count(home, owed, CREW_TASK_SUCCEEDED);
    uint32_t flags = crew_flags(runner->engine);
    bool taken = slot && !(flags & CREW_GATE_SHUT) && pop_at_home(runner, home, slot);
    crew_unlock(&home->lock);
    if (crew_unlikely(flags & CREW_ROOM_WANTED) && (owed & CREW_TALLY_FREE))
        crew_offer_room(runner->engine);
    return taken;
}

CREW_OUT_OF_LINE static void pay_dues(crew_runner *runner)
{
    if (runner->owed)
        visit_home(runner, NULL);
}

CREW_OUT_OF_LINE static bool take_from_anywhere(crew_runner *runner, crew_slot *slot)
{
    crew_engine *engine = runner->engine;
    pay_dues(runner);
    runner->home = crew_flags(engine) & CREW_ONE_HOME ? crew_first_home(engine) : runner->own_home;
    if (crew_runner_search(runner, slot)) {
        runner->away = crew_node_priority(&runner->posted) != CREW_PRIORITY_NORMAL;
        crew_runner_stop_searching(runner);
        return true;
    }
    runner->away = true;
    crew_lease_give_up();
    /* Whoever settles the last task finds nothing next, so only then can the engine be idle. */
    if (crew_flags(engine) & CREW_WATCHED)
        crew_review(engine);
    return false;
}

CREW_IN_LINE bool take_slot(crew_runner *runner, crew_slot *slot)
{
    if (crew_unlikely(crew_runner_is_forked(runner)))
        return false;
    bool stays_home = !is_time_to_look_around(runner) && !runner->away &&
                      crew_fifo_length(&crew_high_shard(runner->engine)->fifo) == 0;
    if (crew_likely(stays_home) && visit_home(runner, slot))
        return true;
    crew_slot found = {0}; /* taking the address of the caller's would keep that out of registers */
    bool taken = take_from_anywhere(runner, &found);
    *slot = found;
    return taken;
}

static inline void collect_settling(crew_runner *runner)
{
    if (runner->run.owes_settling)
        runner->owed |= CREW_TALLY_SETTLE;
    runner->run.owes_settling = false;
}

static inline void announce_run(crew_runner *runner, const char *name)
{
    if (crew_unlikely(name || (runner->pace.batch == 1 && crew_load(&crew_is_observed, relaxed))))
        crew_activity_note_run(runner->activity, name);
    else
        crew_activity_begin_run(runner->activity);
}

/* A slot that is a node has been claimed. */
static inline void run_claimed_slot(crew_runner *runner, crew_slot slot)
{
    if (crew_slot_is_errand(slot)) {
        runner->owed = crew_errand_frees(slot.arg) | CREW_TALLY_SETTLE;
        crew_lease_give_up();
        crew_run_errand(slot.arg);
        return;
    }
    runner->posted.run = slot.run;
    runner->posted.arg = slot.arg;
    crew_run_node(&runner->run, crew_slot_is_node(slot) ? slot.arg : &runner->posted);
    collect_settling(runner);
}

CREW_OUT_OF_LINE static void run_timed_slot(crew_runner *runner, crew_slot slot)
{
    crew_stopwatch watch;
    crew_start_stopwatch(&watch, crew_slot_is_node(slot) ? slot.arg : NULL);
    run_claimed_slot(runner, slot);
    crew_stop_stopwatch(&watch, runner->engine, runner->activity);
}

CREW_IN_LINE void run_slot_in_full(crew_runner *runner, crew_slot slot, uint32_t flags)
{
    crew_node *node = crew_slot_is_node(slot) ? slot.arg : NULL;
    if (node && !crew_claim_node(node)) {
        runner->owed = CREW_TALLY_PURGE;
        return;
    }
    do {
        runner->successor = NULL;
        announce_run(runner, node ? crew_node_name(node) : NULL);
        if (crew_unlikely((flags & CREW_TRACING) || (node && node->queued_at != 0)))
            run_timed_slot(runner, slot);
        else
            run_claimed_slot(runner, slot);
        node = runner->successor;
        slot = crew_slot_of_node(node);
    } while (node);
}

static bool would_come_first(const crew_runner *runner, const crew_shard *shard)
{
    const uint32_t unusual = CREW_GATE_SHUT | CREW_MEASURING | CREW_TRACING;
    return !(crew_flags(runner->engine) & unusual) && crew_fifo_length(&shard->fifo) == 0 &&
           crew_fifo_length(&runner->home->fifo) == 0 &&
           crew_fifo_length(&crew_high_shard(runner->engine)->fifo) == 0;
}

/* The successor takes a place, but does not enter: it is settled in place of the task before it. */
bool crew_runner_run_next(crew_node *node)
{
    crew_runner *runner = crew_innermost_runner;
    if (!runner || &runner->engine->host != node->host || !runner->is_draining ||
        crew_runner_is_forked(runner) || crew_node_priority(node) != CREW_PRIORITY_NORMAL ||
        !crew_end_is_at_last_follower(&runner->run.ending))
        return false;
    if (is_time_to_look_around(runner) && crew_sees_work(runner->engine)) {
        runner->away = true;
        return false;
    }
    crew_shard *shard = crew_own_shard(runner->engine);
    crew_lock(&shard->lock);
    bool takes = crew_load(&shard->credit, relaxed) > 0 && would_come_first(runner, shard);
    if (takes)
        crew_count(&shard->credit, UINT32_MAX);
    crew_unlock(&shard->lock);
    if (!takes)
        return false;
    crew_agenda_note_queued(node);
    crew_node_change(node, 0, CREW_NODE_PLACED | CREW_NODE_ENTERED);
    node->queued_at = 0;
    runner->run.owes_settling = false;
    runner->successor = node;
    return true;
}

/* A posted task that no hook sees and that makes no call about itself can only succeed, and has no
 * done, future or group. All that is left of its ending is to be counted. Returns whether it was
 * such a task. */
CREW_IN_LINE bool call_post(crew_runner *runner, crew_slot slot)
{
    runner->posted.run = slot.run;
    runner->posted.arg = slot.arg;
    slot.run(slot.arg);
    return crew_likely(!runner->run.touched);
}

/* visit_home and call_post in a loop, for a runner that has just run a post. It leaves anything
 * out of the ordinary to them, but for a slot that it has already popped: it returns true then. */
CREW_OUT_OF_LINE static bool run_further_posts(crew_runner *runner, crew_slot *other)
{
    const crew_engine *engine = runner->engine;
    const crew_fifo *high = &crew_high_shard(engine)->fifo;
    crew_shard *home = runner->home;
    crew_activity *activity = runner->activity;
    const uint16_t generation = engine->handle.generation;
    while (runner->pace.window_left > 1 && crew_fifo_length(high) == 0 &&
           generation == crew_os_generation && crew_lock_at_once(&home->lock)) {
        crew_slot slot = {0};
        if (crew_unlikely(
                (crew_flags(engine) & (CREW_GATE_SHUT | CREW_ROOM_WANTED | CREW_TRACING)) ||
                !pop_at_home(runner, home, &slot))) {
            crew_unlock(&home->lock);
            break;
        }
        crew_shard_count(home, CREW_TALLY_COMPLETE, CREW_TASK_SUCCEEDED);
        crew_unlock(&home->lock);
        runner->pace.window_left--;
        if (crew_unlikely(!crew_slot_is_post(slot))) {
            *other = slot;
            return true;
        }
        crew_activity_begin_run(activity);
        if (!call_post(runner, slot))
            break;
    }
    return false;
}

/* Returns true if it has left in *slot the next one, which is no post. */
CREW_IN_LINE bool run_posts(crew_runner *runner, crew_slot *slot)
{
    announce_run(runner, NULL);
    crew_run *run = &runner->run;
    run->scope.node = &runner->posted;
    run->stage = CREW_IN_TASK;
    crew_slot other;
    if (call_post(runner, *slot) && runner->is_draining && runner->pace.batch > 1 &&
        !runner->away && run_further_posts(runner, &other)) {
        run->stage = CREW_BETWEEN_RUNS;
        *slot = other;
        return true;
    }
    if (crew_unlikely(run->touched)) {
        crew_run_conclude(run);
        collect_settling(runner);
    } else {
        run->stage = CREW_BETWEEN_RUNS;
        runner->owed = CREW_TALLY_COMPLETE;
    }
    return false;
}

CREW_IN_LINE void run_slot(crew_runner *runner, crew_slot slot)
{
    uint32_t flags = crew_flags(runner->engine);
    bool is_unseen = crew_slot_is_post(slot) && !(flags & (CREW_HAS_RUN_HOOKS | CREW_TRACING));
    if (!is_unseen || run_posts(runner, &slot))
        run_slot_in_full(runner, slot, flags);
}

CREW_IN_LINE bool run_next_slot(crew_runner *runner)
{
    crew_slot slot = {0};
    if (!take_slot(runner, &slot))
        return false;
    run_slot(runner, slot);
    return true;
}

bool crew_runner_step(crew_runner *runner)
{
    return run_next_slot(runner);
}

void crew_runner_drain(crew_runner *runner)
{
    runner->is_draining = true;
    while (run_next_slot(runner)) {
    }
    runner->is_draining = false;
}

void crew_runner_open(crew_runner *runner, crew_engine *engine, crew_shard *home, bool searching)
{
    crew_run_open(&runner->run, &engine->host, true);
    crew_node_stand_in(&runner->posted, &engine->host, NULL, NULL, CREW_PRIORITY_NORMAL);
    crew_pace_reset(&runner->pace);
    runner->engine = engine;
    runner->home = runner->own_home = home;
    runner->owed = 0;
    runner->searching = searching;
    runner->away = true;
    runner->may_pause = runner->stood_back = runner->is_draining = false;
    runner->next_victim = 0;
    runner->awaited = NULL;
    runner->latest_slot = NULL;
    runner->outer = crew_innermost_runner;
    crew_activity_init(&runner->own_activity);
    runner->activity = runner->outer ? runner->outer->activity : &runner->own_activity;
    crew_innermost_runner = runner;
}

void crew_runner_close(crew_runner *runner)
{
    crew_innermost_runner = runner->outer;
    runner->is_draining = false;
    if (crew_runner_is_forked(runner)) {
        crew_scope_leave(&runner->run.scope);
        crew_own_lease = NULL;
        return;
    }
    crew_run_close(&runner->run);
    collect_settling(runner);
    pay_dues(runner);
    crew_lease_give_up();
}
