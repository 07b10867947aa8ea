#include "tests/integration/operator.h"

#include "tests/integration/raw.h"

#include <sys/socket.h>
#include <unistd.h>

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
    int fd = ty_raw_dial(ty_cluster_port(cluster, name, "admin"), NULL);
    if (fd < 0)
        return (ty_response){.text = ""};
    ty_buf bytes = {0};
    ty_buf_printf(&bytes, "%s %s HTTP/1.1\r\nHost: tyr\r\nContent-Length: %zu\r\n", body ? "POST" : "GET", path,
                  body ? strlen(body) : 0);
    if (token)
        ty_buf_printf(&bytes, "Authorization: Bearer %s\r\n", token);
    ty_buf_printf(&bytes, "\r\n%s", body ? body : "");
    for (char *quote = (char *)ty_buf_bytes(&bytes); (quote = strchr(quote, '\''));)
        *quote = '"';
    send(fd, ty_buf_bytes(&bytes), ty_buf_size(&bytes), MSG_NOSIGNAL);
    ty_buf_truncate(&bytes, 0);
    char chunk[8192];
    for (ssize_t size; (size = recv(fd, chunk, sizeof chunk, 0)) > 0;)
        ty_buf_append(&bytes, chunk, (size_t)size);
    close(fd);
    ty_buf_append(&bytes, "", 1);
    const char *head = (const char *)ty_buf_bytes(&bytes), *end = strstr(head, "\r\n\r\n");
    ty_response response = {end ? (int)strtol(head + strlen("HTTP/1.1"), NULL, 10) : 0,
                            ty_test_format("%s", end ? end + 4 : "")};
    response.json = ty_json_parse(response.text, strlen(response.text));
    ty_buf_release(&bytes);
    return response;
}

const char *ty_operator_token(const ty_cluster *cluster)
{
    const char *line = ty_test_read(ty_test_format("%s/admin.token", ty_cluster_dir(cluster)));
    return ty_test_format("%.*s", (int)strcspn(line, "\n"), line);
}
