#include "task/group.h"

#include "os/deadline.h"
#include "os/sized.h"
#include "os/spin.h"
#include "task/end.h"
#include "task/run.h"

/* Submitters add members to `joining` while runners remove them from the other lists, each side
 * under a lock of its own. A round ends when the runners' side takes in the whole of `joining`. A
 * node notes the round in which it joined, so a runner can tell that it must end the round first.
 * Round numbers wrap, which at worst ends one early. */
struct crew_group {
    _Alignas(CREW_CACHE_LINE) crew_spinlock lock; /* guards this part; taken before join_lock */
    unsigned users; /* the handle, and cancels in progress, whose callbacks may release it */
    bool awaited;   /* a thread may be parked on `changes` until there are no members */
    uint8_t round;
    size_t members; /* in the lists below */
    crew_outcome outcome;
    /* A member is in one of these, so that neither helping nor cancelling looks at it twice. */
    crew_link maybe_queued; /* where a helper looks */
    crew_link not_queued;   /* running, or waiting for something other than a thread */
    crew_link told_to_stop;
    crew_link passed_over; /* by a thread of passed_by, as belonging to other executors */
    const crew_host *passed_by;

    _Alignas(CREW_CACHE_LINE) crew_spinlock join_lock; /* guards this part */
    uint16_t generation;
    atomic_bool cancelled; /* may be read without it */
    bool has_helper;       /* a thread may be parked on `changes` until a member is queued */
    uint8_t joining_round; /* the same as `round` */
    size_t joining_count;
    crew_link joining;
    crew_word changes; /* moves when the last member leaves, or a helper has something to do */
};

static crew_node *first_member(const crew_link *list)
{
    return (crew_node *)(void *)(crew_container_of(list->next, crew_extras, in_group) + 1);
}

/* Needs both locks. */
static void end_joining_round(crew_group *group)
{
    if (group->joining_count == 0)
        return;
    crew_list_splice(&group->maybe_queued, &group->joining);
    group->members += group->joining_count;
    group->joining_count = 0;
    group->round = group->joining_round = (uint8_t)(group->round + 1);
}

static void take_in_joiners(crew_group *group)
{
    crew_spin_lock(&group->join_lock);
    end_joining_round(group);
    crew_spin_unlock(&group->join_lock);
}

static void lock_group_for(crew_group *group, const crew_node *member)
{
    crew_spin_lock(&group->lock);
    if (crew_extras_of(member)->group_round == group->round)
        take_in_joiners(group);
}

/* Needs join_lock, and unlocks it. */
static void unlock_and_tell_helpers(crew_group *group, bool has_news)
{
    bool wakes = has_news && group->has_helper;
    if (wakes) {
        group->has_helper = false;
        crew_count(&group->changes, 1);
    }
    crew_spin_unlock(&group->join_lock);
    if (wakes)
        crew_os_unpark_all(&group->changes);
}

/* If the group is empty, tells its waiters, and frees it if it has no user. */
static void unlock_shrunken_group(crew_group *group)
{
    if (group->members == 0) {
        crew_spin_lock(&group->join_lock);
        end_joining_round(group);
        crew_count(&group->changes, group->members == 0);
        crew_spin_unlock(&group->join_lock);
    }
    bool wakes = group->members == 0 && group->awaited;
    bool unused = group->members == 0 && group->users == 0;
    crew_word *changes = &group->changes;
    group->awaited = group->awaited && !wakes;
    crew_spin_unlock(&group->lock);
    if (wakes)
        crew_os_unpark_all(changes);
    if (unused)
        crew_os_free(group);
}

static void stop_using_group(crew_group *group)
{
    group->users--;
    unlock_shrunken_group(group);
}

