#include "detector/predict/example.h"

#include <ctype.h>
#include <float.h>

#include "base/number.h"
#include "detector/predict/limits.h"

#define FILES_CHANGED "files changed"
#define FOLDER_LEVELS 3

struct builder {
	struct strtab *names;
	LIST(struct term) terms;
};

static void add_span(struct builder *builder, const char *name, size_t length,
		     enum term_source source, double value)
{
	if (value >= FLT_MIN)
		*LIST_ADD(&builder->terms) =
			(struct term){ strtab_add_span(builder->names, name, length), source,
				       (float)MIN(value, 1e30) };
}

static void add_term(struct builder *builder, const char *name, enum term_source source,
		     double value)
{
	add_span(builder, name, strlen(name), source, value);
}

/* Such a name has a space, as do all but the words', so that no two kinds of term share one. */
static void add_named(struct builder *builder, const char *kind, const char *name, size_t length,
		      enum term_source source)
{
	AUTO_FREE char *full = xasprintf("%s %.*s", kind, (int)MIN(length, 4 * LIMIT_WORD_BYTES),
					 name);

	add_term(builder, full, source, 1);
}

static bool is_upper(char byte)
{
	return byte >= 'A' && byte <= 'Z';
}

/* Whatever is not ASCII counts as a letter without case. */
static bool is_lower(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (uint8_t)byte >= 0x80;
}

/* Letters end at a change to upper case, as in readFile, and before HTTPServer's "Se". */
static size_t word_length(const char *text, size_t left)
{
	size_t upper = 0, length;

	while (upper < left && is_upper(text[upper]))
		upper++;
	for (length = upper; length < left && is_lower(text[length]);)
		length++;
	return upper > 1 && length > upper ? upper - 1 : length;
}

/* The letters of 0xff, 1e9 and 10UL are no words, but those after the 8 in utf8_decode are. */
static size_t number_length(const char *text, size_t at, size_t size)
{
	size_t end = at;

	if (isdigit((uint8_t)text[at]) &&
	    !(at && (isalnum((uint8_t)text[at - 1]) || text[at - 1] == '_')))
		while (end < size && (isalnum((uint8_t)text[end]) || text[end] == '_'))
			end++;
	return end - at;
}

static void add_words(struct builder *builder, const struct patch_line *line)
{
	char word[1 + LIMIT_WORD_BYTES] = { line->mark };
	size_t start = line->mark != ' ';

	for (size_t at = 0; at < line->length;) {
		size_t length = word_length(line->text + at, line->length - at);
		size_t kept = MIN(length, LIMIT_WORD_BYTES);

		for (size_t i = 0; i < kept; i++)
			word[start + i] = (char)(line->text[at + i] |
						 (is_upper(line->text[at + i]) ? 'a' - 'A' : 0));
		if (length)
			add_span(builder, word, start + kept, line->distance, 1);
		at += length ?: number_length(line->text, at, line->length) ?: 1;
	}
}

static void add_place(struct builder *builder, const char *path)
{
	const char *slash = path, *name = strrchr(path, '/') ?: path, *dot = strrchr(name, '.');

	for (int level = 0; level < FOLDER_LEVELS && (slash = strchr(slash, '/')); level++)
		add_named(builder, "folder", path, (size_t)(++slash - path),
			  SOURCE_FOLDER_1 + level);
	if (dot)
		add_named(builder, "extension", dot, strlen(dot), SOURCE_EXTENSION);
}

static void add_circumstances(struct builder *builder, const struct change *change,
			      const struct patch *patch)
{
	double tenure;

	add_term(builder, "lines changed", SOURCE_SIZE, patch->added + patch->removed);
	add_term(builder, "lines added", SOURCE_EXTENT, patch->added);
	add_term(builder, "lines removed", SOURCE_EXTENT, patch->removed);
	add_term(builder, FILES_CHANGED, SOURCE_EXTENT, change->files_changed);
	add_place(builder, change->path);
	if (change->team)
		add_named(builder, "team", change->team, strlen(change->team), SOURCE_TEAM);
	if (change->tenure && number_parse(change->tenure, '.', &tenure))
		add_term(builder, "tenure + 1", SOURCE_EXTENT, tenure + 1);
	else if (change->tenure)
		add_named(builder, "tenure of", change->tenure, strlen(change->tenure),
			  SOURCE_TENURE);
}

struct call_tally {
	uint32_t count, in_loops, deepest;
};

static void add_call(struct builder *builder, const struct shape_call *call, enum side side,
		     struct call_tally *tally)
{
	static const char *const kinds[2][2] = {
		[BEFORE] = { "call removed:", "call removed from a loop:" },
		[AFTER] = { "call added:", "call added in a loop:" },
	};

	add_named(builder, kinds[side][false], call->name, strlen(call->name), SOURCE_CALLEE);
	if (call->loop_depth)
		add_named(builder, kinds[side][true], call->name, strlen(call->name),
			  SOURCE_CALLEE);
	tally->count++;
	tally->in_loops += call->loop_depth > 0;
	tally->deepest = MAX(tally->deepest, call->loop_depth);
}

