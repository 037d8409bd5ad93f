/* Releases, hosts, panels, functions and symbols: what every back end must answer alike. */
#include <stdio.h>
#include <string.h>

#include "base/rng.h"
#include "base/timestamp.h"
#include "collector/slices.h"
#include "profile/profile.h"
#include "schema/wire.h"
#include "store/panel.h"
#include "store/records.h"
#include "store/samples.h"
#include "store/symbols.h"
#include "tests/support/sample_store.h"
#include "tests/support/unit.h"

#define BEGIN INT64_C(1767571200)
#define STORE(state) (((struct scratch_store *)*(state))->store)
#define CROWD 100

static struct window window_of(const char *host, const char *service, const char *release,
			       int64_t start)
{
	struct window window = { hash_wide(host, strlen(host), hash_text(release, 0)),
				 host,
				 start,
				 start + 60,
				 { 1, 2, 3 } };
	AUTO(calltree) struct calltree *tree = calltree_new();
	uint32_t leaf = calltree_child(tree, CALLTREE_ROOT, 7);

	tree->nodes.items[leaf].self_ns = 8 * SAMPLE_NS;
	sample_window_add(&window, service, release, tree);
	return window;
}

static void append(struct store *store, struct window window, const struct function *function)
{
	struct function_list functions = { (struct function *)function, function != NULL };

	assert_int_equal(store_append(store, &window, 1, &functions, NULL), 0);
	window_clear(&window);
}

static uint64_t revision_of(struct store *store)
{
	AUTO_CLEAR(service_list) struct service_list services = {};

	assert_int_equal(store_list_services(store, &services, NULL), 0);
	assert_int_equal(services.count, 1);
	return services.items->revision;
}

static void a_release_is_known_from_samples_and_registrations_in_any_order(void **state)
{
	static const char *const sampled[][2] = { { "aaa", "flag" }, { "bbb", "otel" } };
	AUTO_CLEAR(release_list) struct release_list releases = {};
	struct store *store = STORE(state);

	for (int i = 0; i < 4; i++) {
		struct window window = window_of("web", "shop", i < 2 ? "2" : "1", BEGIN - 60 * i);

		window.slices.items->commit = sampled[i % 2][0];
		window.slices.items->source = sampled[i % 2][1];
		append(store, window, NULL);
	}

	uint64_t revision = revision_of(store);
	store_register_release(store, &(struct registration){ "shop", "2", "/repo", "ccc" }, NULL);
	store_register_release(store, &(struct registration){ "shop", "2", NULL, "ddd" }, NULL);
	store_register_release(store, &(struct registration){ "shop", "3" }, NULL);
	assert_int_not_equal(revision_of(store), revision);
	assert_int_equal(store_list_releases(store, NULL, &releases, NULL), 0);
	assert_int_equal(releases.count, 3);

	const struct release *unsampled = releases.items, *one = unsampled + 1, *two = one + 1;
	assert_string_equal(unsampled->name, "3");
	assert_true(!unsampled->commit && !unsampled->first_seen && !unsampled->last_seen);
	assert_null(one->repo);
	assert_string_equal(one->commit, "aaa");
	assert_string_equal(one->source, "flag");
	assert_true(one->first_seen == BEGIN - 180 && one->last_seen == BEGIN - 60);
	assert_string_equal(two->repo, "/repo");
	assert_string_equal(two->commit, "ddd");
}

static void a_resend_counts_for_neither_host_nor_revision(void **state)
{
	AUTO_CLEAR(host_list) struct host_list hosts = {};
	struct store *store = STORE(state);

	append(store, window_of("old", "shop", "1", BEGIN), NULL);
	append(store, window_of("web", "shop", "1", BEGIN), NULL);
	append(store, window_of("web", "shop", "1", BEGIN + 60), NULL);

	uint64_t revision = revision_of(store);
	append(store, window_of("web", "shop", "1", BEGIN), NULL);
	assert_int_equal(revision_of(store), revision);
	assert_int_equal(store_list_hosts(store, BEGIN + 61, &hosts, NULL), 0);
	assert_int_equal(hosts.count, 1);
	assert_memory_equal(&hosts.items->last_seen,
			    ((uint64_t[]){ BEGIN + 120, 2, 16, 2, 4, 6, 14, 1 }),
			    8 * sizeof(uint64_t));
}

