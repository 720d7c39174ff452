/* Creating, waiting for, cancelling and releasing a group. */
#include <crew/binding.h>

#include "os/deadline.h"
#include "os/sized.h"
#include "task/cursor.h"
#include "task/end.h"
#include "task/group.h"
#include "task/wait.h"

typedef struct group_wait {
    crew_wait wait;
    crew_group *group;
    size_t emptyings; /* the group's, when the wait began */
    crew_cursor cursor;
    crew_outcome outcome;
} group_wait;

static bool has_group_been_empty(crew_wait *wait)
{
    const group_wait *self = (group_wait *)wait;
    return crew_load(&self->group->size, acquire) == 0 ||
           crew_group_has_emptied(self->group, self->emptyings);
}

static bool need_next_member(crew_wait *wait)
{
    group_wait *self = (group_wait *)wait;
    if (!wait->helps)
        return false;
    if (wait->starts_over)
        crew_cursor_rewind(&self->cursor);
    wait->starts_over = false;
    crew_node *member = crew_cursor_next(&self->cursor);
    if (member)
        crew_wait_need(wait, member);
    return member;
}

static void subscribe_to_group(crew_wait *wait)
{
    crew_group *group = ((group_wait *)wait)->group;
    crew_spin_lock(&group->lock);
    crew_list_append(wait->helps ? &group->helpers : &group->waiters, &wait->waiter.link);
    crew_spin_unlock(&group->lock);
}

static void finish_group_wait(crew_wait *wait)
{
    group_wait *self = (group_wait *)wait;
    if (wait->helps)
        crew_cursor_rewind(&self->cursor);
    crew_spin_lock(&self->group->lock);
    crew_list_remove(&wait->waiter.link);
    self->outcome = self->group->outcome;
    crew_spin_unlock(&self->group->lock);
}

/* The wait would find this out too, but only after helping the members before this one. */
static bool is_called_by_member_of(const crew_group *group)
{
    const crew_scope *scope = crew_innermost_scope;
    return scope && scope->node && crew_node_group(scope->node) == group;
}

static crew_status await_group(crew_group *group, crew_duration timeout, crew_failure failure,
                               crew_outcome *outcome)
{
    crew_status status = crew_check_group(group);
    if (status != CREW_OK)
        return status;
    if (timeout == CREW_FOREVER && is_called_by_member_of(group))
        return CREW_DEADLOCK;
    static const crew_wait_ops ops = {has_group_been_empty, need_next_member, subscribe_to_group,
                                      finish_group_wait, true};
    group_wait self = {{&ops, crew_deadline(timeout), .helps = timeout == CREW_FOREVER,
                        .failure = failure, .parking = {.cause = CREW_FOR_GROUP, .object = group}},
                       group,
                       .emptyings = crew_load(&group->emptyings, relaxed)};
    crew_cursor_init(&self.cursor, &group->lock, &group->members);
    status = crew_wait_for(&self.wait);
    if (status == CREW_OK)
        crew_happens_after(group);
    *outcome = self.outcome;
    return status;
}

crew_status crew_group_wait_sized(crew_group *group, crew_duration timeout_ns,
                                  crew_outcome *outcome, size_t size)
{
    crew_outcome result;
    crew_status status = await_group(group, timeout_ns, CREW_FAILURE_LEAVES_TASKS, &result);
    if (status == CREW_OK && outcome)
        crew_copy_sized(outcome, size, &result, sizeof result);
    return status;
}

crew_status crew_group_outlast(crew_group *group)
{
    return await_group(group, CREW_FOREVER, CREW_FAILURE_ABANDONS_TASKS, &(crew_outcome){0});
}

static void mark_member(void *hooks, crew_node *member)
{
    crew_mark_for_cancel(member, hooks);
}

static void wake_member(void *unused, crew_node *member)
{
    (void)unused;
    crew_wake_for_cancel(member);
}

static void end_member(void *unused, crew_node *member)
{
    (void)unused;
    crew_cancel_locked(member);
}

