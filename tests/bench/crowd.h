/* The generator's players. It must cost less than what it measures, so it does without the client library: one read
 * and one write for each ready socket, and no recovery. The floor's echo of a request reads as its reply, so the same
 * code loads Tyr and the baselines. */
#ifndef TY_BENCH_CROWD_H
#define TY_BENCH_CROWD_H

#include "tests/bench/server.h"
#include "wire/frame.h"

#include <protobuf-c/protobuf-c.h>

enum {
    TY_CROWD_TOKEN_BYTES = 128,
};

typedef struct ty_player {
    int socket;
    uint32_t index;
    uint32_t sent, answered; /* the latest numbers */
    uint32_t received;       /* of the stream */
    uint32_t unacked_bytes;
    uint64_t acked_ms;
    uint64_t stream, role;
    uint64_t done; /* the load's own count */
    ty_buf rest;   /* the start of a frame */
    ty_buf unsent;
    ty_frame_reader reader;
    char token[TY_CROWD_TOKEN_BYTES];
} ty_player;

typedef struct ty_crowd ty_crowd;
typedef void ty_crowd_handler(ty_crowd *crowd, ty_player *player, const ty_message *message);

struct ty_crowd {
    const ty_server *server;
    ty_player *players;
    uint32_t count;
    int epoll;
    ty_buf output;
    uint64_t now_ms, heard_ms;
    uint64_t unanswered;
    ty_crowd_handler *on_reply; /* it has the next number, and is no error */
    ty_crowd_handler *on_push;  /* optional */
    void *load;                 /* the handlers' own */
};

/* Connects them all. With Tyr, they are in the world when it returns. */
void ty_crowd_gather(ty_crowd *crowd, const ty_server *server, uint32_t count);

/* The same for a load that needs the pushes from the first on. */
void ty_crowd_gather_with(ty_crowd *crowd, const ty_server *server, uint32_t count, ty_crowd_handler *on_push,
                          void *load);
void ty_crowd_disperse(ty_crowd *crowd);

/* Gives a player whose socket is closed a new one. */
void ty_crowd_connect(ty_crowd *crowd, ty_player *player);

/* These queue a request for `player`. Outside a handler, flush before turning to another player. */
void ty_crowd_request(ty_crowd *crowd, ty_player *player, uint16_t opcode, const uint8_t *body, size_t size_bytes);
void ty_crowd_send(ty_crowd *crowd, ty_player *player, uint16_t opcode, const ProtobufCMessage *body);
void ty_crowd_greet(ty_crowd *crowd, ty_player *player);
void ty_crowd_flush(ty_crowd *crowd, ty_player *player);

/* One turn of the loop. */
void ty_crowd_turn(ty_crowd *crowd, int timeout_ms);

/* Turns until no more than `unanswered` requests are. */
void ty_crowd_settle(ty_crowd *crowd, uint64_t unanswered);

/* Release it with protobuf_c_message_free_unpacked. */
void *ty_crowd_decode(const ty_message *message, const ProtobufCMessageDescriptor *type);

#endif
