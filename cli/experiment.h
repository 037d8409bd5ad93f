/* What `ab` and `bisect` share: their options, their tools and the writing of their reports. */
#pragma once

#include "base/file.h"
#include "cli/command.h"
#include "detector/experiment/revisions.h"

enum report_format { REPORT_TEXT, REPORT_JSON, REPORT_MARKDOWN, REPORT_HTML, REPORT_FORMATS };

struct report_file {
	enum report_format format;
	struct file_draft draft;
};

/* Starts as all zeros. */
struct experiment {
	struct lab_options lab_options;
	struct workshop_options workshop_options;
	struct string_list outputs;
	bool wants[REPORT_FORMATS];
	uint64_t fleet;

	struct lab lab;
	struct workshop workshop; /* open if there is a --repo */
	char *default_cache;
	enum report_format shown; /* on standard output */
	LIST(struct report_file) files;
};

extern const struct setting experiment_settings[];
/* The setting groups that fill an experiment. */
/* clang-format off */
#define EXPERIMENT_GROUPS(experiment)                            \
	{ workshop_settings, &(experiment)->workshop_options },  \
	{ metric_settings, &(experiment)->lab_options.metrics }, \
	{ lab_settings, &(experiment)->lab_options },            \
	{ experiment_settings, experiment },                     \
	{ symbol_settings, &(experiment)->lab_options.sampling.symbols }
/* clang-format on */

/* Checks all that can be checked, the report files too, before any time is spent. */
int experiment_open(struct experiment *experiment, const struct command_line *line,
		    struct error *error);
void experiment_clear(struct experiment *experiment);
/* Shows the output of the command that failed, if one did, and returns err. */
int experiment_fail(const struct experiment *experiment, int err);
/* kind is "ab" or "bisect". The duel's profiles, if it has any, give the flame graph. */
int experiment_report(struct experiment *experiment, const char *kind, json_t *result,
		      const struct duel *duel, struct error *error);
