/* A spinlock that one thread can lease, and then lock and unlock with plain stores.
 *
 * A runner of tiny tasks locks its own shard twice for each, and nearly always alone. Those two
 * atomic operations would be half of its time.
 *
 * Any other thread takes the spinlock and recalls the lease. The tenant sees that when it next
 * enters, within nanoseconds if its tasks are still tiny, and gives the lease up. If it does not
 * answer, it is blocked or preempted, and the visitor breaks the lease instead. The two then meet
 * as in Dekker's algorithm: the tenant stores `inside` and loads `lease`, the visitor stores
 * `lease` and loads `inside`, and crew_os_fence_others supplies the fence for both. That interrupts
 * every running thread of the process, so a tenant whose leases get broken takes fewer.
 *
 * Even a try waits for a tenant to come out, so a tenant that is inside must wait for no other
 * lock.
 */
#ifndef CREW_OS_LEASE_H
#define CREW_OS_LEASE_H

#include "os/lock.h"

enum {
    CREW_LEASE_NONE, /* only the tenant goes back to this, so there are never two */
    CREW_LEASE_HELD,
    CREW_LEASE_RECALLED,
    CREW_LEASE_BROKEN /* the tenant is out, and will find that it cannot come in */
};

typedef struct crew_lease_lock {
    crew_spinlock spin;
    _Atomic uint8_t lease;
    atomic_bool inside;
    atomic_bool wanted; /* only a hint: see crew_try_lock_or_ask */
} crew_lease_lock;

/* The lock that the calling thread has leased, or NULL. */
extern CREW_THREAD_LOCAL crew_lease_lock *crew_own_lease;

/* Leases the lock if it is free, in place of any other. The thread must not hold either. */
void crew_lease_take(crew_lease_lock *lock, crew_duration now);

void crew_lease_return(void);

/* Call it, outside the lock, before anything slow, and before the lock's memory can be freed. */
static inline void crew_lease_give_up(void)
{
    if (crew_own_lease)
        crew_lease_return();
}

/* Private, for the holder of the spinlock. The first puts the tenant out, and the second also lets
 * a thread that has asked for the lock go first. */
void crew_lease_recall(crew_lease_lock *lock);
void crew_lock_make_way(crew_lease_lock *lock);

static inline bool crew_lease_is_live(const crew_lease_lock *lock)
{
    uint8_t lease = crew_load(&lock->lease, acquire); /* pairs with crew_lease_return */
    return lease == CREW_LEASE_HELD || lease == CREW_LEASE_RECALLED;
}

static inline bool crew_lock_is_claimed(const crew_lease_lock *lock)
{
    return crew_lease_is_live(lock) || crew_load(&lock->wanted, relaxed);
}

/* For the tenant. It fails if the lease has been recalled, and the lease must then be returned. */
static inline bool crew_tenant_try_enter(crew_lease_lock *lock)
{
    crew_store(&lock->inside, true, relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (crew_likely(crew_load(&lock->lease, relaxed) == CREW_LEASE_HELD)) {
        atomic_signal_fence(memory_order_seq_cst);
        return true;
    }
    crew_store(&lock->inside, false, release);
    return false;
}

static inline void crew_tenant_leave(crew_lease_lock *lock)
{
    crew_store(&lock->inside, false, release); /* pairs with crew_lease_recall */
}

static inline bool crew_lease_enter(crew_lease_lock *lock)
{
    if (crew_own_lease != lock)
        return false;
    if (crew_tenant_try_enter(lock))
        return true;
    crew_lease_return();
    return false;
}

/* Locks it if that needs no wait and no call. */
static inline bool crew_lock_at_once(crew_lease_lock *lock)
{
    if (crew_own_lease == lock)
        return crew_tenant_try_enter(lock);
    if (crew_unlikely(!crew_spin_try_lock(&lock->spin)))
        return false;
    if (crew_likely(!crew_lock_is_claimed(lock)))
        return true;
    crew_spin_unlock(&lock->spin);
    return false;
}

static inline void crew_lock(crew_lease_lock *lock)
{
    if (crew_lease_enter(lock))
        return;
    crew_spin_lock(&lock->spin);
    if (crew_unlikely(crew_lock_is_claimed(lock)))
        crew_lock_make_way(lock);
}

static inline bool crew_try_lock(crew_lease_lock *lock)
{
    if (crew_lease_enter(lock))
        return true;
    if (!crew_spin_try_lock(&lock->spin))
        return false;
    if (crew_unlikely(crew_lease_is_live(lock)))
        crew_lease_recall(lock);
    return true;
}

/* A thread that locks and unlocks in a tight loop loses the cache line only just after locking, so
 * another would find the lock held try after try. A failed try therefore asks it to make way. */
static inline bool crew_try_lock_or_ask(crew_lease_lock *lock)
{
    bool locked = crew_try_lock(lock);
    crew_store(&lock->wanted, !locked, relaxed);
    return locked;
}

static inline void crew_unlock(crew_lease_lock *lock)
{
    if (crew_own_lease == lock)
        crew_tenant_leave(lock);
    else
        crew_spin_unlock(&lock->spin);
}

/* As crew_spin_await_unlock. A tenant makes no fence for the handshake, so it is put out. */
static inline void crew_await_unlock(crew_lease_lock *lock)
{
    crew_spin_await_unlock(&lock->spin);
    if (crew_unlikely(crew_lease_is_live(lock))) {
        crew_lock(lock);
        crew_unlock(lock);
    }
}

#endif
