#include "store/postgres_url.h"

#include "base/memory.h"
#include "net/address.h"

#include <string.h>

#define DIGITS "0123456789"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_." DIGITS

enum {
    MOST_KEYWORDS = 128,
};

static char *option(ty_postgres_url *url, const char *keyword)
{
    const PQconninfoOption *found = url->options;
    while (found->keyword && strcmp(found->keyword, keyword) != 0)
        found++;
    return ty_arena_format(&url->arena, "%s", found->val ? found->val : "");
}

static bool is_sound(const ty_postgres_host *host)
{
    unsigned long port = strtoul(host->port, NULL, 10);
    bool is_name = *host->name && !host->name[strspn(host->name, NAME_LETTERS)];
    return (is_name || *host->name == '/' || ty_address_parse(host->name, 0, &(ty_address){0})) &&
           !host->port[strspn(host->port, DIGITS)] && port >= 1 && port <= UINT16_MAX;
}

/* A password that was not percent-encoded spills into the host, the port or the database, all of which get logged. */
ty_status ty_postgres_url_parse(const char *text, ty_postgres_url *url, ty_error *error)
{
    *url = (ty_postgres_url){.options = PQconninfoParse(text, NULL)};
    if (!url->options)
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "must be postgres://USER@HOST:PORT/DATABASE, with only such options as libpq knows");
    if (*option(url, "hostaddr") || *option(url, "service"))
        return ty_fail(error, TY_INVALID_ARGUMENT, "must name its hosts itself, without hostaddr or service");
    char *names = option(url, "host"), *ports = option(url, "port");
    bool sound = !strchr(option(url, "dbname"), '@');
    for (const char *port = ""; sound && names;) {
        if (url->host_count == TY_POSTGRES_HOSTS)
            return ty_fail(error, TY_INVALID_ARGUMENT, "must have at most %d hosts", TY_POSTGRES_HOSTS);
        port = ports ? strsep(&ports, ",") : port;
        url->hosts[url->host_count] = (ty_postgres_host){strsep(&names, ","), *port ? port : "5432"};
        sound = is_sound(&url->hosts[url->host_count++]);
    }
    if (!sound || ports)
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "must have HOST or HOST:PORT, with a port from 1 to 65535, and a password percent-encoded");
    return TY_OK;
}

void ty_postgres_url_release(ty_postgres_url *url)
{
    PQconninfoFree(url->options);
    ty_arena_release(&url->arena);
}

typedef struct settings {
    const char *keywords[MOST_KEYWORDS], *values[MOST_KEYWORDS];
    size_t count;
} settings;

/* The last of a keyword wins. */
static void set(settings *all, const char *keyword, const char *value)
{
    TY_ASSERT(all->count + 1 < MOST_KEYWORDS);
    all->keywords[all->count] = keyword;
    all->values[all->count++] = value;
}

PGconn *ty_postgres_url_dial(const ty_postgres_url *url, const ty_postgres_host *host, const char *address,
                             bool accepts_standby)
{
    settings all = {0};
    set(&all, "fallback_application_name", "tyr");
    set(&all, "target_session_attrs", accepts_standby ? "any" : "read-write");
    set(&all, "gssencmode", "disable"); /* Kerberos blocks */
    for (const PQconninfoOption *given = url->options; given->keyword; given++)
        if (given->val)
            set(&all, given->keyword, given->val);
    set(&all, "host", host->name);
    set(&all, "hostaddr", address);
    set(&all, "port", host->port);
    set(&all, "client_encoding", "UTF8");
    PGconn *connection = PQconnectStartParams(all.keywords, all.values, 0);
    TY_ASSERT(connection);
    return connection;
}
