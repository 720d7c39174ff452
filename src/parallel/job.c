#include "parallel/job.h"

#include "executor/runner.h"
#include "os/deadline.h"
#include "os/spin.h"
#include "task/run.h"
#include "task/stack.h"

CREW_THREAD_LOCAL crew_piece *crew_own_piece;

/* ---- Finding work ---- */

static bool has_open_place(uint32_t state)
{
    return (state & CREW_JOB_PLACES) && !(state & CREW_JOB_STOPPED);
}

/* Pairs with crew_job_add_place. */
static bool take_place(crew_job *job)
{
    uint32_t state = crew_load(&job->state, relaxed);
    while (has_open_place(state))
        if (crew_compare_swap(&job->state, &state, state - CREW_JOB_PLACE + CREW_JOB_PIECE,
                              acquire))
            return true;
    return false;
}

/* Every job is a part of NULL. No piece can return while a part of it is on offer. */
static bool is_part_of(const crew_job *job, const crew_job *whole)
{
    const crew_piece *piece = job->parent;
    while (whole && piece && piece->job != whole)
        piece = piece->parent;
    return piece;
}

typedef enum offer_use { LEAVE_OFFER, TAKE_OFFER } offer_use;

/* The oldest offers are the largest. It needs the seat's lock. */
static crew_job *find_offer_at(crew_seat *seat, const crew_job *whole, offer_use use)
{
    crew_for_each_link (link, &seat->jobs) {
        crew_job *job = crew_container_of(link, crew_job, link);
        if (has_open_place(crew_load(&job->state, seq_cst)) && is_part_of(job, whole) &&
            (use == LEAVE_OFFER || take_place(job)))
            return job;
    }
    crew_link *claimed = crew_deque_claim(&seat->forks);
    if (!claimed)
        return NULL;
    crew_job *fork = crew_container_of(claimed, crew_job, link);
    bool is_wanted = is_part_of(fork, whole);
    if (is_wanted && use == TAKE_OFFER) {
        atomic_init(&fork->state, CREW_JOB_PIECE);
        crew_deque_steal(&seat->forks, claimed);
    } else {
        crew_deque_unclaim(&seat->forks);
    }
    return is_wanted ? fork : NULL;
}

/* Looks for a part of `whole` at the other seats. If it returns NULL, their next offers will be
 * announced. A fork has no fence between its push and its look at the flag, so the two can miss
 * each other by an instant. That could cost only speed, and whoever gives up has looked twice. */
static crew_job *find_offer(const crew_seat *own, const crew_job *whole, offer_use use)
{
    const crew_team *team = own->team;
    crew_job *job = NULL;
    unsigned count = crew_load(&team->helpers_have_offered, seq_cst) ? team->width : 1;
    for (unsigned i = 1; i <= count && !job; i++) {
        crew_seat *seat = &team->seats[((unsigned)(own - team->seats) + i) % count];
        if (seat == own)
            continue;
        crew_spin_lock(&seat->forks.lock);
        crew_store(&seat->must_announce, true, seq_cst);
        job = find_offer_at(seat, whole, use);
        crew_spin_unlock(&seat->forks.lock);
    }
    return job;
}

/* One invitation may have stood for many offers. */
static void pass_invitation_on(const crew_seat *seat)
{
    crew_team *team = seat->team;
    if (crew_load(&team->vacancies, seq_cst) > 0 && !crew_team_is_closed(team) &&
        find_offer(seat, NULL, LEAVE_OFFER))
        crew_team_invite(team);
}

/* A helper's first offer always comes here, since run_place has asked for that. */
void crew_announce_offer(const crew_piece *piece)
{
    crew_seat *seat = piece->seat;
    if (seat != seat->team->seats && !crew_load(&seat->team->helpers_have_offered, seq_cst))
        crew_store(&seat->team->helpers_have_offered, true, seq_cst);
    crew_store(&seat->must_announce, false, seq_cst);
    for (const uint32_t bits = CREW_JOB_AWAITED | CREW_JOB_PARKED; piece; piece = piece->parent) {
        crew_job *job = piece->job;
        if (job && (crew_load(&job->state, seq_cst) & bits) &&
            (crew_fetch_and(&job->state, ~bits, seq_cst) & CREW_JOB_PARKED))
            crew_os_unpark_one(&job->state);
    }
    crew_team_invite(seat->team);
}

