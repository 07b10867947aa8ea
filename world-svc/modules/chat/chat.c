#include "chat.pb-c.h"

#include <string.h>
#include <tyr/tyr.h>

enum {
    LINE_BYTES = 500,
};

static ty_status check_line(ty_ctx *ctx, const char *text)
{
    if (strlen(text) > LINE_BYTES)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a line has at most %d bytes", LINE_BYTES);
    return ty_role_check_voice(ctx);
}

static ty_status on_say(ty_ctx *ctx, const Chat__Say *say, Chat__Sent *reply)
{
    (void)reply;
    TY_TRY(check_line(ctx, say->text));
    Chat__Said said = CHAT__SAID__INIT;
    said.role = ty_role(ctx);
    said.text = say->text;
    return ty_push_zone(ctx, &said.base);
}

static ty_status on_whisper(ty_ctx *ctx, const Chat__Whisper *whisper, Chat__Sent *reply)
{
    (void)reply;
    TY_TRY(check_line(ctx, whisper->text));
    Chat__Whispered whispered = CHAT__WHISPERED__INIT;
    whispered.role = ty_role(ctx);
    whispered.name = (char *)ty_role_name(ctx);
    whispered.text = whisper->text;
    return ty_call(ctx, &(ty_call_desc){.to = {"role", whisper->to}, .request = &whispered.base, .next = ty_done});
}

/* On the role that is whispered to. */
static ty_status on_whispered(ty_ctx *ctx, const Chat__Whispered *whispered, Chat__Sent *reply)
{
    (void)reply;
    if (!ty_role_is_playing(ctx))
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "%s is not playing", ty_role_name(ctx));
    return ty_push(ctx, &whispered->base);
}

static ty_status on_who(ty_ctx *ctx, const Chat__Who *who, Chat__Speaker *reply)
{
    return ty_call(
        ctx, &(ty_call_desc){.to = {"role", who->role}, .request = &who->base, .reply = &reply->base, .next = ty_done});
}

/* On the role that is asked about. */
static ty_status on_asked_who(ty_ctx *ctx, const Chat__Who *who, Chat__Speaker *reply)
{
    (void)who;
    reply->name = (char *)ty_role_name(ctx);
    return TY_OK;
}

TY_MODULE(.name = "chat", .id = CHAT__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(CHAT__OP__SAY, on_say, chat__say, chat__sent),
                              TY_HANDLER(CHAT__OP__WHISPER, on_whisper, chat__whisper, chat__sent),
                              TY_HANDLER(CHAT__OP__WHO, on_who, chat__who, chat__speaker)),
          .callees = TY_LIST(TY_CALLEE("role", on_whispered, chat__whispered, chat__sent),
                             TY_CALLEE("role", on_asked_who, chat__who, chat__speaker)),
          .pushes = TY_LIST(TY_PUSH(CHAT__OP__SAID, chat__said), TY_PUSH(CHAT__OP__WHISPERED, chat__whispered)));