/* From the moment that `cancelled` is set, a member that is about to start ends instead. Returns
 * whether this is the first cancel. */
static bool mark_cancelled(crew_group *group)
{
    crew_happens_before(&group->cancelled);
    crew_spin_lock(&group->lock);
    bool is_first = !group->has_swept;
    group->has_swept = true;
    crew_store(&group->cancelled, true, seq_cst);
    crew_spin_unlock(&group->lock);
    return is_first;
}

static void mark_members(void *arg, crew_stop_hook **hooks)
{
    crew_group *group = arg;
    mark_cancelled(group);
    crew_visit_nodes(&group->lock, &group->members, mark_member, hooks);
}

static void wake_members(void *arg)
{
    crew_group *group = arg;
    crew_visit_nodes(&group->lock, &group->members, wake_member, NULL);
}

static void end_members_and_stop_using(void *arg)
{
    crew_group *group = arg;
    crew_visit_nodes(&group->lock, &group->members, end_member, NULL);
    crew_group_stop_using(group);
}

static bool is_nesting_needless(void *group)
{
    return crew_group_has_only_one_use(group);
}

static void drop_nesting(void *group)
{
    crew_group_stop_using(group);
}

static const crew_stop_ops group_stop_ops = {mark_members, wake_members, end_members_and_stop_using,
                                             is_nesting_needless, drop_nesting};

/* When every member's done cancels the group, only the first need go through them all. */
static void cancel_and_stop_using(void *group)
{
    if (mark_cancelled(group) || !is_called_by_member_of(group))
        crew_call_stop_hooks(&(crew_stop_hook){NULL, &group_stop_ops, group});
    else
        crew_group_stop_using(group);
}

void crew_group_cancel(crew_group *group)
{
    if (crew_check_group(group) != CREW_OK)
        return;
    crew_group_start_using(group);
    cancel_and_stop_using(group);
}

static const char *import_group_config(const crew_group_config *theirs, size_t size,
                                       crew_group_config *ours)
{
    *ours = (crew_group_config){0};
    if (theirs && !crew_import_sized(ours, sizeof *ours, theirs, size))
        return "config sets a field that this version of the library does not have.";
    return ours->time_limit < 0 ? "time_limit must not be negative." : NULL;
}

const char *crew_group_config_problem_sized(const crew_group_config *config, size_t size)
{
    crew_group_config ours;
    return import_group_config(config, size, &ours);
}

crew_status crew_group_create_with_sized(const crew_group_config *config, size_t size,
                                         crew_group **group)
{
    if (!group)
        return CREW_INVALID;
    *group = NULL;
    crew_group_config ours;
    if (import_group_config(config, size, &ours))
        return CREW_INVALID;
    crew_group *made = *group = crew_os_watch_forks() ? crew_os_allocate_lines(sizeof *made) : NULL;
    if (!made)
        return CREW_NO_MEMORY;
    crew_run *run = ours.nested ? crew_current_run() : NULL;
    made->generation = crew_os_generation;
    made->stops_on_failure = ours.stop_on_failure;
    made->deadline = ours.time_limit > 0 ? crew_deadline(ours.time_limit) : CREW_FOREVER;
    made->cancel_and_stop_using = cancel_and_stop_using;
    made->nesting = (crew_stop_hook){NULL, &group_stop_ops, made};
    made->users = run ? 2 : 1;
    made->outcome.ending = CREW_TASK_SUCCEEDED;
    crew_list_init(&made->members);
    crew_list_init(&made->waiters);
    crew_list_init(&made->helpers);
    if (run)
        crew_pass_on_stop(run, &made->nesting);
    return CREW_OK;
}

crew_status crew_group_create(crew_group **group)
{
    return crew_group_create_with(NULL, group);
}

void crew_group_release(crew_group *group)
{
    if (crew_check_group(group) == CREW_OK)
        crew_group_stop_using(group);
}
