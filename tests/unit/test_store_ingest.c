/* From profiles in to answers out. */
#include <string.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "collector/compact.h"
#include "collector/ingest.h"
#include "collector/query.h"
#include "schema/limits.h"
#include "schema/wire.h"
#include "store/samples.h"
#include "tests/support/busy_fleet.h"
#include "tests/support/sample_store.h"
#include "tests/support/unit.h"

#define BEGIN INT64_C(1767571200)
#define STORE(state) (((struct scratch_store *)*(state))->store)

struct owner {
	const char *service, *release, *source, *build_id;
};

/* 1,200 samples keep one core busy for a window. stack is "main;work". */
static void add_stack(struct profile *profile, struct owner owner, const char *stack,
		      uint64_t count)
{
	struct strtab *strings = &profile->strings;
	struct profile_group group = { strtab_add(strings, owner.service),
				       strtab_add(strings, owner.release),
				       strtab_add(strings, owner.source),
				       strtab_add(strings, owner.build_id) };
	AUTO_FREE char *copy = xstrdup(stack);
	uint32_t frames[8];
	size_t depth = 0;

	for (char *rest = copy; rest;)
		frames[depth++] = profile_add_named_frame(profile, strsep(&rest, ";"));
	profile->period_ns = SAMPLE_NS;
	profile_add_sample(profile, profile_add_group(profile, &group), frames, depth, count,
			   count * SAMPLE_NS);
}

static struct ingest_counts store_profile(struct store *store, const struct profile *profile,
					  const char *host, int64_t start)
{
	AUTO(ingest) struct ingest *ingest = ingest_new(store);
	struct ingest_counts counts = {};
	struct error error = {};

	if (ingest_add(ingest, profile, &(struct ingest_labels){ .host = host, .start = start },
		       &error) ||
	    ingest_commit(ingest, &counts, &error))
		fail_msg("%s", error.text);
	return counts;
}

static struct measures measure(struct store *store, const char *service, const char *name)
{
	AUTO_CLEAR(top) struct top top = {};
	struct selection selection = { service, NULL, INT64_MIN, INT64_MAX };

	assert_int_equal(query_top(store, &selection, TOP_BY_INCLUSIVE, SIZE_MAX, &top, NULL), 0);
	for (size_t i = 0; i < top.functions.count; i++)
		if (!strcmp(top.functions.items[i].name, name))
			return top.measures[i];
	return (struct measures){};
}

static void assert_measures(struct measures got, struct measures expected)
{
	assert_near(got.share, expected.share, 1e-12);
	assert_near(got.self_share, expected.self_share, 1e-12);
	assert_near(got.gcpu, expected.gcpu, 1e-12);
	assert_near(got.cores, expected.cores, 1e-12);
	assert_int_equal(got.samples, expected.samples);
}

static void ratios_have_the_right_denominators_before_and_after_compaction(void **state)
{
	AUTO(profile) struct profile *profile = profile_new();
	AUTO_CLEAR(function_list) struct function_list functions = {};
	struct store *store = STORE(state);

	add_stack(profile, (struct owner){ "shop" }, "main;parse;parse", 300);
	add_stack(profile, (struct owner){ "shop" }, "main;parse;copy", 300);
	add_stack(profile, (struct owner){ "shop" }, "main", 600);
	add_stack(profile, (struct owner){ "db" }, "main;scan", 3600);
	/* Two hosts, and a gap that is no part of the wall time. */
	for (int i = 0; i < 4; i++)
		store_profile(store, profile, i % 2 ? "a" : "b", BEGIN + i / 2 * 600);
	assert_int_equal(query_functions(store, "parse.part.0", &functions, NULL), 0);

	for (int round = 0; round < 2; round++) {
		AUTO_CLEAR(series) struct series series = {};
		struct selection all = { .to = INT64_MAX };

		assert_measures(measure(store, "shop", "parse"),
				(struct measures){ 0.5, 0.25, 0.125, 1, 2400 });
		assert_measures(measure(store, NULL, "parse"),
				(struct measures){ 0.5, 0.25, 0.125, 1, 2400 });
		assert_measures(measure(store, NULL, "main"),
				(struct measures){ 1, 0.125, 1, 8, 19200 });
		assert_int_equal(query_series(store, &all, &functions, 90, &series, NULL), -EINVAL);
		assert_int_equal(query_series(store, &all, &functions, 0, &series, NULL), 0);
		assert_int_equal(series.count, 2);
		assert_int_equal(series.items[1].time, BEGIN + 600);
		assert_measures(series.items[1].measures,
				(struct measures){ 0.5, 0.25, 0.125, 1, 1200 });
		assert_int_equal(compact_store(store, BEGIN + DAY_S, NULL, NULL), 0);
	}
}

