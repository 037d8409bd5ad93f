#include <string.h>

#include "base/file.h"
#include "base/rng.h"
#include "base/settings.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/unit.h"

struct values {
	const char *name;
	uint64_t size;
	double share;
	int64_t step_s;
	bool fast;
	struct string_list tags;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting table[] = {
	{ "name", parse_text, FIELD(name), NULL, "whose", .letter = 'n', .required = true },
	{ "size", parse_bytes, FIELD(size), "64M", "" },
	{ "share", parse_fraction, FIELD(share), NULL, "" },
	{ "step", parse_seconds, FIELD(step_s), "1m", "" },
	{ "fast", parse_flag, FIELD(fast), "yes", "" },
	{ "tag", parse_list, FIELD(tags), NULL, "" },
	{},
};

static const struct section_kind shelf = { "shelf", table, sizeof(struct values) };
static const struct setting top_table[] = { { "top", parse_flag, 0, NULL, "" }, {} };
static const struct settings_home home = { "unit", "none",
					   (const struct section_kind *[]){ &shelf, NULL } };

struct parsed {
	struct values values;
	struct command_line line;
	struct error error;
	char *words;
};

static void parsed_clear(struct parsed *parsed)
{
	command_line_clear(&parsed->line);
	free(parsed->words);
}

static int parse(struct parsed *parsed, const char *words, const char *config)
{
	char *argv[16] = { "program" }, *rest = parsed->words = xstrdup(words);
	int argc = 1;

	while (rest)
		argv[argc++] = strsep(&rest, " ");
	if (config)
		assert_int_equal(file_replace("conf", config, strlen(config), 0600, NULL), 0);
	return settings_parse(&(struct usage){},
			      (struct setting_group[]){ { table, &parsed->values }, {} }, argc,
			      argv, &parsed->line, &parsed->error);
}

static void flags_come_in_every_usual_form(void **state)
{
	AUTO_CLEAR(parsed) struct parsed parsed = {};

	assert_int_equal(parse(&parsed, "- -nshop --share=0.5% --no-fast --tag a --tag b -- --size",
			       NULL),
			 0);
	assert_string_equal(parsed.values.name, "shop");
	assert_near(parsed.values.share, 0.005, 1e-15);
	assert_false(parsed.values.fast);
	assert_int_equal(parsed.values.size, 64 << 20);
	assert_int_equal(parsed.values.tags.count, 2);
	assert_int_equal(parsed.line.arguments.count, 2);
	assert_string_equal(parsed.line.arguments.items[1], "--size");
	assert_int_equal(parsed.line.given.count, 5);
	assert_ptr_equal(parsed.line.given.items[1].setting, &table[2]);
	assert_string_equal(parsed.line.given.items[1].text, "0.5%");
}

static void flags_outrank_the_file_and_the_file_the_defaults(void **state)
{
	AUTO_CLEAR(parsed) struct parsed parsed = {};
	const char *config =
		"\xef\xbb\xbf# note\r\n[part]\r\nname = \"a b\"\r\n  size\u00a0= 1K # why\r\n"
		"step = 5\r\ntag = file\r\n";

	assert_int_equal(parse(&parsed, "--step 2m --config conf --tag flag", config), 0);
	assert_string_equal(parsed.values.name, "a b");
	assert_int_equal(parsed.values.size, 1024);
	assert_int_equal(parsed.values.step_s, 120);
	assert_int_equal(parsed.values.tags.count, 1);
	assert_string_equal(parsed.values.tags.items[0], "flag");
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][3] = {
		{ "--fast", NULL, "--name VALUE is required" },
		{ "--nmae a", NULL, "did you mean --name?" },
		{ "-x", NULL, "unknown option -x" },
		{ "--no-name", NULL, "unknown setting --no-name" },
		{ "--name --fast", NULL, "--name needs a value" },
		{ "--name=", NULL, "--name: the value is empty" },
		{ "--share 5", NULL, "--share: '5' is not a fraction" },
		{ "--step 1.5s", NULL, "whole number of seconds" },
		{ "--fast=maybe", NULL, "neither yes nor no" },
		{ "--config gone", NULL, "cannot read gone" },
		{ "--config conf", "name = a\nsise = 1\n",
		  "line 2: unknown setting sise; did you mean size?" },
		{ "--config conf", "\nname\n", "line 2: expected NAME = VALUE" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_CLEAR(parsed) struct parsed parsed = {};

		assert_true(parse(&parsed, cases[i][0], cases[i][1]) < 0);
		if (!strstr(parsed.error.text, cases[i][2]))
			fail_msg("%s: %s", cases[i][0], parsed.error.text);
	}
}

static int parse_sections(struct parsed *parsed, const char *config)
{
	assert_int_equal(file_replace("conf", config, strlen(config), 0600, NULL), 0);
	return settings_parse(&(struct usage){ .home = &home },
			      (struct setting_group[]){ { top_table, &parsed->values.fast }, {} },
			      3, (char *[]){ "program", "--config", "conf" }, &parsed->line,
			      &parsed->error);
}

static void a_section_has_its_own_values_and_can_be_continued(void **state)
{
	AUTO_CLEAR(parsed) struct parsed parsed = {};
	const char *config = "[shelf a]\nname = x\ntag = 1\n[ shelf \"b c\" ] # note\nname = y\n"
			     "[general]\ntop = yes\n[shelf a]\ntag = 2\nsize = 1K\n";

	assert_int_equal(parse_sections(&parsed, config), 0);
	assert_true(parsed.values.fast);
	assert_int_equal(parsed.line.sections.count, 2);

	const struct settings_section *sections = parsed.line.sections.items;
	const struct values *a = sections[0].values, *b = sections[1].values;
	assert_string_equal(sections[1].name, "b c");
	assert_string_equal(sections[1].origin, "conf, line 4");
	assert_string_equal(a->name, "x");
	assert_int_equal(a->tags.count, 2);
	assert_int_equal(a->size, 1024);
	assert_int_equal(b->size, 64 << 20);
}

static void mistakes_in_sections_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "\n[shelf a]\nsize = 1\n", "line 2: this section needs name" },
		{ "[shelf a]\nnme = 1\n", "line 2: unknown setting nme; did you mean name?" },
		{ "[shelf a]\ntop = 1\n", "line 2: top does not belong in a [shelf] section" },
		{ "[shelf a]\nname = x\ntag = 1\nsize = x\n", "line 4: size: 'x' is not a size" },
		{ "[shelve a]\n", "line 1: did you mean [shelf a]?" },
		{ "[shelf]\n", "line 1: did you mean [shelf NAME]?" },
		{ "[cupboard a]\n", "line 1: unknown section cupboard" },
		{ "[shelf a\n", "line 1: expected ]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_CLEAR(parsed) struct parsed parsed = {};

		assert_int_equal(parse_sections(&parsed, cases[i][0]), -EBADMSG);
		if (!strstr(parsed.error.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], parsed.error.text);
	}
}

