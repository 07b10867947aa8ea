/* Parcels: items and a note, from one persistent entity to another, wherever that is and whether or not it is loaded. A
 * parcel arrives exactly once, whatever dies when, and those of one sender arrive in order. */
#ifndef TYR_PARCEL_H
#define TYR_PARCEL_H

#include <tyr/module.h>
#include <tyr/state.h>

/* A copy in the context's memory. */
typedef struct ty_parcel {
    uint64_t id;
    ty_ref from;      /* of a returned one, who returned it */
    uint64_t sent_ms; /* on the sender's wall clock */
    bool returned;
    const ty_stack *stacks;
    size_t stack_count;
    const ty_unique *uniques;
    size_t unique_count;
    ty_any note;
    uint64_t reserved[4];
} ty_parcel;

typedef ty_status (*ty_arrival_fn)(ty_ctx *ctx, const ty_parcel *parcel, const void *note);

typedef struct ty_arrival {
    const ProtobufCMessageDescriptor *note;
    ty_arrival_fn run;
    uint64_t reserved[2];
} ty_arrival;

/* For a module's `arrivals`: calls `ty_status function(ty_ctx *, const ty_parcel *, const Note *)` for each parcel with
 * a note of that name, once, as a durable step of the entity that got it. It may open or return the parcel, or leave it
 * for later: even one with no items counts against `limits.parcels` until then. If it refuses, or no module lists the
 * note, the parcel stays, and is offered again whenever the entity is loaded or woken. */
#define TY_ARRIVAL(function, note_message)                        \
    (&(const ty_arrival){.note = &note_message##__descriptor,     \
                         .run = TY_TYPED(function, ty_arrival_fn, \
                                         ty_status(*)(ty_ctx *, const ty_parcel *, const TY_TYPE(note_message) *))})

/* Takes `goods`, which may be NULL, from ty_self, and posts them with a copy of `note` in the commit that saves this
 * step. A refusal changes nothing: as for ty_items_take, NOT_FOUND for a unique item that is not held or a zone that
 * is unknown or instanced, INVALID_ARGUMENT for an unknown kind, and RESOURCE_EXHAUSTED past `limits.state_bytes`
 * divided by `limits.parcels`. A parcel makes an entity of a game's own kind. For any other that does not exist it
 * waits for ever, so check an address that a player gave. */
TY_API ty_status ty_parcel_send(ty_ctx *ctx, ty_ref to, const ty_goods *goods, const ProtobufCMessage *note);

/* Waits, like ty_sleep, and refuses the request with NOT_FOUND if there is no such entity, or RESOURCE_EXHAUSTED if
 * `limits.inbox` parcels wait for it in the store. */
TY_API ty_status ty_parcel_check_address(ty_ctx *ctx, ty_ref to, ty_step next, void *data);

/* Those that have arrived at ty_self, oldest first. Past `limits.parcels`, others wait in the store until there is
 * room. */
TY_API const ty_parcel *ty_parcels(ty_ctx *ctx, size_t *count);

/* Each ends a parcel of ty_self, or changes nothing: NOT_FOUND if there is none with that id. The first gives ty_self
 * its items, with the sender as their counterpart, and refuses as ty_items_give does. The second sends it back with the
 * same note, and refuses with FAILED_PRECONDITION if it has been returned before, or came from an instance. */
TY_API ty_status ty_parcel_open(ty_ctx *ctx, uint64_t id);
TY_API ty_status ty_parcel_return(ty_ctx *ctx, uint64_t id);

#endif
