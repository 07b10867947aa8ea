#include "net/secret.h"

#include "base/log.h"
#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    SHORTEST_BYTES = 16,
    LONGEST_BYTES = 4096,
};

/* The file is written under another name and then linked, which fails if a rival was first. */
static ty_status make(const char *path, ty_error *error)
{
    uint8_t random[32];
    char text[2 * sizeof random + 1];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(text, sizeof text, random, sizeof random);
    text[sizeof text - 1] = '\n';

    char *draft = ty_heap_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool made = fd >= 0 && write(fd, text, sizeof text) == sizeof text && fsync(fd) == 0 && link(draft, path) == 0;
    int cause = errno;
    if (fd >= 0) {
        close(fd);
        unlink(draft);
    }
    free(draft);
    if (made)
        TY_INFO("made a new cluster secret in %s; every process of the cluster needs this file", path);
    else if (cause != EEXIST)
        return ty_fail(error, TY_FAILED_PRECONDITION, "cannot make the cluster secret %s: %s", path, strerror(cause));
    return TY_OK;
}

ty_status ty_secret_load(const char *path, ty_secret *secret, ty_error *error)
{
    if (access(path, F_OK) != 0 && errno == ENOENT)
        TY_TRY(make(path, error));
    uint8_t text[LONGEST_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (size < 0)
        return ty_fail(error, TY_FAILED_PRECONDITION, "cannot read the cluster secret %s: %s", path, strerror(cause));
    while (size > 0 && size <= LONGEST_BYTES && isspace(text[size - 1]))
        size--;
    if (size < SHORTEST_BYTES || size > LONGEST_BYTES)
        return ty_fail(error, TY_INVALID_ARGUMENT, "the cluster secret %s must have %d to %d bytes", path,
                       SHORTEST_BYTES, LONGEST_BYTES);
    crypto_generichash(secret->key, sizeof secret->key, text, (size_t)size, NULL, 0);
    sodium_memzero(text, sizeof text);
    return TY_OK;
}
