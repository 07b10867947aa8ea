#include "admin/commands.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "base/slots.h"
#include "wire/body.h"
#include "wire/json.h"
#include "wire/text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_OPEN = 64, /* questions, and again runs */
    NESTING = 16,
    REPLY_BYTES = 4 << 20,
};

TY_REFUSALS(crowded, "admin_busy");
TY_REFUSALS(late, "admin_request_ms");

struct ty_admin {
    ty_admin_desc desc;
    ty_redis *redis, *letters;
    bool listening;
    ty_arena memory;
    const Link__Member **members; /* by name, this process among them */
    size_t member_count;
    ty_slots questions;
    unsigned runs;
};

static ty_admin_command *commands; /* by name */

void ty_admin_register(ty_admin_command *command)
{
    command->request = command->request ? command->request : &admin__empty__descriptor;
    command->reply = command->reply ? command->reply : &admin__empty__descriptor;
    ty_admin_command **at = &commands;
    while (*at && strcmp((*at)->name, command->name) < 0)
        at = &(*at)->next;
    TY_ASSERT(!*at || strcmp((*at)->name, command->name) != 0);
    command->next = *at;
    *at = command;
}

json_t *ty_admin_error_json(const ty_error *error)
{
    ty_error mended = *error;
    ty_text_mend(mended.message);
    return json_pack("{s:s, s:s}", "code", ty_status_name(error->status), "message", mended.message);
}

/* Letters. One to this process itself does not need Redis. */

static void receive(ty_admin *admin, const void *bytes, size_t size_bytes);

typedef struct own_letter {
    ty_mail mail;
    ty_admin *admin;
    ty_buf packed;
} own_letter;

static void deliver_own(ty_mail *mail)
{
    own_letter *own = TY_OWNER(mail, own_letter, mail);
    receive(own->admin, ty_buf_bytes(&own->packed), ty_buf_size(&own->packed));
    ty_buf_release(&own->packed);
    free(own);
}

static void send_letter(ty_admin *admin, uint64_t to, Admin__Letter *letter)
{
    ty_buf packed = {0};
    letter->from = admin->desc.self->id;
    ty_body_pack(&packed, &letter->base);
    if (to == letter->from) {
        own_letter own = {.mail.deliver = deliver_own, .admin = admin, .packed = packed};
        ty_loop_post(admin->desc.loops[0], ty_heap_copy(&own, sizeof own));
        return;
    }
    ty_args args = {0};
    ty_args_number(&args, to);
    ty_args_bytes(&args, ty_buf_bytes(&packed), ty_buf_size(&packed));
    ty_redis_run_take(admin->redis,
                      "#!lua flags=allow-oom\nreturn redis.call('PUBLISH', KEYS[1] .. 'admin:' .. ARGV[1], ARGV[2])",
                      &args, NULL, NULL);
    ty_buf_release(&packed);
}

/* Running a command here. */

typedef struct run {
    ty_admin_call call;
    const ty_admin_command *command;
    uint64_t asker, ticket;
    ty_status status;
    ty_mail mail;
} run;

static ty_status encode_reply(ty_admin_call *call, ty_buf *json)
{
    if (call->json) {
        size_t size = json_dumpb(call->json, NULL, 0, JSON_COMPACT);
        json_dumpb(call->json, (char *)ty_buf_extend(json, size), size, JSON_COMPACT);
    } else {
        TY_TRY(ty_json_write(json, call->reply, &call->error));
    }
    if (ty_buf_size(json) > REPLY_BYTES)
        return ty_fail(&call->error, TY_RESOURCE_EXHAUSTED, "the reply is larger than 4 MiB");
    return TY_OK;
}

static void answer(ty_mail *mail)
{
    run *ended = TY_OWNER(mail, run, mail);
    ty_admin_call *call = &ended->call;
    ty_buf json = {0};
    Admin__Letter letter = ADMIN__LETTER__INIT;
    letter.ticket = ended->ticket;
    letter.status = ended->status == TY_OK ? encode_reply(call, &json) : ended->status;
    if (letter.status == TY_OK)
        letter.json = (ProtobufCBinaryData){ty_buf_size(&json), ty_buf_bytes(&json)};
    else
        letter.message = call->error.message;
    send_letter(call->admin, ended->asker, &letter);
    call->admin->runs--;
    ty_buf_release(&json);
    json_decref(call->json);
    ty_arena_release(&call->arena);
    free(ended);
}

