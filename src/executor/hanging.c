#include "executor/hanging.h"

#include "task/due.h"
#include "task/end.h"
#include "task/group.h"
#include "task/inputs.h"
#include "task/pending.h"

/* Each link that a search passes keeps the verdict, with the search's number above it, so that the
 * search takes linear time however the chains share their links. */
typedef enum chain_verdict {
    CHAIN_UNJUDGED,
    CHAIN_UNDER_WAY,
    CHAIN_HANGS_BEHIND_OURS, /* on a continuation that this search is going to cancel */
    CHAIN_HANGS,
    CHAIN_VERDICTS
} chain_verdict;

typedef struct chain_search {
    crew_executor *executor;
    uint64_t number;
    crew_executor *current; /* retained */
    crew_visitor *visit;
    void (*judge_again)(void);
    bool is_outdated;  /* something has ended under its hands */
    bool lacks_memory; /* so a chain was taken to hang without having been judged */
} chain_search;

bool crew_depends_on_program(const crew_executor *executor)
{
    for (; executor; executor = crew_parent_of(executor)) {
        uint32_t flags = crew_flags(executor);
        if ((flags & CREW_PAUSED) ||
            (executor->kind->waits_to_be_driven && !(flags & CREW_DESTROYING)))
            return true;
    }
    return false;
}

static bool awaits_the_executor(const crew_node *node, crew_executor *executor)
{
    bool awaits = false;
    for (; executor && !awaits; executor = crew_parent_of(executor)) {
        crew_mutex_lock(&executor->mutex);
        crew_for_each_link (link, &executor->life.end_waiters) {
            const crew_wait *wait = crew_container_of(link, crew_wait, waiter.link);
            awaits |= wait->deadline == CREW_FOREVER && crew_scope_holds_up(wait->scope, node);
        }
        crew_mutex_unlock(&executor->mutex);
    }
    return awaits;
}

static bool may_never_end(const chain_search *search, crew_node *node)
{
    crew_phase phase = crew_node_phase(node);
    if (phase >= CREW_STARTED && awaits_the_executor(node, search->executor))
        return true;
    if (phase >= CREW_ENDING ||
        (crew_node_has(node, CREW_NODE_LISTED) && crew_pending_is_condemned(node)))
        return false;
    if (!node->host || node->traits.shape == CREW_SERIES)
        return true;
    if (phase == CREW_SCHEDULED && !crew_node_is_backing_off(node)) {
        if (crew_times_of(node)->entry.deadline > crew_timers_now(crew_timers_of(node->host)))
            return true;
        crew_node_change(node, 0, CREW_NODE_DUE);
    }
    return phase != CREW_STARTED && crew_depends_on_program(crew_executor_of(node->host));
}

/* NULL unless the locked node waits for others. */
static uint64_t *verdict_in(crew_node *node)
{
    return crew_node_previous(node)     ? &crew_as_continuation(node)->verdict
           : crew_is_pending_join(node) ? &crew_as_join(node)->verdict
                                        : NULL;
}

static chain_verdict verdict_so_far(const chain_search *search, crew_node *node)
{
    const uint64_t *kept = verdict_in(node);
    return kept && *kept / CHAIN_VERDICTS == search->number
               ? (chain_verdict)(*kept % CHAIN_VERDICTS)
               : CHAIN_UNJUDGED;
}

static void keep_verdict(const chain_search *search, crew_node *node, chain_verdict verdict)
{
    if (verdict_in(node) && verdict != CHAIN_UNJUDGED)
        *verdict_in(node) = search->number * CHAIN_VERDICTS + verdict;
}

/* What an earlier search has doomed does not count, or a circle would wait behind itself. */
static bool has_doomed(const chain_search *search, const crew_node *node)
{
    return crew_node_has(node, CREW_NODE_DOOMED) &&
           crew_as_continuation(node)->doomed_by == (uint32_t)search->number;
}

/* Takes a locked node, and walks back from it, keeping `verdict` on each link that has none.
 * Returns the first node that has been judged or is no waiting continuation, locked. */
static crew_node *walk_back(const chain_search *search, crew_node *node, chain_verdict verdict)
{
    for (crew_node *previous;
         (previous = crew_node_previous(node)) && verdict_so_far(search, node) == CHAIN_UNJUDGED;
         node = previous) {
        keep_verdict(search, node, verdict);
        crew_node_lock(previous);
        crew_node_unlock(node);
    }
    return node;
}

/* A join whose inputs are being judged, on an explicit stack. Each node here is pinned. */
typedef struct join_frame {
    struct join_frame *outer;
    crew_node *link; /* the walk that reached the join began here */
    crew_node *join;
    crew_inputs inputs;
    chain_verdict verdict; /* the most hopeful of its inputs' */
    crew_node *witness;    /* the last input with that verdict, or NULL */
    bool borrows_witness;  /* it has no pin of its own on that */
    bool has_a_hanging_input;
    bool has_a_lasting_input; /* one that hangs, and that this search will not end */
    bool is_decided;          /* by an input that has yet to tell it */
    crew_origin origin;
} join_frame;

