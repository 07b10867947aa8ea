/* A module is a shared object that exports one descriptor, written with TY_MODULE. In every struct here, a field left
 * at zero is the default. */
#ifndef TYR_MODULE_H
#define TYR_MODULE_H

#include <tyr/context.h>
#include <tyr/entity.h>

/* `function` as `erased`. Does not compile unless its type is the last argument. */
#define TY_TYPED(function, erased, ...) ((erased) _Generic(&(function), __VA_ARGS__ : &(function)))

typedef ty_status (*ty_handler_fn)(ty_ctx *ctx, const void *request, void *reply);

typedef struct ty_handler {
    uint16_t opcode;
    const ProtobufCMessageDescriptor *request, *reply;
    ty_handler_fn run;
    bool durable;      /* world: the reply leaves once the store has the changes, and a refusal undoes them */
    bool before_login; /* login: a client may send it without a session */
    const char *kind;  /* a callee's: see tyr/call.h */
    bool creates;      /* a callee of a game's own kind: a call makes the entity if it does not exist */
    bool exclusive;    /* world: while it waits, so do the client's later requests. Otherwise they overtake it */
    uint64_t reserved[4];
} ty_handler;

/* Answers the request `request_message` with `ty_status function(ty_ctx *, const Request *, Reply *)`. The reply starts
 * at its defaults, and is sent if the function returns TY_OK. Options follow: `.durable = true`. */
#define TY_HANDLER(opcode_value, function, request_message, reply_message, ...)                              \
    (&(const ty_handler){                                                                                    \
        .opcode = (opcode_value),                                                                            \
        .request = &request_message##__descriptor,                                                           \
        .reply = &reply_message##__descriptor,                                                               \
        .run = TY_TYPED(function, ty_handler_fn,                                                             \
                        ty_status(*)(ty_ctx *, const TY_TYPE(request_message) *, TY_TYPE(reply_message) *)), \
        __VA_ARGS__})

typedef struct ty_push_type {
    uint16_t opcode;
    const ProtobufCMessageDescriptor *message;
    bool is_volatile; /* not counted, not replayed, not held for a commit, and the first to be dropped */
    uint64_t reserved[2];
} ty_push_type;

