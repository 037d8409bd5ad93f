#include "cli/training_text.h"

#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "cli/cells.h"

#define LISTED_FEATURES 8

enum style { SCORE, PERCENT, COUNT };

/* The member and its interval: 0.84 (0.80-0.87). */
static void cell_estimate(struct table *table, const json_t *row, const char *key, enum style style)
{
	AUTO_FREE char *interval_key = xasprintf("%s_interval", key);
	const json_t *interval = json_object_get(row, interval_key);
	double scale = style == PERCENT ? 100 : 1, value = scale * json_get_measure(row, key);
	int decimals = style == SCORE ? 2 : 0;

	if (isnan(value) || !json_array_size(interval))
		table_add(table, "-");
	else
		table_add(table, "%.*f%s (%.*f-%.*f)", decimals, value, style == PERCENT ? "%" : "",
			  decimals, scale * json_number_value(json_array_get(interval, 0)),
			  decimals, scale * json_number_value(json_array_get(interval, 1)));
}

static void print_parts(json_t *report)
{
	AUTO(table)
	struct table *table = table_new((const char *[]){ "PART", ">ROWS", ">REGRESSIONS",
							  ">RELEASES", "FIRST", "LAST", NULL });
	AUTO_CLEAR(buf) struct buf left_out = {};
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(report, "parts"), name, value)
	{
		table_add(table, "%s", name);
		cell_number(table, value, "rows", 0);
		cell_number(table, value, "regressions", 0);
		cell_number(table, value, "releases", 0);
		cell_text(table, value, "first");
		cell_text(table, value, "last");
	}
	table_print(table);
	json_object_foreach(json_object_get(report, "left_out"), name, value)
	{
		if (json_integer_value(value))
			buf_printf(&left_out, "%s%lld %s", left_out.size ? ", " : "",
				   json_integer_value(value), name);
	}
	if (left_out.size)
		printf("Left out: %s\n", buf_text(&left_out));
}

static void add_scores(struct table *table, const json_t *model)
{
	cell_estimate(table, model, "roc_auc", SCORE);
	cell_estimate(table, model, "average_precision", SCORE);
	cell_estimate(table, model, "f1", SCORE);
	cell_number(table, model, "validation_roc_auc", 2);
	cell_text(table, model, "verdict");
}

static void add_confusion(struct table *table, const json_t *model)
{
	static const char *const keys[] = { "true_positives", "false_negatives", "false_positives",
					    "true_negatives" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		cell_estimate(table, json_object_get(model, "confusion"), keys[i], COUNT);
}

static void add_filter(struct table *table, const json_t *model)
{
	const json_t *filter = json_object_get(model, "filter");

	cell_estimate(table, filter, "skipped", PERCENT);
	cell_estimate(table, filter, "skipped_releases", PERCENT);
	cell_estimate(table, filter, "recall", PERCENT);
}

static void print_models(json_t *models, const char *const *headings,
			 void (*add_cells)(struct table *table, const json_t *model))
{
	AUTO(table) struct table *table = table_new(headings);
	const char *name;
	json_t *model;

	json_object_foreach(models, name, model)
	{
		table_add(table, "%s", name);
		add_cells(table, model);
	}
	table_print(table);
}

static void add_context(struct table *table, const json_t *row)
{
	cell_number(table, row, "context", 0);
	cell_number(table, row, "validation_roc_auc", 2);
	cell_estimate(table, row, "roc_auc", SCORE);
}

static void print_sweep(const json_t *report)
{
	const json_t *sweep = json_object_get(report, "context_sweep");

	if (!json_array_size(sweep))
		return;
	printf("\nROC AUC of bow by lines of context; validation chose %.0f:\n",
	       json_get_measure(report, "context"));
	print_rows(sweep, (const char *[]){ ">LINES", ">VALIDATION", "TEST", NULL }, add_context);
}

/* What a model relies on means something only if it works. */
static void print_features(const json_t *report)
{
	const char *name = json_get_text(report, "chosen");
	const json_t *features = json_object_get(
		json_object_get(json_object_get(report, "models"), name), "features");

	if (!json_has_text(report, "verdict", "better_than_size") || !json_array_size(features))
		return;
	printf("\nWhat %s relies on most:\n", name);
	for (size_t i = 0; i < MIN(json_array_size(features), LISTED_FEATURES); i++) {
		const json_t *feature = json_array_get(features, i);
		AUTO_FREE char *text = text_printable(json_get_text(feature, "name"), false);

		printf("%5.1f%%  %s\n", 100 * json_get_measure(feature, "importance"), text);
	}
}

void training_print(json_t *report)
{
	json_t *models = json_object_get(report, "models");
	const json_t *filter = json_object_get(json_object_get(models, "size"), "filter");

	print_parts(report);
	puts("\nOn the test part, with 95% intervals:");
	print_models(models,
		     (const char *[]){ "MODEL", "ROC AUC", "AVG PRECISION", "F1", ">VALIDATION AUC",
				       "VERDICT", NULL },
		     add_scores);
	putchar('\n');
	print_models(models,
		     (const char *[]){ "MODEL", "CAUGHT", "MISSED", "FALSE ALARMS", "PASSED",
				       NULL },
		     add_confusion);
	printf("\nAs a filter that aims to keep %.4g%% of regressions:\n",
	       100 * json_get_measure(filter, "target_recall"));
	print_models(models,
		     (const char *[]){ "MODEL", "CHANGES SKIPPED", "RELEASES SKIPPED",
				       "REGRESSIONS KEPT", NULL },
		     add_filter);
	if (json_get_measure(filter, "target_recall") > json_get_measure(filter, "highest_recall"))
		printf("The validation part has too few regressions to aim above %.1f%%.\n",
		       100 * json_get_measure(filter, "highest_recall"));
	print_sweep(report);
	print_features(report);
	printf("\n%s\n", json_get_text(report, "summary"));
}
