#include "admin/audit.h"

#include "base/log_format.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "wire/body.h"
#include "wire/json.h"
#include "wire/secrets.h"
#include "wire/text.h"

enum {
    MOST_UNSTORED = 256,
    RETRY_MS = 250,
    REQUEST_BYTES = 1024,
    NAME_BYTES = 64,
    START_BYTES = 64,
    USUAL_COUNT = 50,
    MOST_COUNT = 2000,
};

TY_REFUSALS(unstored_entries, "audit_queue");

static const char script[] =
#include "common/admin/audit.lua.h"
    ;

struct ty_audit_entry {
    Admin__Trail__Entry fields;
    ty_buf begun, ended;
    ty_alarm retry;
    ty_arena arena;
    LIST_ENTRY(ty_audit_entry) in_unstored;
};

static struct {
    ty_admin *admin;
    ty_loop *loop;
    const char *via;
    uint32_t most_entries, unstored_count, last_serial;
    LIST_HEAD(, ty_audit_entry) unstored; /* so that those left at the end are no leak */
} trail;

void ty_audit_start(ty_admin *admin, ty_loop *loop, const char *process_name, uint32_t most_entries)
{
    trail.admin = admin;
    trail.loop = loop;
    trail.via = process_name;
    trail.most_entries = most_entries;
}

static char *keep(ty_audit_entry *entry, const char *text, int most_bytes)
{
    char *copy = ty_arena_format(&entry->arena, "%.*s", most_bytes, text ? text : "");
    ty_text_mend(copy);
    return copy;
}

static void mask(json_t *value)
{
    const char *key;
    json_t *item;
    for (size_t i = 0; i < json_array_size(value); i++)
        mask(json_array_get(value, i));
    json_object_foreach(value, key, item) {
        if (ty_secrets_include(key))
            json_object_set_new(value, key, json_string(TY_MASK));
        else
            mask(item);
    }
}

/* So that one long text does not push the other fields out of the entry. */
static void shorten(ty_audit_entry *entry, json_t *request)
{
    const char *key;
    json_t *item;
    json_object_foreach(request, key, item) {
        if (json_string_length(item) > START_BYTES)
            json_string_set(item,
                            ty_arena_format(&entry->arena, "%s...", keep(entry, json_string_value(item), START_BYTES)));
    }
}

static char *masked_request(ty_audit_entry *entry, const ty_admin_question *question)
{
    if (!question->json_bytes)
        return "{}";
    json_t *request = json_loadb(question->json, question->json_bytes, 0, NULL);
    mask(request);
    if (json_dumpb(request, NULL, 0, JSON_COMPACT) > REQUEST_BYTES)
        shorten(entry, request);
    char *text = json_is_object(request) ? json_dumps(request, JSON_COMPACT) : NULL;
    char *kept = keep(entry, text ? text : "(not a JSON object)", REQUEST_BYTES);
    free(text);
    json_decref(request);
    return kept;
}

static void note(ty_audit_entry *entry, const char *outcome, ty_buf *packed)
{
    entry->fields.outcome = keep(entry, outcome, NAME_BYTES);
    ty_body_pack(packed, &entry->fields.base);
    ty_buf json = {0};
    TY_ASSERT(ty_json_write(&json, &entry->fields.base, &(ty_error){0}) == TY_OK);
    ty_buf_append(&json, "", 1);
    ty_log_write(&(ty_log_record){.level = TY_LOG_INFO, .text = "audit", .details = (char *)ty_buf_bytes(&json)});
    ty_buf_release(&json);
}

static void store(ty_audit_entry *entry, const ty_buf *packed, ty_redis_fn done)
{
    ty_args args = {0};
    ty_args_text(&args, "record");
    ty_args_bytes(&args, ty_buf_bytes(&entry->begun), ty_buf_size(&entry->begun));
    ty_args_bytes(&args, ty_buf_bytes(packed), ty_buf_size(packed));
    ty_args_number(&args, trail.most_entries);
    ty_redis_run_take(ty_admin_redis(trail.admin), script, &args, done, entry);
}

