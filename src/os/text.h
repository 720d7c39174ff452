#ifndef CREW_OS_TEXT_H
#define CREW_OS_TEXT_H

#include <string.h>

/* How much of text fits in `most` bytes without splitting a UTF-8 character. */
static inline size_t crew_fitting_length(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    for (int dropped = 0; dropped < 3 && length > 0 && (text[length] & 0xC0) == 0x80; dropped++)
        length--;
    return length;
}

#endif
