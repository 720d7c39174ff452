#include "pool/controller.h"

/* Between observations, each of which costs tens of microseconds. See choose_interval. */
#define HURRIED_INTERVAL (100 * CREW_MICROSECOND)
#define USUAL_INTERVAL CREW_MILLISECOND
#define RELAXED_INTERVAL (2 * CREW_MILLISECOND)
#define FUTILE_INTERVAL (10 * CREW_MILLISECOND)

/* With n waiters, a stall of n squared times this adds a thread. That comes to 40 threads in half a
 * second, 50 in one, and 115 in ten. */
#define STALL_UNIT (20 * CREW_MICROSECOND)

#define CHURN_MEMORY (64 * CREW_MILLISECOND)
#define SHORTEST_PERIOD (2 * CREW_MILLISECOND)

enum { LEAST_WAITERS_REPLACED = 4, MOST_PERIODS_BETWEEN_TRIALS = 8, CHURN_UNIT = 256 };

static unsigned allowance_of(const crew_controller *controller)
{
    return LEAST_WAITERS_REPLACED + controller->allowance;
}

static void set_allowance(crew_controller *controller, unsigned allowance)
{
    controller->allowance = crew_max(allowance, LEAST_WAITERS_REPLACED) - LEAST_WAITERS_REPLACED;
}

static unsigned waiters_in(const crew_observation *sight)
{
    return sight->declared.waiting + sight->seen.waiting;
}

static bool is_held_back(const crew_controller *controller, const crew_observation *sight)
{
    return sight->has_backlog && waiters_in(sight) > allowance_of(controller);
}

/* ---- Stalls ---- */

/* Silent workers may well be computing, so a stall adds far fewer threads for them. */
static void break_stall(crew_controller *controller, const crew_observation *sight)
{
    controller->presumed = crew_min(controller->presumed, sight->silent);
    crew_duration stalled = sight->now - controller->last_progress;
    unsigned waiters = waiters_in(sight);
    if (is_held_back(controller, sight) && stalled >= STALL_UNIT * waiters * waiters) {
        unsigned for_one_more = waiters + 1 - crew_min(waiters, sight->parallelism);
        set_allowance(controller, crew_max(allowance_of(controller) + 1, for_one_more));
    } else if (sight->silent > controller->presumed &&
               stalled >= CREW_SILENCE * (controller->presumed + 1)) {
        controller->presumed++;
    } else {
        return;
    }
    controller->last_progress = sight->now;
}

/* ---- Trials ---- */

/* What it scales is the number of threads, of which `parallelism` need no allowance. */
static void scale_allowance(crew_controller *controller, unsigned parallelism, unsigned quarters)
{
    unsigned threads = (controller->climb.allowance_before + parallelism) * quarters / 4;
    set_allowance(controller, crew_max(threads, parallelism) - parallelism);
}

static void begin_trial(crew_controller *controller, unsigned parallelism, crew_trial trial)
{
    crew_climb *climb = &controller->climb;
    climb->trial = trial;
    climb->allowance_before = allowance_of(controller);
    scale_allowance(controller, parallelism, trial == CREW_TRYING_MORE ? 8 : 2);
}

/* The first verdicts may be flukes, so the next trials come sooner. */
static void end_trials(crew_controller *controller, unsigned parallelism, unsigned quarters)
{
    crew_climb *climb = &controller->climb;
    scale_allowance(controller, parallelism, quarters);
    climb->last_trial = climb->trial;
    climb->trial = CREW_NO_TRIAL;
    climb->periods_to_hold = climb->verdicts / 2;
    climb->verdicts = crew_min(climb->verdicts + 1, 2 * MOST_PERIODS_BETWEEN_TRIALS);
    climb->best_rate = 0;
}

/* Noise only ever slows a period, so more threads must beat the best one, and by a quarter. If most
 * of them have only waited, as behind an unfair lock, it is the tasks that have become quicker.
 * Likewise if the rate has risen by far more than the threads, as when a stall has ended. */
