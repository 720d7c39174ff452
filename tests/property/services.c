/* Has a random program use what services do. Only a deadline changes what must happen, and only by
 * making jobs optional, so a program that was sure to finish still is. */
#include "property/program.h"

#include "support/random.h"

static bool may_be_cut_short(const program *made, const step *next)
{
    bool may = next->wait == FOR_GROUP && next->count <= MAX_BULK;
    for (int i = next->first; may && i < next->first + next->count; i++)
        may = made->jobs[i].kind <= LONG && made->jobs[i].follows == NONE;
    return may;
}

static void vary_step(program *made, step *next, uint64_t *random)
{
    next->waits_through_join = one_in(random, 2);
    if (next->wait != FOR_GROUP || one_in(random, 3))
        return;
    next->scope = (crew_group_config){
        .time_limit = CREW_HOUR, .stop_on_failure = one_in(random, 2), .nested = one_in(random, 2)};
    if (!may_be_cut_short(made, next))
        return;
    next->scope.time_limit = (1 + random_below(random, 40)) * MS;
    for (int i = next->first; i < next->first + next->count; i++)
        made->jobs[i].optional = true;
}

void add_service_features(program *made, uint64_t seed)
{
    uint64_t random = ~seed;
    made->drains_first = one_in(&random, 4);
    for (int i = 0; i < made->executor_count; i++) {
        made->executors[i].captures = one_in(&random, 3);
        made->executors[i].is_destroyed_later = one_in(&random, 3);
    }
    for (job *each = made->jobs; each < made->jobs + made->job_count; each++) {
        if (each->follows == NONE)
            continue;
        each->follows_through_join = one_in(&random, 2);
        each->failures = one_in(&random, 4) ? 1 + random_below(&random, MAX_FAILURES) : 0;
    }
    for (script *each = made->scripts; each < made->scripts + made->script_count; each++)
        for (int i = 0; i < each->step_count; i++)
            vary_step(made, &each->steps[i], &random);
    for (executor_plan *each = made->executors; each < made->executors + made->executor_count;
         each++)
        each->parallelism = each->capacity > 0 && one_in(&random, 2) ? random_below(&random, 3) : 0;
}
