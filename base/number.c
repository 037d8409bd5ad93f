#include "base/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define MAX_NUMBER_BYTES 400
#define MINUS_SIGN "\u2212"

static size_t space_length(const char *text)
{
	static const char *const spaces[] = { " ", "\u00a0", "\u202f", "\u2009" };

	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
		if (text_starts_with(text, spaces[i]))
			return strlen(spaces[i]);
	return 0;
}

static size_t group_mark_length(const char *text, char decimal_mark)
{
	if (!*text || *text == decimal_mark)
		return 0;
	if (strchr(".,'_", *text))
		return 1;
	return text_starts_with(text, "\u2019") ? strlen("\u2019") : space_length(text);
}

/*
 * Copies the whole part without its group marks. The last group has three digits, as has every
 * other but in India, where they have two. NULL if the groups are not like that.
 */
static const char *copy_whole_part(const char *text, char decimal_mark, char **to)
{
	size_t digits = strspn(text, DIGITS), mark;
	bool may_group = digits && digits <= 3 && *text != '0', is_grouped = false;

	for (;;) {
		*to = mempcpy(*to, text, digits);
		text += digits;
		mark = group_mark_length(text, decimal_mark);
		if (!mark || !isdigit((unsigned char)text[mark]))
			return is_grouped && digits != 3 ? NULL : text;
		text += mark;
		digits = strspn(text, DIGITS);
		is_grouped = true;
		if (!may_group || digits < 2 || digits > 3)
			return NULL;
	}
}

bool number_parse(const char *text, char decimal_mark, double *out)
{
	char plain[MAX_NUMBER_BYTES + 1], *to = plain, *end;

	if (strlen(text) > MAX_NUMBER_BYTES)
		return false;
	if (*text == '-' || *text == '+') {
		*to++ = *text++;
	} else if (text_starts_with(text, MINUS_SIGN)) {
		*to++ = '-';
		text += strlen(MINUS_SIGN);
	}
	text = copy_whole_part(text, decimal_mark, &to);
	if (!text)
		return false;
	if (*text == decimal_mark) {
		*to++ = '.';
		text++;
	}
	size_t tail = strspn(text, DIGITS "eE+-");
	*(char *)mempcpy(to, text, tail) = 0;
	text += tail;

	double number = strtod(plain, &end);
	bool is_percent = !strcmp(text + space_length(text), "%");
	if (end == plain || *end || !isfinite(number) || (*text && !is_percent))
		return false;
	*out = is_percent ? number / 100 : number;
	return true;
}

bool number_is_missing(const char *text)
{
	static const char *const words[] = { "",    "-",    "--",   "\u2013", "\u2014", "NA", "N/A",
					     "NaN", "#N/A", "null", "none",   "<NA>",	"\\N" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(text, words[i]))
			return true;
	return false;
}
