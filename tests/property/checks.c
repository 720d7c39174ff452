/* Checks the record of a run against crew's promises.
 *
 * The system may stop a thread between taking a job and starting it, so the order of events proves
 * something only where one thread runs at a time. The virtual clock is the other witness: it moves
 * only when every thread has done what it can, so a job that starts at a later time really waited.
 */
#include "property/program.h"

/* Spinning on a lock moves the clock by microseconds, so times this close prove nothing. */
#define MARGIN (MS / 2)

static const executor_plan *executors;
static const job *jobs;
static const record *records;
static int job_count;
static bool deep;

static bool is_pool(int executor)
{
    return executors[executor].parent == NONE;
}

static bool is_within(int executor, int outer)
{
    while (executor != NONE && executor != outer)
        executor = executors[executor].parent;
    return executor == outer;
}

static int pool_of(int index)
{
    return executors[jobs[index].executor].pool;
}

static bool is_serial(int executor)
{
    for (int at = executor; at != NONE; at = executors[at].parent)
        if (executors[at].limit == 1 && !(deep && is_pool(at)))
            return true;
    return false;
}

/* Whether a worker picked the job as its next, as opposed to a waiter that helped. */
static bool was_picked(int index)
{
    return records[index].runs && records[index].helper == NONE;
}

/* From when a job was certainly queued, or CREW_FOREVER if that is not known. */
static crew_duration queued_since(int index)
{
    const record *self = &records[index];
    if (self->accepted.event == 0)
        return CREW_FOREVER;
    int follows = jobs[index].follows;
    if (follows != NONE && records[follows].returned.time > self->accepted.time)
        return records[follows].returned.time;
    return self->accepted.time;
}

/* ---- Endings, limits and helping ---- */

static void check_ending(int index)
{
    const job *planned = &jobs[index];
    const record *self = &records[index];
    bool succeeded = self->ends == 1 && self->ending == CREW_TASK_SUCCEEDED;
    bool ran = self->runs == 1 && (planned->posted ? self->ends == 0 : succeeded);
    bool left_out = self->runs == 0 &&
                    (self->ends == 0 || (self->ends == 1 && self->ending == CREW_TASK_CANCELLED));
    if (!ran && !(planned->optional && left_out))
        fail_at(HERE, "job %d ran %u times and ended %u times, last as %d", index, self->runs,
                self->ends, self->ending);
    if (planned->follows != NONE && self->started.event < records[planned->follows].returned.event)
        fail_at(HERE, "job %d started before job %d, which it follows, had returned", index,
                planned->follows);
}

static void check_limits(int index)
{
    for (int at = jobs[index].executor; at != NONE; at = executors[at].parent)
        if (records[index].inside[at] > executors[at].limit && !(deep && is_pool(at)))
            fail_at(HERE, "job %d made %u threads in executor %d, whose limit is %u", index,
                    records[index].inside[at], at, executors[at].limit);
}

/* A waiter may run the jobs ahead in a serial lane, but of other jobs only those that it needs. */
static void check_helping(int index)
{
    int helper = records[index].helper;
    if (!records[index].runs || helper == NONE)
        return;
    bool needed = jobs[helper].kind == LINK ? jobs[helper].earlier == index
                                            : jobs[helper].body == jobs[index].script;
    if (pool_of(helper) != pool_of(index) || (is_pool(jobs[index].executor) && !needed))
        fail_at(HERE, "job %d ran the unrelated job %d while it waited", helper, index);
}

/* ---- Order ---- */

/* With several threads, it is the blocking jobs that check order: they would never finish. */
static void check_order(int later)
{
    const job *self = &jobs[later];
    int helper = records[later].helper;
    if (!records[later].runs || self->follows != NONE || !is_serial(self->executor))
        return;
    if (helper != NONE && (is_pool(self->executor) || executors[self->executor].limit > 1 ||
                           jobs[helper].executor == self->executor))
        return;
    for (int i = later - 1; i >= 0 && jobs[i].script == self->script; i--)
        if (jobs[i].executor == self->executor && jobs[i].priority == self->priority &&
            jobs[i].follows == NONE && records[i].started.event > records[later].started.event)
            fail_at(HERE, "job %d started before its submitter's earlier job %d", later, i);
}

/* ---- Priority ---- */

