// Compiles the library's own lock and lease as C++, with Relacy in place of src/os/os.h.
#ifndef CREW_TESTS_RELACY_PLATFORM_HPP
#define CREW_TESTS_RELACY_PLATFORM_HPP

#include <crew/crew.h>

#include "os/compiler.h"

#include <relacy/relacy.hpp>

#define CREW_OS_OS_H
#define CREW_RECALL_ROUNDS 1

// Relacy's atomics start out undefined, where the library's start as zeroed memory.
template <typename T> struct zeroed_atomic : rl::atomic<T> {
    zeroed_atomic() : rl::atomic<T>(0)
    {
    }
};

struct atomic_version_of {
    using uint8_t = zeroed_atomic<::uint8_t>;
};

#define _Atomic atomic_version_of::
using atomic_bool = zeroed_atomic<bool>;
using crew_word = zeroed_atomic<uint32_t>;

#define crew_load(at, order) (at)->load(rl::mo_##order, RL_INFO)
#define crew_store(at, value, order) (at)->store(value, rl::mo_##order, RL_INFO)
#define crew_swap(at, value, order) (at)->exchange(value, rl::mo_##order, RL_INFO)
#define crew_fetch_sub(at, value, order) (at)->fetch_sub(value, rl::mo_##order, RL_INFO)
#define crew_compare_swap(at, expected, value, order)                                              \
    (at)->compare_exchange_strong(*(expected), value, rl::mo_##order, RL_INFO, rl::mo_relaxed,     \
                                  RL_INFO)

#undef atomic_signal_fence
#define atomic_signal_fence(order) rl::atomic_signal_fence(rl::mo_seq_cst, RL_INFO)
#define crew_os_fence_others() (rl::systemwide_fence(RL_INFO), true)
#define crew_os_can_fence_others() true
#define crew_os_now() 0
#define crew_os_relax() ((void)0)

// Relacy's threads share one real thread. As with errno, the declaration becomes that of a
// function.
#undef CREW_THREAD_LOCAL
#define CREW_THREAD_LOCAL
#define crew_own_lease *own_lease_of_this_thread() // NOLINT(bugprone-macro-parentheses)

#include "os/lease.c" // NOLINT(bugprone-suspicious-include)

inline crew_lease_lock *own_leases[3];

crew_lease_lock **own_lease_of_this_thread()
{
    return &own_leases[rl::thread_index()];
}

void crew_back_off(unsigned * /*round*/)
{
    rl::yield(1, RL_INFO);
}

void crew_nap(crew_duration /*duration*/)
{
}

void crew_spin_lock_contended(crew_spinlock *lock)
{
    do
        crew_back_off(nullptr);
    while (!crew_spin_try_lock(lock));
}

#endif
