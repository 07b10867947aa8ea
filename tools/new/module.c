#include "base/install.h"
#include "base/memory.h"
#include "settings/yaml.h"
#include "tools/files.h"
#include "tools/new/enlist.h"
#include "tools/new/new.h"
#include "tools/new/template.h"
#include "tools/protos.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SETTINGS "tyr.yaml"
#define TEST_ENDING "_test"

enum {
    LONGEST_NAME = 40,
    /* No stock module will ever have an id or an opcode from these on. */
    FIRST_ID = 1024,
    FIRST_OPCODE = 4096,
    OPCODES_PER_MODULE = 64,
};

static const char *const services[] = {"world", "login"};

/* Tyr's own names that no installed .proto shows, and what YAML would not read as a name. */
static const char *const reserved_names[] = {"tyr", "ty", "link", "settings", "storage", "null"};

static bool is_among(const char *word, const char *const *words, size_t count)
{
    while (count && strcmp(words[count - 1], word) != 0)
        count--;
    return count;
}

static bool is_stock(const char *name, ty_arena *arena)
{
    char *path = ty_install_path(ty_arena_format(arena, "share/tyr/modules/%s", name));
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* It becomes a package, a file and a part of C names, where protobuf-c joins parts with two underscores. */
static ty_status check_spelling(const char *name, ty_error *error)
{
    size_t length = strlen(name);
    if (length > LONGEST_NAME || !islower((unsigned char)*name) || name[length - 1] == '_' || strstr(name, "__") ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "'%.80s' cannot name a module: start with a letter, and use up to %d of a-z and 0-9, with one _ "
                       "between words, as in daily_rewards",
                       name, LONGEST_NAME);
    if (length >= strlen(TEST_ENDING) && strcmp(name + length - strlen(TEST_ENDING), TEST_ENDING) == 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s.c would be built as a test: choose a name with another ending",
                       name);
    if (is_among(name, reserved_names, TY_COUNT(reserved_names)))
        return ty_fail(error, TY_INVALID_ARGUMENT, "the name %s is reserved", name);
    return TY_OK;
}

static ty_status check_is_free(const char *name, ty_proto *protos, ty_arena *arena, ty_error *error)
{
    if (is_stock(name, arena))
        return ty_fail(
            error, TY_INVALID_ARGUMENT,
            "%s is a stock module. Choose another name or, to replace it with a copy of your own, add --copy", name);
    const ty_proto *taken = ty_protos_find(protos, ty_arena_format(arena, "%s.proto", name));
    for (const ty_proto *proto = protos; proto && !taken; proto = proto->next)
        taken = strcmp(proto->package, name) == 0 ? proto : NULL;
    return taken ? ty_fail(error, TY_INVALID_ARGUMENT, "the name %s is taken by %s", name, taken->path) : TY_OK;
}

/* As protobuf-c spells a package: DailyRewards in types, or DAILY_REWARDS in constants. */
static const char *respell(const char *name, bool as_type, ty_arena *arena)
{
    char *spelled = ty_arena_zeroed(arena, strlen(name) + 1, 1), *end = spelled;
    for (const char *at = name; *at; at++)
        if (!as_type || *at != '_')
            *end++ = (char)(!as_type || at == name || at[-1] == '_' ? toupper((unsigned char)*at) : *at);
    return spelled;
}

/* Numbers go on from the highest and fill no gap, where a removed module's state or clients may still be about. */
static ty_status write_new(const ty_new_module_desc *desc, const char *folder, ty_arena *arena, ty_error *error)
{
    ty_proto *protos;
    TY_TRY(ty_protos_read(".", arena, &protos, error));
    TY_TRY(check_is_free(desc->name, protos, arena, error));
    uint32_t id = FIRST_ID, opcode = FIRST_OPCODE;
    for (const ty_proto *proto = protos; proto; proto = proto->next) {
        id = TY_MAX(id, proto->id + 1);
        opcode = TY_MAX(opcode, (proto->last_opcode / OPCODES_PER_MODULE + 1) * OPCODES_PER_MODULE);
        if (opcode > UINT16_MAX || id > INT32_MAX)
            return ty_fail(error, TY_INVALID_ARGUMENT, "there is no id or no block of opcodes above those of %s",
                           proto->path);
    }
    const ty_blank blanks[] = {
        {"@name@", desc->name},
        {"@Name@", respell(desc->name, true, arena)},
        {"@NAME@", respell(desc->name, false, arena)},
        {"@id@", ty_arena_format(arena, "%u", id)},
        {"@opcode@", ty_arena_format(arena, "%u", opcode)},
        {"@last_opcode@", ty_arena_format(arena, "%u", opcode + OPCODES_PER_MODULE - 1)},
        {0},
    };
    TY_TRY(ty_template_copy("templates/module", folder, blanks, arena, error));
    /* A game's own service is the same sort of process as a login. */
    const char *code = strcmp(desc->service, "world") == 0 ? "templates/world" : "templates/login";
    TY_TRY(ty_template_copy(code, folder, blanks, arena, error));
    printf("Made %s, with id %u and the opcodes from %u.\n", folder, id, opcode);
    return TY_OK;
}

static ty_status write_copy(const char *name, const char *folder, ty_arena *arena, ty_error *error)
{
    if (!is_stock(name, arena))
        return ty_fail(error, TY_INVALID_ARGUMENT, "there is no stock module %s to copy", name);
    TY_TRY(ty_template_copy(ty_arena_format(arena, "modules/%s", name), folder, &(ty_blank){0}, arena, error));
    printf("Made %s, which takes the place of the stock module, under its id and opcodes.\n", folder);
    return TY_OK;
}

static ty_status enlist(const ty_new_module_desc *desc, const char *yaml, ty_arena *arena, ty_error *error)
{
    if (ty_yaml_lists(yaml, desc->service, desc->name))
        return TY_OK;
    const char *edited = ty_yaml_enlist(yaml, desc->service, desc->name, arena);
    if (!edited && !ty_service_is_stock(desc->service)) {
        printf("It is not listed yet. Add it yourself to the modules of %s, under services in " SETTINGS ".\n",
               desc->service);
        return TY_OK;
    }
    if (!edited) {
        printf("It is not listed yet, as " SETTINGS " has no list %s.modules that can be extended. Add it yourself:\n\n"
               "  %s:\n    modules: [%s]\n",
               desc->service, desc->service, desc->name);
        return TY_OK;
    }
    TY_TRY(ty_file_write(SETTINGS, edited, strlen(edited), error));
    printf("Listed it under %s.modules in " SETTINGS ".\n", desc->service);
    return TY_OK;
}

ty_status ty_new_module(const ty_new_module_desc *desc, ty_arena *arena, ty_error *error)
{
    TY_TRY(check_spelling(desc->name, error));
    if (access(SETTINGS, F_OK) != 0)
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "there is no " SETTINGS " here. Go to a game's folder, or make one with: tyr new game DIR");
    TY_TRY(ty_yaml_read_file(&(ty_value){.source = SETTINGS}, arena, error));
    const char *yaml = ty_file_read(SETTINGS, arena, NULL, error);
    if (!yaml)
        return error->status;
    if (!desc->service || !ty_yaml_has_service(yaml, desc->service))
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "say which service runs it: --service world, --service login, or one that " SETTINGS
                       " has, as in services: [{name: ranking, modules: []}]");
    const char *folder = ty_arena_format(arena, "modules/%s", desc->name);
    if (access(folder, F_OK) == 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s exists already", folder);
    for (size_t i = 0; i < TY_COUNT(services); i++)
        if (strcmp(services[i], desc->service) != 0 && ty_yaml_lists(yaml, services[i], desc->name))
            return ty_fail(error, TY_INVALID_ARGUMENT, SETTINGS " lists %s under %s.modules", desc->name, services[i]);
    TY_TRY(desc->copies ? write_copy(desc->name, folder, arena, error) : write_new(desc, folder, arena, error));
    return enlist(desc, yaml, arena, error);
}