/* A node has at most one, or each search that it set off would add more. */
typedef struct witness_listener {
    crew_listener listener;
    void (*judge_again)(void);
    bool minds_success; /* which only ends a join for any input */
    crew_origin origin;
} witness_listener;

static void hear_from_witness(crew_listener *listener, const crew_outcome *outcome)
{
    witness_listener self = *(witness_listener *)listener;
    crew_slab_free(listener, self.origin);
    if (self.minds_success || outcome->ending != CREW_TASK_SUCCEEDED)
        self.judge_again();
}

static witness_listener *find_witness_listener(const crew_node *node)
{
    crew_listener *each = node->listeners;
    while (each && each->on_ready != hear_from_witness)
        each = each->next;
    return (witness_listener *)each;
}

/* The join will hang once its other inputs have ended, and nothing else would tell of that. Without
 * memory to listen, it is taken to hang now. */
static chain_verdict await_witness(chain_search *search, const join_frame *frame)
{
    crew_origin origin;
    witness_listener *made = crew_slab_allocate(sizeof *made, &origin);
    search->lacks_memory |= !made;
    if (!made)
        return CHAIN_HANGS;
    *made = (witness_listener){{.on_ready = hear_from_witness}, search->judge_again, false, origin};
    crew_node_lock(frame->witness);
    witness_listener *listening = find_witness_listener(frame->witness);
    if (crew_node_phase(frame->witness) == CREW_READY)
        search->is_outdated = true;
    else if (!listening)
        crew_node_add_listener(frame->witness, &(listening = made)->listener);
    if (listening)
        listening->minds_success |= !crew_join_is_any(frame->join);
    crew_node_unlock(frame->witness);
    if (listening != made)
        crew_slab_free(made, origin);
    return frame->verdict;
}

/* Takes a locked join. Its group may gain a member that hangs, after the search has gone by. */
static void watch_for_new_members(const chain_search *search, crew_join *join)
{
    crew_spin_lock(&join->group->lock);
    join->judged_arrivals = join->group->arrivals;
    crew_spin_unlock(&join->group->lock);
    join->judge_again = search->judge_again;
}

/* Takes a locked link, unlocks it and leaves it pinned. If its chain leads to a join that has yet
 * to be judged, it adds a frame and returns CHAIN_UNJUDGED. Meanwhile that join counts as hanging,
 * as it does if it turns out to wait for itself. */
static chain_verdict judge_link(chain_search *search, crew_node *link, join_frame **top)
{
    crew_node_pin(link);
    crew_node *stop = walk_back(search, link, CHAIN_UNJUDGED);
    chain_verdict verdict = verdict_in(stop)              ? verdict_so_far(search, stop)
                            : may_never_end(search, stop) ? CHAIN_HANGS
                                                          : CHAIN_UNDER_WAY;
    if (verdict == CHAIN_HANGS && (stop != link || *top) && has_doomed(search, stop))
        verdict = CHAIN_HANGS_BEHIND_OURS;
    if (verdict == CHAIN_UNJUDGED) {
        crew_node_pin(stop);
        keep_verdict(search, stop, CHAIN_HANGS);
        if (crew_as_join(stop)->group)
            watch_for_new_members(search, crew_as_join(stop));
    }
    crew_node_unlock(stop);
    if (verdict != CHAIN_UNJUDGED)
        return verdict;
    crew_origin origin;
    join_frame *frame = crew_slab_allocate(sizeof *frame, &origin);
    if (!frame) {
        search->lacks_memory = true;
        crew_node_lock_and_unpin(stop);
        return CHAIN_HANGS;
    }
    *frame = (join_frame){*top, link, stop, .verdict = CHAIN_UNJUDGED, .origin = origin};
    *top = frame;
    return CHAIN_UNJUDGED;
}

static void drop_witness(const join_frame *frame)
{
    if (frame->witness && !frame->borrows_witness)
        crew_node_lock_and_unpin(frame->witness);
}

/* Any number of nested joins can share an input, and would overflow its pins. Only outer frames can
 * have made very many, and they outlast this one. */
static void take_witness(join_frame *frame, crew_node *input)
{
    drop_witness(frame);
    frame->witness = input;
    crew_node_lock(input);
    frame->borrows_witness = input->pins > UINT16_MAX / 2;
    if (frame->borrows_witness)
        crew_node_unpin(input);
    crew_node_unlock(input);
}

/* Takes over the pin of an input that has been judged. One that this search is going to cancel
 * itself gives no hope, or a graph would take one search for each of its levels. */
static void note_input_verdict(join_frame *frame, crew_node *input, chain_verdict verdict)
{
    frame->has_a_hanging_input |= verdict != CHAIN_UNDER_WAY;
    frame->has_a_lasting_input |= verdict == CHAIN_HANGS;
    if (verdict == CHAIN_HANGS_BEHIND_OURS && crew_node_has(input, CREW_NODE_STOP))
        verdict = CHAIN_HANGS;
    if (frame->verdict == CHAIN_UNJUDGED || verdict <= frame->verdict) {
        frame->verdict = verdict;
        take_witness(frame, input);
    } else {
        crew_node_lock_and_unpin(input);
    }
}