crew_status crew_group_create(crew_group **group)
{
    if (!group)
        return CREW_INVALID;
    *group = crew_os_watch_forks() ? crew_os_allocate_lines(sizeof **group) : NULL;
    if (!*group)
        return CREW_NO_MEMORY;
    **group = (crew_group){
        .generation = crew_os_generation, .users = 1, .outcome = {.ending = CREW_TASK_SUCCEEDED}};
    crew_list_init(&(*group)->joining);
    crew_list_init(&(*group)->passed_over);
    crew_list_init(&(*group)->maybe_queued);
    crew_list_init(&(*group)->not_queued);
    crew_list_init(&(*group)->told_to_stop);
    return CREW_OK;
}

crew_status crew_group_check(const crew_group *group)
{
    if (group->generation != crew_os_generation)
        return CREW_FORKED;
    return crew_load(&group->cancelled, relaxed) ? CREW_INTERRUPTED : CREW_OK;
}

bool crew_group_join(crew_node *node)
{
    crew_group *group = crew_node_group(node);
    crew_spin_lock(&group->join_lock);
    bool open = !crew_load(&group->cancelled, relaxed);
    crew_extras_of(node)->group_round = group->joining_round;
    group->joining_count++;
    crew_list_append(&group->joining, &crew_extras_of(node)->in_group);
    unlock_and_tell_helpers(group, crew_node_phase(node) == CREW_QUEUED);
    return open;
}

void crew_group_note_queued(crew_node *node)
{
    crew_group *group = crew_node_group(node);
    lock_group_for(group, node);
    crew_list_move_to_end(&group->maybe_queued, &crew_extras_of(node)->in_group);
    crew_spin_lock(&group->join_lock);
    crew_spin_unlock(&group->lock);
    unlock_and_tell_helpers(group, true);
}

void crew_group_note_failure(crew_group *group, const crew_outcome *outcome)
{
    crew_spin_lock(&group->lock);
    if (group->outcome.ending == CREW_TASK_SUCCEEDED)
        group->outcome = *outcome;
    crew_spin_unlock(&group->lock);
}

void crew_group_leave(crew_node *node)
{
    crew_group *group = crew_node_group(node);
    lock_group_for(group, node);
    crew_list_remove(&crew_extras_of(node)->in_group);
    group->members--;
    unlock_shrunken_group(group);
}

/* The member's lock comes before the group's, so a failed try must let the holder through. */
static bool try_lock_member(crew_group *group, crew_node *member, unsigned *round)
{
    if (crew_node_try_lock(member))
        return true;
    crew_spin_unlock(&group->lock);
    crew_back_off(round);
    crew_spin_lock(&group->lock);
    return false;
}

static void restore_passed_over(crew_group *group)
{
    if (!crew_list_is_empty(&group->passed_over))
        crew_list_splice(&group->maybe_queued, &group->passed_over);
}

/* Returns a locked member that this thread may run, or NULL. The group stays locked. */
static crew_node *find_member_to_help(crew_group *group)
{
    const crew_host *served = crew_innermost_served_host();
    for (unsigned round = 0;;) {
        if (group->passed_by != served)
            restore_passed_over(group);
        group->passed_by = served;
        if (crew_list_is_empty(&group->maybe_queued))
            return NULL;
        crew_node *member = first_member(&group->maybe_queued);
        if (!crew_serves(member->host)) {
            crew_list_move_to_end(&group->passed_over, &crew_extras_of(member)->in_group);
        } else if (try_lock_member(group, member, &round)) {
            crew_list_move_to_end(&group->not_queued, &crew_extras_of(member)->in_group);
            if (crew_node_phase(member) == CREW_QUEUED)
                return member;
            crew_node_unlock(member);
        }
    }
}

static bool is_own_group(const crew_group *group)
{
    for (const crew_scope *scope = crew_innermost_scope; scope; scope = scope->outer)
        if (scope->node && crew_node_group(scope->node) == group)
            return true;
    return false;
}

