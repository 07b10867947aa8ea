#include "store/postgres.h"

#include "base/log.h"
#include "base/memory.h"
#include "net/resolver.h"
#include "store/postgres_url.h"

#include <endian.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <string.h>

#define READ_ONLY_TRANSACTION "25006"

enum {
    FIRST_RETRY_MS = 20,
    LONGEST_RETRY_MS = 250,
    CHECKS_IN_TIMEOUT = 4,
    TIMEOUTS_IN_GREETING = 5,
    BINARY = 1,
};

typedef struct call {
    ty_postgres_fn done; /* NULL for those of the greeting */
    void *data;
    PGresult *result; /* held until its transaction has committed */
    STAILQ_ENTRY(call) in_queue;
} call;

STAILQ_HEAD(calls, call);

struct ty_postgres {
    ty_loop *loop;
    ty_postgres_desc desc;
    ty_postgres_url url;
    const ty_postgres_host *host; /* of this attempt */
    ty_resolver resolver;
    unsigned attempts, silent_checks;
    PGconn *connection;
    struct event readable, writable;
    bool connected, preparing, ready, ending;
    char problem[384], logged[TY_POSTGRES_HOSTS][384];
    struct calls sent, unsent;
    ty_chore settle;
    ty_alarm retry, check;
};

void ty_parameters_bytes(ty_parameters *parameters, const void *bytes, size_t size_bytes)
{
    TY_ASSERT(parameters->count < TY_POSTGRES_PARAMETERS && size_bytes <= INT32_MAX);
    parameters->values[parameters->count] = bytes;
    parameters->sizes[parameters->count] = (int)size_bytes;
    parameters->formats[parameters->count++] = BINARY;
}

void ty_parameters_number(ty_parameters *parameters, uint64_t number)
{
    ty_parameters_bytes(parameters, &parameters->numbers[parameters->count], sizeof number);
    parameters->numbers[parameters->count - 1] = htobe64(number);
}

uint64_t ty_result_number(const PGresult *result, int row, int column)
{
    uint64_t number = 0;
    if (PQgetlength(result, row, column) == sizeof number)
        memcpy(&number, PQgetvalue(result, row, column), sizeof number);
    return be64toh(number);
}

/* Losing the connection. */

static void end_calls(struct calls *calls, const ty_error *error)
{
    for (call *ended; (ended = STAILQ_FIRST(calls)); free(ended)) {
        STAILQ_REMOVE_HEAD(calls, in_queue);
        PQclear(ended->result);
        if (ended->done)
            ended->done(NULL, error, ended->data);
    }
}

/* A host's outage begins with one reason and may settle on another, such as a wrong password. Of reasons that keep
 * changing, only a few are logged. */
static void complain(ty_postgres *postgres)
{
    size_t round = postgres->attempts / postgres->url.host_count;
    char *logged = postgres->logged[postgres->host - postgres->url.hosts];
    bool is_a_power_of_two = !(round & (round - 1));
    if (postgres->desc.quiet || !is_a_power_of_two || strcmp(postgres->problem, logged) == 0)
        return;
    memcpy(logged, postgres->problem, sizeof postgres->problem);
    TY_WARN("PostgreSQL at %s port %s is away: %s", postgres->host->name, postgres->host->port, postgres->problem);
}

static void unwatch(ty_postgres *postgres)
{
    event_del(&postgres->readable);
    event_del(&postgres->writable);
}

static void drop(ty_postgres *postgres, const char *why)
{
    snprintf(postgres->problem, sizeof postgres->problem, "%.*s", (int)strcspn(why, "\n"), why);
    if (postgres->connection) {
        unwatch(postgres);
        PQfinish(postgres->connection);
    }
    postgres->connection = NULL;
    postgres->connected = postgres->preparing = postgres->ready = false;
    ty_alarm_cancel(&postgres->check);
    if (!postgres->ending) {
        complain(postgres);
        postgres->attempts++;
        ty_alarm_set(&postgres->retry, TY_MIN(FIRST_RETRY_MS * (uint64_t)postgres->attempts, LONGEST_RETRY_MS));
    }
    end_calls(&postgres->sent, &(ty_error){TY_OUTCOME_UNKNOWN, "the connection to PostgreSQL was lost"});
}

