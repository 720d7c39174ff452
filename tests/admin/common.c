#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

crew_executor *create_named_pool(const char *name)
{
    crew_config config = sized(1, 2, 10);
    config.name = name;
    return create_pool(config);
}

json_t *parse(char *text)
{
    json_error_t error;
    json_t *parsed = json_loads(text, 0, &error);
    if (!parsed)
        fail_at(HERE, "%s in:\n%s", error.text, text);
    free(text);
    return parsed;
}

const crew_reply *request(crew_admin_access access, const char *format, ...)
{
    static crew_reply reply;
    char line[CREW_LONGEST_REQUEST];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *quote = line; (quote = strchr(quote, '\''));)
        *quote = '"';
    crew_text_clear(&reply.body);
    reply = crew_answer(line, strlen(line), access);
    return &reply;
}