void crew_job_add_place(crew_job *job)
{
    crew_assert(crew_own_piece->job == job);
    crew_fetch_add(&job->state, CREW_JOB_PLACE, seq_cst);
    crew_announce_offer(crew_own_piece);
}

void crew_job_restore_places(crew_job *job, unsigned width)
{
    uint32_t state = crew_load(&job->state, relaxed);
    for (unsigned used;
         (used = (state & CREW_JOB_PLACES) + (state & CREW_JOB_PIECES) / CREW_JOB_PIECE) < width;)
        if (crew_compare_swap(&job->state, &state, state + (width - used) * CREW_JOB_PLACE,
                              seq_cst))
            break;
    crew_announce_offer(crew_own_piece);
}

/* ---- Running pieces ---- */

static void return_to_piece(void *outer)
{
    crew_own_piece = outer;
}

void crew_call_as_piece(crew_piece *piece, crew_run_fn *body, void *arg)
{
    crew_piece *outer = crew_own_piece;
    piece->scope = crew_innermost_scope;
    crew_own_piece = piece;
    crew_os_guard_call(body, arg, return_to_piece, outer);
    return_to_piece(outer);
}

static void run_place(crew_job *job, crew_seat *seat, bool may_yield)
{
    crew_piece piece = *job->parent;
    piece.seat = seat;
    piece.job = job;
    piece.parent = job->parent;
    piece.may_yield = may_yield;
    crew_store(&seat->must_announce, true, relaxed); /* its offers are parts of another job now */
    crew_call_as_piece(&piece, job->run, job->arg);
}

/* A piece of another thread's job, which sees that thread's task and floating-point modes. */
typedef struct stolen_piece {
    crew_seat *seat;
    const crew_job *whole; /* what the thief waits for, or NULL for a helper */
    crew_job *job;
    bool has_returned;
    crew_os_float_modes own_modes;
    crew_run run;
} stolen_piece;

/* Only closing the run may call the program, so it can start again after a death there. */
static void end_stolen_piece(void *arg)
{
    stolen_piece *stolen = arg;
    crew_team *team = stolen->seat->team;
    crew_os_set_float_modes(stolen->own_modes);
    if (crew_run_close_piece(&stolen->run))
        crew_store(&team->has_learned, true, relaxed);
    if (!stolen->has_returned) {
        crew_store(&team->has_lost_piece, true, relaxed);
        crew_job_stop(stolen->job);
    }
    crew_word *state = &stolen->job->state;
    crew_happens_before(state);
    uint32_t old = crew_fetch_sub(state, CREW_JOB_PIECE, release); /* pairs with crew_job_await */
    if ((old & CREW_JOB_PARKED) && (old & CREW_JOB_PIECES) == CREW_JOB_PIECE)
        crew_os_unpark_one(state);
}

static void run_stolen_piece(void *arg)
{
    stolen_piece *stolen = arg;
    pass_invitation_on(stolen->seat);
    crew_os_set_float_modes(stolen->job->parent->float_modes);
    run_place(stolen->job, stolen->seat, !stolen->whole);
    stolen->has_returned = true;
    end_stolen_piece(stolen);
}

/* Sets `job` to what it has run, or NULL. */
static void steal_a_piece(void *arg)
{
    stolen_piece *stolen = arg;
    stolen->job = find_offer(stolen->seat, stolen->whole, TAKE_OFFER);
    if (!stolen->job)
        return;
    crew_happens_after(stolen->job);
    stolen->has_returned = false;
    stolen->own_modes = crew_os_get_float_modes();
    crew_run_open_piece(&stolen->run, stolen->seat->team->task);
    stolen->run.scope.job = stolen->job;
    crew_os_guard(run_stolen_piece, end_stolen_piece, stolen);
}

/* ---- Waiting ---- */

/* Returns false if there was none. On a deep stack it takes a stand-in, so it looks first. */
static bool steal_a_part(crew_job *job)
{
    stolen_piece stolen;
    stolen.seat = job->parent->seat;
    stolen.whole = job;
    if (crew_stack_is_deep() && !find_offer(stolen.seat, job, LEAVE_OFFER))
        return false;
    return crew_call_with_stack(job->parent->executor->host.family, steal_a_piece, &stolen) &&
           stolen.job;
}

