#include <string.h>

#include "base/compress.h"
#include "profile/symbols/table_builder.h"
#include "tests/support/mutate.h"
#include "tests/support/unit.h"

#define SPAN 200

static uint32_t add_scope(struct table_builder *builder, const char *raw, const char *file,
			  uint32_t parent)
{
	AUTO_CLEAR(name) struct name name = {};

	name_parse(&name, raw, false);
	return table_builder_scope(builder,
				   table_builder_function(builder, &name, file, 7, FILE_DEFINES),
				   parent, name.is_part);
}

static struct address_table *finish(struct table_builder *builder, enum table_level level)
{
	struct address_table *table = address_table_new();

	table->level = level;
	table_builder_finish(builder, table);
	return table;
}

static const struct table_function *function_at(const struct address_table *table, uint64_t address)
{
	static const struct table_function none;
	uint32_t scope = address_table_find_linked(table, address);

	return scope ? &table->functions.items[address_table_scope(table, scope)->function] : &none;
}

static const char *name_at(const struct address_table *table, uint64_t address)
{
	return address_table_text(table, function_at(table, address)->name);
}

static const char *variant_at(const struct address_table *table, uint64_t address)
{
	return address_table_text(table, function_at(table, address)->variant);
}

/* Scope n is inlined into scope n - 1, so the highest number that covers an address wins it. */
static struct address_table *random_table(struct rng *rng, unsigned winners[SPAN])
{
	AUTO(table_builder) struct table_builder *builder = table_builder_new();
	uint32_t scope = 0;

	for (unsigned number = 1; number <= 12; number++) {
		AUTO_FREE char *name = xasprintf("f%u", number);

		scope = add_scope(builder, name, "a.c", scope);
		for (uint64_t pieces = rng_below(rng, 4); pieces; pieces--) {
			uint64_t start = rng_below(rng, SPAN - 40),
				 end = start + rng_below(rng, 40);

			table_builder_cover(builder, LAYER_DWARF, scope, start, end);
			while (start < end)
				winners[start++] = number;
		}
	}
	return finish(builder, TABLE_SOURCE);
}

static void test_the_deepest_scope_wins_also_after_storing(void **state)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 300; round++) {
		unsigned winners[SPAN] = {};
		AUTO(address_table) struct address_table *table = random_table(&rng, winners);
		AUTO(address_table) struct address_table *copy = NULL;
		AUTO_CLEAR(buf) struct buf encoded = {};

		address_table_encode(table, &encoded);
		assert_int_equal(address_table_decode(encoded.data, encoded.size, &copy, NULL), 0);
		for (unsigned at = 0; at < SPAN; at++) {
			AUTO_FREE char *name = xasprintf("f%u", winners[at]);

			assert_string_equal(name_at(copy, at), winners[at] ? name : "");
		}
	}
}

static int decode_plain(uint32_t version, const void *plain, size_t size,
			struct address_table **out)
{
	AUTO_CLEAR(buf) struct buf encoded = {};

	buf_add_text(&encoded, "SSAT");
	buf_add_u32(&encoded, version);
	compress_zstd(plain, size, 1, &encoded);
	return address_table_decode(encoded.data, encoded.size, out, NULL);
}

/* Offsets from 16 are addresses from 80; g is inlined into f at 84 and 85, and f ends at 90. */
static const char version_1[] = "\4\1"			      /* level, has_binary */
				"\5\0f\0g\0"		      /* strings */
				"\1\x10\x20\x50"	      /* segments */
				"\2\2\0\0\3\4\0\0\x09"	      /* functions */
				"\2\0\0\2\2"		      /* scopes */
				"\4\xa0\1\x08\4\x08\2\2\1\1"; /* ranges */

