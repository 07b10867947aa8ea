#include "tools/listing.h"

#include "base/memory.h"
#include "tools/certificate.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool copy_text(char *to, size_t size_bytes, const char *text)
{
    return (size_t)snprintf(to, size_bytes, "%s", text) < size_bytes;
}

static bool decode_process(ty_listed_process *process, json_t *entry)
{
    const char *name, *kind;
    json_t *ports, *number;
    if (json_unpack(entry, "{s:s, s:s, s:i, s:o}", "name", &name, "kind", &kind, "pid", &process->pid, "ports", &ports))
        return false;
    if (!copy_text(process->name, sizeof process->name, name) || !copy_text(process->kind, sizeof process->kind, kind))
        return false;
    if (process->pid <= 0 || !json_is_object(ports) || json_object_size(ports) > TY_LISTED_PORTS)
        return false;
    json_object_foreach(ports, name, number) {
        ty_listed_port *port = &process->ports[process->port_count++];
        json_int_t value = json_integer_value(number);
        if (value < 1 || value > UINT16_MAX || !copy_text(port->name, sizeof port->name, name))
            return false;
        port->number = (uint16_t)value;
    }
    return true;
}

static ty_status decode(ty_listing *listing, const json_t *root, const char *path, ty_error *error)
{
    const json_t *entries = json_object_get(root, "processes");
    if (json_array_size(entries) == 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s lists no processes", path);
    listing->count = json_array_size(entries);
    listing->processes = ty_heap_zeroed(listing->count, sizeof *listing->processes);
    for (size_t i = 0; i < listing->count; i++) {
        if (!decode_process(&listing->processes[i], json_array_get(entries, i))) {
            ty_listing_release(listing);
            return ty_fail(error, TY_INVALID_ARGUMENT, "%s: process %zu needs a valid name, kind, pid and ports", path,
                           i + 1);
        }
    }
    return TY_OK;
}

/* Unlike with flock(), a reader can look for this lock without taking it from a `tyr up` that is starting. */
void ty_listing_vouch(int dir_fd)
{
    fcntl(dir_fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

static bool is_abandoned(const char *dir)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_unlocked = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    close(fd);
    return is_unlocked;
}

static ty_status read_file(ty_listing *listing, const char *dir, const char *path, ty_error *error)
{
    if (is_abandoned(dir) || (access(path, F_OK) != 0 && errno == ENOENT))
        return ty_fail(error, TY_NOT_FOUND, "no cluster is running in %s; start one with: tyr up --dir %s", dir, dir);
    FILE *file = fopen(path, "re");
    if (!file)
        return ty_fail(error, TY_UNAVAILABLE, "cannot read %s: %s", path, strerror(errno));
    json_error_t problem;
    json_t *root = json_loadf(file, JSON_REJECT_DUPLICATES, &problem);
    fclose(file);
    if (!root)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s:%d: %s", path, problem.line, problem.text);
    ty_status status = decode(listing, root, path, error);
    json_decref(root);
    return status;
}

static char *read_store(const char *dir)
{
    char *path = ty_heap_format("%s/" TY_LISTING_STORE_FILE, dir), *url = NULL;
    FILE *file = fopen(path, "re");
    if (file && fscanf(file, "%m[^\n]", &url) != 1)
        url = NULL;
    if (file)
        fclose(file);
    free(path);
    return url;
}

ty_status ty_listing_read(ty_listing *listing, const char *dir, ty_error *error)
{
    *listing = (ty_listing){0};
    char *path = ty_heap_format("%s/" TY_LISTING_FILE, dir);
    ty_status status = read_file(listing, dir, path, error);
    if (status == TY_OK)
        listing->store = read_store(dir);
    free(path);
    return status;
}

void ty_listing_release(ty_listing *listing)
{
    free(listing->processes);
    free(listing->store);
    *listing = (ty_listing){0};
}

static json_t *encode_process(const ty_listed_process *process)
{
    json_t *ports = json_object();
    for (size_t i = 0; i < process->port_count; i++)
        json_object_set_new(ports, process->ports[i].name, json_integer(process->ports[i].number));
    return json_pack("{s:s, s:s, s:i, s:o}", "name", process->name, "kind", process->kind, "pid", process->pid, "ports",
                     ports);
}

char *ty_listing_encode(const ty_listing *listing)
{
    json_t *entries = json_array();
    for (size_t i = 0; i < listing->count; i++)
        json_array_append_new(entries, encode_process(&listing->processes[i]));
    json_t *root = json_pack("{s:o}", "processes", entries);
    char *json = json_dumps(root, JSON_INDENT(2)), *text = ty_heap_format("%s\n", json);
    free(json);
    json_decref(root);
    return text;
}

const ty_listed_process *ty_listing_find(const ty_listing *listing, const char *kind, size_t index)
{
    for (size_t i = 0; i < listing->count; i++) {
        if (strcmp(listing->processes[i].kind, kind) == 0 && index-- == 0)
            return &listing->processes[i];
    }
    return NULL;
}

char *ty_listing_address(const ty_listed_process *gateway, const char *transport)
{
    static const struct {
        const char *transport, *prefix, *port;
    } known[] = {
        {"tcp", "", "tcp"},       {"tls", "tls://", "tls"}, {"ws", "ws://", "web"},
        {"wss", "wss://", "web"}, {"udp", "udp://", "tls"}, /* where its ticket comes from */
    };
    for (size_t i = 0; i < TY_COUNT(known); i++) {
        uint16_t port = ty_listing_port(gateway, known[i].port);
        if (port && strcmp(known[i].transport, transport) == 0)
            return ty_heap_format("%s" TY_LISTING_HOST ":%u", known[i].prefix, port);
    }
    return NULL;
}

const char *ty_listing_transport(void)
{
    const char *chosen = getenv("TYR_TRANSPORT");
    return chosen && *chosen ? chosen : "tcp";
}

char *ty_listing_ca_file(const char *dir)
{
    char *path = ty_heap_format("%s/" TY_DEVELOPMENT_CERTIFICATE, dir);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

uint16_t ty_listing_port(const ty_listed_process *process, const char *name)
{
    for (size_t i = 0; i < process->port_count; i++) {
        if (strcmp(process->ports[i].name, name) == 0)
            return process->ports[i].number;
    }
    return 0;
}
