#include "executor/runner.h"

#include "executor/review.h"
#include "executor/room.h"
#include "executor/sampling.h"
#include "executor/search.h"
#include "task/end.h"
#include "task/run.h"

/* How many tasks ahead of the running one their nodes are fetched from the submitter's cache. */
enum { PREFETCH_DISTANCE = 8 };

/* Counts the last task, and takes the next of the batch unless `slot` is NULL, under one lock. */
CREW_IN_LINE bool count_and_pop(crew_runner *runner, crew_slot *slot)
{
    crew_stripe *stripe = runner->stripe;
    crew_batch *batch = runner->batch;
    unsigned events = runner->run.uncounted;
    runner->run.uncounted = 0;
    crew_spin_lock(&stripe->lock);
    crew_stripe_count(stripe, events, CREW_TASK_SUCCEEDED);
    uint32_t flags = crew_flags(runner->executor);
    bool pops = slot && !(flags & (CREW_HOLDS_TASKS | CREW_SURPLUS)) &&
                !(crew_marked_shards(runner->executor) & runner->more_urgent_shards) &&
                batch->next < batch->end;
    if (crew_likely(pops)) {
        *slot = batch->slots[batch->next++];
        if (!slot->run && batch->next + PREFETCH_DISTANCE < batch->end)
            crew_prefetch(batch->slots[batch->next + PREFETCH_DISTANCE].arg);
    }
    crew_spin_unlock(&stripe->lock);
    if (crew_unlikely(flags & CREW_ROOM_WANTED) && (events & CREW_COUNT_FREE))
        crew_offer_room(runner->executor);
    return pops;
}

static void count_last_task(crew_runner *runner)
{
    if (runner->run.uncounted)
        count_and_pop(runner, NULL);
}

static inline void announce_run(crew_runner *runner, const char *name)
{
    if (crew_unlikely(name || (runner->batch_size == 1 && crew_load(&crew_is_observed, relaxed))))
        crew_activity_note_run(runner->activity, name);
    else
        crew_activity_begin_run(runner->activity);
}

/* Takes an internal task, or else a locked node. */
static void run_and_time(crew_runner *runner, crew_internal_task *internal, crew_node *node)
{
    announce_run(runner, node ? crew_node_name(node) : NULL);
    /* A lane's turn is left out, as its tasks are timed. */
    bool is_timed = (crew_flags(runner->executor) & CREW_TRACING) ? !crew_is_request(internal)
                                                                  : node && node->queued_at != 0;
    crew_stopwatch watch;
    if (crew_unlikely(is_timed))
        crew_start_stopwatch(&watch, node);
    if (node) {
        crew_run_node(&runner->run, node);
    } else {
        if (!crew_is_request(internal))
            crew_activity_note_pieces(runner->activity);
        runner->run.uncounted = crew_events_after(internal);
        internal->run(internal, CREW_OK);
    }
    if (crew_unlikely(is_timed))
        crew_stop_stopwatch(&watch, runner->executor, runner->activity);
}

CREW_IN_LINE void run_slot(crew_runner *runner, crew_slot slot)
{
    crew_node *node = crew_node_in(slot);
    if (node) {
        if (crew_claim_node(node))
            run_and_time(runner, NULL, node);
        else
            runner->run.uncounted = CREW_COUNT_PURGE;
        return;
    }
    node = &runner->post;
    node->run = slot.run;
    node->arg = slot.arg;
    if (crew_likely(!(crew_flags(runner->executor) & (CREW_HAS_RUN_HOOKS | CREW_TRACING)))) {
        announce_run(runner, NULL);
        crew_run_post(&runner->run, node);
    } else {
        crew_node_lock(node);
        node->queued_at = 0;
        run_and_time(runner, NULL, node);
    }
}

static void give_back_next(crew_runner *runner)
{
    crew_node *node = runner->next;
    runner->next = NULL;
    if (!crew_claim_node(node))
        crew_count_events(&runner->executor->host, CREW_COUNT_PURGE);
    else if (!node->host->ops->enqueue(node, CREW_FOREVER))
        crew_end_cancelled(node, CREW_OK);
}

/* It is what the runner would have found in the queue, unless something has changed since. */
static bool run_continuation(crew_runner *runner)
{
    crew_node *node = runner->next;
    if ((crew_flags(runner->executor) & (CREW_HOLDS_TASKS | CREW_SURPLUS)) ||
        node->traits.urgency < runner->least_urgency ||
        (crew_marked_shards(runner->executor) & crew_shards_above(node->traits.urgency))) {
        give_back_next(runner);
        return false;
    }
    runner->next = NULL;
    crew_time_window_if_full(runner);
    run_slot(runner, crew_slot_of_node(node));
    return true;
}

CREW_OUT_OF_LINE static bool search_and_run(crew_runner *runner)
{
    crew_executor *executor = runner->executor;
    count_last_task(runner);
    if (runner->next && run_continuation(runner))
        return true;
    crew_claim claim;
    if (!crew_search(runner, &claim)) {
        /* Whoever settles the last task finds none next, so only now can the executor be idle. */
        crew_review_if_watched(executor);
        return false;
    }
    if (crew_is_request(claim.internal)) {
        crew_runner_set_free(runner, true); /* the lane wakes another, when the transit has ended */
    } else {
        for (crew_runner *each = runner; each && each->is_free; each = each->outer)
            crew_runner_set_free(each, false);
        crew_runner_wake_another(runner);
    }
    if (claim.internal)
        run_and_time(runner, claim.internal, NULL);
    else
        run_slot(runner, claim.slot);
    return true;
}

