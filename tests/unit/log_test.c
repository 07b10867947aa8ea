/* The log. Each test is a process of its own, whose standard error is a pipe. */
#include "base/log.h"
#include "base/log_format.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "tests/suite.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

static const char hostile[] = "a\nERROR \"b\\\x1b[2J\r\xe2\x80\xa8\xc2\x85\xff é";
static const ty_log_subject subject = {.user = 7, .role = 8, .number = 9, .opcode = 256, .message = "echo.Echo"};

static char folder[] = "/tmp/tyr-log-XXXXXX";
static int console, old_stderr;
static char text[1 << 20];

static void start(ty_log_desc desc)
{
    int ends[2];
    ck_assert_int_eq(pipe2(ends, 0), 0);
    console = ends[0];
    old_stderr = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    desc.folder = desc.file_bytes ? mkdtemp(folder) : "";
    ck_assert_int_eq(ty_log_start(&desc, &(ty_error){0}), TY_OK);
}

static const char *read_console_until(const char *part)
{
    for (size_t size = 0; text[size] = '\0', !strstr(text, part);) {
        ssize_t more = read(console, text + size, sizeof text - 1 - size);
        ck_assert_int_gt(more, 0);
        size += more;
    }
    return text;
}

/* Removes the file. NULL if there is none. */
static const char *take_file(const char *suffix)
{
    char path[64];
    snprintf(path, sizeof path, "%s/tyr.log%s", folder, suffix);
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return NULL;
    text[read(fd, text, sizeof text - 1)] = '\0';
    close(fd);
    unlink(path);
    rmdir(folder);
    return text;
}

START_TEST(what_a_player_typed_stays_inside_its_line)
{
    ty_log_text line;
    ty_log_format(&line, &(ty_log_record){TY_LOG_INFO, subject, hostile}, "world-1", 1500, false);
    ck_assert_str_eq(line.bytes,
                     "1970-01-01T00:00:01.500Z INFO world-1: user=7 role=8 opcode=256 (echo.Echo) request=9: "
                     "a\\x0aERROR \"b\\\\x1b[2J\\x0d\\u2028\\u0085? é\n");

    ty_log_format(&line, &(ty_log_record){TY_LOG_INFO, subject, hostile, "{\"a\":\"\xe2\x80\xa8\"}"}, "world-1", 1500,
                  true);
    ck_assert_str_eq(
        line.bytes,
        "{\"time\":\"1970-01-01T00:00:01.500Z\",\"level\":\"INFO\",\"process\":\"world-1\",\"user\":\"7\","
        "\"role\":\"8\",\"opcode\":256,\"message\":\"echo.Echo\",\"request\":9,"
        "\"text\":\"a\\u000aERROR \\\"b\\\\\\u001b[2J\\u000d\\u2028\\u0085? é\",\"details\":{\"a\":\"\\u2028\"}}\n");

    ty_log_format(&line, &(ty_log_record){.text = "\xe2\x80\x8e\xe2\x80\x8f\xd8\x9c"}, "world-1", 1500, false);
    ck_assert_str_eq(line.bytes, "1970-01-01T00:00:01.500Z DEBUG world-1: \\u200e\\u200f\\u061c\n");
}

START_TEST(the_longest_line_is_still_json)
{
    char controls[2 * TY_LOG_TEXT_BYTES] = "", details[TY_LOG_DETAILS_BYTES] = "";
    memset(controls, '\1', sizeof controls - 1);
    memset(details, 0x7F, sizeof details - 1);
    memcpy(details, (char[]){'{', '"'}, 2);
    memcpy(details + sizeof details - 5, "\":1}", 5);
    ty_log_subject long_names = {UINT64_MAX, UINT64_MAX, UINT32_MAX, UINT16_MAX, controls, controls, controls};

    ty_log_text line;
    ty_log_format(&line, &(ty_log_record){TY_LOG_ERROR, long_names, controls, details}, "world-1", 0, true);

    json_t *parsed = json_loadb(line.bytes, line.size_bytes, 0, NULL);
    ck_assert_uint_eq(json_string_length(json_object_get(parsed, "text")), TY_LOG_TEXT_BYTES);
    json_decref(parsed);
}

START_TEST(a_flood_is_summed_up_and_holds_back_no_other_line)
{
    start((ty_log_desc){.console = true, .queue_bytes = 4096, .lines_per_second = 3});
    for (int i = 1; i <= 1000; i++)
        TY_WARN("again %d", i);
    TY_INFO("something else");
    ty_log_tick();
    TY_WARN("again %d", 1001);

    read_console_until("again 1001\n");
    dup2(old_stderr, STDERR_FILENO);
    ck_assert_ptr_nonnull(strstr(text, "again 3\n"));
    ck_assert_ptr_nonnull(strstr(text, "something else\n"));
    ck_assert_ptr_nonnull(strstr(text, "WARNING tyr: left out 997 more lines such as: again 4\n"));
    ck_assert_ptr_null(strstr(text, "again 5\n"));
}

START_TEST(a_console_that_is_not_read_stalls_nobody_and_last_words_wait_for_it)
{
    start((ty_log_desc){.console = true, .queue_bytes = 4096});
    for (int i = 0; i < 20000; i++)
        TY_INFO("line %d", i);
    ty_log_begin_last_words();
    TY_ERROR("last words");
    int64_t dropped = ty_metrics_sum("tyr_refusals_total"), written = 0;

    for (const char *line = read_console_until("last words\n"); (line = strstr(line + 1, ": line "));)
        written++;
    ty_log_tick();
    read_console_until(" lines\n");
    dup2(old_stderr, STDERR_FILENO);
    ck_assert_int_gt(dropped, 0);
    ck_assert_int_eq(written + dropped, 20000);
    ck_assert_int_eq(strtol(strstr(text, "too slow, and lacks") + strlen("too slow, and lacks"), NULL, 10), dropped);
}

START_TEST(the_file_is_rotated_between_lines_and_few_are_kept)
{
    start((ty_log_desc){.file_bytes = 8192, .old_files = 2});
    for (int i = 0; i < 1000; i++)
        TY_INFO("line %03d", i);
    dup2(old_stderr, STDERR_FILENO);

    ck_assert_ptr_null(take_file(".3"));
    long next = -1;
    for (const char *const *suffix = (const char *[]){".2", ".1", "", NULL}; *suffix; suffix++) {
        ck_assert_uint_le(strlen(take_file(*suffix)), 8192);
        for (const char *line = text; (line = strstr(line + 1, ": line ")); next++) {
            long number = strtol(line + strlen(": line "), NULL, 10);
            ck_assert(next < 0 || number == next);
            next = number;
        }
    }
    ck_assert_int_eq(next, 1000);
}

TY_SUITE("log", &what_a_player_typed_stays_inside_its_line, &the_longest_line_is_still_json,
         &a_flood_is_summed_up_and_holds_back_no_other_line,
         &a_console_that_is_not_read_stalls_nobody_and_last_words_wait_for_it,
         &the_file_is_rotated_between_lines_and_few_are_kept);
