// Not a pool but a floor: one sleeping thread, and one futex wake for each task.
#include "pool_workloads.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <thread>

using namespace bench;

namespace
{

template <Task task> struct Sleeper : PoolDefaults {
    explicit Sleeper(long /*threads*/)
    {
    }

    ~Sleeper()
    {
        post(nullptr);
        thread.join();
    }

    void post(void *arg)
    {
        args[posted % args.size()] = arg;
        posted++;
        syscall(SYS_futex, &posted, FUTEX_WAKE_PRIVATE, 1);
    }

    void run()
    {
        for (uint32_t taken = 0;; taken++) {
            while (posted == taken)
                syscall(SYS_futex, &posted, FUTEX_WAIT_PRIVATE, taken, nullptr);
            void *arg = args[taken % args.size()];
            if (arg == nullptr)
                return;
            task(arg);
        }
    }

    std::atomic<uint32_t> posted{0};
    std::array<void *, 4096> args{}; // four seconds of the trickle
    std::thread thread{&Sleeper::run, this};
};

} // namespace

int main(int argc, char **argv)
{
    return serve(argc, argv, {{{"trickle", trickle<Sleeper>}}});
}
