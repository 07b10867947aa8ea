#include "client/held.h"

enum {
    MAX_HELD_BYTES = 1 << 20,
};

void ty_client_held_add(ty_client_held *held, const ty_message *message)
{
    ty_buf_append(&held->bytes, message, sizeof *message);
    ty_buf_append(&held->bytes, message->body, message->size_bytes);
    held->waiting = ty_buf_size(&held->bytes) < MAX_HELD_BYTES;
}

bool ty_client_held_let_go(ty_client_held *held)
{
    held->waiting = false;
    return ty_buf_size(&held->bytes) > 0;
}

bool ty_client_held_take(ty_client_held *held, ty_message *message)
{
    if (held->waiting || !ty_buf_size(&held->bytes))
        return false;
    memcpy(message, ty_buf_bytes(&held->bytes), sizeof *message);
    message->body = ty_buf_bytes(&held->bytes) + sizeof *message;
    ty_buf_consume(&held->bytes, sizeof *message + message->size_bytes);
    return true;
}

void ty_client_held_release(ty_client_held *held)
{
    ty_buf_release(&held->bytes);
    held->waiting = false;
}
