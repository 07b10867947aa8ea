#include "base/memory.h"
#include "runtime/step.h"
#include "runtime/tables.h"
#include "table_sample.pb-c.h"
#include "tests/suite.h"

#include <stdio.h>
#include <unistd.h>

#define CLEAN "id,name,price,unit_weight\n1,Gold,0,0.5\n2,\"Épée, 长剑\",1500,12.25\n"
#define MODULE(...) (&(const ty_module){.name = "game", .tables = TY_LIST(__VA_ARGS__)})
#define WRITE(name, literal) write_file(name, literal, sizeof(literal) - 1)

typedef struct refusal {
    const char *text, *message;
} refusal;

static const ty_table *const items = TY_TABLE("items", table_sample__item, .required = TY_LIST("name", "price"),
                                              .references = TY_LIST(TY_REFERENCE("parts", "items")));
static const ty_table *const monsters =
    TY_TABLE("monsters", table_sample__monster, .key = "code",
             .references = TY_LIST(TY_REFERENCE("drops.item", "items"), TY_REFERENCE("leader", "monsters")));

static char *encoding = "UTF-8";
static const char *written[4];
static size_t written_count;
static ty_error error;
static ty_backend backend;
static ty_actor actor = {.backend = &backend};
static const ty_ctx *const ctx = &(ty_ctx){.actor = &actor};

/* Into a new folder, which the next load removes. */
static void write_file(const char *name, const char *bytes, size_t size_bytes)
{
    char folder[] = "/tmp/tyr-tables-XXXXXX";
    ck_assert(written_count || (mkdtemp(folder) && chdir(folder) == 0));
    FILE *file = fopen(name, "w");
    ck_assert(file && fwrite(bytes, 1, size_bytes, file) == size_bytes && fclose(file) == 0);
    written[written_count++] = name;
}

static bool load_both(const ty_module *first, const ty_module *second)
{
    ty_registry registry = {.modules = {(ty_entry[]){{first}, {second}}, second ? 2 : 1}};
    ty_tables_destroy(backend.game.tables);
    backend.game.tables = ty_tables_create(
        &(ty_tables_desc){&registry, &(Settings__Tables){.folder = ".", .encoding = encoding}}, &error);
    while (written_count)
        ck_assert(unlink(written[--written_count]) == 0);
    char folder[64];
    ck_assert(getcwd(folder, sizeof folder) && chdir("/") == 0 && rmdir(folder) == 0);
    return backend.game.tables;
}

static bool load(void)
{
    return load_both(MODULE(items), NULL);
}

static bool load_text(const char *name, const char *text)
{
    write_file(name, text, strlen(text));
    return load();
}

static bool load_monsters(const char *name, const char *text)
{
    WRITE("items.csv", CLEAN);
    write_file(name, text, strlen(text));
    return load_both(MODULE(monsters), MODULE(items));
}

static void expect_clean(bool loaded, const char *form)
{
    ck_assert_msg(loaded, "%s: %s", form, error.message);
    size_t count;
    const TableSample__Item *const *rows = ty_table_rows(ctx, table_sample__item, &count);
    ck_assert_msg(count == 2 && rows[0]->id == 1 && strcmp(rows[0]->name, "Gold") == 0 && rows[0]->price == 0 &&
                      rows[0]->unit_weight == 0.5 && rows[1]->id == 2 && strcmp(rows[1]->name, "Épée, 长剑") == 0 &&
                      rows[1]->price == 1500 && rows[1]->unit_weight == 12.25,
                  "misread: %s", form);
}

static void expect_refused(bool loaded, const char *message)
{
    ck_assert_msg(!loaded, "accepted, in place of: %s", message);
    ck_assert_msg(strstr(error.message, message), "\"%s\" lacks \"%s\"", error.message, message);
}

static double weight_of_first(const char *text)
{
    ck_assert_msg(load_text("items.csv", text), "%s", error.message);
    return ty_table_find(ctx, table_sample__item, 1)->unit_weight;
}