/* A run that fails takes no time, but it holds a place in its lanes like any other. */
static bool may_have_been_running(const record *self, crew_duration time)
{
    for (unsigned i = 0; i < self->failures; i++)
        if (self->failed_at[i] <= time + MARGIN && self->failed_at[i] >= time - MARGIN)
            return true;
    return self->runs && self->started.time <= time + MARGIN &&
           self->returned.time >= time - MARGIN;
}

/* Marks the executors that a lane at its limit may have closed as this job started. A lane around
 * the job itself had room, since the job got in. */
static void find_closed(int index, bool closed[MAX_EXECUTORS])
{
    crew_duration time = records[index].started.time;
    unsigned active[MAX_EXECUTORS] = {0};
    for (int i = 0; i < job_count; i++)
        if (may_have_been_running(&records[i], time))
            for (int at = jobs[i].executor; at != NONE; at = executors[at].parent)
                active[at]++;
    for (int executor = 0; executor < MAX_EXECUTORS; executor++) {
        closed[executor] = false;
        if (active[executor] >= executors[executor].limit && !is_pool(executor))
            closed[executor] = !is_within(jobs[index].executor, executor);
    }
}

static bool is_behind_a_closed_lane(int index, const bool closed[MAX_EXECUTORS])
{
    for (int at = jobs[index].executor; at != NONE; at = executors[at].parent)
        if (closed[at])
            return true;
    return false;
}

static void check_priority(int index)
{
    const record *self = &records[index];
    if (!was_picked(index) || jobs[index].priority == CREW_PRIORITY_HIGH)
        return;
    int pool = pool_of(index);
    bool alone = executors[pool].limit == 1, closed[MAX_EXECUTORS], found = false;
    for (int urgent = 0; urgent < job_count; urgent++) {
        const record *other = &records[urgent];
        if (jobs[urgent].priority <= jobs[index].priority || pool_of(urgent) != pool ||
            other->started.event < self->started.event || other->accepted.event == 0)
            continue;
        /* A lone worker looked after its previous job, when no lane can have been at its limit. */
        bool passed = alone && jobs[urgent].executor == pool && jobs[urgent].follows == NONE &&
                      other->accepted.event < self->previous_return;
        if (!passed && queued_since(urgent) < self->started.time - MARGIN) {
            passed = alone;
            if (!alone && other->started.time > self->started.time + MARGIN) {
                if (!found)
                    find_closed(index, closed);
                found = true;
                passed = !is_behind_a_closed_lane(urgent, closed);
            }
        }
        if (passed)
            fail_at(HERE, "job %d started while the more urgent job %d waited", index, urgent);
    }
}

/* ---- Overtaking ---- */

static bool competes(int one, int other)
{
    return jobs[one].priority == jobs[other].priority && pool_of(one) == pool_of(other);
}

/* When the job became the oldest of its priority to wait in its pool and that pool's lanes. From
 * then on it is its submitter's oldest, whichever submitters share a queue. */
static crew_duration oldest_since(int index)
{
    crew_duration since = queued_since(index);
    for (int i = 0; i < job_count; i++) {
        bool may_be_older = records[i].offered.time <= queued_since(index) + MARGIN;
        if (may_be_older && records[i].started.event < records[index].started.event &&
            records[i].started.time > since && competes(i, index))
            since = records[i].started.time;
    }
    return since;
}

/* Until when other jobs kept a lane in use before this one started. Meanwhile the lane was having
 * its turns, or was at its limit. */
static crew_duration in_use_until(int lane, int index)
{
    crew_duration until = 0;
    for (int i = 0; i < job_count; i++)
        if (records[i].started.event < records[index].started.event &&
            records[i].returned.time > until && is_within(jobs[i].executor, lane))
            until = records[i].returned.time;
    return until;
}

/* A helper is charged to no lane that it helps. But to reach a job in a serial lane it runs all
 * that is ahead there, the turns of inner lanes included, and those pay as usual. */
static bool may_be_charged_to(int lane, int index)
{
    int helper = records[index].helper;
    if (helper == NONE || is_within(jobs[helper].executor, lane))
        return was_picked(index);
    for (int at = executors[lane].parent; !is_pool(at); at = executors[at].parent)
        if (executors[at].limit == 1)
            return true;
    return false;
}

/* The time that a lane's jobs had taken, of those that started and returned in a span. */
static crew_duration time_had_by(int lane, crew_duration from, crew_duration until)
{
    crew_duration had = 0;
    for (int i = 0; i < job_count; i++)
        if (records[i].runs && is_within(jobs[i].executor, lane) && may_be_charged_to(lane, i) &&
            records[i].started.time >= from && records[i].returned.time <= until)
            had += records[i].returned.time - records[i].started.time;
    return had;
}

