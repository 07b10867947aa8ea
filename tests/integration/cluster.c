#include "tests/integration/cluster.h"

#include "tests/integration/player.h"
#include "tests/integration/talk.h"
#include "tools/certificate.h"
#include "tools/listing.h"

#include <ctype.h>
#include <glob.h>
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WORDS = 64,
    ADDED = 16,
};

typedef struct words {
    const char *at[WORDS];
    size_t count;
} words;

typedef struct added {
    ty_listed_process listed;
    ty_process *process;
} added;

struct ty_cluster {
    const char *dir, *log_path, *config_path;
    words arguments, settings;
    bool by_hand, crashes;
    ty_process *up;
    added added[ADDED];
    size_t added_count;
};

static void add_words(words *list, const char *const *more)
{
    for (; more && *more; more++) {
        ck_assert_uint_lt(list->count + 1, WORDS);
        list->at[list->count++] = *more;
    }
}

static const char *count_text(int count)
{
    return ty_test_format("%d", count == TY_NONE ? 0 : TY_MAX(count, 1));
}

/* Starting and stopping */

static void configure(ty_cluster *cluster, const ty_cluster_desc *desc)
{
    cluster->by_hand = desc->by_hand;
    cluster->crashes |= desc->crashes;
    cluster->config_path = desc->yaml ? ty_test_write(ty_test_format("%s.yaml", basename(cluster->dir)), desc->yaml)
                                      : ty_test_built("share/tyr/tyr.yaml");
    cluster->arguments = cluster->settings = (words){0};
    add_words(&cluster->arguments, TY_LIST(ty_test_built("bin/tyr"), "up", "--port", "0", "--dir", cluster->dir,
                                           "--config", cluster->config_path, "--gateways", count_text(desc->gateways),
                                           "--logins", count_text(desc->logins), "--worlds", count_text(desc->worlds)));
    add_words(&cluster->arguments, desc->options);
    add_words(&cluster->settings,
              TY_LIST(ty_test_format("TYR_PROCESS__MODULE_PATH=[\"%s\"]", ty_test_built("tests/modules")),
                      "TYR_MODULES__ACCOUNT__HASH_KIB=8", "TYR_MODULES__ACCOUNT__HASH_PASSES=1",
                      "TYR_LOG__QUEUE_BYTES=0", "TYR_LOG__LINES_PER_SECOND=0"));
    add_words(&cluster->settings,
              TY_LIST("TYR_CLUSTER__LEASE_MS=100000", "TYR_CLUSTER__TIMEOUT_MS=100000", "TYR_LIMITS__REQUEST_MS=100000",
                      "TYR_LIMITS__HANG_MS=100000", "TYR_LIMITS__HANDSHAKE_MS=100000",
                      "TYR_LIMITS__HANDSHAKES_PER_TURN=100000", "TYR_LIMITS__TICKET_MS=100000",
                      "TYR_LIMITS__LOGIN_MS=100000", "TYR_ADMIN__REQUEST_MS=10000"));
    add_words(&cluster->settings, desc->settings);
}

void ty_cluster_start(ty_cluster *cluster, const ty_cluster_desc *desc)
{
    if (desc)
        configure(cluster, desc);
    if (cluster->by_hand)
        return;
    cluster->up = ty_process_start(
        &(ty_process_desc){cluster->arguments.at, cluster->settings.at, "/dev/null", cluster->log_path});
    const char *listing = ty_test_format("%s/" TY_LISTING_FILE, cluster->dir);
    TY_AWAIT(access(listing, F_OK) == 0 || ty_process_has_ended(cluster->up));
    ck_assert_msg(!cluster->up->ended, "tyr up exited with status %d", cluster->up->status);
}

static void stop_process(const ty_cluster *cluster, ty_process *process, const char *name)
{
    if (!process || process->ended) /* the test has seen how it ended */
        return;
    /* Only a frozen one is woken: LeakSanitizer stops the threads of one that is ending, and SIGCONT hangs it. */
    if (strstr(ty_test_read(ty_test_format("/proc/%d/status", process->pid)), "T (stopped)"))
        kill(process->pid, SIGCONT);
    kill(process->pid, SIGTERM);
    int status = ty_process_wait(process);
    ck_assert_msg(status == 0 || status == 128 + SIGKILL || cluster->crashes, "%s ended with status %d", name, status);
}

