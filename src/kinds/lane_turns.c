#include "kinds/lane_turns.h"

#include "executor/admission.h"
#include "executor/finally.h"
#include "executor/review.h"
#include "executor/sampling.h"
#include "kinds/lane_rate.h"
#include "kinds/lane_share.h"
#include "task/run.h"

static bool can_start_a_task(const crew_lane *lane)
{
    return crew_turns_allow_another(&lane->turns) &&
           !(crew_flags(&lane->turns.executor) & (CREW_HOLDS_TASKS | CREW_THROTTLED));
}

/* -1 if the lane has no use for a turn. A loop has no second thread to give it. */
static int urgency_to_request(crew_lane *lane)
{
    bool has_the_only_thread =
        lane->turns.running > 0 && crew_head_of(&lane->turns.executor)->kind->waits_to_be_driven;
    return can_start_a_task(lane) && !has_the_only_thread ? crew_top_urgency(&lane->turns.executor)
                                                          : -1;
}

/* A surplus worker stays for a lane's abandoned batch only if it could take a turn there, or
 * could after a resume, with a turn still running that may be blocked on that batch. */
static void show_batches_to_parent(crew_lane *lane, bool wants_turn)
{
    crew_executor *executor = &lane->turns.executor;
    bool shows = wants_turn && crew_load(&executor->abandoned_batches, relaxed) > 0;
    if (shows != lane->shows_batches)
        crew_fetch_add(&crew_parent_of(executor)->abandoned_batches, shows ? 1 : SIZE_MAX, relaxed);
    lane->shows_batches = shows;
}

/* Tasks that wait for tokens end as timers do when there is no thread to tell the time. */
static void do_without_timer_thread(crew_executor *executor)
{
    if (crew_timers_start(crew_timers_of(&executor->host)) == CREW_OK)
        crew_update_request(executor);
    else
        crew_give_up_for_lack_of_threads(executor);
}

static bool is_request_outdated(crew_lane *lane, bool forbids_turn)
{
    return lane->turns.is_requested &&
           (forbids_turn || urgency_to_request(lane) != lane->requested_urgency);
}

/* For a request that a runner has just claimed, and so cannot move: its transit keeps this mark
 * too. Needs the mutex. Returns whether the parent must be woken. */
static bool mark_place_of_next_request(crew_lane *lane)
{
    int urgency = urgency_to_request(lane);
    if (urgency < 0)
        return false;
    crew_executor *parent = crew_parent_of(&lane->turns.executor);
    crew_shard *shard = crew_linked_shard(parent, (unsigned)urgency);
    crew_spin_lock(&shard->lock);
    bool must_wake = crew_note_push(parent, shard);
    crew_spin_unlock(&shard->lock);
    return must_wake;
}

/* Needs the mutex. Returns whether the parent must be woken. A parent that refuses the request is
 * being halted, and so will the lane be. */
static bool request_if_needed(crew_lane *lane, bool forbids_turn)
{
    crew_executor *executor = &lane->turns.executor;
    bool may_request = !forbids_turn && crew_load(&executor->idle_state, seq_cst) == 0;
    int urgency = may_request ? urgency_to_request(lane) : -1;
    if (urgency < 0) {
        if (executor->life.has_no_runner)
            crew_forgive_small_debt(lane);
        return false;
    }
    crew_stamp_request(lane);
    bool must_wake;
    if (crew_push_internal_task(crew_parent_of(executor), &lane->turns.request, (unsigned)urgency,
                                &must_wake) == CREW_OK) {
        lane->requested_urgency = (int8_t)urgency;
        crew_turns_note_request(&lane->turns);
    }
    return must_wake;
}

/* What is left to do once the mutex is unlocked. */
typedef struct request_change {
    crew_executor *lane;
    unsigned steps;
} request_change;

enum {
    SETTLE_REQUEST = 1 << 0,
    RELEASE_REQUEST = 1 << 1,
    WAKE_PARENT = 1 << 2,
    UPDATE_PARENT = 1 << 3,
    FINISH_THROTTLE = 1 << 4,
    FIND_TIMER_THREAD = 1 << 5,
    TELL_HEAD = 1 << 6
};

