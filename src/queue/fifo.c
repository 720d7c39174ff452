#include "queue/fifo.h"

#include <string.h>

/* Sizes in bytes. A checker can shrink every small block to make boundaries common. */
#ifndef CREW_FIFO_TINY_BLOCKS
enum { SMALLEST_BLOCK = 256, LARGEST_SMALL_BLOCK = 4096 };
#else
enum { SMALLEST_BLOCK = 48, LARGEST_SMALL_BLOCK = 48 };
#endif

/* A deep backlog lives in mapped blocks. Unlike malloc's, their pages certainly go back. */
enum {
    DEEP_BACKLOG = 32 * 1024,
    SMALLEST_MAPPED_BLOCK = 128 * 1024,
    LARGEST_MAPPED_BLOCK = 512 * 1024
};

enum { MOST_SPARES = 4 };

static size_t block_size(const crew_block *block)
{
    return sizeof *block + block->capacity * sizeof(crew_slot);
}

static bool is_mapped(const crew_block *block)
{
    return block_size(block) >= SMALLEST_MAPPED_BLOCK;
}

/* Past the smallest, a mapped block is at most a sixteenth of the backlog, which bounds waste. */
static crew_block *make_block(size_t backlog)
{
    bool mapped = backlog >= DEEP_BACKLOG;
    size_t wanted = mapped ? crew_min(backlog, LARGEST_MAPPED_BLOCK)
                           : crew_min(backlog * 4 * sizeof(crew_slot), LARGEST_SMALL_BLOCK);
    size_t size = SMALLEST_BLOCK;
    while (size * 2 <= wanted)
        size *= 2;
    size = mapped ? crew_max(size, SMALLEST_MAPPED_BLOCK) : size;
    crew_block *block = mapped ? crew_os_map(size) : crew_os_allocate(size);
    if (block)
        block->capacity = (uint32_t)((size - sizeof *block) / sizeof(crew_slot));
    return block;
}

static void free_block(crew_block *block)
{
    if (is_mapped(block))
        crew_os_unmap(block, block_size(block));
    else
        crew_os_free(block);
}

static void recycle_block(crew_fifo *fifo, crew_block *block)
{
    uint32_t spares = fifo->spare ? fifo->spare->spares : 0;
    if (is_mapped(block) || spares == MOST_SPARES) {
        free_block(block);
        return;
    }
    block->spares = spares + 1;
    block->next = fifo->spare;
    fifo->spare = block;
}

bool crew_fifo_extend(crew_fifo *fifo)
{
    if (fifo->tail && fifo->tail_index < fifo->tail->capacity)
        return true;
    /* The spares stay out of a deep backlog, so that they are there when it has drained. */
    size_t backlog = crew_load(&fifo->length, relaxed);
    if (backlog > UINT32_MAX - LARGEST_MAPPED_BLOCK)
        return false;
    crew_block *block = backlog < DEEP_BACKLOG ? fifo->spare : NULL;
    if (block)
        fifo->spare = block->next;
    else
        block = make_block(backlog);
    if (!block)
        return false;
    block->next = NULL;
    *(fifo->tail ? &fifo->tail->next : &fifo->head) = block;
    fifo->tail = block;
    fifo->tail_index = 0;
    return true;
}

void crew_fifo_retire_head(crew_fifo *fifo)
{
    crew_block *head = fifo->head;
    fifo->head_index = 0;
    if (head == fifo->tail) {
        fifo->tail_index = 0;
        if (!is_mapped(head))
            return;
        fifo->tail = NULL;
    }
    fifo->head = head->next;
    recycle_block(fifo, head);
}

size_t crew_fifo_push_many(crew_fifo *fifo, const crew_slot *slots, size_t count)
{
    size_t pushed = 0;
    while (pushed < count && crew_fifo_extend(fifo)) {
        size_t room = fifo->tail->capacity - fifo->tail_index;
        size_t part = crew_min(count - pushed, room);
        crew_slot *at = &fifo->tail->slots[fifo->tail_index];
        memcpy(at, slots + pushed, part * sizeof *slots);
        crew_prefetch_lines(at + part, 64, CREW_FIFO_LOOKAHEAD);
        fifo->tail_index = (uint16_t)(fifo->tail_index + part);
        crew_count(&fifo->length, part);
        pushed += part;
    }
    return pushed;
}

