/* Continuations and promises. */
#include <crew/continuation.h>

#include "executor/submit.h"
#include "task/end.h"
#include "task/new_node.h"

crew_status crew_future_then_sized(crew_future *future, crew_executor *executor,
                                   const crew_task *task, size_t size, crew_future **next)
{
    if (next)
        *next = NULL;
    crew_task copy;
    task = crew_import_task(task, size, &copy);
    bool is_valid = task && task->delay <= 0 && task->period <= 0;
    crew_status status = is_valid ? crew_check_future(future) : CREW_INVALID;
    return status == CREW_OK ? crew_submit_continuation(executor, task, future, next) : status;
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
    static const crew_task blank;
    crew_node *node = crew_os_watch_forks() ? crew_node_create(&blank, NULL, CREW_PLAIN) : NULL;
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
    if (crew_check_future(node) != CREW_OK)
        return false;
    crew_node_lock(node);
    bool is_pending = crew_node_phase(node) == CREW_PENDING;
    crew_node_change(node, CREW_HELD_BY_TRIGGER, 0);
    if (is_pending) {
        crew_node_set_phase(node, CREW_STARTED); /* it has an outcome, as a task that ran has */
        crew_end(node,
                 (crew_outcome){code == 0 ? CREW_TASK_SUCCEEDED : CREW_TASK_FAILED, code, value});
    } else {
        crew_happens_after(node);
        crew_node_unlock(node);
    }
    return is_pending;
}
