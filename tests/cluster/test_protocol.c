/*
 * What ClickHouse's lack of transactions asks of the back end. The linker sends every request
 * through the wrapper below, which can lose it or its answer, or move the server's clock.
 */
#include <string.h>
#include <unistd.h>

#include "base/timestamp.h"
#include "collector/retention.h"
#include "collector/slices.h"
#include "store/audit.h"
#include "store/clickhouse/facts.h"
#include "store/clickhouse/partitions.h"
#include "store/migrate/migrate.h"
#include "store/parts/part.h"
#include "store/records.h"
#include "tests/support/sample_store.h"
#include "tests/support/synthetic_fleet.h"
#include "tests/support/unit.h"

#define BEGIN INT64_C(1767571200)
#define DAY(number) (BEGIN + (number)*DAY_S)
#define SCRATCH(state) ((struct scratch_store *)*(state))

static _Thread_local struct {
	int countdown; /* the write at which it reaches 0 is carried out, and its answer lost */
	void (*instead)(void *context); /* runs before that write, which then goes on as usual */
	void *context;
	bool is_cut;
} fault;
static _Atomic int64_t later_s;
static _Atomic bool are_beats_lost;

typedef int sender(struct http_client *client, const struct http_request *request,
		   struct http_reply *reply, struct error *error);
sender real_send __asm__("__real_http_client_send"), wrapped_send
	__asm__("__wrap_http_client_send");

static bool has_sql(const struct http_request *request, const char *words)
{
	return memmem(request->body, MIN(request->body_size, 64), words, strlen(words));
}

int wrapped_send(struct http_client *client, const struct http_request *request,
		 struct http_reply *reply, struct error *error)
{
	AUTO_FREE char *clock = xasprintf("SELECT toUInt64(toUnixTimestamp(now()) + %ld)",
					  (long)later_s);
	struct http_request sent = *request;
	bool is_write = strstr(request->url, "&query=") || has_sql(request, "INSERT") ||
			has_sql(request, "ALTER");
	bool is_hit = is_write && fault.countdown && !--fault.countdown;

	if (fault.is_cut || (are_beats_lost && gettid() != getpid()))
		return error_set(error, -ECONNABORTED, "cut");
	if (is_hit && fault.instead)
		fault.instead(fault.context);
	if (has_sql(request, "now()")) {
		sent.body = clock;
		sent.body_size = strlen(clock);
	}

	int err = real_send(client, &sent, reply, error);
	fault.is_cut = is_hit && !fault.instead;
	return fault.is_cut ? error_set(error, -ECONNABORTED, "lost") : err;
}

/* Whether the fault came about. */
static bool mend(void)
{
	bool has_fired = !fault.countdown;

	memset(&fault, 0, sizeof(fault));
	return has_fired;
}

static void let_pass(struct scratch_store *scratch, int64_t seconds)
{
	later_s += seconds;
	store_close(scratch->store);
	scratch->store = sample_store_open(scratch->folder, (struct store_layout){});
}

/* Two windows of one sample each, under any number. */
static int send_pair(struct store *store, int64_t number)
{
	static const struct function name = { 7, "main", "", "", "" };
	AUTO(calltree) struct calltree *tree = calltree_new();
	uint32_t leaf = calltree_child(tree, CALLTREE_ROOT, name.id);
	struct window windows[2];

	tree->nodes.items[leaf].self_ns = SAMPLE_NS;
	for (int i = 0; i < 2; i++) {
		windows[i] = (struct window){ hash_wide(&number, sizeof(number), i), i ? "a" : "b",
					      BEGIN + 60 * number, BEGIN + 60 * number + 60 };
		sample_window_add(&windows[i], "shop", "1", tree);
	}

	int err = store_append(store, windows, 2,
			       &(struct function_list){ (struct function *)&name, 1 }, NULL);
	window_clear(&windows[0]);
	window_clear(&windows[1]);
	return err;
}

static int compact(struct store *store)
{
	return store_compact(
		store, &(struct compaction){ .step_tree_nodes = 999, .grain_tree_nodes = 999 },
		NULL);
}

