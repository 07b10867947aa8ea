#include "tests/integration/stores.h"

#include "tests/integration/raw.h"

#include <postgresql/libpq-fe.h>
#include <sys/stat.h>
#include <unistd.h>

static bool listens(uint16_t port)
{
    int fd = ty_raw_dial(port, NULL);
    return fd >= 0 && close(fd) == 0;
}

ty_cluster *ty_stores_redis(void)
{
    ty_cluster *redis = TY_CLUSTER(.by_hand = true);
    ty_cluster_add(redis, "redis", NULL);
    TY_AWAIT(listens(ty_cluster_port(redis, "redis", "redis")));
    return redis;
}

const char *ty_stores_redis_url(ty_cluster *redis)
{
    return ty_test_format("redis://127.0.0.1:%u", ty_cluster_port(redis, "redis", "redis"));
}

void ty_stores_crash(ty_database *database)
{
    if (!ty_process_has_ended(database->server))
        kill(database->server->pid, SIGQUIT);
    ty_process_wait(database->server);
}

void ty_stores_recover(ty_database *database, const char *const *options)
{
    const char *words[16] = {ty_test_keep(realpath("tests/postgres.sh", NULL)), database->dir,
                             ty_test_format("%u", database->port)};
    ck_assert_msg(words[0], "run this in the repository's root");
    for (size_t i = 0; options && options[i]; i++)
        words[3 + i] = options[i];
    const char *log = ty_test_format("%s.log", database->dir);
    database->server = ty_process_start(
        &(ty_process_desc){words, TY_LIST(ty_test_format("POSTGRES_CACHE=%s", ty_test_built("tests"))), log, log});
    TY_AWAIT(PQping(database->url) == PQPING_OK || ty_process_has_ended(database->server));
    ck_assert_msg(!database->server->ended, "PostgreSQL does not start");
}

static void stop_postgres(void *database)
{
    ty_stores_crash(database);
}

ty_database *ty_stores_postgres(const char *const *options)
{
    ty_database *database = ty_test_keep(TY_NEW(ty_database));
    database->port = ty_process_reserve_port();
    database->url = ty_test_format("postgres://tyr@127.0.0.1:%u/postgres", database->port);
    database->dir = ty_test_path(ty_test_format("postgres-%u", database->port));
    ck_assert_int_eq(chmod(ty_test_path(""), 0711), 0); /* the server may run as another user */
    ty_stores_recover(database, options);
    ty_test_defer(stop_postgres, database);
    return database;
}

const char *ty_stores_sql(const ty_database *database, const char *sql)
{
    PGconn *connection = PQconnectdb(database->url);
    PGresult *result = PQexec(connection, sql);
    ck_assert_msg(result && PQresultStatus(result) != PGRES_FATAL_ERROR, "%s: %s", sql, PQerrorMessage(connection));
    const char *text = "";
    for (int row = 0; row < PQntuples(result); row++)
        for (int column = 0; column < PQnfields(result); column++)
            text = ty_test_format("%s%s%s", text, PQgetvalue(result, row, column),
                                  column + 1 < PQnfields(result) ? "|" : "\n");
    PQclear(result);
    PQfinish(connection);
    return text;
}

const char *ty_stores_documented(const char *heading)
{
    const char *section = strstr(ty_test_read("docs/stores.md"), ty_test_format("\n%s\n", heading));
    ck_assert_msg(section && strstr(section, "\n```"), "docs/stores.md has no code under %s", heading);
    const char *start = strchr(strstr(section, "\n```") + 1, '\n') + 1;
    return ty_test_format("%.*s", (int)(strstr(start, "\n```") - start), start);
}

const char *ty_stores_shell(const char *script, const char *const *variables)
{
    static unsigned runs;
    const char *out = ty_test_path(ty_test_format("shell-%u.log", ++runs));
    const char *whole = ty_test_format("PATH='%s':$PATH\n%s", ty_test_built("bin"), script);
    ty_process *shell =
        ty_process_start(&(ty_process_desc){TY_LIST("bash", "-euo", "pipefail", "-c", whole), variables, out, out});
    ck_assert_msg(ty_process_wait(shell) == 0, "failed: %.500s\n%.800s", script, ty_test_read(out));
    return ty_test_read(out);
}
