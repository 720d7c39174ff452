/* What becomes of a task that finds the engine full. */
#include "pool/backlog.h"
#include "pool/caller.h"
#include "pool/submit.h"
#include "pool/tally.h"
#include "task/create.h"
#include "task/end.h"
#include "task/scope.h"

/* Policies that call the program give up at this depth, as what they call may submit again. */
enum { DEEPEST_RECURSION = 8 };

static CREW_THREAD_LOCAL unsigned handlers_in_progress;

typedef struct overflow_question {
    const crew_submission *submission;
    crew_overflow_fn *handler;
    void *context;
    crew_overflow answer;
} overflow_question;

static void ask_handler(void *arg)
{
    overflow_question *question = arg;
    handlers_in_progress++;
    question->answer = question->handler(question->context, question->submission->executor,
                                         question->submission->task);
}

static void leave_handler(void *arg)
{
    (void)arg;
    handlers_in_progress--;
}

void crew_set_overflow_policy(crew_engine *engine, const crew_config *config)
{
    crew_count(&engine->overflow_version, 1);
    crew_store(&engine->overflow, config->overflow, release);
    crew_store(&engine->overflow_handler, config->overflow_handler, release);
    crew_store(&engine->overflow_context, config->overflow_context, release);
    crew_count(&engine->overflow_version, 1);
}

/* A handler must never be called with another's context. */
static void read_overflow_policy(const crew_engine *engine, overflow_question *question)
{
    for (unsigned round = 0;; crew_back_off(&round)) {
        unsigned version = crew_load(&engine->overflow_version, acquire);
        question->answer = crew_load(&engine->overflow, acquire);
        question->handler = crew_load(&engine->overflow_handler, acquire);
        question->context = crew_load(&engine->overflow_context, acquire);
        if (version % 2 == 0 && version == crew_load(&engine->overflow_version, relaxed))
            return;
    }
}

CREW_OUT_OF_LINE static crew_overflow consult_handler(const crew_submission *submission)
{
    crew_engine *engine = submission->request.engine;
    overflow_question question = {.submission = submission};
    read_overflow_policy(engine, &question);
    if (question.answer == CREW_OVERFLOW_CUSTOM && handlers_in_progress < DEEPEST_RECURSION)
        crew_call_out(&engine->host, ask_handler, leave_handler, &question);
    return question.answer;
}

static crew_overflow choose_policy(const crew_submission *submission)
{
    crew_engine *engine = submission->request.engine;
    crew_overflow policy = crew_load(&engine->overflow, relaxed);
    if (policy == CREW_OVERFLOW_CUSTOM)
        policy = consult_handler(submission);
    if (policy == CREW_OVERFLOW_DISCARD_OLDEST && crew_load(&engine->hands_off, relaxed))
        return CREW_OVERFLOW_DISCARD;
    return policy;
}

static bool ensure_node(crew_submission *submission)
{
    if (!submission->node)
        submission->node = crew_node_create(submission->task, &submission->request.engine->host,
                                            CREW_PLAIN, sizeof(crew_node));
    submission->request.slot = crew_slot_of_node(submission->node);
    return submission->node;
}

static crew_status queue_past_bound(crew_submission *submission)
{
    return crew_dispatch_if_admitted(submission, crew_admit(&submission->request, CREW_PAST_BOUND));
}

/* All that there is to discarding such a task is to count it. */
static bool is_dropped_unseen(const crew_submission *submission)
{
    return !submission->node && !submission->request.engine->host.hooks->dropped;
}

CREW_OUT_OF_LINE static crew_status accept_unqueued_node(crew_submission *submission, bool runs)
{
    if (!ensure_node(submission))
        return CREW_NO_MEMORY;
    submission->route = runs ? CREW_TO_CALLER : CREW_TO_DISCARD;
    return crew_dispatch_if_admitted(
        submission, crew_admit_unplaced(submission->request.engine, submission->node));
}

CREW_IN_LINE crew_status accept_unqueued(crew_submission *submission, bool runs)
{
    crew_engine *engine = submission->request.engine;
    if (runs && !submission->node && !(crew_flags(engine) & CREW_HAS_RUN_HOOKS))
        return crew_post_on_caller(engine, submission->request.shard, submission->task);
    if (!runs && is_dropped_unseen(submission))
        return crew_tally_new_task(engine, submission->request.shard,
                                   CREW_TALLY_END | CREW_TALLY_SETTLE, CREW_TASK_DISCARDED)
                   ? CREW_OK
                   : CREW_SHUT_DOWN;
    return accept_unqueued_node(submission, runs);
}

typedef struct replacement {
    crew_submission *submission;
    crew_status status;
    crew_node *victim;
    crew_node stand_in;
} replacement;

static void queue_newcomer(void *arg)
{
    replacement *swap = arg;
    swap->status = queue_past_bound(swap->submission);
}

/* Also the rescue, if the newcomer is dropped at once and a callback ends the thread. */
static void drop_victim(void *arg)
{
    replacement *swap = arg;
    if (swap->victim != &swap->stand_in)
        crew_node_lock(swap->victim);
    crew_drop(swap->victim, CREW_TASK_DISCARDED, 0);
}

/* The victim keeps its place until the new task is in, so that no other submit can take it. */
CREW_OUT_OF_LINE static crew_status replace_oldest(crew_submission *submission)
{
    crew_request *request = &submission->request;
    if (is_dropped_unseen(submission) &&
        crew_displace_oldest_post(request->engine, request->shard, request->slot))
        return CREW_OK;
    if (!ensure_node(submission) || !crew_shard_reserve(request->shard))
        return CREW_NO_MEMORY;
    replacement swap;
    swap.submission = submission;
    crew_node *victim = swap.victim = crew_evict_oldest(request->engine, &swap.stand_in);
    if (!victim) {
        crew_status status = crew_admit(request, CREW_WITHIN_BOUND); /* it may just have drained */
        return status == CREW_FULL ? accept_unqueued(submission, false)
                                   : crew_dispatch_if_admitted(submission, status);
    }
    /* Dispatching may call the program, so the victim is put out of reach and unlocked. */
    if (crew_node_has(victim, CREW_NODE_ARMED))
        victim->host->ops->stop_clock(victim);
    crew_node_set_phase(victim, CREW_DROPPED);
    crew_node_unlock(victim);
    crew_os_guard(queue_newcomer, drop_victim, &swap);
    drop_victim(&swap);
    return swap.status;
}

crew_status crew_overflow_submission(crew_submission *submission)
{
    crew_engine *engine = submission->request.engine;
    switch (choose_policy(submission)) {
    case CREW_OVERFLOW_BLOCK:
        if (crew_is_inside_estate(engine))
            return queue_past_bound(submission);
        return crew_dispatch_if_admitted(submission,
                                         crew_admit_by(&submission->request, CREW_FOREVER));
    case CREW_OVERFLOW_CALLER_RUNS:
        if (crew_depth_inside(&engine->host) >= DEEPEST_RECURSION)
            return queue_past_bound(submission);
        return accept_unqueued(submission, true);
    case CREW_OVERFLOW_DISCARD:
        return accept_unqueued(submission, false);
    case CREW_OVERFLOW_DISCARD_OLDEST:
        return replace_oldest(submission);
    default:
        return CREW_FULL;
    }
}
