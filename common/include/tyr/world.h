/* For modules of the world service. */
#ifndef TYR_WORLD_H
#define TYR_WORLD_H

#include <tyr/context.h>

/* The zone that ty_self is or is in, or 0. */
TY_API uint32_t ty_zone(const ty_ctx *ctx);

/* The name of the role that ty_self is, or NULL. */
TY_API const char *ty_role_name(const ty_ctx *ctx);

/* The entity of a role that is in the same zone as ty_self, or 0. */
TY_API ty_entity ty_role_find(const ty_ctx *ctx, uint64_t role_id);

/* Sends a message that a module lists under `.pushes`: to the role that ty_self is, or to every role in its zone. It is
 * copied now, and leaves before the reply, and after any commit that it follows from. A client that is away gets it on
 * resuming. RESOURCE_EXHAUSTED past `limits.message_to_client_bytes`. */
TY_API ty_status ty_push(ty_ctx *ctx, const ProtobufCMessage *message);
TY_API ty_status ty_push_zone(ty_ctx *ctx, const ProtobufCMessage *message);

#endif
