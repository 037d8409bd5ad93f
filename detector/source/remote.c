#include "detector/source/remote.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/mem.h"

bool remote_is_url(const char *location)
{
	if (strstr(location, "://"))
		return true;
	return location[strcspn(location, ":/")] == ':' && access(location, F_OK) != 0;
}

static char *percent_decode(const char *text, const char *end)
{
	char *decoded = xmalloc((size_t)(end - text) + 1), *to = decoded;

	for (; text < end; to++) {
		if (*text == '%' && end - text > 2 &&
		    !hex_parse((char[]){ text[1], text[2], 0 }, to, 1))
			text += 3;
		else
			*to = *text++;
	}
	*to = 0;
	return decoded;
}

static bool has_control_character(const char *text)
{
	for (; text && *text; text++)
		if (iscntrl((unsigned char)*text))
			return true;
	return false;
}

/*
 * The '@' that ends the credentials, or NULL. People paste passwords with '/' unescaped, so one
 * past the first '/' counts too if what precedes that cannot be a host and port.
 */
static const char *find_credentials_end(const char *authority)
{
	size_t length = strcspn(authority, "/");
	const char *at = memrchr(authority, '@', length);
	const char *colon = memchr(authority, ':', length);

	if (at || !colon || *authority == '[')
		return at;
	size_t digits = strspn(colon + 1, "0123456789");
	return digits && colon + 1 + digits == authority + length ? NULL : strrchr(colon, '@');
}

static void split_credentials(const char *location, const char *authority, struct remote *out)
{
	const char *end = find_credentials_end(authority);

	if (!end) {
		out->url = xstrdup(location);
		return;
	}

	const char *colon = memchr(authority, ':', (size_t)(end - authority));
	const char *user_end = colon ? colon : end;
	if (memmem(location, (size_t)(authority - location), "ssh", 3)) {
		out->url = xasprintf("%.*s%s", (int)(user_end - location), location, end);
		return;
	}
	out->url = xasprintf("%.*s%s", (int)(authority - location), location, end + 1);
	out->user = percent_decode(authority, user_end);
	out->password = percent_decode(colon ? colon + 1 : end, end);
}

/* git would take USER:TOKEN@HOST/PATH for a path on the ssh host USER, and print it. */
static bool lacks_scheme(const char *location)
{
	const char *rest = strchrnul(location, ':');

	return rest[strcspn(rest, "@/")] == '@';
}

int remote_parse(const char *location, struct remote *out, struct error *error)
{
	AUTO_CLEAR(remote) struct remote remote = {};
	const char *scheme_end = strstr(location, "://");

	if (scheme_end)
		split_credentials(location, scheme_end + 3, &remote);
	else
		remote.url = xstrdup(location);
	if (has_control_character(location) || has_control_character(remote.user) ||
	    has_control_character(remote.password))
		return error_set(error, -EINVAL, "the repository's URL holds a control character");
	if (!scheme_end && lacks_scheme(location))
		return error_set(error, -EINVAL,
				 "the repository's URL has credentials but no scheme; write it as "
				 "https://USER:TOKEN@HOST/PATH");
	if (scheme_end && strchr(remote.url, '?'))
		return error_set(error, -EINVAL,
				 "a repository's URL takes no query; write credentials as "
				 "https://USER:TOKEN@HOST/PATH");
	*out = remote;
	remote = (struct remote){};
	return 0;
}

void remote_clear(struct remote *remote)
{
	free(remote->url);
	free(remote->user);
	free(remote->password);
	*remote = (struct remote){};
}

void remote_redact(const struct remote *remote, char *text)
{
	/* A token may stand alone, in the user's place. */
	const char *secret = remote->password && *remote->password ? remote->password :
								     remote->user;

	while (secret && *secret && (text = strstr(text, secret))) {
		memset(text, '*', strlen(secret));
		text += strlen(secret);
	}
}
