#include "base/log_format.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <utf8proc.h>

enum {
    NAME_BYTES = 128,
};

typedef enum escaping {
    AS_TEXT,
    AS_JSON_STRING,
    AS_JSON, /* which has its own quotes and backslashes */
} escaping;

TY_PRINTF(2, 3) static void put(ty_log_text *line, const char *format, ...)
{
    size_t room = sizeof line->bytes - line->size_bytes;
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(line->bytes + line->size_bytes, room, format, arguments);
    va_end(arguments);
    line->size_bytes += TY_MIN(size, room - 1);
}

/* Controls, the separators at which some viewers break a line, and the marks that turn text round. */
static bool is_unsafe(int32_t character)
{
    return character < 0x20 || (character >= 0x7F && character <= 0x9F) || character == 0x061C || character == 0x200E ||
           character == 0x200F || (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

static void put_escaped(ty_log_text *line, const char *text, size_t most_bytes, escaping how)
{
    for (const char *end = text + strnlen(text, most_bytes); text < end;) {
        int32_t character;
        ssize_t size = utf8proc_iterate((const uint8_t *)text, end - text, &character);
        if (size < 0) {
            put(line, "?");
        } else if (is_unsafe(character)) {
            put(line, how == AS_TEXT && character < 0x80 ? "\\x%02x" : "\\u%04x", (unsigned)character);
        } else if (how == AS_JSON_STRING && (character == '"' || character == '\\')) {
            put(line, "\\%c", character);
        } else {
            memcpy(line->bytes + line->size_bytes, text, (size_t)size);
            line->size_bytes += (size_t)size;
        }
        text += TY_MAX(size, 1);
    }
}

ty_time_text ty_time_format(uint64_t wall_ms)
{
    ty_time_text time;
    struct tm utc;
    gmtime_r(&(time_t){(time_t)(wall_ms / 1000)}, &utc);
    size_t size = strftime(time.text, sizeof time.text, "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(time.text + size, sizeof time.text - size, ".%03uZ", (unsigned)(wall_ms % 1000));
    return time;
}

/* As in proto3 JSON, 64-bit numbers are strings. */
static void put_number(ty_log_text *line, const char *key, uint64_t number, bool json, bool is_64_bit)
{
    const char *quote = is_64_bit ? "\"" : "";
    if (number && json)
        put(line, ",\"%s\":%s%" PRIu64 "%s", key, quote, number, quote);
    else if (number)
        put(line, " %s=%" PRIu64, key, number);
}

static void put_name(ty_log_text *line, const char *before, const char *name, const char *after, bool json)
{
    if (!name)
        return;
    put(line, "%s", before);
    put_escaped(line, name, NAME_BYTES, json ? AS_JSON_STRING : AS_TEXT);
    put(line, "%s", json ? "\"" : after);
}

static void put_subject(ty_log_text *line, const ty_log_subject *subject, bool json)
{
    put_number(line, "user", subject->user, json, true);
    put_number(line, "role", subject->role, json, true);
    put_name(line, json ? ",\"module\":\"" : " module=", subject->module, "", json);
    put_number(line, "opcode", subject->opcode, json, false);
    put_name(line, json ? ",\"message\":\"" : " (", subject->message, ")", json);
    put_number(line, "request", subject->number, json, false);
    put_name(line, json ? ",\"entity\":\"" : " entity=", subject->entity, "", json);
}

void ty_log_format(ty_log_text *line, const ty_log_record *record, const char *process, uint64_t wall_ms, bool json)
{
    static const char *const levels[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    const char *level = levels[record->level < TY_LOG_ERROR ? record->level : TY_LOG_ERROR];
    line->size_bytes = 0;
    put(line, "%s%s", json ? "{\"time\":\"" : "", ty_time_format(wall_ms).text);
    put(line, json ? "\",\"level\":\"%s\",\"process\":\"%s\"" : " %s %s:", level, process);
    size_t before = line->size_bytes;
    put_subject(line, &record->subject, json);
    put(line, "%s", json ? ",\"text\":\"" : line->size_bytes > before ? ": " : " ");
    put_escaped(line, record->text, TY_LOG_TEXT_BYTES, json ? AS_JSON_STRING : AS_TEXT);
    put(line, "%s", json ? "\"" : "");
    if (record->details) {
        put(line, "%s", json ? ",\"details\":" : " ");
        put_escaped(line, record->details, TY_LOG_DETAILS_BYTES, AS_JSON);
    }
    put(line, "%s", json ? "}\n" : "\n");
}
