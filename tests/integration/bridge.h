/* Lets a raw client speak over a UDP circuit, which needs tending even while the test does not read. */
#ifndef TY_TESTS_BRIDGE_H
#define TY_TESTS_BRIDGE_H

/* Connects to a udp:// address, and returns a blocking socket whose bytes a thread carries until either side closes. */
int ty_bridge_open(const char *address);

#endif
