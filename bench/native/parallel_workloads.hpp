// Fork and join, and the parallel loop. An adapter has whichever of the last two it can:
//
//     struct Team : TeamDefaults {
//         explicit Team(long threads);
//         template <Task task> void fork_join(void *left, void *right);
//         void for_each(Array &array); // calls array.update on ranges that cover it
//     };
#pragma once

#include "harness.hpp"

#include <algorithm>

namespace bench
{

struct TeamDefaults {
    // Runs body wherever the peer's forks and loops are cheapest to start.
    template <class Body> void enter(Body body)
    {
        body();
    }
};

template <class Team> struct Fibonacci {
    // Replaces a number with the Fibonacci number of that index.
    static void compute(void *arg)
    {
        long &number = *static_cast<long *>(arg);
        if (number < 2)
            return;
        long left = number - 1;
        long right = number - 2;
        team->template fork_join<compute>(&left, &right);
        number = left + right;
    }

    static void run()
    {
        Team own(parameter("threads"));
        team = &own;
        while (const long n = next_run()) {
            // Computing fib(k) takes fib(k + 1) - 1 forks. Find the largest k that n allows.
            long number = 2;
            long expected = 1;
            long following = 2;
            for (; expected + following - 1 <= n; number++)
                expected = std::exchange(following, expected + following);
            const Nanos start = now();
            own.enter([&] { compute(&number); });
            const Nanos elapsed = now() - start;
            require(number == expected, "wrong Fibonacci number");
            report_cost(elapsed, following - 1);
        }
        team = nullptr;
    }

    static inline Team *team;
};

// Floats that each loop adds 1 to: once, or `skew` times in the last eighth of the array.
class Array
{
  public:
    Array();

    size_t size() const
    {
        return length;
    }

    // A good size of piece, for the peers that take one: a piece per thread unless work is skewed.
    size_t grain() const
    {
        return piece_size;
    }

    size_t pieces() const
    {
        return (size() + grain() - 1) / grain();
    }

    bool is_even() const
    {
        return skew == 1;
    }

    // Compiled once, so that every peer runs the same instructions.
    void update(size_t begin, size_t end);

    static void update_range(void *array, size_t begin, size_t end)
    {
        static_cast<Array *>(array)->update(begin, end);
    }

    static void update_piece(void *arg, size_t piece)
    {
        auto &array = *static_cast<Array *>(arg);
        array.update(piece * array.grain(), std::min((piece + 1) * array.grain(), array.size()));
    }

    void check_and_clear(long loops);

  private:
    size_t length;
    std::vector<float> storage;
    float *values; // the first aligned float of storage
    long skew;
    size_t heavy_begin;
    size_t piece_size;
};

template <class Team> void loop()
{
    Team team(parameter("threads"));
    Array array;
    while (const long n = next_run()) {
        const Nanos start = now();
        team.enter([&] {
            for (long round = 0; round < n; round++)
                team.for_each(array);
        });
        const Nanos elapsed = now() - start;
        array.check_and_clear(n);
        report_cost(elapsed, n);
    }
}

template <class Team> Workloads loop_workloads()
{
    return {{"loop", loop<Team>}, {"skewed_loop", loop<Team>}};
}

template <class Team> Workloads fork_workloads()
{
    return {{"fork", Fibonacci<Team>::run}};
}

} // namespace bench
