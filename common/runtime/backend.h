/* A backend is a service that runs modules: the login or the world. Each of its threads is an actor, which owns its
 * entities, its links and its connections, and shares with the others only what never changes. */
#ifndef TY_RUNTIME_BACKEND_H
#define TY_RUNTIME_BACKEND_H

#include "base/slots.h"
#include "runtime/calls.h"
#include "runtime/commits.h"
#include "runtime/entities.h"
#include "runtime/game.h"
#include "runtime/reach.h"
#include "runtime/service.h"
#include "runtime/waking.h"
#include "runtime/workers.h"

typedef struct ty_backend ty_backend;
typedef struct ty_request ty_request;
struct ty_tables;

/* The gateway thread at the other end of a link. */
typedef struct ty_peer {
    ty_actor *actor;
    ty_link *link;
    uint64_t handle;
    bool knows_of_drain;
    void *data; /* the service's */
} ty_peer;

/* What makes a backend the login or the world. Only `name`, `settings`, `control` and `answer` must be set. */
typedef struct ty_backend_desc {
    const char *name;
    ty_kind *kinds;
    size_t kind_count;
    ty_list built_in; /* addresses of ty_module */
    ty_backend_settings (*settings)(const Settings__Settings *values);
    ty_status (*complete_tables)(struct ty_tables *tables, const Settings__Settings *values, ty_error *error);
    void (*start)(ty_actor *actor);
    void (*connected)(ty_actor *actor); /* `redis` has, perhaps to another server than before */
    void (*control)(ty_peer *peer, const Link__Control *control);
    void (*message)(ty_peer *peer, uint64_t channel, const ty_message *message);
    void (*expect)(const ty_peer *peer, const uint64_t *channels, size_t count); /* see ty_link_ops */
    void (*peer_closed)(ty_peer *peer);
    void (*answer)(ty_request *request, const ty_message *reply);

    /* A service with roles sets these. */
    void (*begun)(ty_request *request); /* a durable request is about to do what a refusal could not undo */
    void (*subscribe)(ty_actor *actor); /* `subscriber` has connected */
    void (*heard)(ty_actor *actor, const uint8_t *bytes, size_t size_bytes); /* on a channel of that */
    bool (*has_departures)(const ty_actor *actor); /* gateways have yet to be told where to go on */
} ty_backend_desc;

/* How far a handover has come. */
typedef enum ty_actor_stage {
    TY_ACTOR_BUSY,
    TY_ACTOR_QUIET, /* its requests are over, and it waits for the other actors' */
    TY_ACTOR_HANDING_OVER,
    TY_ACTOR_HANDED_OVER,
} ty_actor_stage;

struct ty_actor {
    ty_backend *backend;
    const ty_registry *registry;
    const Settings__Limits *limits;
    ty_loop *loop;
    void *data; /* the service's */
    ty_redis *redis, *subscriber;
    ty_store *store;
    ty_slots peers;
    ty_entities entities;
    ty_residents residents;
    ty_commits commits;
    ty_wake_poll wake_poll;
    ty_calls calls;
    ty_buf effects;                         /* of the step that is running */
    TAILQ_HEAD(, ty_request) open_requests; /* waiting and unanswered, oldest first */
    ty_alarm request_deadline;
    struct ty_fetches *fetches; /* from the first ty_fetch on */
    atomic_size_t letter_bytes; /* of ty_post, in its mailbox; other threads add to it */
    unsigned next_spawn_thread;
    unsigned request_count; /* those that are answered but still wait for something too */
    bool draining;          /* a handover is under way, for whatever reason */
    bool is_to_drain;
    uint64_t draining_since_ms;
    void (*stopped)(ty_loop *loop); /* set if that is for a reload */
    ty_buf deferred;
    ty_actor_stage stage;
    ty_alarm handover_check;
};

struct ty_backend {
    ty_service service;
    const ty_backend_desc *desc;
    ty_game game; /* replaced only while every thread stands still */
    struct ty_reload *reload;
    ty_workers *workers;
    ty_port *link_port;
    struct ty_routes *routes;
    ty_reach reach;
    ty_redis *fault_redis;
    ty_entity *process_singletons; /* by component */
    atomic_uint actors_met;
};

/* It lasts as long as the process. */
ty_actor *ty_actor_create(ty_backend *backend, ty_loop *loop);

/* Does nothing while `subscriber` is away. */
void ty_actor_subscribe(ty_actor *actor, const char *channel);

int ty_backend_main(const ty_backend_desc *desc, int argc, char **argv);

#endif
