/* The readers that own their sockets: links, and the HTTP listener. They get one end of a socket pair. As in streams.c,
 * each must find the same in a stream however it is cut. */
#include "tests/fuzz/fuzz.h"

#include "net/http_server.h"
#include "net/link.h"
#include "runtime/step.h"
#include "tests/fuzz/stand_ins.h"
#include "wire/body.h"
#include "wire/http.h"
#include "wire/text.h"

#include <sys/socket.h>
#include <unistd.h>

static ty_loop *loop;
static ty_buf heard; /* all that the reader has passed on */

static void settle(void)
{
    do {
        loop->stopped = false;
        ty_loop_call(loop, ty_loop_stop);
        ty_loop_run(loop);
    } while (ty_loop_backlog(loop) || !TAILQ_EMPTY(&loop->chores));
}

/* Returns our end. */
static int make_pair(int *theirs)
{
    int ends[2];
    TY_ASSERT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    if (!loop)
        loop = ty_loop_create(0);
    *theirs = ends[1];
    return ends[0];
}

/* Without `random`, in one part. */
static void say(int fd, fuzz_input stream, unsigned *random)
{
    while (stream.size_bytes) {
        fuzz_input part = random ? fuzz_cut(&stream, random) : fuzz_take(&stream, stream.size_bytes);
        if (send(fd, part.bytes, part.size_bytes, MSG_NOSIGNAL) < 0)
            return;
        settle();
    }
}

static fuzz_input listen_to(int fd)
{
    uint8_t bytes[4096];
    ssize_t size = recv(fd, bytes, sizeof bytes, 0);
    return fuzz_take(&(fuzz_input){bytes, sizeof bytes}, (size_t)TY_MAX(size, 0));
}

/* Links. A real gateway's end and a real backend's shake hands through us, for as many of the four steps as the input
 * says. Then one of them gets the rest of the input instead. */

enum {
    HANDSHAKE_STEPS = 4,
};

static unsigned opened_ends;

static void on_opened(ty_link *link)
{
    (void)link;
    opened_ends++;
}

static void on_control(ty_link *link, const Link__Control *control)
{
    TY_ASSERT(link->stage == TY_LINK_OPEN);
    ty_body_pack(&heard, &control->base);
}

static void on_message(ty_link *link, const ty_envelope *envelope)
{
    TY_ASSERT(link->stage == TY_LINK_OPEN);
    uint64_t *channels = ty_arena_zeroed(&fuzz_memory, envelope->count, sizeof *channels);
    for (uint32_t i = 0; i < envelope->count; i++)
        channels[i] = ty_envelope_channel(envelope, i);
    size_t before_bytes = ty_buf_size(&heard);
    ty_envelope_write(&heard, channels, envelope->count, &envelope->message);
    TY_ASSERT(fuzz_same((fuzz_input){ty_buf_bytes(&heard) + before_bytes, ty_buf_size(&heard) - before_bytes},
                        (fuzz_input){envelope->channels - TY_ENVELOPE_HEADER_BYTES, envelope->size_bytes}));
}

static void on_closed(ty_link *link)
{
    if (link->problem.status != TY_OK)
        fuzz_check_error(&link->problem);
    ty_buf_append(&heard, &link->problem.status, sizeof link->problem.status);
}

static fuzz_input talk_to_link(unsigned steps, bool to_gateway, fuzz_input stream, unsigned *random)
{
    static const ty_link_ops ops = {on_opened, on_control, on_message, on_closed};
    ty_link_config config = {
        .self = 1, .silence_ms = UINT32_MAX, .queue_bytes = 64 << 10, .ops = &ops, .loops = &loop, .loop_count = 1};
    int accepted, gateway = make_pair(&fuzz_dialled), backend = make_pair(&accepted);
    ty_link_dial(loop, &config, &(Link__Member){.id = config.self, .address = "127.0.0.1"}, 0);
    ty_link_accept(&config, accepted);
    settle();
    opened_ends = 0;
    for (unsigned i = 0; i < steps; i++)
        say(i % 2 ? gateway : backend, listen_to(i % 2 ? backend : gateway), NULL);
    say(to_gateway ? gateway : backend, stream, random);
    TY_ASSERT(opened_ends == (steps > 2 ? steps - 2 : 0)); /* nothing opens without the secret */
    close(gateway);
    settle();
    close(backend);
    settle();
    return fuzz_keep(&heard);
}

static void run_link(fuzz_input input)
{
    unsigned random = fuzz_number(&input, 1), steps = fuzz_number(&input, 1) % (HANDSHAKE_STEPS + 1);
    bool to_gateway = random % 2;
    fuzz_input whole = talk_to_link(steps, to_gateway, input, NULL);
    TY_ASSERT(fuzz_same(whole, talk_to_link(steps, to_gateway, input, &random)));
}

