/* The packet log. */
#include "tests/integration/game.h"
#include "tests/integration/operator.h"

#include "account.pb-c.h"
#include "wire/body.h"

#define JSON_LOG "TYR_LOG__JSON=true"

/* The line of the packet at `index` among those of that message and direction, or NULL. */
static json_t *packet(const ty_cluster *cluster, const char *message, const char *direction, size_t index)
{
    for (const char *line = ty_cluster_log(cluster), *end; (end = strchr(line, '\n')); line = end + 1) {
        json_t *record = ty_json_parse(line, (size_t)(end - line));
        if (record && strcmp(ty_json_text(record, "message"), message) == 0 &&
            strcmp(ty_json_text(record, "details.direction"), direction) == 0 && index-- == 0)
            return record;
    }
    return NULL;
}

static void send_bytes(ty_raw *raw, const char *name, uint16_t flags, const void *body, size_t size_bytes,
                       unsigned compressions)
{
    ty_message message = {ty_raw_opcode(raw, name), TY_FLAG_NUMBERED | flags, 0, ++raw->number, size_bytes, body};
    ty_frame_write(&raw->out, &message, compressions);
    do
        ck_assert(ty_raw_read(raw));
    while (raw->message.number != raw->number);
}

START_TEST(every_body_is_shown_as_json_and_no_secret_is)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST(JSON_LOG, "TYR_LOG__LEVEL=ERROR"));
    TY_ADMIN(cluster, "packet-log", "all=true");

    ty_raw *ann = ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp"));
    Account__Register binary = ACCOUNT__REGISTER__INIT;
    binary.name = "Ann";
    binary.password = "hunter2-binary";
    ty_buf body = {0};
    ty_body_pack(&body, &binary.base);
    send_bytes(ann, "account.Register", TY_FLAG_CHECKSUM, ty_buf_bytes(&body), ty_buf_size(&body), 0);
    send_bytes(ann, "account.Login", 0, ty_buf_bytes(&body), ty_buf_size(&body) - 1, 0);
    ty_buf_release(&body);
    ty_raw_call(ann, "account.Login", "{'name': 'Ann', 'password': 'hunter2-json', 'extra': 'hunter2-unknown'}");
    ty_raw_call(ann, "account.Login", "{'password': 'hunter2-broken'");
    ty_raw *bob = ty_raw_join(cluster, "Bob");
    ty_raw_call(bob, "notes.Nest", "{}");
    TY_EXPECT_OK(ty_raw_resume(bob, bob));

    json_t *line = packet(cluster, "account.Register", "in", 0);
    ck_assert_str_eq(ty_json_text(line, "details.body.name"), "Ann");
    ck_assert_str_eq(ty_json_text(line, "details.body.password"), "***");
    ck_assert_str_eq(ty_game_join(line, "details.flags"), "CHECKSUM NUMBERED");
    ck_assert_uint_eq(ty_json_number(line, "request"), 2);
    line = packet(cluster, "account.Register", "out", 0);
    ck_assert_uint_ne(ty_json_number(line, "details.body.user"), 0);
    ck_assert_str_eq(ty_json_text(line, "details.body.token"), "***");
    ck_assert_str_eq(ty_json_text(packet(cluster, "account.Login", "in", 0), "details.noBody"), "it does not decode");
    ck_assert_str_eq(ty_json_text(packet(cluster, "account.Login", "in", 1), "details.body.password"), "***");
    line = packet(cluster, "account.Login", "out", 1);
    ck_assert_str_eq(ty_json_text(line, "details.body.code"), "UNAUTHENTICATED");
    ck_assert_str_eq(ty_json_text(line, "details.body.message"), "***");
    ck_assert_uint_eq(ty_json_number(packet(cluster, "bag.State", "out", 0), "details.body.items.0.count"), 1000);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "hunter2"), 0);
    ck_assert_uint_eq(ty_cluster_logged(cluster, bob->token), 0);

    ty_raw_call(bob, "notes.Write", "{'text': 'marked by its module', 'refuse': true}");
    line = packet(cluster, "notes.Write", "in", 0);
    ck_assert_str_eq(ty_json_text(line, "details.body.text"), "***");
    ck_assert(json_is_true(ty_json_at(line, "details.body.refuse")));
}
END_TEST

