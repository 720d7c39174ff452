#include "support/sync.h"

#include "os/os.h"

void count_up(void *counted)
{
    atomic_fetch_add((latch *)counted, 1);
    crew_os_unpark_all(counted);
}

void await_count(latch *counted, uint32_t count)
{
    crew_duration deadline = on_main_thread() ? crew_os_now() + PATIENCE : CREW_FOREVER;
    for (uint32_t seen = *counted; seen < count; seen = *counted)
        if (!crew_os_park(counted, seen, deadline))
            fail_at(HERE, "a latch stayed at %u and never reached %u", seen, count);
}

void wait_at(void *barrier)
{
    gate *self = barrier;
    count_up(&self->arrived);
    await_count(&self->opened, 1);
}

void open_gate(gate *barrier)
{
    count_up(&barrier->opened);
}
