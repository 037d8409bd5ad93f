#include "api/pyroscope_name.h"

#include <string.h>

#include "base/settings.h"
#include "base/text.h"
#include "schema/limits.h"

#define FULL_COMMIT_LENGTH 40

struct label_list {
	struct {
		const char *key, *value;
	} items[LIMIT_PYROSCOPE_LABELS];
	size_t count;
};

static int cut_type(char *name, struct error *error)
{
	static const char *const cpu[] = { "cpu", "itimer", NULL };
	static const char *const others[] = { "wall",	     "alloc_objects",
					      "alloc_space", "inuse_objects",
					      "inuse_space", "goroutines",
					      "mutex_count", "mutex_duration",
					      "block_count", "block_duration",
					      "lock_count",  "lock_duration",
					      "exceptions",  NULL };
	char *dot = strrchr(name, '.');

	if (dot && parse_choice(dot + 1, others, NULL) >= 0)
		return error_set(error, -EMEDIUMTYPE, "this is not a CPU profile: it measures '%s'",
				 dot + 1);
	if (dot && parse_choice(dot + 1, cpu, NULL) >= 0)
		*dot = 0;
	return 0;
}

static int split_labels(char *text, struct label_list *list, struct error *error)
{
	if (!text_ends_with(text, "}"))
		return error_set(error, -EINVAL, "the labels in the name lack their closing }");
	text[strlen(text) - 1] = 0;
	while (text) {
		char *value = strsep(&text, ","), *key = text_trim(strsep(&value, "="));

		if (!value || !*(value = text_trim(value)))
			continue;
		if (list->count == LIMIT_PYROSCOPE_LABELS)
			return error_set(error, -EFBIG,
					 "the name has more than the limit of %u labels",
					 LIMIT_PYROSCOPE_LABELS);
		list->items[list->count].key = key;
		list->items[list->count++].value = value;
	}
	return 0;
}

/* The value of the first of the keys that is there, or NULL. */
static const char *find_label(const struct label_list *list, const char *const *keys)
{
	for (; *keys; keys++)
		for (size_t i = 0; i < list->count; i++)
			if (!strcmp(list->items[i].key, *keys))
				return list->items[i].value;
	return NULL;
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

int pyroscope_name_parse(char *text, struct ingest_labels *labels, struct error *error)
{
	char *name = text_trim(strsep(&text, "{"));
	struct label_list list = {};
	int err = cut_type(name, error);

	if (!err && text)
		err = split_labels(text_trim(text), &list, error);
	if (err)
		return err;

	const char *ref = find_label(&list, KEYS("service_git_ref"));
	bool is_hash = ref && strlen(ref) == FULL_COMMIT_LENGTH &&
		       strspn(ref, "0123456789abcdef") == FULL_COMMIT_LENGTH;

	labels->service = find_label(&list, KEYS("service_name")) ?: name;
	labels->release = find_label(&list, KEYS("release", "service_version", "service.version",
						 "version", "service_git_ref"));
	labels->host = find_label(&list, KEYS("host", "hostname", "instance", "pod"));
	labels->commit = is_hash ? ref : NULL;
	return 0;
}
