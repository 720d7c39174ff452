#include "compose/job.h"

#include "pool/admission.h"

static void release_job(crew_job *job)
{
    if (crew_fetch_sub(&job->references, 1, acq_rel) == 1)
        crew_os_free(job);
}

/* Invitations that no thread is free to accept outlive their calls, so an engine takes only a few.
 * A job that is turned away is listed, and each invitation that is answered makes way for one. */
static bool reserve_invitation(crew_job *job)
{
    crew_engine *engine = job->engine;
    crew_spin_lock(&engine->jobs_lock);
    bool wanted = !crew_load(&job->retired, relaxed) &&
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

void crew_job_invite(crew_job *job)
{
    crew_engine *engine = job->engine;
    if (crew_load(&job->helpers, seq_cst) + 1 >= job->seat_count || /* pairs with leave_job */
        crew_load(&job->uninvited, relaxed) || (crew_flags(engine) & (CREW_PAUSED | CREW_HALTED)) ||
        !reserve_invitation(job))
        return;
    bool must_summon = false;
    crew_status status = crew_send_errand(engine, &job->invitation, &must_summon);
    if (status != CREW_OK)
        job->invitation.call(&job->invitation, status);
    if (must_summon)
        crew_summon_and_release(engine);
}

static bool job_has_offers(crew_job *job)
{
    for (unsigned i = 0; i < job->seat_count; i++)
        if (crew_load(&job->seats[i].offer_count, relaxed) > 0)
            return true;
    return false;
}

/* An offer made just now may have counted on this helper. Missing one would cost only speed. */
static void leave_job(crew_job *job, bool helped)
{
    crew_fetch_sub(&job->helpers, 1, seq_cst);
    if (helped && job_has_offers(job))
        crew_job_invite(job);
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
        crew_job_invite(job);
        release_job(job);
    }
}

static void answer_invitation(crew_errand *invitation, crew_status status)
{
    crew_job *job = crew_container_of(invitation, crew_job, invitation);
    make_way_for_another_job(job->engine);
    leave_job(job, status == CREW_OK && !crew_load(&job->retired, relaxed) && job->help(job));
}

/* Takes NULL. */
static void retire_job(crew_job *job)
{
    if (!job)
        return;
    crew_spin_lock(&job->engine->jobs_lock);
    crew_store(&job->retired, true, relaxed);
    unlist_job(job);
    crew_spin_unlock(&job->engine->jobs_lock);
    release_job(job);
}

/* A balanced tree needs one offer for each halving of the threads before it reaches a long leaf. */
static crew_job *create_job(crew_executor *executor, unsigned seat_count, crew_help_fn *help)
{
    crew_job *job = crew_os_allocate_lines(sizeof *job + seat_count * sizeof(crew_seat));
    if (!job)
        return NULL;
    job->invitation.call = answer_invitation;
    job->help = help;
    job->engine = executor->engine;
    job->seat_count = seat_count;
    atomic_init(&job->references, 1);
    crew_list_init(&job->among_uninvited);
    unsigned halvings = 32 - (unsigned)__builtin_clz(seat_count - 1);
    for (crew_seat *seat = job->seats; seat < job->seats + seat_count; seat++) {
        seat->executor = executor;
        seat->job = job;
        seat->offers_wanted = halvings + 1;
        crew_list_init(&seat->offers);
    }
    return job;
}

crew_job *crew_job_open(crew_executor *executor, unsigned seat_count, crew_help_fn *help)
{
    crew_job *job = crew_swap(&executor->engine->spare_job, NULL, acquire);
    if (!job || job->seat_count != seat_count || job->seats->executor != executor) {
        retire_job(job);
        job = create_job(executor, seat_count, help);
    }
    if (job)
        crew_count(&job->calls, 1);
    return job;
}

void crew_job_close(crew_job *job)
{
    crew_count(&job->calls, 1);
    retire_job(crew_swap(&job->engine->spare_job, job, acq_rel)); /* pairs with crew_job_open */
}
