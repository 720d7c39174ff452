#include "pool/submit.h"

#include "os/deadline.h"
#include "os/sized.h"
#include "pool/caller.h"
#include "pool/runner.h"
#include "task/create.h"
#include "task/end.h"
#include "task/group.h"
#include "timer/timed.h"

const crew_task *crew_import_other_task(const void *theirs, size_t size, crew_task *ours)
{
    return theirs && crew_import_sized(ours, sizeof *ours, theirs, size) ? ours : NULL;
}

static bool is_timer(const crew_task *task)
{
    return task->delay > 0 || task->period > 0;
}

crew_status crew_refuse(crew_engine *engine, crew_node *node, crew_status status)
{
    if (node)
        crew_node_free(node);
    crew_fetch_add(&engine->rejected, 1, relaxed);
    if (status == CREW_NO_MEMORY && engine->kind->notice_starving)
        engine->kind->notice_starving(engine);
    return status;
}

CREW_OUT_OF_LINE static crew_status prepare_for_timers(crew_engine *engine)
{
    crew_mutex_lock(&engine->mutex);
    crew_status status = crew_refuses_new_tasks(engine)    ? CREW_SHUT_DOWN
                         : crew_reserve_for_timers(engine) ? CREW_OK
                                                           : CREW_NO_MEMORY;
    crew_mutex_unlock(&engine->mutex);
    if (status == CREW_OK)
        status = crew_ticker_start(engine->agenda.ticker);
    if (status != CREW_OK)
        return crew_refuse(engine, NULL, status);
    crew_store(&engine->has_room_for_timers, true, relaxed);
    return CREW_OK;
}

crew_status crew_prepare_unusual_submission(crew_executor *executor, const crew_task *task)
{
    crew_status status =
        crew_check_handle(executor, is_timer(task) ? CREW_MAY_SCHEDULE : CREW_MAY_SUBMIT);
    if (status != CREW_OK)
        return status;
    if (task->group && crew_group_check(task->group) == CREW_FORKED)
        return CREW_FORKED;
    crew_engine *engine = executor->engine;
    if (crew_task_needs_ticker(task) && !(crew_load(&engine->has_room_for_timers, relaxed) &&
                                          crew_ticker_is_ready(engine->agenda.ticker)))
        return prepare_for_timers(engine);
    return CREW_OK;
}

/* Whoever pops the slot waits for the node's lock, so the task cannot start before this is done. */
CREW_IN_LINE void dispatch_node(crew_submission *submission)
{
    crew_node *node = submission->node;
    if (submission->route == CREW_TO_QUEUE)
        crew_mark_queued(node, submission->is_sampled);
    if (submission->task->group && !crew_group_join(node))
        submission->route = CREW_TO_CANCEL;

    switch (submission->route) {
    case CREW_TO_QUEUE:
        if (crew_unlikely(submission->task->start_within))
            crew_timed_watch_wait(node, crew_ticker_now(node->host->agenda->ticker));
        /* fall through */
    case CREW_TO_AGENDA:
        crew_node_unlock(node);
        break;
    case CREW_TO_CALLER:
        crew_run_on_caller(submission->request.engine, node);
        break;
    case CREW_TO_DISCARD:
        crew_drop(node, CREW_TASK_DISCARDED, 0);
        break;
    case CREW_TO_CANCEL:
        crew_drop(node, CREW_TASK_CANCELLED, 0);
        break;
    }
}

CREW_IN_LINE void dispatch(crew_submission *submission)
{
    if (submission->node)
        dispatch_node(submission);
    if (submission->request.must_summon)
        crew_summon_and_release(submission->request.engine);
}

crew_status crew_dispatch_if_admitted(crew_submission *submission, crew_status status)
{
    if (status == CREW_OK)
        dispatch(submission);
    return status;
}

/* Everything but a push on credit. It dispatches the task unless that is refused. */
static crew_status admit_slowly(crew_submission *submission, crew_duration wait)
{
    const crew_task *task = submission->task;
    crew_request *request = &submission->request;
    crew_status status;
    if (is_timer(task)) {
        bool condemned = false;
        status = crew_agenda_is_closed(request->engine)
                     ? CREW_SHUT_DOWN
                     : crew_agenda_accept_timer(submission->node, task->delay, &condemned);
        submission->route = condemned ? CREW_TO_CANCEL : CREW_TO_AGENDA;
    } else if (task->group && crew_group_check(task->group) != CREW_OK) {
        submission->route = CREW_TO_CANCEL; /* so it need not wait for room */
        status = crew_admit_unplaced(request->engine, submission->node);
    } else {
        status = crew_admit(request, CREW_WITHIN_BOUND);
    }
    if (status == CREW_FULL && wait == CREW_BY_POLICY)
        return crew_overflow_submission(submission);
    if (status == CREW_FULL)
        status = crew_admit_by(request, wait);
    crew_dispatch_if_admitted(submission, status);
    if (wait == CREW_BY_POLICY)
        crew_give_way(request->lead);
    return status;
}

CREW_OUT_OF_LINE static crew_status submit_slowly(crew_submission *submission, crew_duration wait,
                                                  crew_future **future)
{
    crew_status status = admit_slowly(submission, wait);
    if (status == CREW_OK)
        return CREW_OK;
    if (future)
        *future = NULL;
    return crew_refuse(submission->request.engine, submission->node, status);
}

CREW_IN_LINE crew_node *create_node(const crew_task *task, crew_host *host, bool is_timed)
{
    if (!is_timed)
        return crew_node_create(task, host, CREW_PLAIN, sizeof(crew_node));
    return task->period > 0 ? crew_timed_create(task, host, CREW_SERIES)
                            : crew_timed_create(task, host, CREW_TIMED);
}

