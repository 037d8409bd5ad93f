#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define REPLACEMENT 0xfffd

bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
		text[end - 1] = 0;
	return text;
}

/* The length of the well-formed sequence at the start of bytes, or 0. */
static size_t sequence_length(const uint8_t *bytes, size_t size)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	if (bytes[0] < 0x80)
		return 1;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 0;

	uint32_t code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	bool is_surrogate = code >= 0xd800 && code < 0xe000;
	return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

/* Whole words of ASCII, which is nearly all of source code. */
static size_t ascii_words(const uint8_t *bytes, size_t size)
{
	size_t at = 0;

	for (uint64_t word; size - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		if (word & UINT64_C(0x8080808080808080))
			break;
	}
	return at;
}

static size_t valid_prefix(const uint8_t *bytes, size_t size)
{
	size_t at = ascii_words(bytes, size);

	for (size_t length; at < size && (length = sequence_length(bytes + at, size - at));)
		at += length + ascii_words(bytes + at + length, size - at - length);
	return at;
}

bool text_is_utf8(const char *text, size_t size)
{
	return valid_prefix((const uint8_t *)text, size) == size;
}

static void add_code_point(struct buf *out, uint32_t code)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buf_add_u8(out, (uint8_t)(lead[more] | code >> 6 * more));
	while (more--)
		buf_add_u8(out, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
}

static uint32_t from_windows_1252(uint8_t byte)
{
	static const uint16_t row_80[] = {
		0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
		0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd,
		0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
		0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178,
	};

	return byte >= 0x80 && byte < 0xa0 ? row_80[byte - 0x80] : byte;
}

void text_add_utf8(struct buf *out, const char *text, size_t size)
{
	const uint8_t *bytes = (const uint8_t *)text;

	for (size_t at = 0; at < size;) {
		size_t valid = valid_prefix(bytes + at, size - at);

		buf_add(out, bytes + at, valid);
		at += valid;
		if (at < size)
			add_code_point(out, from_windows_1252(bytes[at++]));
	}
}

static void add_utf16(struct buf *out, const uint8_t *bytes, size_t size, bool big_endian)
{
	uint32_t high = 0;

	for (size_t at = 0; at + 1 < size; at += 2) {
		uint32_t unit = (uint32_t)bytes[at + !big_endian] << 8 | bytes[at + big_endian];
		bool is_high = (unit & 0xfc00) == 0xd800, is_low = (unit & 0xfc00) == 0xdc00;

		if (high && is_low)
			add_code_point(out, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
		else if (high || is_low)
			add_code_point(out, REPLACEMENT);
		if (!is_high && !is_low)
			add_code_point(out, unit);
		high = is_high ? unit : 0;
	}
}

char *text_decode(const void *data, size_t size)
{
	const uint8_t *b = data;
	struct buf out = {};

	/* Without a mark, UTF-16 shows in the zero halves of its first two characters. */
	if ((size >= 2 && b[0] == 0xff && b[1] == 0xfe) || (size >= 4 && b[0] && !b[1] && !b[3]))
		add_utf16(&out, b, size, false);
	else if ((size >= 2 && b[0] == 0xfe && b[1] == 0xff) ||
		 (size >= 4 && b[1] && !b[0] && !b[2]))
		add_utf16(&out, b, size, true);
	else
		text_add_utf8(&out, data, size);

	char *text = buf_text(&out), *to = text;
	for (size_t at = text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0; at < out.size; at++) {
		if (text[at] == '\r' && text[at + 1] == '\n')
			continue;
		/* A NUL would hide the rest of the file; SUB stays visible to the parser. */
		*to++ = (char)(text[at] == '\r' ? '\n' : text[at] ? text[at] : 0x1a);
	}
	*to = 0;
	return text;
}

char *text_next_line(char **rest)
{
	return *rest && **rest ? strsep(rest, "\n") : NULL;
}

char *text_printable(const char *text, bool keep_layout)
{
	struct buf out = {};

	text_add_utf8(&out, text, strlen(text));
	for (size_t at = 0; at < out.size; at++) {
		uint8_t *c = &out.data[at];
		bool is_layout = *c == '\t' || *c == '\n';

		if (*c == 0xc2 && c[1] < 0xa0) /* the C1 controls */
			c[0] = c[1] = '?';
		else if (is_layout || *c == '\r')
			*c = keep_layout && is_layout ? *c : ' ';
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
	return buf_take_text(&out);
}

size_t text_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	AUTO_FREE size_t *row = xcalloc(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}
