#include "tools/new/enlist.h"

#include "base/error.h"

#include <string.h>
#include <yaml.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What a text says of one service's list. */
typedef struct module_list {
    bool has_section, exists, is_flow, has_module;
    size_t count;
    yaml_mark_t start, last_start, last_end; /* of the list, and of its last item */
} module_list;

bool ty_service_is_stock(const char *service)
{
    return strcmp(service, "world") == 0 || strcmp(service, "login") == 0;
}

static bool is_scalar(const yaml_node_t *node, const char *text)
{
    return node->type == YAML_SCALAR_NODE && strcmp((const char *)node->data.scalar.value, text) == 0;
}

static const yaml_node_t *value_at(yaml_document_t *document, const yaml_node_t *map, const char *key)
{
    if (!map || map->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top; pair++)
        if (is_scalar(yaml_document_get_node(document, pair->key), key))
            return yaml_document_get_node(document, pair->value);
    return NULL;
}

static const yaml_node_t *section_of(yaml_document_t *document, const char *service)
{
    const yaml_node_t *root = yaml_document_get_root_node(document), *own = value_at(document, root, "services");
    if (ty_service_is_stock(service))
        return value_at(document, root, service);
    if (!own || own->type != YAML_SEQUENCE_NODE)
        return NULL;
    for (const yaml_node_item_t *at = own->data.sequence.items.start; at < own->data.sequence.items.top; at++) {
        const yaml_node_t *section = yaml_document_get_node(document, *at), *name = value_at(document, section, "name");
        if (name && is_scalar(name, service))
            return section;
    }
    return NULL;
}

static module_list describe(yaml_document_t *document, const char *service, const char *module)
{
    const yaml_node_t *section = section_of(document, service), *node = value_at(document, section, "modules");
    if (!node || node->type != YAML_SEQUENCE_NODE)
        return (module_list){.has_section = section};
    module_list list = {.has_section = true,
                        .exists = true,
                        .is_flow = node->data.sequence.style == YAML_FLOW_SEQUENCE_STYLE,
                        .start = node->start_mark};
    for (const yaml_node_item_t *at = node->data.sequence.items.start; at < node->data.sequence.items.top; at++) {
        const yaml_node_t *item = yaml_document_get_node(document, *at);
        list.count++;
        list.has_module |= is_scalar(item, module);
        list.last_start = item->start_mark;
        list.last_end = item->end_mark;
    }
    return list;
}

static module_list find_list(const char *yaml, const char *service, const char *module)
{
    yaml_parser_t parser;
    yaml_document_t document;
    module_list list = {0};
    TY_ASSERT(yaml_parser_initialize(&parser));
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
    if (yaml_parser_load(&parser, &document)) {
        list = describe(&document, service, module);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    return list;
}

bool ty_yaml_has_service(const char *yaml, const char *service)
{
    return ty_service_is_stock(service) || find_list(yaml, service, "").has_section;
}

bool ty_yaml_lists(const char *yaml, const char *service, const char *module)
{
    return find_list(yaml, service, module).has_module;
}

/* libyaml counts columns in characters, and does not count a byte-order mark. */
static const char *locate(const char *yaml, size_t line, size_t column)
{
    const char *at = yaml + (strncmp(yaml, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    for (; line && *at; at++)
        line -= *at == '\n';
    for (; column && *at; column--)
        for (at++; (*at & 0xC0) == 0x80;)
            at++;
    return at;
}

const char *ty_yaml_enlist(const char *yaml, const char *service, const char *module, ty_arena *arena)
{
    module_list list = find_list(yaml, service, module);
    if (!list.exists)
        return NULL;
    const char *at, *addition;
    if (!list.count) {
        at = locate(yaml, list.start.line, list.start.column + 1);
        addition = module;
    } else if (list.is_flow) {
        at = locate(yaml, list.last_end.line, list.last_end.column);
        addition = ty_arena_format(arena, ", %s", module);
    } else {
        /* A line of its own, behind any comment, that starts as the last item's does. */
        const char *line = locate(yaml, list.last_start.line, 0);
        at = line + strcspn(line, "\r\n");
        addition = ty_arena_format(arena, "%s%.*s%s", strstr(yaml, "\r\n") ? "\r\n" : "\n", (int)strspn(line, " -"),
                                   line, module);
    }
    const char *edited = ty_arena_format(arena, "%.*s%s%s", (int)(at - yaml), yaml, addition, at);
    module_list after = find_list(edited, service, module);
    return after.has_module && after.count == list.count + 1 ? edited : NULL;
}
