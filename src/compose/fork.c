#include "compose/fork.h"

#include <crew/parallel.h>

#include "os/spin.h"
#include "pool/admission.h"
#include "pool/runner.h"

#define LONGEST_PATIENCE (2 * CREW_MICROSECOND)

typedef struct crew_fork {
    crew_run_fn *run;
    void *arg;
    struct crew_fork *older;
    bool offered; /* those offered are always the oldest */

    /* Set from the offer on. */
    crew_duration offered_at;
    crew_link among_offers;
    crew_seat *thief; /* under the lock of the seat that offered it */
    atomic_bool done;
} crew_fork;

typedef struct crew_job {
    crew_errand invitation; /* any number of slots may point to it */
    crew_engine *engine;
    unsigned seat_count;
    atomic_uint helpers; /* invited or seated */
    atomic_uint references;
    atomic_bool finished, uninvited; /* written under the engine's jobs_lock, as is the link */
    crew_link among_uninvited;
    crew_seat seats[]; /* the first is the caller's */
} crew_job;

CREW_THREAD_LOCAL crew_seat *crew_own_seat;

static CREW_THREAD_LOCAL crew_spin_history helpers_spins;

/* A helper often lets go last, and its free would contend with the caller's next malloc. */
static void release_job(crew_job *job)
{
    if (crew_fetch_sub(&job->references, 1, acq_rel) == 1)
        crew_os_free(crew_swap(&job->engine->spare_job, job, acq_rel)); /* pairs with open_job */
}

static void unlock_changed_seat(crew_seat *seat)
{
    bool awaited = seat->awaited;
    seat->awaited = false;
    crew_count(&seat->changes, 1);
    crew_spin_unlock(&seat->lock);
    if (awaited)
        crew_os_unpark_all(&seat->changes);
}

/* Invitations that no thread is free to accept outlive their jobs, so an engine takes only a few.
 * A job that is turned away is listed, and each invitation that is answered makes way for one. */
static bool reserve_invitation(crew_job *job)
{
    crew_engine *engine = job->engine;
    crew_spin_lock(&engine->jobs_lock);
    bool wanted = !crew_load(&job->finished, relaxed) &&
                  crew_load(&job->helpers, relaxed) + 1 < job->seat_count;
    bool reserved = wanted && crew_load(&engine->invitations, relaxed) < 2 * job->seat_count;
    if (reserved) {
        crew_count(&engine->invitations, 1);
        crew_fetch_add(&job->helpers, 1, relaxed);
        crew_fetch_add(&job->references, 1, relaxed);
    } else if (wanted) {
        crew_list_move_to_end(&engine->uninvited_jobs, &job->among_uninvited);
        crew_store(&job->uninvited, true, relaxed);
    }
    crew_spin_unlock(&engine->jobs_lock);
    return reserved;
}

static void invite_helper(crew_job *job)
{
    crew_engine *engine = job->engine;
    if (crew_load(&job->helpers, seq_cst) + 1 >= job->seat_count || /* pairs with leave_job */
        crew_load(&job->uninvited, relaxed) || (crew_flags(engine) & CREW_GATE_SHUT) ||
        !reserve_invitation(job))
        return;
    bool must_summon = false;
    crew_status status = crew_send_errand(engine, &job->invitation, &must_summon);
    if (status != CREW_OK)
        job->invitation.call(&job->invitation, status);
    if (must_summon)
        crew_summon_and_release(engine);
}

CREW_OUT_OF_LINE static void offer_oldest_fork(crew_seat *seat)
{
    crew_fork *fork = seat->newest;
    if (!fork || fork->offered)
        return;
    while (fork->older && !fork->older->offered)
        fork = fork->older;
    fork->offered = true;
    fork->offered_at = crew_os_now();
    fork->thief = NULL;
    atomic_init(&fork->done, false);
    crew_spin_lock(&seat->lock);
    crew_list_append(&seat->offers, &fork->among_offers);
    crew_count(&seat->offer_count, 1);
    unlock_changed_seat(seat);
    invite_helper(seat->job);
}

static inline void keep_offers_up(crew_seat *seat)
{
    if (crew_unlikely(crew_load(&seat->offer_count, relaxed) < seat->offers_wanted))
        offer_oldest_fork(seat);
}

static void withdraw_offer(crew_seat *seat, crew_fork *fork)
{
    crew_list_remove(&fork->among_offers);
    crew_count(&seat->offer_count, UINT_MAX);
}

static bool job_has_offers(crew_job *job)
{
    for (unsigned i = 0; i < job->seat_count; i++)
        if (crew_load(&job->seats[i].offer_count, relaxed) > 0)
            return true;
    return false;
}

/* Stolen work finds its data in another cache. A thread that has just finished its share therefore
 * gives the others a little time to finish theirs. */