/* Calls are matched by name and loop depth, so one that moves into a loop is added there. */
static void add_calls(struct builder *builder, const struct shape shapes[2])
{
	struct call_tally tallies[2] = {};
	size_t old_count = shapes[BEFORE].calls.count, new_count = shapes[AFTER].calls.count;
	const struct shape_call *old = shapes[BEFORE].calls.items, *new = shapes[AFTER].calls.items;

	for (size_t i = 0, k = 0; i < old_count || k < new_count;) {
		int order = i == old_count ? 1 :
			    k == new_count ? -1 :
					     shape_call_compare(&old[i], &new[k]);

		if (order < 0)
			add_call(builder, &old[i], BEFORE, &tallies[BEFORE]);
		if (order > 0)
			add_call(builder, &new[k], AFTER, &tallies[AFTER]);
		i += order <= 0;
		k += order >= 0;
	}
	add_term(builder, "calls added", SOURCE_SYNTAX, tallies[AFTER].count);
	add_term(builder, "calls added in loops", SOURCE_SYNTAX, tallies[AFTER].in_loops);
	add_term(builder, "loops around an added call", SOURCE_SYNTAX, tallies[AFTER].deepest);
	add_term(builder, "calls removed", SOURCE_SYNTAX, tallies[BEFORE].count);
	add_term(builder, "calls removed from loops", SOURCE_SYNTAX, tallies[BEFORE].in_loops);
}

static void add_loops(struct builder *builder, const struct shape shapes[2])
{
	double more = (double)shapes[AFTER].loops - shapes[BEFORE].loops;
	double deeper = (double)shapes[AFTER].deepest_loop - shapes[BEFORE].deepest_loop;

	add_term(builder, "loops added", SOURCE_SYNTAX, more);
	add_term(builder, "loops removed", SOURCE_SYNTAX, -more);
	add_term(builder, "loops nest deeper", SOURCE_SYNTAX, deeper);
	add_term(builder, "loops nest less deep", SOURCE_SYNTAX, -deeper);
	add_term(builder, "loop depth", SOURCE_SYNTAX, shapes[AFTER].deepest_loop);
}

static int compare_terms(const void *left, const void *right)
{
	const struct term *a = left, *b = right;

	return COMPARE(a->name, b->name) ?: COMPARE(a->source, b->source);
}

/* Repeats become one term, with their number as its value. */
static struct example finish(struct builder *builder, struct arena *arena)
{
	struct term *terms = builder->terms.items;
	uint32_t count = 0;

	mem_sort(terms, builder->terms.count, sizeof(*terms), compare_terms);
	LIST_EACH(term, &builder->terms) {
		if (count && !compare_terms(&terms[count - 1], term))
			terms[count - 1].value += term->value;
		else
			terms[count++] = *term;
	}

	struct example example = { ARENA_NEW(arena, struct term, count), count };
	for (uint32_t i = 0; i < count; i++)
		example.terms[i] = terms[i];
	free(terms);
	return example;
}

struct example example_new(const struct change *change, const struct dissection *dissection,
			   struct strtab *names, struct arena *arena)
{
	struct builder builder = { names };

	LIST_EACH(line, &dissection->patch.lines)
		if (line->distance <= MAX_CONTEXT_LINES)
			add_words(&builder, line);
	add_circumstances(&builder, change, &dissection->patch);
	add_calls(&builder, dissection->shapes);
	add_loops(&builder, dissection->shapes);
	add_term(&builder, "GCPU before", SOURCE_PRODUCTION, change->gcpu_before);
	add_term(&builder, "GCPU of new callees", SOURCE_PRODUCTION, change->new_callees_gcpu);
	return finish(&builder, arena);
}

void example_set_files_changed(struct example *example, struct strtab *names, double files)
{
	uint32_t name = strtab_add(names, FILES_CHANGED);

	for (uint32_t i = 0; i < example->term_count; i++)
		if (example->terms[i].name == name)
			example->terms[i].value = (float)files;
}

struct dissection change_dissect(const struct change *change, struct parser *parser)
{
	struct dissection dissection = { patch_read(change->diff) };
	bool has_sources = change->sources[BEFORE] || change->sources[AFTER];

	for (enum side side = BEFORE; parser && side <= AFTER; side++) {
		AUTO_CLEAR(buf) struct buf shown = {};

		if (!has_sources)
			patch_side(&dissection.patch, side, &shown);
		dissection.shapes[side] = shape_read(parser, change->path,
						     has_sources ? change->sources[side] :
								   buf_text(&shown));
	}
	return dissection;
}

void dissection_clear(struct dissection *dissection)
{
	patch_clear(&dissection->patch);
	for (enum side side = BEFORE; side <= AFTER; side++)
		shape_clear(&dissection->shapes[side]);
}
