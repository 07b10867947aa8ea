/* A link joins one gateway thread to one backend thread, and carries all their sessions. The gateway dials:
 *
 *   gateway → Hello {version, nonce, whom it expects}      backend → Challenge {nonce}
 *   gateway → Proof                                        backend → Welcome, its own proof
 *
 * A proof is an HMAC, under the cluster secret, of the prover's side and all that was said before. The backend's main
 * thread checks the gateway's proof, and then hands the socket to the thread that was asked for. */
#ifndef TY_NET_LINK_H
#define TY_NET_LINK_H

#include "link.pb-c.h"
#include "net/secret.h"
#include "net/socket.h"
#include "wire/envelope.h"

enum {
    TY_LINK_VERSION = 1,
    TY_LINK_NONCE_BYTES = 24,
    TY_LINK_EXPECTED = 64, /* the most channels in one call of `expect` */
};

typedef struct ty_link ty_link;

typedef struct ty_link_ops {
    void (*opened)(ty_link *link);
    void (*control)(ty_link *link, const Link__Control *control);
    void (*message)(ty_link *link, const ty_envelope *envelope);
    void (*closed)(ty_link *link); /* for every link that was dialled or opened; it is freed afterwards */

    /* Optional: messages for these channels come next. Among many players, each is out of the cache by its next
     * message, and fetching them together takes little longer than fetching one. */
    void (*expect)(ty_link *link, const uint64_t *channels, size_t count);
} ty_link_ops;

/* What all links of a process share. */
typedef struct ty_link_config {
    ty_secret secret;
    uint64_t self;
    uint32_t silence_ms;
    size_t queue_bytes;
    const ty_link_ops *ops;
    ty_loop *const *loops; /* a backend's, by thread */
    unsigned loop_count;
} ty_link_config;

typedef enum ty_link_stage {
    TY_LINK_WANTS_HELLO,
    TY_LINK_WANTS_CHALLENGE,
    TY_LINK_WANTS_PROOF,
    TY_LINK_WANTS_WELCOME,
    TY_LINK_OPEN,
} ty_link_stage;

typedef struct ty_link_terms {
    uint64_t gateway, member;
    uint32_t thread;
    uint8_t gateway_nonce[TY_LINK_NONCE_BYTES], member_nonce[TY_LINK_NONCE_BYTES];
} ty_link_terms;

struct ty_link {
    ty_socket socket;
    const ty_link_config *config;
    void *data;
    ty_link_stage stage;
    bool dialled;
    ty_link_terms terms;
    ty_error problem; /* why it closed, if not for the socket's cause. NOT_FOUND: another process has the address */
    ty_alarm beat;
    unsigned missed_beats;
    uint64_t written_at_beat;
};

ty_link *ty_link_dial(ty_loop *loop, const ty_link_config *config, const Link__Member *member, unsigned thread);

/* On the main thread. The owner hears of the link only once it has opened, on the thread that it leads to. */
void ty_link_accept(const ty_link_config *config, int fd);

void ty_link_send(ty_link *link, const uint64_t *channels, uint32_t count, const ty_message *message);
void ty_link_send_control(ty_link *link, const Link__Control *control);

/* Sends a control message whose kind is `field`, such as TY_LINK_TELL(link, channel, ticket, ACK, ack, &position). */
#define TY_LINK_TELL(link, channel_value, ticket_value, KIND, field, pointer)                         \
    ty_link_send_control(link, &(Link__Control){PROTOBUF_C_MESSAGE_INIT(&link__control__descriptor),  \
                                                .channel = (channel_value), .ticket = (ticket_value), \
                                                .kind_case = LINK__CONTROL__KIND_##KIND, .field = (pointer)})

void ty_link_send_failure(ty_link *link, uint64_t channel, uint32_t ticket, const ty_error *error);

/* Whether those who fill its queue should wait. */
static inline bool ty_link_is_congested(const ty_link *link)
{
    return ty_buf_size(&link->socket.out) > link->config->queue_bytes / 16;
}

/* Why a link closed, for the log. */
const char *ty_link_problem(const ty_link *link);

/* Sets the calling thread's share of tyr_link_queue_bytes. */
void ty_link_report_queues(size_t queued_bytes);

#endif
