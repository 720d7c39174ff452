/* Each kind of executor under load. */
#include "stress/load.h"
#include "support/kinds.h"

static void run_rounds(unsigned rounds, unsigned tasks, void (*meddle)(uint64_t *seed))
{
    for (unsigned round = 0; round < rounds; round++) {
        open_kind(1 + round % 3, (crew_hooks){0});
        apply_load((load){.tasks = tasks,
                          .deaths = kind_under_test() != LOOP,
                          .timers = round % 2,
                          .meddle = meddle});
        /* Otherwise it is crew_destroy that meets the remaining work. */
        bool shuts_down = round % 4 < 2;
        if (shuts_down)
            finish_and_audit();
        close_kind();
        if (!shuts_down)
            ledger_audit();
    }
}

REAL_TIME_TEST(every_kind_ends_each_task_once_through_pauses)
{
    run_rounds(8, 500, pause_briefly);
}

REAL_TIME_TEST(every_kind_ends_or_refuses_each_task_when_a_shutdown_strikes)
{
    run_rounds(40, 500, shut_down_at_random);
}