/* `is_timed` is a constant, so that the copy for the other tasks is small. */
CREW_IN_LINE crew_status submit_task(crew_executor *executor, const crew_task *task, bool is_timed,
                                     crew_duration wait, crew_future **future)
{
    crew_status status = crew_prepare_submission(executor, task);
    if (crew_unlikely(status != CREW_OK))
        return status;
    crew_engine *engine = executor->engine;
    crew_submission submission = {
        .request = {.engine = engine, .slot = {task->run, task->arg}},
        .executor = executor,
        .task = task,
        .is_sampled = crew_draw_sample(engine),
    };
    if (future || submission.is_sampled || !crew_task_is_bare(task)) {
        submission.node = create_node(task, &engine->host, is_timed);
        if (crew_unlikely(!submission.node))
            return crew_refuse(engine, NULL, CREW_NO_MEMORY);
        submission.request.slot = crew_slot_of_node(submission.node);
    }
    if (future) {
        crew_node_change(submission.node, 0, CREW_HELD_BY_USER);
        *future = submission.node;
    }
    if (!(is_timed && is_timer(task))) {
        submission.request.shard = crew_shard_for(engine, task->priority);
        if (crew_likely(crew_push_on_credit(&submission.request, CREW_WITHIN_BOUND))) {
            dispatch(&submission);
            return CREW_OK;
        }
    }
    return submit_slowly(&submission, wait, future);
}

CREW_OUT_OF_LINE static crew_status submit_timed_task(crew_executor *executor,
                                                      const crew_task *task, crew_duration wait,
                                                      crew_future **future)
{
    return submit_task(executor, task, true, wait, future);
}

crew_status crew_submit_imported(crew_executor *executor, const crew_task *task, crew_duration wait,
                                 crew_future **future)
{
    return crew_task_needs_ticker(task) ? submit_timed_task(executor, task, wait, future)
                                        : submit_task(executor, task, false, wait, future);
}

static inline crew_status submit_sized(crew_executor *executor, const crew_task *theirs,
                                       size_t size, crew_duration wait, crew_future **future)
{
    if (future)
        *future = NULL;
    crew_task copy;
    const crew_task *task = crew_import_task(theirs, size, &copy);
    return task ? crew_submit_imported(executor, task, wait, future) : CREW_INVALID;
}

crew_status crew_submit_sized(crew_executor *executor, const crew_task *task, size_t size,
                              crew_future **future)
{
    return submit_sized(executor, task, size, CREW_BY_POLICY, future);
}

crew_status crew_try_submit_sized(crew_executor *executor, const crew_task *task, size_t size,
                                  crew_duration timeout_ns, crew_future **future)
{
    return submit_sized(executor, task, size, crew_deadline(timeout_ns), future);
}

/* gcc would clear the struct with `rep stos`, which takes longer than a post. It copies quickly. */
static inline void describe_post(crew_task *task, crew_run_fn *run, void *arg)
{
    static const crew_task blank;
    *task = blank;
    task->run = run;
    task->arg = arg;
}

CREW_OUT_OF_LINE static crew_status post_slowly(crew_executor *executor, crew_run_fn *run,
                                                void *arg)
{
    crew_task task;
    describe_post(&task, run, arg);
    return run ? crew_submit_imported(executor, &task, CREW_BY_POLICY, NULL) : CREW_INVALID;
}

CREW_OUT_OF_LINE static crew_status post_without_credit(crew_executor *executor, crew_run_fn *run,
                                                        void *arg, crew_shard *shard)
{
    crew_engine *engine = executor->engine;
    if (!crew_is_still_full(engine))
        return post_slowly(executor, run, arg);
    crew_task task;
    describe_post(&task, run, arg);
    crew_submission submission = {
        {engine, shard, {run, arg}, false, CREW_NO_LEAD}, executor, &task, .node = NULL};
    crew_status status = crew_overflow_submission(&submission);
    return status == CREW_OK ? CREW_OK : crew_refuse(engine, submission.node, status);
}

CREW_OUT_OF_LINE static crew_status summon_for_post(crew_engine *engine)
{
    crew_summon_and_release(engine);
    return CREW_OK;
}

/* A lone task is likely to get the same slot as the last. Fetching that and `coverage` along with
 * the lock overlaps three trips to the runner's cache. It is only ever prefetched. */
static CREW_THREAD_LOCAL const crew_slot *latest_slot;

/* Its only calls are tail calls, so it needs no stack frame. */
crew_status crew_post(crew_executor *executor, crew_run_fn *run, void *arg)
{
    if (crew_unlikely(!run || crew_check_handle(executor, CREW_MAY_SUBMIT) != CREW_OK))
        return post_slowly(executor, run, arg);
    crew_engine *engine = executor->engine;
    __builtin_prefetch(&engine->coverage);
    __builtin_prefetch(latest_slot, 1);
    crew_shard *shard = crew_known_shard(engine);
    if (crew_unlikely(!shard))
        return post_slowly(executor, run, arg);
    if (crew_is_out_of_credit(engine, shard))
        return post_without_credit(executor, run, arg, shard);
    if (crew_unlikely(!crew_lock_at_once(&shard->lock)))
        return post_slowly(executor, run, arg);
    if (crew_unlikely(crew_load(&shard->credit, relaxed) == 0 ||
                      !crew_fifo_has_room(&shard->fifo) || !crew_passes_over_task(engine))) {
        crew_unlock(&shard->lock);
        return post_slowly(executor, run, arg);
    }
    latest_slot = crew_fifo_push_into_room(&shard->fifo, (crew_slot){run, arg});
    bool must_summon = crew_spend_credit(engine, shard, 1, CREW_WITHIN_BOUND);
    crew_unlock(&shard->lock);
    return crew_unlikely(must_summon) ? summon_for_post(engine) : CREW_OK;
}
