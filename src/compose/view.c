#include <crew/view.h>

#include "pool/engine.h"

crew_status crew_view_create(crew_executor *executor, unsigned rights, crew_executor **view)
{
    if (!view)
        return CREW_INVALID;
    *view = NULL;
    crew_status status =
        rights <= CREW_ALL_RIGHTS ? crew_check_handle(executor, rights) : CREW_INVALID;
    if (status != CREW_OK)
        return status;
    *view = crew_os_allocate(sizeof **view);
    if (!*view)
        return CREW_NO_MEMORY;
    **view = *executor;
    (*view)->is_borrowed = false;
    (*view)->rights = (uint8_t)rights;
    crew_engine_retain(executor->engine);
    return CREW_OK;
}
