/* What this release's headers baked into a program, written by built.sh. It compiles only while today's headers have
 * the same types, and then puts this release's macros in the place of today's. Sizes are those of 64-bit machines. */
#define TY_TEST_LIBRARY
#include <tyr/api.h>
#include <tyr/bot.h>
#include <tyr/call.h>
#include <tyr/client.h>
#include <tyr/context.h>
#include <tyr/entity.h>
#include <tyr/http.h>
#include <tyr/log.h>
#include <tyr/login.h>
#include <tyr/module.h>
#include <tyr/name.h>
#include <tyr/parcel.h>
#include <tyr/schedule.h>
#include <tyr/space.h>
#include <tyr/state.h>
#include <tyr/status.h>
#include <tyr/table.h>
#include <tyr/test.h>
#include <tyr/tyr.h>
#include <tyr/world.h>

#define HOLDS(condition, what) _Static_assert(condition, what " has changed")
#define SIZE(type, bytes) HOLDS(sizeof(void *) != 8 || sizeof(type) == bytes, "the size of " #type)
#define FIELD(type, field, offset, ...)                                                   \
    HOLDS((sizeof(void *) != 8 || offsetof(type, field) == offset) &&                     \
              __builtin_types_compatible_p(__typeof__(((type *)0)->field), __VA_ARGS__), \
          #type "." #field)
#define VALUE(name, value) HOLDS(name == value, #name)

VALUE(TY_PENDING, -1);
VALUE(TY_OK, 0);
VALUE(TY_CANCELLED, 1);
VALUE(TY_UNKNOWN, 2);
VALUE(TY_INVALID_ARGUMENT, 3);
VALUE(TY_DEADLINE_EXCEEDED, 4);
VALUE(TY_NOT_FOUND, 5);
VALUE(TY_ALREADY_EXISTS, 6);
VALUE(TY_PERMISSION_DENIED, 7);
VALUE(TY_RESOURCE_EXHAUSTED, 8);
VALUE(TY_FAILED_PRECONDITION, 9);
VALUE(TY_ABORTED, 10);
VALUE(TY_OUT_OF_RANGE, 11);
VALUE(TY_UNIMPLEMENTED, 12);
VALUE(TY_INTERNAL, 13);
VALUE(TY_UNAVAILABLE, 14);
VALUE(TY_DATA_LOSS, 15);
VALUE(TY_UNAUTHENTICATED, 16);
VALUE(TY_REPLY_LOST, 17);
VALUE(TY_OUTCOME_UNKNOWN, 18);
VALUE(TY_UPDATE_REQUIRED, 19);
const char *ty_status_name(ty_status status);
typedef struct ty_client ty_client;

SIZE(ty_client_desc, 112);
FIELD(ty_client_desc, gateways, 0, const char *);
FIELD(ty_client_desc, build, 8, uint32_t);
FIELD(ty_client_desc, json, 12, bool);
FIELD(ty_client_desc, compression, 13, bool);
FIELD(ty_client_desc, ping_ms, 16, uint32_t);
FIELD(ty_client_desc, timeout_ms, 20, uint32_t);
FIELD(ty_client_desc, give_up_ms, 24, uint32_t);
FIELD(ty_client_desc, message_bytes, 28, uint32_t);
FIELD(ty_client_desc, clock_ms, 32, uint64_t (*)(void));
FIELD(ty_client_desc, ca_file, 40, const char *);

SIZE(ty_client_request, 72);
FIELD(ty_client_request, name, 0, const char *);
FIELD(ty_client_request, opcode, 8, uint16_t);
FIELD(ty_client_request, json, 10, bool);
FIELD(ty_client_request, login, 11, bool);
FIELD(ty_client_request, body, 16, const void *);
FIELD(ty_client_request, size_bytes, 24, size_t);
FIELD(ty_client_request, tag, 32, uint64_t);

VALUE(TY_CLIENT_REPLY, 0);
VALUE(TY_CLIENT_PUSH, 1);
VALUE(TY_CLIENT_OPENED, 2);
VALUE(TY_CLIENT_INTERRUPTED, 3);
VALUE(TY_CLIENT_BACK, 4);
VALUE(TY_CLIENT_LOGGED_OUT, 5);
VALUE(TY_CLIENT_ENDED, 6);

SIZE(ty_client_event, 96);
FIELD(ty_client_event, kind, 0, ty_client_event_kind);
FIELD(ty_client_event, status, 4, ty_status);
FIELD(ty_client_event, text, 8, const char *);
FIELD(ty_client_event, name, 16, const char *);
FIELD(ty_client_event, opcode, 24, uint16_t);
FIELD(ty_client_event, json, 26, bool);
FIELD(ty_client_event, sender, 28, uint32_t);
FIELD(ty_client_event, body, 32, const uint8_t *);
FIELD(ty_client_event, size_bytes, 40, size_t);
FIELD(ty_client_event, tag, 48, uint64_t);
FIELD(ty_client_event, abandoned, 56, bool);
FIELD(ty_client_event, kick_reason, 60, int);

SIZE(ty_client_interest, 40);
FIELD(ty_client_interest, socket, 0, intptr_t);
FIELD(ty_client_interest, generation, 8, uint32_t);
FIELD(ty_client_interest, write, 12, bool);
FIELD(ty_client_interest, deadline_ms, 16, uint64_t);

ty_client *ty_client_create(const ty_client_desc *desc);
void ty_client_destroy(ty_client *client);
ty_status ty_client_send(ty_client *client, const ty_client_request *request);
ty_status ty_client_send_message(ty_client *client, const struct ProtobufCMessage *message, uint64_t tag);
bool ty_client_poll(ty_client *client, ty_client_event *event);
const void *ty_client_decode(ty_client *client, const ty_client_event *event, const struct ProtobufCMessageDescriptor *type);
const char *ty_client_opcode_name(const ty_client *client, uint16_t opcode);
ty_client_interest ty_client_get_interest(const ty_client *client);
void ty_client_wait(const ty_client *client, uint32_t timeout_ms);
VALUE(TY_BOT_MAX_IN_FLIGHT, 8);
typedef struct ty_bot ty_bot;

SIZE(ty_bot_request, 32);
FIELD(ty_bot_request, type, 0, const ProtobufCMessageDescriptor *);
FIELD(ty_bot_request, note, 8, uint64_t);

SIZE(ty_scenario, 128);
FIELD(ty_scenario, version, 0, uint32_t);
FIELD(ty_scenario, size_bytes, 4, uint32_t);
FIELD(ty_scenario, name, 8, const char *);
FIELD(ty_scenario, summary, 16, const char *);
FIELD(ty_scenario, state_bytes, 24, size_t);
FIELD(ty_scenario, act, 32, void (*)(ty_bot *bot, void *state));
FIELD(ty_scenario, on_reply, 40, void (*)(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply));
FIELD(ty_scenario, on_push, 48, void (*)(ty_bot *bot, void *state, const ty_client_event *push));
FIELD(ty_scenario, audit, 56, bool (*)(ty_bot *bot, void *state));

void ty_bot_send(ty_bot *bot, const ProtobufCMessage *message, uint64_t note);
unsigned ty_bot_in_flight(const ty_bot *bot);
void ty_bot_pause(ty_bot *bot, uint32_t duration_ms);
void ty_bot_retire(ty_bot *bot);
uint64_t ty_bot_role(const ty_bot *bot);
uint32_t ty_bot_random(ty_bot *bot, uint32_t bound);
uint32_t ty_bot_swarm_size(const ty_bot *bot);
void ty_bot_wrong(ty_bot *bot, const char *format, ...);
void ty_bot_journal(ty_bot *bot, const char *format, ...);
const void *ty_bot_expect(ty_bot *bot, const ty_client_event *event, const ProtobufCMessageDescriptor *type);
VALUE(TY_LOG_DEBUG, 0);
VALUE(TY_LOG_INFO, 1);
VALUE(TY_LOG_WARNING, 2);
VALUE(TY_LOG_ERROR, 3);
typedef struct ty_ctx ty_ctx;
typedef const void *const *ty_list;
uint64_t ty_user(const ty_ctx *ctx);
uint64_t ty_role(const ty_ctx *ctx);
VALUE(TY_ENCRYPTION_NONE, 0);
VALUE(TY_ENCRYPTION_TLS, 1);
VALUE(TY_ENCRYPTION_SEALED, 2);
ty_encryption ty_request_encryption(const ty_ctx *ctx);
const char *ty_process_name(const ty_ctx *ctx);
unsigned ty_thread(const ty_ctx *ctx);
const void *ty_module_settings_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type);
void *ty_alloc(ty_ctx *ctx, size_t count, size_t size_bytes);
char *ty_format(ty_ctx *ctx, const char *format, ...);
void *ty_new_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type);
void *ty_grow(ty_ctx *ctx, void *elements, size_t count, size_t size_bytes);
uint64_t ty_random_id(void);
ty_status ty_refuse(ty_ctx *ctx, ty_status status, const char *format, ...);
ty_status ty_check_failed(ty_ctx *ctx, const char *condition, const char *file, int line);
void ty_log(const ty_ctx *ctx, ty_log_level level, const char *format, ...);
ty_status ty_emit(ty_ctx *ctx, const ProtobufCMessage *event);
const void *ty_interface(const ty_ctx *ctx, const char *name);
typedef ty_status (*ty_step)(ty_ctx *ctx, void *data);
ty_status ty_done(ty_ctx *ctx, void *data);
ty_status ty_sleep(ty_ctx *ctx, uint32_t duration_ms, ty_step next, void *data);
ty_status ty_work(ty_ctx *ctx, void (*job)(void *data), ty_step next, void *data);
typedef uint64_t ty_entity;

