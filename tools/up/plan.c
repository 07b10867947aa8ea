#include "tools/up/plan.h"

#include "admin/tokens.h"
#include "base/install.h"
#include "base/memory.h"
#include "settings/settings.h"
#include "tools/admin/access.h"
#include "tools/backends.h"
#include "tools/certificate.h"
#include "tools/files.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    PORT_STRIDE = 100, /* from one process of a kind to the next */
    REDIS_PORT_OFFSET = 30,
    OWN_PORT_OFFSET = 40, /* of the first of the game's own services */
    OWN_PORT_STRIDE = 5,
    HTTP_PORT_OFFSET = 2, /* from the link port */
    START_LIMIT_MS = 30000,
    STOP_GRACE_MS = 10000, /* beyond the time to drain; a sanitizer's report takes a while */
    DAY_MS = 24 * 60 * 60 * 1000,
};

typedef struct service_port {
    const char *name, *key;
    uint32_t offset; /* from --port */
} service_port;

typedef struct service {
    const char *kind, *section;
    ty_stage stage;
    service_port ports[TY_LISTED_PORTS];
    bool is_own;
} service;

static const service gateway = {"gateway",
                                "GATEWAY",
                                TY_STAGE_GATEWAYS,
                                {{"tcp", "PORT", 0},
                                 {"tls", "TLS_PORT", 1},
                                 {"web", "WEB_PORT", 2},
                                 {"udp", "UDP_PORT", 3},
                                 {"admin", "ADMIN_PORT", 4}}};
static const service login = {
    "login", "LOGIN", TY_STAGE_BACKENDS, {{"link", "LINK_PORT", 10}, {"admin", "ADMIN_PORT", 11}}};
static const service world = {
    "world", "WORLD", TY_STAGE_BACKENDS, {{"link", "LINK_PORT", 20}, {"admin", "ADMIN_PORT", 21}}};

static const char *const lifted_limits[] = {
    "CONNECTIONS_PER_ADDRESS",
    "LOGINS_PER_ADDRESS_PER_MINUTE",
    "MESSAGES_PER_SECOND",
};

/* All that would run out while a process, or a client, sits at a breakpoint. */
static const char *const debug_timeouts[] = {
    "CLUSTER__LEASE_MS",      "CLUSTER__TIMEOUT_MS", "LIMITS__REQUEST_MS",   "LIMITS__LOGIN_MS",
    "LIMITS__CHOOSE_ROLE_MS", "LIMITS__SILENCE_MS",  "LIMITS__HANDSHAKE_MS",
};

/* Sets a variable from NAME=VALUE, in place of an inherited one. */
TY_PRINTF(3, 4) static void set(ty_plan *plan, ty_words *environment, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *entry = ty_arena_format_va(&plan->arena, format, arguments);
    va_end(arguments);
    size_t name_bytes = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < environment->count; i++) {
        if (strncmp(environment->words[i], entry, name_bytes) == 0) {
            environment->words[i] = entry;
            return;
        }
    }
    ty_words_add(environment, entry);
}

static void add_arguments(ty_child *child, const char *const *words)
{
    while (*words)
        ty_words_add(&child->arguments, *words++);
}

static const char *program_path(ty_plan *plan, const char *name)
{
    char *bin = ty_install_path("bin");
    const char *path = ty_arena_format(&plan->arena, "%s/%s", bin, name);
    free(bin);
    return path;
}

static ty_child *add_child(ty_plan *plan, const char *kind, ty_stage stage)
{
    plan->children = ty_heap_resize(plan->children, plan->count + 1, sizeof *plan->children);
    ty_child *child = &plan->children[plan->count++];
    *child = (ty_child){.stage = stage, .stop_limit_ms = STOP_GRACE_MS};
    snprintf(child->listed.name, sizeof child->listed.name, "%s", kind);
    snprintf(child->listed.kind, sizeof child->listed.kind, "%s", kind);
    return child;
}

static ty_status reserve(const ty_plan *plan, ty_child *child, const char *port_name, uint32_t offset, ty_error *error)
{
    uint32_t number = plan->options->port ? plan->options->port + offset : 0;
    if (number > UINT16_MAX)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--port %u is too high: %s would need port %u", plan->options->port,
                       child->listed.name, number);
    return ty_child_reserve(child, port_name, (uint16_t)number, error);
}

/* Redis has no limit for its start: loading takes as long as there is data. */
static ty_status add_redis(ty_plan *plan, ty_error *error)
{
    const char *dir = plan->options->dir;
    ty_child *child = add_child(plan, "redis", TY_STAGE_REDIS);
    TY_TRY(reserve(plan, child, "redis", REDIS_PORT_OFFSET, error));
    uint16_t port = ty_listing_port(&child->listed, "redis");
    add_arguments(child, (const char *[]){"redis-server", "--bind", TY_LISTING_HOST, "--port",
                                          ty_arena_format(&plan->arena, "%u", port), "--dir", dir, NULL});
    add_arguments(child, (const char *[]){"--appendonly", "yes", "--appendfsync", "always", "--save", "",
                                          "--maxmemory-policy", "noeviction", NULL});
    /* It acts on SIGTERM at its next background tick, which by default is up to 100 ms away. */
    add_arguments(child, (const char *[]){"--hz", "50", NULL});
    child->output_path = ty_arena_format(&plan->arena, "%s/redis.log", dir);
    child->probe = ty_probe_redis(port);
    return TY_OK;
}

