/* Protobuf messages that are joined end to end are one message, and JSON needs only commas besides. So a position is
 * encoded once, whoever sees it, and an update is put together from such pieces. */
#include "world-svc/scene.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/ticks.h"
#include "view.pb-c.h"
#include "wire/body.h"
#include "wire/varint.h"

#include <inttypes.h>
#include <stdio.h>

TY_METRIC(updates_sent, "tyr_view_updates_total", "", "view.Update messages that were sent.");

/* Of view.Update. */
enum {
    FIELD_ENTERED = 3,
    FIELD_MOVED = 4,
    FIELD_LEFT = 5,
    FIELD_SHOWN = 6,
};

/* The members that `entered` and `moved` share, with the closing brace. */
typedef struct json_spot {
    ty_point at;
    uint32_t size_bytes;
    char text[68];
} json_spot;

static void add_text(ty_buf *to, const char *text)
{
    ty_buf_append(to, text, strlen(text));
}

static void add_json_spot(ty_buf *to, body *its)
{
    const spot *now = spot_of(its);
    json_spot *kept = its->json ? its->json : (its->json = TY_NEW(json_spot));
    if (!kept->size_bytes || kept->at.x != now->at.x || kept->at.y != now->at.y) {
        kept->at = now->at;
        kept->size_bytes = (uint32_t)snprintf(kept->text, sizeof kept->text, "\"entity\":%u,\"x\":%.9g,\"y\":%.9g}",
                                              now->serial, now->at.x, now->at.y);
    }
    ty_buf_append(to, kept->text, kept->size_bytes);
}

void update_encode_spot(spot *moved)
{
    View__Moved row = VIEW__MOVED__INIT;
    row.entity = moved->serial;
    row.x = moved->at.x;
    row.y = moved->at.y;
    ty_buf piece = {0};
    ty_body_pack_field(&piece, FIELD_MOVED, &row.base);
    moved->size_bytes = (uint8_t)ty_buf_size(&piece);
    memcpy(moved->bytes, ty_buf_bytes(&piece), sizeof moved->bytes);
    ty_buf_release(&piece);
}

/* In JSON each element follows a comma, and the first of a list loses it. */

void update_add_json_moved(update *to, body *moved)
{
    add_text(&to->moved, ",{");
    add_json_spot(&to->moved, moved);
}

void update_add_entered(update *to, body *entered)
{
    View__Entered row = VIEW__ENTERED__INIT;
    row.entity = spot_of(entered)->serial;
    row.role = entered->viewer ? entered->node->saved->id : 0;
    row.x = spot_of(entered)->at.x;
    row.y = spot_of(entered)->at.y;
    if (to->json) {
        ty_buf_printf(&to->entered, ",{\"role\":\"%" PRIu64 "\",", row.role);
        add_json_spot(&to->entered, entered);
    } else {
        ty_body_pack_field(&to->entered, FIELD_ENTERED, &row.base);
    }
    update_add_shown(to, entered, 0);
    to->counted = true;
}

void update_add_left(update *to, uint32_t serial)
{
    uint8_t piece[6] = {FIELD_LEFT << 3 | PROTOBUF_C_WIRE_TYPE_VARINT};
    if (to->json)
        ty_buf_printf(&to->left, ",%u", serial);
    else
        ty_buf_append(&to->left, piece, (size_t)(ty_varint_write(piece + 1, serial) - piece));
    to->counted = true;
}

/* Empty for one that has no JSON form. */
static char *json_of(const shown *each, View__Shown row)
{
    ty_arena arena = {0};
    ty_buf text = {0};
    ty_error error = {TY_INTERNAL, "it lacks a required field"};
    const ProtobufCMessage *value = ty_body_unpack(each->type, each->bytes, each->size_bytes, &arena);
    if (value && ty_body_encode(&text, value, true, &error) == TY_OK) {
        row.body_case = VIEW__SHOWN__BODY_JSON;
        row.json = ty_arena_copy(&arena, ty_buf_bytes(&text), ty_buf_size(&text));
        ty_buf_truncate(&text, 0);
        add_text(&text, ",");
        ty_body_encode(&text, &row.base, true, &error);
    } else {
        TY_ERROR("%s cannot be shown as JSON: %s", each->type->name, error.message);
    }
    ty_buf_append(&text, "", 1);
    char *json = ty_heap_copy(ty_buf_bytes(&text), ty_buf_size(&text));
    ty_buf_release(&text);
    ty_arena_release(&arena);
    return json;
}

void update_add_shown(update *to, body *showing, uint32_t since)
{
    for (shown *each = showing->shown; each; each = each->next) {
        if (each->stamp <= since)
            continue;
        View__Shown row = VIEW__SHOWN__INIT;
        row.entity = spot_of(showing)->serial;
        row.type = (char *)each->type->name;
        row.body_case = VIEW__SHOWN__BODY_BINARY;
        row.binary = (ProtobufCBinaryData){each->size_bytes, each->bytes};
        if (to->json)
            add_text(&to->shown, each->json ? each->json : (each->json = json_of(each, row)));
        else
            ty_body_pack_field(&to->shown, FIELD_SHOWN, &row.base);
        to->counted = true;
    }
}

static void move_list(update *written, const char *name, ty_buf *list)
{
    if (!ty_buf_size(list))
        return;
    if (written->json) {
        ty_buf_printf(&written->whole, ",\"%s\":[", name);
        ty_buf_consume(list, 1);
        add_text(list, "]");
    }
    ty_buf_append(&written->whole, ty_buf_bytes(list), ty_buf_size(list));
    ty_buf_consume(list, ty_buf_size(list));
}

void update_send(update *written, role *to)
{
    bool counted = written->counted || written->reset;
    if (!counted && !ty_buf_size(&written->moved))
        return;
    View__Update head = VIEW__UPDATE__INIT;
    head.tick = ty_ticks_latest(to->resident.actor);
    head.reset = written->reset;
    if (written->json)
        ty_buf_printf(&written->whole, "{\"tick\":\"%" PRIu64 "\"%s", head.tick, head.reset ? ",\"reset\":true" : "");
    else
        ty_body_pack(&written->whole, &head.base);
    move_list(written, "entered", &written->entered);
    move_list(written, "moved", &written->moved);
    move_list(written, "left", &written->left);
    move_list(written, "shown", &written->shown);
    if (written->json)
        add_text(&written->whole, "}");
    stream_send(to, &(ty_message){.opcode = VIEW__OP__UPDATE,
                                  .flags = (counted ? TY_FLAG_COUNTED : 0) | (written->json ? TY_FLAG_JSON : 0),
                                  .body = ty_buf_bytes(&written->whole),
                                  .size_bytes = (uint32_t)ty_buf_size(&written->whole)});
    ty_metric_add(&updates_sent, 1);
    ty_buf_truncate(&written->whole, 0);
    written->counted = written->reset = false;
}

void update_release(update *written)
{
    ty_buf_release(&written->entered);
    ty_buf_release(&written->moved);
    ty_buf_release(&written->left);
    ty_buf_release(&written->shown);
    ty_buf_release(&written->whole);
}