SIZE(ty_ref, 16);
FIELD(ty_ref, kind, 0, const char *);
FIELD(ty_ref, id, 8, uint64_t);

ty_entity ty_self(const ty_ctx *ctx);
ty_entity ty_entity_create(ty_ctx *ctx, ty_entity parent);
void ty_entity_destroy(ty_ctx *ctx, ty_entity entity);
ty_entity ty_entity_parent(const ty_ctx *ctx, ty_entity entity);
uint32_t ty_entity_serial(const ty_ctx *ctx, ty_entity entity);
ty_status ty_as(ty_ctx *ctx, ty_entity entity, ty_step function, void *data);

SIZE(ty_params, 48);
FIELD(ty_params, integers, 0, const int64_t *);
FIELD(ty_params, integer_count, 8, size_t);
FIELD(ty_params, strings, 16, const char *const *);
FIELD(ty_params, string_count, 24, size_t);

VALUE(TY_SCOPE_ENTITY, 0);
VALUE(TY_SCOPE_THREAD, 1);
VALUE(TY_SCOPE_PROCESS, 2);

SIZE(ty_component, 128);
FIELD(ty_component, name, 0, const char *);
FIELD(ty_component, size_bytes, 8, size_t);
FIELD(ty_component, scope, 16, ty_scope);
FIELD(ty_component, awake, 24, ty_status (*)(ty_ctx *ctx, void *self, const ty_params *params));
FIELD(ty_component, initialize, 32, void (*)(ty_ctx *ctx, void *self));
FIELD(ty_component, update, 40, void (*)(ty_ctx *ctx, void *self, uint32_t elapsed_ms));
FIELD(ty_component, messages, 48, ty_list);
FIELD(ty_component, dispose, 56, void (*)(ty_ctx *ctx, void *self));

