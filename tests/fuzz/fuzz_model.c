/* The body of a model file; and the same bytes as a diff and as a function to take calls out of. */
#include "detector/predict/amendment.h"
#include "detector/predict/model_file.h"
#include "tests/fuzz/fuzz.h"

#define ROWS 40
/* Parsing is a hundred times as slow as the rest, and fuzz_source gives it the long inputs. */
#define MAX_TEXT_BYTES 300

static struct example describe(const char *diff, struct strtab *names, struct arena *arena)
{
	struct change change = { "src/a.c", diff };
	AUTO_CLEAR(dissection) struct dissection dissection = change_dissect(&change, NULL);

	return example_new(&change, &dissection, names, arena);
}

void fuzz_seed(void)
{
	AUTO_CLEAR(model_set) struct model_set set = {};
	AUTO_CLEAR(arena) struct arena arena = {};
	AUTO_CLEAR(buf) struct buf body = {};
	struct example rows[ROWS];
	float weights[ROWS];
	const struct lesson lesson = { &(struct part){ rows, ROWS, .regressions = ROWS / 2 },
				       weights,
				       ~0u,
				       &set.names,
				       1,
				       2,
				       1 };

	for (size_t i = 0; i < ROWS; i++) {
		rows[i] = describe(i % 2 ? "+slow();\n" : "-fast();\n", &set.names, &arena);
		rows[i].is_regression = i % 2;
		weights[i] = 1;
	}
	for (enum model_kind kind = MODEL_SIZE; kind <= MODEL_BOW; kind++) {
		struct generation *generation = LIST_ADD(&set.models[kind].generations);

		set.models[kind].kind = kind;
		generation->weight = 1;
		assert(!model_recipes[kind].learner->fit(&lesson, &generation->state, NULL));
	}
	model_set_encode_body(&set, &body);
	fuzz_add(body.data, body.size);
	fuzz_add_text(
		"--- a/a\n+++ b/a\n@@ -1 +1 @@\n for (;;) {\n-a.b(c(\")\"));\n+x = d->e(1);\n");
	fuzz_add_text("void f()\n{\n#include <a>\n\tfor (;;)\n\t\ta::b(c(1)).d();\n}");
}

static void check_model(const uint8_t *data, size_t size)
{
	AUTO_CLEAR(model_set) struct model_set set = {};
	AUTO_CLEAR(arena) struct arena arena = {};

	if (model_set_decode_body(data, size, &set, NULL))
		return;

	struct example example = describe(" x\n+slow();\n", &set.names, &arena);
	for (enum model_kind kind = 0; kind < MODEL_COUNT; kind++) {
		float risk;

		model_score(&set.models[kind], &example, 1, &risk);
		assert(risk >= 0 && risk <= 1);
	}
	assert(model_set_choose(&set, false)->generations.count);
}

static void check_text(const char *text)
{
	struct parser *parser = parser_new();
	struct function_change change = { { "f", "", "a.cc", "void f() { old(); }" },
					  { "f", "", "a.cc", text } };
	AUTO_CLEAR(strtab) struct strtab names = {};
	AUTO_CLEAR(arena) struct arena arena = {};

	describe(text, &names, &arena);

	AUTO_CLEAR(additions) struct additions additions = additions_find(&change, parser);
	AUTO_FREE struct amendment *all = xcalloc(additions.items.count, sizeof(*all));
	for (size_t i = 0; i < additions.items.count; i++)
		all[i].addition = &additions.items.items[i];

	AUTO_FREE char *amended = amendments_apply(text, all, additions.items.count);
	assert(strlen(amended) <= strlen(text));
	parser_free(parser);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);

	check_model(data, size);
	if (size <= MAX_TEXT_BYTES && strchr(text, '\n'))
		check_text(text);
}