static void set_what_all_share(ty_plan *plan, ty_words *environment)
{
    const ty_up_options *options = plan->options;
    for (char **entry = environ; *entry; entry++)
        ty_words_add(environment, *entry);
    set(plan, environment, "TYR_CLUSTER__REDIS=redis://" TY_LISTING_HOST ":%u",
        ty_listing_port(&plan->children[0].listed, "redis"));
    set(plan, environment, "TYR_CLUSTER__SECRET_FILE=%s/tyr.secret", options->dir);
    set(plan, environment, "TYR_ADMIN__TOKENS_FILE=%s/" TY_ADMIN_TOKENS_FILE, options->dir);
    set(plan, environment, "TYR_PROCESS__HOST=" TY_LISTING_HOST);
    set(plan, environment, "TYR_PROCESS__ADVERTISE=" TY_LISTING_HOST);
    set(plan, environment, "TYR_HTTP__HOST=" TY_LISTING_HOST);
    set(plan, environment, "TYR_GATEWAY__HOST=" TY_LISTING_HOST);
    /* Never the file's, which may be a live cluster's: under other leases, the two would take each other's entities. */
    set(plan, environment, "TYR_CLUSTER__STORE=%s", options->store);
    for (size_t i = 0; options->unlimited && i < TY_COUNT(lifted_limits); i++)
        set(plan, environment, "TYR_LIMITS__%s=0", lifted_limits[i]);
    for (size_t i = 0; options->debug && i < TY_COUNT(debug_timeouts); i++)
        set(plan, environment, "TYR_%s=%d", debug_timeouts[i], DAY_MS);
    if (options->debug) {
        set(plan, environment, "TYR_LIMITS__HANG_MS=0");
        set(plan, environment, "TYR_LOG__QUEUE_BYTES=0"); /* a breakpoint stops the log's thread too */
    }
}

static ty_status give_certificate(ty_plan *plan, ty_child *child, ty_error *error)
{
    const char *dir = plan->options->dir;
    set(plan, &child->environment, "TYR_GATEWAY__CERTIFICATE_FILE=%s/" TY_DEVELOPMENT_CERTIFICATE, dir);
    set(plan, &child->environment, "TYR_GATEWAY__KEY_FILE=%s/" TY_DEVELOPMENT_KEY, dir);
    return ty_certificate_ensure(dir, (char *[]){NULL}, error);
}

/* Reads the settings as the child will, so that a mistake is reported once, and before anything runs. */
static ty_status read_settings(ty_plan *plan, ty_child *child, bool *serves_http, ty_error *error)
{
    ty_settings *settings = ty_settings_create(plan->options->config, child->environment.words, error);
    if (!settings)
        return error->status = TY_INVALID_ARGUMENT;
    const Settings__Settings *values = ty_settings_values(settings);
    child->start_limit_ms = plan->options->debug ? 0 : START_LIMIT_MS;
    child->stop_limit_ms += values->cluster->drain_ms;
    plan->store = ty_arena_format(&plan->arena, "%s", ty_settings_store(values));
    bool lacks_certificate = child->stage == TY_STAGE_GATEWAYS && !*values->gateway->certificate_file;
    *serves_http = child->stage == TY_STAGE_BACKENDS &&
                   (strcmp(child->listed.kind, "world") == 0 ? values->world->http_port : values->login->http_port);
    ty_settings_destroy(settings);
    return lacks_certificate ? give_certificate(plan, child, error) : TY_OK;
}

static ty_status add_service(ty_plan *plan, const service *kind, uint32_t index, ty_error *error)
{
    const ty_up_options *options = plan->options;
    ty_child *child = add_child(plan, kind->kind, kind->stage);
    snprintf(child->listed.name, sizeof child->listed.name, "%s-%u", kind->kind, index + 1);
    const char *program =
        program_path(plan, ty_arena_format(&plan->arena, "tyr-%s", kind->is_own ? "login" : kind->kind));
    add_arguments(child, (const char *[]){program, "--config", options->config, NULL});

    set_what_all_share(plan, &child->environment);
    set(plan, &child->environment, "TYR_PROCESS__NAME=%s", child->listed.name);
    if (kind->is_own)
        set(plan, &child->environment, "TYR_PROCESS__SERVICE=%s", kind->kind);
    if (options->threads)
        set(plan, &child->environment, "TYR_%s__THREADS=%u", kind->section, options->threads);
    for (const service_port *port = kind->ports; port->name; port++) {
        TY_TRY(reserve(plan, child, port->name, index * PORT_STRIDE + port->offset, error));
        set(plan, &child->environment, "TYR_%s__%s=%u", kind->section, port->key,
            ty_listing_port(&child->listed, port->name));
    }
    child->probe = ty_probe_service(ty_listing_port(&child->listed, "admin"));
    bool serves_http;
    TY_TRY(read_settings(plan, child, &serves_http, error));
    if (!serves_http)
        return TY_OK;
    TY_TRY(reserve(plan, child, "http", index * PORT_STRIDE + kind->ports[0].offset + HTTP_PORT_OFFSET, error));
    set(plan, &child->environment, "TYR_%s__HTTP_PORT=%u", kind->section, ty_listing_port(&child->listed, "http"));
    return TY_OK;
}

