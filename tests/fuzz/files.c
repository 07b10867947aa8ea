/* What operators and designers write: settings, URLs, tokens, tables and maps. */
#include "tests/fuzz/fuzz.h"

#include "admin/tokens.h"
#include "body_sample.pb-c.h"
#include "client/connection.h"
#include "cluster/redis_url.h"
#include "net/address.h"
#include "settings/settings.h"
#include "space/map.h"
#include "store/postgres_url.h"
#include "table/file.h"
#include "table/rows.h"
#include "table_sample.pb-c.h"
#include "wire/body.h"

/* JSON cannot hold a string that is not UTF-8, so whatever has been accepted can be sent to any client. */
static fuzz_input as_json(const void *message)
{
    ty_buf text = {0};
    TY_ASSERT(ty_body_encode(&text, message, true, &(ty_error){0}) == TY_OK);
    return fuzz_keep(&text);
}

/* Settings. The module `bag` has every kind of field, and `shop` has none. */

static void load_settings(const char *path, char *const *environment)
{
    ty_error error;
    ty_settings *settings = ty_settings_create(path, environment, &error);
    if (!settings) {
        fuzz_check_error(&error);
        return;
    }
    as_json(ty_settings_values(settings));
    const void *bound = ty_settings_bind_module(settings, "bag", &body_sample__all__descriptor, &error);
    if (bound)
        as_json(bound);
    if (!bound || !ty_settings_bind_module(settings, "shop", NULL, &error))
        fuzz_check_error(&error);
    ty_settings_refuse(settings, "modules.bag.children.1.text", "is wrong", &error);
    fuzz_check_error(&error);
    ty_settings_destroy(settings);
}

static void run_settings(fuzz_input input)
{
    load_settings(fuzz_file(input), NULL);
}

static void add_settings_words(void)
{
    const ProtobufCMessageDescriptor *type = &settings__settings__descriptor;
    fuzz_add_names(type);
    for (unsigned i = 0; i < type->n_fields; i++)
        if (type->fields[i].type == PROTOBUF_C_TYPE_MESSAGE)
            fuzz_add_names(type->fields[i].descriptor);
    fuzz_add_names(&body_sample__all__descriptor);
    fuzz_add_words("modules ~ &a *a !!str !a ---\n |\n \"\\0\" \t \xc2\xa0 \xff\xfe .inf off [[[[[[[[ 4294967296");
}

#define SETTINGS                                                         \
    "world: {modules: [bag, shop], spawn: [{component: a, count: 2}]}\n" \
    "modules:\n  bag:\n    children: [{flag: yes}, {text: 'a', colour: red}]\n    by_number: {1: a}\n    data: AA\n"

static void sow_settings(void)
{
    fuzz_put_file("deploy/tyr.yaml");
    fuzz_sow();
    fuzz_put_file("examples/arena/tyr.yaml");
    fuzz_sow();
    FUZZ_SOW(SETTINGS);
    FUZZ_SOW("cluster: {store: 'postgres://a/b'}\nlog: {folder: a}\nprocess: {advertise: '::1', module_path: [a]}\n"
             "gateway:\n  origins: ['https://a']\n  certificate_file: a\n  key_file: b\n  udp_advertise: 192.0.2.1\n");
    add_settings_words();
}

FUZZ_TARGET(settings);

/* Each line is a variable. */
static void run_environment(fuzz_input input)
{
    char **environment = ty_arena_zeroed(&fuzz_memory, input.size_bytes + 2, sizeof *environment), **next = environment;
    for (char *rest = fuzz_text(input); rest;)
        *next++ = ty_arena_format(&fuzz_memory, "%s", strsep(&rest, "\n"));
    load_settings(fuzz_file(FUZZ_LITERAL(SETTINGS)), environment);
}

static void sow_environment(void)
{
    FUZZ_SOW("TYR_GATEWAY__PORT=7000\nTYR_WORLD__MODULES=[bag]\nTYR_GATEWAY_PORT=a\nTYR_LOG__FOLDER=a");
    FUZZ_SOW("TYR_MODULES__BAG={child: {}}\nTYR_MODULES__BAG__CHILD__A_FLOAT=1.5\nTYR_MODULES__SHOP=");
    add_settings_words();
    fuzz_add_words("TYR_ __ \nTYR_MODULES__BAG__");
}

FUZZ_TARGET(environment);

/* URLs and addresses. Each parser gets every input. */

