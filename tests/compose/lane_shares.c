/* How busy lanes share the time of their parent's threads. The variant is the number of threads. */
#include "support/kinds.h"

#define US CREW_MICROSECOND

/* A lane that always has more tasks than there are threads, until it is told to stop. */
typedef struct tenant {
    crew_duration task_time;
    unsigned weight;
    unsigned slow_every; /* if not 0, one task in this many takes 20 times as long */
    atomic_uint runs;
    crew_executor *lane;
    atomic_bool stops;
    _Atomic crew_duration had;
} tenant;

enum { BACKLOG = 32 };

static void work(void *arg)
{
    tenant *self = arg;
    if (self->stops)
        return;
    bool is_slow = self->slow_every > 0 && ++self->runs % self->slow_every == 0;
    crew_duration time = self->task_time * (is_slow ? 20 : 1);
    advance(time);
    self->had += time;
    expect_ok(crew_post(self->lane, work, self));
}

static unsigned threads(void)
{
    return (unsigned)variant_number();
}

static crew_executor *create_weighted(crew_executor *parent, unsigned weight)
{
    crew_lane_config config = crew_limited(threads());
    config.weight = weight;
    return create_lane_with(parent, config);
}

static void move_in(tenant *self, crew_executor *parent)
{
    if (!self->lane)
        self->lane = create_weighted(parent, self->weight);
    for (int i = 0; i < BACKLOG; i++)
        expect_ok(crew_post(self->lane, work, self));
}

static void open_with(tenant *tenants, size_t count)
{
    open_pool(crew_fixed(threads()));
    for (size_t i = 0; i < count; i++)
        move_in(&tenants[i], pool);
}

static void move_out(tenant *tenants, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tenants[i].stops = true;
    for (size_t i = 0; i < count; i++)
        expect_ok(crew_destroy(tenants[i].lane));
}

/* Lets the span pass, and checks each tenant's part of it to within 2 points. */
#define expect_shares(tenants, span, ...)                                                          \
    expect_shares_at(HERE, tenants, span, (const int[]){__VA_ARGS__, -1})

static void expect_shares_at(const char *file, int line, tenant *tenants, crew_duration span,
                             const int *percents)
{
    for (size_t i = 0; percents[i] >= 0; i++)
        tenants[i].had = 0;
    advance(span);
    for (size_t i = 0; percents[i] >= 0; i++)
        expect_range_at(file, line, "a share in thousandths",
                        1000 * tenants[i].had / (span * threads()), 10 * percents[i] - 20,
                        10 * percents[i] + 20);
}

TEST(equal_lanes_get_equal_time_with_tiny_and_short_tasks)
{
    tenant tenants[] = {{.task_time = MS}, {.task_time = 4 * US}};
    open_with(tenants, 2);
    expect_shares(tenants, 100 * MS, 50, 50);
    move_out(tenants, 2);
    close_pool();
}

TEST(equal_lanes_get_equal_time_with_short_and_long_tasks)
{
    tenant tenants[] = {{.task_time = 100 * US}, {.task_time = MS}, {.task_time = 20 * MS}};
    open_with(tenants, 3);
    expect_shares(tenants, 2 * SECOND, 33, 33, 33);
    move_out(tenants, 3);
    close_pool();
}

TEST(a_lane_whose_tasks_vary_gets_its_share)
{
    for (unsigned slow_every = 2; slow_every <= 5; slow_every += 3) {
        tenant tenants[] = {{MS, .slow_every = slow_every}, {.task_time = 3 * MS}};
        open_with(tenants, 2);
        expect_shares(tenants, 3 * SECOND, 50, 50);
        move_out(tenants, 2);
        close_pool();
    }
}

TEST(weights_divide_the_time_whatever_the_tasks_take)
{
    static const crew_duration times[] = {MS, 20 * MS, 300 * US};
    for (size_t shift = 0; shift < 3; shift++) {
        tenant tenants[] = {{times[shift], .weight = 1},
                            {times[(shift + 1) % 3], .weight = 3},
                            {times[(shift + 2) % 3], .weight = 10}};
        open_with(tenants, 3);
        expect_shares(tenants, 2 * SECOND, 7, 21, 71);
        move_out(tenants, 3);
        close_pool();
    }
}

