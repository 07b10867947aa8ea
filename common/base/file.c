#include "base/file.h"

#include <errno.h>
#include <stdio.h>

enum {
    READ_BYTES = 64 << 10,
};

int ty_file_load(ty_buf *bytes, const char *path, size_t most_bytes)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno;
    for (size_t got = READ_BYTES; got == READ_BYTES && ty_buf_size(bytes) <= most_bytes;) {
        got = fread(ty_buf_extend(bytes, READ_BYTES), 1, READ_BYTES, file);
        ty_buf_truncate(bytes, ty_buf_size(bytes) - READ_BYTES + got);
    }
    int problem = ferror(file) ? errno : ty_buf_size(bytes) > most_bytes ? EFBIG : 0;
    fclose(file);
    return problem;
}
