/* Random fleets against a model that adds up plain lists of stacks. */
#include <pthread.h>
#include <string.h>

#include "base/rng.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "collector/slices.h"
#include "store/samples.h"
#include "tests/support/sample_store.h"
#include "tests/support/unit.h"

/* A round takes a hundred times as long on ClickHouse. */
#define SEEDS (sample_store_is_remote() ? 1 : 6)
#define ROUNDS (sample_store_is_remote() ? 24 : 80)
#define WINDOWS 160
#define STACKS 24
#define DEPTH 6
#define FUNCTIONS 700 /* several chunks of a tile */
#define STEP_S 10
#define GRAIN_S 30
#define SPAN_S 4000 /* several periods of every kind */
#define BEGIN INT64_C(1767571200)

static const struct store_layout layout = { STEP_S, GRAIN_S };
static const char *const services[] = { "api", "db" }, *const releases[] = { "", "r2" };
static const char *const hosts[] = { "a", "b", "c" };

struct made_window {
	const char *service, *release, *host;
	int64_t start;
	struct {
		uint64_t functions[DEPTH], cpu_ns;
		size_t depth;
	} stacks[STACKS];
};

struct fleet {
	struct rng rng;
	char *folder;
	struct store *store;
	struct made_window windows[WINDOWS];
	bool is_sent[WINDOWS];
};

static uint64_t pick_function(struct rng *rng)
{
	/* The few common ones make for recursion and shared callers. */
	uint64_t number = rng_below(rng, rng_below(rng, 2) ? 4 : FUNCTIONS);

	return rng_next(&(struct rng){ number });
}

static void make_window(struct rng *rng, struct made_window *window)
{
	static const uint64_t units_ns[] = { SAMPLE_NS, SAMPLE_NS, 10101010, 1, UINT64_C(1) << 36 };
	uint64_t unit_ns = units_ns[rng_below(rng, ARRAY_SIZE(units_ns))];

	window->service = services[rng_below(rng, 2)];
	window->release = releases[rng_below(rng, 2)];
	window->host = hosts[rng_below(rng, 3)];
	window->start = BEGIN + (int64_t)rng_below(rng, rng_below(rng, 2) ? 100 : SPAN_S);
	for (size_t i = 0; i < STACKS; i++) {
		window->stacks[i].depth = rng_below(rng, DEPTH + 1);
		window->stacks[i].cpu_ns = unit_ns * rng_below(rng, 1 << rng_below(rng, 12));
		for (size_t f = 0; f < window->stacks[i].depth; f++)
			window->stacks[i].functions[f] = pick_function(rng);
	}
}

static struct fleet *fleet_new(uint64_t seed)
{
	struct fleet *fleet = xcalloc(1, sizeof(*fleet));

	fleet->rng.state = seed;
	fleet->folder = scratch_folder_new();
	fleet->store = sample_store_open(fleet->folder, layout);
	for (size_t i = 0; i < WINDOWS; i++)
		make_window(&fleet->rng, &fleet->windows[i]);
	return fleet;
}

static void fleet_free(struct fleet *fleet)
{
	store_close(fleet->store);
	scratch_folder_remove(fleet->folder);
	free(fleet);
}

static void add_stacks(const struct made_window *window, struct calltree *tree)
{
	for (size_t i = 0; i < STACKS; i++) {
		uint32_t node = CALLTREE_ROOT;

		for (size_t f = 0; f < window->stacks[i].depth; f++)
			node = calltree_child(tree, node, window->stacks[i].functions[f]);
		tree->nodes.items[node].self_ns += window->stacks[i].cpu_ns;
	}
}

/* Any of the windows, whether they were sent before or not. */
static void send_some(struct fleet *fleet)
{
	struct window windows[8] = {};
	size_t numbers[ARRAY_SIZE(windows)], count = 1 + rng_below(&fleet->rng, 8);

	for (size_t i = 0; i < count; i++) {
		AUTO(calltree) struct calltree *tree = calltree_new();
		size_t number = numbers[i] = rng_below(&fleet->rng, WINDOWS);
		const struct made_window *made = &fleet->windows[number];

		windows[i] = (struct window){ hash_wide(&number, sizeof(number), 0), made->host,
					      made->start, made->start + STEP_S };
		add_stacks(made, tree);
		sample_window_add(&windows[i], made->service, made->release, tree);
	}
	assert_int_equal(
		store_append(fleet->store, windows, count, &(struct function_list){}, NULL), 0);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(windows[i].is_duplicate, fleet->is_sent[numbers[i]]);
		fleet->is_sent[numbers[i]] = true;
		window_clear(&windows[i]);
	}
}

