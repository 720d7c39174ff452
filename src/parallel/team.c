#include "parallel/team.h"

#include <crew/parallel.h>

#include "executor/admission.h"
#include "pool/pool.h"

/* `state` has two flags, and two counts of up to CREW_MAX_THREADS. */
enum {
    TEAM_CLOSED = 1 << 0,
    TEAM_PARKED = 1 << 1,     /* the caller may be parked on the word */
    TEAM_INVITATION = 1 << 2, /* a copy that is queued, or is about to be queued or answered */
    TEAM_INVITATIONS = (1 << 16) - TEAM_INVITATION,
    TEAM_HELPER = 1 << 16, /* that has entered and not left */
    TEAM_HELPERS = (1 << 30) - TEAM_HELPER
};

unsigned crew_parallel_width(crew_executor *executor)
{
    bool is_usable = crew_resolve(executor, CREW_MAY_SUBMIT, &executor) == CREW_OK;
    return is_usable ? crew_full_width_of(executor) : 1;
}

/* A pool that is set to spin has asked for threads that stay awake, so one wake serves many calls.
 */
crew_help_cost crew_cost_of_help(const crew_executor *executor)
{
    while (executor->host.parent)
        executor = crew_parent_of(executor);
    const crew_pool *pool = executor->kind->has_own_threads ? crew_pool_of(executor) : NULL;
    if (pool && pool->cpus == 1 && pool->config.cpu_count == 0)
        return CREW_HELP_SHARES_THE_CPU;
    bool is_awake =
        crew_load(&executor->idle_state, relaxed) != 0 || (pool && pool->config.spin > 0);
    return is_awake ? CREW_HELP_IS_AWAKE : CREW_HELP_IS_ASLEEP;
}

bool crew_has_missed_enough_help(crew_executor *executor, crew_duration now, crew_duration work)
{
    crew_executor *head = crew_head_of(executor);
    if (!head->kind->has_own_threads)
        return false;
    crew_pool *pool = crew_pool_of(head);
    bool is_in_a_row = now - crew_load(&pool->missed_until, relaxed) < CREW_WAKE_DELAY;
    crew_duration missed = work + (is_in_a_row ? crew_load(&pool->missed_work, relaxed) : 0);
    bool is_enough = missed >= CREW_WORTH_A_WAKE;
    crew_store(&pool->missed_work, is_enough ? 0 : missed, relaxed);
    crew_store(&pool->missed_until, now + work, relaxed);
    return is_enough;
}

void crew_team_open(crew_team *team, crew_executor *executor,
                    void (*answer)(crew_internal_task *invitation, crew_status status))
{
    unsigned width = crew_width_of(executor);
    team->seats =
        width > CREW_STACK_WIDTH ? crew_os_allocate_lines(width * sizeof(crew_seat)) : NULL;
    if (!team->seats) {
        width = crew_min(width, CREW_STACK_WIDTH);
        team->seats = team->seats_on_stack;
    }
    for (crew_seat *seat = team->seats; seat < team->seats + width; seat++) {
        *seat = (crew_seat){.is_taken = seat == team->seats, .team = team};
        crew_deque_init(&seat->forks);
        crew_list_init(&seat->jobs);
    }
    team->executor = executor;
    team->task = crew_current_run();
    team->urgency =
        team->task ? team->task->scope.node->traits.urgency : crew_urgency_of(CREW_PRIORITY_NORMAL);
    team->width = width;
    team->invitation = (crew_internal_task){.run = answer};
    atomic_init(&team->state, 0);
    atomic_init(&team->vacancies, width - 1);
    atomic_init(&team->helpers_have_offered, false);
    atomic_init(&team->has_learned, false);
    atomic_init(&team->has_lost_piece, false);
}