static void check_for_silence(ty_alarm *alarm)
{
    ty_postgres *postgres = TY_OWNER(alarm, ty_postgres, check);
    if (postgres->ready && STAILQ_EMPTY(&postgres->sent))
        return;
    /* A new server process has much to load, so giving up on it would only add to the work of a busy machine. */
    unsigned timeouts = postgres->connected && !postgres->ready ? TIMEOUTS_IN_GREETING : 1;
    if (++postgres->silent_checks > timeouts * CHECKS_IN_TIMEOUT)
        drop(postgres, "it does not answer");
    else
        ty_alarm_set(alarm, postgres->desc.timeout_ms / CHECKS_IN_TIMEOUT);
}

static void expect_an_answer(ty_postgres *postgres)
{
    if (!ty_alarm_is_set(&postgres->check))
        ty_alarm_set(&postgres->check, postgres->desc.timeout_ms / CHECKS_IN_TIMEOUT);
}

/* Sending. A failure shows only at the end of the turn, so that no callback runs inside a call. */

static void settle(ty_chore *chore)
{
    ty_postgres *postgres = TY_OWNER(chore, ty_postgres, settle);
    if (postgres->connection && !postgres->connected && !STAILQ_EMPTY(&postgres->sent))
        drop(postgres, PQerrorMessage(postgres->connection));
    end_calls(&postgres->unsent, &(ty_error){TY_UNAVAILABLE, "PostgreSQL is away"});
}

static void follow(ty_postgres *postgres, int was_queued, call asked)
{
    call *pending = ty_heap_copy(&asked, sizeof asked);
    STAILQ_INSERT_TAIL(&postgres->sent, pending, in_queue);
    int unflushed = was_queued && PQpipelineSync(postgres->connection) ? PQflush(postgres->connection) : -1;
    if (unflushed < 0) {
        unwatch(postgres);
        postgres->connected = postgres->ready = false;
        ty_chore_this_turn(postgres->loop, &postgres->settle);
    } else if (unflushed && postgres->connected) {
        event_add(&postgres->writable, NULL);
    }
    expect_an_answer(postgres);
}

typedef struct statement_name {
    char text[16];
} statement_name;

static statement_name name_of(unsigned index)
{
    statement_name name;
    snprintf(name.text, sizeof name.text, "%u", index);
    return name;
}

void ty_postgres_run(ty_postgres *postgres, unsigned index, const ty_parameters *parameters, ty_postgres_fn done,
                     void *data)
{
    if (postgres->ready) {
        follow(postgres,
               PQsendQueryPrepared(postgres->connection, name_of(index).text, parameters->count, parameters->values,
                                   parameters->sizes, parameters->formats, BINARY),
               (call){done, data});
        return;
    }
    call *unsent = ty_heap_copy(&(call){done, data}, sizeof *unsent);
    STAILQ_INSERT_TAIL(&postgres->unsent, unsent, in_queue);
    ty_chore_this_turn(postgres->loop, &postgres->settle);
}

/* Receiving. */

static bool has_field(const PGresult *result, int field, const char *value)
{
    return PQresultErrorField(result, field) && strcmp(PQresultErrorField(result, field), value) == 0;
}

/* The first message has no row's values in it. */
static const char *message_of(const PGresult *failure)
{
    const char *primary = PQresultErrorField(failure, PG_DIAG_MESSAGE_PRIMARY);
    return primary ? primary : PQresultErrorMessage(failure);
}