static void stop_added(ty_cluster *cluster, const char *kind)
{
    for (added *one = cluster->added; one < cluster->added + cluster->added_count; one++) {
        if (strcmp(one->listed.kind, kind) == 0)
            stop_process(cluster, one->process, one->listed.name);
    }
}

void ty_cluster_stop(ty_cluster *cluster)
{
    stop_added(cluster, "gateway");
    stop_added(cluster, "login");
    stop_added(cluster, "world");
    stop_added(cluster, "redis");
    stop_process(cluster, cluster->up, "tyr up");
    const char *log = ty_cluster_log(cluster);
    ty_process_assert_sane(log);
    size_t ends = ty_test_count(log, ") exited with status ") + ty_test_count(log, ") was ended by signal ");
    size_t meant = ty_test_count(log, ") exited with status 0") + ty_test_count(log, ") was ended by signal 9 ");
    ck_assert_msg(ends == meant || cluster->crashes, "a server crashed or failed");
}

static void finish(void *cluster)
{
    ty_cluster_stop(cluster);
    free(cluster);
}

static void share_certificate(const ty_cluster *cluster)
{
    ty_error error;
    ck_assert_msg(ty_certificate_ensure(ty_test_path("."), (char *[]){NULL}, &error) == TY_OK, "%s", error.message);
    for (const char *const *name = TY_LIST(TY_DEVELOPMENT_CERTIFICATE, TY_DEVELOPMENT_KEY); *name; name++)
        ck_assert_int_eq(link(ty_test_path(*name), ty_test_format("%s/%s", cluster->dir, *name)), 0);
}

ty_cluster *ty_cluster_create(const ty_cluster_desc *desc)
{
    static unsigned made;
    ty_cluster *cluster = TY_NEW(ty_cluster);
    cluster->dir = ty_test_path(ty_test_format("cluster-%u", ++made));
    cluster->log_path = ty_test_format("%s.log", cluster->dir);
    ck_assert_int_eq(mkdir(cluster->dir, 0700), 0);
    share_certificate(cluster);
    ty_test_defer(finish, cluster);
    ty_cluster_start(cluster, desc);
    return cluster;
}

/* Processes */

const char *ty_cluster_dir(const ty_cluster *cluster)
{
    return cluster->dir;
}

static added *find_added(ty_cluster *cluster, const char *name)
{
    for (added *one = cluster->added; one < cluster->added + cluster->added_count; one++) {
        if (strcmp(one->listed.name, name) == 0)
            return one;
    }
    return NULL;
}

static added *reserve(ty_cluster *cluster, const char *name)
{
    added *one = find_added(cluster, name);
    if (one)
        return one;
    ck_assert_uint_lt(cluster->added_count, ADDED);
    one = &cluster->added[cluster->added_count++];
    ty_listed_process *listed = &one->listed;
    snprintf(listed->name, sizeof listed->name, "%s", name);
    snprintf(listed->kind, sizeof listed->kind, "%.*s", (int)strcspn(name, "-"), name);
    bool is_redis = strcmp(listed->kind, "redis") == 0, is_gateway = strcmp(listed->kind, "gateway") == 0;
    listed->ports[0] = is_redis     ? (ty_listed_port){"redis"}
                       : is_gateway ? (ty_listed_port){"tcp"}
                                    : (ty_listed_port){"link"};
    listed->ports[1] = (ty_listed_port){"admin"};
    if (is_gateway) {
        listed->ports[2] = (ty_listed_port){"tls"};
        listed->ports[3] = (ty_listed_port){"web"};
    }
    for (; *listed->ports[listed->port_count].name; listed->port_count++)
        listed->ports[listed->port_count].number = ty_process_reserve_port();
    return one;
}

static ty_listed_process find(ty_cluster *cluster, const char *name)
{
    if (cluster->by_hand || find_added(cluster, name))
        return reserve(cluster, name)->listed;
    ty_listing listing;
    ty_error error;
    ck_assert_msg(ty_listing_read(&listing, cluster->dir, &error) == TY_OK, "%s", error.message);
    ty_listed_process found = {0};
    for (size_t i = 0; i < listing.count; i++) {
        if (strcmp(listing.processes[i].name, name) == 0)
            found = listing.processes[i];
    }
    ty_listing_release(&listing);
    ck_assert_msg(found.pid, "the cluster has no %s", name);
    return found;
}

