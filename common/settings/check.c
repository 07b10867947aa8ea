#include "settings/check.h"

#include "base/memory.h"
#include "cluster/redis_url.h"
#include "store/store.h"
#include "wire/message.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum {
    MAX_THREADS = 64,
    MAX_SPAWNED = 1000000,
    LONGEST_NAME_BYTES = 63,
    LEAST_MESSAGE_BYTES = 256, /* a login must fit */
    LEAST_QUEUE_BYTES = 1024,
    MOST_BYTES = 1 << 30, /* sums of a few sizes stay within 32 bits */
    KEY_BYTES = 96,
    SERVICE_NAME_BYTES = 15,
    MOST_SERVICES = 12, /* `tyr up` has ports for so many */
};

typedef struct range {
    const char *section, *key;
    uint32_t least, most;
} range;

/* A number that is not listed may be any uint32, 0 included. */
static const range ranges[] = {
    {"cluster", "lease_ms", 1, UINT32_MAX},
    {"cluster", "timeout_ms", 1, UINT32_MAX},
    {"cluster", "drain_ms", 1, UINT32_MAX},
    {"cluster", "token_ttl_s", 1, UINT32_MAX},
    {"log", "file_bytes", 1 << 16, UINT32_MAX},
    {"log", "old_files", 1, 1000},
    {"log", "queue_bytes", 0, MOST_BYTES},
    {"admin", "request_ms", 1, 10000},
    {"admin", "audit_entries", 1, UINT32_MAX},
    {"admin", "grants_per_role", 1, 5000},
    {"cluster", "queue_length", 0, 1000000},
    {"limits", "message_before_login_bytes", LEAST_MESSAGE_BYTES, MOST_BYTES},
    {"limits", "message_bytes", LEAST_MESSAGE_BYTES, MOST_BYTES},
    {"limits", "message_to_client_bytes", LEAST_MESSAGE_BYTES, MOST_BYTES},
    {"limits", "nesting", 1, 256},
    {"limits", "login_ms", 1, UINT32_MAX},
    {"limits", "handshake_ms", 1, UINT32_MAX},
    {"limits", "choose_role_ms", 1, UINT32_MAX},
    {"limits", "silence_ms", 1, UINT32_MAX},
    {"limits", "ticket_ms", 1, UINT32_MAX},
    {"limits", "clientless_circuits", 1, UINT32_MAX},
    {"limits", "frames_per_turn", 1, UINT32_MAX},
    {"limits", "handshakes_per_turn", 1, UINT32_MAX},
    {"limits", "unanswered", 1, TY_REQUEST_WINDOW},
    {"limits", "send_queue_bytes", LEAST_QUEUE_BYTES, MOST_BYTES},
    {"limits", "replay_bytes", 1, MOST_BYTES},
    {"limits", "resume_ms", 1, UINT32_MAX},
    {"limits", "request_ms", 1, UINT32_MAX},
    {"limits", "state_bytes", 1, MOST_BYTES},
    {"limits", "parcels", 1, 10000},
    {"limits", "inbox", 1, UINT32_MAX},
    {"limits", "stored_timers", 1, 10000},
    {"limits", "link_queue_bytes", LEAST_QUEUE_BYTES, MOST_BYTES},
    {"limits", "queued_jobs", 1, UINT32_MAX},
    {"limits", "entities", 1, 8000000}, /* under half of a thread's handles: saved entities are not held to it */
    {"limits", "in_sight", 1, 1000},
    {"limits", "faults", 1, UINT32_MAX},
    {"limits", "quarantine_ms", 1, UINT32_MAX},
    {"http", "connections", 1, UINT32_MAX},
    {"http", "request_bytes", LEAST_MESSAGE_BYTES, MOST_BYTES},
    {"http", "read_ms", 1, UINT32_MAX},
    {"http", "fetches", 1, UINT32_MAX},
    {"http", "fetch_bytes", LEAST_MESSAGE_BYTES, MOST_BYTES},
    {"http", "fetch_ms", 1, UINT32_MAX},
    {"gateway", "port", 0, UINT16_MAX},
    {"gateway", "tls_port", 0, UINT16_MAX},
    {"gateway", "web_port", 0, UINT16_MAX},
    {"gateway", "admin_port", 0, UINT16_MAX},
    {"gateway", "threads", 1, MAX_THREADS},
    {"gateway", "udp_port", 0, UINT16_MAX},
    {"gateway", "udp_advertise_port", 0, UINT16_MAX},
    {"login", "link_port", 0, UINT16_MAX},
    {"login", "admin_port", 0, UINT16_MAX},
    {"login", "http_port", 0, UINT16_MAX},
    {"login", "threads", 1, MAX_THREADS},
    {"login", "workers", 1, MAX_THREADS},
    {"world", "link_port", 0, UINT16_MAX},
    {"world", "admin_port", 0, UINT16_MAX},
    {"world", "http_port", 0, UINT16_MAX},
    {"world", "threads", 1, MAX_THREADS},
    {"world", "workers", 1, MAX_THREADS},
    {"world", "start_zone", 1, UINT32_MAX},
    {"world", "tick_ms", 1, UINT32_MAX},
    {"world", "wake_ms", 1, UINT32_MAX},
    {"world", "save_ms", 1, UINT32_MAX},
    {"world", "idle_ms", 10, UINT32_MAX},
};

