#include "base/install.h"
#include "base/memory.h"
#include "tools/files.h"
#include "tools/new/new.h"
#include "tools/new/template.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

/* A fresh clone of an empty repository counts as empty. */
static ty_status require_empty(const char *folder, ty_error *error)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return errno == ENOENT ? TY_OK
                               : ty_fail(error, TY_INVALID_ARGUMENT, "cannot use %s: %s", folder, strerror(errno));
    ty_status status = TY_OK;
    for (const struct dirent *entry; status == TY_OK && (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 && strcmp(entry->d_name, ".git") != 0)
            status = ty_fail(error, TY_INVALID_ARGUMENT, "%s is not empty: it holds %s", folder, entry->d_name);
    closedir(entries);
    return status;
}

/* The folder's name, as far as Docker takes it for an image's. */
static const char *name_after(const char *folder, ty_arena *arena)
{
    char *path = realpath(folder, NULL);
    const char *from = path ? strrchr(path, '/') + 1 : "";
    char *name = ty_arena_zeroed(arena, strlen(from) + 1, 1), *end = name;
    for (bool gap = false; *from; from++) {
        if (isalnum((unsigned char)*from) && gap && end > name)
            *end++ = '-';
        gap = !isalnum((unsigned char)*from);
        if (!gap)
            *end++ = (char)tolower((unsigned char)*from);
    }
    free(path);
    return isalpha((unsigned char)*name) && strcmp(name, "tyr") != 0 ? name : "game";
}

/* The demo's settings, less the comment at their head and the last line's end. */
static const char *demo_settings(ty_arena *arena, ty_error *error)
{
    char *path = ty_install_path("share/tyr/tyr.yaml");
    size_t size_bytes;
    char *text = ty_file_read(path, arena, &size_bytes, error);
    free(path);
    if (text && size_bytes && text[size_bytes - 1] == '\n')
        text[size_bytes - 1] = '\0';
    while (text && *text == '#' && strchr(text, '\n'))
        text = strchr(text, '\n') + 1;
    return text;
}

ty_status ty_new_game(const char *folder, ty_arena *arena, ty_error *error)
{
    TY_TRY(require_empty(folder, error));
    const char *demo = demo_settings(arena, error);
    if (!demo)
        return error->status;
    TY_TRY(ty_folder_make(ty_arena_format(arena, "%s/modules", folder), 0777, error));
    const ty_blank blanks[] = {{"@name@", name_after(folder, arena)}, {"@demo@", demo}, {0}};
    TY_TRY(ty_template_copy("templates/game", folder, blanks, arena, error));
    TY_TRY(ty_template_copy("tables", ty_arena_format(arena, "%s/tables", folder), blanks, arena, error));
    printf("Made a game in %s. In that folder:\n\n"
           "  tyr new module pets --service world\n"
           "  make test\n"
           "  make run\n",
           folder);
    return TY_OK;
}
