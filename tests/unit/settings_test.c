#include "base/buf.h"
#include "base/memory.h"
#include "body_sample.pb-c.h"
#include "settings/settings.h"
#include "tests/suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENVIRONMENT(...) ((char *const[]){__VA_ARGS__, NULL})
#define WITH_SAMPLE "world: {modules: [sample, plain]}\nmodules:\n"

static ty_settings *settings;
static ty_error error;

/* Reads `yaml` as game/tyr.yaml, in a folder that is gone again afterwards. */
static const Settings__Settings *load(const char *yaml, char *const *environment)
{
    char folder[] = "/tmp/tyr-settings-XXXXXX";
    ck_assert(mkdtemp(folder) && chdir(folder) == 0 && mkdir("game", 0700) == 0);
    FILE *file = fopen("game/tyr.yaml", "w");
    ck_assert(file && fputs(yaml, file) >= 0 && fclose(file) == 0);
    ty_settings_destroy(settings);
    settings = ty_settings_create("game/tyr.yaml", environment, &error);
    ck_assert(unlink("game/tyr.yaml") == 0 && rmdir("game") == 0 && chdir("/") == 0 && rmdir(folder) == 0);
    return settings ? ty_settings_values(settings) : NULL;
}

static const Settings__Settings *must_load(const char *yaml, char *const *environment)
{
    const Settings__Settings *values = load(yaml, environment);
    ck_assert_msg(values, "%s", error.message);
    return values;
}

static const BodySample__All *bind_sample(void)
{
    return ty_settings_bind_module(settings, "sample", &body_sample__all__descriptor, &error);
}

static void expect_refused(const void *result, const char *start, const char *words)
{
    ck_assert_msg(!result, "accepted, in place of \"%s ... %s\"", start, words);
    ck_assert_msg(strncmp(error.message, start, strlen(start)) == 0 && strstr(error.message, words),
                  "\"%s\" is not \"%s ... %s\"", error.message, start, words);
}

START_TEST(without_a_file_every_section_has_its_defaults)
{
    settings = ty_settings_create(NULL, NULL, &error);
    ck_assert_msg(settings, "%s", error.message);
    const Settings__Settings *values = ty_settings_values(settings);
    ck_assert_uint_eq(values->gateway->port, 7000);
    ck_assert_int_eq(values->log->level, SETTINGS__LOG__LEVEL__INFO);
    ck_assert_str_eq(values->cluster->secret_file, "tyr.secret");
    ck_assert_str_eq(bind_sample()->text, "");
}

START_TEST(a_file_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        "gateway:\n  port: 80\nlog:\n  level: DEBUG\n",
        "\xef\xbb\xbfgateway:\r\n  port: 80  \r\nlog:\r\n  level: debug",
        "---\n{gateway: {port: '80', host: ~}, log: {level: \"Debug\"}}\n---\n",
        "# ports\ngateway:\n    port: !!int 080 # web\nlimits:\nmodules:\nlog: {level: 0}\n...\n",
    };
    for (size_t i = 0; i < TY_COUNT(forms); i++) {
        const Settings__Settings *values = must_load(forms[i], NULL);
        ck_assert(values->gateway->port == 80 && values->log->level == SETTINGS__LOG__LEVEL__DEBUG);
        ck_assert_str_eq(values->gateway->host, "0.0.0.0");
    }
    ck_assert_uint_eq(must_load("# nothing yet\n", NULL)->gateway->port, 7000);
}