START_TEST(a_byte_order_mark_leaves_the_first_column_its_name)
{
    expect_clean(load_text("items.csv", "\xef\xbb\xbf" CLEAN), "a mark");
    ck_assert(load_text("items.csv", "\xef\xbb\xbf\"unit_weight\",id,name,price\n2.5,1,Gold,0\n"));
    ck_assert(ty_table_find(ctx, table_sample__item, 1)->unit_weight == 2.5);
}

START_TEST(a_sheet_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        CLEAN,
        "id,name,price,unit_weight\r\n1,Gold,0,0.5\r\n2,\"Épée, 长剑\",1500,12.25",
        "id,name,price,unit_weight\r1,Gold,0,0.5\r2,\"Épée, 长剑\",1500,1.225e1\r",
        "sep=;\nid;name;price;unit_weight;a, b, c, d, e\n1;Gold;0;0,5\n2;Épée, 长剑;1500;12,25\n",
        "id;name;price;unit_weight\n1.0;Gold;0,00;0,500\n2.0;Épée, 长剑;1500,00;12,250\n",
        "id\tnotes\tname\tprice\tunit_weight\n1\t\tGold\t0\t0.5\n2\t\tÉpée, 长剑\t1500\t12.25\n",
        "Unit Weight, PRICE ,notes,Name,ID,\n0.5,0,x,Gold,1,\n,,a remark\n\"12,25\",1500,,\"Épée, 长剑\",2,y\n",
        "Items,,\nid,7\n,,\nid,name,price,unitWeight\n\n1,Gold,0,0.5\n  \n,,,\n2,\"Épée, 长剑\",1500,12.25\n,,,\n",
        "id,name,price,unit_weight\n 1 ,\" Gold\xc2\xa0\",\t0,0.5\n2, \"Épée, 长剑\" ,\xe3\x80\x80+1500,12.25\n",
    };
    for (size_t i = 0; i < TY_COUNT(forms); i++)
        expect_clean(load_text(i % 2 ? "Items.TXT" : "items.csv", forms[i]), forms[i]);
}

START_TEST(a_mistake_in_a_sheet_names_file_row_and_column)
{
    static const refusal refusals[] = {
        {CLEAN "3,Shield,cheap\n", "./items.csv: row 4, column price: expected a whole number"},
        {CLEAN "\n02,Shield,1\n", "./items.csv: row 5, column id: 2 is a duplicate: row 3 has it too"},
        {"Title\r\n\r\nid,name,price\r\n1,\"two\r\nlines\",0\r\n2,,0\r\n", "row 5, column name: is empty"},
        {CLEAN "Total,x,1500\n", "row 4, column id: expected a whole number"},
        {CLEAN "3,Shield,\"1,500\"\n", "row 4, column price: expected a whole number"},
        {CLEAN "3,Shield,1.000\n", "row 4, column price: expected a whole number"},
        {CLEAN "3,Shield,1,NaN\n", "row 4, column unit_weight: \"NaN\" is not a number"},
        {CLEAN "3,Shield,1,2,5\n", "row 4, column 5: \"5\" is past the header's last column"},
        {CLEAN "3,\"Shield,1\n4,Axe,2\n", "row 4, column name: opens a quote that is never closed"},
        {CLEAN "3,\"Shield,1\n4,\"Axe\",2\n", "row 4, column name: has a quote out of place"},
        {"id,name,price,parts\n1,a,0,\n2,b,0,1 | 9\n", "row 3, column parts: the table items has no row with the id 9"},
        {"id,name,price,kind\n1,a,0,wepon\n", "the nearest valid one is WEAPON"},
        {"id,name,cost\n", "row 1: the header lacks the column price"},
        {"id,name,price,Price\n", "row 1, column price: is both column 3 and column 4"},
        {"id|name|price\n", "./items.csv: there is no header"},
        {"", "./items.csv: the file is empty"},
    };
    for (size_t i = 0; i < TY_COUNT(refusals); i++)
        expect_refused(load_text("items.csv", refusals[i].text), refusals[i].message);
    expect_refused(load_monsters("monsters.csv", "code,drops\nrat,1\n"), "row 2, column drops: has fields of its own");
}