static void an_import_is_known_by_content_labels_and_time(void **state)
{
	AUTO(profile) struct profile *profile = profile_new();
	AUTO(profile) struct profile *reordered = profile_new();
	struct owner shop = { "shop", "1" };
	struct store *store = STORE(state);

	add_stack(profile, shop, "main;a", 1);
	add_stack(profile, shop, "main;b", 2);
	add_stack(reordered, shop, "main;b", 2);
	add_stack(reordered, shop, "main;a", 1);
	assert_int_equal(store_profile(store, profile, "web", BEGIN).samples, 3);
	assert_int_equal(store_profile(store, reordered, "web", BEGIN).duplicates, 1);
	assert_int_equal(store_profile(store, profile, "other", BEGIN).stored, 1);
	assert_int_equal(store_profile(store, profile, "web", BEGIN + 1).stored, 1);
	add_stack(profile, shop, "main;a", 1);
	assert_int_equal(store_profile(store, profile, "web", BEGIN).stored, 1);
}

static void keep_cell(void *context, const struct cell *cells, size_t count)
{
	*(struct cell *)context = cells[0];
}

static struct cell only_cell(struct store *store)
{
	struct cell cell = {};

	store_scan_sums(store, &(struct sums_query){ .to = INT64_MAX },
			&(struct sums_visitor){ keep_cell, NULL, &cell }, NULL);
	return cell;
}

static void stacks_with_gaps_are_counted(void **state)
{
	AUTO(profile) struct profile *profile = profile_new();
	struct owner shop = { "shop" };

	add_stack(profile, shop, FRAME_TRUNCATED ";deep", 1);
	add_stack(profile, shop, FRAME_INCOMPLETE ";" FRAME_UNKNOWN, 10);
	add_stack(profile, shop, "main;" FRAME_UNKNOWN ";leaf", 100);
	add_stack(profile, shop, "main", 1000);
	store_profile(STORE(state), profile, "web", BEGIN);
	assert_int_equal(compact_store(STORE(state), BEGIN + DAY_S, NULL, NULL), 0);
	assert_int_equal(only_cell(STORE(state)).truncated_ns, 11 * SAMPLE_NS);
	assert_int_equal(only_cell(STORE(state)).unnamed_ns, 110 * SAMPLE_NS);
}

static void late_symbols_rename_earlier_data(void **state)
{
	AUTO(busy_service) struct busy_service *service = busy_service_new(0);
	AUTO(profile) struct profile *first = busy_service_window(service, 0, BEGIN);
	AUTO(profile) struct profile *second = busy_service_window(service, 0, BEGIN + 60);
	AUTO(calltree) struct calltree *tree = calltree_new();
	struct store *store = STORE(state);
	uint64_t true_ns = 0;

	store_profile(store, first, NULL, 0);
	LIST_EACH(sample, &first->samples)
		true_ns += sample->cpu_ns;
	assert_near((double)only_cell(store).cpu_ns, (double)true_ns, first->period_ns / 2.0);
	assert_int_equal(compact_store(store, BEGIN + DAY_S, NULL, NULL), 0);
	assert_near(measure(store, NULL, "service+0x00000100").share, 1, 1e-12);

	assert_int_equal(busy_service_store_symbols(service, store, NULL), 0);
	store_profile(store, second, NULL, 0);
	for (int round = 0; round < 2; round++) {
		AUTO_CLEAR(function_list) struct function_list root = {};
		AUTO_CLEAR(series) struct series series = {};

		assert_int_equal(measure(store, NULL, "service+0x00000100").samples, 0);
		assert_int_equal(measure(store, NULL, "service-0::f0").samples, 2 * BUSY_SAMPLES);
		assert_int_equal(query_functions(store, "service-0::f0", &root, NULL), 0);
		query_series(store, &(struct selection){ .to = INT64_MAX }, &root, 0, &series,
			     NULL);
		assert_near(series.items[0].measures.share + series.items[1].measures.share, 2,
			    1e-12);
		assert_int_equal(compact_store(store, BEGIN + DAY_S, NULL, NULL), 0);
	}
	assert_int_equal(
		store_read_stacks(store, &(struct stacks_query){ .to = INT64_MAX }, tree, NULL), 0);
	LIST_EACH(node, &tree->nodes)
		if (node != tree->nodes.items && node->parent == CALLTREE_ROOT)
			assert_int_equal(node->function, function_id("service-0::f0", ""));
	sample_store_check(store);
}

