#include "executor/search.h"

#include "executor/sampling.h"
#include "os/spin.h"
#include "queue/slab_cache.h"

/* A batch is about this much work, judged by the time that the last window of tasks took. */
#define BATCH_DURATION (10 * CREW_MICROSECOND)

/* A runner of short tasks reads the clock for that anyway, so it ends turns long before a tick. */
#define USUAL_TURN (80 * CREW_MICROSECOND)

#ifndef CREW_TASKS_PER_WINDOW
#define CREW_TASKS_PER_WINDOW 32
#endif

/* A runner that keeps up with a stream of tiny tasks would take them one by one as they are
 * pushed, and slow the submitter and itself. So it lets a batch gather for this long. */
#define GATHERING_PAUSE (2 * CREW_MICROSECOND)

static void estimate_batch_size(crew_runner *runner)
{
    crew_duration now = crew_os_now();
    if (runner->window_start != 0) {
        crew_duration elapsed = now - runner->window_start;
        crew_duration size = BATCH_DURATION * runner->tasks_in_window / (elapsed + 1);
        if ((runner->time_in_turn += elapsed) >= USUAL_TURN)
            runner->tasks_left_in_turn = 1;
        runner->batch_size = (unsigned)crew_min(crew_max(size, 1), 1 << CREW_MOST_SAMPLE_SHIFT);
        crew_set_sample_rate(runner->executor, runner->batch_size);
    }
    runner->window_start = now;
    runner->tasks_in_window = 0;
}

void crew_time_window_if_full(crew_runner *runner)
{
    if (runner->tasks_in_window >= (runner->window_start == 0 ? 2 : CREW_TASKS_PER_WINDOW))
        estimate_batch_size(runner);
}

void crew_end_turn(crew_runner *runner, uint32_t tick)
{
    if (tick != runner->tick && runner->window_start != 0)
        estimate_batch_size(runner);
    if (tick != runner->tick)
        crew_decay_slabs_between_tasks();
    runner->tick = tick;
    runner->tasks_left_in_turn = CREW_MOST_TASKS_PER_TURN;
    runner->time_in_turn = 0;
    crew_leave_batch(runner);
    runner->is_own_turn = false;
    crew_end_rotations(runner->rotations);
}

void crew_leave_batch(crew_runner *runner)
{
    if (runner->source && !crew_shard_leave_batch(runner->executor, runner->source, runner->batch))
        runner->batch = NULL;
    runner->source = NULL;
}

/* Whoever leaves a batch must go on taking tasks, since other threads may have started younger ones
 * that wait for those in it. So a helper, which goes back to its own task, takes none. Nor does a
 * runner that has no memory for one. */
static crew_batch *prepare_batch(crew_runner *runner)
{
    if (runner->batch_size == 1 || runner->is_for_a_wait)
        return NULL;
    crew_origin origin;
    if (!runner->batch && (runner->batch = crew_slab_allocate(CREW_LARGE_OBJECT, &origin)))
        *runner->batch = (crew_batch){.lock = &runner->stripe->lock, .origin = origin};
    if (runner->batch)
        runner->batch->tick = runner->tick;
    return runner->batch;
}

static bool claim_from(crew_runner *runner, unsigned number, crew_claim *claim)
{
    crew_shard *shard = &runner->executor->shards[number];
    if (!crew_shard_claim(runner->executor, shard, claim))
        return false;
    if (claim->count > 1) {
        runner->source = shard;
        runner->drained = claim->took_last ? shard : NULL;
    }
    return true;
}

/* Claims from a shard that the runner has been at lately, leaving its mark if it is empty. */
static bool claim_again_from(crew_runner *runner, unsigned number, crew_claim *claim)
{
    return (runner->shards >> number & 1) &&
           crew_shard_has_work(&runner->executor->shards[number]) &&
           claim_from(runner, number, claim);
}

static bool claim_by_turns(crew_runner *runner, unsigned urgency, uint64_t marked,
                           crew_claim *claim)
{
    const crew_executor *executor = runner->executor;
    crew_rotation *rotation = &runner->rotations[urgency];
    unsigned own = crew_shard_number_at(executor, runner->index.index);
    if (urgency == 1 && runner->is_own_turn && claim_again_from(runner, own, claim))
        return true;
    if (rotation->claims_left > 0 && claim_again_from(runner, rotation->shard, claim)) {
        rotation->claims_left--;
        return true;
    }
    rotation->claims_left = 0;
    for (uint64_t unseen = marked | (urgency == 1 ? UINT64_C(1) << own : 0); unseen;) {
        uint64_t later = unseen & (UINT64_MAX - 1) << rotation->shard;
        unsigned number = rotation->shard = crew_lowest_bit(later ? later : unseen);
        unseen &= ~(UINT64_C(1) << number);
        runner->is_own_turn |= number == own;
        if ((marked >> number & 1) && claim_from(runner, number, claim)) {
            rotation->claims_left =
                crew_is_linked_shard(number)
                    ? (unsigned)crew_load(&executor->shards[number].listed, relaxed)
                    : UINT_MAX;
            return true;
        }
    }
    return false;
}

/* It goes by one look at all the marks, since a lane's request may move from one priority to
 * another. A claim that fails clears marks, but for those that a transit keeps. */
static bool claim_most_urgent(crew_runner *runner, crew_claim *claim)
{
    const crew_executor *executor = runner->executor;
    for (unsigned round = 0;;) {
        uint64_t marked = crew_marked_shards(executor) & runner->shards;
        unsigned urgency = crew_top_urgency_among(marked);
        if (!marked || urgency < runner->least_urgency)
            return false;
        claim->unless_marked = crew_shards_above(urgency) & runner->shards;
        if (claim_by_turns(runner, urgency, marked & crew_shards_of(urgency), claim)) {
            runner->post.traits.urgency = urgency & 3;
            runner->more_urgent_shards = claim->unless_marked;
            return true;
        }
        if (crew_flags(executor) & CREW_HOLDS_TASKS)
            return false;
        if (crew_has_transit(executor))
            crew_back_off(&round);
    }
}

/* It searches meanwhile, so that the stream's pushes wake nobody. */
static void let_a_batch_gather(crew_runner *runner)
{
    const crew_executor *executor = runner->executor;
    uint64_t others = ~(UINT64_C(1) << (runner->drained - executor->shards));
    bool is_own = runner->drained == crew_own_shard(executor, 1) && executor->local_queues > 0 &&
                  !(crew_flags(executor) & CREW_ORDERED);
    runner->drained = NULL;
    if (is_own || crew_sees_work_in(executor, others))
        return;
    if (crew_load(&executor->idle_state, relaxed) == 0)
        crew_runner_start_searching(runner);
    crew_spin_through(GATHERING_PAUSE);
}

bool crew_search(crew_runner *runner, crew_claim *claim)
{
    crew_leave_batch(runner);
    crew_time_window_if_full(runner);
    if (runner->drained)
        let_a_batch_gather(runner);
    claim->unless_flags = CREW_HOLDS_TASKS;
    /* As prepare_batch explains, a surplus worker stays, taking tasks singly, until no batch is
     * left over. */
    bool is_surplus = crew_flags(runner->executor) & CREW_SURPLUS;
    if (is_surplus && !crew_has_abandoned_batch(runner->executor))
        return false;
    claim->batch = is_surplus ? NULL : prepare_batch(runner);
    claim->most = crew_min(runner->batch_size, CREW_LARGEST_BATCH);
    return claim_most_urgent(runner, claim);
}
