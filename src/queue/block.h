/* The memory of fifos. A short backlog lives in small blocks from malloc, and a deep one in mapped
 * blocks, whose pages certainly go back. */
#ifndef CREW_QUEUE_BLOCK_H
#define CREW_QUEUE_BLOCK_H

#include "os/os.h"

/* In slots. */
enum { CREW_DEEP_BACKLOG = 2048, CREW_LARGEST_BLOCK = 32 * 1024 };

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

/* Makes a block to follow a backlog of this many slots, or returns NULL. */
crew_block *crew_block_create(size_t backlog);

static inline bool crew_block_is_mapped(const crew_block *block)
{
    return block->capacity >= CREW_DEEP_BACKLOG;
}

/* A few mapped blocks are kept for any fifo to use, until crew_block_release_kept. */
void crew_block_free(crew_block *block);
void crew_block_release_kept(void);

#endif