ty_status ty_component_add(ty_ctx *ctx, ty_entity entity, const ty_component *type, const ty_params *params);
void *ty_component_find(const ty_ctx *ctx, ty_entity entity, const ty_component *type);
void ty_component_remove(ty_ctx *ctx, ty_entity entity, const ty_component *type);
ty_status ty_spawn(ty_ctx *ctx, const char *component, const ty_params *params);
ty_entity ty_singleton(const ty_ctx *ctx, const char *component);
ty_status ty_send(ty_ctx *ctx, ty_entity to, const ProtobufCMessage *message);
uint64_t ty_steady_ms(const ty_ctx *ctx);
typedef uint64_t ty_timer;

SIZE(ty_timer_desc, 48);
FIELD(ty_timer_desc, after_ms, 0, uint64_t);
FIELD(ty_timer_desc, every_ms, 8, uint64_t);
FIELD(ty_timer_desc, fire, 16, void (*)(ty_ctx *ctx, uint64_t argument));
FIELD(ty_timer_desc, argument, 24, uint64_t);

ty_timer ty_timer_start(ty_ctx *ctx, const ty_timer_desc *desc);
void ty_timer_cancel(ty_ctx *ctx, ty_timer timer);
typedef ty_status (*ty_handler_fn)(ty_ctx *ctx, const void *request, void *reply);

SIZE(ty_handler, 88);
FIELD(ty_handler, opcode, 0, uint16_t);
FIELD(ty_handler, request, 8, const ProtobufCMessageDescriptor *);
FIELD(ty_handler, reply, 16, const ProtobufCMessageDescriptor *);
FIELD(ty_handler, run, 24, ty_handler_fn);
FIELD(ty_handler, durable, 32, bool);
FIELD(ty_handler, before_login, 33, bool);
FIELD(ty_handler, kind, 40, const char *);
FIELD(ty_handler, creates, 48, bool);
FIELD(ty_handler, exclusive, 49, bool);

SIZE(ty_push_type, 40);
FIELD(ty_push_type, opcode, 0, uint16_t);
FIELD(ty_push_type, message, 8, const ProtobufCMessageDescriptor *);
FIELD(ty_push_type, is_volatile, 16, bool);

typedef ty_status (*ty_listener_fn)(ty_ctx *ctx, const void *event);

SIZE(ty_listener, 32);
FIELD(ty_listener, event, 0, const ProtobufCMessageDescriptor *);
FIELD(ty_listener, run, 8, ty_listener_fn);

typedef ty_status (*ty_receiver_fn)(ty_ctx *ctx, void *self, const void *message);

SIZE(ty_receiver, 32);
FIELD(ty_receiver, message, 0, const ProtobufCMessageDescriptor *);
FIELD(ty_receiver, run, 8, ty_receiver_fn);

SIZE(ty_offer, 32);
FIELD(ty_offer, name, 0, const char *);
FIELD(ty_offer, table, 8, const void *);

typedef ty_status (*ty_hook)(ty_ctx *ctx);
typedef ty_status (*ty_view_fn)(ty_ctx *ctx, void *state);

SIZE(ty_view, 40);
FIELD(ty_view, opcode, 0, uint16_t);
FIELD(ty_view, message, 8, const ProtobufCMessageDescriptor *);
FIELD(ty_view, fill, 16, ty_view_fn);