/* Takes and returns with the group locked. Returns false at the deadline. */
static bool await_group_change(crew_group *group, crew_spin *spin, crew_duration deadline,
                               bool may_help)
{
    crew_spin_lock(&group->join_lock);
    bool has_news = may_help && group->joining_count > 0;
    group->has_helper |= may_help;
    uint32_t seen = crew_load(&group->changes, relaxed);
    crew_spin_unlock(&group->join_lock);
    if (has_news)
        return true;
    bool spins = spin->until != 0;
    group->awaited |= !spins;
    crew_spin_unlock(&group->lock);
    bool in_time = spins || crew_os_park(&group->changes, seen, deadline);
    while (spins && crew_load(&group->changes, relaxed) == seen && crew_spin_again(spin)) {
    }
    crew_spin_lock(&group->lock);
    return in_time;
}

crew_status crew_group_wait_sized(crew_group *group, crew_duration timeout_ns,
                                  crew_outcome *outcome, size_t size)
{
    if (!group)
        return CREW_INVALID;
    if (group->generation != crew_os_generation)
        return CREW_FORKED;
    if (timeout_ns == CREW_FOREVER && is_own_group(group))
        return CREW_DEADLOCK;
    bool may_help = timeout_ns == CREW_FOREVER && crew_innermost_served_host();
    crew_duration deadline = crew_deadline(timeout_ns);
    crew_spin spin = crew_spin_start(&crew_callers_spins, deadline);
    if (deadline != 0)
        crew_end_deferred();

    crew_spin_lock(&group->lock);
    for (bool in_time = deadline != 0;;) {
        take_in_joiners(group);
        if (group->members == 0 || !in_time)
            break;
        crew_node *member = may_help ? find_member_to_help(group) : NULL;
        if (member) {
            crew_spin_unlock(&group->lock);
            crew_run_here(member);
            crew_end_deferred();
            crew_spin_lock(&group->lock);
        } else if (group->members > 0) {
            in_time = await_group_change(group, &spin, deadline, may_help);
        }
    }
    bool finished = group->members == 0;
    if (finished && outcome)
        crew_copy_sized(outcome, size, &group->outcome, sizeof group->outcome);
    crew_spin_unlock(&group->lock);
    return finished ? CREW_OK : CREW_TIMEOUT;
}

/* Also the rescue if a callback ends the thread. */
static void cancel_remaining_members(void *arg)
{
    crew_group *group = arg;
    crew_spin_lock(&group->lock);
    for (unsigned round = 0;;) {
        restore_passed_over(group);
        /* Queued ones first: stopping a running member frees its thread to start another. */
        crew_link *list =
            crew_list_is_empty(&group->maybe_queued) ? &group->not_queued : &group->maybe_queued;
        if (crew_list_is_empty(list))
            break;
        crew_node *member = first_member(list);
        if (!try_lock_member(group, member, &round))
            continue;
        if (list == &group->maybe_queued && crew_node_phase(member) == CREW_STARTED) {
            crew_list_move_to_end(&group->not_queued, &crew_extras_of(member)->in_group);
            crew_node_unlock(member);
            continue;
        }
        crew_list_move_to_end(&group->told_to_stop, &crew_extras_of(member)->in_group);
        crew_spin_unlock(&group->lock);
        crew_cancel_locked(member);
        crew_spin_lock(&group->lock);
    }
    stop_using_group(group);
}

void crew_group_cancel(crew_group *group)
{
    if (!group || group->generation != crew_os_generation)
        return;
    crew_spin_lock(&group->lock);
    group->users++;
    crew_spin_lock(&group->join_lock);
    crew_store(&group->cancelled, true, relaxed);
    end_joining_round(group);
    crew_spin_unlock(&group->join_lock);
    crew_spin_unlock(&group->lock);
    crew_os_guard(cancel_remaining_members, cancel_remaining_members, group);
}

void crew_group_release(crew_group *group)
{
    if (!group || group->generation != crew_os_generation)
        return;
    crew_spin_lock(&group->lock);
    stop_using_group(group);
}
