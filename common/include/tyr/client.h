/* The client library: one player's session with a Tyr cluster, driven from the game's own loop.
 *
 *     ty_client *client = ty_client_create(&(ty_client_desc){.gateways = "play.example.com:7000"});
 *     ty_client_send(client, &(ty_client_request){.name = "account.Guest"});
 *     each frame:
 *         for (ty_client_event event; ty_client_poll(client, &event);)
 *             handle(&event);
 *
 * It connects, greets, numbers requests, pings, acknowledges, keeps the token, and recovers from a lost connection,
 * gateway or world, all by itself. It has no thread, and clients share only the system's TLS roots. One thread at a
 * time may use a client. Link with -ltyr-client. */
#ifndef TYR_CLIENT_H
#define TYR_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tyr/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ProtobufCMessage;
struct ProtobufCMessageDescriptor;

typedef struct ty_client ty_client;

/* Zero is the default of every field but `gateways`. */
typedef struct ty_client_desc {
    /* "HOST:PORT" or "[IPV6]:PORT" for plain TCP, "tls://HOST:PORT", or "ws://" or "wss://" and HOST[:PORT][/PATH],
     * where the path is /ws by default. "udp://HOST:PORT" names the TLS port: the client gets a ticket there for
     * reliable UDP, and stays on TLS if no datagram gets through. Several, with commas between, are tried in turn. */
    const char *gateways;
    uint32_t build;   /* the game's build number, which a gateway may find too old */
    bool json;        /* pushes come as JSON, not as binary protobuf */
    bool compression; /* the server may compress what it sends */
    uint32_t ping_ms; /* quiet after which it pings; 5 s. With a request unanswered, 1 s at most */
    /* How long a gateway may leave a connect, Hello or ping unanswered before the next is tried; 3 s. It gets 10 s more
     * while it may rightly not be reading: behind a login, Enter, Leave or Resume, or 256 unanswered requests. */
    uint32_t timeout_ms;
    uint32_t give_up_ms;        /* an interruption this long ends the client; never */
    uint32_t message_bytes;     /* a larger message from the server ends the client; 4 MiB */
    uint64_t (*clock_ms)(void); /* a clock that never goes back; the system's */
    /* A PEM file with the only roots to trust; the system's. A certificate must lead to one, and name the HOST. */
    const char *ca_file;
    uint64_t reserved[8];
} ty_client_desc;

typedef struct ty_client_request {
    const char *name; /* such as "shop.Buy"; or NULL, and */
    uint16_t opcode;
    bool json;  /* the encoding of the body, and so of the reply */
    bool login; /* a game's own login, answered with an `account.Session`. Those of `account` need no mark */
    const void *body;
    size_t size_bytes;
    uint64_t tag; /* the game's own; comes back with the reply */
    uint64_t reserved[4];
} ty_client_request;

/* Ignore a kind that you do not know. */
typedef enum ty_client_event_kind {
    /* The one answer to a request. Besides the server's, `status` may be TY_UNIMPLEMENTED for a name that the gateway
     * does not list even when asked anew, TY_INVALID_ARGUMENT for a `session` message other than Ping, and, once the
     * session is over, TY_OUTCOME_UNKNOWN for a request that was sent and TY_CANCELLED for one that was not. */
    TY_CLIENT_REPLY = 0,
    TY_CLIENT_PUSH = 1,
    /* A new stream: forget the role's state, which follows as pushes. Comes on entering the world, and after an
     * interruption whose missed messages could not be replayed. */
    TY_CLIENT_OPENED = 2,
    /* The cluster is out of reach, for the reason in `text`. Requests may still be made, and wait. */
    TY_CLIENT_INTERRUPTED = 3,
    /* The interruption is over, and what was unanswered is on its way again. */
    TY_CLIENT_BACK = 4,
    /* The session could not be resumed. Every waiting request fails; the next must be a login. */
    TY_CLIENT_LOGGED_OUT = 5,
    /* The last event, after every request has had its reply. `status` and `text` say why: TY_ABORTED if kicked,
     * TY_UPDATE_REQUIRED for an old build, TY_UNAVAILABLE after `give_up_ms`, TY_INVALID_ARGUMENT for a bad address. */
    TY_CLIENT_ENDED = 6,
} ty_client_event_kind;

