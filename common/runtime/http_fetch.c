#include "runtime/http_fetch.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "net/http_server.h"
#include "net/transfers.h"
#include "runtime/request.h"

enum {
    MOST_HEAD_LINES = 1000, /* libcurl's time to list headers grows with the square of their number */
};

TY_METRIC(fetches_made, "tyr_fetches_total", "", "HTTP requests that modules made.");
TY_METRIC(failed_fetches, "tyr_failed_fetches_total", "", "Those that got no whole response.");
TY_REFUSALS(surplus_fetches, "http_fetches");
TY_REFUSALS(large_responses, "http_fetch_bytes");
TY_REFUSALS(late_responses, "http_fetch_ms");

/* Those of one actor. */
typedef struct ty_fetches {
    ty_transfers transfers;
    ty_slots open;
} ty_fetches;

/* It lives in its request's memory, which is kept until the wait is over. */
typedef struct fetch {
    ty_request *request;
    ty_fetch_desc desc;
    ty_blame blame;
    uint64_t handle;
    CURL *easy;
    CURLU *url;
    struct curl_slist *headers;
    ty_buf body;
    size_t room_bytes, head_lines;
    bool changes_nothing, is_too_large;
    ty_status failure;
    ty_alarm deadline;
    char problem[CURL_ERROR_SIZE];
} fetch;

static const Settings__Http *settings_of(const ty_ctx *ctx)
{
    return ctx->actor->backend->service.values->http;
}

/* The end. */

static void release(fetch *over)
{
    curl_easy_cleanup(over->easy);
    curl_url_cleanup(over->url);
    curl_slist_free_all(over->headers);
    ty_buf_release(&over->body);
}

static void fill_response(fetch *done)
{
    ty_ctx *ctx = &done->request->ctx;
    long code = 0;
    curl_easy_getinfo(done->easy, CURLINFO_RESPONSE_CODE, &code);
    const char **headers = NULL;
    size_t count = 0;
    for (struct curl_header *header = NULL;; count++) {
        header = curl_easy_nextheader(done->easy, CURLH_HEADER, -1, header);
        headers = ty_grow(ctx, headers, count, sizeof *headers);
        headers[count] = header ? ty_format(ctx, "%s: %s", header->name, header->value) : NULL;
        if (!header)
            break;
    }
    size_t size = ty_buf_size(&done->body);
    *done->desc.response = (ty_http_response){
        (unsigned)code, headers, size ? ty_arena_copy(&ctx->arena, ty_buf_bytes(&done->body), size) : "", size};
}

/* The cause stays in the log, since a refusal's text goes to a client. */
static void explain(fetch *failed, const char *cause, bool may_have_acted, ty_error *error)
{
    char *host = NULL;
    curl_url_get(failed->url, CURLUPART_HOST, &host, 0);
    ty_metric_add(&failed_fetches, 1);
    ty_metric_add(&large_responses, failed->is_too_large);
    if (failed->is_too_large)
        ty_fail(error, TY_RESOURCE_EXHAUSTED,
                "another server's response is past http.fetch_bytes, or its head past %d lines", MOST_HEAD_LINES);
    else
        ty_fail(error, may_have_acted ? TY_OUTCOME_UNKNOWN : TY_UNAVAILABLE, "another server did not answer");
    ty_log_subject who = ty_blame_subject(&failed->blame);
    ty_log_about(TY_LOG_WARNING, &who, "an HTTP request to %s failed: %s", host ? host : "",
                 failed->is_too_large ? error->message : cause);
    curl_free(host);
}

static ty_status tell_of_failure(ty_ctx *ctx, void *data)
{
    const fetch *failed = data;
    return failed->desc.failed(ctx, failed->failure, failed->desc.data);
}

/* `cause` is NULL if a whole response has come. */
static void finish(fetch *over, const char *cause)
{
    ty_request *request = over->request;
    ty_fetches *all = request->ctx.actor->fetches;
    long sent_bytes = 0;
    curl_easy_getinfo(over->easy, CURLINFO_REQUEST_SIZE, &sent_bytes);
    bool may_have_acted = !over->changes_nothing && (sent_bytes || !cause);
    request->has_written |= may_have_acted;
    ty_error error = {0};
    if (cause)
        explain(over, cause, may_have_acted, &error);
    else
        fill_response(over);
    curl_multi_remove_handle(all->transfers.multi, over->easy);
    ty_slots_remove(&all->open, over->handle);
    ty_alarm_cancel(&over->deadline);
    release(over);
    bool is_handled = cause && over->desc.failed;
    if (is_handled) {
        over->failure = error.status;
        request->next = tell_of_failure;
        request->next_data = over;
    }
    ty_request_resume(request, cause && !is_handled ? &error : NULL);
}

static void on_ended(void *data, CURLcode result)
{
    fetch *over = data;
    finish(over, result == CURLE_OK ? NULL : *over->problem ? over->problem : curl_easy_strerror(result));
}

static void on_late(ty_alarm *alarm)
{
    ty_metric_add(&late_responses, 1);
    finish(TY_OWNER(alarm, fetch, deadline), "its time ran out; see http.fetch_ms");
}

