/* The public calls that need no executor. */
#include "os/os.h"

int crew_version(void)
{
    return CREW_VERSION;
}

crew_duration crew_now(void)
{
    return crew_os_now();
}

crew_duration crew_duration_of(int64_t count, crew_duration unit)
{
    crew_duration product;
    if (__builtin_mul_overflow(count, unit, &product))
        return (count < 0) == (unit < 0) ? CREW_FOREVER : INT64_MIN;
    return product;
}

const char *crew_strerror(crew_status status)
{
    switch (status) {
#define CREW_STATUS_TEXT(name, text)                                                               \
    case name:                                                                                     \
        return text;
        CREW_STATUSES(CREW_STATUS_TEXT)
#undef CREW_STATUS_TEXT
    }
    return "unknown status";
}
