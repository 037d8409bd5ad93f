#include "detector/source/comparison.h"

#include "base/hash.h"
#include "base/log.h"
#include "detector/source/edit.h"
#include "detector/source/outside.h"

/* One side of a file pair while it is compared. */
struct remainder {
	const struct file_version *version;
	struct piece_references pieces; /* those that the other side lacks */
	struct buf package;
};

struct pair {
	struct comparison *comparison;
	struct remainder sides[2];
};

static void pair_clear(struct pair *pair)
{
	for (enum side side = BEFORE; side <= AFTER; side++) {
		free(pair->sides[side].pieces.items);
		buf_clear(&pair->sides[side].package);
	}
}

/* Parses the pieces that differ. False if that fails. */
static bool parse_differences(struct pair *pair)
{
	AUTO_CLEAR(tally) struct tally tally = {};

	for (enum side side = BEFORE; side <= AFTER; side++) {
		struct source_file *file = pair->sides[side].version->file;

		/* A whole file that is unchanged but moved may be in another package now. */
		for (size_t i = 0;
		     file && file->language->has_preprocessor && i < file->pieces.count; i++)
			tally_add(&tally, side, file->pieces.items[i].hash);
	}
	for (enum side side = BEFORE; side <= AFTER; side++) {
		struct source_file *file = pair->sides[side].version->file;

		for (size_t i = 0; file && i < file->pieces.count; i++) {
			struct file_piece *piece = &file->pieces.items[i];

			if (tally_cancels(&tally, side, piece->hash))
				continue;
			if (!source_file_outline(file, piece))
				return false;
			*LIST_ADD(&pair->sides[side].pieces) = piece;
		}
	}
	return true;
}

static void find_package(struct remainder *remainder)
{
	const struct file_version *version = remainder->version;

	if (version->file)
		source_file_qualifier(version->file, version->manifests, version->path,
				      &remainder->package);
}

static void add_candidate(struct pair *pair, enum side side, const struct file_piece *piece,
			  const struct definition *function)
{
	struct comparison *comparison = pair->comparison;
	struct remainder *remainder = &pair->sides[side];
	AUTO_FREE char *name = xasprintf("%s%s", buf_text(&remainder->package), function->name);

	*LIST_ADD(&comparison->candidates[side]) = (struct candidate){
		.name = strtab_keep(&comparison->set.texts, name),
		.path = strtab_keep(&comparison->set.texts, remainder->version->path),
		.file_pair = comparison->file_pairs,
		.file = remainder->version->file,
		.piece = piece,
		.definition = function,
	};
}

/* Notes for each side whether any of its functions is not on the other as it was. */
static void find_candidates(struct pair *pair, bool has_candidates[2])
{
	AUTO_CLEAR(tally) struct tally tally = {};
	/* A new module name in a manifest renames every function, changed file or not. */
	bool stays = !strcmp(pair->sides[BEFORE].version->path, pair->sides[AFTER].version->path) ||
		     !strcmp(buf_text(&pair->sides[BEFORE].package),
			     buf_text(&pair->sides[AFTER].package));

	for (enum side side = BEFORE; side <= AFTER; side++)
		LIST_EACH(piece, &pair->sides[side].pieces)
			LIST_EACH(function, &(*piece)->outline->definitions)
				tally_add(&tally, side, hash_text(function->name, function->hash));
	for (enum side side = BEFORE; side <= AFTER; side++)
		LIST_EACH(piece, &pair->sides[side].pieces)
			LIST_EACH(function, &(*piece)->outline->definitions) {
				if (stays &&
				    tally_cancels(&tally, side,
						  hash_text(function->name, function->hash)))
					continue;
				add_candidate(pair, side, *piece, function);
				has_candidates[side] = true;
			}
}

void comparison_add_source(struct comparison *comparison, struct file_version versions[2])
{
	AUTO_CLEAR(pair) struct pair pair = { comparison };
	const char *path = versions[versions[AFTER].file ? AFTER : BEFORE].path;
	bool has_candidates[2] = {};

	pair.sides[BEFORE].version = &versions[BEFORE];
	pair.sides[AFTER].version = &versions[AFTER];
	comparison->file_pairs++;
	if (parse_differences(&pair)) {
		for (enum side side = BEFORE; side <= AFTER; side++)
			find_package(&pair.sides[side]);
		find_candidates(&pair, has_candidates);
		outside_describe(&pair.sides[BEFORE].pieces, &pair.sides[AFTER].pieces, path,
				 &comparison->set);
	} else {
		log_warn("gave up parsing %s; its functions are not compared", path);
		comparison_add_other(comparison, path);
	}
	for (enum side side = BEFORE; side <= AFTER; side++) {
		if (has_candidates[side])
			*LIST_ADD(&comparison->files) = MOVE(versions[side].file);
		else if (versions[side].file)
			source_file_release(MOVE(versions[side].file));
	}
}

void comparison_add_other(struct comparison *comparison, const char *path)
{
	LIST_ADD(&comparison->set.outside)->path = strtab_keep(&comparison->set.texts, path);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function_version *a = function_change_subject(left);
	const struct function_version *b = function_change_subject(right);
	int order = strcmp(a->path, b->path) ?: COMPARE(a->first_line, b->first_line);

	return order ?: strcmp(a->name, b->name);
}

static int compare_outside(const void *a, const void *b)
{
	return strcmp(((const struct outside_change *)a)->path,
		      ((const struct outside_change *)b)->path);
}

void comparison_finish(struct comparison *comparison, struct change_set *out)
{
	struct change_set *set = &comparison->set;

	match_candidates(&comparison->candidates[BEFORE], &comparison->candidates[AFTER]);
	LIST_EACH(before, &comparison->candidates[BEFORE])
		edit_describe(before, before->partner, set);
	LIST_EACH(after, &comparison->candidates[AFTER])
		if (!after->partner)
			edit_describe(NULL, after, set);
	mem_sort(set->functions.items, set->functions.count, sizeof(*set->functions.items),
		 compare_functions);
	mem_sort(set->outside.items, set->outside.count, sizeof(*set->outside.items),
		 compare_outside);
	*out = *set;
	*set = (struct change_set){};
}

void comparison_clear(struct comparison *comparison)
{
	change_set_clear(&comparison->set);
	for (enum side side = BEFORE; side <= AFTER; side++)
		free(comparison->candidates[side].items);
	LIST_EACH(file, &comparison->files)
		source_file_release(*file);
	free(comparison->files.items);
}

void change_set_clear(struct change_set *set)
{
	LIST_EACH(allocation, &set->allocations)
		free(*allocation);
	free(set->allocations.items);
	free(set->functions.items);
	free(set->outside.items);
	strtab_clear(&set->texts);
	*set = (struct change_set){};
}

size_t change_set_file_count(const struct change_set *set)
{
	const char *last = NULL;
	size_t count = 0;

	LIST_EACH(change, &set->functions) {
		const char *path = function_change_subject(change)->path;

		count += !last || strcmp(path, last) != 0;
		last = path;
	}
	return count;
}
