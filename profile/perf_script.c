#include "profile/perf_script.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/stack_builder.h"
#include "schema/wire.h"

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define BLANKS " \t"
/* perf's warnings, or a title, may have been saved above the samples. */
#define MAX_TITLE_LINES 20
/* Enough gaps between samples to find their median. */
#define MAX_GAPS 4096

enum event { EVENT_UNSTATED, EVENT_CPU_CLOCK, EVENT_TASK_CLOCK, EVENT_CYCLES, EVENT_OTHER };

/* The line that opens a sample. Which fields it has depends on `perf script -F`. */
struct heading {
	const char *event;     /* ends at a blank; NULL if absent */
	char *frame;	       /* without call graphs, the one frame is on this line */
	uint64_t thread;       /* a hash of its number; 0 if absent */
	double time_s, period; /* 0 if absent */
	bool is_idle;
};

struct perf_reader {
	struct stack_builder builder;
	enum event event;
	const char *other_event;
	bool in_sample, is_kept, has_frames;
	struct heading heading;
	size_t headings;
	double stated_hz, first_s, last_s;
	LIST(double) gaps_s;
};

static void perf_reader_clear(struct perf_reader *reader)
{
	stack_builder_clear(&reader->builder);
	free(reader->gaps_s.items);
}

static char *next_word(char *word)
{
	word += strcspn(word, BLANKS);
	return word + strspn(word, BLANKS);
}

static bool is_made_of(const char *word, const char *characters)
{
	size_t length = strcspn(word, BLANKS);

	return length && strspn(word, characters) == length;
}

static bool is_time(const char *word)
{
	size_t whole = strspn(word, DIGITS);
	size_t fraction = whole && word[whole] == '.' ? strspn(word + whole + 1, DIGITS) : 0;

	return fraction && is_made_of(word + whole + 1 + fraction, ":");
}

static bool is_event(const char *word)
{
	size_t length = strcspn(word, BLANKS);

	return length > 1 && word[length - 1] == ':' && !is_time(word);
}

/* A command's name may hold blanks and numbers, so the fields are found from the time onwards. */
static bool parse_heading(char *line, struct heading *out)
{
	struct heading heading = {};
	char *word = line;

	for (; *word && !is_time(word) && !(heading.thread && is_event(word));
	     word = next_word(word))
		if (is_made_of(word, DIGITS "/-"))
			heading.thread = hash_bytes(word, strcspn(word, BLANKS), 0) | 1;
	if (!*word && !heading.thread)
		return false;
	if (is_time(word)) {
		heading.time_s = strtod(word, NULL);
		word = next_word(word);
		if (is_made_of(word, DIGITS) && (!*next_word(word) || is_event(next_word(word)))) {
			heading.period = strtod(word, NULL);
			word = next_word(word);
		}
	}
	if (is_event(word)) {
		heading.event = word;
		word = next_word(word);
	}
	heading.frame = word;
	heading.is_idle = text_starts_with(line, "swapper") && strchr(" \t/", line[7]);
	*out = heading;
	return true;
}

/* Indented, an address and then a name. A heading without call graphs is indented too. */
static bool is_frame_line(char *line)
{
	char *word = line + strspn(line, BLANKS);

	if (word == line || !is_made_of(word, HEX_DIGITS))
		return false;
	for (; *word; word = next_word(word))
		if (is_time(word))
			return false;
	return true;
}

bool perf_script_recognise(const char *text)
{
	bool follows_heading = false;

	for (size_t seen = 0; *text && seen < MAX_TITLE_LINES;) {
		size_t length = strcspn(text, "\n");
		AUTO_FREE char *line = xstrndup(text, MIN(length, 512));
		struct heading heading;

		text += length + (text[length] != 0);
		if (*line == '#' || !line[strspn(line, BLANKS)])
			continue;
		if (follows_heading && *line == '\t' && is_frame_line(line))
			return true;
		follows_heading = !strchr(line, ';') && parse_heading(text_trim(line), &heading);
		if (follows_heading && heading.time_s > 0)
			return true;
		seen++;
	}
	return false;
}

static enum event classify(const char *event)
{
	static const struct {
		const char *name;
		enum event event;
	} known[] = {
		{ "cpu-clock", EVENT_CPU_CLOCK }, { "task-clock", EVENT_TASK_CLOCK },
		{ "cycles", EVENT_CYCLES },	  { "cpu-cycles", EVENT_CYCLES },
		{ "cpu_cycles", EVENT_CYCLES },	  { "ref-cycles", EVENT_CYCLES },
	};

