/* How long a sleeping pool takes to put all its threads to work. */
#include "simulation.h"

#include <crew/parallel.h>

#define LONG_TASK (5 * CREW_MILLISECOND)

static crew_executor *pool;
static crew_duration last_start;

static void start_and_stay(void *unused)
{
    (void)unused;
    last_start = crew_max(last_start, crew_os_now());
    spend(LONG_TASK);
}

static void posts(unsigned threads)
{
    for (unsigned i = 0; i < threads; i++)
        CHECK(crew_post(pool, start_and_stay, NULL) == CREW_OK);
}

static void stay_for_each(void *unused, size_t begin, size_t end)
{
    for (; begin < end; begin++)
        start_and_stay(unused);
}

static void loop(unsigned threads)
{
    CHECK(crew_parallel_for(pool, threads, stay_for_each, NULL) == CREW_OK);
}

static void fork_leaves(void *count)
{
    uintptr_t half = (uintptr_t)count / 2;
    if (half == 0)
        start_and_stay(NULL);
    else
        CHECK(crew_fork_join(pool, fork_leaves, (void *)half, fork_leaves, (void *)half) ==
              CREW_OK);
}

static void forks(unsigned threads)
{
    fork_leaves((void *)(uintptr_t)threads);
}

/* Each limit is about 1.4 times the time. */
const ramp ramps[] = {{"posts", posts, 600}, {"loop", loop, 470}, {"forks", forks, 490}};
const size_t ramp_count = sizeof ramps / sizeof *ramps;

crew_duration play_ramp(const ramp *played, unsigned threads)
{
    crew_config config = crew_fixed(threads);
    CHECK(crew_create(&config, &pool) == CREW_OK && crew_prestart(pool) == CREW_OK);
    crew_word never = 0;
    crew_os_park(&never, 0, crew_os_now() + LONG_TASK);
    crew_duration began = last_start = crew_os_now();
    played->start(threads);
    CHECK(crew_destroy(pool) == CREW_OK);
    return last_start - began;
}
