/* What on-call says of a regression. */
#include <string.h>

#include "api/questions.h"
#include "api/questions/findings.h"
#include "base/clock.h"
#include "base/timestamp.h"
#include "schema/limits.h"

struct values {
	const char *id;
	struct feedback_entry entry;
	int64_t duration_s;
	struct view_options view;
};

static int parse_action(const char *text, void *field, struct error *error)
{
	const char *name = !strcmp(text, "false-alarm") ? "false_alarm" :
			   !strcmp(text, "ack")		? "acknowledge" :
							  text;
	int action = parse_choice(name, feedback_action_names, error);

	*(enum feedback_action *)field = MAX(action, 0);
	return MIN(action, 0);
}

static int parse_bounded(const char *text, size_t max_bytes, void *field, struct error *error)
{
	if (strlen(text) > max_bytes)
		return error_set(error, -EINVAL, "it is longer than %zu bytes", max_bytes);
	*(const char **)field = *text ? text : NULL;
	return 0;
}

static int parse_name(const char *text, void *field, struct error *error)
{
	return parse_bounded(text, LIMIT_LABEL_BYTES, field, error);
}

static int parse_note(const char *text, void *field, struct error *error)
{
	return parse_bounded(text, LIMIT_FEEDBACK_NOTE_BYTES, field, error);
}

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "for", parse_seconds, FIELD(duration_s), NULL, "how long a mute lasts" },
	{ "until", parse_timestamp, FIELD(entry.until), NULL, "when a mute ends" },
	{ "by", parse_name, FIELD(entry.by), NULL, "who says so", "NAME" },
	{ "note", parse_note, FIELD(entry.note), NULL, "why, or a ticket's address", "TEXT" },
	{},
};

static const struct setting argument_settings[] = {
	{ "action", parse_action, FIELD(entry.action), NULL,
	  "acknowledge, mute, expected, false_alarm or clear", .required = true },
	{ "id", parse_text, FIELD(id), NULL, "a regression's id, or its first digits",
	  .required = true },
	{},
};

static int settle_end(struct feedback_entry *entry, int64_t duration_s, struct error *error)
{
	if (entry->action != FEEDBACK_MUTE)
		return entry->until || duration_s ?
			       error_set(error, -EINVAL, "only a mute has an end") :
			       0;
	if (!entry->until == !duration_s)
		return error_set(error, -EINVAL,
				 "a mute needs one end: `for` a duration, or `until` a time");
	duration_s = duration_s ?: entry->until - entry->at;
	if (duration_s <= 0)
		return error_set(error, -EINVAL,
				 "that time has passed; for a duration from now on, use `for`");
	if (duration_s > LIMIT_MUTE_DAYS * DAY_S)
		return error_set(error, -EINVAL,
				 "a mute lasts at most %d days; what will stay is `expected`",
				 LIMIT_MUTE_DAYS);
	entry->until = entry->at + duration_s;
	return 0;
}

static int give(const void *context, struct store *store, struct answer *answer,
		struct error *error)
{
	const struct values *values = context;
	struct feedback_entry entry = values->entry;

	entry.at = clock_unix_s();

	int err = settle_end(&entry, values->duration_s, error) ?:
			  findings_find(store, values->id, false, &answer->json, error);
	if (err)
		return err;
	if (!json_has_text(answer->json, "kind", "regression"))
		return error_set(error, -EINVAL, "finding %s is no regression, so it alerts nobody",
				 values->id);
	return feedback_give(store, answer->json, entry, error) ?:
		       findings_complete(store, answer->json, false, &values->view, error);
}

const struct question feedback_question = {
	"feedback",
	give,
	sizeof(struct values),
	{ { settings }, { view_settings, FIELD(view) }, { argument_settings } },
	.writes = true,
	.is_for_oncall = true,
};