size_t crew_fifo_move(crew_fifo *from, crew_fifo *to, size_t most)
{
    size_t length = crew_load(&from->length, relaxed);
    size_t wanted = crew_min(most, length);
    if (wanted == length && crew_load(&to->length, relaxed) == 0 && to->tail) {
        crew_fifo_swap(from, to);
        return length;
    }
    size_t moved = 0;
    for (bool has_memory = true; has_memory && moved < wanted;) {
        size_t available = from->head->capacity - from->head_index;
        size_t offered = crew_min(wanted - moved, available);
        size_t count = crew_fifo_push_many(to, &from->head->slots[from->head_index], offered);
        has_memory = count == offered;
        from->head_index = (uint16_t)(from->head_index + count);
        moved += count;
        if (count == available || moved == length)
            crew_fifo_retire_head(from);
    }
    crew_store(&from->length, length - moved, release);
    return moved;
}

typedef struct fifo_cursor {
    crew_block *block;
    size_t index;
} fifo_cursor;

static fifo_cursor cursor_at_head(const crew_fifo *fifo)
{
    return (fifo_cursor){fifo->head, fifo->head_index};
}

static crew_slot *next_slot(fifo_cursor *cursor)
{
    if (cursor->index == cursor->block->capacity)
        *cursor = (fifo_cursor){cursor->block->next, 0};
    return &cursor->block->slots[cursor->index++];
}

bool crew_fifo_take_first(crew_fifo *fifo, bool (*wanted)(crew_slot slot), crew_slot *slot)
{
    size_t length = crew_load(&fifo->length, relaxed);
    size_t passed = 0;
    for (fifo_cursor cursor = cursor_at_head(fifo);
         passed < length && !wanted(*next_slot(&cursor));)
        passed++;
    if (passed == length)
        return false;

    /* Shift the slots that were passed into the gap, by swapping each through the head. */
    fifo_cursor cursor = cursor_at_head(fifo);
    crew_slot *head = next_slot(&cursor);
    for (size_t i = 0; i < passed; i++) {
        crew_slot *later = next_slot(&cursor);
        crew_slot displaced = *later;
        *later = *head;
        *head = displaced;
    }
    return crew_fifo_pop(fifo, slot);
}

size_t crew_fifo_remove_if(crew_fifo *fifo, bool (*remove)(crew_slot slot))
{
    size_t length = crew_load(&fifo->length, relaxed);
    if (length == 0)
        return 0;
    fifo_cursor reading = cursor_at_head(fifo);
    fifo_cursor writing = reading;
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        crew_slot slot = *next_slot(&reading);
        if (!remove(slot)) {
            *next_slot(&writing) = slot;
            kept++;
        }
    }

    while (writing.block->next) {
        crew_block *unused = writing.block->next;
        writing.block->next = unused->next;
        recycle_block(fifo, unused);
    }
    fifo->tail = writing.block;
    fifo->tail_index = (uint16_t)writing.index;
    crew_store(&fifo->length, kept, release);
    if (kept == 0)
        crew_fifo_retire_head(fifo);
    return length - kept;
}

static void assign_fifo(crew_fifo *to, const crew_fifo *from)
{
    to->head = from->head;
    to->tail = from->tail;
    to->spare = from->spare;
    to->head_index = from->head_index;
    to->tail_index = from->tail_index;
    crew_store(&to->length, crew_load(&from->length, relaxed), release);
}

void crew_fifo_swap(crew_fifo *one, crew_fifo *other)
{
    crew_fifo held = {0};
    assign_fifo(&held, one);
    assign_fifo(one, other);
    assign_fifo(other, &held);
}

static void free_chain(crew_block *block)
{
    while (block) {
        crew_block *next = block->next;
        free_block(block);
        block = next;
    }
}

void crew_fifo_clear(crew_fifo *fifo)
{
    free_chain(fifo->head);
    free_chain(fifo->spare);
    assign_fifo(fifo, &(crew_fifo){0});
}
