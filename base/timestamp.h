/* Times and durations as text. A time is whole Unix seconds. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MINUTE_S INT64_C(60)
#define HOUR_S INT64_C(3600)
#define DAY_S INT64_C(86400)
#define WEEK_S (7 * DAY_S)

#define TIMESTAMP_TEXT_SIZE 32

/* Which of 03/04/2026's first two numbers is the day. */
enum date_order { DATE_ORDER_UNKNOWN, DATE_ORDER_DAY_FIRST, DATE_ORDER_MONTH_FIRST };

/*
 * Reads RFC 3339 and its looser spellings (UTC unless a zone is given), dates with month names,
 * Unix time in s, ms, us or ns, "now", and ages such as "2h". A date that reads both day first
 * and month first is an error unless `order` settles it.
 */
int timestamp_parse(const char *text, int64_t now, enum date_order order, int64_t *out,
		    struct error *error);
/* The order that this one date proves, if any; a table's dates settle each other. */
enum date_order timestamp_date_order(const char *text);
/* RFC 3339 in UTC; returns out. */
char *timestamp_format(int64_t time, char out[TIMESTAMP_TEXT_SIZE]);

/* "90", "1.5s", "250ms", "15m", "1h30m", "7d", "2w". A bare number is seconds. */
int duration_parse(const char *text, double *seconds);
/* The two largest units, such as "1h30m"; returns out. */
char *duration_format(int64_t seconds, char out[TIMESTAMP_TEXT_SIZE]);

/* The start of the step that holds time. */
static inline int64_t timestamp_floor(int64_t time, int64_t step)
{
	return time - (time % step + step) % step;
}