static void end_own_piece(void *job)
{
    crew_fetch_sub(&((crew_job *)job)->state, CREW_JOB_PIECE, relaxed);
}

static void run_own_piece(void *arg)
{
    crew_job *job = arg;
    run_place(job, job->parent->seat, false);
}

static bool needs_job(const crew_job *whole, const crew_job *job)
{
    return job == whole || is_part_of(job, whole);
}

static void take_offer(void *offer)
{
    crew_take_offer(*(crew_offer *)offer);
}

/* Taking it may call the program, which a rescue of crew_os_guard_call must not. If no stand-in can
 * start, the offer will be made again. */
static void pass_offer_to_stand_in(crew_offer offer)
{
    if (crew_call_with_stack(crew_scope_family(crew_innermost_scope), take_offer, &offer))
        return;
    crew_drop_offer(offer);
    crew_pause_before_retry();
}

/* A piece on another executor's thread may wait for a task that only this thread can run. */
static void park_owner(crew_job *job, crew_parking *parking, uint32_t state)
{
    crew_blocked blocked = {CREW_BEHIND_PIECES, .job = job, .needs_job = needs_job,
                            .word = &job->state, .woken = CREW_JOB_WOKEN};
    crew_park_for(parking, &job->state, state, crew_list_blocked(&blocked));
    crew_unlist_blocked(&blocked);
    crew_fetch_and(&job->state, ~(uint32_t)CREW_JOB_WOKEN, relaxed);
    if (!crew_offer_is_empty(blocked.offer))
        (crew_innermost_scope->is_dying ? pass_offer_to_stand_in : crew_take_offer)(blocked.offer);
}

/* The owner polls only its job's state, which an announcement changes too. */
static void await_pieces(crew_job *job, bool steals)
{
    crew_spin spin = crew_spin_for_answer(CREW_FOREVER);
    crew_parking parking = {CREW_FOR_PIECES, .deadline = CREW_FOREVER};
    for (;;) {
        while (take_place(job)) {
            crew_os_guard_call(run_own_piece, job, end_own_piece, job);
            end_own_piece(job);
        }
        uint32_t state = crew_load(&job->state, acquire); /* pairs with end_stolen_piece */
        if (has_open_place(state))
            continue;
        if (!(state & CREW_JOB_PIECES))
            break;
        bool parks = spin.until == 0;
        uint32_t awaited = state | CREW_JOB_AWAITED | (parks ? CREW_JOB_PARKED : 0);
        if (!crew_compare_swap(&job->state, &state, awaited, seq_cst))
            continue;
        if (steals && steal_a_part(job))
            spin = crew_spin_for_answer(CREW_FOREVER);
        else if (parks)
            park_owner(job, &parking, awaited);
        else
            while (crew_load(&job->state, relaxed) == awaited && crew_spin_again(&spin)) {
            }
    }
    crew_happens_after(&job->state);
}

void crew_job_await(crew_job *job)
{
    await_pieces(job, true);
}

void crew_job_abandon(crew_job *job)
{
    crew_job_stop(job);
    crew_leave_helping_to_stand_ins();
    await_pieces(job, false);
}

/* ---- Helpers ---- */

typedef struct team_visit {
    crew_team *team;
    crew_seat *seat; /* NULL once it is vacated */
} team_visit;

/* Calls tend to come in a row, so it counts as a searcher before the caller can go on. */
static void stop_helping(void *arg)
{
    team_visit *visit = arg;
    crew_seat *seat = visit->seat;
    if (seat) {
        visit->seat = NULL;
        crew_runner_start_searching(crew_innermost_runner());
        crew_team_vacate(seat);
        pass_invitation_on(seat);
    }
    crew_team_leave(visit->team);
}

static void help_team(void *arg)
{
    team_visit *visit = arg;
    stolen_piece stolen;
    stolen.seat = visit->seat;
    stolen.whole = NULL;
    do
        steal_a_piece(&stolen);
    while (stolen.job && !crew_team_must_yield(visit->team));
    stop_helping(visit);
}

