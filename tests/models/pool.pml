/* The pool's protocol for waking, growing, retiring and shutting down. docs/waking.md explains it.
 *
 * Inlines are named after the functions of src/pool/. A section under a shard's lock is one
 * step, as handshakes.cpp justifies. So is a stretch under the mutex that touches at most one thing
 * that other threads use without it. A task may hold its thread for ever, so the checks at the end
 * fail if a task has been left to a thread that is busy.
 */

#define HOME 0
#define INBOX 1
#define WORKERS 4
#define NOBODY WORKERS

#define needs_summons (searchers == 0 && has_reserve) /* coverage == 0 */
#define queued (length[HOME] + length[INBOX])
#define running_threads (threads - launching)
#define has_no_thread (running_threads == 0)
#define is_below_core (threads < CORE || threads == 0)
#define understaffed (has_no_thread || is_below_core)
#define grows_on_demand (is_below_core || (GROW_FIRST && threads < MAX))
#define soft_limit ((GROW_FIRST -> MAX : threads) + CAPACITY)
#define hard_limit (MAX + CAPACITY)
#define is_asleep(worker) (order[worker] == STAY || order[worker] == RECONSIDER)
#define has_unused_worker (workers_in_use < worker_count)

mtype = { UNUSED, AWAKE, STAY, RECONSIDER, SUMMONED };

/* Chosen by init. */
byte MAX, CORE, CAPACITY;
bool GROW_FIRST, TIMES_OUT, SENTRIES, PAUSES, SHUTS_DOWN;

/* Used without the mutex. */
byte searchers;
bool has_reserve = true, paused, draining;
byte length[2];
byte credit;    /* of the inbox */
byte committed; /* granted - freed */
byte unsettled; /* entered - settled */
mtype order[WORKERS] = UNUSED;

/* Under the mutex. */
bool mutex, finishing, terminated;
byte threads, launching, occupants, idle_count;
byte sentry = NOBODY;

/* The model's own. Each process also has a `flag`, which carries the answer of one step to the
 * next, and is cleared after use so that it tells no states apart. */
byte unsent, deaths_left, failures_left, worker_count, workers_in_use, blocked, callers;
bool has_died, start_has_failed;
hidden byte each;

inline lock()
{
    !mutex -> mutex = true
}

inline unlock()
{
    mutex = false
}

/* ---- Under the mutex ---- */

inline revoke_credit()
{
    committed = committed - credit;
    credit = 0
}

inline refresh(limit_has_fallen)
{
    atomic {
        if
        :: understaffed || limit_has_fallen -> revoke_credit()
        :: else
        fi;
        sentry = (idle_count == running_threads -> NOBODY : sentry);
        has_reserve = sentry == NOBODY && (idle_count > 0 || grows_on_demand) && !paused &&
                      !finishing
    }
}

inline rouse_idle()
{
    atomic {
        for (each : 0 .. WORKERS - 1) {
            order[each] = (is_asleep(each) -> RECONSIDER : order[each])
        }
    }
}

inline stop_idling(worker)
{
    idle_count--;
    sentry = (sentry == worker -> NOBODY : sentry)
}

inline summon_a_sleeper()
{
    if
    :: is_asleep(0) -> each = 0
    :: is_asleep(1) -> each = 1
    :: is_asleep(2) -> each = 2
    :: is_asleep(3) -> each = 3
    fi;
    stop_idling(each); searchers++; order[each] = SUMMONED;
    refresh(false)
}

inline terminate_if_vacant()
{
    terminated = finishing && occupants == 0
}

inline launch(started)
{
    atomic {
        assert(threads < MAX);
        threads++; launching++; occupants++; searchers++;
        refresh(false);
        unlock()
    }
    if
    :: atomic {
            !mutex && has_unused_worker -> mutex = true; started = true; launching--;
            each = 0;
            do
            :: order[each] != UNUSED -> each++
            :: else -> break
            od;
            order[each] = AWAKE; workers_in_use++
        }
    :: atomic {
            !mutex && failures_left > 0 -> mutex = true; started = false; launching--;
            failures_left--; start_has_failed = true;
            threads--; occupants--; searchers--;
            rouse_idle() /* others have left tasks to the searcher that was promised */
        }
    fi;
    atomic { refresh(!started && !GROW_FIRST); terminate_if_vacant() }
}

/* Shard by shard, while tasks come, go and move. */
inline has_slots(found)
{
    found = length[HOME] > 0;
    found = found || length[INBOX] > 0
}

inline has_slots_now(found)
{
    found = queued > 0
}

/* ---- With no lock held ---- */

inline review()
{
    atomic {
        lock();
        if
        :: draining && !finishing && unsettled == 0 ->
            finishing = true; refresh(false); rouse_idle()
        :: else
        fi;
        terminate_if_vacant();
        unlock()
    }
}

