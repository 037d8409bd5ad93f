/* The half of a release's tuples that comes from the source. */
#pragma once

#include "detector/blame/sources.h"
#include "detector/progress.h"

#define TUPLE_ID_SIZE 33

struct tuple {
	char id[TUPLE_ID_SIZE];
	int64_t time;
	json_t *json;
};

struct tuple_list {
	struct tuple *items;
	size_t count, capacity;
};

int tuples_read(struct store *store, const struct release *release, struct tuple_list *out,
		struct error *error);
void tuple_list_clear(struct tuple_list *list);
bool tuple_is_final(const struct tuple *tuple);

/*
 * Stores an unmeasured tuple for each change of the range, in place of the release's earlier ones
 * unless those are final, and notes in progress what changed. The range's touches must be read.
 */
int tuples_describe(struct store *store, const struct source_range *range,
		    struct release_progress *progress, struct error *error);
