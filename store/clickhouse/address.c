#include "store/clickhouse/address.h"

#include <string.h>

#include "base/text.h"
#include "store/store.h"

#define DEFAULT_TAKEOVER_S 30
/* Clocks may differ by two seconds, and a lease must outlast that several times over. */
#define MIN_TAKEOVER_S 6
#define MAX_TAKEOVER_S 3600
#define MAX_NAME_BYTES 128
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static int take_name(struct ch_address *address, const char *what, const char *text,
		     const char **out, struct error *error)
{
	if (!*text || text[strspn(text, WORD "-")] || strlen(text) > MAX_NAME_BYTES)
		return error_set(error, -EINVAL,
				 "the %s's name takes up to %d letters, digits, _ and -", what,
				 MAX_NAME_BYTES);
	*out = strtab_keep(&address->texts, text);
	return 0;
}

static int take_parameter(struct ch_address *address, char *value, struct error *error)
{
	const char *name = strsep(&value, "=");

	if (value && !strcmp(name, "cluster"))
		return take_name(address, "cluster", value, &address->cluster, error);
	if (!value || strcmp(name, "takeover") != 0)
		return error_set(error, -EINVAL,
				 "only cluster=NAME and takeover=DURATION may follow the ?");
	if (parse_seconds(value, &address->takeover_s, NULL) ||
	    address->takeover_s < MIN_TAKEOVER_S || address->takeover_s > MAX_TAKEOVER_S)
		return error_set(error, -EINVAL, "takeover takes a duration from %ds to 1h",
				 MIN_TAKEOVER_S);
	return 0;
}

static int take_server(struct ch_address *address, const char *host, bool has_tls,
		       struct error *error)
{
	bool has_port = strchr(strchr(host, ']') ?: host, ':');
	AUTO_FREE char *server = xasprintf("%s://%s%s", has_tls ? "https" : "http", host,
					   has_port ? "" :
					   has_tls  ? ":8443" :
						      ":8123");
	const char *checked;

	if (!*host || host[strspn(host, WORD "-.:[]")] || parse_url(server, &checked, NULL))
		return error_set(error, -EINVAL,
				 "expected HOST:PORT, or several with commas between");
	*LIST_ADD(&address->servers) = strtab_keep(&address->texts, server);
	return 0;
}

static int take_authority(struct ch_address *address, char *hosts, bool has_tls,
			  struct error *error)
{
	int err = 0;

	if (strchr(hosts, '@')) {
		const char *user = strsep(&hosts, "@");

		if (!*user || user[strspn(user, WORD "-.")])
			return error_set(error, -EINVAL,
					 "the user's name takes letters, digits, _, - and dots");
		address->user = strtab_keep(&address->texts, user);
	}
	while (!err && hosts)
		err = take_server(address, strsep(&hosts, ","), has_tls, error);
	return err;
}

/* No message repeats a part of the text, in case that is a misplaced password. */
int ch_address_parse(const char *url, struct ch_address *out, struct error *error)
{
	bool has_tls = text_starts_with(url, "https://");

	if (!has_tls && !text_starts_with(url, "http://"))
		return error_set(
			error, -EINVAL,
			"expected ClickHouse's HTTP address, such as http://HOST:8123/stackshift");

	AUTO_CLEAR(ch_address)
	struct ch_address address = { .user = "default",
				      .database = "stackshift",
				      .takeover_s = DEFAULT_TAKEOVER_S };
	AUTO_FREE char *copy = xstrdup(strstr(url, "://") + 3);
	if (strstr(copy, "://"))
		return error_set(error, -EINVAL,
				 "write several servers as http://HOST:PORT,HOST:PORT");
	if (strrchr(copy, '@') && strchr(copy, ':') && strchr(copy, ':') < strrchr(copy, '@'))
		return error_set(
			error, -EINVAL,
			"the address is shown in logs; put the password in a file and name "
			"it with --store-password-file");

	char *parameters = copy, *database = strsep(&parameters, "?");
	int err = take_authority(&address, strsep(&database, "/"), has_tls, error);
	if (database && text_ends_with(database, "/"))
		database[strlen(database) - 1] = 0;
	if (!err && database && *database)
		err = take_name(&address, "database", database, &address.database, error);
	while (!err && parameters)
		err = take_parameter(&address, strsep(&parameters, "&"), error);
	if (err)
		return err;
	*out = address;
	address = (struct ch_address){};
	return 0;
}

void ch_address_clear(struct ch_address *address)
{
	free(address->servers.items);
	strtab_clear(&address->texts);
}

int parse_store_url(const char *text, void *field, struct error *error)
{
	AUTO_CLEAR(ch_address) struct ch_address address = {};
	int err = ch_address_parse(text, &address, error);

	if (!err)
		*(const char **)field = text;
	return err;
}
