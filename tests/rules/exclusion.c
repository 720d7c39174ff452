/* No knot is untied by running a task of a serial lane inside an unrelated one. */
#include "rules/common.h"

typedef struct account {
    crew_executor *lane;
    bool is_open;
    struct account *payee;
} account;

static latch deposits, deadlocks;

static void deposit(void *arg)
{
    expect(!((account *)arg)->is_open);
    count_up(&deposits);
}

static void await_deposit(void *arg)
{
    account *payee = arg;
    crew_future *future = start(payee->lane, TASK(.run = deposit, .arg = payee));
    count_deadlock(crew_future_wait(future, CREW_FOREVER, NULL), &deadlocks);
}

static void invoke_deposit(void *arg)
{
    account *payee = arg;
    crew_outcome outcome;
    expect_ok(crew_invoke_all(payee->lane, TASK(.run = deposit, .arg = payee), 1, CREW_FOREVER,
                              &outcome));
    if (outcome.ending == CREW_TASK_CANCELLED && outcome.code == CREW_DEADLOCK)
        count_up(&deadlocks);
}

static crew_run_fn *pay;

static void transfer(void *arg)
{
    account *self = arg;
    self->is_open = true;
    wait_at(&busy);
    pay(self->payee);
    self->is_open = false;
}

static void transfer_both_ways(crew_run_fn *way_to_pay, unsigned threads, bool has_inner_lanes)
{
    account accounts[2] = {{.payee = &accounts[1]}, {.payee = &accounts[0]}};
    crew_executor *serial[2];
    pay = way_to_pay;
    busy = (gate){0};
    deposits = deadlocks = 0;
    open_pool(crew_fixed(threads));
    for (int i = 0; i < 2; i++) {
        serial[i] = create_lane(pool, 1);
        accounts[i].lane = has_inner_lanes ? create_lane(serial[i], 4) : serial[i];
        expect_ok(crew_post(accounts[i].lane, transfer, &accounts[i]));
    }
    settle();
    drain();
    expect_range(deadlocks, 1, 1);
    for (int i = 0; i < 2; i++) {
        if (has_inner_lanes)
            expect_ok(crew_destroy(accounts[i].lane));
        expect_ok(crew_destroy(serial[i]));
    }
    close_pool();
}

TEST(of_two_serial_lanes_that_wait_for_each_other_one_is_told_and_both_tasks_run)
{
    for (int has_inner_lanes = 0; has_inner_lanes < 2; has_inner_lanes++) {
        transfer_both_ways(await_deposit, 4, has_inner_lanes);
        expect_range(deposits, 2, 2);
    }
}

TEST(so_it_is_if_one_thread_runs_the_second_as_it_helps_the_first)
{
    transfer_both_ways(await_deposit, 1, false);
    expect_range(deposits, 2, 2);
}

TEST(a_bulk_call_cannot_return_early_so_its_task_is_cancelled)
{
    transfer_both_ways(invoke_deposit, 4, false);
    expect_range(deposits, 1, 1);
}

static void count_if_deadlocked(void *unused, const crew_outcome *outcome)
{
    (void)unused;
    if (outcome->ending == CREW_TASK_CANCELLED && outcome->code == CREW_DEADLOCK)
        count_up(&deadlocks);
}

static void deposit_through_a_new_lane(void *arg)
{
    account *payee = arg;
    crew_executor *lane = create_lane(payee->lane, 1);
    start(lane, TASK(.run = deposit, .arg = payee, .done = count_if_deadlocked));
    expect_ok(crew_destroy(lane));
}

TEST(nor_can_a_wait_for_a_whole_lane)
{
    transfer_both_ways(deposit_through_a_new_lane, 4, false);
    expect_range(deposits, 1, 1);
}

static crew_executor *away;

static void call_away(void *unused)
{
    run_on(away, do_nothing, unused);
}

static void have_a_deposit_made(void *payee)
{
    advance(MS);
    run_on(pool, await_deposit, payee);
}

/* The pool's only thread is in the account's lane, and the other pool's in one of this limit. */
static void pay_from_another_pool(unsigned limit_away, unsigned failures)
{
    open_pool(crew_single());
    away = create_pool(crew_single());
    crew_executor *lane_away = create_lane(away, limit_away);
    account self = {.lane = create_lane(pool, 1)};
    pay = call_away;
    start(self.lane, TASK(.run = transfer, .arg = &self));
    crew_future *caller = start(lane_away, TASK(.run = have_a_deposit_made, .arg = &self));
    advance(SECOND);
    open_gate(&busy);
    expect_ending(caller, CREW_TASK_SUCCEEDED);
    expect_ok(crew_destroy(self.lane));
    expect_range(deposits, 1, 1);
    expect_range(deadlocks, failures, failures);
    expect_ok(crew_destroy(lane_away));
    expect_ok(crew_destroy(away));
    close_pool();
}