static void be_patient(const atomic_bool *finished, crew_duration share_began)
{
    crew_duration now = crew_os_now();
    crew_duration until = now + crew_min((now - share_began) / 4, LONGEST_PATIENCE);
    while (!crew_load(finished, relaxed) && crew_os_now() < until)
        crew_os_relax();
}

/* Takes the victim locked and with an offer, and unlocks it. */
static crew_fork *steal_oldest_offer(crew_seat *seat, crew_seat *victim)
{
    crew_fork *fork = crew_container_of(victim->offers.next, crew_fork, among_offers);
    withdraw_offer(victim, fork);
    fork->thief = seat;
    bool has_more = !crew_list_is_empty(&victim->offers);
    crew_spin_unlock(&victim->lock);
    if (has_more)
        invite_helper(seat->job);
    return fork;
}

static void report_fork_done(crew_seat *seat, crew_fork *fork)
{
    crew_spin_lock(&seat->lock);
    crew_store(&fork->done, true, release); /* pairs with await_stolen_fork */
    unlock_changed_seat(seat);
}

static void await_stolen_fork(crew_seat *seat, crew_fork *fork)
{
    crew_seat *thief = fork->thief;
    be_patient(&fork->done, fork->offered_at);
    crew_spin spin = crew_spin_start(&crew_callers_spins, CREW_FOREVER);
    while (!crew_load(&fork->done, acquire)) {
        if (crew_load(&thief->offer_count, relaxed) == 0 && crew_spin_again(&spin))
            continue;
        crew_spin_lock(&thief->lock);
        bool done = crew_load(&fork->done, relaxed);
        if (!done && !crew_list_is_empty(&thief->offers)) {
            crew_fork *part = steal_oldest_offer(seat, thief);
            part->run(part->arg);
            report_fork_done(seat, part);
            spin = crew_spin_start(&crew_callers_spins, CREW_FOREVER);
            continue;
        }
        bool parks = !done && spin.until == 0;
        thief->awaited |= parks;
        uint32_t seen = crew_load(&thief->changes, relaxed);
        crew_spin_unlock(&thief->lock);
        if (parks)
            crew_os_park(&thief->changes, seen, CREW_FOREVER);
    }
}

CREW_OUT_OF_LINE static void join_offered_fork(crew_seat *seat, crew_fork *fork)
{
    crew_spin_lock(&seat->lock);
    bool stolen = fork->thief;
    if (!stolen)
        withdraw_offer(seat, fork);
    crew_spin_unlock(&seat->lock);
    if (stolen)
        await_stolen_fork(seat, fork);
    else
        fork->run(fork->arg);
}

static inline void fork_from_seat(crew_seat *seat, crew_run_fn *left, void *left_arg,
                                  crew_run_fn *right, void *right_arg)
{
    crew_fork fork;
    fork.run = right;
    fork.arg = right_arg;
    fork.older = seat->newest;
    fork.offered = false;
    seat->newest = &fork;
    keep_offers_up(seat);
    left(left_arg);
    seat->newest = fork.older;
    if (crew_unlikely(fork.offered)) {
        join_offered_fork(seat, &fork);
        return;
    }
    keep_offers_up(seat);
    fork.run(fork.arg);
}

/* Between forks a helper watches the queue, so it counts as a searcher. The invitation to the next
 * of a row of jobs then finds it, and wakes no other. */
static bool steal_from_any_seat(crew_seat *seat, crew_runner *runner)
{
    crew_job *job = seat->job;
    for (unsigned i = 1; i < job->seat_count; i++) {
        crew_seat *victim = &job->seats[((unsigned)(seat - job->seats) + i) % job->seat_count];
        if (crew_load(&victim->offer_count, relaxed) == 0)
            continue;
        crew_spin_lock(&victim->lock);
        if (!crew_list_is_empty(&victim->offers)) {
            crew_fork *fork = steal_oldest_offer(seat, victim);
            crew_runner_stop_searching(runner);
            fork->run(fork->arg);
            crew_runner_start_searching(runner);
            report_fork_done(seat, fork);
            return true;
        }
        crew_spin_unlock(&victim->lock);
    }
    return false;
}

static bool set_seat_taken(crew_seat *seat, bool taken)
{
    crew_spin_lock(&seat->lock);
    bool changed = seat->taken != taken;
    seat->taken = taken;
    crew_spin_unlock(&seat->lock);
    return changed;
}