static void a_registered_build_outranks_all_but_flags_and_rules(void **state)
{
	static const struct {
		struct owner claimed;
		const char *service, *release;
	} cases[] = {
		{ { "bin", "ab12", "executable+build_id", "ab12" }, "shop", "7" },
		{ { "shop", "ab12", "flag+build_id", "ab12" }, "shop", "7" },
		{ { "mine", "ab12", "rule+build_id", "ab12" }, "mine", "ab12" },
		{ { "shop", "8", "otel+flag", "ab12" }, "shop", "8" },
		{ { "shop", "9", "flag", "ab12" }, "shop", "9" },
		{ { "bin", "cd34", "executable+build_id", "cd34" }, "bin", "cd34" },
	};
	struct registration shop = { "shop", "7", .build_ids = (const char *[]){ "ab12" }, 1 };
	struct store *store = STORE(state);

	assert_int_equal(store_register_release(store, &shop, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(profile) struct profile *profile = profile_new();
		int64_t start = BEGIN + 60 * (int64_t)i;
		struct sums_query query = { SUMS_BY_STEP, cases[i].service, cases[i].release, start,
					    start + 1 };
		struct cell cell = {};

		add_stack(profile, cases[i].claimed, "main", 5);
		store_profile(store, profile, "web", start);
		store_scan_sums(store, &query, &(struct sums_visitor){ keep_cell, NULL, &cell },
				NULL);
		assert_int_equal(cell.samples, 5);
	}
}

static void a_build_of_two_releases_is_the_one_it_claims_or_else_the_later(void **state)
{
	static const char *const cases[][2] = { { "7", "7" }, { "8", "8" }, { "ab12", "8" } };
	struct registration shop = { "shop", "7", .build_ids = (const char *[]){ "ab12" }, 1 };
	struct store *store = STORE(state);

	assert_int_equal(store_register_release(store, &shop, NULL), 0);
	shop.release = "8";
	assert_int_equal(store_register_release(store, &shop, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(profile) struct profile *profile = profile_new();
		int64_t start = BEGIN + 60 * (int64_t)i;
		struct sums_query query = { SUMS_BY_STEP, "shop", cases[i][1], start, start + 1 };
		struct cell cell = {};

		add_stack(profile, (struct owner){ "shop", cases[i][0], "otel", "ab12" }, "main",
			  5);
		store_profile(store, profile, "web", start);
		store_scan_sums(store, &query, &(struct sums_visitor){ keep_cell, NULL, &cell },
				NULL);
		assert_int_equal(cell.samples, 5);
	}
}

static void stacks_are_kept_by_step_again_once_the_clock_is_put_right(void **state)
{
	struct stacks_query minute = { .from = BEGIN + HOUR_S, .to = BEGIN + HOUR_S + 60 };
	AUTO(profile) struct profile *profile = profile_new();
	AUTO(calltree) struct calltree *tree = calltree_new();
	struct store *store = STORE(state);

	add_stack(profile, (struct owner){ "shop", "1", "", "" }, "main", 5);
	store_profile(store, profile, "web", BEGIN);
	assert_int_equal(compact_store(store, BEGIN + 365 * DAY_S, NULL, NULL), 0);
	assert_int_equal(compact_store(store, BEGIN + 60, NULL, NULL), 0);
	store_profile(store, profile, "web", minute.from);
	store_profile(store, profile, "web", minute.to);
	assert_int_equal(compact_store(store, minute.to + HOUR_S, NULL, NULL), 0);
	assert_int_equal(store_read_stacks(store, &minute, tree, NULL), 0);

	AUTO_FREE uint64_t *totals = calltree_totals(tree);
	assert_int_equal(totals[CALLTREE_ROOT], 5 * SAMPLE_NS);
}

static void assert_refused(struct ingest *ingest, const struct profile *profile,
			   struct ingest_labels labels, int err, const char *cause)
{
	struct error error = {};

	assert_int_equal(ingest_add(ingest, profile, &labels, &error), err);
	if (!strstr(error.text, cause))
		fail_msg("'%s' lacks '%s'", error.text, cause);
}

static void an_import_cannot_move_a_service_far_into_the_future(void **state)
{
	AUTO(ingest) struct ingest *ingest = ingest_new(STORE(state));
	AUTO(profile) struct profile *profile = profile_new();
	int64_t now = clock_unix_s(), mistyped = now + 365 * DAY_S;

	add_stack(profile, (struct owner){ "shop", "1", "", "" }, "main", 1);
	store_profile(STORE(state), profile, "web", now - 365 * DAY_S);
	assert_refused(ingest, profile, (struct ingest_labels){ .start = mistyped }, -EINVAL,
		       "in the future");
	/* A wrong time zone does little harm, and a simulation may have a time of its own. */
	store_profile(STORE(state), profile, "web", now + 12 * HOUR_S);
	assert_int_equal(ingest_add(ingest, profile,
				    &(struct ingest_labels){ "simulated", .start = mistyped },
				    NULL),
			 0);
}

static void a_bad_profile_is_refused_alone_and_with_its_cause(void **state)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);
	AUTO(ingest) struct ingest *ingest = ingest_new_live(STORE(state), binaries);
	AUTO(profile) struct profile *profile = profile_new();
	AUTO_FREE char *too_long = xasprintf("%0*d", LIMIT_LABEL_BYTES + 1, 0);
	struct ingest_counts counts = {};
	int64_t now = clock_unix_s();

	add_stack(profile, (struct owner){}, "main", 1);
	assert_int_equal(ingest_add(ingest, profile,
				    &(struct ingest_labels){ "shop", .start = now - WEEK_S }, NULL),
			 0);
	assert_refused(ingest, profile, (struct ingest_labels){ .start = now }, -EINVAL, "service");
	assert_refused(ingest, profile, (struct ingest_labels){ "shop" }, -EINVAL, "when");
	assert_refused(ingest, profile, (struct ingest_labels){ too_long, .start = now }, -EFBIG,
		       "255 bytes");
	assert_refused(ingest, profile, (struct ingest_labels){ "shop", "a\nb", .start = now },
		       -EINVAL, "control");
	assert_refused(ingest, profile,
		       (struct ingest_labels){ "shop", .host = "\xff", .start = now }, -EINVAL,
		       "UTF-8");
	assert_refused(ingest, profile, (struct ingest_labels){ "shop", .start = now, WEEK_S + 1 },
		       -EFBIG, "7 days");
	assert_refused(ingest, profile,
		       (struct ingest_labels){ "shop", .host = "fast", .start = now + DAY_S },
		       -EINVAL, "clocks of fast");
	assert_refused(ingest, profile,
		       (struct ingest_labels){ "shop", .host = "slow", .start = 1000 }, -EINVAL,
		       "clocks of slow");
	assert_int_equal(ingest_commit(ingest, &counts, NULL), 0);
	assert_int_equal(counts.stored, 1);
}

