#include "pool/runner.h"

#include "os/spin.h"
#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/lifecycle.h"
#include "pool/sampling.h"
#include "timer/timed.h"

enum { LOCK_TRIES = 16, PREFETCH_DISTANCE = 16, WHOLE_HAUL = 8 };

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

/* The nodes that are coming up are in their submitter's cache, and are likely to be alike. */
static inline void prefetch_node_at(const crew_shard *home, unsigned distance, crew_slot taken)
{
    const crew_node *like = taken.arg;
    const crew_slot *later = crew_fifo_peek(&home->fifo, distance);
    if (later && crew_slot_is_node(*later))
        crew_node_prefetch((uintptr_t)later->arg, like->traits.has_extras,
                           crew_node_is_timed(like) ? sizeof(crew_timed) : sizeof *like);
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
        prefetch_node_at(home, PREFETCH_DISTANCE - 1, *slot);
    return true;
}

/* Tallies what is owed, and pops a slot unless `slot` is NULL, under one lock. */
CREW_IN_LINE bool visit_home(crew_runner *runner, crew_slot *slot)
{
    crew_shard *home = runner->home;
    unsigned owed = runner->owed;
    runner->owed = 0;
    crew_lock(&home->lock);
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

/* Half of another runner's home is fair. A home is filled from another only when it is empty, or
 * a task could go from the front of one to the back of the next for ever. */
static size_t choose_haul(const crew_runner *runner, const crew_shard *victim, size_t length)
{
    const crew_engine *engine = runner->engine;
    size_t most = runner->pace.batch - 1;
    if (victim == runner->home || victim == crew_high_shard(engine) ||
        victim == crew_low_shard(engine))
        return 0;
    bool is_home_empty = crew_fifo_length(&runner->home->fifo) == 0;
    if (victim < crew_first_inbox(engine))
        return is_home_empty ? crew_min(most, (length - 1) / 2) : 0;
    /* Taking all of an inbox copies nothing, so its submitter is hardly held up. */
    bool takes_all =
        is_home_empty && crew_pace_is_tiny(&runner->pace) && length < WHOLE_HAUL * most;
    return takes_all ? length - 1 : crew_min(most, length - 1);
}

/* Takes the victim locked, and unlocks it. A haul holds both locks, so it is never out of sight. */
static bool take_from_locked(crew_runner *runner, crew_shard *victim, crew_slot *slot)
{
    crew_engine *engine = runner->engine;
    size_t length = crew_fifo_length(&victim->fifo);
    size_t haul = length > 1 ? choose_haul(runner, victim, length) : 0;
    bool hauls = haul > 0 && crew_try_lock(&runner->home->lock);
    bool taken = length > 0 && !(crew_flags(engine) & CREW_GATE_SHUT);
    crew_fifo *home = &runner->home->fifo;
    bool refills = taken && hauls && crew_fifo_length(home) == 0 &&
                   crew_fifo_move(&victim->fifo, home, haul + 1) > 0;
    if (taken && !refills) {
        crew_fifo_pop(&victim->fifo, slot);
        if (hauls)
            crew_fifo_move(&victim->fifo, home, haul);
    }
    crew_unlock(&victim->lock);
    if (refills) {
        crew_fifo_pop(home, slot);
        runner->pace.last_round = runner->pace.window_start;
    }
    if (hauls)
        runner->home->fresh = 0;
    bool empties =
        taken && length > 1 && (haul == length - 1 || length == 2) && victim != runner->home;
    crew_pace_note_take(&runner->pace, empties ? victim : NULL, taken && !crew_slot_is_node(*slot));
    crew_node_set_priority(&runner->posted, crew_priority_of_shard(engine, victim));
    if (!hauls)
        return taken;
    for (unsigned ahead = 0; taken && crew_slot_is_node(*slot) && ahead < PREFETCH_DISTANCE;
         ahead++)
        prefetch_node_at(runner->home, ahead, *slot);
    /* To a runner that is looking at the shards one by one, a haul is a push like any other. */
    bool must_summon = taken && crew_needs_summons(engine);
    crew_unlock(&runner->home->lock);
    if (must_summon)
        crew_summon_and_release(engine);
    return taken;
}

static bool take_from(crew_runner *runner, crew_shard *victim, crew_slot *slot)
{
    if (crew_fifo_length(&victim->fifo) == 0)
        return false;
    crew_lock(&victim->lock);
    return take_from_locked(runner, victim, slot);
}

static bool lock_without_waiting_long(crew_shard *shard)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (crew_try_lock(&shard->lock))
            return true;
        crew_os_relax();
    }
    return false;
}

/* In a chain of tiny tasks, each submitted by the one before, stealing the one link that waits
 * would only drag the chain from one CPU to another. */
static bool is_left_to_its_owner(crew_runner *runner, const crew_shard *victim)
{
    crew_engine *engine = runner->engine;
    if (victim == runner->home || victim >= crew_first_inbox(engine) ||
        crew_fifo_length(&victim->fifo) > 1)
        return false;
    uint64_t settled = crew_shard_settled(victim);
    crew_dawdle(CREW_SHORTEST_PAUSE);
    if (crew_shard_settled(victim) - settled < 2 || crew_fifo_length(&victim->fifo) > 1)
        return false;
    crew_store(&engine->caught_up_at, crew_os_now(), relaxed);
    runner->stood_back = true;
    return true;
}

