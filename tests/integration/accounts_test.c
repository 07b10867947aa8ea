#include "tests/integration/player.h"
#include "tests/integration/raw.h"

START_TEST(a_guest_key_brings_the_guest_back_after_a_restart)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *before = ty_player_join(cluster, "Ann");
    ty_player_close(before);

    ty_cluster_stop(cluster);
    ty_cluster_start(cluster, NULL);

    ty_player *after = ty_player_connect(cluster, NULL);
    TY_EXPECT_OK(ty_player_call(after, "account.Guest", "{'key': '%s'}", before->key));
    ck_assert_uint_eq(after->user, before->user);
    ck_assert_uint_eq(ty_player_enter(after, "Ann")->role, before->role);
}
END_TEST

TY_SUITE("accounts", &a_guest_key_brings_the_guest_back_after_a_restart);
