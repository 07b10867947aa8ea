#include "tools/protos.h"

#include "base/install.h"
#include "base/memory.h"
#include "tools/files.h"

#include <ctype.h>
#include <fts.h>
#include <string.h>

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (strncmp(at, "//", 2) == 0) {
            at += strcspn(at, "\n");
        } else if (strncmp(at, "/*", 2) == 0) {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

/* A word, a number, one sign, or a string with its first quote only. "" at the end. */
static const char *next_token(const char **cursor, ty_arena *arena)
{
    const char *start = skip_blanks(*cursor), *end = start;
    bool is_string = *start == '"' || *start == '\'';
    if (is_string)
        for (end++; *end && *end != *start; end++)
            end += *end == '\\' && end[1];
    while (!is_string && (isalnum((unsigned char)*end) || *end == '_' || *end == '.'))
        end++;
    end += end == start && *end;
    *cursor = end + (is_string && *end);
    return ty_arena_copy(arena, start, (size_t)(end - start));
}

/* Reads on to the end of the enum. A reserved number counts: clients or records of the past may still use it. */
static uint32_t highest_value(const char **cursor, ty_arena *arena)
{
    unsigned long highest = 0;
    for (const char *token; *(token = next_token(cursor, arena)) && *token != '}';)
        if (isdigit((unsigned char)*token))
            highest = TY_MAX(highest, strtoul(token, NULL, 0));
    return (uint32_t)TY_MIN(highest, INT32_MAX);
}

static void scan(ty_proto *proto, ty_arena *arena)
{
    const char *cursor = proto->text, *previous = "";
    int depth = 0;
    for (const char *token; *(token = next_token(&cursor, arena)); previous = token) {
        depth += (*token == '{') - (*token == '}');
        if (depth)
            continue;
        if (strcmp(previous, "package") == 0) {
            proto->package = token;
        } else if (strcmp(previous, "enum") == 0 && strcmp(token, "Module") == 0) {
            proto->id = highest_value(&cursor, arena);
        } else if (strcmp(previous, "enum") == 0 && strcmp(token, "Op") == 0) {
            proto->last_opcode = highest_value(&cursor, arena);
        } else if ((*token == '"' || *token == '\'') && *previous != '=') {
            ty_proto_import *import = ty_arena_alloc(arena, sizeof *import);
            *import = (ty_proto_import){token + 1, proto->imports};
            proto->imports = import;
        }
    }
}

ty_proto *ty_protos_find(ty_proto *first, const char *file)
{
    while (first && strcmp(first->file, file) != 0)
        first = first->next;
    return first;
}

static ty_status add(const char *path, ty_arena *arena, ty_proto **first, ty_error *error)
{
    ty_proto *proto = ty_arena_zeroed(arena, 1, sizeof *proto);
    proto->path = ty_arena_format(arena, "%s", path);
    proto->file = strrchr(proto->path, '/') + 1;
    proto->package = "";
    if (ty_protos_find(*first, proto->file))
        return TY_OK;
    proto->text = ty_file_read(path, arena, NULL, error);
    if (!proto->text)
        return error->status;
    scan(proto, arena);
    while (*first)
        first = &(*first)->next;
    *first = proto;
    return TY_OK;
}

ty_status ty_protos_read(const char *folder, ty_arena *arena, ty_proto **first, ty_error *error)
{
    char *share = ty_install_path("share/tyr");
    char *roots[] = {ty_arena_format(arena, "%s/modules", folder), ty_arena_format(arena, "%s/proto", share),
                     ty_arena_format(arena, "%s/modules", share), NULL};
    free(share);
    *first = NULL;
    FTS *tree = fts_open(roots, FTS_LOGICAL, NULL);
    TY_ASSERT(tree);
    ty_status status = TY_OK;
    for (const FTSENT *entry; status == TY_OK && (entry = fts_read(tree));) {
        const char *extension = strrchr(entry->fts_name, '.');
        if (entry->fts_info == FTS_F && *entry->fts_name != '.' && extension && strcmp(extension, ".proto") == 0)
            status = add(entry->fts_path, arena, first, error);
    }
    fts_close(tree);
    return status;
}
