#include "detector/predict/vocabulary.h"

#include <float.h>
#include <math.h>

#include "detector/predict/stored.h"

/* The usual constants of BM25: how soon repeats stop counting, and how much length counts. */
#define BM25_K1 1.2f
#define BM25_B 0.75f
/* A word in one row can teach nothing about another. */
#define MIN_WORD_ROWS 2
#define MIN_CATEGORY_ROWS 5
/* Past this, time grows and scores do not. */
#define MAX_COLUMNS 20000

struct candidate {
	const char *text;
	uint32_t name, rows, regressions;
	enum term_source source;
	double prominence;
};

static bool sees(const struct vocabulary *vocabulary, const struct term *term)
{
	return vocabulary->sources >> term->source & 1;
}

static bool is_word(enum term_source source)
{
	return source <= MAX_CONTEXT_LINES;
}

static float count_words(const struct vocabulary *vocabulary, const struct example *example)
{
	float words = 0;

	for (uint32_t i = 0; i < example->term_count; i++)
		if (sees(vocabulary, &example->terms[i]) && is_word(example->terms[i].source))
			words += example->terms[i].value;
	return words;
}

/* A word has a term for each distance at which it stands, and those are neighbours. */
static void count_rows(const struct vocabulary *vocabulary, const struct example *example,
		       struct candidate *candidates)
{
	uint32_t last = 0;

	for (uint32_t i = 0; i < example->term_count; i++) {
		const struct term *term = &example->terms[i];

		if (!sees(vocabulary, term) || term->name == last)
			continue;
		last = term->name;
		candidates[last].rows++;
		candidates[last].regressions += example->is_regression;
		candidates[last].source = term->source;
	}
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->prominence, a->prominence) ?: strcmp(a->text, b->text);
}

/* With the classes balanced, so that a word of the few regressions is not crowded out. */
static double prominence_of(const struct candidate *candidate, const struct part *train)
{
	if (!is_word(candidate->source) && candidate->source != SOURCE_CALLEE &&
	    candidate->source < FIRST_CATEGORY)
		return INFINITY;
	return (double)candidate->rows / (double)train->count +
	       (candidate->regressions > 1 ? candidate->regressions / (double)train->regressions :
					     0);
}

/* Moves those with enough rows to the front, the most prominent first, and counts them. */
static size_t rank(struct candidate *candidates, const struct part *train,
		   const struct strtab *names)
{
	size_t count = 0;

	for (uint32_t name = 1; name < strtab_count(names); name++) {
		struct candidate candidate = candidates[name];

		if (candidate.rows <
		    (candidate.source >= FIRST_CATEGORY ? MIN_CATEGORY_ROWS : MIN_WORD_ROWS))
			continue;
		candidate.name = name;
		candidate.text = strtab_get(names, name);
		candidate.prominence = prominence_of(&candidate, train);
		candidates[count++] = candidate;
	}
	mem_sort(candidates, count, sizeof(*candidates), compare_candidates);
	return count;
}

static void add_column(struct vocabulary *vocabulary, uint32_t name, float rarity)
{
	idmap_add(&vocabulary->column_of_name, name, (uint32_t)vocabulary->columns.count);
	*LIST_ADD(&vocabulary->columns) = (struct vocabulary_column){ name, rarity };
}

struct vocabulary vocabulary_learn(const struct part *train, uint32_t sources,
				   const struct strtab *names)
{
	AUTO_FREE struct candidate *candidates = xcalloc(strtab_count(names), sizeof(*candidates));
	struct vocabulary vocabulary = { sources };
	double words = 0, rows = (double)train->count;

	LIST_EACH(example, train) {
		count_rows(&vocabulary, example, candidates);
		words += count_words(&vocabulary, example);
	}
	vocabulary.mean_words = words ? (float)(words / rows) : 1;

	size_t count = rank(candidates, train, names);
	for (const struct candidate *c = candidates; c < candidates + MIN(count, MAX_COLUMNS); c++)
		add_column(&vocabulary, c->name,
			   is_word(c->source) ?
				   (float)log1p((rows - c->rows + 0.5) / (c->rows + 0.5)) :
				   0);
	return vocabulary;
}

void vocabulary_clear(struct vocabulary *vocabulary)
{
	free(vocabulary->columns.items);
	idmap_clear(&vocabulary->column_of_name);
}

void vocabulary_encode(const struct vocabulary *vocabulary, const struct example *example,
		       struct sparse_rows *out)
{
	float length = count_words(vocabulary, example) / vocabulary->mean_words;
	float saturation = BM25_K1 * (1 - BM25_B + BM25_B * length);
	const struct term *end = example->terms + example->term_count;

	for (const struct term *term = example->terms, *next; term < end; term = next) {
		float value = 0;

		for (next = term; next < end && next->name == term->name; next++)
			value += sees(vocabulary, next) ? next->value : 0;
		if (!value)
			continue;

		uint32_t column = idmap_get(&vocabulary->column_of_name, term->name);
		if (column == IDMAP_NONE && term->source < FIRST_CATEGORY)
			continue;
		if (column == IDMAP_NONE)
			column = (uint32_t)vocabulary->columns.count + term->source -
				 FIRST_CATEGORY;
		else if (is_word(term->source))
			value = vocabulary->columns.items[column].rarity * value * (BM25_K1 + 1) /
				(value + saturation);
		*LIST_ADD(&out->columns) = column;
		*LIST_ADD(&out->values) = value;
	}
}

void sparse_rows_clear(struct sparse_rows *rows)
{
	free(rows->columns.items);
	free(rows->values.items);
}

const char *vocabulary_column_name(const struct vocabulary *vocabulary, uint32_t column,
				   const struct strtab *names)
{
	static const char *const pools[POOL_COUNT] = {
		"a rare top folder", "a rare second folder", "a rare third folder",
		"a rare extension",  "a rare team",	     "a rare tenure",
	};

	if (column >= vocabulary->columns.count)
		return pools[column - vocabulary->columns.count];
	return strtab_get(names, vocabulary->columns.items[column].name);
}

void vocabulary_write(const struct vocabulary *vocabulary, const struct strtab *names,
		      struct buf *out)
{
	buf_add_u32(out, vocabulary->sources);
	store_float(out, vocabulary->mean_words);
	buf_add_u32(out, (uint32_t)vocabulary->columns.count);
	LIST_EACH(column, &vocabulary->columns) {
		store_text(out, strtab_get(names, column->name));
		store_float(out, column->rarity);
	}
}

struct vocabulary vocabulary_read(struct cursor *in, struct strtab *names)
{
	struct vocabulary vocabulary = { cursor_u32(in) };

	vocabulary.mean_words = stored_float(in, FLT_MIN, FLT_MAX);

	uint32_t count = stored_count(in, 1 + sizeof(float));
	if (count > MAX_COLUMNS)
		cursor_fail(in);
	for (uint32_t i = 0; i < count && !in->failed; i++) {
		uint32_t name = strtab_add(names, cursor_string(in));

		add_column(&vocabulary, name, stored_float(in, 0, FLT_MAX));
	}
	return vocabulary;
}
