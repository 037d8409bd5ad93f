#include "collector/ingest.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "collector/identity.h"
#include "collector/slices.h"
#include "profile/calltree_codec.h"
#include "schema/limits.h"
#include "schema/wire.h"
#include "store/catalog.h"

#define HOST_UNKNOWN "[unknown]"
/* The end of the year 9999, the last that RFC 3339 can write. */
#define LATEST_START INT64_C(253402300799)
/* A commit of this much holds the write lock for some tens of milliseconds. */
#define FULL_BYTES (8u << 20)
#define FULL_WINDOWS 2048
#define FULL_FUNCTIONS 50000
/* 48 MB. Forgetting them costs only the time to write them again. */
#define MAX_KNOWN (1u << 21)
#define PREFETCH_AHEAD 16

struct ingest {
	struct store *store;
	struct binaries *binaries;
	bool is_live; /* and the binaries are the server's */
	struct identities identities;
	/* Hashes of the functions and builds that are stored or queued, with their day. */
	struct idmap known;

	LIST(struct window) windows;
	struct function_list functions;
	size_t queued_bytes;
};

struct ingest *ingest_new_live(struct store *store, struct binaries *binaries)
{
	struct ingest *ingest = xmalloc(sizeof(*ingest));

	*ingest = (struct ingest){ store, binaries, true, { store } };
	return ingest;
}

struct ingest *ingest_new(struct store *store)
{
	struct ingest *ingest = ingest_new_live(store, binaries_new(NULL));

	ingest->is_live = false;
	return ingest;
}

static void empty_queue(struct ingest *ingest)
{
	LIST_EACH(window, &ingest->windows)
		window_clear(window);
	ingest->windows.count = ingest->queued_bytes = 0;
	function_list_clear(&ingest->functions);
	strtab_clear(&ingest->identities.texts);
}

void ingest_free(struct ingest *ingest)
{
	empty_queue(ingest);
	free(ingest->windows.items);
	identities_clear(&ingest->identities);
	idmap_clear(&ingest->known);
	if (!ingest->is_live)
		binaries_free(ingest->binaries);
	free(ingest);
}

/* One wrong clock would otherwise move the fleet's "now", or the first deploy of a release. */
static int check_clock(const struct window *window, struct error *error)
{
	int64_t ahead_s = window->start - clock_unix_s();
	char amount[TIMESTAMP_TEXT_SIZE], limit[TIMESTAMP_TEXT_SIZE];

	if (ahead_s <= LIMIT_WINDOW_AHEAD_S && -ahead_s <= LIMIT_WINDOW_AGE_S)
		return 0;
	return error_set(
		error, -EINVAL,
		"the window is dated %s %s the collector's time, and the limit is %s;"
		" check the clocks of %s and of the collector",
		duration_format(imaxabs(ahead_s), amount), ahead_s > 0 ? "after" : "before",
		duration_format(ahead_s > 0 ? LIMIT_WINDOW_AHEAD_S : LIMIT_WINDOW_AGE_S, limit),
		window->host);
}

/*
 * The detector takes a service's newest data for its present. After one import with a mistyped
 * year, every later tuple would be final at its first measurement, and that cannot be undone.
 */
static int check_leap(struct store *store, const struct window *window, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	int64_t horizon = clock_unix_s() + LIMIT_IMPORT_AHEAD_S;
	char date[TIMESTAMP_TEXT_SIZE];

	if (window->start <= horizon)
		return 0;

	int err = store_list_services(store, &services, error);
	LIST_EACH(service, &services) {
		/* One that is well ahead already, such as a simulation, may go on. */
		if (!service->last_seen || service->last_seen > horizon - LIMIT_IMPORT_AHEAD_S / 2)
			continue;
		LIST_EACH(slice, &window->slices)
			if (!strcmp(slice->service, service->name))
				return error_set(
					error, -EINVAL,
					"it is dated %s, over %d days in the future, unlike "
					"the other data of %s; correct its time",
					timestamp_format(window->start, date),
					(int)(LIMIT_IMPORT_AHEAD_S / DAY_S), service->name);
	}
	return err;
}

