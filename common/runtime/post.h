/* Messages from one actor to another, or to a later turn of the same. */
#ifndef TY_RUNTIME_POST_H
#define TY_RUNTIME_POST_H

#include "runtime/backend.h"

typedef struct ty_letter ty_letter;
typedef void (*ty_letter_fn)(ty_actor *actor, const ty_letter *letter);

struct ty_letter {
    ty_mail mail;
    ty_letter_fn open;
    ty_loop *loop;
    ty_entity to;
    const ProtobufCMessageDescriptor *type;
    size_t size_bytes;
    uint8_t bytes[];
};

/* As an effect of the running step, has `open` called on the thread of `to`, with `message` packed. */
ty_status ty_post(ty_ctx *ctx, ty_entity to, const ProtobufCMessage *message, ty_letter_fn open);

#endif