static void assert_pairs(struct store *store, uint64_t pairs)
{
	struct audit audit;

	assert_int_equal(audit_period(store, "shop", BEGIN, &audit, NULL, NULL), 0);
	assert_int_equal(audit.stacks_ns, 2 * pairs * SAMPLE_NS);
	for (size_t by = 0; by < AUDIT_RESOLUTIONS; by++) {
		assert_int_equal(audit.sums[by].samples, 2 * pairs);
		assert_int_equal(audit.sums[by].self_ns, 2 * pairs * SAMPLE_NS);
	}
}

static size_t count_partitions(struct store *store, const char *table, int kind)
{
	AUTO_CLEAR(partitions) struct partitions partitions = {};
	size_t count = 0;

	ch_begin(store->clickhouse, CH_QUICK);
	ch_list_partitions(store->clickhouse, &partitions);
	assert_int_equal(ch_end(store->clickhouse, NULL), 0);
	LIST_EACH(partition, &partitions)
		count += partition_is_of(partition, table) && partition->kind == kind;
	return count;
}

static void a_window_counts_once_wherever_its_first_delivery_ended(void **state)
{
	struct scratch_store *scratch = SCRATCH(state);
	AUTO_CLEAR(host_list) struct host_list hosts = {};
	uint64_t pairs = 0;

	for (bool has_fired = true; has_fired;) {
		fault.countdown = (int)++pairs;

		int err = send_pair(scratch->store, (int64_t)pairs);
		has_fired = mend();
		assert_int_equal(err, has_fired ? -EIO : 0);
		/* By the time that the agent tries again, the slices may be folded and gone. */
		assert_int_equal(compact(scratch->store), 0);
		let_pass(scratch, HOUR_S);
		assert_int_equal(compact(scratch->store), 0);
		assert_int_equal(count_partitions(scratch->store, "slices", 0), 0);
		assert_int_equal(send_pair(scratch->store, (int64_t)pairs), 0);
		assert_pairs(scratch->store, pairs);
	}
	assert_true(pairs > 4);
	assert_int_equal(store_list_hosts(scratch->store, 0, &hosts, NULL), 0);
	assert_int_equal(hosts.items->windows, pairs);
}

static void a_fold_that_ends_anywhere_changes_no_sum(void **state)
{
	struct scratch_store *scratch = SCRATCH(state);
	int writes = 0;

	assert_int_equal(send_pair(scratch->store, 0), 0);
	assert_int_equal(compact(scratch->store), 0);
	assert_int_equal(send_pair(scratch->store, 1), 0);
	for (bool has_fired = true; has_fired;) {
		fault.countdown = ++writes;
		compact(scratch->store);
		has_fired = mend();
		assert_pairs(scratch->store, 2);
	}
	assert_true(writes > 9);
}

static void slices_stay_until_a_settled_fold_holds_them(void **state)
{
	struct scratch_store *scratch = SCRATCH(state);

	assert_int_equal(send_pair(scratch->store, 0), 0);
	let_pass(scratch, DAY_S);
	for (size_t left = 2; left--; let_pass(scratch, HOUR_S)) {
		assert_int_equal(compact(scratch->store), 0);
		assert_int_equal(count_partitions(scratch->store, "slices", 0), left);
		assert_pairs(scratch->store, 1);
	}
}

/* Each window has more call paths than a fold keeps in memory. */
static void a_large_fold_leaves_one_tree_for_a_grain(void **state)
{
	struct store *store = SCRATCH(state)->store;
	AUTO(calltree) struct calltree *tree = calltree_new();
	struct audit audit;

	for (uint64_t i = 0; i < 600000; i++) {
		uint32_t leaf = calltree_child(
			tree, calltree_child(tree, CALLTREE_ROOT, 1 + i % 1000), 1 + i / 1000);

		tree->nodes.items[leaf].self_ns = SAMPLE_NS;
	}
	for (int64_t start = BEGIN; start < BEGIN + 120; start += 60) {
		struct window window = { {}, "web", start, start + 60 };

		sample_window_add(&window, "shop", "1", tree);
		assert_int_equal(store_append(store, &window, 1, &(struct function_list){}, NULL),
				 0);
		window_clear(&window);
	}
	assert_int_equal(compact(store), 0);
	assert_int_equal(audit_period(store, "shop", BEGIN, &audit, NULL, NULL), 0);
	assert_int_equal(audit.stacks_ns, 1200000 * SAMPLE_NS);
	ch_begin(store->clickhouse, CH_QUICK);
	assert_int_equal(ch_get(store->clickhouse, "SELECT count() FROM trees WHERE kind = %d",
				PART_GRAIN_TREE),
			 1);
	assert_int_equal(ch_end(store->clickhouse, NULL), 0);
}