static int compact(struct store *store, int64_t now, int64_t step_stacks_since)
{
	return store_compact(store,
			     &(struct compaction){ now, step_stacks_since,
						   .step_tree_nodes = 1 << 20,
						   .grain_tree_nodes = 1 << 20 },
			     NULL);
}

/*
 * Each sum is multiplied by a hash of where it belongs, so two totals agree only if every
 * nanosecond is in the same place, however the cells are split up.
 */
struct digest {
	const struct sums_query *query;
	uint64_t cells, functions;
	const struct cell *batch;
	size_t count;
};

static uint64_t place_of(const struct sums_query *query, const struct cell *cell)
{
	int64_t step_s = query->resolution == SUMS_BY_STEP ? STEP_S : GRAIN_S;
	uint64_t hash = hash_text(cell->service, (uint64_t)timestamp_floor(cell->start, step_s));

	return hash_text(cell->host ? cell->host : "", hash_text(cell->release, hash)) | 1;
}

static void digest_cells(void *context, const struct cell *cells, size_t count)
{
	struct digest *digest = context;

	digest->batch = cells;
	digest->count = count;
	for (size_t i = 0; i < count; i++)
		digest->cells += place_of(digest->query, &cells[i]) *
				 (cells[i].cpu_ns + 12345 * cells[i].host_seconds);
}

static void digest_function(void *context, uint64_t id, const uint64_t *inclusive_ns,
			    const uint64_t *self_ns)
{
	struct digest *digest = context;

	for (size_t i = 0; i < digest->count; i++)
		digest->functions += place_of(digest->query, &digest->batch[i]) * (id | 1) *
				     (inclusive_ns[i] + 0x9e3779b97f4a7c15 * self_ns[i]);
}

static bool is_chosen(const struct made_window *window, const char *service, const char *release)
{
	return (!service || service == window->service) && (!release || release == window->release);
}

static void digest_window(struct digest *digest, const struct made_window *window)
{
	struct cell cell = { window->service, window->release, .start = window->start,
			     .host_seconds = STEP_S };

	cell.host = digest->query->resolution == SUMS_BY_HOST ? window->host : NULL;
	for (size_t i = 0; i < STACKS; i++)
		cell.cpu_ns += window->stacks[i].cpu_ns;
	digest_cells(digest, &cell, 1);
	for (size_t i = 0; i < STACKS; i++) {
		const uint64_t *stack = window->stacks[i].functions, zero = 0;
		size_t depth = window->stacks[i].depth;

		for (size_t f = 0; f < depth; f++) {
			bool recurs = false;

			for (size_t later = f + 1; later < depth; later++)
				recurs |= stack[later] == stack[f];
			if (!recurs && (digest->query->function ?: stack[f]) == stack[f])
				digest_function(digest, stack[f], &window->stacks[i].cpu_ns,
						f + 1 == depth ? &window->stacks[i].cpu_ns : &zero);
		}
	}
	digest->batch = NULL;
}

static void check_sums(struct fleet *fleet, const struct sums_query *query)
{
	struct digest stored = { query }, expected = { query };
	struct sums_visitor visitor = { digest_cells, digest_function, &stored };

	assert_int_equal(store_scan_sums(fleet->store, query, &visitor, NULL), 0);
	for (size_t i = 0; i < WINDOWS; i++) {
		const struct made_window *window = &fleet->windows[i];
		int64_t step = timestamp_floor(
			window->start, query->resolution == SUMS_BY_STEP ? STEP_S : GRAIN_S);

		if (fleet->is_sent[i] && is_chosen(window, query->service, query->release) &&
		    step >= query->from && step < query->to)
			digest_window(&expected, window);
	}
	assert_int_equal(stored.cells, expected.cells);
	assert_int_equal(stored.functions, expected.functions);
}

static uint64_t digest_tree(const struct calltree *tree)
{
	AUTO_FREE uint64_t *paths = xcalloc(tree->nodes.count, sizeof(*paths));
	uint64_t digest = 0;

	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct calltree_node *node = &tree->nodes.items[i];

		paths[i] = hash_bytes(&node->function, sizeof(uint64_t), paths[node->parent]);
		digest += (paths[i] | 1) * node->self_ns;
	}
	return digest;
}