/* What it points to lives until the next ty_client_poll or ty_client_destroy. */
typedef struct ty_client_event {
    ty_client_event_kind kind;
    ty_status status;
    const char *text; /* why, in words, where `status` is not TY_OK; else "" */
    const char *name; /* of the request or the push; else, or if the gateway does not list it, "" */
    uint16_t opcode;
    bool json;
    uint32_t sender;     /* the entity that it comes from, or 0 */
    const uint8_t *body; /* empty unless `status` is TY_OK. No NUL follows JSON */
    size_t size_bytes;
    uint64_t tag;
    bool abandoned;  /* the request failed because the session is over, which another event reports */
    int kick_reason; /* a `session.Kicked.Reason`, when a kick ended the client */
    uint64_t reserved[4];
} ty_client_event;

/* What a client waits for, for a loop that drives many. */
typedef struct ty_client_interest {
    intptr_t socket;      /* wait until it is readable, level-triggered; -1 if there is none */
    uint32_t generation;  /* differs for each new socket, which may have the number of a closed one */
    bool write;           /* or until it is writable */
    uint64_t deadline_ms; /* or until this time on the client's clock, CLOCK_MONOTONIC on POSIX; UINT64_MAX: none */
    uint64_t reserved[2];
} ty_client_interest;

/* Never NULL: a bad address comes as TY_CLIENT_ENDED. Host names are resolved here, once, which may block; every
 * address of a name is used. The first poll starts to connect. */
TY_API ty_client *ty_client_create(const ty_client_desc *desc);

/* Closes the connection. A role stays in the world until its time to resume is over, so send `role.Leave` first.
 * NULL is ignored. */
TY_API void ty_client_destroy(ty_client *client);

/* Copies a request into the queue, at any time. It leaves with the next poll that can send it, in order, and gets
 * exactly one TY_CLIENT_REPLY. A login, `role.Enter` or `role.Leave` travels alone: it waits for the replies before
 * it, and later requests wait for its own, so that nothing is ever sent again to another session or role.
 *
 * No reply follows a failure: TY_RESOURCE_EXHAUSTED if 4,096 requests wait, TY_FAILED_PRECONDITION once the client
 * has ended, TY_INVALID_ARGUMENT without a name or opcode, or with a body of more than 16 MiB. */
TY_API ty_status ty_client_send(ty_client *client, const ty_client_request *request);

/* The same for a protobuf-c message, in binary, under the name of its type. */
TY_API ty_status ty_client_send_message(ty_client *client, const struct ProtobufCMessage *message, uint64_t tag);

/* Does the client's work, and never blocks. Call it until it returns false: each true fills `event`, and the last call
 * sends, in one write, what was queued meanwhile. A gateway closes a connection that is not polled for a minute; the
 * next poll then resumes. */
TY_API bool ty_client_poll(ty_client *client, ty_client_event *event);

/* Decodes the body of the latest event, in either encoding, as a message of `type` that lives as long as the event.
 * NULL if it does not decode, or the event's status is not TY_OK. */
TY_API const void *ty_client_decode(ty_client *client, const ty_client_event *event,
                                    const struct ProtobufCMessageDescriptor *type);

/* The name under which a gateway has listed `opcode`, or NULL. It lives until the next poll. */
TY_API const char *ty_client_opcode_name(const ty_client *client, uint16_t opcode);

/* When to poll next. Ask again after each round of polls, and after a send. */
TY_API ty_client_interest ty_client_get_interest(const ty_client *client);

/* For a program with no loop of its own: blocks until there is reason to poll, a signal, or `timeout_ms` is over. */
TY_API void ty_client_wait(const ty_client *client, uint32_t timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
