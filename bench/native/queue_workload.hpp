// The workload for a blocking queue. An adapter has put(void *) and take().
#pragma once

#include "harness.hpp"

namespace bench
{

// As many threads take as put.
template <class Queue> void hand_over()
{
    Queue queue;
    const long pairs = parameter("producers");
    while (const long n = next_run()) {
        const long each = n / pairs;
        std::atomic<long> total{0};
        const Nanos start = in_parallel(2 * pairs, [&](long thread) {
            long sum = 0;
            for (long item = 1; item <= each; item++) {
                if (thread % 2 == 0)
                    queue.put(to_arg(item));
                else
                    sum += from_arg(queue.take());
            }
            total += sum;
        });
        const Nanos elapsed = now() - start;
        require(total == pairs * each * (each + 1) / 2, "an item was lost or taken twice");
        report_cost(elapsed, each * pairs);
    }
}

} // namespace bench