static void any_quoted_value_is_read_as_it_stands(void **state)
{
	static const char letters[] = "a #;=:[]'\t\\";
	struct rng rng = { 1 };

	for (int round = 0; round < 300; round++) {
		AUTO_CLEAR(parsed) struct parsed parsed = {};
		char value[10] = {};

		for (uint64_t i = 0, length = 1 + rng_below(&rng, 8); i < length; i++)
			value[i] = letters[rng_below(&rng, sizeof(letters) - 1)];

		AUTO_FREE char *config = xasprintf("name = \"%s\"%s", value,
						   round % 2 ? " # a \"note\"" : "");
		assert_int_equal(parse(&parsed, "--config conf", config), 0);
		assert_string_equal(parsed.values.name, value);
	}
}

static void numbers_are_whole_words_and_never_negative(void **state)
{
	static const char *const bad[] = { "", "-1", " 1", "1 ", "1x", "nan", "inf", "1e999", "." };
	setting_parser *const parsers[] = { parse_count,    parse_bytes,    parse_number,
					    parse_fraction, parse_duration, parse_seconds };
	uint64_t value;

	for (size_t p = 0; p < ARRAY_SIZE(parsers); p++)
		for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
			assert_int_equal(parsers[p](bad[i], &value, NULL), -EINVAL);
	assert_int_equal(parse_count("99999999999999999999", &value, NULL), -EINVAL);
	assert_int_equal(parse_bytes("9999999T", &value, NULL), -EINVAL);
	assert_int_equal(parse_bytes("1.5GiB", &value, NULL), 0);
	assert_int_equal(value, 3U << 29);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flags_come_in_every_usual_form),
		cmocka_unit_test(flags_outrank_the_file_and_the_file_the_defaults),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(a_section_has_its_own_values_and_can_be_continued),
		cmocka_unit_test(mistakes_in_sections_are_named),
		cmocka_unit_test(any_quoted_value_is_read_as_it_stands),
		cmocka_unit_test(numbers_are_whole_words_and_never_negative),
	};

	return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
