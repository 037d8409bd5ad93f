/*
 * A browser on the collector's machine reaches loopback on behalf of any page that it shows. A
 * page of another site gives itself away in Origin, or, if it has pointed its own name at
 * 127.0.0.1 (DNS rebinding), in Host. What it embeds, as an image or a frame, has no Origin and
 * shows in Sec-Fetch-Site.
 */
#include "api/access.h"

#include <string.h>

#include "base/text.h"

#define FIELD(name) offsetof(struct access_options, name)
const struct setting access_settings[] = {
	{ "listen", parse_address, FIELD(listen), "127.0.0.1:7480",
	  "where to listen; port 0 picks a free one", "ADDRESS:PORT" },
	{ "ingest-tokens", parse_text, FIELD(token_files[ROLE_INGEST]), NULL,
	  "tokens that may send profiles, one a line", "FILE", .credential = "ingest-tokens" },
	{ "read-tokens", parse_text, FIELD(token_files[ROLE_READ]), NULL,
	  "tokens that may ask, which shows source code", "FILE", .credential = "read-tokens" },
	{ "oncall-tokens", parse_text, FIELD(token_files[ROLE_ONCALL]), NULL,
	  "tokens that may ask, and acknowledge or mute regressions", "FILE",
	  .credential = "oncall-tokens" },
	{ "admin-tokens", parse_text, FIELD(token_files[ROLE_ADMIN]), NULL,
	  "tokens that may do everything", "FILE", .credential = "admin-tokens" },
	{ "tls-cert", parse_text, FIELD(cert_file), NULL,
	  "serve HTTPS with this certificate chain (PEM)", "FILE", .credential = "tls-cert" },
	{ "tls-key", parse_text, FIELD(key_file), NULL, "its private key (PEM)", "FILE",
	  .credential = "tls-key" },
	{ "tls-client-ca", parse_text, FIELD(client_ca_file), NULL,
	  "require client certificates from these authorities (PEM)", "FILE",
	  .credential = "tls-client-ca" },
	{ "allow-plaintext", parse_flag, FIELD(allow_plaintext), NULL,
	  "listen beyond loopback without TLS, as behind a proxy that has it" },
	{ "allow-unauthenticated", parse_flag, FIELD(allow_unauthenticated), NULL,
	  "listen beyond loopback, open to all who can reach the port" },
	{ "allow-host", parse_list, FIELD(allowed_hosts), NULL,
	  "a name by which a proxy is reached; may be repeated", "NAME" },
	{},
};

bool access_is_guarded(const struct access_options *options)
{
	for (size_t role = 0; role < ROLE_ANYONE; role++)
		if (options->token_files[role])
			return true;
	return options->client_ca_file;
}

int access_check_options(const struct access_options *options, struct error *error)
{
	bool is_guarded = access_is_guarded(options);
	char address[ADDRESS_TEXT_SIZE];

	if (!options->cert_file != !options->key_file)
		return error_set(error, -EINVAL, "--tls-cert and --tls-key go together");
	if (options->client_ca_file && !options->cert_file)
		return error_set(error, -EINVAL, "--tls-client-ca needs --tls-cert and --tls-key");
	if (is_guarded && options->allow_unauthenticated)
		return error_set(
			error, -EINVAL,
			"--allow-unauthenticated contradicts tokens and client certificates");
	if (address_is_loopback(&options->listen) || options->allow_unauthenticated)
		return 0;
	address_format(&options->listen, address);
	if (!is_guarded)
		return error_set(
			error, -EPERM,
			"--listen %s is not a loopback address, and anyone who reached it could read "
			"source code and write; add --tls-cert, --tls-key and "
			"--ingest-tokens, --read-tokens or --admin-tokens, or, on a network "
			"that you trust, --allow-unauthenticated",
			address);
	if (!options->cert_file && !options->allow_plaintext)
		return error_set(
			error, -EPERM,
			"--listen %s is not a loopback address, and tokens would cross the network "
			"unencrypted; add --tls-cert and --tls-key, or, behind a proxy that "
			"has TLS, --allow-plaintext",
			address);
	return 0;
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

static bool is_own_origin(const struct access_options *options, const struct provenance *from)
{
	const char *site = strstr(from->origin, "://");

	return site && ((from->host && !strcasecmp(site + 3, from->host)) ||
			is_allowed_name(options, site + 3));
}

/* A link that someone follows, as from an alert, makes a "document" that its page cannot read. */
static bool is_embedded_elsewhere(const struct provenance *from)
{
	return from->fetch_site && text_ends_with(from->fetch_site, "-site") &&
	       strcmp(from->fetch_destination ?: "", "document") != 0;
}

int access_check_provenance(const struct access_options *options, const struct provenance *from,
			    struct error *error)
{
	/*
	 * A browser offers no credentials to a rebound name, so a guarded collector has any name.
	 */
	if (from->host && address_is_loopback(&options->listen) && !access_is_guarded(options) &&
	    !is_own_name(options, from->host))
		return error_set(error, -EPERM,
				 "this collector does not answer to the name '%.100s'; use "
				 "localhost, or start it with --allow-host",
				 from->host);
	if (from->origin ? !is_own_origin(options, from) : is_embedded_elsewhere(from))
		return error_set(error, -EPERM, "pages of %.100s may not use this collector",
				 from->origin ?: "other sites");
	return 0;
}
