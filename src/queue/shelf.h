/* A few places for pointers that any thread may put and take. It needs no lock, so a forked child
 * can go on using it. Zeroed memory is an empty shelf. */
#ifndef CREW_QUEUE_SHELF_H
#define CREW_QUEUE_SHELF_H

#include "os/os.h"

typedef _Atomic(void *) crew_shelf_place;

/* Returns false if there is no room. */
static inline bool crew_shelf_put(crew_shelf_place *shelf, size_t places, void *item)
{
    for (size_t i = 0; i < places; i++) {
        void *empty = NULL;
        if (!crew_load(&shelf[i], relaxed) && crew_compare_swap(&shelf[i], &empty, item, seq_cst))
            return true;
    }
    return false;
}

/* Takes one of the latest put, or returns NULL. */
static inline void *crew_shelf_take(crew_shelf_place *shelf, size_t places)
{
    void *item = NULL;
    while (!item && places-- > 0)
        if (crew_load(&shelf[places], seq_cst))
            item = crew_swap(&shelf[places], NULL, acquire); /* pairs with crew_shelf_put */
    return item;
}

#endif
