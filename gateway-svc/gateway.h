/* The gateway. It holds connections, and nothing else worth keeping. Each thread is a shard with its own clients, links
 * and routes; shards share only the counts of origins.c.
 *
 *   arrivals.c      a new socket: whether it may stay, whose it is, and which shard gets it
 *   tunnels.h       TLS and WebSocket, which carry a client's bytes; with web.h for HTTP, and certificate.h
 *   udp.h           circuits, which come without a socket of their own
 *   clients.c       a connection's beginning, its deadlines and its end
 *   intake.c        frames from a client, and how fast they are read
 *   output.c        frames to a client, and how many may wait
 *   dispatch.c      who may send what, and where it goes
 *   errands.c       requests that hold the frames behind them: calls, Resume, Enter and Leave
 *   attachments.c   finding the thread that has a client's role, and following it
 *   queue.c         the places of a cluster with a capacity, and the turns of those who wait for one
 *   sessions.c      who a client is, and who takes that away
 *   backends.c      the links to logins and worlds
 *   routes.c        the opcodes that they announce
 *   packets.h       the packet log
 */
#ifndef TY_GATEWAY_H
#define TY_GATEWAY_H

#include "base/arena.h"
#include "base/slots.h"
#include "cluster/sessions.h"
#include "runtime/service.h"
#include "session.pb-c.h"
#include "wire/frame.h"

typedef struct shard shard;
typedef struct attaching attaching;
typedef struct errand errand;
typedef struct origin origin;
typedef struct origins origins;
typedef struct udp_shard udp_shard;

typedef enum door_kind {
    DOOR_TCP,
    DOOR_TLS,
    DOOR_WEB,
    DOOR_KINDS,
} door_kind;

/* A port for players. */
typedef struct door {
    struct gateway *gateway;
    door_kind kind;
    ty_port *port; /* NULL if it is not open */
} door;

typedef struct gateway {
    ty_service service;
    door doors[DOOR_KINDS];
    struct certificate *certificate; /* NULL without TLS */
    char *web_folder;
    origins *origins;
    size_t most_connections;
    ty_network *proxies;
    size_t proxy_count;
    ty_redis *takeovers;
    bool hears_takeovers;
} gateway;

/* One thread of a login or a world. */
typedef struct backend {
    shard *shard;
    const Link__Member *member;
    uint64_t id;
    unsigned thread;
    ty_link *link; /* NULL between attempts */
    bool open, draining, tried, complained;
    bool refused; /* the last attempt ended over the secret or the version */
    bool suspect; /* it closed its link, so a failure to reach it again means that it is dead */
    unsigned failures;
    ty_alarm redial;
    TAILQ_ENTRY(backend) in_shard;
} backend;

typedef struct client {
    ty_socket socket;
    shard *shard;
    uint64_t channel; /* its handle, in this process and for the backends */
    backend *world;   /* where its role is, or is being asked for */
    bool streaming;   /* what `world` sends is for the client */
    bool json, greeted, resuming, parked, has_ticket;
    bool doubted; /* a takeover of its session, or of the one that it is about to get, may have gone unheard */
    uint8_t compressions;
    uint8_t encryption; /* as in a frame's flags */
    uint32_t unanswered, unanswered_bytes;
    uint32_t largest_queued_bytes;
    uint64_t spent, allowed_ms; /* thousandths of a frame that time had not paid for by then */
    uint64_t heard_ms;
    uint64_t deadline_ms; /* to log in or choose a role; 0 while it plays, or waits in the queue */
    errand *errand;
    attaching *attaching;
    ty_frame_reader reader;
    ty_session session;
    uint64_t own_role; /* the latest that a world has admitted it to; the session's may only have been asked for */
    uint32_t entity, last_ticket;
    uint64_t touch_ms;
    ty_takeover takeover;
    origin *origin; /* NULL until its proxy has said */
    TAILQ_ENTRY(client) in_parked;
} client;

typedef struct route {
    char *name; /* NULL if no service has announced the opcode */
    Link__Opcode__Access access;
    uint32_t order; /* in which it was learned */
} route;

typedef struct routes {
    const char *gateway_name;
    route *by_opcode;
    uint32_t learned;
    ty_buf welcome[2]; /* the reply to Hello, binary and JSON; empty until it is needed */
} routes;

