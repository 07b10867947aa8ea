/* A gateway has no modules. While the log is on, it asks the backends for the types of their messages. */
#include "gateway-svc/packets.h"

#include "base/log.h"
#include "base/memory.h"
#include "wire/schema.h"

#include <inttypes.h>

enum {
    USUAL_S = 600,
    RETRY_MS = 1000,
    DECODED_BYTES = 64 << 10,
    SHOWN_BYTES = 2400,
    SHOWN_START_BYTES = 1000,
};

atomic_bool packets_on;

static struct {
    _Atomic uint64_t user; /* 0: all */
    pthread_mutex_t lock;  /* over `schema` */
    ty_schema *schema;

    /* The main thread's. */
    gateway *gateway;
    json_t *description;
    ty_alarm end, learn;
    bool learning, learn_again;
} packets = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Lines. */

static bool is_wanted(const client *whose)
{
    uint64_t user = atomic_load_explicit(&packets.user, memory_order_relaxed);
    return !user || user == whose->session.user;
}

static json_t *begin_details(const client *whose, bool is_sent, size_t size_bytes)
{
    return json_pack("{s:s, s:o, s:I}", "direction", is_sent ? "out" : "in", "connection",
                     json_sprintf("%" PRIx64, whose->channel), "bytes", (json_int_t)size_bytes);
}

/* `body` is JSON already, and going through jansson again would change its real numbers. */
static void write_take(const client *whose, ty_log_record record, json_t *details, const ty_buf *body)
{
    char *head = json_dumps(details, JSON_COMPACT);
    ty_buf text = {0};
    ty_buf_printf(&text, "%s", head);
    if (body && ty_buf_size(body)) {
        ty_buf_truncate(&text, ty_buf_size(&text) - 1);
        ty_buf_printf(&text, ",\"body\":%.*s}", (int)ty_buf_size(body), (const char *)ty_buf_bytes(body));
    }
    record.level = TY_LOG_INFO;
    record.subject.user = whose->session.user;
    record.subject.role = whose->session.role;
    record.details = (const char *)ty_buf_bytes(&text);
    ty_log_write(&record);
    ty_buf_release(&text);
    free(head);
    json_decref(details);
}

static json_t *name_flags(unsigned flags)
{
    static const char *const names[] = {"ZERO",     "LZ4",   "TLS",     "SEALED", "CHECKSUM",
                                        "NUMBERED", "ERROR", "COUNTED", "MORE",   "JSON"};
    json_t *list = json_array();
    for (unsigned bit = 0; bit < TY_COUNT(names); bit++)
        if (flags >> bit & 1)
            json_array_append_new(list, json_string(names[bit]));
    return list;
}

static void show_body(const client *whose, const ty_message *message, bool is_sent, json_t *details, ty_buf *body)
{
    const char *name = whose->shard->routes.by_opcode[message->opcode].name, *problem = "it is larger than 64 KiB";
    if (message->size_bytes <= DECODED_BYTES) {
        pthread_mutex_lock(&packets.lock);
        problem = ty_schema_show(packets.schema, name, message, !is_sent, whose->shard->limits->nesting, body);
        pthread_mutex_unlock(&packets.lock);
    }
    if (problem)
        json_object_set_new(details, "noBody", json_string(problem));
    if (ty_buf_size(body) <= SHOWN_BYTES)
        return;
    size_t size = SHOWN_START_BYTES;
    while ((ty_buf_bytes(body)[size] & 0xC0) == 0x80)
        size--;
    json_object_set_new(details, "bodyStart", json_stringn((const char *)ty_buf_bytes(body), size));
    ty_buf_truncate(body, 0);
}

static void log_message(const client *whose, const ty_message *message, bool is_sent, ty_frame_shape shape,
                        const char *mark)
{
    json_t *details = begin_details(whose, is_sent, message->size_bytes);
    json_object_set_new(details, "compressedBytes", json_integer((json_int_t)shape.body_bytes));
    json_object_set_new(details, "flags",
                        name_flags((shape.flags & ~(unsigned)TY_FLAG_ENCRYPTION) | whose->encryption));
    if (mark)
        json_object_set_new(details, mark, json_true());
    ty_buf body = {0};
    show_body(whose, message, is_sent, details, &body);
    ty_log_subject subject = {.opcode = message->opcode,
                              .number = message->number,
                              .message = whose->shard->routes.by_opcode[message->opcode].name};
    write_take(whose, (ty_log_record){.subject = subject, .text = "packet"}, details, &body);
    ty_buf_release(&body);
}

