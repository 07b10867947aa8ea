/* What an operator does to a cluster: `tyr admin`, and HTTP on an admin port. */
#ifndef TY_TESTS_OPERATOR_H
#define TY_TESTS_OPERATOR_H

#include "tests/integration/answer.h"
#include "tests/integration/cluster.h"

/* Runs `tyr admin --json` with these words. TY_ADMIN asserts that it succeeds, and gives the answer. */
#define TY_ADMIN_RUN(cluster, ...) TY_RUN("tyr", "admin", "--json", "--dir", ty_cluster_dir(cluster), __VA_ARGS__)
#define TY_ADMIN(cluster, ...) ty_operator_answer(TY_ADMIN_RUN(cluster, __VA_ARGS__))
json_t *ty_operator_answer(ty_outcome outcome);

/* Waits until the process `name` answers for `count` processes. */
void ty_operator_await_members(ty_cluster *cluster, const char *name, size_t count);

typedef struct ty_response {
    int code; /* 0 if none came */
    const char *text;
    json_t *json;
} ty_response;

/* `token` may be NULL. With a `body`, in which ' stands for ", it is a POST. */
ty_response ty_operator_http(ty_cluster *cluster, const char *name, const char *path, const char *token,
                             const char *body);

/* The development token of `tyr up`. */
const char *ty_operator_token(const ty_cluster *cluster);

#endif
