#include "tests/bench/gauges.h"

#include "base/memory.h"
#include "tests/bench/process.h"
#include "tools/admin/access.h"

#include <curl/curl.h>
#include <stdio.h>

#define REFUSALS "\ntyr_refusals_total{reason=\""

enum {
    ANSWER_S = 30,
};

/* Free it. */
static char *get_metrics(const ty_listed_process *process)
{
    char *text = NULL,
         *url = ty_heap_format("http://" TY_LISTING_HOST ":%u/metrics", ty_listing_port(process, "admin"));
    size_t size_bytes;
    FILE *file = open_memstream(&text, &size_bytes);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)ANSWER_S);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    CURLcode result = curl_easy_perform(curl);
    if (result != CURLE_OK)
        ty_bench_fail("cannot get %s: %s", url, curl_easy_strerror(result));
    curl_easy_cleanup(curl);
    fclose(file);
    free(url);
    return text;
}

static uint64_t read_series(const ty_listed_process *process, const char *series)
{
    char *text = get_metrics(process), *start = ty_heap_format("\n%s ", series), *line = strstr(text, start);
    if (!line)
        ty_bench_fail("%s does not report %s", process->name, series);
    uint64_t value = strtoull(line + strlen(start), NULL, 10);
    free(start);
    free(text);
    return value;
}

uint64_t ty_gauges_read(const ty_server *server, const char *kind, const char *series)
{
    return read_series(ty_listing_find(&server->listing, kind, 0), series);
}

void ty_gauges_note_refusals(const ty_server *server, ty_sample *sample)
{
    for (const char *const *kind = TY_WORDS("gateway", "world"); *kind; kind++) {
        char *text = get_metrics(ty_listing_find(&server->listing, *kind, 0));
        for (const char *at = text; (at = strstr(at, REFUSALS));) {
            at += strlen(REFUSALS);
            char name[sizeof sample->details->name];
            snprintf(name, sizeof name, "limit %.*s", (int)strcspn(at, "\""), at);
            double count = strtod(at + strcspn(at, " "), NULL);
            if (count > 0)
                ty_sample_note(sample, name, count);
        }
        free(text);
    }
}

static const struct {
    const char *name, *service;
    const char *command, *field; /* by thread, the sum of that field of the command's rows; or NULL and a series */
    bool accumulates;
} share_kinds[TY_SHARE_KINDS] = {
    {"connections of gateways", "gateway", NULL, "tyr_gateway_connections"},
    {"CPU of gateway threads", "gateway", "threads", "cpuMs", true},
    {"zones of worlds", "world", NULL, "tyr_world_zones"},
    {"requests of worlds", "world", NULL, "tyr_requests_total", true},
    {"roles of world threads", "world", "zones", "roles"},
    {"CPU of world threads", "world", "threads", "cpuMs", true},
};

/* The rows that the admin command of that name gives for one process. Release them. */
static json_t *ask(const ty_server *server, const char *process, const char *command)
{
    ty_error error = {0};
    json_t *request = json_object(), *rows = json_array(), *answer;
    ty_admin_access_call(&(ty_admin_access){server->dir}, command, process, request, &answer, &error);
    json_t *reply = json_object_get(json_array_get(json_object_get(answer, "answers"), 0), "reply");
    if (!reply)
        ty_bench_fail("%s does not answer the command %s. %s", process, command, error.message);
    json_array_extend(rows, json_object_get(reply, command));
    json_decref(answer);
    json_decref(request);
    return rows;
}

/* Both a thread's index and a 64-bit number come as text. */
static const char *field_of(const json_t *row, const char *field)
{
    const char *text = json_string_value(json_object_get(row, field));
    return text ? text : "0";
}

static void add_share(ty_shares *all, size_t kind, double share)
{
    TY_ASSERT(all->holders[kind] < TY_SHARE_HOLDERS);
    all->of[kind][all->holders[kind]++] = share;
}

static void add_threads(ty_shares *all, size_t kind, const ty_server *server, const char *process)
{
    json_t *threads = ask(server, process, "threads"), *rows = ask(server, process, share_kinds[kind].command);
    for (size_t thread = 0; thread < json_array_size(threads); thread++) {
        double share = 0;
        for (size_t row = 0; row < json_array_size(rows); row++)
            if (strtoul(field_of(json_array_get(rows, row), "thread"), NULL, 10) == thread)
                share += strtod(field_of(json_array_get(rows, row), share_kinds[kind].field), NULL);
        add_share(all, kind, share);
    }
    json_decref(threads);
    json_decref(rows);
}

ty_shares ty_gauges_read_shares(const ty_server *server)
{
    ty_shares all = {0};
    for (size_t kind = 0; kind < TY_SHARE_KINDS; kind++) {
        const ty_listed_process *process;
        for (size_t i = 0; (process = ty_listing_find(&server->listing, share_kinds[kind].service, i)); i++) {
            if (share_kinds[kind].command)
                add_threads(&all, kind, server, process->name);
            else
                add_share(&all, kind, (double)read_series(process, share_kinds[kind].field));
        }
    }
    return all;
}

double ty_gauges_note_shares(const ty_server *server, const ty_shares *before, ty_sample *sample)
{
    ty_shares now = ty_gauges_read_shares(server);
    double worst = 0;
    for (size_t kind = 0; kind < TY_SHARE_KINDS; kind++) {
        double largest = 0, sum = 0;
        for (size_t i = 0; i < now.holders[kind]; i++) {
            double share = now.of[kind][i] - (share_kinds[kind].accumulates ? before->of[kind][i] : 0);
            largest = TY_MAX(largest, share);
            sum += share;
        }
        if (sum <= 0)
            ty_bench_fail("the cluster reports no %s", share_kinds[kind].name);
        double ratio = largest * (double)now.holders[kind] / sum;
        ty_sample_note(sample, share_kinds[kind].name, ratio);
        worst = TY_MAX(worst, ratio);
    }
    return worst;
}
