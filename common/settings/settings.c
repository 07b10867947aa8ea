#include "settings/settings.h"

#include "base/memory.h"
#include "settings/check.h"
#include "settings/environment.h"
#include "settings/yaml.h"
#include "wire/binder.h"
#include "wire/body.h"
#include "wire/field.h"
#include "wire/text.h"

#include <strings.h>

/* The one top-level key that settings.proto does not declare: the types below it are known only once modules load. */
#define MODULES "modules"

struct ty_settings {
    ty_arena arena;
    const char *path;
    ty_value *root; /* what was given, and where. It is kept for the errors that come later */
    ty_override *overrides;
    size_t override_count;
    Settings__Settings *values;
    const Settings__Settings *file_values; /* before the environment */
};

/* The type of the settings of a module that has none. */
static const ProtobufCMessageDescriptor no_keys;

static bool is_for_a_module(const ty_override *override)
{
    return strcmp(override->keys[0], MODULES) == 0;
}

/* `modules` counts as a key here, as it does to whoever writes the file. */
static ty_status refuse_unknown_section(const ty_value *section, ty_error *error)
{
    const ProtobufCMessageDescriptor *type = &settings__settings__descriptor;
    ty_nearest nearest = {.word = section->name};
    for (unsigned i = 0; i < type->n_fields; i++)
        ty_nearest_offer(&nearest, type->fields[i].name);
    ty_nearest_offer(&nearest, MODULES);
    return ty_value_refuse(section, error, "unknown key; the nearest valid one is \"%s\"", nearest.best);
}

/* Binds all but `modules`, and gives each absent section its defaults. */
static ty_status bind_own(ty_settings *settings, ty_error *error)
{
    const ProtobufCMessageDescriptor *type = &settings__settings__descriptor;
    const ty_value *modules = ty_value_find(settings->root, MODULES);
    ty_value own = {.kind = TY_VALUE_MAP};
    for (const ty_value *section = settings->root->first; section; section = section->next) {
        if (section == modules)
            continue;
        if (strcmp(section->name, MODULES) == 0)
            return ty_value_refuse(section, error, "is given twice");
        if (!ty_field_find(type, section->name))
            return refuse_unknown_section(section, error);
        ty_value *copy = ty_value_add(&settings->arena, &own, NULL, TY_VALUE_NULL);
        *copy = *section;
        copy->next = NULL;
    }
    settings->values = ty_binder_bind(&(ty_binder){.arena = &settings->arena}, type, &own, error);
    if (!settings->values)
        return error->status;
    for (const ProtobufCFieldDescriptor *field = type->fields; field < type->fields + type->n_fields; field++) {
        void **section = (void **)((char *)settings->values + field->offset);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED && !*section)
            *section = ty_body_create(field->descriptor, &settings->arena);
    }
    return TY_OK;
}

static ty_status read_file(ty_settings *settings, ty_error *error)
{
    ty_value *root = settings->root;
    root->source = settings->path;
    if (settings->path)
        TY_TRY(ty_yaml_read_file(root, &settings->arena, error));
    if (root->kind == TY_VALUE_NULL)
        root->kind = TY_VALUE_MAP;
    /* Not quoted: a file that is one piece of text may be the secret, named by mistake. */
    if (root->kind != TY_VALUE_MAP)
        return ty_value_refuse(root, error, "expected sections such as \"gateway:\"");
    TY_TRY(bind_own(settings, error));
    settings->file_values = settings->values;
    return TY_OK;
}

static ty_status read_environment(ty_settings *settings, char *const *environment, ty_error *error)
{
    settings->overrides = ty_overrides_collect(environment, &settings->arena, &settings->override_count);
    for (size_t i = 0; i < settings->override_count; i++)
        if (!is_for_a_module(&settings->overrides[i]))
            TY_TRY(ty_override_apply(&settings->overrides[i], 0, &settings__settings__descriptor, settings->root,
                                     &settings->arena, error));
    return bind_own(settings, error);
}

