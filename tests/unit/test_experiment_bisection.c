/* Searches in simulation, on random histories and with runs that lie. */
#include "base/rng.h"
#include "detector/experiment/bisection.h"
#include "tests/support/unit.h"

#define MOST_PAIRS 400

struct world {
	struct rng rng;
	size_t culprit;
	double lies; /* the part of runs that fall on the wrong side */
	size_t builds, pairs;
};

/* A main line, with branches that fork from anywhere before and are merged at once. */
static void grow_history(struct bisection *search, size_t count, struct rng *rng, bool has_merges)
{
	bisection_init(search, count);
	for (size_t tip = 0, next = 1; next < count; tip = next++) {
		size_t length = has_merges ? rng_below(rng, 5) : 0;

		length = MIN(length, count - 1 - next);
		for (size_t i = 0; i < length; i++, next++)
			bisection_add_parent(search, next, i ? next - 1 : rng_below(rng, tip + 1));
		bisection_add_parent(search, next, tip);
		bisection_add_parent(search, next, next - 1);
	}
}

static struct culprit_list run_search(struct bisection *search, struct world *world)
{
	for (size_t next; (next = bisection_choose(search)) != NO_COMMIT;) {
		struct bisection_commit *known = &search->commits[next];

		assert_false(known->is_skipped);
		world->builds += !known->slow && !known->fast;
		for (size_t n = 0; !known->is_spent && !bisection_may_move_on(known, n); n++) {
			bool is_slow = bisection_has(search, next, world->culprit) !=
				       (rng_uniform(&world->rng) < world->lies);

			++*(is_slow ? &known->slow : &known->fast);
			known->is_spent = known->slow + known->fast >= MOST_PAIRS;
			world->pairs++;
		}
	}
	return bisection_culprits(search);
}

static bool finds_it(struct bisection *search, struct world *world)
{
	struct culprit_list found = run_search(search, world);
	bool is_right = found.count == 1 && found.items->commit == world->culprit;

	free(found.items);
	return is_right;
}

static void test_without_noise_it_builds_about_as_few_as_halving(void **state)
{
	for (size_t culprit = 0; culprit < 64; culprit++) {
		AUTO_CLEAR(bisection) struct bisection search = {};
		struct world world = { .culprit = culprit };

		grow_history(&search, 64, &world.rng, false);
		assert_true(finds_it(&search, &world));
		assert_in_range(world.builds, 1, 8);
	}
}

static void test_it_is_right_on_merges_when_a_quarter_of_the_runs_lie(void **state)
{
	int right = 0;

	for (uint64_t seed = 0; seed < 300; seed++) {
		AUTO_CLEAR(bisection) struct bisection search = {};
		struct world world = { { seed }, seed % 64, 0.25 };

		grow_history(&search, 64, &world.rng, seed % 3);
		right += finds_it(&search, &world);
	}
	assert_in_range(right, 294, 300);
}

static void test_it_recovers_from_a_wrong_step(void **state)
{
	AUTO_CLEAR(bisection) struct bisection search = {};
	struct world world = { .culprit = 10 };

	grow_history(&search, 64, &world.rng, false);
	search.commits[31].fast = 6;
	assert_true(finds_it(&search, &world));
}

static void test_a_right_suspect_saves_builds_and_a_wrong_one_does_not_mislead(void **state)
{
	for (size_t culprit = 0; culprit < 64; culprit++) {
		AUTO_CLEAR(bisection) struct bisection search = {};
		struct world world = { .culprit = culprit };

		grow_history(&search, 64, &world.rng, false);
		search.commits[40].suspicion = 0.99;
		assert_true(finds_it(&search, &world));
		assert_in_range(world.builds, 2, culprit == 40 ? 2 : 10);
	}
}

static void test_suspicion_does_not_choose_among_commits_that_cannot_be_measured(void **state)
{
	AUTO_CLEAR(bisection) struct bisection search = {};
	struct world world = { .culprit = 20 };

	grow_history(&search, 64, &world.rng, false);
	search.commits[19].is_skipped = search.commits[20].is_skipped = true;
	search.commits[21].suspicion = 0.99;

	struct culprit_list found = run_search(&search, &world);
	assert_int_equal(found.count, 3);
	for (size_t i = 0; i < found.count; i++)
		assert_int_equal(found.items[i].commit, 19 + i);
	free(found.items);
}

static void test_it_ends_when_runs_tell_nothing(void **state)
{
	AUTO_CLEAR(bisection) struct bisection search = {};
	struct world world = { .lies = 0.5 };

	grow_history(&search, 16, &world.rng, true);
	free(run_search(&search, &world).items);
	assert_in_range(world.pairs, 1, 15 * MOST_PAIRS);
}

static void test_one_commit_and_thousands(void **state)
{
	static const size_t counts[] = { 1, 2, 65, 3000 };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		AUTO_CLEAR(bisection) struct bisection search = {};
		struct world world = { .culprit = counts[i] / 3 };

		grow_history(&search, counts[i], &world.rng, false);
		assert_true(finds_it(&search, &world));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_without_noise_it_builds_about_as_few_as_halving),
		cmocka_unit_test(test_it_is_right_on_merges_when_a_quarter_of_the_runs_lie),
		cmocka_unit_test(test_it_recovers_from_a_wrong_step),
		cmocka_unit_test(
			test_a_right_suspect_saves_builds_and_a_wrong_one_does_not_mislead),
		cmocka_unit_test(
			test_suspicion_does_not_choose_among_commits_that_cannot_be_measured),
		cmocka_unit_test(test_it_ends_when_runs_tell_nothing),
		cmocka_unit_test(test_one_commit_and_thousands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