static bool is_a_gain(const crew_climb *climb, const crew_observation *sight, uint64_t rate)
{
    return rate > climb->best_rate + climb->best_rate / 4 && rate / 8 <= climb->best_rate &&
           sight->unmoved <= waiters_in(sight) / 2;
}

/* If twice the threads have brought no gain, a quarter more is all that could be of use. */
static void judge_period(crew_controller *controller, const crew_observation *sight, uint64_t rate)
{
    unsigned parallelism = sight->parallelism;
    crew_climb *climb = &controller->climb;
    bool has_gained = is_a_gain(climb, sight, rate);
    bool has_lost = rate < climb->last_rate - climb->last_rate / 8;
    bool was_near_least = climb->allowance_before <= 2 * LEAST_WAITERS_REPLACED + parallelism;
    climb->last_rate = rate;
    climb->best_rate = crew_max(climb->best_rate, rate);
    if (climb->trial == CREW_TRYING_MORE && !has_gained)
        end_trials(controller, parallelism, 5);
    else if (climb->trial == CREW_TRYING_FEWER && (has_lost || was_near_least))
        end_trials(controller, parallelism, has_lost ? 4 : 2);
    else if (climb->trial != CREW_NO_TRIAL)
        begin_trial(controller, parallelism, climb->trial);
    else if (climb->periods_to_hold > 0)
        climb->periods_to_hold--;
    else
        begin_trial(controller, parallelism,
                    climb->last_trial == CREW_TRYING_MORE ? CREW_TRYING_FEWER : CREW_TRYING_MORE);
}

/* A period lasts for about a run for each waiter. New threads end none at first, so their trial
 * gets longer before it fails. Fewer threads may end none at all, so theirs has a time limit. */
static bool is_period_over(const crew_climb *climb, const crew_observation *sight, uint64_t rate)
{
    if (climb->trial == CREW_TRYING_MORE && !is_a_gain(climb, sight, rate))
        return climb->ended >= 4 * climb->enough;
    return climb->ended >= climb->enough || (climb->trial == CREW_TRYING_FEWER &&
                                             sight->now - climb->start > 2 * climb->last_length);
}

static void measure_throughput(crew_controller *controller, const crew_observation *sight)
{
    crew_climb *climb = &controller->climb;
    if (!climb->is_measuring || !sight->has_backlog) {
        climb->is_measuring = is_held_back(controller, sight);
        climb->start = sight->now;
        climb->ended = 0;
        climb->enough = waiters_in(sight) + 8;
        return;
    }
    climb->ended += sight->ended;
    crew_duration length = sight->now - climb->start;
    if (length < SHORTEST_PERIOD)
        return;
    uint64_t rate = climb->ended * CREW_SECOND / (uint64_t)(length / CREW_MICROSECOND);
    if (!is_period_over(climb, sight, rate))
        return;
    climb->is_measuring = false;
    climb->last_length = length;
    judge_period(controller, sight, rate);
}

/* ---- What has been seen ---- */

static unsigned follow_sample(unsigned estimate, unsigned sample)
{
    return sample == 0 || sample >= estimate ? sample : estimate - (estimate - sample + 7) / 8;
}

/* A worker that blocks leaves its CPU idle until it is noticed, and then until the kernel moves its
 * replacement there. So while that keeps happening, some more are awake for the kernel to switch
 * to. There are fewer than have blocked lately, so a single block brings none. */
static unsigned choose_headroom(crew_controller *controller, const crew_observation *sight)
{
    unsigned blocked = crew_count_blocked(sight);
    crew_duration memory = blocked > 0 ? CHURN_MEMORY : CHURN_MEMORY / 4;
    crew_duration age = crew_min(sight->now - controller->last_look, memory);
    unsigned most = sight->parallelism + 6 + blocked / 2;
    unsigned churn = (unsigned)(controller->churn * (memory - age) / memory);
    bool counts = controller->is_active && !is_held_back(controller, sight);
    unsigned turnover = counts ? sight->turnover : 0;
    controller->churn = crew_min(churn + turnover * CHURN_UNIT, (most + 1) * CHURN_UNIT);
    return controller->churn > 0 ? (controller->churn - 1) / CHURN_UNIT : 0;
}

