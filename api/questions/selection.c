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

static json_t *text_or_null(const char *text)
{
	return json_text(*text ? text : NULL);
}

void function_to_json(const struct function *function, json_t *object)
{
	json_object_set_new(object, "function", json_text(function->name));
	json_object_set_new(object, "variant", text_or_null(function->variant));
	json_object_set_new(object, "file", text_or_null(function->file));
	json_object_set_new(object, "module", text_or_null(function->module));
}

void measures_to_json(const struct measures *measures, json_t *object)
{
	json_object_set_new(object, "share", json_measure(measures->share));
	json_object_set_new(object, "self_share", json_measure(measures->self_share));
	json_object_set_new(object, "gcpu", json_measure(measures->gcpu));
	json_object_set_new(object, "cores", json_measure(measures->cores));
	json_object_set_new(object, "samples", json_integer((json_int_t)measures->samples));
}