/* Lanes share thread time, so one may wait while each of its siblings has as much as it has had
 * itself. Returns when the last job started that a sibling was owed in this way, or else `since`.
 */
static crew_duration caught_up_at(int lane, int index, crew_duration since)
{
    crew_duration start = records[index].started.time, until = since;
    crew_duration lead = time_had_by(lane, 0, start);
    for (int i = 0; i < job_count && lead > MARGIN; i++) {
        crew_duration time = records[i].started.time;
        int sibling = jobs[i].executor;
        while (sibling != NONE && executors[sibling].parent != executors[lane].parent)
            sibling = executors[sibling].parent;
        if (sibling != NONE && sibling != lane && was_picked(i) && competes(i, index) &&
            time > until && time < start && time_had_by(sibling, since, time) < lead)
            until = time;
    }
    return until;
}

/* How many of the lanes directly in `level` had a rival of this job waiting at some time. */
static unsigned count_busy_lanes(int level, int index, crew_duration since)
{
    bool is_busy[MAX_EXECUTORS] = {false};
    unsigned count = 0;
    for (int i = 0; i < job_count; i++) {
        int lane = jobs[i].executor;
        while (lane != NONE && executors[lane].parent != level)
            lane = executors[lane].parent;
        if (lane != NONE && !is_busy[lane] && competes(i, index) &&
            records[i].started.time > since &&
            records[i].offered.time < records[index].started.time) {
            is_busy[lane] = true;
            count++;
        }
    }
    return count;
}

/* Counts the long jobs of each rival that passed this one in the executor `level`, where it waited
 * either directly or through `lane`. A long job ends a turn, so each stands for one. A lane that is
 * owed time may have its siblings' turns, so a job that waits directly counts theirs together. */
static void check_turns_at(int level, int lane, int index, crew_duration since)
{
    unsigned turns[MAX_SCRIPTS][MAX_EXECUTORS] = {{0}};
    unsigned turns_of_lanes = 0;
    /* A rival may have a turn on each thread, and another waiting for each. */
    unsigned bound = 2 * executors[pool_of(index)].limit + 1;
    if (lane != NONE && in_use_until(lane, index) > since)
        since = in_use_until(lane, index);
    if (lane != NONE)
        since = caught_up_at(lane, index, since);
    int overtaker = NONE;
    for (int i = 0; i < job_count; i++) {
        crew_duration time = records[i].started.time;
        if (jobs[i].kind != LONG || !was_picked(i) || jobs[i].follows != NONE ||
            !competes(i, index) || time <= since + MARGIN ||
            time >= records[index].started.time - MARGIN || !is_within(jobs[i].executor, level))
            continue;
        bool is_pooled = lane == NONE && jobs[i].executor != level;
        turns_of_lanes += is_pooled;
        if (++turns[jobs[i].script][jobs[i].executor] <= bound)
            continue;
        if (!is_pooled)
            fail_at(HERE, "job %d was overtaken by more than %u turns of the submitter of job %d",
                    index, bound, i);
        overtaker = i;
    }
    if (overtaker != NONE && turns_of_lanes > bound * count_busy_lanes(level, index, since))
        fail_at(HERE, "job %d was overtaken by %u turns of lanes, such as that of job %d", index,
                turns_of_lanes, overtaker);
}

static void check_overtaking(int index)
{
    if (queued_since(index) > records[index].started.time - LONGEST_TURN)
        return;
    crew_duration since = oldest_since(index);
    if (since > records[index].started.time - LONGEST_TURN)
        return;
    int lane = NONE;
    for (int level = jobs[index].executor; level != NONE; level = executors[level].parent) {
        check_turns_at(level, lane, index, since);
        lane = level;
    }
}

void check(const program *given, const record *results)
{
    executors = given->executors;
    jobs = given->jobs;
    job_count = given->job_count;
    deep = given->deep;
    records = results;
    for (int i = 0; i < job_count; i++) {
        check_ending(i);
        check_limits(i);
        check_helping(i);
    }
    for (int i = 0; i < job_count; i++) {
        check_order(i);
        /* A stand-in thread that is helping looks like a worker that has picked the wrong job. */
        if (!deep) {
            check_priority(i);
            check_overtaking(i);
        }
    }
}