static void prepare(ty_postgres *postgres)
{
    PGconn *connection = postgres->connection;
    postgres->preparing = true;
    for (unsigned i = 0; postgres->desc.statements[i]; i++)
        follow(postgres, PQsendPrepare(connection, name_of(i).text, postgres->desc.statements[i], 0, NULL), (call){0});
}

static void become_ready(ty_postgres *postgres)
{
    if (*postgres->problem && !postgres->desc.quiet)
        TY_INFO("PostgreSQL at %s port %s answers", postgres->host->name, postgres->host->port);
    *postgres->problem = '\0';
    memset(postgres->logged, 0, sizeof postgres->logged);
    postgres->ready = true;
    postgres->attempts = 0;
    postgres->desc.ready(postgres->desc.data);
}

static void finish_call(ty_postgres *postgres)
{
    call *answered = STAILQ_FIRST(&postgres->sent);
    STAILQ_REMOVE_HEAD(&postgres->sent, in_queue);
    PGresult *result = answered->result;
    ty_error error;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        ty_fail(&error, TY_UNAVAILABLE, "PostgreSQL says: %s", message_of(result));
        if (!answered->done || has_field(result, PG_DIAG_SQLSTATE, READ_ONLY_TRANSACTION))
            drop(postgres, message_of(result));
        if (answered->done)
            answered->done(NULL, &error, answered->data);
    } else if (answered->done) {
        answered->done(result, NULL, answered->data);
    } else if (STAILQ_EMPTY(&postgres->sent) && !postgres->preparing) {
        prepare(postgres);
    } else if (STAILQ_EMPTY(&postgres->sent)) {
        become_ready(postgres);
    }
    PQclear(result);
    free(answered);
}

/* A statement's rows come before its commit, which may still fail. Only an ERROR of the server's own is a rollback. */
static void take(ty_postgres *postgres, PGresult *result)
{
    call *first = STAILQ_FIRST(&postgres->sent);
    if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
        finish_call(postgres);
    } else if (PQresultStatus(result) == PGRES_FATAL_ERROR &&
               !has_field(result, PG_DIAG_SEVERITY_NONLOCALIZED, "ERROR")) {
        drop(postgres, message_of(result));
    } else {
        PGresult *earlier = first->result;
        first->result = result;
        result = earlier;
    }
    PQclear(result);
}

/* libpq may leave the end of a TLS record of over 8 KiB with OpenSSL, and the socket would not become readable for it.
 */
static bool consume_input(PGconn *connection)
{
    const SSL *tls = PQsslStruct(connection, "OpenSSL");
    while (PQconsumeInput(connection))
        if (!tls || !SSL_pending(tls))
            return true;
    return false;
}

static void exchange(ty_postgres *postgres)
{
    PGconn *connection = postgres->connection;
    int unflushed = consume_input(connection) ? PQflush(connection) : -1;
    if (unflushed < 0) {
        drop(postgres, PQerrorMessage(connection));
        return;
    }
    if (unflushed)
        event_add(&postgres->writable, NULL);
    while (postgres->connected && !PQisBusy(connection) && !STAILQ_EMPTY(&postgres->sent)) {
        PGresult *result = PQgetResult(connection); /* NULL between statements */
        if (result)
            take(postgres, result);
        else if (PQstatus(connection) != CONNECTION_OK)
            drop(postgres, PQerrorMessage(connection));
    }
}

/* Connecting. */

static void on_socket(evutil_socket_t fd, short what, void *data);

/* While it connects, libpq may close its socket and open another. */
static void watch(ty_postgres *postgres, short persistence)
{
    int fd = PQsocket(postgres->connection);
    event_assign(&postgres->readable, postgres->loop->base, fd, (short)(EV_READ | persistence), on_socket, postgres);
    event_assign(&postgres->writable, postgres->loop->base, fd, EV_WRITE, on_socket, postgres);
}

