/* What becomes of a task that finds the engine full. */
#include "pool/backlog.h"
#include "pool/submit.h"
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

static crew_overflow consult_handler(const crew_submission *submission)
{
    crew_engine *engine = submission->request.engine;
    crew_mutex_lock(&engine->mutex);
    overflow_question question = {submission, engine->overflow_handler, engine->overflow_context,
                                  crew_load(&engine->overflow, relaxed)};
    crew_mutex_unlock(&engine->mutex);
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

static crew_status dispatch_if_admitted(crew_submission *submission, crew_status status)
{
    if (status == CREW_OK)
        crew_dispatch(submission);
    return status;
}

static crew_status queue_past_bound(crew_submission *submission)
{
    return dispatch_if_admitted(submission, crew_admit(&submission->request, CREW_PAST_BOUND));
}

static crew_status accept_unqueued(crew_submission *submission, bool runs)
{
    if (!ensure_node(submission))
        return CREW_NO_MEMORY;
    submission->route = runs ? CREW_TO_CALLER : CREW_TO_DISCARD;
    return dispatch_if_admitted(submission,
                                crew_admit_unplaced(submission->request.engine, submission->node));
}

/* The victim keeps its place until the new task is in, so that no other submit can take it. */
static crew_status replace_oldest(crew_submission *submission)
{
    crew_request *request = &submission->request;
    if (!ensure_node(submission) || !crew_shard_reserve(request->shard))
        return CREW_NO_MEMORY;
    crew_node stand_in;
    crew_node *victim = crew_evict_oldest(request->engine, &stand_in);
    if (!victim) {
        crew_status status = crew_admit(request, CREW_WITHIN_BOUND); /* it may just have drained */
        return status == CREW_FULL ? accept_unqueued(submission, false)
                                   : dispatch_if_admitted(submission, status);
    }
    /* Dispatching may call the program, so the victim is put out of reach and unlocked. */
    if (crew_node_has(victim, CREW_NODE_ARMED))
        victim->host->ops->stop_clock(victim);
    crew_node_set_phase(victim, CREW_DROPPED);
    crew_node_unlock(victim);
    crew_status status = queue_past_bound(submission);
    if (victim != &stand_in)
        crew_node_lock(victim);
    crew_drop(victim, CREW_TASK_DISCARDED, 0);
    return status;
}

crew_status crew_overflow_submission(crew_submission *submission)
{
    crew_engine *engine = submission->request.engine;
    switch (choose_policy(submission)) {
    case CREW_OVERFLOW_BLOCK:
        if (crew_is_inside_estate(engine))
            return queue_past_bound(submission);
        return dispatch_if_admitted(submission, crew_admit_by(&submission->request, CREW_FOREVER));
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
