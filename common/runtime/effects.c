#include "runtime/effects.h"

#include "base/metrics.h"
#include "runtime/step.h"
#include "wire/packed.h"

TY_REFUSALS(large_pushes, "message_to_client_bytes");
TY_REFUSALS(unheld_effects, "held_bytes");

/* A list is a run of these: a ty_effect, then a packed message. */
static uint8_t *append(ty_buf *list, const ty_effect *effect, size_t packed_bytes)
{
    return (uint8_t *)memcpy(ty_buf_extend(list, sizeof *effect + packed_bytes), effect, sizeof *effect) +
           sizeof *effect;
}

static bool next(const ty_buf *list, size_t *offset, ty_effect *effect, ty_message *message)
{
    if (*offset == ty_buf_size(list))
        return false;
    memcpy(effect, ty_buf_bytes(list) + *offset, sizeof *effect);
    *offset += sizeof *effect;
    return ty_packed_next(ty_buf_bytes(list), ty_buf_size(list), offset, message);
}

ty_status ty_effect_add(ty_ctx *ctx, ty_effect *effect, uint16_t opcode, const ProtobufCMessage *body)
{
    ty_actor *actor = ctx->actor;
    size_t size = protobuf_c_message_get_packed_size(body);
    if (size > actor->limits->message_to_client_bytes) {
        ty_metric_add(&large_pushes, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s has %zu bytes, past limits.message_to_client_bytes",
                         body->descriptor->name, size);
    }
    const ty_buf *held = ctx->saved && !effect->passes ? ty_commits_held_for(&actor->commits, ctx->saved) : NULL;
    if (ty_buf_size(&actor->effects) + (held ? ty_buf_size(held) : 0) > actor->limits->link_queue_bytes) {
        ty_metric_add(&unheld_effects, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "more than limits.link_queue_bytes wait to be sent");
    }
    effect->type = body->descriptor;
    effect->cause = ctx->saved && ctx->saved != ctx->origin ? ctx->saved->node->handle : 0;
    uint8_t *at = append(&actor->effects, effect, TY_PACKED_HEADER_BYTES + size);
    ty_packed_write_header(at,
                           &(ty_message){.opcode = opcode, .sender = ctx->node->serial, .size_bytes = (uint32_t)size});
    protobuf_c_message_pack(body, at + TY_PACKED_HEADER_BYTES);
    return TY_OK;
}

size_t ty_effects_count(const ty_actor *actor, const ty_effect *like, uint16_t opcode)
{
    ty_effect effect;
    ty_message message;
    size_t count = 0;
    for (size_t offset = 0; next(&actor->effects, &offset, &effect, &message);)
        count += effect.run == like->run && effect.target == like->target && message.opcode == opcode;
    return count;
}

void ty_effect_follow(ty_actor *actor, const ty_saved *cause, const ty_effect *effect, const ty_message *message)
{
    ty_buf *held = cause && !effect->passes ? ty_commits_held_for(&actor->commits, cause) : NULL;
    if (!held) {
        effect->run(actor, effect, message);
        return;
    }
    ty_effect caused = *effect;
    caused.cause = cause->node->handle;
    ty_packed_write(append(held, &caused, ty_packed_size(message)), message);
}

void ty_effects_end_step(ty_ctx *ctx)
{
    ty_effect effect;
    ty_message message;
    for (size_t offset = 0; next(&ctx->actor->effects, &offset, &effect, &message);)
        ty_effect_follow(ctx->actor, effect.cause ? ty_saved_find(ctx->actor, effect.cause) : ctx->origin, &effect,
                         &message);
    ty_buf_release(&ctx->actor->effects);
}

void ty_effects_run_held(ty_actor *actor, ty_buf *held)
{
    ty_effect effect;
    ty_message message;
    for (size_t offset = 0; next(held, &offset, &effect, &message);)
        if (ty_node_find(actor, effect.cause))
            effect.run(actor, &effect, &message);
    ty_buf_release(held);
}
