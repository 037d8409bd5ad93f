#include "agent/doctor/checkup.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

#define JSON_VERSION 1
#define VERDICT_COLUMNS 8
#define NAME_COLUMNS 20

static const char *const verdict_names[VERDICT_COUNT] = { "ok", "skipped", "warning", "failed" };

void checkup_clear(struct checkup *checkup)
{
	LIST_EACH(check, checkup) {
		free(check->detail);
		free(check->fix);
	}
	free(checkup->items);
	*checkup = (struct checkup){};
}

void checkup_add(struct checkup *checkup, const char *name, enum verdict verdict, const char *fix,
		 const char *format, ...)
{
	char detail[2 * sizeof(struct error)];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	/* A detail may quote whatever answered in the collector's place. */
	*LIST_ADD(checkup) = (struct check){ name, verdict, text_printable(detail, false),
					     fix ? xstrdup(fix) : NULL };
}

size_t checkup_count(const struct checkup *checkup, enum verdict verdict)
{
	size_t count = 0;

	LIST_EACH(check, checkup)
		count += check->verdict == verdict;
	return count;
}

void checkup_print(const struct checkup *checkup)
{
	size_t failed = checkup_count(checkup, VERDICT_FAILED);
	size_t warnings = checkup_count(checkup, VERDICT_WARNING);

	LIST_EACH(check, checkup) {
		printf("%-*s %-*s %s\n", VERDICT_COLUMNS,
		       check->verdict == VERDICT_FAILED ? "FAILED" : verdict_names[check->verdict],
		       NAME_COLUMNS, check->name, check->detail);
		if (check->fix)
			printf("%*s %s\n", VERDICT_COLUMNS + 1 + NAME_COLUMNS, "fix:", check->fix);
	}
	printf("\n%zu of %zu checks failed, with %zu warning%s.\n", failed, checkup->count,
	       warnings, warnings == 1 ? "" : "s");
}

void checkup_print_json(const struct checkup *checkup)
{
	json_t *checks = json_array();

	LIST_EACH(check, checkup)
		json_array_append_new(checks, json_pack("{ss ss so so}", "name", check->name,
							"status", verdict_names[check->verdict],
							"detail", json_text(check->detail), "fix",
							json_text(check->fix)));

	AUTO(json)
	json_t *all = json_pack("{si sb so}", "version", JSON_VERSION, "ok",
				!checkup_count(checkup, VERDICT_FAILED), "checks", checks);
	json_dumpf(all, stdout, JSON_INDENT(2));
	putchar('\n');
}
