/* docs/protocol.md tells the truth, byte for byte. */
#include "tests/integration/example.h"

START_TEST(the_examples_are_what_a_gateway_does)
{
    /* With no module that pushes anything of its own between an example's steps. */
    ty_cluster *cluster = TY_CLUSTER(.yaml = "{login: {modules: [account, role]}, world: {modules: [echo]}}");

    for (const char *const *transport = TY_LIST("tcp", "tls", "ws", "wss", "udp"); *transport; transport++) {
        ty_raw *raw = ty_raw_open_over(cluster, NULL, *transport);
        ty_example_play("ping", raw);
        ty_raw_enter(ty_raw_guest(ty_raw_hello(raw)), ty_test_format("Over%s", *transport));
        ty_example_play("echo", raw);
        ty_example_play("options", raw);
        ty_example_play("kick", raw = ty_raw_open_over(cluster, NULL, *transport));
        ck_assert(!ty_raw_read(raw));
    }
    uint16_t web = ty_cluster_port(cluster, "gateway-1", "web");
    ty_example_play("websocket", ty_raw_open(web, NULL));
    ty_example_play("websocket", ty_raw_wrap(ty_raw_open(web, NULL), "tls"));
}
END_TEST

TY_SUITE("examples", &the_examples_are_what_a_gateway_does);