SIZE(ty_state, 144);
FIELD(ty_state, kind, 0, const char *);
FIELD(ty_state, saved, 8, const ProtobufCMessageDescriptor *);
FIELD(ty_state, create, 16, ty_hook);
FIELD(ty_state, load, 24, ty_hook);
FIELD(ty_state, post_load, 32, ty_hook);
FIELD(ty_state, save, 40, ty_hook);
FIELD(ty_state, client, 48, const ty_view *);
FIELD(ty_state, enter, 56, ty_hook);
FIELD(ty_state, version, 64, uint16_t);
FIELD(ty_state, upgrade, 72, ty_status (*)(ty_ctx *ctx, uint16_t from_version));

SIZE(ty_problem, 384);
FIELD(ty_problem, key, 0, char [128]);
FIELD(ty_problem, text, 128, char [256]);

typedef bool (*ty_validator_fn)(const void *message, ty_problem *problem);

SIZE(ty_secret_field, 40);
FIELD(ty_secret_field, message, 0, const ProtobufCMessageDescriptor *);
FIELD(ty_secret_field, name, 8, const char *);
FIELD(ty_secret_field, offset, 16, size_t);

SIZE(ty_module, 272);
FIELD(ty_module, version, 0, uint32_t);
FIELD(ty_module, size_bytes, 4, uint32_t);
FIELD(ty_module, name, 8, const char *);
FIELD(ty_module, id, 16, uint32_t);
FIELD(ty_module, handlers, 24, ty_list);
FIELD(ty_module, pushes, 32, ty_list);
FIELD(ty_module, states, 40, ty_list);
FIELD(ty_module, listeners, 48, ty_list);
FIELD(ty_module, interfaces, 56, ty_list);
FIELD(ty_module, components, 64, ty_list);
FIELD(ty_module, settings, 72, const ProtobufCMessageDescriptor *);
FIELD(ty_module, check_settings, 80, ty_validator_fn);
FIELD(ty_module, tables, 88, ty_list);
FIELD(ty_module, kinds, 96, ty_list);
FIELD(ty_module, callees, 104, ty_list);
FIELD(ty_module, arrivals, 112, ty_list);
FIELD(ty_module, schedules, 120, ty_list);
FIELD(ty_module, routes, 128, ty_list);
FIELD(ty_module, secrets, 136, ty_list);

SIZE(ty_call_desc, 96);
FIELD(ty_call_desc, to, 0, ty_ref);
FIELD(ty_call_desc, request, 16, const ProtobufCMessage *);
FIELD(ty_call_desc, reply, 24, ProtobufCMessage *);
FIELD(ty_call_desc, next, 32, ty_step);
FIELD(ty_call_desc, failed, 40, ty_status (*)(ty_ctx *ctx, ty_status why, void *data));
FIELD(ty_call_desc, data, 48, void *);
FIELD(ty_call_desc, timeout_ms, 56, uint32_t);

ty_status ty_call(ty_ctx *ctx, const ty_call_desc *desc);
ty_ref ty_caller(const ty_ctx *ctx);

SIZE(ty_http_request, 72);
FIELD(ty_http_request, method, 0, const char *);
FIELD(ty_http_request, url, 8, const char *);
FIELD(ty_http_request, headers, 16, const char *const *);
FIELD(ty_http_request, body, 24, const char *);
FIELD(ty_http_request, size_bytes, 32, size_t);

SIZE(ty_http_response, 64);
FIELD(ty_http_response, code, 0, unsigned);
FIELD(ty_http_response, headers, 8, const char *const *);
FIELD(ty_http_response, body, 16, const char *);
FIELD(ty_http_response, size_bytes, 24, size_t);

SIZE(ty_fetch_desc, 144);
FIELD(ty_fetch_desc, request, 0, ty_http_request);
FIELD(ty_fetch_desc, response, 72, ty_http_response *);
FIELD(ty_fetch_desc, next, 80, ty_step);
FIELD(ty_fetch_desc, failed, 88, ty_status (*)(ty_ctx *ctx, ty_status why, void *data));
FIELD(ty_fetch_desc, data, 96, void *);
FIELD(ty_fetch_desc, timeout_ms, 104, uint32_t);

ty_status ty_fetch(ty_ctx *ctx, const ty_fetch_desc *desc);

SIZE(ty_route, 56);
FIELD(ty_route, method, 0, const char *);
FIELD(ty_route, path, 8, const char *);
FIELD(ty_route, run, 16, ty_status (*)(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response));

const char *ty_http_find_header(const char *const *headers, const char *name);
char *ty_http_escape(ty_ctx *ctx, const char *text);
char *ty_http_field(ty_ctx *ctx, const char *fields, const char *name);
ty_status ty_from_json(ty_ctx *ctx, ProtobufCMessage *message, const char *json, size_t size_bytes);
char *ty_to_json(ty_ctx *ctx, const ProtobufCMessage *message);
const char *ty_client_address(const ty_ctx *ctx);

