#include "cluster/redis_url.h"

#include "base/memory.h"
#include "net/address.h"

#include <errno.h>
#include <event2/http.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_."
#define PLAIN "redis://"
#define SENTINEL "redis+sentinel://"

enum {
    REDIS_PORT = 6379,
    SENTINEL_PORT = 26379,
    LONGEST_NAME_BYTES = 253,
};

static ty_status refuse(ty_error *error, const char *problem)
{
    return ty_fail(error, TY_INVALID_ARGUMENT, "%s", problem);
}

static bool is_name(const char *text)
{
    return *text && !text[strspn(text, NAME_LETTERS)] && strlen(text) <= LONGEST_NAME_BYTES;
}

/* NULL for a text that is absent or empty. */
static const char *decode(const char *text, ty_arena *arena)
{
    if (!text || !*text)
        return NULL;
    char *decoded = evhttp_uridecode(text, 0, NULL);
    TY_ASSERT(decoded);
    const char *copy = ty_arena_copy(arena, decoded, strlen(decoded));
    free(decoded);
    return copy;
}

static bool parse_host(char *text, ty_redis_host *host)
{
    char *port = text;
    if (*text == '[') {
        port = strchr(++text, ']');
        if (!port)
            return false;
        *port++ = '\0';
        if ((*port && *port != ':') || !ty_address_parse(text, 0, &(ty_address){0}))
            return false;
        strsep(&port, ":");
    } else if (!is_name(strsep(&port, ":"))) {
        return false;
    }
    host->name = text;
    if (!port)
        return true;
    unsigned long number = strtoul(port, NULL, 10);
    host->port = (int)number;
    return !port[strspn(port, "0123456789")] && number >= 1 && number <= UINT16_MAX;
}

static ty_status parse_hosts(char *text, ty_redis_url *url, ty_error *error)
{
    while (text) {
        if (url->host_count == (url->master ? TY_REDIS_HOSTS : 1))
            return refuse(error, "must name one Redis, or with " SENTINEL " up to 9 Sentinels");
        ty_redis_host *host = &url->hosts[url->host_count++];
        host->port = url->master ? SENTINEL_PORT : REDIS_PORT;
        if (!parse_host(strsep(&text, ","), host))
            return refuse(error, "must have HOST, HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535");
    }
    return TY_OK;
}

static ty_status parse_options(char *text, ty_arena *arena, ty_redis_url *url, ty_error *error)
{
    const struct {
        const char *name, **value;
    } known[] = {
        {"prefix", &url->prefix},
        {"password_file", &url->login.password_file},
        {"sentinel_user", &url->sentinel_login.user},
        {"sentinel_password_file", &url->sentinel_login.password_file},
    };
    while (text) {
        char *value = strsep(&text, "&");
        const char *name = strsep(&value, "=");
        size_t i = 0;
        while (i < TY_COUNT(known) && strcmp(known[i].name, name) != 0)
            i++;
        if (i == TY_COUNT(known))
            return refuse(error, "has an option other than prefix, password_file, sentinel_user and "
                                 "sentinel_password_file");
        if (*known[i].value || !(*known[i].value = decode(value, arena)))
            return ty_fail(error, TY_INVALID_ARGUMENT, "must give %s one value", known[i].name);
    }
    return TY_OK;
}

static ty_status check_login(const ty_redis_login *login, ty_error *error)
{
    if (login->password && login->password_file)
        return refuse(error, "has both a password and a password file");
    if (login->user && !login->password && !login->password_file)
        return refuse(error, "has a user but no password; a password alone is written redis://:PASSWORD@HOST");
    if (login->password && strlen(login->password) >= TY_PASSWORD_BYTES)
        return refuse(error, "has a password of more than 1023 bytes");
    if (login->password_file && *login->password_file != '/')
        return refuse(error, "must name a password file by its absolute path");
    return TY_OK;
}

ty_status ty_redis_url_parse(const char *text, ty_arena *arena, ty_redis_url *url, ty_error *error)
{
    *url = (ty_redis_url){0};
    bool has_sentinels = strncmp(text, SENTINEL, strlen(SENTINEL)) == 0;
    if (!has_sentinels && strncmp(text, PLAIN, strlen(PLAIN)) != 0)
        return refuse(error, "must be " PLAIN "HOST:PORT or " SENTINEL "HOST:PORT,HOST:PORT/MASTER");
    if (strstr(text, "%00"))
        return refuse(error, "must not have %00, which would cut a password or an option short");
    text += strlen(has_sentinels ? SENTINEL : PLAIN);
    char *options = ty_arena_copy(arena, text, strlen(text));
    char *path = strsep(&options, "?");
    char *hosts = strsep(&path, "/"), *at = strrchr(hosts, '@');
    if ((path && strchr(path, '@')) || (options && strchr(options, '@')))
        return refuse(error, "must write \"/\" and \"?\" in a password as %2F and %3F, and \"@\" in an option as %40");
    if (has_sentinels && (!path || !is_name(path)))
        return refuse(error, "must name the master, as in " SENTINEL "HOST:PORT,HOST:PORT/MASTER");
    if (!has_sentinels && path && *path)
        return refuse(error, "must have no database number; to share a Redis, add ?prefix=NAME");
    url->master = has_sentinels ? path : NULL;
    if (at) {
        char *password = hosts;
        *at = '\0';
        hosts = at + 1;
        url->login.user = decode(strsep(&password, ":"), arena);
        url->login.password = decode(password, arena);
    }
    TY_TRY(parse_hosts(hosts, url, error));
    TY_TRY(parse_options(options, arena, url, error));
    /* With no colon in a name, no prefix is the start of another. */
    if (url->prefix && !is_name(url->prefix))
        return refuse(error, "must have a prefix of letters, digits, \"-\", \"_\" and \".\"");
    url->prefix = ty_arena_format(arena, "%s:", url->prefix ? url->prefix : "tyr");
    if (!has_sentinels && url->sentinel_login.password_file)
        return refuse(error, "has options for Sentinels, which need " SENTINEL);
    TY_TRY(check_login(&url->login, error));
    return check_login(&url->sentinel_login, error);
}

ty_status ty_redis_password(const ty_redis_login *login, char password[TY_PASSWORD_BYTES], ty_error *error)
{
    snprintf(password, TY_PASSWORD_BYTES, "%s", login->password ? login->password : "");
    if (!login->password_file)
        return TY_OK;
    int fd = open(login->password_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, password, TY_PASSWORD_BYTES);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (size < 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "its password file cannot be read: %s", strerror(cause));
    while (size > 0 && size < TY_PASSWORD_BYTES && (password[size - 1] == '\n' || password[size - 1] == '\r'))
        size--;
    if (size == 0 || size == TY_PASSWORD_BYTES)
        return refuse(error, "its password file must have 1 to 1023 bytes");
    password[size] = '\0';
    return TY_OK;
}

ty_status ty_redis_url_check(const char *text, ty_error *error)
{
    ty_arena arena = {0};
    ty_redis_url url;
    char password[TY_PASSWORD_BYTES];
    bool sound = ty_redis_url_parse(text, &arena, &url, error) == TY_OK &&
                 ty_redis_password(&url.login, password, error) == TY_OK &&
                 ty_redis_password(&url.sentinel_login, password, error) == TY_OK;
    sodium_memzero(password, sizeof password);
    ty_arena_release(&arena);
    return sound ? TY_OK : error->status;
}
