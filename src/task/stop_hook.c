#include "task/stop_hook.h"

enum { FEWEST_ADDS_PER_PRUNING = 16 };

/* Only the run's own thread adds, and others only take all. A long run may make any number of
 * groups, so it lets go of the needless hooks whenever their number may have doubled. */
void crew_add_stop_hook(crew_run *run, crew_stop_hook *hook)
{
    hook->next = crew_take_stop_hooks(run);
    if (!hook->next || --run->adds_before_pruning == 0) {
        run->adds_before_pruning = FEWEST_ADDS_PER_PRUNING;
        for (crew_stop_hook **place = &hook->next, *each; (each = *place);) {
            if (each->ops->is_needless(each->object)) {
                *place = each->next;
                each->ops->drop(each->object);
            } else {
                place = &each->next;
                run->adds_before_pruning++;
            }
        }
    }
    crew_swap(&run->stop_hooks, hook, acq_rel);
}

/* A chain can be long, so it is walked only to join it to another. */
void crew_chain_stop_hooks(crew_stop_hook **hooks, crew_stop_hook *more)
{
    if (*hooks) {
        crew_stop_hook **end = &more;
        while (*end)
            end = &(*end)->next;
        *end = *hooks;
    }
    *hooks = more;
}

typedef struct stop_passes {
    crew_stop_hook *to_wake, *to_end;
} stop_passes;

static void take_remaining_passes(void *arg)
{
    stop_passes *left = arg;
    for (crew_stop_hook *hook; (hook = left->to_wake);) {
        hook->ops->wake(hook->object);
        left->to_wake = hook->next;
        hook->next = left->to_end;
        left->to_end = hook;
    }
    for (crew_stop_hook *next; left->to_end; left->to_end = next) {
        next = left->to_end->next; /* its end may free it */
        left->to_end->ops->end(left->to_end->object);
    }
}

/* Groups may be nested to any depth, so the hooks that one finds join the chain behind it. */
void crew_call_stop_hooks(crew_stop_hook *hooks)
{
    for (crew_stop_hook *hook = hooks; hook; hook = hook->next)
        hook->ops->mark(hook->object, &hook->next);
    crew_call_to_stop(take_remaining_passes, &(stop_passes){hooks, NULL});
}

void crew_drop_stop_hooks(crew_stop_hook *hooks)
{
    for (crew_stop_hook *next; hooks; hooks = next) {
        next = hooks->next;
        hooks->ops->drop(hooks->object);
    }
}
