#include <crew/continuation.h>

#include "pool/submit.h"
#include "task/create.h"
#include "task/end.h"
#include "task/group.h"
#include "task/run.h"
#include "timer/timed.h"

/* Takes a locked continuation that has its previous outcome, and unlocks it. */
static void queue_continuation(crew_node *node)
{
    bool may_expire = crew_as_timed(node)->start_within > 0;
    crew_timed_make_due(node, may_expire ? crew_ticker_now(node->host->agenda->ticker) : 0);
}

static void continue_after(crew_follower *follower, const crew_outcome *outcome)
{
    crew_node *node = &crew_container_of(follower, crew_continuation, follower)->timed.node;
    crew_node_prefetch_later(node, node->traits.has_extras, sizeof(crew_continuation));
    crew_node_lock(node);
    crew_node_change(node, CREW_HELD_BY_TRIGGER, 0);
    if (crew_node_phase(node) != CREW_PENDING) {
        crew_node_unlock(node);
        return;
    }
    crew_as_continuation(node)->previous_outcome = *outcome;
    if (!crew_runner_run_next(node))
        queue_continuation(node);
}

/* Takes a locked continuation, and unlocks it. */
static void attach_continuation(crew_node *node, crew_node *previous)
{
    crew_continuation *continuation = crew_as_continuation(node);
    continuation->previous = previous;
    continuation->follower = (crew_follower){.on_ready = continue_after};
    if (crew_node_follow(previous, &continuation->follower)) {
        crew_node_change(node, 0, CREW_HELD_BY_TRIGGER);
        crew_node_unlock(node);
    } else {
        continuation->previous_outcome = crew_node_outcome(previous);
        queue_continuation(node);
    }
}

crew_status crew_future_then_sized(crew_future *future, crew_executor *executor,
                                   const crew_task *task, size_t size, crew_future **next)
{
    if (next)
        *next = NULL;
    crew_task copy;
    task = crew_import_task(task, size, &copy);
    if (!future || !task || task->delay > 0 || task->period > 0)
        return CREW_INVALID;
    crew_status status =
        crew_node_is_forked(future) ? CREW_FORKED : crew_prepare_submission(executor, task);
    if (status != CREW_OK)
        return status;

    crew_engine *engine = executor->engine;
    crew_node *node = crew_timed_create(task, &engine->host, CREW_CONTINUATION);
    bool condemned = false;
    status = !node                           ? CREW_NO_MEMORY
             : crew_agenda_is_closed(engine) ? CREW_SHUT_DOWN
                                             : crew_agenda_accept_continuation(node, &condemned);
    if (status != CREW_OK)
        return crew_refuse(engine, node, status);
    if (next) {
        crew_node_change(node, 0, CREW_HELD_BY_USER);
        *next = node;
    }
    if ((crew_node_group(node) && !crew_group_join(node)) || condemned)
        crew_drop(node, CREW_TASK_CANCELLED, 0);
    else
        attach_continuation(node, future);
    return CREW_OK;
}

const crew_outcome *crew_previous_outcome(void)
{
    const crew_run *run = crew_current_run();
    if (!run || run->scope.node->traits.shape != CREW_CONTINUATION)
        return NULL;
    return &crew_as_continuation(run->scope.node)->previous_outcome;
}

crew_status crew_promise_create(crew_promise **promise, crew_future **future)
{
    if (!promise || !future)
        return CREW_INVALID;
    crew_node *node = crew_os_watch_forks()
                          ? crew_node_create(&(crew_task){0}, NULL, CREW_PLAIN, sizeof *node)
                          : NULL;
    *promise = (crew_promise *)node;
    *future = node;
    if (!node)
        return CREW_NO_MEMORY;
    crew_node_change(node, 0, CREW_HELD_BY_USER | CREW_HELD_BY_TRIGGER);
    crew_node_unlock(node);
    return CREW_OK;
}

bool crew_promise_complete(crew_promise *promise, int code, void *value)
{
    crew_node *node = (crew_node *)promise;
    if (!node || crew_node_is_forked(node))
        return false;
    crew_node_lock(node);
    bool pending = crew_node_phase(node) == CREW_PENDING;
    crew_node_change(node, CREW_HELD_BY_TRIGGER, 0);
    if (pending)
        crew_end_promise(
            node, &(crew_outcome){code == 0 ? CREW_TASK_SUCCEEDED : CREW_TASK_FAILED, code, value});
    else
        crew_node_unlock(node);
    return pending;
}
