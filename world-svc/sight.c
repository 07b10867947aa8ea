#include "world-svc/scene.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "base/prefetch.h"
#include "runtime/step.h"

enum {
    LOOK_EVERY_TICKS = 4, /* looking round costs far more than following those in sight */
    SAMPLE_OF_CELL = 128,
    SHOWN_BYTES = 1024,
};

/* So that nobody flickers at the edge of sight, or of a full view: one that is in sight counts as this much nearer, and
 * a newcomer's squared distance as this much more. */
static const float kept_factor = 1.1F, newcomer_handicap = 0.25F;

TY_REFUSALS(full_views, "in_sight");
TY_REFUSALS(large_shows, "shown_bytes");

typedef struct acquaintance {
    uint32_t spot, serial; /* once they differ, it has gone */
} acquaintance;

typedef struct viewer {
    body *body;
    role *player;
    acquaintance *known; /* itself too */
    uint32_t known_count, known_capacity;
    uint32_t told, looked;     /* the stamps up to which it has been sent changes, and has looked round */
    uint32_t turn, turns_left; /* of sampling a crowd */
    uint32_t index;
} viewer;

void sight_add_viewer(body *its, role *player)
{
    scene *in = its->scene;
    if (in->viewer_count == in->viewer_capacity) {
        in->viewer_capacity = 2 * in->viewer_capacity + 8;
        in->viewers = ty_heap_resize(in->viewers, in->viewer_capacity, sizeof(viewer *));
    }
    its->viewer = in->viewers[in->viewer_count] = TY_NEW(viewer);
    *its->viewer = (viewer){.body = its, .player = player, .index = in->viewer_count++};
}

void sight_release(body *gone, scene *in)
{
    for (shown *each = gone->shown, *next; each; each = next) {
        next = each->next;
        free(each->json);
        free(each);
    }
    free(gone->json);
    viewer *its = gone->viewer;
    if (!its)
        return;
    if (in) {
        in->viewers[its->index] = in->viewers[--in->viewer_count];
        in->viewers[its->index]->index = its->index;
    }
    free(its->known);
    free(its);
}

/* Following those in sight. */

static void tell_marked(const scene *in, const viewer *own, uint32_t index, update *out)
{
    const tenancy *marked = &in->tenancies[index];
    out->counted |= marked->stood > own->told;
    update_add_shown(out, marked->body, own->told);
}

static void follow(const scene *in, viewer *own, uint32_t count, update *out)
{
    if (!count)
        return;
    size_t before = ty_buf_size(&out->moved);
    uint8_t *start = out->json ? NULL : ty_buf_extend(&out->moved, count * sizeof in->spots->bytes), *end = start;
    const spot *spots = in->spots; /* copies, or each byte stored would have them read again */
    const uint32_t told = own->told;
    for (const acquaintance *each = own->known, *last = each + count; each < last; each++) {
        const spot *seen = &spots[each->spot];
        size_t moved_bytes = seen->moved > told ? seen->size_bytes : 0;
        if (seen->marked > told)
            tell_marked(in, own, each->spot, out);
        if (start) {
            memcpy(end, seen->bytes, sizeof seen->bytes); /* a fixed size is much the faster */
            end += moved_bytes;
        } else if (moved_bytes) {
            update_add_json_moved(out, in->tenancies[each->spot].body);
        }
    }
    if (start)
        ty_buf_truncate(&out->moved, before + (size_t)(end - start));
}

static void forget_the_gone(const scene *in, viewer *own, update *out)
{
    for (uint32_t i = own->known_count; i--;) {
        if (in->spots[own->known[i].spot].serial == own->known[i].serial)
            continue;
        update_add_left(out, own->known[i].serial);
        own->known[i] = own->known[--own->known_count];
    }
}

/* Looking round. */

/* Leaves in `hits` all that the viewer could have in sight, ranked, with `is_known` set for those that it has. */
static void gather(scene *in, viewer *own)
{
    ty_hits *hits = &in->hits;
    uint32_t self = own->body->spot, most = in->actor->limits->in_sight;
    ty_point centre = in->spots[self].at;
    float sight = in->map->sight;
    hits->count = 0;
    ty_hits_reserve(hits, own->known_count + 1);
    hits->at[hits->count++] = (ty_hit){self, -1};
    for (uint32_t i = 0; i < own->known_count; i++) {
        uint32_t index = own->known[i].spot;
        float rank = ty_distance_squared(in->spots[index].at, centre) / (kept_factor * kept_factor);
        in->tenancies[index].is_known = true;
        if (index != self && rank <= sight * sight)
            hits->at[hits->count++] = (ty_hit){index, rank};
    }
    if (sight == 0)
        return;
    size_t count = hits->count;
    ty_grid_query query = {centre, sight, .wanted = most, .sample = TY_MAX(most, SAMPLE_OF_CELL), .turn = own->turn++};
    uint32_t turns = ty_grid_find(&in->grid, &query, hits);
    own->turns_left = (own->looked < in->changed ? turns : TY_MAX(own->turns_left, 1)) - 1;
    for (size_t i = count; i < hits->count; i++) {
        ty_hit hit = hits->at[i];
        hits->at[count] = (ty_hit){hit.id, hit.rank + newcomer_handicap};
        count += !in->tenancies[hit.id].is_known & (hit.id != self);
    }
    hits->count = count;
}

