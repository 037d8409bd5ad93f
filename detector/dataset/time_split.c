#include "detector/dataset/time_split.h"

#include <math.h>

int parse_split(const char *text, void *field, struct error *error)
{
	struct split_request *request = field;
	double number;

	request->is_time = parse_fraction(text, &request->fraction, NULL) != 0;
	if (!request->is_time)
		return 0;
	/* "80" or "2026" is a slip, not a moment in January 1970. */
	if ((!parse_number(text, &number, NULL) && number < 1e6) ||
	    parse_timestamp(text, &request->time, NULL))
		return error_set(
			error, -EINVAL,
			"'%.60s' is neither a fraction such as 0.8 or 80%% nor a time such "
			"as 2026-03-01 or 30d",
			text);
	return 0;
}

void time_counts_add(struct time_counts *counts, int64_t time)
{
	if (!counts->count || counts->items[counts->count - 1].time != time)
		LIST_ADD(counts)->time = time;
	counts->items[counts->count - 1].rows++;
}

int64_t split_time(const struct split_request *request, const struct time_counts *counts)
{
	double wanted = 0, earlier = 0, least_miss = INFINITY;
	int64_t best = INT64_MAX;

	if (request->is_time)
		return request->time;
	if (!counts->count || request->fraction == 1)
		return INT64_MAX;
	if (request->fraction == 0)
		return counts->items[0].time;

	LIST_EACH(item, counts)
		wanted += (double)item->rows;
	wanted *= request->fraction;
	for (size_t i = 1; i < counts->count; i++) {
		earlier += (double)counts->items[i - 1].rows;
		if (fabs(earlier - wanted) < least_miss) {
			least_miss = fabs(earlier - wanted);
			best = counts->items[i].time;
		}
	}
	return best;
}
