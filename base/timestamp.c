#include "base/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/mem.h"
#include "base/text.h"

/* 9999-12-31T23:59:59Z, the last time that RFC 3339 can spell. */
#define LAST_TIME INT64_C(253402300799)

static const struct unit {
	const char *name;
	double seconds;
} units[] = { { "ms", 0.001 },	   { "w", WEEK_S },   { "d", DAY_S }, { "h", HOUR_S },
	      { "min", MINUTE_S }, { "m", MINUTE_S }, { "s", 1 } };

int duration_parse(const char *text, double *seconds)
{
	const char *at = text;
	double sum = 0;

	do {
		size_t digits = strspn(at, "0123456789.");
		char *end;
		double number = strtod(at, &end);

		if (!digits || end != at + digits)
			return -EINVAL;
		const struct unit *unit = units;
		while (unit < units + ARRAY_SIZE(units) && !text_starts_with(end, unit->name))
			unit++;
		bool is_bare = unit == units + ARRAY_SIZE(units);
		if (is_bare && (at != text || *end))
			return -EINVAL;
		sum += number * (is_bare ? 1 : unit->seconds);
		at = end + (is_bare ? 0 : strlen(unit->name));
	} while (*at);
	if (sum > (double)LAST_TIME)
		return -EINVAL;
	*seconds = sum;
	return 0;
}

char *duration_format(int64_t seconds, char out[TIMESTAMP_TEXT_SIZE])
{
	static const int64_t sizes[] = { DAY_S, HOUR_S, MINUTE_S, 1 };
	static const char names[] = "dhms";
	size_t unit = 0;

	while (unit < 3 && seconds < sizes[unit])
		unit++;
	int used = snprintf(out, TIMESTAMP_TEXT_SIZE, "%" PRId64 "%c", seconds / sizes[unit],
			    names[unit]);
	int rest = unit < 3 ? (int)(seconds % sizes[unit] / sizes[unit + 1]) : 0;
	if (rest)
		snprintf(out + used, TIMESTAMP_TEXT_SIZE - (size_t)used, "%d%c", rest,
			 names[unit + 1]);
	return out;
}

char *timestamp_format(int64_t time, char out[TIMESTAMP_TEXT_SIZE])
{
	time_t clamped = MAX(0, MIN(time, LAST_TIME));
	struct tm parts;

	strftime(out, TIMESTAMP_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&clamped, &parts));
	return out;
}

static bool parse_unix(const char *text, int64_t *out)
{
	char *end;
	long double number = strtold(text, &end);

	if (!isdigit((unsigned char)*text) || *end || strpbrk(text, "xX") || number >= 1e20L)
		return false;
	/* Seconds stay under 1e11 until the year 5138, so a longer number has a finer unit. */
	while (number >= 1e11L)
		number /= 1000;
	*out = (int64_t)number;
	return true;
}

/* Whether text starts like 03/04/2026 or 3.4.26, and its first two numbers. */
static bool is_year_last(const char *text, long *first, long *second)
{
	char *mark, *end;

	*first = strtol(text, &mark, 10);
	if (!isdigit((unsigned char)*text) || mark - text > 2 || !*mark || !strchr("/.-", *mark))
		return false;
	*second = strtol(mark + 1, &end, 10);
	return isdigit((unsigned char)mark[1]) && *end == *mark && isdigit((unsigned char)end[1]);
}

enum date_order timestamp_date_order(const char *text)
{
	long first, second;

	if (!is_year_last(text, &first, &second))
		return DATE_ORDER_UNKNOWN;
	if (first > 12 || text[strspn(text, "0123456789")] == '.')
		return DATE_ORDER_DAY_FIRST;
	return second > 12 ? DATE_ORDER_MONTH_FIRST : DATE_ORDER_UNKNOWN;
}

