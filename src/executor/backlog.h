/* Taking tasks out of the queue other than to run them. */
#ifndef CREW_EXECUTOR_BACKLOG_H
#define CREW_EXECUTOR_BACKLOG_H

#include "executor/executor.h"

/* Removes some submitter's oldest task of the lowest priority, but never a series. Returns it
 * locked, for the caller to end, or NULL. A posted task is returned in *post. */
crew_node *crew_evict_oldest(crew_executor *executor, crew_node *post);

/* crew_host_ops.cancel_oldest. */
bool crew_cancel_oldest(crew_host *host, crew_status reason);

/* Cancels everything queued. Any reason but CREW_SHUT_DOWN becomes the tasks' code, and applies
 * only while the executor has no runner. */
void crew_cancel_backlog(crew_executor *executor, crew_status reason);

/* Whether the caller was reached from crew_cancel_backlog(executor), with none of the program's
 * code in between. A lane whose request is cancelled asks again, so that call must be left to go
 * on, or it would recurse once for each lane. */
bool crew_is_cancelling_backlog(const crew_executor *executor);

#endif