static int64_t whole_seconds(int64_t ns)
{
	return ns / NS_PER_S + (ns % NS_PER_S >= NS_PER_S / 2);
}

static int place_in_time(const struct ingest *ingest, const struct profile *profile,
			 const struct ingest_labels *labels, struct window *window,
			 struct error *error)
{
	int64_t duration_s = labels->duration_s;

	if (!duration_s)
		duration_s = profile->duration_ns ? MAX(whole_seconds(profile->duration_ns), 1) :
						    store_layout(ingest->store).step_s;
	window->start = labels->start ? labels->start : profile->start_ns / NS_PER_S;
	if (!window->start)
		return error_set(error, -EINVAL, "the profile does not say when it was taken");
	if (window->start < 0 || window->start > LATEST_START || duration_s < 0)
		return error_set(error, -EINVAL, "the profile's time or duration is out of range");
	if (duration_s > LIMIT_WINDOW_SECONDS)
		return error_set(error, -EFBIG,
				 "the profile lasts longer than the limit of %d days",
				 (int)(LIMIT_WINDOW_SECONDS / DAY_S));
	window->end = window->start + duration_s;
	return ingest->is_live ? check_clock(window, error) : 0;
}

static struct hash128 window_id(const struct profile *profile, const struct ingest_labels *labels,
				const struct window *window)
{
	if (memcmp(&profile->window_id, &(struct hash128){}, sizeof(profile->window_id)) != 0)
		return profile->window_id;

	uint64_t hash = hash_text(window->host, (uint64_t)(window->end - window->start));
	hash = hash_text(labels->service ? labels->service : "", hash);
	return slices_content_id(profile, hash_text(labels->release ? labels->release : "", hash));
}

static int describe_window(struct ingest *ingest, const struct profile *profile,
			   const struct ingest_labels *labels, struct window *window,
			   struct error *error)
{
	const char *host = labels->host ? labels->host : profile_text(profile, profile->host);

	int err = *host ? ingest_check_label("host", host, error) : 0;
	if (err)
		return err;
	window->host = strtab_keep(&ingest->identities.texts, *host ? host : HOST_UNKNOWN);
	err = place_in_time(ingest, profile, labels, window, error);
	if (!err)
		window->id = window_id(profile, labels, window);
	return err;
}

/* Functions and builds are queued once a day, which tells retention that they are still in use. */
static uint64_t daily_hash(const char *text, const struct window *window)
{
	return hash_text(text, (uint64_t)(window->start / DAY_S));
}

static bool is_news(struct ingest *ingest, uint64_t key)
{
	uint32_t next = (uint32_t)ingest->known.count;

	return idmap_add(&ingest->known, key, next) == next;
}

static int check_functions(const struct window *window, struct error *error)
{
	AUTO_CLEAR(flat_tree) struct flat_tree tree = {};

	LIST_EACH(slice, &window->slices) {
		flat_tree_decode_functions(&tree, slice->tree.data, slice->tree.size);
		if (tree.function_count > LIMIT_PROFILE_FUNCTIONS)
			return error_set(error, -EFBIG,
					 "the profile has more than the limit of %u functions",
					 LIMIT_PROFILE_FUNCTIONS);
	}
	return 0;
}

/* They are news in each release too, since that is when a function's file and line change. */
static void find_new_functions(struct ingest *ingest, const struct window *window,
			       struct slice *slice)
{
	uint64_t salt = hash_text(slice->release, daily_hash(slice->service, window));
	AUTO_CLEAR(flat_tree) struct flat_tree tree = {};

	flat_tree_decode_functions(&tree, slice->tree.data, slice->tree.size);
	for (size_t i = 0; i < tree.function_count; i++) {
		if (i + PREFETCH_AHEAD < tree.function_count)
			idmap_prefetch(&ingest->known, tree.functions[i + PREFETCH_AHEAD] ^ salt);
		if (is_news(ingest, tree.functions[i] ^ salt))
			*LIST_ADD(&slice->new_functions) = tree.functions[i];
	}
}

