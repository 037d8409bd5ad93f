#include "base/http_client.h"
#include "base/settings.h"
#include "tests/fuzz/fuzz.h"

struct values {
	bool flag;
	const char *text, *url;
	struct string_list list;
	uint64_t count, bytes;
	double number, fraction, duration;
	int64_t seconds, timestamp;
};

#define SETTING(name)                                                        \
	{                                                                    \
#name, parse_##name, offsetof(struct values, name), NULL, "" \
	}

static const struct setting settings[] = { SETTING(flag),    SETTING(text),	 SETTING(url),
					   SETTING(list),    SETTING(count),	 SETTING(bytes),
					   SETTING(number),  SETTING(fraction),	 SETTING(duration),
					   SETTING(seconds), SETTING(timestamp), {} };

static const struct section_kind part = { "piece", settings, sizeof(struct values) };
static const struct settings_home home = { "fuzz", "text",
					   (const struct section_kind *[]){ &part, NULL } };

void fuzz_seed(void)
{
	fuzz_add_text("list = a\nlist =\n[piece 'a b'] ; note\nlist = \"c # d\"\n[piece e]\n");
	fuzz_add_text(
		"# a comment\r\nflag = yes\r\ntext = \"a b\"\nlist = a\nlist = b\ncount = 7\n");
	fuzz_add_text("\xef\xbb\xbf"
		      "bytes = 1.5G\nnumber = 1e3\nfraction = 0.5%\nduration = 250ms\n");
	fuzz_add_text(
		"seconds = 1h30m\ntimestamp = 2026-01-02\nurl = http://127.0.0.1:1/\n[part]\n");
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_CLEAR(command_line) struct command_line line = {};
	char *argv[] = { "fuzz", "--config", (char *)fuzz_file(data, size), NULL };
	struct values values = {};
	const struct setting_group groups[] = { { settings, &values }, {} };
	struct error error = {};

	if (settings_parse(&(struct usage){ "", "", "", .home = &home }, groups, 3, argv, &line,
			   &error) < 0)
		assert(*error.text);
	else
		assert(values.fraction >= 0 && values.fraction <= 1 && values.number >= 0 &&
		       values.seconds >= 0);
}
