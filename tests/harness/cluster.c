#include "tests/harness/harness.h"

#include "account.pb-c.h"
#include "base/install.h"
#include "base/memory.h"
#include "role.pb-c.h"
#include "tools/listing.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tyr/client.h>
#include <unistd.h>

enum {
    PAUSE_US = 1000,
    PUSH_PATIENCE_MS = 10000,
};

static char *folder, *log_path;
static pid_t up;

static int remove_one(const char *path, const struct stat *its, int kind, struct FTW *walk)
{
    (void)its;
    (void)kind;
    (void)walk;
    return remove(path);
}

/* Check ends a test that fails without this, so its folder and log stay. */
static void stop(void)
{
    for (ty_test_player *each = test_players; each; each = each->next)
        ty_client_destroy(each->client);
    int status = -1;
    kill(up, SIGTERM);
    waitpid(up, &status, 0);
    if (status)
        test_abort("the cluster did not stop cleanly: see %s", log_path);
    nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void poll_all(void)
{
    for (ty_test_player *each = test_players; each; each = each->next) {
        for (ty_client_event event; each->client && ty_client_poll(each->client, &event);) {
            ty_bytes body = {event.body, event.size_bytes};
            if (event.kind == TY_CLIENT_REPLY)
                player_take_reply(each, event.status, event.text, body);
            else if (event.kind == TY_CLIENT_PUSH)
                player_take_push(each, event.name, body);
        }
    }
}

static void pause_briefly(void)
{
    if (waitpid(up, NULL, WNOHANG))
        test_abort("tyr up has ended: see %s", log_path);
    usleep(PAUSE_US);
    poll_all();
}

static char *count_of(unsigned processes)
{
    return ty_arena_format(&test_memory, "%u", TY_MAX(processes, 1));
}

static void start(const ty_test_desc *desc)
{
    folder = ty_arena_format(&test_memory, "%s/tyr-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder))
        test_abort("cannot make %s", folder);
    log_path = ty_arena_format(&test_memory, "%s/up.log", folder);
    char *program = ty_install_path("bin/tyr"), **environment = test_environment(desc);
    char *arguments[] = {program,
                         "up",
                         "--dir",
                         folder,
                         "--config",
                         (char *)desc->config,
                         "--port",
                         "0",
                         "--unlimited",
                         "--gateways",
                         count_of(desc->gateways),
                         "--worlds",
                         count_of(desc->worlds),
                         NULL};
    up = fork();
    if (!up) {
        int log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        execve(program, arguments, environment);
        _exit(EXIT_FAILURE);
    }
    free(program);
    TY_ASSERT(up > 0 && atexit(stop) == 0);
    while (access(ty_arena_format(&test_memory, "%s/" TY_LISTING_FILE, folder), F_OK) != 0)
        pause_briefly();
}

static ty_listing read_listing(void)
{
    ty_listing listing;
    ty_error error;
    if (ty_listing_read(&listing, folder, &error) != TY_OK)
        test_abort("%s", error.message);
    return listing;
}

static void send_request(ty_test_player *player, const ProtobufCMessage *request)
{
    ty_status status = ty_client_send_message(player->client, request, 0);
    if (status != TY_OK)
        player_take_reply(player, status, "the client has ended", (ty_bytes){0});
    for (poll_all(); !player->answered;)
        pause_briefly();
}

static void require(ty_test_player *player, const ProtobufCMessage *request)
{
    if (ty_test_send(player, request) != TY_OK)
        test_abort("%s was refused: %s. See %s", request->descriptor->name, player->refusal, log_path);
}

/* Each player has another gateway as its first choice. */
static void join(ty_test_player *player, const char *name)
{
    static size_t joined;
    ty_listing listing = read_listing();
    size_t count = 0;
    while (ty_listing_find(&listing, "gateway", count))
        count++;
    const char *gateways = "";
    for (size_t i = 0; i < count; i++)
        gateways = ty_arena_format(&test_memory, "%s%s" TY_LISTING_HOST ":%u", gateways, i ? "," : "",
                                   ty_listing_port(ty_listing_find(&listing, "gateway", (joined + i) % count), "tcp"));
    joined++;
    ty_listing_release(&listing);
    player->client = ty_client_create(&(ty_client_desc){.gateways = gateways});
    require(player, &((Account__Guest)ACCOUNT__GUEST__INIT).base);
    Role__Create create = ROLE__CREATE__INIT;
    create.name = (char *)name;
    require(player, &create.base);
    player->role = ty_test_reply(player, role__created)->role;
}

static void enter(ty_test_player *player)
{
    Role__Enter request = ROLE__ENTER__INIT;
    request.role = player->role;
    require(player, &request.base);
}

static void leave(ty_test_player *player)
{
    require(player, &((Role__Leave)ROLE__LEAVE__INIT).base);
}

static bool await_push(uint64_t *waited_ms)
{
    pause_briefly();
    return ++*waited_ms < PUSH_PATIENCE_MS;
}

static pid_t pid_of(const char *process)
{
    ty_listing listing = read_listing();
    pid_t pid = 0;
    for (size_t i = 0; i < listing.count; i++)
        pid = strcmp(listing.processes[i].name, process) == 0 ? listing.processes[i].pid : pid;
    ty_listing_release(&listing);
    if (!pid)
        test_abort("there is no process %s", process);
    return pid;
}

static void kill_process(const char *process)
{
    pid_t killed = pid_of(process);
    kill(killed, SIGKILL);
    while (pid_of(process) == killed)
        pause_briefly();
}

const game_ops cluster_ops = {start, join, enter, leave, send_request, await_push, kill_process};