static void queue_functions(struct ingest *ingest, const struct naming *naming,
			    struct window *window)
{
	AUTO_CLEAR(idmap) struct idmap news = {};

	LIST_EACH(slice, &window->slices) {
		find_new_functions(ingest, window, slice);
		LIST_EACH(function, &slice->new_functions)
			idmap_add(&news, *function, (uint32_t)news.count);
	}

	AUTO_FREE bool *is_queued = xcalloc(news.count, sizeof(bool));
	for (size_t i = 0; news.count && i < naming->steps.count; i++) {
		uint32_t at = idmap_get(&news, naming->steps.items[i].function);

		if (at == IDMAP_NONE || is_queued[at])
			continue;
		struct function function = naming_function(naming, &naming->steps.items[i]);
		function_list_add(&ingest->functions, &function);
		is_queued[at] = true;
	}
}

static void list_builds(struct ingest *ingest, const struct profile *profile, struct window *window)
{
	LIST_EACH(module, &profile->modules) {
		const char *build_id = profile_text(profile, module->build_id);

		if (build_id_is_valid(build_id) && is_news(ingest, daily_hash(build_id, window)))
			*LIST_ADD(&window->build_ids) = strtab_keep(&ingest->identities.texts,
								    build_id);
	}
}

int ingest_add(struct ingest *ingest, const struct profile *profile,
	       const struct ingest_labels *labels, struct error *error)
{
	AUTO_FREE uint32_t *slice_of_group = xcalloc(profile->groups.count, sizeof(uint32_t));
	AUTO_CLEAR(window) struct window window = { .is_live = ingest->is_live };
	AUTO(naming) struct naming *naming = NULL;
	static const struct ingest_labels no_labels;

	labels = labels ? labels : &no_labels;
	int err = describe_window(ingest, profile, labels, &window, error);
	if (!err)
		err = identities_assign(&ingest->identities, profile, labels, &window,
					slice_of_group, error);
	if (!err && !ingest->is_live)
		err = check_leap(ingest->store, &window, error);
	if (!err)
		err = binaries_name(ingest->binaries, ingest->store, profile, &naming, error);
	if (err)
		return err;
	slices_fill(&window, naming, slice_of_group);
	err = check_functions(&window, error);
	if (err)
		return err;

	queue_functions(ingest, naming, &window);
	list_builds(ingest, profile, &window);
	window.losses = (struct sample_losses){
		profile_counter(profile, WIRE_COUNTER_LOST),
		profile_counter(profile, WIRE_COUNTER_TRUNCATED) + naming->truncated,
		profile_counter(profile, WIRE_COUNTER_UNNAMED) + naming->unnamed,
	};
	LIST_EACH(slice, &window.slices)
		ingest->queued_bytes += slice->tree.size;
	*LIST_ADD(&ingest->windows) = window;
	window = (struct window){};
	return 0;
}

bool ingest_is_full(const struct ingest *ingest)
{
	return ingest->queued_bytes >= FULL_BYTES || ingest->windows.count >= FULL_WINDOWS ||
	       ingest->functions.count >= FULL_FUNCTIONS;
}

static void count_window(struct ingest_counts *counts, const struct window *window)
{
	if (window->is_duplicate) {
		counts->duplicates++;
		return;
	}
	counts->stored++;
	LIST_EACH(slice, &window->slices)
		counts->samples += slice->samples;
}

int ingest_commit(struct ingest *ingest, struct ingest_counts *counts, struct error *error)
{
	int err = ingest->windows.count ?
			  store_append(ingest->store, ingest->windows.items, ingest->windows.count,
				       &ingest->functions, error) :
			  0;

	for (size_t i = 0; !err && counts && i < ingest->windows.count; i++)
		count_window(counts, &ingest->windows.items[i]);
	if (err || ingest->known.count > MAX_KNOWN)
		idmap_clear(&ingest->known);
	empty_queue(ingest);
	return err;
}
