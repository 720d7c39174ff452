#include "pool/caller.h"

#include "pool/tally.h"
#include "task/run.h"

typedef struct callers_node {
    crew_engine *engine;
    crew_node *node;
} callers_node;

static void run_callers_node(void *arg)
{
    crew_run_here(((callers_node *)arg)->node);
}

static void finish_callers_node(void *arg)
{
    crew_engine *engine = ((callers_node *)arg)->engine;
    crew_tally(&engine->host, CREW_TALLY_OFF_CALLER);
    crew_engine_release(engine);
}

void crew_run_on_caller(crew_engine *engine, crew_node *node)
{
    callers_node call = {engine, node};
    crew_engine_retain(engine);
    crew_tally(&engine->host, CREW_TALLY_ON_CALLER);
    crew_os_guard(run_callers_node, finish_callers_node, &call);
    finish_callers_node(&call);
}

typedef struct callers_post {
    crew_run run;
    crew_node posted;
} callers_post;

static void run_callers_post(void *arg)
{
    callers_post *post = arg;
    post->posted.run(post->posted.arg);
    if (crew_unlikely(post->run.touched))
        crew_run_conclude(&post->run);
}

/* Having no place to keep, even a post that is queued for a rerun settles here. */
static void settle_callers_post(void *arg)
{
    crew_run *run = &((callers_post *)arg)->run;
    crew_run_close(run);
    crew_tally(run->scope.host, CREW_TALLY_OFF_CALLER | CREW_TALLY_SETTLE);
}

/* As on a runner, a post that made no call about itself has only to be counted. */
crew_status crew_post_on_caller(crew_engine *engine, crew_shard *shard, const crew_task *task)
{
    if (!crew_tally_new_task(engine, shard, CREW_TALLY_ON_CALLER, CREW_TASK_SUCCEEDED))
        return CREW_SHUT_DOWN;
    callers_post post;
    crew_node_stand_in(&post.posted, &engine->host, task->run, task->arg, task->priority);
    crew_node_change(&post.posted, CREW_NODE_PLACED, 0);
    crew_run_open(&post.run, &engine->host, false);
    post.run.scope.node = &post.posted;
    post.run.stage = CREW_IN_TASK;
    crew_os_guard(run_callers_post, settle_callers_post, &post);
    if (crew_unlikely(post.run.stage != CREW_IN_TASK)) {
        settle_callers_post(&post);
        return CREW_OK;
    }
    crew_scope_leave(&post.run.scope);
    crew_lock(&shard->lock);
    crew_tally_and_unlock(engine, shard, CREW_TALLY_OFF_CALLER | CREW_TALLY_END | CREW_TALLY_SETTLE,
                          CREW_TASK_SUCCEEDED);
    return CREW_OK;
}
