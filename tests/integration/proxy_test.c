/* Players behind a load balancer, which these tests play from 127.0.0.2. */
#include "tests/integration/raw.h"

static ty_raw *open_as(ty_cluster *cluster, const char *from, const char *header)
{
    ty_raw *raw = ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tcp"), from);
    ty_buf_append(&raw->out, header, strlen(header));
    ty_raw_flush(raw);
    return raw;
}

static ty_raw *through_proxy(ty_cluster *cluster, const char *player)
{
    return open_as(cluster, "127.0.0.2", ty_test_format("PROXY TCP4 %s 192.0.2.200 50000 7000\r\n", player));
}

START_TEST(limits_and_logs_use_the_address_that_a_proxy_names)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_GATEWAY__PROXIES=[127.0.0.2/31]", "TYR_LOG__LEVEL=debug",
                                                         "TYR_LIMITS__CONNECTIONS_PER_ADDRESS=1"));
    ty_raw_guest(ty_raw_hello(through_proxy(cluster, "192.0.2.1")));
    ty_raw *other = ty_raw_guest(ty_raw_hello(through_proxy(cluster, "192.0.2.2")));

    ty_raw *second = through_proxy(cluster, "192.0.2.1");
    ty_raw_await_end(second);
    ty_buf_append(&other->out, "junk", 4);
    ty_raw_await_end(other);

    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "connections_per_address"), 1);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "kicked a client from 192.0.2.2"), 1);
}

START_TEST(only_a_proxy_may_send_the_header_and_it_must)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_GATEWAY__PROXIES=[127.0.0.2]"));

    ty_raw_await_end(open_as(cluster, "127.0.0.3", "PROXY TCP4 192.0.2.1 192.0.2.200 50000 7000\r\n"));
    ty_raw_await_end(open_as(cluster, "127.0.0.2", "TY"));

    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "bad_frame"), 1);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "proxy_header"), 1);
    ty_outcome checked =
        ty_process_run(TY_LIST("tyr-gateway", "--check"), TY_LIST("TYR_GATEWAY__PROXIES=[10.0.0.0/33]"));
    TY_ASSERT_CONTAINS(checked.err, "gateway.proxies.0");
}

TY_SUITE("proxy", &limits_and_logs_use_the_address_that_a_proxy_names, &only_a_proxy_may_send_the_header_and_it_must);