static void parse_redis_url(const char *text)
{
    ty_redis_url url;
    ty_error error;
    if (ty_redis_url_parse(text, &fuzz_memory, &url, &error) != TY_OK) {
        fuzz_check_error(&error);
        return;
    }
    TY_ASSERT(url.host_count >= 1 && strchr(url.prefix, ':') == url.prefix + strlen(url.prefix) - 1);
    for (const ty_redis_host *host = url.hosts; host < url.hosts + url.host_count; host++)
        TY_ASSERT(*host->name && !strpbrk(host->name, "@/ ") && host->port >= 1 && host->port <= UINT16_MAX);
    /* An empty password would be taken for none. */
    TY_ASSERT(!url.login.password || *url.login.password);
}

static void parse_postgres_url(const char *text)
{
    ty_postgres_url url;
    ty_error error;
    if (ty_postgres_url_parse(text, &url, &error) == TY_OK)
        TY_ASSERT(url.host_count >= 1 && *url.hosts[url.host_count - 1].name);
    else
        fuzz_check_error(&error);
    ty_postgres_url_release(&url);
}

static void parse_gateways(const char *text)
{
    ty_client_endpoints endpoints = {0};
    if (ty_client_endpoints_resolve(&endpoints, text, NULL, &(ty_error){0}) == TY_OK)
        TY_ASSERT(endpoints.count && *endpoints.all->host && *endpoints.all->path == '/');
    ty_client_endpoints_release(&endpoints);
}

static void run_urls(fuzz_input input)
{
    char *text = fuzz_text(input);
    parse_redis_url(text);
    parse_postgres_url(text);
    parse_gateways(text);
    ty_network network;
    ty_address address;
    if (ty_network_parse(text, &network))
        TY_ASSERT(ty_address_parse(strsep(&text, "/"), 0, &address) && ty_network_contains(&network, &address));
}

static void sow_urls(void)
{
    FUZZ_SOW("redis://ann:p%40ss@[::1]:6379/?prefix=game");
    FUZZ_SOW("redis://ann:%00@a");
    FUZZ_SOW("redis+sentinel://a:1,b/main?password_file=/a&sentinel_user=b&sentinel_password_file=%2Fc");
    FUZZ_SOW("postgres://ann:pass@a:5432,[::1],%2Ftmp/tyr?sslmode=require");
    FUZZ_SOW("a:7000, tls://[::1]:7001,wss://b/play ws://c:80,udp://d:1");
    FUZZ_SOW("192.0.2.0/25");
    FUZZ_SOW("2001:db8::/32");
    fuzz_add_words("%00 host= port= hostaddr= service= 65536 ,a,a,a,a");
}

FUZZ_TARGET(urls);

/* The file of admin tokens. */

#define HASH_OF_ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static void run_tokens(fuzz_input input)
{
    ty_operator found;
    ty_error error;
    if (ty_tokens_find(fuzz_file(input), "abc", &found, &error) != TY_OK) {
        fuzz_check_error(&error);
        return;
    }
    const char *text = fuzz_text(input);
    TY_ASSERT(strcasestr(text, HASH_OF_ABC) && strstr(text, found.name) && strstr(text, found.full ? "full" : "read"));
}

static void sow_tokens(void)
{
    FUZZ_SOW("# Operators\r\nann full " HASH_OF_ABC "\n\n\tbob@a read " HASH_OF_ABC " # again");
}

FUZZ_TARGET(tokens);

/* Tables. An input is a type of row, an encoding, and a file. */

typedef ty_status (*read_table_fn)(ty_rows *rows, const char *text, ty_error *error);

/* Returns the rows as JSON, or nothing if they were refused. */
static fuzz_input read_rows(const ty_table *table, const char *text, read_table_fn read)
{
    ty_rows rows;
    ty_error error;
    TY_ASSERT(ty_rows_init(&rows, table, &error) == TY_OK);
    rows.path = "table";
    ty_buf all = {0};
    if (read(&rows, text, &error) != TY_OK) {
        fuzz_check_error(&error);
        rows.count = 0;
    }
    for (size_t i = 0; i < rows.count; i++) {
        const char *row = rows.messages[i];
        TY_ASSERT(ty_rows_find(&rows, ty_table_key_read(rows.key, row + rows.key->offset)) == row);
        TY_ASSERT(!i || rows.numbers[i] > rows.numbers[i - 1]);
        fuzz_input json = as_json(row);
        ty_buf_append(&all, json.bytes, json.size_bytes);
    }
    ty_rows_release(&rows);
    return fuzz_keep(&all);
}

