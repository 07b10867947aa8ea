#include "tools/new/template.h"

#include "base/buf.h"
#include "base/install.h"
#include "base/memory.h"
#include "tools/files.h"

#include <fts.h>

#define SUFFIX ".in"

static char *fill(const char *text, const ty_blank *blanks, ty_arena *arena)
{
    ty_buf filled = {0};
    while (*text) {
        const ty_blank *blank = blanks;
        while (blank->mark && strncmp(text, blank->mark, strlen(blank->mark)) != 0)
            blank++;
        ty_buf_append(&filled, blank->mark ? blank->text : text, blank->mark ? strlen(blank->text) : 1);
        text += blank->mark ? strlen(blank->mark) : 1;
    }
    ty_buf_append(&filled, "", 1);
    char *result = ty_arena_copy(arena, ty_buf_bytes(&filled), ty_buf_size(&filled));
    ty_buf_release(&filled);
    return result;
}

static ty_status copy_file(const char *from, char *to, const ty_blank *blanks, ty_arena *arena, ty_error *error)
{
    size_t size_bytes;
    const char *bytes = ty_file_read(from, arena, &size_bytes, error);
    if (!bytes)
        return error->status;
    char *extension = strrchr(to, '.');
    if (extension && strcmp(extension, SUFFIX) == 0) {
        *extension = '\0';
        bytes = fill(bytes, blanks, arena);
        size_bytes = strlen(bytes);
    }
    return ty_file_write(to, bytes, size_bytes, error);
}

ty_status ty_template_copy(const char *from, const char *to, const ty_blank *blanks, ty_arena *arena, ty_error *error)
{
    char *root = ty_install_path(ty_arena_format(arena, "share/tyr/%s", from));
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_LOGICAL, NULL);
    TY_ASSERT(tree);
    ty_status status = TY_OK;
    for (const FTSENT *entry; status == TY_OK && (entry = fts_read(tree));) {
        char *path = ty_arena_format(arena, "%s%s", to, fill(entry->fts_path + strlen(root), blanks, arena));
        if (entry->fts_info == FTS_D)
            status = ty_folder_make(path, 0777, error);
        else if (entry->fts_info != FTS_DP)
            status = copy_file(entry->fts_path, path, blanks, arena, error);
    }
    fts_close(tree);
    free(root);
    return status;
}