static void put_control(const char *json)
{
    fuzz_input packed = fuzz_packed(&link__control__descriptor, json);
    memcpy(ty_envelope_start(&fuzz_seed, 0, packed.size_bytes), packed.bytes, packed.size_bytes);
}

#define NONCE "\"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\""
#define MAC "{\"mac\": \"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\"}"

static void sow_link(void)
{
    fuzz_put_number(0x0000, 2);
    put_control(ty_arena_format(&fuzz_memory, "{\"hello\": {\"version\": %d, \"member\": 1, \"nonce\": " NONCE "}}",
                                TY_LINK_VERSION));
    put_control("{\"proof\": " MAC "}");
    fuzz_sow();
    fuzz_put_number(0x0100, 2);
    put_control("{\"challenge\": {\"nonce\": " NONCE "}}");
    put_control("{\"welcome\": " MAC "}");
    fuzz_sow();
    fuzz_put_number(0x0101, 2);
    put_control("{\"failed\": {\"status\": 16, \"message\": \"no\"}}");
    fuzz_sow();
    fuzz_put_number(0x0101, 2);
    put_control("{\"failed\": {\"status\": 16}}");
    fuzz_sow();
    fuzz_put_number(HANDSHAKE_STEPS, 2);
    put_control("{}");
    put_control("{\"channel\": 1, \"ticket\": 2, \"attach\": {\"user\": 3, \"stream\": 4}}");
    ty_envelope_write(&fuzz_seed, (uint64_t[]){1, 2}, 2, &(ty_message){256, 0, 0, 0, 2, (const uint8_t *)"hi"});
    fuzz_sow();
}

FUZZ_TARGET(link);

/* The listener for modules' routes, and the fields of a query or a form. */

static ty_http_server *server;

static void read_field(const char *fields)
{
    ty_ctx ctx = {0};
    const char *value = ty_http_field(&ctx, fields, "a");
    if (value) {
        TY_ASSERT(ty_text_is_valid(value, strlen(value)));
        const char *again = ty_http_field(&ctx, ty_format(&ctx, "b&a=%s&a", ty_http_escape(&ctx, value)), "a");
        TY_ASSERT(again && strcmp(again, value) == 0);
    }
    ty_arena_release(&ctx.arena);
}

static void serve(ty_http_exchange exchange, const ty_http_request *request, void *data)
{
    (void)data;
    TY_ASSERT(!ty_buf_size(&heard) && !request->body[request->size_bytes]);
    ty_buf_printf(&heard, "%s %s\n", request->method, request->url);
    for (const char *const *header = request->headers; *header; header++) {
        TY_ASSERT(!strpbrk(*header, "\r\n"));
        ty_buf_printf(&heard, "%s\n", *header);
    }
    ty_buf_append(&heard, request->body, request->size_bytes);
    read_field(strchr(request->url, '?'));
    read_field(request->body);
    ty_http_server_respond(server, exchange, &(ty_http_response){.code = 200});
}

static fuzz_input talk_to_server(fuzz_input stream, unsigned *random)
{
    int accepted, fd = make_pair(&accepted);
    ty_http_server_desc desc = {.connections = 1, .request_bytes = 2048, .read_ms = UINT32_MAX, .serve = serve};
    if (!server)
        server = ty_http_server_create(loop, &desc, &(ty_error){0});
    fuzz_port.accepted(accepted, &(ty_address){0}, fuzz_port.data);
    say(fd, stream, random);
    fuzz_input response = listen_to(fd);
    TY_ASSERT(!response.size_bytes ||
              ty_http_read(response.bytes, response.size_bytes, true, &(ty_http_head){0}, &(ty_error){0}) == TY_OK);
    close(fd);
    settle();
    return fuzz_keep(&heard);
}

static void run_http(fuzz_input input)
{
    unsigned random = fuzz_number(&input, 1);
    fuzz_input whole = talk_to_server(input, NULL);
    TY_ASSERT(fuzz_same(whole, talk_to_server(input, &random)));
}

static void sow_http(void)
{
    FUZZ_SOW("\1GET /pay?b=1&a=%C3%A9+x HTTP/1.1\r\nHost: a\r\nEmpty:\r\n\r\n");
    FUZZ_SOW("\1POST /pay HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 7\r\n\r\na=1&b=2");
    FUZZ_SOW("\1PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\na=\r\n1\r\n1\r\n0\r\nLast: 1\r\n\r\n");
    fuzz_add_words("HEAD CONNECT %00 \r\n \r\n\t Content-Length:1\r\n Transfer-Encoding:chunked\r\n http://a/ "
                   "Connection:upgrade\r\n Upgrade:a\r\n");
}

FUZZ_TARGET(http);
