#include "tools/admin/access.h"

#include "base/arena.h"
#include "base/memory.h"
#include "tools/listing.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdio.h>
#include <string.h>

enum {
    ANSWER_S = 20, /* longer than admin.request_ms can be */
    LOOK_S = 2,
    ANSWER_BYTES = 256 << 20,
    TOKEN_BYTES = 512,
};

static ty_status read_token(const char *path, char *token, ty_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return ty_fail(error, TY_NOT_FOUND, "cannot read the admin token in %s: %s", path, strerror(errno));
    if (!fgets(token, TOKEN_BYTES, file))
        *token = '\0';
    fclose(file);
    return TY_OK;
}

/* HTTP. */

typedef struct exchange {
    const char *path, *authorization, *body; /* with no body, a GET */
    int timeout_s;
    struct event_base *base;
    int code; /* 0 if no answer came */
    json_t *answer;
} exchange;

static void on_response(struct evhttp_request *response, void *data)
{
    exchange *over = data;
    over->code = response ? evhttp_request_get_response_code(response) : 0;
    if (over->code) {
        struct evbuffer *body = evhttp_request_get_input_buffer(response);
        over->answer = json_loadb((const char *)evbuffer_pullup(body, -1), evbuffer_get_length(body), 0, NULL);
    }
    event_base_loopexit(over->base, NULL);
}

static void send_request(exchange *asked, const char *host, uint16_t port)
{
    asked->base = event_base_new();
    struct evhttp_connection *connection = evhttp_connection_base_new(asked->base, NULL, host, port);
    struct evhttp_request *request = evhttp_request_new(on_response, asked);
    TY_ASSERT(connection && request);
    evhttp_connection_set_timeout(connection, asked->timeout_s);
    evhttp_connection_set_max_body_size(connection, ANSWER_BYTES);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Host", host);
    if (asked->body) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Authorization", asked->authorization);
        evbuffer_add(evhttp_request_get_output_buffer(request), asked->body, strlen(asked->body));
    }
    if (evhttp_make_request(connection, request, asked->body ? EVHTTP_REQ_POST : EVHTTP_REQ_GET, asked->path) == 0)
        event_base_dispatch(asked->base);
    evhttp_connection_free(connection);
    event_base_free(asked->base);
}

/* A command is sent only once, so a process that is dead or frozen is found out with a harmless request. The process
 * that is meant comes first, as it can answer without Redis. */
static const char *find_port(const char *dir, const char *process, ty_arena *arena, ty_error *error)
{
    ty_listing listing;
    if (ty_listing_read(&listing, dir, error) != TY_OK)
        return NULL;
    uint16_t found = 0;
    for (size_t i = 0; !found && i < 2 * listing.count; i++) {
        const ty_listed_process *listed = &listing.processes[i % listing.count];
        uint16_t port = ty_listing_port(listed, "admin");
        exchange look = {.path = "/healthz", .timeout_s = LOOK_S};
        if (port && (process && strcmp(process, listed->name) == 0) == (i < listing.count))
            send_request(&look, TY_LISTING_HOST, port);
        found = look.code ? port : 0;
        json_decref(look.answer);
    }
    ty_listing_release(&listing);
    if (!found)
        ty_fail(error, TY_UNAVAILABLE, "no process of the cluster in %s answers", dir);
    return found ? ty_arena_format(arena, TY_LISTING_HOST ":%u", found) : NULL;
}

static ty_status find_token(const ty_admin_access *access, char *token, ty_arena *arena, ty_error *error)
{
    if (access->token_file)
        return read_token(access->token_file, token, error);
    if (access->dir)
        return read_token(ty_arena_format(arena, "%s/" TY_ADMIN_TOKEN_FILE, access->dir), token, error);
    const char *variable = getenv("TYR_ADMIN_TOKEN");
    if (!variable)
        return ty_fail(error, TY_INVALID_ARGUMENT, "give an admin token with --token-file or in TYR_ADMIN_TOKEN");
    snprintf(token, TOKEN_BYTES, "%s", variable);
    return TY_OK;
}

static ty_status send_to(exchange *asked, const char *at, ty_arena *arena, ty_error *error)
{
    struct evhttp_uri *uri = evhttp_uri_parse(ty_arena_format(arena, "http://%s", at));
    int port = uri && evhttp_uri_get_host(uri) ? evhttp_uri_get_port(uri) : 0;
    if (port > 0) {
        char *host = ty_arena_format(arena, "%s", evhttp_uri_get_host(uri));
        host[strcspn(host, "]")] = '\0';
        send_request(asked, host + (*host == '['), (uint16_t)port);
    }
    if (uri)
        evhttp_uri_free(uri);
    if (port <= 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--at needs HOST:PORT, not '%s'", at);
    if (!asked->code)
        return ty_fail(error, TY_OUTCOME_UNKNOWN, "no answer from %s; if it was reached, it may have run the command",
                       at);
    const char *code, *message;
    if (asked->code == HTTP_OK && json_is_object(asked->answer))
        return TY_OK;
    if (json_unpack(asked->answer, "{s:s, s:s}", "code", &code, "message", &message) != 0)
        return ty_fail(error, TY_UNKNOWN, "%s answered with HTTP status %d, and no JSON", at, asked->code);
    return ty_fail(error, asked->code == HTTP_BADREQUEST ? TY_INVALID_ARGUMENT : TY_UNKNOWN, "%s: %s", code, message);
}

ty_status ty_admin_access_call(const ty_admin_access *access, const char *command, const char *process, json_t *request,
                               json_t **answer, ty_error *error)
{
    ty_arena arena = {0};
    char token[TOKEN_BYTES], *body = json_dumps(request, JSON_COMPACT);
    char *name = evhttp_encode_uri(command), *whose = evhttp_encode_uri(process ? process : "");
    exchange asked = {.path = ty_arena_format(&arena, "/api/%s%s%s", name, process ? "?process=" : "", whose),
                      .body = body,
                      .timeout_s = ANSWER_S};
    const char *at = access->at ? access->at : find_port(access->dir, process, &arena, error);
    ty_status status = at ? find_token(access, token, &arena, error) : error->status;
    if (status == TY_OK) {
        token[strcspn(token, " \t\r\n")] = '\0';
        asked.authorization = ty_arena_format(&arena, "Bearer %s", token);
        status = send_to(&asked, at, &arena, error);
    }
    *answer = asked.answer;
    free(name);
    free(whose);
    free(body);
    ty_arena_release(&arena);
    return status;
}
