/* The client's side of the protocol, without I/O: messages and the time go in, bytes and events come out.
 *
 *   AWAY ──► GREETING ──► RESUMING ◄──► REFUSED        Any phase with a connection falls back to AWAY when that is
 *                │          │   ▲                      lost, and any phase may become ENDED.
 *       no token │          ▼   │ Interrupted
 *                └───────►  READY */
#ifndef TY_CLIENT_SESSION_H
#define TY_CLIENT_SESSION_H

#include "base/arena.h"
#include "base/error.h"
#include "client/held.h"
#include "client/queue.h"
#include "wire/message.h"

typedef enum ty_client_phase {
    TY_CLIENT_PHASE_AWAY,     /* no connection until `retry_ms` */
    TY_CLIENT_PHASE_GREETING, /* Hello is unanswered */
    TY_CLIENT_PHASE_RESUMING, /* Resume is unanswered */
    TY_CLIENT_PHASE_REFUSED,  /* Resume is repeated at `retry_ms` */
    TY_CLIENT_PHASE_READY,
    TY_CLIENT_PHASE_ENDED,
} ty_client_phase;

typedef struct ty_client_session {
    ty_client_desc desc; /* with its defaults filled in */
    ty_client_phase phase;
    ty_client_queue queue;
    ty_client_names names;
    ty_client_held held;
    ty_buf output;
    ty_arena arena; /* of the latest event */
    char *token;

    uint64_t stream;
    uint32_t received;
    size_t unacked_bytes;

    uint64_t now_ms; /* the caller keeps it current */
    uint64_t quiet_since_ms, spoke_ms, asked_ms, greeted_ms, interrupted_ms, retry_ms, ack_ms, next_hold_ms;
    uint64_t random;
    unsigned attempts;
    bool pinging, interrupted;
    bool relisting;    /* a further Hello, said only to learn new names, is unanswered */
    bool resume_again; /* the answer to the pending Resume is out of date */

    unsigned notices; /* a bit for each kind of event that the game has yet to get */
    ty_status cause;  /* of the latest interruption or the end */
    char *cause_text;
    int kick_reason;
} ty_client_session;

void ty_client_session_init(ty_client_session *session, const ty_client_desc *desc, uint64_t seed);
void ty_client_session_release(ty_client_session *session);

/* False tells the caller to close the connection, if it has one, and to drop what it has read from it. */
bool ty_client_session_connected(const ty_client_session *session);

/* Whether it is time for a new connection. The caller then calls ty_client_session_greet or ty_client_session_lose. */
bool ty_client_session_wants_connection(const ty_client_session *session);
void ty_client_session_greet(ty_client_session *session);
void ty_client_session_lose(ty_client_session *session, const char *why);
void ty_client_session_end(ty_client_session *session, ty_status status, const char *why);

/* Bytes have arrived, if only part of a message. */
void ty_client_session_hear(ty_client_session *session);

/* Sees each message from the connection first. True if it has kept it in `held`, which gives it back later. */
bool ty_client_session_hold(ty_client_session *session, const ty_message *message);

/* True if the message is the game's, and `event` was filled. */
bool ty_client_session_receive(ty_client_session *session, const ty_message *message, ty_client_event *event);

/* Gives the events that no message carries. Take them all before the next message. */
bool ty_client_session_next_notice(ty_client_session *session, ty_client_event *event);

/* Does what is due, and appends to `output` all that can be sent. */
void ty_client_session_update(ty_client_session *session);
uint64_t ty_client_session_deadline_ms(const ty_client_session *session);

/* Into the arena. NULL if it does not decode. */
void *ty_client_session_decode(ty_client_session *session, const ty_message *message,
                               const ProtobufCMessageDescriptor *type);

#endif
