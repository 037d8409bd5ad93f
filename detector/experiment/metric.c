#include "detector/experiment/metric.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS "0123456789_-"
#define NUMBER_PATTERN "[-+]?([0-9]+(,[0-9]{3})*(\\.[0-9]+)?|\\.[0-9]+)([eE][-+]?[0-9]+)?"
/* NAME: 12, NAME=12, NAME 12 and "NAME": 12. The number is the second group. */
#define PATTERN_FOR_NAME "(^|[^[:alnum:]_-])%s\"?[[:blank:]:=]+(" NUMBER_PATTERN ")"

#define FIELD(name) offsetof(struct metric_options, name)
const struct setting metric_settings[] = {
	{ "tolerance", parse_fraction, FIELD(tolerance), "3%", "how much worse a metric may get" },
	{ "metric", parse_list, FIELD(judged), NULL,
	  "judge only this: cpu, wall, memory, startup, function or a printed name; repeatable",
	  "NAME" },
	{ "marker", parse_text, FIELD(marker), NULL,
	  "measure `startup`, the time until this is printed, and end the run there", "TEXT" },
	{ "printed", parse_list, FIELD(printed), NULL,
	  "a number in the output: after NAME, or the group in NAME=REGEX; repeatable", "NAME" },
	{ "higher-is-better", parse_list, FIELD(benefits), NULL,
	  "says so of a printed metric; repeatable", "NAME" },
	{ "function", parse_text, FIELD(function), NULL,
	  "measure `function`, the CPU time in this one and its callees", "NAME" },
	{},
};

static struct metric *add(struct metric_set *set, enum metric_kind kind, const char *name)
{
	struct metric *metric = &set->items[set->count++];

	*metric = (struct metric){ kind, xstrdup(name), .limit = NAN };
	return metric;
}

static int compile(struct metric *metric, const char *pattern, struct error *error)
{
	AUTO_FREE char *usual = xasprintf(PATTERN_FOR_NAME, metric->name);
	AUTO_FREE regex_t *compiled = xmalloc(sizeof(*compiled));
	int code = regcomp(compiled, pattern ?: usual, REG_EXTENDED);
	char cause[100];

	if (code) {
		regerror(code, compiled, cause, sizeof(cause));
		return error_set(error, -EINVAL, "--printed %s: %s", metric->name, cause);
	}
	metric->pattern = MOVE(compiled);
	metric->number_group = pattern ? 1 : 2;
	if (!metric->pattern->re_nsub)
		return error_set(
			error, -EINVAL,
			"--printed %s: put the number in parentheses, as in '([0-9.]+) ms'",
			metric->name);
	return 0;
}

static int add_printed(struct metric_set *set, const char *text, struct error *error)
{
	size_t length = strspn(text, NAME_CHARACTERS);
	AUTO_FREE char *name = xstrndup(text, length);

	if (!length || (text[length] && text[length] != '='))
		return error_set(error, -EINVAL,
				 "--printed: '%.60s' is neither NAME nor NAME=REGEX; a name has "
				 "letters, digits, _ and -",
				 text);
	if (metric_set_find(set, name) >= 0)
		return error_set(error, -EINVAL, "--printed: there is a metric '%s' already", name);
	if (set->count == LIMIT_EXPERIMENT_METRICS)
		return error_set(error, -EINVAL, "--printed: there is a limit of %u metrics in all",
				 LIMIT_EXPERIMENT_METRICS);
	return compile(add(set, METRIC_PRINTED, name), text[length] ? text + length + 1 : NULL,
		       error);
}

static struct metric *look_up(struct metric_set *set, const char *flag, const char *name,
			      struct error *error)
{
	AUTO_CLEAR(buf) struct buf known = {};
	int position = metric_set_find(set, name);

	if (position >= 0)
		return &set->items[position];
	for (size_t i = 0; i < set->count; i++)
		buf_printf(&known, "%s%s", i ? ", " : "", set->items[i].name);
	error_format(error,
		     "%s: '%.60s' is not one of: %s; --marker, --function and --printed add more",
		     flag, name, buf_text(&known));
	return NULL;
}

static int mark_benefit(struct metric_set *set, const char *name, struct error *error)
{
	struct metric *metric = look_up(set, "--higher-is-better", name, error);

	if (!metric)
		return -EINVAL;
	if (metric->kind != METRIC_PRINTED)
		return error_set(error, -EINVAL, "--higher-is-better: %s is not a printed metric",
				 name);
	metric->is_benefit = true;
	return 0;
}

static int mark_judged(struct metric_set *set, const char *name, struct error *error)
{
	struct metric *metric = look_up(set, "--metric", name, error);

	if (metric)
		metric->is_judged = true;
	return metric ? 0 : -EINVAL;
}

/* A bare value says by its unit what it limits. */
static const char *name_for_unit(const struct metric_set *set, const char *value)
{
	if (text_ends_with(value, "s"))
		return metric_set_find_kind(set, METRIC_STARTUP) >= 0 ? "startup" : "wall";
	return text_ends_with(value, "B") ? "memory" : NULL;
}

