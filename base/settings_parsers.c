/* The value types of base/settings.h. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/settings.h"
#include "base/timestamp.h"

int parse_choice(const char *text, const char *const *choices, struct error *error)
{
	AUTO_CLEAR(buf) struct buf known = {};

	for (int i = 0; choices[i]; i++) {
		if (!strcasecmp(text, choices[i]))
			return i;
		buf_printf(&known, "%s%s", i ? ", " : "", choices[i]);
	}
	return error_set(error, -EINVAL, "'%.60s' is not one of: %s", text, buf_text(&known));
}

int parse_flag(const char *text, void *field, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off",
					     "on", "0",	  "1",	   NULL };
	int word = parse_choice(text, words, NULL);

	if (word < 0)
		return error_set(error, -EINVAL, "'%.60s' is neither yes nor no", text);
	*(bool *)field = word % 2;
	return 0;
}

int parse_text(const char *text, void *field, struct error *error)
{
	if (!*text)
		return error_set(error, -EINVAL, "the value is empty");
	*(const char **)field = text;
	return 0;
}

int parse_list(const char *text, void *field, struct error *error)
{
	struct string_list *list = field;
	const char *item;
	int err = parse_text(text, &item, error);

	if (!err)
		*LIST_ADD(list) = item;
	return err;
}

/* Reads a finite number that is not negative, and returns what follows it, or NULL. */
static const char *read_number(const char *text, double *number)
{
	char *end;

	*number = strtod(text, &end);
	bool starts_well = isdigit((unsigned char)*text) || *text == '.';
	return starts_well && end != text && isfinite(*number) ? end : NULL;
}

int parse_count(const char *text, void *field, struct error *error)
{
	size_t digits = strspn(text, "0123456789");

	if (!digits || digits > 18 || text[digits])
		return error_set(error, -EINVAL, "'%.60s' is not a whole number of 0 or more",
				 text);
	*(uint64_t *)field = strtoull(text, NULL, 10);
	return 0;
}

int parse_bytes(const char *text, void *field, struct error *error)
{
	static const char prefixes[] = "KMGT";
	double number;
	const char *unit = read_number(text, &number);
	const char *prefix = unit && *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

	if (prefix) {
		number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
		unit += 1 + (unit[1] == 'i');
	}
	if (!unit || (*unit && strcasecmp(unit, "B") != 0) || number >= 0x1p62)
		return error_set(error, -EINVAL, "'%.60s' is not a size such as 512K, 64M or 2G",
				 text);
	*(uint64_t *)field = (uint64_t)number;
	return 0;
}

int parse_number(const char *text, void *field, struct error *error)
{
	double number;
	const char *rest = read_number(text, &number);

	if (!rest || *rest)
		return error_set(error, -EINVAL, "'%.60s' is not a number of 0 or more", text);
	*(double *)field = number;
	return 0;
}

int parse_fraction(const char *text, void *field, struct error *error)
{
	double number;
	const char *rest = read_number(text, &number);

	if (rest && *rest == '%') {
		number /= 100;
		rest++;
	}
	if (!rest || *rest || number > 1)
		return error_set(error, -EINVAL,
				 "'%.60s' is not a fraction from 0 to 1, such as 0.005 or 0.5%%",
				 text);
	*(double *)field = number;
	return 0;
}

int parse_duration(const char *text, void *field, struct error *error)
{
	if (duration_parse(text, field))
		return error_set(error, -EINVAL, "'%.60s' is not a duration such as 90s, 15m or 7d",
				 text);
	return 0;
}

int parse_seconds(const char *text, void *field, struct error *error)
{
	double seconds;
	int err = parse_duration(text, &seconds, error);

	if (err)
		return err;
	if (fabs(seconds - round(seconds)) > 1e-6)
		return error_set(error, -EINVAL, "'%.60s' is not a whole number of seconds", text);
	*(int64_t *)field = llround(seconds);
	return 0;
}

int parse_timestamp(const char *text, void *field, struct error *error)
{
	return timestamp_parse(text, clock_unix_s(), DATE_ORDER_UNKNOWN, field, error);
}