START_TEST(a_mark_that_may_group_thousands_is_never_guessed)
{
    ck_assert(weight_of_first("id,name,price,unit_weight\n1,a,0,1.125\n") == 1.125);
    ck_assert(weight_of_first("id;name;price;unit_weight\n1;a;0;1,125\n") == 1.125);
    ck_assert(weight_of_first("id;name;price;unit_weight\n1;a;0;1.125\n2;b;0;0.5\n") == 1.125);
    ck_assert(weight_of_first("id;name;price;unit_weight\n1;a;0;1.1250\n") == 1.125);
    static const char *const doubtful[] = {
        "id;name;price;unit_weight\n1;a;0;1.125\n",
        "id,name,price,unit_weight\n1,a,0,\"1,125\"\n",
        "id;name;price;unit_weight\n1;a;0;1,125\n2;b;0;0.5\n",
        "id\tname\tprice\tunit_weight\n1\ta\t0\t1.125\n2\tb\t0\t0,5\n",
    };
    for (size_t i = 0; i < TY_COUNT(doubtful); i++)
        expect_refused(load_text("items.csv", doubtful[i]), "125\" is ambiguous");
}

START_TEST(text_is_in_the_encoding_that_the_settings_name)
{
    static const char gbk[] = "id,name,price\n1,\xb3\xa4\xbd\xa3,0\n";
    static const char utf16[] = "\xff\xfei\0d\0,\0n\0a\0m\0e\0,\0p\0r\0i\0c\0e\0\n\0\x31\0,\0\x7f\x95,\0\x30\0";
    expect_refused(load_text("items.csv", gbk), "items.csv: line 2 is not UTF-8 text; save the file as UTF-8");
    WRITE("items.txt", utf16);
    expect_refused(load(), "tables.encoding");
    write_file("items.txt", utf16 + 2, sizeof utf16 - 3);
    expect_refused(load(), "line 1 holds a NUL");

    encoding = "GBK";
    ck_assert(load_text("items.csv", gbk));
    ck_assert_str_eq(ty_table_find(ctx, table_sample__item, 1)->name, "长剑");
    encoding = "utf-16";
    WRITE("items.txt", utf16);
    ck_assert(load());
    ck_assert_str_eq(ty_table_find(ctx, table_sample__item, 1)->name, "长");
    encoding = "Klingon";
    expect_refused(load_text("items.csv", CLEAN), "there is no encoding \"Klingon\"");
}

START_TEST(a_table_is_exactly_one_file_and_no_workbook)
{
    expect_refused(load_text("items.csv", "PK\3\4\x14"), "items.csv is a workbook");
    expect_refused(load_text("items.xlsx", "PK\3\4\x14"), "save the sheet as \"CSV UTF-8\"");
    expect_refused(load_text("item.csv", CLEAN), "the table items has no .csv");
    WRITE("items.lua", "return {}");
    expect_refused(load_text("items.csv", CLEAN), "remove one");
    WRITE("items.xlsx", "PK\3\4");
    expect_clean(load_text("items.csv", CLEAN), "beside its workbook");
    WRITE("items.csv", CLEAN);
    ck_assert(truncate("items.csv", (64 << 20) + 1) == 0);
    expect_refused(load(), "past the limit of 64 MiB");
    WRITE("items.csv", CLEAN);
    ck_assert(truncate("items.csv", (off_t)64 << 30) == 0);
    expect_refused(load(), "past the limit of 64 MiB");
}

START_TEST(a_long_sheet_and_a_long_cell_are_read_and_too_wide_a_row_is_not)
{
    ty_buf text = {0};
    ty_buf_printf(&text, "id,name,price\n0,%04000000d,0\n", 0);
    for (unsigned id = 1; id < 50000; id++)
        ty_buf_printf(&text, "%u,item,%u\n", id << 16, id);
    ck_assert_msg(load_text("items.csv", (char *)ty_buf_bytes(&text)), "%s", error.message);
    ck_assert_uint_eq(ty_table_find(ctx, table_sample__item, 49999U << 16)->price, 49999);
    ty_buf_truncate(&text, strlen("id,name,price\n"));
    for (unsigned i = 0; i < 20000; i++)
        ty_buf_printf(&text, ",");
    expect_refused(load_text("items.csv", (char *)ty_buf_bytes(&text)), "row 2: has more than 16384 columns");
    ty_buf_release(&text);
}

