#include "detector/predict/amendment.h"

#include <ctype.h>

#include "base/text.h"
#include "detector/source/line_diff.h"

/* Stands for the value of a removed call. It is a name in every language, and holds no word. */
#define PLACEHOLDER '_'
/* More are rarely candidates for the same role, and each multiplies the search. */
#define MAX_REPLACEMENTS 4

struct finder {
	const struct function_version *version;
	struct shape shapes[2];
	LIST(uint32_t) line_starts;
	bool *is_added; /* by line of the function, from 0 */
	struct additions found;
};

static bool is_name_byte(char byte)
{
	return isalnum((uint8_t)byte) || byte == '_' || byte == '$' || (uint8_t)byte >= 0x80;
}

static void note_hunk(void *context, const struct hunk *hunk)
{
	const struct finder *finder = context;

	for (int i = 0; i < hunk->counts[AFTER]; i++)
		finder->is_added[hunk->starts[AFTER] - 1 + i] = true;
}

static uint32_t line_of(const struct finder *finder, uint32_t offset)
{
	uint32_t line = 0;

	while (line + 1 < finder->line_starts.count &&
	       finder->line_starts.items[line + 1] <= offset)
		line++;
	return line;
}

/* Steps back over `db.pool->` or `std::`, as far as that is made of names. */
static uint32_t receiver_start(const char *text, uint32_t at)
{
	for (;;) {
		uint32_t start = at;

		if (at >= 2 && (!memcmp(text + at - 2, "->", 2) || !memcmp(text + at - 2, "::", 2)))
			at -= 2;
		else if (at && text[at - 1] == '.')
			at--;
		if (at == start)
			return at;
		while (at && is_name_byte(text[at - 1]))
			at--;
	}
}

/* Just past the bracket that closes the arguments after `at`; `at` if there are none. */
static uint32_t arguments_end(const char *text, uint32_t at)
{
	uint32_t end = at + (uint32_t)strspn(text + at, "! ");

	for (uint32_t depth = 0; text[end] && (depth || text[end] == '('); end++) {
		const char *closing = text[end] == '"' ? strpbrk(text + end + 1, "\"\n") : NULL;

		if (closing)
			end = (uint32_t)(closing - text);
		depth += (text[end] == '(') - (text[end] == ')');
		if (!depth)
			return end + 1;
	}
	return at;
}

/* The arguments stay if they make calls of their own, which are additions in their own right. */
static struct site site_of(const struct finder *finder, const struct shape_call *call)
{
	const char *text = finder->version->text;
	struct span name = { call->offset, call->offset + (uint32_t)strlen(call->name) };
	struct span extent = { receiver_start(text, name.start), arguments_end(text, name.end) };

	LIST_EACH(other, &finder->shapes[AFTER].calls)
		if (other->offset >= name.end && other->offset < extent.end)
			extent.end = name.end;
	return (struct site){ finder->version->first_line + line_of(finder, call->offset), name,
			      extent };
}

static void find_calls(struct finder *finder)
{
	struct additions *found = &finder->found;
	struct addition *last = NULL;

	LIST_EACH(call, &finder->shapes[AFTER].calls) {
		if (!finder->is_added[line_of(finder, call->offset)])
			continue;

		const char *name = strtab_keep(&found->names, call->name);
		if (!last || last->name != name || last->is_in_loop != (call->loop_depth > 0)) {
			last = LIST_ADD(&found->items);
			*last = (struct addition){ name, .is_in_loop = call->loop_depth > 0 };
		}
		*LIST_ADD(&last->sites) = site_of(finder, call);
	}
}

static bool is_import(const char *line)
{
	static const char *const starts[] = { "import ", "#include", "use ", "using namespace ",
					      "extern crate " };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_starts_with(line, starts[i]))
			return true;
	return text_starts_with(line, "from ") && strstr(line, " import ");
}

static void find_imports(struct finder *finder)
{
	for (uint32_t i = 0; i < finder->line_starts.count; i++) {
		uint32_t start = finder->line_starts.items[i];
		uint32_t length = (uint32_t)strcspn(finder->version->text + start, "\n");
		AUTO_FREE char *copy = xstrndup(finder->version->text + start, length);
		const char *line = text_trim(copy);

		if (!finder->is_added[i] || !is_import(line))
			continue;

		struct addition *addition = LIST_ADD(&finder->found.items);
		*addition = (struct addition){ strtab_keep(&finder->found.names, line), true };
		*LIST_ADD(&addition->sites) = (struct site){ finder->version->first_line + i,
							     .extent = { start, start + length } };
	}
}

