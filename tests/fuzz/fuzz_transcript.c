/* What a measured command prints. How it is cut into reads must make no difference. */
#include <math.h>

#include "base/text.h"
#include "detector/experiment/transcript.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	fuzz_add_text("booting\r\nready\n{\"rps\": 1,234.5e1, \"p99\": 3}\ntook 12.5 ms");
	fuzz_add_text("rps=-.5\rrps 1e999\n\033[1mrea\xff"
		      "dy");
}

struct reading {
	struct printed_value values[LIMIT_EXPERIMENT_METRICS];
	bool has_marker;
	char *ending;
};

static struct reading read_in_pieces(const struct metric_set *metrics, const uint8_t *data,
				     size_t size, size_t piece)
{
	struct reading reading = {};
	AUTO_CLEAR(transcript) struct transcript transcript = { "ready", metrics, reading.values };

	for (size_t at = 0; at < size; at += piece)
		transcript_add(&transcript, data + at, MIN(piece, size - at), 1);
	transcript_finish(&transcript);
	reading.has_marker = transcript.marker_ns;
	reading.ending = transcript_ending(&transcript);
	return reading;
}

void fuzz_one(const uint8_t *data, size_t size)
{
	const char *printed[] = { "rps", "took=took (.*) ms" };
	const struct metric_options options = { .printed = { printed, ARRAY_SIZE(printed) } };
	AUTO_CLEAR(metric_set) struct metric_set metrics = {};
	int err = metric_set_init(&metrics, &options, NULL);
	struct reading whole = read_in_pieces(&metrics, data, size, size);
	struct reading cut = read_in_pieces(&metrics, data, size, 1 + size % 7);

	assert(!err && whole.has_marker == cut.has_marker);
	assert(whole.has_marker == (size && memmem(data, size, "ready", strlen("ready"))));
	for (size_t m = 0; m < metrics.count; m++)
		assert(isfinite(whole.values[m].number) &&
		       whole.values[m].number == cut.values[m].number &&
		       !strcmp(whole.values[m].unit, cut.values[m].unit));
	assert(text_is_utf8(cut.ending, strlen(cut.ending)) && !strchr(cut.ending, '\033'));
	free(whole.ending);
	free(cut.ending);
}