static void step(ty_mail *mail)
{
    run *going = TY_OWNER(mail, run, mail);
    ty_status status = going->command->run(&going->call, going->call.request, going->call.reply);
    if (status != TY_PENDING)
        ty_admin_finish(&going->call, status);
}

void ty_admin_finish(ty_admin_call *call, ty_status status)
{
    run *going = TY_OWNER(call, run, call);
    const ty_admin_desc *desc = &call->admin->desc;
    bool goes_on = status == TY_OK && going->command->each_thread && call->loop->index + 1 < desc->self->threads;
    going->status = status;
    going->mail.deliver = goes_on ? step : answer;
    call->loop = desc->loops[goes_on ? call->loop->index + 1 : 0];
    ty_loop_post(call->loop, &going->mail);
}

static ty_status prepare(run *begun, const Admin__Letter *letter)
{
    ty_admin_call *call = &begun->call;
    for (begun->command = commands; begun->command && strcmp(begun->command->name, letter->command) != 0;)
        begun->command = begun->command->next;
    if (!begun->command)
        return ty_fail(&call->error, TY_UNIMPLEMENTED, "it has no command %s", letter->command);
    if (call->admin->runs > MOST_OPEN) {
        ty_metric_add(&crowded, 1);
        return ty_fail(&call->error, TY_RESOURCE_EXHAUSTED, "%d admin commands are running", MOST_OPEN);
    }
    call->caller = ty_arena_format(&call->arena, "%s", letter->caller);
    call->reply = ty_body_create(begun->command->reply, &call->arena);
    call->request = ty_json_read(&(ty_binder){.arena = &call->arena, .typed_by_hand = true}, begun->command->request,
                                 letter->json.len ? (const char *)letter->json.data : "{}",
                                 letter->json.len ? letter->json.len : 2, NESTING, &call->error);
    return call->request ? TY_OK : call->error.status;
}

static void begin_run(ty_admin *admin, const Admin__Letter *letter)
{
    run *begun = TY_NEW(run);
    begun->call = (ty_admin_call){.admin = admin, .service = admin->desc.service, .loop = admin->desc.loops[0]};
    begun->asker = letter->from;
    begun->ticket = letter->ticket;
    admin->runs++;
    begun->status = prepare(begun, letter);
    (begun->status == TY_OK ? step : answer)(&begun->mail);
}

/* Asking. */

typedef struct asked {
    uint64_t member;
    const char *name;
    json_t *reply;
    ty_error error; /* TY_PENDING until it has answered */
} asked;

typedef struct question {
    ty_admin *admin;
    void (*done)(json_t *answer, const ty_error *error, void *data);
    void *data;
    uint64_t ticket;
    bool of_each;
    ty_error refusal;
    asked *processes;
    size_t count, waiting;
    ty_alarm deadline;
    ty_arena arena;
} question;

static void conclude(ty_alarm *deadline)
{
    question *over = TY_OWNER(deadline, question, deadline);
    json_t *answers = json_array();
    const asked *good = NULL;
    for (asked *each = over->processes; each < over->processes + over->count; each++) {
        if (each->error.status == TY_PENDING) {
            ty_metric_add(&late, 1);
            ty_fail(&each->error, TY_OUTCOME_UNKNOWN, "%s did not answer within admin.request_ms", each->name);
        }
        good = each->reply ? each : good;
        json_array_append_new(answers, json_pack("{s:s, s:o}", "process", each->name, each->reply ? "reply" : "error",
                                                 each->reply ? each->reply : ty_admin_error_json(&each->error)));
    }
    json_t *all = json_pack("{s:o}", "answers", answers);
    ty_slots_remove(&over->admin->questions, over->ticket);
    if (good)
        over->done(over->of_each ? all : good->reply, NULL, over->data);
    else
        over->done(NULL, over->count ? &over->processes[0].error : &over->refusal, over->data);
    json_decref(all);
    ty_arena_release(&over->arena);
    free(over);
}

static void take_answer(ty_admin *admin, const Admin__Letter *letter)
{
    question *open = ty_slots_find(&admin->questions, letter->ticket);
    for (size_t i = 0; open && i < open->count; i++) {
        asked *each = &open->processes[i];
        if (each->member != letter->from || each->error.status != TY_PENDING)
            continue;
        ty_fail(&each->error, letter->status > 0 ? letter->status : TY_INTERNAL, "%s", letter->message);
        each->reply = letter->status ? NULL : json_loadb((const char *)letter->json.data, letter->json.len, 0, NULL);
        if (!--open->waiting)
            ty_alarm_set(&open->deadline, 0);
    }
}