void packets_log_received(const client *from, const ty_message *message, const uint8_t *frame)
{
    if (is_wanted(from))
        log_message(from, message, false, ty_frame_shape_read(&from->reader, message, frame), NULL);
}

void packets_log_sent(const client *to, const ty_message *message, const char *mark)
{
    if (is_wanted(to))
        log_message(to, message, true, ty_frame_shape_written(message, to->compressions), mark);
}

void packets_log_datagram_take(const client *whose, bool is_sent, size_t size_bytes, json_t *marks)
{
    if (is_wanted(whose)) {
        json_t *details = begin_details(whose, is_sent, size_bytes);
        json_object_update(details, marks);
        write_take(whose, (ty_log_record){.text = "datagram"}, details, NULL);
    }
    json_decref(marks);
}

/* Types. What was learned stays, so the body of a message is known while its service restarts. */

static void take_types(json_t *answer, const ty_error *error)
{
    bool is_whole = !error || error->status == TY_UNIMPLEMENTED;
    json_t *answers = json_object_get(answer, "answers");
    for (size_t i = 0; i < json_array_size(answers); i++) {
        json_t *types = json_object_get(json_array_get(answers, i), "reply");
        is_whole &= types && json_object_update_recursive(packets.description, types) == 0;
    }
    ty_schema *schema = ty_schema_create(packets.description);
    pthread_mutex_lock(&packets.lock);
    ty_schema *old = packets.schema;
    packets.schema = schema;
    pthread_mutex_unlock(&packets.lock);
    ty_schema_destroy(old);
    if (!is_whole && !ty_alarm_is_set(&packets.learn))
        ty_alarm_set(&packets.learn, RETRY_MS);
}

static void ask_for_types(void (*done)(json_t *answer, const ty_error *error, void *data), void *data)
{
    const ty_service *service = &packets.gateway->service;
    /* Half the time, so that a frozen backend does not make the command itself late. */
    ty_admin_ask(service->api.admin, &(ty_admin_question){.command = "schema",
                                                          .caller = service->self.name,
                                                          .timeout_ms = service->values->admin->request_ms / 2,
                                                          .done = done,
                                                          .data = data});
}

static void on_learned(json_t *answer, const ty_error *error, void *data)
{
    (void)data;
    packets.learning = false;
    take_types(answer, error);
    if (packets.learn_again)
        packets_learn_types();
}

void packets_learn_types(void)
{
    packets.learn_again = packets.learning;
    if (!packets_are_logged() || packets.learning)
        return;
    packets.learning = true;
    ask_for_types(on_learned, NULL);
}

static void learn_later(ty_alarm *alarm)
{
    (void)alarm;
    packets_learn_types();
}

/* The switch. */

static void turn_off(ty_alarm *end)
{
    ty_alarm_cancel(end);
    if (atomic_exchange(&packets_on, false))
        TY_INFO("the packet log is off");
}

static void turn_on(json_t *answer, const ty_error *error, void *data)
{
    ty_admin_call *call = data;
    Admin__PacketLog *now = call->reply;
    *now = *(const Admin__PacketLog *)call->request;
    now->seconds = now->seconds ? now->seconds : USUAL_S;
    take_types(answer, error);
    atomic_store(&packets.user, now->user);
    atomic_store(&packets_on, true);
    ty_alarm_set(&packets.end, now->seconds * 1000ULL);
    ty_admin_finish(call, TY_OK);
}

static ty_status switch_log(ty_admin_call *call, const void *request, void *reply)
{
    (void)reply;
    const Admin__PacketLog *wanted = request;
    if (wanted->all && wanted->user)
        return ty_fail(&call->error, TY_INVALID_ARGUMENT, "give either all or user");
    if (wanted->all || wanted->user) {
        ask_for_types(turn_on, call);
        return TY_PENDING;
    }
    turn_off(&packets.end);
    return TY_OK;
}

TY_ADMIN_COMMAND(switch_log, .name = "packet-log",
                 .summary = "log the messages of one user or of all; with neither, stop", .scope = TY_ADMIN_EACH,
                 .changes = true, .request = &admin__packet_log__descriptor, .reply = &admin__packet_log__descriptor);

void packets_init(gateway *own)
{
    packets.gateway = own;
    packets.description = json_object();
    routes_describe_own(packets.description);
    ty_alarm_init(&packets.end, own->service.loops[0], turn_off);
    ty_alarm_init(&packets.learn, own->service.loops[0], learn_later);
}