START_TEST(one_user_is_logged_until_it_is_turned_off_or_its_time_is_over)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST(JSON_LOG));
    ty_raw *ann = ty_raw_join(cluster, "Ann"), *bob = ty_raw_join(cluster, "Bob");
    TY_EXPECT_OK(ty_raw_call(ann, "session.Hello", "{'version': 1, 'compression': ['LZ4']}"));
    TY_ADMIN(cluster, "packet-log", ty_test_format("user=%" PRIu64, ann->user));

    const char *large = ty_test_format("{\"text\":\"%s\"}", ty_test_repeat("é", 2000));
    send_bytes(ann, "echo.Echo", TY_FLAG_JSON, large, strlen(large), TY_FLAG_LZ4);
    static const int sizes[] = {64 << 10, (64 << 10) + 1, 256 << 10};
    for (size_t i = 0; i < TY_COUNT(sizes); i++) {
        send_bytes(ann, "session.Ping", TY_FLAG_JSON, ty_test_format("{%*s", sizes[i] - 1, "}"), sizes[i], 0);
        json_t *line;
        TY_AWAIT((line = packet(cluster, "session.Ping", "in", i)));
        ck_assert_str_eq(ty_json_text(line, "details.noBody"), i ? "it is larger than 64 KiB" : "");
        ck_assert(!ty_json_at(line, "details.body") == (i > 0));
    }
    static const size_t shown_sizes[] = {2400, 2401, 60000};
    for (size_t i = 0; i < TY_COUNT(shown_sizes); i++) {
        const char *text = ty_test_repeat("x", shown_sizes[i] - strlen("{'text':''}"));
        TY_EXPECT_OK(ty_raw_call(ann, "echo.Echo", "{'text':'%s'}", text));
        json_t *line = packet(cluster, "echo.Echo", "in", 1 + i);
        ck_assert_uint_eq(strlen(ty_json_text(line, "details.body.text")), i ? 0 : strlen(text));
        ck_assert_uint_eq(strlen(ty_json_text(line, "details.bodyStart")), i ? 1000 : 0);
    }
    ty_raw_call(bob, "echo.Echo", "{'text': 'not logged'}");
    TY_ADMIN(cluster, "packet-log");
    ty_raw_call(ann, "echo.Echo", "{'text': 'not logged'}");

    for (const char *const *direction = TY_LIST("in", "out"); *direction; direction++) {
        json_t *line = packet(cluster, "echo.Echo", *direction, 0);
        ck_assert_uint_eq(ty_json_number(line, "user"), ann->user);
        ck_assert_uint_eq(ty_json_number(line, "role"), ann->role);
        ck_assert_uint_eq(ty_json_number(line, "details.bytes"), strlen(large));
        ck_assert_uint_lt(ty_json_number(line, "details.compressedBytes"), 100);
        ck_assert_str_eq(ty_json_text(line, "details.flags.0"), "LZ4");
        TY_ASSERT_CONTAINS(ty_json_text(line, "details.bodyStart"), "{\"text\":\"éé");
    }
    ck_assert_uint_eq(ty_cluster_logged(cluster, "not logged"), 0);

    TY_ADMIN(cluster, "packet-log", "all=true", "seconds=1");
    TY_AWAIT(ty_cluster_logged(cluster, "the packet log is off") == 2);
}
END_TEST

START_TEST(a_running_gateway_learns_the_types_of_a_world_that_comes_later)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    TY_ADMIN(cluster, "packet-log", "all=true");

    ty_game_add(cluster, "world-9", NULL);

    ty_raw *ann = ty_raw_join(cluster, "Ann");
    TY_AWAIT((send_bytes(ann, "echo.Echo", 0, "\x0a\x02hi", 4, 0),
              ty_cluster_logged(cluster, "\"body\":{\"text\":\"hi\"}")));
}
END_TEST

TY_SUITE("packets", &every_body_is_shown_as_json_and_no_secret_is,
         &one_user_is_logged_until_it_is_turned_off_or_its_time_is_over,
         &a_running_gateway_learns_the_types_of_a_world_that_comes_later);