/* Waits until the state has none of these bits, and returns it. */
static uint32_t await_team(crew_team *team, uint32_t bits)
{
    crew_spin spin = crew_spin_for_answer(CREW_FOREVER);
    crew_parking parking = {CREW_FOR_PIECES, .deadline = CREW_FOREVER};
    uint32_t state;
    while ((state = crew_load(&team->state, acquire)) & bits) /* pairs with crew_team_leave */
        if (!crew_spin_again(&spin) &&
            crew_compare_swap(&team->state, &state, state | TEAM_PARKED, relaxed))
            crew_park_for(&parking, &team->state, state | TEAM_PARKED, CREW_FOREVER);
    return state;
}

/* A helper that is here may be queueing the invitation, but none that comes later will. */
void crew_team_close(crew_team *team)
{
    crew_fetch_or(&team->state, TEAM_CLOSED, seq_cst);
    if (await_team(team, TEAM_HELPERS) & TEAM_INVITATIONS) {
        unsigned withdrawn = crew_withdraw_internal_task(&team->invitation);
        crew_fetch_sub(&team->state, withdrawn * TEAM_INVITATION, relaxed);
        await_team(team, TEAM_HELPERS | TEAM_INVITATIONS);
        if (withdrawn > 0)
            crew_count_events(&team->executor->host, crew_events_after(&team->invitation));
    }
    if (crew_load(&team->has_learned, relaxed))
        team->task->touched = team->task->learned = true;
    if (team->seats != team->seats_on_stack)
        crew_os_free(team->seats);
}

/* Each round doubles the team, so that a wide one does not wait for one wake after another. */
void crew_team_invite(crew_team *team)
{
    unsigned vacancies = crew_load(&team->vacancies, seq_cst);
    unsigned count = crew_min(vacancies, team->width - vacancies);
    uint32_t state = crew_load(&team->state, seq_cst);
    do
        if (count == 0 || (state & (TEAM_INVITATIONS | TEAM_CLOSED)))
            return;
    while (!crew_compare_swap(&team->state, &state, state + count * TEAM_INVITATION, seq_cst));
    team->invitation.copies = (uint16_t)(count - 1);
    bool must_wake = false;
    if (crew_push_internal_task(team->executor, &team->invitation, team->urgency, &must_wake) !=
        CREW_OK)
        crew_fetch_sub(&team->state, count * TEAM_INVITATION, seq_cst);
    crew_pool_expect_work(team->executor);
    if (must_wake)
        crew_wake_and_release(team->executor);
}

void crew_team_enter(crew_team *team)
{
    crew_fetch_add(&team->state, TEAM_HELPER - TEAM_INVITATION, seq_cst);
}

void crew_team_leave(crew_team *team)
{
    crew_word *state = &team->state;
    if (crew_fetch_sub(state, TEAM_HELPER, release) & TEAM_PARKED) /* pairs with await_team */
        crew_os_unpark_one(state);
}

bool crew_team_is_closed(const crew_team *team)
{
    return crew_load(&team->state, relaxed) & TEAM_CLOSED;
}

crew_seat *crew_team_take_seat(crew_team *team)
{
    for (crew_seat *seat = team->seats + 1; seat < team->seats + team->width; seat++) {
        if (!crew_load(&seat->is_taken, relaxed) && !crew_swap(&seat->is_taken, true, acquire)) {
            crew_fetch_sub(&team->vacancies, 1, seq_cst);
            return seat;
        }
    }
    return NULL;
}

void crew_team_vacate(crew_seat *seat)
{
    crew_store(&seat->is_taken, false, release); /* pairs with crew_team_take_seat */
    crew_fetch_add(&seat->team->vacancies, 1, seq_cst);
}

/* A more urgent task comes first at once, and an equal one when the helper's turn is over. */
bool crew_team_must_yield(const crew_team *team)
{
    uint64_t rivals = crew_shards_above(team->urgency);
    if (crew_os_tick() != crew_innermost_runner()->tick)
        rivals |= crew_shards_of(team->urgency);
    for (const crew_executor *each = team->executor; each; each = crew_parent_of(each))
        if ((crew_flags(each) & (CREW_HOLDS_TASKS | CREW_SURPLUS)) ||
            crew_sees_work_in(each, rivals))
            return true;
    return false;
}
