/* Another thread reaches a run only under the lock of its node or of its host's blocked runs, and
 * the run passes through those locks before it ends. To call the run's wake function it needs
 * longer, so it sets CREW_SIGNAL_WAKING, which the run waits out. */
#include "task/stop.h"

#include "meter/activity.h"
#include "task/parking.h"
#include "task/pending.h"

static void order_after_request(const crew_run *run)
{
    crew_happens_after(&run->signal);
    crew_happens_after(&(run->origin ? run->origin : run)->signal);
    crew_happens_after(&run->scope.host->stopping);
}

/* Returns true if the caller must call_wake_function. */
static bool signal_stop(crew_run *run)
{
    uint32_t old = crew_load(&run->signal, relaxed);
    uint32_t new;
    crew_happens_before(&run->signal);
    do {
        new = old | CREW_SIGNAL_STOP;
        if (old & CREW_SIGNAL_HAS_WAKE)
            new ^= CREW_SIGNAL_HAS_WAKE | CREW_SIGNAL_WAKING;
    } while (!crew_compare_swap(&run->signal, &old, new, acq_rel)); /* pairs with crew_on_cancel */
    if (old & CREW_SIGNAL_PARKED)
        crew_os_unpark_all(&run->signal);
    return old & CREW_SIGNAL_HAS_WAKE;
}

static void enter_wake_function(void *arg)
{
    crew_run *run = arg;
    crew_innermost_scope->node = run->scope.node; /* which cannot end until this returns */
    crew_innermost_scope->woken_run = run;
    crew_happens_after(&run->wake);
    order_after_request(run);
    run->wake(run->wake_arg);
}

static void leave_wake_function(void *arg)
{
    crew_word *signal = &((crew_run *)arg)->signal;
    crew_happens_before(signal);
    /* Pairs with clear_wake_function. */
    if (crew_fetch_and(signal, ~(uint32_t)CREW_SIGNAL_WAKING, release) & CREW_SIGNAL_PARKED)
        crew_os_unpark_all(signal);
}

static void call_wake_function(crew_run *run)
{
    crew_call_out(run->scope.host, enter_wake_function, leave_wake_function, run);
}

/* Returns true if the caller must unpark the run's signal. */
static bool signal_quietly(crew_run *run)
{
    crew_happens_before(&run->signal);
    uint32_t old = crew_fetch_or(&run->signal, CREW_SIGNAL_ASKED, acq_rel);
    return !(old & (CREW_SIGNAL_HAS_WAKE | CREW_SIGNAL_HAS_PIECES)) &&
           (crew_fetch_or(&run->signal, CREW_SIGNAL_STOP, release) & CREW_SIGNAL_PARKED);
}

/* What asking runs to stop leaves to do after unlocking. */
typedef struct stop_calls {
    bool is_quiet;
    crew_run *to_wake;
    crew_stop_hook *hooks;
} stop_calls;

static void ask_to_stop(crew_run *run, stop_calls *calls)
{
    if (calls->is_quiet) {
        if (signal_quietly(run))
            crew_os_unpark_all(&run->signal);
    } else if (signal_stop(run)) {
        run->next_to_wake = calls->to_wake;
        calls->to_wake = run;
    }
    crew_chain_stop_hooks(&calls->hooks, crew_take_stop_hooks(run));
}

static void ask_with_its_pieces(crew_node *node, stop_calls *calls)
{
    crew_run *run = (crew_run *)node->scope;
    ask_to_stop(run, calls);
    if (!(crew_load(&run->signal, relaxed) & CREW_SIGNAL_HAS_PIECES))
        return;
    crew_spin_lock(&node->host->blocked_runs_lock);
    crew_for_each_link (link, &node->host->blocked_runs) {
        crew_run *blocked = crew_container_of(link, crew_run, among_blocked);
        if (blocked->origin == run)
            ask_to_stop(blocked, calls);
    }
    crew_spin_unlock(&node->host->blocked_runs_lock);
}

/* Also the rescue if a wake function ends the thread, since each run waits for its own. */
static void call_wake_functions(void *arg)
{
    stop_calls *calls = arg;
    while (calls->to_wake) {
        crew_run *run = calls->to_wake;
        calls->to_wake = run->next_to_wake;
        call_wake_function(run);
    }
}

