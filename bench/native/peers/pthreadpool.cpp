#include "parallel_workloads.hpp"

#include <pthreadpool.h>

using namespace bench;

namespace
{

struct Team : TeamDefaults {
    explicit Team(long threads) : pool(pthreadpool_create(threads))
    {
    }

    ~Team()
    {
        pthreadpool_destroy(pool);
    }

    void for_each(Array &array) const
    {
        pthreadpool_parallelize_1d(pool, Array::update_piece, &array, array.pieces(), 0);
    }

    pthreadpool_t pool;
};

} // namespace

int main(int argc, char **argv)
{
    return serve(argc, argv, {loop_workloads<Team>()});
}
