#include "detector/predict/shape.h"

#include "detector/predict/limits.h"

/* What is put around a text so that it parses as a file. */
struct frame {
	const struct language *language;
	const char *opening, *closing;
};

/* Opens the blocks that the lines only close, and closes those that they only open. */
static size_t add_balanced(const struct frame *frame, const char *text, struct buf *out)
{
	long depth = 0, lowest = 0;

	for (const char *at = text; frame->language != &language_python && *at; at++) {
		/* '{' and "{" are no blocks; a longer literal with odd braces is rare. */
		if (at == text || !strchr("'\"", at[-1]) || at[1] != at[-1])
			depth += (*at == '{') - (*at == '}');
		lowest = MIN(lowest, depth);
	}
	buf_add_text(out, frame->opening);
	for (long i = lowest; i < 0; i++)
		buf_add_u8(out, '{');

	size_t start = out->size;
	buf_add_text(out, text);
	buf_add_u8(out, '\n');
	for (long i = lowest; i < depth; i++)
		buf_add_u8(out, '}');
	buf_add_text(out, frame->closing);
	return start;
}

int shape_call_compare(const struct shape_call *a, const struct shape_call *b)
{
	return strcmp(a->name, b->name) ?: COMPARE(a->loop_depth, b->loop_depth);
}

static int compare_calls(const void *left, const void *right)
{
	const struct shape_call *a = left, *b = right;

	return shape_call_compare(a, b) ?: COMPARE(a->offset, b->offset);
}

static void summarise(const struct syntax *syntax, struct span text, struct shape *shape)
{
	LIST_EACH(call, &syntax->calls) {
		uint32_t name = strtab_add_span(&shape->names, syntax->text + call->name.start,
						span_size(call->name));

		if (call->name.start >= text.start && call->name.end <= text.end)
			*LIST_ADD(&shape->calls) =
				(struct shape_call){ strtab_get(&shape->names, name),
						     call->name.start - text.start,
						     call->loop_depth };
	}
	LIST_EACH(statement, &syntax->statements) {
		shape->loops += statement->is_loop;
		shape->deepest_loop = MAX(shape->deepest_loop, statement->loop_depth);
	}
	mem_sort(shape->calls.items, shape->calls.count, sizeof(*shape->calls.items),
		 compare_calls);
}

/* Returns whether it parsed without errors; with some, the shape is still the parser's best. */
static bool read_framed(struct parser *parser, const struct frame *frame, const char *text,
			struct shape *shape)
{
	AUTO_CLEAR(buf) struct buf framed = {};
	size_t start = add_balanced(frame, text, &framed);
	AUTO_CLEAR(syntax) struct syntax syntax = { buf_text(&framed), (uint32_t)framed.size };

	if (parser_read_statements(parser, frame->language, &syntax))
		return false;
	summarise(&syntax, (struct span){ start, start + strlen(text) }, shape);
	return !syntax.has_errors;
}

/* A method may need its class around it, and a header may be C++. */
static struct frame second_try(const struct language *language, const char *path)
{
	if (language == &language_c)
		return (struct frame){ strcmp(strrchr(path, '.'), ".c") ? &language_cpp : NULL, "",
				       "" };
	if (language == &language_go || language == &language_rust)
		return (struct frame){};
	if (language == &language_python)
		return (struct frame){ language, "class _:\n", "" };
	return (struct frame){ language, "class _ {\n", "};" };
}

struct shape shape_read(struct parser *parser, const char *path, const char *text)
{
	const struct language *language = language_of_path(path);
	struct shape first = {}, second = {};

	if (!language || !text || strnlen(text, LIMIT_SHAPE_BYTES + 1) > LIMIT_SHAPE_BYTES ||
	    read_framed(parser, &(struct frame){ language, "", "" }, text, &first))
		return first;

	struct frame frame = second_try(language, path);
	bool is_better = frame.language && read_framed(parser, &frame, text, &second);
	shape_clear(is_better ? &first : &second);
	return is_better ? second : first;
}

void shape_clear(struct shape *shape)
{
	free(shape->calls.items);
	strtab_clear(&shape->names);
	*shape = (struct shape){};
}

bool shape_calls(const struct shape *shape, const char *name)
{
	LIST_EACH(call, &shape->calls)
		if (!strcmp(call->name, name))
			return true;
	return false;
}
