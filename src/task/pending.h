/* Tasks that wait for something other than a thread: a time, or another task.
 *
 * Their host lists them, so that it can find them when it stops. A timer or a continuation is
 * listed until it is queued, and a series until it ends. Each call on a node needs its lock.
 *
 * A pool has several lists for continuations, and then as many for timers, so that threads do not
 * share one lock. Any other host has one list for both. Each has a copy of the rules.
 *
 * A timer goes into its thread's list, and so does a continuation that starts a chain. Any other
 * goes into that of its chain, or the last of those of the chains that it joins. So going through
 * the lists in order, each oldest first, comes to a continuation after all those that it follows.
 */
#ifndef CREW_TASK_PENDING_H
#define CREW_TASK_PENDING_H

#include "os/number.h"
#include "task/cursor.h"
#include "task/join.h"

/* What stopping the host has decided. A task that they end is *condemned*. None is taken back. */
enum {
    CREW_RULE_REFUSE = 1 << 0,
    CREW_RULE_END_TIMERS = 1 << 1,    /* series, and timers not yet due, unless they survive */
    CREW_RULE_END_SURVIVORS = 1 << 2, /* those with survives_shutdown */
    CREW_RULE_END_ALL = 1 << 3
};

/* A continuation's list rises with this number. It is 0 for a node that follows no continuation. */
static inline uint8_t crew_chain_of(const crew_node *node)
{
    return node->traits.shape == CREW_CONTINUATION ? crew_as_continuation(node)->chain
           : node->traits.shape == CREW_JOIN       ? crew_as_join(node)->chain
                                                   : 0;
}

/* For a new continuation. The multiplier spreads threads with close numbers over the whole range.
 */
static inline void crew_choose_chain(crew_node *node, const crew_node *previous)
{
    uint8_t chain = crew_chain_of(previous);
    crew_as_continuation(node)->chain =
        chain != 0 ? chain : (uint8_t)(crew_thread_number() * UINT32_C(0x9e3779b9) >> 24 | 1);
}

static inline crew_pending_list *crew_pending_list_at(crew_host *host, unsigned number)
{
    return host->pending_stripes ? &host->pending_stripes[number].list : &host->only_pending_list;
}

/* There are twice `for_each_kind` stripes, and that may be 0. */
void crew_pending_init(crew_host *host, crew_pending_stripe *stripes, unsigned for_each_kind);
void crew_pending_add_rules(crew_host *host, unsigned rules);
crew_pending_counts crew_pending_count(crew_host *host);

/* How many it has ever listed. It misses none whose submitter has missed a flag set before this. */
uint64_t crew_pending_count_continuations_ever(crew_host *host);

/* Visits every pending task in the order of the lists, even if the program ends the thread. */
void crew_visit_pending(crew_host *host, crew_visitor *visit, void *context);

/* Lists a new task. Returns false if the rules refuse it, unless it has entered already. If they
 * end it instead, it sets *is_condemned, and the caller must cancel the task. */
bool crew_pending_accept(crew_node *node, bool *is_condemned);

/* Whether the rules end a listed task that has not started. */
bool crew_pending_is_condemned(crew_node *node);

/* Makes a listed task SCHEDULED. Returns false if there is no timer thread any more. */
bool crew_schedule_at(crew_node *node, crew_duration due);

/* Schedules the next run of a series, unless the rules end it. */
bool crew_schedule_next_run(crew_node *node);

/* Has a STARTED task back off. It gives up its place, but does not settle. Returns false if the
 * rules end it instead, or there is no timer thread any more. */
bool crew_schedule_retry(crew_node *node);

/* The task has entered its host, and its phase is about to become QUEUED or ENDING. */
void crew_pending_note_queued(crew_node *node);

/* Takes it out of the wheel and the list, and away from the future that it follows. If that
 * leaves a forgotten join, it returns that locked, and otherwise NULL. */
crew_node *crew_pending_withdraw(crew_node *node);

/* Puts it into the wheel, or moves it there. Without a timer thread, a limit lapses. */
void crew_node_arm(crew_node *node, crew_duration deadline);
void crew_node_disarm(crew_node *node);

#endif