/* With no thread, nothing else can touch the queue. */
inline abandon_if_stranded()
{
    do
    :: atomic {
            !mutex && threads == 0 && queued > 0 ->
            assert(has_died && start_has_failed); /* nothing less may cost a task */
            length[(length[HOME] > 0 -> HOME : INBOX)]--; committed--; unsettled--
        }
        review()
    :: !mutex && (running_threads > 0 || (threads == 0 && queued == 0)) -> break
    od
}

inline summon()
{
    atomic { lock(); flag = needs_summons }
    if
    :: atomic {
            flag && idle_count > 0 -> flag = false;
            summon_a_sleeper();
            if
            :: idle_count > 0 && queued > 1 -> summon_a_sleeper()
            :: skip
            fi;
            unlock()
        }
    :: flag && idle_count == 0 ->
        has_slots(flag);
        if
        :: flag -> launch(flag)
        :: else -> flag = true
        fi;
        if
        :: atomic { flag -> flag = false; unlock() }
        :: atomic { !flag -> unlock() }; abandon_if_stranded()
        fi
    :: atomic { !flag -> unlock() }
    fi
}

/* Follows a step that set `flag` to whether coverage was zero. */
inline cover()
{
    if
    :: flag ->
        has_slots(flag);
        summon_if_flagged()
    :: else
    fi
}

inline summon_if_flagged()
{
    if
    :: atomic { flag -> flag = false }; summon()
    :: else
    fi
}

inline stop_searching()
{
    atomic { searchers--; searching = false; flag = needs_summons }
    cover()
}

/* ---- Submitting ---- */

inline push()
{
    assert(!finishing);
    length[INBOX]++; unsettled++;
    flag = needs_summons
}

inline staff()
{
    if
    :: is_below_core && !finishing -> launch(flag); flag = false
    :: else
    fi;
    if
    :: has_no_thread && launching > 0 ->
        unlock();
        atomic { !mutex && (!has_no_thread || launching == 0 || finishing) -> mutex = true }
    :: else
    fi
}

inline push_and_lend()
{
    committed++;
    if
    :: credit == 0 && !understaffed && committed < soft_limit -> credit++; committed++
    :: else
    fi;
    push()
}

/* A submit that finds the pool full, without a thread, or shut down is refused. */
inline admit_locked()
{
    do
    ::  if
        :: understaffed && !draining -> staff()
        :: else
        fi;
        atomic {
            if
            :: committed >= soft_limit -> revoke_credit()
            :: else
            fi;
            flag = committed >= soft_limit && soft_limit < hard_limit && !stretch_failed
        }
        if
        :: flag && !has_no_thread && !draining ->
            launch(flag);
            atomic { stretch_failed = !flag; flag = false }
        :: else -> break
        fi
    od;
    atomic {
        flag = false; stretch_failed = false;
        if
        :: !has_no_thread && !draining && committed < hard_limit -> push_and_lend()
        :: else
        fi;
        unlock()
    }
}

proctype submitter()
{
    bool flag, stretch_failed;
    do
    ::  if
        :: atomic { unsent > 0 && credit > 0 -> unsent--; credit--; push() }
        :: atomic { unsent > 0 && credit == 0 -> unsent-- }
            atomic { lock() }
            admit_locked()
        :: atomic { unsent == 0 -> callers-- }; break
        fi;
        summon_if_flagged()
    od
}

/* ---- Workers ---- */

/* Any idle worker may find that its keep-alive has run out, or that it has not. */
inline consider_retiring()
{
    if
    :: TIMES_OUT && running_threads > CORE || draining -> flag = true
    :: !draining
    fi;
    if
    :: atomic { flag && !finishing -> revoke_credit() }
        has_slots_now(flag);
        flag = !flag
    :: else
    fi
}

/* Leaves `searching` set if the worker was summoned, and clear if it has retired. */
inline sleep_until_summoned()
{
    atomic { lock(); idle_count++; order[self] = STAY }
    do
    ::  consider_retiring();
        atomic {
            if
            :: flag -> flag = false; threads--; stop_idling(self); order[self] = AWAKE
                refresh(!GROW_FIRST)
            :: else ->
                if
                :: SENTRIES && sentry == NOBODY && idle_count < running_threads -> sentry = self
                :: sentry = (sentry == self -> NOBODY : sentry)
                fi;
                has_deadline = sentry == self;
                refresh(false)
            fi;
            unlock()
        }
        atomic { searchers = searchers - searching; searching = false; flag = needs_summons }
        cover();
        atomic {
            if
            :: order[self] == AWAKE -> break
            :: order[self] != AWAKE && TIMES_OUT -> has_deadline = true
            :: order[self] != AWAKE
            fi
        }
        if /* parked */
        :: atomic { order[self] == SUMMONED -> order[self] = AWAKE; searching = true }; break
        :: atomic {
                !mutex && (order[self] == RECONSIDER || order[self] == STAY && has_deadline) ->
                mutex = true; order[self] = STAY
            }
        fi
    od;
    has_deadline = false
}

