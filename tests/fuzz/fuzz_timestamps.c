#include "base/timestamp.h"
#include "tests/fuzz/fuzz.h"

#define NOW 1767225600

void fuzz_seed(void)
{
	static const char *const seeds[] = {
		"2026-01-02T03:04:05.678+01:00",
		"13/04/2026 5:06 PM",
		"Fri, 2 Jan 2026 03:04:05 GMT",
		"January 2, 2026",
		"1767225600123",
		"1h30m",
		"250ms",
		"now",
	};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		fuzz_add_text(seeds[i]);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	char written[TIMESTAMP_TEXT_SIZE];
	int64_t time, again;
	double seconds;

	if (!duration_parse(text, &seconds))
		assert(seconds >= 0);
	if (timestamp_parse(text, NOW, timestamp_date_order(text), &time, &(struct error){}))
		return;
	timestamp_format(time, written);
	assert(!timestamp_parse(written, NOW, DATE_ORDER_UNKNOWN, &again, NULL) && again == time);
}