static void services_past_the_limit_count_as_unknown_or_are_refused(void **state)
{
	AUTO(profile) struct profile *crowd = profile_new();
	AUTO(profile) struct profile *lone = profile_new();
	AUTO(ingest) struct ingest *ingest = ingest_new(STORE(state));

	for (unsigned i = 0; i < LIMIT_SERVICES + 3; i++) {
		AUTO_FREE char *name = xasprintf("job-%u", i);

		add_stack(crowd, (struct owner){ name }, "main", 1);
	}
	add_stack(crowd, (struct owner){ "bad\tname" }, "main", 1);
	store_profile(STORE(state), crowd, "web", BEGIN);
	assert_int_equal(measure(STORE(state), SERVICE_UNKNOWN, "main").samples, 4);

	add_stack(lone, (struct owner){}, "main", 1);
	assert_refused(ingest, lone, (struct ingest_labels){ "new", .start = BEGIN }, -EFBIG,
		       "10000 services");
	assert_int_equal(ingest_add(ingest, lone,
				    &(struct ingest_labels){ "job-7", .start = BEGIN }, NULL),
			 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(ratios_have_the_right_denominators_before_and_after_compaction),
		STORE_TEST(an_import_is_known_by_content_labels_and_time),
		STORE_TEST(stacks_with_gaps_are_counted),
		STORE_TEST(late_symbols_rename_earlier_data),
		STORE_TEST(a_registered_build_outranks_all_but_flags_and_rules),
		STORE_TEST(a_build_of_two_releases_is_the_one_it_claims_or_else_the_later),
		STORE_TEST(stacks_are_kept_by_step_again_once_the_clock_is_put_right),
		STORE_TEST(an_import_cannot_move_a_service_far_into_the_future),
		STORE_TEST(a_bad_profile_is_refused_alone_and_with_its_cause),
		STORE_TEST(services_past_the_limit_count_as_unknown_or_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
