/* Finding a task anywhere but at home, and hauling more of them there. */
#include "pool/runner.h"

#include "os/spin.h"

/* A runner of short tasks that meets a submitter at a priority's one shard stands back for this
 * long. Taking turns task by task would pass the shard from cache to cache, and slow both. */
#define STANDING_BACK_PAUSE (2 * CREW_MICROSECOND)

enum { LOCK_TRIES = 16, SHORT_TASK_BATCH = 8 };

/* Taking all of an inbox copies nothing, and so hardly holds its submitter up. A runner of tiny
 * tasks does that for up to this many batches. */
enum { WHOLE_HAUL = 8 };

/* From a backlog with plenty for every runner, it takes a few batches at once. */
enum { PLENTY_OF_BATCHES = 512, GENEROUS_HAUL = 4 };

/* How many to take home, besides the one to run. Half of another runner's home is fair. A home is
 * filled from another only when it is empty, or a task could go from the front of one to the back
 * of the next for ever. */
static size_t choose_haul(const crew_runner *runner, const crew_shard *victim, size_t length)
{
    const crew_engine *engine = runner->engine;
    size_t batch = runner->pace.batch;
    if (length <= 1 || victim == runner->home ||
        crew_priority_of_shard(engine, victim) != CREW_PRIORITY_NORMAL)
        return 0;
    bool is_home_empty = crew_fifo_length(&runner->home->fifo) == 0;
    if (victim < crew_first_inbox(engine))
        return is_home_empty ? crew_min(batch - 1, (length - 1) / 2) : 0;
    if (is_home_empty && crew_pace_is_tiny(&runner->pace) && length < WHOLE_HAUL * batch)
        return length - 1;
    bool is_plenty = batch > 1 && length > PLENTY_OF_BATCHES * batch;
    return crew_min(is_plenty ? GENEROUS_HAUL * batch : batch, length) - 1;
}

/* Takes both shards locked, and unlocks them. Holding both keeps the tasks in sight. The slot to
 * run goes home with the rest if it can, so that the victim is let go before any is read. */
static void haul_and_unlock(crew_runner *runner, crew_shard *victim, size_t haul, crew_slot *slot)
{
    crew_shard *home = runner->home;
    bool refills = crew_fifo_length(&home->fifo) == 0 &&
                   crew_fifo_move(&victim->fifo, &home->fifo, haul + 1) > 0;
    if (!refills) {
        crew_fifo_pop(&victim->fifo, slot);
        crew_fifo_move(&victim->fifo, &home->fifo, haul);
    }
    crew_unlock(&victim->lock);
    if (refills) {
        crew_fifo_pop(&home->fifo, slot);
        crew_pace_note_round(&runner->pace);
    }
    home->fresh = 0;
    for (unsigned ahead = 0; crew_slot_is_node(*slot) && ahead < CREW_PREFETCH_DISTANCE; ahead++)
        crew_prefetch_queued_node(home, ahead, slot->arg);
    /* To a runner that is looking at the shards one by one, a haul is a push like any other. */
    bool must_summon = crew_needs_summons(runner->engine);
    crew_unlock(&home->lock);
    if (must_summon)
        crew_summon_and_release(runner->engine);
}

/* Takes the victim locked, and unlocks it. */
static bool take_from_locked(crew_runner *runner, crew_shard *victim, crew_slot *slot)
{
    crew_engine *engine = runner->engine;
    size_t length = crew_fifo_length(&victim->fifo);
    if (length == 0 || (crew_flags(engine) & CREW_GATE_SHUT)) {
        crew_unlock(&victim->lock);
        crew_pace_note_take(&runner->pace, NULL, runner->pace.took_a_post);
        return false;
    }
    size_t haul = choose_haul(runner, victim, length);
    if (haul > 0 && crew_try_lock(&runner->home->lock)) {
        haul_and_unlock(runner, victim, haul, slot);
    } else {
        runner->latest_slot = crew_fifo_peek(&victim->fifo, 0);
        crew_fifo_pop(&victim->fifo, slot);
        crew_unlock(&victim->lock);
    }
    bool empties = length > 1 && (haul == length - 1 || length == 2) && victim != runner->home;
    crew_pace_note_take(&runner->pace, empties ? victim : NULL, !crew_slot_is_node(*slot));
    crew_node_set_priority(&runner->posted, crew_priority_of_shard(engine, victim));
    return true;
}

static bool take_from(crew_runner *runner, crew_shard *victim, crew_slot *slot)
{
    if (crew_fifo_length(&victim->fifo) == 0)
        return false;
    if (!crew_try_lock(&victim->lock)) {
        if (runner->pace.batch > SHORT_TASK_BATCH)
            crew_dawdle(STANDING_BACK_PAUSE);
        crew_lock(&victim->lock);
    }
    return take_from_locked(runner, victim, slot);
}

static bool lock_without_waiting_long(crew_shard *shard)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (crew_try_lock_or_ask(&shard->lock))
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

bool crew_runner_search(crew_runner *runner, crew_slot *slot)
{
    crew_engine *engine = runner->engine;
    runner->stood_back = false;
    if (runner->searching) { /* as crew_post does, it overlaps the trips that a lone task takes */
        __builtin_prefetch(&engine->coverage, 1);
        __builtin_prefetch(runner->latest_slot);
    }
    bool taken = !has_caught_up_with_stream(runner) &&
                 (take_from(runner, crew_high_shard(engine), slot) || take_normal(runner, slot) ||
                  take_from(runner, crew_low_shard(engine), slot));
    runner->awaited = NULL;
    if (!taken && runner->pace.stream && crew_pace_is_tiny(&runner->pace))
        crew_store(&engine->caught_up_at, runner->pace.window_start, relaxed);
    return taken;
}

bool crew_runner_await_stream(crew_runner *runner, bool can_spare_cpu)
{
    const crew_shard *stream = runner->pace.stream;
    if (!stream)
        return false;
    runner->awaited = stream >= crew_first_inbox(runner->engine) ? stream : NULL;
    runner->pace.stream = NULL;
    if (can_spare_cpu)
        crew_dawdle(runner->pace.pause);
    return true;
}