struct rivalry {
	struct store *store;
	int64_t number;
};

static void send_and_fold(void *context)
{
	const struct rivalry *rival = context;

	assert_int_equal(send_pair(rival->store, rival->number), 0);
	assert_int_equal(send_pair(rival->store, rival->number + 1), 0);
	assert_int_equal(compact(rival->store), 0);
}

static void a_rival_between_any_two_writes_changes_no_sum(void **state)
{
	struct scratch_store *scratch = SCRATCH(state);
	AUTO(store)
	struct store *other = sample_store_open(scratch->folder, (struct store_layout){});
	/* The first few are those of the append, the last is the fold's commit. */
	static const int writes[] = { 2, 3, 4, 5, 9, 14 };
	struct rivalry rival = { other };

	for (size_t i = 0; i < ARRAY_SIZE(writes); i++, rival.number += 2) {
		fault = (__typeof__(fault)){ writes[i], send_and_fold, &rival };
		assert_int_equal(send_pair(scratch->store, rival.number), 0);
		assert_int_equal(compact(scratch->store), 0);
		assert_true(mend());
		assert_pairs(scratch->store, (uint64_t)rival.number + 2);
	}
}

static void fill(struct store *store, int64_t from, int64_t to)
{
	struct synthetic_fleet fleet = { 1, 40, 2, from, to, 12 * HOUR_S, 2000 };

	assert_int_equal(synthetic_fleet_fill(store, &fleet, NULL), 0);
}

static void retention_hides_at_once_and_drops_partitions_later(void **state)
{
	struct retention_options options = { .keep_s = 2 * DAY_S, .keep_detail_s = DAY_S };
	struct scratch_store *scratch = SCRATCH(state);
	struct audit first, later;

	fill(scratch->store, DAY(0), DAY(3));
	for (int round = 0; round < 4; round++, let_pass(scratch, HOUR_S)) {
		assert_int_equal(compact(scratch->store), 0);
		assert_int_equal(retention_apply(scratch->store, &options, DAY(3), NULL, NULL), 0);
		audit_period(scratch->store, "service-0", DAY(0), &later, NULL, NULL);
		assert_memory_equal(&later, &(struct audit){}, sizeof(later));
		audit_period(scratch->store, "service-0", DAY(1), round ? &later : &first, NULL,
			     NULL);
		assert_true(first.stacks_ns && !first.sums[SUMS_BY_HOST].cpu_ns);
		if (round)
			assert_memory_equal(&first, &later, sizeof(first));
		assert_int_equal(count_partitions(scratch->store, "sums", PART_GRAIN_TILE),
				 round ? 2 : 3);
	}
	assert_int_equal(count_partitions(scratch->store, "sums", PART_STEP_TILE), 1);
	assert_int_equal(count_partitions(scratch->store, "cells", PART_HOST_TILE), 1);
	assert_int_equal(count_partitions(scratch->store, "trees", PART_GRAIN_TREE), 1);
	assert_int_equal(count_partitions(scratch->store, "trees", PART_LONG_TREE), 1);
	assert_int_equal(count_partitions(scratch->store, "slices", 0), 0);

	/* With a longer --keep, what is imported into an expired period stays. */
	options.keep_s = 0;
	fill(scratch->store, DAY(0), DAY(1));
	let_pass(scratch, HOUR_S);
	assert_int_equal(retention_apply(scratch->store, &options, DAY(3), NULL, NULL), 0);
	audit_period(scratch->store, "service-0", DAY(0), &later, NULL, NULL);
	assert_true(later.stacks_ns);
	sample_store_check(scratch->store);
}

static size_t count_own(struct store *store)
{
	size_t count = 0;

	for (char name[] = "a"; *name <= 'z'; ++*name) {
		bool is_mine;

		assert_int_equal(store_is_mine(store, name, &is_mine, NULL), 0);
		count += is_mine;
	}
	return count;
}

