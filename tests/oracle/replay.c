/* Replays on crew what Recorder.java did to the JDK's pool, and expects the same after each step.
 *
 * A task's fate is one letter: q queued, r running, f finished, k killed its thread, i interrupted,
 * c cancelled in the queue, d discarded, C run by the caller, - refused.
 */
#include "support/fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_JOBS = 128, LONGEST_LINE = 512, MOST_SHOWN = 20 };

typedef struct job {
    _Atomic char fate;
    _Atomic char order; /* the fate that it is released to */
    latch woken;
    crew_future *future;
} job;

static job jobs[MOST_JOBS];
static size_t job_count;
static latch before_hooks, after_hooks, terminated_hooks;

static void run_job(void *arg)
{
    job *self = arg;
    if (on_main_thread()) {
        self->fate = 'C';
        return;
    }
    self->fate = 'r';
    crew_on_cancel(count_up, &self->woken);
    await_count(&self->woken, 1);
    self->fate = crew_cancelled() ? 'i' : self->order;
    if (self->fate == 'k')
        pthread_exit(NULL);
}

/* Java calls no hook for a task that the caller runs. */
static void count_before(void *context, const crew_task *task)
{
    (void)context, (void)task;
    before_hooks += !on_main_thread();
}

static void count_after(void *context, const crew_task *task, const crew_outcome *outcome)
{
    (void)context, (void)task, (void)outcome;
    after_hooks += !on_main_thread();
}

static void note_drop(void *context, const crew_task *task, const crew_outcome *outcome)
{
    (void)context;
    ((job *)task->arg)->fate = outcome->ending == CREW_TASK_DISCARDED ? 'd' : 'c';
}

static void close_script(void)
{
    if (pool) {
        expect_ok(crew_shutdown_now(pool));
        close_pool();
    }
    for (; job_count > 0; job_count--)
        crew_future_release(jobs[job_count - 1].future);
    before_hooks = after_hooks = terminated_hooks = 0;
}

static crew_status create(long core, long max, long capacity)
{
    close_script();
    crew_config config = sized(core, max, capacity < 0 ? CREW_UNBOUNDED : (size_t)capacity);
    config.growth = CREW_GROW_WHEN_FULL;
    config.keep_alive = CREW_HOUR;
    config.hooks = (crew_hooks){.context = &terminated_hooks,
                                .before_task = count_before,
                                .after_task = count_after,
                                .dropped = note_drop,
                                .terminated = count_up};
    return crew_create(&config, &pool);
}

static crew_status submit(void)
{
    expect(job_count < MOST_JOBS);
    job *added = &jobs[job_count++];
    *added = (job){.fate = 'q'};
    crew_status status = crew_submit(pool, TASK(.run = run_job, .arg = added), &added->future);
    if (status != CREW_OK)
        added->fate = '-';
    return status;
}

static crew_status retune(const char *setting, long value)
{
    crew_config config = config_of(pool);
    if (strcmp(setting, "core") == 0)
        config.core_threads = value;
    else if (strcmp(setting, "max") == 0)
        config.max_threads = value;
    else if (strcmp(setting, "policy") == 0)
        config.overflow = (crew_overflow)(CREW_OVERFLOW_FAIL + value);
    else if (strcmp(setting, "core_times_out") == 0)
        config.core_times_out = value;
    else
        fail_at(HERE, "the script has an unknown command, \"%s\"", setting);
    return crew_configure(pool, &config);
}

static crew_status perform(const char *command, const long *numbers)
{
    if (strcmp(command, "create") == 0)
        return create(numbers[1], numbers[2], numbers[3]);
    if (strcmp(command, "submit") == 0)
        return submit();
    if (strcmp(command, "prestart") == 0)
        return crew_prestart(pool);
    if (strcmp(command, "shutdown") == 0)
        return crew_shutdown(pool);
    if (strcmp(command, "shutdown_now") == 0)
        return crew_shutdown_now(pool);
    if (strcmp(command, "keep_alive_passes") == 0)
        return crew_sleep(CREW_HOUR);
    if (strcmp(command, "cancel") == 0) {
        crew_future_cancel(jobs[numbers[0]].future);
    } else if (strcmp(command, "finish") == 0 || strcmp(command, "kill") == 0) {
        jobs[numbers[0]].order = command[0];
        count_up(&jobs[numbers[0]].woken);
    } else {
        return retune(command, numbers[0]);
    }
    return CREW_OK;
}

static void describe(crew_status status, char text[LONGEST_LINE])
{
    static const char *const states[] = {"running", "shut_down", "shut_down", "terminated"};
    const char *answer = status == CREW_OK          ? "ok"
                         : status == CREW_FULL      ? "full"
                         : status == CREW_SHUT_DOWN ? "shut_down"
                         : status == CREW_INVALID   ? "invalid"
                                                    : crew_strerror(status);
    crew_stats stats = stats_of(pool);
    /* Java counts what the workers have run, and crew counts every task by its ending. */
    uint64_t completed = stats.succeeded + stats.died + stats.cancelled;
    char fates[MOST_JOBS + 1] = "";
    for (size_t i = 0; i < job_count; i++) {
        fates[i] = jobs[i].fate;
        completed -= fates[i] == 'C' || fates[i] == 'c';
    }
    expect(snprintf(text, LONGEST_LINE,
                    "%s %s threads=%zu largest=%zu active=%zu queued=%zu completed=%" PRIu64
                    " hooks=%u,%u,%u tasks=%s\n",
                    answer, states[stats.state], stats.threads, stats.largest_threads, stats.active,
                    stats.queued, completed, before_hooks, after_hooks, terminated_hooks,
                    fates) < LONGEST_LINE);
}

TEST(crew_does_what_the_jdk_did)
{
    size_t scripts = 0;
    size_t steps = 0;
    size_t disagreements = 0;
    long seed = 0;
    bool agrees = true;
    for (char line[LONGEST_LINE]; fgets(line, sizeof line, stdin); steps++) {
        const char *arrow = strstr(line, " -> ");
        expect(arrow);
        char *rest = strchr(line, ' ');
        *rest++ = '\0';
        long numbers[4];
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = strtol(rest, &rest, 10);
        if (strcmp(line, "create") == 0) {
            seed = numbers[0];
            scripts++;
        } else if (!agrees) {
            continue;
        }

        crew_status status = perform(line, numbers);
        settle();
        char ours[LONGEST_LINE];
        describe(status, ours);
        const char *theirs = arrow + strlen(" -> ");
        agrees = strcmp(ours, theirs) == 0;
        if (!agrees && ++disagreements <= MOST_SHOWN)
            print_error("seed %ld, line %zu, after %s:\n JDK: %screw: %s", seed, steps + 1, line,
                        theirs, ours);
    }
    close_script();
    expect(scripts > 0);
    expect_range(disagreements, 0, 0);
    print_message("crew agrees with the JDK on %zu scripts, %zu steps in all\n", scripts, steps);
}