START_TEST(lua_gives_the_same_rows_and_exact_integers)
{
    expect_clean(load_text("items.lua",
                           "\xef\xbb\xbflocal base = 750\r\n"
                           "return { {id = 1, name = 'Gold', price = 0, unit_weight = 1 / 2, x = {}},\r\n"
                           "  {ID = 2, name = 'Épée, ' .. '长剑', price = base * 2, unitWeight = 12.25} }"),
                 "Lua");
    ck_assert(load_text("items.lua", "return {{id = 1, name = 'a', price = 9007199254740993, kind = 'weapon'}}"));
    ck_assert_uint_eq(ty_table_find(ctx, table_sample__item, 1)->price, 9007199254740993U);
    ck_assert_int_eq(ty_table_find(ctx, table_sample__item, 1)->kind, TABLE_SAMPLE__KIND__WEAPON);
}

START_TEST(lua_rows_hold_lists_messages_and_maps)
{
    ck_assert_msg(load_monsters("monsters.lua", "return { {code = 'rat', leader = 'king', drops = {}, resists = {}},"
                                                "{code = 'king', boss = true, drops = {{item = 2, chance = 0.5}},"
                                                " resists = {ice = -1, fire = 3, acid = 2}} }"),
                  "%s", error.message);
    const TableSample__Monster *king = ty_table_find_text(ctx, table_sample__monster, "king");
    ck_assert(king->boss && king->n_drops == 1 && king->drops[0]->item == 2 && king->drops[0]->chance == 0.5);
    ck_assert(king->n_resists == 3 && king->resists[0]->value == 2 && king->resists[2]->value == -1);
    ck_assert(!ty_table_find_text(ctx, table_sample__monster, "King") && !ty_table_find(ctx, table_sample__monster, 0));
}

START_TEST(a_mistake_in_lua_names_its_place)
{
    static const refusal refusals[] = {
        {"return {\n{code = 'a'}\n{code = 'b'} =}", "./monsters.lua:3: "},
        {"return {\n{code = rat}}", "./monsters.lua:2: rat is not defined"},
        {"return {{code = 'a'}, {code = 'a'}}", "row 2, column code: \"a\" is a duplicate: row 1"},
        {"return {{code = 'a', drops = {{item = 'x'}}}}", "row 1, column drops.0.item: expected a whole number"},
        {"return {{code = 'a', drops = {{item = 7}}}}", "row 1, column drops.item: the table items has no row"},
        {"return {{code = 'a', leader = 'b'}}", "the table monsters has no row with the code \"b\""},
        {"return {{code = 'a', drops = {item = 1}}}", "row 1: drops: expected a list"},
        {"return {{code = 'a', drops = {{chance = 0 / 0}}}}", "cannot be a NaN"},
        {"return {{code = function() end}}", "row 1: code: cannot be a function"},
        {"return {{code = 'a\\0'}}", "is not UTF-8"},
        {"return {{'a'}}", "row 1: expected a name for each value"},
        {"return {{boss = true}}", "row 1, column code: is empty"},
        {"return {7}", "row 1: expected a row"},
        {"return {a = {code = 'a'}, a = {code = 'a'}}", "must return a list of rows"},
        {"return {{code = 'a'}, nil, {code = 'b'}}", "must return a list of rows"},
        {"monsters = {}", "must return a list of rows"},
    };
    for (size_t i = 0; i < TY_COUNT(refusals); i++)
        expect_refused(load_monsters("monsters.lua", refusals[i].text), refusals[i].message);
}

