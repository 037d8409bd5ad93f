#include "detector/source/web_address.h"

#include <string.h>

#include "base/text.h"
#include "detector/source/git.h"
#include "detector/source/remote.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-"
#define PATH_CHARACTERS HOST_CHARACTERS "_/%+~"

DEFINE_AUTO(git_config, git_config, git_config_free)

/* Takes url apart in place. scheme is "" for USER@HOST:PATH. */
static bool split(char *url, const char **scheme, char **host, char **path)
{
	char *scheme_end = strstr(url, "://");

	*scheme = scheme_end ? url : "";
	*host = scheme_end ? scheme_end + 3 : url;
	if (scheme_end)
		*scheme_end = 0;
	*path = strchr(*host, scheme_end ? '/' : ':');
	if (!*path)
		return false;
	**path = 0;
	*path += 1 + strspn(*path + 1, "/");
	return true;
}

/* The web server's name from [USER@]HOST[:PORT] of another protocol; NULL for an ssh alias. */
static char *web_host(char *host)
{
	static const char *const ssh_prefixes[] = { "ssh.", "altssh." };

	host = strchr(host, '@') ? strrchr(host, '@') + 1 : host;
	*strchrnul(host, ':') = 0;
	for (size_t i = 0; i < ARRAY_SIZE(ssh_prefixes); i++)
		if (text_starts_with(host, ssh_prefixes[i]))
			host += strlen(ssh_prefixes[i]);
	return strchr(host, '.') ? host : NULL;
}

static void cut_suffix(char *text, const char *suffix)
{
	while (text_ends_with(text, suffix))
		text[strlen(text) - strlen(suffix)] = 0;
}

static bool is_made_of(const char *text, const char *characters)
{
	return text && *text && !text[strspn(text, characters)];
}

char *web_address_of_remote(const char *location)
{
	AUTO_CLEAR(remote) struct remote remote = {};
	const char *scheme;
	char *host, *path;

	if (remote_parse(location, &remote, NULL) || !split(remote.url, &scheme, &host, &path))
		return NULL;

	bool is_web = !strcmp(scheme, "https") || !strcmp(scheme, "http");
	if (!is_web && *scheme && strcmp(scheme, "git") != 0 && !strstr(scheme, "ssh"))
		return NULL;
	host = is_web ? host : web_host(host);
	cut_suffix(path, "/");
	cut_suffix(path, ".git");
	if (!is_made_of(host, HOST_CHARACTERS ":") || !is_made_of(path, PATH_CHARACTERS))
		return NULL;

	AUTO_FREE char *address = xasprintf("%s://%s/%s", is_web ? scheme : "https", host, path);
	return strlen(address) <= WEB_ADDRESS_MAX_BYTES ? MOVE(address) : NULL;
}

char *web_address_of_repo(const struct repo *repo)
{
	AUTO(git_config) git_config *config = NULL;
	const char *origin;

	if (repo->mirror)
		return web_address_of_remote(repo->location);
	/* git_remote_lookup of libgit2 1.5 leaks memory on each call. */
	if (git_repository_config_snapshot(&config, repo->git) ||
	    git_config_get_string(&origin, config, "remote.origin.url"))
		return NULL;
	return web_address_of_remote(origin);
}
