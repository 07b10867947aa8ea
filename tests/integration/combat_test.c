#include "tests/integration/view.h"

enum {
    PELT = 11,
    JAB = 1,
    BLAST = 2,
    MEND = 3,
    MAUL = 9,
};

static const char yaml[] =
    "limits: {messages_per_second: 0}\n"
    "gateway: {threads: 1}\n"
    "login: {modules: [account, role]}\n"
    "world: {modules: [echo, bag, shop, zone, move, combat, npcs, quests, stage], tick_ms: 10}\n"
    "modules:\n"
    "  bag: {start: [{item: 1, count: 1000}]}\n"
    "  shop: {currency: 1}\n"
    "  move: {speed: 60}\n"
    "  combat: {health: 100, mana: 50, recovery_ms: 1000000, revival_ms: 1000000, safe_radius: 4}\n";

/* A dummy stands at 19, 3, beside the wall. In zone 2 a bear stands at 12, 3, and a hare runs about. */
static ty_cluster *start(const char *setting)
{
    ty_view_write_zones();
    ty_test_write("items.csv", "id,name,price,damage\n1,Gold,0,\n2,Potion,1,\n11,Pelt,0,\n12,Bone,0,\n101,Axe,0,7\n");
    ty_test_write("skills.csv", "id,name,range,cost,cooldown_ms,damage,heal,npc_only\n1,Jab,3,0,0,10,,\n"
                                "2,Blast,3,30,1000000,1,,\n3,Mend,,30,0,,5,\n9,Maul,1,0,0,50,,yes\n");
    ty_test_write("npcs.csv", "id,name,health,speed,aggro,skill,respawn_ms\n1,Dummy,20,0,0,,20\n2,Bear,500,40,9,9,0\n"
                              "3,Hare,1,20,0,,0\n");
    ty_test_write("spawns.csv", "id,zone,npc,count,x,y,radius\n1,1,1,1,19,3,0\n2,2,2,1,12,3,0\n3,2,3,1,4,8,2\n");
    ty_test_write("drops.csv", "id,npc,item,count,percent\n1,1,11,2,100\n2,1,101,1,100\n3,1,12,1,0\n");
    ty_test_write("quests.csv", "id,name,kill,buy,count,reward_item,reward_count\n1,Shop,,2,3,1,10\n2,Slay,1,,2,1,50\n"
                                "4,Arm,,2,3,101,2\n");
    const char *folder = ty_test_format("TYR_TABLES__FOLDER=%s", ty_test_path("."));
    return TY_CLUSTER(.yaml = yaml, .settings = TY_LIST(folder, setting));
}

static ty_answer use(ty_player *player, unsigned skill, uint32_t target)
{
    return ty_player_call(player, "combat.Use", "{'skill': %u, 'target': %u}", skill, target);
}

static uint32_t await_named(ty_player *player, const char *name)
{
    TY_AWAIT(ty_view_named(player, name));
    return ty_view_named(player, name);
}

static uint64_t health_of(const ty_player *viewer, uint32_t entity)
{
    return ty_json_number(ty_view_shown(viewer, entity, "combat.Health"), "health");
}

static void slay_dummy(ty_player *player)
{
    uint32_t dummy = await_named(player, "Dummy");
    TY_EXPECT_OK(use(player, JAB, dummy));
    ck_assert(ty_json_at(TY_EXPECT_OK(use(player, JAB, dummy)), "killed") == json_true());
    TY_AWAIT(!ty_view_of(player, dummy).present);
}

static void come_back(ty_player *player)
{
    ty_game_leave(player);
    TY_EXPECT_OK(ty_game_enter(player));
}

