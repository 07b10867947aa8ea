#include "tests/integration/realm.h"

const char ty_realm_yaml[] = "limits: {messages_per_second: 0}\n"
                             "gateway: {threads: 1}\n"
                             "login: {modules: [account, role]}\n"
                             "world:\n"
                             "  modules: [echo, bag, shop, chat, zone, notes, vault]\n"
                             "  save_ms: 100000\n"
                             "  idle_ms: 100000\n"
                             "  balance_ms: 0\n"
                             "modules:\n"
                             "  bag: {start: [{item: 1, count: 1000}]}\n"
                             "  shop: {currency: 1}\n";

void ty_realm_travel(ty_player *player, uint32_t zone, uint64_t instance)
{
    TY_EXPECT_OK(ty_player_call(player, "zone.Travel", "{'zone': %u, 'instance': %" PRIu64 "}", zone, instance));
    ck_assert_uint_eq(ty_realm_zone(player), zone);
}

uint64_t ty_realm_zone(ty_player *player)
{
    return ty_json_number(TY_EXPECT_OK(ty_player_call(player, "echo.Where", "{}")), "zone");
}

uint32_t ty_realm_travel_away(ty_player *player, const char *world)
{
    for (uint32_t zone = 1; zone <= TY_LOBBY; zone++) {
        ty_realm_travel(player, zone, 0);
        if (strcmp(ty_game_world(player), world) != 0)
            return zone;
    }
    ck_abort_msg("%s has every zone", world);
    return 0;
}
