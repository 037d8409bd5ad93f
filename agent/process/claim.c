#include "agent/process/claim.h"

#include <ctype.h>
#include <jansson.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/text.h"
#include "schema/limits.h"

#define HEX_DIGITS "0123456789abcdef"
#define GO_MAGIC "\xff Go buildinf:"
#define GO_HEADER_BYTES 32
#define GO_FLAG_INLINE_STRINGS 2
#define GO_SENTINEL_BYTES 16
#define PACKAGE_NOTE_TYPE 0xcafe1a7e
#define CONTAINER_ID_DIGITS 64
#define CONTAINER_SHORT_DIGITS 12

void claim_clear(struct claim *claim)
{
	free(claim->service);
	free(claim->release);
	free(claim->commit);
	*claim = (struct claim){};
}

char *claim_label(const char *text, size_t length)
{
	AUTO_CLEAR(buf) struct buf utf8 = {};

	text_add_utf8(&utf8, text, strnlen(text, MIN(length, 4 * LIMIT_LABEL_BYTES)));
	AUTO_FREE char *label = text_printable(text_trim(buf_text(&utf8)), false);
	size_t kept = MIN(strlen(label), LIMIT_LABEL_BYTES);
	while (kept && (label[kept] & 0xc0) == 0x80)
		kept--;
	return kept ? xstrndup(label, kept) : NULL;
}

/* The first answer stands. */
static void answer(char **field, const char *text)
{
	if (!*field && text)
		*field = claim_label(text, SIZE_MAX);
}

static void answer_commit(char **field, const char *text)
{
	size_t digits = text ? strspn(text, HEX_DIGITS) : 0;

	if (digits >= 7 && digits <= 64 && !text[digits])
		answer(field, text);
}

static const char *after(const char *text, const char *prefix)
{
	return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* Replaces each marker and two hexadecimal digits with that byte, in place. */
static char *unescape(char *text, const char *marker)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		const char *digits = after(from, marker);

		if (digits && isxdigit((uint8_t)digits[0]) && isxdigit((uint8_t)digits[1])) {
			*to = (char)strtol((char[]){ digits[0], digits[1], 0 }, NULL, 16);
			from = digits + 2;
		} else {
			*to = *from++;
		}
	}
	*to = 0;
	return text;
}

static void read_attributes(const char *text, struct claim *otel)
{
	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
		const char *key = text_trim(strsep(&value, "="));

		if (!value)
			continue;
		value = unescape(text_trim(value), "%");
		if (!strcmp(key, "service.name"))
			answer(&otel->service, value);
		else if (!strcmp(key, "service.version"))
			answer(&otel->release, value);
		else if (!strcmp(key, "vcs.ref.head.revision"))
			answer_commit(&otel->commit, value);
	}
}

void claim_from_environment(const char *variables, size_t size, struct claim *otel,
			    struct claim *datadog)
{
	struct cursor in = cursor_new(variables, size);
	const char *attributes = NULL;

	while (cursor_left(&in)) {
		const char *variable = cursor_string(&in);

		if (*variable != 'O' && *variable != 'D')
			continue;
		attributes = attributes ?: after(variable, "OTEL_RESOURCE_ATTRIBUTES=");
		answer(&otel->service, after(variable, "OTEL_SERVICE_NAME="));
		answer(&datadog->service, after(variable, "DD_SERVICE="));
		answer(&datadog->release, after(variable, "DD_VERSION="));
		answer_commit(&datadog->commit, after(variable, "DD_GIT_COMMIT_SHA="));
	}
	if (attributes)
		read_attributes(attributes, otel);
}

/* The name that `go install` gives the program: the last element, less a major version. */
static const char *go_program_name(char *path)
{
	char *last = strrchr(path, '/');

	if (last && last[1] == 'v' && last[2] && !last[2 + strspn(last + 2, "0123456789")]) {
		*last = 0;
		last = strrchr(path, '/');
	}
	return last ? last + 1 : path;
}

static void read_go_lines(char *text, struct claim *out)
{
	const char *version = NULL, *revision = NULL;
	bool modified = false;

	for (char *fields; (fields = text_next_line(&text));) {
		const char *kind = strsep(&fields, "\t");
		char *first = strsep(&fields, "\t");

		if (!first)
			continue;
		if (!strcmp(kind, "path") && strcmp(first, "command-line-arguments") != 0)
			answer(&out->service, go_program_name(first));
		if (!strcmp(kind, "mod"))
			version = strsep(&fields, "\t");
		if (!strcmp(kind, "build")) {
			revision = revision ?: after(first, "vcs.revision=");
			modified |= !strcmp(first, "vcs.modified=true");
		}
	}
	/* Two builds from a changed tree have the same revision, and neither is that commit. */
	if (modified)
		return;
	if (version && strcmp(version, "(devel)") != 0)
		answer(&out->release, version);
	answer(&out->release, revision);
	answer_commit(&out->commit, revision);
}

void claim_from_go(const void *section, size_t size, struct claim *out)
{
	struct cursor in = cursor_new(section, size);
	const uint8_t *header = cursor_bytes(&in, GO_HEADER_BYTES);

	if (!header || memcmp(header, GO_MAGIC, strlen(GO_MAGIC)) != 0 ||
	    !(header[strlen(GO_MAGIC) + 1] & GO_FLAG_INLINE_STRINGS))
		return;
	cursor_bytes(&in, cursor_uleb(&in)); /* the compiler's version */

	uint64_t length = cursor_uleb(&in);
	const char *modules = (const char *)cursor_bytes(&in, length);
	if (!modules || length < 2 * GO_SENTINEL_BYTES)
		return;
	AUTO_FREE char *text = xstrndup(modules + GO_SENTINEL_BYTES,
					length - 2 * GO_SENTINEL_BYTES);
	read_go_lines(text, out);
}

void claim_from_package_note(const void *section, size_t size, struct claim *out)
{
	struct cursor in = cursor_new(section, size);
	uint32_t owner_size = cursor_u32(&in), text_size = cursor_u32(&in), type = cursor_u32(&in);
	const char *owner = cursor_string(&in);
	const char *text = (const char *)cursor_bytes(&in, text_size);

	if (!text || type != PACKAGE_NOTE_TYPE || owner_size != 4 || strcmp(owner, "FDO") != 0)
		return;

	json_t *note = json_loadb(text, strnlen(text, text_size), 0, NULL);
	answer(&out->service, json_string_value(json_object_get(note, "name")));
	answer(&out->release, json_string_value(json_object_get(note, "version")));
	json_decref(note);
}

char *claim_unit(const char *cgroup)
{
	AUTO_FREE char *copy = xstrdup(cgroup);
	char *unit = NULL;

	for (char *rest = copy, *part; (part = strsep(&rest, "/"));)
		if (text_ends_with(part, ".service"))
			unit = part;
		else if (text_ends_with(part, ".scope"))
			unit = NULL; /* a session or an application, below a user's manager */
	if (!unit)
		return NULL;
	*strrchr(unit, '.') = 0;
	/* The instances of a template are one service; there may be one for each connection. */
	*strchrnul(unit, '@') = 0;
	return claim_label(unescape(unit, "\\x"), SIZE_MAX);
}

char *claim_container(const char *cgroup)
{
	const char *id = NULL;

	for (const char *at = cgroup; *at;) {
		size_t digits = strspn(at, HEX_DIGITS);

		if (digits == CONTAINER_ID_DIGITS)
			id = at;
		at += MAX(digits, 1);
	}
	return id ? xasprintf("container-%.*s", CONTAINER_SHORT_DIGITS, id) : NULL;
}
