/* For modules of the world service. */
#ifndef TYR_WORLD_H
#define TYR_WORLD_H

#include <tyr/entity.h>

/* The zone that ty_self is or is in, or 0. */
TY_API uint32_t ty_zone(const ty_ctx *ctx);

/* Which instance of that zone it is, or 0. */
TY_API uint64_t ty_instance_id(const ty_ctx *ctx);

/* The name of the role that ty_self is, or NULL. */
TY_API const char *ty_role_name(const ty_ctx *ctx);

/* Whether ty_self is a role with a player, connected or about to resume. A call, a parcel or a timer loads one without.
 */
TY_API bool ty_role_is_playing(const ty_ctx *ctx);

/* Refuses with PERMISSION_DENIED, saying why and until when, if ty_self is a role that an operator has muted. Ask
 * before passing on what a player wrote. */
TY_API ty_status ty_role_check_voice(ty_ctx *ctx);

/* Sends the role that ty_self is to another zone, when this step ends. Its client keeps connection and stream, and its
 * later requests run there. Only saved state goes along: the role ends here, and its hooks run again there.
 *
 * An instanced zone needs an `instance`, which is any number but 0: all who name the same one meet, and the first to
 * arrive makes it. Other zones need 0. NOT_FOUND for a zone that the table lacks; nothing happens if the role is there.
 * Not for the hooks `create`, `load`, `post_load` and `save`. */
TY_API ty_status ty_travel(ty_ctx *ctx, uint32_t zone, uint64_t instance);

/* The entity of a role that is in the same zone as ty_self, or 0. */
TY_API ty_entity ty_role_find(const ty_ctx *ctx, uint64_t role_id);

/* Sends a message that a module lists under `.pushes`: to the role that ty_self is, or to every role in its zone. It is
 * copied now, and leaves before the reply, and after any commit that it follows from. A client that is away gets it on
 * resuming. RESOURCE_EXHAUSTED past `limits.message_to_client_bytes`; INTERNAL if there is no such role or zone. Other
 * entities reach a player by a call or a parcel to its role. */
TY_API ty_status ty_push(ty_ctx *ctx, const ProtobufCMessage *message);
TY_API ty_status ty_push_zone(ty_ctx *ctx, const ProtobufCMessage *message);

/* A channel reaches roles on every world. The role that ty_self is stays in one until it leaves it, or its zone, so
 * join in the hook `enter`. A name has up to 100 bytes, and a role is in up to 64. */
TY_API ty_status ty_channel_join(ty_ctx *ctx, const char *name);
TY_API ty_status ty_channel_leave(ty_ctx *ctx, const char *name);

/* Pushes to all in a channel, from any entity. Nothing is stored: a role between two zones misses it, and while Redis
 * is away so do those on other threads. */
TY_API ty_status ty_channel_publish(ty_ctx *ctx, const char *name, const ProtobufCMessage *message);

#endif
