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
    crew_status status = crew_future_wait(future, CREW_FOREVER, NULL);
    if (status == CREW_DEADLOCK)
        count_up(&deadlocks);
    else
        expect_ok(status);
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

static void transfer_both_ways(crew_run_fn *way_to_pay, bool has_inner_lanes)
{
    account accounts[2] = {{.payee = &accounts[1]}, {.payee = &accounts[0]}};
    crew_executor *serial[2];
    pay = way_to_pay;
    busy = (gate){0};
    deposits = deadlocks = 0;
    open_pool(crew_fixed(4));
    for (int i = 0; i < 2; i++) {
        serial[i] = create_lane(pool, 1);
        accounts[i].lane = has_inner_lanes ? create_lane(serial[i], 4) : serial[i];
        expect_ok(crew_post(accounts[i].lane, transfer, &accounts[i]));
    }
    await_count(&busy.arrived, 2);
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
        transfer_both_ways(await_deposit, has_inner_lanes);
        expect_range(deposits, 2, 2);
    }
}

TEST(a_bulk_call_cannot_return_early_so_its_task_is_cancelled)
{
    transfer_both_ways(invoke_deposit, false);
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

/* The pool's only thread is in the lane, and takes a task of the pool as a cover. */
TEST(a_cover_is_not_let_into_the_serial_lane_beneath_it)
{
    open_pool(crew_single());
    away = create_pool(crew_single());
    account self = {.lane = create_lane(pool, 1)};
    pay = call_away;
    start(self.lane, TASK(.run = transfer, .arg = &self));
    crew_future *caller = start(away, TASK(.run = have_a_deposit_made, .arg = &self));
    advance(SECOND);
    open_gate(&busy);
    expect_ending(caller, CREW_TASK_SUCCEEDED);
    expect_ok(crew_destroy(self.lane));
    expect(deposits == 1 && deadlocks == 1);
    expect_ok(crew_destroy(away));
    close_pool();
}
