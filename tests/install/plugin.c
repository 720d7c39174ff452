/* A plugin that uses a pool, its timers and a future, and leaves nothing running. */
#include "expect.h"

#include <crew/crew.h>

#include <stdatomic.h>

enum { POSTS = 1000 };

static void count_run(void *runs)
{
    atomic_fetch_add((atomic_int *)runs, 1);
}

void plugin_work(void);

void plugin_work(void)
{
    atomic_int runs = 0;
    crew_executor *pool;
    expect(crew_create(NULL, &pool) == CREW_OK);
    for (int i = 0; i < POSTS; i++)
        expect(crew_post(pool, count_run, &runs) == CREW_OK);

    crew_future *future;
    crew_task timer = {.run = count_run, .arg = &runs, .delay = CREW_MICROSECOND};
    expect(crew_submit(pool, &timer, &future) == CREW_OK);
    expect(crew_future_wait(future, CREW_FOREVER, NULL) == CREW_OK);
    crew_future_release(future);

    expect(crew_destroy(pool) == CREW_OK);
    expect(runs == POSTS + 1);
}
