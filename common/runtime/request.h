/* A request, from its bytes to its one answer: decode, run the handler's steps, encode. */
#ifndef TY_RUNTIME_REQUEST_H
#define TY_RUNTIME_REQUEST_H

#include "runtime/step.h"

struct ty_request {
    const ty_handler *handler;
    ty_entity entity;
    uint16_t flags;
    bool waiting; /* something under way holds a pointer to it, and will call ty_request_resume */
    bool open;    /* waiting and unanswered */
    bool answered;
    bool has_written; /* so it can no longer be said that nothing happened */
    void *origin;     /* the service's, in the context's arena */
    void (*answer)(ty_request *request, const ty_message *reply); /* by default, the backend's */
    void *reply;
    ty_step next;
    void *next_data;
    ty_alarm *sleep;
    uint64_t deadline_ms;
    TAILQ_ENTRY(ty_request) in_open;
    LIST_ENTRY(ty_request) in_entity;
    ty_ctx ctx; /* last, as its own end is not cleared */
};

void ty_requests_init(ty_actor *actor);

/* The caller fills in what it knows of the blame, then runs it. */
ty_request *ty_request_create(ty_actor *actor, const ty_entry *handler, const ty_message *message);

/* Its `answer` is called once, now or later, unless the entity has ended by then. */
void ty_request_run_take(ty_request *request, ty_node *node, const ty_message *message);

/* For functions that wait: notes the next step, or fails a check if the caller may not wait. Start the slow thing only
 * after TY_OK, then return TY_PENDING. */
ty_status ty_request_wait(ty_ctx *ctx, ty_step next, void *data);

/* The step's blame, in a form that a wait may read after the entity has ended. */
ty_blame ty_request_keep_blame(ty_ctx *ctx);

/* For a wait that may change something elsewhere: a client's durable request is first saved as begun, so that its
 * repeat does not do that twice. Start the thing with ty_effect_follow. */
void ty_request_note_begun(ty_ctx *ctx);

/* The wait is over: runs the next step, or with an `error` refuses the request. It may be freed. */
void ty_request_resume(ty_request *request, const ty_error *error);

/* The entity has ended: its open requests get no answer, and no further step. */
void ty_requests_abandon(ty_saved *saved);

#endif
