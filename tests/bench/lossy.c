/* Echoes at a steady rate over a network that delays and loses packets. Tyr's players are the client library; ENet's
 * send the frames that those would. */
#include "base/clock.h"
#include "base/memory.h"
#include "echo.pb-c.h"
#include "role.pb-c.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "tests/bench/weather.h"
#include "tools/bot/histogram.h"
#include "tools/listing.h"
#include "wire/frame.h"

#include <enet/enet.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tyr/client.h>
#include <unistd.h>

enum {
    PER_SECOND = 30,
    DELAY_MS = 50,
    LOSS_PERCENT = 5,
    TURN_US = 200,
    PATIENCE_MS = 30000,
    BODY_BYTES = 2 + TY_LOAD_TEXT_BYTES,
    ECHO_TAG = 1,
};

#define SECOND_NS UINT64_C(1000000000)

typedef struct player {
    ty_client *client;
    ENetHost *host;
    ENetPeer *peer;
    bool ready;
    uint32_t sent, answered;
} player;

typedef struct lossy {
    const ty_load *load;
    ty_server server;
    ty_weather weather;
    player *players;
    uint64_t start_ns, measured_from_ns, echoes;
    ty_histogram round_trips_us;
} lossy;

/* The players take turns evenly. A round trip counts from when its request was due. */
static uint64_t due_ns(const lossy *run, const player *whose, uint32_t index)
{
    uint64_t players = run->load->players, turn = index * players + (uint64_t)(whose - run->players);
    return run->start_ns + turn * SECOND_NS / (PER_SECOND * players);
}

static void write_body(const lossy *run, const player *whose, uint32_t index, uint8_t body[BODY_BYTES])
{
    char text[TY_LOAD_TEXT_BYTES + 1];
    snprintf(text, sizeof text, "%.16s%08x%08x", TY_LOAD_TEXT, (unsigned)(whose - run->players), index);
    Echo__Echo echo = ECHO__ECHO__INIT;
    echo.text = text;
    echo__echo__pack(&echo, body);
}

static void send_echo(const lossy *run, player *from)
{
    uint8_t body[BODY_BYTES];
    write_body(run, from, from->sent++, body);
    if (from->client) {
        ty_client_send(from->client, &(ty_client_request){
                                         .name = "echo.Echo", .body = body, .size_bytes = BODY_BYTES, .tag = ECHO_TAG});
        return;
    }
    ty_buf frame = {0};
    ty_frame_write(&frame, &(ty_message){ECHO__OP__ECHO, TY_FLAG_NUMBERED, 0, from->sent, BODY_BYTES, body}, 0);
    enet_peer_send(from->peer, 0,
                   enet_packet_create(ty_buf_bytes(&frame), ty_buf_size(&frame), ENET_PACKET_FLAG_RELIABLE));
    ty_buf_release(&frame);
}

static void take_echo(lossy *run, player *to, const uint8_t *bytes, size_t size_bytes)
{
    uint8_t body[BODY_BYTES];
    write_body(run, to, to->answered, body);
    if (size_bytes < BODY_BYTES || memcmp(bytes + size_bytes - BODY_BYTES, body, BODY_BYTES) != 0)
        ty_bench_fail("a player got a wrong reply to echo %u", to->answered);
    uint64_t sent_ns = due_ns(run, to, to->answered++);
    if (sent_ns >= run->measured_from_ns)
        ty_histogram_add(&run->round_trips_us, (ty_clock_ns() - sent_ns) / 1000);
}

static void take_step_of_login(const lossy *run, player *whose, const ty_client_event *reply)
{
    char name[16];
    snprintf(name, sizeof name, "Player%u", (unsigned)(whose - run->players));
    Role__Create create = ROLE__CREATE__INIT;
    Role__Enter enter = ROLE__ENTER__INIT;
    create.name = name;
    if (strcmp(reply->name, "account.Guest") == 0) {
        ty_client_send_message(whose->client, &create.base, 0);
    } else if (strcmp(reply->name, "role.Create") == 0) {
        enter.role = ((const Role__Created *)ty_client_decode(whose->client, reply, &role__created__descriptor))->role;
        ty_client_send_message(whose->client, &enter.base, 0);
    } else {
        whose->ready = true;
    }
}

static void poll_player(lossy *run, player *whose)
{
    for (ty_client_event event; whose->client && ty_client_poll(whose->client, &event);) {
        if (event.status != TY_OK)
            ty_bench_fail("a player failed: %s; see %s/log", event.text, run->server.dir);
        if (event.kind == TY_CLIENT_REPLY && event.tag == ECHO_TAG)
            take_echo(run, whose, event.body, event.size_bytes);
        else if (event.kind == TY_CLIENT_REPLY)
            take_step_of_login(run, whose, &event);
    }
    for (ENetEvent event; whose->host && enet_host_service(whose->host, &event, 0) > 0;) {
        if (event.type == ENET_EVENT_TYPE_DISCONNECT)
            ty_bench_fail("ENet lost a player");
        if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            take_echo(run, whose, event.packet->data, event.packet->dataLength);
            enet_packet_destroy(event.packet);
        }
        whose->ready = true;
    }
}

