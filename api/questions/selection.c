#include "api/questions/selection.h"

#include <string.h>

#include "base/timestamp.h"

/* After every time that can be written, with room for rounding up. */
#define END_OF_TIME (INT64_C(1) << 40)
#define MAX_LISTED_NAMES 8

#define FIELD(name) offsetof(struct selection, name)
const struct setting selection_settings[] = {
	{ "service", parse_text, FIELD(service), NULL, "only this service", "NAME" },
	{ "release", parse_text, FIELD(release), NULL, "only this release", "NAME" },
	{ "from", parse_timestamp, FIELD(from), NULL, "only from this time on, such as 2h" },
	{ "to", parse_timestamp, FIELD(to), NULL, "only before this time" },
	{},
};

#define PAIR(name) offsetof(struct selection_pair, name)
const struct setting pair_settings[] = {
	{ "service", parse_text, PAIR(candidate.service), NULL, "the service", "NAME",
	  .required = true },
	{ "baseline", parse_text, PAIR(baseline.release), NULL, "the release before", "NAME" },
	{ "candidate", parse_text, PAIR(candidate.release), NULL, "the release after", "NAME" },
	{ "baseline-from", parse_timestamp, PAIR(baseline.from), NULL, "when the baseline begins" },
	{ "baseline-to", parse_timestamp, PAIR(baseline.to), NULL, "when it ends" },
	{ "candidate-from", parse_timestamp, PAIR(candidate.from), NULL,
	  "when the candidate begins" },
	{ "candidate-to", parse_timestamp, PAIR(candidate.to), NULL, "when it ends" },
	{},
};

int selection_complete(struct selection *selection, struct error *error)
{
	char from[TIMESTAMP_TEXT_SIZE], to[TIMESTAMP_TEXT_SIZE];

	selection->to = selection->to ?: END_OF_TIME;
	if (selection->from < selection->to)
		return 0;
	return error_set(error, -EINVAL, "the range from %s to %s is empty",
			 timestamp_format(selection->from, from),
			 timestamp_format(selection->to, to));
}

static int complete_side(struct selection *side, const char *flag, struct error *error)
{
	int err = side->release || side->from || side->to ?
			  selection_complete(side, error) :
			  error_set(error, -EINVAL, "give its release or its time");

	return err ? error_wrap(error, err, "%s", flag) : 0;
}

int selection_pair_complete(struct selection_pair *pair, struct error *error)
{
	pair->baseline.service = pair->candidate.service;
	return complete_side(&pair->baseline, "--baseline", error) ?:
		       complete_side(&pair->candidate, "--candidate", error);
}

static bool matches(const char *wanted, const char *name)
{
	return !wanted || !strcmp(wanted, name);
}

/* Lists the last names, which for releases are the newest. */
static int unknown_name(const char *kind, const char *name, const struct strtab *known,
			struct error *error)
{
	size_t count = known->strings.count, first = count - MIN(count, MAX_LISTED_NAMES);
	AUTO_CLEAR(buf) struct buf list = {};

	for (size_t i = first; i < count; i++)
		buf_printf(&list, "%s%.60s", i > first ? ", " : "", known->strings.items[i]);
	if (first)
		buf_printf(&list, " and %zu more", first);
	return error_set(error, -ENOENT, "the %s '%.100s' has no samples%s%s", kind, name,
			 count ? "; these have: " : "", buf_text(&list));
}

int selection_explain_empty(const struct selection *selection, struct store *store,
			    struct error *error)
{
	AUTO_CLEAR(release_list) struct release_list releases = {};
	AUTO_CLEAR(strtab) struct strtab services = {};
	AUTO_CLEAR(strtab) struct strtab names = {};
	char from[TIMESTAMP_TEXT_SIZE], to[TIMESTAMP_TEXT_SIZE];
	int64_t first = INT64_MAX, last = 0;
	bool has_service = false;
	int err = store_list_releases(store, NULL, &releases, error);

	if (err)
		return err;
	LIST_EACH(release, &releases) {
		if (release->last_seen)
			strtab_add(&services, release->service);
		if (!release->last_seen || !matches(selection->service, release->service))
			continue;
		has_service = true;
		strtab_add(&names, release->name);
		if (matches(selection->release, release->name)) {
			first = MIN(first, release->first_seen);
			last = MAX(last, release->last_seen);
		}
	}
	if (!services.strings.count)
		return error_set(error, -ENOENT, "no samples have been stored yet");
	if (!has_service)
		return unknown_name("service", selection->service, &services, error);
	if (!last)
		return unknown_name("release", selection->release, &names, error);
	return error_set(error, -ENOENT,
			 "no samples are stored for that time; they were taken from %s to %s",
			 timestamp_format(first, from), timestamp_format(last, to));
}

int selection_note_empty(const struct selection *selection, struct store *store,
			 struct answer *answer, struct error *error)
{
	int err = selection_explain_empty(selection, store, error);

	if (err != -ENOENT)
		return err;
	answer_note(answer, "%s", error->text);
	return 0;
}

void function_to_json(const struct function *function, json_t *object)
{
	json_object_set_new(object, "function", json_text(function->name));
	json_object_set_new(object, "variant", json_text_or_null(function->variant));
	json_object_set_new(object, "file", json_text_or_null(function->file));
	json_object_set_new(object, "module", json_text_or_null(function->module));
}

void measures_to_json(const struct measures *measures, json_t *object)
{
	json_object_set_new(object, "share", json_measure(measures->share));
	json_object_set_new(object, "self_share", json_measure(measures->self_share));
	json_object_set_new(object, "gcpu", json_measure(measures->gcpu));
	json_object_set_new(object, "cores", json_measure(measures->cores));
	json_object_set_new(object, "samples", json_integer((json_int_t)measures->samples));
}

json_t *series_to_json(const struct series *series)
{
	json_t *rows = json_array();

	LIST_EACH(point, series) {
		json_t *row = json_pack("{so}", "time", json_time(point->time));

		measures_to_json(&point->measures, row);
		json_array_append_new(rows, row);
	}
	return rows;
}