pid_t ty_cluster_pid(ty_cluster *cluster, const char *name)
{
    pid_t pid = find(cluster, name).pid;
    ck_assert_msg(pid > 0, "%s has not been started", name);
    return pid;
}

uint16_t ty_cluster_port(ty_cluster *cluster, const char *name, const char *port_name)
{
    ty_listed_process process = find(cluster, name);
    uint16_t port = ty_listing_port(&process, port_name);
    ck_assert_msg(port, "%s has no %s port", name, port_name);
    return port;
}

static const char *with_gateway(const char *addresses, const ty_listed_process *process, const char *transport)
{
    char *address = ty_listing_address(process, transport);
    return address ? ty_test_format("%s%s%s", addresses, *addresses ? "," : "", (char *)ty_test_keep(address))
                   : addresses;
}

const char *ty_cluster_address_over(ty_cluster *cluster, const char *gateway, const char *transport)
{
    const char *addresses = "";
    ty_listing listing = {0};
    if (gateway) {
        ty_listed_process process = find(cluster, gateway);
        addresses = with_gateway(addresses, &process, transport);
    } else {
        ty_listing_read(&listing, cluster->dir, &(ty_error){0}); /* empty in a cluster that is run by hand */
    }
    for (size_t i = 0; i < listing.count; i++)
        addresses = with_gateway(addresses, &listing.processes[i], transport);
    ty_listing_release(&listing);
    for (size_t i = 0; !gateway && i < cluster->added_count; i++)
        addresses = with_gateway(addresses, &cluster->added[i].listed, transport);
    ck_assert_msg(*addresses, "no gateway has the transport %s", transport);
    return addresses;
}

const char *ty_cluster_address(ty_cluster *cluster, const char *gateway)
{
    return ty_cluster_address_over(cluster, gateway, ty_listing_transport());
}

const char *ty_cluster_ca_file(void)
{
    return ty_test_path(TY_DEVELOPMENT_CERTIFICATE);
}

static bool has_halted(pid_t pid)
{
    glob_t threads;
    if (glob(ty_test_format("/proc/%d/task/*/stat", pid), 0, NULL, &threads) != 0)
        return true;
    bool halted = true;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        const char *name_end = strrchr(ty_test_read(threads.gl_pathv[i]), ')');
        halted &= !name_end || strchr("TZX", name_end[2]);
    }
    globfree(&threads);
    return halted;
}

pid_t ty_cluster_signal(ty_cluster *cluster, const char *name, int signal_number)
{
    pid_t pid = ty_cluster_pid(cluster, name);
    ty_listed_process listed = find(cluster, name);
    uint16_t udp_port = ty_listing_port(&listed, "udp");
    ck_assert_msg(kill(pid, signal_number) == 0, "%s is not running", name);
    TY_AWAIT((signal_number != SIGSTOP && signal_number != SIGKILL) || has_halted(pid));
    /* A successor would drop their datagrams unanswered, and they are too patient to notice. */
    if (signal_number == SIGKILL && udp_port)
        ty_players_refuse_udp(udp_port);
    return pid;
}

void ty_cluster_await_successor(ty_cluster *cluster, const char *name, pid_t old)
{
    TY_AWAIT_MSG(ty_cluster_pid(cluster, name) != old, "%s has no successor", name);
}

void ty_cluster_replace(ty_cluster *cluster, const char *name, int signal_number)
{
    ty_cluster_await_successor(cluster, name, ty_cluster_signal(cluster, name, signal_number));
}

static ty_process *start_redis(const ty_cluster *cluster, const ty_listed_process *listed)
{
    const char *port = ty_test_format("%u", listed->ports[0].number);
    const char *log_path = ty_test_format("%s/redis.log", cluster->dir);
    return ty_process_start(
        &(ty_process_desc){TY_LIST("redis-server", "--bind", TY_LISTING_HOST, "--port", port, "--dir", cluster->dir,
                                   "--appendonly", "yes", "--appendfsync", "always", "--save", "", "--hz", "50"),
                           NULL, log_path, log_path});
}

