/* A client's requests, from the game's call to their replies: their order, their numbers and the window. */
#ifndef TY_CLIENT_QUEUE_H
#define TY_CLIENT_QUEUE_H

#include "base/buf.h"
#include "client/names.h"

#include <sys/queue.h>
#include <tyr/client.h>

/* The number of the library's own `session` requests, which stand outside the numbering. No other request gets it. */
#define TY_CLIENT_OWN_NUMBER UINT32_MAX

/* One allocation, released with free(). */
typedef struct ty_client_call {
    TAILQ_ENTRY(ty_client_call) link;
    uint64_t tag;
    const char *name;   /* NULL if the game gave the opcode */
    const char *reason; /* these two, if it failed without a reply from the server */
    ty_status status;
    uint32_t number; /* 0 until it is first sent */
    uint32_t size_bytes;
    uint32_t hellos; /* how many had been sent when the game made it */
    uint16_t opcode;
    bool json, login;
    uint8_t body[];
} ty_client_call;

typedef struct ty_client_queue {
    TAILQ_HEAD(, ty_client_call) unanswered, failed;
    ty_client_call *unsent; /* the first of `unanswered` that the gateway does not have */
    uint32_t count;         /* of both lists */
    uint32_t last_number;
    uint32_t hellos, answered_hello; /* the caller counts those that it sends, and notes which was answered last */
} ty_client_queue;

void ty_client_queue_init(ty_client_queue *queue);
void ty_client_queue_release(ty_client_queue *queue);

/* Fails as ty_client_send does. */
ty_status ty_client_queue_add(ty_client_queue *queue, const ty_client_request *request);

/* Appends the frames of all that may be sent now. True if it stopped at a name that only a newer Hello can list. */
bool ty_client_queue_transmit(ty_client_queue *queue, const ty_client_names *names, ty_buf *output);

/* Makes the next transmit start again from the oldest unanswered request. */
void ty_client_queue_rewind(ty_client_queue *queue);

/* Whether the gateway has a request that it has not answered. */
bool ty_client_queue_in_flight(const ty_client_queue *queue);

/* Whether what is in flight gives the gateway the right to stop reading. */
bool ty_client_queue_may_stall(const ty_client_queue *queue);

/* Fails every request, because the session is over. */
void ty_client_queue_abandon(ty_client_queue *queue);

/* These remove a request and hand it over, or give NULL. */
ty_client_call *ty_client_queue_pop_answered(ty_client_queue *queue, uint32_t number);
ty_client_call *ty_client_queue_pop_failed(ty_client_queue *queue);

#endif
