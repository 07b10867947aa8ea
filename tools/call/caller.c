#include "tools/call/caller.h"

#include "base/clock.h"
#include "base/memory.h"
#include "session.pb-c.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_CONTACT_MS = 2000, /* time enough to try the other gateways */
    RETRY_MS = 200,
};

static json_t *parse_body(const ty_client_event *event)
{
    json_t *body = event->size_bytes ? json_loadb((const char *)event->body, event->size_bytes, 0, NULL) : NULL;
    return body ? body : json_object();
}

static void print_event(const ty_client_event *event)
{
    json_t *line = json_object();
    json_object_set_new(line, event->kind == TY_CLIENT_PUSH ? "push" : "reply",
                        *event->name ? json_string(event->name) : json_integer(event->opcode));
    if (event->sender)
        json_object_set_new(line, "sender", json_integer(event->sender));
    if (event->status == TY_OK)
        json_object_set_new(line, "body", parse_body(event));
    else
        json_object_set_new(line, "error",
                            json_pack("{s:s, s:s}", "code", ty_status_name(event->status), "message", event->text));
    json_dumpf(line, stdout, JSON_COMPACT);
    json_decref(line);
    putchar('\n');
    fflush(stdout);
}

static void show_position(ty_caller *caller, const ty_client_event *push)
{
    const Session__Queued *queued = ty_client_decode(caller->client, push, &session__queued__descriptor);
    if (!queued || queued->position == caller->position)
        return;
    caller->position = queued->position;
    fprintf(stderr, "tyr call: the game is full; this is number %u in the login queue\n", queued->position);
}

/* TY_OK with a reply in `event`, TY_DEADLINE_EXCEEDED if none came in time, or why none can come. */
static ty_status await_reply(ty_caller *caller, uint32_t timeout_ms, ty_client_event *event, ty_error *error)
{
    uint64_t deadline_ms = ty_clock_ms() + timeout_ms;
    ty_fail(error, TY_DEADLINE_EXCEEDED, "no reply within %g s", timeout_ms / 1000.0);
    for (uint64_t now_ms; (now_ms = ty_clock_ms()) < deadline_ms;) {
        if (!ty_client_poll(caller->client, event)) {
            ty_client_wait(caller->client, (uint32_t)(deadline_ms - now_ms));
        } else if (event->kind == TY_CLIENT_REPLY && !event->abandoned) {
            caller->has_heard = true;
            return TY_OK;
        } else if (event->kind == TY_CLIENT_PUSH && caller->prints_pushes) {
            print_event(event);
        } else if (event->kind == TY_CLIENT_PUSH && event->opcode == SESSION__OP__QUEUED) {
            show_position(caller, event);
        } else if (event->kind == TY_CLIENT_ENDED || event->kind == TY_CLIENT_LOGGED_OUT) {
            caller->stuck = true;
            return ty_fail(error, event->status, "%s", event->text);
        } else if (event->kind == TY_CLIENT_INTERRUPTED) {
            ty_fail(error, TY_DEADLINE_EXCEEDED, "the cluster is out of reach: %s", event->text);
            if (!caller->has_heard)
                deadline_ms = TY_MIN(deadline_ms, now_ms + FIRST_CONTACT_MS);
        } else if (event->kind == TY_CLIENT_BACK) {
            deadline_ms = now_ms + timeout_ms;
            ty_fail(error, TY_DEADLINE_EXCEEDED, "no reply within %g s", timeout_ms / 1000.0);
        }
    }
    return TY_DEADLINE_EXCEEDED;
}

static ty_status exchange(ty_caller *caller, const char *name, const char *body, ty_client_event *reply,
                          ty_error *error)
{
    ty_client_request request = {.name = name, .json = true, .body = body, .size_bytes = strlen(body)};
    *reply = (ty_client_event){.name = name, .text = ""};
    /* A client that has ended gives its reason as an event. */
    if (ty_client_send(caller->client, &request) == TY_INVALID_ARGUMENT)
        return ty_fail(error, TY_INVALID_ARGUMENT, "the body of %s is too large", name);
    ty_status status = await_reply(caller, caller->timeout_ms, reply, error);
    if (status == TY_OK)
        return TY_OK;
    caller->stuck = true;
    return caller->has_heard ? ty_fail(error, status, "%s: %s", name, error->message) : status;
}

static ty_status outcome(const char *name, const ty_client_event *reply, ty_error *error)
{
    if (reply->status == TY_OK)
        return TY_OK;
    return ty_fail(error, reply->status, "%s: %s: %s", name, ty_status_name(reply->status), reply->text);
}

ty_status ty_caller_show(ty_caller *caller, const char *name, const char *body, ty_error *error)
{
    ty_client_event reply = {0};
    TY_TRY(exchange(caller, name, body, &reply, error));
    print_event(&reply);
    return outcome(name, &reply, error);
}

ty_status ty_caller_listen(ty_caller *caller, uint32_t duration_ms, ty_error *error)
{
    ty_client_event event;
    ty_status status = await_reply(caller, duration_ms, &event, error);
    return status == TY_DEADLINE_EXCEEDED ? TY_OK : status;
}

static ty_status ask(ty_caller *caller, const char *name, const char *body, json_t **answer, ty_error *error)
{
    for (uint64_t deadline_ms = ty_clock_ms() + caller->timeout_ms;;) {
        ty_client_event reply = {0};
        TY_TRY(exchange(caller, name, body, &reply, error));
        if (reply.status == TY_OK && answer)
            *answer = parse_body(&reply);
        bool passing =
            reply.status == TY_UNAVAILABLE || reply.status == TY_OUTCOME_UNKNOWN || reply.status == TY_REPLY_LOST;
        if (!passing || ty_clock_ms() >= deadline_ms)
            return outcome(name, &reply, error);
        TY_TRY(ty_caller_listen(caller, RETRY_MS, error));
    }
}

ty_status ty_caller_ask_take(ty_caller *caller, const char *name, json_t *body, json_t **reply, ty_error *error)
{
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    json_decref(body);
    if (!text)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s: a name, key or password is not UTF-8", name);
    ty_status status = ask(caller, name, text, reply, error);
    free(text);
    return status;
}
