/* An executor's accepted tasks that are not in its queue, so that it can find them when it stops.
 *
 * A timer or a continuation is on the agenda until it is queued, and a series until it ends.
 */
#ifndef CREW_TIMER_AGENDA_H
#define CREW_TIMER_AGENDA_H

#include "timer/ticker.h"

/* What stopping has decided. Rules are only ever added. */
enum {
    CREW_AGENDA_REFUSES = 1 << 0,
    CREW_AGENDA_ENDS_TIMERS = 1 << 1, /* series, and timers not yet due, unless they survive */
    CREW_AGENDA_ENDS_SURVIVORS = 1 << 2,
    CREW_AGENDA_ENDS_CONTINUATIONS = 1 << 3,
    CREW_AGENDA_ENDS_ALL = 1 << 4
};

typedef struct crew_agenda_counts {
    size_t listed;
    size_t continuations; /* of those listed */
    size_t waiting;       /* of those listed, the ones neither queued nor running */
    uint64_t accepted;
    uint64_t cancelled; /* by crew_agenda_cancel */
} crew_agenda_counts;

typedef struct crew_agenda {
    crew_ticker *ticker; /* its lock guards the rest */
    crew_link tasks;
    crew_agenda_counts counts;
    unsigned rules;
} crew_agenda;

void crew_agenda_init(crew_agenda *agenda, crew_ticker *ticker);

crew_agenda_counts crew_agenda_count(crew_agenda *agenda);

void crew_agenda_add_rules(crew_agenda *agenda, unsigned rules);

/* Ends the tasks that the rules condemn. */
void crew_agenda_enforce_rules(crew_agenda *agenda);

/* ---- With the node's lock held ---- */

/* If they set *condemned, the caller must cancel the task. They return CREW_SHUT_DOWN, and the
 * first also CREW_NO_THREAD. */
crew_status crew_agenda_accept_timer(crew_node *node, crew_duration delay, bool *condemned);
crew_status crew_agenda_accept_continuation(crew_node *node, bool *condemned);

void crew_agenda_note_queued(crew_node *node);

/* Returns false if the rules end the series instead. */
bool crew_agenda_schedule_again(crew_node *node, crew_duration due);

/* Returns false if the rules spare the timer only because it is already due. */
bool crew_agenda_reschedule(crew_node *node, crew_duration due);

void crew_agenda_withdraw(crew_node *node);
bool crew_agenda_cancel(crew_node *node);

#endif
