#include "settings/environment.h"

#include "settings/yaml.h"
#include "wire/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PREFIX "TYR_"
#define SEPARATOR "__"

/* Kubernetes, for one, sets TYR_GATEWAY_PORT for a service of that name. A single underscore is never a setting. */
static bool is_setting(const char *entry)
{
    const char *equals = strchr(entry, '=');
    if (!equals || strncmp(entry, PREFIX, strlen(PREFIX)) != 0)
        return false;
    const char *separator = strstr(entry + strlen(PREFIX), SEPARATOR);
    return separator && separator < equals;
}

static ty_override parse_entry(const char *entry, ty_arena *arena)
{
    size_t name_bytes = strcspn(entry, "=");
    char *variable = ty_arena_copy(arena, entry, strlen(entry));
    variable[name_bytes] = '\0';
    ty_override override = {
        .variable = variable,
        .text = variable + name_bytes + 1,
        .keys = ty_arena_zeroed(arena, name_bytes / strlen(SEPARATOR), sizeof(char *)),
    };
    char *key = ty_arena_copy(arena, entry + strlen(PREFIX), name_bytes - strlen(PREFIX));
    for (char *letter = key; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (char *end; (end = strstr(key, SEPARATOR)); key = end + strlen(SEPARATOR)) {
        *end = '\0';
        override.keys[override.key_count++] = key;
    }
    override.keys[override.key_count++] = key;
    return override;
}

static int compare_names(const void *left, const void *right)
{
    return strcasecmp(((const ty_override *)left)->variable, ((const ty_override *)right)->variable);
}

ty_override *ty_overrides_collect(char *const *environment, ty_arena *arena, size_t *count)
{
    size_t entries = 0;
    while (environment && environment[entries])
        entries++;
    ty_override *overrides = ty_arena_zeroed(arena, entries, sizeof *overrides);
    *count = 0;
    for (size_t i = 0; i < entries; i++)
        if (is_setting(environment[i]))
            overrides[(*count)++] = parse_entry(environment[i], arena);
    qsort(overrides, *count, sizeof *overrides, compare_names);
    return overrides;
}

static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *type, const char *key)
{
    for (unsigned i = 0; i < type->n_fields; i++)
        if (strcasecmp(type->fields[i].name, key) == 0)
            return &type->fields[i];
    return NULL;
}

static ty_status replace(ty_value *value, const ty_override *override, bool verbatim, ty_arena *arena, ty_error *error)
{
    *value =
        (ty_value){.source = override->variable, .name = value->name, .parent = value->parent, .next = value->next};
    if (!ty_text_is_valid(override->text, strlen(override->text)))
        return ty_value_refuse(value, error, "is not UTF-8");
    if (!verbatim)
        return ty_yaml_read_text(value, override->text, arena, error);
    value->kind = TY_VALUE_TEXT;
    value->text = override->text;
    return TY_OK;
}

ty_status ty_override_apply(const ty_override *override, size_t depth, const ProtobufCMessageDescriptor *type,
                            ty_value *section, ty_arena *arena, ty_error *error)
{
    for (; depth < override->key_count; depth++) {
        if (section->kind == TY_VALUE_NULL)
            section->kind = TY_VALUE_MAP;
        if (section->kind != TY_VALUE_MAP)
            return ty_value_expect(section, "keys and values", error);
        const ProtobufCFieldDescriptor *field = find_field(type, override->keys[depth]);
        const char *name = field ? field->name : override->keys[depth];
        ty_value *item = ty_value_find(section, name);
        if (!item)
            item = ty_value_add(arena, section, name, TY_VALUE_NULL);
        /* An unknown key goes in as well, so that the binder refuses it as it would one in the file. */
        if (!field)
            return replace(item, override, true, arena, error);
        bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED, nested = field->type == PROTOBUF_C_TYPE_MESSAGE;
        if (depth + 1 == override->key_count)
            return replace(item, override, !repeated && !nested, arena, error);
        if (repeated || !nested) {
            ty_fail(error, TY_INVALID_ARGUMENT, "\"%s\" has no keys that a variable can set; give it whole", name);
            return ty_value_locate(&(ty_value){.source = override->variable}, error);
        }
        section = item;
        type = field->descriptor;
    }
    return replace(section, override, false, arena, error);
}
