#include "profile/script_names.h"

#include <string.h>

#include "base/text.h"
#include "schema/wire.h"

const char *const script_python_marks[] = { "pyproject.toml", "requirements.txt", "setup.py",
					    "Pipfile", NULL };

/* The colon before a last number, or NULL. */
static char *find_number(const char *text)
{
	char *colon = strrchr(text, ':');

	return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] ? colon : NULL;
}

uint32_t script_cut_line(char *location)
{
	uint32_t line = 0;

	for (char *colon; (colon = find_number(location)); *colon = 0)
		line = (uint32_t)strtoul(colon + 1, NULL, 10);
	return line;
}

char *script_strip_address(char *location)
{
	char *host = *location == '/' ? NULL : strstr(location, "://");

	if (text_starts_with(location, "data:")) {
		location[strlen("data:")] = 0;
	} else if (host) {
		host += strlen("://");
		host[strcspn(host, "?#")] = 0;

		const char *at = memrchr(host, '@', strcspn(host, "/"));
		if (at)
			memmove(host, at + 1, strlen(at));
	}
	return location + (text_starts_with(location, "file://") ? strlen("file://") : 0);
}

/* Both a name and a path may hold spaces. V8 cuts a long line short, and so drops its numbers. */
static char *find_location(const char *text)
{
	static const char *const starts[] = { " data:", " file:", " /" };
	char *first = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		char *space = strstr(text, starts[i]);

		first = space && (!first || space < first) ? space : first;
	}
	first = first ?: strrchr(text, ' ');
	if (first &&
	    (find_number(first) || text_starts_with(first, " data:") || strstr(first, "://")))
		return first + 1;
	return NULL;
}

const char *script_split_v8(char *text, char **location)
{
	static const char *const kinds[] = { "JS:",	"LazyCompile:", "Function:",
					     "Script:", "Eval:",	"InterpretedFunction:" };
	char *at = text;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(text, kinds[i]) && text[strlen(kinds[i])] != ':')
			at = text + strlen(kinds[i]);
	*location = find_location(at);
	/* Alone, a tilde starts a destructor. */
	if (at == text && !(*at && strchr("*^~", *at) && *location))
		return NULL;
	if (*location)
		(*location)[-1] = 0;
	at += strspn(at, "*^~+'");
	return *at ? at : FRAME_ANONYMOUS;
}
