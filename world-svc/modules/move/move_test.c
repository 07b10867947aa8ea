#include "move.pb-c.h"
#include "view.pb-c.h"

#include <tyr/test.h>

START_TEST(a_walk_takes_its_time_at_the_configured_speed)
{
    TY_TEST_START(.settings = TY_LIST("TYR_MODULES__MOVE__SPEED=2"));
    ty_test_player *ann = ty_test_join("Ann");
    ty_test_run(50);
    const View__Update *seen = ty_test_push(ann, view__update);
    size_t own = 0;
    while (seen->entered[own]->role != ty_test_role(ann))
        own++;
    uint32_t entity = seen->entered[own]->entity;
    float start = seen->entered[own]->x, x = start;

    TY_TEST_OK(ann, move__to, .x = start + 4, .y = seen->entered[own]->y);
    ty_test_run(1000);

    while ((seen = ty_test_push(ann, view__update)))
        for (size_t i = 0; i < seen->n_moved; i++)
            x = seen->moved[i]->entity == entity ? seen->moved[i]->x : x;
    ck_assert_float_eq_tol(x, start + 2, 0.11F);
}
END_TEST

TY_TESTS(&a_walk_takes_its_time_at_the_configured_speed);
