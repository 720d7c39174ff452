/* service: an undersized pool under load, to diagnose and mend with crewctl while it runs.
 *
 * 200 requests arrive each second, and each waits about 25 ms for a pretend database. That takes
 * five threads, and the pool has two. docs/managing.md walks from the symptom to the fix.
 */
#include "check.h"

#include <crew/admin.h>
#include <crew/observe.h>

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define ARRIVAL_GAP (5 * CREW_MILLISECOND)

/* Requests take turns through these. */
static const struct route {
    const char *name;
    crew_duration cost;
} routes[] = {
    {"GET /item", 20 * CREW_MILLISECOND},
    {"GET /search", 40 * CREW_MILLISECOND},
    {"GET /item", 20 * CREW_MILLISECOND},
    {"POST /order", 20 * CREW_MILLISECOND},
};

typedef struct request {
    const struct route *route;
    crew_duration arrived;
} request;

/* Since the last line of the log. */
static atomic_llong served, refused, total_latency;

static void handle(void *arg)
{
    const request *self = arg;
    if (crew_sleep(self->route->cost) == CREW_OK) {
        total_latency += crew_now() - self->arrived;
        served++;
    }
}

static void free_request(void *arg, const crew_outcome *outcome)
{
    (void)outcome;
    free(arg);
}

static void receive_request(void *pool)
{
    static size_t accepted;
    request *next = malloc(sizeof *next);
    require(next, "out of memory");
    *next = (request){&routes[accepted % (sizeof routes / sizeof *routes)], crew_now()};
    crew_task task = {.run = handle, .arg = next, .done = free_request, .name = next->route->name};
    if (crew_submit(pool, &task, NULL) == CREW_OK) {
        accepted++;
    } else {
        refused++;
        free(next);
    }
}

static void write_log(void *arg)
{
    (void)arg;
    long long count = atomic_exchange(&served, 0), latency = atomic_exchange(&total_latency, 0);
    printf("served %3lld, refused %3lld, mean latency %4lld ms\n", count,
           atomic_exchange(&refused, 0), count ? latency / count / CREW_MILLISECOND : 0);
}

static void log_alarm(void *context, crew_executor *pool, const crew_alarm *alarm)
{
    (void)context, (void)pool;
    printf("alarm: %ju requests are queued\n", (uintmax_t)alarm->count);
}

static crew_executor *create_request_pool(void)
{
    crew_config config = crew_fixed(2);
    config.name = "requests";
    config.queue_capacity = 200;
    config.overflow = CREW_OVERFLOW_FAIL;
    crew_executor *pool;
    check(crew_create(&config, &pool));
    check(crew_measure(pool, true));
    check(crew_set_alarms(pool, &(crew_alarms){.raise = log_alarm, .queue_percent = 90}));
    return pool;
}

static crew_executor *start_traffic(crew_executor *requests)
{
    crew_config config = crew_single();
    config.name = "traffic";
    crew_executor *pool;
    check(crew_create(&config, &pool));
    crew_task arrivals = {.run = receive_request,
                          .arg = requests,
                          .name = "arrival",
                          .period = ARRIVAL_GAP,
                          .repeat = CREW_FIXED_RATE_CATCH_UP};
    crew_task log = {.run = write_log, .name = "log", .delay = CREW_SECOND, .period = CREW_SECOND};
    check(crew_submit(pool, &arrivals, NULL));
    check(crew_submit(pool, &log, NULL));
    return pool;
}

int main(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);

    crew_executor *requests = create_request_pool();
    crew_executor *traffic = start_traffic(requests);
    check(crew_admin_start(CREW_ADMIN_READ_WRITE));
    printf("Serving until Ctrl-C. In another terminal, try: crewctl top %d\n", (int)getpid());

    int received;
    sigwait(&stops, &received);

    crew_admin_stop();
    check(crew_destroy(traffic));
    check(crew_shutdown_now(requests));
    check(crew_destroy(requests));
    return EXIT_SUCCESS;
}
