#include "queue/fifo.h"

#include <string.h>

enum { MOST_SPARES = 8 };

static void keep_spare(crew_fifo *fifo, crew_block *block)
{
    block->spares = fifo->spare ? fifo->spare->spares + 1 : 1;
    block->next = fifo->spare;
    fifo->spare = block;
}

static void recycle_block(crew_fifo *fifo, crew_block *block)
{
    if (crew_block_is_mapped(block) || (fifo->spare && fifo->spare->spares >= MOST_SPARES))
        crew_block_free(block);
    else
        keep_spare(fifo, block);
}

static void set_tail(crew_fifo *fifo, crew_block *block, size_t index)
{
    fifo->tail = block;
    fifo->tail_index = (uint32_t)index;
    fifo->tail_capacity = block ? block->capacity : 0;
}

/* A spare is in a consumer's cache. The one after it is fetched a whole block ahead. */
static crew_block *take_spare(crew_fifo *fifo)
{
    crew_block *block = fifo->spare;
    crew_prefetch_lines(block, 0, CREW_FIFO_LOOKAHEAD);
    fifo->spare = block->next;
    if (fifo->spare)
        crew_prefetch_lines(fifo->spare, 0, CREW_FIFO_LOOKAHEAD);
    return block;
}

bool crew_fifo_extend(crew_fifo *fifo)
{
    if (crew_fifo_has_room(fifo))
        return true;
    /* The spares stay out of a deep backlog, so that they are there when it has drained. */
    size_t backlog = crew_load(&fifo->length, relaxed);
    if (backlog > UINT32_MAX - CREW_LARGEST_BLOCK)
        return false;
    crew_block *block =
        backlog < CREW_DEEP_BACKLOG && fifo->spare ? take_spare(fifo) : crew_block_create(backlog);
    if (!block)
        return false;
    block->next = NULL;
    *(fifo->tail ? &fifo->tail->next : &fifo->head) = block;
    set_tail(fifo, block, 0);
    return true;
}

void crew_fifo_retire_head(crew_fifo *fifo)
{
    crew_block *head = fifo->head;
    crew_block *next = head->next;
    fifo->head_index = 0;
    if (!next) {
        fifo->tail_index = 0;
        if (!crew_block_is_mapped(head))
            return;
        set_tail(fifo, NULL, 0);
    }
    fifo->head = next;
    if (next && next->next)
        __builtin_prefetch(next->next);
    if (next && !crew_block_is_mapped(next) && next->capacity > head->capacity)
        crew_block_free(head); /* the fifo has outgrown it */
    else
        recycle_block(fifo, head);
}

size_t crew_fifo_push_many(crew_fifo *fifo, const crew_slot *slots, size_t count)
{
    size_t pushed = 0;
    while (pushed < count && crew_fifo_extend(fifo)) {
        size_t room = fifo->tail_capacity - fifo->tail_index;
        size_t part = crew_min(count - pushed, room);
        crew_slot *at = &fifo->tail->slots[fifo->tail_index];
        memcpy(at, slots + pushed, part * sizeof *slots);
        crew_prefetch_lines(at, crew_max(part * sizeof *at, CREW_FIFO_LOOKAHEAD),
                            part * sizeof *at + CREW_FIFO_LOOKAHEAD);
        fifo->tail_index += (uint32_t)part;
        crew_count(&fifo->length, part);
        pushed += part;
    }
    return pushed;
}

size_t crew_fifo_move(crew_fifo *from, crew_fifo *to, size_t most)
{
    size_t length = crew_load(&from->length, relaxed);
    size_t wanted = crew_min(most, length);
    if (wanted == length && crew_load(&to->length, relaxed) == 0 && crew_fifo_extend(to)) {
        crew_fifo_hand_over(from, to);
        return length;
    }
    size_t moved = 0;
    for (bool has_memory = true; has_memory && moved < wanted;) {
        size_t available = from->head->capacity - from->head_index;
        size_t offered = crew_min(wanted - moved, available);
        size_t count = crew_fifo_push_many(to, &from->head->slots[from->head_index], offered);
        has_memory = count == offered;
        from->head_index += (uint32_t)count;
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
    set_tail(fifo, writing.block, writing.index);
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
    to->tail_capacity = from->tail_capacity;
    crew_store(&to->length, crew_load(&from->length, relaxed), release);
}

/* The empty fifo's block goes back as a spare, so that the next push fetches it. */
void crew_fifo_hand_over(crew_fifo *from, crew_fifo *to)
{
    if (to->tail)
        keep_spare(to, to->tail);
    crew_fifo emptied = {.spare = to->spare};
    assign_fifo(to, from);
    assign_fifo(from, &emptied);
    crew_prefetch_lines(to->head, 0, CREW_FIFO_LOOKAHEAD);
}

static void free_chain(crew_block *block)
{
    while (block) {
        crew_block *next = block->next;
        crew_block_free(block);
        block = next;
    }
}

void crew_fifo_clear(crew_fifo *fifo)
{
    free_chain(fifo->head);
    free_chain(fifo->spare);
    assign_fifo(fifo, &(crew_fifo){0});
    crew_block_release_kept(); /* so that none outlives the last fifo */
}
