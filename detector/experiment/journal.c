#include "detector/experiment/journal.h"

#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

static uint64_t hash_list(const struct string_list *list, uint64_t hash)
{
	LIST_EACH(text, list)
		hash = hash_text(*text, hash);
	return hash_text("", hash);
}

char *journal_path(const struct range *range, const struct workshop *workshop,
		   const struct lab_options *lab)
{
	const char *texts[] = { range->ends.items[0].hash, range->ends.items[1].hash,

				workshop->options->run,	   lab->load,
				lab->metrics.marker,	   lab->metrics.function };
	const double numbers[] = { lab->metrics.tolerance, (double)lab->fixed_bytes,
				   lab->runs_to_end };
	uint64_t hash = hash_bytes(numbers, sizeof(numbers), workshop->recipe);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		hash = hash_text(texts[i] ?: "", hash);
	hash = hash_list(&lab->metrics.judged, hash);
	hash = hash_list(&lab->metrics.printed, hash);
	hash = hash_list(&lab->metrics.benefits, hash);
	return xasprintf("%s/bisections/%016" PRIx64 ".json", workshop->options->cache_dir, hash);
}

static uint32_t count_of(const json_t *entry, const char *key)
{
	return (uint32_t)MAX(0, MIN(json_get_integer(entry, key), LIMIT_EXPERIMENT_PAIRS));
}

static void read_entry(const json_t *entry, struct range *range)
{
	size_t i = range_find(range, json_get_text(entry, "commit") ?: "");

	if (i == NO_COMMIT)
		return;
	range->search.commits[i].slow = count_of(entry, "slow");
	range->search.commits[i].fast = count_of(entry, "fast");
	range->search.commits[i].is_cleared = json_is_true(json_object_get(entry, "cleared"));
	range->notes[i].seconds = json_number_value(json_object_get(entry, "seconds"));
	if (json_is_true(json_object_get(entry, "misleads")))
		range_distrust(range, i);
}

int journal_read(const char *path, struct range *range, json_t **ends, struct error *error)
{
	if (access(path, F_OK))
		return 0;

	AUTO(json) json_t *json = json_load_file(path, 0, NULL);
	const json_t *commits = json_object_get(json, "commits");
	if (json_get_integer(json, "version") > JOURNAL_VERSION)
		return error_set(
			error, -EPROTO,
			"a newer stackshift began this bisection; upgrade, or give --fresh");
	if (!json_is_array(commits) || !json_is_object(json_object_get(json, "ends"))) {
		log_warn("%s is damaged, so the bisection starts again", path);
		return 0;
	}
	for (size_t i = 0; i < json_array_size(commits); i++)
		read_entry(json_array_get(commits, i), range);
	*ends = json_incref(json_object_get(json, "ends"));
	return 0;
}

int journal_write(const char *path, const struct range *range, json_t *ends, struct error *error)
{
	json_t *commits = json_array();
	AUTO(json)
	json_t *json = json_pack("{si sO so}", "version", JOURNAL_VERSION, "ends", ends, "commits",
				 commits);

	for (size_t i = 0; i < range->list.count; i++) {
		const struct bisection_commit *known = &range->search.commits[i];

		if (known->slow || known->fast || range->notes[i].misleads || known->is_cleared)
			json_array_append_new(
				commits,
				json_pack("{ss sI sI sf sb sb}", "commit",
					  range->list.items[i].hash, "slow",
					  (json_int_t)known->slow, "fast", (json_int_t)known->fast,
					  "seconds", range->notes[i].seconds, "misleads",
					  range->notes[i].misleads, "cleared", known->is_cleared));
	}

	AUTO_FREE char *text = json_dumps(json, JSON_COMPACT), *folder = xstrdup(path);
	return file_make_dirs(dirname(folder), 0700, error) ?:
		       file_replace(path, text, strlen(text), 0600, error);
}
