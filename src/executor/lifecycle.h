/* Pausing and stopping an executor. */
#ifndef CREW_EXECUTOR_LIFECYCLE_H
#define CREW_EXECUTOR_LIFECYCLE_H

#include "executor/executor.h"

/* Sets some of CREW_CLOSING, CREW_SHUT and CREW_HALTED on an executor and all its lanes, and
 * cancels the tasks that those flags do not let wait. Hold no lock. */
void crew_stop_tree(crew_executor *top, uint32_t flags);

/* crew_host_ops.empty. */
void crew_empty_stopped_tree(crew_host *host);

#endif
