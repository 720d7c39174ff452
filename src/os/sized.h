/* Copies public structs to and from a program that was built with another version of them. */
#ifndef CREW_OS_SIZED_H
#define CREW_OS_SIZED_H

#include "os/os.h"

#include <string.h>

/* Fields that one side lacks become zero. */
static inline void crew_copy_sized(void *to, size_t to_size, const void *from, size_t from_size)
{
    if (crew_likely(to_size == from_size)) {
        memcpy(to, from, from_size);
        return;
    }
    memset(to, 0, to_size);
    memcpy(to, from, crew_min(to_size, from_size));
}

/* Returns false if the program set a field that this library does not know. */
static inline bool crew_import_sized(void *ours, size_t our_size, const void *theirs,
                                     size_t their_size)
{
    crew_copy_sized(ours, our_size, theirs, their_size);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return false;
    return true;
}

#endif
