/* What a server said, as a test reads it. Tests write JSON with ' for ", so that it needs no escapes. */
#ifndef TY_TESTS_ANSWER_H
#define TY_TESTS_ANSWER_H

#include "tests/integration/harness.h"

#include <jansson.h>
#include <stdarg.h>

/* A reply or a push. It lives as long as the test. */
typedef struct ty_answer {
    const char *name;
    ty_status status;
    const char *text; /* why, where `status` is not TY_OK */
    json_t *body;     /* NULL if it is not JSON */
    uint32_t sender;
    size_t order; /* of its arrival, among all that its player got */
} ty_answer;

/* Asserts the status of an answer, and gives its body. */
#define TY_EXPECT(answer, status) ty_answer_expect(answer, status, __FILE__, __LINE__)
#define TY_EXPECT_OK(answer) TY_EXPECT(answer, TY_OK)
json_t *ty_answer_expect(ty_answer answer, ty_status status, const char *file, int line);

/* The field at a path such as "items.0.count". One that JSON left out is 0 or "". A number may be in a string. */
json_t *ty_json_at(json_t *value, const char *path);
uint64_t ty_json_number(json_t *value, const char *path);
const char *ty_json_text(json_t *value, const char *path);

/* NULL if it is not JSON. It lives as long as the test. */
json_t *ty_json_parse(const void *bytes, size_t size_bytes);

/* Formats a body, with " for each '. */
const char *ty_json_format(const char *format, ...) TY_PRINTF(1, 2);
const char *ty_json_format_va(const char *format, va_list arguments) TY_PRINTF(1, 0);

#endif