size_t ty_settings_find_service(const Settings__Settings *values, const char *name)
{
    size_t index = 0;
    while (index < values->n_services && strcmp(values->services[index]->name, name) != 0)
        index++;
    return index;
}

typedef int (*compare_fn)(const char *, const char *);

static bool is_among(char *const *names, size_t count, compare_fn compare, ty_nearest *wanted)
{
    for (size_t i = 0; i < TY_MIN(count, TY_SETTINGS_MAX_MODULES); i++) {
        if (compare(names[i], wanted->word) == 0)
            return true;
        ty_nearest_offer(wanted, names[i]);
    }
    return false;
}

static bool is_listed(const Settings__Settings *values, compare_fn compare, ty_nearest *wanted)
{
    bool found = is_among(values->login->modules, values->login->n_modules, compare, wanted) ||
                 is_among(values->world->modules, values->world->n_modules, compare, wanted);
    for (size_t i = 0; !found && i < values->n_services; i++)
        found = is_among(values->services[i]->modules, values->services[i]->n_modules, compare, wanted);
    return found;
}

/* The file's lists count too, so that a variable can narrow a list without making the file's sections wrong. */
static ty_status require_listed(const ty_settings *settings, const ty_value *section, compare_fn compare,
                                ty_error *error)
{
    ty_nearest nearest = {.word = section->name};
    if (is_listed(settings->values, compare, &nearest) || is_listed(settings->file_values, compare, &nearest))
        return TY_OK;
    ty_value_refuse(section, error, "neither login.modules nor world.modules lists this module%s",
                    settings->values->n_services ? ", nor does a service" : "");
    if (nearest.best)
        ty_fail(error, error->status, "%s; the nearest that they list is \"%s\"", error->message, nearest.best);
    return error->status;
}

static ty_value *find_section(const ty_value *modules, const char *name)
{
    ty_value *section = modules && modules->kind == TY_VALUE_MAP ? modules->first : NULL;
    while (section && strcmp(section->name, name) != 0)
        section = section->next;
    return section;
}

static ty_status check_module_sections(ty_settings *settings, ty_error *error)
{
    ty_value *modules = ty_value_find(settings->root, MODULES);
    if (!modules)
        modules = ty_value_add(&settings->arena, settings->root, MODULES, TY_VALUE_NULL);
    if (modules->kind == TY_VALUE_NULL)
        modules->kind = TY_VALUE_MAP;
    if (modules->kind != TY_VALUE_MAP)
        return ty_value_expect(modules, "a section for each module (to load one, list it in world.modules)", error);
    for (const ty_value *section = modules->first; section; section = section->next) {
        TY_TRY(require_listed(settings, section, strcmp, error));
        if (find_section(modules, section->name) != section)
            return ty_value_refuse(section, error, "is given twice");
    }
    for (size_t i = 0; i < settings->override_count; i++) {
        const ty_override *override = &settings->overrides[i];
        ty_value section = {.source = override->variable, .name = override->keys[1], .parent = modules};
        if (is_for_a_module(override))
            TY_TRY(require_listed(settings, &section, strcasecmp, error));
    }
    return TY_OK;
}

/* Only the values of a file have lines. */
static void resolve_path(ty_settings *settings, const char *section, const char *key, char **path)
{
    const ty_value *given = ty_value_find(ty_value_find(settings->root, section), key);
    const char *slash = settings->path ? strrchr(settings->path, '/') : NULL;
    if (slash && **path != '/' && (!given || given->line))
        *path = ty_arena_format(&settings->arena, "%.*s/%s", (int)(slash - settings->path), settings->path, *path);
}

