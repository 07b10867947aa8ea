/* The metrics, and what deploy/monitoring makes of them. */
#include "tests/integration/game.h"
#include "tests/integration/operator.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz_"

static const char *const services[] = {"gateway-1", "login-1", "world-1"};

/* `file` is absolute, as a program runs in the test's folder. */
static void run_promtool(const char *arguments, const char *file)
{
    const char *log = ty_test_path("promtool.log");
    ty_process *run = ty_process_start(
        &(ty_process_desc){TY_LIST("sh", "-c", ty_test_format("promtool %s\"$0\"", arguments), file), NULL, log, log});
    ck_assert_msg(ty_process_wait(run) == 0, "promtool %s: %.2000s", arguments, ty_test_read(log));
}

static const char *monitoring(const char *name)
{
    return ty_test_keep(realpath(ty_test_format("deploy/monitoring/%s", name), NULL));
}

/* Each metric that `queries` name, and each reason that they select, is in `metrics`. */
static void assert_series_exist(const char *queries, const char *metrics)
{
    for (const char *name = queries; (name = strstr(name + 1, "tyr_"));) {
        int size = (int)strspn(name, LETTERS);
        ck_assert_msg(strstr(metrics, ty_test_format("\n%.*s ", size, name)) ||
                          strstr(metrics, ty_test_format("\n%.*s{", size, name)),
                      "no process reports %.*s", size, name);
    }
    for (const char *word = queries; (word = strstr(word, "reason="));) {
        word = strchr(word, '"');
        do {
            int size = (int)strspn(++word, LETTERS);
            ck_assert_msg(strstr(metrics, ty_test_format("{reason=\"%.*s\"}", size, word)), "no reason %.*s", size,
                          word);
            word += size;
        } while (*word == '|');
    }
}

/* As recording rules, which promtool can parse. */
static const char *dashboard_rules(void)
{
    const char *text = ty_test_read(monitoring("dashboard.json")), *rules = "groups:\n- name: panels\n  rules:\n";
    json_t *panels = ty_json_at(ty_json_parse(text, strlen(text)), "panels");
    ck_assert_uint_gt(json_array_size(panels), 0);
    for (size_t i = 0; i < json_array_size(panels); i++) {
        json_t *targets = ty_json_at(json_array_get(panels, i), "targets");
        for (size_t k = 0; k < json_array_size(targets); k++) {
            const char *query = ty_json_text(json_array_get(targets, k), "expr");
            for (const char *at; (at = strstr(query, "$__rate_interval"));)
                query = ty_test_format("%.*s1m%s", (int)(at - query), query, at + strlen("$__rate_interval"));
            rules = ty_test_format("%s  - record: panel_%zu_%zu\n    expr: '%s'\n", rules, i, k, query);
        }
    }
    return rules;
}

START_TEST(the_metrics_are_clean_and_have_all_that_the_alerts_and_the_dashboard_ask_for)
{
    ty_cluster *cluster = TY_GAME();
    ty_player_join(cluster, "Ann");
    const char *all = "", *panels = dashboard_rules();

    for (size_t i = 0; i < TY_COUNT(services); i++) {
        const char *metrics = ty_operator_http(cluster, services[i], "/metrics", NULL, NULL).text;
        run_promtool("check metrics <", ty_test_write("metrics", metrics));
        all = ty_test_format("%s%s", all, metrics);
    }

    assert_series_exist(ty_test_read(monitoring("alerts.yml")), all);
    assert_series_exist(panels, all);
    run_promtool("check rules ", ty_test_write("panels.yml", panels));
}
END_TEST

START_TEST(each_alert_fires_when_it_should_and_has_its_advice)
{
    run_promtool("check config ", monitoring("prometheus.yml"));
    run_promtool("check rules ", monitoring("alerts.yml"));
    run_promtool("test rules ", monitoring("alerts_test.yml"));

    for (const char *alert = ty_test_read(monitoring("alerts.yml")); (alert = strstr(alert, "- alert: "));) {
        alert += strlen("- alert: ");
        const char *name = ty_test_format("%.*s", (int)strcspn(alert, "\n"), alert);
        TY_ASSERT_CONTAINS(ty_test_read(monitoring("alerts_test.yml")), ty_test_format("alertname: %s\n", name));
        TY_ASSERT_CONTAINS(ty_test_read("docs/operations.md"), ty_test_format("\n| `%s` |", name));
    }
}
END_TEST

START_TEST(the_metrics_follow_what_happens)
{
    ty_cluster *cluster = TY_GAME(.options = TY_LIST("--unlimited"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *text = ty_test_repeat("x", 100);

    for (int i = 0; i < 448; i++)
        TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{'text': '%s'}", text));
    TY_EXPECT(ty_player_call(ann, "shop.Buy", "{'item': 2}"), TY_INVALID_ARGUMENT);

    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_handler_seconds_count{opcode=\"shop.Buy\"}") == 1);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_handler_seconds_count{opcode=\"echo.Echo\"}"), 448);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_request_errors_total{code=\"INVALID_ARGUMENT\"}"), 1);
    ck_assert_int_gt(ty_cluster_metric(cluster, "world-1", "tyr_commit_seconds_count"), 0);
    ck_assert_int_gt(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_bytes_total{direction=\"in\"}"), 44800);
    ck_assert_int_gt(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_bytes_total{direction=\"out\"}"), 0);

    size_t held = ty_player_send(ann, "notes.Write", "{%s}", ty_game_gate(true));
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_waiting_requests") == 1);
    ty_game_open_gate();
    TY_EXPECT_OK(ty_player_reply(ann, held));
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_waiting_requests"), 0);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_queued_jobs"), 0);

    ty_cluster_replace(cluster, "login-1", SIGTERM);
    ty_cluster_replace(cluster, "world-1", SIGKILL);
    TY_AWAIT(ann->back && ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_failovers_total") > 0);
    ck_assert_int_eq(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_failovers_total"), 1);
    ck_assert_int_gt(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_resumes_total"), 0);
}
END_TEST

TY_SUITE("metrics", &the_metrics_are_clean_and_have_all_that_the_alerts_and_the_dashboard_ask_for,
         &each_alert_fires_when_it_should_and_has_its_advice, &the_metrics_follow_what_happens);
