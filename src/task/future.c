#include "os/deadline.h"
#include "os/sized.h"
#include "os/spin.h"
#include "task/end.h"
#include "task/run.h"

/* A thread that goes through a row of futures fetches those ahead. Once it has caught up with the
 * worker, that takes each node from under the worker's hands. So it then stands back, for longer
 * the longer the row has been, and fetches no more until it has found many ready again. */
#define PAUSE_PER_FUTURE (8 * CREW_NANOSECOND)
#define LONGEST_CHASE_PAUSE (4 * CREW_MICROSECOND)

enum { READY_BEFORE_FETCHING = 32 };

static CREW_THREAD_LOCAL struct {
    unsigned length; /* of the row, which two waits running end */
    unsigned ready;  /* since the last wait */
} own_row;

static void stand_back_from_row(void)
{
    if (own_row.ready == 0)
        own_row.length = 0;
    own_row.length += own_row.ready;
    own_row.ready = 0;
    if (own_row.length > 0)
        crew_dawdle(crew_min(own_row.length * PAUSE_PER_FUTURE, LONGEST_CHASE_PAUSE));
}

static bool is_own_task(const crew_node *node)
{
    for (const crew_scope *scope = crew_innermost_scope; scope; scope = scope->outer)
        if (scope->node == node)
            return true;
    return false;
}

static bool looks_queued(const crew_node *node)
{
    return crew_node_phase(node) == CREW_QUEUED;
}

CREW_OUT_OF_LINE static crew_status await_node(crew_node *node, crew_duration timeout)
{
    if (timeout == CREW_FOREVER && is_own_task(node))
        return CREW_DEADLOCK;
    bool may_help = timeout == CREW_FOREVER && crew_serves(node->host);
    crew_duration deadline = crew_deadline(timeout);
    crew_spin spin = crew_spin_start(&crew_callers_spins, deadline);
    if (!may_help && deadline != 0)
        stand_back_from_row();
    for (bool in_time = deadline != 0;;) {
        if (deadline != 0)
            crew_end_deferred();
        while (!crew_node_is_ready(node) && !(may_help && looks_queued(node)) &&
               crew_spin_again(&spin)) {
        }
        if (crew_node_is_ready(node))
            return CREW_OK;

        crew_node_lock(node);
        crew_phase phase = crew_node_phase(node);
        if (phase == CREW_READY || !in_time) {
            crew_node_unlock(node);
            return phase == CREW_READY ? CREW_OK : CREW_TIMEOUT;
        }
        if (phase == CREW_QUEUED && may_help) {
            crew_run_here(node);
        } else {
            crew_node_change(node, 0, CREW_NODE_AWAITED);
            in_time = crew_os_park(&node->word, crew_node_unlock(node), deadline);
        }
    }
}

crew_status crew_future_wait_sized(crew_future *future, crew_duration timeout_ns,
                                   crew_outcome *outcome, size_t size)
{
    if (!future)
        return CREW_INVALID;
    if (crew_node_is_forked(future))
        return CREW_FORKED;
    crew_status status = CREW_OK;
    if (crew_node_is_ready(future)) {
        if (++own_row.ready > READY_BEFORE_FETCHING)
            crew_node_prefetch_later(future, false, sizeof *future);
    } else {
        status = await_node(future, timeout_ns);
    }
    if (status == CREW_OK && outcome) {
        crew_outcome result = crew_node_outcome(future);
        crew_copy_sized(outcome, size, &result, sizeof result);
    }
    return status;
}

bool crew_future_cancel(crew_future *future)
{
    if (!future || crew_node_is_forked(future))
        return false;
    crew_node_lock(future);
    return crew_cancel_locked(future);
}

void crew_future_release(crew_future *future)
{
    if (future && !crew_node_is_forked(future))
        crew_node_let_go(future, CREW_HELD_BY_USER);
}
