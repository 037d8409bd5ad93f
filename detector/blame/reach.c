#include "detector/blame/reach.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "detector/source/join.h"

/* Shorter lines, such as a lone brace, are in every function. */
#define MIN_TELLING_LINE 8

struct calls {
	uint32_t count, loop_depth;
	bool is_edited;
	const char *name;
};

static struct calls calls_to(const struct function_version *version, const char *callee)
{
	/* A constructor is called by its class's name, but also as super().__init__. */
	uint64_t key = join_key(callee), other_key = join_call_key(callee);
	struct calls calls = {};

	for (size_t i = 0; i < version->call_count; i++) {
		uint64_t called = join_key(version->calls[i].name);

		if (called != key && called != other_key)
			continue;
		calls.count++;
		calls.name = version->calls[i].name;
		calls.loop_depth = MAX(calls.loop_depth, version->calls[i].loop_depth);
		calls.is_edited |= version->calls[i].is_edited;
	}
	return calls;
}

/* Moves *rest past the next name and returns its hash, or 0 at the end of the line or its code. */
static uint64_t next_name(const char **rest)
{
	static const char keywords[] =
		" if else for while do return break continue case const let var int char void "
		"auto new not and or in is true false nil null NULL None err self this mut ";
	const char *at = *rest;

	while (*at && !text_starts_with(at, "//") && !text_starts_with(at, "/*")) {
		const char *start = at;
		char word[16];

		while (isalnum((unsigned char)*at) || *at == '_')
			at++;
		*rest = at += at == start;
		if (!isalpha((unsigned char)*start) && *start != '_')
			continue;
		snprintf(word, sizeof(word), " %.*s ", (int)(at - start), start);
		if (!strstr(keywords, word))
			return hash_bytes(start, (size_t)(at - start), 0) | 1;
	}
	return 0;
}

static bool has_name(const char *line, const struct idmap *names)
{
	for (uint64_t name; (name = next_name(&line));)
		if (idmap_get(names, name) != IDMAP_NONE)
			return true;
	return false;
}

static void add_names(struct idmap *names, const char *line)
{
	for (uint64_t name; (name = next_name(&line));)
		idmap_add(names, name, 0);
}

static bool is_comment(const char *line)
{
	return *line == '#' || text_starts_with(line, "* ");
}

/* Whether a line that only this side has shares a name with a line that has the call. */
static bool shares_data(const char *text, const char *other_side, const char *callee)
{
	AUTO_CLEAR(idmap) struct idmap callees = {}, changed = {};
	AUTO_FREE char *lines = xstrdup(text), *again = xstrdup(text);

	add_names(&callees, callee);
	for (char *line, *rest = lines; (line = text_next_line(&rest));)
		if (!is_comment(line = text_trim(line)) && !strstr(other_side, line))
			add_names(&changed, line);
	for (char *line, *rest = again; (line = text_next_line(&rest));)
		if (has_name(line, &callees) && has_name(line, &changed))
			return true;
	return false;
}

enum reach change_reach(const struct function_change *change, const struct function *callee)
{
	const struct function_version *old = &change->before, *new = &change->after;
	struct calls before = calls_to(old, callee->name), after = calls_to(new, callee->name);

	if (!old->name || !new->name || after.count != before.count ||
	    after.loop_depth != before.loop_depth)
		return REACH_ADDED;
	if (after.is_edited || before.is_edited)
		return REACH_EDITED;
	/* A copy, an allocation or a library call under another name can come of any statement. */
	if (!after.name)
		return function_is_foreign(callee) ? REACH_DATA : REACH_NONE;
	return shares_data(new->text, old->text, after.name) ||
			       shares_data(old->text, new->text, after.name) ?
		       REACH_DATA :
		       REACH_NONE;
}

bool change_is_extraction(const struct function_change *caller,
			  const struct function_change *callee)
{
	if (callee->before.name || !caller->before.name || !caller->after.name)
		return false;

	AUTO_FREE char *text = xstrdup(callee->after.text);
	size_t moved = 0, fresh = 0;
	char *rest = text;

	text_next_line(&rest);
	for (char *line; (line = text_next_line(&rest));) {
		line = text_trim(line);
		if (strlen(line) < MIN_TELLING_LINE || strstr(caller->after.text, line))
			continue;
		*(strstr(caller->before.text, line) ? &moved : &fresh) += 1;
	}
	return moved > fresh;
}
