// Searches the interleavings and stale loads of a shard's lock and of the handshakes that rest on
// it, with and without a lease. The lock and the lease are the library's own source.
#include "relacy_platform.hpp"

#include <cstdio>

namespace
{

enum tenancy { UNLEASED, LEASED };

// Thread 0 is the shard's runner.
template <typename Test, int Threads, tenancy Tenancy>
struct shard_test : rl::test_suite<Test, Threads> {
    crew_lease_lock lock;

    void thread(unsigned index)
    {
        crew_own_lease = nullptr;
        if (index == 0 && Tenancy == LEASED)
            crew_lease_take(&lock, CREW_FOREVER);
        static_cast<Test *>(this)->act(index);
    }
};

enum manners { BARGES, ASKS };

// Relacy reports any access to `slots` that is not ordered after the one before. A thread 1 that
// asks makes whoever locks next let go and lock again.
template <int Threads, tenancy Tenancy, manners Manners = BARGES>
struct exclusion : shard_test<exclusion<Threads, Tenancy, Manners>, Threads, Tenancy> {
    rl::var<int> slots{0};
    crew_word length;

    void act(unsigned index)
    {
        for (int pushes = index == 0 ? 2 : 1; pushes > 0; pushes--) {
            if (!(Manners == ASKS && index == 1 && crew_try_lock_or_ask(&this->lock)))
                crew_lock(&this->lock);
            crew_store(&length, 1, relaxed); // Relacy switches threads only at an atomic operation
            slots(RL_INFO) += 1;
            crew_unlock(&this->lock);
        }
        crew_lease_give_up();
    }

    void after()
    {
        RL_ASSERT(slots(RL_INFO) == Threads + 1);
    }
};

enum handshake_kind {
    WAKE, // a push reads `coverage`; the last searcher lowers that, and reads the length
    ROOM, // a runner counts a place freed and reads the flags; a submitter sets one, and counts
    IDLE  // likewise for settling, but the runner reads the flags after it has unlocked
};

// At least one side must see what the other did. The runner keeps any lease, as if it had blocked.
template <handshake_kind Kind, tenancy Tenancy>
struct handshake : shard_test<handshake<Kind, Tenancy>, 2, Tenancy> {
    crew_word count, flag;
    bool saw_flag = false, saw_count = false;

    void change_count()
    {
        crew_lock(&this->lock);
        crew_store(&count, 1, release);
        if (Kind != IDLE)
            saw_flag = crew_load(&flag, seq_cst) != 0;
        crew_unlock(&this->lock);
        if (Kind == IDLE)
            saw_flag = crew_load(&flag, seq_cst) != 0;
    }

    void change_flag()
    {
        if (Kind == WAKE)
            crew_fetch_sub(&flag, 1, seq_cst);
        else
            crew_store(&flag, 1, seq_cst);
        crew_await_unlock(&this->lock);
        saw_count = crew_load(&count, acquire) != 0;
    }

    void act(unsigned index)
    {
        index == 0 ? change_count() : change_flag();
    }

    void after()
    {
        RL_ASSERT(saw_flag || saw_count);
    }
};

// Without a bound on preemptions, the search is complete.
template <typename Test> bool check(const char *name, unsigned most_preemptions = 0)
{
    rl::ostringstream report;
    rl::test_params parameters;
    parameters.search_type = most_preemptions > 0 ? rl::sched_bound : rl::sched_full;
    parameters.context_bound = most_preemptions;
    parameters.output_stream = parameters.progress_stream = &report;
    bool holds = rl::simulate<Test>(parameters);
    std::printf("%s: %llu executions%s\n", name,
                static_cast<unsigned long long>(parameters.stop_iteration),
                holds ? "" : ", FAILED");
    if (!holds)
        std::printf("%s", report.str().c_str());
    return holds;
}

} // namespace

int main()
{
    bool holds = check<exclusion<2, UNLEASED>>("lock") &&
                 check<exclusion<2, LEASED>>("leased lock", 4) &&
                 check<exclusion<3, LEASED>>("leased lock with two visitors", 3) &&
                 check<exclusion<2, UNLEASED, ASKS>>("lock that is asked for", 4) &&
                 check<exclusion<3, LEASED, ASKS>>("leased lock that is asked for", 3) &&
                 check<handshake<WAKE, UNLEASED>>("wake") &&
                 check<handshake<WAKE, LEASED>>("leased wake", 4) &&
                 check<handshake<ROOM, UNLEASED>>("room") &&
                 check<handshake<ROOM, LEASED>>("leased room", 4) &&
                 check<handshake<IDLE, UNLEASED>>("idle") &&
                 check<handshake<IDLE, LEASED>>("leased idle", 4);
    return holds ? 0 : 1;
}
