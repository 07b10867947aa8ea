/* One libFuzzer program, with a target for each parser. docs/development.md is the guide.
 *
 * A target says with TY_ASSERT what must hold for every input. It keeps nothing from one to the next, and reaches
 * nothing outside its process. */
#ifndef TY_FUZZ_H
#define TY_FUZZ_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/memory.h"

#include <protobuf-c/protobuf-c.h>

typedef struct fuzz_input {
    const uint8_t *bytes;
    size_t size_bytes;
} fuzz_input;

typedef struct fuzz_target {
    const char *name;
    void (*run)(fuzz_input input);
    void (*sow)(void); /* makes the first inputs */
    struct fuzz_target *next;
} fuzz_target;

void fuzz_register(fuzz_target *target);

/* For the functions run_NAME and sow_NAME. */
#define FUZZ_TARGET(name)                                          \
    static fuzz_target target_##name;                              \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        fuzz_register(&target_##name);                             \
    }                                                              \
    static fuzz_target target_##name = {#name, run_##name, sow_##name}

/* Running. What these return is in `fuzz_memory`, which lasts for one input, and whose pieces have guarded ends. */

extern ty_arena fuzz_memory;

/* These take from the start of an input, and past its end give zeros or less than was asked for. A piece has its size
 * in two bytes before it. A cut is the next part of a stream, of a size that follows from `*random`. */
uint32_t fuzz_number(fuzz_input *input, size_t size_bytes);
fuzz_input fuzz_take(fuzz_input *input, size_t size_bytes);
fuzz_input fuzz_piece(fuzz_input *input);
fuzz_input fuzz_cut(fuzz_input *input, unsigned *random);

/* Up to its first NUL. */
char *fuzz_text(fuzz_input input);

/* The path of a file in memory that holds it, until the next call. */
const char *fuzz_file(fuzz_input input);

static inline fuzz_input fuzz_view(const ty_buf *buf)
{
    return (fuzz_input){ty_buf_bytes(buf), ty_buf_size(buf)};
}

/* Moves the bytes out of a buffer. */
fuzz_input fuzz_keep(ty_buf *buf);

bool fuzz_same(fuzz_input one, fuzz_input other);

/* A refusal has a status, and gives its reason as text. */
void fuzz_check_error(const ty_error *error);

/* Sowing. A seed is put together in `fuzz_seed`, and fuzz_sow adds it and starts the next. */

extern ty_buf fuzz_seed;

void fuzz_put_number(uint32_t number, size_t size_bytes);
void fuzz_put(fuzz_input bytes);
void fuzz_put_piece(fuzz_input bytes);
void fuzz_put_file(const char *path);
void fuzz_sow(void);

#define FUZZ_LITERAL(text) ((fuzz_input){(const uint8_t *)(text), sizeof(text) - 1})
#define FUZZ_SOW(text) (fuzz_put(FUZZ_LITERAL(text)), fuzz_sow())

/* The binary form of a message that is given as JSON. */
fuzz_input fuzz_packed(const ProtobufCMessageDescriptor *type, const char *json);

/* Words for the fuzzer to insert, which it cannot learn from libraries that were built without it: a list with spaces
 * between, and the names of a type's fields. */
void fuzz_add_words(const char *words);
void fuzz_add_names(const ProtobufCMessageDescriptor *type);

#endif