struct shard {
    gateway *gateway;
    ty_loop *loop;
    const Settings__Limits *limits;
    ty_slots clients;
    atomic_size_t load; /* its clients, the sockets on their way to it, and the files that it is serving */
    routes routes;
    ty_redis *redis;
    udp_shard *udp;                 /* NULL without a certificate */
    TAILQ_HEAD(, backend) backends; /* the one that was picked last comes last */
    ty_arena members;
    bool has_members, has_linked, draining;
    TAILQ_HEAD(, client) parked; /* those that wait for time to pass, or for a link's queue */
    ty_alarm unpark, sweep, drain_check, renew_places;
    uint64_t renewal_round;
    struct {
        uint32_t started; /* in this turn */
        TAILQ_HEAD(, tunnel) waiting;
        ty_chore next_turn;
    } handshakes;
};

/* arrivals.c */

/* Whether one more connection stays within limits.connections. Counts a refusal. Any thread may call. */
bool arrivals_have_room(const gateway *own);

/* On the main thread. Each socket that comes is refused, or handed to the shard with the least load. */
ty_status arrivals_open(gateway *own, ty_error *error);
void arrivals_close(gateway *own);

/* What a proxy's header said. Without an origin or a problem, more bytes are needed. */
typedef struct proxied {
    origin *origin;
    size_t size_bytes;
    uint8_t encryption;
    const char *problem;
    Session__Kicked__Reason reason;
} proxied;

proxied arrivals_read_proxy(gateway *own, int fd, const uint8_t *bytes, size_t size_bytes);

/* clients.c */

/* A transport is a TCP descriptor, or a carrier (net/socket.h). Either only moves the bytes of frames. */
typedef struct client_desc {
    int fd;
    ty_carrier *carrier;
    origin *origin;     /* from origins_connect. NULL for a descriptor on which a PROXY header comes first */
    uint8_t encryption; /* 0, TY_FLAG_TLS or TY_FLAG_SEALED */
} client_desc;

void clients_init(shard *home);

/* The client takes over the origin, and the 1 that the caller has added to the shard's load. */
client *clients_add(shard *home, const client_desc *desc);
void clients_drain(ty_loop *loop);

/* NULL once it is closing. */
static inline client *clients_find(const shard *home, uint64_t channel)
{
    client *found = ty_slots_find(&home->clients, channel);
    return found && found->socket.state == TY_SOCKET_OPEN ? found : NULL;
}

/* A DEBUG line about the client and, unless that is NULL, its request. */
void client_log(const client *whose, const ty_message *request, const char *format, ...) TY_PRINTF(3, 4);

/* Tells it to resume; with `reconnect`, over a new connection, and closes this one. */
void client_interrupt(client *whom, bool reconnect);
void client_kick(client *whom, Session__Kicked__Reason reason, const char *text);

/* intake.c */
void intake_init(shard *home);
size_t intake_receive(ty_socket *socket, const uint8_t *bytes, size_t size_bytes);
void intake_end(client *whose);

/* Whether the gateway keeps the client's frames waiting, so that its silence means nothing. */
bool intake_holds_back(const client *whose);

/* Reads on, if it was held and nothing holds it any more. */
void client_wake(client *held);

/* output.c */
void client_send(client *to, const ty_message *message);
void client_push(client *to, uint16_t opcode, const ProtobufCMessage *body);

/* These answer `request`, whose body they do not read. `flags` are added to the reply's. */
void client_reply(client *to, const ty_message *request, const ProtobufCMessage *body, uint16_t flags);
void client_refuse(client *to, const ty_message *request, ty_status status, const char *format, ...) TY_PRINTF(4, 5);

/* At half of limits.send_queue_bytes a client is spared, and at all of it given up. A large message counts once. */
static inline bool client_has_queued(const client *to, size_t limit_bytes)
{
    return ty_socket_queued_bytes(&to->socket) > limit_bytes + to->largest_queued_bytes;
}

/* dispatch.c */
void dispatch_request(client *from, const ty_message *message);
void dispatch_delivery(backend *from, const ty_envelope *envelope);

/* One of its requests to the world needs no more waiting for. */
void dispatch_count_reply(client *to);

