#include "tests/integration/talk.h"

#include "tests/integration/raw.h"

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

static const char *with_body(const char *first_line, const char *headers, const char *body)
{
    return ty_json_format("%s\r\n%sContent-Length: %zu\r\n\r\n%s", first_line, headers, strlen(body), body);
}

/* The other end may have refused it and closed already. */
void ty_talk_send(int fd, const char *text)
{
    send(fd, text, strlen(text), MSG_NOSIGNAL);
}

int ty_talk_open(uint16_t port, const char *text)
{
    int fd = ty_raw_dial(port, NULL);
    ck_assert_msg(fd >= 0, "cannot connect to port %u", port);
    ty_talk_send(fd, text);
    return fd;
}

int ty_talk_post(uint16_t port, const char *path, const char *headers, const char *body)
{
    return ty_talk_open(port, with_body(ty_test_format("POST %s HTTP/1.1", path), headers, body));
}

bool ty_talk_has_heard(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

/* False at the end. */
static bool hear_more(int fd, const char **text)
{
    char bytes[65536];
    TY_AWAIT(ty_talk_has_heard(fd));
    ssize_t size = recv(fd, bytes, sizeof bytes, 0);
    if (size > 0)
        *text = ty_test_format("%s%.*s", *text, (int)size, bytes);
    return size > 0;
}

const char *ty_talk_hear(int fd)
{
    const char *text = "";
    while (hear_more(fd, &text))
        continue;
    close(fd);
    return text;
}

const char *ty_talk_ask(uint16_t port, const char *request)
{
    int fd = ty_raw_dial(port, NULL);
    if (fd < 0)
        return "";
    ty_talk_send(fd, request);
    ty_buf response = {0};
    char chunk[8192];
    for (ssize_t size; (size = recv(fd, chunk, sizeof chunk, 0)) > 0;)
        ty_buf_append(&response, chunk, (size_t)size);
    close(fd);
    ty_buf_append(&response, "", 1);
    const char *text = ty_test_format("%s", (const char *)ty_buf_bytes(&response));
    ty_buf_release(&response);
    return text;
}

unsigned ty_talk_code(const char *response)
{
    return strchr(response, ' ') ? strtoul(strchr(response, ' '), NULL, 10) : 0;
}

json_t *ty_talk_json(const char *response)
{
    TY_ASSERT_CONTAINS(response, "\r\n\r\n{");
    const char *body = strstr(response, "\r\n\r\n{") + strlen("\r\n\r\n");
    return ty_json_parse(body, strlen(body));
}

ty_mock ty_mock_create(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(fd, SOMAXCONN), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    return (ty_mock){fd, ty_test_format("http://127.0.0.1:%u", ntohs(address.sin_port))};
}

static bool is_whole(const char *request)
{
    const char *end = strstr(request, "\r\n\r\n"), *length = strstr(request, "Content-Length:");
    return end && (!length || strlen(end) - strlen("\r\n\r\n") >= strtoul(strchr(length, ':') + 1, NULL, 10));
}

int ty_mock_accept(const ty_mock *mock, const char **request)
{
    TY_AWAIT(ty_talk_has_heard(mock->listener));
    int fd = accept4(mock->listener, NULL, NULL, SOCK_CLOEXEC);
    const char *text = "";
    while (!is_whole(text))
        ck_assert_msg(hear_more(fd, &text), "the request ended early: %s", text);
    if (request)
        *request = text;
    return fd;
}

void ty_mock_respond(int fd, unsigned code, const char *headers, const char *body)
{
    ty_talk_send(fd, with_body(ty_test_format("HTTP/1.1 %u X\r\nConnection: close", code), headers, body));
    close(fd);
}