/* It hurries while CPUs are idle for want of the threads that it is adding. It relaxes if nothing
 * has blocked for a while, or if the headroom would stand in for several that did. */
static crew_duration choose_interval(const crew_controller *controller,
                                     const crew_observation *sight, bool has_raised_limit)
{
    unsigned limit = crew_controller_limit(controller, sight->parallelism, sight->declared);
    unsigned runnable = sight->awake - crew_min(crew_count_blocked(sight), sight->awake);
    if (!sight->has_backlog)
        return USUAL_INTERVAL;
    if (!sight->can_grow)
        return FUTILE_INTERVAL;
    if (runnable < sight->parallelism && (has_raised_limit || limit > sight->awake))
        return HURRIED_INTERVAL;
    bool is_calm = sight->now - controller->last_blocked >= CHURN_MEMORY / 4;
    return is_calm || runnable >= sight->parallelism + 4 ? RELAXED_INTERVAL : USUAL_INTERVAL;
}

/* Nobody will see these blocks end, so they no longer count. A trial that is cut short is undone,
 * or each burst of tasks could double the allowance. But it stands for those that still wait. */
static crew_duration stop_observing(crew_controller *controller, const crew_observation *sight)
{
    crew_climb *climb = &controller->climb;
    unsigned in_use = crew_min(waiters_in(sight), allowance_of(controller));
    if (climb->trial != CREW_NO_TRIAL)
        set_allowance(controller, crew_max(climb->allowance_before, in_use));
    if (climb->trial == CREW_TRYING_MORE && in_use > climb->allowance_before)
        climb->last_trial = CREW_TRYING_MORE;
    climb->trial = CREW_NO_TRIAL;
    climb->is_measuring = false;
    controller->seen = (crew_blocked_counts){0};
    controller->spares = 0;
    controller->is_active = false;
    return CREW_FOREVER;
}

crew_duration crew_controller_observe(crew_controller *controller, const crew_observation *sight)
{
    unsigned limit_before = crew_controller_limit(controller, sight->parallelism, sight->declared);
    if (sight->has_backlog || !controller->is_active)
        controller->last_backlog = sight->now;
    if (sight->ended > 0 || !sight->has_backlog || !controller->is_active)
        controller->last_progress = sight->now;
    if (crew_count_blocked(sight) > 0 || !controller->is_active)
        controller->last_blocked = sight->now;

    break_stall(controller, sight);
    measure_throughput(controller, sight);
    controller->seen.in_io = follow_sample(controller->seen.in_io, sight->seen.in_io);
    controller->seen.waiting = follow_sample(controller->seen.waiting, sight->seen.waiting);
    controller->spares =
        controller->seen.in_io + controller->presumed + choose_headroom(controller, sight);
    controller->last_look = sight->now;
    controller->is_active = true;

    unsigned seen = sight->seen.in_io + sight->seen.waiting;
    if (sight->now - controller->last_backlog >= USUAL_INTERVAL && (seen == 0 || sight->ended == 0))
        return stop_observing(controller, sight);
    unsigned limit = crew_controller_limit(controller, sight->parallelism, sight->declared);
    return choose_interval(controller, sight, limit > limit_before);
}

unsigned crew_controller_limit(const crew_controller *controller, unsigned parallelism,
                               crew_blocked_counts declared)
{
    unsigned waiters = declared.waiting + controller->seen.waiting;
    return parallelism + declared.in_io + controller->spares +
           crew_min(waiters, allowance_of(controller));
}

void crew_controller_forget_beyond(crew_controller *controller, unsigned threads)
{
    set_allowance(controller, crew_min(allowance_of(controller), threads));
}
