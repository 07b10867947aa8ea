#include "login-svc/login.h"

#include <stdio.h>

static void send_reply(ty_link *link, login_call *call, const ty_message *message)
{
    Link__Reply reply = LINK__REPLY__INIT;
    reply.flags = message->flags;
    reply.body = (ProtobufCBinaryData){message->size_bytes, (uint8_t *)message->body};
    reply.grant = call->grant.session ? &call->grant : NULL;
    TY_LINK_TELL(link, call->channel, call->ticket, REPLY, reply, &reply);
}

static void answer(ty_request *request, const ty_message *reply)
{
    login_call *call = request->origin;
    const ty_peer *peer = ty_slots_find(&request->ctx.actor->peers, call->peer);
    if (!peer || !call->grant.session || (reply->flags & TY_FLAG_ERROR)) {
        grants_abandon(request->ctx.actor, &call->grant);
        call->grant = (Link__Grant)LINK__GRANT__INIT;
    }
    if (reply->flags & TY_FLAG_ERROR)
        throttles_refund(&request->ctx);
    if (peer)
        send_reply(peer->link, call, reply);
}

static void run_call(ty_peer *peer, const Link__Control *control)
{
    const Link__Call *asked = control->call;
    ty_message message = {.opcode = (uint16_t)asked->opcode,
                          .flags = (uint16_t)asked->flags,
                          .number = asked->number,
                          .body = asked->body.data,
                          .size_bytes = (uint32_t)asked->body.len};
    const ty_entry *entry = ty_registry_handler(peer->actor->registry, message.opcode);
    if (!entry || (!asked->user && !entry->handler->before_login)) {
        ty_link_send_failure(peer->link, control->channel, control->ticket,
                             &(ty_error){TY_UNIMPLEMENTED, "this login has no such handler for this client"});
        return;
    }
    ty_request *request = ty_request_create(peer->actor, entry, &message);
    ty_ctx *ctx = &request->ctx;
    ctx->blame.user = asked->user;
    ctx->blame.role = asked->role;
    login_call *call = request->origin = ty_alloc(ctx, 1, sizeof *call);
    *call = (login_call){.peer = peer->handle,
                         .gateway = peer->link->terms.gateway,
                         .channel = control->channel,
                         .ticket = control->ticket,
                         .address = ty_format(ctx, "%s", asked->address),
                         .grant = LINK__GRANT__INIT};
    ty_request_run_take(request, peer->actor->entities.root, &message);
}

static void on_control(ty_peer *peer, const Link__Control *control)
{
    if (control->kind_case == LINK__CONTROL__KIND_CALL)
        run_call(peer, control);
    else if (control->kind_case == LINK__CONTROL__KIND_ABANDON)
        grants_abandon(peer->actor, control->abandon);
}

const char *ty_client_address(const ty_ctx *ctx)
{
    return call_of(ctx) ? call_of(ctx)->address : "";
}

static ty_backend_settings settings(const Settings__Settings *values)
{
    ty_backend_settings own = TY_BACKEND_SETTINGS(values->login);
    size_t index = ty_settings_find_service(values, values->process->service);
    if (index == values->n_services)
        return own;
    const Settings__Service *service = values->services[index];
    own.service = service->name;
    own.modules = service->modules;
    own.module_count = service->n_modules;
    own.spawns = service->spawn;
    own.spawn_count = service->n_spawn;
    snprintf(own.section, sizeof own.section, "services.%u", (unsigned)index);
    return own;
}

const ty_backend_desc login_service = {.name = "login",
                                       .settings = settings,
                                       .start = bans_start,
                                       .connected = bans_enforce,
                                       .control = on_control,
                                       .answer = answer};
