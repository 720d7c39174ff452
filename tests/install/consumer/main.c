/* A user's program, valid as C11 and as C++17. It prints the version of the library. */
#ifdef SINGLE_FILE
#include "crew.h"
#else
#include <crew/crew.h>
#include <crew/parallel.h>
#endif

#ifdef WITH_ADMIN
#include <crew/admin.h>
#include <string.h>
#endif

#include "../expect.h"

static void set(void *flag)
{
    *(bool *)flag = true;
}

int main(void)
{
    bool posted = false, left = false, right = false;
    crew_config config = crew_fixed(2);
    crew_executor *pool;
    expect(crew_create(&config, &pool) == CREW_OK);
    expect(crew_post(pool, set, &posted) == CREW_OK);
    expect(crew_fork_join(pool, set, &left, set, &right) == CREW_OK);
#ifdef WITH_ADMIN
    char *metrics;
    expect(crew_admin_metrics(&metrics) == CREW_OK && strstr(metrics, "pool=\"crew\""));
    free(metrics);
#endif
    expect(crew_destroy(pool) == CREW_OK);
    expect(posted && left && right);

    expect(crew_version() == CREW_VERSION);
    printf("%d.%d.%d\n", CREW_VERSION_MAJOR, CREW_VERSION_MINOR, CREW_VERSION_PATCH);
    return EXIT_SUCCESS;
}