static ty_status add_services(ty_plan *plan, const service *kind, uint32_t count, ty_error *error)
{
    for (uint32_t index = 0; index < count; index++)
        TY_TRY(add_service(plan, kind, index, error));
    return TY_OK;
}

static ty_status add_own_services(ty_plan *plan, ty_error *error)
{
    const ty_backend_program *program = ty_backends_list(plan->options->config, &plan->arena, error);
    if (!program)
        return error->status;
    for (uint32_t offset = OWN_PORT_OFFSET; program; program = program->next) {
        if (!program->is_own)
            continue;
        service own = login;
        own.kind = program->name;
        own.is_own = true;
        own.ports[0].offset = offset;
        own.ports[1].offset = offset + 1;
        TY_TRY(add_service(plan, &own, 0, error));
        offset += OWN_PORT_STRIDE;
    }
    return TY_OK;
}

static void add_bots(ty_plan *plan)
{
    ty_child *child = add_child(plan, "bots", TY_STAGE_BOTS);
    const char *count = ty_arena_format(&plan->arena, "%u", plan->options->bots);
    add_arguments(child, (const char *[]){program_path(plan, "tyr"), "bot", "--dir", plan->options->dir, "--count",
                                          count, "--duration", "0", "--quiet", NULL});
}

/* One that works is kept. A lost token's line stays, and is good for nothing, so its successor takes the next name. */
static ty_status prepare_admin_token(ty_plan *plan, ty_error *error)
{
    const char *path = ty_arena_format(&plan->arena, "%s/" TY_ADMIN_TOKEN_FILE, plan->options->dir);
    const char *hashes = ty_arena_format(&plan->arena, "%s/" TY_ADMIN_TOKENS_FILE, plan->options->dir);
    char *old = ty_file_read(path, &plan->arena, NULL, error), name[32] = "developer";
    if (old && ty_tokens_find(hashes, strsep(&old, "\n"), &(ty_operator){0}, error) == TY_OK)
        return TY_OK;
    ty_admin_token token;
    ty_status status;
    for (unsigned i = 2; (status = ty_tokens_add(hashes, name, true, &token, error)) == TY_ALREADY_EXISTS; i++)
        snprintf(name, sizeof name, "developer-%u", i);
    TY_TRY(status);
    const char *line = ty_arena_format(&plan->arena, "%s\n", token.text);
    return ty_file_write_secret(path, line, strlen(line), error);
}

ty_status ty_plan_make(ty_plan *plan, const ty_up_options *options, ty_error *error)
{
    *plan = (ty_plan){.options = options};
    TY_TRY(prepare_admin_token(plan, error));
    TY_TRY(add_redis(plan, error));
    TY_TRY(add_services(plan, &gateway, options->gateways, error));
    TY_TRY(add_services(plan, &login, options->logins, error));
    TY_TRY(add_services(plan, &world, options->worlds, error));
    TY_TRY(add_own_services(plan, error));
    if (options->bots)
        add_bots(plan);
    if (options->watches)
        add_arguments(add_child(plan, "watch", TY_STAGE_BOTS),
                      (const char *[]){program_path(plan, "tyr"), "reload", "--dir", options->dir, "--watch", NULL});
    return TY_OK;
}

ty_status ty_plan_write_listing(const ty_plan *plan, ty_error *error)
{
    ty_arena arena = {0};
    ty_listing listing = {.processes = ty_arena_zeroed(&arena, plan->count, sizeof *listing.processes)};
    for (const ty_child *child = plan->children; child < plan->children + plan->count; child++) {
        if (child->stage != TY_STAGE_BOTS)
            listing.processes[listing.count++] = child->listed;
    }
    const char *dir = plan->options->dir, *url = ty_arena_format(&arena, "%s\n", plan->store);
    char *text = ty_listing_encode(&listing);
    ty_status status =
        ty_file_write_secret(ty_arena_format(&arena, "%s/" TY_LISTING_STORE_FILE, dir), url, strlen(url), error);
    if (status == TY_OK)
        status = ty_file_write(ty_arena_format(&arena, "%s/" TY_LISTING_FILE, dir), text, strlen(text), error);
    free(text);
    ty_arena_release(&arena);
    return status;
}

void ty_plan_release(ty_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        ty_child_release(&plan->children[i]);
    free(plan->children);
    ty_arena_release(&plan->arena);
}
