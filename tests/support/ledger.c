#include "support/ledger.h"

#include "support/fixture.h"

/* Only the library orders the accesses to a line, so a sanitizer sees it if the library fails to.
 */
typedef struct line {
    crew_call_fn *call;
    uint64_t seed;
    unsigned most_runs, runs, ends;
    crew_ending ending;
    crew_status status;
} line;

static line lines[1 << 18];
static atomic_size_t line_count;

/* Counts audits, so that each round of a test has other seeds. */
static uint64_t audits;

static int run_line(void *arg)
{
    line *self = arg;
    expect(self->ends == 0);
    self->runs++;
    return self->call(&self->seed);
}

static void end_line(void *arg, const crew_outcome *outcome)
{
    line *self = arg;
    expect(outcome->code != CREW_NO_THREAD || thread_starts.last || allocations.last);
    self->ending = outcome->ending;
    self->ends++;
}

crew_task ledger_open(crew_task task)
{
    size_t number = atomic_fetch_add_explicit(&line_count, 1, memory_order_relaxed);
    expect(number < COUNT_OF(lines));
    lines[number] = (line){.call = task.call,
                           .seed = audits << 32 | number,
                           .most_runs = task.period ? UINT32_MAX : 1 + task.retries};
    task.call = run_line;
    task.done = end_line;
    task.arg = &lines[number];
    return task;
}

crew_status ledger_note(const crew_task *task, crew_status status)
{
    return ((line *)task->arg)->status = status;
}

crew_status ledger_submit(crew_executor *executor, crew_task task, crew_future **future)
{
    task = ledger_open(task);
    return ledger_note(&task, crew_submit(executor, &task, future));
}

static void audit_accepted(const line *task, crew_stats *totals)
{
    expect_range(task->ends, 1, 1);
    expect_range(task->ending, CREW_TASK_SUCCEEDED, CREW_TASK_EXPIRED);
    bool ran_to_its_end = task->ending <= CREW_TASK_DIED;
    expect_range(task->runs, ran_to_its_end, task->most_runs);
    totals->accepted++;
    totals->succeeded += task->ending == CREW_TASK_SUCCEEDED;
    totals->failed += task->ending == CREW_TASK_FAILED;
    totals->died += task->ending == CREW_TASK_DIED;
    totals->cancelled += task->ending == CREW_TASK_CANCELLED;
    totals->discarded += task->ending == CREW_TASK_DISCARDED;
    totals->expired += task->ending == CREW_TASK_EXPIRED;
}

crew_stats ledger_audit(void)
{
    crew_stats totals = {0};
    for (const line *task = lines; task < lines + line_count; task++) {
        if (task->status == CREW_OK) {
            audit_accepted(task, &totals);
        } else {
            expect(task->runs == 0 && task->ends == 0);
            totals.rejected++;
        }
    }
    line_count = 0;
    audits++;
    return totals;
}

crew_stats ledger_audit_against(crew_executor *executor)
{
    return ledger_audit_beside(executor, (crew_stats){0});
}

crew_stats ledger_audit_beside(crew_executor *executor, crew_stats others)
{
    crew_stats totals = ledger_audit();
    crew_stats stats = stats_of(executor);
    assert_int_equal(stats.accepted, others.accepted + totals.accepted);
    assert_int_equal(stats.rejected, others.rejected + totals.rejected);
    assert_int_equal(stats.succeeded, others.succeeded + totals.succeeded);
    assert_int_equal(stats.failed, others.failed + totals.failed);
    assert_int_equal(stats.died, others.died + totals.died);
    assert_int_equal(stats.cancelled, others.cancelled + totals.cancelled);
    assert_int_equal(stats.discarded, others.discarded + totals.discarded);
    assert_int_equal(stats.expired, others.expired + totals.expired);
    assert_int_equal(stats.active + stats.queued + stats.scheduled, 0);
    return totals;
}