CREW_IN_LINE bool may_stay_with_batch(const crew_runner *runner)
{
    return runner->source && runner->post.traits.urgency >= runner->least_urgency;
}

CREW_IN_LINE void count_towards_turn(crew_runner *runner)
{
    runner->tasks_in_window++;
    uint32_t tick = crew_os_tick();
    runner->has_ended_turn = tick != runner->tick || --runner->tasks_left_in_turn == 0;
    if (crew_unlikely(runner->has_ended_turn) && !crew_runner_is_forked(runner))
        crew_end_turn(runner, tick);
}

CREW_IN_LINE bool run_next_task(crew_runner *runner)
{
    if (crew_unlikely(crew_runner_is_forked(runner)))
        return false;
    /* A pthread_cancel that the last task has left pending ends the thread here, between tasks. */
    if (runner->run.absorbs_cancel)
        crew_os_test_cancel();
    crew_slot slot;
    if (crew_likely(may_stay_with_batch(runner) && count_and_pop(runner, &slot)))
        run_slot(runner, slot);
    else if (!search_and_run(runner))
        return false;
    count_towards_turn(runner);
    return true;
}

bool crew_runner_step(crew_runner *runner)
{
    return run_next_task(runner);
}

void crew_runner_drain(crew_runner *runner)
{
    runner->tick = crew_os_tick();
    while (run_next_task(runner)) {
    }
}

void crew_runner_rest(crew_runner *runner)
{
    crew_leave_batch(runner);
    if (runner->batch)
        crew_slab_free(runner->batch, runner->batch->origin);
    runner->batch = NULL;
    runner->batch_size = 1;
    runner->tasks_in_window = 0;
    runner->window_start = 0;
    runner->tasks_left_in_turn = CREW_MOST_TASKS_PER_TURN;
    runner->time_in_turn = 0;
}

static bool is_named_lane(const crew_executor *executor)
{
    return executor->totals && executor->host.parent;
}

void crew_runner_open(crew_runner *runner, crew_executor *executor, unsigned index,
                      bool is_searching)
{
    bool is_in_a_task = crew_current_run();
    crew_run_open(&runner->run, CREW_SERVING, &executor->host);
    crew_node_for_post(&runner->post, &executor->host, NULL, NULL, 1);
    runner->index = (crew_runner_index){executor, index};
    runner->executor = executor;
    runner->stripe = &executor->stripes[index];
    runner->outer = crew_innermost_runner();
    runner->is_searching = is_searching;
    runner->is_free = runner->is_helping = runner->is_own_turn = runner->has_ended_turn = false;
    runner->is_for_a_wait = runner->outer && runner->outer->is_for_a_wait;
    runner->least_urgency = 0;
    runner->shards = UINT64_MAX;
    runner->tick = crew_os_tick();
    for (unsigned urgency = 0; urgency < CREW_URGENCIES; urgency++)
        runner->rotations[urgency] = (crew_rotation){CREW_MOST_SHARDS - 1, 0};
    runner->next = NULL;
    runner->batch = NULL;
    runner->source = runner->drained = NULL;
    crew_runner_rest(runner);
    crew_activity_init(&runner->own_activity);
    runner->activity = runner->outer ? runner->outer->activity : &runner->own_activity;
    runner->outer_run = crew_load(&runner->activity->run, relaxed);
    if (is_named_lane(executor))
        runner->outer_lane = crew_activity_swap_lane(
            runner->activity,
            (crew_lane_label){executor->name, is_in_a_task ? runner->outer_run : 0});
    crew_own_runner_index = &runner->index;
}

/* It may call the program, and carries on if it is called again after that has ended the thread. */
static void close_runner(crew_runner *runner)
{
    crew_own_runner_index = runner->outer ? &runner->outer->index : NULL;
    if (crew_runner_is_forked(runner)) {
        crew_scope_leave(&runner->run.scope);
        return;
    }
    crew_runner_rest(runner);
    crew_run_close(&runner->run);
    if (is_named_lane(runner->executor))
        crew_activity_swap_lane(runner->activity, runner->outer_lane);
    /* The task that has helped here goes on, and must not be shown as the last one that it ran. */
    if (crew_current_run() && crew_load(&runner->activity->run, relaxed) != runner->outer_run)
        announce_run(runner, crew_node_name(crew_innermost_scope->node));
    count_last_task(runner);
    if (runner->next)
        give_back_next(runner);
}

typedef struct runner_service {
    crew_runner *runner; /* NULL once it is closed */
    crew_run_fn *body, *finally;
    void *arg;
} runner_service;

static void end_service(void *arg)
{
    runner_service *service = arg;
    crew_runner *runner = service->runner;
    if (!runner)
        return;
    close_runner(runner);
    service->runner = NULL;
    if (!crew_runner_is_forked(runner))
        service->finally(service->arg);
}

static void serve_and_end(void *arg)
{
    runner_service *service = arg;
    service->body(service->arg);
    end_service(service);
}

void crew_runner_serve(crew_runner *runner, crew_run_fn *body, crew_run_fn *finally, void *arg)
{
    crew_os_guard(serve_and_end, end_service, &(runner_service){runner, body, finally, arg});
}
