/* SPDX-License-Identifier: GPL-2.0 */
/* The listening socket. */
#ifndef IBSPROF_SERVE_LISTENER_H
#define IBSPROF_SERVE_LISTENER_H

#include "base/error.h"

#define DEFAULT_PORT "9427"
#define MAX_HOST_BYTES 256

struct listener {
	int fd;
	bool is_loopback;
	char host[MAX_HOST_BYTES]; /* as it was typed, or the default */
	char url[96];		   /* with the port that was given to us, if 0 was asked for */
};

/* "HOST:PORT", "[IPV6]:PORT", "HOST", ":PORT" or "PORT". The default host is 127.0.0.1. */
int listener__open(struct listener *listener, const char *address, struct error *error);
/*
 * Whether to answer a request with this Host header, which may be NULL. A web page can point a
 * name of its own at 127.0.0.1 and then read our answers, so on loopback only local names will do.
 */
bool listener__serves_host(const struct listener *listener, const char *header);

#endif
