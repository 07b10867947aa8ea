/* The byte-exact examples of docs/protocol.md. Each is a fenced block that opens with "```wire NAME":
 *
 *     > 54 59 "text\r\n"    # what the client sends
 *       00 04               # a line without an arrow goes on with the step before
 *     < 54 59 ?? ??         # what the server sends; ?? is any byte
 */
#ifndef TY_TESTS_EXAMPLE_H
#define TY_TESTS_EXAMPLE_H

#include "tests/integration/raw.h"

enum {
    TY_EXAMPLE_STEPS = 32,
    TY_EXAMPLE_BYTES = 1500,
};

/* On a transport of datagrams, a step is one datagram. */
typedef struct ty_example_step {
    bool from_client;
    const char *page;
    unsigned line;
    size_t size_bytes;
    uint8_t bytes[TY_EXAMPLE_BYTES];
    bool is_any[TY_EXAMPLE_BYTES];
} ty_example_step;

typedef struct ty_example {
    size_t count;
    ty_example_step steps[TY_EXAMPLE_STEPS];
} ty_example;

/* The example must exist. It lives as long as the test. */
const ty_example *ty_example_read(const char *name);
const ty_example *ty_example_read_in(const char *page, const char *name);

/* Asserts that these are exactly the bytes of the step. */
void ty_example_expect(const ty_example_step *step, const uint8_t *bytes, size_t size_bytes);

/* Plays the client of an example on a stream, and asserts each step of the server. */
void ty_example_play(const char *name, ty_raw *raw);

#endif
