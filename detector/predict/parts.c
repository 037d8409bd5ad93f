#include "detector/predict/parts.h"

struct divider {
	const struct corpus *corpus;
	struct parts parts;
	/* The releases and commits of the training part, and those of the validation part. */
	struct memory *learned, validated;
	uint32_t last_release[PART_COUNT], last_regressed[PART_COUNT]; /* plus one */
};

const char *part_name(enum part_name name)
{
	static const char *const names[] = { "train", "validation", "test" };

	return names[name];
}

void memory_add(struct memory *memory, uint64_t key)
{
	if (idmap_add(&memory->index, key, (uint32_t)memory->keys.count) == memory->keys.count)
		*LIST_ADD(&memory->keys) = key;
}

void memory_clear(struct memory *memory)
{
	free(memory->keys.items);
	idmap_clear(&memory->index);
}

static uint64_t release_key(const struct divider *divider, const struct corpus_row *row)
{
	return divider->corpus->releases.items[row->example.release].key;
}

/* A commit comes again in a rollback, and in each service that is built from its repository. */
static bool is_in(const struct memory *memory, const struct divider *divider,
		  const struct corpus_row *row)
{
	for (uint32_t i = 0; i < row->commit_count; i++)
		if (idmap_get(&memory->index, row->commits[i]) != IDMAP_NONE)
			return true;
	return idmap_get(&memory->index, release_key(divider, row)) != IDMAP_NONE;
}

/* Among the rows from `start` to just before `end`. */
static int64_t find_start(const struct corpus *corpus, const struct split_request *request,
			  int64_t start, int64_t end)
{
	struct time_counts counts = {};

	LIST_EACH(row, &corpus->rows)
		if (row->omission == NOT_OMITTED && row->example.time >= start &&
		    row->example.time < end)
			time_counts_add(&counts, row->example.time);

	int64_t found = split_time(request, &counts);
	free(counts.items);
	return MIN(found, end);
}

static void add_row(struct divider *divider, enum part_name name, const struct corpus_row *row)
{
	struct part *part = &divider->parts.parts[name];
	struct memory *memory = name == TRAIN ? divider->learned : &divider->validated;
	uint32_t release = row->example.release + 1;

	part->releases += divider->last_release[name] != release;
	divider->last_release[name] = release;
	if (row->example.is_regression) {
		part->regressions++;
		part->releases_with_regressions += divider->last_regressed[name] != release;
		divider->last_regressed[name] = release;
	}

	struct example *example = LIST_ADD(part);
	*example = row->example;
	example->release = (uint32_t)part->releases - 1;
	if (name == TEST)
		return;
	memory->end = MAX(memory->end, row->example.time + 1);
	memory_add(memory, release_key(divider, row));
	for (uint32_t i = 0; i < row->commit_count; i++)
		memory_add(memory, row->commits[i]);
}

struct parts parts_divide(const struct corpus *corpus, const struct parts_request *request,
			  struct memory *learned)
{
	struct divider divider = { corpus, .learned = learned };
	int64_t test_start = find_start(corpus, &request->test, 0, INT64_MAX);
	int64_t validation_start = find_start(corpus, &request->validation, 0, test_start);

	/* What is left after the earlier model's rows is shared evenly. */
	if (validation_start < learned->end) {
		validation_start = learned->end;
		test_start = MAX(test_start,
				 find_start(corpus, &(struct split_request){ .fraction = 0.5 },
					    learned->end, INT64_MAX));
	}
	LIST_EACH(row, &corpus->rows) {
		enum part_name name = (row->example.time >= validation_start) +
				      (row->example.time >= test_start);

		if (row->omission != NOT_OMITTED)
			divider.parts.omitted[row->omission]++;
		else if ((name > TRAIN && is_in(learned, &divider, row)) ||
			 (name > VALIDATION && is_in(&divider.validated, &divider, row)))
			divider.parts.omitted[OMITTED_SEEN_BEFORE]++;
		else
			add_row(&divider, name, row);
	}
	memory_clear(&divider.validated);
	return divider.parts;
}

void parts_clear(struct parts *parts)
{
	for (enum part_name name = TRAIN; name < PART_COUNT; name++)
		free(parts->parts[name].items);
}