START_TEST(lua_has_no_library_and_loads_no_compiled_code)
{
    static const refusal refusals[] = {
        {"return os.time()", "os is not defined"},   {"return io.stdout", "io is not defined"},
        {"return pcall", "pcall is not defined"},    {"return require", "require is not defined"},
        {"return ('a'):rep(9)", "attempt to index"}, {"\x1bLuaT", "attempt to load a binary chunk"},
    };
    for (size_t i = 0; i < TY_COUNT(refusals); i++)
        expect_refused(load_text("items.lua", refusals[i].text), refusals[i].message);
}

START_TEST(lua_is_bounded_in_time)
{
    expect_refused(load_text("items.lua", "\nwhile true do end"), "items.lua:2: still runs after its limit of 1000 ms");
    ty_buf text = {0};
    ty_buf_printf(&text, "local a return ");
    for (unsigned i = 0; i < 200000; i++)
        ty_buf_printf(&text, "a or ");
    expect_refused(load_text("items.lua", (char *)ty_buf_bytes(&text)), "items.lua: still compiles after its limit");
    ty_buf_release(&text);
}

START_TEST(lua_is_bounded_in_memory)
{
    expect_refused(load_text("items.lua", "local s = 'x' while true do s = s .. s end"), "limit of 64 MiB of memory");
    expect_refused(load_monsters("monsters.lua", "local m = {code = 'a'} m.escort = {m} return {m}"), "holds itself");
    expect_refused(load_monsters("monsters.lua", "local m = {code = 'a'} for i = 1, 12 do "
                                                 "m = {code = 'a', escort = {m, m, m, m, m, m, m, m}} end return {m}"),
                   "past this file's limit of 64 MiB");
}

START_TEST(each_module_reads_a_table_through_its_own_type)
{
    WRITE("items.csv", "id,name,price,icon\n7,Axe,3,axe.png\n");
    const ty_module *icons = MODULE(TY_TABLE("items", table_sample__icon));
    ck_assert_msg(load_both(MODULE(items), icons), "%s", error.message);
    ck_assert_str_eq(ty_table_find(ctx, table_sample__item, 7)->name, "Axe");
    ck_assert_str_eq(ty_table_find(ctx, table_sample__icon, 7)->icon, "axe.png");
    ck_assert_ptr_null(ty_table_find(ctx, table_sample__item, 7 + (1ULL << 32)));
    size_t count = 1;
    ck_assert(!ty_table_rows(ctx, table_sample__drop, &count) && count == 0);

    WRITE("items.csv", "id,icon\n-7,minus.png\n");
    ck_assert(load_both(icons, NULL));
    ck_assert_str_eq(ty_table_find(ctx, table_sample__icon, -7)->icon, "minus.png");
}

START_TEST(a_wrong_declaration_is_refused)
{
    const struct {
        const ty_table *table;
        const char *message;
    } refusals[] = {
        {TY_TABLE("items", table_sample__drop), "the table items of module game: table_sample.Drop has no integer"},
        {TY_TABLE("items", table_sample__drop, .key = "chance"), "\"chance\" to be the key"},
        {TY_TABLE("items", table_sample__icon, .key = "icon"), "its key is icon here and id in module game"},
        {TY_TABLE("items", table_sample__icon, .required = TY_LIST("size")), "no field \"size\" to require"},
        {TY_TABLE("goods", table_sample__item), "is already the row of items"},
        {TY_TABLE("items", table_sample__icon, .references = TY_LIST(TY_REFERENCE("id", "art"))), "the table art"},
        {TY_TABLE("items", table_sample__icon, .references = TY_LIST(TY_REFERENCE("icon", "items"))), "could hold"},
    };
    for (size_t i = 0; i < TY_COUNT(refusals); i++) {
        WRITE("items.csv", CLEAN);
        expect_refused(load_both(MODULE(items, refusals[i].table), NULL), refusals[i].message);
    }
}

static bool load_sheet(unsigned header_row, unsigned columns, unsigned rows)
{
    ty_buf text = {0};
    for (unsigned row = 1; row < header_row; row++)
        ty_buf_append(&text, "\n", 1);
    ty_buf_printf(&text, "id,name,price");
    memset(ty_buf_extend(&text, columns - 3), ',', columns - 3);
    for (unsigned id = 1; id <= rows; id++)
        ty_buf_printf(&text, "\n%u,a,1", id);
    write_file("items.csv", (const char *)ty_buf_bytes(&text), ty_buf_size(&text));
    ty_buf_release(&text);
    return load();
}