inline replace()
{
    atomic { lock(); threads--; refresh(!GROW_FIRST) }
    has_slots_now(flag);
    if
    :: (flag && !finishing || !draining) && threads < MAX -> launch(flag)
    :: else -> rouse_idle()
    fi;
    atomic { flag = false; unlock() }
    abandon_if_stranded()
}

/* A runner's own look takes no lock, so it is allowed to miss anything. */
proctype worker(byte self)
{
    bool flag, searching, has_deadline;
unused:
    atomic { order[self] == AWAKE -> searching = true }
    do
    ::  atomic { !paused && length[HOME] > 0 -> length[HOME]-- }
        goto taken
    ::  atomic { !paused && length[INBOX] > 0 -> length[INBOX]-- }
        goto taken
    ::  atomic { /* a haul */
            !paused && length[INBOX] > 1 ->
            length[INBOX] = length[INBOX] - 2; length[HOME]++; flag = needs_summons
        }
        summon_if_flagged();
taken:  if
        :: searching -> stop_searching()
        :: else
        fi;
        if
        :: atomic { committed--; unsettled-- }
        :: blocked++; false /* the task never returns */
        :: atomic { deaths_left > 0 -> deaths_left--; has_died = true; committed--; unsettled-- }
            replace();
            break
        fi
    ::  if
        :: draining -> review()
        :: else
        fi;
        atomic { searchers = searchers + !searching; searching = true }
        if
        :: queued > 0 /* polling */
        :: sleep_until_summoned();
            if
            :: !searching -> break
            :: else
            fi
        fi
    od;
    atomic { lock(); occupants--; unlock() }
    review();
    atomic { order[self] = UNUSED; workers_in_use-- }
    goto unused
}

/* ---- Pausing and shutting down ---- */

inline adapt()
{
    atomic {
        refresh(false);
        if
        :: !paused -> rouse_idle()
        :: else
        fi;
        unlock()
    }
    flag = needs_summons;
    cover()
}

proctype manager()
{
    bool flag;
    if
    :: PAUSES ->
        atomic { lock(); paused = true }; adapt();
        atomic { lock(); paused = false }; adapt()
    :: SHUTS_DOWN ->
        atomic { lock(); draining = true }; revoke_credit(); adapt(); review()
    fi;
    callers--
}

/* ---- The configurations, and what must hold once nothing more can happen ---- */

#define has_all_its_threads (GROW_FIRST -> threads == MAX : threads >= CORE && queued <= CAPACITY)

inline pool(core, max, capacity, grow_first, tasks)
{
    CORE = core; MAX = max; CAPACITY = capacity; GROW_FIRST = grow_first; unsent = tasks
}

init
{
    atomic {
        callers = 1;
        if /*  core, max, capacity, grow_first, tasks */
        :: pool(1, 3, 1, true, 3)
        :: pool(2, 2, 2, true, 3); SENTRIES = true
        :: pool(0, 1, 2, true, 3); TIMES_OUT = true; callers = 2
        :: pool(0, 2, 1, true, 2); TIMES_OUT = true; callers = 2
        :: pool(1, 2, 0, false, 2); TIMES_OUT = true
        :: pool(1, 2, 1, true, 2); PAUSES = true
        :: pool(0, 2, 1, true, 2); failures_left = 2; callers = 2
        :: pool(0, 1, 2, true, 3); failures_left = 1; TIMES_OUT = true
        :: pool(0, 1, 2, true, 3); deaths_left = 2; failures_left = 1
        :: pool(1, 2, 1, true, 2); deaths_left = 1; failures_left = 1
        :: pool(2, 2, 1, true, 2); SHUTS_DOWN = true
        :: pool(0, 1, 2, true, 2); SHUTS_DOWN = true; failures_left = 1; callers = 2
        :: pool(0, 1, 2, true, 2); SHUTS_DOWN = true; deaths_left = 1; TIMES_OUT = true
        :: pool(1, 2, 0, false, 2); SHUTS_DOWN = true; deaths_left = 1
        fi;
        worker_count = MAX + (deaths_left > 1 -> 2 : 1); /* some may be leaving as others start */
        for (each : 0 .. worker_count - 1) {
            run worker(each)
        }
        for (each : 1 .. callers) {
            run submitter()
        }
        if
        :: PAUSES || SHUTS_DOWN -> callers++; run manager()
        :: else
        fi
    }
    atomic {
        timeout ->
        assert(callers == 0 && !mutex && searchers == 0);
        assert(queued == 0 || (blocked > 0 && blocked == threads));
        assert(queued == 0 || start_has_failed || has_all_its_threads);
        assert(terminated == (draining && blocked == 0))
    }
}
