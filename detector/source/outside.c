#include "detector/source/outside.h"

#include "base/hash.h"
#include "detector/source/tally.h"

struct line {
	const struct outline *outline;
	const struct outline_line *line;
	enum side side;
};

struct findings {
	LIST(struct line) lines; /* of the declarations that the other side lacks */
	struct tally by_tokens, by_name;
	struct strtab names, defines;
};

static void findings_clear(struct findings *findings)
{
	free(findings->lines.items);
	tally_clear(&findings->by_tokens);
	tally_clear(&findings->by_name);
	strtab_clear(&findings->names);
	strtab_clear(&findings->defines);
}

static void add_lines(const struct outline *outline, const struct declaration *declaration,
		      enum side side, struct findings *findings)
{
	for (uint32_t at = declaration->first_line; at < declaration->end_line; at++) {
		const struct outline_line *line = &outline->lines.items[at];

		*LIST_ADD(&findings->lines) = (struct line){ outline, line, side };
		tally_add(&findings->by_tokens, side, line->hash);
		tally_add(&findings->by_name, side, hash_text(line->defines, 0));
	}
}

static void find_lines(const struct piece_references *sides[2], struct findings *findings)
{
	AUTO_CLEAR(tally) struct tally tally = {};

	for (enum side side = BEFORE; side <= AFTER; side++)
		LIST_EACH(piece, sides[side])
			LIST_EACH(declaration, &(*piece)->outline->declarations)
				tally_add(&tally, side, declaration->hash);
	for (enum side side = BEFORE; side <= AFTER; side++)
		LIST_EACH(piece, sides[side])
			LIST_EACH(declaration, &(*piece)->outline->declarations)
				if (!tally_cancels(&tally, side, declaration->hash))
					add_lines((*piece)->outline, declaration, side, findings);
}

static void add_names(const struct line *changed, struct findings *findings)
{
	const struct outline_line *line = changed->line;
	const struct tally_entry *seen = tally_entry(&findings->by_name,
						     hash_text(line->defines, 0));

	strtab_add(&findings->names, line->defines);
	for (uint32_t at = line->first_name; at < line->end_name; at++)
		strtab_add(&findings->names, changed->outline->line_names.items[at]);
	/* Code that did not change can use a name that comes or goes only through #ifdef. */
	if (line->is_macro || seen->added[!changed->side])
		strtab_add(&findings->defines, line->defines);
}

static const char *const *keep_names(const struct strtab *names, struct change_set *set)
{
	const char **kept = xcalloc(names->strings.count, sizeof(*kept));

	for (size_t i = 0; i < names->strings.count; i++)
		kept[i] = strtab_keep(&set->texts, names->strings.items[i]);
	return *LIST_ADD(&set->allocations) = kept;
}

void outside_describe(const struct piece_references *before, const struct piece_references *after,
		      const char *path, struct change_set *set)
{
	AUTO_CLEAR(findings) struct findings findings = {};

	find_lines((const struct piece_references *[]){ before, after }, &findings);
	if (!findings.lines.count)
		return;
	LIST_EACH(line, &findings.lines)
		if (!tally_cancels(&findings.by_tokens, line->side, line->line->hash))
			add_names(line, &findings);
	*LIST_ADD(&set->outside) = (struct outside_change){
		.path = strtab_keep(&set->texts, path),
		.is_source = true,
		.names = keep_names(&findings.names, set),
		.name_count = findings.names.strings.count,
		.defines = keep_names(&findings.defines, set),
		.define_count = findings.defines.strings.count,
	};
}
