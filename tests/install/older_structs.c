/* A program built against a crew.h with smaller structs runs on this library.
 *
 * Each struct ends where an unreadable page begins, so touching a field that it lacks is a crash.
 */
#include "expect.h"

#include <crew/crew.h>

#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(sizeof(crew_outcome) == 2 * sizeof(int), "this is built against the older header");

static void *before_guard_page(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    expect(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return pages + page - size;
}

static int fail_with_seven(void *runs)
{
    ++*(int *)runs;
    return 7;
}

int main(void)
{
    crew_config *config = before_guard_page(sizeof *config);
    crew_task *task = before_guard_page(sizeof *task);
    crew_outcome *outcome = before_guard_page(sizeof *outcome);
    crew_stats *stats = before_guard_page(sizeof *stats);

    crew_executor *pool;
    crew_fixed_sized(2, config, sizeof *config);
    expect(crew_config_problem(config) == NULL);
    expect(crew_create(config, &pool) == CREW_OK);

    config->max_threads = 3;
    expect(crew_configure(pool, config) == CREW_OK);
    *config = crew_cached();
    expect(crew_get_config(pool, config) == CREW_OK);
    expect(config->core_threads == 2 && config->max_threads == 3);

    /* The fields that the task lacks count as zero: it is neither retried nor repeated. */
    int runs = 0;
    crew_future *future;
    *task = (crew_task){.call = fail_with_seven, .arg = &runs};
    expect(crew_submit(pool, task, &future) == CREW_OK);
    expect(crew_future_wait(future, CREW_FOREVER, outcome) == CREW_OK);
    expect(outcome->ending == CREW_TASK_FAILED && outcome->code == 7 && runs == 1);
    crew_future_release(future);

    expect(crew_get_stats(pool, stats) == CREW_OK);
    expect(stats->accepted == 1 && stats->failed == 1);
    expect(crew_destroy(pool) == CREW_OK);
    return EXIT_SUCCESS;
}
