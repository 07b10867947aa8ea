/* The commands that this process has, and their runs. */
#include "admin/letters.h"

#include "base/memory.h"
#include "wire/body.h"
#include "wire/json.h"

enum {
    NESTING = 16,
    REPLY_BYTES = 4 << 20,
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
    ty_admin_send(call->admin, ended->asker, &letter);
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
    TY_TRY(ty_admin_check_room(call->admin->runs, "commands are running", &call->error));
    call->caller = ty_arena_format(&call->arena, "%s", letter->caller);
    call->reply = ty_body_create(begun->command->reply, &call->arena);
    call->request = ty_json_read(&(ty_binder){.arena = &call->arena, .typed_by_hand = true}, begun->command->request,
                                 letter->json.len ? (const char *)letter->json.data : "{}",
                                 letter->json.len ? letter->json.len : 2, NESTING, &call->error);
    return call->request ? TY_OK : call->error.status;
}

void ty_admin_run(ty_admin *admin, const Admin__Letter *letter)
{
    run *begun = TY_NEW(run);
    begun->call = (ty_admin_call){.admin = admin, .service = admin->desc.service, .loop = admin->desc.loops[0]};
    begun->asker = letter->from;
    begun->ticket = letter->ticket;
    admin->runs++;
    begun->status = prepare(begun, letter);
    (begun->status == TY_OK ? step : answer)(&begun->mail);
}

void ty_admin_announce(Link__Member *self)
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
