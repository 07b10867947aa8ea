#include "tests/integration/game.h"

const char ty_game_yaml[] = "limits: {messages_per_second: 0}\n"
                            "gateway: {threads: 1}\n"
                            "login: {modules: [account, role]}\n"
                            "world:\n"
                            "  modules: [echo, bag, shop, chat, notes, quest, crowd, faulty]\n"
                            "  save_ms: 100000\n"
                            "  tick_ms: 5\n"
                            "  balance_ms: 0\n"
                            "modules:\n"
                            "  bag: {start: [{item: 1, count: 1000}]}\n"
                            "  shop: {currency: 1}\n";

ty_process *ty_game_add(ty_cluster *cluster, const char *name, const char *const *settings)
{
    const char *linked = ty_test_format("gateway-1: linked to %s\n", name);
    size_t before = ty_cluster_logged(cluster, linked);
    ty_process *process = ty_cluster_add(cluster, name, settings);
    TY_AWAIT_MSG(ty_cluster_logged(cluster, linked) > before, "%s was never linked to", name);
    return process;
}

void ty_game_restart(ty_cluster *cluster, const char *const *settings)
{
    ty_cluster_stop(cluster);
    ty_cluster_start(cluster, &(ty_cluster_desc){.yaml = ty_game_yaml, .settings = settings});
}

void ty_game_await_log(const ty_cluster *cluster, const char *text)
{
    TY_AWAIT_MSG(ty_cluster_logged(cluster, text), "never logged: %s", text);
}

void ty_game_assert_log_order(const ty_cluster *cluster, const char *const *texts)
{
    for (const char *rest = ty_cluster_log(cluster); *texts; rest += strlen(*texts++)) {
        rest = strstr(rest, *texts);
        if (!rest)
            ck_abort_msg("not logged in its turn: %s", *texts);
    }
}

void ty_game_verify_ledger(ty_cluster *cluster)
{
    ty_outcome verified = TY_RUN("tyr", "ledger", "verify", "--dir", ty_cluster_dir(cluster));
    ck_assert_msg(verified.status == 0, "the ledger does not agree: %s%s", verified.out, verified.err);
}

ty_player *ty_game_return(ty_cluster *cluster, ty_player *before)
{
    ty_player_close(before);
    ty_player *after = ty_player_connect(cluster, NULL);
    TY_EXPECT_OK(ty_player_call(after, "account.Guest", "{'key': '%s'}", before->key));
    after->key = before->key;
    after->role = before->role;
    return after;
}

ty_answer ty_game_enter(ty_player *player)
{
    return ty_player_call(player, "role.Enter", "{'role': '%" PRIu64 "'}", player->role);
}

void ty_game_leave(ty_player *player)
{
    TY_EXPECT_OK(ty_player_call(player, "role.Leave", "{}"));
}

ty_answer ty_game_buy(ty_player *player)
{
    return ty_player_call(player, "shop.Buy", "{'item': %d, 'count': 1}", TY_POTION);
}

void ty_game_buy_at_last(ty_player *player)
{
    ty_answer answer;
    TY_AWAIT((answer = ty_game_buy(player)).status != TY_UNAVAILABLE);
    TY_EXPECT_OK(answer);
}

uint64_t ty_game_count(ty_player *player, uint32_t item)
{
    json_t *stacks = ty_json_at(TY_EXPECT_OK(ty_player_call(player, "bag.List", "{}")), "items");
    for (size_t i = 0; i < json_array_size(stacks); i++)
        if (ty_json_number(json_array_get(stacks, i), "item") == item)
            return ty_json_number(json_array_get(stacks, i), "count");
    return 0;
}

const char *ty_game_lines(ty_player *player)
{
    return ty_game_join(TY_EXPECT_OK(ty_player_call(player, "notes.Read", "{}")), "lines");
}

const char *ty_game_world(ty_player *player)
{
    return ty_json_text(TY_EXPECT_OK(ty_player_call(player, "echo.Where", "{}")), "world");
}

void ty_game_catch_up(ty_player *player)
{
    TY_EXPECT_OK(ty_player_call(player, "echo.Echo", "{}"));
}

const char *ty_game_join(json_t *value, const char *path)
{
    json_t *strings = ty_json_at(value, path);
    const char *all = "";
    for (size_t i = 0; i < json_array_size(strings); i++)
        all = ty_test_format("%s%s%s", all, i ? " " : "", json_string_value(json_array_get(strings, i)));
    return all;
}

const char *ty_game_gate(bool on_a_worker)
{
    return ty_test_format("'gate': {'file': '%s', 'onAWorker': %s}", ty_test_path("gate"),
                          on_a_worker ? "true" : "false");
}

void ty_game_open_gate(void)
{
    ty_test_write("gate", "");
}