static void add_hosts(void *context, const struct cell *cells, size_t count)
{
	for (size_t i = 0; i < count; i++)
		strtab_add(context, cells[i].host);
}

static size_t hosts_apart(struct store *store, const char *release)
{
	AUTO_CLEAR(strtab) struct strtab hosts = {};

	assert_int_equal(
		store_scan_sums(store,
				&(struct sums_query){ SUMS_BY_HOST, NULL, release, 0, INT64_MAX },
				&(struct sums_visitor){ add_hosts, NULL, &hosts }, NULL),
		0);
	return strtab_count(&hosts) - 1;
}

static void collectors_share_one_panel(void **state)
{
	struct scratch_store *scratch = *state;
	AUTO(store)
	struct store *other = sample_store_open(scratch->folder, (struct store_layout){});
	struct window windows[CROWD];
	char names[CROWD][16];

	for (int minute = 0; minute < 4; minute++) {
		for (int i = 0; i < CROWD; i++) {
			snprintf(names[i], sizeof(names[i]), "%s-%d", minute < 3 ? "web" : "canary",
				 (i + 37 * minute) % CROWD);
			windows[i] = window_of(names[i], "shop", minute < 3 ? "1" : "2",
					       BEGIN + 60 * minute);
		}
		assert_int_equal(store_append(minute % 2 ? other : scratch->store, windows, CROWD,
					      &(struct function_list){}, NULL),
				 0);
		for (int i = 0; i < CROWD; i++)
			window_clear(&windows[i]);
	}
	assert_int_equal(hosts_apart(other, "1"), LIMIT_PANEL_HOSTS);
	assert_int_equal(hosts_apart(other, "2"), PANEL_CANARIES_PER_RELEASE);
}

static void the_latest_sighting_that_knows_a_file_places_a_function(void **state)
{
	static const struct function sightings[] = { { 7, "Parse", "", "new.c", "", 2 },
						     { 7, "Parse", "", "old.c", "shop", 1 },
						     { 7, "Parse", "", "", "", 0 },
						     { 8, "parse_all", "", "", "", 0 } };
	static const int days[] = { 1, 0, 2, 2 };
	AUTO_CLEAR(function_list) struct function_list found = {};
	struct store *store = STORE(state);

	for (size_t i = 0; i < ARRAY_SIZE(sightings); i++)
		append(store, window_of("web", "shop", "1", BEGIN + days[i] * DAY_S),
		       &sightings[i]);
	assert_int_equal(store_get_functions(store, (uint64_t[]){ UINT64_MAX, 7 }, 2, &found, NULL),
			 0);
	assert_string_equal(found.items[0].name, FRAME_UNKNOWN);
	assert_string_equal(found.items[1].file, "new.c");
	assert_string_equal(found.items[1].module, "shop");
	assert_int_equal(found.items[1].line, 2);
	assert_int_equal(store_find_functions(store, "ARSE", NAME_CONTAINS, 1, &found, NULL), 0);
	assert_int_equal(store_find_functions(store, "parse", NAME_EQUALS, 9, &found, NULL), 0);
	assert_int_equal(found.count, 3);
	assert_int_equal(found.items[2].id, 7);
}