/* A message that the module sends unasked. Options follow: `.is_volatile = true`. */
#define TY_PUSH(opcode_value, push_message, ...) \
    (&(const ty_push_type){.opcode = (opcode_value), .message = &push_message##__descriptor, __VA_ARGS__})

typedef ty_status (*ty_listener_fn)(ty_ctx *ctx, const void *event);

typedef struct ty_listener {
    const ProtobufCMessageDescriptor *event;
    ty_listener_fn run;
    uint64_t reserved[2];
} ty_listener;

/* Calls `ty_status function(ty_ctx *, const Event *)` for each ty_emit of that message, by any module. */
#define TY_LISTENER(function, event_message)   \
    (&(const ty_listener){                     \
        .event = &event_message##__descriptor, \
        .run = TY_TYPED(function, ty_listener_fn, ty_status(*)(ty_ctx *, const TY_TYPE(event_message) *))})

typedef ty_status (*ty_receiver_fn)(ty_ctx *ctx, void *self, const void *message);

typedef struct ty_receiver {
    const ProtobufCMessageDescriptor *message;
    ty_receiver_fn run;
    uint64_t reserved[2];
} ty_receiver;

/* For a component's `messages`: calls `ty_status function(ty_ctx *, void *self, const Message *)` for each ty_send of
 * that message to its entity. */
#define TY_RECEIVER(function, received_message)     \
    (&(const ty_receiver){                          \
        .message = &received_message##__descriptor, \
        .run = TY_TYPED(function, ty_receiver_fn, ty_status(*)(ty_ctx *, void *, const TY_TYPE(received_message) *))})

typedef struct ty_offer {
    const char *name; /* with a version, such as "bag/1": a table that changes gets a new name */
    const void *table;
    uint64_t reserved[2];
} ty_offer;

/* Offers a table of functions to other modules, which find it with ty_interface. */
#define TY_INTERFACE(interface_name, pointer) (&(const ty_offer){.name = (interface_name), .table = (pointer)})

typedef ty_status (*ty_hook)(ty_ctx *ctx);
typedef ty_status (*ty_view_fn)(ty_ctx *ctx, void *state);

typedef struct ty_view {
    uint16_t opcode;
    const ProtobufCMessageDescriptor *message;
    ty_view_fn fill;
    uint64_t reserved[2];
} ty_view;

/* The client's view of a role: `ty_status function(ty_ctx *, State *)` fills the push that a new stream starts with.
 * The module may also send that message with ty_push. */
#define TY_VIEW(opcode_value, function, state_message)         \
    (&(const ty_view){.opcode = (opcode_value),                \
                      .message = &state_message##__descriptor, \
                      .fill = TY_TYPED(function, ty_view_fn, ty_status(*)(ty_ctx *, TY_TYPE(state_message) *))})

/* What a module keeps on each entity of one kind, and its life cycle there. When the entity comes into a world, each
 * module in turn runs `create` (if it is new to this entity) and `load`; then each runs `post_load`. If one of them
 * refuses, the entity does not come in, and its record stays as it was. */
typedef struct ty_state {
    const char *kind;                        /* "role" (the default), "zone", or one from a module's `kinds` */
    const ProtobufCMessageDescriptor *saved; /* the store's view: what ty_read and ty_edit give. Optional */
    ty_hook create;
    ty_hook load;
    ty_hook post_load;
    ty_hook save; /* before each save, to copy what lives in components into the saved state. See ty_save_soon */
    const ty_view *client;
    ty_hook enter; /* a role's: once after each load, when a player has it and it has appeared in its zone */

    /* Raise it when older builds must no longer read the state. `upgrade` then runs once on each entity that was saved
     * under a lower one, before `load`, and is saved with it. The old state must still decode as `saved`. */
    uint16_t version;
    ty_status (*upgrade)(ty_ctx *ctx, uint16_t from_version);
    uint64_t reserved[8];
} ty_state;

#define TY_STATE(...) (&(const ty_state){__VA_ARGS__})

/* What is wrong with a module's settings, or with a row of a table. Tyr adds the file and the line. */
typedef struct ty_problem {
    char key[128]; /* the column, or the path below the module's section, such as "start.2.count" */
    char text[256];
} ty_problem;

typedef bool (*ty_validator_fn)(const void *message, ty_problem *problem);

/* Adapts `bool function(const Message *, ty_problem *)`, which returns whether the message is good. */
#define TY_VALIDATOR(function, checked_message) \
    TY_TYPED(function, ty_validator_fn, bool (*)(const TY_TYPE(checked_message) *, ty_problem *))

typedef struct ty_secret_field {
    const ProtobufCMessageDescriptor *message;
    const char *name;
    size_t offset; /* only has the compiler check the name */
    uint64_t reserved[2];
} ty_secret_field;

/* Has the packet log mask a field, which must exist: `TY_SECRET(bank__open, pin)`. One with "password", "passphrase",
 * "token", "ticket", "secret" or "key" in its name needs no mark. */
#define TY_SECRET(secret_message, field) \
    (&(const ty_secret_field){&secret_message##__descriptor, #field, offsetof(TY_TYPE(secret_message), field)})

typedef struct ty_module {
    uint32_t version, size_bytes; /* TY_MODULE sets them */
    const char *name;             /* that of its file, and of its section under `modules` in the YAML */
    uint32_t id; /* names its state in the store, so it never changes. A game's start at 1024, its opcodes at 4096 */
    ty_list handlers;
    ty_list pushes;
    ty_list states;
    ty_list listeners;
    ty_list interfaces;
    ty_list components; /* addresses of ty_component */
    const ProtobufCMessageDescriptor *settings;
    ty_validator_fn check_settings; /* through TY_VALIDATOR */
    ty_list tables;                 /* see tyr/table.h */
    ty_list kinds;    /* the names of its own kinds of persistent entity, such as "guild": up to 18 of a-z, 0-9 and _ */
    ty_list callees;  /* see tyr/call.h */
    ty_list arrivals; /* see tyr/parcel.h */
    ty_list schedules; /* see tyr/schedule.h */
    ty_list routes;    /* see tyr/http.h */
    ty_list secrets;   /* of TY_SECRET */
    uint64_t reserved[16];
} ty_module;

#define TY_MODULE(...)                                  \
    TY_API extern const ty_module ty_module_descriptor; \
    const ty_module ty_module_descriptor = {.version = TY_API_VERSION, .size_bytes = sizeof(ty_module), __VA_ARGS__}

#endif