SIZE(ty_record, 8);
FIELD(ty_record, value, 0, void *);

ty_record *ty_record_at_of(ty_ctx *ctx, const char *key, const ProtobufCMessageDescriptor *type);
ty_status ty_record_read(ty_ctx *ctx, ty_record *record, ty_step next, void *data);

SIZE(ty_write_desc, 64);
FIELD(ty_write_desc, records, 0, ty_record *const *);
FIELD(ty_write_desc, count, 8, size_t);
FIELD(ty_write_desc, next, 16, ty_step);
FIELD(ty_write_desc, conflict, 24, ty_step);
FIELD(ty_write_desc, data, 32, void *);
FIELD(ty_write_desc, only_with_session, 40, bool);

ty_status ty_records_write(ty_ctx *ctx, const ty_write_desc *desc);
ty_record *ty_role_record(ty_ctx *ctx, uint64_t role, const char *name);
ty_status ty_door_pass(ty_ctx *ctx, ty_step next, void *data);

SIZE(ty_session_desc, 56);
FIELD(ty_session_desc, user, 0, uint64_t *);
FIELD(ty_session_desc, token, 8, char **);
FIELD(ty_session_desc, renews, 16, const char *);

ty_status ty_session_open(ty_ctx *ctx, const ty_session_desc *desc);

SIZE(ty_throttle, 32);
FIELD(ty_throttle, key, 0, const char *);
FIELD(ty_throttle, free_attempts, 8, uint32_t);
FIELD(ty_throttle, longest_wait_s, 12, uint32_t);

ty_status ty_throttle_attempt(ty_ctx *ctx, const ty_throttle *throttles, size_t count, ty_step next, void *data);
void ty_throttle_clear(ty_ctx *ctx, const ty_throttle *throttles, size_t count);
ty_status ty_name_check(ty_ctx *ctx, const char *name, char **shown);
char *ty_name_key(ty_ctx *ctx, const char *name);
ty_ref ty_self_ref(const ty_ctx *ctx);
const void *ty_read_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type);
void *ty_edit_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type);
void ty_save_soon(ty_ctx *ctx);

SIZE(ty_stack, 16);
FIELD(ty_stack, item, 0, uint32_t);
FIELD(ty_stack, count, 8, uint64_t);

const ty_stack *ty_items(const ty_ctx *ctx, size_t *count);
uint64_t ty_items_count(const ty_ctx *ctx, uint32_t item);
ty_status ty_items_give(ty_ctx *ctx, uint32_t item, uint64_t count);
ty_status ty_items_take(ty_ctx *ctx, uint32_t item, uint64_t count);

SIZE(ty_any, 24);
FIELD(ty_any, type, 0, const char *);
FIELD(ty_any, bytes, 8, const uint8_t *);
FIELD(ty_any, size_bytes, 16, size_t);

void *ty_unpack_of(ty_ctx *ctx, const ty_any *any, const ProtobufCMessageDescriptor *type);

SIZE(ty_unique, 64);
FIELD(ty_unique, id, 0, uint64_t);
FIELD(ty_unique, item, 8, uint32_t);
FIELD(ty_unique, revision, 16, uint64_t);
FIELD(ty_unique, attributes, 24, ty_any);

const ty_unique *ty_uniques(ty_ctx *ctx, size_t *count);
const ty_unique *ty_unique_find(ty_ctx *ctx, uint64_t id);
size_t ty_uniques_count(ty_ctx *ctx);
ty_status ty_unique_create(ty_ctx *ctx, uint32_t item, const ProtobufCMessage *attributes, uint64_t *id);
ty_status ty_unique_change(ty_ctx *ctx, uint64_t id, const ProtobufCMessage *attributes);
ty_status ty_unique_destroy(ty_ctx *ctx, uint64_t id);
VALUE(TY_MAX_GOODS, 256);

SIZE(ty_goods, 48);
FIELD(ty_goods, stacks, 0, const ty_stack *);
FIELD(ty_goods, stack_count, 8, size_t);
FIELD(ty_goods, uniques, 16, const uint64_t *);
FIELD(ty_goods, unique_count, 24, size_t);

ty_status ty_items_move(ty_ctx *ctx, ty_entity to, const ty_goods *goods);

SIZE(ty_parcel, 128);
FIELD(ty_parcel, id, 0, uint64_t);
FIELD(ty_parcel, from, 8, ty_ref);
FIELD(ty_parcel, sent_ms, 24, uint64_t);
FIELD(ty_parcel, returned, 32, bool);
FIELD(ty_parcel, stacks, 40, const ty_stack *);
FIELD(ty_parcel, stack_count, 48, size_t);
FIELD(ty_parcel, uniques, 56, const ty_unique *);
FIELD(ty_parcel, unique_count, 64, size_t);
FIELD(ty_parcel, note, 72, ty_any);

typedef ty_status (*ty_arrival_fn)(ty_ctx *ctx, const ty_parcel *parcel, const void *note);