static void test_version_1_stays_readable(void **state)
{
	AUTO(address_table) struct address_table *table = NULL;

	assert_int_equal(decode_plain(2, version_1, sizeof(version_1) - 1, &table),
			 -EPROTONOSUPPORT);
	assert_int_equal(decode_plain(1, version_1, sizeof(version_1) - 1, &table), 0);
	assert_int_equal(table->level, TABLE_SOURCE);
	assert_string_equal(name_at(table, 83), "f");
	assert_string_equal(name_at(table, 84), "g");
	assert_string_equal(name_at(table, 90), "");
	assert_int_equal(function_at(table, 84)->line, 9);
	assert_int_equal(address_table_find(table, 20), 2);
	assert_int_equal(address_table_find_outermost(table, 20), 1);
	assert_int_equal(address_table_find(table, 84), 0);
}

static void test_a_damaged_table_is_refused_or_safe_to_use(void **state)
{
	struct rng rng = { 2 };
	unsigned accepted = 0;

	for (int round = 0; round < 3000; round++) {
		AUTO(address_table) struct address_table *table = NULL;
		size_t size;
		AUTO_FREE uint8_t *plain = mutate_copy(version_1, sizeof(version_1) - 1, &rng,
						       &size);
		int err = decode_plain(1, plain, size, &table);

		assert_true(!err || err == -EBADMSG);
		for (uint64_t at = 0; !err && at < SPAN; at++)
			assert_int_equal(!address_table_find_linked(table, at),
					 !*name_at(table, at));
		accepted += !err;
	}
	assert_in_range(accepted, 1, 1500);
}

static void test_variants_do_not_depend_on_the_build_folder(void **state)
{
	static const char *const files[] = { "net/util.c", "disk/util.c", "main.c" };
	static const char *const folders[] = { "/build/1", "/home/ci/work/2" };

	for (size_t folder = 0; folder < ARRAY_SIZE(folders); folder++) {
		AUTO(table_builder) struct table_builder *builder = table_builder_new();

		for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
			AUTO_FREE char *path = xasprintf("%s/%s", folders[folder], files[i]);

			table_builder_cover(builder, LAYER_DWARF,
					    add_scope(builder, "step", path, 0), i, i + 1);
		}
		AUTO(address_table) struct address_table *table = finish(builder, TABLE_SOURCE);
		for (size_t i = 0; i < ARRAY_SIZE(files); i++)
			assert_string_equal(variant_at(table, i), files[i]);
	}
}

static struct address_table *one_function(const char *name, uint64_t end, bool is_binary)
{
	AUTO(table_builder) struct table_builder *builder = table_builder_new();

	table_builder_cover(builder, LAYER_SYMBOLS, add_scope(builder, name, NULL, 0), 10, end);

	struct address_table *table = finish(builder, is_binary ? TABLE_EXPORTS : TABLE_SOURCE);
	table->has_binary = is_binary;
	*LIST_ADD(&table->segments) = (struct table_segment){ is_binary ? 100 : 200, 50, 0 };
	return table;
}

static void test_a_merge_takes_the_better_names_and_the_real_layout(void **state)
{
	AUTO(address_table) struct address_table *binary = one_function("alias", 30, true);
	AUTO(address_table) struct address_table *debug = one_function("real", 20, false);

	for (int swap = 0; swap < 2; swap++) {
		AUTO(address_table)
		struct address_table *table = address_table_merge(swap ? debug : binary,
								  swap ? binary : debug);

		assert_string_equal(name_at(table, 19), "real");
		assert_string_equal(name_at(table, 20), "alias");
		assert_int_equal(table->segments.items[0].offset, 100);
		assert_true(table->has_binary && table->level == TABLE_SOURCE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_deepest_scope_wins_also_after_storing),
		cmocka_unit_test(test_version_1_stays_readable),
		cmocka_unit_test(test_a_damaged_table_is_refused_or_safe_to_use),
		cmocka_unit_test(test_variants_do_not_depend_on_the_build_folder),
		cmocka_unit_test(test_a_merge_takes_the_better_names_and_the_real_layout),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