static void add_the_runs_hooks(void *calls, crew_stop_hook **hooks)
{
    *hooks = ((stop_calls *)calls)->hooks;
}

static void leave_the_runs_to_end(void *calls)
{
    (void)calls;
}

static void make_stop_calls(stop_calls *calls)
{
    static const crew_stop_ops ops = {add_the_runs_hooks, call_wake_functions,
                                      .end = leave_the_runs_to_end};
    if (calls->hooks)
        crew_call_stop_hooks(&(crew_stop_hook){NULL, &ops, calls});
    else if (calls->to_wake)
        crew_os_guard(call_wake_functions, call_wake_functions, calls);
}

void crew_stop_run_and_unlock(crew_node *node)
{
    stop_calls calls = {0};
    ask_with_its_pieces(node, &calls);
    crew_node_unlock(node);
    make_stop_calls(&calls);
}

crew_stop_hook *crew_stop_run_quietly(crew_node *node)
{
    stop_calls calls = {.is_quiet = true};
    ask_with_its_pieces(node, &calls);
    return calls.hooks;
}

void crew_mark_stopping(crew_host *host, crew_stop_hook **hooks)
{
    crew_happens_before(&host->stopping);
    crew_store(&host->stopping, true, relaxed); /* a run that listens takes the lock below */
    crew_link left;
    crew_list_init(&left);
    crew_spin_lock(&host->blocked_runs_lock);
    crew_list_splice(&left, &host->blocked_runs);
    while (!crew_list_is_empty(&left)) {
        crew_run *run = crew_container_of(left.next, crew_run, among_blocked);
        crew_list_move_to_end(&host->blocked_runs, &run->among_blocked);
        crew_word *parked = signal_quietly(run) ? &run->signal : NULL;
        crew_stop_hook *taken = crew_take_stop_hooks(run);
        crew_spin_unlock(&host->blocked_runs_lock);
        if (parked)
            crew_os_unpark_all(parked);
        crew_chain_stop_hooks(hooks, taken);
        crew_spin_lock(&host->blocked_runs_lock);
    }
    crew_spin_unlock(&host->blocked_runs_lock);
}

void crew_stop_all_runs(crew_host *host)
{
    crew_assert(crew_load(&host->stopping, relaxed));
    crew_spin_lock(&host->blocked_runs_lock);
    while (!crew_list_is_empty(&host->blocked_runs)) {
        crew_run *run = crew_container_of(host->blocked_runs.next, crew_run, among_blocked);
        crew_list_remove(&run->among_blocked);
        stop_calls calls = {0};
        ask_to_stop(run, &calls);
        crew_spin_unlock(&host->blocked_runs_lock);
        make_stop_calls(&calls);
        crew_spin_lock(&host->blocked_runs_lock);
    }
    crew_spin_unlock(&host->blocked_runs_lock);
}

static bool is_marked(const crew_run *run)
{
    const crew_activity *activity = (run->origin ? run->origin : run)->scope.activity;
    return activity && crew_activity_is_marked(activity);
}

void crew_stop_marked_runs(crew_host *host)
{
    stop_calls calls = {0};
    crew_spin_lock(&host->blocked_runs_lock);
    crew_for_each_link (link, &host->blocked_runs) {
        crew_run *blocked = crew_container_of(link, crew_run, among_blocked);
        if (is_marked(blocked))
            ask_to_stop(blocked, &calls);
    }
    crew_spin_unlock(&host->blocked_runs_lock);
    make_stop_calls(&calls);
}

static bool is_past_limit(const crew_run *run)
{
    return run->limit_at != 0 && crew_host_now(run->scope.host) >= run->limit_at;
}

bool crew_run_is_asked_to_stop(const crew_run *run)
{
    if (run->origin)
        run = run->origin;
    uint32_t signal = crew_load(&run->signal, acquire); /* pairs with signal_stop */
    bool is_asked = (signal & (CREW_SIGNAL_STOP | CREW_SIGNAL_ASKED)) ||
                    crew_load(&run->scope.host->stopping, relaxed) || is_marked(run) ||
                    is_past_limit(run);
    if (is_asked)
        order_after_request(run);
    return is_asked;
}

