#include "web.pb-c.h"

#include <stdlib.h>
#include <string.h>
#include <tyr/tyr.h>

typedef struct relaying {
    ty_http_response fetched, *response;
} relaying;

static ty_status show(ty_ctx *ctx, const ty_http_response *what, const char *field, ty_http_response *response)
{
    Web__Seen *seen = ty_new(ctx, web__seen);
    const char *note = ty_http_find_header(what->headers, "x-note");
    seen->code = what->code;
    seen->header = (char *)(note ? note : "");
    seen->body = (char *)what->body;
    seen->field = (char *)(field ? field : "");
    response->body = ty_to_json(ctx, &seen->base);
    return TY_OK;
}

static ty_status on_echo(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response)
{
    const char **headers = ty_alloc(ctx, 2, sizeof *headers);
    const char *header = ty_http_field(ctx, strchr(request->url, '?'), "header");
    headers[0] = header ? header : "Content-Type: application/json";
    response->headers = headers;
    return show(ctx, &(ty_http_response){.headers = request->headers, .body = request->body},
                ty_http_field(ctx, strchr(request->url, '?'), "q"), response);
}

static ty_status on_fetched(ty_ctx *ctx, void *data)
{
    const relaying *work = data;
    return show(ctx, &work->fetched, NULL, work->response);
}

static ty_status on_failed(ty_ctx *ctx, ty_status why, void *data)
{
    ((relaying *)data)->response->body = ty_format(ctx, "handled %s", ty_status_name(why));
    return TY_OK;
}

static ty_status on_fetch(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response)
{
    Web__Fetch *asked = ty_new(ctx, web__fetch);
    TY_TRY(ty_from_json(ctx, &asked->base, request->body, request->size_bytes));
    relaying *work = ty_alloc(ctx, 1, sizeof *work);
    work->response = response;
    return ty_fetch(
        ctx, &(ty_fetch_desc){.request = {.method = *asked->method ? asked->method : NULL,
                                          .url = asked->url,
                                          .headers = (const char *[]){*asked->header ? asked->header : NULL, NULL},
                                          .body = *asked->body ? asked->body : NULL},
                              .response = &work->fetched,
                              .next = on_fetched,
                              .failed = asked->handles_failure ? on_failed : NULL,
                              .data = work,
                              .timeout_ms = asked->timeout_ms});
}

static ty_status on_told(ty_ctx *ctx, void *data)
{
    (void)data;
    return ty_items_give(ctx, 2, 1);
}

static ty_status on_tell(ty_ctx *ctx, const Web__Fetch *asked, Web__Seen *reply)
{
    (void)reply;
    return ty_fetch(ctx, &(ty_fetch_desc){.request = {.method = asked->method, .url = asked->url},
                                          .response = ty_alloc(ctx, 1, sizeof(ty_http_response)),
                                          .next = on_told});
}

static ty_status on_crash(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response)
{
    (void)ctx;
    (void)request;
    (void)response;
    abort();
}

TY_MODULE(.name = "web", .id = WEB__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(WEB__OP__FETCH, on_tell, web__fetch, web__seen, .durable = true)),
          .routes = TY_LIST(TY_ROUTE("POST", "/echo", on_echo), TY_ROUTE("POST", "/fetch", on_fetch),
                            TY_ROUTE("POST", "/crash", on_crash)));