/* errands.c. A client has one errand at most. Each of the first four starts one, and sees that it is answered. */
void errand_call(client *from, const ty_message *request);
void errand_resume(client *from, const ty_message *request, const Session__Resume *resume);
void errand_enter(client *from, const ty_message *request, uint64_t role);
void errand_leave(client *from, const ty_message *request);

void errands_control(backend *from, const Link__Control *control);
void errand_lose_backend(client *whose, const backend *lost);

/* How the search for a seat goes. Only the last needs the client to have an errand. */
void errand_note_problem(client *whose, const char *problem);
void errand_attached(client *whose);
void errand_interrupted(client *whose);
void errand_attach_failed(client *whose, const Link__Failed *failed);

uint64_t errand_backoff_ms(unsigned retries);

/* Whether a backend is working on a call of this client's. */
bool errand_is_calling(const client *whose);

/* Whether its Enter waits in the login queue, which may take longer than a token lives untouched. */
bool errand_is_queued(const client *whose);

/* Ends it unanswered. */
void errand_cancel(client *whose);

/* attachments.c */

/* For the client's errand, with where its stream stands. */
void attachment_seek(client *whose, uint64_t stream, uint32_t received);
void attachment_cancel(client *whose);
void attachment_lose_backend(client *whose, const backend *lost);

/* All that a backend says about one client. What answers an errand is passed on. */
void attachments_control(backend *from, const Link__Control *control);

/* queue.c. Without cluster.capacity, nothing here reaches Redis. */
void queue_init(shard *home);

/* Whether it must ask for a place before it enters. */
bool queue_applies(const client *whose);

/* Takes a place, or takes or keeps a turn. The reply is an integer: 0 for a place, the position from 1, or -1 if the
 * queue is full. To keep its turn, it asks again after the pause. */
void queue_ask(const client *whose, ty_redis_fn done, void *data);
uint64_t queue_pause_ms(const client *whose, uint32_t position);

/* Takes a place even past the capacity, and gives one back. A place is renewed while its client has a role. */
void queue_hold(const client *whose);
void queue_release(const client *whose);

/* sessions.c */
void sessions_listen(gateway *own);
ty_directory_call sessions_call(const client *whose, ty_session_fn done, void *data);

/* The client has logged in or resumed. */
void session_adopt(client *whose, const ty_session *session);

/* Lets go of its role, if it has one in a world. */
void session_detach(client *whose, bool session_ended);

/* Acts on a takeover that came while an errand might have given the client a later attachment. */
void session_check_takeover(client *whose);

/* Whether no errand may change who it is, or what the directory says of it. */
bool session_is_settled(const client *whose);

/* Keeps its token alive, and learns whether it is still the client's. */
void session_touch(client *whose);

/* The session is not current, for that reason. */
void session_lose(client *whose, ty_standing standing);

/* backends.c */
extern const ty_link_ops backends_link_ops;
void backends_update(ty_service *service, Link__Member *const *members, size_t count);
void backends_measure(ty_loop *loop);

/* Why a gateway that has just started should not take clients yet, or NULL. */
const char *backends_unready(const shard *home);

/* Each gives one that takes new work, or NULL: the next that answers `opcode`, the next world, and a certain one. */
backend *backends_pick(shard *home, uint16_t opcode);
backend *backends_pick_world(shard *home);
backend *backends_find(const shard *home, uint64_t member, unsigned thread);

/* routes.c */
void routes_init(routes *table, const char *gateway_name);
void routes_learn(routes *table, const Link__Member *member);
const ty_buf *routes_welcome(routes *table, bool json);

/* Adds the gateway's own messages to a description of wire/schema.h. */
void routes_describe_own(json_t *description);

/* udp.c */
ty_status udp_listen(gateway *own, ty_error *error);
void udp_answer_ticket(client *from, const ty_message *request);

/* origins.c: the limits per address. Any thread may call. */
origins *origins_create(ty_loop *main_loop, const Settings__Limits *limits);

/* Counts a connection. NULL if its address has too many. */
origin *origins_connect(origins *all, const ty_address *peer);
void origins_disconnect(origins *all, origin *from);
bool origins_allow_login(origins *all, origin *from);

/* A TLS handshake costs the gateway a signature, and a stranger next to nothing. */
bool origins_allow_handshake(origins *all, origin *from);
const char *origin_address(const origin *from);

#endif