/* Removes the top frame, and returns its link in *link, still pinned. */
static chain_verdict conclude_join(chain_search *search, join_frame **top, crew_node **link)
{
    join_frame *frame = *top;
    if (frame->verdict == CHAIN_HANGS && !frame->has_a_lasting_input)
        frame->verdict = CHAIN_HANGS_BEHIND_OURS;
    chain_verdict verdict = frame->verdict;
    bool is_ending = frame->is_decided || !frame->witness;
    if (!is_ending && verdict != CHAIN_HANGS && frame->has_a_hanging_input)
        verdict = await_witness(search, frame);
    crew_node_lock(frame->join);
    if (is_ending || !crew_is_pending_join(frame->join))
        verdict = CHAIN_UNDER_WAY; /* it is about to end, or has */
    keep_verdict(search, frame->join, verdict);
    crew_node_unpin(frame->join);
    crew_node_unlock(frame->join);
    drop_witness(frame);
    crew_close_inputs(&frame->inputs);
    *link = frame->link;
    *top = frame->outer;
    crew_slab_free(frame, frame->origin);
    return verdict;
}

/* An input that is ready is no witness: this very thread may be the one that has yet to tell the
 * join, and the search would start over for ever. */
static crew_node *lock_next_input(join_frame *frame)
{
    for (;;) {
        crew_node_lock(frame->join);
        if (!crew_is_pending_join(frame->join)) {
            crew_node_unlock(frame->join);
            return NULL;
        }
        crew_node *input = crew_next_input(frame->join, &frame->inputs);
        if (!input || crew_node_phase(input) != CREW_READY)
            return input;
        frame->is_decided |=
            crew_join_is_any(frame->join) && crew_node_ending(input) == CREW_TASK_SUCCEEDED;
        crew_node_unlock(input);
    }
}

/* Takes a locked continuation, unlocks it and leaves it pinned. */
static chain_verdict judge_chain(chain_search *search, crew_node *link)
{
    join_frame *top = NULL;
    for (chain_verdict verdict = judge_link(search, link, &top);;) {
        if (verdict != CHAIN_UNJUDGED) {
            crew_node_lock(link);
            crew_node_unlock(walk_back(search, link, verdict));
            if (!top)
                return verdict;
            note_input_verdict(top, link, verdict);
        }
        link = lock_next_input(top);
        verdict = link ? judge_link(search, link, &top) : conclude_join(search, &top, &link);
    }
}

/* Cancelling a link sets off those that follow it on other executors. One of ours that comes after
 * them is therefore only doomed, and ends when its turn comes, once they have stopped running. */
static void doom_if_hanging(void *context, crew_node *node)
{
    if (crew_node_previous(node)) {
        chain_verdict verdict = judge_chain(context, node);
        crew_node_lock(node);
        crew_node_unpin(node);
        if (verdict != CHAIN_UNDER_WAY && crew_node_previous(node)) {
            crew_as_continuation(node)->doomed_by = (uint32_t)((chain_search *)context)->number;
            crew_node_change(node, 0,
                             CREW_NODE_DOOMED | (verdict == CHAIN_HANGS ? CREW_NODE_STOP : 0));
        }
    }
    (crew_is_stopped_link(node) ? crew_node_unlock_changed : crew_node_unlock)(node);
}

static void cancel_if_stopped(void *context, crew_node *node)
{
    const chain_search *search = context;
    if (crew_is_stopped_link(node))
        crew_end_cancelled(node, search->lacks_memory ? CREW_NO_MEMORY : CREW_SHUT_DOWN);
    else
        crew_node_unlock(node);
}

/* Also the rescue if a callback ends the thread. */
static void visit_remaining_executors(void *arg)
{
    chain_search *search = arg;
    for (; search->current; search->current = crew_next_in_tree(search->executor, search->current))
        crew_visit_pending(&search->current->host, search->visit, search);
}

static void visit_tree(chain_search *search, crew_visitor *visit)
{
    search->visit = visit;
    search->current = search->executor;
    crew_retain(search->current);
    crew_os_guard(visit_remaining_executors, visit_remaining_executors, search);
}

static void cancel_stopped_links(void *search)
{
    visit_tree(search, cancel_if_stopped);
}

/* Searches take turns, or they would overwrite each other's verdicts. Judging calls no callback. */
void crew_cancel_hanging_continuations(crew_executor *executor, void (*judge_again)(void))
{
    static crew_static_lock lock;
    static uint64_t searches;
    chain_search search = {executor, .judge_again = judge_again};
    do {
        search.is_outdated = false;
        crew_lock_static(&lock);
        search.number = ++searches;
        visit_tree(&search, doom_if_hanging);
        crew_unlock_static(&lock);
    } while (search.is_outdated);
    crew_call_to_stop(cancel_stopped_links, &search);
}