static void receive(ty_admin *admin, const void *bytes, size_t size_bytes)
{
    ty_arena arena = {0};
    const Admin__Letter *letter = ty_body_unpack(&admin__letter__descriptor, bytes, size_bytes, &arena);
    if (letter)
        (*letter->command ? begin_run : take_answer)(admin, letter);
    ty_arena_release(&arena);
}

static const Admin__Command *command_of(const Link__Member *member, const char *name)
{
    for (size_t i = 0; i < member->n_commands; i++)
        if (strcmp(member->commands[i]->name, name) == 0)
            return member->commands[i];
    return NULL;
}

const Admin__Command *ty_admin_find(const ty_admin *admin, const char *name)
{
    const Admin__Command *found = command_of(admin->desc.self, name);
    for (size_t i = 0; !found && i < admin->member_count; i++)
        found = command_of(admin->members[i], name);
    return found;
}

const Link__Member *ty_admin_member(const ty_admin *admin, const char *name)
{
    for (size_t i = 0; i < admin->member_count; i++)
        if (strcmp(admin->members[i]->name, name) == 0)
            return admin->members[i];
    return NULL;
}

/* Of those that could answer for the cluster, this process is the best, and then one that is serving. */
static int fitness(const ty_admin *admin, const Link__Member *member)
{
    return member == admin->desc.self ? 2 : member->state == LINK__MEMBER__STATE__SERVING;
}

static ty_status choose(question *open, const ty_admin_question *given)
{
    const ty_admin *admin = open->admin;
    const Admin__Command *command = ty_admin_find(admin, given->command);
    if (!command)
        return ty_fail(&open->refusal, TY_UNIMPLEMENTED, "no process has the command %s", given->command);
    if (command->scope == TY_ADMIN_NAMED && !given->process)
        return ty_fail(&open->refusal, TY_INVALID_ARGUMENT, "%s needs the name of a process", command->name);
    if (admin->questions.count > MOST_OPEN) {
        ty_metric_add(&crowded, 1);
        return ty_fail(&open->refusal, TY_RESOURCE_EXHAUSTED, "%d admin requests are open", MOST_OPEN);
    }
    open->of_each = command->scope == TY_ADMIN_EACH;
    int best = -1;
    for (size_t i = 0; i < admin->member_count; i++) {
        const Link__Member *member = admin->members[i];
        if (!command_of(member, command->name) || (given->process && strcmp(given->process, member->name) != 0) ||
            (!open->of_each && fitness(admin, member) <= best))
            continue;
        best = fitness(admin, member);
        open->count = open->of_each ? open->count + 1 : 1;
        open->processes[open->count - 1] = (asked){member->id, ty_arena_format(&open->arena, "%s", member->name)};
    }
    if (!open->count)
        return ty_fail(&open->refusal, TY_NOT_FOUND, "no process named %s has the command %s", given->process,
                       command->name);
    return TY_OK;
}

void ty_admin_ask(ty_admin *admin, const ty_admin_question *given)
{
    question *open = TY_NEW(question);
    *open = (question){.admin = admin, .done = given->done, .data = given->data};
    open->processes = ty_arena_zeroed(&open->arena, admin->member_count, sizeof *open->processes);
    Admin__Letter letter = ADMIN__LETTER__INIT;
    letter.ticket = open->ticket = ty_slots_add(&admin->questions, open);
    letter.command = (char *)given->command;
    letter.caller = (char *)given->caller;
    letter.json = (ProtobufCBinaryData){given->json_bytes, (uint8_t *)given->json};
    choose(open, given);
    for (asked *each = open->processes; each < open->processes + open->count; each++) {
        if (each->member != admin->desc.self->id && !ty_admin_is_listening(admin)) {
            ty_fail(&each->error, TY_UNAVAILABLE, "Redis is away, so ask %s on its own admin port", each->name);
            continue;
        }
        each->error.status = TY_PENDING;
        open->waiting++;
        send_letter(admin, each->member, &letter);
    }
    ty_alarm_init(&open->deadline, admin->desc.loops[0], conclude);
    ty_alarm_set(&open->deadline, !open->waiting ? 0 : given->timeout_ms ? given->timeout_ms : admin->desc.request_ms);
}

