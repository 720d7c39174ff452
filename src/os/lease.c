#include "os/lease.h"

#define SHORTEST_ABSTENTION (50 * CREW_MICROSECOND)
#define SHORT_TENANCY (250 * CREW_MICROSECOND)
#define LONGEST_ABSTENTION (100 * CREW_MILLISECOND)

/* How long a visitor waits for an answer: a few microseconds, or about what a fence would cost. */
#ifndef CREW_RECALL_ROUNDS
#define CREW_RECALL_ROUNDS 256
#endif

CREW_THREAD_LOCAL crew_lease_lock *crew_own_lease;

static CREW_THREAD_LOCAL crew_duration abstention, abstains_until;

void crew_lease_take(crew_lease_lock *lock, crew_duration now)
{
    if (crew_own_lease == lock || now < abstains_until || !crew_os_can_fence_others())
        return;
    crew_lease_give_up();
    if (!crew_spin_try_lock(&lock->spin))
        return;
    if (crew_load(&lock->lease, acquire) == CREW_LEASE_NONE) {
        crew_store(&lock->lease, CREW_LEASE_HELD, relaxed);
        crew_own_lease = lock;
    }
    crew_spin_unlock(&lock->spin);
}

/* Each lease that is broken soon after the last doubles the wait for the next. */
static void abstain_from_leases(void)
{
    crew_duration now = crew_os_now();
    bool is_repeat = now - abstains_until < SHORT_TENANCY;
    abstention = is_repeat ? crew_min(2 * abstention, LONGEST_ABSTENTION) : SHORTEST_ABSTENTION;
    abstains_until = now + abstention;
}

void crew_lease_return(void)
{
    crew_lease_lock *lock = crew_own_lease;
    crew_own_lease = NULL;
    if (crew_swap(&lock->lease, CREW_LEASE_NONE, release) == CREW_LEASE_BROKEN)
        abstain_from_leases();
}

void crew_lease_recall(crew_lease_lock *lock)
{
    uint8_t lease = CREW_LEASE_HELD;
    crew_compare_swap(&lock->lease, &lease, CREW_LEASE_RECALLED, seq_cst);
    for (int round = 0; round < CREW_RECALL_ROUNDS; round++) {
        if (!crew_lease_is_live(lock))
            return;
        crew_os_relax();
    }
    /* If a sandbox has since forbidden the call, a tick on each CPU is the next best fence. */
    if (!crew_os_fence_others())
        crew_nap(20 * CREW_MILLISECOND);
    for (unsigned round = 0; crew_load(&lock->inside, acquire);)
        crew_back_off(&round);
    lease = CREW_LEASE_RECALLED;
    crew_compare_swap(&lock->lease, &lease, CREW_LEASE_BROKEN, release);
}

void crew_lock_make_way(crew_lease_lock *lock)
{
    if (crew_load(&lock->wanted, relaxed)) {
        crew_spin_unlock(&lock->spin);
        for (int round = 0; round < CREW_RECALL_ROUNDS / 4 && crew_load(&lock->wanted, relaxed);
             round++)
            crew_os_relax();
        crew_spin_lock(&lock->spin);
        crew_store(&lock->wanted, false, relaxed); /* in case the asker has been preempted */
    }
    if (crew_lease_is_live(lock))
        crew_lease_recall(lock);
}
