/* troubled stuck|helping|deadlock|computing: a process with something wrong, for crewctl why. */
#include "../../examples/check.h"
#include "../../examples/process.h"

#include <crew/admin.h>
#include <crew/continuation.h>

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int pipe_ends[2];

static void unblock_the_read(void *unused)
{
    (void)unused;
    close(pipe_ends[1]);
}

static void read_reply(void *unused)
{
    char byte;
    crew_on_cancel(unblock_the_read, unused);
    require(read(pipe_ends[0], &byte, 1) == 0, "the pipe should only close");
    puts(crew_cancelled() ? "cancelled" : "not cancelled");
}

static void hang(void *unused)
{
    (void)unused;
    crew_sleep(CREW_FOREVER);
}

static void help_a_task_of(void *pool)
{
    crew_future *future;
    check(crew_submit(pool, &(crew_task){.run = hang}, &future));
    check(crew_future_wait(future, CREW_FOREVER, NULL));
}

static void compute(void *unused)
{
    (void)unused;
    for (crew_duration end = crew_now() + 50 * CREW_MILLISECOND; crew_now() < end;) {
    }
}

static crew_future *both_started, *futures[2];

static void await_the_other(void *other)
{
    check(crew_future_wait(both_started, CREW_FOREVER, NULL));
    check(crew_future_wait(*(crew_future **)other, CREW_HOUR, NULL));
}

static crew_executor *create_pool(const char *name, unsigned threads)
{
    crew_config config = crew_fixed(threads);
    config.name = name;
    crew_executor *pool;
    check(crew_create(&config, &pool));
    return pool;
}

static void deadlock(void)
{
    crew_promise *promise;
    check(crew_promise_create(&promise, &both_started));
    check(crew_submit(create_pool("orders", 4),
                      &(crew_task){.run = await_the_other, .arg = &futures[1], .name = "checkout"},
                      &futures[0]));
    check(crew_submit(create_pool("stock", 4),
                      &(crew_task){.run = await_the_other, .arg = &futures[0], .name = "reserve"},
                      &futures[1]));
    crew_promise_complete(promise, 0, NULL);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: troubled stuck|helping|deadlock|computing");
    sigset_t stops = prepare_process();
    prctl(PR_SET_PTRACER, getppid()); /* for Yama: the test's other children may look */
    if (strcmp(argv[1], "stuck") == 0) {
        require(pipe(pipe_ends) == 0, "cannot make a pipe");
        check(crew_submit(create_pool("exports", 4),
                          &(crew_task){.run = read_reply, .name = "upload"}, NULL));
    } else if (strcmp(argv[1], "helping") == 0) {
        crew_executor *pool = create_pool("web", 1);
        check(crew_post(pool, help_a_task_of, pool));
    } else if (strcmp(argv[1], "deadlock") == 0) {
        deadlock();
    } else {
        crew_executor *pool = create_pool("render", 2 * crew_fixed(0).max_threads);
        for (int i = 0; i < 100000; i++)
            check(crew_post(pool, compute, NULL));
    }
    check(crew_admin_start(CREW_ADMIN_READ_WRITE));
    puts("ready");

    int received;
    sigwait(&stops, &received);
    crew_admin_stop();
    _exit(EXIT_SUCCESS); /* its pools cannot be destroyed */
}
