#include "detector/predict/patch.h"

#include <string.h>

#include "base/text.h"

#define FAR_AWAY (UINT32_MAX / 2)

static const char *next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');

	return end + (*end != 0);
}

/* Inside a hunk, "--- x" is also how "-- x" is removed, so the lines after it must agree. */
static bool starts_file_header(const char *line, bool is_in_hunk)
{
	return text_starts_with(line, "--- ") && text_starts_with(next_line(line), "+++ ") &&
	       (!is_in_hunk || text_starts_with(next_line(next_line(line)), "@@"));
}

static bool is_note(const char *line)
{
	return *line == '\\' || text_starts_with(line, "diff --git ") ||
	       text_starts_with(line, "index ");
}

static void add_line(struct patch *patch, const char *line, uint32_t hunk)
{
	bool is_changed = *line == '+' || *line == '-';
	const char *text = line + (is_changed || *line == ' ');
	size_t length = strcspn(text, "\n");

	*LIST_ADD(&patch->lines) = (struct patch_line){
		.mark = is_changed ? *line : ' ',
		.text = text,
		.length = length - (length && text[length - 1] == '\r'),
		.hunk = hunk,
		.distance = is_changed ? 0 : FAR_AWAY,
	};
	patch->added += *line == '+';
	patch->removed += *line == '-';
}

static void approach(struct patch_line *line, const struct patch_line *neighbour)
{
	if (line->hunk == neighbour->hunk)
		line->distance = MIN(line->distance, neighbour->distance + 1);
}

struct patch patch_read(const char *diff)
{
	struct patch patch = {};
	uint32_t hunk = 0;

	for (const char *line = diff; *line; line = next_line(line)) {
		if (starts_file_header(line, patch.lines.count))
			line = next_line(line);
		else if (text_starts_with(line, "@@"))
			hunk++;
		else if (!is_note(line))
			add_line(&patch, line, hunk);
	}
	for (size_t i = 1; i < patch.lines.count; i++)
		approach(&patch.lines.items[i], &patch.lines.items[i - 1]);
	for (size_t i = patch.lines.count; i-- > 1;)
		approach(&patch.lines.items[i - 1], &patch.lines.items[i]);
	return patch;
}

void patch_clear(struct patch *patch)
{
	free(patch->lines.items);
}

void patch_side(const struct patch *patch, enum side side, struct buf *out)
{
	LIST_EACH(line, &patch->lines) {
		if (line->mark == (side == BEFORE ? '+' : '-'))
			continue;
		buf_add(out, line->text, line->length);
		buf_add_u8(out, '\n');
	}
}
