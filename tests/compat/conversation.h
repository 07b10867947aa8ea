/* A recorded conversation is a page with a block "```yaml", and the blocks "```wire 1", "```wire 2" and so on, in the
 * form of tests/integration/example.h. Each is a TCP connection of its own, and a step of the server's is one frame.
 *
 * The client's steps are sent as they are. For each of the server's, a message must come with its opcode, number and
 * flags, and with every field of its body. Other messages and fields may come too. A step whose first line ends with
 * "# varies: 1 2", or in JSON "# varies: user token", needs those fields only to be there. Where the client later
 * repeats such an id or token, it sends today's. */
#ifndef TY_TESTS_CONVERSATION_H
#define TY_TESTS_CONVERSATION_H

/* Starts a cluster with the page's YAML under these settings, and plays the client. */
void ty_conversation_play(const char *page, const char *const *settings);

#endif
