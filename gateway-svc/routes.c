#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "role.pb-c.h"
#include "wire/body.h"
#include "wire/schema.h"

enum {
    OPCODES = UINT16_MAX + 1,
};

/* A route stays when its service goes, so that its requests wait for a successor instead of being unknown. */
static void learn(routes *table, uint16_t opcode, const char *name, Link__Opcode__Access access)
{
    route *known = &table->by_opcode[opcode];
    known->access = access;
    if (known->name && strcmp(known->name, name) == 0)
        return;
    free(known->name);
    known->name = ty_heap_text(name);
    known->order = ++table->learned;
    ty_buf_release(&table->welcome[0]);
    ty_buf_release(&table->welcome[1]);
}

static const struct {
    const ProtobufCMessageDescriptor *message, *reply;
    uint16_t opcode;
    Link__Opcode__Access access;
} own[] = {
    {&session__hello__descriptor, &session__welcome__descriptor, SESSION__OP__HELLO, LINK__OPCODE__ACCESS__PUBLIC},
    {&session__ping__descriptor, &session__ping__descriptor, SESSION__OP__PING, LINK__OPCODE__ACCESS__PUBLIC},
    {&session__ack__descriptor, NULL, SESSION__OP__ACK, LINK__OPCODE__ACCESS__PUBLIC},
    {&session__resume__descriptor, &session__resumed__descriptor, SESSION__OP__RESUME, LINK__OPCODE__ACCESS__PUBLIC},
    {&session__ticket__descriptor, &session__circuit__descriptor, SESSION__OP__TICKET, LINK__OPCODE__ACCESS__PUBLIC},
    {&session__opened__descriptor, NULL, SESSION__OP__OPENED, LINK__OPCODE__ACCESS__PUSH},
    {&session__interrupted__descriptor, NULL, SESSION__OP__INTERRUPTED, LINK__OPCODE__ACCESS__PUSH},
    {&session__kicked__descriptor, NULL, SESSION__OP__KICKED, LINK__OPCODE__ACCESS__PUSH},
    {&session__queued__descriptor, NULL, SESSION__OP__QUEUED, LINK__OPCODE__ACCESS__PUSH},
    {&role__enter__descriptor, &role__entered__descriptor, ROLE__OP__ENTER, LINK__OPCODE__ACCESS__LOGGED_IN},
    {&role__leave__descriptor, &role__left__descriptor, ROLE__OP__LEAVE, LINK__OPCODE__ACCESS__LOGGED_IN},
};

void routes_describe_own(json_t *description)
{
    for (size_t i = 0; i < TY_COUNT(own); i++)
        ty_schema_describe(description, own[i].opcode, own[i].message, own[i].reply);
}

void routes_init(routes *table, const char *gateway_name)
{
    table->gateway_name = gateway_name;
    table->by_opcode = ty_heap_zeroed(OPCODES, sizeof(route));
    for (size_t i = 0; i < TY_COUNT(own); i++)
        learn(table, own[i].opcode, own[i].message->name, own[i].access);
}

void routes_learn(routes *table, const Link__Member *member)
{
    for (size_t i = 0; i < member->n_opcodes; i++)
        learn(table, (uint16_t)member->opcodes[i]->opcode, member->opcodes[i]->name, member->opcodes[i]->access);
}

/* By name, and of two opcodes that have had the same name, the later first. */
static int compare_entries(const void *a, const void *b, void *table)
{
    const Session__Welcome__OpcodesEntry *first = *(Session__Welcome__OpcodesEntry *const *)a;
    const Session__Welcome__OpcodesEntry *second = *(Session__Welcome__OpcodesEntry *const *)b;
    const route *by_opcode = ((routes *)table)->by_opcode;
    int by_name = strcmp(first->key, second->key);
    return by_name ? by_name : by_opcode[first->value].order > by_opcode[second->value].order ? -1 : 1;
}

const ty_buf *routes_welcome(routes *table, bool json)
{
    if (ty_buf_size(&table->welcome[json]))
        return &table->welcome[json];
    ty_arena arena = {0};
    Session__Welcome welcome = SESSION__WELCOME__INIT;
    welcome.version = TY_PROTOCOL_VERSION;
    welcome.gateway = (char *)table->gateway_name;
    welcome.opcodes = ty_arena_alloc(&arena, TY_MIN(table->learned, OPCODES) * sizeof(void *));
    size_t count = 0;
    for (uint32_t opcode = 0; opcode < OPCODES; opcode++) {
        if (!table->by_opcode[opcode].name)
            continue;
        welcome.opcodes[count] = ty_body_create(&session__welcome__opcodes_entry__descriptor, &arena);
        welcome.opcodes[count]->key = table->by_opcode[opcode].name;
        welcome.opcodes[count++]->value = opcode;
    }
    qsort_r(welcome.opcodes, count, sizeof(void *), compare_entries, table);
    for (size_t i = 0; i < count; i++)
        if (!i || strcmp(welcome.opcodes[i]->key, welcome.opcodes[welcome.n_opcodes - 1]->key) != 0)
            welcome.opcodes[welcome.n_opcodes++] = welcome.opcodes[i];
    ty_body_encode(&table->welcome[json], &welcome.base, json, &(ty_error){0});
    ty_arena_release(&arena);
    return &table->welcome[json];
}