ty_audit_entry *ty_audit_begin(const ty_admin_question *question, const char *address)
{
    ty_audit_entry *entry = TY_NEW(ty_audit_entry);
    admin__trail__entry__init(&entry->fields);
    entry->fields.time = keep(entry, ty_time_format(ty_clock_wall_ms()).text, NAME_BYTES);
    entry->fields.caller = keep(entry, question->caller, NAME_BYTES);
    entry->fields.address = keep(entry, address, NAME_BYTES);
    entry->fields.via = (char *)trail.via;
    entry->fields.serial = ++trail.last_serial;
    entry->fields.command = keep(entry, question->command, NAME_BYTES);
    entry->fields.process = keep(entry, question->process, NAME_BYTES);
    entry->fields.request = masked_request(entry, question);
    note(entry, "STARTED", &entry->begun);
    store(entry, &entry->begun, NULL);
    return entry;
}

static void on_stored(const redisReply *reply, const ty_error *error, void *data)
{
    (void)reply;
    ty_audit_entry *entry = data;
    if (error && trail.unstored_count <= MOST_UNSTORED) {
        ty_alarm_set(&entry->retry, RETRY_MS);
        return;
    }
    ty_metric_add(&unstored_entries, error != NULL);
    trail.unstored_count--;
    LIST_REMOVE(entry, in_unstored);
    ty_buf_release(&entry->begun);
    ty_buf_release(&entry->ended);
    ty_arena_release(&entry->arena);
    free(entry);
}

static void store_end(ty_alarm *retry)
{
    ty_audit_entry *entry = TY_OWNER(retry, ty_audit_entry, retry);
    store(entry, &entry->ended, on_stored);
}

void ty_audit_end_take(ty_audit_entry *entry, const char *outcome)
{
    note(entry, outcome, &entry->ended);
    trail.unstored_count++;
    LIST_INSERT_HEAD(&trail.unstored, entry, in_unstored);
    ty_alarm_init(&entry->retry, trail.loop, store_end);
    store_end(&entry->retry);
}

bool ty_audit_is_idle(void)
{
    return !trail.unstored_count || !ty_redis_is_ready(ty_admin_redis(trail.admin));
}

/* Reading it back. */

static void on_read(const redisReply *reply, const ty_error *error, void *data)
{
    ty_admin_call *call = data;
    Admin__Trail *read = call->reply;
    if (!reply) {
        ty_admin_finish(call, ty_fail(&call->error, TY_UNAVAILABLE, "cannot read the trail: %s", error->message));
        return;
    }
    read->entries = ty_arena_zeroed(&call->arena, reply->elements, sizeof(Admin__Trail__Entry *));
    for (size_t i = reply->elements; i-- > 0;) {
        const redisReply *record = reply->element[i];
        read->entries[read->n_entries] =
            ty_body_unpack(&admin__trail__entry__descriptor, (const uint8_t *)record->str, record->len, &call->arena);
        read->n_entries += read->entries[read->n_entries] != NULL;
    }
    ty_admin_finish(call, TY_OK);
}

static ty_status read_trail(ty_admin_call *call, const void *request, void *reply)
{
    (void)reply;
    uint32_t count = ((const Admin__Audit *)request)->count;
    if (count > MOST_COUNT)
        return ty_fail(&call->error, TY_INVALID_ARGUMENT, "count may be %d at most", MOST_COUNT);
    ty_args args = {0};
    ty_args_text(&args, "read");
    ty_args_number(&args, ((const Admin__Audit *)request)->skip);
    ty_args_number(&args, count ? count : USUAL_COUNT);
    ty_redis_run_take(ty_admin_redis(call->admin), script, &args, on_read, call);
    return TY_PENDING;
}

TY_ADMIN_COMMAND(read_trail, .name = "audit", .summary = "show who changed what", .request = &admin__audit__descriptor,
                 .reply = &admin__trail__descriptor);
