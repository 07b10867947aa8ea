/* Asking the processes that have a command, and gathering their answers. */
#include "admin/letters.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "wire/body.h"
#include "wire/json.h"
#include "wire/text.h"

TY_REFUSALS(late, "admin_request_ms");

json_t *ty_admin_error_json(const ty_error *error)
{
    ty_error mended = *error;
    ty_text_mend(mended.message);
    return json_pack("{s:s, s:s}", "code", ty_status_name(error->status), "message", mended.message);
}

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
    const ty_error *failure = over->count ? &over->processes[0].error : &over->refusal;
    for (asked *each = over->processes; each < over->processes + over->count; each++) {
        if (each->error.status == TY_PENDING) {
            ty_metric_add(&late, 1);
            ty_fail(&each->error, TY_OUTCOME_UNKNOWN, "%s did not answer within admin.request_ms", each->name);
        }
        good = each->reply ? each : good;
        if (each->error.status == TY_OUTCOME_UNKNOWN) /* a refusal by another would say that nothing happened */
            failure = &each->error;
        json_array_append_new(answers, json_pack("{s:s, s:o}", "process", each->name, each->reply ? "reply" : "error",
                                                 each->reply ? each->reply : ty_admin_error_json(&each->error)));
    }
    json_t *all = json_pack("{s:o}", "answers", answers);
    ty_slots_remove(&over->admin->questions, over->ticket);
    if (good)
        over->done(over->of_each ? all : good->reply, NULL, over->data);
    else
        over->done(NULL, failure, over->data);
    json_decref(all);
    ty_arena_release(&over->arena);
    free(over);
}

void ty_admin_take_answer(ty_admin *admin, const Admin__Letter *letter)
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
    TY_TRY(ty_admin_check_room(admin->questions.count, "requests are open", &open->refusal));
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
        ty_admin_send(admin, each->member, &letter);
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
