#include "detector/source/signature.h"

#include <ctype.h>

#include "base/text.h"
#include "detector/source/parse/syntax.h"

#define BUILT_IN_TYPES "bool char short long float double unsigned int boolean byte"

struct parameter {
	const char *text;
	struct span span;
};

/* The next parameter after the '(' or ',' at *at, which moves to the ',' or ')' that ends it. */
static bool next_parameter(const char *text, uint32_t *at, struct parameter *out)
{
	uint32_t start = *at + 1;

	if (text[*at] != '(' && text[*at] != ',')
		return false;
	*at = start;
	for (int depth = 0; text[*at] && (depth > 0 || !strchr(",)", text[*at])); ++*at)
		depth += !!strchr("(<[{", text[*at]) -
			 (strchr(")>]}", text[*at]) && text[*at - 1] != '-');
	*out = (struct parameter){ text, { start, *at } };
	return *at > start && !span_is(text, out->span, "void");
}

static bool next_word(const struct parameter *parameter, struct span *word)
{
	const char *text = parameter->text;
	uint32_t at = MAX(word->end, parameter->span.start);

	while (at < parameter->span.end && text[at] != '=' && !isalpha((unsigned char)text[at]) &&
	       text[at] != '_')
		at++;
	word->start = at;
	while (at < parameter->span.end && (isalnum((unsigned char)text[at]) || text[at] == '_'))
		at++;
	word->end = at;
	return span_size(*word);
}

static int count_shared_words(const struct parameter *a, const struct parameter *b)
{
	int shared = 0;

	for (struct span x = {}; next_word(a, &x);) {
		bool is_shared = false;

		for (struct span y = {}; !is_shared && next_word(b, &y);)
			is_shared = span_size(x) == span_size(y) &&
				    !memcmp(a->text + x.start, b->text + y.start, span_size(x));
		shared += is_shared;
	}
	return shared;
}

/* A hash of a type made of keywords, with its stars; 0 for any other, which may be an alias. */
static uint32_t built_in_type(const struct parameter *parameter)
{
	uint32_t hash = 0;
	bool has_keyword = false;

	if (memchr(parameter->text + parameter->span.start, '<', span_size(parameter->span)) ||
	    memchr(parameter->text + parameter->span.start, '(', span_size(parameter->span)))
		return 0;
	for (struct span word = {}; next_word(parameter, &word);) {
		if (!span_is_one_of(parameter->text, word, BUILT_IN_TYPES))
			continue;
		has_keyword = true;
		/* `unsigned` and `unsigned int` are one type. */
		if (!span_is(parameter->text, word, "int"))
			hash += (uint32_t)parameter->text[word.start] * span_size(word);
	}
	for (uint32_t at = parameter->span.start;
	     at < parameter->span.end && parameter->text[at] != '='; at++)
		hash += parameter->text[at] == '*' || parameter->text[at] == '[' ? 1u << 16 : 0;
	return has_keyword ? hash + 1 : 0;
}

static bool is_rvalue(const struct parameter *parameter)
{
	return memmem(parameter->text + parameter->span.start, span_size(parameter->span), "&&", 2);
}

static int compare_parameters(const char *sampled, const char *source)
{
	struct parameter a, b;
	uint32_t a_at = 0, b_at = 0;
	int agreement = 1;

	for (;;) {
		bool has_a = next_parameter(sampled, &a_at, &a);
		bool has_b = next_parameter(source, &b_at, &b);

		if (has_a != has_b)
			return -1;
		if (!has_a)
			break;
		if (built_in_type(&a) && built_in_type(&b) &&
		    built_in_type(&a) != built_in_type(&b))
			return -1;
		agreement += count_shared_words(&a, &b) + (built_in_type(&a) == built_in_type(&b)) +
			     (is_rvalue(&a) == is_rvalue(&b));
	}
	return !strstr(sampled + a_at, "const") == !strstr(source + b_at, "const") ? agreement : -1;
}

/* Debug for core::fmt::Debug, From for From<u8>. */
static struct span trait_name(const char *trait)
{
	uint32_t end = (uint32_t)strcspn(trait, "<"), start = end;

	while (start && trait[start - 1] != ':' && trait[start - 1] != ' ')
		start--;
	return (struct span){ start, end };
}

static int compare_traits(const char *sampled, const char *source)
{
	const char *trait = strstr(source, ") as ");

	if (!trait)
		return -1;

	struct span a = trait_name(sampled), b = trait_name(trait);
	if (span_size(a) != span_size(b) ||
	    memcmp(sampled + a.start, trait + b.start, span_size(a)) != 0)
		return -1;
	return 1 + count_shared_words(&(struct parameter){ sampled, { a.end, strlen(sampled) } },
				      &(struct parameter){ trait, { b.end, strlen(trait) } });
}

int signature_agreement(const char *sampled, const char *source)
{
	if (!source)
		return 0;
	if (text_starts_with(sampled, "as "))
		return compare_traits(sampled, source);
	return *sampled == '(' && *source == '(' ? compare_parameters(sampled, source) : 0;
}
