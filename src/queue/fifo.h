/* A first-in first-out queue of up to four billion two-word slots, kept in a chain of blocks.
 *
 * The caller supplies the locking; only the length may be read without it. Zeroed memory is an
 * empty fifo. Blocks grow with the backlog and are freed as it drains, all but a few small ones.
 */
#ifndef CREW_QUEUE_FIFO_H
#define CREW_QUEUE_FIFO_H

#include "os/os.h"

enum { CREW_FIFO_LOOKAHEAD = 768 }; /* bytes */

typedef struct crew_slot {
    crew_run_fn *run;
    void *arg;
} crew_slot;

typedef struct crew_block {
    struct crew_block *next;
    uint32_t capacity;
    uint32_t spares; /* while it is a spare: how many are in the chain that it heads */
    crew_slot slots[];
} crew_block;

typedef struct crew_fifo {
    crew_block *head, *tail; /* both NULL, or the tail is the only block that may be empty */
    crew_block *spare;
    _Atomic uint32_t length;
    uint16_t head_index, tail_index;
} crew_fifo;

/* Makes room for one more slot. Once this has succeeded, a push to the empty fifo never fails. */
bool crew_fifo_extend(crew_fifo *fifo);

/* Private: moves on from a head block that has no more slots to give. */
void crew_fifo_retire_head(crew_fifo *fifo);

static inline size_t crew_fifo_length(const crew_fifo *fifo)
{
    return crew_load(&fifo->length, acquire);
}

/* Returns false, and changes nothing, if memory has run out. */
static inline bool crew_fifo_push(crew_fifo *fifo, crew_slot slot)
{
    if (crew_unlikely(!fifo->tail || fifo->tail_index == fifo->tail->capacity) &&
        !crew_fifo_extend(fifo))
        return false;
    crew_slot *at = &fifo->tail->slots[fifo->tail_index++];
    *at = slot;
    /* A recycled block is in a consumer's cache, and the next lock would wait for each line. */
    crew_prefetch_lines(at, crew_likely(fifo->tail_index != 2) ? CREW_FIFO_LOOKAHEAD : 64,
                        CREW_FIFO_LOOKAHEAD);
    crew_count(&fifo->length, 1);
    return true;
}

/* Returns false if the fifo is empty. */
static inline bool crew_fifo_pop(crew_fifo *fifo, crew_slot *slot)
{
    size_t length = crew_load(&fifo->length, relaxed);
    if (length == 0)
        return false;
    const crew_slot *at = &fifo->head->slots[fifo->head_index++];
    *slot = *at;
    if (length > CREW_FIFO_LOOKAHEAD / sizeof *at)
        __builtin_prefetch((const void *)((uintptr_t)at + CREW_FIFO_LOOKAHEAD));
    crew_store(&fifo->length, length - 1, release);
    if (crew_unlikely(length == 1 || fifo->head_index == fifo->head->capacity))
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

void crew_fifo_swap(crew_fifo *one, crew_fifo *other);

/* Frees all its memory, and leaves it empty. */
void crew_fifo_clear(crew_fifo *fifo);

#endif
