#include "timer/ticker.h"

#include "os/spin.h"
#include "task/cache.h"
#include "task/end.h"
#include "timer/timed.h"

#define CONTENTION_PAUSE (5 * CREW_MICROSECOND)
#define LONGEST_LEAD (50 * CREW_MICROSECOND)

/* A callback on the ticker's own thread must not wait for it. */
static CREW_THREAD_LOCAL const crew_ticker *ticker_of_this_thread;

void crew_ticker_init(crew_ticker *ticker, const crew_spawner *spawner)
{
    *ticker = (crew_ticker){.spawner = spawner};
}

/* Threads that take turns one timer at a time pass the wheel from cache to cache. The loser stands
 * back instead, so that each gets a run of them. */
void crew_ticker_lock_contended(crew_ticker *ticker)
{
    if (ticker_of_this_thread != ticker)
        crew_dawdle(CONTENTION_PAUSE);
    crew_spin_lock(&ticker->lock);
}

static void wake_on_unlock(crew_ticker *ticker)
{
    crew_count(&ticker->alarm, 1);
    ticker->sleeps_until = 0;
    ticker->must_wake = true;
}

void crew_ticker_disarm(crew_ticker *ticker, crew_node *node)
{
    if (!crew_node_has(node, CREW_NODE_ARMED))
        return;
    crew_wheel_remove(ticker->wheel, &crew_as_timed(node)->entry);
    crew_node_change(node, CREW_NODE_ARMED, 0);
}

void crew_ticker_arm(crew_ticker *ticker, crew_node *node, crew_duration deadline)
{
    crew_ticker_disarm(ticker, node);
    crew_wheel_entry *entry = &crew_as_timed(node)->entry;
    entry->deadline = deadline;
    crew_wheel_add(ticker->wheel, entry);
    crew_node_change(node, 0, CREW_NODE_ARMED);
    if (deadline < ticker->sleeps_until)
        wake_on_unlock(ticker);
}

/* Takes the ticker locked. Returns the first due node, locked and disarmed, with the ticker
 * unlocked; or NULL, with the ticker still locked. */
static crew_node *take_due_node(crew_ticker *ticker, crew_duration now)
{
    ticker->firing = false;
    for (unsigned round = 0;;) {
        crew_wheel_entry *entry = ticker->wheel ? crew_wheel_first_due(ticker->wheel, now) : NULL;
        if (!entry)
            return NULL;
        crew_node *node = &crew_container_of(entry, crew_timed, entry)->node;
        bool locked = crew_node_try_lock(node);
        if (locked) {
            crew_ticker_disarm(ticker, node);
            ticker->firing = true;
            ticker->firing_for = entry->deadline;
        }
        crew_ticker_unlock(ticker);
        if (locked)
            return node;
        crew_back_off(&round);
        crew_ticker_lock(ticker);
    }
}

static void report_progress(crew_ticker *ticker)
{
    if (ticker->has_watcher)
        crew_announce(&ticker->progress);
    ticker->has_watcher = false;
}

static crew_duration next_check_locked(const crew_ticker *ticker)
{
    return ticker->wheel ? crew_wheel_next_check(ticker->wheel) : CREW_FOREVER;
}

crew_duration crew_ticker_next_check(crew_ticker *ticker)
{
    crew_ticker_lock(ticker);
    crew_duration next = next_check_locked(ticker);
    crew_ticker_unlock(ticker);
    return next;
}

/* Takes and returns with the ticker locked. */
static crew_duration fire_due_nodes(crew_ticker *ticker, crew_duration now)
{
    for (crew_node *node; (node = take_due_node(ticker, now));) {
        crew_timed_fire(node);
        crew_ticker_lock(ticker);
    }
    report_progress(ticker);
    return next_check_locked(ticker);
}

crew_duration crew_ticker_fire_due(crew_ticker *ticker, crew_duration now)
{
    crew_ticker_lock(ticker);
    crew_duration next = fire_due_nodes(ticker, now);
    crew_ticker_unlock(ticker);
    return next;
}

/* Waking from a long sleep takes the kernel some microseconds. The thread learns how many, asks to
 * be woken that much sooner, and spins through what is left in the cases where it was quicker. */
static void sleep_until(crew_ticker *ticker, uint32_t seen, crew_duration deadline,
                        crew_duration *lead)
{
    bool is_long = deadline != CREW_FOREVER && deadline - crew_os_now() > 4 * LONGEST_LEAD;
    if (crew_os_park(&ticker->alarm, seen, is_long ? deadline - *lead : deadline) || !is_long)
        return;
    crew_duration lateness = crew_os_now() - deadline;
    if (lateness < 2 * LONGEST_LEAD)
        *lead = crew_min(*lead + lateness / 4, LONGEST_LEAD);
    while (crew_os_now() < deadline && crew_load(&ticker->alarm, relaxed) == seen)
        crew_os_relax();
}

static void turn_wheel(void *arg)
{
    crew_ticker *ticker = arg;
    crew_duration lead = 0;
    crew_ticker_lock(ticker);
    while (!ticker->dismissed) {
        crew_duration next = fire_due_nodes(ticker, crew_os_now());
        if (ticker->dismissed || next <= crew_os_now())
            continue;
        ticker->sleeps_until = next;
        uint32_t seen = crew_load(&ticker->alarm, relaxed);
        crew_ticker_unlock(ticker);
        crew_cache_rest();
        sleep_until(ticker, seen, next, &lead);
        crew_ticker_lock(ticker);
        ticker->sleeps_until = 0;
    }
    crew_ticker_unlock(ticker);
}

