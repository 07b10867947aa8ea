/* The commands of the admin API, and the way from any process to the one that has them. A command is one row and one
 * function, with its request and reply in proto/admin.proto:
 *
 *     static ty_status kick(ty_admin_call *call, const void *request, void *reply);
 *
 *     TY_ADMIN_COMMAND(kick, .name = "kick", .summary = "end a player's session", .scope = TY_ADMIN_EACH,
 *                      .changes = true, .each_thread = true, .request = &admin__kick__descriptor);
 *
 * In a service's folder that service has it, and in service_commands.c all do. They announce it in their listing. Every
 * admin port and `tyr admin` then know it. Processes reach each other through Redis; while that is away, each answers
 * only for itself. */
#ifndef TY_ADMIN_COMMANDS_H
#define TY_ADMIN_COMMANDS_H

#include "admin.pb-c.h"
#include "base/arena.h"
#include "cluster/redis.h"
#include "link.pb-c.h"

#include <jansson.h>

#define TY_ADMIN_ANY ADMIN__COMMAND__SCOPE__ANY
#define TY_ADMIN_EACH ADMIN__COMMAND__SCOPE__EACH
#define TY_ADMIN_NAMED ADMIN__COMMAND__SCOPE__NAMED

typedef struct ty_admin ty_admin;
struct ty_service;

/* One run of a command in this process. */
typedef struct ty_admin_call {
    ty_admin *admin;
    struct ty_service *service;
    ty_loop *loop;      /* of the thread that it runs on now */
    const char *caller; /* the name of the token */
    const void *request;
    void *reply;
    json_t *json;   /* set it, and it is taken as the reply: for what has no fixed shape */
    ty_arena arena; /* lasts until it is answered */
    ty_error error; /* filled with ty_fail before a refusal */
} ty_admin_call;

typedef struct ty_admin_command {
    const char *name, *summary;
    const ProtobufCMessageDescriptor *request, *reply; /* NULL: admin.Empty */
    Admin__Command__Scope scope;
    bool changes;     /* needs a full token, and is audited */
    bool each_thread; /* runs on each thread in turn, with one reply, until it fails. Else on the main thread */

    /* The reply starts at its defaults. After TY_PENDING, call ty_admin_finish once, later and on the same thread. */
    ty_status (*run)(ty_admin_call *call, const void *request, void *reply);
    struct ty_admin_command *next;
} ty_admin_command;

void ty_admin_register(ty_admin_command *command);

#define TY_ADMIN_COMMAND(function, ...)                                 \
    __attribute__((constructor)) static void register_##function(void)  \
    {                                                                   \
        static ty_admin_command row = {.run = (function), __VA_ARGS__}; \
        ty_admin_register(&row);                                        \
    }                                                                   \
    _Static_assert(1, "takes the semicolon")

void ty_admin_finish(ty_admin_call *call, ty_status status);

typedef struct ty_admin_desc {
    struct ty_service *service;
    Link__Member *self; /* gets the commands */
    ty_loop *const *loops;
    ty_redis *(*connect)(const struct ty_service *service, ty_loop *loop, void (*ready)(void *data), void *data);
    uint32_t request_ms;
} ty_admin_desc;

/* All that follows is for the main thread. It lasts as long as the process. */
ty_admin *ty_admin_create(const ty_admin_desc *desc);
void ty_admin_learn_members(ty_admin *admin, Link__Member *const *members, size_t count);
void ty_admin_reconnect(ty_admin *admin);

/* A connection to the cluster's Redis that commands may use. */
ty_redis *ty_admin_redis(const ty_admin *admin);

/* Whether other processes reach it. */
bool ty_admin_is_listening(const ty_admin *admin);

/* As some process announces it, until the members change. NULL if none does. */
const Admin__Command *ty_admin_find(const ty_admin *admin, const char *name);

/* The process of that name, until the members change. NULL if there is none. */
const Link__Member *ty_admin_member(const ty_admin *admin, const char *name);

typedef struct ty_admin_question {
    const char *command, *caller;
    const char *process; /* NULL: as the command's scope says */
    const char *json;    /* the request; a string may stand for a number, a boolean or an enum's value */
    size_t json_bytes;
    uint32_t timeout_ms; /* 0: admin.request_ms */

    /* Exactly one of `answer` and `error` is set, and borrowed. For the scope EACH the answer is
     * {"answers": [{"process", and "reply" or "error": {"code", "message"}}]}, unless all have failed. */
    void (*done)(json_t *answer, const ty_error *error, void *data);
    void *data;
} ty_admin_question;

/* Copies what it needs. `done` runs once, in time, and never inside this call. A process that has not
 * answered by then is TY_OUTCOME_UNKNOWN. */
void ty_admin_ask(ty_admin *admin, const ty_admin_question *given);

/* {"code", "message"} */
json_t *ty_admin_error_json(const ty_error *error);

#endif
