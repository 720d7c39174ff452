#include "compose/turns.h"

#include "pool/admission.h"
#include "pool/backlog.h"
#include "pool/lifecycle.h"

typedef struct one_turn {
    crew_runner runner;
    crew_turns *turns;
} one_turn;

/* A lane's request may sit in a paused or busy parent, so only a running turn holds the lane up. */
void crew_turns_refresh(crew_engine *engine)
{
    crew_turns *turns = crew_turns_of(engine);
    engine->occupants = turns->running + (turns->requested && !engine->host.parent);
    engine->unstaffed = !turns->requested && turns->running == 0;
    engine->understaffed = engine->unstaffed && engine->kind->staff;
    if (engine->understaffed)
        crew_revoke_credit(engine);
    bool has_assistant = engine->kind->assist && engine->watchers > 0;
    crew_set_reserve(engine, (!turns->requested || has_assistant) && turns->running < turns->limit);
}

void crew_turns_note_request(crew_turns *turns)
{
    crew_engine_retain(&turns->engine);
    turns->requested = true;
    crew_turns_refresh(&turns->engine);
}

static void run_turn(void *arg)
{
    one_turn *turn = arg;
    turn->turns->run_tasks(&turn->runner);
}

/* Returns false if the turn must go on, as there is no memory to request another. */
static bool leave_turn(one_turn *turn, bool can_go_on)
{
    crew_turns *turns = turn->turns;
    crew_engine *engine = &turns->engine;
    crew_runner_close(&turn->runner);
    if (crew_runner_is_forked(&turn->runner))
        return true;
    crew_mutex_lock(&engine->mutex);
    turns->running--;
    crew_turns_refresh(engine);
    bool hands_over = turns->hand_over && engine->unstaffed && crew_sees_work(engine);
    if (hands_over && turns->hand_over(turns) == CREW_NO_MEMORY && can_go_on) {
        turns->running++;
        crew_turns_refresh(engine);
        crew_mutex_unlock(&engine->mutex);
        return false;
    }
    crew_mutex_unlock(&engine->mutex);

    if (hands_over)
        engine->kind->summon(engine);
    if (turn->runner.searching)
        crew_stop_searching(engine);
    else
        crew_cover(engine);
    if (crew_flags(engine) & CREW_WATCHED)
        crew_review(engine);
    crew_engine_release(engine);
    return true;
}

static void rescue_turn(void *turn)
{
    leave_turn(turn, false);
}

void crew_turns_take_and_unlock(crew_turns *turns)
{
    crew_engine *engine = &turns->engine;
    one_turn turn;
    turn.turns = turns;
    turn.runner.searching = ++turns->running < turns->limit; /* else there is no one to hold back */
    if (turn.runner.searching)
        crew_start_searching(engine);
    crew_turns_refresh(engine);
    crew_mutex_unlock(&engine->mutex);
    do {
        crew_runner_open(&turn.runner, engine, crew_first_home(engine), turn.runner.searching);
        crew_os_guard(run_turn, rescue_turn, &turn);
    } while (!leave_turn(&turn, true));
}

/* A turn inside a turn is declined, and left to the outer one. An executor that runs its function
 * at once would otherwise recurse for as long as tasks kept coming. */
void crew_turns_answer(crew_turns *turns, crew_status status)
{
    crew_engine *engine = &turns->engine;
    crew_mutex_lock(&engine->mutex);
    turns->requested = false;
    bool may_ask_again = status == CREW_NO_THREAD && turns->hand_over && !turns->asked_again;
    turns->asked_again = false;
    if (status == CREW_OK && turns->running < turns->limit && !engine->finishing &&
        !crew_serves(&engine->host)) {
        crew_turns_take_and_unlock(turns);
        return;
    }
    crew_turns_refresh(engine);
    /* Tasks may have been accepted on the strength of the request since the parent last tried to
     * start a thread, so it gets one more try. */
    bool asks_again = turns->asked_again = may_ask_again && crew_has_slots(engine);
    crew_mutex_unlock(&engine->mutex);
    if (asks_again)
        crew_cover(engine);
    else if (status != CREW_OK)
        crew_abandon_backlog(engine, status);
    if (crew_flags(engine) & CREW_WATCHED)
        crew_review(engine);
    crew_engine_release(engine);
}