/* With no thread to fire them, timers end. Limits on other tasks lapse. */
static void abandon_wheel(crew_ticker *ticker)
{
    crew_ticker_lock(ticker);
    crew_store(&ticker->ready, false, relaxed);
    for (crew_node *node; (node = take_due_node(ticker, CREW_FOREVER));) {
        if (crew_node_phase(node) == CREW_SCHEDULED)
            crew_drop(node, CREW_TASK_CANCELLED, CREW_NO_THREAD);
        else
            crew_node_unlock(node);
        crew_ticker_lock(ticker);
    }
    crew_wheel_init(ticker->wheel, 0); /* emptying it has moved its time into the future */
    ticker->abandoning = false;
    report_progress(ticker);
    crew_ticker_unlock(ticker);
}

static crew_status start_ticker_thread(crew_ticker *ticker);

/* A callback has ended the thread. */
static void replace_ticker_thread(void *arg)
{
    crew_ticker *ticker = arg;
    crew_mutex_lock(&ticker->thread_mutex);
    crew_status status = start_ticker_thread(ticker);
    bool abandons = status != CREW_OK && status != CREW_SHUT_DOWN;
    crew_ticker_lock(ticker);
    ticker->abandoning = abandons;
    crew_ticker_unlock(ticker);
    crew_mutex_unlock(&ticker->thread_mutex);
    if (abandons)
        abandon_wheel(ticker);
}

static void ticker_main(void *arg)
{
    crew_ticker *ticker = arg;
    crew_spawned(ticker->spawner, "timer");
    crew_os_sharpen_timers();
    ticker_of_this_thread = ticker;
    if (ticker->has_predecessor)
        crew_spawner_join(ticker->spawner, ticker->predecessor);
    crew_os_guard(turn_wheel, replace_ticker_thread, ticker);
    ticker_of_this_thread = NULL;
}

/* Needs thread_mutex. */
static crew_status start_ticker_thread(crew_ticker *ticker)
{
    crew_ticker_lock(ticker);
    crew_status status = ticker->dismissed    ? CREW_SHUT_DOWN
                         : ticker->abandoning ? CREW_NO_THREAD
                                              : CREW_OK;
    if (status == CREW_OK && !ticker->wheel) {
        ticker->wheel = crew_os_allocate(sizeof *ticker->wheel);
        if (ticker->wheel)
            crew_wheel_init(ticker->wheel, crew_ticker_now(ticker));
        else
            status = CREW_NO_MEMORY;
    }
    crew_ticker_unlock(ticker);
    if (status != CREW_OK || !ticker->spawner)
        return status;

    ticker->predecessor = ticker->thread;
    ticker->has_predecessor = ticker->has_thread;
    if (!crew_spawn(ticker->spawner, &ticker->thread, ticker_main, ticker))
        return CREW_NO_THREAD;
    ticker->has_thread = true;
    return CREW_OK;
}

crew_status crew_ticker_start(crew_ticker *ticker)
{
    crew_mutex_lock(&ticker->thread_mutex);
    crew_status status = crew_ticker_is_ready(ticker) ? CREW_OK : start_ticker_thread(ticker);
    if (status == CREW_OK)
        crew_store(&ticker->ready, true, release);
    crew_mutex_unlock(&ticker->thread_mutex);
    return status;
}

void crew_ticker_dismiss(crew_ticker *ticker)
{
    crew_ticker_lock(ticker);
    ticker->dismissed = true;
    if (ticker->sleeps_until != 0)
        wake_on_unlock(ticker);
    report_progress(ticker);
    crew_ticker_unlock(ticker);
}

void crew_ticker_join(crew_ticker *ticker)
{
    crew_mutex_lock(&ticker->thread_mutex); /* waits out a start that began before the dismissal */
    bool has_thread = ticker->has_thread;
    crew_mutex_unlock(&ticker->thread_mutex);
    if (has_thread)
        crew_spawner_join(ticker->spawner, ticker->thread);
    crew_ticker_lock(ticker);
    crew_os_free(ticker->wheel);
    ticker->wheel = NULL;
    crew_ticker_unlock(ticker);
}

static bool is_behind(const crew_ticker *ticker, crew_duration time)
{
    if (ticker->dismissed || !crew_ticker_is_ready(ticker))
        return false;
    return crew_wheel_next_check(ticker->wheel) <= time ||
           (ticker->firing && ticker->firing_for <= time);
}

bool crew_ticker_catch_up(crew_ticker *ticker, crew_duration time, crew_duration deadline)
{
    if (!ticker->spawner || ticker_of_this_thread == ticker)
        return true;
    crew_ticker_lock(ticker);
    bool in_time = deadline != 0;
    bool behind;
    while ((behind = is_behind(ticker, time)) && in_time) {
        ticker->has_watcher = true;
        uint32_t seen = crew_load(&ticker->progress, relaxed);
        crew_ticker_unlock(ticker);
        in_time = crew_os_park(&ticker->progress, seen, deadline);
        crew_ticker_lock(ticker);
    }
    crew_ticker_unlock(ticker);
    return !behind;
}