/* Every process must have the same rows. `again` follows the text in a second reading, and changes nothing. */
static void read_table(fuzz_input input, read_table_fn read, const char *again)
{
    static const ty_table tables[] = {{.row = &table_sample__item__descriptor},
                                      {.row = &table_sample__monster__descriptor, .key = "code"},
                                      {.row = &body_sample__all__descriptor, .key = "an_int64"}};
    static const char *const encodings[] = {"UTF-8", "UTF-16", "GBK", "WINDOWS-1252"};
    const ty_table *table = &tables[fuzz_number(&input, 1) % TY_COUNT(tables)];
    const char *encoding = encodings[fuzz_number(&input, 1) % TY_COUNT(encodings)];
    ty_error error;
    char *text = ty_table_file_read(fuzz_file(input), encoding, &error);
    if (!text) {
        fuzz_check_error(&error);
        return;
    }
    TY_ASSERT(!strchr(text, '\r'));
    fuzz_input rows = read_rows(table, text, read);
    if (rows.size_bytes)
        TY_ASSERT(fuzz_same(rows, read_rows(table, ty_arena_format(&fuzz_memory, "%s%s", text, again), read)));
    free(text);
}

static void add_table_words(void)
{
    fuzz_add_names(&table_sample__item__descriptor);
    fuzz_add_names(&table_sample__monster__descriptor);
    fuzz_add_names(&body_sample__all__descriptor);
}

static void run_csv(fuzz_input input)
{
    read_table(input, ty_table_read_csv, "\n\n");
}

static void sow_csv(void)
{
    fuzz_put_number(0, 2);
    fuzz_put_file("world-svc/tables/items.csv");
    fuzz_sow();
    FUZZ_SOW(
        "\0\0\xef\xbb\xbfItems\r\n\r\nID;Name;Unit weight;kind;parts;note\r\n1,00;\"a\"\"\nb\";1,500;weapon;1 | 2;\r\n"
        "2;\xc2\xa0;0,5");
    FUZZ_SOW("\1\1\xff\xfe"
             "c\0o\0d\0e\0\t\0b\0o\0s\0s\0\n\0a\0\t\0"
             "1\0");
    FUZZ_SOW("\2\0an_int64,a_float,data,texts,child,chosen_text\n-1,1.500,AA,a|b,,c\n2,-1e3,,,,\n");
    add_table_words();
    fuzz_add_words("PK\3\4 nan \xe3\x80\x80 1.000 \"\"");
}

FUZZ_TARGET(csv);

static void run_lua(fuzz_input input)
{
    read_table(input, ty_table_read_lua, "");
}

static void sow_lua(void)
{
    FUZZ_SOW("\0\0return {{id = 1, name = 'a\\u{e9}', unitWeight = 1 / 3, kind = 'WEAPON', parts = {1, 2.0}, x = 0}}");
    FUZZ_SOW("\1\0local rat = {code = 'rat', drops = {{item = 2, chance = 0.5}}, resists = {fire = 3, [4] = -1}}\n"
             "return {rat, {code = 'king', boss = true, escort = {rat, rat}}}");
    FUZZ_SOW("\2\0local rows = {}\nfor i = 1, 3 do rows[#rows + 1] = {an_int64 = i << 61, text = 'a' .. i, child = "
             "rows[1], by_flag = {yes = 1}} end\nreturn rows");
    add_table_words();
    fuzz_add_words("nil 0/0 1/0 '\\0' '\\xff' function()end _ENV <close> ::a:: while(1)do\nend");
}

FUZZ_TARGET(lua);

/* Maps. An input is two points, in sixteenths of a tile, and the text. */

static ty_point take_point(fuzz_input *input)
{
    float x = (float)(int16_t)fuzz_number(input, 2) / 16;
    return (ty_point){x, (float)(int16_t)fuzz_number(input, 2) / 16};
}

static void run_maps(fuzz_input input)
{
    ty_point from = take_point(&input), to = take_point(&input);
    const char *text = fuzz_text(input);
    ty_map map = {0};
    ty_error error;
    if (ty_map_parse(&map, text, &fuzz_memory, &error) != TY_OK) {
        fuzz_check_error(&error);
        return;
    }
    TY_ASSERT(map.width >= 1 && map.width <= TY_MAP_MAX_SIDE && map.height >= 1 && map.height <= TY_MAP_MAX_SIDE);
    for (uint32_t row = 0; row < map.height; row++)
        TY_ASSERT(strspn(map.rows[row], ".#") == map.width && !map.rows[row][map.width]);
    to = ty_map_approach(&map, to);
    TY_ASSERT(to.x >= 0 && to.y >= 0 && to.x < (float)map.width && to.y < (float)map.height);
    TY_ASSERT(ty_line_is_open(&map, from, to) || !ty_line_is_walkable(&map, from, to));
}

static void sow_maps(void)
{
    fuzz_put(FUZZ_LITERAL("\0\x48\0\x48\0\x98\0\x68"));
    fuzz_put_file("world-svc/tables/lobby.map");
    fuzz_sow();
    FUZZ_SOW("\0\1\0\1\1\0\1\0. . # // a comment\n\n\t..#");
}

FUZZ_TARGET(maps);
