#include "task/rank.h"

/* Sequence numbers wrap, so they can be compared only if they are close. Each thread counts by
 * itself, but stays within this window above a shared base, which the first to leave it moves. */
enum { SEQUENCE_WINDOW = 4096 };

static struct {
    _Alignas(CREW_CACHE_LINE) _Atomic uint32_t base;
} sequences;

static CREW_THREAD_LOCAL uint32_t own_sequence;

static uint32_t next_sequence(void)
{
    uint32_t base = crew_load(&sequences.base, relaxed);
    uint32_t next = (own_sequence - base <= SEQUENCE_WINDOW ? own_sequence : base) + 1;
    if (next - base > SEQUENCE_WINDOW)
        crew_compare_swap(&sequences.base, &base, next, relaxed);
    return own_sequence = next;
}

void crew_assign_rank(crew_node *node)
{
    const crew_node *parent = crew_innermost_scope ? crew_innermost_scope->node : NULL;
    if (parent)
        node->traits.nesting =
            crew_min(parent->traits.nesting + 1U, CREW_MOST_NESTING) & CREW_MOST_NESTING;
    node->sequence = next_sequence();
}
