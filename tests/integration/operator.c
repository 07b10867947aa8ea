#include "tests/integration/operator.h"

#include "tests/integration/talk.h"

json_t *ty_operator_answer(ty_outcome outcome)
{
    ck_assert_msg(outcome.status == 0, "tyr admin exited with status %d: %.1000s", outcome.status, outcome.err);
    json_t *answer = ty_json_parse(outcome.out, strlen(outcome.out));
    ck_assert_ptr_nonnull(answer);
    return answer;
}

static size_t count_replies(ty_cluster *cluster, const char *name)
{
    return ty_test_count(ty_operator_http(cluster, name, "/api/status", ty_operator_token(cluster), NULL).text,
                         "\"reply\"");
}

void ty_operator_await_members(ty_cluster *cluster, const char *name, size_t count)
{
    TY_AWAIT(count_replies(cluster, name) == count);
}

ty_response ty_operator_http(ty_cluster *cluster, const char *name, const char *path, const char *token,
                             const char *body)
{
    const char *authorization = token ? ty_test_format("Authorization: Bearer %s\r\n", token) : "";
    const char *request =
        ty_json_format("%s %s HTTP/1.1\r\nHost: tyr\r\nContent-Length: %zu\r\n%s\r\n%s", body ? "POST" : "GET", path,
                       body ? strlen(body) : 0, authorization, body ? body : "");
    const char *response = ty_talk_ask(ty_cluster_port(cluster, name, "admin"), request);
    const char *head_end = strstr(response, "\r\n\r\n"), *text = head_end ? head_end + strlen("\r\n\r\n") : "";
    return (ty_response){(int)ty_talk_code(response), text, ty_json_parse(text, strlen(text))};
}

const char *ty_operator_token(const ty_cluster *cluster)
{
    const char *line = ty_test_read(ty_test_format("%s/admin.token", ty_cluster_dir(cluster)));
    return ty_test_format("%.*s", (int)strcspn(line, "\n"), line);
}
