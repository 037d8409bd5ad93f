#include "detector/blame/inner.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "detector/source/join.h"
#include "detector/source/namesake.h"
#include "detector/source/uses.h"
#include "schema/wire.h"

#define LOCALS ".<locals>."

static bool opens(const char *statement, const char *name, size_t length)
{
	static const char *const words[] = { "def ", "async def ", "class " };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		const char *at = statement + strlen(words[i]);

		if (text_starts_with(statement, words[i]) && !strncmp(at, name, length) &&
		    strchr("(:[", at[length]))
			return true;
	}
	return false;
}

/* Appends the lines of each definition of that name, going by their indentation. */
static void add_definitions(struct buf *out, const char *text, const char *name, size_t length)
{
	AUTO_FREE char *lines = xstrdup(text);
	size_t open_indent = SIZE_MAX;

	for (char *rest = lines, *line; (line = text_next_line(&rest));) {
		size_t indent = strspn(line, " \t");

		/* A closing bracket, as of a long list of parameters, ends nothing. */
		if (indent <= open_indent && !strchr("#)]\r", line[indent]))
			open_indent = opens(line + indent, name, length) ? indent : SIZE_MAX;
		if (open_indent != SIZE_MAX)
			buf_add_text(out, line);
	}
}

bool inner_is_spared(const struct function *function, const struct function_change *change)
{
	const char *locals = strstr(function->name, LOCALS);
	AUTO_CLEAR(buf) struct buf before = {}, after = {};

	if (!locals || !change->before.name || !change->after.name)
		return false;

	const char *name = locals + strlen(LOCALS);
	add_definitions(&before, change->before.text, name, strcspn(name, "."));
	add_definitions(&after, change->after.text, name, strcspn(name, "."));
	return before.size && !strcmp(buf_text(&before), buf_text(&after));
}

static bool is_javascript_of(const struct source_range *range, const struct function *function,
			     const char *path)
{
	return !strcmp(function->module, MODULE_NODE) && join_script_is_from(function, path) &&
	       !namesake_fits_better(range->repo, range->new->commit, function, path);
}

bool inner_is_anonymous_in(const struct source_range *range, const struct function *function,
			   const char *path)
{
	return !strcmp(function->name, FRAME_ANONYMOUS) && is_javascript_of(range, function, path);
}

/* com.shop.Cart$1.run lies in a method of com.shop.Cart. */
static bool may_be_anonymous_class_in(const char *name, const struct function_version *host)
{
	const char *method = strrchr(name, '.'), *host_method = strrchr(host->name, '.');
	size_t class = host_method ? (size_t)(host_method - host->name) : 0;

	return method && class && !strncmp(name, host->name, class) && name[class] == '$' &&
	       isdigit((unsigned char)name[class + 1]) && strstr(host->text, method + 1);
}

bool inner_may_lie_in(const struct source_range *range, const struct function *function,
		      const struct function_version *host)
{
	if (!strcmp(function->module, MODULE_JVM))
		return may_be_anonymous_class_in(function->name, host);
	return is_javascript_of(range, function, host->path) &&
	       (!strcmp(function->name, FRAME_ANONYMOUS) ||
		(strstr(host->text, function->name) &&
		 source_lacks_function(range->repo, range->new->commit, function)));
}

bool inner_is_made_elsewhere(const struct function *function, const struct function *caller)
{
	return strstr(function->name, LOCALS) && join_key(function->name) != join_key(caller->name);
}
