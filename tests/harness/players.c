#include "tests/harness/harness.h"

#include "base/install.h"
#include "base/memory.h"
#include "wire/body.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

ty_arena test_memory;
ty_test_player *test_players;
static const game_ops *game;

void test_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "tyr-test: %s\n", ty_arena_format_va(&test_memory, format, arguments));
    va_end(arguments);
    abort();
}

void test_require_inside(const char *function)
{
    if (game != &inside_ops)
        test_abort("%s needs a game that was started without `cluster`", function);
}

static const game_ops *running(void)
{
    if (!game)
        test_abort("call TY_TEST_START first");
    return game;
}

/* Tyr is where this library is, wherever the test's program may be. */
char *ty_install_path(const char *relative)
{
    Dl_info own;
    TY_ASSERT(dladdr(&game, &own));
    char *library = realpath(own.dli_fname, NULL);
    TY_ASSERT(library);
    char *path = ty_heap_format("%s/%s", dirname(dirname(library)), relative);
    free(library);
    return path;
}

char **test_environment(const ty_test_desc *desc)
{
    size_t count = 0, own = 0;
    while (environ[count])
        count++;
    while (desc->settings && desc->settings[own])
        own++;
    char **all = ty_arena_zeroed(&test_memory, count + own + 1, sizeof *all), **end = all;
    for (size_t i = 0; i < count; i++) {
        bool is_replaced = false;
        for (size_t k = 0; k < own; k++)
            is_replaced |= strncmp(environ[i], desc->settings[k], strcspn(environ[i], "=") + 1) == 0;
        if (!is_replaced)
            *end++ = environ[i];
    }
    for (size_t k = 0; k < own; k++)
        *end++ = ty_arena_format(&test_memory, "%s", (const char *)desc->settings[k]);
    return all;
}

void ty_test_start(const ty_test_desc *desc)
{
    if (game)
        test_abort("a process runs one game: with CK_FORK=no, choose one test with CK_RUN_CASE");
    ty_test_desc whole = *desc;
    char *demo = ty_install_path("share/tyr/tyr.yaml");
    if (!whole.config)
        whole.config = access("tyr.yaml", F_OK) == 0 ? "tyr.yaml" : ty_arena_format(&test_memory, "%s", demo);
    free(demo);
    TY_ASSERT(sodium_init() >= 0);
    game = desc->cluster ? &cluster_ops : &inside_ops;
    game->start(&whole);
}

ty_test_player *ty_test_join(const char *name)
{
    ty_test_player *player = ty_arena_zeroed(&test_memory, 1, sizeof *player);
    player->last_push = &player->pushes;
    player->refusal = "";
    player->next = test_players;
    test_players = player;
    running()->join(player, name);
    game->enter(player);
    return player;
}

uint64_t ty_test_role(const ty_test_player *player)
{
    return player->role;
}

ty_ref ty_test_ref(const ty_test_player *player)
{
    return (ty_ref){"role", player->role};
}

void ty_test_leave(ty_test_player *player)
{
    game->leave(player);
}

void ty_test_enter(ty_test_player *player)
{
    game->enter(player);
}

void ty_test_kill(const char *process)
{
    running()->kill(process);
}

static ty_bytes keep(ty_bytes body)
{
    return (ty_bytes){ty_arena_copy(&test_memory, body.bytes, body.size_bytes), body.size_bytes};
}

void player_take_reply(ty_test_player *player, ty_status status, const char *refusal, ty_bytes body)
{
    player->answered = true;
    player->status = status;
    player->refusal = ty_arena_format(&test_memory, "%s", refusal);
    player->reply = keep(body);
}

void player_take_push(ty_test_player *player, const char *name, ty_bytes body)
{
    heard push = {ty_arena_format(&test_memory, "%s", name), keep(body), NULL};
    *player->last_push = ty_arena_copy(&test_memory, &push, sizeof push);
    player->last_push = &(*player->last_push)->next;
}

ty_status ty_test_send(ty_test_player *player, const ProtobufCMessage *request)
{
    player->answered = false;
    game->send(player, request);
    return player->status;
}

static const void *decode(const ProtobufCMessageDescriptor *type, ty_bytes body)
{
    const void *message = ty_body_unpack(type, body.bytes, body.size_bytes, &test_memory);
    if (!message)
        test_abort("the message is no %s", type->name);
    return message;
}

const void *ty_test_reply_of(const ty_test_player *player, const ProtobufCMessageDescriptor *type)
{
    if (!player->answered || player->status != TY_OK)
        test_abort("there is no %s, as the latest request has not succeeded: %s", type->name, player->refusal);
    if (player->reply_type && strcmp(player->reply_type, type->name) != 0)
        test_abort("the latest request was answered with %s, not with %s", player->reply_type, type->name);
    return decode(type, player->reply);
}

const char *ty_test_refusal(const ty_test_player *player)
{
    return player->refusal;
}

const void *ty_test_push_of(ty_test_player *player, const ProtobufCMessageDescriptor *type)
{
    heard **link = &player->pushes;
    for (uint64_t waited_ms = 0;;) {
        while (*link && strcmp((*link)->name, type->name) != 0)
            link = &(*link)->next;
        if (*link)
            break;
        if (!game->await_push(&waited_ms))
            return NULL;
    }
    const heard *taken = *link;
    *link = taken->next;
    if (!*link)
        player->last_push = link;
    return decode(type, taken->body);
}
