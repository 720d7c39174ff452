#include "task/deadlocks.h"

static crew_failure cheapest_failure(const crew_blocked *thread)
{
    return crew_is_shut_out(thread) ? crew_max(thread->failure, CREW_FAILURE_CANCELS_TASK)
                                    : thread->failure;
}

/* Of equals, it is best to fail the one that is nearest to the cause. */
static unsigned fitness_to_fail(const crew_blocked *thread)
{
    return 4 * cheapest_failure(thread) + 2U * crew_is_shut_out(thread) + thread->is_in_cover;
}

/* NULL if the knot is loosening. A bottleneck with no serial lane is a sign of that, since only a
 * task that has just left the queue would have got no cover there. */
static crew_blocked *choose_victim(const crew_obstacle_search *knot)
{
    bool has_bottleneck = false;
    bool has_serial_lane = false;
    crew_blocked *victim = knot->first;
    crew_for_each_found (thread, *knot) {
        if (!crew_is_parked(thread))
            return NULL;
        has_bottleneck |= thread->bottleneck != NULL;
        has_serial_lane |= crew_is_shut_out(thread);
        if (fitness_to_fail(thread) > fitness_to_fail(victim))
            victim = thread;
    }
    return has_bottleneck == has_serial_lane ? victim : NULL;
}

bool crew_fail_a_wait_in(const crew_obstacle_search *knot)
{
    crew_blocked *victim = choose_victim(knot);
    if (!victim)
        return true;
    victim->must_fail = cheapest_failure(victim);
    if (victim->must_fail != CREW_CANNOT_FAIL)
        crew_wake_parked(victim);
    return victim->must_fail != CREW_CANNOT_FAIL;
}

bool crew_break_circle(crew_blocked *self)
{
    crew_obstacle_search search = crew_start_search(self, 1);
    search.confirms = true;
    crew_for_each_found (thread, search) {
        if (search.closer || thread->is_timed)
            continue;
        search.current = thread;
        if (!thread->has_alternatives || thread->host)
            crew_add_holders(&search, thread);
        crew_add_other_holders(&search, thread);
    }
    if (!search.closer)
        return false;
    crew_obstacle_search circle = crew_start_search(self, 0);
    for (crew_blocked *thread = search.closer; thread != self; thread = thread->marks[1].found_from)
        crew_add_to_search(&circle, thread);
    crew_for_each_found (thread, circle) {
        thread->bottleneck = NULL;
        if (!crew_confirm_wait(thread, NULL, NULL))
            return true;
    }
    return crew_fail_a_wait_in(&circle);
}
