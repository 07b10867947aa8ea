#include "tools/files.h"

#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

ty_status ty_folder_make(const char *path, unsigned mode, ty_error *error)
{
    char *parent = ty_heap_text(path);
    for (char *slash = strchr(parent + !!*parent, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parent, 0777); /* a failure that matters shows below */
        *slash = '/';
    }
    free(parent);
    if (mkdir(path, mode) != 0 && errno != EEXIST)
        return ty_fail(error, TY_UNAVAILABLE, "cannot make %s: %s", path, strerror(errno));
    return TY_OK;
}

char *ty_file_read(const char *path, ty_arena *arena, size_t *size_bytes, ty_error *error)
{
    FILE *file = fopen(path, "rbe");
    struct stat facts;
    char *bytes = NULL;
    if (file && fstat(fileno(file), &facts) == 0) {
        bytes = ty_arena_zeroed(arena, (size_t)facts.st_size + 1, 1);
        size_t size = fread(bytes, 1, (size_t)facts.st_size, file);
        if (size_bytes)
            *size_bytes = size;
        if (ferror(file))
            bytes = NULL;
    }
    if (!bytes)
        ty_fail(error, TY_UNAVAILABLE, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return bytes;
}

ty_status ty_file_write(const char *path, const void *bytes, size_t size_bytes, ty_error *error)
{
    char *existing = realpath(path, NULL);
    const char *target = existing ? existing : path;
    char *draft = ty_heap_format("%s.new-%d", target, getpid());
    struct stat facts;
    FILE *file = fopen(draft, "wbe");
    bool written = file && (!size_bytes || fwrite(bytes, size_bytes, 1, file) == 1) &&
                   (stat(target, &facts) != 0 || fchmod(fileno(file), facts.st_mode & 07777) == 0);
    written = file && fclose(file) == 0 && written && rename(draft, target) == 0;
    if (!written) {
        ty_fail(error, TY_UNAVAILABLE, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    free(existing);
    return written ? TY_OK : TY_UNAVAILABLE;
}
