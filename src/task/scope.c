#include "task/scope.h"

CREW_THREAD_LOCAL crew_scope *crew_innermost_scope;
CREW_THREAD_LOCAL void *crew_own_thread_state;

void *crew_thread_state(void)
{
    return crew_own_thread_state;
}

static bool is_in_task_of_host(const crew_scope *scope, const crew_host *host)
{
    for (; scope; scope = scope->next_distinct)
        if (scope->node && scope->host == host)
            return true;
    return false;
}

void crew_scope_enter(crew_scope *scope, crew_role role, crew_host *host, crew_node *node)
{
    crew_scope *outer = crew_innermost_scope;
    scope->outer = outer;
    scope->next_distinct = !outer || outer->is_distinct ? outer : outer->next_distinct;
    scope->outermost = outer ? outer->outermost : scope;
    scope->blocked = NULL;
    bool ends_awaited = outer && node && node == outer->awaited;
    scope->cover_depth = ends_awaited ? outer->cover_depth : outer ? crew_cover_depth(outer) : 0;
    scope->awaited = NULL;
    scope->activity = outer ? outer->activity : NULL;
    scope->host = host;
    scope->node = node;
    scope->job = NULL;
    scope->woken_run = NULL;
    scope->stack_base = outer ? outer->stack_base : crew_stack_position();
    scope->depth = outer ? outer->depth + 1 : 0;
    scope->role = (uint8_t)role;
    scope->is_work = role != CREW_IN_CALLBACK || node;
    scope->cancels_backlog = scope->is_finishing = scope->is_dying = false;
    scope->is_distinct = role != CREW_IN_RUN || !is_in_task_of_host(outer, host);
    scope->is_in_stop_call = outer && outer->is_in_stop_call;
    crew_innermost_scope = scope;
}

/* A callback with no task of its own, such as the capture hook, answers for whoever caused it. */
void *crew_captured(void)
{
    const crew_scope *scope = crew_innermost_scope;
    while (scope && scope->role == CREW_IN_CALLBACK && !scope->node)
        scope = scope->outer;
    const crew_node *node = scope ? scope->node : NULL;
    return node && node->traits.has_capture ? crew_extras_of(node)->captured : NULL;
}

bool crew_scope_is_inside(const crew_scope *scope, const crew_host *host)
{
    while (scope && !crew_is_in_tree(scope->host, host))
        scope = scope->next_distinct;
    return scope;
}

static bool is_work_of(const crew_scope *scope, const crew_host *host)
{
    const crew_node *node = scope->node;
    if (node && node->traits.has_backoff && crew_backoff_of(node)->holds_ancestors)
        return crew_is_in_tree(scope->host, host);
    return scope->host == host && (scope->is_work || node);
}

bool crew_scope_is_work_of(const crew_scope *scope, const crew_host *host)
{
    while (scope && !is_work_of(scope, host))
        scope = scope->next_distinct;
    return scope;
}

const crew_family *crew_scope_family(const crew_scope *scope)
{
    while (scope && !scope->host)
        scope = scope->next_distinct;
    return scope ? scope->host->family : NULL;
}

bool crew_is_inside_family(const crew_host *host)
{
    crew_for_each_distinct_scope (scope)
        if (scope->host && scope->host->family == host->family)
            return true;
    return false;
}

static const crew_scope *find_serving_scope(const crew_scope *scope, const crew_host *host)
{
    while (scope && !(scope->role == CREW_SERVING && scope->host == host))
        scope = scope->next_distinct;
    return scope;
}

unsigned crew_scope_count_turns(const crew_scope *scope, const crew_host *host)
{
    unsigned turns = 0;
    for (; (scope = find_serving_scope(scope, host)); scope = scope->next_distinct)
        turns++;
    return turns;
}

bool crew_scope_serves_from(const crew_scope *scope, const crew_host *host, unsigned cover_depth)
{
    const crew_scope *serving = find_serving_scope(scope, host);
    if (!serving || serving->depth >= cover_depth || !crew_is_exclusive(host))
        return serving;
    for (; scope->depth >= cover_depth; scope = scope->next_distinct)
        if (scope->role == CREW_SERVING && crew_is_in_tree(scope->host, host))
            return true; /* the cover is itself a task of a lane inside this one */
    return false;
}

bool crew_may_help(const crew_host *host)
{
    while (host && !crew_serves(host))
        host = host->parent;
    return host;
}

bool crew_scope_is_for(const crew_scope *scope, const crew_node *node)
{
    for (; scope; scope = scope->next_distinct)
        if (scope->node == node)
            return true;
    return false;
}

bool crew_scope_holds_up(const crew_scope *scope, const crew_node *node)
{
    const crew_scope *own = scope ? crew_scope_of(node) : NULL;
    return own && ((own->outermost == scope->outermost && own->depth <= scope->depth) ||
                   crew_scope_is_for(scope, node));
}

typedef struct outgoing_call {
    crew_scope scope;
    crew_run_fn *body, *finally;
    void *arg;
} outgoing_call;

static void make_outgoing_call(void *arg)
{
    outgoing_call *call = arg;
    call->body(call->arg);
}

static void finish_outgoing_call(void *arg)
{
    outgoing_call *call = arg;
    crew_run_fn *finally = call->finally;
    call->finally = NULL; /* this is called again if it ends the thread a second time */
    crew_scope_leave(&call->scope);
    if (finally)
        finally(call->arg);
}

static void call_in_scope(outgoing_call *call)
{
    crew_os_guard(make_outgoing_call, finish_outgoing_call, call);
    finish_outgoing_call(call);
}

void crew_call_out(crew_host *host, crew_run_fn *body, crew_run_fn *finally, void *arg)
{
    outgoing_call call = {.body = body, .finally = finally, .arg = arg};
    crew_scope_enter(&call.scope, CREW_IN_CALLBACK, host, NULL);
    call_in_scope(&call);
}

static void stop_to_the_end(void *arg)
{
    outgoing_call *steps = arg;
    crew_os_guard(steps->body, steps->body, steps->arg);
}

void crew_call_to_stop(crew_run_fn *body, void *arg)
{
    outgoing_call steps = {.body = body, .arg = arg};
    outgoing_call call = {.body = stop_to_the_end, .arg = &steps};
    crew_scope_enter(&call.scope, CREW_IN_CALLBACK, NULL, NULL);
    call.scope.is_in_stop_call = true;
    call_in_scope(&call);
}
