#include "tools/files.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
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
    ty_buf loaded = {0};
    int problem = ty_file_load(&loaded, path, SIZE_MAX);
    char *bytes = problem ? NULL : ty_arena_copy(arena, ty_buf_bytes(&loaded), ty_buf_size(&loaded));
    if (problem)
        ty_fail(error, TY_UNAVAILABLE, "cannot read %s: %s", path, strerror(problem));
    if (size_bytes)
        *size_bytes = ty_buf_size(&loaded);
    ty_buf_release(&loaded);
    return bytes;
}

/* With `kept`, the file gets exactly that one's mode, and otherwise `mode` less the umask. */
static ty_status replace(const char *path, mode_t mode, const struct stat *kept, const void *bytes, size_t size_bytes,
                         ty_error *error)
{
    char *draft = ty_heap_format("%s.new-%d", path, getpid());
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    FILE *file = fd >= 0 ? fdopen(fd, "wb") : NULL;
    bool written = file && (!kept || fchmod(fd, kept->st_mode & 07777) == 0) &&
                   (!size_bytes || fwrite(bytes, size_bytes, 1, file) == 1);
    written = file && fclose(file) == 0 && written && rename(draft, path) == 0;
    if (!written) {
        ty_fail(error, TY_UNAVAILABLE, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    return written ? TY_OK : TY_UNAVAILABLE;
}

ty_status ty_file_write(const char *path, const void *bytes, size_t size_bytes, ty_error *error)
{
    struct stat facts;
    char *existing = stat(path, &facts) == 0 ? realpath(path, NULL) : NULL;
    ty_status status = existing ? replace(existing, 0600, &facts, bytes, size_bytes, error)
                                : replace(path, 0666, NULL, bytes, size_bytes, error);
    free(existing);
    return status;
}

ty_status ty_file_write_secret(const char *path, const void *bytes, size_t size_bytes, ty_error *error)
{
    return replace(path, 0600, NULL, bytes, size_bytes, error);
}