START_TEST(a_skill_has_a_range_a_cost_and_a_cooldown_that_leaving_does_not_end)
{
    ty_cluster *cluster = start(NULL);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_view_place(ann, 12, 3);
    uint32_t dummy = await_named(ann, "Dummy");

    TY_EXPECT(use(ann, JAB, dummy), TY_OUT_OF_RANGE);
    TY_EXPECT(use(bob, JAB, dummy), TY_NOT_FOUND);
    ty_view_place(ann, 21.5, 3);
    TY_ASSERT_CONTAINS(use(ann, JAB, dummy).text, "wall");
    ty_view_place(ann, 18, 3);
    ty_view_place(bob, 17, 3);
    TY_EXPECT(use(ann, JAB, await_named(ann, "Bob")), TY_FAILED_PRECONDITION);
    TY_EXPECT(use(ann, MAUL, dummy), TY_NOT_FOUND);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(use(ann, BLAST, dummy)), "mana"), 20);
    come_back(ann);

    TY_ASSERT_CONTAINS(use(ann, BLAST, dummy).text, "is ready in");
    TY_EXPECT(use(ann, MEND, 0), TY_RESOURCE_EXHAUSTED);
    TY_AWAIT(health_of(bob, dummy) == 19);
}
END_TEST

START_TEST(a_kill_drops_loot_through_the_ledger_and_a_weapon_is_seen_and_adds_damage_while_it_is_held)
{
    ty_cluster *cluster = start("TYR_MODULES__COMBAT__RECOVERY_MS=300");
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_view_place(ann, 18, 3);
    ty_view_place(bob, 15, 3);

    uint32_t dummy = await_named(ann, "Dummy");
    TY_AWAIT(ty_json_at(TY_EXPECT_OK(use(ann, JAB, dummy)), "killed") == json_true());

    ck_assert_uint_eq(json_array_size(ty_json_at(ty_player_push(ann, "npcs.Slain", 0).body, "loot")), 2);
    ck_assert_uint_eq(ty_game_count(ann, PELT), 2);
    uint64_t axe = ty_json_number(TY_EXPECT_OK(ty_player_call(ann, "bag.List", "{}")), "uniques.0.id");
    TY_EXPECT(ty_player_call(bob, "combat.Equip", "{'weapon': '%" PRIu64 "'}", axe), TY_NOT_FOUND);
    TY_EXPECT_OK(ty_player_call(ann, "combat.Equip", "{'weapon': '%" PRIu64 "'}", axe));
    TY_AWAIT(ty_json_number(ty_view_shown(bob, ann->entity, "combat.Gear"), "item") == 101);
    TY_AWAIT(!ty_view_of(ann, dummy).present);
    dummy = await_named(ann, "Dummy");
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(use(ann, JAB, dummy)), "damage"), 17);
    TY_EXPECT_OK(ty_player_call(ann, "stage.Disarm", "{}"));
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(use(ann, BLAST, dummy)), "damage"), 1);
    TY_AWAIT(!ty_json_number(ty_view_shown(bob, ann->entity, "combat.Gear"), "item"));
    TY_AWAIT(health_of(bob, dummy) > 2);
    ty_game_leave(ann);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(an_npc_wanders_spares_safe_ground_and_hunts_a_player_who_then_revives_with_all_items)
{
    ty_cluster *cluster = start(NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "zone.Travel", "{'zone': 2}"));
    ty_view_place(ann, 6, 3);
    uint32_t self = await_named(ann, "Ann"), bear = await_named(ann, "Bear"), hare = await_named(ann, "Hare");
    for (int strolls = 0; strolls < 12; strolls++) {
        ty_sighting before = ty_view_of(ann, hare);
        TY_AWAIT(!ty_view_has_at(ann, hare, before.x, before.y));
    }
    ck_assert(ty_view_has_at(ann, bear, 12, 3) && health_of(ann, self) == 100);

    ty_view_place(ann, 8, 3);

    TY_AWAIT(health_of(ann, self) == 0);
    ck_assert_double_le(ty_view_of(ann, bear).x, 12);
    TY_EXPECT(ty_player_call(ann, "move.To", "{}"), TY_FAILED_PRECONDITION);
    TY_EXPECT(use(ann, MEND, 0), TY_FAILED_PRECONDITION);
    come_back(ann);
    ck_assert_uint_eq(health_of(ann, ann->entity), 0);

    ty_cluster_stop(cluster);
    const char *folder = ty_test_format("TYR_TABLES__FOLDER=%s", ty_test_path("."));
    ty_cluster_start(
        cluster, &(ty_cluster_desc){.yaml = yaml, .settings = TY_LIST(folder, "TYR_MODULES__COMBAT__REVIVAL_MS=20")});
    ann = ty_game_return(cluster, ann);
    TY_EXPECT_OK(ty_game_enter(ann));
    TY_AWAIT(ty_view_has_at(ann, ann->entity, 3, 3) && health_of(ann, ann->entity) == 100);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD);
}
END_TEST