TEST(a_new_weight_takes_effect_at_once)
{
    tenant tenants[] = {{MS, .weight = 1}, {MS, .weight = CREW_MAX_WEIGHT}};
    open_with(tenants, 2);
    expect_shares(tenants, SECOND, 0, 100);
    retune(tenants[0].lane, weight, CREW_MAX_WEIGHT);
    expect_shares(tenants, SECOND, 50, 50);
    retune(tenants[0].lane, weight, 3);
    retune(tenants[1].lane, weight, 1);
    expect_shares(tenants, SECOND, 75, 25);
    move_out(tenants, 2);
    close_pool();
}

TEST(inner_lanes_divide_the_share_of_the_lane_around_them)
{
    tenant tenants[] = {{5 * MS, .weight = 1}, {300 * US, .weight = 1}, {2 * MS, .weight = 3}};
    open_with(tenants, 1);
    crew_executor *outer = create_weighted(pool, 4);
    move_in(&tenants[1], outer);
    move_in(&tenants[2], outer);
    expect_shares(tenants, 2 * SECOND, 20, 20, 60);
    move_out(tenants, 3);
    expect_ok(crew_destroy(outer));
    close_pool();
}

TEST(a_lane_neither_saves_up_idle_time_nor_pays_for_time_that_nobody_wanted)
{
    tenant tenants[] = {{.task_time = MS}, {.task_time = 2 * MS}, {.task_time = 3 * MS}};
    open_with(tenants, 1);
    tenants[1].lane = create_weighted(pool, 1);
    expect_shares(tenants, 3 * SECOND, 100, 0, 0);
    move_in(&tenants[1], pool);
    expect_shares(tenants, 500 * MS, 50, 50, 0);
    move_in(&tenants[2], pool);
    expect_shares(tenants, 500 * MS, 33, 33, 33);
    expect_ok(crew_pause(tenants[1].lane));
    expect_shares(tenants, 2 * SECOND, 50, 0, 50);
    move_out(tenants, 1);
    expect_ok(crew_resume(tenants[1].lane));
    expect_shares(tenants, 500 * MS, 0, 50, 50);
    move_out(tenants + 1, 2);
    close_pool();
}

TEST(a_quiet_lane_waits_for_little_more_than_a_thread_to_come_free)
{
    tenant tenants[10] = {0};
    for (size_t i = 0; i < COUNT_OF(tenants); i++)
        tenants[i].task_time = 5 * MS + (crew_duration)i * 100 * US;
    open_with(tenants, COUNT_OF(tenants));
    advance(SECOND);
    crew_executor *quiet = create_weighted(pool, 1);
    for (int round = 0; round < 50; round++) {
        probe task = {0};
        crew_duration submitted = elapsed();
        outcome_of(start(quiet, PROBE(&task)));
        expect_range(task.started[0] - submitted, 0, 2 * 6 * MS);
        advance(7 * MS);
    }
    move_out(tenants, COUNT_OF(tenants));
    expect_ok(crew_destroy(quiet));
    close_pool();
}

static atomic_bool stream_stops;

static void work_and_make_a_lane(void *arg)
{
    advance(MS);
    if (stream_stops)
        return;
    crew_executor *lane = create_lane(pool, 1);
    expect_ok(crew_post(lane, work_and_make_a_lane, arg));
    expect_ok(crew_destroy_later(lane));
}

TEST(a_stream_of_new_lanes_starves_nobody)
{
    enum { STREAMS = 9 };
    tenant old = {.task_time = 5 * MS};
    open_with(&old, 1);
    for (int i = 0; i < STREAMS; i++)
        expect_ok(crew_post(pool, work_and_make_a_lane, NULL));
    for (int round = 0; round < 3; round++) {
        old.had = 0;
        advance(SECOND);
        expect_range(100 * old.had / (SECOND * threads()), 100 / (STREAMS + 1) / 2, 50);
    }
    stream_stops = true;
    move_out(&old, 1);
    drain();
    close_pool();
}

TEST(a_lane_whose_tasks_vary_by_a_second_gets_its_share_too)
{
    for (unsigned slow_every = 2; slow_every <= 5; slow_every += 3) {
        tenant tenants[] = {{50 * MS, .slow_every = slow_every}, {.task_time = 150 * MS}};
        open_with(tenants, 2);
        expect_shares(tenants, 150 * SECOND, 50, 50);
        move_out(tenants, 2);
        close_pool();
    }
}
