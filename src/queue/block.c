#include "queue/block.h"

/* Sizes in bytes. A checker can shrink every small block to make boundaries common. */
#ifndef CREW_FIFO_TINY_BLOCKS
enum { SMALLEST_BLOCK = 256, LARGEST_SMALL_BLOCK = 4096 };
#else
enum { SMALLEST_BLOCK = 48, LARGEST_SMALL_BLOCK = 48 };
#endif

enum { SMALLEST_MAPPED_BLOCK = 64 * 1024, KEPT_BLOCKS = 8 };

/* Of the smallest mapped size. They need no lock, so a forked child can go on using them. */
static _Atomic(crew_block *) kept_blocks[KEPT_BLOCKS];

static size_t block_size(const crew_block *block)
{
    return sizeof *block + block->capacity * sizeof(crew_slot);
}

static crew_block *take_kept_block(void)
{
    crew_block *block = NULL;
    for (int i = 0; !block && i < KEPT_BLOCKS; i++)
        if (crew_load(&kept_blocks[i], relaxed))
            block = crew_swap(&kept_blocks[i], NULL, acquire); /* pairs with keep_block */
    return block;
}

static bool keep_block(crew_block *block)
{
    for (int i = 0; i < KEPT_BLOCKS; i++) {
        crew_block *none = NULL;
        if (!crew_load(&kept_blocks[i], relaxed) &&
            crew_compare_swap(&kept_blocks[i], &none, block, release))
            return true;
    }
    return false;
}

/* Past the smallest, a mapped block is at most a sixteenth of the backlog, which bounds waste. */
crew_block *crew_block_create(size_t backlog)
{
    bool mapped = backlog >= CREW_DEEP_BACKLOG;
    crew_block *block = mapped ? take_kept_block() : NULL;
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
    else if (block_size(block) > SMALLEST_MAPPED_BLOCK || !keep_block(block))
        crew_os_unmap(block, block_size(block));
}

void crew_block_release_kept(void)
{
    for (crew_block *block; (block = take_kept_block());)
        crew_os_unmap(block, block_size(block));
}
