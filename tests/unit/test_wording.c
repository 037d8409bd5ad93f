/* Other people's text in notifications. */
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "detector/alert/wording.h"
#include "tests/support/unit.h"

static void assert_quoted(const char *text, size_t max_bytes, bool is_for_slack, const char *wanted)
{
	AUTO_CLEAR(wording) struct wording words = { .is_for_slack = is_for_slack };

	wording_quote(&words, text, max_bytes);
	assert_string_equal(buf_text(&words.text), wanted);
}

static void text_is_cut_between_characters_and_escapes(void **state)
{
	assert_quoted("abcdef", 6, false, "abcdef");
	assert_quoted("abcdefg", 6, false, "abc…");
	assert_quoted("ab😀cd", 7, false, "ab…");
	assert_quoted("a<b>&c", 12, true, "`a&lt;b…`");
	assert_quoted("a\nb\x1b\xe9", 20, false, "a b?é");
	assert_quoted("", 20, true, "`unknown`");
}

static void assert_is_one_span_of_code(const char *text, size_t size)
{
	assert_true(text[0] == '`' && strchr(text + 1, '`') == text + size - 1);
	assert_null(strpbrk(text, "<>"));
	for (const char *c = text; (c = strchr(c, '&')); c++)
		assert_true(text_starts_with(c, "&amp;") || text_starts_with(c, "&lt;") ||
			    text_starts_with(c, "&gt;"));
}

static void any_bytes_give_one_short_line_of_utf8_without_markup(void **state)
{
	static const char *const pieces[] = {
		"a", "<",    ">", "&",	      "`",    "\n",	  "\r",		 "é",
		"😀", "\xff", "*", "\xe2\x82", "\x1b", "\xc2\x9b", "\xed\xa0\x80"
	};
	struct rng rng = { 1 };

	for (int round = 0; round < 20000; round++) {
		AUTO_CLEAR(wording) struct wording words = { .is_for_slack = round % 2 };
		AUTO_CLEAR(buf) struct buf text = {};
		size_t max_bytes = 3 + rng_below(&rng, 40);

		for (uint64_t count = rng_below(&rng, 30); count--;)
			buf_add_text(&text, pieces[rng_below(&rng, ARRAY_SIZE(pieces))]);
		wording_quote(&words, buf_text(&text), max_bytes);

		const char *quoted = buf_text(&words.text);
		assert_true(words.text.size <= max_bytes + (words.is_for_slack ? 2 : 0));
		assert_true(text_is_utf8(quoted, words.text.size));
		assert_null(strpbrk(quoted, "\n\r\x1b"));
		if (words.is_for_slack)
			assert_is_one_span_of_code(quoted, words.text.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_cut_between_characters_and_escapes),
		cmocka_unit_test(any_bytes_give_one_short_line_of_utf8_without_markup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