START_TEST(quests_follow_purchases_and_kills_and_pay_once_when_claimed)
{
    ty_player *ann = ty_player_join(start(NULL), "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 2}"));
    TY_EXPECT(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 5000}"), TY_FAILED_PRECONDITION);
    TY_EXPECT(ty_player_call(ann, "quests.Claim", "{'quest': 1}"), TY_FAILED_PRECONDITION);

    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 8}"));
    ty_view_place(ann, 18, 3);
    slay_dummy(ann);
    come_back(ann);
    slay_dummy(ann);

    ck_assert_uint_eq(ty_json_number(ty_player_push(ann, "quests.Progress", 2).body, "done"), 3);
    ck_assert_uint_eq(ty_json_number(ty_player_push(ann, "quests.State", 1).body, "quests.1.done"), 1);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD - 10);
    TY_EXPECT_OK(ty_player_call(ann, "quests.Claim", "{'quest': 1}"));
    TY_EXPECT_OK(ty_player_call(ann, "quests.Claim", "{'quest': 2}"));
    TY_EXPECT(ty_player_call(ann, "quests.Claim", "{'quest': 2}"), TY_ALREADY_EXISTS);
    TY_EXPECT(ty_player_call(ann, "quests.Claim", "{'quest': 3}"), TY_NOT_FOUND);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD + 50);
    TY_EXPECT_OK(ty_player_call(ann, "quests.Claim", "{'quest': 4}"));
    json_t *bag = TY_EXPECT_OK(ty_player_call(ann, "bag.List", "{}"));
    ck_assert_uint_eq(ty_json_number(bag, "uniques.3.weapon.damage"), 7); /* behind the two that were loot */
}
END_TEST

static void assert_open_round_the_entry(json_t *map)
{
    double entry_x = json_number_value(ty_json_at(map, "entryX")),
           entry_y = json_number_value(ty_json_at(map, "entryY"));
    for (int across = -10; across <= 10; across++) {
        for (int down = -10; down <= 10; down++) {
            const char *row = ty_json_text(map, ty_test_format("rows.%d", (int)entry_y + down));
            ck_assert(across * across + down * down > 100 || row[(int)entry_x + across] == '.');
        }
    }
}

START_TEST(the_demo_has_open_ground_at_each_entry_point_and_room_for_every_spawn)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_AWAIT(ty_view_named(ann, "Rat"));
    for (int zone = 1; zone <= 5; zone++) {
        TY_EXPECT_OK(ty_player_call(ann, "zone.Travel", "{'zone': %d, 'instance': %d}", zone, zone == 5));
        assert_open_round_the_entry(TY_EXPECT_OK(ty_player_call(ann, "move.Look", "{}")));
    }
    ck_assert_uint_eq(ty_cluster_logged(cluster, "no open ground"), 0);
}
END_TEST

TY_SUITE("combat", &a_skill_has_a_range_a_cost_and_a_cooldown_that_leaving_does_not_end,
         &a_kill_drops_loot_through_the_ledger_and_a_weapon_is_seen_and_adds_damage_while_it_is_held,
         &an_npc_wanders_spares_safe_ground_and_hunts_a_player_who_then_revives_with_all_items,
         &quests_follow_purchases_and_kills_and_pay_once_when_claimed,
         &the_demo_has_open_ground_at_each_entry_point_and_room_for_every_spawn);
