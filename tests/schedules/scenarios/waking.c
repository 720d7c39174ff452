/* Every waiting task gets a thread, whatever the workers were in the middle of. */
#include "scenarios/jobs.h"

static unsigned threads;
static crew_config settings;

static void create_pool_for_meetings(void)
{
    threads = 1 + choose(3);
    settings = config_for_threads(threads);
    create_pool(settings);
}

static void hold_meetings(void)
{
    for (unsigned rounds = 1 + choose(3); rounds > 0; rounds--) {
        hold_meeting(pool, threads);
        linger();
    }
}

SCENARIO(submit_against_park)
{
    threads = 1 + choose(3);
    create_pool(steady_config(threads));
    hold_meetings();
    finish_pool();
}

SCENARIO(submit_against_retire)
{
    threads = 1 + choose(2);
    settings = config_for_threads(threads);
    settings.core_times_out = true;
    settings.keep_alive = short_time();
    create_pool(settings);
    hold_meetings();
    hold_meetings();
    finish_pool();
}

SCENARIO(grow_on_demand)
{
    create_pool_for_meetings();
    hold_meetings();
    finish_pool();
}

/* In Java's order, a thread that leaves is not started again for a task that was counting on it. */
static void create_hand_off_pool(crew_duration keep_alive)
{
    threads = 2 + choose(2);
    settings = config_for_threads(threads);
    settings.growth = CREW_GROW_WHEN_FULL;
    settings.queue_capacity = 0;
    settings.keep_alive = keep_alive;
    create_pool(settings);
}

static void submit_whole_meeting(unsigned tiny_jobs_first)
{
    call_meeting(threads);
    while (tiny_jobs_first-- > 0)
        CHECK_OK(submit(pool, new_bare_job(NULL)));
    for (unsigned i = 0; i < threads; i++)
        CHECK_OK(submit(pool, new_bare_job(attending)));
}

/* It takes two workers awake and two asleep for one wake to rouse several. */
SCENARIO(burst_against_many_sleepers)
{
    threads = 4 + choose(3);
    create_pool(steady_config(threads));
    for (unsigned rounds = 2; rounds > 0; rounds--) {
        submit_whole_meeting(choose(4));
        await_meeting();
        linger();
    }
    finish_pool();
}

SCENARIO(grow_when_full)
{
    create_hand_off_pool(chance(2) ? CREW_FOREVER : short_time());
    hold_meeting(pool, threads);
    finish_pool();
}

SCENARIO(retire_against_a_batch)
{
    create_hand_off_pool(1 + choose(20 * CREW_MICROSECOND));
    for (unsigned rounds = 4; rounds > 0; rounds--) {
        submit_whole_meeting(choose(4));
        await_meeting();
    }
    finish_pool();
}

static crew_word is_shut_down;

/* Not for ever, since the submits that come first may need this thread to make room. */
static void await_shutdown(job *ended)
{
    (void)ended;
    crew_os_park(&is_shut_down, false, crew_now() + CREW_MILLISECOND);
}

/* Once the pool is shut down, a dead thread is replaced only for the sake of a backlog. */
SCENARIO(die_against_a_batch)
{
    create_hand_off_pool(CREW_FOREVER);
    hold_meeting(pool, threads);
    join_others();
    job *fatal = new_job(dying, (crew_task){0});
    fatal->on_end = await_shutdown;
    CHECK_OK(submit(pool, fatal));
    submit_whole_meeting(1 + choose(3));
    CHECK_OK(crew_shutdown(pool));
    is_shut_down = true;
    crew_os_unpark_all(&is_shut_down);
    await_meeting();
    finish_pool();
}

/* The runners are fast by the time that they reach the attendees, and take them in one batch. */
SCENARIO(batches_hide_nothing)
{
    threads = 2 + choose(2);
    create_pool(config_for_threads(threads));
    for (unsigned rounds = 2; rounds > 0; rounds--) {
        submit_whole_meeting(3 + choose(8));
        await_meeting();
    }
    finish_pool();
}

static void resize_and_restore(void)
{
    for (unsigned changes = 1 + choose(2); changes > 0; changes--) {
        linger();
        crew_config other = config_for_threads(1 + choose(3));
        CHECK_OK(crew_configure(pool, &other));
    }
    linger();
    CHECK_OK(crew_configure(pool, &settings));
}

SCENARIO(resize)
{
    create_pool_for_meetings();
    meanwhile(resize_and_restore);
    hold_meetings();
    finish_pool();
}

static void pause_and_resume(void)
{
    linger();
    pause_for_a_moment(pool);
}

SCENARIO(pause_briefly)
{
    create_pool_for_meetings();
    meanwhile(pause_and_resume);
    hold_meetings();
    finish_pool();
}

static void send_dying_jobs(void)
{
    for (unsigned count = 1 + choose(3); count > 0; count--) {
        linger();
        CHECK_OK(chance(2) ? submit_somehow(pool, dying)
                           : submit(pool, new_job(dying, (crew_task){.retries = 1})));
    }
}

SCENARIO(thread_death)
{
    create_pool_for_meetings();
    meanwhile(send_dying_jobs);
    hold_meetings();
    finish_pool();
}

/* A worker that has just been woken dies as a searcher, and is not replaced if it is surplus. */
SCENARIO(idle_workers_are_cancelled)
{
    threads = 2 + choose(2);
    settings = steady_config(threads);
    create_pool(settings);
    hold_meeting(pool, threads);
    join_others();
    crew_sleep(CREW_MILLISECOND);
    set_cancels(1 + choose(2));
    CHECK_OK(submit_somehow(pool, NULL));
    settings.core_threads = settings.max_threads = threads - choose(2);
    CHECK_OK(crew_configure(pool, &settings));
    if (chance(2))
        hold_meeting(pool, settings.max_threads);
    AWAIT(count_unended_jobs() == 0);
    finish_pool();
}

static int branching(job *self)
{
    for (int child = 0; child < 2 && job_count < 40; child++)
        CHECK_OK(submit(self->executor, new_bare_job(branching)));
    return 0;
}

static void look_at_counters(void)
{
    linger();
    crew_wait_idle(pool, short_time());
}

/* An attendee may sit in a local queue, behind a task that turns out to block. */
SCENARIO(local_queues_hide_nothing)
{
    threads = 2 + choose(2);
    create_pool(config_for_threads(threads));
    CHECK_OK(submit(pool, new_bare_job(branching)));
    meanwhile(chance(4) ? pause_and_resume : look_at_counters);
    hold_meeting(pool, threads);
    AWAIT(count_unended_jobs() == 0);
    finish_pool();
}

/* A worker that lets a batch gather counts as a searcher, so the stream's pushes wake nobody. */
SCENARIO(meeting_after_a_stream)
{
    threads = 2 + choose(2);
    settings = config_for_threads(threads);
    create_pool(settings);
    for (unsigned bursts = 2 + choose(4); bursts > 0; bursts--) {
        for (unsigned tiny = 2 + choose(8); tiny > 0; tiny--)
            CHECK_OK(submit(pool, new_bare_job(NULL)));
        crew_sleep(choose(20) * CREW_MICROSECOND);
    }
    if (chance(3))
        meanwhile(chance(2) ? send_dying_jobs : resize_and_restore);
    hold_meeting(pool, threads);
    finish_pool();
}
