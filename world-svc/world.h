/* The world service, on one thread. A zone is dealt to one thread of the cluster, and a role lives on its zone's.
 *
 *   seats.c    a gateway's connection asks for a role, sends it requests, and lets go
 *   roles.c    a role comes into memory, and goes out again
 *   zones.c    the same for a zone
 *   stream.c   what a role's client is sent
 */
#ifndef TY_WORLD_H
#define TY_WORLD_H

#include "runtime/request.h"
#include "wire/outcomes.h"
#include "wire/replay.h"

#include <uthash.h>

enum {
    KIND_ROLE,
    KIND_ZONE,
};

typedef struct role role;
typedef struct zone zone;

typedef struct world {
    ty_actor *actor;
    role *roles;
    zone *zones;
    TAILQ_HEAD(, role) away; /* present roles with no seat, by the time they give up on a resume */
    ty_alarm away_deadline;
    unsigned doubts;   /* zones of which it is not known whether they outlasted a lease that ended */
    bool handing_over; /* the last save of a drain has begun */
} world;

/* One connection's claim on a role. It waits in the role's queue until it is admitted. */
typedef struct seat {
    ty_peer *peer;
    uint64_t channel;
    role *role;
    uint32_t ticket; /* of the Attach, or of a Leave after it */
    bool admitted, wants_to_leave;
    Link__Attach claim;
    TAILQ_ENTRY(seat) in_queue;
} seat;

/* What is kept for each gateway thread. */
typedef struct gallery {
    seat **seats; /* by the index of their channel */
    size_t capacity;
    ty_buf audience[2]; /* the channels of the broadcast that is being sent, binary and JSON */
} gallery;

typedef enum stage {
    LOADING, /* a call to Redis or the store, or a zone that is loading, holds a pointer to it */
    PRESENT,
    LEAVING,
} stage;

struct role {
    /* What a broadcast touches. */
    ty_replay replay;
    seat *seat; /* the admitted one */
    TAILQ_ENTRY(role) in_zone;
    uint64_t stream; /* 0 until one is opened */
    bool json;

    stage stage;
    uint64_t session, attachment;
    ty_outcomes outcomes;
    ty_saved saved;
    world *world;
    zone *zone;
    uint32_t zone_number;
    char *name;
    TAILQ_HEAD(, seat) queue;
    uint64_t away_until_ms; /* 0 unless it is among those away */
    TAILQ_ENTRY(role) in_away;
    UT_hash_handle hh;
};

struct zone {
    ty_saved saved;
    world *world;
    stage stage;
    TAILQ_HEAD(, role) roles; /* those that are still loading too */
    UT_hash_handle hh;
};

/* seats.c */
void seats_control(ty_peer *peer, const Link__Control *control);
void seats_request(ty_peer *peer, uint64_t channel, const ty_message *message);
void seats_answer(ty_request *request, const ty_message *reply);
void seats_close_gallery(ty_peer *peer);

/* Admits the role's waiting seats, if it is ready for them. */
void seats_serve(role *wanted);

/* These end a seat, and tell its gateway why. */
void seat_fail(seat *failed, const ty_error *error);
void seat_redirect(seat *sent, const ty_owner *owner);
void seat_dismiss(seat *gone);

/* roles.c */
void roles_init(world *home);

/* The role, which starts loading if it is not here. */
role *roles_get(world *home, uint64_t id);

/* The role that a persistent entity is, or NULL. */
role *role_of(ty_saved *saved);

/* Its zone is here: the role may be taken. */
void role_take(role *wanted);
void role_set_away(role *whose, bool away);

/* Saves it, and then ends it. */
void role_leave(role *leaving);

/* Ends it unsaved. Its waiting seats fail with `error` or, without one, ask for the role again. */
void role_end(role *ended, const ty_error *error);

/* zones.c */
zone *zones_find(const world *home, uint64_t number);

/* Puts a loading role into its zone, which has been dealt to this thread. role_take or role_end follows. */
void zones_receive(world *home, role *coming);
void zones_locate(world *home, uint64_t number, bool deals, ty_locate_fn done, void *data);
bool zones_is_ours(const world *home, const ty_owner *owner);

/* Ends a zone that is present, and its roles, unsaved. */
void zone_end(zone *ended);

/* Ends those that have been dealt to another thread. */
void zones_verify(ty_actor *actor);
bool zones_hand_over(ty_actor *actor);

/* stream.c */

/* Sends a seat that has been admitted what it lacks of the stream, or opens a new one. */
void stream_begin(role *whose, const Link__Attach *claim);
void stream_close(role *whose);

/* Sends a push that is in the role's encoding, at once. */
void stream_send(role *to, const ty_message *push);

/* Sends a reply, behind any commit that the role awaits. */
void stream_reply(role *to, const ty_message *reply);

/* A stream goes with its role to the next owner, in the record. */
void stream_save(const role *whose, ty_draft *draft);
void stream_load(role *whose, const ty_bytes *part);

#endif
