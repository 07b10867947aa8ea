/* Both ends of HTTP on 127.0.0.1, by hand, so that a test decides what arrives when. Waits poll the players. */
#ifndef TY_TESTS_TALK_H
#define TY_TESTS_TALK_H

#include "tests/integration/player.h"

/* Connects, sends `text`, and returns the descriptor. */
int ty_talk_open(uint16_t port, const char *text);
void ty_talk_send(int fd, const char *text);

/* The same with a POST. `headers` is "" or whole lines. In `body`, ' stands for ". */
int ty_talk_post(uint16_t port, const char *path, const char *headers, const char *body);

/* Whether bytes, or the end, have come. */
bool ty_talk_has_heard(int fd);

/* All that comes until the other end closes. Closes `fd`. */
const char *ty_talk_hear(int fd);

/* The whole response, or "" if nothing listens. Unlike the others, it polls no player. */
const char *ty_talk_ask(uint16_t port, const char *request);

/* The code of a response, and its body as JSON. */
unsigned ty_talk_code(const char *response);
json_t *ty_talk_json(const char *response);

/* A server that the test plays. */
typedef struct ty_mock {
    int listener;
    const char *url; /* "http://127.0.0.1:PORT" */
} ty_mock;

ty_mock ty_mock_create(void);

/* Waits for the next connection and for its whole request, and returns the descriptor. `request` may be NULL. */
int ty_mock_accept(const ty_mock *mock, const char **request);

/* Responds, as ty_talk_post asks, and closes `fd`. */
void ty_mock_respond(int fd, unsigned code, const char *headers, const char *body);

#endif
