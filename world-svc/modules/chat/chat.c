#include "chat.pb-c.h"

#include <string.h>
#include <tyr/tyr.h>

enum {
    LINE_BYTES = 500,
};

static ty_status on_say(ty_ctx *ctx, const Chat__Say *say, Chat__Sent *reply)
{
    (void)reply;
    if (strlen(say->text) > LINE_BYTES)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a line has at most %d bytes", LINE_BYTES);
    Chat__Said said = CHAT__SAID__INIT;
    said.role = ty_role(ctx);
    said.text = say->text;
    return ty_push_zone(ctx, &said.base);
}

TY_MODULE(.name = "chat", .id = CHAT__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(CHAT__OP__SAY, on_say, chat__say, chat__sent)),
          .pushes = TY_LIST(TY_PUSH(CHAT__OP__SAID, chat__said)));