static bool take_step(request_change *change, unsigned step)
{
    bool is_due = change->steps & step;
    change->steps &= ~step;
    return is_due;
}

/* A step may call the program, so this is also the rescue if that ends the thread. */
static void follow_up_request(void *arg)
{
    request_change *change = arg;
    crew_executor *lane = change->lane;
    crew_executor *parent = crew_parent_of(lane);
    if (take_step(change, SETTLE_REQUEST))
        crew_count_events(&parent->host, crew_events_after(&crew_lane_of(lane)->turns.request));
    if (take_step(change, RELEASE_REQUEST))
        crew_release(lane);
    if (take_step(change, WAKE_PARENT))
        crew_wake_and_release(parent);
    if (take_step(change, UPDATE_PARENT))
        crew_update_request(parent);
    if (take_step(change, FINISH_THROTTLE))
        crew_finish_throttle(lane);
    if (take_step(change, FIND_TIMER_THREAD))
        do_without_timer_thread(lane);
    if (take_step(change, TELL_HEAD))
        crew_recheck_family(lane);
}

/* If the caller has a transit under way, this ends it. */
static void update_request(crew_executor *executor, bool is_in_transit)
{
    crew_lane *lane = crew_lane_of(executor);
    crew_executor *parent = crew_executor_of(executor->host.parent);
    crew_mutex_lock(&executor->mutex);
    crew_throttle_change throttle =
        lane->bucket ? crew_update_throttle(lane) : (crew_throttle_change){0};
    bool is_outdated = is_request_outdated(lane, throttle.forbids_turn);
    if (is_outdated && !is_in_transit)
        crew_begin_transit(parent);
    bool is_withdrawn = is_outdated && crew_withdraw_internal_task(&lane->turns.request);
    if (is_withdrawn)
        crew_turns_drop_request(&lane->turns);
    bool must_wake = is_outdated && !is_withdrawn ? mark_place_of_next_request(lane)
                                                  : request_if_needed(lane, throttle.forbids_turn);
    if (is_outdated || is_in_transit)
        crew_end_transit(parent);
    bool has_room_beside_a_turn = lane->turns.running > 0 && crew_turns_allow_another(&lane->turns);
    show_batches_to_parent(lane, lane->turns.is_requested || has_room_beside_a_turn);
    bool tells_helpers = lane->has_turned_away && can_start_a_task(lane);
    lane->has_turned_away &= !tells_helpers;
    bool was_held_back = lane->is_held_back;
    lane->is_held_back = crew_flags(executor) & (CREW_PAUSED | CREW_THROTTLED);
    bool tells_head = lane->is_held_back && !was_held_back;
    crew_mutex_unlock(&executor->mutex);

    if (tells_helpers) {
        crew_retry_helping();
        crew_wake_blocked(CREW_TURNED_AWAY);
    }
    unsigned steps = (is_withdrawn ? SETTLE_REQUEST | RELEASE_REQUEST : 0) |
                     (must_wake                             ? WAKE_PARENT
                      : is_withdrawn && parent->host.parent ? UPDATE_PARENT
                                                            : 0) |
                     (throttle.has_ended ? FINISH_THROTTLE : 0) |
                     (throttle.has_failed ? FIND_TIMER_THREAD : 0) | (tells_head ? TELL_HEAD : 0);
    if (steps)
        crew_os_guard(follow_up_request, follow_up_request, &(request_change){executor, steps});
}

void crew_update_request(crew_executor *executor)
{
    update_request(executor, false);
}

/* What the tasks of a turn have in common. */
typedef struct lane_turn {
    crew_turn turn;
    struct lane_help *help; /* NULL if the turn answers the request */
    crew_charge charge;
    bool holds_tokens;         /* for the task that it is about to start */
    crew_duration until_token; /* if that is why it has stopped, else 0 */
} lane_turn;

