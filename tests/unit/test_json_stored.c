#include <string.h>

#include "base/json_stored.h"
#include "base/text.h"
#include "tests/support/random_rows.h"
#include "tests/support/unit.h"

static json_t *random_json(struct rng *rng, int depth, struct arena *arena)
{
	uint64_t kind = depth ? rng_below(rng, depth < 4 ? 7 : 5) : 6;

	if (kind < 2)
		return kind ? json_null() : json_boolean(rng_below(rng, 2));
	if (kind == 2)
		return json_integer((json_int_t)rng_next(rng) >> rng_below(rng, 64));
	if (kind == 3)
		return json_real(random_number(rng));
	if (kind == 4)
		return json_text(random_text(rng, 4, arena));

	json_t *parent = kind == 5 ? json_array() : json_object();
	for (uint64_t left = rng_below(rng, 5); left; left--) {
		json_t *child = random_json(rng, depth + 1, arena);
		AUTO(json) json_t *key = json_text(random_text(rng, 1, arena));

		if (kind == 5)
			json_array_append_new(parent, child);
		else
			json_object_set_new(parent, json_string_value(key), child);
	}
	return parent;
}

static void expect_as_jansson(const char *text)
{
	/* An exact copy, so that reading past its end is caught. */
	AUTO_FREE char *copy = xstrdup(text);
	AUTO(json) json_t *ours = json_load_stored(copy);
	AUTO(json) json_t *theirs = json_loads(text, 0, NULL);

	if (text_is_utf8(text, strlen(text)) && (ours || theirs) && !json_equal(ours, theirs))
		fail_msg("read differently: %s", text);
}

static void test_whole_and_damaged_documents_read_as_with_jansson(void **state)
{
	static const char damage[] = "\"\\{}[],:-+.eE0 u\n";
	struct rng rng = { 1 };

	for (int round = 0; round < 5000; round++) {
		AUTO_CLEAR(arena) struct arena arena = {};
		AUTO(json) json_t *json = random_json(&rng, 0, &arena);
		AUTO_FREE char *text = json_dumps(json, round % 10 ? JSON_COMPACT : JSON_INDENT(1));
		size_t length = strlen(text);

		expect_as_jansson(text);
		for (int i = 0; i < 3; i++) {
			/* The NUL among them cuts the text short. */
			text[rng_below(&rng, length)] = damage[rng_below(&rng, sizeof(damage))];
			expect_as_jansson(text);
		}
	}
}

static void test_edges_read_as_with_jansson(void **state)
{
	static const char *const texts[] = {
		"",
		"{",
		"{\"",
		"{\"\\",
		"[1]",
		"{}x",
		"{\"a\":1,}",
		"{\"a\":[,1]}",
		"{\"a\":01}",
		"{\"a\":-0}",
		"{\"a\":1e999}",
		"{\"a\":9223372036854775808}",
		"{\"a\":1,\"a\":2}",
		"{\"a\":[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		expect_as_jansson(texts[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_whole_and_damaged_documents_read_as_with_jansson),
		cmocka_unit_test(test_edges_read_as_with_jansson),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
