#include <string.h>

#include "collector/table_cache.h"
#include "profile/folded.h"
#include "profile/symbolize.h"
#include "profile/symbols/table_builder.h"
#include "schema/limits.h"
#include "schema/wire.h"
#include "tests/support/unit.h"

#define BUILD_ID "0123456789abcdef"

enum { IN_PARSE = 0x10, IN_TOKEN = 0x18, IN_PART = 0x20, SIZELESS = 0x30, IN_NOTHING = 0x48 };

static uint32_t cover(struct table_builder *builder, const char *raw, uint32_t parent,
		      uint64_t start, uint64_t size)
{
	AUTO_CLEAR(name) struct name name = {};

	name_parse(&name, raw, false);

	uint32_t function = table_builder_function(builder, &name, "a.c", 1, FILE_DEFINES);
	uint32_t scope = table_builder_scope(builder, function, parent, name.is_part);
	table_builder_cover(builder, LAYER_DWARF, scope, start, start + size);
	return scope;
}

static int find_table(struct table_source *source, const char *build_id, const char *path,
		      struct address_table **out, struct error *error)
{
	AUTO(table_builder) struct table_builder *builder = table_builder_new();

	cover(builder, "token", cover(builder, "parse", 0, IN_PARSE, 16), IN_TOKEN, 4);
	cover(builder, "parse.part.0", 0, IN_PART, 16);
	cover(builder, "copy", 0, SIZELESS, 1);
	*out = address_table_new();
	*LIST_ADD(&(*out)->segments) = (struct table_segment){ 0, 0x100, 0 };
	table_builder_finish(builder, *out);
	return 0;
}

/* One sample whose functions start at multiples of 16. */
static struct profile *symbolize_stack(const uint64_t *offsets, size_t depth)
{
	AUTO(profile) struct profile *in = profile_new();
	AUTO_FREE uint32_t *frames = xcalloc(depth, sizeof(*frames));
	uint32_t module = profile_add_module(in, "/srv/shop", BUILD_ID);
	struct profile *out = NULL;

	for (size_t i = 0; i < depth; i++)
		frames[i] = profile_add_frame(
			in, &(struct profile_frame){ offsets[i], offsets[i] & ~15, module });
	profile_add_sample(in, profile_add_group(in, &(struct profile_group){}), frames, depth, 3,
			   3000);
	assert_int_equal(symbolize(in, &(struct table_source){ find_table }, &out, NULL), 0);
	return out;
}

static void assert_folded(const struct profile *profile, const char *expected)
{
	AUTO_CLEAR(buf) struct buf text = {};

	folded_write(profile, &text);
	assert_string_equal(buf_text(&text), expected);
}

static void test_parts_vanish_and_recursion_stays(void **state)
{
	uint64_t stack[] = { IN_PARSE, IN_PART, IN_PARSE, IN_TOKEN, IN_PART };
	AUTO(profile) struct profile *profile = symbolize_stack(stack, ARRAY_SIZE(stack));

	assert_folded(profile, "parse;parse;parse;token;parse 3\n");
	assert_int_equal(profile_counter(profile, WIRE_COUNTER_UNNAMED), 0);
}

static void test_function_starts_stand_in_for_symbols(void **state)
{
	uint64_t stack[] = { SIZELESS + 9, IN_NOTHING };
	AUTO(profile) struct profile *profile = symbolize_stack(stack, ARRAY_SIZE(stack));
	const struct profile_frame *leaf = &profile->frames.items[profile->stack_frames.items[1]];

	assert_folded(profile, "copy;shop+0x00000040 3\n");
	assert_string_equal(profile_text(profile, leaf->variant), BUILD_ID);
	assert_int_equal(leaf->flags, FRAME_FLAG_UNNAMED);
	assert_int_equal(profile_counter(profile, WIRE_COUNTER_UNNAMED), 3);
}

static void test_a_stack_that_inlining_makes_too_deep_is_truncated(void **state)
{
	static uint64_t stack[LIMIT_STACK_FRAMES];

	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = IN_TOKEN;

	AUTO(profile) struct profile *profile = symbolize_stack(stack, ARRAY_SIZE(stack));
	const struct profile_frame *root = &profile->frames.items[profile->stack_frames.items[0]];

	assert_int_equal(profile->samples.items[0].depth, LIMIT_STACK_FRAMES);
	assert_string_equal(profile_text(profile, root->name), FRAME_TRUNCATED);
	assert_int_equal(profile_counter(profile, WIRE_COUNTER_TRUNCATED), 3);
}

static void test_names_that_arrive_as_text_are_normalised(void **state)
{
	char text[] = "main;parse;parse.cold 1\nmain;parse.isra.0 2\nruntime.main;main.cold 4\n";
	AUTO(profile) struct profile *in = NULL, *out = NULL;

	assert_int_equal(folded_read(text, 1000, 1000, &in, NULL), 0);
	assert_int_equal(symbolize(in, NULL, &out, NULL), 0);
	assert_folded(out, "main;parse 3\nruntime.main;main.cold 4\n");
}

static bool is_cached(struct table_cache *cache, const char *build_id, uint32_t quality)
{
	bool has_aged;
	AUTO(address_table)
	struct address_table *table = table_cache_get(cache, build_id, quality, INT64_MAX,
						      &has_aged);

	return table;
}

static void test_the_cache_drops_what_was_used_longest_ago(void **state)
{
	AUTO(address_table) struct address_table *table = address_table_new();

	buf_reserve(&table->strings, 100000);

	struct table_cache *cache = table_cache_new(address_table_memory(table) * 5 / 2);
	table_cache_put(cache, "a", 1, table);
	table_cache_put(cache, "b", 1, table);
	assert_true(is_cached(cache, "a", 1));
	table_cache_put(cache, "c", 1, table);
	assert_false(is_cached(cache, "b", 1));
	assert_true(is_cached(cache, "a", 1));
	assert_false(is_cached(cache, "a", 2));
	table_cache_free(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_parts_vanish_and_recursion_stays),
		cmocka_unit_test(test_function_starts_stand_in_for_symbols),
		cmocka_unit_test(test_a_stack_that_inlining_makes_too_deep_is_truncated),
		cmocka_unit_test(test_names_that_arrive_as_text_are_normalised),
		cmocka_unit_test(test_the_cache_drops_what_was_used_longest_ago),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