static void a_silent_handle_loses_its_duty_and_its_claims(void **state)
{
	struct scratch_store *scratch = SCRATCH(state);
	AUTO(store)
	struct store *silent = sample_store_open(scratch->folder, (struct store_layout){});
	struct record record = { COLLECTION_FINDINGS, "f", "shop", 1, "{}" };

	assert_int_equal(store_join(silent, "detection", 600, NULL), 0);
	assert_int_equal(store_join(scratch->store, "detection", 600, NULL), 0);
	assert_in_range(count_own(silent), 1, 25);
	assert_int_equal(count_own(silent) + count_own(scratch->store), 26);

	assert_int_equal(store_claim(silent, "shop", NULL), 0);
	assert_int_equal(store_put_records(silent, &record, 1, NULL), 0);
	are_beats_lost = true;
	assert_int_equal(store_claim(scratch->store, "shop", NULL), 0);
	while (count_own(scratch->store) < 26)
		usleep(100000);
	store_unclaim(scratch->store, "shop");
	assert_int_equal(store_put_records(silent, &record, 1, NULL), -ESTALE);
	are_beats_lost = false;
}

static void a_handle_stops_once_the_store_has_been_migrated(void **state)
{
	struct store *store = SCRATCH(state)->store;
	struct ch *ch = store->clickhouse;

	assert_int_equal(send_pair(store, 0), 0);
	ch_begin(ch, CH_QUICK);
	facts_write_one(ch, (struct fact){ FACT_SCHEMA, .version = 999 });
	assert_int_equal(ch_end(ch, NULL), 0);
	ch->clock_due_ns = 0;
	assert_int_equal(send_pair(store, 1), -EPROTONOSUPPORT);
	assert_int_equal(compact(store), -EPROTONOSUPPORT);
}

static void ignore_progress(void *context, const char *service, size_t done, size_t count)
{
}

static void a_migration_that_ends_anywhere_is_refused_and_then_completed(void **state)
{
	struct migration_progress progress = { ignore_progress };
	char *folder = scratch_folder_new();
	AUTO_FREE char *url = sample_store_url(folder);
	struct store_options target = { folder, .url = url };
	struct migration_report report = {};
	struct store *source, *copy;

	assert_int_equal(store_open(&(struct store_options){ folder, true }, &source, NULL), 0);
	assert_int_equal(send_pair(source, 0) ?: compact(source) ?: send_pair(source, 1), 0);
	assert_int_equal(store_create_tables(&target, NULL), 0);
	/* The first write is that of the mark, which keeps others out. */
	for (int writes = 1; !report.is_complete; writes += 2) {
		fault.countdown = writes;

		int err = store_migrate(folder, &target, &progress, &report, NULL);
		assert_int_equal(err, mend() ? -EIO : 0);
		report.is_complete &= !err;
		if (writes < 8)
			assert_int_equal(store_open(&target, &copy, NULL), -EBUSY);
	}
	assert_int_equal(report.periods_kept, 1);
	assert_int_equal(store_open(&target, &copy, NULL), 0);
	assert_int_equal(send_pair(copy, 1), 0);
	assert_pairs(copy, 2);
	store_close(copy);
	store_close(source);
	scratch_folder_remove(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(a_window_counts_once_wherever_its_first_delivery_ended),
		STORE_TEST(a_fold_that_ends_anywhere_changes_no_sum),
		STORE_TEST(slices_stay_until_a_settled_fold_holds_them),
		STORE_TEST(a_large_fold_leaves_one_tree_for_a_grain),
		STORE_TEST(a_rival_between_any_two_writes_changes_no_sum),
		STORE_TEST(retention_hides_at_once_and_drops_partitions_later),
		STORE_TEST(a_silent_handle_loses_its_duty_and_its_claims),
		STORE_TEST(a_handle_stops_once_the_store_has_been_migrated),
		cmocka_unit_test(a_migration_that_ends_anywhere_is_refused_and_then_completed),
	};

	if (!sample_store_is_remote()) {
		fputs("STACKSHIFT_TEST_STORE must name a ClickHouse server\n", stderr);
		return 2;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
