#include "admin/api.h"

#include "admin/audit.h"
#include "admin/page.h"
#include "admin/tokens.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#define PREFIX "/api/"
#define BEARER "Bearer "

TY_METRIC(requests, "tyr_admin_requests_total", "", "Requests to the admin API with a known token.");
TY_REFUSALS(strangers, "admin_token");
TY_REFUSALS(readers, "admin_read_only");

typedef struct exchange {
    ty_admin_api *api;
    ty_admin_request request;
    ty_address_text address;
    ty_audit_entry *audited;
} exchange;

static unsigned http_code(ty_status status)
{
    static const unsigned codes[] = {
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
    char *json = json_dumps(body, JSON_COMPACT);
    ty_buf text = {0};
    ty_buf_printf(&text, "%s\n", json);
    bool is_stranger = error && error->status == TY_UNAUTHENTICATED;
    ty_admin_port_reply(&over->request, &(ty_admin_reply){.code = error ? http_code(error->status) : HTTP_OK,
                                                          .content_type = "application/json",
                                                          .header = is_stranger ? "WWW-Authenticate: Bearer" : NULL,
                                                          .body = &text});
    ty_buf_release(&text);
    free(json);
    json_decref(body);
    over->api->open--;
    free(over);
}

/* A stranger does not learn what is wrong with the file. */
static ty_status authenticate(const exchange *begun, ty_operator *who, ty_error *error)
{
    const char *header = ty_http_find_header(begun->request.http->headers, "Authorization");
    if (!*begun->api->tokens_file)
        return ty_fail(error, TY_UNAUTHENTICATED, "the admin API is off: admin.tokens_file is not set");
    if (!header || strncasecmp(header, BEARER, strlen(BEARER)) != 0)
        return ty_fail(error, TY_UNAUTHENTICATED, "send an admin token, as \"Authorization: " BEARER "TOKEN\"");
    ty_status status = ty_tokens_find(begun->api->tokens_file, header + strlen(BEARER), who, error);
    if (status == TY_UNAUTHENTICATED)
        TY_WARN("refused an admin request from %s: %s", begun->address.text, error->message);
    if (status != TY_FAILED_PRECONDITION)
        return status;
    TY_ERROR("%s", error->message);
    return ty_fail(error, TY_UNAUTHENTICATED, "the admin tokens cannot be read; the log says why");
}

static ty_status read_query(const char *text, struct evkeyvalq *query, ty_error *error)
{
    bool parsed = evhttp_parse_query_str(text, query) == 0;
    const struct evkeyval *first = TAILQ_FIRST(query);
    if (!parsed || (first && (strcmp(first->key, "process") != 0 || TAILQ_NEXT(first, next))))
        return ty_fail(error, TY_INVALID_ARGUMENT, "the query may only be process=NAME; fields go in the body");
    return TY_OK;
}

static ty_status ask(exchange *begun, const ty_operator *who, struct evkeyvalq *query, ty_error *error)
{
    const ty_admin_request *request = &begun->request;
    const Admin__Command *command = NULL;
    if (strncmp(request->path, PREFIX, strlen(PREFIX)) == 0)
        command = ty_admin_find(begun->api->admin, request->path + strlen(PREFIX));
    if (!command)
        return ty_fail(error, TY_UNIMPLEMENTED, "no process has this command; `commands` lists what there is");
    if (command->changes && !request->is_post)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s changes something, so it needs POST", command->name);
    TY_TRY(read_query(request->query, query, error));
    ty_admin_question question = {.command = command->name,
                                  .caller = who->name,
                                  .process = evhttp_find_header(query, "process"),
                                  .json = request->http->body,
                                  .json_bytes = request->http->size_bytes,
                                  .done = respond,
                                  .data = begun};
    if (command->changes)
        begun->audited = ty_audit_begin(&question, begun->address.text);
    if (command->changes && !who->full) {
        ty_metric_add(&readers, 1);
        return ty_fail(error, TY_PERMISSION_DENIED, "%s needs a full token, and that of %s may only read",
                       command->name, who->name);
    }
    ty_admin_ask(begun->api->admin, &question);
    return TY_OK;
}

void ty_admin_api_serve(ty_admin_api *api, const ty_admin_request *request)
{
    if (ty_admin_page_serve(request))
        return;
    exchange *begun = ty_heap_copy(&(exchange){api, *request}, sizeof(exchange));
    api->open++;
    begun->address = ty_http_server_peer(request->server, request->exchange);
    ty_operator who;
    ty_error error;
    struct evkeyvalq query = TAILQ_HEAD_INITIALIZER(query);
    bool is_known = authenticate(begun, &who, &error) == TY_OK;
    ty_metric_add(is_known ? &requests : &strangers, 1);
    if (!is_known || ask(begun, &who, &query, &error) != TY_OK)
        respond(NULL, &error, begun);
    evhttp_clear_headers(&query);
}
