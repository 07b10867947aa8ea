/* The C# binding, as Play.cs uses it under Mono. */
#include "base/buf.h"
#include "tests/integration/game.h"

static const char *mono(const char *const *arguments)
{
    const char *output = ty_test_write("mono.log", "");
    const char *const *settings = TY_LIST(ty_test_format("LD_LIBRARY_PATH=%s", ty_test_built("lib")));
    int status = ty_process_wait(ty_process_start(&(ty_process_desc){arguments, settings, output, output}));
    ck_assert_msg(status == 0, "%.1500s", ty_test_read(output));
    return ty_test_read(output);
}

#define PLAY(...) mono(TY_LIST("mono", ty_test_built("tests/csharp/Play.exe"), __VA_ARGS__))

#define SIZE(type) ty_test_format("size %zu", sizeof(type))
#define FIELD(type, name) ty_test_format(#name " %zu %zu", offsetof(type, name), sizeof(__typeof__((type){0}.name)))
#define DESC(name) FIELD(ty_client_desc, name)
#define REQUEST(name) FIELD(ty_client_request, name)
#define EVENT(name) FIELD(ty_client_event, name)
#define KIND(name) ty_test_format(#name " %d", TY_CLIENT_##name)

START_TEST(its_structs_and_enums_are_those_of_the_header)
{
    const char *const *lines =
        TY_LIST(SIZE(ty_client_desc), DESC(gateways), DESC(build), DESC(json), DESC(compression), DESC(ping_ms),
                DESC(timeout_ms), DESC(give_up_ms), DESC(message_bytes), DESC(clock_ms), DESC(ca_file), DESC(reserved),
                SIZE(ty_client_request), REQUEST(name), REQUEST(opcode), REQUEST(json), REQUEST(login), REQUEST(body),
                REQUEST(size_bytes), REQUEST(tag), REQUEST(reserved), SIZE(ty_client_event), EVENT(kind), EVENT(status),
                EVENT(text), EVENT(name), EVENT(opcode), EVENT(json), EVENT(sender), EVENT(body), EVENT(size_bytes),
                EVENT(tag), EVENT(abandoned), EVENT(kick_reason), EVENT(reserved), KIND(REPLY), KIND(PUSH),
                KIND(OPENED), KIND(INTERRUPTED), KIND(BACK), KIND(LOGGED_OUT), KIND(ENDED));
    ty_buf expected = {0};
    for (; *lines; lines++)
        ty_buf_printf(&expected, "%s\n", *lines);
    for (int status = TY_OK; status == TY_UNKNOWN || strcmp(ty_status_name(status), "UNKNOWN") != 0; status++)
        ty_buf_printf(&expected, "%s %d\n", ty_status_name(status), status);

    ck_assert_str_eq(PLAY("describe"), (const char *)ty_buf_bytes(&expected));
    ty_buf_release(&expected);
}
END_TEST

START_TEST(each_purchase_counts_once_although_its_gateway_is_killed)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2);
    const char *gateways = ty_test_format("%s,%s", ty_cluster_address_over(cluster, "gateway-1", "tls"),
                                          ty_cluster_address_over(cluster, "gateway-2", "udp"));
    pid_t first = ty_cluster_pid(cluster, "gateway-1");

    const char *output = PLAY("play", gateways, ty_cluster_ca_file(), ty_test_format("%d", first));

    TY_ASSERT_CONTAINS(output,
                       "200 bought: {\"items\":[{\"item\":1,\"count\":\"800\"},{\"item\":2,\"count\":\"200\"}]");
    ty_cluster_await_successor(cluster, "gateway-1", first);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(a_bad_address_ends_the_client_and_fails_its_requests)
{
    ck_assert_str_eq(PLAY("end"),
                     "FailedPrecondition True InvalidArgument the gateway \"nonsense://ü\" has an unknown scheme\n");
}
END_TEST

TY_SUITE("csharp", &its_structs_and_enums_are_those_of_the_header,
         &each_purchase_counts_once_although_its_gateway_is_killed,
         &a_bad_address_ends_the_client_and_fails_its_requests);