static void the_best_address_table_stays_whatever_its_size(void **state)
{
	static const struct {
		uint32_t quality, size;
		bool is_kept;
	} offers[] = {
		{ 1, 65536, true }, { 1, 9, false }, { 3, 40 << 20, true }, { 2, 9, false }
	};
	AUTO_FREE uint64_t *bytes = xmalloc(40 << 20);
	struct rng rng = { 1 };
	size_t best = 0;

	for (size_t i = 0; i < (40 << 20) / sizeof(*bytes); i++)
		bytes[i] = rng_next(&rng);
	for (size_t i = 0; i < ARRAY_SIZE(offers); i++) {
		AUTO_CLEAR(buf) struct buf table = {};
		uint32_t quality;
		bool is_kept;

		assert_int_equal(store_put_symbols(STORE(state), "ab12", offers[i].quality, bytes,
						   offers[i].size, &is_kept, NULL),
				 0);
		assert_int_equal(is_kept, offers[i].is_kept);
		best = is_kept ? i : best;
		assert_int_equal(store_get_symbols(STORE(state), "ab12", &quality, &table, NULL),
				 0);
		assert_int_equal(quality, offers[best].quality);
		assert_int_equal(table.size, offers[best].size);
		assert_int_equal(memcmp(table.data, bytes, table.size), 0);
	}
}

static void news_of_a_build_reach_another_handle_by_its_next_batch(void **state)
{
	struct registration shop = { "shop", "7", .build_ids = (const char *[]){ "ab12" }, 1 };
	struct scratch_store *scratch = *state;
	AUTO(store)
	struct store *other = sample_store_open(scratch->folder, (struct store_layout){});

	for (uint32_t round = 0; round < 3; round++) {
		AUTO_CLEAR(release_list) struct release_list releases = {};
		uint32_t quality;

		assert_int_equal(store_get_symbols(other, "ab12", &quality, NULL, NULL), 0);
		assert_int_equal(quality, round == 2);
		assert_int_equal(store_find_build(other, "ab12", &releases, NULL), 0);
		assert_int_equal(releases.count, round > 0);
		assert_int_equal(round ? store_put_symbols(scratch->store, "ab12", 1, "t", 1, NULL,
							   NULL) :
					 store_register_release(scratch->store, &shop, NULL),
				 0);
		append(other, window_of("web", "shop", "7", BEGIN + 60 * round), NULL);
	}
}

static int expect_body(void *context, const struct record *record)
{
	assert_string_equal(record->body, context);
	return 1;
}

static void names_stay_text(void **state)
{
	static const char *const pieces[] = { "'",  "\\", "\"",	      "`",   "%s", "--",
					      "/*", ";",  ")",	      "{a}", " ",  "\\x27",
					      "?",  "&",  "\xc3\xa9", "$$" };
	struct store *store = STORE(state);
	struct rng rng = { 5 };

	for (uint64_t round = 1; round <= 8; round++) {
		AUTO_CLEAR(release_list) struct release_list releases = {};
		AUTO_CLEAR(function_list) struct function_list functions = {};
		AUTO_CLEAR(buf) struct buf text = {};

		for (int i = 0; i < 12; i++)
			buf_add_text(&text, pieces[rng_below(&rng, ARRAY_SIZE(pieces))]);

		const char *name = buf_text(&text);
		append(store, window_of(name, name, name, BEGIN),
		       &(struct function){ round, name, "", "", "" });
		assert_int_equal(hosts_apart(store, name), 1);
		assert_int_equal(store_list_releases(store, name, &releases, NULL), 0);
		assert_int_equal(releases.count, 1);
		assert_string_equal(releases.items->name, name);
		assert_int_equal(
			store_find_functions(store, name, NAME_EQUALS, 9, &functions, NULL), 0);
		assert_int_equal(functions.count, 1);
		store_put_records(store, &(struct record){ COLLECTION_TUPLES, name, name, 1, name },
				  1, NULL);
		assert_int_equal(store_scan_records(store,
						    &(struct records_query){ COLLECTION_TUPLES,
									     name, name, 0, 2 },
						    expect_body, (void *)name, NULL),
				 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(a_release_is_known_from_samples_and_registrations_in_any_order),
		STORE_TEST(a_resend_counts_for_neither_host_nor_revision),
		STORE_TEST(collectors_share_one_panel),
		STORE_TEST(the_latest_sighting_that_knows_a_file_places_a_function),
		STORE_TEST(the_best_address_table_stays_whatever_its_size),
		STORE_TEST(news_of_a_build_reach_another_handle_by_its_next_batch),
		STORE_TEST(names_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