	if (!event)
		return EVENT_UNSTATED;
	/* cycles:ppp, cpu-clock/freq=99/, or with the counter's unit first: cpu_core/cycles:P/. */
	const char *unit_end = event + strcspn(event, "/" BLANKS);
	const char *starts[] = { event, *unit_end == '/' ? unit_end + 1 : event };
	for (size_t s = 0; s < ARRAY_SIZE(starts); s++)
		for (size_t i = 0; i < ARRAY_SIZE(known); i++)
			if (text_starts_with(starts[s], known[i].name) &&
			    strchr(":/,", starts[s][strlen(known[i].name)]))
				return known[i].event;
	return EVENT_OTHER;
}

/* Cuts off the closing " (module)", in which brackets nest: "(/bin/app (deleted))". */
static char *cut_module(char *text)
{
	size_t depth = 0;

	if (!text_ends_with(text, ")"))
		return NULL;
	for (char *end = text + strlen(text) - 1, *at = end; at >= text; at--) {
		depth += (*at == ')') - (*at == '(');
		if (depth)
			continue;
		if (at > text && at[-1] != ' ')
			return NULL;
		*at = *end = 0;
		if (text_ends_with(at + 1, " (deleted)"))
			end[-(ptrdiff_t)strlen(" (deleted)")] = 0;
		return at + 1;
	}
	return NULL;
}

static int push_frame(struct perf_reader *reader, char *address, struct error *error)
{
	char *name = next_word(address);
	const char *module = cut_module(name);
	bool is_inlined = module && !strcmp(module, "inlined");
	/* The kernel has the upper half of the addresses on every 64-bit port. */
	bool is_kernel = strspn(address, HEX_DIGITS) == 16 && text_starts_with(address, "ff");
	uint32_t flags = (is_inlined ? FRAME_FLAG_INLINED : 0) |
			 (is_kernel ? FRAME_FLAG_KERNEL : 0);

	name = text_trim(name);
	char *offset = strrchr(name, '+');
	if (offset && text_starts_with(offset, "+0x") && is_made_of(offset + 3, HEX_DIGITS))
		*offset = 0;
	if (!*name || !strcmp(name, FRAME_UNKNOWN))
		return stack_builder_push(&reader->builder, FRAME_UNKNOWN, NULL, FRAME_FLAG_UNNAMED,
					  error);
	return stack_builder_push(&reader->builder, name, is_inlined ? NULL : module, flags, error);
}

static int end_sample(struct perf_reader *reader, struct error *error)
{
	bool is_clock = reader->event == EVENT_CPU_CLOCK || reader->event == EVENT_TASK_CLOCK;
	bool is_open = reader->in_sample && reader->is_kept;
	int err = 0;

	reader->in_sample = false;
	if (!is_open)
		return 0;
	if (!reader->builder.stack.count && is_made_of(reader->heading.frame, HEX_DIGITS))
		err = push_frame(reader, reader->heading.frame, error);
	reader->has_frames |= reader->builder.stack.count > 0;
	/* Without a time or a frame it was a title that holds a number. */
	if (!reader->has_frames && !reader->heading.time_s)
		return err;
	if (!err && !reader->builder.stack.count)
		err = stack_builder_push(&reader->builder, FRAME_UNKNOWN, NULL, FRAME_FLAG_UNNAMED,
					 error);
	return err ? err :
		     stack_builder_end(&reader->builder, STACK_LEAF_FIRST, 1,
				       is_clock ? reader->heading.period : 0, error);
}

static void begin_sample(struct perf_reader *reader, const struct heading *heading)
{
	enum event event = classify(heading->event);
	double gap_s = heading->time_s - reader->heading.time_s;

	reader->headings++;
	reader->in_sample = true;
	if (event == EVENT_OTHER)
		reader->other_event = heading->event;
	else if (reader->event == EVENT_UNSTATED)
		reader->event = event;
	reader->is_kept = event == reader->event && !heading->is_idle;
	if (event != reader->event)
		return;
	if (heading->thread == reader->heading.thread && gap_s > 0 && reader->is_kept &&
	    reader->gaps_s.count < MAX_GAPS)
		*LIST_ADD(&reader->gaps_s) = gap_s;
	if (heading->time_s > 0) {
		reader->first_s = fmin(reader->first_s, heading->time_s);
		reader->last_s = fmax(reader->last_s, heading->time_s);
	}
	reader->heading = *heading;
}

