#include "tests/support/unit.h"

#include "agent/runtime/known_codes.h"
#include "base/clock.h"

#define KEY (UINT64_C(1) << 63 | 7)

struct rig {
	struct known_codes codes;
	struct memo memo;
	int64_t start_ns;
	__u64 table[PYTHON_KNOWN_CODES];
};

static struct runtime_function buy = { .name = "buy", .file = "/srv/shop.py" };
static struct runtime_function sell = { .name = "sell", .file = "/srv/shop.py" };

static int open_rig(void **state)
{
	struct rig *rig = *state = xcalloc(1, sizeof(*rig));

	rig->start_ns = clock_monotonic_ns();
	rig->codes = (struct known_codes){ rig->table, rig->start_ns };
	return 0;
}

static int close_rig(void **state)
{
	AUTO_FREE struct rig *rig = *state;

	memo_clear(&rig->memo);
	return 0;
}

/* Whether BPF would leave the names out after this sample. */
static bool see(struct rig *rig, struct runtime_function *function, int64_t second)
{
	known_codes_note(&rig->codes, &rig->memo, KEY, function, rig->start_ns + second * NS_PER_S);
	return rig->table[7] == KEY;
}

static void test_code_is_vouched_for_once_it_has_kept_its_name(void **state)
{
	struct rig *rig = *state;

	assert_false(see(rig, &buy, 0));
	assert_false(see(rig, &buy, 1));
	assert_true(see(rig, &buy, 2));
	assert_ptr_equal(known_codes_find(&rig->memo, KEY), &buy);
	assert_null(known_codes_find(&rig->memo, KEY + PYTHON_KNOWN_CODES));
}

static void test_code_without_a_source_file_never_is(void **state)
{
	struct runtime_function made = { .name = "__init__", .file = "<string>" };

	assert_false(see(*state, &made, 0));
	assert_false(see(*state, &made, 50));
}

static void test_nor_is_a_key_that_has_had_two_names(void **state)
{
	see(*state, &buy, 0);
	assert_true(see(*state, &buy, 2));
	assert_false(see(*state, &sell, 3));
	assert_false(see(*state, &sell, 50));
}

static void test_keys_are_checked_again_each_minute(void **state)
{
	struct rig *rig = *state;

	see(rig, &buy, 0);
	see(rig, &buy, 2);
	known_codes_tend(&rig->codes, rig->start_ns + 59 * NS_PER_S);
	assert_int_equal(rig->table[7], KEY);
	known_codes_tend(&rig->codes, rig->start_ns + 60 * NS_PER_S);
	assert_int_equal(rig->table[7], 0);
	assert_true(see(rig, &buy, 61));
}

static void test_a_pause_waits_for_the_samples_under_way(void **state)
{
	struct rig *rig = *state;

	see(rig, &buy, 0);
	see(rig, &buy, 2);
	assert_false(known_codes_pause(&rig->codes, rig->start_ns));
	assert_false(see(rig, &buy, 3));
	assert_true(known_codes_pause(&rig->codes, clock_monotonic_ns() + NS_PER_S));
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(test_code_is_vouched_for_once_it_has_kept_its_name),
		WITH_RIG(test_code_without_a_source_file_never_is),
		WITH_RIG(test_nor_is_a_key_that_has_had_two_names),
		WITH_RIG(test_keys_are_checked_again_each_minute),
		WITH_RIG(test_a_pause_waits_for_the_samples_under_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