TEST(a_knot_is_untied_elsewhere_rather_than_on_top_of_a_serial_lane)
{
    pay_from_another_pool(2, 0);
}

TEST(if_it_cannot_be_the_cover_is_not_let_into_the_lane)
{
    pay_from_another_pool(1, 1);
}

static void pay_at_the_gate(void *payee)
{
    wait_at(&busy);
    await_deposit(payee);
}

static void outlast(void *future)
{
    outcome_of(future);
}

TEST(a_task_that_only_a_cancelled_link_needed_makes_no_knot)
{
    crew_promise *promise;
    open_pool(crew_fixed(4));
    account self = {.lane = create_lane(pool, 1)};
    crew_executor *other = create_lane(pool, 1);
    crew_future *payer = start(other, TASK(.run = pay_at_the_gate, .arg = &self));
    crew_future *link = then(start(other, TASK(.run = do_nothing)), TASK(.run = do_nothing));
    start(self.lane, TASK(.run = outlast, .arg = ALL(link, future_of_new_promise(&promise))));
    settle();
    expect(crew_future_cancel(link));
    settle();
    open_gate(&busy);
    advance(SECOND);
    crew_promise_complete(promise, 0, NULL);
    expect_ending(payer, CREW_TASK_SUCCEEDED);
    expect(deposits == 1 && deadlocks == 0);
    expect_ok(crew_destroy(other));
    expect_ok(crew_destroy(self.lane));
    close_pool();
}

/* ---- Programs that take serial lanes in one order ---- */

static crew_executor *inner[2];

static void call_the_second_inner_lane(void *unused)
{
    run_on(inner[1], do_nothing, unused);
}

static void await_one_behind(void *task_ahead)
{
    start(inner[0], task_ahead);
    run_on(inner[0], do_nothing, NULL);
}

TEST(a_task_that_is_ahead_may_use_the_serial_lane_around_its_own)
{
    open_pool(crew_fixed(4));
    crew_executor *outer = create_lane(pool, 1);
    for (int i = 0; i < 2; i++)
        inner[i] = create_lane(outer, 1);
    run_on(outer, await_one_behind, TASK(.run = call_the_second_inner_lane));
    for (int i = 0; i < 2; i++)
        expect_ok(crew_destroy(inner[i]));
    expect_ok(crew_destroy(outer));
    close_pool();
}

static void call_the_pool(void *unused)
{
    run_on(pool, count_up, &deposits);
    (void)unused;
}

static void go_away_to_wait_behind(void *task_ahead)
{
    run_on(away, await_one_behind, task_ahead);
}

TEST(a_waiter_runs_what_such_a_task_needs_from_its_pool_though_no_knot_shows)
{
    open_pool(crew_fixed(2));
    away = create_pool(crew_single());
    inner[0] = create_lane(away, 1);
    occupy(pool, 1);
    run_on(pool, go_away_to_wait_behind, TASK(.run = call_the_pool));
    expect_range(deposits, 1, 1);
    expect_ok(crew_destroy(inner[0]));
    expect_ok(crew_destroy(away));
    close_pool();
}

static void have_a_deposit_awaited_ahead(void *payee)
{
    await_one_behind(TASK(.run = await_deposit, .arg = payee));
}

static void await_a_whole_pool(void *self)
{
    ((account *)self)->is_open = true;
    start(away, TASK(.run = have_a_deposit_awaited_ahead, .arg = self));
    crew_status status = crew_wait_idle(away, CREW_FOREVER);
    ((account *)self)->is_open = false;
    expect_ok(status);
}

TEST(but_lets_it_into_no_serial_lane_even_in_a_wait_for_a_whole_pool)
{
    open_pool(crew_single());
    away = create_pool(crew_single());
    inner[0] = create_lane(away, 1);
    account self = {.lane = create_lane(pool, 1)};
    run_on(self.lane, await_a_whole_pool, &self);
    expect_ok(crew_destroy(self.lane));
    expect(deposits == 1 && deadlocks == 1);
    expect_ok(crew_destroy(inner[0]));
    expect_ok(crew_destroy(away));
    close_pool();
}

static void call_back_in_done(void *lane, const crew_outcome *outcome)
{
    (void)outcome;
    run_on(lane, count_up, &deposits);
}

static void await_a_done_that_calls_back(void *lane)
{
    outcome_of(start(inner[0], TASK(.run = do_nothing, .done = call_back_in_done, .arg = lane)));
}

TEST(the_done_of_the_awaited_task_may_come_back_into_the_waiters_lane)
{
    open_pool(crew_single());
    crew_executor *lane = create_lane(pool, 1);
    inner[0] = create_lane(pool, 1);
    run_on(lane, await_a_done_that_calls_back, lane);
    expect_range(deposits, 1, 1);
    expect_ok(crew_destroy(inner[0]));
    expect_ok(crew_destroy(lane));
    close_pool();
}
