#include "tests/integration/market.h"

const char ty_market_yaml[] = "limits: {messages_per_second: 0}\n"
                              "gateway: {threads: 1}\n"
                              "login: {modules: [account, role]}\n"
                              "world:\n"
                              "  modules: [echo, zone, bag, shop, trade, mail, till]\n"
                              "  save_ms: 100000\n"
                              "  wake_ms: 20\n"
                              "  idle_ms: 50\n"
                              "  balance_ms: 0\n"
                              "modules:\n"
                              "  bag: {start: [{item: 1, count: 1000}], capacity: 1500, uniques: 3}\n"
                              "  shop: {currency: 1}\n";

ty_relay *ty_market_add_relayed(ty_cluster *cluster, const char *world)
{
    ty_relay *relay = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_game_add(cluster, world, TY_LIST(ty_relay_setting(relay, "STORE")));
    return relay;
}

static json_t *uniques_of(ty_player *player)
{
    return ty_json_at(TY_EXPECT_OK(ty_player_call(player, "bag.List", "{}")), "uniques");
}

uint64_t ty_market_buy_sword(ty_player *player)
{
    TY_EXPECT_OK(ty_player_call(player, "shop.Buy", "{'item': %d, 'count': 1}", TY_SWORD));
    json_t *uniques = uniques_of(player);
    return ty_json_number(json_array_get(uniques, json_array_size(uniques) - 1), "id");
}

json_t *ty_market_unique(ty_player *player, uint64_t id)
{
    json_t *uniques = uniques_of(player);
    for (size_t i = 0; i < json_array_size(uniques); i++)
        if (ty_json_number(json_array_get(uniques, i), "id") == id)
            return json_array_get(uniques, i);
    return NULL;
}

uint64_t ty_market_total(ty_cluster *cluster, uint32_t item, const char *where)
{
    ty_outcome counted = TY_RUN("tyr", "ledger", "total", "--json", "--item", ty_test_format("%u", item), "--dir",
                                ty_cluster_dir(cluster));
    ck_assert_msg(counted.status == 0, "the items do not add up: %s", counted.err);
    return *counted.out ? ty_json_number(ty_json_parse(counted.out, strlen(counted.out)), where) : 0;
}
