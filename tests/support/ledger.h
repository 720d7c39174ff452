/* A record of many tasks, which shows that each one that was accepted ended exactly once, and
 * that none was given up for want of a thread unless the test had made something fail. */
#ifndef CREW_TESTS_LEDGER_H
#define CREW_TESTS_LEDGER_H

#include <crew/crew.h>

/* A task with a line in the ledger, made from one with a call, no done, and any other fields.
 *
 * Its call receives the task's own seed for random.h, whatever arg was.
 */
crew_task ledger_open(crew_task task);

/* Records what the submit of such a task returned, and passes that on. */
crew_status ledger_note(const crew_task *task, crew_status status);

/* Opens a line, submits the task and notes the result. */
crew_status ledger_submit(crew_executor *executor, crew_task task, crew_future **future);

/* Checks every line, empties the ledger, and returns the totals as an executor would count them. */
crew_stats ledger_audit(void);

/* Audits the ledger against the counters of the one executor that was given all of its tasks. */
crew_stats ledger_audit_against(crew_executor *executor);

/* The same for an executor that has also counted other tasks. */
crew_stats ledger_audit_beside(crew_executor *executor, crew_stats others);

#endif