static void take_lane_turn_and_unlock(lane_turn *self, crew_lane *lane, crew_run_fn *run_tasks,
                                      struct lane_help *help)
{
    self->turn.turns = &lane->turns;
    self->turn.run_tasks = run_tasks;
    self->turn.is_helping = help;
    self->help = help;
    self->holds_tokens = false;
    self->until_token = 0;
    crew_take_turn_and_unlock(&self->turn);
}

static void return_unused_tokens(lane_turn *self)
{
    if (self->holds_tokens)
        crew_return_tokens(self->turn.runner.executor);
    self->holds_tokens = false;
}

static bool hold_tokens(lane_turn *self)
{
    if (!self->holds_tokens)
        self->until_token = crew_take_tokens(self->turn.runner.executor);
    return self->holds_tokens = self->until_token == 0;
}

/* It takes the tokens first, as a claimed task must start. Returns false if it ran none. */
static bool step_within_rate(lane_turn *self)
{
    crew_runner *runner = &self->turn.runner;
    if (crew_likely(!self->holds_tokens && !crew_is_rated(&runner->executor->host)))
        return crew_runner_step(runner);
    if (crew_runner_is_forked(runner) || !hold_tokens(self))
        return false;
    bool has_run = crew_runner_step(runner);
    self->holds_tokens &= !has_run || runner->run.uncounted == CREW_COUNT_PURGE;
    return_unused_tokens(self);
    return has_run;
}

/* ---- A turn that was requested ---- */

/* The runners that this turn is nested in, up to the one that is the thread's own or is helping.
 * Those outside a helper do not count, since they are suspended in the task that waits. */
#define for_each_ancestor_runner(ancestor, runner)                                                 \
    for (const crew_runner *(ancestor) = (runner)->outer; (ancestor);                              \
         (ancestor) = (ancestor)->is_helping || !(ancestor)->executor->host.parent                 \
                          ? NULL                                                                   \
                          : (ancestor)->outer)

/* Returns false if the turn must end. Otherwise it keeps the runner from the lane's tasks that some
 * ancestor's waiting task comes before. */
static bool defer_to_ancestors(crew_runner *runner, bool has_run_a_task)
{
    runner->least_urgency = 0;
    for_each_ancestor_runner (ancestor, runner) {
        const crew_executor *executor = ancestor->executor;
        if ((crew_flags(executor) & (CREW_HOLDS_TASKS | (has_run_a_task ? CREW_SURPLUS : 0))) ||
            (runner->has_ended_turn && crew_sees_work(executor)))
            return false;
        uint64_t marked = crew_marked_shards(executor);
        while (marked & crew_shards_above(runner->least_urgency))
            runner->least_urgency++;
    }
    return true;
}

/* An inner lane's request may stand for many tasks. */
static bool has_work_for_another_turn(crew_executor *lane)
{
    return crew_load(&lane->idle_state, seq_cst) == 0 &&
           (crew_count_slots(lane) > 1 || (crew_marked_shards(lane) & CREW_LINKED_SHARDS));
}

/* Ends the transit of the request that the turn answers, with the next one queued. The turn takes
 * its first tokens before that, so that the lane does not ask for a turn on the strength of them.
 */
static void hand_on_request(lane_turn *self)
{
    crew_runner *runner = &self->turn.runner;
    crew_executor *lane = runner->executor;
    if (runner->outer->executor->host.parent) /* each task of this turn takes its own */
        return_unused_tokens(crew_container_of(runner->outer, lane_turn, turn.runner));
    if (crew_is_rated(&lane->host))
        hold_tokens(self);
    if (has_work_for_another_turn(lane))
        update_request(lane, true);
    else
        crew_end_transit(runner->outer->executor);
    crew_runner_wake_another(runner->outer);
}

/* A turn goes on for as long as nothing else waits for the thread. A loop's thread has events of
 * its own that cannot be seen from here, so it runs only as many tasks as are waiting now. */
