/* heartbeat: a periodic job, and idle time-outs for 100,000 simulated connections.
 *
 * Each connection has one timer, and each packet pushes it back. That allocates nothing, so a
 * server can afford it on every packet.
 */
#include "check.h"

#include <stdatomic.h>

#define IDLE_TIMEOUT (300 * CREW_MILLISECOND)

enum { CONNECTIONS = 100000, ROUNDS = 5 };

typedef struct connection {
    crew_future *timeout;
    crew_duration last_heard, closed_at;
} connection;

static connection connections[CONNECTIONS];
static atomic_int still_open = CONNECTIONS;

static void close_idle(void *arg)
{
    connection *peer = arg;
    peer->closed_at = crew_now();
    still_open--;
}

static void open_connection(crew_executor *pool, connection *peer)
{
    peer->last_heard = crew_now();
    crew_task timer = {.run = close_idle, .arg = peer, .delay = IDLE_TIMEOUT};
    check(crew_submit(pool, &timer, &peer->timeout));
}

/* Returns false if the packet came too late: the connection is closed, or about to be. */
static bool receive_packet(connection *peer)
{
    crew_duration now = crew_now();
    if (!crew_future_reschedule(peer->timeout, IDLE_TIMEOUT))
        return false;
    peer->last_heard = now;
    return true;
}

static void beat(void *arg)
{
    (void)arg;
    int count = still_open;
    printf("heartbeat: %d connections open\n", count);
    if (count == 0)
        crew_stop_repeating();
}

int main(void)
{
    crew_executor *pool;
    check(crew_create(NULL, &pool));

    crew_future *heartbeat;
    crew_task series = {.run = beat, .period = 100 * CREW_MILLISECOND};
    check(crew_submit(pool, &series, &heartbeat));

    for (int i = 0; i < CONNECTIONS; i++)
        open_connection(pool, &connections[i]);

    /* Half of the peers that still talk fall silent in each round. */
    int packets = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        check(crew_sleep(IDLE_TIMEOUT / 3));
        for (int i = 0; i < CONNECTIONS >> round; i++)
            packets += receive_packet(&connections[i]);
    }

    check(crew_future_wait(heartbeat, CREW_FOREVER, NULL));
    crew_future_release(heartbeat);
    check(crew_destroy(pool));

    for (int i = 0; i < CONNECTIONS; i++) {
        connection *peer = &connections[i];
        require(peer->closed_at - peer->last_heard >= IDLE_TIMEOUT, "a connection closed early");
        crew_future_release(peer->timeout);
    }
    printf("%d packets pushed a time-out back, and no connection closed early\n", packets);
    return EXIT_SUCCESS;
}
