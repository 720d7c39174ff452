/* What happens when a node's time comes, or the future that it follows is ready. */
#ifndef CREW_TASK_DUE_H
#define CREW_TASK_DUE_H

#include "task/node.h"

extern const crew_timer_ops crew_node_timer_ops;

/* Queues a locked timer or continuation that has become due, and unlocks it. */
void crew_make_due(crew_node *node, crew_duration due);

/* Takes a locked continuation. Returns true if it now follows `previous`, and is still locked.
 * Otherwise that was ready, and the continuation has been made due. */
bool crew_follow(crew_node *node, crew_node *previous);

/* Whether a shutdown has found that a locked continuation hangs, and has yet to cancel it. */
static inline bool crew_is_stopped_link(const crew_node *node)
{
    return crew_node_previous(node) && crew_node_has(node, CREW_NODE_STOP);
}

/* Whether a shutdown, or the cancel of a group or a bulk call, is on its way to cancel a locked
 * node or to ask its run to stop. The second does that if so, and unlocks it. */
bool crew_is_condemned(crew_node *node);
void crew_end_if_condemned(crew_node *node);

/* Has those who wait for its condemned pending tasks look at them again. It calls no callback. */
void crew_announce_condemned(crew_host *host);

/* Cancels the pending tasks that the host's rules end: see pending.h. */
void crew_enforce_pending_rules(crew_host *host);

#endif