/* step_s is that of the stacks in the range. */
static void check_stacks(struct fleet *fleet, const struct stacks_query *query, int64_t step_s)
{
	AUTO(calltree) struct calltree *stored = calltree_new();
	AUTO(calltree) struct calltree *expected = calltree_new();

	assert_int_equal(store_read_stacks(fleet->store, query, stored, NULL), 0);
	for (size_t i = 0; i < WINDOWS; i++) {
		int64_t step = timestamp_floor(fleet->windows[i].start, step_s);

		if (fleet->is_sent[i] && step + step_s > query->from && step < query->to &&
		    is_chosen(&fleet->windows[i], query->service, query->release))
			add_stacks(&fleet->windows[i], expected);
	}
	assert_int_equal(digest_tree(stored), digest_tree(expected));
}

static void check_some(struct fleet *fleet, int64_t stacks_step_s)
{
	struct rng *rng = &fleet->rng;
	struct sums_query query = { (enum sums_resolution)rng_below(rng, 3), NULL, NULL, INT64_MIN,
				    INT64_MAX };

	query.service = rng_below(rng, 2) ? services[rng_below(rng, 2)] : NULL;
	query.release = rng_below(rng, 3) ? NULL : releases[rng_below(rng, 2)];
	query.function = rng_below(rng, 2) ? pick_function(rng) : 0;
	if (rng_below(rng, 3)) {
		query.from = BEGIN - 5 + (int64_t)rng_below(rng, 100);
		query.to = query.from + 1 +
			   (int64_t)rng_below(rng, rng_below(rng, 2) ? 90 : SPAN_S);
	}
	check_sums(fleet, &query);
	check_stacks(fleet,
		     &(struct stacks_query){ query.service, query.release, query.from, query.to },
		     stacks_step_s);
}

static void sums_survive_any_order_of_arrival_resend_and_compaction(void **state)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct fleet *fleet = fleet_new(seed);
		struct rng *rng = &fleet->rng;

		for (int round = 0; round < ROUNDS; round++) {
			send_some(fleet);
			if (!rng_below(rng, 3))
				assert_int_equal(compact(fleet->store,
							 BEGIN + rng_below(rng, 2 * SPAN_S), 0),
						 0);
			check_some(fleet, STEP_S);
		}
		assert_int_equal(compact(fleet->store, BEGIN + DAY_S, BEGIN + DAY_S), 0);
		store_close(fleet->store);
		fleet->store = sample_store_open(fleet->folder, layout);
		for (int round = 0; round < ROUNDS / 4; round++) {
			check_some(fleet, GRAIN_S);
			send_some(fleet);
		}
		fleet_free(fleet);
	}
}

static void a_snapshot_sees_neither_later_windows_nor_their_compaction(void **state)
{
	struct fleet *fleet = fleet_new(7);
	struct fleet *writer = xmemdup(fleet, sizeof(*fleet));

	writer->store = sample_store_open(fleet->folder, layout);
	for (int round = 0; round < 3; round++) {
		send_some(writer);
		memcpy(fleet->is_sent, writer->is_sent, sizeof(fleet->is_sent));
		assert_int_equal(store_begin_snapshot(fleet->store, NULL), 0);
		send_some(writer);
		assert_int_equal(compact(writer->store, BEGIN + DAY_S, 0), 0);
		check_sums(fleet, &(struct sums_query){ SUMS_BY_STEP, .to = INT64_MAX });
		check_stacks(fleet, &(struct stacks_query){ .to = INT64_MAX }, STEP_S);
		store_end_snapshot(fleet->store);
	}
	store_close(writer->store);
	free(writer);
	fleet_free(fleet);
}

struct rival {
	const char *folder;
	_Atomic bool stop;
	_Atomic int failures;
};

static void *compact_until_stopped(void *argument)
{
	struct rival *rival = argument;
	AUTO(store) struct store *store = sample_store_open(rival->folder, layout);

	while (!rival->stop)
		rival->failures += compact(store, BEGIN + DAY_S, 0) != 0;
	return NULL;
}

static void two_compactions_beside_a_writer_change_no_sum(void **state)
{
	struct fleet *fleet = fleet_new(99);
	struct rival rival = { fleet->folder };
	pthread_t threads[] = { thread_start("compact", compact_until_stopped, &rival),
				thread_start("compact", compact_until_stopped, &rival) };

	for (int round = 0; round < ROUNDS; round++) {
		send_some(fleet);
		check_some(fleet, STEP_S);
	}
	rival.stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(rival.failures, 0);
	fleet_free(fleet);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_survive_any_order_of_arrival_resend_and_compaction),
		cmocka_unit_test(a_snapshot_sees_neither_later_windows_nor_their_compaction),
		cmocka_unit_test(two_compactions_beside_a_writer_change_no_sum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