SIZE(ty_arrival, 32);
FIELD(ty_arrival, note, 0, const ProtobufCMessageDescriptor *);
FIELD(ty_arrival, run, 8, ty_arrival_fn);

ty_status ty_parcel_send(ty_ctx *ctx, ty_ref to, const ty_goods *goods, const ProtobufCMessage *note);
ty_status ty_parcel_check_address(ty_ctx *ctx, ty_ref to, ty_step next, void *data);
const ty_parcel *ty_parcels(ty_ctx *ctx, size_t *count);
ty_status ty_parcel_open(ty_ctx *ctx, uint64_t id);
ty_status ty_parcel_return(ty_ctx *ctx, uint64_t id);

SIZE(ty_schedule, 48);
FIELD(ty_schedule, name, 0, const char *);
FIELD(ty_schedule, fire, 8, ty_status (*)(ty_ctx *ctx, uint64_t key));

uint64_t ty_now_ms(const ty_ctx *ctx);
ty_status ty_schedule_at(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key, uint64_t at_ms);

SIZE(ty_daily, 32);
FIELD(ty_daily, time_zone, 0, const char *);
FIELD(ty_daily, hour, 8, uint8_t);
FIELD(ty_daily, minute, 9, uint8_t);

ty_status ty_schedule_daily(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key, const ty_daily *when);
void ty_schedule_cancel(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key);
uint64_t ty_schedule_next_ms(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key);

SIZE(ty_point, 8);
FIELD(ty_point, x, 0, float);
FIELD(ty_point, y, 4, float);

SIZE(ty_map, 72);
FIELD(ty_map, zone_name, 0, const char *);
FIELD(ty_map, entry, 8, ty_point);
FIELD(ty_map, sight, 16, float);
FIELD(ty_map, width, 20, uint32_t);
FIELD(ty_map, height, 24, uint32_t);
FIELD(ty_map, rows, 32, const char *const *);

const ty_map *ty_zone_map(const ty_ctx *ctx);
bool ty_line_is_open(const ty_map *map, ty_point from, ty_point to);
bool ty_random_point(const ty_map *map, ty_point centre, float radius, ty_point *point);
ty_status ty_place(ty_ctx *ctx, ty_entity entity, ty_point at);
ty_status ty_walk(ty_ctx *ctx, ty_entity entity, ty_point to, float speed);
void ty_stop(ty_ctx *ctx, ty_entity entity);

SIZE(ty_position, 40);
FIELD(ty_position, at, 0, ty_point);
FIELD(ty_position, role, 8, uint64_t);
FIELD(ty_position, walking, 16, bool);

bool ty_locate(const ty_ctx *ctx, ty_entity entity, ty_position *position);

SIZE(ty_area, 32);
FIELD(ty_area, centre, 0, ty_point);
FIELD(ty_area, radius, 8, float);
FIELD(ty_area, only_roles, 12, bool);

size_t ty_near(const ty_ctx *ctx, const ty_area *area, ty_entity *found, size_t capacity);
ty_entity ty_in_sight(const ty_ctx *ctx, uint32_t serial);
ty_status ty_show(ty_ctx *ctx, ty_entity entity, const ProtobufCMessage *message);

SIZE(ty_reference, 32);
FIELD(ty_reference, column, 0, const char *);
FIELD(ty_reference, table, 8, const char *);

SIZE(ty_table, 88);
FIELD(ty_table, name, 0, const char *);
FIELD(ty_table, row, 8, const ProtobufCMessageDescriptor *);
FIELD(ty_table, key, 16, const char *);
FIELD(ty_table, required, 24, ty_list);
FIELD(ty_table, references, 32, ty_list);
FIELD(ty_table, optional, 40, bool);
FIELD(ty_table, check, 48, ty_validator_fn);

const void *ty_table_find_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, uint64_t id);
const void *ty_table_find_text_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, const char *key);
const void *ty_table_rows_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, size_t *count);
uint32_t ty_zone(const ty_ctx *ctx);
uint64_t ty_instance_id(const ty_ctx *ctx);
const char *ty_role_name(const ty_ctx *ctx);
bool ty_role_is_playing(const ty_ctx *ctx);
ty_status ty_role_check_voice(ty_ctx *ctx);
ty_status ty_travel(ty_ctx *ctx, uint32_t zone, uint64_t instance);
ty_entity ty_role_find(const ty_ctx *ctx, uint64_t role_id);
ty_status ty_push(ty_ctx *ctx, const ProtobufCMessage *message);
ty_status ty_push_zone(ty_ctx *ctx, const ProtobufCMessage *message);
ty_status ty_channel_join(ty_ctx *ctx, const char *name);
ty_status ty_channel_leave(ty_ctx *ctx, const char *name);
ty_status ty_channel_publish(ty_ctx *ctx, const char *name, const ProtobufCMessage *message);

