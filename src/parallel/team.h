/* A team is the threads that work on one outermost parallel call, and on all that nest in it.
 *
 * It has a seat for each unit of the executor's width, of which the caller takes the first. That is
 * what bounds the pieces that run at once. The others are for *helpers*: threads of the executor,
 * invited by an internal task. So a helper counts against every limit that a task
 * does, and waits its turn as one. A helper never idles in a team. It goes back to the executor as
 * soon as it finds nothing to do, and is invited again when there is more.
 *
 * The team lives on the caller's stack, so closing it waits for the helpers to leave.
 */
#ifndef CREW_PARALLEL_TEAM_H
#define CREW_PARALLEL_TEAM_H

#include "executor/shard.h"
#include "parallel/deque.h"

/* What a call of this width needs for each thread fits on its stack. A wider one allocates, and
 * makes do with this width if it cannot. */
enum { CREW_STACK_WIDTH = 4 };

typedef struct crew_team crew_team;

/* Where one thread offers work to the others. */
typedef struct crew_seat {
    _Alignas(CREW_CACHE_LINE) crew_deque forks;
    atomic_bool must_announce; /* its next offer, since some thread would not look by itself */
    atomic_bool is_taken;
    crew_team *team;
    crew_link jobs; /* its loops and pipelines, outermost first; under the deque's lock */
} crew_seat;

struct crew_team {
    /* Constant. */
    crew_executor *executor;
    crew_run *task; /* that the call was made in, or NULL */
    unsigned urgency;
    unsigned width;
    crew_seat *seats;
    atomic_bool helpers_have_offered; /* set once; until then only the first seat has offers */

    crew_internal_task invitation;
    crew_word state; /* see team.c */
    atomic_uint vacancies;
    atomic_bool has_learned;    /* a piece has seen that the task is asked to stop */
    atomic_bool has_lost_piece; /* to the death of its thread */

    crew_seat seats_on_stack[CREW_STACK_WIDTH];
};

static inline unsigned crew_full_width_of(const crew_executor *executor)
{
    unsigned width = UINT_MAX;
    for (; executor; executor = crew_parent_of(executor)) {
        unsigned own = crew_load(&executor->width, relaxed);
        width = crew_min(width, own);
    }
    return crew_max(width, 1);
}

/* For a call on this thread. A timer thread works alone: while it waited for a piece elsewhere, no
 * timer would fire, and the piece might be waiting for one. */
static inline unsigned crew_width_of(const crew_executor *executor)
{
    return crew_unlikely(crew_own_timers) ? 1 : crew_full_width_of(executor);
}

/* Ten times what a wake costs the caller, in case the helper comes too late. */
#define CREW_WORTH_A_WAKE (80 * CREW_MICROSECOND)

typedef enum crew_help_cost {
    CREW_HELP_IS_AWAKE,
    CREW_HELP_IS_ASLEEP,     /* waking it costs the caller microseconds */
    CREW_HELP_SHARES_THE_CPU /* the process has only one, so it gains only if the pieces block */
} crew_help_cost;

crew_help_cost crew_cost_of_help(const crew_executor *executor);

/* For a loop that would use a helper, but is too short to wake one for. Many such in a row are
 * together worth a wake, after which the helper stays awake for the rest. `now` is rough. */
bool crew_has_missed_enough_help(crew_executor *executor, crew_duration now, crew_duration work);

/* `answer` is the invitation's function. It must call crew_team_enter, and then crew_team_leave. */
void crew_team_open(crew_team *team, crew_executor *executor,
                    void (*answer)(crew_internal_task *invitation, crew_status status));

/* For the caller, once no work is left. It may call the program, and carries on if it is called
 * again after that has ended the thread. */
void crew_team_close(crew_team *team);

/* For a thread in the team. Sends the invitation, unless any copy is out or no seat is vacant. */
void crew_team_invite(crew_team *team);

/* ---- For helpers ---- */

void crew_team_enter(crew_team *team);

/* The last touch of the team. */
void crew_team_leave(crew_team *team);

bool crew_team_is_closed(const crew_team *team);

/* Returns NULL if none is vacant. */
crew_seat *crew_team_take_seat(crew_team *team);
void crew_team_vacate(crew_seat *seat);

/* Whether the executor has a better use for the calling helper's thread. */
bool crew_team_must_yield(const crew_team *team);

#endif
