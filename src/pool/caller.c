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
    unsigned owed;
} callers_post;

/* As on a runner, a post that made no call about itself has only to be counted. */
static void run_callers_post(void *arg)
{
    callers_post *post = arg;
    post->posted.run(post->posted.arg);
    if (crew_unlikely(post->run.touched)) {
        crew_run_conclude(&post->run);
        return;
    }
    post->run.stage = CREW_BETWEEN_RUNS;
    post->owed |= CREW_TALLY_END;
}

/* Having no place to keep, even a post that is queued for a rerun settles here. */
static void finish_callers_post(void *arg)
{
    callers_post *post = arg;
    crew_run_close(&post->run);
    crew_tally(post->run.scope.host, post->owed);
}

crew_status crew_post_on_caller(crew_engine *engine, const crew_task *task)
{
    if (!crew_tally_new_task(engine, CREW_TALLY_ON_CALLER, CREW_TASK_SUCCEEDED))
        return CREW_SHUT_DOWN;
    callers_post post;
    post.owed = CREW_TALLY_OFF_CALLER | CREW_TALLY_SETTLE;
    crew_node_stand_in(&post.posted, &engine->host, task->run, task->arg, task->priority);
    crew_node_change(&post.posted, CREW_NODE_PLACED, 0);
    crew_run_open(&post.run, &engine->host, false);
    post.run.scope.node = &post.posted;
    post.run.stage = CREW_IN_TASK;
    crew_os_guard(run_callers_post, finish_callers_post, &post);
    finish_callers_post(&post);
    return CREW_OK;
}