void crew_run_note_interruption(crew_run *run)
{
    run->learned = true;
    order_after_request(run);
}

/* A run that does not block reads the clock for itself, and so needs no timer. */
static void arm_time_limit(const crew_run *task)
{
    crew_node *node = task->scope.node;
    if (task->limit_at == 0 || crew_node_is_forked(node))
        return;
    crew_node_lock(node);
    if (!crew_node_has(node, CREW_NODE_ARMED))
        crew_node_arm(node, task->limit_at);
    crew_node_unlock(node);
}

void crew_run_listen_for_stop(crew_run *run)
{
    if (run->may_block)
        return;
    crew_host *host = run->scope.host;
    run->touched = run->may_block = true;
    crew_spin_lock(&host->blocked_runs_lock);
    crew_list_append(&host->blocked_runs, &run->among_blocked);
    crew_spin_unlock(&host->blocked_runs_lock);
    /* Either this sees the origin's stop, or whoever sets that sees the bit and then the list. */
    if (run->origin)
        crew_fetch_or(&run->origin->signal, CREW_SIGNAL_HAS_PIECES, acq_rel);
    if (crew_run_is_asked_to_stop(run))
        signal_stop(run);
    else
        arm_time_limit(run->origin ? run->origin : run);
}

static void clear_wake_function(crew_run *run)
{
    if (!run->wake)
        return;
    if (!(crew_fetch_and(&run->signal, ~(uint32_t)CREW_SIGNAL_HAS_WAKE, relaxed) &
          CREW_SIGNAL_HAS_WAKE))
        run->learned = true;
    for (uint32_t seen; (seen = crew_load(&run->signal, acquire)) & CREW_SIGNAL_WAKING;)
        if (crew_compare_swap(&run->signal, &seen, seen | CREW_SIGNAL_PARKED, relaxed))
            run->scope.host->ops->park_for_wake_function(run, seen | CREW_SIGNAL_PARKED);
    crew_happens_after(&run->signal);
    run->wake = NULL;
}

void crew_run_stop_listening(crew_run *run)
{
    if (crew_unlikely(run->declared_blocks > 0))
        crew_run_end_blocking(run);
    if (!run->may_block)
        return;
    crew_host *host = run->scope.host;
    clear_wake_function(run);
    crew_spin_lock(&host->blocked_runs_lock);
    crew_list_remove(&run->among_blocked);
    crew_spin_unlock(&host->blocked_runs_lock);
    run->may_block = false;
    stop_calls calls = {.hooks = crew_take_stop_hooks(run)};
    if (crew_run_is_asked_to_stop(run))
        make_stop_calls(&calls);
    else
        crew_drop_stop_hooks(calls.hooks);
}

void crew_pass_on_stop(crew_run *run, crew_stop_hook *hook)
{
    crew_run_listen_for_stop(run);
    crew_add_stop_hook(run, hook);
    if (crew_run_is_asked_to_stop(run))
        make_stop_calls(&(stop_calls){.hooks = crew_take_stop_hooks(run)});
}

void crew_on_cancel(crew_run_fn *wake, void *arg)
{
    crew_run *run = crew_current_run();
    if (!run)
        return;
    clear_wake_function(run);
    if (!wake)
        return;
    crew_run_listen_for_stop(run);
    run->wake = wake;
    run->wake_arg = arg;
    crew_happens_before(&run->wake);
    if ((crew_fetch_or(&run->signal, CREW_SIGNAL_HAS_WAKE, release) & CREW_SIGNAL_STOP) &&
        signal_stop(run)) {
        run->next_to_wake = NULL;
        call_wake_function(run);
    }
}

bool crew_cancelled(void)
{
    crew_run *run = crew_current_run();
    if (!run || !crew_run_is_asked_to_stop(run))
        return false;
    run->touched = run->learned = true;
    /* The answer must stay true, but the worker's mark is lost if the task helps in a lane. */
    crew_fetch_or(&run->signal, CREW_SIGNAL_STOP, relaxed);
    return true;
}