typedef struct checking {
    const ty_settings *settings;
    ty_error *error;
} checking;

static ty_status require(const checking *run, bool holds, const char *key, const char *problem)
{
    return holds ? TY_OK : ty_settings_refuse(run->settings, key, problem, run->error);
}

static const void *member_named(const ProtobufCMessage *message, const char *name, ProtobufCType type)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
    TY_ASSERT(field && field->type == type);
    return (const char *)message + field->offset;
}

static ty_status check_number(const checking *run, const char *key, uint32_t value, uint32_t least, uint32_t most)
{
    char problem[64];
    if (most == UINT32_MAX)
        (void)snprintf(problem, sizeof problem, "must be %u or more, not %u", least, value);
    else
        (void)snprintf(problem, sizeof problem, "must be from %u to %u, not %u", least, most, value);
    return require(run, value >= least && value <= most, key, problem);
}

static ty_status check_ranges(const checking *run, const Settings__Settings *values)
{
    for (const range *rule = ranges; rule < ranges + TY_COUNT(ranges); rule++) {
        const ProtobufCMessage *const *section = member_named(&values->base, rule->section, PROTOBUF_C_TYPE_MESSAGE);
        const uint32_t *value = member_named(*section, rule->key, PROTOBUF_C_TYPE_UINT32);
        char key[KEY_BYTES];
        (void)snprintf(key, sizeof key, "%s.%s", rule->section, rule->key);
        TY_TRY(check_number(run, key, *value, rule->least, rule->most));
    }
    return TY_OK;
}

static ty_status check_address(const checking *run, const char *key, const char *text, bool wildcard_allowed)
{
    struct in6_addr address = IN6ADDR_ANY_INIT;
    TY_TRY(require(run, inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1, key,
                   "must be an IP address such as 127.0.0.1 or ::1, with no port and no host name"));
    return require(run, wildcard_allowed || !IN6_IS_ADDR_UNSPECIFIED(&address), key,
                   "must be an address that others can reach, not a wildcard");
}

static bool is_name(const char *text, const char *allowed)
{
    return strlen(text) <= LONGEST_NAME_BYTES && !text[strspn(text, allowed)];
}

static ty_status check_cluster(const checking *run, const Settings__Cluster *cluster)
{
    ty_error url;
    TY_TRY(require(run, ty_redis_url_check(cluster->redis, &url) == TY_OK, "cluster.redis", url.message));
    if (*cluster->store)
        TY_TRY(require(run, ty_store_check_url(cluster->store, &url) == TY_OK, "cluster.store", url.message));
    return require(run, *cluster->secret_file, "cluster.secret_file", "must name a file");
}

/* Else one legal message would close a link for all who share it. */
static ty_status check_link_queue(const checking *run, const Settings__Limits *limits)
{
    uint32_t largest = TY_MAX(TY_MAX(limits->message_bytes, limits->message_to_client_bytes), limits->replay_bytes);
    return require(run, limits->link_queue_bytes / 2 >= largest, "limits.link_queue_bytes",
                   "must be at least twice message_bytes, message_to_client_bytes and replay_bytes");
}

static ty_status check_process(const checking *run, const Settings__Process *process)
{
    TY_TRY(require(run, is_name(process->name, LETTERS_AND_DIGITS "-_."), "process.name",
                   "must be at most 63 letters, digits, \"-\", \"_\" and \".\""));
    TY_TRY(check_address(run, "process.host", process->host, true));
    if (*process->advertise)
        TY_TRY(check_address(run, "process.advertise", process->advertise, false));
    for (size_t i = 0; i < process->n_module_path; i++) {
        char key[KEY_BYTES];
        (void)snprintf(key, sizeof key, "process.module_path.%zu", i);
        TY_TRY(require(run, *process->module_path[i], key, "must name a folder"));
    }
    return TY_OK;
}

static bool is_origin(const char *text)
{
    const char *scheme_end = strstr(text, "://");
    return strcmp(text, "*") == 0 || (scheme_end && scheme_end[3] && !strpbrk(scheme_end + 3, "/* "));
}