static int parse_limit(struct metric *metric, const char *value, struct error *error)
{
	uint64_t bytes = 0;

	if (metric->kind == METRIC_PRINTED)
		return number_parse(value, '.', &metric->limit) ?
			       0 :
			       error_set(error, -EINVAL, "'%.60s' is not a number", value);
	if (metric->kind != METRIC_MEMORY)
		return parse_duration(value, &metric->limit, error);

	int err = parse_bytes(value, &bytes, error);
	metric->limit = (double)bytes;
	return err;
}

static int add_limit(struct metric_set *set, char *text, struct error *error)
{
	char *value = text;
	const char *name = strchr(text, '=') ? strsep(&value, "=") : name_for_unit(set, text);

	if (!name)
		return error_set(error, -EINVAL,
				 "--limit: '%.60s' is not like 125ms, 5MiB or cpu=2s", text);

	struct metric *metric = look_up(set, "--limit", name, error);
	if (!metric)
		return -EINVAL;

	int err = parse_limit(metric, value, error);
	return err ? error_wrap(error, err, "--limit %s", name) : 0;
}

/* "125 ms, 5 MiB" is two. */
static int add_limits(struct metric_set *set, const char *text, struct error *error)
{
	AUTO_CLEAR(buf) struct buf packed = {};
	int err = 0;

	for (; *text; text++)
		if (*text != ' ')
			buf_add_u8(&packed, (uint8_t)*text);
	for (char *rest = buf_text(&packed); !err && rest;)
		err = add_limit(set, strsep(&rest, ","), error);
	return err;
}

static int apply(struct metric_set *set, const struct string_list *texts,
		 int (*action)(struct metric_set *set, const char *text, struct error *error),
		 struct error *error)
{
	int err = 0;

	LIST_EACH(text, texts)
		err = err ?: action(set, *text, error);
	return err;
}

int metric_set_init(struct metric_set *set, const struct metric_options *options,
		    struct error *error)
{
	*set = (struct metric_set){ .tolerance = options->tolerance };
	add(set, METRIC_CPU, "cpu");
	add(set, METRIC_WALL, "wall");
	add(set, METRIC_MEMORY, "memory");
	if (options->marker)
		add(set, METRIC_STARTUP, "startup");
	if (options->function)
		add(set, METRIC_FUNCTION, "function");

	int err = apply(set, &options->printed, add_printed, error);
	for (size_t i = 0; i < set->count; i++)
		set->items[i].is_judged = !options->judged.count;
	err = err ?: apply(set, &options->judged, mark_judged, error);
	err = err ?: apply(set, &options->benefits, mark_benefit, error);
	return err ?: apply(set, &options->limits, add_limits, error);
}

void metric_set_clear(struct metric_set *set)
{
	for (struct metric *metric = set->items; metric < set->items + set->count; metric++) {
		if (metric->pattern)
			regfree(metric->pattern);
		free(metric->pattern);
		free(metric->name);
	}
	set->count = 0;
}

int metric_set_find(const struct metric_set *set, const char *name)
{
	for (size_t i = 0; i < set->count; i++)
		if (!strcmp(set->items[i].name, name))
			return (int)i;
	return -1;
}

int metric_set_find_kind(const struct metric_set *set, enum metric_kind kind)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i].kind == kind)
			return (int)i;
	return -1;
}

const char *metric_unit(const struct metric *metric)
{
	return metric->kind == METRIC_PRINTED ? NULL :
	       metric->kind == METRIC_MEMORY  ? "bytes" :
						"seconds";
}

/* After a space, only a word that is known to scale a number: any other is the next field. */
static void read_unit(const char *text, struct printed_value *out)
{
	static const char known[] = " ns us µs ms s sec min B kB KB MB GB KiB MiB GiB k K M G ";
	size_t spaces = strspn(text, " "), length = strspn(text + spaces, LETTERS "µ");
	AUTO_FREE char *word = xasprintf(" %.*s ", (int)MIN(length, sizeof(out->unit) - 1),
					 text + spaces);

	snprintf(out->unit, sizeof(out->unit), "%s",
		 !spaces || strstr(known, word) ? text_trim(word) : "");
}

bool metric_read(const struct metric *metric, const char *line, struct printed_value *out)
{
	regmatch_t groups[3];
	const regmatch_t *group = &groups[metric->number_group];
	double number;

	if (regexec(metric->pattern, line, ARRAY_SIZE(groups), groups, 0) || group->rm_so < 0)
		return false;

	AUTO_FREE char *text = xstrndup(line + group->rm_so, (size_t)(group->rm_eo - group->rm_so));
	if (!number_parse(text_trim(text), '.', &number) || !isfinite(number))
		return false;
	out->number = number;
	read_unit(line + group->rm_eo, out);
	return true;
}