static size_t count_calls(const struct shape *shape, const char *name)
{
	size_t count = 0;

	LIST_EACH(call, &shape->calls)
		count += !strcmp(call->name, name);
	return count;
}

static void find_replacements(struct finder *finder)
{
	struct additions *found = &finder->found;
	const char *last = "";

	LIST_EACH(call, &finder->shapes[BEFORE].calls) {
		if (strcmp(call->name, last) != 0 && found->replacements.count < MAX_REPLACEMENTS &&
		    count_calls(&finder->shapes[AFTER], call->name) <
			    count_calls(&finder->shapes[BEFORE], call->name))
			*LIST_ADD(&found->replacements) = strtab_keep(&found->names, call->name);
		last = call->name;
	}
}

static int compare_additions(const void *left, const void *right)
{
	const struct addition *a = left, *b = right;

	return COMPARE(a->sites.items[0].extent.start, b->sites.items[0].extent.start) ?:
		       strcmp(a->name, b->name);
}

struct additions additions_find(const struct function_change *change, struct parser *parser)
{
	struct finder finder = { &change->after };
	const char *text = change->after.text;

	if (!change->after.name)
		return finder.found;
	*LIST_ADD(&finder.line_starts) = 0;
	for (const char *end = text; (end = strchr(end, '\n'));)
		*LIST_ADD(&finder.line_starts) = (uint32_t)(++end - text);
	finder.is_added = xcalloc(finder.line_starts.count, sizeof(*finder.is_added));
	line_diff(change->before.text, text, 0,
		  &(struct diff_listener){ note_hunk, NULL, &finder });
	finder.shapes[BEFORE] = shape_read(parser, change->after.path, change->before.text);
	finder.shapes[AFTER] = shape_read(parser, change->after.path, text);

	find_calls(&finder);
	find_imports(&finder);
	find_replacements(&finder);
	mem_sort(finder.found.items.items, finder.found.items.count, sizeof(struct addition),
		 compare_additions);
	for (enum side side = BEFORE; side <= AFTER; side++)
		shape_clear(&finder.shapes[side]);
	free(finder.line_starts.items);
	free(finder.is_added);
	return finder.found;
}

void additions_clear(struct additions *additions)
{
	LIST_EACH(addition, &additions->items)
		free(addition->sites.items);
	free(additions->items.items);
	free(additions->replacements.items);
	strtab_clear(&additions->names);
}

struct splice {
	struct span span;
	const char *text; /* NULL for a removal */
};

static int compare_splices(const void *a, const void *b)
{
	return COMPARE(((const struct splice *)a)->span.start,
		       ((const struct splice *)b)->span.start);
}

/* A removal that leaves nothing of its lines takes them along. */
static struct splice removal_of(const char *text, struct span extent)
{
	uint32_t start = extent.start, end = extent.end;

	while (start && strchr(" \t", text[start - 1]))
		start--;
	end += (uint32_t)strspn(text + end, "; \t\r");
	if (start && text[start - 1] == '\n' && (text[end] == '\n' || !text[end]))
		return (struct splice){ { start - 1, end }, "" };
	/* After `a().` or at the start of a chained line, no value is missing. */
	return (struct splice){ extent, strchr(".-:", text[extent.start]) ? "" : NULL };
}

char *amendments_apply(const char *text, const struct amendment *amendments, size_t count)
{
	LIST(struct splice) splices = {};
	struct buf out = {};
	uint32_t done = 0;

	for (const struct amendment *each = amendments; each < amendments + count; each++)
		LIST_EACH(site, &each->addition->sites)
			*LIST_ADD(&splices) = each->replacement ?
						      (struct splice){ site->name,
								       each->replacement } :
						      removal_of(text, site->extent);
	mem_sort(splices.items, splices.count, sizeof(*splices.items), compare_splices);
	LIST_EACH(splice, &splices) {
		if (splice->span.start < done)
			continue;
		buf_add(&out, text + done, splice->span.start - done);
		buf_add_text(&out, splice->text ?: (const char[]){ PLACEHOLDER, 0 });
		done = splice->span.end;
	}
	buf_add_text(&out, text + done);
	free(splices.items);
	return buf_take_text(&out);
}
