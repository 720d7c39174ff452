#include "pools.h"

#include "values.h"

#include <crew/view.h>

#include <stdlib.h>
#include <string.h>

typedef struct collector {
    crew_held_pool **end;
    bool failed;
} collector;

static void hold(void *context, crew_executor *pool, uint64_t id)
{
    collector *self = context;
    crew_held_pool *held = calloc(1, sizeof *held);
    if (!held) {
        self->failed = true;
        return;
    }
    *self->end = held;
    self->end = &held->next;
    held->id = id;
    crew_config config;
    if (crew_view_create(pool, CREW_MAY_INSPECT | CREW_MAY_CONFIGURE, &held->view) == CREW_OK &&
        crew_get_config(pool, &config) == CREW_OK)
        held->name = crew_json_text(config.name);
    self->failed |= !held->name;
}

crew_status crew_hold_pools(crew_held_pool **pools)
{
    *pools = NULL;
    collector found = {.end = pools};
    if (crew_visit_pools(hold, &found) == CREW_OK && !found.failed)
        return CREW_OK;
    crew_release_pools(*pools);
    *pools = NULL;
    return CREW_NO_MEMORY;
}

static void release_first(crew_held_pool **pools)
{
    crew_held_pool *first = *pools;
    *pools = first->next;
    if (first->view)
        crew_destroy(first->view);
    json_decref(first->name);
    free(first);
}

void crew_release_pools(crew_held_pool *pools)
{
    while (pools)
        release_first(&pools);
}

static bool answers_to(const crew_held_pool *pool, const char *wanted)
{
    uint64_t id;
    if (strncmp(wanted, "id:", 3) == 0 && crew_parse_count(wanted + 3, UINT64_MAX, &id))
        return id == pool->id;
    return strcmp(wanted, json_string_value(pool->name)) == 0 ||
           (crew_parse_count(wanted, UINT64_MAX, &id) && id == pool->id);
}

size_t crew_select_pool(crew_held_pool **pools, const char *wanted, crew_text *problem)
{
    size_t matches = 0;
    for (const crew_held_pool *pool = *pools; pool; pool = pool->next)
        matches += answers_to(pool, wanted);
    for (crew_held_pool **link = pools; *link;) {
        if (matches > 0 && !answers_to(*link, wanted))
            release_first(link);
        else
            link = &(*link)->next;
    }
    if (matches == 1)
        return 1;

    if (matches == 0)
        crew_text_print(problem, "there is no pool '%s'; the process has%s", wanted,
                        *pools ? "" : " none");
    else
        crew_text_print(problem, "'%s' could mean several pools; give the id of one of", wanted);
    for (const crew_held_pool *pool = *pools; pool; pool = pool->next)
        crew_text_print(problem, " %s (id:%ju)%s", json_string_value(pool->name),
                        (uintmax_t)pool->id, pool->next ? "," : "");
    return matches;
}

crew_status crew_list_workers(crew_executor *pool, crew_worker_info **workers, size_t *count)
{
    *workers = NULL;
    for (size_t capacity = 16;; capacity = 2 * *count) {
        free(*workers);
        if (!(*workers = calloc(capacity, sizeof **workers)))
            return CREW_NO_MEMORY;
        crew_status status = crew_get_workers(pool, *workers, capacity, count);
        if (status != CREW_OK || *count <= capacity)
            return status;
    }
}
