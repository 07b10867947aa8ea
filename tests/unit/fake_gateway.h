/* One client and the gateways that a test plays, on loopback sockets and one thread. The client's clock moves only when
 * the test moves it. The gateways' bodies are JSON, so that a test can be read. */
#ifndef TY_TESTS_FAKE_GATEWAY_H
#define TY_TESTS_FAKE_GATEWAY_H

#include "wire/message.h"

#include <protobuf-c/protobuf-c.h>
#include <tyr/client.h>

/* Two gateways listen, and the client knows both. `gateways` and `clock_ms` are filled in. */
ty_client *fake_start(ty_client_desc desc);
void fake_stop(void);

/* Moves the clock, and polls. */
void fake_pass(uint32_t duration_ms);

/* Moves the clock to the client's deadline, polls, and returns how far that was. */
uint64_t fake_pass_to_deadline(void);

/* Lets the client's back-off pass, takes its connection, and returns which gateway it chose. */
int fake_accept(void);
void fake_hang_up(void);
void fake_refuse_connections(int gateway);

/* The client's next message, which must have this opcode. Its body lives until fake_stop. */
ty_message fake_receive(uint16_t opcode);
void *fake_decode(const ty_message *message, const ProtobufCMessageDescriptor *type);

void fake_reply(const ty_message *request, unsigned flags, const char *json);
void fake_push(uint16_t opcode, unsigned flags, const char *json);

/* Returns once the client has read them. */
void fake_send_bytes(const void *bytes, size_t size_bytes);

/* The client's next event, which must be of this kind. What it points to lives until fake_stop, and a NUL follows its
 * body. */
ty_client_event fake_event(ty_client_event_kind kind);
size_t fake_events_waiting(void);

#endif
