#include "profile/symbols/identity.h"

#include <string.h>

#include "base/buf.h"

/* Sightings of one name. */
struct group {
	struct sighting **items;
	size_t count;
};

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static bool is_located(const struct sighting *sighting)
{
	return *sighting->file && sighting->role != FILE_COMPILES;
}

/* Of the sightings of one function, the first is the one that describes it best. */
static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = *(struct sighting *const *)left;
	const struct sighting *b = *(struct sighting *const *)right;
	int order = a->name == b->name ? 0 : strcmp(a->name, b->name);

	order = order ?: COMPARE(a->is_closure, b->is_closure);
	order = order ?: COMPARE(is_located(b), is_located(a));
	order = order ?: COMPARE(a->line - 1, b->line - 1);
	order = order ?: strcmp(a->file, b->file);
	return order ?: strcmp(a->parameters, b->parameters);
}

/* A closure lies in the nearest function of its name that starts above it. */
static const struct sighting *find_enclosing(struct group group, const struct sighting *closure)
{
	const struct sighting *best = NULL;
	int best_score = 0;

	for (size_t i = 0; i < group.count; i++) {
		const struct sighting *other = group.items[i];
		bool is_same = other->parameters == closure->parameters;

		if (other->is_closure || (!is_same && *other->parameters && *closure->parameters))
			continue;
		int score = 1 + 4 * is_same +
			    2 * !strcmp(base_name(other->file), base_name(closure->file)) +
			    (other->line <= closure->line);
		if (score >= best_score) {
			best = other;
			best_score = score;
		}
	}
	return best;
}

/* The function with debug information that a bare symbol is a piece of, if only one fits. */
static const struct sighting *find_located(struct group group, const struct sighting *symbol)
{
	const struct sighting *found = NULL;

	for (size_t i = 0; i < group.count; i++) {
		const struct sighting *other = group.items[i];

		if (other->is_closure || !is_located(other) ||
		    other->parameters != symbol->parameters ||
		    (*symbol->file && strcmp(base_name(other->file), base_name(symbol->file)) != 0))
			continue;
		if (found && found->file != other->file && other->role == FILE_DEFINES)
			return NULL;
		found = found ? found : other;
	}
	return found;
}

static void adopt(struct sighting *sighting, const struct sighting *owner)
{
	if (!owner)
		return;
	sighting->parameters = owner->parameters;
	sighting->file = owner->file;
	sighting->line = owner->line;
	sighting->role = owner->role;
}

/* Units reach one header by different paths: through links, or copies made by the build. */
static bool is_same_header(const struct sighting *a, const struct sighting *b)
{
	return a->line && a->line == b->line && strstr(base_name(a->file), ".h") &&
	       !strcmp(base_name(a->file), base_name(b->file));
}

static bool differ_by_file(const struct sighting *a, const struct sighting *b)
{
	return a->parameters == b->parameters && a->file != b->file && a->role != FILE_DESCRIBES &&
	       b->role != FILE_DESCRIBES && !is_same_header(a, b);
}

/* The shortest end of path, in whole parts, that `other` does not end in. */
static const char *distinct_end(const char *path, const char *other)
{
	const char *at = path + strlen(path), *other_at = other + strlen(other);

	for (; at > path && other_at > other && at[-1] == other_at[-1]; other_at--)
		at--;
	if (at > path)
		at--;
	while (at > path && at[-1] != '/')
		at--;
	return at;
}

/* Only the end of a path is used, since the folder of a build changes from release to release. */
static const char *make_variant(struct group group, const struct sighting *sighting,
				struct strtab *texts)
{
	AUTO_CLEAR(buf) struct buf variant = {};
	const char *file = NULL;
	bool is_overloaded = false;

	for (size_t i = 0; i < group.count; i++) {
		const struct sighting *other = group.items[i];

		is_overloaded |= other->parameters != sighting->parameters;
		if (differ_by_file(sighting, other)) {
			const char *end = distinct_end(sighting->file, other->file);

			file = file && file < end ? file : end;
		}
	}
	buf_add_text(&variant, file ? file : "");
	if (is_overloaded && *sighting->parameters)
		buf_printf(&variant, "%s%s", variant.size ? " " : "", sighting->parameters);
	return strtab_keep(texts, buf_text(&variant));
}

static const struct sighting *find_first(struct group group, const struct sighting *sighting)
{
	for (size_t i = 0; i < group.count; i++)
		if (group.items[i]->parameters == sighting->parameters &&
		    !differ_by_file(sighting, group.items[i]))
			return group.items[i];
	return sighting;
}

static void settle_group(struct group group, struct strtab *texts)
{
	/* Closures are sorted last, so their owners are final by the time they are reached. */
	for (size_t i = 0; i < group.count; i++) {
		struct sighting *sighting = group.items[i];

		if (sighting->is_closure)
			adopt(sighting, find_enclosing(group, sighting));
		else if (!is_located(sighting))
			adopt(sighting, find_located(group, sighting));
	}
	for (size_t i = 0; i < group.count; i++) {
		struct sighting *sighting = group.items[i];

		if (sighting->variant)
			continue;
		const struct sighting *first = find_first(group, sighting);

		adopt(sighting, first);
		sighting->variant = first->variant ?: make_variant(group, sighting, texts);
	}
}

void identity_settle(struct sighting **sightings, size_t count, struct strtab *texts)
{
	mem_sort(sightings, count, sizeof(*sightings), compare_sightings);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sightings[end]->name == sightings[first]->name)
			end++;
		settle_group((struct group){ sightings + first, end - first }, texts);
	}
}