START_TEST(a_mistake_is_named_with_its_file_and_line)
{
    static const char *const cases[][3] = {
        {"gateway:\n  prot: 1", ":2: gateway.prot:", "nearest valid one is \"port\""},
        {"\nmodule: {}", ":2: module:", "nearest valid one is \"modules\""},
        {"log:\n  level: warn", ":2: log.level:", "nearest valid one is WARNING"},
        {"log: {level: 9}", ":1: log.level:", "not \"9\""},
        {"gateway:\n  port: 80a", ":2: gateway.port:", "not \"80a\""},
        {"cluster: {lease_ms: 5.000}", ":1: cluster.lease_ms:", "whole number"},
        {"gateway: 7000", ":1: gateway:", "keys and values"},
        {"world:\n  modules: echo", ":2: world.modules:", "a list"},
        {"gateway:\n  port: 1\n  port: 2", ":3: gateway.port:", "twice"},
        {"log: {}\nlog: {}", ":2: log:", "twice"},
        {"modules: {}\nmodules: {}", ":2: modules:", "twice"},
        {"gateway:\n  port: 65536", ":2: gateway.port:", "from 0 to 65535, not 65536"},
        {"world:\n  threads: 0", ":2: world.threads:", "from 1 to 64"},
        {"login: {workers: 65}", ":1: login.workers:", "from 1 to 64"},
        {"limits: {unanswered: 257}", ":1: limits.unanswered:", "from 1 to 256"},
        {"world: {tick_ms: 0}", ":1: world.tick_ms:", "1 or more"},
        {"gateway: {host: localhost}", ":1: gateway.host:", "IP address"},
        {"process: {advertise: '::'}", ":1: process.advertise:", "wildcard"},
        {"process: {name: a b}", ":1: process.name:", "63"},
        {"cluster: {redis: 'localhost:6379'}", ":1: cluster.redis:", "redis://HOST"},
        {"cluster: {store: 'redis://h:65536'}", ":1: cluster.store:", "port"},
        {"cluster: {redis: 'redis://h/2'}", ":1: cluster.redis:", "database number"},
        {"cluster: {redis: 'redis://ann:%00@h'}", ":1: cluster.redis:", "%00"},
        {"cluster: {redis: 'redis://a,b'}", ":1: cluster.redis:", "one Redis"},
        {"cluster: {redis: 'redis://[::1'}", ":1: cluster.redis:", "[IPV6]"},
        {"cluster: {redis: 'redis+sentinel://a,b'}", ":1: cluster.redis:", "name the master"},
        {"cluster: {redis: 'redis://secret@h'}", ":1: cluster.redis:", "no password"},
        {"cluster: {redis: 'redis://:a/b@h'}", ":1: cluster.redis:", "%2F"},
        {"cluster: {redis: 'redis://h?prefix=a:*'}", ":1: cluster.redis:", "prefix of letters"},
        {"cluster: {redis: 'redis://h?db=1'}", ":1: cluster.redis:", "an option other than"},
        {"cluster: {redis: 'redis://h?password_file=/dev/null'}", ":1: cluster.redis:", "1 to 1023 bytes"},
        {"cluster: {store: 'postgres://h/game?colour=red'}", ":1: cluster.store:", "as libpq knows"},
        {"cluster: {store: 'postgres:///game'}", ":1: cluster.store:", "must have HOST"},
        {"cluster: {store: 'postgres://me:12/34@h/game'}", ":1: cluster.store:", "percent-encoded"},
        {"cluster: {redis: 'postgres://h/game'}", ":1: cluster.redis:", "redis://HOST"},
        {"cluster: {store: 'mysql://h'}", ":1: cluster.store:", "postgres://"},
        {"cluster: {secret_file: ''}", ":1: cluster.secret_file:", "file"},
        {"world:\n  modules:\n  - a\n  - a", ":4: world.modules.1:", "twice"},
        {"login: {modules: [../a]}", ":1: login.modules.0:", "name"},
        {"world:\n  spawn:\n  - count: 2", ":3: world.spawn.0.component:", "component"},
        {WITH_SAMPLE "  smaple: {}", ":3: modules.smaple:", "nearest that they list is \"sample\""},
        {WITH_SAMPLE "  plain:\n  plain:", ":4: modules.plain:", "twice"},
        {"modules: [echo]", ":1: modules:", "world.modules"},
        {"world: {modules: &x [*x]}", ":1:", "alias"},
        {"gateway: {<<: {port: 1}}", ":1: gateway.<<:", "unknown key"},
        {"process: {name: !env NAME}", ":1:", "tag"},
        {"process: {name: \"a\\0b\"}", ":1:", "NUL"},
        {"[a]: 1", ":1:", "a key must be a name"},
        {"log: {}\n---\nlog: {}", ":3:", "second document"},
        {"log:\n\tlevel: INFO", ":2:", "tab"},
        {"log:\u00a0\n  level: INFO", ":2:", "line 1 has a no-break space"},
        {"log: {}\n# caf\xe9 \n", ":2:", "UTF-8"},
        {"world:\n  modules: [a\nlog: {}", ":3:", "line 2"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        char *start = ty_heap_format("game/tyr.yaml%s", cases[i][1]);
        expect_refused(load(cases[i][0], NULL), start, cases[i][2]);
        free(start);
    }
}

START_TEST(a_file_is_bounded_in_size_and_depth_and_must_exist)
{
    size_t size = (1 << 20) + 1;
    char *text = ty_heap_zeroed(size + 1, 1);
    expect_refused(load(memset(text, '[', size - 1), NULL), "game/tyr.yaml:1:", "deeper than 32");
    expect_refused(load(memset(text, '#', size), NULL), "game/tyr.yaml:", "larger than");
    must_load(text + 1, NULL);
    free(text);
    expect_refused(ty_settings_create("/dev/zero", NULL, &error), "/dev/zero:", "larger than");
    expect_refused(ty_settings_create("/dev/null/tyr.yaml", NULL, &error), "/dev/null/tyr.yaml:", "cannot be read");
    expect_refused(ty_settings_create("/", NULL, &error), "/:", "directory");
}

START_TEST(an_error_never_repeats_a_secret)
{
    static const char *const files[] = {
        "cluster: {redis: 'http://me:hunter2@host'}",
        "cluster: {store: 'redis://:hunter2@host:99999'}",
        "cluster: {store: 'postgres://me:hunter2%@host'}",
        "cluster: {store: 'postgres://me:a@hunter2@host'}",
        "hunter2",
    };
    for (size_t i = 0; i < TY_COUNT(files); i++) {
        ck_assert_ptr_null(load(files[i], NULL));
        ck_assert_msg(!strstr(error.message, "hunter2"), "%s", error.message);
    }
}

START_TEST(the_environment_overrides_the_file)
{
    const Settings__Settings *values =
        must_load("gateway: {port: 1, adminPort: 2, threads: 3}\nworld: {modules: [a, b]}\nmodules: {b: {}}",
                  ENVIRONMENT("TYR_GATEWAY__PORT=0", "TYR_GATEWAY__ADMIN_PORT=9", "TYR_WORLD__MODULES=[c]",
                              "TYR_PROCESS__NAME=null", "TYR_CLUSTER__REDIS=redis://[::1]",
                              "TYR_CLUSTER__SECRET_FILE=[a]: #b=c", "TYR_LOGIN__SPAWN=[{component: x, integers: [-1]}]",
                              "TYR_GATEWAY_PORT=tcp://a__b", "OTHER__THING=1"));
    ck_assert(values->gateway->port == 0 && values->gateway->admin_port == 9 && values->gateway->threads == 3);
    ck_assert(values->world->n_modules == 1 && strcmp(values->world->modules[0], "c") == 0);
    ck_assert_str_eq(values->process->name, "null");
    ck_assert_str_eq(values->cluster->redis, "redis://[::1]");
    ck_assert_str_eq(values->cluster->secret_file, "[a]: #b=c");
    ck_assert(values->login->spawn[0]->count == 1 && values->login->spawn[0]->integers[0] == -1);
}

START_TEST(a_mistake_in_the_environment_names_its_variable)
{
    static char *const cases[][2] = {
        {"TYR_GATEWAY__PROT=1", "nearest valid one is \"port\""},
        {"TYR_GATWAY__PORT=1", "nearest valid one is \"gateway\""},
        {"TYR_GATEWAY__=1", "unknown key"},
        {"TYR_GATEWAY__PORT=", "whole number"},
        {"TYR_GATEWAY__PORT=70000", "65535"},
        {"TYR_GATEWAY__PORT__X=1", "give it whole"},
        {"TYR_WORLD__SPAWN__0__COUNT=1", "give it whole"},
        {"TYR_WORLD__MODULES=a,b", "[a, b]"},
        {"TYR_WORLD__MODULES=[a", "not valid YAML"},
        {"TYR_WORLD__MODULES=[a, a]", "world.modules.1: is listed twice"},
        {"TYR_CLUSTER__SECRET_FILE=\xff", "UTF-8"},
        {"TYR_MODULES__SHOP__CURRENCY=1", "lists this module"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        char *start = ty_heap_format("%.*s: ", (int)strcspn(cases[i][0], "="), cases[i][0]);
        expect_refused(load("gateway: {port: 1}", ENVIRONMENT(cases[i][0])), start, cases[i][1]);
        free(start);
    }
}

START_TEST(a_path_is_relative_to_whatever_gave_it)
{
    const char *yaml = "cluster: {secret_file: keys/s}\nprocess: {module_path: [lib, /opt/lib]}";
    const Settings__Settings *values = must_load(yaml, NULL);
    ck_assert_str_eq(values->cluster->secret_file, "game/keys/s");
    ck_assert_str_eq(values->process->module_path[0], "game/lib");
    ck_assert_str_eq(values->process->module_path[1], "/opt/lib");

    values = must_load(yaml, ENVIRONMENT("TYR_CLUSTER__SECRET_FILE=s", "TYR_PROCESS__MODULE_PATH=[here]"));
    ck_assert_str_eq(values->cluster->secret_file, "s");
    ck_assert_str_eq(values->process->module_path[0], "here");

    ck_assert_str_eq(must_load("", ENVIRONMENT("TYR_CLUSTER__LEASE_MS=9"))->cluster->secret_file, "game/tyr.secret");
}

START_TEST(a_module_gets_its_own_section_by_its_own_types)
{
    must_load(WITH_SAMPLE "  sample: {text: no, flag: yes, texts: [1, '~'], a_float: -.inf, by_number: {7: x}}",
              ENVIRONMENT("TYR_MODULES__SAMPLE__CHILD__TEXT=[x]", "TYR_MODULES__SAMPLE__CHILD={a_uint32: 4, text: y}"));
    for (int again = 0; again < 2; again++) {
        const BodySample__All *sample = bind_sample();
        ck_assert_msg(sample, "%s", error.message);
        ck_assert(strcmp(sample->text, "no") == 0 && sample->flag && sample->a_float < -1e38);
        ck_assert(strcmp(sample->texts[0], "1") == 0 && strcmp(sample->texts[1], "~") == 0);
        ck_assert(sample->n_by_number == 1 && sample->by_number[0]->key == 7);
        ck_assert(sample->child->a_uint32 == 4 && strcmp(sample->child->text, "[x]") == 0);
    }
    ck_assert_ptr_eq(ty_settings_bind_module(settings, "plain", NULL, &error), settings);
}

START_TEST(a_mistake_in_a_modules_section_is_named_when_it_loads)
{
    must_load(WITH_SAMPLE "  sample:\n    children:\n    - {}\n    - color: RED\n  plain:\n    size: 1", NULL);
    expect_refused(bind_sample(), "game/tyr.yaml:6: modules.sample.children.1.color:", "\"colour\"");
    expect_refused(ty_settings_bind_module(settings, "plain", NULL, &error), "game/tyr.yaml:8:", "no settings");

    must_load(WITH_SAMPLE "  sample:\n    by_name:\n      a: {}\n      a: {}", NULL);
    expect_refused(bind_sample(), "game/tyr.yaml:6: modules.sample.by_name.a:", "twice");

    must_load(WITH_SAMPLE, ENVIRONMENT("TYR_MODULES__SAMPLE__FLAG=maybe", "TYR_MODULES__PLAIN__SIZE=1"));
    expect_refused(bind_sample(), "TYR_MODULES__SAMPLE__FLAG: modules.sample.flag:", "true or false");
    expect_refused(ty_settings_bind_module(settings, "plain", NULL, &error),
                   "TYR_MODULES__PLAIN__SIZE:", "no settings");
}

START_TEST(a_later_refusal_points_at_the_value_or_the_nearest_key_above_it)
{
    must_load(WITH_SAMPLE "  sample:\n    children:\n    - {}\n    - flag: no\n      text: x",
              ENVIRONMENT("TYR_MODULES__SAMPLE__TEXT=x"));
    ck_assert_ptr_nonnull(bind_sample());
    static const char *const cases[][2] = {
        {"modules.sample.children.1.text", "game/tyr.yaml:7: modules.sample.children.1.text: is wrong"},
        {"modules.sample.children.0.text", "game/tyr.yaml:5: modules.sample.children.0.text: is wrong"},
        {"modules.sample.children.9", "game/tyr.yaml:4: modules.sample.children.9: is wrong"},
        {"modules.sample.text", "TYR_MODULES__SAMPLE__TEXT: modules.sample.text: is wrong"},
        {"gateway.port", "game/tyr.yaml: gateway.port: is wrong"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        ck_assert_int_eq(ty_settings_refuse(settings, cases[i][0], "is wrong", &error), TY_INVALID_ARGUMENT);
        ck_assert_str_eq(error.message, cases[i][1]);
    }
}

START_TEST(a_variable_that_is_refused_half_way_leaves_no_key_without_a_name)
{
    must_load(WITH_SAMPLE, ENVIRONMENT("TYR_MODULES__SAMPLE={[a]: 1}"));
    expect_refused(bind_sample(), "TYR_MODULES__SAMPLE: ", "a key must be a name");
    ty_settings_refuse(settings, "modules.sample.text", "is wrong", &error);
    ck_assert_str_eq(error.message, "TYR_MODULES__SAMPLE: modules.sample.text: is wrong");
}

/* `start`, then `count` times `before`, a number and `after`, and then `end`. */
static const Settings__Settings *load_many(const char *const parts[4], unsigned count)
{
    ty_buf yaml = {0};
    ty_buf_printf(&yaml, "%s", parts[0]);
    for (unsigned i = 0; i < count; i++)
        ty_buf_printf(&yaml, "%s%u%s", parts[1], i, parts[2]);
    ty_buf_printf(&yaml, "%s", parts[3]);
    const Settings__Settings *values = load((const char *)ty_buf_bytes(&yaml), NULL);
    ty_buf_release(&yaml);
    return values;
}

START_TEST(a_list_or_a_name_may_be_as_long_as_its_limit_and_no_longer)
{
    static const struct {
        const char *parts[4];
        unsigned most;
        const char *words;
    } limits[] = {
        {{"world: {modules: [", "m", ",", "]}"}, 256, "limit of 256 modules"},
        {{"services: [", "{name: s", "},", "]"}, 12, "limit of 12 services"},
        {{"services: [{name: sixteen", "", "", "}]"}, 8, "1 to 15"},
        {{"process: {name: p", "", "", "}"}, 36, "63"},
        {{"cluster: {store: 'postgres://h", ",h", "", "/game'}"}, 7, "at most 8 hosts"},
        {{"cluster: {redis: 'redis+sentinel://h", ",h", "", "/game'}"}, 8, "up to 9 Sentinels"},
        {{"world: {modules: [m", "", "", "]}"}, 36, "63"},
        {{"cluster: {redis: 'redis://abc", "", "", "'}"}, 120, "must have HOST"},
        {{"cluster: {redis: 'redis+sentinel://h/abc", "", "", "'}"}, 120, "must name the master"},
        {{"cluster: {redis: 'redis://h?prefix=abc", "", "", "'}"}, 120, "must have a prefix"},
        {{"cluster: {redis: 'redis://:pw", "", "", "@h'}"}, 377, "1023 bytes"},
    };
    for (size_t i = 0; i < TY_COUNT(limits); i++) {
        ck_assert_msg(load_many(limits[i].parts, limits[i].most), "%s", error.message);
        expect_refused(load_many(limits[i].parts, limits[i].most + 1), "game/tyr.yaml:1:", limits[i].words);
        expect_refused(load_many(limits[i].parts, 50000), "game/tyr.yaml:1:", limits[i].words);
    }
}
END_TEST

START_TEST(a_number_may_be_as_high_as_its_range_and_no_higher)
{
    static const struct {
        const char *start, *end;
        uint64_t most;
    } ranges[] = {
        {"cluster: {queue_length:", "}", 1000000},
        {"log: {old_files:", "}", 1000},
        {"admin: {request_ms:", "}", 10000},
        {"admin: {grants_per_role:", "}", 5000},
        {"limits: {nesting:", "}", 256},
        {"limits: {unanswered:", "}", 256},
        {"limits: {parcels:", "}", 10000},
        {"limits: {stored_timers:", "}", 10000},
        {"limits: {entities:", "}", 8000000},
        {"limits: {in_sight:", "}", 1000},
        {"limits: {state_bytes:", "}", 1 << 30},
        {"limits: {replay_bytes:", "}", 32 << 20},
        {"world: {threads:", "}", 64},
        {"world: {spawn: [{component: c, count:", "}]}", 1000000},
    };
    for (size_t i = 0; i < 3 * TY_COUNT(ranges); i++) {
        uint64_t most = ranges[i / 3].most, value = (uint64_t[]){most, most + 1, UINT64_MAX}[i % 3];
        char *yaml = ty_heap_format("%s %" PRIu64 "%s", ranges[i / 3].start, value, ranges[i / 3].end);
        ck_assert_msg(!load(yaml, NULL) == (value > most), "%s", yaml);
        free(yaml);
    }
}
END_TEST

static const Settings__Settings *load_nested(int levels)
{
    static const char opening[] = "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", closing[] = "]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]";
    char *yaml = ty_heap_format(WITH_SAMPLE "  sample: %.*s%.*s", levels - 2, opening, levels - 2, closing);
    const Settings__Settings *values = load(yaml, NULL);
    free(yaml);
    return values;
}

START_TEST(a_file_may_nest_32_deep)
{
    ck_assert_msg(load_nested(32), "%s", error.message);
    expect_refused(load_nested(33), "game/tyr.yaml:3:", "deeper than 32");
}
END_TEST

TY_SUITE("settings", &without_a_file_every_section_has_its_defaults, &a_file_reads_the_same_however_it_was_saved,
         &a_mistake_is_named_with_its_file_and_line, &a_file_is_bounded_in_size_and_depth_and_must_exist,
         &an_error_never_repeats_a_secret, &the_environment_overrides_the_file,
         &a_mistake_in_the_environment_names_its_variable, &a_path_is_relative_to_whatever_gave_it,
         &a_module_gets_its_own_section_by_its_own_types, &a_mistake_in_a_modules_section_is_named_when_it_loads,
         &a_later_refusal_points_at_the_value_or_the_nearest_key_above_it,
         &a_variable_that_is_refused_half_way_leaves_no_key_without_a_name,
         &a_list_or_a_name_may_be_as_long_as_its_limit_and_no_longer,
         &a_number_may_be_as_high_as_its_range_and_no_higher, &a_file_may_nest_32_deep);
