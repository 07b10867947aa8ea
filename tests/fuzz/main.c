/* tyr-fuzz --sow=FOLDER                               writes FOLDER/NAME/words and FOLDER/NAME/seed-* for each target
 * tyr-fuzz --target=NAME [--learn=COUNT] ARGUMENT...  is libFuzzer, which ignores an option with two dashes
 *
 * With --learn, libFuzzer sees the coverage of only the first COUNT inputs, its seeds. Coverage differs from run to
 * run, with the order of a Lua table for one, and would steer the later inputs. */
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "base/log.h"
#include "wire/body.h"
#include "wire/text.h"

#include <jansson.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOW "--sow="
#define TARGET "--target="
#define LEARN "--learn="

ty_arena fuzz_memory;
ty_buf fuzz_seed;

static fuzz_target *targets, *chosen;
static unsigned long inputs_to_learn = ULONG_MAX;

static struct {
    const char *folder;
    unsigned count;
    FILE *words;
} sowing;

void fuzz_register(fuzz_target *target)
{
    target->next = targets;
    targets = target;
}

/* Running. */

uint32_t fuzz_number(fuzz_input *input, size_t size_bytes)
{
    uint32_t number = 0;
    for (; size_bytes && input->size_bytes; size_bytes--, input->size_bytes--)
        number = number << 8 | *input->bytes++;
    return number;
}

static fuzz_input copy(fuzz_input from)
{
    uint8_t *bytes = ty_arena_alloc(&fuzz_memory, from.size_bytes);
    return (fuzz_input){from.bytes ? memcpy(bytes, from.bytes, from.size_bytes) : bytes, from.size_bytes};
}

fuzz_input fuzz_take(fuzz_input *input, size_t size_bytes)
{
    fuzz_input taken = copy((fuzz_input){input->bytes, TY_MIN(size_bytes, input->size_bytes)});
    input->bytes += taken.size_bytes;
    input->size_bytes -= taken.size_bytes;
    return taken;
}

fuzz_input fuzz_piece(fuzz_input *input)
{
    return fuzz_take(input, fuzz_number(input, 2));
}

/* A long stream is cut more coarsely, as some readers start again with each part. */
fuzz_input fuzz_cut(fuzz_input *input, unsigned *random)
{
    size_t longest_bytes = rand_r(random) % 4 ? 8 : input->size_bytes / 2 + 1;
    return fuzz_take(input, 1 + (size_t)rand_r(random) % longest_bytes);
}

char *fuzz_text(fuzz_input input)
{
    return ty_arena_copy(&fuzz_memory, input.bytes, strnlen((const char *)input.bytes, input.size_bytes));
}

const char *fuzz_file(fuzz_input input)
{
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("input", 0);
    TY_ASSERT(ftruncate(fd, 0) == 0 && pwrite(fd, input.bytes, input.size_bytes, 0) == (ssize_t)input.size_bytes);
    return ty_arena_format(&fuzz_memory, "/proc/self/fd/%d", fd);
}

fuzz_input fuzz_keep(ty_buf *buf)
{
    fuzz_input kept = copy(fuzz_view(buf));
    ty_buf_release(buf);
    return kept;
}

bool fuzz_same(fuzz_input one, fuzz_input other)
{
    return one.size_bytes == other.size_bytes &&
           (!one.size_bytes || memcmp(one.bytes, other.bytes, one.size_bytes) == 0);
}

void fuzz_check_error(const ty_error *error)
{
    TY_ASSERT(error->status != TY_OK && *error->message);
    TY_ASSERT(ty_text_is_valid(error->message, strlen(error->message)));
}

/* Sowing. */

void fuzz_put_number(uint32_t number, size_t size_bytes)
{
    while (size_bytes--)
        *ty_buf_extend(&fuzz_seed, 1) = (uint8_t)(number >> 8 * size_bytes);
}

void fuzz_put(fuzz_input bytes)
{
    ty_buf_append(&fuzz_seed, bytes.bytes, bytes.size_bytes);
}