static ty_status load(ty_settings *settings, char *const *environment, ty_error *error)
{
    TY_TRY(read_file(settings, error));
    TY_TRY(read_environment(settings, environment, error));
    TY_TRY(ty_settings_check(settings, error));
    TY_TRY(check_module_sections(settings, error));
    Settings__Settings *values = settings->values;
    resolve_path(settings, "cluster", "secret_file", &values->cluster->secret_file);
    if (*values->gateway->certificate_file) {
        resolve_path(settings, "gateway", "certificate_file", &values->gateway->certificate_file);
        resolve_path(settings, "gateway", "key_file", &values->gateway->key_file);
    }
    if (*values->gateway->web_folder)
        resolve_path(settings, "gateway", "web_folder", &values->gateway->web_folder);
    if (*values->log->folder)
        resolve_path(settings, "log", "folder", &values->log->folder);
    if (*values->admin->tokens_file)
        resolve_path(settings, "admin", "tokens_file", &values->admin->tokens_file);
    if (*values->http->ca_file)
        resolve_path(settings, "http", "ca_file", &values->http->ca_file);
    if (*values->tables->folder)
        resolve_path(settings, "tables", "folder", &values->tables->folder);
    for (size_t i = 0; i < values->process->n_module_path; i++)
        resolve_path(settings, "process", "module_path", &values->process->module_path[i]);
    return TY_OK;
}

ty_settings *ty_settings_create(const char *path, char *const *environment, ty_error *error)
{
    ty_settings *settings = TY_NEW(ty_settings);
    settings->path = path ? ty_arena_copy(&settings->arena, path, strlen(path)) : NULL;
    settings->root = ty_value_add(&settings->arena, NULL, NULL, TY_VALUE_NULL);
    if (load(settings, environment, error) == TY_OK)
        return settings;
    ty_settings_destroy(settings);
    return NULL;
}

void ty_settings_destroy(ty_settings *settings)
{
    if (settings)
        ty_arena_release(&settings->arena);
    free(settings);
}

const Settings__Settings *ty_settings_values(const ty_settings *settings)
{
    return settings->values;
}

static ty_status override_module(ty_settings *settings, const ProtobufCMessageDescriptor *type, ty_value *section,
                                 ty_error *error)
{
    for (size_t i = 0; i < settings->override_count; i++) {
        const ty_override *override = &settings->overrides[i];
        if (is_for_a_module(override) && strcasecmp(override->keys[1], section->name) == 0)
            TY_TRY(ty_override_apply(override, 2, type, section, &settings->arena, error));
    }
    return TY_OK;
}

const void *ty_settings_bind_module(ty_settings *settings, const char *name, const ProtobufCMessageDescriptor *type,
                                    ty_error *error)
{
    ty_arena *arena = &settings->arena;
    ty_value *modules = ty_value_find(settings->root, MODULES), *section = find_section(modules, name);
    if (!section)
        section = ty_value_add(arena, modules, ty_arena_copy(arena, name, strlen(name)), TY_VALUE_NULL);
    if (override_module(settings, type ? type : &no_keys, section, error) != TY_OK)
        return NULL;
    if (type)
        return ty_binder_bind(&(ty_binder){.arena = arena}, type, section, error);
    if (section->kind == TY_VALUE_NULL || (section->kind == TY_VALUE_MAP && !section->first))
        return settings;
    ty_value_refuse(section->kind == TY_VALUE_MAP ? section->first : section, error, "this module has no settings");
    return NULL;
}

static const ty_value *step_into(const ty_value *value, const char *key)
{
    if (value->kind != TY_VALUE_LIST)
        return ty_value_find(value, key);
    char *end;
    const ty_value *item = value->first;
    for (unsigned long index = strtoul(key, &end, 10); item && index; index--)
        item = item->next;
    return *end ? NULL : item;
}

ty_status ty_settings_refuse(const ty_settings *settings, const char *key, const char *problem, ty_error *error)
{
    ty_value place = {.source = settings->path};
    char *keys = ty_heap_text(key), *rest = keys;
    for (const ty_value *value = settings->root; rest && (value = step_into(value, strsep(&rest, ".")));)
        if (value->source)
            place = *value;
    free(keys);
    ty_fail(error, TY_INVALID_ARGUMENT, "%s: %s", key, problem);
    return ty_value_locate(&place, error);
}