START_TEST(a_sheet_may_have_its_header_in_row_100_and_16384_columns)
{
    ck_assert_msg(load_sheet(100, 16384, 1), "%s", error.message);
    expect_refused(load_sheet(101, 3, 1), "one of the first 100 rows");
    expect_refused(load_sheet(1000000, 3, 1), "one of the first 100 rows");
    expect_refused(load_sheet(1, 16385, 1), "16384 columns");
    expect_refused(load_sheet(1, 1000000, 1), "16384 columns");
}
END_TEST

START_TEST(a_table_is_read_up_to_its_millionth_row)
{
    expect_refused(load_sheet(1, 3, 2000000), "row 1000002: is past the limit of 1000000 rows");
}
END_TEST

START_TEST(a_file_may_have_64_mib)
{
    size_t size_bytes = 64 << 20;
    char *text = memset(ty_heap_resize(NULL, size_bytes, 1), 'x', size_bytes);
    memcpy(text, "return {} --", sizeof "return {} --" - 1);
    write_file("items.lua", text, size_bytes);
    free(text);
    ck_assert_msg(load(), "%s", error.message);
}
END_TEST

static bool load_escorts(unsigned depth, const char *innermost)
{
    char *text = ty_heap_format(
        "local m = {code = 'a', %s} for i = 1, %u do m = {code = 'a', escort = {m}} end return {m}", innermost, depth);
    bool loaded = load_monsters("monsters.lua", text);
    free(text);
    return loaded;
}

START_TEST(a_row_may_nest_32_tables_deep)
{
    ck_assert_msg(load_escorts(15, "resists = {fire = 1}"), "%s", error.message);
    expect_refused(load_escorts(16, ""), "deeper than 32");
    expect_refused(load_escorts(5000, ""), "deeper than 32");
}
END_TEST

static bool load_with_reference(const char *path)
{
    WRITE("monsters.lua", "return {}");
    return load_both(MODULE(TY_TABLE("monsters", table_sample__monster, .key = "code",
                                     .references = TY_LIST(TY_REFERENCE(path, "monsters")))),
                     NULL);
}

START_TEST(the_path_of_a_reference_has_up_to_8_fields)
{
#define SEVEN "escort.escort.escort.escort.escort.escort.escort."
    ck_assert_msg(load_with_reference(SEVEN "leader"), "%s", error.message);
    expect_refused(load_with_reference(SEVEN "escort.leader"), "more than 8 fields");
    expect_refused(load_with_reference(SEVEN SEVEN SEVEN SEVEN SEVEN SEVEN "leader"), "more than 8 fields");
}
END_TEST

TY_SUITE("tables", &a_byte_order_mark_leaves_the_first_column_its_name, &a_sheet_reads_the_same_however_it_was_saved,
         &a_mistake_in_a_sheet_names_file_row_and_column, &a_mark_that_may_group_thousands_is_never_guessed,
         &text_is_in_the_encoding_that_the_settings_name, &a_table_is_exactly_one_file_and_no_workbook,
         &a_long_sheet_and_a_long_cell_are_read_and_too_wide_a_row_is_not, &lua_gives_the_same_rows_and_exact_integers,
         &lua_rows_hold_lists_messages_and_maps, &a_mistake_in_lua_names_its_place,
         &lua_has_no_library_and_loads_no_compiled_code, &lua_is_bounded_in_time, &lua_is_bounded_in_memory,
         &each_module_reads_a_table_through_its_own_type, &a_wrong_declaration_is_refused,
         &a_sheet_may_have_its_header_in_row_100_and_16384_columns, &a_table_is_read_up_to_its_millionth_row,
         &a_file_may_have_64_mib, &a_row_may_nest_32_tables_deep, &the_path_of_a_reference_has_up_to_8_fields);