/*
 * With --header: "# event : name = cycles, ... { sample_period, sample_freq } = 99, ... freq = 1"
 */
static void read_comment(struct perf_reader *reader, const char *line)
{
	static const char event_key[] = "# event : name = ", rate_key[] = "sample_freq } = ";
	const char *rate = strstr(line, rate_key);

	if (rate && !reader->stated_hz && text_starts_with(line, event_key) &&
	    classify(line + strlen(event_key)) != EVENT_OTHER && strstr(line, " freq = 1"))
		reader->stated_hz = strtod(rate + strlen(rate_key), NULL);
}

static int read_line(struct perf_reader *reader, char *line, size_t number, struct error *error)
{
	bool is_indented = isblank((unsigned char)*line), is_frame = is_frame_line(line);
	struct heading heading;

	line = text_trim(line);
	if (!*line)
		return 0;
	if (*line == '#' && !is_indented) {
		read_comment(reader, line);
		return 0;
	}
	if (is_frame && reader->in_sample)
		return reader->is_kept ? push_frame(reader, line, error) : 0;

	bool is_heading = parse_heading(line, &heading) && (heading.time_s > 0 || !is_indented);
	if (is_heading && (heading.time_s > 0 || !reader->heading.time_s)) {
		int err = end_sample(reader, error);

		/* Records such as PERF_RECORD_MMAP2 have a heading, but are no samples. */
		if (!err && !text_starts_with(heading.frame, "PERF_RECORD_") &&
		    !(heading.event && text_starts_with(heading.event, "PERF_RECORD_")))
			begin_sample(reader, &heading);
		return err;
	}
	/* What else is indented belongs to the frame above: a source line, registers. */
	if (is_indented || (!reader->headings && number <= MAX_TITLE_LINES))
		return 0;
	return error_set(error, -EBADMSG, "'%.60s' is neither a sample nor a frame of perf script",
			 line);
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* A busy thread's samples follow each other by one period. */
static int64_t find_period_ns(struct perf_reader *reader)
{
	double period_s = reader->stated_hz >= 1 ? 1 / reader->stated_hz : 0;

	mem_sort(reader->gaps_s.items, reader->gaps_s.count, sizeof(double), compare_doubles);
	if (!period_s && reader->gaps_s.count >= 8)
		period_s = reader->gaps_s.items[reader->gaps_s.count / 4];
	return period_s <= 1 ? llround(period_s * NS_PER_S) : 0;
}

static void weigh_samples(struct perf_reader *reader, int64_t period_ns)
{
	struct profile *profile = reader->builder.profile;
	uint64_t count = 0;

	LIST_EACH(sample, &profile->samples)
		count += sample->count;
	if (count && reader->builder.total_ns) {
		profile->period_ns = (int64_t)(reader->builder.total_ns / count);
	} else {
		profile->period_ns = period_ns ? period_ns : find_period_ns(reader);
		LIST_EACH(sample, &profile->samples)
			sample->cpu_ns = sample->count * (uint64_t)profile->period_ns;
	}
	if (reader->last_s > reader->first_s)
		profile->duration_ns =
			llround(fmin(reader->last_s - reader->first_s, 1e9) * NS_PER_S) +
			profile->period_ns;
}

int perf_script_read(char *text, int64_t period_ns, struct profile **out, struct error *error)
{
	AUTO_CLEAR(perf_reader)
	struct perf_reader reader = { .builder = stack_builder_new(), .first_s = INFINITY };
	size_t number = 0;
	int err = 0;

	for (char *line; !err && (line = text_next_line(&text));)
		err = read_line(&reader, line, ++number, error);
	if (!err)
		err = end_sample(&reader, error);
	if (err)
		return error_wrap(error, err, "line %zu", number);
	if (reader.other_event && reader.event == EVENT_UNSTATED)
		return error_set(error, -EMEDIUMTYPE,
				 "the samples are of %.*s, which is not CPU time; record with "
				 "`perf record -e cpu-clock -g`",
				 (int)MIN(strcspn(reader.other_event, BLANKS) - 1, 60),
				 reader.other_event);
	if (reader.builder.profile->samples.count && !reader.has_frames)
		return error_set(
			error, -EBADMSG,
			"no sample has a frame; give `perf script -F` the fields ip and sym");
	weigh_samples(&reader, period_ns);
	*out = MOVE(reader.builder.profile);
	return 0;
}
