#include "collector/import.h"

#include <math.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "profile/formats.h"
#include "schema/limits.h"

#define MIN_HZ 0.001
#define MAX_HZ 1e6
#define COUNTS_ADVICE "if they are times, as stackcollapse-perf writes them, add --counts ns"

int import_check_start(int64_t start, struct error *error)
{
	return start ? 0 : error_set(error, -EINVAL, "0 is not a time that a profile can have");
}

int import_set_duration(double seconds, int64_t *out, struct error *error)
{
	if (!(seconds > 0 && seconds <= LIMIT_WINDOW_SECONDS))
		return error_set(error, -EINVAL,
				 "%g seconds is out of range: a profile covers 1 second to %d days",
				 seconds, (int)(LIMIT_WINDOW_SECONDS / DAY_S));
	*out = MAX(llround(seconds), 1);
	return 0;
}

int import_check_hz(double hz, struct error *error)
{
	if (hz >= MIN_HZ && hz <= MAX_HZ)
		return 0;
	return error_set(error, -EINVAL, "%g is not a sampling rate from %g to %.0f", hz, MIN_HZ,
			 MAX_HZ);
}

static int parse_start(const char *text, void *field, struct error *error)
{
	int err = parse_timestamp(text, field, error);

	return err ? err : import_check_start(*(int64_t *)field, error);
}

static int parse_length(const char *text, void *field, struct error *error)
{
	double seconds;
	int err = parse_duration(text, &seconds, error);

	return err ? err : import_set_duration(seconds, field, error);
}

static int parse_hz(const char *text, void *field, struct error *error)
{
	int err = parse_number(text, field, error);

	return err ? err : import_check_hz(*(double *)field, error);
}

static int parse_unit(const char *text, void *field, struct error *error)
{
	static const char *const names[] = { "samples", "ns", "us", "ms", NULL };
	static const int64_t units_ns[] = { 0, 1, NS_PER_US, NS_PER_MS };
	int choice = parse_choice(text, names, error);

	if (choice >= 0)
		*(int64_t *)field = units_ns[choice];
	return MIN(choice, 0);
}

#define FIELD(name) offsetof(struct import_options, name)
const struct setting import_settings[] = {
	{ "service", parse_text, FIELD(labels.service), NULL, "the service that was sampled",
	  "NAME" },
	{ "release", parse_text, FIELD(labels.release), NULL, "the build of it that was running",
	  "NAME" },
	{ "host", parse_text, FIELD(labels.host), NULL, "where it ran", "NAME" },
	{ "time", parse_start, FIELD(labels.start), NULL,
	  "when sampling began (default: as the file says, or from its date)", "TIME" },
	{ "duration", parse_length, FIELD(labels.duration_s), NULL,
	  "how long it lasted (default: as the file says, or one base step)", "SECONDS" },
	{ "hz", parse_hz, FIELD(hz), NULL,
	  "samples per second of CPU, where the file does not say (default 100)", "N" },
	{ "counts", parse_unit, FIELD(unit_ns), "samples",
	  "what folded stacks count: samples, ns, us or ms", "UNIT" },
	{},
};

static int check_labels(const struct profile *profile, const struct ingest_labels *labels,
			struct error *error)
{
	bool has_service = labels->service, has_release = labels->release;

	LIST_EACH(group, &profile->groups) {
		has_service |= group->service != 0;
		/* An agent's samples may rightly have no release. */
		has_release |= group->release || group->service;
	}
	if (!has_service)
		return error_set(error, -EINVAL, "it does not name its service; give --service");
	if (!has_release)
		return error_set(error, -EINVAL, "it does not name its release; give --release");
	if (!labels->host && !profile->host)
		return error_set(error, -EINVAL, "it does not name its host; give --host");
	return 0;
}

static int check_counts(const struct profile *profile, const struct ingest_labels *labels,
			struct error *error)
{
	double seconds = (double)(labels->duration_s ?: MINUTE_S), cores = 0;

	LIST_EACH(sample, &profile->samples)
		cores += (double)sample->cpu_ns / NS_PER_S / seconds;
	if (cores <= LIMIT_IMPORT_CORES)
		return 0;
	return error_set(error, -EOVERFLOW, "the counts would keep %.0f cores busy", cores);
}

int import_read(const struct buf *bytes, size_t max_bytes, const struct import_options *options,
		struct profile **out, bool *is_rate_assumed, struct error *error)
{
	const struct ingest_labels *labels = &options->labels;
	struct format_options format = { max_bytes,
					 options->hz ? llround(NS_PER_S / options->hz) : 0,
					 options->unit_ns };
	AUTO(profile) struct profile *profile = NULL;
	struct format_facts facts = {};
	int err = format_read(bytes->data, bytes->size, &format, &profile, &facts, error);

	if (!err && facts.format == FORMAT_FOLDED)
		err = check_counts(profile, labels, error);
	if (err == -EOVERFLOW && facts.format == FORMAT_FOLDED && !options->unit_ns) {
		struct error cause = *error;

		error_format(error, "%s; " COUNTS_ADVICE, cause.text);
	}
	if (!err && profile->samples.count)
		err = check_labels(profile, labels, error);
	if (err)
		return err;
	/* An agent's window under other labels is another observation. */
	if (labels->service || labels->release || labels->host || labels->start)
		profile->window_id = (struct hash128){};
	if (is_rate_assumed)
		*is_rate_assumed = facts.is_rate_assumed && !options->unit_ns;
	*out = MOVE(profile);
	return 0;
}