/* Returns how many stay in sight. They come first in `known`, and the newcomers after them. */
static uint32_t look_round(scene *in, viewer *own, update *out)
{
    ty_hits *hits = &in->hits;
    gather(in, own);
    own->looked = in->clock;
    uint32_t count = (uint32_t)TY_MIN(hits->count, in->actor->limits->in_sight), newcomers = 0, kept = 0;
    if (count < hits->count) {
        ty_hits_select(hits, count);
        ty_metric_add(&full_views, 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        tenancy *chosen = &in->tenancies[hits->at[i].id];
        if (!chosen->is_known)
            hits->at[newcomers++] = hits->at[i];
        chosen->is_known = false;
    }
    for (uint32_t i = 0; i < own->known_count; i++) {
        tenancy *former = &in->tenancies[own->known[i].spot];
        if (former->is_known) /* still, so it was not chosen */
            update_add_left(out, own->known[i].serial);
        else
            own->known[kept++] = own->known[i];
        former->is_known = false;
    }
    if (count > own->known_capacity) {
        own->known_capacity = count + count / 2;
        own->known = ty_heap_resize(own->known, own->known_capacity, sizeof *own->known);
    }
    for (uint32_t i = 0; i < newcomers; i++) {
        uint32_t index = hits->at[i].id;
        own->known[kept + i] = (acquaintance){index, in->spots[index].serial};
        update_add_entered(out, in->tenancies[index].body);
    }
    own->known_count = count;
    return kept;
}

static void tell(scene *in, viewer *own, bool looks, update *out)
{
    out->json = own->player->json;
    if (in->departed > own->told)
        forget_the_gone(in, own, out);
    follow(in, own, looks ? look_round(in, own, out) : own->known_count, out);
    own->told = in->clock;
    update_send(out, own->player);
}

void sight_reset(body *its)
{
    scene *in = its->scene;
    viewer *own = its->viewer;
    own->known_count = own->looked = 0;
    update out = {.reset = true};
    tell(in, own, true, &out);
    update_release(&out);
    in->clock++;
}

/* Between two ticks the kernel's work has emptied the caches, and each viewer is a chain of pointers. */
static void fetch_ahead(const scene *in, uint32_t index)
{
    if (index + 3 >= in->viewer_count)
        return;
    const viewer *next = in->viewers[index + 1], *later = in->viewers[index + 2];
    __builtin_prefetch(in->viewers[index + 3]);
    __builtin_prefetch(&later->player->seat);
    __builtin_prefetch(&later->player->resident.saved.frozen);
    __builtin_prefetch(&later->player->resident.actor);
    __builtin_prefetch(next->player->seat);
    __builtin_prefetch(next->player->replay.next, 1);
    ty_prefetch(next->known, next->known_count * sizeof *next->known);
}

/* A stream that is on its way to another owner must not grow. */
void sight_tick(scene *in)
{
    if (in->at_rest)
        return;
    in->at_rest = true;
    in->round++;
    update out = {0};
    for (uint32_t i = 0; i < in->viewer_count; i++) {
        viewer *own = in->viewers[i];
        bool must_look = in->map->sight > 0 && (own->looked < in->changed || own->turns_left);
        const seat *present = must_look || own->told < in->changed ? own->player->seat : NULL;
        if (!present)
            continue;
        in->at_rest = false;
        fetch_ahead(in, i);
        if (!own->player->resident.saved.frozen && !ty_link_is_congested(present->peer->link))
            tell(in, own, must_look && (in->round + i) % LOOK_EVERY_TICKS == 0, &out);
    }
    update_release(&out);
    in->clock++;
}

ty_entity ty_in_sight(const ty_ctx *ctx, uint32_t serial)
{
    const body *self = body_of(ctx->actor, ctx->node->handle);
    for (uint32_t i = 0; self && self->viewer && i < self->viewer->known_count; i++) {
        acquaintance each = self->viewer->known[i];
        if (each.serial != serial || self->scene->spots[each.spot].serial != serial)
            continue;
        const ty_node *node = self->scene->tenancies[each.spot].body->node;
        return node->ended ? 0 : node->handle;
    }
    return 0;
}

/* What modules show. It is an effect so that a refusal undoes it. */

static void apply_show(ty_actor *actor, const ty_effect *effect, const ty_message *message)
{
    body *showing = body_of(actor, effect->target);
    if (!showing)
        return;
    shown **link = &showing->shown;
    while (*link && strcmp((*link)->type->name, effect->type->name) != 0)
        link = &(*link)->next;
    shown *old = *link;
    if (old && old->size_bytes == message->size_bytes && memcmp(old->bytes, message->body, old->size_bytes) == 0)
        return;
    shown next = {old ? old->next : NULL, effect->type, NULL, showing->scene->clock, message->size_bytes};
    free(old ? old->json : NULL);
    *link = ty_heap_resize(old, 1, sizeof next + next.size_bytes);
    **link = next;
    memcpy((*link)->bytes, message->body, next.size_bytes);
    body_mark(showing);
}

ty_status ty_show(ty_ctx *ctx, ty_entity entity, const ProtobufCMessage *message)
{
    if (!body_of(ctx->actor, entity))
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "the entity to show %s on has no position",
                         message->descriptor->name);
    if (protobuf_c_message_get_packed_size(message) > SHOWN_BYTES) {
        ty_metric_add(&large_shows, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s is past the %d bytes that may be shown",
                         message->descriptor->name, SHOWN_BYTES);
    }
    return ty_effect_add(ctx, &(ty_effect){.run = apply_show, .target = entity, .passes = true}, 0, message);
}