static const char *parse_date(const char *text, enum date_order order, struct tm *parts)
{
	static const char *const formats[] = {
		"%Y-%m-%d",  "%Y/%m/%d", "%Y.%m.%d",	 "%d %b %Y",	  "%d-%b-%Y", "%d-%b-%y",
		"%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%a, %b %d, %Y", "%Y%m%dT",
	};
	long first, second;

	if (is_year_last(text, &first, &second)) {
		const char *year = text + strspn(text, "0123456789") + 1;
		char *end;

		year += strspn(year, "0123456789") + 1;
		long number = strtol(year, &end, 10);
		parts->tm_year = (int)MIN(end - year == 2 ? number + 100 : number - 1900, 9999);
		parts->tm_mday = (int)MIN(order == DATE_ORDER_DAY_FIRST ? first : second, 99);
		parts->tm_mon = (int)MIN(order == DATE_ORDER_DAY_FIRST ? second : first, 99) - 1;
		return end;
	}
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *rest = strptime(text, formats[i], parts);

		if (rest && parts->tm_year >= 70)
			return rest;
	}
	return NULL;
}

static const char *parse_time_of_day(const char *text, struct tm *parts)
{
	static const char *const formats[] = { "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M",
					       "%H%M%S" };

	text += strspn(text, "Tt_, ");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm attempt = *parts;
		const char *rest = strptime(text, formats[i], &attempt);

		if (!rest)
			continue;
		*parts = attempt;
		return *rest == '.' || *rest == ',' ? rest + 1 + strspn(rest + 1, "0123456789") :
						      rest;
	}
	return text;
}

static bool parse_zone(const char *text, int64_t *offset_s)
{
	struct tm zone = {};

	text += strspn(text, " ");
	if (!strncasecmp(text, "UTC", 3) || !strncasecmp(text, "GMT", 3))
		text += 3;
	if (*text && strcmp(text, "z") != 0)
		text = strptime(text, "%z", &zone);
	else
		text = "";
	*offset_s = zone.tm_gmtoff;
	return text && (!*text || !strcmp(text, " UTC"));
}

static bool parse_calendar(const char *text, enum date_order order, int64_t *out)
{
	struct tm parts = {};
	int64_t offset_s;
	const char *rest = parse_date(text, order, &parts);

	if (!rest)
		return false;
	/* timegm would turn 30 February into a day of March. */
	struct tm day = parts;
	if (timegm(&day) < 0 || day.tm_mday != parts.tm_mday || day.tm_mon != parts.tm_mon)
		return false;
	if (!parse_zone(parse_time_of_day(rest, &parts), &offset_s))
		return false;
	*out = timegm(&parts) - offset_s;
	return true;
}

static bool parse_age(const char *text, int64_t now, int64_t *out)
{
	AUTO_FREE char *age = xstrdup(text + (*text == '-'));
	double seconds = 0;

	if (text_ends_with(age, " ago"))
		age[strlen(age) - strlen(" ago")] = 0;
	bool has_unit = *age && isalpha((unsigned char)age[strlen(age) - 1]);
	if (strcmp(text, "now") != 0 && (!has_unit || duration_parse(age, &seconds)))
		return false;
	*out = now - (int64_t)seconds;
	return true;
}

int timestamp_parse(const char *text, int64_t now, enum date_order order, int64_t *out,
		    struct error *error)
{
	long first, second;
	int64_t time;

	if (timestamp_date_order(text))
		order = timestamp_date_order(text);
	if (!order && is_year_last(text, &first, &second) && first != second)
		return error_set(error, -EINVAL,
				 "'%.60s' could have the day or the month first; write YYYY-MM-DD",
				 text);

	bool is_read = parse_unix(text, &time) || parse_age(text, now, &time) ||
		       parse_calendar(text, order, &time);
	if (!is_read || time < 0 || time > LAST_TIME)
		return error_set(error, -EINVAL,
				 "'%.60s' is not a time; write 2026-01-05T09:30:00Z, Unix seconds "
				 "or an age such as 2h",
				 text);
	*out = time;
	return 0;
}