SIZE(ty_test_desc, 104);
FIELD(ty_test_desc, config, 0, const char *);
FIELD(ty_test_desc, settings, 8, ty_list);
FIELD(ty_test_desc, cluster, 16, bool);
FIELD(ty_test_desc, gateways, 20, unsigned);
FIELD(ty_test_desc, worlds, 24, unsigned);
FIELD(ty_test_desc, now_ms, 32, uint64_t);

void ty_test_start(const ty_test_desc *desc);
typedef struct ty_test_player ty_test_player;
ty_test_player *ty_test_join(const char *name);
uint64_t ty_test_role(const ty_test_player *player);
void ty_test_leave(ty_test_player *player);
void ty_test_enter(ty_test_player *player);
ty_status ty_test_send(ty_test_player *player, const ProtobufCMessage *request);
const void *ty_test_reply_of(const ty_test_player *player, const ProtobufCMessageDescriptor *type);
const char *ty_test_refusal(const ty_test_player *player);
const void *ty_test_push_of(ty_test_player *player, const ProtobufCMessageDescriptor *type);
void ty_test_kill(const char *process);
void ty_test_run(uint64_t duration_ms);
void ty_test_jump(uint64_t duration_ms);
const void *ty_test_saved_of(ty_ref entity, const ProtobufCMessageDescriptor *type);
uint64_t ty_test_items(ty_ref entity, uint32_t item);

SIZE(ty_test_entry, 80);
FIELD(ty_test_entry, item, 0, uint32_t);
FIELD(ty_test_entry, amount, 8, int64_t);
FIELD(ty_test_entry, balance, 16, uint64_t);
FIELD(ty_test_entry, unique, 24, uint64_t);
FIELD(ty_test_entry, reason, 32, const char *);
FIELD(ty_test_entry, counterpart, 40, const char *);

const ty_test_entry *ty_test_ledger(ty_ref entity, size_t *count);
ty_ref ty_test_ref(const ty_test_player *player);

