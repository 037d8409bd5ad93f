/* Where the collector listens. */
#pragma once

#include <netinet/in.h>

#include "base/settings.h"

/* "[", an IPv6 address, "]:" and a port. */
#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + 8)

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/*
 * Fills a union address from 127.0.0.1:80, [::1]:80 or localhost:80. A port alone is on loopback,
 * and ":80" on every interface. No name is looked up.
 */
setting_parser parse_address;
/* The same for what stands before the port. */
bool address_parse_host(const char *host, size_t length, union address *out);

bool address_is_loopback(const union address *address);
/* With its port; returns out. */
char *address_format(const union address *address, char out[ADDRESS_TEXT_SIZE]);
/* How others would reach it; by the machine's name if it is every interface. The caller frees it.
 */
char *address_url(const union address *address, bool has_tls);
/* A listening socket. If the port was 0, address gets the one that the system chose. */
int address_listen(union address *address, int *fd, struct error *error);
