/* A first-in first-out queue of up to four billion two-word slots, kept in a chain of blocks.
 *
 * The caller supplies the locking; only the length may be read without it. Zeroed memory is an
 * empty fifo. Blocks grow with the backlog and are freed as it drains, all but a few small ones.
 */
#ifndef CREW_QUEUE_FIFO_H
#define CREW_QUEUE_FIFO_H

#include "queue/block.h"

enum { CREW_FIFO_LOOKAHEAD = 768 }; /* bytes */

typedef struct crew_fifo {
    crew_block *head, *tail; /* both NULL, or the tail is the only block that may be empty */
    crew_block *spare;
    _Atomic uint32_t length;
    uint32_t head_index, tail_index;
    uint32_t tail_capacity; /* 0 without a tail */
} crew_fifo;

/* Makes room for one more slot. Once this has succeeded, a push to the empty fifo never fails. */
bool crew_fifo_extend(crew_fifo *fifo);

/* Private: moves on from a head block that has no more slots to give. */
void crew_fifo_retire_head(crew_fifo *fifo);

static inline size_t crew_fifo_length(const crew_fifo *fifo)
{
    return crew_load(&fifo->length, acquire);
}

static inline bool crew_fifo_has_room(const crew_fifo *fifo)
{
    return fifo->tail_index != fifo->tail_capacity;
}

/* Returns where it put the slot. */
static inline const crew_slot *crew_fifo_push_into_room(crew_fifo *fifo, crew_slot slot)
{
    crew_slot *at = &fifo->tail->slots[fifo->tail_index++];
    *at = slot;
    /* A recycled block is in a consumer's cache, and the next lock would wait for each line. */
    crew_prefetch_lines(at, CREW_FIFO_LOOKAHEAD, CREW_FIFO_LOOKAHEAD);
    crew_count(&fifo->length, 1);
    return at;
}

/* Returns false, and changes nothing, if memory has run out. */
static inline bool crew_fifo_push(crew_fifo *fifo, crew_slot slot)
{
    if (crew_unlikely(!crew_fifo_has_room(fifo)) && !crew_fifo_extend(fifo))
        return false;
    crew_fifo_push_into_room(fifo, slot);
    return true;
}

/* Returns false if the fifo is empty. */
static inline bool crew_fifo_pop(crew_fifo *fifo, crew_slot *slot)
{
    uint32_t length = crew_load(&fifo->length, relaxed);
    if (length == 0)
        return false;
    const crew_slot *at = &fifo->head->slots[fifo->head_index++];
    bool ends_block = length == 1 || fifo->head_index == fifo->head->capacity;
    *slot = *at;
    if (length > CREW_FIFO_LOOKAHEAD / sizeof *at)
        __builtin_prefetch((const void *)((uintptr_t)at + CREW_FIFO_LOOKAHEAD));
    crew_store(&fifo->length, length - 1, release);
    if (crew_unlikely(ends_block))
        crew_fifo_retire_head(fifo);
    return true;
}

/* Takes the newest slot instead. It may also return false at the edge of a block. */
static inline bool crew_fifo_pop_newest(crew_fifo *fifo, crew_slot *slot)
{
    size_t length = crew_load(&fifo->length, relaxed);
    if (length <= 1 || fifo->tail_index == 0)
        return false;
    *slot = fifo->tail->slots[--fifo->tail_index];
    crew_store(&fifo->length, length - 1, release);
    return true;
}

/* The slot that is `distance` pops away, or NULL if it is in another block or does not exist. */
static inline const crew_slot *crew_fifo_peek(const crew_fifo *fifo, unsigned distance)
{
    bool is_near = distance < crew_load(&fifo->length, relaxed) &&
                   fifo->head_index + distance < fifo->head->capacity;
    return is_near ? &fifo->head->slots[fifo->head_index + distance] : NULL;
}

/* Returns how many it pushed, which is fewer only if memory runs out. */
size_t crew_fifo_push_many(crew_fifo *fifo, const crew_slot *slots, size_t count);

/* Moves up to `most` of the oldest slots to the end of `to`, and returns how many. It moves fewer
 * if memory runs out, and loses none. */
size_t crew_fifo_move(crew_fifo *from, crew_fifo *to, size_t most);

/* Removes the oldest slot that `wanted` accepts, in time proportional to those before it. */
bool crew_fifo_take_first(crew_fifo *fifo, bool (*wanted)(crew_slot slot), crew_slot *slot);

/* Removes the slots for which `remove` returns true, and returns how many. The rest keep their
 * order. It allocates nothing. */
size_t crew_fifo_remove_if(crew_fifo *fifo, bool (*remove)(crew_slot slot));

/* Moves everything to an empty fifo by exchanging their blocks, so it cannot fail. */
void crew_fifo_hand_over(crew_fifo *from, crew_fifo *to);

/* Frees all its memory, and leaves it empty. */
void crew_fifo_clear(crew_fifo *fifo);

#endif