static ty_process *start_service(ty_cluster *cluster, const ty_listed_process *listed, const char *const *settings)
{
    char section[sizeof listed->kind] = "";
    for (size_t i = 0; listed->kind[i]; i++)
        section[i] = (char)toupper(listed->kind[i]);
    const char *port_key = ty_listing_port(listed, "tcp") ? "PORT" : "LINK_PORT";
    words all = cluster->settings;
    add_words(&all, TY_LIST(ty_test_format("TYR_CLUSTER__REDIS=redis://" TY_LISTING_HOST ":%u",
                                           ty_cluster_port(cluster, "redis", "redis")),
                            ty_test_format("TYR_CLUSTER__SECRET_FILE=%s/tyr.secret", cluster->dir),
                            ty_test_format("TYR_ADMIN__TOKENS_FILE=%s/admin.tokens", cluster->dir),
                            ty_test_format("TYR_PROCESS__NAME=%s", listed->name),
                            ty_test_format("TYR_GATEWAY__HOST=%s", TY_LISTING_HOST),
                            ty_test_format("TYR_%s__%s=%u", section, port_key, listed->ports[0].number),
                            ty_test_format("TYR_%s__ADMIN_PORT=%u", section, listed->ports[1].number)));
    if (ty_listing_port(listed, "tls"))
        add_words(&all,
                  TY_LIST(ty_test_format("TYR_GATEWAY__TLS_PORT=%u", ty_listing_port(listed, "tls")),
                          ty_test_format("TYR_GATEWAY__WEB_PORT=%u", ty_listing_port(listed, "web")),
                          "TYR_GATEWAY__UDP_PORT=0",
                          ty_test_format("TYR_GATEWAY__CERTIFICATE_FILE=%s/" TY_DEVELOPMENT_CERTIFICATE, cluster->dir),
                          ty_test_format("TYR_GATEWAY__KEY_FILE=%s/" TY_DEVELOPMENT_KEY, cluster->dir)));
    add_words(&all, settings);
    const char *program = ty_test_built(ty_test_format("bin/tyr-%s", listed->kind));
    return ty_process_start(&(ty_process_desc){TY_LIST(program, "--config", cluster->config_path), all.at,
                                               cluster->log_path, cluster->log_path});
}

ty_process *ty_cluster_add(ty_cluster *cluster, const char *name, const char *const *settings)
{
    added *one = reserve(cluster, name);
    bool is_redis = strcmp(name, "redis") == 0;
    one->process = is_redis ? start_redis(cluster, &one->listed) : start_service(cluster, &one->listed, settings);
    one->listed.pid = one->process->pid;
    return one->process;
}

/* Looking in */

static const char *get(ty_cluster *cluster, const char *name, const char *path)
{
    return ty_talk_ask(ty_cluster_port(cluster, name, "admin"), ty_test_format("GET %s HTTP/1.0\r\n\r\n", path));
}

bool ty_cluster_is_ready(ty_cluster *cluster, const char *name)
{
    return strstr(get(cluster, name, "/readyz"), " 200 OK\r\n");
}

int64_t ty_cluster_metric(ty_cluster *cluster, const char *name, const char *series)
{
    const char *start = ty_test_format("\n%s ", series), *line = strstr(get(cluster, name, "/metrics"), start);
    ck_assert_msg(line, "%s does not report %s", name, series);
    return strtoll(line + strlen(start), NULL, 10);
}

int64_t ty_cluster_refusals(ty_cluster *cluster, const char *name, const char *limit)
{
    return ty_cluster_metric(cluster, name, ty_test_format("tyr_refusals_total{reason=\"%s\"}", limit));
}

const char *ty_cluster_log(const ty_cluster *cluster)
{
    return ty_test_read(cluster->log_path);
}

size_t ty_cluster_logged(const ty_cluster *cluster, const char *text)
{
    return ty_test_count(ty_cluster_log(cluster), text);
}

static const char *reply_text(const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_INTEGER)
        return ty_test_format("%lld", reply->integer);
    const char *text = ty_test_format("%s", reply->str ? reply->str : "");
    for (size_t i = 0; i < reply->elements; i++)
        text = ty_test_format("%s%s\n", text, reply_text(reply->element[i]));
    return text;
}

const char *ty_cluster_redis(ty_cluster *cluster, const char *format, ...)
{
    redisContext *redis = redisConnect(TY_LISTING_HOST, ty_cluster_port(cluster, "redis", "redis"));
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(redis, format, arguments);
    va_end(arguments);
    ck_assert_msg(reply && reply->type != REDIS_REPLY_ERROR, "%s: %s", format, reply ? reply->str : redis->errstr);
    const char *text = reply_text(reply);
    freeReplyObject(reply);
    redisFree(redis);
    return text;
}
