// The workloads for anything that runs posted tasks. An adapter looks like this:
//
//     template <Task task> struct Pool : PoolDefaults {
//         explicit Pool(long threads);
//         void post(void *arg); // has task(arg) called
//     };
//
// The task is a template argument so that a C++ peer can inline it, as it would a lambda.
#pragma once

#include "harness.hpp"

#include <algorithm>
#include <future>

namespace bench
{

struct PoolDefaults {
    // Does, outside the timed part, whatever the peer needs after its tasks have run.
    void tidy()
    {
    }
};

// Times producers that share the calls of submit(index), up to the last of the ticks they cause.
template <class Submit> void time_submits(long n, long ticks_each, Submit submit)
{
    const long producers = parameter("producers");
    const long each = std::max(n / producers, 1L);
    const Nanos start = in_parallel(producers, [&](long) {
        for (long index = 0; index < each; index++)
            submit(index);
    });
    await_ticks(each * producers * ticks_each);
    report_cost(now() - start, each * producers);
}

template <template <Task> class Pool, Task task = tick> void post()
{
    Pool<task> pool(parameter("threads"));
    while (const long n = next_run()) {
        time_submits(n, 1, [&](long index) { pool.post(to_arg(index)); });
        pool.tidy();
    }
}

template <template <Task> class Pool> struct Tree {
    static void node(void *depth)
    {
        if (from_arg(depth) > 0)
            for (long child = 0; child < fanout; child++)
                pool->post(to_arg(from_arg(depth) - 1));
        tick(nullptr);
    }

    static void run()
    {
        Pool<node> own(parameter("threads"));
        pool = &own;
        fanout = parameter("fanout");
        while (const long n = next_run()) {
            long depth = 0;
            long nodes = 1;
            for (; nodes * fanout + 1 <= n; depth++)
                nodes = nodes * fanout + 1;
            const Nanos start = now();
            own.post(to_arg(depth));
            await_ticks(nodes);
            report_cost(now() - start, nodes);
        }
        pool = nullptr;
    }

    static inline Pool<node> *pool;
    static inline long fanout;
};

struct alignas(line_pair) Mailbox {
    std::atomic<long> value{0};
};

inline void increment(void *mailbox)
{
    static_cast<Mailbox *>(mailbox)->value.fetch_add(1, std::memory_order_release);
}

template <template <Task> class Pool> void round_trip()
{
    Mailbox ran;
    Pool<increment> pool(parameter("threads"));
    while (const long n = next_run()) {
        ran.value = 0;
        const Nanos start = now();
        for (long posted = 1; posted <= n; posted++) {
            pool.post(&ran);
            while (ran.value.load(std::memory_order_acquire) != posted) {
            }
        }
        report_cost(now() - start, n);
        pool.tidy();
    }
}

// Futures for a peer that has none of its own, or builds them on std::promise anyway.
template <template <Task> class Pool> struct StandardFutures {
    using Future = std::future<void>;

    static void fulfil(void *arg)
    {
        auto *promise = static_cast<std::promise<void> *>(arg);
        tick(nullptr);
        promise->set_value();
        delete promise;
    }

    Future submit()
    {
        auto *promise = new std::promise<void>;
        Future future = promise->get_future();
        pool.post(promise);
        return future;
    }

    static void wait(Future &future)
    {
        future.get();
    }

    explicit StandardFutures(long threads) : pool(threads)
    {
    }

    Pool<fulfil> pool;
};

template <class Futures> void futures()
{
    Futures source(parameter("threads"));
    const long batch = parameter("batch");
    std::vector<typename Futures::Future> pending(batch);
    while (const long n = next_run()) {
        long submitted = 0;
        const Nanos start = now();
        for (; submitted < n; submitted += batch) {
            for (auto &future : pending)
                future = source.submit();
            for (auto &future : pending)
                source.wait(future);
        }
        const Nanos elapsed = now() - start;
        await_ticks(submitted);
        report_cost(elapsed, submitted);
        source.pool.tidy();
    }
}

// A chain of dependent steps, which takes the same time whichever compiler builds it.
inline void compute(void *steps)
{
    uint64_t state = 1;
    for (long step = from_arg(steps); step > 0; step--)
        state = (state ^ (state >> 29U)) * 0x9E3779B97F4A7C15U;
    require(state != 0, "the computation went wrong");
    tick(nullptr);
}

// One task in 10 is `tail` times as long as the rest, one in 100 `tail` times that, and one in
// 1,000 `tail` times that again.
inline long steps_of(long index, long steps, long tail)
{
    for (long rarity = 10; rarity <= 1000 && (index + 1) % rarity == 0; rarity *= 10)
        steps *= tail;
    return steps;
}

template <template <Task> class Pool> void work()
{
    Pool<compute> pool(parameter("threads"));
    const long steps = parameter("steps");
    const long tail = parameter("tail");
    while (const long n = next_run()) {
        time_submits(n, 1, [&](long index) { pool.post(to_arg(steps_of(index, steps, tail))); });
        pool.tidy();
    }
}

inline void nap(void * /*unused*/)
{
    sleep_for(millisecond);
    tick(nullptr);
}

// Turns the time of a submit into the time from then until now.
inline void stamp(void *submitted)
{
    auto *time = static_cast<Nanos *>(submitted);
    *time = now() - *time;
    tick(nullptr);
}

template <template <Task> class Pool> void trickle()
{
    Pool<stamp> pool(parameter("threads"));
    while (const long n = next_run()) {
        std::vector<Nanos> latencies(n);
        const Nanos cpu_before = process_cpu();
        for (Nanos &latency : latencies) {
            latency = now();
            pool.post(&latency);
            sleep_for(millisecond);
        }
        await_ticks(n);
        const auto cpu = static_cast<double>(process_cpu() - cpu_before);
        report_latencies(latencies, cpu / static_cast<double>(n));
        pool.tidy();
    }
}

inline void stamp_and_stay(void *submitted)
{
    stamp(submitted);
    sleep_for(3 * millisecond);
}

template <template <Task> class Pool> void burst()
{
    const long threads = parameter("threads");
    Pool<stamp_and_stay> pool(threads);
    while (const long n = next_run()) {
        std::vector<Nanos> slowest(n);
        for (Nanos &latency : slowest) {
            std::vector<Nanos> starts(threads, now());
            for (Nanos &start : starts)
                pool.post(&start);
            sleep_for(8 * millisecond);
            await_ticks(threads);
            latency = *std::max_element(starts.begin(), starts.end());
        }
        report_latencies(slowest);
        pool.tidy();
    }
}

inline void hold_or_tick(void *holds)
{
    (holds != nullptr ? hold : tick)(nullptr);
}

template <template <Task> class Pool> void memory()
{
    const long threads = parameter("threads");
    Pool<hold_or_tick> pool(threads);
    while (const long n = next_run()) {
        hold_workers(threads, [&] { pool.post(&pool); });
        const double before = resident_bytes();
        for (long index = 0; index < n; index++)
            pool.post(nullptr);
        const double queued = resident_bytes() - before;
        await_ticks(0);
        release_workers();
        await_ticks(n);
        pool.tidy();
        sleep_for(50 * millisecond);
        report({{"bytes", queued / static_cast<double>(n)}, {"kept", resident_bytes() - before}});
    }
}

// For a pool whose destructor finishes its tasks and ends its threads.
template <template <Task> class Pool> void cold()
{
    const long threads = parameter("threads");
    const long batch = parameter("batch");
    while (const long n = next_run()) {
        Mailbox ran;
        const Nanos start = now();
        for (long round = 0; round < n; round++) {
            Pool<increment> pool(threads);
            for (long index = 0; index < batch; index++)
                pool.post(&ran);
        }
        const Nanos elapsed = now() - start;
        require(ran.value == n * batch, "a task did not run exactly once");
        report_cost(elapsed, n);
    }
}

template <template <Task> class Pool> Workloads pool_workloads()
{
    return {{"post", post<Pool>},
            {"producers", post<Pool>},
            {"tree", Tree<Pool>::run},
            {"round_trip", round_trip<Pool>},
            {"futures", futures<StandardFutures<Pool>>},
            {"work", work<Pool>},
            {"sleep", post<Pool, nap>},
            {"trickle", trickle<Pool>},
            {"burst", burst<Pool>},
            {"memory", memory<Pool>}};
}

} // namespace bench
