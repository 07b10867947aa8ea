/* The admin command by which a gateway's packet log learns the types of this process's messages. */
#include "runtime/backend.h"
#include "wire/schema.h"

static ty_status describe(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    const ty_registry *registry = ((const ty_actor *)call->loop->data)->registry;
    call->json = json_object();
    TY_EACH(entry, registry->handlers)
        ty_schema_describe(call->json, entry->handler->opcode, entry->handler->request, entry->handler->reply);
    TY_EACH(entry, registry->pushes)
        ty_schema_describe(call->json, entry->push->opcode, entry->push->message, NULL);
    TY_EACH(entry, registry->modules) {
        TY_EACH_ITEM(item, entry->module->secrets) {
            const ty_secret_field *secret = *item;
            ty_schema_mark_secret(call->json, secret->message->name, secret->name);
        }
    }
    return TY_OK;
}

TY_ADMIN_COMMAND(describe, .name = "schema", .summary = "describe the messages of the modules, for the packet log",
                 .scope = TY_ADMIN_EACH);
