/*
 * A browser on the collector's machine reaches loopback on behalf of any page that it shows. A
 * page of another site gives itself away in Origin, or, if it has pointed its own name at
 * 127.0.0.1 (DNS rebinding), in Host.
 */
#include "api/access.h"

#include <string.h>

#define FIELD(name) offsetof(struct access_options, name)
const struct setting access_settings[] = {
	{ "listen", parse_address, FIELD(listen), "127.0.0.1:7480",
	  "where to listen; port 0 picks a free one", "ADDRESS:PORT" },
	{ "allow-unauthenticated", parse_flag, FIELD(allow_unauthenticated), NULL,
	  "listen beyond loopback, open to all who can reach the port" },
	{ "allow-host", parse_list, FIELD(allowed_hosts), NULL,
	  "on loopback, also answer to this name, as behind a proxy; may be repeated", "NAME" },
	{},
};

int access_check_listen(const struct access_options *options, struct error *error)
{
	char text[ADDRESS_TEXT_SIZE];

	if (address_is_loopback(&options->listen) || options->allow_unauthenticated)
		return 0;
	return error_set(error, -EPERM,
			 "%s is not a loopback address, and anyone who reached it could read and "
			 "write, unencrypted; listen on 127.0.0.1 behind a proxy or tunnel, or add "
			 "--allow-unauthenticated on a network that you trust",
			 address_format(&options->listen, text));
}

/* The length of a Host header without its port, which a tunnel may have changed. */
static size_t name_length(const char *host)
{
	const char *colon = strrchr(host, ':');

	return colon && !strchr(colon, ']') ? (size_t)(colon - host) : strlen(host);
}

static bool is_allowed_name(const struct access_options *options, const char *host)
{
	size_t length = name_length(host);

	LIST_EACH(name, &options->allowed_hosts)
		if (name_length(*name) == length && !strncasecmp(*name, host, length))
			return true;
	return false;
}

static bool is_own_name(const struct access_options *options, const char *host)
{
	union address address;

	return is_allowed_name(options, host) ||
	       (address_parse_host(host, name_length(host), &address) &&
		address_is_loopback(&address));
}

int access_check_request(const struct access_options *options, const char *host, const char *origin,
			 struct error *error)
{
	if (host && address_is_loopback(&options->listen) && !is_own_name(options, host))
		return error_set(
			error, -EPERM,
			"this collector does not answer to the name '%.100s'; use localhost, "
			"or start it with --allow-host",
			host);
	if (!origin)
		return 0;

	const char *site = strstr(origin, "://");
	if (site && ((host && !strcasecmp(site + 3, host)) || is_allowed_name(options, site + 3)))
		return 0;
	return error_set(error, -EPERM, "pages of '%.100s' may not use this collector", origin);
}