#undef TY_API
#define TY_API __attribute__((visibility("default")))
#undef TY_API_VERSION
#define TY_API_VERSION 1
#undef TY_APPEND
#define TY_APPEND(ctx,owner,field) (*((owner)->field = ty_grow(ctx, (owner)->field, (owner)->n_ ##field, sizeof(__typeof__(*(owner)->field))), &(owner)->field[(owner)->n_ ##field++]))
#undef TY_ARRIVAL
#define TY_ARRIVAL(function,note_message) (&(const ty_arrival){.note = &note_message ##__descriptor, .run = TY_TYPED(function, ty_arrival_fn, ty_status(*)(ty_ctx *, const ty_parcel *, const TY_TYPE(note_message) *))})
#undef TY_CALLEE
#define TY_CALLEE(kind_name,function,request_message,reply_message,...) TY_HANDLER(0, function, request_message, reply_message, .kind = (kind_name), __VA_ARGS__)
#undef TY_CHECK
#define TY_CHECK(ctx,condition) do { if (!(condition)) return ty_check_failed(ctx, #condition, __FILE__, __LINE__); } while (0)
#undef TY_HANDLER
#define TY_HANDLER(opcode_value,function,request_message,reply_message,...) (&(const ty_handler){ .opcode = (opcode_value), .request = &request_message ##__descriptor, .reply = &reply_message ##__descriptor, .run = TY_TYPED(function, ty_handler_fn, ty_status(*)(ty_ctx *, const TY_TYPE(request_message) *, TY_TYPE(reply_message) *)), __VA_ARGS__})
#undef TY_INTERFACE
#define TY_INTERFACE(interface_name,pointer) (&(const ty_offer){.name = (interface_name), .table = (pointer)})
#undef TY_LIST
#define TY_LIST(...) ((const void *const[]){__VA_ARGS__, NULL})
#undef TY_LISTENER
#define TY_LISTENER(function,event_message) (&(const ty_listener){ .event = &event_message ##__descriptor, .run = TY_TYPED(function, ty_listener_fn, ty_status(*)(ty_ctx *, const TY_TYPE(event_message) *))})
#undef TY_MODULE
#define TY_MODULE(...) TY_API extern const ty_module ty_module_descriptor; const ty_module ty_module_descriptor = {.version = TY_API_VERSION, .size_bytes = sizeof(ty_module), __VA_ARGS__}
#undef TY_PRINTF
#define TY_PRINTF(format_at,arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#undef TY_PUSH
#define TY_PUSH(opcode_value,push_message,...) (&(const ty_push_type){.opcode = (opcode_value), .message = &push_message ##__descriptor, __VA_ARGS__})
#undef TY_RECEIVER
#define TY_RECEIVER(function,received_message) (&(const ty_receiver){ .message = &received_message ##__descriptor, .run = TY_TYPED(function, ty_receiver_fn, ty_status(*)(ty_ctx *, void *, const TY_TYPE(received_message) *))})
#undef TY_REFERENCE
#define TY_REFERENCE(column_name,table_name) (&(const ty_reference){.column = (column_name), .table = (table_name)})
#undef TY_ROUTE
#define TY_ROUTE(method_name,route_path,function) (&(const ty_route){.method = (method_name), .path = (route_path), .run = (function)})
#undef TY_SCENARIO
#define TY_SCENARIO(...) TY_API extern const ty_scenario ty_scenario_descriptor; const ty_scenario ty_scenario_descriptor = { .version = TY_API_VERSION, .size_bytes = sizeof(ty_scenario), __VA_ARGS__}
#undef TY_SECRET
#define TY_SECRET(secret_message,field) (&(const ty_secret_field){&secret_message ##__descriptor, #field, offsetof(TY_TYPE(secret_message), field)})
#undef TY_STATE
#define TY_STATE(...) (&(const ty_state){__VA_ARGS__})
#undef TY_TABLE
#define TY_TABLE(table_name,row_message,...) (&(const ty_table){.name = (table_name), .row = &row_message ##__descriptor, __VA_ARGS__})
#undef TY_TESTS
#define TY_TESTS(...) int main(void) { const TTest *const *const tests[] = {__VA_ARGS__}; Suite *suite = suite_create(__FILE__); for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) { TCase *alone = tcase_create((*tests[i])->name); tcase_set_timeout(alone, 60); tcase_add_test(alone, *tests[i]); suite_add_tcase(suite, alone); } SRunner *runner = srunner_create(suite); srunner_run_all(runner, CK_ENV); int failed = srunner_ntests_failed(runner); srunner_free(runner); return failed != 0; } _Static_assert(1, "takes the semicolon")
#undef TY_TEST_OK
#define TY_TEST_OK(player,...) ck_assert_msg(TY_TEST_SEND(player, __VA_ARGS__) == TY_OK, "refused: %s", ty_test_refusal(player))
#undef TY_TEST_SEND
#define TY_TEST_SEND(player,message,...) ty_test_send(player, &(TY_TYPE(message)){.base = PROTOBUF_C_MESSAGE_INIT(&message ##__descriptor), __VA_ARGS__}.base)
#undef TY_TEST_START
#define TY_TEST_START(...) ty_test_start(&(ty_test_desc){__VA_ARGS__})
#undef TY_TRY
#define TY_TRY(call) do { ty_status tried_ = (call); if (tried_ != TY_OK) return tried_; } while (0)
#undef TY_TYPE
#define TY_TYPE(message) __typeof__(*message ##__unpack(NULL, 0, NULL))
#undef TY_TYPED
#define TY_TYPED(function,erased,...) ((erased) _Generic(&(function), __VA_ARGS__ : &(function)))
#undef TY_VALIDATOR
#define TY_VALIDATOR(function,checked_message) TY_TYPED(function, ty_validator_fn, bool (*)(const TY_TYPE(checked_message) *, ty_problem *))
#undef TY_VIEW
#define TY_VIEW(opcode_value,function,state_message) (&(const ty_view){.opcode = (opcode_value), .message = &state_message ##__descriptor, .fill = TY_TYPED(function, ty_view_fn, ty_status(*)(ty_ctx *, TY_TYPE(state_message) *))})
#undef ty_edit
#define ty_edit(ctx,message) ((TY_TYPE(message) *)ty_edit_of(ctx, &message ##__descriptor))
#undef ty_module_settings
#define ty_module_settings(ctx,message) ((const TY_TYPE(message) *)ty_module_settings_of(ctx, &message ##__descriptor))
#undef ty_new
#define ty_new(ctx,message) ((TY_TYPE(message) *)ty_new_of(ctx, &message ##__descriptor))
#undef ty_read
#define ty_read(ctx,message) ((const TY_TYPE(message) *)ty_read_of(ctx, &message ##__descriptor))
#undef ty_record_at
#define ty_record_at(ctx,key,message) ty_record_at_of(ctx, key, &message ##__descriptor)
#undef ty_table_find
#define ty_table_find(ctx,message,id) ((const TY_TYPE(message) *)ty_table_find_of(ctx, &message ##__descriptor, (uint64_t)(id)))
#undef ty_table_find_text
#define ty_table_find_text(ctx,message,key) ((const TY_TYPE(message) *)ty_table_find_text_of(ctx, &message ##__descriptor, key))
#undef ty_table_rows
#define ty_table_rows(ctx,message,count) ((const TY_TYPE(message) *const *)ty_table_rows_of(ctx, &message ##__descriptor, count))
#undef ty_test_push
#define ty_test_push(player,message) ((const TY_TYPE(message) *)ty_test_push_of(player, &message ##__descriptor))
#undef ty_test_reply
#define ty_test_reply(player,message) ((const TY_TYPE(message) *)ty_test_reply_of(player, &message ##__descriptor))
#undef ty_test_saved
#define ty_test_saved(entity,message) ((const TY_TYPE(message) *)ty_test_saved_of(entity, &message ##__descriptor))
#undef ty_unpack
#define ty_unpack(ctx,any,message) ((TY_TYPE(message) *)ty_unpack_of(ctx, any, &message ##__descriptor))