static void run_requested_turn(void *arg)
{
    lane_turn *self = arg;
    crew_runner *runner = &self->turn.runner;
    hand_on_request(self);
    bool is_on_a_loop = crew_head_of(runner->executor)->kind->waits_to_be_driven;
    size_t most = is_on_a_loop ? crew_count_slots(runner->executor) : SIZE_MAX;
    bool has_run_a_task = false;
    for (size_t done = 0; done < most && defer_to_ancestors(runner, has_run_a_task); done++) {
        if (runner->has_ended_turn)
            self->charge.since = crew_timers_now(crew_timers_of(&runner->executor->host));
        if (!step_within_rate(self))
            break;
        has_run_a_task |= runner->run.uncounted != CREW_COUNT_PURGE; /* a stale slot is no turn */
    }
    return_unused_tokens(self);
    if (runner->batch_size == 1 || !crew_sees_work(runner->executor))
        crew_set_sample_rate(runner->executor, 1); /* its next tasks may be slow */
    crew_close_charge(crew_lane_of(runner->executor), &self->charge);
    if (runner->has_ended_turn) /* the time was also that of the lanes around it */
        runner->outer->tasks_left_in_turn = 1;
}

static void decline_turn(crew_executor *lane)
{
    crew_runner_wake_another(crew_innermost_runner());
    crew_update_request(lane);
}

void crew_answer_request(crew_internal_task *request, crew_status status)
{
    crew_lane *lane = crew_container_of(request, crew_lane, turns.request);
    crew_executor *executor = &lane->turns.executor;
    crew_mutex_lock(&executor->mutex);
    show_batches_to_parent(lane, false);
    if (status == CREW_OK && crew_turns_allow_another(&lane->turns)) {
        lane->has_asked_again = false;
        lane_turn self;
        self.charge = crew_open_charge(lane);
        take_lane_turn_and_unlock(&self, lane, run_requested_turn, NULL);
        return;
    }
    crew_turns_drop_request(&lane->turns);
    crew_end_transit(crew_executor_of(executor->host.parent));
    /* Tasks may have been accepted on the strength of the request since the parent last tried to
     * start a thread, so it gets one more try. */
    bool asks_again =
        status == CREW_NO_THREAD && !lane->has_asked_again && urgency_to_request(lane) >= 0;
    lane->has_asked_again = asks_again;
    crew_mutex_unlock(&executor->mutex);
    if (status == CREW_NO_THREAD && !asks_again && !(crew_flags(executor) & CREW_PAUSED))
        crew_call_and_release(crew_give_up_for_lack_of_threads, executor);
    else
        crew_call_and_release(status == CREW_OK ? decline_turn : crew_update_request, executor);
}

/* ---- A turn that a waiter takes ---- */

typedef struct lane_help {
    crew_executor *lane;
    crew_node *awaited; /* NULL if the wait is for the whole lane */
    crew_wait *wait;
    bool keeps_order; /* its limit is 1, which promises order */
    bool has_helped;
    unsigned turn_depth; /* that of its first turn's scope, or 0 until then */
} lane_help;

static void run_helping_turn(void *arg);

/* For a thread that serves the lane. It leaves the tasks ahead, which might wait for its own. */
static void run_only_the_awaited(void *arg)
{
    lane_help *help = arg;
    crew_duration until_token = crew_take_tokens(help->lane);
    help->has_helped = until_token == 0;
    if (!help->has_helped) {
        crew_wait_retry_after(help->wait, until_token);
        return;
    }
    crew_node_lock(help->awaited);
    if (crew_node_phase(help->awaited) == CREW_QUEUED) {
        crew_run_here(help->awaited);
    } else {
        crew_node_unlock(help->awaited);
        crew_return_tokens(help->lane);
    }
}

bool crew_lane_admits_helper(crew_executor *executor, bool needs_work)
{
    crew_lane *lane = crew_lane_of(executor);
    bool admits = can_start_a_task(lane) && (!needs_work || crew_top_urgency(executor) >= 0);
    lane->has_turned_away |= !admits;
    return admits;
}

