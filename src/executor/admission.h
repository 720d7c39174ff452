/* The one way into the queue: giving a task a place and a slot.
 *
 * Places are lent to shards as *credit*, so that most pushes touch nothing but their own shard.
 * Credit is out only while the executor is running, has its core threads and has nobody waiting for
 * room, so a push that finds some has nothing else to check. Every change that could make that
 * untrue takes the credit back, and so does a submit before it concludes that the executor is full.
 *
 * A full executor lends an *overdraft* instead, which only pushes that may pass the bound can
 * spend. It is taken back with the credit.
 */
#ifndef CREW_EXECUTOR_ADMISSION_H
#define CREW_EXECUTOR_ADMISSION_H

#include "executor/idle.h"

/* What is being pushed, which decides what may stop it and how it is counted. */
typedef enum crew_arrival {
    CREW_WITHIN_BOUND, /* a new task */
    CREW_FIRST_WAITER, /* the same, for which no other submitter has waited longer */
    CREW_PAST_BOUND,   /* a new task that must not wait */
    CREW_ACCEPTED,     /* a due timer, say: past the bound, and after crew_shutdown */
    CREW_RESUMING,     /* the same, but it has not settled, as a retry that has backed off */
    CREW_PLACELESS,    /* as CREW_ACCEPTED, but it takes no place */
    CREW_RETURNING     /* a retry, which has kept its place and has not settled */
} crew_arrival;

typedef struct crew_push {
    crew_executor *executor;
    crew_shard *shard;
    crew_slot slot;
    crew_entry *entry; /* in place of the slot, if the shard is a linked one */
    bool only_places;  /* the task gets its place now, and comes back for its slot */
    bool must_wake;    /* set only on success: see crew_note_push */
} crew_push;

/* Needs the shard's lock, and a place for the task. Returns false if the fifo needs a block. */
CREW_IN_LINE bool crew_push_locked(crew_push *push, crew_arrival arrival)
{
    crew_shard *shard = push->shard;
    if (push->entry) {
        crew_shard_link(push->executor, shard, push->entry);
        shard->placeless += arrival == CREW_PLACELESS;
    } else if (crew_likely(!push->only_places)) {
        if (crew_unlikely(!crew_fifo_make_room(&shard->fifo)))
            return false;
        crew_fifo_push(&shard->fifo, push->slot);
    }
    if (arrival != CREW_RETURNING && arrival != CREW_RESUMING)
        crew_count(arrival < CREW_ACCEPTED ? &shard->accepted : &shard->entered, 1);
    else
        shard->other_slots++;
    push->must_wake =
        push->must_wake || (!push->only_places && crew_note_push(push->executor, shard));
    return true;
}

/* The same, but it pays with the shard's credit, and also returns false if there is none. */
CREW_IN_LINE bool crew_push_locked_on_credit(crew_push *push, crew_arrival arrival)
{
    if (crew_unlikely(crew_load(&push->shard->credit, relaxed) == 0 ||
                      !crew_push_locked(push, arrival)))
        return false;
    crew_count(&push->shard->credit, UINT32_MAX);
    return true;
}

CREW_IN_LINE bool crew_push_on_credit(crew_push *push, crew_arrival arrival)
{
    crew_spin_lock(&push->shard->lock);
    bool is_pushed = crew_push_locked_on_credit(push, arrival);
    crew_spin_unlock(&push->shard->lock);
    return is_pushed;
}

/* Returns false if there is none, or the push may not spend it. */
bool crew_push_on_overdraft(crew_push *push, crew_arrival arrival);

/* Pushes a new task, for when crew_push_on_credit has failed. It may map memory and start threads.
 * Returns CREW_FULL, CREW_SHUT_DOWN, CREW_NO_MEMORY or CREW_NO_THREAD. */
crew_status crew_admit(crew_push *push, crew_arrival arrival);

/* The same with the mutex held, which it may let go of for a while. */
crew_status crew_admit_locked(crew_push *push, crew_arrival arrival);

/* A submit that pushes nothing may have failed to start a thread that other pushes counted on. So
 * it unlocks with this after CREW_FULL, and crew_refuse has it called after any other failure. */
void crew_unlock_and_retry_growth(crew_executor *executor);

/* Pushes anything but a new task, and does nothing slow. Returns CREW_SHUT_DOWN if the executor is
 * halted or finishing, or CREW_NO_MEMORY if the fifo needs a block. */
crew_status crew_push_accepted(crew_push *push, crew_arrival arrival);

/* The same with the mutex held. */
crew_status crew_push_accepted_locked(crew_push *push, crew_arrival arrival);

/* Queues an internal task. Returns CREW_SHUT_DOWN. *must_wake is as in crew_push. */
crew_status crew_push_internal_task(crew_executor *executor, crew_internal_task *task,
                                    unsigned urgency, bool *must_wake);

/* These need the mutex. After the first, nothing new is queued until it is unlocked. */
void crew_revoke_credit(crew_executor *executor);
bool crew_has_room_for_first_waiter(crew_executor *executor);

static inline bool crew_refuses_accepted_tasks(const crew_executor *executor)
{
    return crew_flags(executor) & (CREW_HALTED | CREW_FINISHING);
}

#endif
