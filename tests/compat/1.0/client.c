/* client GATEWAYS CA_FILE: plays with both modules, and fails at the first answer that is wrong. */
#include "heirloom.pb-c.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tyr/client.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

static ty_client *client;
static ty_client_event event;
static uint64_t tag;
static unsigned opened, views, spun;

static void fail(int line, const char *condition)
{
    fprintf(stderr, "client.c:%d: not %s, after %s: %s %s\n", line, condition, event.name, ty_status_name(event.status),
            event.text);
    exit(EXIT_FAILURE);
}

static void next_event(void)
{
    while (!ty_client_poll(client, &event))
        ty_client_wait(client, 1000);
    EXPECT(event.kind != TY_CLIENT_ENDED && event.kind != TY_CLIENT_LOGGED_OUT);
    opened += event.kind == TY_CLIENT_OPENED;
    views += event.kind == TY_CLIENT_PUSH && strcmp(event.name, "heirloom.Saved") == 0;
    if (event.kind == TY_CLIENT_PUSH && event.opcode == 4102)
        spun = ((const Heirloom__Spin *)ty_client_decode(client, &event, &heirloom__spin__descriptor))->number;
}

static ty_status await_reply(void)
{
    do
        next_event();
    while (event.kind != TY_CLIENT_REPLY);
    EXPECT(event.tag == tag);
    return event.status;
}

static ty_status ask(const char *name, const char *json)
{
    ty_client_request request = {.name = name,
                                 .json = true,
                                 .login = strcmp(name, "elder.Login") == 0,
                                 .body = json,
                                 .size_bytes = strlen(json),
                                 .tag = ++tag};
    EXPECT(ty_client_send(client, &request) == TY_OK);
    return await_reply();
}

static const Heirloom__Told *tell(void)
{
    Heirloom__Tell request = HEIRLOOM__TELL__INIT;
    EXPECT(ty_client_send_message(client, &request.base, ++tag) == TY_OK && await_reply() == TY_OK);
    return ty_client_decode(client, &event, &heirloom__told__descriptor);
}

static void enter(void)
{
    EXPECT(ask("elder.Login", "{\"name\": \"Eve\"}") == TY_OK);
    EXPECT(ask("role.Create", "{\"name\": \"Eve\"}") == TY_OK);
    char created[256];
    snprintf(created, sizeof created, "%.*s", (int)event.size_bytes, (const char *)event.body);
    EXPECT(ask("role.Enter", created) == TY_OK);
    EXPECT(opened == 1 && views == 1);
}

int main(int argc, char **argv)
{
    client = ty_client_create(
        &(ty_client_desc){.gateways = argv[1], .ca_file = argv[2], .compression = true, .timeout_ms = 30000});
    enter();

    EXPECT(ask("heirloom.Forge", "{\"recipe\": 1, \"engraving\": \"Mine\"}") == TY_OK);
    EXPECT(ask("heirloom.Forge", "{\"recipe\": 2}") == TY_FAILED_PRECONDITION);
    EXPECT(ask("heirloom.Forge", "{\"recipe\": 3}") == TY_NOT_FOUND && !strcmp(event.text, "there is no recipe 3"));
    EXPECT(ask("heirloom.Hoard", "{\"gold\": 30}") == TY_OK);
    EXPECT(ask("heirloom.Carve", "{\"text\": \"Eve was here\"}") == TY_OK);
    EXPECT(ask("heirloom.Wind", "{\"afterMs\": 1, \"daily\": true}") == TY_OK);
    EXPECT(ask("heirloom.Start", "{\"number\": 7}") == TY_OK);
    while (!spun)
        next_event();
    const Heirloom__Told *told;
    while (told = tell(), !told->chest->gold || !told->saved->alarms)
        ty_client_wait(client, 10);

    EXPECT(spun == 7 && told->gold == 870 && told->chest->gold == 30);
    EXPECT(told->n_heirlooms == 1 && strcmp(told->heirlooms[0]->engraving, "Mine") == 0);
    EXPECT(told->saved->forged == 1 && told->saved->alarms == 1 && strcmp(told->saved->motto, "Built to last") == 0);
    EXPECT(told->alarm_ms == 0 && told->daily_minute == 21 * 60 + 30);
    EXPECT(strcmp(told->carving->text, "Eve was here") == 0);
    EXPECT(ask("role.Leave", "{}") == TY_OK);
    ty_client_destroy(client);
    return EXIT_SUCCESS;
}
