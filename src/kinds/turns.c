#include "kinds/turns.h"

#include "executor/backlog.h"
#include "executor/finally.h"
#include "executor/review.h"

/* A lane's request can be withdrawn, so only a running turn holds the lane up. */
void crew_turns_refresh(crew_executor *executor)
{
    crew_turns *turns = crew_turns_of(executor);
    executor->life.occupants = turns->running + (turns->is_requested && !executor->host.parent);
    executor->life.has_no_runner = !turns->is_requested && turns->running == 0;
    crew_set_flags(executor, CREW_SURPLUS, turns->running + turns->needs_extra_turn > turns->limit);
    crew_set_wakeable(executor,
                      crew_turns_allow_another(turns) && !(crew_flags(executor) & CREW_THROTTLED));
}

static bool has_batch_and_no_room(const crew_turns *turns)
{
    return turns->running >= turns->limit && crew_has_abandoned_batch(&turns->executor);
}

void crew_turns_set_limit(crew_turns *turns, unsigned limit)
{
    bool had_room = turns->running < turns->limit;
    turns->limit = limit;
    if (had_room)
        turns->needs_extra_turn = has_batch_and_no_room(turns);
}

void crew_turns_note_request(crew_turns *turns)
{
    crew_assert(!turns->is_requested);
    crew_retain(&turns->executor);
    turns->is_requested = true;
    crew_add_searcher(&turns->executor);
    crew_turns_refresh(&turns->executor);
}

void crew_turns_drop_request(crew_turns *turns)
{
    crew_assert(turns->is_requested);
    turns->is_requested = false;
    crew_remove_searcher(&turns->executor);
    crew_turns_refresh(&turns->executor);
}

void crew_give_up_for_lack_of_threads(crew_executor *executor)
{
    crew_cancel_backlog(executor, CREW_NO_THREAD);
    crew_review_if_watched(executor);
}

static void follow_up_turn(void *arg)
{
    crew_executor *executor = &((crew_turn *)arg)->turns->executor;
    executor->kind->wake(executor);
    crew_review_if_watched(executor);
}

static void let_go_of_turn(void *arg)
{
    crew_turn *turn = arg;
    crew_executor *executor = &turn->turns->executor;
    if (turn->is_helping)
        crew_count_events(executor->host.parent, CREW_COUNT_SETTLE);
    crew_release(executor);
}

/* The next turn is requested before the parent settles this one, so the parent is not idle in
 * between. */
static void leave_turn(void *arg)
{
    crew_turn *turn = arg;
    crew_turns *turns = turn->turns;
    crew_executor *executor = &turns->executor;
    crew_end_rotations(turn->runner.rotations);
    crew_mutex_lock(&executor->mutex);
    crew_copy_hidden(turns->rotations, turn->runner.rotations, sizeof turns->rotations);
    crew_happens_before(&turns->running);
    turns->helping -= turn->is_helping;
    bool is_last = --turns->running == 0;
    turns->needs_extra_turn = has_batch_and_no_room(turns);
    crew_runner_sign_off(&turn->runner);
    crew_turns_refresh(executor);
    crew_mutex_unlock(&executor->mutex);
    if (is_last)
        crew_shrink_shards(executor);
    crew_try_finally(follow_up_turn, let_go_of_turn, turn);
}

void crew_take_turn_and_unlock(crew_turn *turn)
{
    crew_turns *turns = turn->turns;
    crew_executor *executor = &turns->executor;
    crew_assert(crew_turns_allow_another(turns) && (turn->is_helping || turns->is_requested));
    turns->running++;
    turns->needs_extra_turn = false;
    turns->helping += turn->is_helping;
    if (turns->limit == 1)
        crew_happens_after(&turns->running);
    if (turn->is_helping) {
        crew_retain(executor);
        crew_count_events(executor->host.parent, CREW_COUNT_ENTER);
    } else {
        turns->is_requested = false;
    }
    crew_turns_refresh(executor);
    crew_runner *runner = &turn->runner;
    bool answers_a_lane = !turn->is_helping && executor->host.parent;
    crew_runner_open(runner, executor, 0, !turn->is_helping && !answers_a_lane);
    if (answers_a_lane) { /* such a turn begins with the second look */
        crew_runner_set_free(runner, true);
        crew_remove_searcher(executor);
    }
    crew_copy_hidden(runner->rotations, turns->rotations, sizeof turns->rotations);
    crew_mutex_unlock(&executor->mutex);

    runner->is_helping = turn->is_helping;
    runner->is_for_a_wait |= turn->is_helping;
    runner->run.absorbs_cancel = answers_a_lane && runner->outer->run.absorbs_cancel;
    crew_runner_serve(runner, turn->run_tasks, leave_turn, turn);
}
