#include "profile/folded.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "profile/stack_builder.h"
#include "schema/wire.h"

#define DIGITS "0123456789"
/* Profilers print a few lines about themselves before the stacks; more is some other file. */
#define MAX_TITLE_LINES 20

struct folded_line {
	const char *stack;
	uint64_t weight;
};

static void add_stack(const struct profile *profile, const struct profile_sample *sample,
		      struct buf *out)
{
	const uint32_t *stack = profile_stack(profile, sample);

	if (!sample->depth)
		buf_add_text(out, FRAME_UNKNOWN);
	for (size_t i = 0; i < sample->depth; i++) {
		const char *name = profile_text(profile, profile->frames.items[stack[i]].name);

		if (i)
			buf_add_u8(out, ';');
		for (const char *c = *name ? name : FRAME_UNKNOWN; *c; c++)
			buf_add_u8(out, *c == ';' ? ':' : iscntrl((unsigned char)*c) ? ' ' : *c);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct folded_line *)a)->stack,
		      ((const struct folded_line *)b)->stack);
}

void folded_write(const struct profile *profile, struct buf *out)
{
	AUTO_FREE struct folded_line *lines = xcalloc(profile->samples.count, sizeof(*lines));
	AUTO_CLEAR(strtab) struct strtab stacks = {};
	AUTO_CLEAR(buf) struct buf stack = {};
	bool has_period = profile->period_ns > 0;

	LIST_EACH(sample, &profile->samples) {
		stack.size = 0;
		add_stack(profile, sample, &stack);

		uint32_t number = strtab_add(&stacks, buf_text(&stack));
		lines[number - 1].stack = strtab_get(&stacks, number);
		lines[number - 1].weight += has_period ? sample->cpu_ns : sample->count;
	}
	mem_sort(lines, stacks.strings.count, sizeof(*lines), compare_lines);

	/* What rounding leaves goes to the next line, which shares most of this one's callers. */
	uint64_t unit = has_period ? (uint64_t)profile->period_ns : 1, rest = unit / 2;
	for (size_t i = 0; i < stacks.strings.count; i++) {
		rest += lines[i].weight;
		if (rest >= unit)
			buf_printf(out, "%s %" PRIu64 "\n", lines[i].stack, rest / unit);
		rest %= unit;
	}
}

/* The number that ends text after white space, or NULL. */
static char *find_count(char *text)
{
	char *word = text + strlen(text);

	while (word > text && !isblank((unsigned char)word[-1]))
		word--;
	const char *end = word + strspn(word, DIGITS);
	if (end > word && *end == '.')
		end += 1 + strspn(end + 1, DIGITS);
	return end > word && !*end ? word : NULL;
}

/* Cuts off a mark such as _[k] and returns its flags. _[0] and _[1] are tiers of the JVM. */
static uint32_t cut_mark(char *name)
{
	size_t length = strlen(name);
	char *mark = name + length - MIN(length, strlen("_[k]"));

	if (mark == name || !text_starts_with(mark, "_[") || mark[3] != ']' ||
	    !strchr("kijw01", mark[2]))
		return 0;
	*mark = 0;
	return mark[2] == 'k' ? FRAME_FLAG_KERNEL : mark[2] == 'i' ? FRAME_FLAG_INLINED : 0;
}

/* Cuts off DTrace's and LLDB's "module`". MSVC's names have backquotes too, with a closing '. */
static const char *cut_module(char **name)
{
	char *start = *name, *quote = strchr(start, '`');

	if (!quote || !quote[1] || strchr(quote, '\''))
		return NULL;
	*quote = 0;
	*name = quote + 1;
	return start;
}

/* Like strsep at ';', but Rust's array types, as in [u8; 32], stay whole. */
static char *next_frame(char **rest)
{
	char *frame = *rest, *end = strchrnul(frame, ';');

	while (*end && end[1] == ' ' && end[2 + strcspn(end + 2, ";[]")] == ']')
		end = strchrnul(end + 1, ';');
	*rest = *end ? end + 1 : NULL;
	*end = 0;
	return text_trim(frame);
}

static int push_frames(struct stack_builder *builder, char *stack, struct error *error)
{
	while (stack) {
		char *name = next_frame(&stack);
		uint32_t flags = cut_mark(name);
		const char *module = cut_module(&name);
		int err = *name ? stack_builder_push(builder, name, module, flags, error) : 0;

		if (err)
			return err;
	}
	return builder->stack.count ? 0 :
				      stack_builder_push(builder, FRAME_UNKNOWN, NULL, 0, error);
}

struct folded_reader {
	struct stack_builder builder;
	double unit_ns, period_ns;
	size_t stack_lines, title_lines;
	size_t paired_lines; /* that end in two numbers */
};

static void folded_reader_clear(struct folded_reader *reader)
{
	stack_builder_clear(&reader->builder);
}

/* "Sampled on host 7" ends in a number too, but no blank line or rule follows a first stack. */
static bool is_title(const char *line, const char *count, const char *rest)
{
	if (strchr(line, ';'))
		return false;
	if (!count)
		return true;
	bool has_words = line + strcspn(line, " \t") + 1 < count;
	return has_words && rest && *rest && strchr("\n-=", *rest) && strchr(rest, ';');
}

static int read_line(struct folded_reader *reader, char *line, const char *rest,
		     struct error *error)
{
	char *count = find_count(line);

	if (!*line || (*line == '#' && (!count || line[1] == ' ' || line[1] == '#')))
		return 0;
	if (!reader->stack_lines && is_title(line, count, rest) &&
	    reader->title_lines++ < MAX_TITLE_LINES)
		return 0;
	if (!count)
		return error_set(error, -EBADMSG,
				 "'%s%s' does not end in a space and a number of samples",
				 strlen(line) > 60 ? "..." : "",
				 line + strlen(line) - MIN(strlen(line), 60));

	double cpu_ns = strtod(count, NULL) * reader->unit_ns;
	*count = 0;
	line = text_trim(line);
	reader->stack_lines++;
	reader->paired_lines += find_count(line) != NULL;

	int err = push_frames(&reader->builder, line, error);
	return err ? err :
		     stack_builder_end(&reader->builder, STACK_ROOT_FIRST,
				       cpu_ns / reader->period_ns, cpu_ns, error);
}

int folded_read(char *text, int64_t unit_ns, int64_t period_ns, struct profile **out,
		struct error *error)
{
	AUTO_CLEAR(folded_reader)
	struct folded_reader reader = { stack_builder_new(), (double)unit_ns, (double)period_ns };
	size_t number = 1;

	for (char *line; (line = text_next_line(&text)); number++) {
		int err = read_line(&reader, text_trim(line), text, error);

		if (err && !reader.stack_lines && reader.title_lines > MAX_TITLE_LINES)
			break;
		if (err)
			return error_wrap(error, err, "line %zu", number);
	}
	if (reader.title_lines && !reader.stack_lines)
		return error_set(error, -ENOMSG, "no line has the form 'main;work 42'");
	if (reader.stack_lines > 1 && reader.paired_lines == reader.stack_lines)
		return error_set(error, -EBADMSG,
				 "every line has two counts, as in a differential flame graph; "
				 "import the two profiles that it was made from");
	reader.builder.profile->period_ns = period_ns;
	*out = MOVE(reader.builder.profile);
	return 0;
}