static void greet(ty_postgres *postgres)
{
    PGconn *connection = postgres->connection;
    if (PQsetnonblocking(connection, 1) != 0 || !PQenterPipelineMode(connection)) {
        drop(postgres, PQerrorMessage(connection));
        return;
    }
    postgres->connected = true;
    event_add(&postgres->readable, NULL);
    for (const char *const *sql = postgres->desc.greeting; *sql; sql++)
        follow(postgres, PQsendQueryParams(connection, *sql, 0, NULL, NULL, NULL, NULL, BINARY), (call){0});
}

static void go_on_connecting(ty_postgres *postgres, PostgresPollingStatusType wanted)
{
    watch(postgres, wanted == PGRES_POLLING_OK ? EV_PERSIST : 0);
    if (wanted == PGRES_POLLING_FAILED)
        drop(postgres, PQerrorMessage(postgres->connection));
    else if (wanted == PGRES_POLLING_OK)
        greet(postgres);
    else
        event_add(wanted == PGRES_POLLING_READING ? &postgres->readable : &postgres->writable, NULL);
}

static void on_socket(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    ty_postgres *postgres = data;
    postgres->silent_checks = 0;
    if (postgres->connected)
        exchange(postgres);
    else
        go_on_connecting(postgres, PQconnectPoll(postgres->connection));
}

static void on_notice(void *data, const PGresult *notice)
{
    (void)data;
    TY_DEBUG("PostgreSQL says: %s", message_of(notice));
}

static void on_resolved(ty_resolver *resolver, const char *address, const char *problem)
{
    ty_postgres *postgres = TY_OWNER(resolver, ty_postgres, resolver);
    if (!address) {
        drop(postgres, problem);
        return;
    }
    postgres->connection =
        ty_postgres_url_dial(&postgres->url, postgres->host, address, postgres->desc.accepts_standby);
    PQsetNoticeReceiver(postgres->connection, on_notice, NULL);
    postgres->silent_checks = 0;
    expect_an_answer(postgres);
    go_on_connecting(postgres,
                     PQstatus(postgres->connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING);
}

static void dial(ty_alarm *alarm)
{
    ty_postgres *postgres = TY_OWNER(alarm, ty_postgres, retry);
    unsigned hosts = (unsigned)postgres->url.host_count;
    postgres->host = &postgres->url.hosts[postgres->attempts % hosts];
    if (*postgres->host->name == '/')
        on_resolved(&postgres->resolver, "", NULL);
    else
        ty_resolver_start(&postgres->resolver, postgres->host->name, postgres->attempts / hosts);
}

ty_postgres *ty_postgres_create(ty_loop *loop, const ty_postgres_desc *desc)
{
    ty_postgres *postgres = TY_NEW(ty_postgres);
    postgres->loop = loop;
    postgres->desc = *desc;
    TY_ASSERT(ty_postgres_url_parse(desc->url, &postgres->url, &(ty_error){0}) == TY_OK);
    postgres->resolver = (ty_resolver){loop, on_resolved};
    STAILQ_INIT(&postgres->sent);
    STAILQ_INIT(&postgres->unsent);
    postgres->settle.run = settle;
    ty_alarm_init(&postgres->check, loop, check_for_silence);
    ty_alarm_init(&postgres->retry, loop, dial);
    ty_alarm_set(&postgres->retry, 0);
    return postgres;
}

void ty_postgres_destroy(ty_postgres *postgres)
{
    postgres->ending = true;
    drop(postgres, "");
    settle(&postgres->settle);
    ty_chore_cancel(&postgres->settle);
    ty_alarm_cancel(&postgres->retry);
    ty_resolver_release(&postgres->resolver);
    ty_postgres_url_release(&postgres->url);
    free(postgres);
}

bool ty_postgres_is_ready(const ty_postgres *postgres)
{
    return postgres->ready;
}

const char *ty_postgres_problem(const ty_postgres *postgres)
{
    return *postgres->problem ? postgres->problem : NULL;
}
