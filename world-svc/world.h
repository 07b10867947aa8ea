/* The world service, on one thread. A zone is dealt to one thread of the cluster, and a role lives on its zone's.
 *
 *   seats.c    a gateway's connection asks for a role, sends it requests, and lets go
 *   roles.c    a role comes into memory, and goes out again
 *   zones.c    the same for a zone
 *   stream.c   what a role's client is sent
 *   travel.c   a role sets out for another zone
 *   channels.c pushes to roles anywhere in the cluster
 */
#ifndef TY_WORLD_H
#define TY_WORLD_H

#include "base/memory.h"
#include "runtime/request.h"
#include "wire/outcomes.h"
#include "wire/replay.h"

enum {
    KIND_ROLE,
    KIND_ZONE,
};

typedef struct role role;
typedef struct zone zone;

typedef struct world {
    ty_actor *actor;
    LIST_HEAD(, zone) open_zones; /* those that are no instance */
    TAILQ_HEAD(, zone) deserted;  /* instances that their last role has left, the longest first */
    unsigned deserted_count;
    ty_alarm balance;
    TAILQ_HEAD(, role) away; /* present roles with no seat, by the time they give up on a resume */
    ty_alarm away_deadline;
    unsigned departures; /* seats whose role has gone on without them */
    struct channel *channels;
} world;

/* One connection's claim on a role. It waits in the role's queue until it is admitted. */
typedef struct seat {
    ty_peer *peer;
    uint64_t channel;
    role *role;      /* NULL once that has departed */
    uint32_t ticket; /* of the Attach, or of a Leave after it */
    uint32_t commits_waited;
    bool admitted, wants_to_leave;
    Link__Attach claim; /* once the role has departed, with where its stream stands */
    ty_buf requests;    /* packed: those behind an exclusive one, or for the role's next owner */
    TAILQ_ENTRY(seat) in_queue;
} seat;

/* What is kept for each gateway thread. */
typedef struct gallery {
    seat **seats; /* by the index of their channel */
    size_t capacity;
    ty_buf audience[2]; /* the channels of the broadcast that is being sent, binary and JSON */
} gallery;

typedef struct role_place {
    uint32_t zone, came_from;
    uint64_t instance;
} role_place;

struct role {
    /* What a broadcast touches. */
    ty_replay replay;
    seat *seat;      /* the admitted one */
    uint64_t stream; /* 0 until one is opened */
    bool json;
    bool has_moved; /* since `place` was written */
    ty_resident resident;

    uint64_t session, attachment;
    bool needs_proof;      /* that it is still this thread's, before a seat is admitted */
    uint64_t proof_commit; /* the one that gives it */
    ty_outcomes outcomes;
    const ty_request *exclusive; /* an open one that later ones wait for, or NULL */
    world *world;
    zone *zone;       /* NULL until it has been taken */
    role_place place; /* where it is, or is going */
    char *name;
    TAILQ_HEAD(, seat) queue;
    uint64_t away_until_ms; /* 0 unless it is among those away */
    TAILQ_ENTRY(role) in_away;
    LIST_HEAD(, membership) memberships;
};

struct zone {
    ty_resident resident; /* its guests are its roles */
    world *world;
    uint32_t role_count;
    bool is_deserted;
    bool pinned; /* to this world, by an operator */
    LIST_ENTRY(zone) in_world;
    TAILQ_ENTRY(zone) in_deserted;
};

/* seats.c */
void seats_control(ty_peer *peer, const Link__Control *control);
void seats_request(ty_peer *peer, uint64_t channel, const ty_message *message);
void seats_prefetch(const ty_peer *peer, const uint64_t *channels, size_t count);
void seats_answer(ty_request *request, const ty_message *reply);
void seats_note_begun(ty_request *request);
void seats_close_gallery(ty_peer *peer);

/* Admits the role's waiting seats, if it is ready for them. */
void seats_serve(role *wanted);

/* These end a seat, and tell its gateway why. */
void seat_fail(seat *failed, const ty_error *error);
void seat_redirect(seat *sent, const ty_owner *owner);
void seat_dismiss(seat *gone);

/* roles.c */
extern const ty_kind_ops role_ops;
void roles_init(world *home);

/* The role, which starts loading if it is not here. */
role *roles_get(world *home, uint64_t id);

/* The role that a persistent entity is, or NULL. */
static inline role *role_of(const ty_saved *saved)
{
    return saved && saved->kind->ops == &role_ops ? TY_OWNER(saved, role, resident.saved) : NULL;
}

void role_set_away(role *whose, bool away);
void role_set_place(role *whose, role_place place);

/* Its player has gone: saves it, outside any instance, and then ends it. */
void role_leave(role *leaving);

/* zones.c */
extern const ty_kind_ops zone_ops;
void zones_init(world *home);

/* The zone that a persistent entity is; and the one that it is or is in. Or NULL. */
zone *zone_of(const ty_saved *saved);
zone *zone_around(const ty_saved *saved);

/* A role has come in, or with -1 gone out. */
void zone_count_role(zone *counted, int change);

/* Whether the table has the zone, and it has instances if and only if one is named. */
bool zones_exist(const ty_actor *actor, uint64_t number, uint64_t instance);

/* channels.c */
void channels_subscribe(ty_actor *actor);
void channels_hear(ty_actor *actor, const uint8_t *bytes, size_t size_bytes);
void channels_leave_all(role *who);

/* stream.c */

/* One push to many roles. Each gateway thread gets it once, with its share of them, and JSON is made only if a client
 * wants it. A thread has one audience at a time. */
typedef struct audience {
    const ty_actor *actor;
    const ProtobufCMessageDescriptor *type;
    ty_message as[2];
    bool tried_json;
    ty_buf json;
} audience;

audience audience_begin(const ty_actor *actor, const ProtobufCMessageDescriptor *type, bool is_volatile,
                        const ty_message *binary);
void audience_add(audience *all, role *member);
void audience_end(audience *all);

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

/* world.c */
extern const ty_backend_desc world_service;

#endif
