#include "admin/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.@"

enum {
    FILE_BYTES = 64 << 10,
    RANDOM_BYTES = 32,
};

typedef struct listed {
    ty_operator who;
    uint8_t hash[crypto_hash_sha256_BYTES];
} listed;

typedef struct search {
    listed wanted; /* by its hash, or by its name */
    ty_operator *found;
    size_t file_bytes;
    bool has_hash, has_name, ends_inside_a_line;
} search;

static bool is_name(const char *text)
{
    return *text && strlen(text) < sizeof(ty_operator){0}.name && !text[strspn(text, NAME_LETTERS)];
}

static bool parse(char *line, listed *token)
{
    char *rest;
    const char *name = strtok_r(line, " \t\r", &rest), *access = strtok_r(NULL, " \t\r", &rest);
    const char *hash = strtok_r(NULL, " \t\r", &rest);
    if (!hash || strtok_r(NULL, " \t\r", &rest) || !is_name(name) || strlen(hash) != 2 * sizeof token->hash)
        return false;
    snprintf(token->who.name, sizeof token->who.name, "%s", name);
    token->who.full = strcmp(access, "full") == 0;
    return (token->who.full || strcmp(access, "read") == 0) &&
           sodium_hex2bin(token->hash, sizeof token->hash, hash, strlen(hash), NULL, NULL, NULL) == 0;
}

/* Every line is compared, in constant time. */
static ty_status look(const char *path, search *run, ty_error *error)
{
    char text[FILE_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (size < 0 && cause == ENOENT)
        return TY_OK;
    if (size < 0 || size > FILE_BYTES)
        return ty_fail(error, TY_FAILED_PRECONDITION, "cannot read the admin tokens in %s: %s", path,
                       size < 0 ? strerror(cause) : "it is larger than 64 KiB");
    text[size] = '\0';
    run->file_bytes = (size_t)size;
    run->ends_inside_a_line = size && text[size - 1] != '\n';
    char *rest = text, *line;
    for (unsigned number = 1; (line = strsep(&rest, "\n")); number++) {
        listed token;
        line[strcspn(line, "#")] = '\0';
        if (!line[strspn(line, " \t\r")])
            continue;
        if (!parse(line, &token))
            return ty_fail(error, TY_FAILED_PRECONDITION, "%s:%u: expected NAME, read or full, and a SHA-256 in hex",
                           path, number);
        run->has_name |= strcmp(token.who.name, run->wanted.who.name) == 0;
        if (sodium_memcmp(token.hash, run->wanted.hash, sizeof token.hash) == 0 && run->found) {
            *run->found = token.who;
            run->has_hash = true;
        }
    }
    return TY_OK;
}

ty_status ty_tokens_find(const char *path, const char *token, ty_operator *found, ty_error *error)
{
    search run = {.found = found};
    crypto_hash_sha256(run.wanted.hash, (const uint8_t *)token, strlen(token));
    TY_TRY(look(path, &run, error));
    return run.has_hash && *token ? TY_OK : ty_fail(error, TY_UNAUTHENTICATED, "this admin token is not known");
}

ty_status ty_tokens_add(const char *path, const char *name, bool full, ty_admin_token *token, ty_error *error)
{
    if (!is_name(name))
        return ty_fail(error, TY_INVALID_ARGUMENT, "a token's name has 1 to 63 letters, digits and \"-_.@\"");
    search run = {0};
    snprintf(run.wanted.who.name, sizeof run.wanted.who.name, "%s", name);
    TY_TRY(look(path, &run, error));
    if (run.has_name)
        return ty_fail(error, TY_ALREADY_EXISTS, "%s has a token named %s; remove its line first", path, name);
    if (run.file_bytes + strlen(name) + strlen("\n full \n") + 2 * sizeof run.wanted.hash > FILE_BYTES)
        return ty_fail(error, TY_RESOURCE_EXHAUSTED, "%s would be larger than 64 KiB; remove some tokens first", path);

    uint8_t random[RANDOM_BYTES], hash[crypto_hash_sha256_BYTES];
    char hex[2 * sizeof hash + 1];
    TY_ASSERT(sodium_init() >= 0);
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(token->text, sizeof token->text, random, sizeof random);
    crypto_hash_sha256(hash, (const uint8_t *)token->text, strlen(token->text));
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    bool written = fd >= 0 && dprintf(fd, "%s%s %s %s\n", run.ends_inside_a_line ? "\n" : "", name,
                                      full ? "full" : "read", sodium_bin2hex(hex, sizeof hex, hash, sizeof hash)) > 0;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    return written ? TY_OK : ty_fail(error, TY_FAILED_PRECONDITION, "cannot write %s: %s", path, strerror(cause));
}
