#include "queue/block.h"

#include "queue/shelf.h"

/* Sizes in bytes. A checker can shrink every small block to make boundaries common. */
#ifndef CREW_FIFO_TINY_BLOCKS
enum { SMALLEST_BLOCK = 256, LARGEST_SMALL_BLOCK = 4096 };
#else
enum { SMALLEST_BLOCK = 48, LARGEST_SMALL_BLOCK = 48 };
#endif

enum { SMALLEST_MAPPED_BLOCK = 64 * 1024, KEPT_BLOCKS = 8 };

/* Of the smallest mapped size. */
static crew_shelf_place kept_blocks[KEPT_BLOCKS];

static size_t block_size(const crew_block *block)
{
    return sizeof *block + block->capacity * sizeof(crew_slot);
}

/* Past the smallest, a mapped block is at most a sixteenth of the backlog, which bounds waste. */
crew_block *crew_block_create(size_t backlog)
{
    bool mapped = backlog >= CREW_DEEP_BACKLOG;
    crew_block *block = mapped ? crew_shelf_take(kept_blocks, KEPT_BLOCKS) : NULL;
    if (block)
        return block;
    size_t wanted = mapped ? crew_min(backlog, CREW_LARGEST_BLOCK * sizeof(crew_slot))
                           : crew_min(backlog * 4 * sizeof(crew_slot), LARGEST_SMALL_BLOCK);
    size_t size = mapped ? SMALLEST_MAPPED_BLOCK : SMALLEST_BLOCK;
    while (size * 2 <= wanted)
        size *= 2;
    block = mapped ? crew_os_map(size) : crew_os_allocate(size);
    if (block)
        block->capacity = (uint32_t)((size - sizeof *block) / sizeof(crew_slot));
    return block;
}

void crew_block_free(crew_block *block)
{
    if (!crew_block_is_mapped(block))
        crew_os_free(block);
    else if (block_size(block) > SMALLEST_MAPPED_BLOCK ||
             !crew_shelf_put(kept_blocks, KEPT_BLOCKS, block))
        crew_os_unmap(block, block_size(block));
}

void crew_block_release_kept(void)
{
    for (crew_block *block; (block = crew_shelf_take(kept_blocks, KEPT_BLOCKS));)
        crew_os_unmap(block, block_size(block));
}