/* Goes round the homes and inboxes. With `skipped`, it passes any whose holder seems preempted. */
static bool take_in_turn(crew_runner *runner, crew_slot *slot, bool *skipped)
{
    const crew_engine *engine = runner->engine;
    unsigned count = (unsigned)engine->homes + engine->inboxes;
    unsigned index = crew_flags(engine) & CREW_ORDERED ? 0 : runner->next_victim;
    for (unsigned looked = 0; looked < count; looked++) {
        crew_shard *victim = crew_first_home(engine) + index;
        index = index + 1 == count ? 0 : index + 1;
        if (victim != runner->awaited &&
            (crew_fifo_length(&victim->fifo) == 0 || is_left_to_its_owner(runner, victim)))
            continue;
        if (!skipped) {
            crew_lock(&victim->lock);
        } else if (!lock_without_waiting_long(victim)) {
            *skipped = true;
            continue;
        }
        if (take_from_locked(runner, victim, slot)) {
            runner->next_victim = index;
            return true;
        }
    }
    return false;
}

static bool take_normal(crew_runner *runner, crew_slot *slot)
{
    if (crew_flags(runner->engine) & CREW_ORDERED)
        return take_in_turn(runner, slot, NULL);
    bool skipped = false;
    return take_in_turn(runner, slot, &skipped) || (skipped && take_in_turn(runner, slot, NULL));
}

/* The stream's own shard was emptied a moment ago, and a look would take it from its submitter. */
static bool has_caught_up_with_stream(const crew_runner *runner)
{
    if (!runner->pace.stream || !runner->may_pause || !crew_pace_is_tiny(&runner->pace))
        return false;
    crew_for_each_shard (shard, runner->engine)
        if (shard != runner->pace.stream && crew_fifo_length(&shard->fifo) > 0)
            return false;
    return true;
}

CREW_OUT_OF_LINE static bool take_from_anywhere(crew_runner *runner, crew_slot *slot)
{
    crew_engine *engine = runner->engine;
    pay_dues(runner);
    runner->home = crew_flags(engine) & CREW_ONE_HOME ? crew_first_home(engine) : runner->own_home;
    runner->stood_back = false;
    bool taken = !has_caught_up_with_stream(runner) &&
                 (take_from(runner, crew_high_shard(engine), slot) || take_normal(runner, slot) ||
                  take_from(runner, crew_low_shard(engine), slot));
    runner->awaited = NULL;
    if (taken) {
        runner->away = crew_node_priority(&runner->posted) != CREW_PRIORITY_NORMAL;
        crew_runner_stop_searching(runner);
        return true;
    }
    runner->away = true;
    if (runner->pace.stream && crew_pace_is_tiny(&runner->pace))
        crew_store(&engine->caught_up_at, runner->pace.window_start, relaxed);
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
    bool looks_around = crew_unlikely(--runner->pace.window_left == 0) && review_pace(runner);
    bool stays_home = !looks_around && runner->pace.batch > 1 && !runner->away &&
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

CREW_OUT_OF_LINE static void run_unusual_slot(crew_runner *runner, crew_slot slot, uint32_t flags)
{
    crew_node *node = crew_slot_is_node(slot) ? slot.arg : NULL;
    if (node && !crew_claim_node(node)) {
        runner->owed = CREW_TALLY_PURGE;
        return;
    }
    announce_run(runner, node ? crew_node_name(node) : NULL);
    if (crew_unlikely((flags & CREW_TRACING) || (node && node->queued_at != 0)))
        run_timed_slot(runner, slot);
    else
        run_claimed_slot(runner, slot);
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
        crew_slot slot;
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

CREW_IN_LINE void run_slot(crew_runner *runner, crew_slot slot, bool goes_on)
{
    uint32_t flags = crew_flags(runner->engine);
    if (!crew_slot_is_post(slot) || crew_unlikely(flags & (CREW_HAS_RUN_HOOKS | CREW_TRACING))) {
        run_unusual_slot(runner, slot, flags);
        return;
    }
    announce_run(runner, NULL);
    crew_run *run = &runner->run;
    run->scope.node = &runner->posted;
    run->stage = CREW_IN_TASK;
    crew_slot other;
    if (call_post(runner, slot) && goes_on && runner->pace.batch > 1 && !runner->away &&
        run_further_posts(runner, &other)) {
        run->stage = CREW_BETWEEN_RUNS;
        run_unusual_slot(runner, other, flags);
    } else if (crew_unlikely(run->touched)) {
        crew_run_conclude(run);
        collect_settling(runner);
    } else {
        run->stage = CREW_BETWEEN_RUNS;
        runner->owed = CREW_TALLY_COMPLETE;
    }
}

CREW_IN_LINE bool run_next_slot(crew_runner *runner, bool goes_on)
{
    crew_slot slot;
    if (!take_slot(runner, &slot))
        return false;
    run_slot(runner, slot, goes_on);
    return true;
}

bool crew_runner_step(crew_runner *runner)
{
    return run_next_slot(runner, false);
}

void crew_runner_drain(crew_runner *runner)
{
    while (run_next_slot(runner, true)) {
    }
}

bool crew_runner_await_stream(crew_runner *runner, bool can_spare_cpu)
{
    if (!runner->pace.stream)
        return false;
    runner->awaited =
        runner->pace.stream >= crew_first_inbox(runner->engine) ? runner->pace.stream : NULL;
    runner->pace.stream = NULL;
    if (can_spare_cpu)
        crew_dawdle(runner->pace.pause);
    return true;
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
    runner->may_pause = runner->stood_back = false;
    runner->next_victim = 0;
    runner->awaited = NULL;
    runner->outer = crew_innermost_runner;
    crew_activity_init(&runner->own_activity);
    runner->activity = runner->outer ? runner->outer->activity : &runner->own_activity;
    crew_innermost_runner = runner;
}

void crew_runner_close(crew_runner *runner)
{
    crew_innermost_runner = runner->outer;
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
