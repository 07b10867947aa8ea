#include "runtime/post.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/step.h"
#include "wire/body.h"

enum {
    MAILBOX_LETTERS = 100000,
};

TY_REFUSALS(full_mailboxes, "mailbox");

static void deliver(ty_mail *mail)
{
    ty_letter *letter = TY_OWNER(mail, ty_letter, mail);
    ty_actor *actor = letter->loop->data;
    actor->letter_bytes -= letter->size_bytes;
    if (actor->stage != TY_ACTOR_HANDED_OVER)
        letter->open(actor, letter);
    free(letter);
}

static void send_letter(ty_actor *actor, const ty_effect *effect, const ty_message *message)
{
    ty_letter *letter = ty_heap_resize(NULL, 1, sizeof *letter + message->size_bytes);
    *letter = (ty_letter){.mail.deliver = deliver,
                          .open = (ty_letter_fn)effect->then,
                          .loop = actor->backend->service.loops[ty_handle_tag(effect->target)],
                          .to = effect->target,
                          .type = effect->type,
                          .size_bytes = message->size_bytes};
    memcpy(letter->bytes, message->body, message->size_bytes);
    ((ty_actor *)letter->loop->data)->letter_bytes += letter->size_bytes;
    ty_loop_post(letter->loop, &letter->mail);
}

ty_status ty_post(ty_ctx *ctx, ty_entity to, const ProtobufCMessage *message, ty_letter_fn open)
{
    const ty_backend *backend = ctx->actor->backend;
    if (!to || ty_handle_tag(to) >= backend->service.self.threads)
        return ty_refuse(ctx, TY_NOT_FOUND, "there is no entity to send %s to", message->descriptor->name);
    ty_loop *loop = backend->service.loops[ty_handle_tag(to)];
    const ty_actor *receiver = loop->data;
    if (ty_loop_backlog(loop) >= MAILBOX_LETTERS || receiver->letter_bytes >= ctx->actor->limits->link_queue_bytes) {
        ty_metric_add(&full_mailboxes, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%d messages, or limits.link_queue_bytes, wait for that thread",
                         MAILBOX_LETTERS);
    }
    ty_effect effect = {.run = send_letter, .then = (void (*)(void))open, .target = to};
    return ty_effect_add(ctx, &effect, 0, message);
}

/* Types are matched by name and decoded by the receiver's descriptor: each module has its own copy of a type. */
static void receive(ty_actor *actor, const ty_letter *letter)
{
    ty_node *node = ty_node_find(actor, letter->to);
    for (ty_instance *instance = node ? node->components : NULL; instance; instance = instance->next) {
        const ty_entry *type = instance->pool->type;
        TY_EACH_ITEM(item, type->component->messages) {
            const ty_receiver *receiver = *item;
            if (instance->removed || !ty_node_is_active(node) ||
                strcmp(receiver->message->name, letter->type->name) != 0)
                continue;
            ty_ctx ctx;
            ty_callback_begin(&ctx, actor, node, type->module);
            const void *message = ty_body_unpack(receiver->message, letter->bytes, letter->size_bytes, &ctx.arena);
            ty_callback_end(&ctx, message ? receiver->run(&ctx, instance->self, message)
                                          : ty_refuse(&ctx, TY_INTERNAL, "%s does not decode", letter->type->name));
        }
    }
}

ty_status ty_send(ty_ctx *ctx, ty_entity to, const ProtobufCMessage *message)
{
    return ty_post(ctx, to, message, receive);
}