/* Who has which command. */

static int compare_members(const void *a, const void *b)
{
    return strverscmp((*(const Link__Member *const *)a)->name, (*(const Link__Member *const *)b)->name);
}

void ty_admin_learn_members(ty_admin *admin, Link__Member *const *members, size_t count)
{
    ty_arena_release(&admin->memory);
    admin->members = ty_arena_zeroed(&admin->memory, count + 1, sizeof(Link__Member *));
    admin->members[0] = admin->desc.self;
    admin->member_count = 1;
    for (size_t i = 0; i < count; i++) {
        if (members[i]->id == admin->desc.self->id)
            continue;
        Link__Member brief = *members[i];
        ty_buf packed = {0};
        brief.n_opcodes = 0;
        ty_body_pack(&packed, &brief.base);
        admin->members[admin->member_count++] =
            ty_body_unpack(&link__member__descriptor, ty_buf_bytes(&packed), ty_buf_size(&packed), &admin->memory);
        ty_buf_release(&packed);
    }
    qsort(admin->members, admin->member_count, sizeof(Link__Member *), compare_members);
}

static ty_status list_commands(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    const ty_admin *admin = call->admin;
    json_t *list = json_array(), *seen = json_object();
    for (size_t i = 0; i < admin->member_count; i++) {
        for (size_t k = 0; k < admin->members[i]->n_commands; k++) {
            const Admin__Command *command = admin->members[i]->commands[k];
            ty_buf text = {0};
            if (!json_object_get(seen, command->name) && ty_json_write(&text, &command->base, &call->error) == TY_OK)
                json_array_append_new(list, json_loadb((char *)ty_buf_bytes(&text), ty_buf_size(&text), 0, NULL));
            json_object_set_new(seen, command->name, json_true());
            ty_buf_release(&text);
        }
    }
    json_decref(seen);
    call->json = json_pack("{s:o}", "commands", list);
    return TY_OK;
}

TY_ADMIN_COMMAND(list_commands, .name = "commands", .summary = "list the commands of this cluster");

static void announce(Link__Member *self)
{
    for (const ty_admin_command *command = commands; command; command = command->next) {
        Admin__Command shown = ADMIN__COMMAND__INIT;
        shown.name = (char *)command->name;
        shown.summary = (char *)command->summary;
        shown.scope = command->scope;
        shown.changes = command->changes;
        shown.fields = ty_heap_zeroed(command->request->n_fields + 1, sizeof(char *));
        for (; shown.n_fields < command->request->n_fields; shown.n_fields++)
            shown.fields[shown.n_fields] = (char *)command->request->fields[shown.n_fields].name;
        self->commands = ty_heap_resize(self->commands, self->n_commands + 1, sizeof(Admin__Command *));
        self->commands[self->n_commands++] = ty_heap_copy(&shown, sizeof shown);
    }
}

/* Listening. */

static void on_heard(const char *channel, const char *message, size_t size_bytes, void *data)
{
    (void)channel;
    ty_admin *admin = data;
    admin->listening = true;
    if (message)
        receive(admin, message, size_bytes);
}

static void subscribe(void *data)
{
    ty_admin *admin = data;
    char channel[32];
    snprintf(channel, sizeof channel, "admin:%" PRIu64, admin->desc.self->id);
    admin->listening = false;
    ty_redis_subscribe(admin->letters, channel, on_heard);
}

bool ty_admin_is_listening(const ty_admin *admin)
{
    return admin->listening && ty_redis_is_ready(admin->letters) && ty_redis_is_ready(admin->redis);
}

void ty_admin_reconnect(ty_admin *admin)
{
    ty_redis_reconnect(admin->letters);
}

ty_admin *ty_admin_create(const ty_admin_desc *desc)
{
    ty_admin *admin = TY_NEW(ty_admin);
    admin->desc = *desc;
    admin->redis = desc->connect(desc->service, desc->loops[0], NULL, NULL);
    admin->letters = desc->connect(desc->service, desc->loops[0], subscribe, admin);
    announce(desc->self);
    ty_admin_learn_members(admin, NULL, 0);
    return admin;
}

ty_redis *ty_admin_redis(const ty_admin *admin)
{
    return admin->redis;
}
