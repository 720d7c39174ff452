/* The shipped library under a real limit on the address space, with nothing wrapped or faked.
 *
 * At each of many limits, a child process uses up threads and memory in every way that it can.
 */
#include "install/expect.h"

#include <crew/lane.h>
#include <crew/queue.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KIB = 1024, MIB = 1024 * KIB, EXIT_SKIPPED = 77 };

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static size_t accepted;
static atomic_size_t ended;

static void pass_gate(void *arg)
{
    (void)arg;
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
}

static void count_run(void *context, const crew_task *task, const crew_outcome *outcome)
{
    (void)context, (void)task, (void)outcome;
    ended++;
}

static bool granted(crew_status status)
{
    expect(status == CREW_OK || status == CREW_NO_MEMORY || status == CREW_NO_THREAD);
    return status == CREW_OK;
}

static size_t address_space_in_use(void)
{
    char pages[32];
    FILE *file = fopen("/proc/self/statm", "r");
    expect(file && fgets(pages, sizeof pages, file) && fclose(file) == 0);
    return strtoul(pages, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void set_limit(rlim_t bytes)
{
    struct rlimit limit;
    expect(getrlimit(RLIMIT_AS, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    expect(setrlimit(RLIMIT_AS, &limit) == 0);
}

static void exhaust(crew_executor *executor, const crew_task *task)
{
    while (granted(crew_submit(executor, task, NULL)))
        accepted++;
}

static void exhaust_a_queue(void)
{
    crew_queue *queue;
    if (!granted(crew_queue_create(CREW_UNBOUNDED, &queue)))
        return;
    size_t items = 0;
    while (granted(crew_queue_put(queue, NULL, 0)))
        items++;
    expect(crew_queue_length(queue) == items);
    crew_queue_destroy(queue);
}

static void live_within(size_t headroom, size_t first_task)
{
    const crew_task tasks[] = {{.run = pass_gate},
                               {.run = pass_gate, .name = "named"},
                               {.run = pass_gate, .delay = CREW_MILLISECOND}};
    const size_t count = sizeof tasks / sizeof *tasks;
    crew_config config = crew_cached();
    config.queue_capacity = CREW_UNBOUNDED;
    config.stack_size = 256 * KIB;
    config.hooks = (crew_hooks){.after_task = count_run, .dropped = count_run};
    crew_executor *pool;
    crew_executor *lane;
    expect(crew_create(&config, &pool) == CREW_OK && crew_lane_create(pool, 2, &lane) == CREW_OK);

    set_limit(address_space_in_use() + headroom);
    if (mmap(NULL, headroom + MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        _exit(EXIT_SKIPPED);
    exhaust_a_queue();
    pthread_mutex_lock(&gate);
    for (size_t i = 0; i < 2 * count; i++)
        exhaust(i < count ? pool : lane, &tasks[(first_task + i) % count]);
    pthread_mutex_unlock(&gate);
    expect(crew_destroy(lane) == CREW_OK && crew_wait_idle(pool, CREW_FOREVER) == CREW_OK);

    set_limit(RLIM_INFINITY);
    expect(crew_post(pool, pass_gate, NULL) == CREW_OK && crew_destroy(pool) == CREW_OK);
    expect(ended == accepted + 1);
    printf("%6zu KiB to spare: %zu tasks accepted and ended\n", headroom / KIB, accepted);
}

int main(void)
{
    size_t round = 0;
    for (size_t headroom = 0; headroom < 8 * MIB; headroom += 64 * KIB + headroom / 4, round++) {
        pid_t child = fork();
        if (child == 0) {
            live_within(headroom, round);
            exit(0);
        }
        int status;
        expect(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
        if (WEXITSTATUS(status) == EXIT_SKIPPED)
            puts("The limit has no effect here, as under qemu-user");
        if (WEXITSTATUS(status) != 0)
            return WEXITSTATUS(status);
    }
    return 0;
}
