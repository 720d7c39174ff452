#include "os/os.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *crew_os_allocate(size_t size)
{
    return malloc(size);
}

void *crew_os_allocate_lines(size_t size)
{
    size_t rounded = (size + CREW_CACHE_LINE - 1) / CREW_CACHE_LINE * CREW_CACHE_LINE;
    void *memory = aligned_alloc(CREW_CACHE_LINE, rounded);
    return memory ? memset(memory, 0, rounded) : NULL;
}

void crew_os_free(void *memory)
{
    free(memory);
}

void *crew_os_map(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#ifdef MAP_POPULATE
    flags |= MAP_POPULATE; /* one trip into the kernel instead of a fault for each page */
#endif
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void crew_os_unmap(void *memory, size_t size)
{
    munmap(memory, size);
}
