#include <iconv.h>
#include <string.h>

#include "base/json.h"
#include "base/rng.h"
#include "base/text.h"
#include "tests/support/unit.h"

#define assert_decodes(bytes, expected)                                        \
	do {                                                                   \
		AUTO_FREE char *text_ = text_decode(bytes, sizeof(bytes) - 1); \
		assert_string_equal(text_, expected);                          \
	} while (0)

static void files_decode_to_plain_utf8(void **state)
{
	assert_decodes("", "");
	assert_decodes("\xef\xbb\xbfx\r\ny\rz\n", "x\ny\nz\n");
	assert_decodes("caf\xe9 \x80", "café €");
	assert_decodes("x\0y\0\r\0\n\0", "xy\n");
	assert_decodes("\xfe\xff\0x\xd8\x3d\xde\x00", "x😀");
	assert_decodes("\xff\xfe\x3d\xd8x\0", "\xef\xbf\xbdx");
	assert_decodes("before\0later", "before\x1alater");
}

static size_t convert(const char *encoding, const uint32_t *codes, size_t count, char *out)
{
	iconv_t converter = iconv_open(encoding, "WCHAR_T");
	size_t left = count * sizeof(*codes), room = left;
	char *from = (char *)codes, *to = out;

	assert_int_equal(iconv(converter, &from, &left, &to, &room), 0);
	iconv_close(converter);
	*to = 0;
	return (size_t)(to - out);
}

static void utf16_decodes_as_the_c_library_says(void **state)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 200; round++) {
		uint32_t codes[32] = { 0xfeff };
		char wide[sizeof(codes) + 1], expected[sizeof(codes) + 1];

		for (size_t i = 1; i < ARRAY_SIZE(codes); i++)
			codes[i] = (uint32_t)(i % 2 ? ' ' + rng_below(&rng, 0xd000) :
						      0xe000 + rng_below(&rng, 0x100000));
		convert("UTF-8", codes + 1, ARRAY_SIZE(codes) - 1, expected);

		size_t size = convert(round % 2 ? "UTF-16LE" : "UTF-16BE", codes, ARRAY_SIZE(codes),
				      wide);
		AUTO_FREE char *text = text_decode(wide, size);
		assert_string_equal(text, expected);
	}
}

/* Mostly the bytes at which UTF-8's rules change. */
static void random_text(struct rng *rng, char *out, size_t size)
{
	static const char edges[] =
		"\x01\x1b\x7f\x80\x8f\x90\x9b\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef"
		"\xf0\xf4\xf5\xff\r\n\tx";
	size_t length = rng_below(rng, size);

	for (size_t i = 0; i < length; i++)
		out[i] = edges[rng_below(rng, sizeof(edges) - 1)];
	out[length] = 0;
}

static void utf8_is_what_jansson_takes_and_the_rest_is_repaired(void **state)
{
	struct rng rng = { 2 };
	char text[6];

	for (int round = 0; round < 100000; round++) {
		random_text(&rng, text, sizeof(text));

		AUTO(json) json_t *strict = json_string(text);
		AUTO(json) json_t *repaired = json_text(text);
		AUTO(json) json_t *checked = json_string(json_string_value(repaired));

		assert_int_equal(text_is_utf8(text, strlen(text)), strict != NULL);
		assert_non_null(checked);
		assert_true(!strict || json_equal(strict, repaired));
	}
}

static void printable_text_has_no_controls(void **state)
{
	AUTO_FREE char *flat = text_printable("é\t\033[2J\n", false);
	AUTO_FREE char *laid_out = text_printable("é\tb\r\n", true);
	struct rng rng = { 3 };
	char text[12];

	assert_string_equal(flat, "é ?[2J ");
	assert_string_equal(laid_out, "é\tb \n");
	for (int round = 0; round < 20000; round++) {
		random_text(&rng, text, sizeof(text));

		AUTO_FREE char *shown = text_printable(text, false);
		assert_true(text_is_utf8(shown, strlen(shown)));
		for (const unsigned char *c = (unsigned char *)shown; *c; c++)
			assert_false(*c < ' ' || *c == 0x7f || (*c == 0xc2 && c[1] < 0xa0));
	}
}

static void lines_and_words(void **state)
{
	char text[] = " a \n\nlast", *rest = text;

	assert_string_equal(text_trim(text_next_line(&rest)), "a");
	assert_string_equal(text_next_line(&rest), "");
	assert_string_equal(text_next_line(&rest), "last");
	assert_null(text_next_line(&rest));
	assert_true(text_ends_with("a.gz", ".gz"));
	assert_false(text_ends_with("gz", ".gz"));
	assert_int_equal(text_distance("kitten", "sitting"), 3);
	assert_int_equal(text_distance("", "top"), 3);
}

static void json_has_null_for_what_is_missing(void **state)
{
	AUTO(json)
	json_t *object = json_pack("{so so so so so si}", "text", json_text(NULL), "nan",
				   json_measure(NAN), "inf", json_measure(INFINITY), "id",
				   json_id(UINT64_MAX - 1), "time", json_time(60), "count", 3);
	AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);

	assert_string_equal(text,
			    "{\"text\":null,\"nan\":null,\"inf\":null,\"id\":\"fffffffffffffffe\","
			    "\"time\":\"1970-01-01T00:01:00Z\",\"count\":3}");
	assert_near(json_get_measure(object, "count"), 3, 0);
	assert_true(isnan(json_get_measure(object, "id")));
	assert_null(json_get_text(object, "count"));
	assert_null(json_get_text(NULL, "id"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_decode_to_plain_utf8),
		cmocka_unit_test(utf16_decodes_as_the_c_library_says),
		cmocka_unit_test(utf8_is_what_jansson_takes_and_the_rest_is_repaired),
		cmocka_unit_test(printable_text_has_no_controls),
		cmocka_unit_test(lines_and_words),
		cmocka_unit_test(json_has_null_for_what_is_missing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
