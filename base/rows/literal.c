#include "base/rows/literal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json_plain.h"
#include "base/timestamp.h"

#define NUMBER_TEXT_SIZE 32
/* \u001f for one byte. */
#define MAX_ESCAPE_BYTES 6
/* Room for the worst case is made for this much text at a time. */
#define PIECE_BYTES 4096

/* The letter after the backslash, 'u' for a code, or '?' if it depends on the next bytes. */
static const char escapes[256] = {
	[0 ... 8] = 'u',   ['\t'] = 't', ['\n'] = 'n',	[11 ... 12] = 'u', ['\r'] = 'r',
	[14 ... 31] = 'u', ['"'] = '"',	 ['\\'] = '\\', [0xc2] = '?',	   [0xe2] = '?',
};

/* Writes the character at *from, which `escapes` has an entry for, and moves past it. */
static char *escape(char *to, const uint8_t **from)
{
	const uint8_t *at = (*from)++;
	unsigned code = *at;

	if (at[0] == 0xc2 && at[1] == 0x85) {
		code = 0x85;
		*from += 1;
	} else if (at[0] == 0xe2 && at[1] == 0x80 && (at[2] | 1) == 0xa9) {
		code = 0x2028 | (at[2] & 1);
		*from += 2;
	} else if (escapes[code] == '?') {
		*to = (char)code;
		return to + 1;
	} else if (escapes[code] != 'u') {
		to[0] = '\\';
		to[1] = escapes[code];
		return to + 2;
	}
	return to + sprintf(to, "\\u%04x", code);
}

void literal_add_text(struct buf *out, const char *text)
{
	const uint8_t *from = (const uint8_t *)text, *end = from + strlen(text);

	buf_add_u8(out, '"');
	while (from < end) {
		size_t piece = MIN((size_t)(end - from), PIECE_BYTES);
		char *start = (char *)buf_reserve(out, piece * MAX_ESCAPE_BYTES + 1), *to = start;

		for (const uint8_t *stop = from + piece; from < stop;) {
			size_t plain = json_copy_plain(to, from, (size_t)(stop - from) - 1);

			to += plain;
			from += plain;
			if (escapes[*from])
				to = escape(to, &from);
			else
				*to++ = (char)*from++;
		}
		out->size += (size_t)(to - start);
	}
	buf_add_u8(out, '"');
}

static void add_texts(struct buf *out, const char *const *items, size_t count)
{
	buf_add_u8(out, '[');
	for (size_t i = 0; i < count; i++) {
		if (i)
			buf_add_u8(out, ',');
		literal_add_text(out, items[i]);
	}
	buf_add_u8(out, ']');
}

/* digits * 10^exponent */
struct decimal {
	uint64_t digits;
	int exponent;
};

/*
 * Whether 15 digits read back as this number. An integer under 2^53 and a power of ten up to 1e22
 * are exact, so their quotient is rounded just as a reader rounds the text (Clinger, 1990).
 */
static bool is_short(double magnitude, struct decimal *out)
{
	static const double powers[] = { 1e0,  1e1,  1e2,  1e3,	 1e4,  1e5,  1e6,  1e7,
					 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
					 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22 };
	int scale = ARRAY_SIZE(powers) - 1;

	while (scale && magnitude * powers[scale] >= 1e15)
		scale--;

	double digits = rint(magnitude * powers[scale]);
	if (magnitude >= 1e15 || digits / powers[scale] != magnitude)
		return false;
	for (*out = (struct decimal){ (uint64_t)digits, -scale };
	     out->exponent && !(out->digits % 10);)
		*out = (struct decimal){ out->digits / 10, out->exponent + 1 };
	return true;
}

/* As "%.15g" writes it, in a tenth of the time. */
static void add_decimal(struct buf *out, struct decimal decimal)
{
	char text[NUMBER_TEXT_SIZE], *end = text + sizeof(text), *start = end;

	for (uint64_t rest = decimal.digits; rest || start == end; rest /= 10)
		*--start = (char)('0' + rest % 10);

	int power = (int)(end - start) - 1 + decimal.exponent; /* of the first digit */
	bool is_scientific = power < -4;
	int fraction = is_scientific ? (int)(end - start) - 1 : -decimal.exponent;
	while (end - start <= fraction)
		*--start = '0';
	buf_add(out, start, (size_t)(end - start - fraction));
	if (fraction)
		buf_add_u8(out, '.');
	buf_add(out, end - fraction, (size_t)fraction);
	if (is_scientific)
		buf_add(out,
			(char[]){ 'e', '-', (char)('0' - power / 10), (char)('0' - power % 10) },
			4);
}

static void add_number(struct buf *out, double number)
{
	size_t start = out->size;
	struct decimal decimal;

	if (signbit(number))
		buf_add_u8(out, '-');
	if (is_short(fabs(number), &decimal))
		add_decimal(out, decimal);
	else
		out->size += (size_t)strfromd((char *)buf_reserve(out, NUMBER_TEXT_SIZE),
					      NUMBER_TEXT_SIZE, "%.17g", fabs(number));
	if (!strpbrk(buf_text(out) + start, ".e"))
		buf_add_text(out, ".0");
}

void literal_add(struct buf *out, enum column_type type, const struct value *value)
{
	char text[TIMESTAMP_TEXT_SIZE]; /* also holds any integer */

	if (!value->is_set) {
		buf_add_text(out, "null");
		return;
	}
	switch (type) {
	case COLUMN_TEXT:
		literal_add_text(out, value->text);
		break;
	case COLUMN_TEXTS:
		add_texts(out, value->texts.items, value->texts.count);
		break;
	case COLUMN_INTEGER:
		buf_add(out, text, (size_t)sprintf(text, "%" PRId64, value->integer));
		break;
	case COLUMN_NUMBER:
		add_number(out, value->number);
		break;
	case COLUMN_BOOLEAN:
		buf_add_text(out, value->boolean ? "true" : "false");
		break;
	case COLUMN_TIME:
		literal_add_text(out, timestamp_format(value->integer, text));
		break;
	}
}