static void connect_player(const lossy *run, player *whose)
{
    if (run->load->server == TY_SERVER_ENET) {
        whose->host = enet_host_create(NULL, 1, 1, 0, 0);
        whose->peer = enet_host_connect(whose->host, &(ENetAddress){htonl(INADDR_LOOPBACK), run->server.port}, 1, 0);
        return;
    }
    bool udp = !run->load->over_tcp;
    char *address =
        ty_heap_format("%s://127.0.0.1:%u", udp ? "udp" : "tcp", udp ? run->server.tls_port : run->server.port);
    char *certificate = ty_listing_ca_file(run->server.dir);
    whose->client =
        ty_client_create(&(ty_client_desc){.gateways = address, .ca_file = certificate, .timeout_ms = PATIENCE_MS});
    ty_client_send(whose->client, &(ty_client_request){.name = "account.Guest"});
    free(address);
    free(certificate);
}

/* Sends what is due before `until_ns`, and returns whether every player is ready and has all its replies. */
static bool turn(lossy *run, uint64_t until_ns)
{
    bool settled = true;
    usleep(TURN_US);
    ty_weather_turn(&run->weather);
    for (player *each = run->players; each < run->players + run->load->players; each++) {
        for (; run->start_ns && due_ns(run, each, each->sent) < TY_MIN(until_ns, ty_clock_ns()); run->echoes++)
            send_echo(run, each);
        poll_player(run, each);
        settled &= each->ready && each->answered == each->sent;
    }
    ty_weather_turn(&run->weather);
    return settled;
}

static void settle(lossy *run)
{
    for (uint64_t end_ms = ty_clock_ms() + PATIENCE_MS; !turn(run, 0);)
        if (ty_clock_ms() > end_ms)
            ty_bench_fail("%s left players unanswered", ty_server_name(run->load->server));
}

static void play_until(lossy *run, uint64_t end_ns)
{
    while (ty_clock_ns() < end_ns)
        turn(run, end_ns);
}

static void assert_on_udp(const player *whose)
{
    int type = 0;
    getsockopt((int)ty_client_get_interest(whose->client).socket, SOL_SOCKET, SO_TYPE, &type,
               &(socklen_t){sizeof type});
    if (type != SOCK_DGRAM)
        ty_bench_fail("a player fell back from UDP");
}

static ty_sample measure(lossy *run)
{
    const ty_load *load = run->load;
    ty_weather_enter_servers(&run->weather);
    run->server = ty_server_start(load->server, NULL);
    ty_weather_enter_players(&run->weather);
    for (uint32_t i = 0; i < load->players; i++)
        connect_player(run, &run->players[i]);
    settle(run);

    uint64_t duration_ns = load->duration_ms * (uint64_t)1000000;
    run->weather.loss_percent = LOSS_PERCENT;
    run->start_ns = ty_clock_ns();
    run->measured_from_ns = run->start_ns + duration_ns / TY_METER_WARM_UP_DIVISOR;
    play_until(run, run->measured_from_ns);
    ty_meter meter = ty_meter_start(&run->server, run->echoes);
    run->weather.bytes = 0;
    play_until(run, run->measured_from_ns + duration_ns);
    ty_sample sample = ty_meter_stop(&meter, run->echoes);
    sample.wire_bytes = (double)run->weather.bytes / (double)(run->echoes - meter.operations);
    settle(run);
    sample.value = (double)ty_histogram_percentile(&run->round_trips_us, 99) / 1000;

    for (uint32_t i = 0; i < load->players; i++) {
        if (run->players[i].client && !load->over_tcp)
            assert_on_udp(&run->players[i]);
        ty_client_destroy(run->players[i].client);
    }
    ty_server_stop(&run->server);
    return sample;
}

/* In a process of its own, which takes the namespaces with it. */
ty_sample ty_load_lossy(const ty_load *load)
{
    ty_sample *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        static lossy run = {.weather.delay_ms = DELAY_MS};
        run.load = load;
        run.weather.seed = (unsigned)getpid();
        run.players = ty_heap_zeroed(load->players, sizeof(player));
        *shared = measure(&run);
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        ty_bench_fail("lossy did not run to its end");
    ty_sample sample = *shared;
    munmap(shared, sizeof *shared);
    return sample;
}
