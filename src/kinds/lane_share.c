#include "kinds/lane_share.h"

/* Virtual time has this many units to the nanosecond, so that a large weight loses little. */
enum { UNITS = 256 };

/* A lane that runs out of tasks keeps its place in line if it is ahead by no more than this. */
#define SMALL_DEBT (100 * CREW_MICROSECOND * UNITS)

/* Less than this is not worth making a request again for. */
#define LARGE_REFUND (20 * CREW_MILLISECOND * UNITS)

static crew_executor *parent_of_lane(const crew_lane *lane)
{
    return crew_parent_of(&lane->turns.executor);
}

static int64_t debt_of(const crew_lane *lane)
{
    uint64_t clock = crew_load(&parent_of_lane(lane)->lane_clock, relaxed);
    return (int64_t)(crew_load(&lane->virtual_time, relaxed) - clock);
}

/* Time that a lane has not used is not saved up. But the clock may have jumped to a time that
 * included an advance, and the lane keeps what it has got back of that. */
void crew_stamp_request(crew_lane *lane)
{
    if (lane->is_even)
        crew_store(&lane->refund, 0, relaxed);
    int64_t refund = crew_load(&lane->refund, relaxed);
    bool is_behind = lane->is_even || debt_of(lane) < -refund;
    if (is_behind)
        crew_store(&lane->virtual_time,
                   crew_load(&parent_of_lane(lane)->lane_clock, relaxed) - (uint64_t)refund,
                   relaxed);
    lane->is_even = false;
    lane->is_behind = is_behind;
    lane->turns.request.virtual_time.key = crew_load(&lane->virtual_time, relaxed);
    /* So lanes whose turns cost about the same alternate. */
    lane->turns.request.deference =
        (uint32_t)crew_min(crew_load(&lane->last_cost, relaxed) / 2, UINT32_MAX);
}

void crew_forgive_small_debt(crew_lane *lane)
{
    lane->is_even = lane->is_even || debt_of(lane) <= SMALL_DEBT;
}

/* One turn at a low weight can put a lane far ahead, so its debt shrinks as its weight rises. */
void crew_set_weight(crew_lane *lane, unsigned weight)
{
    unsigned before = crew_load(&lane->weight, relaxed);
    crew_store(&lane->weight, weight, relaxed);
    if (before == 0 || weight <= before)
        return;
    uint64_t debt = (uint64_t)crew_max(debt_of(lane), 0);
    crew_fetch_sub(&lane->virtual_time, debt - debt / weight * before, relaxed);
    crew_store(&lane->last_cost, crew_load(&lane->last_cost, relaxed) / weight * before, relaxed);
    crew_store(&lane->refund, 0, relaxed);
    lane->requested_urgency = CREW_STALE_REQUEST;
}

/* A negative amount is a refund. Little of one is kept: the others may have been moved up to the
 * advance without having had that time, and would now wait while this lane made it up. */
static void charge_lane(crew_lane *lane, int64_t amount)
{
    crew_fetch_add(&lane->virtual_time, (uint64_t)amount, relaxed);
    int64_t refund = crew_load(&lane->refund, relaxed);
    while ((refund > 0 || amount < 0) &&
           !crew_compare_swap(&lane->refund, &refund,
                              crew_min(crew_max(refund - amount, 0), LARGE_REFUND), relaxed)) {
    }
}

/* A lane may ask for more turns before this one ends, so it pays in advance what the last cost. */
crew_charge crew_open_charge(crew_lane *lane)
{
    uint64_t prepaid = crew_load(&lane->last_cost, relaxed);
    charge_lane(lane, (int64_t)prepaid);
    return (crew_charge){crew_timers_now(crew_timers_of(&lane->turns.executor.host)), prepaid,
                         lane->is_behind};
}

/* A request that was made during the turn counts the advance too. Left so, it would wait too long,
 * and then move the clock, and every lane that starts level with that, too far. */
static void restamp_request(crew_lane *lane)
{
    crew_mutex_lock(&lane->turns.executor.mutex);
    lane->requested_urgency = CREW_STALE_REQUEST;
    crew_mutex_unlock(&lane->turns.executor.mutex);
}

/* The clock jumps only when no lane is level with it, so a stream of new lanes could hold it still,
 * and starve those that are ahead. Their turns therefore move it by one lane's share. */
void crew_close_charge(crew_lane *lane, const crew_charge *charge)
{
    crew_executor *parent = parent_of_lane(lane);
    crew_duration elapsed = crew_timers_now(crew_timers_of(&parent->host)) - charge->since;
    uint64_t cost = (uint64_t)elapsed * UNITS / crew_load(&lane->weight, relaxed);
    crew_store(&lane->last_cost, cost, relaxed);
    charge_lane(lane, (int64_t)(cost - charge->prepaid));
    if (cost + LARGE_REFUND < charge->prepaid)
        restamp_request(lane);
    size_t rivals = 0;
    for (unsigned urgency = 0; charge->is_behind && urgency < CREW_URGENCIES; urgency++)
        rivals += crew_load(&crew_linked_shard(parent, urgency)->listed, relaxed);
    if (rivals > 0)
        crew_fetch_add(&parent->lane_clock, cost / (rivals + 1), relaxed);
}