void fuzz_put_piece(fuzz_input bytes)
{
    fuzz_put_number((uint32_t)bytes.size_bytes, 2);
    fuzz_put(bytes);
}

void fuzz_put_file(const char *path)
{
    ty_buf loaded = {0};
    TY_ASSERT(ty_file_load(&loaded, path, SIZE_MAX) == 0);
    fuzz_put(fuzz_keep(&loaded));
}

void fuzz_sow(void)
{
    FILE *file = fopen(ty_arena_format(&fuzz_memory, "%s/seed-%02u", sowing.folder, sowing.count++), "wb");
    TY_ASSERT(file && fwrite(ty_buf_bytes(&fuzz_seed), ty_buf_size(&fuzz_seed), 1, file) == 1 && fclose(file) == 0);
    ty_buf_release(&fuzz_seed);
}

fuzz_input fuzz_packed(const ProtobufCMessageDescriptor *type, const char *json)
{
    ty_message text = {.flags = TY_FLAG_JSON, .size_bytes = (uint32_t)strlen(json), .body = (const uint8_t *)json};
    const ProtobufCMessage *message = ty_body_decode(type, &text, 16, &fuzz_memory, &(ty_error){0});
    TY_ASSERT(message);
    ty_buf packed = {0};
    ty_body_pack(&packed, message);
    return fuzz_keep(&packed);
}

void fuzz_add_words(const char *words)
{
    for (; *words; words += *words == ' ') {
        fputc('"', sowing.words);
        for (; *words && *words != ' '; words++)
            fprintf(sowing.words, "\\x%02x", (uint8_t)*words);
        fputs("\"\n", sowing.words);
    }
}

void fuzz_add_names(const ProtobufCMessageDescriptor *type)
{
    for (unsigned i = 0; i < type->n_fields; i++)
        fuzz_add_words(type->fields[i].name);
}

static void sow_all(const char *folder)
{
    for (const fuzz_target *target = targets; target; target = target->next) {
        sowing.folder = ty_arena_format(&fuzz_memory, "%s/%s", folder, target->name);
        sowing.count = 0;
        TY_ASSERT(mkdir(sowing.folder, 0777) == 0);
        sowing.words = fopen(ty_arena_format(&fuzz_memory, "%s/words", sowing.folder), "w");
        TY_ASSERT(sowing.words);
        fuzz_add_words("\xc3\xa9 \xff");
        target->sow();
        TY_ASSERT(fclose(sowing.words) == 0);
    }
}

/* libFuzzer's way in. */

static void forget_coverage(void)
{
    extern uint8_t first_counter[] __asm__("__start___sancov_cntrs"), counters_end[] __asm__("__stop___sancov_cntrs");
    memset(first_counter, 0, (size_t)(counters_end - first_counter));
}

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    TY_ASSERT(sodium_init() >= 0);
    json_object_seed(1);
    ty_log_configure("fuzz", TY_LOG_ERROR);
    const char *first = *count > 1 ? (*arguments)[1] : "";
    if (strncmp(first, SOW, strlen(SOW)) == 0) {
        sow_all(first + strlen(SOW));
        exit(0);
    }
    if (*count > 2 && strncmp((*arguments)[2], LEARN, strlen(LEARN)) == 0)
        inputs_to_learn = 1 + strtoul((*arguments)[2] + strlen(LEARN), NULL, 10); /* an empty one comes first */
    for (chosen = targets; chosen; chosen = chosen->next)
        if (strncmp(first, TARGET, strlen(TARGET)) == 0 && strcmp(first + strlen(TARGET), chosen->name) == 0)
            return 0;
    fputs("The first argument must be " SOW "FOLDER, or " TARGET " and one of:", stderr);
    for (const fuzz_target *target = targets; target; target = target->next)
        fprintf(stderr, " %s", target->name);
    fputc('\n', stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    chosen->run((fuzz_input){bytes, size_bytes});
    ty_arena_release(&fuzz_memory);
    if (inputs_to_learn)
        inputs_to_learn--;
    else
        forget_coverage();
    return 0;
}