static ty_status check_gateway(const checking *run, const Settings__Gateway *gateway)
{
    TY_TRY(check_address(run, "gateway.host", gateway->host, true));
    if (*gateway->udp_advertise)
        TY_TRY(check_address(run, "gateway.udp_advertise", gateway->udp_advertise, false));
    TY_TRY(require(run, *gateway->key_file || !*gateway->certificate_file, "gateway.certificate_file",
                   "needs gateway.key_file"));
    TY_TRY(require(run, *gateway->certificate_file || !*gateway->key_file, "gateway.key_file",
                   "needs gateway.certificate_file"));
    TY_TRY(require(run, !strpbrk(gateway->content_security_policy, "\r\n"), "gateway.content_security_policy",
                   "must be one line"));
    for (size_t i = 0; i < gateway->n_origins; i++) {
        char key[KEY_BYTES];
        (void)snprintf(key, sizeof key, "gateway.origins.%zu", i);
        TY_TRY(require(run, is_origin(gateway->origins[i]), key,
                       "must be \"*\", or SCHEME://HOST with a port if it is not the usual one, and no path"));
    }
    return TY_OK;
}

static ty_status check_modules(const checking *run, const char *service, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char key[KEY_BYTES];
        (void)snprintf(key, sizeof key, "%s.modules.%zu", service, i);
        TY_TRY(require(run, i < TY_SETTINGS_MAX_MODULES, key, "is past the limit of 256 modules"));
        TY_TRY(require(run, *names[i] && is_name(names[i], LETTERS_AND_DIGITS "-_"), key,
                       "must be a module's name: 1 to 63 letters, digits, \"-\" and \"_\""));
        for (size_t earlier = 0; earlier < i; earlier++)
            TY_TRY(require(run, strcmp(names[earlier], names[i]) != 0, key, "is listed twice"));
    }
    return TY_OK;
}

static ty_status check_spawns(const checking *run, const char *service, Settings__Spawn *const *spawns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char key[KEY_BYTES];
        (void)snprintf(key, sizeof key, "%s.spawn.%zu.component", service, i);
        TY_TRY(require(run, *spawns[i]->component, key, "must name a component"));
        (void)snprintf(key, sizeof key, "%s.spawn.%zu.count", service, i);
        TY_TRY(check_number(run, key, spawns[i]->count, 1, MAX_SPAWNED));
    }
    return TY_OK;
}

static ty_status check_service(const checking *run, const Settings__Settings *values, size_t index)
{
    static const char *const reserved[] = {"gateway", "login", "world", "redis"};
    const Settings__Service *service = values->services[index];
    char section[KEY_BYTES / 2], key[KEY_BYTES];
    (void)snprintf(section, sizeof section, "services.%zu", index);
    (void)snprintf(key, sizeof key, "%s.name", section);
    TY_TRY(require(run, index < MOST_SERVICES, section, "is past the limit of 12 services"));
    TY_TRY(require(run,
                   *service->name && strlen(service->name) <= SERVICE_NAME_BYTES &&
                       is_name(service->name, "abcdefghijklmnopqrstuvwxyz0123456789_"),
                   key, "must be 1 to 15 of a-z, 0-9 and _"));
    bool is_free = ty_settings_find_service(values, service->name) == index;
    for (size_t i = 0; i < TY_COUNT(reserved); i++)
        is_free &= strcmp(reserved[i], service->name) != 0;
    TY_TRY(require(run, is_free, key, "is taken"));
    TY_TRY(check_modules(run, section, service->modules, service->n_modules));
    return check_spawns(run, section, service->spawn, service->n_spawn);
}

ty_status ty_settings_check(const ty_settings *settings, ty_error *error)
{
    const checking run = {settings, error};
    const Settings__Settings *values = ty_settings_values(settings);
    TY_TRY(check_ranges(&run, values));
    TY_TRY(check_link_queue(&run, values->limits));
    TY_TRY(require(&run, values->log->console || *values->log->folder, "log.console", "must be on without log.folder"));
    TY_TRY(check_cluster(&run, values->cluster));
    TY_TRY(check_process(&run, values->process));
    TY_TRY(check_gateway(&run, values->gateway));
    if (*values->http->host)
        TY_TRY(check_address(&run, "http.host", values->http->host, true));
    for (size_t i = 0; i < values->n_services; i++)
        TY_TRY(check_service(&run, values, i));
    TY_TRY(require(&run,
                   !*values->process->service ||
                       ty_settings_find_service(values, values->process->service) < values->n_services,
                   "process.service", "is not listed under services"));
    TY_TRY(check_modules(&run, "login", values->login->modules, values->login->n_modules));
    TY_TRY(check_modules(&run, "world", values->world->modules, values->world->n_modules));
    TY_TRY(check_spawns(&run, "login", values->login->spawn, values->login->n_spawn));
    return check_spawns(&run, "world", values->world->spawn, values->world->n_spawn);
}
