#include "task/scope.h"

CREW_THREAD_LOCAL crew_scope *crew_innermost_scope;

unsigned crew_depth_inside(const crew_host *host)
{
    unsigned depth = 0;
    for (const crew_scope *scope = crew_innermost_scope; scope; scope = scope->outer)
        for (const crew_host *owner = scope->host; owner; owner = owner->parent)
            depth += owner == host;
    return depth;
}

bool crew_serves(const crew_host *host)
{
    for (const crew_scope *scope = crew_innermost_scope; scope; scope = scope->outer)
        if (scope->serves && scope->host == host)
            return true;
    return false;
}

const crew_host *crew_innermost_served_host(void)
{
    for (const crew_scope *scope = crew_innermost_scope; scope; scope = scope->outer)
        if (scope->serves)
            return scope->host;
    return NULL;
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
    crew_scope_leave(&call->scope);
    if (call->finally)
        call->finally(call->arg);
}

void crew_call_out(crew_host *host, crew_run_fn *body, crew_run_fn *finally, void *arg)
{
    outgoing_call call = {.body = body, .finally = finally, .arg = arg};
    crew_scope_enter(&call.scope, host, NULL);
    crew_os_guard(make_outgoing_call, finish_outgoing_call, &call);
    finish_outgoing_call(&call);
}