void ty_fetches_end_orphans(ty_actor *actor)
{
    for (uint32_t i = 0; actor->fetches && i < actor->fetches->open.used; i++) {
        fetch *open = actor->fetches->open.slots[i].object;
        if (open && open->request->answered)
            finish(open, "nobody waits for it any more");
    }
}

/* The response. Its headers count towards the limit too. */

static size_t take_room(fetch *open, size_t size_bytes)
{
    open->is_too_large |= size_bytes > open->room_bytes || open->head_lines > MOST_HEAD_LINES;
    if (open->is_too_large)
        return CURL_WRITEFUNC_ERROR;
    open->room_bytes -= size_bytes;
    return size_bytes;
}

static size_t on_header(char *bytes, size_t one, size_t size_bytes, void *data)
{
    (void)bytes;
    (void)one;
    ((fetch *)data)->head_lines++;
    return take_room(data, size_bytes);
}

static size_t on_body(char *bytes, size_t one, size_t size_bytes, void *data)
{
    (void)one;
    size_t taken = take_room(data, size_bytes);
    if (taken == size_bytes)
        ty_buf_append(&((fetch *)data)->body, bytes, size_bytes);
    return taken;
}

/* The start. */

static bool set_url(fetch *made, const char *text)
{
    char *scheme = NULL;
    made->url = curl_url();
    bool is_web = text && curl_url_set(made->url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                  curl_url_get(made->url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
                  (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);
    curl_free(scheme);
    return is_web;
}

static void set_policy(fetch *made, const Settings__Http *settings)
{
    CURL *easy = made->easy;
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "tyr/" TY_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Or ending a transfer would wait for its look-up of a name, which runs on a thread of libcurl's. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    /* With a folder of certificates beside the file, libcurl would read the file again for each connection. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    if (*settings->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, settings->ca_file);
    made->room_bytes = settings->fetch_bytes;
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, made);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, made);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, made->problem);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, made);
}

static ty_status prepare(ty_ctx *ctx, fetch *made)
{
    const ty_http_request *asked = &made->desc.request;
    const char *method = asked->method ? asked->method : asked->body ? "POST" : "GET";
    if (!set_url(made, asked->url))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "the URL of an HTTP request is malformed, or not http or https");
    if (!ty_http_is_token(method, strlen(method)) || !ty_http_headers_are_valid(asked->headers))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "the method or a header of an HTTP request is not valid");
    CURL *easy = made->easy = curl_easy_init();
    TY_ASSERT(easy);
    set_policy(made, settings_of(ctx));
    for (const char *const *header = asked->headers; header && *header; header++)
        TY_ASSERT((made->headers = curl_slist_append(made->headers, *header)));
    made->changes_nothing = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    curl_easy_setopt(easy, CURLOPT_CURLU, made->url);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, made->headers);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    if (asked->body || !made->changes_nothing) {
        const char *body = asked->body ? asked->body : "";
        size_t size = asked->body && asked->size_bytes ? asked->size_bytes : strlen(body);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body);
    }
    if (strcmp(method, "HEAD") == 0)
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    return TY_OK;
}

/* If the commit that it waits for is refused, this never runs, and the deadline ends the fetch. */
static void set_out(ty_actor *actor, const ty_effect *effect, const ty_message *nothing)
{
    (void)nothing;
    const fetch *open = ty_slots_find(&actor->fetches->open, effect->target);
    if (open)
        curl_multi_add_handle(actor->fetches->transfers.multi, open->easy);
}

ty_status ty_fetch(ty_ctx *ctx, const ty_fetch_desc *desc)
{
    TY_CHECK(ctx, desc->response && desc->next);
    ty_actor *actor = ctx->actor;
    if (!actor->fetches) {
        actor->fetches = TY_NEW(ty_fetches);
        ty_transfers_init(&actor->fetches->transfers, actor->loop, on_ended);
    }
    if (actor->fetches->open.count >= settings_of(ctx)->fetches) {
        ty_metric_add(&surplus_fetches, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "the server is busy: http.fetches are under way");
    }
    fetch *made = ty_alloc(ctx, 1, sizeof *made);
    made->request = ctx->request;
    made->desc = *desc;
    made->blame = ty_request_keep_blame(ctx);
    ty_status status = prepare(ctx, made);
    if (status == TY_OK)
        status = ty_request_wait(ctx, desc->next, desc->data);
    if (status != TY_OK) {
        release(made);
        return status;
    }
    ty_metric_add(&fetches_made, 1);
    made->handle = ty_slots_add(&actor->fetches->open, made);
    ty_alarm_init(&made->deadline, actor->loop, on_late);
    ty_alarm_set(&made->deadline, desc->timeout_ms ? desc->timeout_ms : settings_of(ctx)->fetch_ms);
    if (!made->changes_nothing)
        ty_request_note_begun(ctx);
    ty_effect_follow(actor, ctx->saved, &(ty_effect){.run = set_out, .target = made->handle}, &(ty_message){0});
    return TY_PENDING;
}
