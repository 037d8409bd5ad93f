#include "cli/data_options.h"

#define FIELD(name) offsetof(struct store_options, name)

const struct setting data_settings[] = {
	{ "data", parse_text, FIELD(location), NULL, "the data folder", "DIR", .required = true },
	{},
};

const struct setting layout_settings[] = {
	{ "base-step", parse_seconds, FIELD(layout.step_s), NULL,
	  "the finest step of a new folder's series (default 60s)" },
	{ "grain", parse_seconds, FIELD(layout.grain_s), NULL,
	  "the step at which a new folder is analysed (default 15 base steps)" },
	{},
};
