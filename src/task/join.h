/* A join is a future that no task stands behind. It becomes ready when its *inputs* do, which are
 * the futures of crew_future_all or crew_future_any, or the members of a group.
 *
 * The program never holds the join of a group. Each crew_group_future is a join whose one input is
 * that, so the members are gone through once however many futures there are.
 */
#ifndef CREW_TASK_JOIN_H
#define CREW_TASK_JOIN_H

#include "task/node.h"

typedef struct crew_edge {
    crew_listener listener;
    struct crew_join *join;
    crew_node *input; /* under the join's lock: NULL unless it has yet to tell the listener */
} crew_edge;

/* Under the node's lock. It is held by its trigger while any edge has an input. */
typedef struct crew_join {
    crew_node node;
    crew_edge *edges;
    size_t edge_count, awaited;
    crew_group *group; /* which it uses until it ends. It then has one edge, to some member */
    size_t emptyings;  /* the group's, when the join was made */
    /* If set, it is called once the group's arrivals are found to differ from these. */
    void (*judge_again)(void);
    uint64_t judged_arrivals;
    bool needs_all;
    uint8_t chain;        /* constant once it is made: see crew_chain_of */
    crew_outcome outcome; /* so far */
    union {
        uint64_t verdict; /* these are as in a continuation */
        void *kept_value;
    };
    crew_edge own_edges[2];
} crew_join;

#define crew_as_join(node) ((crew_join *)(node))

static inline bool crew_is_pending_join(const crew_node *node)
{
    return node->traits.shape == CREW_JOIN && crew_node_phase(node) == CREW_PENDING;
}

static inline bool crew_is_join_of_futures(const crew_node *node)
{
    return crew_is_pending_join(node) && !crew_as_join(node)->group;
}

/* Nothing can learn its outcome any more, so an input that never ends must not keep it. A watch
 * does not count, since its waiter needed the join only for the sake of something that followed. */
static inline bool crew_is_forgotten_join(crew_node *node)
{
    return crew_is_pending_join(node) && !crew_node_has(node, CREW_HELD_BY_USER) &&
           !crew_node_is_followed(node);
}

static inline bool crew_join_is_any(const crew_node *node)
{
    return !crew_as_join(node)->needs_all;
}

#endif
