#include <string.h>

#include "detector/detector.h"

int parse_seconds_or_auto(const char *text, void *field, struct error *error)
{
	*(int64_t *)field = DETECTOR_AUTO;
	return strcmp(text, "auto") ? parse_seconds(text, field, error) : 0;
}

#define FIELD(name) offsetof(struct detector_options, name)

const struct setting detector_settings[] = {
	{ "min-delta", parse_fraction, FIELD(min_delta), "0.0005",
	  "the smallest change of share worth reporting" },
	{ "warm-up", parse_seconds_or_auto, FIELD(warm_up_s), "auto",
	  "ignored after a deploy; 10m at the usual grain", "DURATION" },
	{ "hold", parse_seconds_or_auto, FIELD(hold_s), "auto",
	  "how long a release's change must last; 45m at the usual grain", "DURATION" },
	{ "shift-hold", parse_seconds_or_auto, FIELD(shift_hold_s), "auto",
	  "how long any other change must last; 1h at the usual grain", "DURATION" },
	{},
};

struct detector_options detector_options_for(const struct detector_options *options,
					     const struct store *store)
{
	struct detector_options own = *options;
	int64_t grain_s = store_layout(store).grain_s;

	own.warm_up_s = own.warm_up_s == DETECTOR_AUTO ? MAX(2 * grain_s / 3, 1) : own.warm_up_s;
	own.hold_s = own.hold_s == DETECTOR_AUTO ? 3 * grain_s : own.hold_s;
	own.shift_hold_s = own.shift_hold_s == DETECTOR_AUTO ? 4 * grain_s : own.shift_hold_s;
	return own;
}
