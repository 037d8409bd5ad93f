/*
 * libgit2 takes the SHA-1 of whatever it compares, which costs as much as the diff. So it is given
 * each line as no more than its indentation and a number that equal lines share.
 */
#include "detector/source/line_diff.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/hash.h"
#include "base/idmap.h"
#include "detector/source/git.h"

/* The numbers are written with the printable characters of ASCII. */
#define FIRST_DIGIT '!'
#define DIGITS ('~' - '!' + 1)
#define USUAL_LINES 64

struct line {
	const char *text;
	size_t length;
};

struct differ {
	const struct diff_listener *listener;
	struct idmap numbers;
	LIST(struct line) lines[2];
	struct buf shorthands[2];
};

static void differ_clear(struct differ *differ)
{
	idmap_clear(&differ->numbers);
	for (enum side side = BEFORE; side <= AFTER; side++) {
		free(differ->lines[side].items);
		buf_clear(&differ->shorthands[side]);
	}
}

static void add_shorthand(struct differ *differ, struct line line, struct buf *out)
{
	while (line.length && isspace((unsigned char)line.text[line.length - 1]))
		line.length--;
	if (line.length) {
		uint32_t number = idmap_add(&differ->numbers, hash_bytes(line.text, line.length, 0),
					    (uint32_t)differ->numbers.count);

		for (const char *at = line.text; isspace((unsigned char)*at); at++)
			buf_add_u8(out, (uint8_t)*at);
		do
			buf_add_u8(out, FIRST_DIGIT + number % DIGITS);
		while (number /= DIGITS);
	}
	buf_add_u8(out, '\n');
}

static void read_side(struct differ *differ, enum side side, const char *text)
{
	LIST_RESERVE(&differ->lines[side], USUAL_LINES);
	while (text) {
		const char *end = strchrnul(text, '\n');
		struct line line = { text, (size_t)(end - text) };

		*LIST_ADD(&differ->lines[side]) = line;
		add_shorthand(differ, line, &differ->shorthands[side]);
		text = *end ? end + 1 : NULL;
	}
}

static int pass_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	const struct diff_listener *listener = ((const struct differ *)context)->listener;

	listener->on_hunk(listener->context,
			  &(struct hunk){ { hunk->old_start, hunk->new_start },
					  { hunk->old_lines, hunk->new_lines } });
	return 0;
}

static int pass_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
		     const git_diff_line *shorthand, void *context)
{
	const struct differ *differ = context;
	struct line line = shorthand->origin == GIT_DIFF_LINE_DELETION ?
				   differ->lines[BEFORE].items[shorthand->old_lineno - 1] :
				   differ->lines[AFTER].items[shorthand->new_lineno - 1];

	differ->listener->on_line(differ->listener->context, shorthand->origin, line.text,
				  line.length);
	return 0;
}

void line_diff(const char *before, const char *after, unsigned context_lines,
	       const struct diff_listener *listener)
{
	const git_diff_options options = {
		.version = GIT_DIFF_OPTIONS_VERSION,
		.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC,
		.context_lines = MIN(context_lines, INT32_MAX / 4),
	};
	AUTO_CLEAR(differ) struct differ differ = { listener };
	struct buf *texts = differ.shorthands;

	idmap_reserve(&differ.numbers, USUAL_LINES);
	read_side(&differ, BEFORE, before);
	read_side(&differ, AFTER, after);
	git_prepare();
	/* With no repository and no callback that fails, this can only run out of memory. */
	if (git_diff_buffers(buf_text(&texts[BEFORE]), texts[BEFORE].size, NULL,
			     buf_text(&texts[AFTER]), texts[AFTER].size, NULL, &options, NULL, NULL,
			     pass_hunk, listener->on_line ? pass_line : NULL, &differ))
		abort();
}
