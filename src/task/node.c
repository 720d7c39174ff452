#include "task/node.h"

#include "task/create.h"
#include "task/group.h"

void crew_node_stand_in(crew_node *node, crew_host *host, crew_run_fn *run, void *arg,
                        crew_priority priority)
{
    *node = (crew_node){.traits.shape = CREW_TRANSIENT, .run = run, .arg = arg, .host = host};
    crew_node_set_priority(node, priority);
    atomic_init(&node->word, CREW_HELD_BY_LIFE | CREW_NODE_PLACED | CREW_NODE_ENTERED);
}

crew_node *crew_node_persist(const crew_node *node)
{
    crew_task task = crew_node_describe(node);
    crew_node *copy = crew_node_create(&task, node->host, CREW_PLAIN, sizeof *copy);
    if (copy)
        crew_node_change(copy, 0,
                         crew_load(&node->word, relaxed) & (CREW_NODE_PLACED | CREW_NODE_ENTERED));
    return copy;
}

crew_task crew_node_describe(const crew_node *node)
{
    crew_task task = {
        .run = node->traits.is_call ? NULL : node->run,
        .call = node->traits.is_call ? node->call : NULL,
        .arg = node->arg,
        .done = node->done,
        .name = crew_node_name(node),
        .group = crew_node_group(node),
        .priority = crew_node_priority(node),
        .retries = node->traits.has_extras ? crew_extras_of(node)->retries : 0,
        .repeat = (crew_repeat)node->traits.repeat,
        .stop_on_failure = node->traits.stop_on_failure,
        .survives_shutdown = node->traits.survives,
    };
    if (crew_node_is_timed(node))
        node->host->ops->describe(node, &task);
    return task;
}

void crew_node_lock_contended(crew_node *node)
{
    unsigned round = 0;
    do
        crew_back_off(&round);
    while (crew_node_has(node, CREW_NODE_LOCKED) || !crew_node_try_lock(node));
}

void crew_node_unlock_queued(crew_node *node, bool must_summon)
{
    crew_host *host = node->host;
    if (crew_node_group(node))
        crew_group_note_queued(node);
    for (crew_follower *follower = node->followers; follower; follower = follower->next)
        if (follower->on_queued)
            follower->on_queued(follower);
    crew_node_unlock_and_wake(node);
    if (must_summon)
        host->ops->summon(host);
}

bool crew_node_follow(crew_node *node, crew_follower *follower)
{
    crew_node_lock(node);
    bool follows = crew_node_phase(node) != CREW_READY;
    if (follows) {
        follower->next = node->followers;
        follower->pointed_from = &node->followers;
        if (follower->next)
            follower->next->pointed_from = &follower->next;
        node->followers = follower;
    }
    crew_node_unlock(node);
    return follows;
}

void crew_node_unfollow(crew_follower *follower)
{
    *follower->pointed_from = follower->next;
    if (follower->next)
        follower->next->pointed_from = follower->pointed_from;
}