/* There is a seat for every helper, though one may be freed behind the search. */
static void help_with_job(crew_job *job)
{
    unsigned index = 1;
    while (!set_seat_taken(&job->seats[index], true))
        index = index % (job->seat_count - 1) + 1;
    crew_seat *outer = crew_own_seat;
    crew_seat *seat = crew_own_seat = &job->seats[index];
    crew_spin spin = crew_spin_start(&helpers_spins, CREW_FOREVER);
    while (!crew_load(&job->finished, relaxed)) {
        crew_duration began = crew_os_now();
        if (steal_from_any_seat(seat, crew_innermost_runner)) {
            be_patient(&job->finished, began);
            spin = crew_spin_start(&helpers_spins, CREW_FOREVER);
        } else if (crew_sees_work(job->engine) || !crew_spin_again(&spin)) {
            break;
        }
    }
    crew_own_seat = outer;
    set_seat_taken(seat, false);
}

/* An offer made just now may have counted on this helper. Missing one would cost only speed. */
static void leave_job(crew_job *job, bool helped)
{
    crew_fetch_sub(&job->helpers, 1, seq_cst);
    if (helped && job_has_offers(job))
        invite_helper(job);
    release_job(job);
}

static void unlist_job(crew_job *job)
{
    crew_list_remove(&job->among_uninvited);
    crew_store(&job->uninvited, false, relaxed);
}

static void make_way_for_another_job(crew_engine *engine)
{
    crew_job *job = NULL;
    crew_spin_lock(&engine->jobs_lock);
    crew_count(&engine->invitations, UINT_MAX);
    if (!crew_list_is_empty(&engine->uninvited_jobs)) {
        job = crew_container_of(engine->uninvited_jobs.next, crew_job, among_uninvited);
        unlist_job(job);
        crew_fetch_add(&job->references, 1, relaxed);
    }
    crew_spin_unlock(&engine->jobs_lock);
    if (job) {
        invite_helper(job);
        release_job(job);
    }
}

static void close_job(crew_job *job)
{
    crew_spin_lock(&job->engine->jobs_lock);
    crew_store(&job->finished, true, relaxed);
    unlist_job(job);
    crew_spin_unlock(&job->engine->jobs_lock);
    release_job(job);
}

/* A thread that already works on the job got here through an executor that runs errands at once. */
static void answer_invitation(crew_errand *invitation, crew_status status)
{
    crew_job *job = crew_container_of(invitation, crew_job, invitation);
    make_way_for_another_job(job->engine);
    bool helps = status == CREW_OK && !crew_load(&job->finished, relaxed) &&
                 !(crew_own_seat && crew_own_seat->job == job);
    if (helps)
        help_with_job(job);
    leave_job(job, helps);
}

/* A balanced tree needs one offer for each halving of the threads before it reaches a long leaf. */
static crew_job *open_job(crew_executor *executor, unsigned seat_count)
{
    crew_job *job = crew_swap(&executor->engine->spare_job, NULL, acquire);
    if (!job || job->seat_count != seat_count) {
        crew_os_free(job);
        job = crew_os_allocate_lines(sizeof *job + seat_count * sizeof(crew_seat));
    }
    if (!job)
        return NULL;
    job->invitation.call = answer_invitation;
    job->engine = executor->engine;
    crew_list_init(&job->among_uninvited);
    job->seat_count = seat_count;
    crew_store(&job->references, 1, relaxed);
    crew_store(&job->finished, false, relaxed);
    unsigned halvings = 32 - (unsigned)__builtin_clz(seat_count - 1);
    for (crew_seat *seat = job->seats; seat < job->seats + seat_count; seat++) {
        seat->executor = executor;
        seat->job = job;
        seat->offers_wanted = halvings + 1;
        crew_list_init(&seat->offers);
    }
    return job;
}

/* Without a job, the caller forks from a seat that wants no offers. */
CREW_OUT_OF_LINE static crew_status fork_outermost(crew_executor *executor, crew_run_fn *left,
                                                   void *left_arg, crew_run_fn *right,
                                                   void *right_arg)
{
    crew_status status = crew_check_handle(executor, CREW_MAY_SUBMIT);
    if (status != CREW_OK)
        return status;
    unsigned width = crew_load(&executor->engine->width, relaxed);
    crew_job *job = width > 0 ? open_job(executor, crew_max(width, 2)) : NULL;
    crew_seat lone_seat = {.executor = executor};
    crew_seat *outer = crew_own_seat;
    crew_own_seat = job ? job->seats : &lone_seat;
    fork_from_seat(crew_own_seat, left, left_arg, right, right_arg);
    crew_own_seat = outer;
    if (job)
        close_job(job);
    return CREW_OK;
}

crew_status crew_fork_join(crew_executor *executor, crew_run_fn *left, void *left_arg,
                           crew_run_fn *right, void *right_arg)
{
    if (crew_unlikely(!left || !right))
        return CREW_INVALID;
    crew_seat *seat = crew_own_seat;
    if (crew_unlikely(!seat || seat->executor != executor))
        return fork_outermost(executor, left, left_arg, right, right_arg);
    fork_from_seat(seat, left, left_arg, right, right_arg);
    return CREW_OK;
}
