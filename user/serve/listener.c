// SPDX-License-Identifier: GPL-2.0
/* From a typed address to a listening socket. */
#include "serve/listener.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define BACKLOG 128

/* Copies the host, without brackets, and returns the port: "" if there is none, NULL if bad. */
static const char *split_address(const char *address, char host[MAX_HOST_BYTES])
{
	bool bracketed = *address == '[';
	const char *start = address + bracketed;
	size_t length = strcspn(start, bracketed ? "]" : ":");
	const char *port = start + length;

	if (length >= MAX_HOST_BYTES || (bracketed && *port++ != ']'))
		return NULL;
	memcpy(host, start, length);
	host[length] = '\0';
	if (*port && *port++ != ':')
		return NULL;
	if (port[strspn(port, DIGITS)] || strtoull(port, NULL, 10) > UINT16_MAX)
		return NULL;
	return port;
}

static bool is_loopback_text(const char *host)
{
	struct in6_addr six;
	struct in_addr four;

	if (inet_pton(AF_INET, host, &four) == 1)
		return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return inet_pton(AF_INET6, host, &six) == 1 &&
	       (IN6_IS_ADDR_LOOPBACK(&six) ||
		(IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET));
}

/* Returns the socket, or a negative errno. */
static int listen_at(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int yes = 1, err;

	if (fd < 0)
		return -errno;
	if (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) &&
	    !bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, BACKLOG))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

static void listener__describe(struct listener *listener)
{
	char host[64] = "", port[8] = "";
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);

	if (!getsockname(listener->fd, (struct sockaddr *)&bound, &size))
		getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
			    NI_NUMERICHOST | NI_NUMERICSERV);
	listener->is_loopback = is_loopback_text(host);
	snprintf(listener->url, sizeof(listener->url),
		 strchr(host, ':') ? "http://[%s]:%s/" : "http://%s:%s/", host, port);
}

int listener__open(struct listener *listener, const char *address, struct error *error)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	char typed[MAX_HOST_BYTES + 16] = "";
	const char *port = typed;
	int code;

	*listener = (struct listener){ .fd = -1 };
	for (size_t from = 0, to = 0; address[from] && to + 1 < sizeof(typed); from++) {
		if (address[from] != ' ')
			typed[to++] = address[from];
	}
	if (typed[strspn(typed, DIGITS)])
		port = split_address(typed, listener->host);
	if (!*typed || !port || strtoull(port, NULL, 10) > UINT16_MAX)
		return error__usage(
			error,
			"--listen: '%s' is not an address. Write it like 127.0.0.1:%s, [::1]:%s or :%s.",
			address, DEFAULT_PORT, DEFAULT_PORT, DEFAULT_PORT);
	if (!*listener->host || !strcasecmp(listener->host, "localhost"))
		strcpy(listener->host, "127.0.0.1");
	code = getaddrinfo(listener->host, *port ? port : DEFAULT_PORT, &hints, &found);
	if (code)
		return error__usage(error, "--listen: cannot find '%s': %s. Give an IP address.",
				    listener->host, gai_strerror(code));
	listener->fd = listen_at(found);
	freeaddrinfo(found);
	if (listener->fd < 0)
		return error__set(
			error, -listener->fd,
			"cannot listen on %s: %s. Give --listen another address, or port 0 for any free port.",
			typed, strerror(-listener->fd));
	listener__describe(listener);
	return 0;
}

bool listener__serves_host(const struct listener *listener, const char *header)
{
	char host[MAX_HOST_BYTES];

	if (!listener->is_loopback || !header)
		return true;
	return split_address(header, host) &&
	       (is_loopback_text(host) || !strcasecmp(host, "localhost") ||
		!strcasecmp(host, listener->host));
}
