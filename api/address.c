#include "api/address.h"

#include <arpa/inet.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define LOOPBACK_NET 127

bool address_parse_host(const char *host, size_t length, union address *out)
{
	bool in_brackets = length > 2 && *host == '[' && host[length - 1] == ']';
	AUTO_FREE char *text = xstrndup(host + in_brackets, length - 2 * (size_t)in_brackets);

	memset(out, 0, sizeof(*out));
	out->any.sa_family = in_brackets ? AF_INET6 : AF_INET;
	if (in_brackets)
		return inet_pton(AF_INET6, text, &out->v6.sin6_addr) == 1;
	return inet_pton(AF_INET, strcasecmp(text, "localhost") ? text : "127.0.0.1",
			 &out->v4.sin_addr) == 1;
}

int parse_address(const char *text, void *field, struct error *error)
{
	const char *colon = strrchr(text, ':');
	const char *host = !colon ? "127.0.0.1" : colon == text ? "0.0.0.0" : text;
	size_t length = host == text ? (size_t)(colon - text) : strlen(host);
	union address address;
	uint64_t port;

	if (!address_parse_host(host, length, &address) ||
	    parse_count(colon ? colon + 1 : text, &port, NULL) || port > UINT16_MAX)
		return error_set(
			error, -EINVAL,
			"'%.60s' is not an IP address and a port, such as 127.0.0.1:7480 or "
			"[::1]:7480",
			text);
	/* Both families keep the port in the same place. */
	address.v4.sin_port = htons((uint16_t)port);
	*(union address *)field = address;
	return 0;
}

bool address_is_loopback(const union address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> 24 == LOOPBACK_NET;
}

char *address_format(const union address *address, char out[ADDRESS_TEXT_SIZE])
{
	bool is_v6 = address->any.sa_family == AF_INET6;
	char host[INET6_ADDRSTRLEN] = "";

	inet_ntop(address->any.sa_family,
		  is_v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, host,
		  sizeof(host));
	snprintf(out, ADDRESS_TEXT_SIZE, is_v6 ? "[%s]:%hu" : "%s:%hu", host,
		 ntohs(address->v4.sin_port));
	return out;
}

char *address_url(const union address *address, bool has_tls)
{
	const char *scheme = has_tls ? "https" : "http";
	char text[ADDRESS_TEXT_SIZE], name[HOST_NAME_MAX + 1] = "";
	bool is_any = address->any.sa_family == AF_INET6 ?
			      IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr) :
			      address->v4.sin_addr.s_addr == INADDR_ANY;

	address_format(address, text);
	if (is_any && !gethostname(name, HOST_NAME_MAX))
		return xasprintf("%s://%s%s", scheme, name, strrchr(text, ':'));
	return xasprintf("%s://%s", scheme, text);
}

int address_listen(union address *address, int *fd, struct error *error)
{
	char text[ADDRESS_TEXT_SIZE];
	socklen_t size = sizeof(*address);
	int on = 1;

	address_format(address, text);
	AUTO_CLOSE int socket_fd = socket(address->any.sa_family,
					  SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (socket_fd < 0 || setsockopt(socket_fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    /* Inherited. Without it, a TLS handshake waits 40 ms for a delayed ACK. */
	    setsockopt(socket_fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(socket_fd, &address->any, size) || listen(socket_fd, SOMAXCONN) ||
	    getsockname(socket_fd, &address->any, &size))
		return error_from_errno(error, "cannot listen on %s", text);
	*fd = socket_fd;
	socket_fd = -1;
	return 0;
}
