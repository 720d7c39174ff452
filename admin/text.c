#include "text.h"

#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum { LAST_CODE_POINT = 0x10ffff };

static bool make_room(crew_text *text, size_t extra)
{
    size_t needed = text->length + extra + 1;
    if (!text->failed && needed > text->capacity) {
        char *grown = realloc(text->bytes, 2 * needed);
        text->failed = !grown;
        if (grown) {
            text->bytes = grown;
            text->capacity = 2 * needed;
        }
    }
    return !text->failed;
}

void crew_text_add(crew_text *text, const char *bytes, size_t length)
{
    if (!make_room(text, length))
        return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void crew_text_print(crew_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    text->failed |= length < 0;
    if (!make_room(text, length))
        return;
    va_start(arguments, format);
    text->length += vsnprintf(text->bytes + text->length, length + 1, format, arguments);
    va_end(arguments);
}

/* jansson escapes every other control character, but not DEL, which only a string can hold. */
static int add_piece(const char *bytes, size_t length, void *text)
{
    for (const char *del; (del = memchr(bytes, '\x7f', length)); bytes = del + 1) {
        crew_text_print(text, "%.*s\\u007F", (int)(del - bytes), bytes);
        length -= del + 1 - bytes;
    }
    crew_text_add(text, bytes, length);
    return 0;
}

void crew_text_add_json(crew_text *text, const json_t *value)
{
    size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    if (!value || json_dump_callback(value, add_piece, text, flags) != 0)
        text->failed = true;
}

void crew_text_clear(crew_text *text)
{
    free(text->bytes);
    *text = (crew_text){0};
}

crew_status crew_text_finish(crew_text *text, char **result)
{
    crew_text_add(text, "", 0);
    if (text->failed)
        crew_text_clear(text);
    *result = text->bytes;
    return *result ? CREW_OK : CREW_NO_MEMORY;
}

json_t *crew_json_text(const char *bytes)
{
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if (decoder == (iconv_t)-1)
        return NULL;
    crew_text text = {0};
    crew_text_add(&text, "", 0);
    for (size_t left = strlen(bytes); left > 0;) {
        wchar_t character;
        char *rest = (char *)bytes, *output = (char *)&character;
        size_t room = sizeof character, unread = left < 4 ? left : 4;
        iconv(decoder, &rest, &unread, &output, &room);
        /* glibc also decodes numbers that Unicode does not have. */
        bool is_valid = room == 0 && character <= LAST_CODE_POINT;
        size_t used = is_valid ? (size_t)(rest - bytes) : 1;
        crew_text_add(&text, is_valid ? bytes : REPLACEMENT_CHARACTER,
                      is_valid ? used : strlen(REPLACEMENT_CHARACTER));
        bytes += used;
        left -= used;
    }
    iconv_close(decoder);
    json_t *string = text.failed ? NULL : json_string(text.bytes);
    crew_text_clear(&text);
    return string;
}

json_t *crew_json_at(const json_t *object, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        object = json_object_getn(object, path, dot - path);
    return json_object_get(object, path);
}

const char *crew_string_at(const json_t *object, const char *path)
{
    const char *string = json_string_value(crew_json_at(object, path));
    return string ? string : "";
}

double crew_number_at(const json_t *object, const char *path)
{
    return json_number_value(crew_json_at(object, path));
}
