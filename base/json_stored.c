/*
 * jansson's lexer makes several calls for each byte, which would be half of an export's time. This
 * reads only what compact output usually has. All else, such as white space, \u escapes and any
 * error, is left to jansson.
 */
#include "base/json_stored.h"

#include <ctype.h>
#include <string.h>

#include "base/json_plain.h"

#define MAX_DEPTH 16
/* More could overflow. */
#define MAX_INTEGER_DIGITS 18

struct reader {
	const char *at, *end;
	char *scratch; /* free room for decoded strings, which are shorter than their text */
};

static bool take(struct reader *reader, const char *word)
{
	size_t length = 0;

	for (; word[length]; length++)
		if (reader->at[length] != word[length])
			return false;
	reader->at += length;
	return true;
}

/* After the opening quote. Returns the string, which ends at reader->scratch - 1, or NULL. */
static const char *read_string(struct reader *reader)
{
	static const char unescaped[256] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'
	};
	const char *from = reader->at;
	char *start = reader->scratch, *to = start;

	for (;;) {
		size_t plain = json_copy_plain(to, from, (size_t)(reader->end - from));
		unsigned char byte = (unsigned char)from[plain];

		from += plain + 1;
		to += plain;
		if (byte == '"')
			break;
		if (byte < ' ' ||
		    (byte == '\\' && !(byte = (unsigned char)unescaped[(unsigned char)*from++])))
			return NULL;
		*to++ = (char)byte;
	}
	*to = 0;
	reader->at = from;
	reader->scratch = to + 1;
	return start;
}

static size_t skip_digits(struct reader *reader)
{
	size_t count = 0;

	for (; isdigit((unsigned char)*reader->at); reader->at++)
		count++;
	return count;
}

static json_t *read_number(struct reader *reader)
{
	const char *start = reader->at;

	take(reader, "-");

	bool has_zero = *reader->at == '0';
	size_t digits = skip_digits(reader);
	const char *integer_end = reader->at;

	if (!digits || (has_zero && digits > 1) || (take(reader, ".") && !skip_digits(reader)))
		return NULL;
	if (take(reader, "e")) {
		reader->at += *reader->at == '-' || *reader->at == '+';
		if (!skip_digits(reader))
			return NULL;
	}
	if (reader->at != integer_end)
		return json_real(strtod(start, NULL));
	return digits <= MAX_INTEGER_DIGITS ? json_integer(strtoll(start, NULL, 10)) : NULL;
}

static json_t *read_value(struct reader *reader, int depth);

static json_t *read_array(struct reader *reader, int depth)
{
	AUTO(json) json_t *array = json_array();

	while (!take(reader, "]"))
		if ((json_array_size(array) && !take(reader, ",")) ||
		    json_array_append_new(array, read_value(reader, depth)))
			return NULL;
	return MOVE(array);
}

static json_t *read_object(struct reader *reader, int depth)
{
	AUTO(json) json_t *object = json_object();

	for (bool is_first = true; !take(reader, "}"); is_first = false) {
		const char *key = take(reader, is_first ? "\"" : ",\"") ? read_string(reader) :
									  NULL;

		if (!key || !take(reader, ":") ||
		    json_object_set_new_nocheck(object, key, read_value(reader, depth)))
			return NULL;
	}
	return MOVE(object);
}

static json_t *read_value(struct reader *reader, int depth)
{
	if (take(reader, "\"")) {
		const char *text = read_string(reader);

		return text ? json_stringn_nocheck(text, (size_t)(reader->scratch - 1 - text)) :
			      NULL;
	}
	if (depth < MAX_DEPTH && take(reader, "{"))
		return read_object(reader, depth + 1);
	if (depth < MAX_DEPTH && take(reader, "["))
		return read_array(reader, depth + 1);
	if (take(reader, "null"))
		return json_null();
	if (take(reader, "true"))
		return json_true();
	return take(reader, "false") ? json_false() : read_number(reader);
}

json_t *json_load_stored(const char *text)
{
	size_t size = strlen(text);
	AUTO_FREE char *scratch = xmalloc(size);
	struct reader reader = { text, text + size, scratch };
	AUTO(json) json_t *object = take(&reader, "{") ? read_object(&reader, 1) : NULL;

	return object && !*reader.at ? MOVE(object) : json_loads(text, 0, NULL);
}