static bool is_held_by_pause(const lane_help *help)
{
    return help->wait->heeds_pause && (crew_flags(crew_head_of(help->lane)) & CREW_HOLDS_TASKS);
}

/* Takes a turn in the outermost lane that lies between this thread and the one to help. */
static void enter_next_lane(void *arg)
{
    lane_help *help = arg;
    crew_executor *executor = help->lane;
    while (!crew_serves(executor->host.parent))
        executor = crew_parent_of(executor);
    crew_lane *lane = crew_lane_of(executor);
    crew_mutex_lock(&executor->mutex);
    if (is_held_by_pause(help) || !crew_lane_admits_helper(executor, executor == help->lane)) {
        crew_mutex_unlock(&executor->mutex);
        return;
    }
    help->keeps_order = lane->turns.limit == 1;
    lane_turn self;
    take_lane_turn_and_unlock(&self, lane, run_helping_turn, help);
}

/* The lane's order does not put its inner lanes ahead of the task, and what runs there might wait
 * for the waiter. Their shards come last, as the task is in one of those if it found no memory. */
static bool step_towards_awaited(lane_turn *self)
{
    crew_runner *runner = &self->turn.runner;
    runner->shards = ~(uint64_t)CREW_LINKED_SHARDS;
    if (step_within_rate(self))
        return true;
    runner->shards = UINT64_MAX;
    return self->until_token == 0 && crew_node_phase(self->help->awaited) == CREW_QUEUED &&
           step_within_rate(self);
}

static void run_helping_turn(void *arg)
{
    lane_turn *self = arg;
    lane_help *help = self->help;
    crew_scope *scope = &self->turn.runner.run.scope;
    if (help->turn_depth == 0)
        help->turn_depth = scope->depth;
    if (self->turn.runner.executor != help->lane) {
        enter_next_lane(help);
    } else if (help->awaited && !help->keeps_order) {
        run_only_the_awaited(help);
    } else {
        scope->awaited = help->awaited;
        scope->turn_depth = help->turn_depth;
        while (!is_held_by_pause(help) &&
               (help->awaited
                    ? crew_node_phase(help->awaited) == CREW_QUEUED && step_towards_awaited(self)
                    : step_within_rate(self))) {
        }
        help->has_helped = self->until_token == 0;
        if (!help->has_helped)
            crew_wait_retry_after(help->wait, self->until_token);
    }
}

static void release_helped_lane(void *help)
{
    crew_release(((lane_help *)help)->lane);
}

bool crew_take_turn_for_node(crew_node *node, crew_wait *wait)
{
    lane_help help = {crew_executor_of(node->host), node, .wait = wait};
    crew_retain(help.lane);
    crew_node_unlock(node);
    crew_try_finally(crew_serves(&help.lane->host) ? run_only_the_awaited : enter_next_lane,
                     release_helped_lane, &help);
    return help.has_helped;
}

bool crew_take_whole_turn(crew_executor *executor, crew_wait *wait)
{
    lane_help help = {executor, .wait = wait};
    crew_wait_call_with_stack(wait, executor->host.family, enter_next_lane, &help);
    return help.has_helped;
}

/* Nobody else will drain a loop while its own thread is here, destroying one of its lanes. */
bool crew_assist_lane(crew_executor *executor, crew_wait *wait)
{
    lane_help help = {executor, .wait = wait};
    crew_executor *head = crew_head_of(executor);
    if (crew_may_help(executor->host.parent)) {
        help.has_helped = crew_take_whole_turn(executor, wait);
    } else if (head->kind->run_if_driver && (crew_flags(executor) & CREW_DESTROYING)) {
        head->kind->run_if_driver(head, enter_next_lane, &help);
        if (!help.has_helped && !crew_is_idle(executor)) /* it waits for a retry or a token */
            help.has_helped = head->kind->skip_time(head);
    } else {
        return false;
    }
    return help.has_helped || crew_wait_hold(wait);
}
