#include "admin/api.h"

#include "admin/audit.h"
#include "admin/page.h"
#include "admin/tokens.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>

#define PREFIX "/api/"
#define BEARER "Bearer "

TY_METRIC(requests, "tyr_admin_requests_total", "", "Requests to the admin API with a known token.");
TY_REFUSALS(strangers, "admin_token");
TY_REFUSALS(readers, "admin_read_only");

typedef struct exchange {
    ty_admin_api *api;
    struct evhttp_request *request;
    char *address;
    ty_audit_entry *audited;
} exchange;

static int http_code(ty_status status)
{
    static const int codes[] = {
        [TY_INVALID_ARGUMENT] = 400,   [TY_OUT_OF_RANGE] = 400,        [TY_UNAUTHENTICATED] = 401,
        [TY_PERMISSION_DENIED] = 403,  [TY_NOT_FOUND] = 404,           [TY_UNIMPLEMENTED] = 404,
        [TY_ALREADY_EXISTS] = 409,     [TY_FAILED_PRECONDITION] = 409, [TY_ABORTED] = 409,
        [TY_RESOURCE_EXHAUSTED] = 429, [TY_UNAVAILABLE] = 503,         [TY_OUTCOME_UNKNOWN] = 504,
    };
    return (size_t)status < TY_COUNT(codes) && codes[status] ? codes[status] : HTTP_INTERNAL;
}

static const char *outcome_of(json_t *answer, const ty_error *error)
{
    json_t *answers = json_object_get(answer, "answers");
    for (size_t i = 0; i < json_array_size(answers); i++)
        if (json_object_get(json_array_get(answers, i), "error"))
            return "PARTLY";
    return ty_status_name(error ? error->status : TY_OK);
}

static void respond(json_t *answer, const ty_error *error, void *data)
{
    exchange *over = data;
    if (over->audited)
        ty_audit_end_take(over->audited, outcome_of(answer, error));
    json_t *body = error ? ty_admin_error_json(error) : json_incref(answer);
    char *text = json_dumps(body, JSON_COMPACT);
    evbuffer_add_printf(evhttp_request_get_output_buffer(over->request), "%s\n", text);
    if (error && error->status == TY_UNAUTHENTICATED)
        evhttp_add_header(evhttp_request_get_output_headers(over->request), "WWW-Authenticate", "Bearer");
    ty_admin_port_reply(over->request, error ? http_code(error->status) : HTTP_OK, "application/json");
    free(text);
    json_decref(body);
    over->api->open--;
    free(over);
}

/* A stranger does not learn what is wrong with the file. */
static ty_status authenticate(const exchange *begun, ty_operator *who, ty_error *error)
{
    const char *header = evhttp_find_header(evhttp_request_get_input_headers(begun->request), "Authorization");
    if (!*begun->api->tokens_file)
        return ty_fail(error, TY_UNAUTHENTICATED, "the admin API is off: admin.tokens_file is not set");
    if (!header || strncasecmp(header, BEARER, strlen(BEARER)) != 0)
        return ty_fail(error, TY_UNAUTHENTICATED, "send an admin token, as \"Authorization: " BEARER "TOKEN\"");
    ty_status status = ty_tokens_find(begun->api->tokens_file, header + strlen(BEARER), who, error);
    if (status == TY_UNAUTHENTICATED)
        TY_WARN("refused an admin request from %s: %s", begun->address, error->message);
    if (status != TY_FAILED_PRECONDITION)
        return status;
    TY_ERROR("%s", error->message);
    return ty_fail(error, TY_UNAUTHENTICATED, "the admin tokens cannot be read; the log says why");
}

static ty_status read_query(const struct evhttp_uri *uri, struct evkeyvalq *query, ty_error *error)
{
    const char *text = evhttp_uri_get_query(uri);
    bool parsed = evhttp_parse_query_str(text ? text : "", query) == 0;
    const struct evkeyval *first = TAILQ_FIRST(query);
    if (!parsed || (first && (strcmp(first->key, "process") != 0 || TAILQ_NEXT(first, next))))
        return ty_fail(error, TY_INVALID_ARGUMENT, "the query may only be process=NAME; fields go in the body");
    return TY_OK;
}

static ty_status ask(exchange *begun, const ty_operator *who, struct evkeyvalq *query, ty_error *error)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(begun->request);
    const char *path = evhttp_uri_get_path(uri);
    const Admin__Command *command = NULL;
    if (path && strncmp(path, PREFIX, strlen(PREFIX)) == 0)
        command = ty_admin_find(begun->api->admin, path + strlen(PREFIX));
    if (!command)
        return ty_fail(error, TY_UNIMPLEMENTED, "no process has this command; `commands` lists what there is");
    if (command->changes && evhttp_request_get_command(begun->request) != EVHTTP_REQ_POST)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s changes something, so it needs POST", command->name);
    TY_TRY(read_query(uri, query, error));
    struct evbuffer *body = evhttp_request_get_input_buffer(begun->request);
    ty_admin_question question = {.command = command->name,
                                  .caller = who->name,
                                  .process = evhttp_find_header(query, "process"),
                                  .json = (const char *)evbuffer_pullup(body, -1),
                                  .json_bytes = evbuffer_get_length(body),
                                  .done = respond,
                                  .data = begun};
    if (command->changes)
        begun->audited = ty_audit_begin(&question, begun->address);
    if (command->changes && !who->full) {
        ty_metric_add(&readers, 1);
        return ty_fail(error, TY_PERMISSION_DENIED, "%s needs a full token, and that of %s may only read",
                       command->name, who->name);
    }
    ty_admin_ask(begun->api->admin, &question);
    return TY_OK;
}

void ty_admin_api_serve(ty_admin_api *api, struct evhttp_request *request)
{
    if (ty_admin_page_serve(request))
        return;
    exchange *begun = ty_heap_copy(&(exchange){api, request}, sizeof(exchange));
    api->open++;
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &begun->address, &(ev_uint16_t){0});
    ty_operator who;
    ty_error error;
    struct evkeyvalq query = TAILQ_HEAD_INITIALIZER(query);
    bool is_known = authenticate(begun, &who, &error) == TY_OK;
    ty_metric_add(is_known ? &requests : &strangers, 1);
    if (!is_known || ask(begun, &who, &query, &error) != TY_OK)
        respond(NULL, &error, begun);
    evhttp_clear_headers(&query);
}