/* A thread that is already in a piece gets here by helping a lane, or through an executor that runs
 * its tasks on the spot. It declines, as it may take on only parts of what it waits for. So does a
 * timer thread: see crew_width_of. */
static void answer_invitation(crew_internal_task *invitation, crew_status status)
{
    crew_team *team = crew_container_of(invitation, crew_team, invitation);
    crew_team_enter(team);
    bool accepts =
        status == CREW_OK && !crew_own_piece && !crew_own_timers && !crew_team_is_closed(team);
    crew_seat *seat = accepts ? crew_team_take_seat(team) : NULL;
    if (seat)
        crew_os_guard(help_team, stop_helping, &(team_visit){team, seat});
    else
        crew_team_leave(team);
}

/* ---- Starting ---- */

typedef struct outermost_call {
    crew_team team;
    crew_piece piece;
    crew_scope scope; /* for a thread that is in none, so that its stack can be measured */
    crew_run_fn *body;
    void *arg;
} outermost_call;

static void end_outermost_call(void *arg)
{
    outermost_call *call = arg;
    crew_team_close(&call->team);
    if (crew_innermost_scope == &call->scope)
        crew_scope_leave(&call->scope);
}

static void make_outermost_call(void *arg)
{
    outermost_call *call = arg;
    crew_call_as_piece(&call->piece, call->body, call->arg);
    end_outermost_call(call);
}

CREW_OUT_OF_LINE static bool call_in_new_team(crew_executor *executor, const crew_piece *piece,
                                              crew_run_fn *body, void *arg)
{
    outermost_call call;
    crew_team_open(&call.team, executor, answer_invitation);
    call.piece = *piece;
    call.piece.executor = executor;
    call.piece.seat = call.team.seats;
    call.piece.parent = NULL;
    call.body = body;
    call.arg = arg;
    crew_store(&call.piece.seat->must_announce, true, relaxed);
    if (!crew_innermost_scope)
        crew_scope_enter(&call.scope, CREW_IN_CALLBACK, NULL, NULL);
    crew_os_guard(make_outermost_call, end_outermost_call, &call);
    return !crew_load(&call.team.has_lost_piece, relaxed);
}

bool crew_call_in_team(crew_executor *executor, crew_run_fn *body, void *arg)
{
    crew_piece piece = crew_inner_piece();
    piece.float_modes = crew_os_get_float_modes();
    if (piece.executor != executor)
        return call_in_new_team(executor, &piece, body, arg);
    crew_call_as_piece(&piece, body, arg);
    return true;
}

static void run_first_piece(void *arg)
{
    crew_job *job = arg;
    if (crew_load(&job->state, relaxed) & CREW_JOB_PLACES)
        crew_announce_offer(job->parent);
    run_own_piece(job);
}

static void take_part_and_await(void *arg)
{
    crew_job *job = arg;
    crew_os_guard_call(run_first_piece, job, end_own_piece, job);
    end_own_piece(job);
    crew_job_await(job);
}

static void withdraw_job(void *arg)
{
    crew_job *job = arg;
    crew_seat *seat = job->parent->seat;
    crew_spin_lock(&seat->forks.lock);
    crew_list_remove(&job->link);
    crew_spin_unlock(&seat->forks.lock);
}

static void abandon_and_withdraw_job(void *job)
{
    crew_job_abandon(job);
    withdraw_job(job);
}

static void offer_and_run_job(void *arg)
{
    crew_job *job = arg;
    crew_seat *seat = crew_own_piece->seat;
    job->parent = crew_own_piece;
    crew_happens_before(job);
    crew_spin_lock(&seat->forks.lock);
    crew_list_append(&seat->jobs, &job->link);
    crew_spin_unlock(&seat->forks.lock);
    crew_os_guard_call(take_part_and_await, job, abandon_and_withdraw_job, job);
    withdraw_job(job);
}

bool crew_job_run(crew_job *job, crew_executor *executor, unsigned others)
{
    crew_store(&job->state, others * CREW_JOB_PLACE + CREW_JOB_PIECE, relaxed);
    return crew_call_in_team(executor, offer_and_run_job, job) && !crew_job_is_stopped(job);
}
